"""World files: what they mean, and how bad ones are refused."""

import networkx as nx
import numpy as np
import pytest
from scipy.stats import kstest, truncnorm

import socialtom as st
from socialtom.worlds.population import draw_population
from socialtom.worlds.spread import Spread

PAIR = "[named.ana]\ntoward = { ben = 0.5 }\n[named.ben]\nrho = -0.25\n"


def population(world, **changes):
    return draw_population(st.load_world(world, **changes), np.random.default_rng(0))


def regard(drawn):
    names = drawn.names
    return {
        (names[i], names[j]): rho
        for (i, j), rho in zip(drawn.ties, drawn.by_tie["rho"], strict=True)
    }


@pytest.mark.parametrize("name", st.bundled_worlds()["world"])
def test_a_bundled_world_survives_being_stored(name):
    world = st.load_world(name)
    stored = world.model_dump(mode="json")
    assert st.load_world(stored).model_dump(mode="json") == stored
    assert st.load_world(world).model_dump(mode="json") == stored


def test_named_agents_have_exactly_their_values(tmp_path):
    (tmp_path / "pair.toml").write_text(PAIR)
    assert regard(population(tmp_path / "pair.toml")) == {
        ("ana", "ben"): 0.5,
        ("ben", "ana"): -0.25,
    }


def test_an_agents_own_entry_comes_before_its_groups():
    world = {
        "agents": 4,
        "groups": {"rest": {"rho": 0.1, "theta": 3, "toward": {"rest": 0.2, "ana": 0.3}}},
        "named": {"ana": {"group": "rest", "toward": {"ben": 0.4}}, "ben": {"beta": 5}},
    }
    drawn = population(world)
    rho = regard(drawn)
    assert [rho["ana", "ben"], rho["ana", "p0"], rho["p0", "ana"]] == [0.4, 0.2, 0.3]
    assert [rho["p0", "ben"], rho["ben", "p0"]] == [0.1, 0]
    assert drawn.by_agent["theta"].tolist() == [3, 0, 3, 3] and drawn.by_agent["beta"].tolist() == [
        2,
        5,
        2,
        2,
    ]
    assert st.load_world(world).rules.beta is None


def test_groups_get_their_shares():
    assert np.unique(population("village").groups, return_counts=True)[1].tolist() == [16, 10, 14]


def test_a_normal_is_truncated_and_not_clipped():
    drawn = Spread(mean=0.8, sd=0.5).draw(np.random.default_rng(0), 3000, -1, 1)
    assert kstest(drawn, truncnorm(-3.6, 0.4, 0.8, 0.5).cdf).pvalue > 0.05


@pytest.mark.parametrize(
    "kind",
    [
        "watts_strogatz",
        "erdos_renyi",
        "barabasi_albert",
        "random_regular",
        "random_geometric",
        "stochastic_block",
    ],
)
def test_every_kind_of_graph_has_about_its_degree_and_nobody_alone(kind):
    drawn = population("village", agents=600, set={"network": {"kind": kind, "degree": 4}})
    assert len(drawn.ties) / 600 == pytest.approx(4, rel=0.12)
    assert set(drawn.ties[:, 0]) == set(range(600))
    assert (drawn.ties[:, 0] != drawn.ties[:, 1]).all()


def test_blocks_have_their_share_of_ties_between_them():
    drawn = population("factions", agents=900)
    group = np.array(drawn.groups)[drawn.ties]
    assert (group[:, 0] != group[:, 1]).mean() == pytest.approx(0.35, abs=0.03)


def test_an_edge_list_sets_rho_and_travels_with_the_run(tmp_path):
    (tmp_path / "ties.csv").write_text(
        "source,target,weight\n007,NA,2\nNA,007,-1\n007,Zoë,1\n", "utf-8"
    )
    (tmp_path / "w.toml").write_text(
        '[network]\nedges = "ties.csv"\n[menus.m]\noptions = [{}, { partner = 1 }]'
    )
    st.simulate(tmp_path / "w.toml", tmp_path / "run", steps=3)
    (tmp_path / "ties.csv").unlink()
    expected = {("007", "NA"): 0.8, ("007", "Zoë"): 0.4, ("NA", "007"): -0.4, ("Zoë", "007"): 0}
    run = st.open_run(tmp_path / "run")
    assert run.truth.edges.set_index(["actor", "partner"])["rho"].to_dict() == expected
    assert regard(population(run.world)) == expected


def test_a_networkx_graph_can_be_the_network():
    graph = nx.Graph([("a", "b", {"weight": -1})])
    assert regard(population({"network": {"edges": graph, "scale": 0.5}}))["b", "a"] == -0.5


def test_set_reaches_into_tables_and_lists():
    changes = {"groups.helpers.rho.mean": 0.1, "menus.favour.options.2.partner": 9}
    world = st.load_world("village", set=changes)
    assert world.groups["helpers"].rho.mean == 0.1
    assert world.menus["favour"].options[1].partner.exact == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("agents = ", "not valid TOML"),
        ("stpes = 3\n" + PAIR, 'unknown key "stpes". Did you mean "steps"'),
        (PAIR.replace("{ ben", "{ bem"), '"bem", who is not in this world. Did you mean "ben"'),
        (PAIR + 'group = "x"', 'named.ben.group: there is no group "x"'),
        (PAIR + "theta = -1", "named.ben.theta: -1 lies outside"),
        (PAIR + "beta = 0", "named.ben.beta: 0 lies outside"),
        (PAIR + "theta = nan", "named.ben.theta: nan is not a finite"),
        (PAIR + 'theta = "high"', "named.ben.theta: give a number"),
        (PAIR + "theta = { mean = 1 }", "named.ben.theta: give a number"),
        (PAIR.replace("0.5", "1.5"), "named.ana.toward.ben: 1.5 lies outside the rho grid"),
        ("agents = 5\n" + PAIR, "need a group"),
        ("agents = 100000\n[groups.all]", "past the limit"),
        (PAIR + "[network]\nkind = 'cycle'\ndegree = 4", "degree has no effect"),
        (PAIR + "[network]\nedges = 'gone.csv'", "gone.csv"),
        (PAIR + "[witnesses]\nwatched = 80", "witnesses.watched"),
        (PAIR + "[menus.m]\noptions = [{}]", "menus.m.options"),
        (PAIR, "needs a menu"),
    ],
)
def test_a_bad_world_is_refused_by_name_and_place(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(st.InputError, match=r"bad|gone") as refusal:
        st.simulate(tmp_path / "bad.toml", tmp_path / "out")
    assert message in str(refusal.value)
    assert not (tmp_path / "out").exists()


def test_a_slip_in_a_name_is_not_taken_for_something_new():
    with pytest.raises(st.InputError, match='Did you mean "village"'):
        st.load_world("vilage")
    with pytest.raises(st.InputError, match='Did you mean "helpers"'):
        st.load_world("village", set={"groups.helper.share": 1})
