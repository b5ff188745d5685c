"""Observers of a changing society, against a filter over every joint state of an actor's mind."""

import runpy
from collections import defaultdict
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.special import softmax

import socialtom as st
from socialtom.inference.tracking import history as tracking

RHO, THETA, BETA, MEMORY = np.linspace(-1, 1, 7), np.linspace(0, 4, 3), 2, 0.9
WORLD = {
    "agents": 4,
    "steps": 60,
    "grids": {"rho": "-1:1:7", "theta": "0:4:3"},
    "groups": {"all": {"rho": {"low": -1, "high": 1}, "theta": {"low": 0, "high": 4}}},
    "menus": {
        "favour": {
            "options": [
                {},
                {"actor": {"low": -1, "high": 0}, "partner": {"low": 1, "high": 3}},
                {"actor": {"low": -1, "high": 0}, "partner": {"low": -3, "high": -1}},
            ]
        }
    },
    "witnesses": {"watched": 0.6, "notice": 0.7},
    "reputation": {"memory": MEMORY},
    "gossip": {"chance": 0.4},
    "partner_choice": {"strength": 1},
}
AS_GIVEN = {"prior": "uniform", **WORLD["grids"]}
STEADY = {"drift": 0, "flip": 0, "jump": 0, "renewal": 0}
EVERYTHING = {"change.drift": 0.05, "reciprocity.rate": 0.1, "evolution.every": 5}


def replay(log):
    """Each row of one actor's log, with the gains that it played to, from the log alone."""
    beliefs = defaultdict(lambda: (np.zeros(len(RHO)), 0))
    for row in log.to_frame().itertuples():
        naive = softmax(BETA * (row.actor_payoff + RHO[:, None] * row.partner_payoff), axis=1)
        now = {
            name: beliefs[name, row.partner][0]
            * MEMORY ** (row.step - beliefs[name, row.partner][1])
            for name in log.agents
        }
        gain = np.zeros(3)
        if row.suspected is not None:
            for name, chance in zip(row.suspected, row.chances, strict=True):
                gain += chance * RHO @ softmax(now[name][:, None] + np.log(naive), axis=0)
            for name in [*row.witnesses, *row.hearers]:
                beliefs[name, row.partner] = now[name] + np.log(naive[:, row.chosen]), row.step
        yield row, gain


def joint_filter(log, drift, flip, jump, renewal):
    """Each row, with every partner's posterior after it. Axis 0 of `joint` is theta."""
    n, partners = len(RHO), sorted(set(log.to_frame()["partner"]))
    hops = (np.eye(n, k=1) + np.eye(n, k=-1)) * drift**2 / (2 * (RHO[1] - RHO[0]) ** 2)
    move = expm(hops - np.diag(hops.sum(axis=1)))
    move = (1 - jump) * ((1 - flip) * move + flip * move[:, ::-1]) + jump / n
    move = reduce(np.kron, [move] * len(partners))
    joint, step = np.ones((len(THETA), *[n] * len(partners))), 0
    for row, gain in replay(log):
        for _ in range(row.step - step):
            moved = (joint.reshape(len(THETA), -1) @ move).reshape(joint.shape)
            joint = (1 - renewal) * moved + renewal * joint.mean()
        worth = row.actor_payoff + RHO[:, None] * row.partner_payoff + THETA[:, None, None] * gain
        chance = softmax(BETA * worth, axis=2)[..., row.chosen]
        others = [axis for axis, name in enumerate(partners, 1) if name != row.partner]
        joint, step = joint * np.expand_dims(chance, others), row.step
        joint /= joint.sum()
        each = (np.einsum(joint, range(joint.ndim), [k]) for k in range(1, joint.ndim))
        yield row, dict(zip(partners, each, strict=True))


@pytest.fixture(scope="module")
def changing():
    return st.simulate(WORLD, set=EVERYTHING)


@pytest.mark.parametrize("anticipated", [True, False])
def test_the_log_holds_all_that_an_actor_played_to(anticipated):
    played = defaultdict(list)

    class Watched(st.Person):
        def worth(self, decision):
            worth = super().worth(decision)
            played[self.name].append(worth)
            return worth

    settings = {**EVERYTHING, "gossip.anticipated": anticipated}
    society = st.Society(WORLD, person=Watched, set=settings)
    for _ in range(40):
        society.step()
    history = society.truth.history
    for name, worths in played.items():
        for (row, gain), worth in zip(replay(society.log.by(name)), worths, strict=True):
            tie = history[(history.actor == name) & (history.partner == row.partner)]
            mind = tie[tie.step <= row.step].iloc[-1]
            expected = row.actor_payoff + mind.rho * row.partner_payoff + mind.theta * gain
            assert worth == pytest.approx(expected)


def test_the_nested_observer_is_exact_under_gossip_and_partner_choice():
    run = st.simulate(WORLD)
    for source, given in [(run, {}), (run.log.to_choices(), {"reputation": {"memory": MEMORY}})]:
        found = st.infer(source, prior="uniform", beta=BETA, **WORLD["grids"], **given)
        *_, (_, last) = joint_filter(run.log.by("p1"), **STEADY)
        for partner, posterior in last.items():
            assert found.pair("p1", partner).to_numpy() == pytest.approx(posterior)


@pytest.mark.parametrize("rates", [{}, {"drift": 0.1}, {"drift": 0.05, "flip": 0.02, "jump": 0.01}])
def test_the_filter_is_exact_for_drift_flips_and_jumps(changing, rates):
    log = changing.log.where(lambda rows: rows["step"].to_numpy() % 40 < 20)  # a long gap, too
    found = st.infer(log, observer="tracking", rates=STEADY | rates, **AS_GIVEN)
    steps = list(joint_filter(log.by("p2"), **STEADY | rates))
    history = found.history.query("actor == 'p2'")
    assert history["step"].tolist() == [row.step for row, _ in steps]
    means = [after[row.partner] @ RHO for row, after in steps]
    assert history["rho_mean"].to_numpy() == pytest.approx(means)
    for partner, posterior in steps[-1][1].items():
        assert found.pair("p2", partner).to_numpy() == pytest.approx(posterior)
        course = np.array([after[partner] for _, after in steps])
        assert found.course("p2", partner).posterior[1:] == pytest.approx(course)


def test_renewal_is_exact_with_one_partner_and_close_with_three():
    rates, errors = STEADY | {"renewal": 0.02}, {2: [], 4: []}
    for agents, seed in [(2, 0), (4, 0), (4, 1), (4, 2)]:
        run = st.simulate(WORLD, seed=seed, agents=agents, steps=100, set={"evolution.every": 10})
        found = st.infer(run, observer="tracking", rates=rates, **AS_GIVEN)
        for actor, history in found.history.groupby("actor"):
            steps = joint_filter(run.log.by(actor), **rates)
            errors[agents] += list(history["rho_mean"] - [p[row.partner] @ RHO for row, p in steps])
    rms, worst = np.sqrt(np.mean(np.square(errors[4]))), np.abs(errors[4]).max()
    print(f"{len(errors[4])} posterior means: rms error {rms:.3f}, worst {worst:.3f}")
    assert np.abs(errors[2]).max() < 1e-9
    assert rms < 0.05


def test_with_no_change_and_an_unknown_beta_tracking_is_the_nested_observer(changing):
    given = {"beta": "infer", **AS_GIVEN}
    tracked = st.infer(changing, observer="tracking", rates=STEADY, **given)
    fixed = st.infer(changing, observer="nested", **given)
    assert tracked.posterior == pytest.approx(fixed.posterior, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "rate"), [("drift", 0.05), ("flip", 0.01)])
def test_a_planted_rate_is_learned_and_beats_fixed_minds(kind, rate):
    settings = {f"change.{kind}": rate}
    result = st.run("village", agents=12, set=settings, observers=["tracking", "nested"])
    assert result.inference.settings["rates"][kind] == pytest.approx(rate, rel=0.35)
    tracked, fixed = result.scores.itertuples()
    assert tracked.rmse < 0.9 * fixed.rmse and tracked.coverage > 0.8 > fixed.coverage


@pytest.mark.slow
def test_a_flip_is_noticed_within_ten_informative_choices():
    script = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "tracking.py"))
    trials = pd.DataFrame([row for s in range(1000, 1020) for row in script["flip_trial"](0.0, s)])
    right = trials.groupby("observer")[["old_sign", "new_sign"]].mean()
    assert right.loc["tracking"].min() >= 0.9 and right.at["nested", "new_sign"] < 0.5


def test_an_observer_that_does_not_suit_the_world_says_so(changing):
    def told(run, observer):
        return " ".join(st.infer(run, observer=observer).warnings)

    assert "--observer tracking" in told(changing, "nested")
    assert "this world" not in told(changing, "tracking") + told(st.simulate(WORLD), "nested")
    assert "deeper" in told(st.simulate(WORLD, set={"depth": 2}), "tracking")


def test_a_long_history_is_thinned_and_keeps_each_pairs_last_row(changing, monkeypatch):
    whole = st.infer(changing, observer="tracking", rates=STEADY).history
    monkeypatch.setattr(tracking, "HISTORY_ROWS", 60)
    thinned = st.infer(changing, observer="tracking", rates=STEADY).history
    last = whole["n"] == whole.groupby(["actor", "partner"])["n"].transform("max")
    assert thinned.equals(whole[last | (whole["n"] % 4 == 0)].reset_index(drop=True))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rates": {"flips": 0.1}}, "flip"),
        ({"rates": {"flip": 2}}, "flip"),
        ({"rho": "-1:1:501"}, "at most 201"),
        ({"observer": "nested", "rates": {"flip": 0.1}}, "minds are fixed"),
    ],
)
def test_bad_options_are_refused(changing, given, message):
    with pytest.raises(st.InputError, match=message):
        st.infer(changing, **{"observer": "tracking", **given})
