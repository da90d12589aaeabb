"""One chain of 200 trees from each BART sampler, on one core.

Each function takes the training rows, the test rows, a number of sweeps and a seed. It discards
the first half of the sweeps, and returns its seconds and the posterior mean at the test rows.
"""

import os
import time
from functools import cache

import numpy as np

import pyrbridge as pr
from benchmarks.harness import PEERS
from pyrbridge.r.transport.bridge import run_script


def ours(x, y, x_test, sweeps, seed):
    start = time.perf_counter()
    fit = pr.bart(
        x, y, x_test, nskip=sweeps // 2, ndpost=sweeps // 2, nchain=1, seed=seed, n_jobs=1
    )
    return time.perf_counter() - start, fit.test_mean


def dbarts(x, y, x_test, sweeps, seed):
    run = {"burn_in": sweeps // 2, "draws": sweeps // 2, "seed": seed}
    found = run_script(PEERS / "bart_speed.R", "one_chain", x=x, y=y, x_test=x_test, **run)
    return float(found["seconds"][0]), found["mean"]


@cache
def _gbart():
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    os.environ["NPROC"] = "1"  # the size of XLA's thread pool
    from bartz.BART import gbart

    return gbart


def bartz(x, y, x_test, sweeps, seed):
    """jax compiles for each shape and length of run, so the benchmark times repeated runs."""
    gbart, run = _gbart(), {"nskip": sweeps // 2, "ndpost": sweeps // 2, "seed": seed}
    x, y, x_test = (np.float32(values) for values in (x, y, x_test))
    start = time.perf_counter()
    mean = np.asarray(gbart(x, y, x_test=x_test, printevery=None, **run).yhat_test_mean)
    return time.perf_counter() - start, mean


def stochtree(x, y, x_test, sweeps, seed):
    """Its warm start of five grow-from-root sweeps takes the place of the burn-in."""
    from stochtree import BARTModel

    model, start = BARTModel(), time.perf_counter()
    model.sample(x, y, X_test=x_test, num_mcmc=sweeps // 2, general_params={"random_seed": seed})
    return time.perf_counter() - start, model.y_hat_test.mean(axis=1)
