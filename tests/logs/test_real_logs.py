"""Choice logs as laboratories keep them."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import socialtom as st
from socialtom import InferenceWarning, InputError
from socialtom.files import sheets
from socialtom.inference import blocks
from socialtom.logs.levels import check_levels

WIDE = "actor_payoff_1,partner_payoff_1,actor_payoff_2,partner_payoff_2,chosen"


@pytest.fixture
def long():
    return pd.DataFrame(
        {
            "event": [1, 1, 2, 2, 3, 3],
            "actor": ["ana", "ana", "ben", "ben", "ana", "ana"],
            "partner": ["ben", "ben", "ana", "ana", "cy", "cy"],
            "actor_payoff": [0, -1, 0, -2, 0, -3],
            "partner_payoff": [0, 3, 0, 4, 0, 5],
            "chosen": [0, 1, 1, 0, 0, 1],
        }
    )


@pytest.fixture
def saved(tmp_path):
    def save(text, name="log.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


def column(log, name):
    return log.table()[name].to_pylist()


def test_other_columns_are_kept_with_an_entry_for_each_option(long):
    log = st.read_log(
        long.assign(
            effort=["0", "2,5", "NA", "", "0", "4"],
            shown=["Yes", "Yes", "no", "no", None, None],
            frame=["gain", "gain", "NA", "NA", "", "3"],
            state="Ohio",
        )
    )
    assert log.extras == log.unused == ("effort", "shown", "frame", "state_")
    assert column(log, "effort") == [[0, 2.5], [None, None], [0, 4]]
    assert column(log, "shown") == [[True, True], [False, False], [None, None]]
    assert column(log, "frame") == [["gain", "gain"], ["NA", "NA"], [None, "3"]]
    assert column(log, log.extra("state")) == [["Ohio"] * 2] * 3
    assert column(log.by("ben"), "shown") == [[False, False]]
    assert log.until(-1).table().schema == log.schema
    assert st.read_log(log.to_choices()).table() == log.table()
    assert pickle.loads(pickle.dumps(log)).table() == log.table()
    with pytest.raises(InputError, match='Did you mean "effort"'):
        log.extra("efort")


def test_no_unused_column_causes_an_error_or_changes_the_result(long, saved, monkeypatch):
    awkward = long.assign(
        a=[{"k": 1}, b"\xff", 10**400, [1, [2]], None, np.inf],
        b=1j,
        c=pd.Categorical([1, "x"] * 3),
        d=pd.cut(range(6), 2),
        e=["#REF!", "\x00", "1,234", "1.234", "1e999", ""],
        scene=np.inf,
        actor_payoff_total=7,
    )
    expected = st.infer(long, beta=1).edges
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 1)
    monkeypatch.setattr(blocks, "HELD_BYTES", 0)  # so that the log is spilled to disk
    path = saved(long.assign(x="<p>" * 100_000, X=1).to_csv().replace(",X", ",x"))
    for source in (awkward, path):
        pd.testing.assert_frame_equal(st.infer(source, beta=1).edges, expected)


def test_a_column_that_would_outgrow_memory_is_left_out_and_named(long, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BYTES", 1000)
    log = st.read_log(long.assign(page="x" * 500, rt=1))
    assert log.extras == ("rt",)
    assert log.notes == ('These columns are too large to keep: "page".',)


def test_wide_columns_with_a_label_belong_to_their_options(saved):
    header = f"actor,{WIDE},effort_1,effort_2,Q1,Q2,Q3,actor_payoff,actor_payoff_total"
    log = st.read_log(saved(f"{header}\nana,9,1,7,6,2,0,4,a,b,c,7,70"))
    assert log.extras == ("effort", "Q1", "Q2", "Q3", "actor_payoff_", "actor_payoff_total")
    assert (column(log, "effort"), column(log, "Q2")) == ([[0, 4]], [["b", "b"]])

    frame = pd.DataFrame(
        {"Me A": [1, None], "Me B": 2, "Me C": 3, "You A": [0, None], "You B": 0, "You C": 0}
        | {"Cost A": 4, "Cost B": 5, "Cost C": 6, "data": 0, "chosen": "B"}
    )
    log = st.read_log(frame, columns={"actor_payoff": "Me *", "partner_payoff": "You *"})
    assert (log.extras, column(log, "Cost")) == (("Cost", "data"), [[4, 5, 6], [5, 6]])


def test_missed_trials_are_counted_and_skipped(long, saved):
    rows = "".join(f"ana,9,1,7,6,{cell}\n" for cell in ["2", "null", "NA", "", "1"])
    log = st.read_log(saved(f"actor,{WIDE}\n{rows}"))
    assert column(log, "chosen") == [1, 0]
    assert "3 rows without a choice were skipped." in log.notes
    assert log.place(1).endswith("log.csv, line 6")

    log = st.read_log(long.assign(chosen=[None, 1, None, None, 0, 1]))
    assert (column(log, "event"), column(log, "chosen")) == (["1", "3"], [1, 1])
    assert log.notes == ("2 rows without a choice were skipped.",)
    with pytest.raises(InputError, match="only rows without a choice"):
        st.read_log(long.assign(chosen=None))


def test_an_option_called_none_is_not_a_missed_trial(saved):
    header = WIDE.replace("_1", "_all").replace("_2", "_none")
    assert column(st.read_log(saved(f"{header}\n0,9,9,0,none\n0,9,9,0,\n")), "chosen") == [1]


def test_events_may_restart_for_each_actor(long):
    log = st.read_log(long.assign(event=[1, 1, 1, 1, 2, 2]))
    assert column(log, "event") == ["ana:1", "ben:1", "ana:2"]
    assert log.table().drop_columns("event") == st.read_log(long).table().drop_columns("event")


def test_rows_are_put_in_the_order_of_their_steps_and_keep_their_lines(long, saved):
    days = np.repeat(["2024-05-03", "2024-05-01", "2024-05-03"], 2)
    log = st.read_log(saved(long.assign(step=days, rt=range(6)).to_csv(index=False)))
    assert (column(log, "event"), column(log, "step")) == (["2", "1", "3"], [0, 1, 1])
    assert column(log, "rt") == [[2, 3], [0, 1], [4, 5]]
    assert log.place(0, option=1).endswith("line 5")
    assert log.by("ana").place(1) == log.place("3") == f"{log.name}, line 6"
    assert log.timed and not st.read_log(long).timed
    assert "step" not in st.read_log(long).by("ana").to_choices()


@pytest.mark.parametrize(
    "given",
    [
        {"seen": ["yes", "no", "yes"]},
        {"Seen": [1, None, 1]},
        {"witnesses": ["public", "private", "Public"]},
        {"witnessed": [True, False, True]},
    ],
)
def test_an_unnamed_audience_is_a_flag_and_no_agent(long, given):
    log = st.read_log(long.assign(**{name: np.repeat(cells, 2) for name, cells in given.items()}))
    assert column(log, "seen") == [[True, True], [False, False], [True, True]]
    assert (log.agents, log.extras, log.unused) == (("ana", "ben", "cy"), ("seen",), ())


@pytest.mark.parametrize("header", ["witness", "Witneses", "witness_ids", "whitnesses"])
def test_a_near_miss_of_a_header_is_read_and_noted(long, header):
    log = st.read_log(long.assign(**{header: "dee"}))
    assert column(log, "witnesses") == [["dee"]] * 3
    assert log.notes == (f'The column "{header}" was read as "witnesses".',)
    assert st.read_log(long.assign(**{header: "dee"}), columns={"witnesses": ""}).unused == (
        header,
    )


def test_other_words_are_not_near_misses(long):
    others = ["n_witnesses", "witness_count", "seed", "stem", "chance", "partner_age"]
    assert st.read_log(long.assign(**dict.fromkeys(others, 2))).unused == tuple(others)


def test_doubtful_names_are_named_by_their_line(long):
    with pytest.warns(InferenceWarning, match=r'"NA" \(row 5\) in the column "partner"'):
        assert "NA" in st.read_log(long.replace("cy", "NA")).agents
    with pytest.warns(InferenceWarning, match=r'"ben" \(row 3\) and "Ben" \(row 5\) differ only'):
        st.read_log(long.replace("cy", "Ben"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert st.read_log(long.replace("ben", "NA")).notes == ()


def test_a_condition_has_one_spelling_for_each_level_and_no_missing_one(long):
    with pytest.raises(InputError) as refusal:
        st.infer(long.assign(frame=np.repeat(["Give", "give", "NA"], 2)), by="frame")
    case, missing = sorted(str(refusal.value).splitlines())
    assert 'row 3, column "frame": "give" differs from "Give" only in case' in case
    assert 'row 5, column "frame": "NA" marks a missing value' in missing
    check_levels(pa.array(["None", "low", "high"]), "fine", str)


def test_without_a_partner_everyone_faces_one_other(long):
    log = st.read_log(long.drop(columns="partner").replace("ben", "other"))
    assert column(log, "partner") == ["other_"] * 3


def test_people_under_another_header_are_never_pooled_in_silence(long):
    renamed = long.rename(columns={"actor": "Subject ID"})
    with pytest.raises(InputError, match=r"seems to name 2 people\. Map it as actor=Subject ID"):
        st.read_log(renamed)
    assert len(set(column(st.read_log(renamed, columns={"actor": ""}), "actor"))) == 1
    renamed = long.rename(columns={"partner": "Recipient"})
    with pytest.warns(InferenceWarning, match="map it as partner=Recipient"):
        st.read_log(renamed)
    with pytest.raises(InputError, match="names people who act"):
        st.read_log(renamed.replace("cy", "ben"))


def test_each_file_is_one_participant(saved, tmp_path):
    first = saved(f"event,{WIDE},rt\n1,9,1,7,6,2,0.5\n2,9,1,4,6,1,0.7", "data/p1.csv")
    second = saved(
        f"event,{WIDE}\n1,9,1,7.5,6,1".replace(",", ";").replace(".", ","), "data/p2.csv"
    )
    for name in ("p1.log", "README.txt", "~$p1.xlsx"):
        saved("not a table", f"data/{name}")
    for source in (tmp_path / "data", [first, second]):
        log = st.read_log(source)
        assert column(log, "event") == ["p1:1", "p1:2", "p2:1"]
        assert column(log, "actor_payoff")[2] == [9, 7.5]
        assert column(log, "rt") == [[0.5, 0.5], [0.7, 0.7], [None, None]]
        assert (log.unused, log.place(2)) == (("rt",), f"{second}, line 2")
    for _ in range(2):  # the results beside the data are not taken for data
        found = st.infer(first.parent, first.parent, beta=1, draw=False, overwrite=True)
        assert list(found.edges["actor"]) == ["p1", "p2"]
    assert st.read_log([first, saved(first.read_text(), "more/p1.csv")]).agents[0] == "data/p1"

    with pytest.raises(InputError, match="have one name"):
        st.read_log([first, first])
    with pytest.raises(InputError, match=r'p3.csv: has no column "chosen"'):
        st.read_log([first, saved("x,y\n1,a", "p3.csv")])
    with pytest.raises(InputError, match=r'p3.csv, line 2, column "actor_payoff_1"'):
        st.read_log([first, saved(f"event,{WIDE}\n1,x,1,7,6,1", "p3.csv")])


def test_subjects_who_recur_in_sessions_get_a_hint_and_can_be_told_apart(saved):
    paths = [saved(f"actor,partner,{WIDE}\n1,2,9,1,7,6,2\n2,1,9,1,7,6,2", f"{d}.csv") for d in "ab"]
    with pytest.warns(InferenceWarning, match=r"2 actors appear in more .* actor=file\+actor"):
        assert st.read_log(paths).agents == ("1", "2")
    with pytest.warns(InferenceWarning, match=r"partner=file\+partner"):
        st.read_log(paths, columns={"actor": "file+actor"})
    log = st.read_log(paths, columns={"actor": "file+actor", "partner": ["file", "partner"]})
    assert log.agents == ("a/1", "a/2", "b/1", "b/2")


def test_menus_need_no_choice(long, saved):
    log = st.read_log(long.drop(columns="chosen"), menus=True)
    assert log.table().drop_columns("chosen") == st.read_log(long).table().drop_columns("chosen")
    wide = saved(WIDE.removesuffix(",chosen") + "\n9,1,7,6\n")
    log = st.read_log(wide, columns={"chosen": "Response"}, menus=True)
    assert column(log, "partner_payoff") == [[1, 6]]
    with pytest.raises(InputError, match=r'no column "chosen".*give a game file'):
        st.read_log(wide)
