"""Covariates, baselines, types and bounds, on people from a simulator that is not ours."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, softmax
from scipy.stats import norm

import socialtom as st
from socialtom.inference.general.hierarchy import PopulationMoments, ScoreDraws, Unknowns
from socialtom.inference.general.types import relabelled

RNG = np.random.default_rng
pytestmark = pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")


def menus(actors, choices):
    return RNG(0).uniform(0, 6, (2, actors, choices, 3))


@pytest.fixture(scope="module")
def aged(choosers):
    age = RNG(1).integers(18, 70, 40)
    rho = 0.015 * (age - 40) + RNG(2).normal(0, 0.1, 40)
    frame = np.array(["give", "keep", "take"])[np.arange(36) % 3, None]
    return choosers(*menus(40, 36), rho, age=age[:, None, None], frame=frame), age, rho


@pytest.mark.slow
def test_a_slope_is_for_one_unit_and_each_tie_has_its_whole_rho(aged):
    log, age, rho = aged
    found = st.infer(log, utility="linear", covariate="age")
    row = found.effects.set_index("parameter").loc["rho"]
    assert found.settings["converged"] and len(found.effects) == 2
    assert row["difference_low"] < np.polyfit(age, rho, 1)[0] < row["difference_high"] < 0.02
    assert np.abs(found.edges["rho_mean"] - rho).mean() < 0.08
    assert "rho, for each unit of age: a slope of +0.01" in found.summary()
    in_months = st.infer(log.assign(age=12 * log["age"] + 600), utility="linear", covariate="age")
    assert 12 * in_months.effects["difference"][0] == pytest.approx(row["difference"], rel=0.03)


def test_a_baseline_changes_what_differences_are_taken_from_and_nothing_else(aged):
    usual, moved = (
        st.infer(aged[0], utility="linear", by="frame", baseline=each, effort=0.01)
        for each in (None, {"Frame": "TAKE"})
    )
    pd.testing.assert_frame_equal(usual.edges, moved.edges)
    means = usual.effects.query("parameter == 'rho'").set_index("level")["mean"]
    rows = moved.effects.query("parameter == 'rho'").set_index("level")
    assert list(rows.index) == ["take", "give", "keep"]
    assert rows["difference"].to_dict() == pytest.approx((means - means["take"]).to_dict())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"covariate": "frame"}, "is not a number"),
        ({"covariate": "one"}, "is always 1"),
        ({"covariate": "agee"}, 'Did you mean "age"'),
        ({"by": "frame", "baseline": {"frame": "tkae"}}, 'Did you mean "take"'),
        ({"by": "frame", "baseline": {"age": 20}}, "not a column of --by"),
        ({"types": 0}, "give 1 to 6"),
        ({"types": 5}, "at least 15 actors"),
    ],
)
def test_what_cannot_be_fitted_is_refused(aged, given, message):
    with pytest.raises(st.InputError, match=message):
        st.infer(aged[0][: 14 * 36 * 3].assign(one=1), utility="linear", **given)


def test_types_get_their_shares_and_their_members(choosers, tmp_path):
    kind = np.arange(40) % 4 == 0
    log = choosers(*menus(40, 40), RNG(3).normal(np.where(kind, -0.5, 0.7), 0.1))
    found = st.infer(log, tmp_path, utility="linear", types=2, effort=0.02, draw=False)
    types, members = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("types", "memberships"))
    assert found.diagnostics["r_hat"].max() < 1.2
    assert types["share"].tolist() == pytest.approx([(10 + 4) / 48, (30 + 4) / 48], abs=0.02)
    assert types["rho_mean"].tolist() == pytest.approx([-0.5, 0.7], abs=0.1)
    assert ((members.query("type == 1")["probability"] - kind).abs() < 0.2).all()


def test_switched_labels_are_put_back():
    kinds, orders = np.arange(9) % 3, np.array([RNG(k).permutation(3) for k in range(12)])
    means, shares = np.array([-1.0, 0, 2]), np.array([0.5, 0.2, 0.3])
    switched = PopulationMoments(
        means[orders][:, None],
        shares[orders][..., None, None],
        np.zeros((12, 0)),
        shares[orders],
        orders.argsort(axis=1)[:, kinds],
    )
    found = relabelled(ScoreDraws(Unknowns(*np.zeros((3, 12, 0))), switched)).population
    assert (found.kinds == kinds).all() and (found.means[:, 0] == means).all()
    assert (found.shares == shares).all() and (found.covariance[..., 0, 0] == shares).all()


def test_the_beta_of_one_who_never_errs_is_only_a_bound(choosers):
    log = choosers(*menus(16, 60), 0.3, beta=np.repeat([1.0, 1e6], 8))
    found = st.infer(log, utility="linear", types=1, effort=0.05)
    assert found.estimates.query("parameter == 'beta'")["bound"].tolist() == [
        *[""] * 8,
        *["at least"] * 8,
    ]
    assert "8 of 16 estimates of beta reach" in found.summary()


@pytest.mark.slow
def test_the_ridge_of_one_price_is_sampled_as_brute_force_has_it(choosers):
    """One menu shows only beta * (2 * rho - 1), so all that is known of beta is by the prior."""
    own, other, n = np.array([0.0, -1]), np.array([0.0, 2]), 12
    log = choosers(own + np.zeros((n, 30, 1)), other, RNG(4).normal(0.3, 0.3, n))
    beta = {"range": [0.5, 20], "scale": "log", "per": "population"}
    utility = st.Utility(
        "actor_payoff + rho * partner_payoff", {"rho": {"range": [-2, 2]}, "beta": beta}
    )
    found = st.infer(log, utility=utility, effort=3).draws["beta"]

    even, scores = (np.arange(40) + 0.5) / 40, np.linspace(-5, 5, 1500)
    gave = log["chosen"][1::2].groupby(log["actor"]).sum().to_numpy()
    betas, means = 0.5 * 40**even, np.linspace(-0.7, 0.7, 200)
    log_sds = np.linspace(np.log(0.005), np.log(2), 40)
    worth = own + (4 * norm.cdf(scores) - 2)[:, None] * other
    chances = np.exp(log_softmax(betas[:, None, None] * worth, axis=2) @ [30 - gave, gave])
    people = norm.pdf(scores, means[:, None, None], np.exp(log_sds)[:, None])
    logs = np.log(people @ chances[:, None] + 1e-300).sum(axis=3)
    half_t = log_sds - 1.5 * np.log1p(np.exp(2 * log_sds) / 0.5**2 / 2)
    exact = softmax(logs + norm.logpdf(means)[:, None] + half_t).sum(axis=(1, 2))
    assert np.log(found).mean() == pytest.approx(exact @ np.log(betas), abs=0.06)
