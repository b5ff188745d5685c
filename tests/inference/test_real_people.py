"""The default for choice logs, conditions and predictions, on made-up people with known minds."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import socialtom as st

pytestmark = pytest.mark.slow

RNG = np.random.default_rng


def menus(actors, choices, seed=0):
    return RNG(seed).uniform(0, 5, (2, actors, choices, 3))


def covered(edges, rho):
    return ((edges["rho_low"] <= rho) & (rho <= edges["rho_high"])).mean()


def test_a_log_from_the_linear_model_gets_the_linear_result(choosers, tmp_path):
    log = choosers(*menus(30, 40), RNG(1).normal(0.2, 0.4, 30))
    found = st.infer(log, tmp_path, draw=False)
    pd.testing.assert_frame_equal(found.edges, st.infer(log, utility="linear").edges)
    assert "Took the linear utility" in found.summary() and not found.misfit
    assert json.loads((tmp_path / "inference.json").read_text())["auto"]["taken"] == "linear"


def test_lapses_are_found_and_intervals_stay_honest(choosers):
    rho = RNG(1).normal(0.2, 0.4, 80)
    found = st.infer(choosers(*menus(80, 60), rho, beta=3, lapse=0.15), effort=0.3)
    assert found.settings["auto"]["taken"] == "linear with lapses"
    assert 0.82 <= covered(found.edges, rho) <= 0.97
    assert found.agents["lapse_mean"].mean() == pytest.approx(0.15, abs=0.04)


def test_the_order_of_rows_that_have_no_time_changes_nothing(choosers):
    own, other = menus(12, 30)
    log = choosers(own, other, worth=own - 0.8 * np.abs(own - other))
    place = RNG(2).permutation(360)[log["event"]]
    shuffled = log.iloc[np.argsort(place, kind="stable")]
    found, again = (st.infer(each, effort=0.05) for each in (log, shuffled))
    assert found.settings["auto"]["taken"].startswith("inequity")
    pd.testing.assert_frame_equal(found.estimates, again.estimates, check_exact=True)


def test_a_misfit_is_said_first_and_a_stray_payoff_is_named(choosers, tmp_path):
    own, other = menus(20, 40)
    habit = choosers(
        own, other, worth=own + 9 * (np.arange(3) == 0) * (RNG(3).random((20, 40, 1)) < 0.5)
    )
    assert st.infer(habit, effort=0.05).summary().startswith("No model fits")
    log = choosers(own, other)
    log.loc[100, "partner_payoff"] = 350
    log.to_csv(tmp_path / "log.csv", index=False)
    assert "line 102: the payoff 350" in st.infer(tmp_path / "log.csv", utility="linear").summary()


@pytest.mark.parametrize(("world", "observer"), [("village", "nested"), ("feuds", "tracking")])
def test_a_bare_log_of_a_world_is_covered(world, observer):
    run = st.simulate(world, agents=12, steps=300)
    found = st.infer(run.log.to_choices())
    assert found.observer == observer
    assert st.score_observers([found], run.truth)["coverage"].item() >= 0.8


def test_differences_between_and_within_people_are_found_and_absent_ones_are_not(choosers):
    own, other = menus(60, 48)
    treated, framed, late = (
        np.arange(60)[:, None, None] % 2,
        np.arange(48)[:, None] % 2,
        np.arange(48)[:, None] >= 24,
    )
    rho = RNG(4).normal(0, 0.25, (60, 1, 1)) + 0.4 * treated + 0.2 * framed
    columns = {"group": np.where(treated, "treated", "control"), "frame": framed, "late": late}
    log = choosers(own, other, worth=own + rho * other, **columns)
    found = st.infer(log, utility="linear", by=["group:frame", "late"], effort=0.3)
    effects = found.effects.query("parameter == 'rho'").set_index(["column", "level"])
    planted = {
        ("group", "treated"): 0.4,
        ("frame", "1"): 0.2,
        ("late", "yes"): 0,
        ("group:frame", "treated:1"): 0,
    }
    for key, size in planted.items():
        row = effects.loc[key]
        assert (row["difference_low"] > 0) == (size > 0) and row["difference_high"] > 0
        assert row["difference"] == pytest.approx(
            size, abs=row["difference_high"] - row["difference_low"]
        )
    assert effects.at[("frame", "0"), "mean"] == pytest.approx(rho[:, ::2].mean(), abs=0.05)
    assert effects.loc[("group", "control"), "difference"] == 0
    assert "does not read" not in found.summary()
    assert len(found.conditions.query("parameter == 'rho'")) == 60 * 4


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("efort", 'Did you mean "effort"'),
        ("effort", "differs between the options"),
        ("site", "has 1"),
    ],
)
def test_a_column_that_is_no_condition_is_refused(choosers, by, message):
    with pytest.raises(st.InputError, match=message):
        st.infer(choosers(*menus(2, 3), effort=[0, 1, 2], site="here"), by=by)


def test_a_prediction_averages_over_the_posterior(choosers):
    log = choosers(*menus(2, 20), rho=[0.5, -0.5])
    given = {"beta": 2, "rho": "-1:1:21", "prior": "uniform"}
    new = pd.DataFrame(
        {"event": list("zzzyyy"), "actor": ["a001"] * 3 + ["new"] * 3, "partner": "other"}
    )
    new = new.assign(actor_payoff=[2, 1, 0] * 2, partner_payoff=[1, 3, 0] * 2)
    found, inference = st.predict(log, menus=new, **given), st.infer(log, **given)
    chances = softmax(2 * (np.array([2, 1, 0]) + np.outer(inference.rho, [1, 3, 0])), axis=1)
    expected = [*(inference.posterior[1] @ chances), *chances.mean(axis=0)]
    np.testing.assert_allclose(found.probabilities["probability"], expected, atol=2e-3)
    assert found.probabilities["option"].tolist() == [0, 1, 2] * 2
    assert (
        found.probabilities["event"].tolist() == list("zzzyyy") and "such as new" in found.summary()
    )


def test_predictions_follow_a_formula_and_a_condition(choosers, tmp_path):
    own, other = menus(20, 80)
    effort, tired = RNG(5).uniform(0, 3, own.shape), np.arange(80)[:, None] % 2
    worth = own + 0.3 * other - (0.1 + 0.5 * tired) * effort**2
    log = choosers(own, other, worth=worth, effort=effort, tired=np.where(tired, "yes", "no"))
    later = log["event"] % 80 >= 60
    utility = st.Utility(
        "actor_payoff + rho * partner_payoff - k * effort**2",
        {"rho": {"range": [-2, 2]}, "k": {"range": [0, 1]}},
    )
    st.predict(
        log[~later],
        tmp_path,
        menus=log[later].drop(columns="chosen"),
        utility=utility,
        by="tired",
        effort=0.05,
    )
    found = pd.read_csv(tmp_path / "probabilities.csv")["probability"]
    assert np.abs(found - softmax(2 * worth[:, 60:], axis=2).ravel()).mean() < 0.03


def test_a_check_compares_utilities_and_draws_the_best(choosers, tmp_path):
    own, other = menus(15, 40)
    log = choosers(own, other, worth=own + 0.2 * other - 0.6 * np.abs(own - other))
    found = st.check(log, tmp_path, utility=["linear", "inequity", "ces"])
    assert (found.best, found.fits) == ("inequity", True) and (tmp_path / "check.png").exists()
    assert (
        found.fit["observed"]
        .between(found.fit["predicted_low"], found.fit["predicted_high"])
        .mean()
        > 0.6
    )
