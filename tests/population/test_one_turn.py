"""There is one turn, and a user's code may step in anywhere in it."""

import copy
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import socialtom as st
from socialtom.society.community import Community
from socialtom.theory.utility import Utility

METHODS = ("step", "pick_partner", "choose", "worth", "utility")


def passing_on(kind, *names):
    """A subclass whose methods of those names do what they did, and count their calls."""
    calls = Counter()

    def method(name):
        return lambda self, *given: calls.update([name]) or getattr(kind, name)(self, *given)

    return type("Own", (kind,), {"calls": calls} | {name: method(name) for name in names})


def assert_alike(plain, own, between=lambda society: None, steps=3):
    for _ in range(steps):
        for society in (plain, own):
            society.step()
            between(society)
        assert plain.tally.by_group == own.tally.by_group
        assert plain.rng.bit_generator.state == own.rng.bit_generator.state
    assert plain.log.table().equals(own.log.table())
    assert [one.payoff for one in plain.members] == [one.payoff for one in own.members]
    np.testing.assert_equal(plain.witnesses.snapshot(), own.witnesses.snapshot())


SANCTION = {"after": "harm", "options": [{}, {"actor": -0.5, "partner": -2}]}
GOSSIP = {"gossip.chance": 0.4, "witnesses.notice": 0.7, "witnesses.watched": 0.8}
WORLDS = [
    *((name, {}) for name in ("cliques", "feuds", "market", "commons", "dilemma", "ultimatum")),
    ("village", {"utility": "reciprocal", "groups.helpers.lapse": 0.2, "menus.fine": SANCTION}),
    ("village", {"witnesses.pool": "anyone", "turnover.leave": 0.1, "turnover.arrive": 3}),
    ("village", {**GOSSIP, "gossip.wish": 3, "gossip.doubt": 0.5, "reputation.lookahead": 2}),
    ("trust", {**GOSSIP, "groups.kind.theta": 3, "reputation.witness": "wary"}),
    ("stag_hunt", {"groups.g": {"strategy": "grim"}, "games.hunt.continuation": 0.7}),
]


@pytest.mark.parametrize(("world", "changes"), WORLDS)
def test_overrides_that_change_nothing_give_the_same_run(world, changes):
    person = passing_on(st.Person, *METHODS)
    model = passing_on(st.Society, "encounter", "resolve", "audience", "reputation_gains")
    assert_alike(st.Society(world, **changes), st.Society(world, person=person, **changes))
    assert person.calls.keys() == set(METHODS)
    assert_alike(st.Society(world, **changes), own := model(world, **changes))
    assert model.calls["resolve"] == len(own.log.table())


@pytest.mark.parametrize("name", METHODS)
def test_only_the_method_that_is_overridden_is_called_in_python(name):
    person = passing_on(st.Person, name)
    ways_in = ("take_turn", "partner_for", "option_for", "worth_to", "utility_to")
    model = passing_on(st.Society, *ways_in)
    society = model("village", person=st.Person, agents=10)
    for one in society.members[:3]:
        one.__class__ = person
    society.step()
    assert person.calls == {name: 3} and model.calls == {ways_in[METHODS.index(name)]: 3}


def test_what_is_set_between_steps_counts():
    def meddle(society):
        first, second, third, *_, last = society.members
        first.theta, second.beta, third.payoff, third.group = 9, 0.1, 100, "mine"
        second.partners.reverse()
        third.partners.clear()
        last.remove()
        st.Person(society, theta=5)
        first.step()

    own = st.Society("village", person=passing_on(st.Person, "step"))
    assert_alike(st.Society("village"), own, meddle)
    assert own.tally.by_group["mine"].choices == 0 < own.tally.by_group["mine"].present


def test_what_an_override_does_to_others_counts_within_the_step():
    class Preacher(st.Person):
        def choose(self, decision):
            assert sum(one.payoff for one in self.model.members) == pytest.approx(
                self.model.tally.total().paid
            )
            for one in self.model.members:
                one.beta, one.theta, one.rho = 1e3, 0, dict.fromkeys(one.rho, -2.0)
            return 0

    society = st.Society("village")
    preacher = society.members[0]
    preacher.__class__ = Preacher
    society.step()
    log = society.log.table().to_pandas()
    turn = log.index[log["actor"] == preacher.name].item()
    assert set(log["chosen"][:turn]) == {0, 1, 2} and set(log["chosen"][turn + 1 :]) == {2}


def test_a_method_replaced_on_the_class_or_on_one_agent_is_called(monkeypatch):
    society = st.Society("village")
    society.step()
    monkeypatch.setattr(st.Person, "choose", lambda self, decision: 2)
    society.members[3].choose = lambda decision: 1
    society.step()
    assert Counter(society.log.table()["chosen"][40:].to_pylist()) == {2: 39, 1: 1}


def test_a_societys_method_replaced_between_steps_is_called():
    society = st.Society("village")
    for _ in range(3):
        society.step()
    society.resolve = lambda decision, chosen: st.Society.resolve(society, decision, 1)
    society.step()
    assert set(society.log.table()["chosen"][120:].to_pylist()) == {1}


@pytest.mark.parametrize(
    "meddle",
    [
        lambda one: setattr(one, "theta", one.theta + 3),
        lambda one: setattr(one, "lapse", 0.5),
        lambda one: setattr(one, "payoff", 0),
        lambda one: setattr(one, "group", "mine"),
        lambda one: one.rho.update({name: -rho for name, rho in one.rho.items()}),
        lambda one: one.parameters["envy"].update(dict.fromkeys(one.rho, 3)),
        lambda one: one.partners.reverse(),
        lambda one: setattr(one, "appeal", [1] + [0] * (len(one.partners) - 1)),
    ],
)
def test_a_change_to_an_agent_who_has_been_read_is_noticed(meddle):
    def at_times(society):
        for one in society.members if society.clock == 3 else ():
            meddle(one)

    kinds = st.Person, passing_on(st.Person, "step")
    assert_alike(*(st.Society("village", person=p, utility="inequity") for p in kinds), at_times, 5)


def test_ties_that_keep_changing_take_no_more_room():
    society = st.Society("market", agents=60, set={"space.move": 1}, collect=False)
    for _ in range(100):
        society.step()
    assert len(society.turn_context.agents.tied) < 4 * sum(len(p.partners) for p in society.members)


@pytest.mark.parametrize("world", ["dilemma", "market", "commons", "honesty"])
def test_an_override_may_add_remove_move_and_step_agents_in_mid_encounter(world):
    class Wild(st.Person):
        def choose(self, decision):
            model, chance = self.model, self.random.random()
            if chance < 0.04:
                self.random.choice(list(model.agents)).remove()
            elif chance < 0.12:
                st.Person(model)
            elif chance < 0.16 and model.world.space and not self.has_left:
                self.cell = self.random.choice(list(model.grid))
            elif chance < 0.18:
                decision.partner.step()
            return super().choose(decision)

    society = st.Society(world, person=Wild)
    for _ in range(5):
        society.step()
        society.members[0].step()
    log, agents = society.log.table().to_pandas(), society.truth.agents.set_index("agent")
    assert not (log["step"] > log["actor"].map(agents["last_step"])).any()
    assert agents["last_step"].notna().any() and (log["actor"].str[0] == "n").any()
    if world == "dilemma":
        paid = log["paid"].str[0].groupby(log["actor"]).sum()
        np.testing.assert_allclose(agents["payoff"][paid.index], paid)


def test_each_of_two_games_pays_its_own_payoffs():
    small = {"options": ["a", "b", "c"], "payoffs": [[[-1, -1]] * 3] * 3}
    log = st.simulate("stag_hunt", steps=3, set={"games.small": small}).log.table().to_pandas()
    is_small = log["game"].str[0] == "small"
    assert 0 < is_small.mean() < 1 and is_small.equals(log["paid"].str[0] == -1)


def test_a_payoff_that_no_answer_changes_is_expected_exactly():
    flat = [[[1, 0.3], [2, 0.3]], [[0, 0.3], [3, 0.3]]]
    for order in ("together", "in_turn"):
        changes = {"games.trust.payoffs": flat, "games.trust.order": order}
        log = st.simulate("trust", steps=3, set=changes).log.table().to_pandas()
        assert set(np.concatenate(log["partner_payoff"][::2].tolist())) == {0.3}


def test_a_decision_can_be_kept_or_changed_and_weighed_again():
    kept = []

    class Dreamer(st.Person):
        def choose(self, decision):
            doubled = replace(decision, actor_payoff=2 * decision.actor_payoff)
            more = self.utility(doubled) - self.utility(decision)
            np.testing.assert_allclose(more, decision.actor_payoff)
            self.utility(doubled)
            kept.append(decision)
            return super().choose(decision)

    society = st.Society("village", person=Dreamer)
    assert_alike(st.Society("village"), society)
    for decision in kept[:5]:
        rho = decision.actor.rho[decision.partner.name]
        by_hand = decision.actor_payoff + rho * decision.partner_payoff
        np.testing.assert_allclose(decision.actor.utility(decision), by_hand)
    with pytest.raises(st.InputError, match="has been made"):
        society.resolve(kept[0], 0)


@pytest.mark.parametrize(
    "formula",
    [
        "(exp(rho * partner_payoff) + 1) ** 0.5 / (2 + abs(actor_payoff)) - log(3 + effort)",
        "min(actor_payoff, rho, 0.2) - sqrt(effort) * (partner_payoff > rho) * -(effort != 1)",
        "rho",
        "max(actor_payoff, effort) - partner_payoff * (2 - rho / 3)",
    ],
)
def test_a_formula_has_the_values_that_numpy_gives_it(formula):
    utility = Utility(formula, {"rho": {"range": [-1, 1], "per": "pair"}})
    more = {"effort": {"low": 0, "high": 2}} if "effort" in formula else {}
    option = {"actor": {"low": -2, "high": 2}, "partner": {"low": -2, "high": 2}, **more}
    society = st.Society("village", utility=utility, menus={"any": {"options": [option] * 11}})
    actor = society.members[0]
    decision = society.encounter(actor, actor.partners[0])
    menu = {"actor_payoff": decision.actor_payoff, "partner_payoff": decision.partner_payoff}
    menu |= decision.columns or {}
    mind = actor.mind(decision.partner)
    np.testing.assert_allclose(actor.utility(decision), utility.values(menu, mind))
    np.testing.assert_allclose(decision.values, utility.table(menu, {}, society.witnesses.rho))


@pytest.mark.parametrize(
    ("meddle", "message"),
    [
        (lambda society, one: setattr(one, "theta", "high"), "must be numbers"),
        (lambda society, one: one.partners.append(one), "must be other Persons"),
        (lambda society, one: one.partners.append("p07"), "must be other Persons"),
        (lambda society, one: setattr(one, "appeal", [1.0]), "appeal must be"),
        (lambda society, one: setattr(society, "audience", lambda *_: [40]), "places in"),
    ],
)
def test_what_no_kernel_could_use_is_refused(meddle, message):
    society = st.Society("village")
    meddle(society, society.members[3])
    with pytest.raises(st.InputError, match=message):
        society.step()


def test_an_exception_in_an_override_arrives_whole_and_the_society_goes_on():
    society = st.Society("village")
    society.members[3].utility = lambda decision: 1 / 0
    with pytest.raises(ZeroDivisionError):
        society.step()
    del society.members[3].utility
    society.step()
    log = society.log.to_frame()
    paid = sum(
        row.actor_payoff[row.chosen] + row.partner_payoff[row.chosen] for row in log.itertuples()
    )
    assert sum(one.payoff for one in society.members) == pytest.approx(paid)


@pytest.mark.parametrize("world", ["village", "dilemma"])
def test_a_copy_and_a_community_without_mesa_go_on_alike(world):
    society, bare = st.Society(world), Community(st.load_world(world))
    society.step(), bare.step()
    others = bare, pickle.loads(pickle.dumps(society)), copy.deepcopy(society)
    for each in (society, *others):
        each.step()
    assert all(society.log.table().equals(each.log.table()) for each in others)


@pytest.mark.parametrize(("world", "changes"), WORLDS)
def test_agents_who_are_left_alone_need_not_be_read_again(world, changes):
    kept, read = (st.simulate(world, steps=6, set=changes, person=p) for p in (None, st.Person))
    assert kept.log.table().equals(read.log.table())
    assert kept.outcomes.equals(read.outcomes) and kept.truth.agents.equals(read.truth.agents)
