"""Each way in which a society changes, against a hand calculation."""

from collections import Counter
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, softmax

import socialtom as st
from socialtom.society.evolution import inherited, role_models
from socialtom.society.links import Links
from socialtom.worlds.change import Evolution

RHO = np.linspace(-1, 1, 21)
GIFT = {"gift": {"options": [{}, {"actor": -1, "partner": 3}]}}
LIKELIHOOD = np.array([expit(-2 * (3 * RHO - 1)), expit(2 * (3 * RHO - 1))])  # keep, give
# A triangle, with a tail from 2 to 3 to 4.
NEIGHBOURS = [[1, 2], [0, 2], [0, 1, 3], [2, 4], [3]]


def members():
    made = [SimpleNamespace(number=number, group="") for number in range(len(NEIGHBOURS))]
    for one, others in zip(made, NEIGHBOURS, strict=True):
        one.partners = [made[other] for other in others]
    return made


def crowd(rho, **keys):
    return {"agents": 40, "groups": {"all": {"rho": rho}}, "menus": GIFT, **keys}


def impression(choices):
    belief = LIKELIHOOD[list(choices)].prod(axis=0)
    return belief @ RHO / belief.sum()


def rho_at(run, step):
    return run.truth.at(step).edges.set_index(["actor", "partner"])["rho"]


@pytest.mark.parametrize("judge", ["pair", "character"])
def test_regard_moves_toward_the_regard_inferred_in_the_other(judge):
    world = {
        "named": {"ana": {"rho": 0.9}, "ben": {"rho": -0.7}},
        "menus": GIFT,
        "witnesses": {"partner": "always"},
        "reputation": {"judge": judge},
        "reciprocity": {"rate": 0.25},
    }
    run, rho = st.simulate(world, steps=8), -0.7
    chosen = run.log.by("ana").to_frame()["chosen"]
    for step in range(1, 9):
        assert rho_at(run, step)["ben", "ana"] == pytest.approx(rho)
        rho += 0.25 * (impression(chosen[:step]) - rho)
    assert rho > 0


def test_regard_moves_only_on_news_of_what_was_done_to_oneself():
    seen = {"watched": 1, "count": 3, "partner": "never"}
    world = crowd(0.5, witnesses=seen, reciprocity={"rate": 0.5})
    assert (st.simulate(world, steps=10).truth.history["step"] == 1).all()


def test_partners_are_picked_by_softmax_over_what_the_actor_has_seen():
    keys = {"witnesses": {"watched": 0.5}, "reputation": {"judge": "character"}}
    world = crowd({"low": -1, "high": 1}, partner_choice={"strength": 3}, **keys)
    society = st.Society(world, agents=5)
    for _ in range(3):
        society.step()
    log = society.log.to_frame()
    society.step()
    for one in society.members:
        seen = log[[one.name in names for names in log["witnesses"]]]
        views = [impression(seen["chosen"][seen["actor"] == other.name]) for other in one.partners]
        expected = softmax(3 * np.array(views))
        picked = Counter(one.pick_partner().name for _ in range(4000))
        shares = [picked[other.name] / 4000 for other in one.partners]
        assert np.array(one.appeal) / sum(one.appeal) == pytest.approx(expected)
        assert shares == pytest.approx(expected, abs=0.03)


def test_the_chance_of_learning_of_a_choice_is_a_sum_over_who_looks_and_who_tells():
    notice, chance, present = 0.7, 0.4, [1, 2]
    tellings = [(one, other) for one in present for other in NEIGHBOURS[one]]
    expected = Counter()
    for looks, tells in product(product([0, 1], repeat=2), product([0, 1], repeat=5)):
        weight = np.prod([notice if each else 1 - notice for each in looks])
        weight *= np.prod([chance if each else 1 - chance for each in tells])
        saw = {one for one, each in zip(present, looks, strict=True) if each}
        told = {to for (one, to), each in zip(tellings, tells, strict=True) if each and one in saw}
        expected.update(dict.fromkeys((saw | told) - {0}, weight))
    society = st.Society(
        crowd(0, witnesses={"notice": notice}, gossip={"chance": chance}), agents=5
    )
    people = society.members
    for one, others in zip(people, NEIGHBOURS, strict=True):
        one.partners = [people[other] for other in others]
    society.audience = lambda actor, partners: present
    people[0].step()
    row = society.log.table().to_pylist()[0]
    who, chances = [int(name[1:]) for name in row["suspected"]], row["chances"]
    assert dict(zip(who, chances, strict=True)) == pytest.approx(expected)


def test_news_reaches_people_as_often_as_actors_expect():
    keys = {"witnesses": {"watched": 1, "notice": 0.6}, "gossip": {"chance": 0.3}}
    world = crowd(0.3, network={"kind": "watts_strogatz"}, **keys)
    chances, knew = [], []
    for row in st.simulate(world, steps=50).log.to_frame().itertuples():
        informed = [*row.witnesses, *row.hearers]
        assert len(set(informed)) == len(informed) and row.actor not in informed
        assert set(informed) <= set(row.suspected)
        chances += list(row.chances.round(6))
        knew += [name in informed for name in row.suspected]
    for chance in set(chances):
        assert np.mean(knew, where=np.equal(chances, chance)) == pytest.approx(chance, abs=0.04)


@pytest.mark.parametrize("pool", ["neighbours", "anyone"])
@pytest.mark.parametrize("rule", ["imitation", "selection"])
def test_minds_are_copied_with_the_stated_chances(rule, pool):
    payoff, expected = np.array([0.0, 1.0, 0.5, -0.5, 0.2]), np.zeros((5, 5))
    for one in range(5):
        if rule == "selection":
            others = NEIGHBOURS[one] if pool == "neighbours" else list(range(5))
            expected[one, others] = 0.8 * softmax(1.5 * payoff[others])
        else:
            others = NEIGHBOURS[one] if pool == "neighbours" else np.delete(range(5), one)
            expected[one, others] = 0.8 * expit(1.5 * (payoff[others] - payoff[one])) / len(others)
    evolution, links = Evolution(rule=rule, pool=pool, share=0.8, strength=1.5), Links(members())
    rng = np.random.default_rng(0)
    models = np.array([role_models(evolution, links, payoff, rng) for _ in range(4000)])
    assert (models[..., None] == np.arange(5)).mean(axis=0) == pytest.approx(expected, abs=0.03)


def test_an_heir_has_its_models_regard_for_each_partner():
    rho = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1.0, -0.1, -0.2, -0.3])
    copied = inherited(Links(members()), rho, np.array([2, -1, -1, 2, -1]))
    # 0 and 3 give 2 what it gave them. 2 does not know 4, who gets 2's mean.
    assert copied == pytest.approx([0.6, 0.5, 0.3, 0.4, 0.5, 0.6, 1.0, 1.0, 0.7, -0.3])


def test_strong_selection_copies_whoever_earned_most_since_the_last_round():
    evolution = {"rule": "selection", "pool": "anyone", "share": 1, "strength": 1e9, "every": 3}
    gift = {"gift": {"options": [{}, {"actor": -1, "partner": {"low": 2, "high": 4}}]}}
    society = st.Society(crowd(0.4, evolution=evolution, menus=gift), agents=9)
    society.step()
    for last in (3, 6, 9, 12):
        for one in society.members:
            one.theta = one.number / 2  # a mark, since nobody is watching
        for _ in range(3):
            society.step()
        earned = Counter()
        for row in society.log.to_frame().query(f"{last - 3} < step <= {last}").itertuples():
            earned[row.actor] += row.actor_payoff[row.chosen]
            earned[row.partner] += row.partner_payoff[row.chosen]
        richest = max(society.members, key=lambda one: earned[one.name])
        assert set(society.truth.agents["theta"]) == {richest.number / 2}


def test_drift_and_flips_have_their_stated_rates():
    drifted = st.simulate(crowd(0.0, change={"drift": 0.05}), steps=10).truth.edges["rho"]
    assert drifted.std() == pytest.approx(0.05 * 9**0.5, rel=0.05)
    flipped = st.simulate(crowd(0.8, change={"flip": 0.05}), steps=10).truth.edges["rho"]
    assert set(flipped) == {0.8, -0.8}
    assert (flipped < 0).mean() == pytest.approx((1 - 0.9**9) / 2, abs=0.03)


def test_a_wide_drift_ends_uniform_on_the_grids_range():
    rho = st.simulate(crowd(0.9, change={"drift": 3}), steps=3).truth.edges["rho"]
    assert np.histogram(rho, 4, (-1, 1))[0] / len(rho) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("depth", [1, 2])
def test_a_scheduled_turn_governs_the_choices_of_its_own_step(depth):
    turns = [{"step": 3}, {"step": 5, "rho": 0.6}]
    world = {
        "beta": 100,
        "depth": depth,
        "named": {"ana": {"rho": 0.8}, "ben": {}},
        "menus": GIFT,
        "change": {"scheduled": [{"actor": "ana", "partner": "ben", **turn} for turn in turns]},
    }
    run = st.simulate(world, steps=6)
    assert run.log.by("ana").to_frame()["chosen"].tolist() == [1, 1, 0, 0, 1, 1]
    history = run.truth.history.query("actor == 'ana'")
    assert history[["step", "rho"]].to_numpy().tolist() == [[1, 0.8], [3, -0.8], [5, 0.6]]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("change.drift", -1, "change.drift"),
        ("change.flip", 2, "change.flip"),
        ("gossip.chanse", 0.5, "chance"),
        ("evolution.every", 0, "evolution.every"),
        ("evolution", {"copies": "rho", "theta_mutation": 1}, "has no effect"),
        ("change.scheduled", [{"actor": "ana", "partner": "bem", "step": 2}], 'mean "ben"'),
        ("change.scheduled", [{"actor": "ana", "partner": "ana", "step": 2}], "itself"),
        ("change.scheduled", [{"actor": "ana", "partner": "ben", "step": 2, "rho": 3}], "outside"),
    ],
)
def test_bad_settings_are_refused_with_their_place(key, value, message):
    with pytest.raises(st.InputError, match=message):
        st.load_world({"named": {"ana": {}, "ben": {}}, "menus": GIFT}, set={key: value})
