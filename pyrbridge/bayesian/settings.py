"""How the user asked for the models to be explored."""

from dataclasses import dataclass
from typing import Literal

from pyrbridge.storage.codec import Storable

SearchName = Literal["auto", "enumerate", "mcmc"]
SamplerName = Literal["bd", "rev.jump"]


@dataclass(frozen=True)
class SamplingSettings(Storable, tag="bayesian.sampling_settings"):
    """The options of `bayesian_pip` that govern MCMC. An enumeration ignores them."""

    draws: int | None  # None to sample until `target_se` is met
    target_se: float
    sampler: SamplerName | None  # None for the engine's default

    @property
    def bms_sampler(self) -> SamplerName:
        """The sampler that the R engine runs."""
        return self.sampler or "bd"
