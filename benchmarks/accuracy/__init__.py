"""How often default calls find the right variables, on data whose truth is known."""
