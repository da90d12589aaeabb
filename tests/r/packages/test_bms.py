import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import pyrbridge as pr
from tests.bayesian.oracle import linear_data, plain

DATA = linear_data(1, columns=5)


def test_it_gives_what_plain_bms_gives():
    options = {"g": "HQ", "mprior": "fixed", "mprior.size": 2, "fixed.reg": 4}
    fit, r = pr.r.bms(DATA, newdata=DATA, **options), plain("bms_summary", data=DATA, **options)
    assert_allclose(fit.coef, r["table"], atol=1e-12)
    assert_allclose(fit.size_dist, np.column_stack([r["prior_sizes"], r["sizes"]]), atol=1e-12)
    assert_allclose(fit.predicted, r["predicted"])
    assert_allclose(fit.pmp["PMP (Exact)"] @ fit.topmodels.astype(float), fit.coef.PIP)
    assert (fit.iter, fit.cons) == (16, pytest.approx(r["intercept"][0]))


def test_every_way_to_give_the_data_and_names_agrees():
    fit = pr.r.bms(DATA, fixed_reg="x2")
    assert_frame_equal(pr.r.bms("y ~ .", DATA, fixed_reg=[2]).coef, fit.coef)
    assert_frame_equal(pr.r.bms(DATA.to_numpy(), fixed_reg=2).coef, fit.coef)
    assert_frame_equal(pr.r.bms(DATA.iloc[:, 1:], DATA.y, **{"fixed.reg": ["x2"]}).coef, fit.coef)


@pytest.mark.parametrize("mcmc", ["bd", "rev.jump"])
def test_a_seed_repeats_the_chain(mcmc):
    first, again, other = (pr.r.bms(DATA, mcmc=mcmc, iter=500, seed=s) for s in (1, 1, 2))
    assert_frame_equal(first.coef, again.coef, check_exact=True)
    assert not first.coef.equals(other.coef)


def test_the_interaction_sampler_sees_its_names():
    data = DATA.assign(**{"x4#x5": DATA.x4 * DATA.x5})
    models = pr.r.bms(data, mcmc="bd.int", iter=2000, start_value=0, seed=1).topmodels
    assert models["x4#x5"].any()
    assert models.loc[models["x4#x5"], ["x4", "x5"]].all(axis=None)


def test_densities_and_quantiles():
    new = DATA.iloc[[3], ::-1]
    fit, ours = pr.r.bms(DATA, newdata=new, reg="x1"), pr.bayesian_pip("y ~ .", DATA)
    interval = ours.predict(new, interval="prediction")
    assert_allclose(fit.pred_density[["fit", "2.5%", "97.5%"]], interval, atol=0.02)
    assert fit.density["x1"].idxmax() == pytest.approx(ours.density("x1").idxmax(), abs=0.02)


def test_no_best_models_and_no_shrinkage_statistics():
    fit = pr.r.bms(DATA, nmodel=0, g_stats=False)
    assert fit.pmp.empty
    assert_allclose(fit.coef, pr.r.bms(DATA).coef)


def test_the_traps_of_bms_are_named():
    with pytest.warns(pr.FitWarning, match="3,000 draws"):
        pr.r.bms(linear_data(2, columns=15), nmodel=2)
    with pytest.warns(pr.DataWarning, match="two values"):
        pr.r.bms(DATA.assign(y=DATA.y > 3))
    with pytest.warns(pr.DataWarning, match="constant"):
        assert pr.r.bms(DATA.assign(one=1.0)).coef.PIP["one"] == 0
    with pytest.raises(pr.InputError, match="two regressors"):
        pr.r.bms(DATA[["y", "x1"]])
    with pytest.raises(pr.InputError, match="from 1 to 5"):
        pr.r.bms(DATA, fixed_reg=[0])
    with pytest.raises(pr.InputError, match="logfile"):
        pr.r.bms(DATA, logfile=True)


def test_logical_integer_and_missing_values_are_taken_as_by_plain_bms(mixed):
    data = mixed[["Temp", "Ozone", "windy", "Day"]]
    code = """local({
        fit <- suppressWarnings(BMS::bms(d, user.int = FALSE, fixed.reg = "windy"))
        coef(fit, order.by.pip = FALSE)[, 1:4]
    })"""
    with pytest.warns(pr.DataWarning, match="37 of 153"):
        fit = pr.r.bms(data, fixed_reg="windy")
    assert_frame_equal(fit.coef, pr.r.run(code, d=data))
