"""Coefficients as odds, rate and hazard ratios."""

import numpy as np
import pandas as pd

from pyrbridge.errors import InputError
from pyrbridge.families import Family

_BY_LINK = {"logit": "odds_ratio", "cloglog": "hazard_ratio"}
_UNDER_LOG_LINK = {"count": "rate_ratio", "positive": "mean_ratio"}


def ratio_name(family: Family) -> str | None:
    """What the exponential of a coefficient is, if it is anything."""
    if family.link.name == "log":
        return _UNDER_LOG_LINK.get(family.response, "hazard_ratio")
    return _BY_LINK.get(family.link.name)


def check_ratios(family: Family) -> str:
    if name := ratio_name(family):
        return name
    raise InputError(
        f"Under the {family.link.name} link a coefficient is not the log of a ratio. Ratios need "
        "the logit, log or cloglog link. See .coefficients for this model's effects."
    )


def as_ratios(logs: pd.DataFrame) -> pd.DataFrame:
    with np.errstate(over="ignore"):  # a separating term's interval has no upper end
        return np.exp(logs)
