"""Agents come and go, and ties form and break, by a world's settings or by Mesa's own calls."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom.society import community, departed

pytestmark = pytest.mark.mesa

BUSY = {
    "gossip.chance": 0.3,
    "witnesses.notice": 0.8,
    "partner_choice.strength": 2,
    "reciprocity.rate": 0.1,
    "evolution": {"every": 4, "rho_mutation": 0.1},
}
TURNOVER = {"leave": 0.02, "lifespan": 30, "arrive": 0.4, "birth": 0.03, "strength": 1}
TIES = {"form_tie": 0.1, "break_tie": 0.03}


def named_in(log):
    """The step of every mention of every agent."""
    frame = log.to_frame()
    roles = ("actor", "partner", "witnesses", "hearers", "suspected")
    mentions = [
        frame[["step", role]].explode(role).rename(columns={role: "agent"}) for role in roles
    ]
    return pd.concat(mentions).dropna()


def steps(society, n):
    for _ in range(n):
        society.step()
    return society


@pytest.mark.parametrize("pool", ["neighbours", "anyone"])
def test_no_row_names_an_agent_outside_its_stay(pool):
    keys = BUSY | {"turnover": TURNOVER | TIES, "witnesses.pool": pool}
    run = st.simulate("village", steps=40, set=keys)
    agents = run.truth.agents
    seen = named_in(run.log).merge(agents, how="left")
    assert agents["agent"].is_unique and agents["last_step"].notna().sum() > 40
    assert (seen["step"] >= seen["first_step"]).all() and not (
        seen["step"] > seen["last_step"]
    ).any()
    met = run.log.to_frame().query("step == 25")
    then = run.truth.at(25)
    assert met.merge(then.edges, how="left")["rho"].notna().all()
    assert set(met["actor"]) <= set(then.agents["agent"]) and len(then.agents) < len(agents)


def test_an_agent_removed_within_a_step_is_in_no_later_row():
    class Killer(st.Person):
        def choose(self, decision):
            if self.random.random() < 0.05:
                victim = self.random.choice([self, decision.partner, *self.partners])
                gone.setdefault(victim.name, self.model.n_events)
                victim.remove()
            return super().choose(decision)

    gone = {}
    society = steps(st.Society("village", person=Killer, set=BUSY), 10)
    assert 5 < len(gone) == 40 - len(society.agents) == 40 - len(society.members)
    for row in society.log.table().to_pylist():
        names = [row["actor"], row["partner"], *row["witnesses"], *(row["hearers"] or [])]
        assert all(int(row["event"]) < gone.get(name, np.inf) for name in names)


def test_a_removal_changes_no_belief_about_anyone_else():
    society = steps(st.Society("village"), 10)
    first, *rest = society.members
    trios = [(w, a, p) for a in rest for p in a.partners for w in a.partners if first not in (p, w)]
    before = [w.belief(a, p) for w, a, p in trios]
    first.remove()
    assert society.members == rest and np.ptp(before) > 0.2
    assert np.array_equal([w.belief(a, p) for w, a, p in trios], before)


def test_a_newcomers_ties_are_inferred():
    society = steps(st.Society("village", agents=16), 10)
    society.agents.select(at_most=3).do("remove")
    st.Person.create_agents(society, 2, group="hinderers")
    saint = st.Person(society, name="saint", rho=0.9, theta=0, partners=society.members[:2])
    edges = st.infer(steps(society, 120)).edges.merge(society.truth.edges)
    new = edges[edges["actor"].isin(["n16", "n17", "saint"])]
    assert len(new) >= 14 and np.corrcoef(new["rho"], new["rho_mean"])[0, 1] > 0.9
    assert list(saint.rho.values()) == [0.9, 0.9]
    assert society.truth.agents.set_index("agent").at["saint", "first_step"] == 11


def test_observers_recover_rho_under_turnover():
    keys = {"turnover": {"leave": 0.005, "refill": True}}
    result = st.run("village", agents=20, steps=200, set=keys, observers=["nested"], workers=1)
    assert result.scores["r"].item() > 0.85 and 0.8 < result.scores["coverage"].item() < 0.99


def test_rates_are_those_that_the_world_gives():
    keys = {"turnover": {"leave": {"hinderers": 0.1}, "arrive": {"helpers": 0.5}}}
    agents = st.simulate("village", agents=400, steps=11, set=keys).truth.agents
    left = agents.groupby("group")["last_step"].count()
    assert left.to_dict() == pytest.approx(
        {"helpers": 0, "hypocrites": 0, "hinderers": 100 * (1 - 0.9**10)}, abs=12
    )
    assert set(agents.loc[agents["first_step"] > 1, "group"]) == {"helpers"}


def test_each_dies_at_the_end_of_its_lifespan_and_is_refilled_in_kind():
    truth = st.simulate(
        "village", steps=30, set={"turnover": {"lifespan": 7, "refill": True}}
    ).truth
    born = truth.agents.query("first_step > 1").dropna()
    assert set(born["last_step"] - born["first_step"] + 1) == {7}
    assert truth.at(30).agents["group"].value_counts().tolist() == [16, 14, 10]


def test_a_child_has_its_parents_mind_and_the_capacity_holds():
    keys = {"turnover": {"birth": 0.2, "capacity": 60}}
    agents = st.simulate("village", steps=10, set=keys).truth.agents
    assert len(agents) == 60
    assert {*zip(agents["group"], agents["theta"], strict=True)} == {
        *zip(agents["group"][:40], agents["theta"][:40], strict=True)
    }


def test_a_tie_that_forms_again_has_the_rho_that_it_had():
    society = st.Society("village")
    one = society.members[0]
    other, rho = one.partners[0], dict(one.rho)
    society.untie(one, other)
    log = steps(society, 30).log.to_frame()
    assert log.query("actor == @one.name and partner == @other.name").empty
    society.tie(one, other)
    assert one.rho == rho and one in other.partners


def test_a_population_can_die_out(tmp_path):
    st.simulate("village", tmp_path, steps=40, set=BUSY | {"turnover.leave": 0.4})
    run = st.open_run(tmp_path)
    assert run.truth.agents["last_step"].max() < 40 and run.truth.at(40).agents.empty


@pytest.mark.parametrize(("name", "ties"), [("village", TIES), ("market", {})])
def test_a_killed_run_with_turnover_resumes_to_the_same_result(name, ties, tmp_path, monkeypatch):
    world = st.load_world(name, steps=30, set=BUSY | {"turnover": TURNOVER | ties})
    whole = st.simulate(world)
    monkeypatch.setattr(community, "CHUNK_ROWS", 150)
    monkeypatch.setattr(departed, "PART_ROWS", 10)
    monkeypatch.setattr("socialtom.jobs.simulate._BELIEFS_PER_ROW", 1000)
    step, taken = community.Community.step, []

    def killed_once(self):
        taken.append(self.clock)
        if len(taken) == 21:
            raise KeyboardInterrupt
        step(self)

    monkeypatch.setattr(community.Community, "step", killed_once)
    with pytest.raises(KeyboardInterrupt):
        st.simulate(world, tmp_path)
    resumed = st.simulate(world, tmp_path)
    assert 10 < taken[21] <= 20 and resumed.log.table() == whole.log.table()
    for table in ("edges", "agents", "history"):
        pd.testing.assert_frame_equal(getattr(resumed.truth, table), getattr(whole.truth, table))
    assert not (tmp_path / "truth" / "departed").exists()


def test_nothing_of_a_leaver_is_kept_but_its_rows():
    society = steps(
        st.Society("village", set=BUSY | {"turnover.lifespan": 8, "turnover.refill": True}), 20
    )
    gone, beliefs = [weakref.ref(one) for one in society.members], len(society.witnesses)
    steps(society, 60)
    gc.collect()
    assert not any(ref() for ref in gone) and len(society.witnesses) < 1.5 * beliefs
    names = {one.name for one in society.members}
    assert all(one.rho.keys() <= names for one in society.members)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"group": "helper"}, 'Did you mean "helpers"'),
        ({"name": "p01"}, "is taken"),
        ({"rho": 3}, "outside the rho grid"),
        ({"thta": 3}, 'Did you mean "theta"'),
        ({"partners": ["p01"]}, "not a person of this society"),
    ],
)
def test_a_newcomer_who_is_refused_is_not_added(given, message):
    society = st.Society("village")
    with pytest.raises(st.InputError, match=message):
        st.Person(society, **given)
    assert len(society.agents) == len(society.members) == 40


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"turnover.leave": 2}, "turnover.leave: give a chance from 0 to 1"),
        ({"turnover.arrive": {"helper": 1}}, 'turnover.arrive: .*Did you mean "helpers"'),
        ({"turnover.lifespan": 0}, "lifespan"),
        ({"turnover": {"birth": 0.1, "capacity": 5}}, "turnover.capacity"),
        ({"turnover.leave": 0.1, "depth": 2}, "needs a fixed network"),
        ({"turnover.birth": 0.1, "network": {}, "agents": 500}, "past the limit"),
    ],
)
def test_bad_turnover_is_refused(keys, message):
    with pytest.raises(st.InputError, match=message):
        st.load_world("village", set=keys)
