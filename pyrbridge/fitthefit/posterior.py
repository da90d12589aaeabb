"""The full fit at the future rows, and its posterior if it has one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.r.packages.bart.diagnostics import diagnose
from pyrbridge.storage.codec import Storable


@dataclass(frozen=True, eq=False)
class FullFit(Storable, tag="fitthefit.full_fit"):
    """Draws are held as single-precision deviations from their mean, which halves the memory."""

    mean: Floats  # [rows]
    deviations: np.ndarray | None = None  # float32 [draws, rows]
    sigma: Floats | None = None  # [draws]
    diagnostics: pd.DataFrame | None = None
    inclusion: Floats | None = None  # [chains, terms]: the share of draws that split on the term

    @classmethod
    def from_draws(
        cls, draws: Floats, sigma: Floats | None, inclusion: Floats | None = None
    ) -> "FullFit":
        """From draws of the expected response, [draws, rows]."""
        mean = draws.mean(axis=0)
        deviations = np.subtract(draws, mean, out=np.empty(draws.shape, np.float32))
        return cls(mean, deviations, sigma, None, inclusion)


def pool_chains(chains: list[FullFit]) -> FullFit:
    """Join chains of equal length. The list is emptied, so that no draw is held twice."""
    count, mean = len(chains), np.mean([chain.mean for chain in chains], axis=0)
    sigmas = [chain.sigma for chain in chains if chain.sigma is not None]
    sigma = np.concatenate(sigmas) if sigmas else None
    shares = [chain.inclusion for chain in chains if chain.inclusion is not None]
    inclusion = np.concatenate(shares) if shares else None
    draws = sum(len(chain.deviations) for chain in chains if chain.deviations is not None)
    deviations = np.empty((draws, len(mean)), np.float32)
    for block in np.split(deviations, count):
        chain = chains.pop(0)
        assert chain.deviations is not None
        np.add(chain.deviations, (chain.mean - mean).astype(np.float32), out=block)
    return FullFit(mean, deviations, sigma, diagnose(deviations, sigma, count), inclusion)
