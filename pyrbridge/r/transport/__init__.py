"""R's worker processes, and the conversion of values to and from them."""
