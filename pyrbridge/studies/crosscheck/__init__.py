"""The native engines checked against R on the user's data."""
