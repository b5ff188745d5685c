"""A step taken all at once is the step that single agents take."""

import pickle

import numpy as np
import pytest

import socialtom as st
from socialtom.society.community import Community
from socialtom.worlds.world_file import bundled_worlds


class Single(st.Person):
    def step(self):
        super().step()


def both(world, monkeypatch, between=lambda society: None, steps=4, **changes):
    """How many steps were taken whole, after checking that all came out as for single agents."""
    whole, single = (st.Society(world, person=kind, **changes) for kind in (st.Person, Single))
    by_turns, take_turns = [], st.Society._take_turns
    monkeypatch.setattr(
        st.Society, "_take_turns", lambda s, rng: by_turns.append(s) or take_turns(s, rng)
    )
    for _ in range(steps):
        for society in (whole, single):
            society.step()
            between(society)
        assert whole.tally.by_group == single.tally.by_group
        assert whole.random.getstate() == single.random.getstate()
        assert whole.rng.bit_generator.state == single.rng.bit_generator.state
    assert whole.log.table().equals(single.log.table())
    assert [one.payoff for one in whole.members] == [one.payoff for one in single.members]
    np.testing.assert_equal(whole.witnesses.snapshot(), single.witnesses.snapshot())
    assert by_turns.count(single) == steps
    return steps - by_turns.count(whole)


@pytest.mark.parametrize("world", bundled_worlds().iloc[:, 0])
def test_every_bundled_world_has_the_same_log_either_way(world, monkeypatch):
    has_menus = bool(st.load_world(world).menus)
    taken = both(world, monkeypatch, steps=4 if has_menus else 1)
    if world in ("village", "cliques", "feuds", "market"):
        assert taken == 4


GIFT = {"options": [{}, {"actor": -1, "partner": {"low": 0, "high": 3}}], "weight": 0.3}


@pytest.mark.parametrize(
    "changes",
    [
        {"agents": 1500, "menus.gift": GIFT},
        {"witnesses.pool": "anyone", "witnesses.partner": "always", "witnesses.notice": 0.6},
        {"agents": 8, "witnesses.pool": "anyone", "witnesses.count": 6},
        {"witnesses.count": 9, "witnesses.partner": "never", "reputation.judge": "character"},
        {"witnesses.watched": 0},
        {"reputation.witness": "wary", "gossip.chance": 0.4, "witnesses.notice": 0.7},
        {"depth": 2},
        {"gossip.chance": 0.9, "witnesses.notice": 0.7, "reputation.lookahead": 3},
        {"gossip.chance": {"helpers": 0.8, "hinderers": 0.2}, "partner_choice.drop_below": -0.2},
        {"gossip.chance": 0.3, "gossip.anticipated": False, "partner_choice.strength": 3},
    ],
)
def test_so_has_every_setting(changes, monkeypatch):
    assert both("village", monkeypatch, **changes) == 4


def test_what_is_set_between_steps_counts(monkeypatch):
    def meddle(society):
        first, second, third, *_, last = society.members
        first.theta, second.beta, third.payoff, third.group = 9, 0.1, 100, "mine"
        first.rho.update(dict.fromkeys(first.rho, -1))
        second.partners.reverse()
        third.partners.clear()
        last.remove()
        st.Person(society, theta=5)
        first.step()

    assert both("village", monkeypatch, meddle) == 4


@pytest.mark.parametrize(
    "meddle",
    [
        lambda society: setattr(society.members[3], "choose", lambda decision: 0),
        lambda society: setattr(society.members[3], "lapse", 0.5),
        lambda society: setattr(society, "audience", lambda actor, partners: []),
        lambda society: society.agents.sort("theta", inplace=True),
    ],
)
def test_anything_overridden_is_left_to_single_agents(meddle, monkeypatch):
    assert both("village", monkeypatch, meddle) == 1


def test_a_method_replaced_on_the_class_is_called(monkeypatch):
    monkeypatch.setattr(st.Person, "choose", lambda self, decision: 2)
    assert set(st.simulate("village", steps=2).log.table()["chosen"].to_pylist()) == {2}


def test_a_copy_and_a_community_without_mesa_go_on_alike():
    society, bare = st.Society("village"), Community(st.load_world("village"))
    society.step(), bare.step()
    copy = pickle.loads(pickle.dumps(society))
    society.step(), bare.step(), copy.step()
    assert society.log.table().equals(copy.log.table())
    assert society.log.table().equals(bare.log.table())


@pytest.mark.parametrize(
    ("world", "changes"),
    [
        ("village", {}),
        ("village", {"turnover.leave": 0.05, "turnover.arrive": 2, "turnover.form_tie": 0.1}),
        ("village", {"partner_choice.strength": 3}),
        ("feuds", {}),
        ("commons", {}),
    ],
)
def test_agents_who_are_left_alone_come_to_what_single_agents_do(world, changes):
    kept, single = (st.simulate(world, steps=12, set=changes, person=p) for p in (None, Single))
    assert kept.log.table().equals(single.log.table())
    assert kept.outcomes.equals(single.outcomes) and kept.truth.agents.equals(single.truth.agents)
