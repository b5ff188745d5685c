"""Wary witnesses, against an enumeration that shares no code with the kernels."""

from collections import defaultdict

import numpy as np
import pytest

import socialtom as st
from socialtom.society import community

pytestmark = pytest.mark.mesa

RHO, THETA, BETA = np.linspace(-1, 1, 5), np.array([0.0, 4.0, 8.0]), 2.0
WARY = {"reputation.witness": "wary"}
SMALL = WARY | {"grids": {"rho": "-1:1:5", "theta": "0:8:3"}}


def softmax(worth):
    odds = np.exp(BETA * (worth - worth.max()))
    return odds / odds.sum()


def normalised(weights):
    return weights / weights.sum()


class Witness:
    """Bayes' rule in plain probabilities, one hypothesis at a time."""

    def __init__(self, score, memory):
        self.naive, self.joint = np.ones(len(RHO)), np.ones((len(THETA), len(RHO)))
        self.score, self.memory, self.step = score, memory, 0

    def after(self, row, reach):
        """The naive and the joint belief that each option would leave."""
        own, other = np.array(row["actor_payoff"]), np.array(row["partner_payoff"])
        kept, options = self.memory ** (row["step"] - self.step), range(len(own))
        plain = np.array([softmax(own + rho * other) for rho in RHO])
        naive = [normalised(self.naive**kept * plain[:, a]) for a in options]
        show = reach * np.array([belief @ self.score for belief in naive])
        vain = np.array([[softmax(own + r * other + t * show) for r in RHO] for t in THETA])
        return [(naive[a], normalised(self.joint**kept * vain[:, :, a])) for a in options]


def enumerated(world, log):
    """Each decision's gains, and the witnesses at the end."""
    rules = world.reputation
    score = RHO if rules.meta_reward == "mean" else np.array([0, 0, 0.5, 1, 1])
    minds, gains = defaultdict(lambda: Witness(score, rules.memory)), []
    for row in log.table().to_pylist():
        about = row["actor"], row["partner"] if rules.judge == "pair" else None
        audience = row["witnesses"] if row["suspected"] is None else row["suspected"]
        chances, gain = row["chances"] or [1.0] * len(audience), np.zeros(len(row["actor_payoff"]))
        for name, chance in zip(audience, chances, strict=True):
            after = minds[name, *about].after(row, sum(chances))
            gain += [chance * joint.sum(axis=0) @ score for _, joint in after]
        gains.append(gain)
        for name in {*row["witnesses"], *(row["hearers"] or [])}:
            mind = minds[name, *about]
            mind.naive, mind.joint = mind.after(row, sum(chances))[row["chosen"]]
            mind.step = row["step"]
    return gains, minds


@pytest.mark.parametrize(
    "changes",
    [
        {"reputation.memory": 1},
        {"reputation.judge": "character", "reputation.meta_reward": "helpful"},
        {"witnesses.notice": 0.7, "gossip.chance": 0.3},
    ],
)
def test_actors_witnesses_and_the_observer_agree_with_enumeration(changes):
    planned = []

    class Noting(st.Person):
        def worth(self, decision):
            planned.append(self.model.reputation_gains(decision))
            return super().worth(decision)

    world = st.load_world("village", agents=8, steps=12, set=SMALL | changes)
    society = st.Society(world, person=Noting)
    for _ in range(world.steps):
        society.step()
    gains, minds = enumerated(world, society.log)
    np.testing.assert_allclose(planned, gains, atol=1e-10)
    assert np.ptp(gains, axis=1).max() > 0.5

    people = {one.name: one for one in society.members}
    for (witness, actor, partner), mind in minds.items():
        who = people[witness], people[actor], people[partner or actor]
        joint = normalised(mind.joint ** (mind.memory ** (world.steps - mind.step)))
        held = society.witnesses.joint_belief(*(one.number for one in who), world.steps)
        np.testing.assert_allclose(held, joint, atol=1e-10)
        np.testing.assert_allclose(who[0].belief(*who[1:]), joint.sum(axis=0), atol=1e-10)

    likelihood = defaultdict(lambda: np.ones((len(THETA), len(RHO))))
    for row, gain in zip(society.log.table().to_pylist(), gains, strict=True):
        own, other = np.array(row["actor_payoff"]), np.array(row["partner_payoff"])
        policy = np.array([[softmax(own + r * other + t * gain) for r in RHO] for t in THETA])
        likelihood[row["actor"], row["partner"]] *= policy[:, :, row["chosen"]]
    found = st.infer(society.log, rho=RHO, theta=THETA, prior="uniform").edges
    for actor, partner, mean in found[["actor", "partner", "rho_mean"]].to_numpy():
        rest = [v.sum(axis=1) for (a, p), v in likelihood.items() if a == actor and p != partner]
        posterior = normalised(np.prod(rest, axis=0) @ likelihood[actor, partner])
        assert mean == pytest.approx(posterior @ RHO, abs=1e-6)


def test_a_wary_witness_who_rules_out_vanity_is_naive():
    naive, wary = (
        st.simulate("village", agents=10, steps=15, set={"grids.theta": "0:0:1"} | each).log
        for each in ({}, WARY)
    )
    assert naive.table() == wary.table()


def test_village_is_recovered():
    run = st.simulate("village", agents=24, steps=200, set=WARY)
    found = [st.infer(run), st.infer(run, reputation={"witness": "naive"})]
    right, wrong = st.score_observers(found, run.truth).to_dict("records")
    assert right["r"] >= 0.9 and 0.85 <= right["coverage"] <= 0.98
    assert right["r"] > wrong["r"]


def test_a_killed_run_resumes_to_the_same_log(tmp_path, monkeypatch):
    busy = {"partner_choice.strength": 2, "turnover": {"leave": 0.02, "arrive": 0.3}}
    world = st.load_world("village", agents=12, steps=20, set=SMALL | busy)
    whole, step, taken = st.simulate(world), community.Community.step, []
    monkeypatch.setattr(community, "CHUNK_ROWS", 40)
    monkeypatch.setattr("socialtom.jobs.simulate._BELIEFS_PER_ROW", 1000)

    def killed_once(self):
        taken.append(self.clock)
        if len(taken) == 15:
            raise KeyboardInterrupt
        step(self)

    monkeypatch.setattr(community.Community, "step", killed_once)
    with pytest.raises(KeyboardInterrupt):
        st.simulate(world, tmp_path)
    assert st.simulate(world, tmp_path).log.table() == whole.log.table() and taken[15] > 0


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"reputation.lookahead": 2}, "lookahead: above 1 is for naive witnesses"),
        ({"grids.rho": "-1:1:1001"}, "past the limit of 2,500"),
        ({"reputation.witness": "sly"}, "reputation.witness"),
    ],
)
def test_what_is_not_supported_is_refused(changes, cause):
    with pytest.raises(st.InputError, match=cause):
        st.simulate("village", steps=1, set=WARY | changes)
