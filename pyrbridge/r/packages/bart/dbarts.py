"""R's dbarts package."""

from typing import Any

from pyrbridge.options import check_count
from pyrbridge.r.packages.bart.chains import fit_bart
from pyrbridge.r.packages.bart.result import BartFit
from pyrbridge.storage.archive import PathLike


def dbarts(
    x_train: Any = None,
    y_train: Any = None,
    x_test: Any = None,
    *,
    weights: Any = None,
    nchain: int = 1,
    nthread: int | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
    **options: Any,
) -> BartFit:
    """`dbarts::bart` after `set.seed(seed)`. A response with two values gets a probit model.

    `options` are R's own (`ntree`, `ndpost`, `nskip`, `k`, ...). Trees are kept unless
    `keeptrees=False`. Each chain has its own seed, so `nthread`, which is R's name for `n_jobs`,
    changes no draw.
    """
    data = {"x.train": x_train, "y.train": y_train, "x.test": x_test, "weights": weights}
    return fit_bart(
        "dbarts",
        data,
        options,
        check_count("nchain", nchain),
        seed=seed,
        n_jobs=nthread if n_jobs is None else n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )
