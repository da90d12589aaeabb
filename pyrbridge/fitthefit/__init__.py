"""Fit-the-fit: a flexible fit, and the smallest subsets of terms that recover it."""
