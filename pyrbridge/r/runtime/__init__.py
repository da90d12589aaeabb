"""Which R runs, and fetching it."""
