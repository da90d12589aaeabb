"""Compiled linear algebra and Newton fits."""
