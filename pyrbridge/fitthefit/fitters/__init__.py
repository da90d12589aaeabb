"""The flexible models of step 1. `protocol` says what one must do, and `names` lists them."""
