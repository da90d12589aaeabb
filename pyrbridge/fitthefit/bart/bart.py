"""`bart`: Bayesian additive regression trees (Chipman, George and McCulloch, 2010)."""

from dataclasses import asdict
from typing import Any, Literal

from pyrbridge.design.build import Factors, build_design
from pyrbridge.design.design import Design
from pyrbridge.design.predictors import predictors_of
from pyrbridge.errors import InputError, LimitError
from pyrbridge.fitthefit.bart.columns import MAX_CUTS, CutPoints
from pyrbridge.fitthefit.bart.prior import Prior
from pyrbridge.fitthefit.bart.problem import Problem, RunLength
from pyrbridge.fitthefit.bart.result import BartResult
from pyrbridge.fitthefit.bart.sampler import row_weights
from pyrbridge.fitthefit.bart.through_r import RProblem
from pyrbridge.options import Engine, check_choice, check_count
from pyrbridge.r.packages.bart.chains import MAX_TRIALS
from pyrbridge.r.packages.bart.options import MAX_DRAW_CELLS
from pyrbridge.running.seeds import Stream, derive_seed
from pyrbridge.running.start import start_call
from pyrbridge.storage.archive import PathLike

MAX_TREES = 100_000
MAX_KEPT_TREES = 50_000_000  # about 30 bytes each
MAX_LABELS = 2_000_000_000  # a byte for each tree and row


def bart(
    formula: Any,
    data: Any = None,
    x_test: Any = None,
    *,
    family: Literal["gaussian", "binomial"] | None = None,
    weights: Any = None,
    factors: Factors = "term",
    ntree: int = 200,
    nskip: int = 250,
    ndpost: int = 1000,
    nchain: int = 4,
    keepevery: int = 1,
    keeptrees: bool = True,
    sparse: bool = False,
    k: float = 2.0,
    base: float = 0.95,
    power: float = 2.0,
    min_leaf: int = 1,
    numcut: int = 100,
    sigdf: float = 3.0,
    sigquant: float = 0.9,
    sigest: float | None = None,
    fmean: float | None = None,
    sigmaf: float | None = None,
    theta: float | None = None,
    a: float = 0.5,
    b: float = 1.0,
    rho: float | None = None,
    engine: Engine | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> BartResult:
    """Sample the posterior of a sum of `ntree` small trees. A binary response gets a probit model.

    `formula, data` may be `X, y`. An offset is written in the formula.

    Args:
        x_test: Rows at which to keep the posterior mean too.
        weights: A row's error variance is sigma^2 / weight. For a binary response they are trials.
        factors: "term" splits a factor by sets of its levels, and "columns" by its dummies.
        nskip, ndpost, nchain, keepevery: Each of `nchain` chains discards `nskip` sweeps, then
            keeps `ndpost` draws that are `keepevery` sweeps apart.
        keeptrees: Predictions and the draws of f are computed from the kept trees when asked for.
        sparse: Put a Dirichlet prior on how often each term is split on (Linero, 2018).
        k, fmean, sigmaf: A priori f has mean `fmean`, by default the middle of the response's
            range, and standard deviation `sigmaf`, by default half that range over `k`.
        base, power: A node at depth d splits with prior probability base / (1 + d) ** power.
        min_leaf: The fewest rows in a leaf.
        numcut: The most cut points for a column. They are evenly spaced in rank.
        sigdf, sigquant, sigest: Sigma's prior has `sigdf` degrees of freedom, and probability
            `sigquant` below `sigest`, which by default comes from a linear fit.
        theta, a, b, rho: The Dirichlet prior's concentration. Unless it is given,
            theta / (theta + rho) is Beta(a, b), and `rho` is by default the number of terms.
        engine: "r" runs the same prior in R, for `crosscheck`: in dbarts if `min_leaf` is 1, and
            in the package BART if it is 5.
    """
    design = build_design(
        formula, data, family=family, weights=weights, factors=factors, aliasing="duplicates"
    )
    engine = check_choice("engine", engine or "native", Engine)
    prior = Prior(
        *(ntree, k, base, power, min_leaf, sigdf, sigquant, sigest, fmean, sigmaf),
        *(sparse, theta, a, b, rho),
    ).checked()
    length = RunLength(
        check_count("nskip", nskip, least=0),
        check_count("ndpost", ndpost, least=4),
        check_count("keepevery", keepevery),
    )
    chains = check_count("nchain", nchain)
    if check_count("numcut", numcut) > MAX_CUTS:
        raise InputError(f"numcut={numcut} is past the limit of {MAX_CUTS}. Give at most that.")
    _check_response(design, prior)
    _check_size(design, prior, chains * length.draws, keeptrees)
    test_rows = None if x_test is None else design.prediction_rows(x_test)
    cuts = CutPoints.of(predictors_of(design), numcut)
    problem = Problem.of(design, test_rows, cuts, prior, length, bool(keeptrees))
    sampler = problem if engine == "native" else RProblem.of(problem)

    options = {"nskip": nskip, "ndpost": ndpost, "nchain": nchain, "keepevery": keepevery}
    options |= {"keeptrees": keeptrees, "numcut": numcut, **asdict(prior)}
    call, executor = start_call(
        "bart",
        design,
        {"family": design.family, "x_test": test_rows and test_rows.data_hash, **options},
        engine=engine,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        checkpoint=checkpoint,
    )
    seeds = [derive_seed(call.seed, Stream.FITTER, 0, chain) for chain in range(chains)]
    task: Any = type(sampler).chain
    drawn = executor.map("BART", task, sampler, seeds)
    return BartResult.pooled(drawn, design, test_rows, cuts, call.provenance(sampler.r_versions()))


def _check_response(design: Design, prior: Prior) -> None:
    if not (design.distribution.is_linear or design.distribution.is_binomial):
        raise InputError(f"bart has no family {design.family!r}. Use 'gaussian' or 'binomial'.")
    if design.distribution.is_linear:
        return
    if prior.sigest is not None:
        raise InputError("A binary response has no sigma. Leave sigest out.")
    trials = row_weights(design)
    if trials is not None and trials.sum() > max(MAX_TRIALS, len(trials)):
        raise LimitError(
            f"BART draws a latent normal for each trial, and {trials.sum():,.0f} are past the "
            f'limit of {MAX_TRIALS:,}. Fit the proportions with family="gaussian", and the trials '
            "as weights."
        )


def _check_size(design: Design, prior: Prior, draws: int, keeptrees: bool) -> None:
    rows, terms = len(design.rows), len(design.variables)
    if prior.ntree > (most := min(MAX_TREES, MAX_LABELS // rows)):
        raise LimitError(f"ntree={prior.ntree:,} is past the limit of {most:,} for {rows:,} rows.")
    if draws > (most := MAX_DRAW_CELLS // (terms + 200)):
        raise LimitError(
            f"{draws:,} draws are past the limit of {most:,} for {terms:,} terms. Lower ndpost, "
            "and raise keepevery to run as long."
        )
    if keeptrees and draws * prior.ntree > MAX_KEPT_TREES:
        raise LimitError(
            f"{draws:,} draws of {prior.ntree:,} trees are past the limit of {MAX_KEPT_TREES:,} "
            "kept trees. Lower ndpost and raise keepevery, or give keeptrees=False."
        )
    if 2 * prior.min_leaf > rows:
        raise InputError(f"min_leaf={prior.min_leaf} allows no split of {rows:,} rows. Lower it.")
