import pytest

import pyrbridge as pr


def test_bodyfat_leaves_out_the_papers_five_cases(fat):
    whole = pr.datasets.bodyfat(all_rows=True)
    assert (fat.shape, whole.shape, fat.columns[0]) == ((247, 14), (252, 14), "brozek")
    assert fat.equals(whole.drop(index=[41, 47, 75, 95, 181]).reset_index(drop=True))
    # Case 42 is the man recorded as 29.5 inches tall, and case 182 the one with no fat.
    assert (whole["height"].min(), fat["height"].min()) == (29.5, 64)
    assert whole["brozek"].min() == 0 < fat["brozek"].min()


def test_bodyfat_by_siris_equation(fat):
    siri = pr.datasets.bodyfat("siri")
    assert list(siri.columns) == ["siri", *fat.columns[1:]]
    with pytest.raises(pr.InputError, match="response='density'"):
        pr.datasets.bodyfat("density")


def test_spambase_has_the_papers_names_and_counts(spam):
    assert (spam.shape, spam["spam"].sum(), set(spam["spam"])) == ((4601, 58), 1813, {0, 1})
    kinds = spam.columns.str.partition(".").get_level_values(0)
    assert kinds.value_counts().to_dict() == {"wf": 48, "cf": 6, "cap": 3, "spam": 1}
    original = pr.r.data("spam", "kernlab")
    for ours, theirs in [("wf.000", "num000"), ("cf.pound", "charHash"), ("wf.3d", "num3d")]:
        assert spam[ours].tolist() == original[theirs].tolist()
