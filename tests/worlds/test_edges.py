import networkx as nx
import pandas as pd
import pytest

from socialtom import InputError
from socialtom.worlds.edges import read_edges

LIST = "Relation;Source;Target;Weight\nlikes;007;NA;0,5\nlikes;NA;007;-1\nhelps;007;NA;1\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "ties.csv").write_text(text, "utf-8")
        return read_edges(tmp_path / "ties.csv", **options).to_numpy().tolist()

    return read


def test_one_relation_is_read_without_its_repeats_and_its_empty_diagonal(read):
    text = LIST + "likes;NA;007;-1\nlikes;NA;NA;0\n"
    assert read(text, relation="likes") == [["007", "NA", 0.5], ["NA", "007", -1]]


@pytest.mark.parametrize(
    ("extra", "relation", "message"),
    [
        ("", None, r"holds 2 relations \(likes, helps\)"),
        ("", "like", 'Did you mean "likes"'),
        ("likes;007;NA;1", "likes", "line 5.*another weight on line 2"),
        ("helps;NA;NA;1", "helps", 'line 5.*"NA" is also the source'),
        ("helps;O'Neil;NA;1\nhelps;NA;O\u2019Neil;1", "helps", 'line 6.* also appears as "O.Neil"'),
        ("helps;7;NA;1\nhelps;7.0;007;1", "helps", 'line 6.*"7.0" also appears as "7"'),
        ('helps;"N\nA";007;1', "helps", 'line 5, column "Source".* a line break'),
        ("helps;NA;007;+", "helps", 'line 5, column "Weight"'),
    ],
)
def test_a_bad_edge_list_is_refused_by_place(read, extra, relation, message):
    with pytest.raises(InputError, match=message):
        read(LIST + extra, relation=relation)


@pytest.mark.parametrize(
    "text",
    [
        "1,2,5,1500000000\n2,3,-3,1500000100\n",
        "% asym signed\n% 2 3 3\n1 2 5\n2  3 -3 \n",
        "# Directed graph\n# FromNodeId\tToNodeId\tSign\n1\t2\t5\n# more\n2\t3\t-3\n",
        "# source target weight\n1 2 5\n2 3 -3\n",
        "source_id;target_id;weights;type\n1;2;5;Directed\n2;3;-3;friend\n",
    ],
)
def test_no_tie_is_lost_to_a_missing_header_or_a_comment(read, text):
    assert read(text) == [["1", "2", 5], ["2", "3", -3]]


def test_undirected_ties_go_both_ways(read):
    text = "Source,Target,Type,Weight\na,b,Undirected,2\nb,c,Directed,-1\n"
    assert read(text) == [["a", "b", 2], ["b", "a", 2], ["b", "c", -1]]
    assert read("% sym signed\na b 2\n") == [["a", "b", 2], ["b", "a", 2]]
    with pytest.raises(InputError, match=r"line 4.*another weight on line 2"):
        read(text + "b,a,Directed,1\n")


def test_graphs_and_frames_go_in():
    both_ways = [["0", "1", 1], ["1", "0", 1]]
    assert read_edges(nx.path_graph(2)).to_numpy().tolist() == both_ways
    signed = nx.DiGraph([("a", "b", {"sign": -1})])
    assert read_edges(signed, columns={"weight": "sign"}).to_numpy().tolist() == [["a", "b", -1]]
    with pytest.raises(InputError, match='graph: has no column "weight"'):
        read_edges(signed)
    frame = pd.DataFrame({"i": [0, 1], "j": [1, 0], "weight": 1})
    assert read_edges(frame, columns={"source": "i", "target": "j"}).values.tolist() == both_ways


def test_the_monastery_has_its_published_counts(shared):
    weight = read_edges(shared / "data/batagelj2003/monastery.csv", relation="liking")["weight"]
    assert ((weight > 0).sum(), (weight < 0).sum()) == (56, 47)
