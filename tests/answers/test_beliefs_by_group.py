"""Gossip, lies, reciprocity and the choice of partners, group by group."""

import numpy as np
import pytest
from scipy.special import softmax

import socialtom as st

RHO = np.linspace(-1, 1, 21)
OPTIONS = [{}, {"actor": -1, "partner": 3}, {"actor": -1, "partner": -3}]
WORLD = {
    "agents": 12,
    "steps": 40,
    "groups": {"kind": {"rho": 0.8}, "mean": {"rho": -0.8}},
    "menus": {"favour": {"options": OPTIONS}},
    "witnesses": {"watched": 1, "count": 1, "partner": "never"},
    "reputation": {"judge": "character"},
}


def simulated(**changes):
    run = st.simulate(WORLD, set={key.replace("__", "."): v for key, v in changes.items()})
    rows, group = run.log.to_frame(), run.truth.agents.set_index("agent")["group"]
    return run, rows.assign(teller=rows["witnesses"].str[0].map(group)), group


def test_each_group_gossips_by_its_own_chance():
    _, rows, _ = simulated(gossip__chance={"kind": 0.6})
    told = rows["hearers"].str.len().groupby(rows["teller"]).mean() / 10
    assert told.to_dict() == pytest.approx({"kind": 0.6, "mean": 0}, abs=0.03)


def test_only_the_groups_that_reciprocate_change():
    run, _, group = simulated(reciprocity__rate={"kind": 0.5}, witnesses__partner="always")
    rho = run.truth.edges.groupby([run.truth.edges[k].map(group) for k in ("actor", "partner")])[
        "rho"
    ]
    assert rho.mean()["kind", "mean"] < -0.4 and rho.max()["mean"].tolist() == [-0.8, -0.8]


def test_only_the_groups_that_choose_seek_out_the_kind():
    _, rows, group = simulated(partner_choice__strength={"mean": 5}, witnesses__count=10)
    met = (rows["partner"].map(group) == "kind").groupby(rows["actor"].map(group)).mean()
    assert met["mean"] > 0.9 and met["kind"] == pytest.approx(5 / 11, abs=0.1)


def test_the_distrusted_are_dropped():
    changes = {"partner_choice.drop_below": {"kind": -0.3}, "witnesses.count": 10}
    society = st.Society(WORLD, set=changes)
    society.run_model()
    for one in society.members:
        assert {other.group for other in one.partners} == {one.group}


def test_a_teller_lies_as_its_reward_over_the_hearers_belief_says():
    gossip = {"chance": 1, "wish": {"mean": 3}, "lying_cost": 0.5}
    _, rows, _ = simulated(gossip=gossip, agents=40, steps=1)
    policy = softmax(2 * (np.array([0, -1, -1])[:, None] + np.outer([0, 3, -3], RHO)), axis=0)
    thought = policy @ RHO / policy.sum(axis=1)
    for (teller, chosen), alike in rows.groupby(["teller", "chosen"]):
        told, is_so = np.concatenate(alike["told_options"].tolist()), np.arange(3) == chosen
        expected = softmax(2 * (3 * -0.8 * thought - 0.5 * ~is_so)) if teller == "mean" else is_so
        shares = np.bincount(told, minlength=3) / len(told)
        assert shares == pytest.approx(1.0 * expected, abs=1.5 / len(told) ** 0.5)


def test_slander_hurts_the_kind_less_where_hearers_weigh_the_teller():
    def name_of_the_kind(**gossip):
        run = simulated(gossip={"chance": 0.5, **gossip})[0]
        return run.outcomes.query("measure == 'reputation' and group == 'kind'")["value"].iloc[-1]

    lies = {"wish": {"mean": 30}, "lying_cost": 0.1}
    assert name_of_the_kind(**lies) + 0.1 < name_of_the_kind(**lies, doubt=1) <= name_of_the_kind()


@pytest.mark.parametrize("key", ["gossip.chance", "reciprocity.rate", "partner_choice.strength"])
def test_an_unknown_group_is_refused(key):
    with pytest.raises(st.InputError, match=f'{key}: .*"kinds"'):
        st.load_world(WORLD, set={key: {"kinds": 0.5}})
