"""A typed wrapper for each use of R, beside its script."""
