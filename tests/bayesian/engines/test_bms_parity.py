"""Both engines against BMS run plainly on the raw data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyrbridge as pr
from tests.bayesian.oracle import linear_data, plain

ENGINES = ["native", "r"]
G_PRIORS = ["UIP", "BRIC", "RIC", "HQ", "EBL", 7.5, "hyper", "hyper=BRIC", "hyper=3", "hyper=4"]
MODEL_PRIORS = [
    ("random", None),
    ("random", 3.5),
    ("fixed", None),
    ("fixed", 2.5),
    ("uniform", None),
    ("customk", [5, 1, 2, 0.3, 0.1, 1, 0.02, 3]),
    ("pip", [0.1, 0.9, 0.5, 0.3, 0.02, 0.6, 0.75]),
]


def check(data, engines=ENGINES, g="UIP", prior="random", size=None, keep=()):
    options = {"mprior.size": size} if size is not None else {}
    options |= {"fixed.reg": list(keep)} if keep else {}
    bms = plain("bms_summary", data=data, g=g, mprior=prior, nmodel=5, **options)
    close = {"rtol": 0, "atol": 1e-6 if "hyper" in str(g) else 1e-8}
    for engine in engines:
        ours = pr.bayesian_pip(
            data.iloc[:, 1:],
            data.iloc[:, 0],
            g=g,
            model_prior=prior,
            prior_size=size,
            keep=keep,
            engine=engine,
            top_models=5,
        )
        assert ours.provenance.engine == engine
        assert_allclose(ours.table, bms["table"], **close)
        assert_allclose(ours.size_distribution, bms["sizes"], **close)
        assert_allclose(ours.mean_shrinkage, bms["shrinkage"][0], **close)
        assert_allclose(ours.predict(), bms["predicted"], rtol=1e-7)
        assert_allclose(ours.intercept, bms["intercept"][0], rtol=1e-7)
        if not ours.space.is_wide:
            assert_allclose(ours.prior_size_distribution, bms["prior_sizes"], **close)


@pytest.mark.parametrize("g", G_PRIORS)
def test_every_g_prior_on_bodyfat(fat, g):
    check(fat[["brozek", *fat.columns.drop("brozek")]], ["native"], g=g)


@pytest.mark.parametrize("keep", [(), ("x2", "x6")])
@pytest.mark.parametrize("g", G_PRIORS)
def test_every_g_prior_on_random_data(g, keep):
    check(linear_data(G_PRIORS.index(g)), g=g, keep=keep)


@pytest.mark.parametrize("keep", [(), ("x2", "x6")])
@pytest.mark.parametrize(("prior", "size"), MODEL_PRIORS)
def test_every_model_prior(prior, size, keep):
    check(linear_data(20), prior=prior, size=size, keep=keep)


@pytest.mark.parametrize("g", ["UIP", "EBL", "hyper=3"])
def test_pure_noise(g):
    check(linear_data(21, signal=(0.0,)), g=g)


def test_models_too_large_for_the_rows_do_not_count():
    check(linear_data(22, rows=8, columns=10))


def test_bms_parts_merge_to_the_native_whole():
    data = linear_data(23, columns=17)
    r, native = (pr.bayesian_pip("y ~ .", data, engine=e, top_models=20) for e in ("r", "native"))
    assert r.models_visited == native.models_visited == 2**17
    assert_allclose(r.table, native.table, atol=1e-10)
    assert list(r.top_models.terms) == list(native.top_models.terms)
    assert_allclose(r.top_models.exact, native.top_models.exact, rtol=1e-9)


@pytest.mark.parametrize(("g", "tolerance"), [("UIP", 2e-4), ("EBL", 2e-4), ("hyper=3", 1e-2)])
def test_densities_and_intervals(g, tolerance):
    data = linear_data(24, rows=40, columns=3, signal=(0.9, -0.6))
    new = linear_data(25, rows=2, columns=3).drop(columns="y") * 2
    bms = plain("bms_curves", data=data, newdata=new, reg="x1", g=g)
    ours = pr.bayesian_pip("y ~ .", data, g=g, engine="native")
    curve = ours.density("x1", points=3000)
    heights = np.interp(bms["x"], curve.index, curve, 0, 0) * ours.pip["x1"]
    assert_allclose(heights, bms["y"], atol=10 * tolerance * heights.max())
    ends = ours.predict(new, interval="prediction", level=0.9)[["lower", "upper"]]
    assert_allclose(ends, bms["ends"], atol=tolerance)
