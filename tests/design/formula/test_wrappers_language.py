"""`pr.r.glm` and `pr.r.mfp` let R read the formula, so they have their own list of functions."""

import re
from importlib.resources import files

from pyrbridge.design.formula.functions import FUNCTIONS, OPERATORS
from pyrbridge.design.formula.parser import PACKAGES

MODELS_SCRIPT = (files("pyrbridge.r.packages") / "models.R").read_text()


def test_the_wrappers_allow_the_same_functions():
    listed = re.search(r"formula_functions <- c\((.*?)\n\)", MODELS_SCRIPT, re.DOTALL)[1]
    of_particular_models = {"fp", "Surv", "strata"}
    theirs = set(re.findall(r'"([^"]+)"', listed)) - of_particular_models
    assert theirs == {*FUNCTIONS, *OPERATORS, "cbind", "~"} - of_particular_models


def test_the_wrappers_allow_the_same_packages():
    assert f"^({'|'.join(PACKAGES)})::" in MODELS_SCRIPT
