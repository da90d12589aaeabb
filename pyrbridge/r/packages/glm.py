"""R's own `glm`."""

from collections.abc import Mapping
from typing import Any

from pyrbridge.errors import InputError
from pyrbridge.options import check_choice
from pyrbridge.r.packages.model_request import ModelRequest, family_of
from pyrbridge.r.transport.values import RDict

_FAMILIES = (
    *("gaussian", "binomial", "poisson", "Gamma"),
    *("inverse.gaussian", "quasibinomial", "quasipoisson"),
)
_CONTRASTS = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS")


def glm(
    formula: str,
    data: Any,
    family: str = "gaussian",
    *,
    link: str | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    start: Any = None,
    etastart: Any = None,
    mustart: Any = None,
    control: Mapping[str, Any] | None = None,
    contrasts: Mapping[str, str] | None = None,
    newdata: Any = None,
) -> RDict:
    """Fit a generalised linear model with R's `glm`, under its defaults.

    `family` is a name, or text such as "binomial(link='probit')". `weights`, `subset` and `offset`
    are a column's name or one value per row, and `subset` may be an expression such as "age > 30".
    `control` holds `epsilon` and `maxit`.

    The result has R's components by key or attribute: `coefficients`, `deviance`, `null.deviance`,
    `df.residual`, `df.null`, `aic`, `iter`, `converged`, `rank`, `fitted.values`,
    `linear.predictors` and `residuals` (working). Also `summary` (the coefficient table), `vcov`,
    `dispersion`, `logLik` and, given `newdata`, `predicted` on the scale of the response.
    """
    family_and_link = family_of(family, link, _FAMILIES)
    request = ModelRequest(formula, data, subset)
    per_row = {"weights": weights, "offset": offset, "etastart": etastart, "mustart": mustart}
    options = {name: request.per_row(name, value) for name, value in per_row.items()}
    options |= {"family": family_and_link, "start": start, "control": control}
    if contrasts:
        kinds = [check_choice("contrasts", kind, _CONTRASTS) for kind in contrasts.values()]
        factors = request.safe_names("contrasts", contrasts)
        options["contrasts"] = dict(zip(factors, kinds, strict=True))
    if offset is not None and newdata is not None:
        raise InputError("newdata has no offset. Put it in the formula: 'y ~ x + offset(log(t))'.")
    return request.fit("fit_glm", newdata, options)
