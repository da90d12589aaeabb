"""Small factors that stand for a sample's rows in least squares.

For A = sqrt(w) [X, y] on some rows, a factor is any F with F'F = A'A. Regressions on F equal
those on A. Each is as accurate as a QR decomposition, which is what R's `lm` uses.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.compiled import workspace_kernel
from pyrbridge.glm.kernels.algebra import cholesky, triangle
from pyrbridge.glm.kernels.lanes import LANES, add_product, load_lanes, padded, spread, store_lanes
from pyrbridge.glm.problem import Problem

_CHUNK = 4096
_BLOCK = 128  # rows that stay in cache while a cross-product passes over them
_RANK_TOLERANCE = 1e-13
_LEAST_PIVOT = 1e-3  # below it a cross-product would cost more than three digits


def _weighted_rows(problem: Problem, rows: Ints, counts: Ints | int = 1) -> Floats:
    block = problem.gather(rows, spare=1)
    block[-1] = problem.y[rows] - problem.offset[rows] - response_shift(problem)
    block *= np.sqrt(problem.weights[rows] * counts)
    return block.T


def response_shift(problem: Problem) -> float:
    """What is taken off the response, so that a large mean does not cost digits."""
    return float(problem.y[0] - problem.offset[0]) * problem.fixed


def direct_factor(problem: Problem, counts: Ints) -> Floats:
    """By QR, a chunk at a time, the factor of the sample that holds row i `counts[i]` times."""
    rows = np.flatnonzero(counts)
    factor = np.empty((0, problem.width + 1))
    chunk = max(_CHUNK, 4 * problem.width)
    for low in range(0, len(rows), chunk):
        part = rows[low : low + chunk]
        block = _weighted_rows(problem, part, counts[part])
        factor = np.vstack([factor, block]) if low else block
        if len(factor) > problem.width:
            factor = triangle(factor)
    return np.ascontiguousarray(factor)


@dataclass(frozen=True, eq=False)
class Whitened:
    """All rows as A = Q T with Q near orthonormal, from which samples' factors come cheaply.

    A sample's rows of Q have a cross-product C'C that is well conditioned however badly A is,
    so forming it loses nothing, and the sample's factor is C T.
    """

    problem: Problem
    q: Floats  # (rows, rank), padded
    t: Floats  # (rank, width + 1), padded
    gram: Floats  # Q'Q

    @classmethod
    def of(cls, problem: Problem) -> "Whitened":
        rows = np.arange(len(problem.y))
        factor = direct_factor(problem, np.ones_like(rows))
        norms = np.sqrt((factor**2).sum(axis=0))
        norms[norms == 0] = 1.0
        r, order = linalg.qr(factor / norms, mode="r", pivoting=True, check_finite=False)
        rank = int((np.abs(r.diagonal()) > _RANK_TOLERANCE).sum())
        r = r[:rank] * norms[order]
        q, t = (
            np.zeros((len(rows), padded(-(-rank // 3) * 3))),
            np.zeros((rank, padded(len(order)))),
        )
        t[:, order] = r
        for low in range(0, len(rows), _CHUNK):
            block = _weighted_rows(problem, rows[low : low + _CHUNK])[:, order[:rank]]
            q[low : low + _CHUNK, :rank] = linalg.blas.dtrsm(1.0, r[:, :rank], block, side=1)
        return cls(problem, q, t, q.T @ q)

    def factors(self, counts: Ints) -> Floats:
        """Factors with padded rows, where `counts[s, i]` is how often sample s holds row i."""
        out = np.zeros((len(counts), self.problem.width + 1, self.t.shape[1]))
        accurate = np.empty(len(counts), np.bool_)
        scratch = np.empty(len(self.q) + 1, np.int64), np.empty_like(self.gram)
        _sample_factors(self.q, self.t, self.gram, counts, *scratch, out, accurate)
        for sample in np.flatnonzero(~accurate):
            # It lacks a direction that the whole data has: a rare level, say, or an outlier.
            factor = direct_factor(self.problem, counts[sample])
            out[sample] = 0.0
            out[sample, : len(factor), : factor.shape[1]] = factor
        return out


@workspace_kernel
def _add_rows(q: Floats, rank: int, rows: Ints, count: Ints, base: int, gram: Floats) -> None:
    """Add (count[i] - base) q_i q_i' over `rows` to the lower triangle, three rows at a time."""
    for a in range(0, rank, 3):
        for b in range(0, a + 3, LANES):
            s0, s1 = load_lanes(gram, a, b), load_lanes(gram, a + 1, b)
            s2 = load_lanes(gram, a + 2, b)
            for i in rows:
                entries, weight = load_lanes(q, i, b), count[i] - base
                s0 = add_product(s0, spread(weight * q[i, a]), entries)
                s1 = add_product(s1, spread(weight * q[i, a + 1]), entries)
                s2 = add_product(s2, spread(weight * q[i, a + 2]), entries)
            store_lanes(gram, a, b, s0)
            store_lanes(gram, a + 1, b, s1)
            store_lanes(gram, a + 2, b, s2)


@workspace_kernel
def _sample_factors(
    q: Floats,
    t: Floats,
    whole: Floats,
    counts: Ints,
    rows: Ints,
    gram: Floats,
    out: Floats,
    accurate: Bools,
) -> None:
    rank, n = len(t), len(q)
    for sample in range(len(counts)):
        count, factor = counts[sample], out[sample]
        once = listed = 0
        for i in range(n):
            once += count[i] == 1
        # A sample that holds most rows is the whole less the others.
        base = 1 if 2 * once > n else 0
        for i in range(n):
            rows[listed] = i
            listed += count[i] != base
        for a in range(len(gram)):
            for b in range(len(gram)):
                gram[a, b] = base * whole[a, b]
        for low in range(0, listed, _BLOCK):
            _add_rows(q, rank, rows[low : min(low + _BLOCK, listed)], count, base, gram)
        accurate[sample] = cholesky(gram, rank) >= 0
        for b in range(rank):
            accurate[sample] &= gram[b, b] ** 2 > _LEAST_PIVOT
            for j in range(0, t.shape[1], LANES):
                total = spread(0.0)
                for a in range(b, rank):
                    total = add_product(total, spread(gram[a, b]), load_lanes(t, a, j))
                store_lanes(factor, b, j, total)
