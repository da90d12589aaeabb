"""Small matrices that stand for a sample's rows in least squares.

For A = sqrt(w) [X, y] on some rows, a Gram root is any F with F'F = A'A. Regressions on F
equal those on A. Each is as accurate as a QR decomposition, which is what R's `lm` uses.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.compiled import workspace_kernel
from pyrbridge.glm.kernels.algebra import cholesky, triangle
from pyrbridge.glm.kernels.simd import (
    SIMD_WIDTH,
    add_product,
    broadcast,
    load_simd,
    padded,
    store_simd,
)
from pyrbridge.glm.level_means import condensed_rows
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


def direct_gram_root(problem: Problem, counts: Ints) -> Floats:
    """By QR, a chunk at a time, the Gram root of the sample that holds row i `counts[i]` times."""
    rows = np.flatnonzero(counts)
    if len(problem.indicator_columns[2]):
        y = problem.y[rows] - problem.offset[rows] - response_shift(problem)
        weights = problem.weights[rows] * counts[rows]
        if (few := condensed_rows(problem, rows, np.arange(problem.width), weights, y)) is not None:
            return np.ascontiguousarray(triangle(few))
    gram_root = np.empty((0, problem.width + 1))
    chunk = max(_CHUNK, 4 * problem.width)
    for low in range(0, len(rows), chunk):
        part = rows[low : low + chunk]
        block = _weighted_rows(problem, part, counts[part])
        gram_root = np.vstack([gram_root, block]) if low else block
        if len(gram_root) > problem.width:
            gram_root = triangle(gram_root)
    return np.ascontiguousarray(gram_root)


@dataclass(frozen=True, eq=False)
class Whitened:
    """All rows as A = Q T with Q near orthonormal, from which samples' Gram roots come cheaply.

    A sample's rows of Q have a cross-product C'C that is well conditioned however badly A is,
    so forming it loses nothing, and the sample's Gram root is C T.
    """

    problem: Problem
    q: Floats  # (rows, rank), padded
    t: Floats  # (rank, width + 1), padded
    gram: Floats  # Q'Q

    @classmethod
    def of(cls, problem: Problem) -> "Whitened":
        rows = np.arange(len(problem.y))
        gram_root = direct_gram_root(problem, np.ones_like(rows))
        norms = np.sqrt((gram_root**2).sum(axis=0))
        norms[norms == 0] = 1.0
        r, order = linalg.qr(gram_root / norms, mode="r", pivoting=True, check_finite=False)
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

    def gram_roots(self, counts: Ints) -> Floats:
        """One, with padded rows, for each sample s, which holds row i `counts[s, i]` times."""
        out = np.zeros((len(counts), self.problem.width + 1, self.t.shape[1]))
        accurate = np.empty(len(counts), np.bool_)
        scratch = np.empty(len(self.q) + 1, np.int64), np.empty_like(self.gram)
        _sample_gram_roots(self.q, self.t, self.gram, counts, *scratch, out, accurate)
        for sample in np.flatnonzero(~accurate):
            # It lacks a direction that the whole data has: a rare level, say, or an outlier.
            gram_root = direct_gram_root(self.problem, counts[sample])
            out[sample] = 0.0
            out[sample, : len(gram_root), : gram_root.shape[1]] = gram_root
        return out


@workspace_kernel
def _add_rows(q: Floats, rank: int, rows: Ints, count: Ints, base: int, gram: Floats) -> None:
    """Add (count[i] - base) q_i q_i' over `rows` of `q` (n, padded) to the lower triangle of
    `gram` (padded, padded), three of its rows at a time."""
    for a in range(0, rank, 3):
        for b in range(0, a + 3, SIMD_WIDTH):
            s0, s1 = load_simd(gram, a, b), load_simd(gram, a + 1, b)
            s2 = load_simd(gram, a + 2, b)
            for i in rows:
                entries, weight = load_simd(q, i, b), count[i] - base
                s0 = add_product(s0, broadcast(weight * q[i, a]), entries)
                s1 = add_product(s1, broadcast(weight * q[i, a + 1]), entries)
                s2 = add_product(s2, broadcast(weight * q[i, a + 2]), entries)
            store_simd(gram, a, b, s0)
            store_simd(gram, a + 1, b, s1)
            store_simd(gram, a + 2, b, s2)


@workspace_kernel
def _sample_gram_roots(
    q: Floats,
    t: Floats,
    whole: Floats,
    counts: Ints,
    rows: Ints,
    gram: Floats,
    out: Floats,
    accurate: Bools,
) -> None:
    """For each sample of `counts` (S, n), put C T in `out` (S, K + 1, padded), where C'C is the
    sample's cross-product of Q. `accurate` (S,) is False where C is too near singular.

    `q`, `t` and `whole` are `Whitened`'s. `rows` (n + 1,) and `gram` (as `whole`) are scratch.
    """
    rank, n = len(t), len(q)
    for sample in range(len(counts)):
        count, gram_root = counts[sample], out[sample]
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
            for j in range(0, t.shape[1], SIMD_WIDTH):
                total = broadcast(0.0)
                for a in range(b, rank):
                    total = add_product(total, broadcast(gram[a, b]), load_simd(t, a, j))
                store_simd(gram_root, b, j, total)
