"""The three methods side by side."""
