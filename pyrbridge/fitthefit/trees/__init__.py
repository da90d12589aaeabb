"""The big tree that approximates a fit from a subset of the terms."""
