"""Leave-one-out, predictive checks and other priors, against hand calculations and ArviZ."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import socialtom as st
from socialtom.inference.general import chains, population
from socialtom.inference.review.result import QUICK, Review
from socialtom.inference.review.sensitivity import sensitivity_table
from socialtom.inference.review.sentences import of_sensitivity

pytestmark = pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")


def gifts(people=10, trials=16, gives=None):
    """A row for each choice: to keep 10, or to pay a `cost` for the partner to get a `gift`."""
    rng, who = np.random.default_rng(0), np.arange(people).repeat(trials)
    table = pd.DataFrame({"actor": [f"p{k}" for k in who], "room": np.resize(["a", "b"], len(who))})
    table["cost"], table["gift"] = rng.integers(1, 5, len(who)), rng.integers(2, 12, len(who))
    rho = rng.normal(0.3, 0.2, people)[who] + 0.3 * (table["room"] == "b")
    chance = expit(rho * table["gift"] - table["cost"])
    return table.assign(gives=gives(table) if gives else rng.random(len(who)) < chance)


def log_of(table):
    rows = table.rename_axis("event").reset_index().assign(partner="other")
    keep = rows.assign(actor_payoff=10, partner_payoff=0, chosen=1 * ~rows["gives"])
    give = rows.assign(
        actor_payoff=10 - rows["cost"], partner_payoff=rows["gift"], chosen=1 * rows["gives"]
    )
    both = pd.concat([keep, give]).sort_values("event", kind="stable")
    return both.drop(columns=["cost", "gift", "gives"])


def chances(table, rho):
    """`[draw, choice]` of what was chosen, when beta is 1."""
    gains = rho * table["gift"].to_numpy() - table["cost"].to_numpy()
    return expit(np.where(table["gives"], gains, -gains))


GIFTS = gifts()
GRID = np.linspace(-1, 2, 61)
ON_GRID = {"utility": "linear", "beta": 1, "prior": "uniform", "rho": GRID.tolist()}
BY_ROOM = {"utility": "linear", "beta": 1, "by": "room"}


@pytest.fixture(scope="module")
def sampled():
    return st.infer(log_of(GIFTS), **BY_ROOM)


@pytest.fixture(scope="module")
def checks(sampled):
    return st.review(sampled)


def test_on_a_grid_each_term_is_what_a_fit_without_that_choice_forecasts():
    found, each = st.review(st.infer(log_of(GIFTS), **ON_GRID)), chances(GIFTS, GRID[:, None])
    expected = []
    for event, actor in enumerate(GIFTS["actor"]):
        others = each[:, (GIFTS["actor"] == actor) & (GIFTS.index != event)].prod(axis=1)
        expected.append(np.log(others @ each[:, event] / others.sum()))
    assert found.pointwise["event"].tolist() == list(map(str, GIFTS.index))
    assert found.pointwise["elpd_loo"].tolist() == pytest.approx(expected, abs=1e-3)
    assert found.sensitivity is None
    assert "were not sampled" in found.summary()
    assert "no other prior is tried" in found.summary()
    with pytest.raises(st.InputError, match="were not sampled"):
        found.inference.to_arviz()


def test_arviz_gets_each_choices_likelihood_under_the_same_draw(sampled):
    data = sampled.to_arviz()
    labels = (GIFTS["actor"] + ",other,room=" + GIFTS["room"]).tolist()
    rho = data.posterior["rho"].sel(rho_of=labels).to_numpy()
    logs = data.log_likelihood["chosen"].to_numpy()
    np.testing.assert_allclose(logs, np.log(chances(GIFTS, rho)), atol=1e-3)
    assert data.observed_data["chosen"].to_numpy().tolist() == GIFTS["gives"].tolist()
    effect = data.posterior["effect(rho)"].to_numpy().ravel()
    assert effect.tolist() == sampled.draws["effect(rho)[room=b]"].tolist()


def test_leave_one_out_is_arvizs(sampled, checks):
    import arviz

    theirs, ours = arviz.loo(sampled.to_arviz(), pointwise=True, reff=1.0), checks.loo.iloc[0]
    assert ours["se"] == pytest.approx(theirs.se, abs=0.05)
    np.testing.assert_allclose(checks.pointwise["elpd_loo"], theirs.loo_i, atol=0.02)
    np.testing.assert_allclose(checks.pointwise["pareto_k"], theirs.pareto_k, atol=0.1)


def test_a_choice_that_decides_the_posterior_is_said_not_to_be_trusted():
    table = gifts(6, 20, lambda table: table["gift"] < 0)
    table.loc[0, ["cost", "gift", "gives"]] = 9, 6, True
    found = Review(st.infer(log_of(table), **BY_ROOM, effort=0.1), replace(QUICK, most_smoothed=10))
    assert found.pointwise["pareto_k"][0] > 0.7
    assert "Those terms cannot be trusted" in found.summary()
    assert "There is no k for 110 choices" in found.summary()


def test_replicates_give_as_often_as_the_draws_imply_in_each_condition(sampled, checks):
    rows = checks.predictive.query("statistic == 'partner_most'").set_index("level")
    rho = sampled.draws[("rho[" + GIFTS["actor"] + ",other,room=" + GIFTS["room"] + "]").tolist()]
    implied = chances(GIFTS.assign(gives=True), rho.to_numpy()).mean(axis=0)
    for room, own in GIFTS.groupby("room"):
        assert rows.loc[room, "observed"] == pytest.approx(own["gives"].mean())
        assert rows.loc[room, "predicted"] == pytest.approx(implied[own.index].mean(), abs=0.006)
    assert not rows["outside"].any()
    assert (rows["prior_high"] - rows["prior_low"] > 3 * (rows["high"] - rows["low"])).all()
    assert "actor_most" not in set(checks.predictive["statistic"])  # here it is all the rest


def test_an_audience_that_the_model_ignores_is_missed_in_both_conditions():
    table = gifts(10, 40, lambda table: table["room"] == "b")
    log = log_of(table.assign(seen=table["room"] == "b").drop(columns="room"))
    found = st.review(st.infer(log, utility="linear", observer="naive"))
    rows = found.predictive.query("statistic == 'partner_most' and column == 'seen'")
    assert rows["outside"].tolist() == [True, True]
    assert "where seen is" in found.summary()


def test_reweighting_finds_the_conjugate_posterior():
    """The datum 2, with noise of sd 0.7, under a normal prior whose sd is the width."""
    draws = np.random.default_rng(0).normal(2 / 1.49, 0.7 / 1.49**0.5, 20_000)
    table = sensitivity_table({"mean": draws}, lambda width: -((draws / width) ** 2) / 2)
    assert table["trusted"].all()
    exact = 2 / (1 + 0.49 / table["width"] ** 2)
    np.testing.assert_allclose(table["mean"], exact, atol=0.03)
    assert table["shift"][0] < -1


def test_a_prior_too_far_from_the_draws_is_said_to_be_unjudged():
    draws = np.random.default_rng(0).normal(30, 1, 2000)
    table = sensitivity_table({"mean": draws}, lambda width: -((draws / width) ** 2) / 2)
    said = " ".join(of_sensitivity(table.assign(mixed=True)))
    assert said.count("cannot be trusted") == 2
    assert "shift" not in said


def test_reweighting_agrees_with_a_fit_under_the_narrower_prior(monkeypatch):
    log = log_of(gifts(5, 8))
    rows = st.review(st.infer(log, **BY_ROOM, effort=2)).sensitivity.query("prior == 'narrower'")
    narrower = partial(population.Hyperprior, width=rows["width"].iloc[0])
    monkeypatch.setattr(chains, "Hyperprior", narrower)
    draws = st.infer(log, **BY_ROOM, effort=2).draws[rows["quantity"]]
    errors = (rows["mean"].to_numpy() - draws.mean()) / draws.std()
    assert errors.abs().max() < 0.2 < rows["shift"].abs().max() / 1.5


@pytest.mark.parametrize("seen", [False, True])
@pytest.mark.parametrize("on_grid", [False, True])
def test_a_sample_of_the_actors_has_the_terms_that_they_have_in_the_whole(on_grid, seen):
    log = log_of(GIFTS.assign(seen=GIFTS["room"] == "b") if seen else GIFTS)
    how = ON_GRID if on_grid else {"utility": "linear with lapses", "beta": 1, "effort": 0.02}
    found = st.infer(log, **how)
    part = Review(found, replace(QUICK, choices=50))
    both = part.pointwise.merge(Review(found).pointwise, on="event")
    assert len(both) == 48
    np.testing.assert_allclose(both["lppd_x"], both["lppd_y"], atol=1e-6)
    assert "48 of the 160 choices, made by 3 actors" in part.summary()
    assert part.predictive["n"].max() == 48


def test_minds_that_change_are_said_to_have_no_leave_one_out():
    found = st.review(st.infer(st.simulate("village", agents=4, steps=6), observer="tracking"))
    assert found.loo is None
    assert "Minds change in this model" in found.summary()


def test_a_review_has_a_folder_of_its_own(tmp_path):
    found = st.infer(log_of(GIFTS), tmp_path / "fit", draw=False, **ON_GRID)
    with pytest.raises(st.InputError, match="holds a fit"):
        st.review(found, tmp_path / "fit", overwrite=True)
    st.review(tmp_path / "fit", tmp_path / "checks", draw=False)
    first, second = (pd.read_csv(tmp_path / name / "loo.csv") for name in ("fit", "checks"))
    pd.testing.assert_frame_equal(first, second)
    with pytest.raises(st.InputError, match="already holds results"):
        st.review(found, tmp_path / "checks")
