"""What a fitter is given, and what it must do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pyrbridge.arrays import Floats
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import Predictors, Subset
from pyrbridge.errors import InputError
from pyrbridge.fitthefit.posterior import FullFit
from pyrbridge.options import check_count
from pyrbridge.r.packages.bart.chains import bernoulli_rows
from pyrbridge.running.execution import Executor
from pyrbridge.running.seeds import Stream, derive_seed
from pyrbridge.storage.codec import Storable


@dataclass(frozen=True, eq=False)
class Training:
    """The rows to fit, and those to predict (None for the same ones)."""

    design: Design
    predictors: Predictors
    new: Predictors | None

    @property
    def binary(self) -> bool:
        return self.design.distribution.is_binomial

    @property
    def all_terms(self) -> Subset:
        return tuple(range(len(self.predictors.terms)))

    def arrays(self, subset: Subset) -> tuple[Floats, Floats, Any, list[str]]:
        """x, y, the x to predict at or None, and names. Constant columns are left out."""
        x, owner, names = self.predictors.dummies(both_of_two=False)
        wanted = np.isin(owner, subset) & (np.ptp(x, axis=0) > 0)
        x, y = x[:, wanted], response_less_offset(self.design)
        x_new = self.new.dummies(both_of_two=False)[0][:, wanted] if self.new else None
        if self.design.trials is not None:
            rows, y = bernoulli_rows(self.design)
            x, x_new = x[rows], x if x_new is None else x_new
        return x, y, x_new, [name for name, kept in zip(names, wanted, strict=True) if kept]

    def weights(self) -> Floats | None:
        """A weight for each row that `arrays` gives."""
        weights = self.design.weights
        if weights is None or self.design.trials is None:
            return weights
        return weights[bernoulli_rows(self.design)[0]]


def response_less_offset(design: Design) -> Floats:
    return design.y if design.offset is None else design.y - design.offset


@dataclass(frozen=True)
class SamplerSettings(Storable, tag="fitthefit.bart_fitter"):
    """A named fitter's settings. `draws` are kept from each of `chains`, after `burn_in`."""

    name: str
    chains: int
    draws: int
    burn_in: int
    options: dict[str, Any]

    @classmethod
    def checked(
        cls, name: str, chains: int, draws: int, burn_in: int, options: Any
    ) -> "SamplerSettings":
        """Here `draws` counts all chains, and is rounded up to a multiple of their number."""
        chains = check_count("chains", chains)
        each = -(-check_count("draws", draws, least=4 * chains) // chains)
        if not isinstance(options, Mapping | None):
            raise InputError('fitter_options must be a mapping, such as {"ntree": 50}.')
        return cls(
            name, chains, each, check_count("burn_in", burn_in, least=0), dict(options or {})
        )

    def described(self) -> dict[str, Any]:
        counts = {"chains": self.chains, "draws": self.chains * self.draws, "burn_in": self.burn_in}
        return {"name": self.name, **counts, **self.options}


class FitSource(Protocol):
    """Where the full fit comes from: a fitter, or the user's own posterior draws."""

    @property
    def name(self) -> str:
        """As the result prints it."""

    def described(self) -> dict[str, Any]:
        """All that decides the fit, for provenance and checkpoints."""

    def r_versions(self) -> dict[str, str]:
        """The versions of R and of the R packages that it runs, if any."""

    def full_fit(self, training: Training, seed: int, executor: Executor) -> FullFit:
        """Fit on all terms. `seed` is the call's; `chain_seeds` derives those of the chains."""


class Fitter(FitSource, Protocol):
    """A model that can also be fitted on a subset of the terms. It must be picklable."""

    @property
    def chains(self) -> int:
        """How many runs of `chain_mean`, each with its own seed, are averaged in a refit."""

    def chain_mean(self, training: Training, subset: Subset, seed: int) -> Floats:
        """One chain's estimate of the expected response at the rows to predict."""


def chain_seeds(seed: int, chains: int, subset_size: int = 0) -> list[int]:
    """A seed for each chain of the refit of that size, or by default of the full fit."""
    return [derive_seed(seed, Stream.FITTER, subset_size, chain) for chain in range(chains)]
