"""The bounds that let a search skip candidates never exceed the candidates' true loss."""

import numpy as np
import pytest

from pyrbridge.design.build import build_design
from pyrbridge.families import find_family
from pyrbridge.glm.kernels import bounds
from pyrbridge.glm.kernels.likelihood import RowLosses, curvature_decay, evaluate_rows
from pyrbridge.glm.kernels.newton import fit_columns, loss_at, newton_sample
from pyrbridge.glm.problem import Problem
from tests.frequentist.plain_r import CONCAVE, random_frame

LOSS, SLOPE, CURVE = range(3)  # the rows of `rows_at`


def rows_at(family, eta, y):
    out, y = np.empty((3, len(eta))), np.full(len(eta), float(y))
    evaluate_rows(
        family.code, eta, y, np.log(np.where(y > 0, y, 1)), np.ones(len(eta)), RowLosses(*out)
    )
    return out


def cases(name, link):
    grid = np.linspace(0.05, 6, 60) if link == "inverse" else np.linspace(-6, 3, 61)
    return (
        find_family(name, link),
        grid,
        {"binomial": (0, 1), "poisson": (0, 4), "gamma": (0.3, 2)}[name],
    )


@pytest.mark.parametrize(("name", "link"), [*CONCAVE, ("binomial", "cauchit")])
def test_rows_have_the_familys_deviance_and_its_derivatives(name, link):
    family, eta, responses = cases(name, link)
    for y in responses:
        here, up, down = (rows_at(family, eta + step, y) for step in (0, 1e-6, -1e-6))
        deviance = family.unit_deviance(np.full_like(eta, y), family.link.mean(eta))
        np.testing.assert_allclose(2 * here[LOSS], deviance, rtol=1e-6, atol=1e-12)
        np.testing.assert_allclose(
            here[[SLOPE, CURVE]], ((up - down) / 2e-6)[[LOSS, SLOPE]], 1e-5, 1e-8
        )


@pytest.mark.parametrize(("name", "link"), CONCAVE)
def test_each_rows_dual_term_lies_under_its_loss_everywhere(name, link):
    family, grid, responses = cases(name, link)
    elsewhere = np.geomspace(1e-4, 1e3, 3000) if link == "inverse" else np.linspace(-60, 60, 6001)
    for y in responses:
        losses = rows_at(family, elsewhere, y)[LOSS]
        for eta, (loss, slope, curve) in zip(grid, rows_at(family, grid, y).T, strict=True):
            down, up = curvature_decay(family.code, eta, float(y), 1.0, slope, curve)
            for d in np.linspace(-1 / max(down, 0.2), 1 / max(up, 0.2), 21):
                u, t = max(d * up, -d * down), slope + curve * d
                line = loss + t * (elsewhere - eta) - curve * d**2 * (1 / 2 + u / 6 + u**2 / 3)
                assert (losses >= line - 1e-9 * (1 + np.abs(line))).all(), (y, eta, d)


@pytest.mark.parametrize(("name", "link"), CONCAVE)
def test_bounds_are_true_and_mostly_close(name, link):
    gaps = []
    for seed in range(10):
        frame = random_frame(seed, name, link)
        frame["e"] = np.exp(2 * frame["e"])  # heavy tails put rows out of the bound's range
        design = build_design("y ~ a + b + c + d + e", frame, family=name, weights="w")
        sample = newton_sample(Problem(design, find_family(name, link)), np.arange(len(frame)))
        expansion, step = bounds.expansion_workspace(sample), bounds.step_workspace(sample)
        beta = np.zeros(6)
        basis = np.array([0, 1, 2, 5] if seed % 2 else [0, 1, 2, 3])
        fit_columns(sample, basis, beta, False)
        loss_at(sample, basis, beta)
        bounds.expand_loss(sample, expansion, basis)
        for moved in range(1, 6):
            union = basis if moved in basis else np.append(basis, moved)
            wanted = np.isin(np.arange(6), basis) ^ (np.arange(6) == moved)
            bounds.add_columns(sample, expansion, union, 4)
            assert bounds.step_towards(expansion, step, union, wanted, beta)
            bound = bounds.lower_bound(sample.x, expansion, step, union)
            gaps.append(fit_columns(sample, np.flatnonzero(wanted), np.zeros(6), False)[0] - bound)
    assert min(gaps) >= 0 and np.median(gaps) < 0.5
