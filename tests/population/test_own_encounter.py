"""New kinds of encounter, written from the public API alone, are simulated and inferred."""

import numpy as np
import pytest
from scipy.special import expit

import socialtom as st

pytestmark = pytest.mark.mesa

WORLD = {
    "agents": 5,
    "steps": 120,
    "groups": {"all": {"rho": {"low": -1, "high": 1}}},
    "witnesses": {"watched": 0.5},
}


class Harvest(st.Encounter):
    """The actor picks a shared tree until it stops, or the tree is bare."""

    options = ("leave it", "pick", "break a branch")

    def start(self, rng):
        return {"fruit": rng.uniform(2, 5)}

    def payoffs(self, state):
        return [0, 0.5, -0.5], [0, -state["fruit"] / 2, -state["fruit"]]

    def columns(self, state):
        return {"effort": [0, 1, 2]}

    def advance(self, state, option, rng):
        return {"fruit": state["fruit"] - 1} if option == 1 and state["fruit"] > 2 else None


class Bridge(st.Encounter):
    """Each plank costs 0.5, and the partner gains only when the last is laid."""

    options = ("stop", "lay a plank")

    def start(self, rng):
        return int(rng.integers(1, 4)), int(rng.integers(-4, 5))  # planks to go, and the gain

    def payoffs(self, state):
        return [0, -0.5], [0, state[1] * (state[0] == 1)]

    def advance(self, state, option, rng):
        return (state[0] - 1, state[1]) if option and state[0] > 1 else None

    def plan(self, reward):
        def values(state):
            now = reward(*self.payoffs(state))
            if state[0] > 1:
                now[1] += values((state[0] - 1, state[1])).max(axis=0)
            return now

        return lambda states: np.array([values(state) for state in states])


@pytest.mark.parametrize("encounter", [Harvest(), Bridge()])
def test_a_new_encounter_is_simulated_and_inferred(encounter, tmp_path):
    run = st.simulate(WORLD | {"encounters": {"mine": encounter}}, tmp_path)
    found = st.infer(run)
    assert len(run.log.table()) > 5 * 120
    assert st.score_observers([found], run.truth)["r"].item() > 0.85
    needed = {"mine": encounter} if isinstance(encounter, Bridge) else None
    assert st.infer(st.open_run(tmp_path, encounters=needed)).edges.equals(found.edges)


def test_its_other_columns_reach_the_utility_and_the_log():
    utility = st.Utility("actor_payoff - 50 * effort")
    log = st.simulate(
        WORLD,
        set={"utility": utility, "encounters.mine": Harvest(), "groups.all": {}},
        steps=5,
    ).log.to_frame()
    assert (log["chosen"] == 0).all() and log["effort"][0].tolist() == [0, 1, 2]


def test_several_parameters_act_as_the_reward_for_each_step():
    class Long(Bridge):
        def start(self, rng):
            return 3, 4

    named = {"ana": {"rho": 0.9, "envy": 0}, "ben": {"rho": 0.9, "envy": 0.3}}
    world = {"utility": "inequity", "named": named, "encounters": {"long": Long()}, "steps": 900}
    first = st.simulate(world).log.to_frame().groupby("event").first()
    whole = np.array([3.6 - 1.5, 3.6 - 1.5 - 0.3 * (0.5 + 0.5 + 4.5)])
    assert first.groupby("actor")["chosen"].mean().tolist() == pytest.approx(
        expit(2 * whole), abs=0.04
    )


@pytest.mark.parametrize("payoffs", [None, ([0, 1], [0, 1]), ([0, 1, np.nan], [0, 1, 2])])
def test_payoffs_that_cannot_be_used_are_explained(payoffs):
    broken = type("Broken", (Harvest,), {"payoffs": lambda self, state: payoffs})()
    with pytest.raises(st.InputError, match=r"mine: .*payoff"):
        st.simulate(WORLD | {"encounters": {"mine": broken}})
