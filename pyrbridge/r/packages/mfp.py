"""Multivariable fractional polynomials, by the R package mfp."""

from typing import Any

from pyrbridge.options import check_choice, check_count, check_number
from pyrbridge.r.packages.model_request import ModelRequest, family_of
from pyrbridge.r.transport.bridge import r_versions
from pyrbridge.r.transport.values import RDict

_FAMILIES = ("gaussian", "binomial", "poisson", "Gamma", "cox")


def mfp(
    formula: str,
    data: Any,
    family: str = "gaussian",
    *,
    link: str | None = None,
    method: str = "efron",
    subset: Any = None,
    alpha: float = 0.05,
    select: float = 1.0,
    maxits: int = 20,
    keep: Any = None,
    newdata: Any = None,
) -> RDict:
    """Select variables and their fractional powers. Needs `pyrbridge r install mfp`.

    Mark curved terms as in R: "brozek ~ fp(abdomen, df = 4) + fp(weight) + wrist". `alpha` is the
    level for choosing powers, and `select` that for keeping a variable that is not in `keep`.

    The result has mfp's `fptable`, `powers`, `pvalues`, `scale`, `dev`, `dev.lin` and `dev.null`,
    the `formula` that it chose, and that model's fit as `glm` returns it.
    """
    options = {
        "family": family_of(family, link, _FAMILIES),
        "method": check_choice("method", method, ("efron", "breslow")),
        "alpha": check_number("alpha", alpha, 0, 1, closed=True),
        "select": check_number("select", select, 0, 1, closed=True),
        "maxits": check_count("maxits", maxits),
    }
    r_versions("mfp")  # says how to install it
    request = ModelRequest(formula, data, subset)
    if keep is not None:
        options["keep"] = request.safe_names("keep", keep) or None
    return request.fit("fit_mfp", newdata, options)
