"""Exclusions, on tables as the experiment saves them. tests/browser has the experiment itself."""

import zipfile

import pandas as pd
import pytest

import socialtom as st
from socialtom import InputError
from socialtom.studies.raters.screening import SAVED_COLUMNS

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


def saved(rater, session, day, status, ratings, **more):
    """One result, as the experiment sends it."""
    own = {"rater": rater, "session": session, "started": f"2030-01-0{day}T10:00:00.000Z"}
    own |= {"status": status, "check_attempts": 1, "reloads": 0} | more
    rows = [
        own | {"scenario": "push", "probe": k, "measure": "help", "rating": rating, "seconds": k}
        for k, rating in enumerate(ratings, 1)
    ]
    return pd.DataFrame(rows or [own], columns=SAVED_COLUMNS)


@pytest.mark.parametrize("rules", [{}, {"unfinished": False}])
def test_someone_who_starts_again_elsewhere_is_counted_once(rules):
    visits = [
        saved("ana", "s1", 1, "unfinished", [90]),
        saved("ana", "s2", 2, "finished", [10, 20]),
    ]
    result = st.study(STUDY | {"exclusions": rules}, ratings=visits)
    assert list(result.predictions.human) == [10, 20]
    assert result.exclusions.to_numpy().tolist() == [["ana", "s1", "started again later"]]
    assert "1 rater kept. Left out: none. Of raters who came more than once, 1 " in result.summary()


@pytest.mark.parametrize(
    ("status", "reason"), [("failed_check", "failed the"), ("unfinished", "needed more than 2")]
)
def test_starting_again_does_not_undo_the_check(status, reason):
    visits = [
        saved("ana", "s1", 1, status, [], check_attempts=3),
        saved("ana", "s2", 2, "finished", [10, 20]),
        saved("ben", "s3", 2, "finished", [30, 40]),
    ]
    result = st.study(STUDY | {"exclusions": {"max_attempts": 2}}, ratings=visits)
    assert list(result.predictions.human) == [30, 40]
    assert f"1 rater kept. Left out: 1 {reason}" in result.summary()


def test_the_ratings_that_a_reload_sends_again_do_not_weigh_on_the_median_time():
    results = [saved("ana", "s1", 1, "unfinished", [10])]
    results.append(saved("ana", "s1", 1, "finished", [10, 20], reloads=1))
    result = st.study(STUDY | {"exclusions": {"min_seconds": 1.5}}, ratings=results)
    assert "1 rater kept. Left out: none. Of the raters kept, 1 reloaded" in result.summary()


def test_a_folder_gives_every_rating_in_it_once_and_names_what_it_skips(tmp_path):
    def text(number):
        return saved(f"p{number}", f"s{number}", 1, "finished", [2**number, 0]).to_csv(index=False)

    files = {
        "p0.csv": text(0),
        "jatos_results.txt": f"{text(1)}\n{text(2)}\n{text(0)}\n",
        "monday/lab/p3.csv": text(3),
        "unpacked/study_result_1/comp-result_1/data.txt": text(4),
        "unpacked/study_result_2/comp-result_2/data.txt": "",
        "unpacked/metadata.json": "{}",
        "paper.csv": "rater,scenario,probe,rating,measure\np6,push,1,64,help\n",
        "plan/design.json": "{}",
        "plan/simulated_ratings.csv": text(0).replace("0", "9"),
        "notes.txt": 'The "second\nday was hot.',
        "monday/people.csv": "rater,age\np3,30\n",
    }
    for name, held in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(held)
    with zipfile.ZipFile(tmp_path / "later.jrzip", "w") as archive:
        for number in 4, 5:
            archive.writestr(f"study_result_{number}/comp-result_{number}/data.txt", text(number))
    with pytest.warns(st.InferenceWarning) as said:
        result = st.study(STUDY, ratings=tmp_path)
    assert result.predictions.human[0] == pytest.approx(127 / 7)
    skipped = [str(w.message).partition(": ")[0] for w in said if "no ratings" in str(w.message)]
    assert skipped == [str(tmp_path / name) for name in ("notes.txt", "monday/people.csv")]

    (tmp_path / "cut.txt").write_text(text(0) + '"p9')
    with pytest.raises(InputError, match=r"cut\.txt, line 4"):
        st.study(STUDY, ratings=tmp_path)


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
