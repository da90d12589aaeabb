"""Simulated data for the benchmarks."""

import numpy as np
import pandas as pd


def dense(rows: int, columns: int, family: str = "gaussian", seed: int = 0) -> pd.DataFrame:
    """Correlated columns, of which a third matter."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + 0.6 * rng.normal(size=(rows, 1))
    effects = rng.normal(size=columns) * (np.arange(columns) % 3 == 0) * 2 / np.sqrt(columns)
    eta = x @ effects
    y = eta + rng.normal(size=rows) if family == "gaussian" else eta > rng.logistic(size=rows)
    frame = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(columns)])
    return frame.assign(y=y.astype(float))


def sparse(rows: int, columns: int, levels: int, family: str) -> pd.DataFrame:
    """Independent columns, of which four matter, and a factor that matters if it has `levels`."""
    rng = np.random.default_rng(rows + columns)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    eta = frame.iloc[:, :4] @ [1.5, -1.2, 1.0, 0.9]
    if levels:
        level = rng.integers(levels, size=rows)
        frame["g"], eta = pd.Categorical(level), eta + rng.normal(size=levels)[level]
    y = eta + rng.normal(size=rows) if family == "gaussian" else eta > rng.logistic(size=rows)
    return frame.assign(y=y.astype(float))
