"""The check of the model: its forecasts against brute force, and its verdicts on known agents."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, logsumexp
from typer.testing import CliRunner

import socialtom as st
from socialtom.cli import cli

pytestmark = pytest.mark.slow

PLAIN = {"depth": 1, "witnesses.watched": 0, "network": {"kind": "cycle"}}
DEEP = {"depth": 2, "damping": 1, "network": {}}


def choices(person=st.Person, agents=8, steps=200, **keys):
    society = st.Society("cliques", person=person, agents=agents, set=PLAIN | keys)
    for _ in range(steps):
        society.step()
    return society.log.to_choices()


def test_forecasts_are_bayes_rule_on_each_pairs_earlier_choices():
    run = st.simulate("cliques", agents=4, steps=20, set=PLAIN)
    found = st.check(run, prior="uniform", depth=1).forecasts
    rho, seen, expected = np.linspace(-1, 1, 21), {}, []
    for row in run.log.table().to_pylist():
        worth = np.array(row["actor_payoff"]) + np.outer(rho, row["partner_payoff"])
        before = seen.get(pair := (row["actor"], row["partner"]), 0 * rho)
        seen[pair] = before + log_softmax(2 * worth, axis=1)[:, row["chosen"]]
        if row["step"] > 14:
            expected.append(logsumexp(seen[pair]) - logsumexp(before))
    assert found["naive"].to_numpy() == pytest.approx(expected)
    assert found["chance"].to_numpy() == pytest.approx(np.log(1 / 3))


@pytest.mark.parametrize("given", [{}, {"beta": 2, "effort": 0.05}])
def test_a_forecast_knows_nothing_of_its_own_choice(given):
    """If it did, the forecasts of the three ways in which a log could end would not sum to 1."""
    log = choices(agents=4, steps=30, **{"witnesses.watched": 0.5})
    total = 0
    for ending in np.eye(3, dtype=int):
        log.loc[log.index[-3:], "chosen"] = ending
        forecasts = st.check(log, rho="-1:1:11", theta="0:4:3", **given).forecasts
        total += np.exp(forecasts.select_dtypes(float).iloc[-1])
    assert len(total) == 5 + bool(given)
    assert total.to_numpy() == pytest.approx(1)


@pytest.mark.parametrize(
    ("keys", "best"),
    [
        ({}, "naive"),
        ({"witnesses.watched": 0.5, "groups.people.theta": 6}, "nested"),
        ({"change.flip": 0.01}, "tracking"),
        # A rho for each pair can mimic any W[i, j]. Only W[i, i] shows depth, so it must be large.
        (DEEP | {"groups.people.rho": {"low": 0.3, "high": 0.9}, "steps": 600}, "depth_2"),
    ],
)
def test_the_observer_that_made_the_log_fits_it_best(keys, best):
    run = st.simulate("cliques", agents=6, set=PLAIN | {"steps": 300} | keys)
    found = st.check(run, effort=0.25)
    assert (found.best, found.fits) == (best, True)


class Habitual(st.Person):
    last = 0

    def choose(self, decision):
        if self.model.random.random() > 0.3:
            self.last = super().choose(decision)
        return self.last


class Retaliator(st.Person):
    def choose(self, decision):
        given = vars(self.model).setdefault("given", {})
        chosen = super().choose(decision)
        if self.model.random.random() < 0.3:
            chosen = given.get((decision.partner, self), chosen)
        given[self, decision.partner] = chosen
        return chosen


@pytest.mark.parametrize(
    ("person", "rule"), [(Habitual, "repetition"), (Retaliator, "tit_for_tat")]
)
def test_agents_who_break_the_model_are_caught_and_their_rule_is_named(person, rule):
    with pytest.warns(st.InferenceWarning, match="No observer fits"):
        found = st.check(choices(person), rho="-1:1:21")
    worst = found.misfits.query("observer == 'naive' and rival not in ('trees', 'tracking')").iloc[
        0
    ]
    assert not found.fits and worst["rival"] == rule and 0.15 <= worst["share"] <= 0.4


def test_random_choices_are_said_to_show_nothing():
    with pytest.warns(st.InferenceWarning, match="no better than chance"):
        st.check(choices(beta=1e-6, steps=60), rho="-1:1:21")


def test_real_people_split_evenly_more_often_than_the_linear_utility_expects(shared):
    found = st.check(shared / "data/qi2024/choice_log.csv", utility="linear")
    assert not found.fits and "most equal" in found.warnings[0]


def test_the_command_writes_its_tables_once(tmp_path):
    choices(agents=4, steps=20).to_csv(tmp_path / "log.csv", index=False)
    command = ["check", str(tmp_path / "log.csv"), "--out", str(tmp_path / "out")]
    assert "Held out: 24 of 80 choices" in CliRunner().invoke(cli, command).output
    scores = pd.read_csv(tmp_path / "out/checks.csv", index_col="observer")
    means = pd.read_csv(tmp_path / "out/forecasts.csv")[scores.index].mean()
    assert scores["log_likelihood"].to_numpy() == pytest.approx(means)
    assert "Only 24" in json.loads((tmp_path / "out/check.json").read_text())["warnings"][-1]
    assert "already holds results" in str(CliRunner().invoke(cli, command).exception)


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"held_out": 1}, "held_out"), ({"depth": 0}, "depth"), ({}, "needs at least 10")],
)
def test_what_cannot_be_checked_is_refused(given, cause, tmp_path):
    with pytest.raises(st.InputError, match=cause):
        st.check(choices(agents=3, steps=3), tmp_path / "out", **given)
    assert not (tmp_path / "out").exists()
