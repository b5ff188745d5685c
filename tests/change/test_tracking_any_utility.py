"""Tracking with lapses, other utilities and several partners, against filters and the truth."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.special import softmax

import socialtom as st

RHO, FLIP, DRIFT = np.linspace(-1, 1, 11), 0.03, 0.05
RATES = {"drift": DRIFT, "flip": FLIP, "jump": 0, "renewal": 0}
OPTIONS = [{"actor": {"low": 1, "high": 3}, "partner": {"low": 1, "high": 4}}] * 3
SANCTION = {
    "after": "harm",
    "options": [
        {"actor": 0, "partners": [0, 0]},
        {"actor": -0.5, "partners": [{"low": -4, "high": -1}, 0]},
        {"actor": -0.5, "partners": [0, {"low": 1, "high": 3}]},
    ],
}
ENVY = {"low": 0, "high": 1}


def flipping(agents, steps, partners=1):
    menus = {"split": {"options": OPTIONS, "partners": partners}}
    world = {"groups": {"all": {"rho": {"low": -1, "high": 1}}}, "menus": menus}
    return st.simulate(world | {"change": {"flip": FLIP}}, agents=agents, steps=steps)


def one_step():
    """A reflected walk between neighbouring points, and then a flip."""
    walk = np.eye(len(RHO), k=1) + np.eye(len(RHO), k=-1)
    walk = expm((walk - np.diag(walk.sum(axis=1))) * (DRIFT / 0.2) ** 2 / 2)
    return walk @ ((1 - FLIP) * np.eye(len(RHO)) + FLIP * np.eye(len(RHO))[::-1])


def tracked(run, utility):
    given = {"rho": list(RHO), "prior": "uniform", "rates": RATES}
    history = st.infer(run, utility=utility, **given).history
    return history.set_index(["actor", "partner", "step"])["rho_mean"]


@pytest.mark.parametrize(
    ("formula", "worth"),
    [
        ("actor_payoff + rho * partner_payoff", lambda own, other, rho: own + rho * other),
        ("actor_payoff + partner_payoff**rho", lambda own, other, rho: own + other**rho),
    ],
)
def test_lapses_and_any_formula_give_a_plain_forward_filter(formula, worth):
    run, beliefs, expected = flipping(3, 40), {}, {}
    for row in run.log.table().to_pylist():
        pair, step = (row["actor"], row["partner"]), row["step"]
        belief, then = beliefs.get(pair, (np.ones(len(RHO)), step))
        values = worth(np.array(row["actor_payoff"]), np.array(row["partner_payoff"]), RHO[:, None])
        chance = 0.8 * softmax(2 * values, axis=1)[:, row["chosen"]] + 0.2 / 3
        belief = belief @ np.linalg.matrix_power(one_step(), step - then) * chance
        beliefs[pair], expected[*pair, step] = (belief, step), belief @ RHO / belief.sum()
    utility = st.Utility(formula, {"rho": {"range": [-1, 1], "per": "pair"}, "lapse": 0.2})
    assert tracked(run, utility).to_dict() == pytest.approx(expected, abs=1e-3)


def test_with_two_partners_it_stays_near_a_filter_over_both_rhos():
    run, beliefs, expected = flipping(3, 150, partners=2), {}, {}
    for row in run.log.table().to_pylist():
        partners = [row["partner"], *row["further_partners"]]
        paid = dict(zip(partners, [row["partner_payoff"], row["further_payoffs"]], strict=True))
        (one, first), (other, second) = sorted(paid.items())
        belief = one_step().T @ beliefs.get(row["actor"], np.ones((11, 11))) @ one_step()
        values = row["actor_payoff"] + RHO[:, None, None] * first + RHO[:, None] * second
        belief *= softmax(2 * values, axis=2)[..., row["chosen"]]
        beliefs[row["actor"]] = belief = belief / belief.sum()
        expected[row["actor"], one, row["step"]] = belief.sum(axis=1) @ RHO
        expected[row["actor"], other, row["step"]] = belief.sum(axis=0) @ RHO
    errors = tracked(run, "linear") - pd.Series(expected).rename_axis(["actor", "partner", "step"])
    assert errors.notna().all() and np.sqrt((errors**2).mean()) < 0.06


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "best"),
    [
        (
            {"groups.sincere.lapse": 0.15, "groups.vain.lapse": 0.15},
            "linear with lapses with minds that drift",
        ),
        (
            {"utility": "inequity", "groups.sincere.envy": ENVY, "groups.vain.envy": ENVY},
            "inequity with minds that drift",
        ),
        ({"menus.sanction": SANCTION}, "tracking"),
    ],
)
def test_feuds_run_and_check_with_honest_intervals(changes, best, tmp_path):
    observers = None if "menus.sanction" in changes else ["tracking", "nested"]
    result = st.run("feuds", tmp_path, agents=8, steps=400, set=changes, observers=observers)
    scores = result.scores.set_index("observer")
    assert scores.at["tracking", "coverage"] >= 0.8 > scores.at["nested", "coverage"]
    assert scores.at["tracking", "rmse"] < scores.at["nested", "rmse"]
    assert (tmp_path / "timeline.png").exists()
    checked = st.check(tmp_path, depth=1)
    assert checked.best == best
    # Among so few who judge character, reciprocity pulls every rho to 0, and `check` can tell.
    assert checked.fits or "menus.sanction" in changes


@pytest.mark.slow
def test_a_parameter_that_evolves_is_covered_at_its_last_value():
    envy = {"range": [0, 2], "per": "actor"}
    formula = "actor_payoff + rho * partner_payoff - envy * max(partner_payoff - actor_payoff, 0)"
    parameters = {"rho": {"range": [-1, 1], "per": "pair"}, "envy": envy}
    world = {
        "utility": {"formula": formula, "parameters": parameters},
        "groups": {"all": {"rho": {"low": -1, "high": 1}, "envy": {"low": 0, "high": 2}}},
        "menus": {"split": {"options": OPTIONS}},
        "network": {"kind": "cycle"},
        "evolution": {"every": 50, "share": 0.4, "strength": 0, "pool": "anyone"},
    }
    covered = {"tracking": [], "nested": []}
    for seed, observer in itertools.product(range(2), covered):
        run = st.simulate(world, agents=24, steps=240, seed=seed)
        found = st.infer(run, observer=observer, effort=0.3).estimates.query("parameter == 'envy'")
        true = run.truth.agents.set_index("agent")["envy"][found["actor"]].to_numpy()
        covered[observer] += [*(found["low"] <= true) & (true <= found["high"])]
    tracking, nested = (np.mean(each) for each in covered.values())
    assert tracking >= 0.7 and tracking > nested
