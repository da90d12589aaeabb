"""Mean functions whose true terms are known."""

import numpy as np

from pyrbridge.arrays import Floats


def friedman_mean(x: Floats) -> Floats:
    """Friedman's (1991) test function, of the first five columns of `x`."""
    x1, x2, x3, x4, x5 = x[:, :5].T
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5
