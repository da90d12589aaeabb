"""The plots of every result."""
