import numpy as np
import pytest

import pyrbridge as pr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pyrbridge.FitWarning")
def test_on_pure_noise_a_set_seldom_beats_the_empty_model():
    claims = 0
    for seed in range(50):
        generator = np.random.default_rng(500 + seed)
        x, y = generator.normal(size=(100, 10)), generator.normal(size=100)
        result = pr.compare(x, y, engine="native", seed=seed)
        claims += any(result.beats(name, "no terms") for name in [*result.chosen, "all terms"])
    assert claims <= 5
