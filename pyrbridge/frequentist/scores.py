"""How well fits predict their training rows and their test rows, a batch of samples at a time."""

import numpy as np

from pyrbridge.arrays import Bools, Floats, Ints
from pyrbridge.compiled import workspace_kernel
from pyrbridge.design.design import Design
from pyrbridge.frequentist.engines.engine import FullFits
from pyrbridge.glm.problem import Problem

ROC_GRID = np.linspace(0, 1, 401)

# The first score of each family is the one that is shown by default.
SCORES = {
    "gaussian": ("test_mse", "train_mse", "relative_press"),
    "binomial": ("test_accuracy", "train_accuracy", "test_auc", "test_log_loss"),
    "poisson": ("test_deviance", "train_deviance", "test_mse"),
    "gamma": ("test_deviance", "train_deviance", "test_mse"),
}


def factor_cells(design: Design) -> list[Ints]:
    """For each term with factors, which combination of their levels each row has."""
    codes = {
        variable: design.frame[columns[0]].cat.codes.to_numpy()
        for variable, columns in design.frame_columns.items()
        if design.frame[columns[0]].dtype == "category"
    }
    terms = ([design.variables[v] for v in np.flatnonzero(used)] for used in design.incidence)
    groups = {tuple(v for v in variables if v in codes) for variables in terms} - {()}
    cells = (np.stack([codes[variable] for variable in group], axis=1) for group in groups)
    return [np.unique(cell, axis=0, return_inverse=True)[1].ravel() for cell in cells]


def predictable(cells: list[Ints], counts: Ints) -> Bools:
    """Mark, for each sample, the rows whose levels all occur in its training rows."""
    seen = np.ones(counts.shape, np.bool_)
    for cell in cells:
        seen &= np.array([np.bincount(cell, count) > 0 for count in counts])[:, cell]
    return seen


def _means(values: Floats, weights: Floats) -> Floats:
    if not np.isfinite(values).all():
        values = np.where(weights > 0, values, 0.0)
    return np.einsum("si,si->s", values, weights) / weights.sum(axis=1)


def score_fits(problem: Problem, fits: FullFits, train: Ints, test: Ints) -> tuple[Floats, Floats]:
    """The family's `SCORES` and, if binomial, the test rows' ROC curves, a row per sample.

    `train` and `test` count each sample's rows. Scores are weighted by the prior weights.
    """
    family, y, weights = problem.family, problem.y, problem.weights
    x = problem.gather(np.arange(len(y)))
    scores = np.empty((len(train), len(SCORES[family.name])))
    curves = np.zeros((len(train), len(ROC_GRID) * (family.is_binomial)))
    # One product a sample, so that a score does not depend on the batch that it is in.
    eta = (fits.coefficients[:, None] @ x)[:, 0]
    eta += problem.offset
    with np.errstate(divide="ignore", invalid="ignore"):  # no test rows, or one class in them
        if family.is_linear:
            for s, root in enumerate(fits.roots):
                _score_linear(y, eta[s], root @ x, weights, train[s], test[s], scores[s])
        else:
            mu, on_test, on_train = family.link.mean(eta), weights * test, weights * train
            if family.is_binomial:
                loss, order = np.where(mu > 0.5, y, 1 - y), np.argsort(-eta, axis=1)
                outcomes = on_test * y, on_test * (1 - y)
                _trace_roc(eta, order, *outcomes, ROC_GRID, scores[:, 2], curves)
                p = np.clip(mu, 1e-15, 1 - 1e-15)
                last = -y * np.log(p) - (1 - y) * np.log(1 - p)
            else:
                loss, last = family.unit_deviance(y, mu), (y - mu) ** 2
            scores[:, 0], scores[:, 1] = _means(loss, on_test), _means(loss, on_train)
            scores[:, -1] = _means(last, on_test)
    scores[np.isnan(fits.coefficients).any(axis=1)] = np.nan
    return scores, curves


@workspace_kernel
def _score_linear(
    y: Floats, mu: Floats, spread: Floats, weights: Floats, train: Ints, test: Ints, out: Floats
) -> None:
    """Test and training MSE, and 1 - PRESS / TSS. A row's leverage is its weight times the
    squared length of its column of `spread`, which is overwritten."""
    lengths = spread[0] if len(spread) else mu[:0]
    for k in range(len(spread)):
        for i in range(len(y)):
            lengths[i] = spread[k, i] ** 2 + (lengths[i] if k else 0.0)
    row = 0
    while train[row] == 0:
        row += 1
    near = y[row]  # sums about a training row lose no digits to a large mean
    on_test = on_train = test_sum = train_sum = total = press = first = second = 0.0
    for i in range(len(y)):
        square, weight = (y[i] - mu[i]) ** 2, weights[i] * train[i]
        on_test, test_sum = on_test + weights[i] * test[i], test_sum + weights[i] * test[i] * square
        on_train, train_sum = on_train + weight, train_sum + weight * square
        left = 1.0 - weight * lengths[i] if len(spread) else 1.0
        if left > 1e-8:  # a row that alone carries a level cannot be predicted
            total, press = total + weight, press + weight * square / left**2
            first, second = first + weight * (y[i] - near), second + weight * (y[i] - near) ** 2
    out[0], out[1] = test_sum / on_test, train_sum / on_train
    out[2] = 1.0 - press / (second - first**2 / total)


@workspace_kernel
def _trace_roc(
    score: Floats,
    order: Ints,
    positives: Floats,
    negatives: Floats,
    grid: Floats,
    areas: Floats,
    curves: Floats,
) -> None:
    """Each sample's area under its ROC curve, and its true positive rates at `grid`."""
    for s in range(len(score)):
        all_true = all_false = 0.0
        for i in order[s]:
            all_true, all_false = all_true + positives[s, i], all_false + negatives[s, i]
        true = false = last_true = last_false = area = 0.0
        point, n = 0, order.shape[1]
        for place in range(n):
            i, following = order[s, place], order[s, min(place + 1, n - 1)]
            true, false = true + positives[s, i], false + negatives[s, i]
            # Scores that differ by rounding alone are tied.
            if place + 1 < n and score[s, i] - score[s, following] <= 1e-12 * abs(score[s, i]):
                continue
            area += (false - last_false) * (true + last_true) / 2
            while point < len(grid) and grid[point] < false / all_false:
                along = (grid[point] * all_false - last_false) / (false - last_false)
                curves[s, point] = (last_true + along * (true - last_true)) / all_true
                point += 1
            last_true, last_false = true, false
        curves[s][point:] = 1.0
        areas[s] = area / (all_true * all_false)
