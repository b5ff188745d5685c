"""Tables with a row for each decision, and the exports of the programs that save them."""

import json
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import InputError
from socialtom.cli import main

GAME = {
    "choice": "sent",
    "options": {"low": 0, "high": "endowment", "n": 3},
    "actor_payoff": "endowment - option",
    "partner_payoff": "3 * option",
}
SPLITS = {"actor_payoff": "Me*", "partner_payoff": "You*"}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="log.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


def rows(log, *names):
    return [tuple(row.values()) for row in log.table().select(list(names)).to_pylist()]


def outcomes(log):
    """Who chose, and what the choice gave each."""
    table = rows(log, "actor", "actor_payoff", "partner_payoff", "chosen")
    return [(actor, own[chosen], other[chosen]) for actor, own, other, chosen in table]


def test_a_game_gives_each_row_its_menu(saved):
    path = saved(
        "session,subject,receiver,round,endowment,sent,observed,rt\n"
        "mon,1,2.0,2,20,9,1,5\nmon,2,1.0,1,10,10,0,6\ntue,1,,1,10,,0,7\ntue,1,2.0,3,0,0,0,8\n"
    )
    people = {"actor": ["session", "subject"], "partner": ["session", "receiver"]}
    more = {"step": "round", "seen": "observed", "features": {"share": "option / endowment"}}
    log = st.read_log(path, game=GAME | people | more)
    assert rows(log, "actor", "partner", "actor_payoff", "partner_payoff", "chosen", "seen") == [
        ("mon/2", "mon/1", [10, 5, 0], [0, 15, 30], 2, [False] * 3),
        ("mon/1", "mon/2", [20, 10, 0], [0, 30, 60], 1, [True] * 3),
    ]
    assert rows(log, "option", "share")[0] == ([0, 5, 10], [0, 0.5, 1])
    assert log.notes == (
        "1 row without a choice was skipped.",
        "1 choice lay between options, and counted as the nearest.",
        "1 row with a single option was skipped.",
    )
    assert log.unused == ("share", "rt")
    assert log.place(0).endswith("line 3")


def test_choices_half_way_are_rounded_up_as_often_as_down():
    table = pd.DataFrame({"endowment": 20, "sent": range(1, 20, 2)})
    given = [other for *_, other in outcomes(st.read_log(table, game="dictator"))]
    assert np.mean(given) == table["sent"].mean()


def test_options_are_listed_or_spaced():
    table = pd.DataFrame({"endowment": [2, 3], "sent": [2, 0]})
    log = st.read_log(table, game=GAME | {"options": {"high": "endowment", "spacing": 1}})
    assert rows(log, "option", "chosen") == [([0, 1, 2], 2), ([0, 1, 2, 3], 0)]
    log = st.read_log(table, game=GAME | {"options": ["endowment", 0]})
    assert rows(log, "option", "chosen") == [([2, 0], 0), ([3, 0], 1)]


@pytest.mark.parametrize(
    ("game", "row", "payoffs"),
    [
        ("dictator", {"endowment": 10, "sent": 3}, (7, 3)),
        ("trust", {"endowment": 10, "sent": 4, "returned": 5}, (7, 11)),
        ("ultimatum", {"endowment": 10, "offer": 3, "accepted": True}, (3, 7)),
        ("ultimatum", {"endowment": 10, "offer": 3, "accepted": "Reject"}, (0, 0)),
        ("budget_line", {"max_self": 50, "max_other": 100, "to_other": 30}, (35, 30)),
    ],
)
def test_the_bundled_games_pay_as_worked_by_hand(game, row, payoffs):
    log = st.read_log(pd.DataFrame([row | {"actor": "ana"}]), game=game)
    assert outcomes(log)[0][1:] == pytest.approx(payoffs)
    assert game in list(st.bundled_games()["game"])


def test_a_mapping_fits_a_game_to_other_headers_or_a_constant():
    table = pd.DataFrame({"Who": ["a", "b"], "Gave": [3, -99], "event": "decision"})
    columns = {"actor": "Who", "sent": "Gave", "endowment": "10"}
    with pytest.raises(InputError, match=r'row 2, column "Gave": "-99" is outside .* 0 to 10'):
        st.read_log(table, game="dictator", columns=columns)
    game = GAME | {"missing": [-99], "options": [0, 3]}
    assert outcomes(st.read_log(table, game=game, columns=columns)) == [("a", 7, 9)]
    menus = st.read_log(table.drop(columns="Gave"), game=game, columns=columns, menus=True)
    assert rows(menus, "event", "actor_payoff") == [("1", [10, 7]), ("2", [10, 7])]
    with pytest.raises(InputError, match='Did you mean "endowment"'):
        st.read_log(table, game="dictator", columns={"endowmnt": "10"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"choise": "sent"}, 'unknown key "choise". Did you mean "choice"'),
        ({"choice": None}, "give either choice"),
        ({"options": {"high": 5, "n": 1}}, r"options\.n: "),
        ({"options": {"high": 5}}, "options: give either n"),
        ({"options": {"high": "option", "n": 3}}, r'options\.high: .* cannot use "option"'),
        ({"options": [1]}, "options: give low, high and n, or a list"),
        ({"options": {"low": 20, "high": "endowment", "n": 3}}, "row 1: .* 20 to 10, downward"),
        ({"options": {"high": 1e12, "spacing": 1}}, "row 1: .* more than 1,001"),
        ({"actor_payoff": "open('x')"}, "actor_payoff: "),
        ({"actor_payoff": "endowmnt - option"}, 'no column "endowmnt".*Did you mean "endowment"'),
        ({"actor_payoff": "log(option)"}, "row 1: the actor_payoff .* -inf with option = 0"),
        ({"actor_payoff": "sent", "partner_payoff": 1}, 'no payoff uses "option"'),
        ({"actor_payoff": "option * rate"}, 'row 1, column "rate": the cell is empty'),
        ({"choice": "key"}, 'row 1, column "key": "f" is not a number.*codes'),
        ({"where": "endowment > 10"}, "only rows outside"),
    ],
)
def test_a_bad_game_is_refused_by_key_or_row(change, message):
    table = pd.DataFrame({"endowment": [10], "sent": 5, "rate": None, "key": "f"})
    with pytest.raises(InputError, match=message):
        st.read_log(table, game=GAME | change)


@pytest.mark.parametrize(
    ("header", "columns"), [("Sent", {}), ("player.sent", {}), ("gave", {"sent": "gave"})]
)
def test_a_payoff_of_the_choice_alone_is_refused(header, columns):
    table = pd.DataFrame({"endowment": [10], header: 5, "total": 12})
    with pytest.raises(InputError, match=r'actor_payoff: .* names "sent", .* and not "option"'):
        st.read_log(table, game=GAME | {"actor_payoff": "endowment - sent"}, columns=columns)
    pooled = GAME | {"partner_payoff": "total - sent + option"}
    log = st.read_log(table, game=pooled, columns=columns)
    assert rows(log, "partner_payoff") == [([7, 12, 17],)]


@pytest.mark.parametrize(("endowment", "sent"), [(100, -1), (100, 101), (10_000, -99), (1, -0.1)])
def test_a_code_for_a_missed_trial_is_not_rounded_to_an_option(endowment, sent):
    table = pd.DataFrame({"endowment": endowment, "sent": [endowment * 1.00004, sent]})
    with pytest.raises(InputError, match=r"row 2.* is outside .* list it under missing"):
        st.read_log(table, game=GAME)
    assert rows(st.read_log(table, game=GAME | {"missing": [sent]}), "chosen") == [(2,)]


def test_payoffs_are_those_of_exact_arithmetic():
    tenths = np.random.default_rng(0).integers(1, 1000, (200, 2))
    table = pd.DataFrame(tenths / 10, columns=["mine", "theirs"]).assign(sent=0)
    game = GAME | {"options": {"high": "theirs", "n": 11}, "partner_payoff": "option"}
    game["actor_payoff"] = "mine - option * mine / theirs"
    game["features"] = {"is_third": "option == 0.1 * theirs * 3", "root": "sqrt(theirs - option)"}
    found = rows(st.read_log(table, game=game), "actor_payoff", "partner_payoff", "is_third")
    for (mine, theirs), (own, other, is_third) in zip(tenths.tolist(), found, strict=True):
        assert own == [float(Fraction(mine * (10 - k), 100)) for k in range(11)]
        assert other == [float(Fraction(theirs * k, 100)) for k in range(11)]
        assert is_third == [k == 3 for k in range(11)]
    for text, value in {"1 / 3": 1 / 3, "1e-30 * 3": 3 * 1e-30, "1 + 1e-12": 1 + 1e-12}.items():
        log = st.read_log(table[:1], game=game | {"actor_payoff": text})
        assert outcomes(log)[0][1] == pytest.approx(value, rel=1e-15, abs=0)


def test_amounts_of_money_are_read_and_their_units_compared():
    table = pd.DataFrame({"endowment": ["$10.00", "$20.00"], "sent": ["$5.00", "$0.00"]})
    log = st.read_log(table, game=GAME | {"where": {"endowment": [10, 20]}})
    assert [each[1:] for each in outcomes(log)] == [(5, 15), (20, 0)]
    assert rows(log, "endowment")[0] == ([10] * 3,)
    with pytest.warns(st.InferenceWarning, match="different units"):
        st.read_log(table.assign(sent="5 cents"), game=GAME)
    with pytest.raises(InputError, match=r'"\$5" has a unit'):
        st.read_log(table.assign(sent=["$5", "5"]), game=GAME)


def test_a_row_of_totals_is_no_decision():
    table = pd.DataFrame({"actor": ["a", "b", "Total"], "endowment": [9, 9, 18], "sent": [1, 2, 3]})
    with pytest.raises(InputError, match='row 3: "Total" is not a person'):
        st.read_log(table, game="dictator")


def test_otree_is_read_from_one_app_or_from_all():
    people = pd.DataFrame({"participant.code": list("abcd"), "session.code": "s"})
    groups, sent = {1: [1, 1, 2, 2], 2: [1, 2, 1, 2]}, {1: [5, 5, 0, 0], 2: [10, None, 10, None]}
    places = {1: [1, 2, 1, 2], 2: [1, 1, 2, 2]}
    rounds = {
        n: pd.DataFrame(
            {"player.id_in_group": places[n], "group.id_in_subsession": groups[n]}
            | {"group.sent": sent[n], "subsession.round_number": n}
        )
        for n in (1, 2)
    }
    one_app = pd.concat([people.join(each) for each in rounds.values()])
    all_apps = people.join([each.add_prefix(f"give.{n}.") for n, each in rounds.items()])
    all_apps["survey.1.player.age"] = [20, 21, 22, 23]
    game = GAME | {"actor": "participant.code", "step": "round_number", "where": "id_in_group == 1"}
    game["group"] = ["session.code", "round_number", "id_in_subsession"]
    for table in (one_app, all_apps):
        log = st.read_log(table, game=game, columns={"endowment": 10})
        assert rows(log, "step", "actor", "partner", "chosen") == [
            (1, "a", "b", 1),
            (1, "c", "d", 0),
            (2, "a", "c", 2),
        ]
    assert rows(log, log.extra("age"))[1] == ([22] * 3,)
    with pytest.raises(InputError, match="has more rows for some members than others"):
        st.read_log(one_app, game=game | {"group": "id_in_subsession"}, columns={"endowment": 10})

    twice = all_apps.join(rounds[1].add_prefix("practice.1."))
    with pytest.raises(InputError, match="give and practice could each be the table"):
        st.read_log(twice, game=game, columns={"endowment": 10})
    named = st.read_log(twice, game=game, columns={"endowment": 10, "sent": "give.group.sent"})
    assert outcomes(named) == outcomes(log)


def ztree(session):
    lines = []
    for period, picks in [(1, "21"), (2, "2-")]:
        lines += ["globals Period NumPeriods", f"globals {period} 2"]
        lines += ["subjects Period Subject Other Me1 You1 Me2 You2 Pick"]
        lines += [f"subjects {period} {n} {3 - n} 9 1 7 {period} {picks[n - 1]}" for n in (1, 2)]
    return "".join(f"{session} 1 {line} \r\n" for line in lines).replace(" ", "\t")


def test_ztree_is_read_from_its_subjects_table(saved, tmp_path):
    columns = SPLITS | {"actor": "Subject", "partner": "Other", "chosen": "Pick", "step": "Period"}
    path = saved(ztree("240301_0900"), "240301_0900.xls")
    cells = [line.split("\t") for line in ztree("240301_0900").splitlines()]
    padded = [row + [""] * (12 - len(row)) for row in cells]
    pd.DataFrame(padded).to_excel(tmp_path / "z.xlsx", header=False, index=False)
    for source in (path, tmp_path / "z.xlsx"):
        log = st.read_log(source, columns=columns)
        assert outcomes(log) == [("1", 7, 1), ("2", 9, 1), ("1", 7, 2)]
        assert log.place(2).endswith(" 9")

    both = [path, saved(ztree("240302_0900"), "240302_0900.xls")]
    with pytest.raises(InputError, match=r"actor=session\+Subject"):
        st.read_log(both, columns=columns)
    columns |= {"actor": "session+Subject", "partner": "session+Other"}
    assert len(st.read_log(both, columns=columns).agents) == 4


@pytest.mark.parametrize("ids", ['"{""ImportId"":""status""}",,,\n', ""])
def test_qualtrics_has_a_column_for_each_question(saved, ids):
    header = f'Status,ResponseId,Q1,Q2\nResponse Type,Response ID,"Of 10,\nsend:",Of 20\n{ids}'
    text = header + "Survey Preview,R_0,0,0\nIP Address,R_a,5,20\nIP Address,R_b,,0\n"
    questions = {"Q1": {"endowment": 10, "seen": True}, "Q2": {"endowment": 20, "seen": False}}
    game = GAME | {"choice": None, "questions": questions, "actor": "ResponseId"}
    log = st.read_log(saved(text), game=game)
    assert outcomes(log) == [("R_a", 5, 15), ("R_a", 0, 60), ("R_b", 20, 0)]
    assert rows(log, "question", "seen")[0] == (["Q1"] * 3, [True] * 3)
    assert "skipped 1 preview" in log.notes[0]
    with pytest.raises(InputError, match='column "Q2": "25" is outside'):
        st.read_log(saved(text.replace(",5,20", ",5,25")), game=game)


def test_jspsych_is_read_from_csv_and_json_without_its_other_trials(saved):
    trials = [
        {"trial_type": "instructions", "response": 0, "stimulus": '<p class="a">Hi,\nyou</p>'},
        {"trial_type": "button", "response": 1, "Me0": 9, "You0": 1, "Me1": 7, "You1": 6},
        {"trial_type": "button", "response": None, "Me0": 9, "You0": 1, "Me1": 4, "You1": 6},
        {"trial_type": "survey-text", "response": {"Q0": "5"}, "endowment": 10},
    ]
    trials = [trial | {"trial_index": n} for n, trial in enumerate(trials)]
    as_csv = pd.DataFrame([t | {"response": json.dumps(t["response"])} for t in trials])
    for path in (saved(json.dumps(trials), "p1.json"), saved(as_csv.to_csv(index=False), "p1.csv")):
        log = st.read_log(path, columns=SPLITS | {"chosen": "response"})
        assert outcomes(log) == [("p1", 7, 6)]
        assert "3 rows without a choice were skipped." in log.notes
        game = GAME | {"choice": "response.Q0", "where": {"trial_type": ["survey-text"]}}
        assert outcomes(st.read_log(path, game=game)) == [("p1", 5, 15)]


def test_psychopy_is_read_by_its_keys(saved):
    path = saved(
        "\ufeffendowment,trials.thisN,key_resp.keys,intro.keys,participant,\n"
        ",,,space,007,\n10,0,left,,007,\n10,1,None,,007,\n20,2,['right'],,007,\n"
    )
    game = GAME | {"actor": "participant", "choice": "key_resp.keys", "options": [0, 5]}
    log = st.read_log(path, game=game | {"codes": {"left": 0, "right": 5}})
    assert outcomes(log) == [("007", 10, 0), ("007", 15, 15)]


def test_the_commands_take_a_game_and_several_files(saved, tmp_path, monkeypatch, capsys):
    def command(*words):
        monkeypatch.setattr(sys, "argv", ["socialtom", *map(str, words)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code or 0

    assert command("games", "dictator") == 0
    game = saved(capsys.readouterr().out, "game.toml")
    paths = [saved("endowment,sent\n" + f"10,{n}\n" * 4, f"gave{n}.csv") for n in (0, 10)]
    options = ["--beta", 1, "--no-draw", "--out", tmp_path / "out"]
    assert command("infer", *paths, "--game", game, *options) == 0
    rho = pd.read_csv(tmp_path / "out/edges.csv", index_col="actor")["rho_mean"]
    assert rho["gave0"] < 1 < rho["gave10"]
    assert command("check", *paths, "--game", "dictater", "--out", tmp_path / "check") == 2
    assert 'Did you mean "dictator"' in capsys.readouterr().err
