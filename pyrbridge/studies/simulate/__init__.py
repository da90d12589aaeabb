"""Simulation studies, in which the true terms are known."""
