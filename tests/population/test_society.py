"""The Mesa model: agents choose as the theory says, and Mesa users can take it over."""

import gc
import weakref

import mesa
import numpy as np
import pytest
from scipy.special import expit

import socialtom as st
from socialtom import scenes

pytestmark = pytest.mark.mesa

GIFT = {"gift": {"options": [{}, {"actor": -1, "partner": 3}]}}


def test_choices_follow_the_softmax_of_own_plus_rho_times_other():
    world = {"named": {"ana": {"rho": 0.5}, "ben": {"rho": 0}}, "menus": GIFT, "steps": 1500}
    given = st.simulate(world).log.to_frame().groupby("actor")["chosen"].mean()
    assert given.tolist() == pytest.approx(expit([2 * 0.5, 2 * -1]), abs=0.03)


def test_hypocrites_are_kind_only_when_watched_and_the_rest_do_not_mind():
    run = st.simulate("village", steps=100)
    log = run.log.to_frame().merge(run.truth.agents, left_on="actor", right_on="agent")
    log["watched"], log["helped"] = log["witnesses"].map(len) > 0, log["chosen"] == 1
    helped = log.pivot_table("helped", "group", "watched")
    assert helped.loc["hypocrites", True] > 0.8 > 0.25 > helped.loc["hypocrites", False]
    assert helped.loc["helpers", True] == pytest.approx(helped.loc["helpers", False], abs=0.08)


def test_witnesses_are_who_the_world_says():
    run = st.simulate("village", steps=50, set={"witnesses.count": 2})
    log, ties = run.log.to_frame(), run.truth.edges
    watched = log[log["witnesses"].map(len) > 0]
    assert len(watched) / len(log) == pytest.approx(0.8, abs=0.03)
    tied = set(zip(ties["actor"], ties["partner"], strict=True))
    for row in watched.itertuples():
        assert row.witnesses[0] == row.partner and len(set(row.witnesses)) == 3
        assert all((row.actor, witness) in tied for witness in row.witnesses)
    assert (log.groupby(["step", "actor"]).size() == 1).all() and len(log) == 50 * 40


def test_beliefs_are_stored_only_for_what_was_witnessed():
    society = st.Society("village", agents=300)
    society.step()
    assert len(society.witnesses) == society.log.to_frame()["witnesses"].map(len).sum()


def test_the_same_seed_gives_the_same_log_and_observing_changes_nothing():
    society = st.Society("village", seed=3)
    for _ in range(6):
        society.step()
        st.infer(society, observer="naive", prior="uniform")
    assert society.log.table() == st.simulate("village", seed=3, steps=6).log.table()
    assert society.log.table() != st.simulate("village", seed=4, steps=6).log.table()


def test_a_mesa_user_can_subclass_collect_and_step():
    class Saint(st.Person):
        def choose(self, decision):
            return int(decision.partner_payoff.argmax())

    society = st.Society("village", person=Saint, steps=4)
    collector = mesa.DataCollector(agent_reporters={"payoff": "payoff"})
    while society.running:
        society.step()
        collector.collect(society)
    log, payoffs = society.log.to_frame(), collector.get_agent_vars_dataframe()
    assert isinstance(society, mesa.Model) and len(payoffs) == 4 * len(society.agents) == 160
    assert (log["chosen"] == 1).all()
    paid = sum(row.actor_payoff[1] + row.partner_payoff[1] for row in log.itertuples())
    assert payoffs["payoff"].iloc[-40:].sum() == pytest.approx(paid)


def test_an_option_that_is_not_there_is_refused():
    class Lost(st.Person):
        def choose(self, decision):
            return 7

    with pytest.raises(st.InputError, match="option 7"):
        st.Society("village", person=Lost).step()


def test_a_model_that_took_no_step_is_freed():
    society = st.Society("village")
    society = weakref.ref(society)
    gc.collect()
    assert society() is None


def test_a_game_written_in_python_gets_a_population_and_observers():
    class Hill(scenes.Game):
        actor_actions, partner_actions, discount = ("watch", "push", "drag"), ("haul",), 0.9

        def starts(self):
            return [(0,)]

        def step(self, state, actor, partner):
            chance = {"watch": 0.5, "push": 0.9, "drag": 0.1}[actor]
            return {(state[0] + 1,): chance, state: 1 - chance}

        def rewards(self, state, actor, partner, after, goal):
            return -0.3 * (actor != "watch"), 10 * self.has_arrived(after, goal) - 0.5

        def has_arrived(self, state, goal):
            return state == (2,)

    world = {"agents": 4, "groups": {"all": {"rho": {"low": -1, "high": 1}}}}
    society = st.Society(world, episodes={"hill": Hill()})
    for _ in range(60):
        society.step()
    scores = st.score_observers([st.infer(society)], society.truth)
    assert scores["r"].item() > 0.85
    assert np.all(society.log.to_frame()["scene"] == "hill")
