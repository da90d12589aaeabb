"""Stability selection, inclusion paths and noise baselines."""
