from .matching import assert_matches as assert_matches
