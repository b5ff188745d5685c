"""Agents on a grid, on a user's own graph, or meeting whomever they like."""

import networkx as nx
import numpy as np
import pytest

import socialtom as st

pytestmark = pytest.mark.mesa

GIFT = {"gift": {"options": [{}, {"actor": -1, "partner": 3}]}}


@pytest.mark.parametrize("torus", [False, True])
def test_agents_move_a_cell_at_a_time_and_meet_and_witness_those_nearby(torus):
    def distance(a, b):
        gap = np.abs(np.subtract(a, b))
        return (np.minimum(gap, 9 - gap) if torus else gap).max()

    society = st.Society("market", set={"space.move": 0.5, "space.torus": torus})
    places, moved = {one.name: one.cell.coordinate for one in society.agents}, []
    for step in range(1, 21):
        society.step()
        before, places = places, {one.name: one.cell.coordinate for one in society.agents}
        moved += [distance(before[name], at) for name, at in places.items() if step > 1]
        rows = society.log.to_frame().query("step == @step")
        for row in rows.itertuples():
            others = [row.partner, *row.witnesses]
            assert all(distance(places[row.actor], places[other]) <= 1 for other in others)
        alone = [
            a for a in places if sum(distance(places[a], b) <= 1 for b in places.values()) == 1
        ]
        assert set(rows["actor"]) == places.keys() - alone
    assert max(moved) == 1 and np.mean(moved) == pytest.approx(0.5, abs=0.07)
    assert len(society.grid.agents) == 24


def test_partners_follow_a_move_that_a_user_makes():
    class Homing(st.Person):
        def move(self):
            self.cell = self.model.grid[0, 0]

    society = st.Society("market", person=Homing)
    society.step()
    society.step()
    one, other, *rest = society.members
    assert len(one.partners) == 23
    one.cell = society.grid[8, 8]
    other.move_to(society.grid[7, 7])
    assert one.partners == [other] and all(len(each.partners) == 21 for each in rest)
    newcomer = st.Person(society)
    assert newcomer in newcomer.cell.agents


def test_rho_is_recovered_in_the_bundled_world():
    scores = st.run("market", observers=["nested", "naive"], workers=1).scores.set_index("observer")
    assert scores.at["nested", "r"] > 0.85 and 0.8 < scores.at["nested", "coverage"] < 0.99
    assert scores.at["nested", "rmse"] < scores.at["naive", "rmse"]


def test_a_graph_gives_the_ties_and_its_nodes_the_groups_that_give_rho():
    graph = nx.karate_club_graph()
    groups = {"Mr. Hi": {"rho": 0.5, "toward": {"Officer": -0.5}}, "Officer": {"rho": 0.25}}
    world = {"network": {"edges": graph, "groups": "club"}, "groups": groups, "menus": GIFT}
    with pytest.warns(st.InferenceWarning, match="the groups give every rho"):
        truth = st.simulate(world, steps=1).truth
    club = {str(node): name for node, name in graph.nodes(data="club")}
    assert dict(zip(truth.agents["agent"], truth.agents["group"], strict=True)) == club
    assert len(truth.edges) == 2 * len(graph.edges)
    for actor, partner, rho in truth.edges.itertuples(index=False):
        assert graph.has_edge(int(actor), int(partner))
        assert rho == (0.25 if club[actor] == "Officer" else 0.5 - (club[partner] == "Officer"))
    with pytest.raises(st.InputError, match='Did you mean "club"'):
        st.load_world(world, set={"network.groups": "clb"})


def test_a_spread_comes_before_the_weight_of_a_tie():
    ties = [["ana", "ben", 2], ["ben", "ana", -2]]
    world = {"network": {"ties": ties}, "named": {"ana": {"rho": 0.1}}, "menus": GIFT}
    assert st.simulate(world, steps=1).truth.edges["rho"].tolist() == [0.1, -0.8]


@pytest.mark.parametrize("keys", [{}, {"change.drift": 0.01}])
def test_pick_partner_may_return_anyone(keys):
    class Mingler(st.Person):
        def pick_partner(self):
            return self.random.choice([one for one in self.model.members if one is not self])

    # With nobody to impress, the naive observer has the right model of the hypocrites.
    keys = {"network": {"kind": "cycle"}, "witnesses.watched": 0} | keys
    run = st.simulate("village", agents=8, steps=150, set=keys, person=Mingler)
    assert len(run.truth.edges) == 8 * 7 and len(run.truth.at(1).edges) >= 16
    assert st.score_observers([st.infer(run, observer="naive")], run.truth)["r"].item() > 0.8
    first = run.log.to_frame().query("step == 1")
    assert first.merge(run.truth.at(1).edges, how="left")["rho"].notna().all()
