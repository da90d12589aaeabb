"""Bayesian additive regression trees, natively. `sampler` runs one chain, and `bart` is public."""
