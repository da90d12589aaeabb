import pyrbridge as pr


def test_a_star_import_gives_every_public_name():
    names = {}
    exec("from pyrbridge import *", names)
    assert {"frequentist_pip", "load", "InputError", "BayesianPipResult", "r"} <= names.keys()
    assert set(dir(pr)) - names.keys() == {"sklearn"}


def test_results_are_instances_of_the_importable_classes(mixed):
    assert isinstance(pr.stepwise("y ~ a", mixed), pr.StepwiseResult)
