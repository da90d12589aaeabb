"""Data whose true terms are known."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from pyrbridge.arrays import Bools
from pyrbridge.errors import InputError, LimitError
from pyrbridge.options import check_choice, check_count, check_number
from pyrbridge.studies.simulate.truths import friedman_mean

Truth = Literal["linear", "logistic", "friedman"]
Structure = Literal["chain", "equal"]

MAX_DATA_CELLS = 100_000_000  # rows times predictors, of one data set

# At 200 rows, the first two give a z statistic near 4.
_SIGNALS = {"linear": 0.3, "logistic": 0.7, "friedman": 1.0}
_ACTIVE, _FRIEDMAN_ACTIVE = 3, 5


@dataclass(frozen=True)
class Scenario:
    truth: Truth
    n: int
    p: int
    active: int
    correlation: float
    structure: Structure
    signal: float

    @property
    def family(self) -> str:
        return "binomial" if self.truth == "logistic" else "gaussian"

    def draw(self, seed: int) -> tuple[pd.DataFrame, pd.Series, Bools]:
        """X, y, and which columns matter."""
        generator, rho = np.random.default_rng(seed), self.correlation
        x = generator.standard_normal((self.p + 1, self.n))
        for j in range(1, self.p + 1):  # row 0 is a hidden variable that the others share
            if self.structure == "chain":
                x[j] = rho * x[j - 1] + np.sqrt(1 - rho**2) * x[j]
            else:
                x[j] = np.sqrt(rho) * x[0] + np.sqrt(1 - rho) * x[j]
        x, beta = x[1:].T, np.zeros(self.p)
        if self.truth == "friedman":
            x = special.ndtr(x)
            beta[: self.active], mean = 1.0, friedman_mean(x)
        else:
            places = generator.permutation(self.p)[: self.active]
            beta[places] = generator.choice([-1.0, 1.0], self.active)
            mean = (x[:, places] * beta[places]).sum(axis=1)
        if self.truth == "logistic":
            y = (self.signal * mean + generator.logistic(size=self.n) > 0).astype(float)
        else:
            y = self.signal * mean + generator.standard_normal(self.n)
        names = [f"x{j + 1}" for j in range(self.p)]
        return pd.DataFrame(x, columns=names), pd.Series(y, name="y"), beta * self.signal != 0


def scenarios(**settings: Any) -> list[Scenario]:
    """Every combination of the settings, each of which is one value or several."""
    grids = {name: [v] if np.ndim(v) == 0 else list(v) for name, v in settings.items()}
    for name in (name for name, values in grids.items() if not values):
        raise InputError(f"{name} is empty. Give at least one value.")
    combined = (dict(zip(grids, values, strict=True)) for values in product(*grids.values()))
    return list(dict.fromkeys(_checked(**values) for values in combined))


def _checked(
    truth: Any, n: Any, p: Any, active: Any, correlation: Any, structure: Any, signal: Any
) -> Scenario:
    truth = check_choice("truth", truth, Truth)
    n, p = check_count("n", n, least=10), check_count("p", p)
    if n * p > MAX_DATA_CELLS:
        raise LimitError(f"n times p is {n * p:,}, and the limit is {MAX_DATA_CELLS:,}.")
    if active is None:
        active = _FRIEDMAN_ACTIVE if truth == "friedman" else min(_ACTIVE, p)
    if truth == "friedman" and active != _FRIEDMAN_ACTIVE:
        raise InputError("Friedman's function has five active predictors. Leave active out.")
    if check_count("active", active, least=0) > p:
        raise InputError(f"p={p} is fewer than the {active} active predictors. Raise p.")
    if check_number("correlation", correlation, 0, 1, closed=True) == 1:
        raise InputError("correlation=1 makes all predictors the same. Keep it below 1.")
    signal = _SIGNALS[truth] if signal is None else check_number("signal", signal, closed=True)
    structure = check_choice("structure", structure, Structure)
    return Scenario(truth, n, p, int(active), float(correlation), structure, signal)
