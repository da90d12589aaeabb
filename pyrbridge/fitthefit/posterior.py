"""Step 1: the full fit at the future rows, and its posterior if it has one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError
from pyrbridge.fitthefit.fitters import BartFitter, EstimatorFitter, Fitter, Training
from pyrbridge.fitthefit.scoring import CHAIN_STREAM
from pyrbridge.r.packages.bart.diagnostics import diagnose
from pyrbridge.r.packages.bart.options import check_draws
from pyrbridge.running.run import Run
from pyrbridge.running.seeds import derive_seed
from pyrbridge.storage.codec import Storable


@dataclass(frozen=True, eq=False)
class FullFit(Storable, tag="fitthefit.full_fit"):
    """Draws are held as single-precision deviations from their mean, which halves the memory."""

    mean: Floats  # [rows]
    deviations: np.ndarray | None = None  # float32 [draws, rows]
    sigma: Floats | None = None  # [draws]
    diagnostics: pd.DataFrame | None = None

    def settings(self) -> dict[str, Any]:
        return {"name": "your draws", "mean": self.mean}


def _all_terms(training: Training) -> tuple[int, ...]:
    return tuple(range(len(training.predictors.terms)))


def _estimate(job: tuple[EstimatorFitter, Training], seed: int) -> Floats:
    fitter, training = job
    return fitter.mean(training, _all_terms(training), seed)


def _chain(job: tuple[BartFitter, Training], seed: int) -> FullFit:
    fitter, training = job
    draws, sigma = fitter.chain(training, _all_terms(training), seed, mean_only=False)
    return _centred(draws.T, sigma)


def _centred(draws: Floats, sigma: Floats | None) -> FullFit:
    mean = draws.mean(axis=0)
    deviations = np.subtract(draws, mean, out=np.empty(draws.shape, np.float32))
    return FullFit(mean, deviations, sigma)


def fit_fully(fitter: Fitter, training: Training, run: Run) -> FullFit:
    seeds = [derive_seed(run.seed, CHAIN_STREAM, 0, chain) for chain in range(fitter.chains)]
    if isinstance(fitter, EstimatorFitter):
        return FullFit(run.map("Full fit", _estimate, (fitter, training), seeds)[0])
    chains: list[Any] = run.map("BART", _chain, (fitter, training), seeds)
    mean = np.mean([chain.mean for chain in chains], axis=0)
    sigma = None if training.binary else np.concatenate([chain.sigma for chain in chains])
    deviations = np.empty((fitter.chains * fitter.draws, len(mean)), np.float32)
    for block in np.split(deviations, fitter.chains):
        chain = chains.pop(0)  # so that the draws are never held twice
        np.add(chain.deviations, (chain.mean - mean).astype(np.float32), out=block)
    return FullFit(mean, deviations, sigma, diagnose(deviations, sigma, fitter.chains))


def _numbers(name: str, values: Any) -> Floats:
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all():
        wanted = '"dbarts", "BART", a scikit-learn estimator or ' if name == "fitter" else ""
        raise InputError(f"{name} must be {wanted}draws with no missing or infinite value.")
    return numbers


def users_draws(draws: Any, sigma: Any, rows: Design) -> FullFit:
    """Check draws of the expected response at `rows`: [draws, rows], or [chains, draws, rows]."""
    f = _numbers("fitter", draws)
    if f.ndim not in (2, 3) or f.size == 0 or f.shape[-1] not in (len(rows.rows), rows.rows_given):
        raise InputError(
            f"fitter has shape {f.shape}. Give a row for each draw and a column for each of the "
            f"{len(rows.rows):,} future rows. For one set of predictions, use search_subsets."
        )
    f = f.reshape(-1, f.shape[-1])
    check_draws(*f.shape, "fitter")
    if f.shape[1] != len(rows.rows):
        f = f[:, rows.rows]
    if rows.distribution.is_binomial and (f.min() < 0 or f.max() > 1 or sigma is not None):
        raise InputError("The response is binary, so fitter must hold probabilities, and no sigma.")
    if sigma is not None:
        sigma = _numbers("sigma", sigma).ravel()
        if len(sigma) not in (1, len(f)) or sigma.min() <= 0:
            raise InputError(
                f"sigma must be one positive number, or one for each of {len(f)} draws."
            )
        sigma = np.resize(sigma, len(f))
    return _centred(f, sigma)
