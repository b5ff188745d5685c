import numpy as np
import pandas as pd
import pytest

from socialtom import InputError
from socialtom.studies.raters.screening import Exclusions, Screening
from socialtom.studies.raters.tables import Item, Questions, RatingsFile, read_ratings

ITEMS = [Item("door@2", "door", 2, "a"), Item("door@4", "door", 4, "a"), Item("007", "007", 3, "b")]
SCALES = {"help": (1, 7), "tree": (1, 7)}
HELP = [[1, 2.5, 3], [4, np.nan, 6]]
LONG = """rater,scenario,probe,measure,rating
p,door,2,help,1
p,door,4,help,2.5
p,007,,help,3
q,Door,2,help,4
q,door,4,help,NA
q,007,3,help,6
q,007,3,tree,7
"""
LAYOUTS = {
    "long": (LONG, {}),
    "by measure": (
        "Pilot, May\n\nID;Scenario;Probe;Q1;Tree;rt\np;door;2;1;;9\np;door;4;2,5;;9\np;007;3;3;;9\n"
        "q;door;2;4;;9\nq;007;3;6;7;9\n",
        {"columns": {"rater": "ID", "help": "Q1"}},
    ),
    "by rater": (
        "scenario,probe,measure,p,q\ndoor,2,help,1,4\ndoor,4,help,2.5,\n007,3,help,3,6\n007,3,tree,,7",
        {"raters": ["p", "q"]},
    ),
    "wide": (
        "age,Door_2_help,door@4 help,007 help,Q9\n30,1,2.5,3,\n41,4,,6,7\n",
        {"columns": {"007 tree": "Q9"}},
    ),
    "wide with a measure column": (
        "rater,measure,door@2,door@4,007\np,help,1,2.5,3\nq,help,4,,6\nq,tree,,,7\n",
        {},
    ),
}


def ratings_of(source, scales, **layout):
    questions = Questions(ITEMS, dict.fromkeys(scales, ITEMS), scales)
    return read_ratings(source, questions, RatingsFile(**layout), Screening(Exclusions(), "study"))


def read(tmp_path, text, **options):
    (tmp_path / "ratings.csv").write_text(text, encoding="utf-8")
    return ratings_of(tmp_path / "ratings.csv", SCALES, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_ratings(tmp_path, layout):
    helping, tree = read(tmp_path, LAYOUTS[layout][0], **LAYOUTS[layout][1])
    np.testing.assert_array_equal(helping.values, HELP)
    np.testing.assert_array_equal(tree.mean, [np.nan, np.nan, 7])
    assert helping.groups == ("a", "a", "b")


def test_dataframes_and_workbooks_are_read(tmp_path):
    frame = pd.DataFrame(HELP, columns=["door@2", "door@4", "007"])
    frame.to_excel(tmp_path / "ratings.xlsx", index=False)
    for source in (frame, tmp_path / "ratings.xlsx"):
        np.testing.assert_array_equal(ratings_of(source, {"help": (1, 7)})[0].values, HELP)


def test_the_extra_headers_of_qualtrics_are_no_raters(tmp_path):
    text = (
        "ResponseId,Q4_1\nResponse ID,How kind was it?\n"
        '"{""ImportId"":""_recordId""}","{""ImportId"":""QID4_1""}"\nR_a,7\nR_b,4\n'
    )
    helping, _ = read(tmp_path, text, columns={"rater": "ResponseId", "door@2 help": "Q4_1"})
    assert helping.values[:, 0].tolist() == [7, 4]


def test_a_row_of_means_under_unnamed_raters_is_refused():
    frame = pd.DataFrame({"subject": ["p", "q", "Mean:"], "door@2": [1, 3, 2]})
    with pytest.raises(InputError, match=r'row 3.*"Mean:" is not a rater'):
        ratings_of(frame, {"help": (1, 7)})


def test_a_numbered_scenario_is_found_as_pandas_saves_it(tmp_path):
    helping, _ = read(tmp_path, LONG.replace(",007,", ",007.0,"))
    assert list(helping.mean) == [2.5, 2.5, 4.5]


def test_rows_without_raters_give_means_and_no_ceiling(tmp_path):
    helping, _ = read(tmp_path, LONG.replace("rater", "note"))
    assert list(helping.mean) == [2.5, 2.5, 4.5]
    assert np.isnan(helping.reliability())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p,door,2", "p,dor,2", 'line 2, column "scenario": "dor" is not a .* mean "door"'),
        ("p,door,4", "p,door,5", 'line 3, column "probe": "5" is not a probe of "door"'),
        ("p,door,4", "p,door,", 'line 3, column "probe"'),
        ("help,6", "help,-99", 'line 7, column "rating": "-99" is off the scale'),
        ("q,007,3,tree", "Mean,007,3,tree", '"Mean" is not a rater'),
        ("measure", "question", 'no column "measure"'),
        ("rating", "answer", 'no column "rating"'),
    ],
)
def test_a_rating_that_cannot_be_placed_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, LONG.replace(old, new))
