"""Fill numba's cache by running each native verb once on a small table."""

import numpy as np

import pyrbridge as pr

x = np.random.default_rng(0).normal(size=(60, 4))
for y in (x[:, 0] + x[:, 3], x[:, 0] + x[:, 3] > 0):
    pr.stepwise(x[:, :3], y)
    pr.frequentist_pip(x[:, :3], y, replicates=2)
    for search in ("enumerate", "mcmc"):
        pr.bayesian_pip(x[:, :3], y, engine="native", search=search)
pr.stepwise(x[:, :3], np.round(np.exp(x[:, 3])), family="negative_binomial")
long = np.random.default_rng(0).normal(size=(1000, 4))  # enough rows for a surrogate
pr.bayesian_pip(long[:, :3], long[:, 3] > 0, search="mcmc", seed=1)
pr.bart(x, x[:, 0], x, ndpost=4, nskip=0)
pr.search_subsets(x, x[:, 0], approximator="big_tree")
pr.fit_the_fit(x[:, :3], x[:, 0] + x[:, 3], future=x[:20, :3])
