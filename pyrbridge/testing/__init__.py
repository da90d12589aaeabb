"""Testing Python code against R: `assert_matches`, and the `r` fixture of the pytest plugin."""

import lazy_loader

# pytest imports this package in every run, so nothing is loaded until it is used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
