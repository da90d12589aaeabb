"""R's BART package."""

from typing import Any

from pyrbridge.r.packages.bart.chains import fit_bart
from pyrbridge.r.packages.bart.result import BartFit


def wbart(
    x_train: Any = None,
    y_train: Any = None,
    x_test: Any = None,
    *,
    w: Any = None,
    seed: int | None = None,
    **options: Any,
) -> BartFit:
    """`BART::wbart` after `set.seed(seed)`, for a numeric response.

    `options` are R's own (`ntree`, `ndpost`, `nskip`, `k`, `sparse`, ...), with underscores for
    dots and `lambda_` for `lambda`. `w` multiplies each row's error standard deviation.
    """
    data = {"x.train": x_train, "y.train": y_train, "x.test": x_test, "weights": w}
    return fit_bart("wbart", data, options, seed=seed)


def pbart(
    x_train: Any = None,
    y_train: Any = None,
    x_test: Any = None,
    *,
    seed: int | None = None,
    **options: Any,
) -> BartFit:
    """`BART::pbart` after `set.seed(seed)`, for a response with two values. See `wbart`."""
    data = {"x.train": x_train, "y.train": y_train, "x.test": x_test, "weights": None}
    return fit_bart("pbart", data, options, seed=seed)
