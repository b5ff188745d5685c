"""Exclusions, on tables as the experiment saves them. tests/browser has the experiment itself."""

import pandas as pd
import pytest

import socialtom as st
from socialtom import InputError
from socialtom.studies.screening import SAVED_COLUMNS

PUSH = {"name": "push", "map": "a p . . S", "actor": "R R", "partner": "R+R R", "probes": [1, 2]}
STUDY = {
    "scenarios": [PUSH],
    "measures": {"help": {"scale": [0, 100]}},
    "observer": {"rho": [-1, 1]},
}
SESSIONS = {  # rater, day, status, attempts, seconds, ratings
    "s1": ("ana", 2, "finished", 1, 3, [10, 20]),
    "s2": ("ana", 3, "finished", 1, 3, [99, 98]),
    "s3": ("ben", 1, "unfinished", 1, 3, [70]),
    "s4": ("cy", 1, "finished", 2, 3, [30, 40]),
    "s5": ("di", 1, "finished", 1, 0.2, [50, 50]),
}


@pytest.fixture
def folder(tmp_path):
    """As JATOS's archive of results unpacks, with one result exported twice."""
    for number, session in enumerate([*reversed(SESSIONS), "s1"]):
        rater, day, status, attempts, seconds, ratings = SESSIONS[session]
        own = {"rater": rater, "session": session, "started": f"2030-01-0{day}T10:00:00.000Z"}
        own |= {"status": status, "check_attempts": attempts, "seconds": seconds}
        own |= {"scenario": "push", "measure": "help"}
        rows = [own | {"probe": k, "rating": rating} for k, rating in enumerate(ratings, 1)]
        path = tmp_path / f"study_result_{number}" / f"comp-result_{number}" / "data.txt"
        path.parent.mkdir(parents=True)
        pd.DataFrame(rows, columns=SAVED_COLUMNS).to_csv(path, index=False)
    (tmp_path / "metadata.json").write_text("{}")
    return tmp_path


@pytest.mark.parametrize(
    ("rules", "left_out", "mean"),
    [
        ({}, {"ana", "ben"}, 30),
        ({"unfinished": False}, {"ana"}, 40),
        ({"max_attempts": 1, "min_seconds": 0.5}, {"ana", "ben", "cy", "di"}, 10),
        ({"constant": True}, {"ana", "ben", "di"}, 20),
        ({"raters": ["ana"]}, {"ana", "ben"}, 40),
    ],
)
def test_each_rule_leaves_out_whom_it_says(folder, rules, left_out, mean):
    result = st.study(STUDY | {"exclusions": rules}, ratings=folder)
    assert set(result.exclusions.rater) == left_out
    assert result.predictions.human[0] == mean


def test_a_rule_that_cannot_be_applied_or_leaves_nobody_is_refused(folder):
    table = pd.DataFrame({"rater": ["ana"], "push@1": [1], "push@2": [2]})
    for rules, ratings, message in [
        ({"raters": ["anna"]}, table, 'Did you mean "ana"'),
        ({"min_seconds": 1}, table, "needs the files that collect's experiment saves"),
        ({"min_seconds": 9}, folder, "no ratings are left.* 3 answered in a median of under 9 s"),
    ]:
        with pytest.raises(InputError, match=message):
            st.study(STUDY | {"exclusions": rules}, ratings=ratings)


@pytest.mark.parametrize(
    ("wording", "message"),
    [
        ({"checks": [{"question": "?", "options": ["a", "b"], "answer": "c"}]}, "not among"),
        ({"finish_url": "javascript:alert(1)"}, "finish_url"),
        ({"consent": " "}, "consent"),
    ],
)
def test_faulty_wording_is_refused(tmp_path, wording, message):
    with pytest.raises(InputError, match=message):
        st.collect(STUDY | {"collect": wording}, tmp_path / "site")
    assert not (tmp_path / "site").exists()


def test_an_experiment_without_consent_warns_and_never_replaces_other_files(tmp_path):
    (tmp_path / "index.html").write_text("my own page")
    with pytest.raises(InputError, match=r"holds index\.html"):
        st.collect(STUDY, tmp_path, overwrite=True)
    with pytest.warns(st.InferenceWarning, match="no collect.consent"):
        st.collect(STUDY, tmp_path / "site")
