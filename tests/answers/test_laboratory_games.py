"""Game files in which the partner moves too, or in which there are several partners."""

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom.inference.recall import last_received

pytestmark = pytest.mark.filterwarnings("ignore::socialtom.InferenceWarning")

DILEMMA = {
    "step": "round",
    "choice": "mine",
    "other_choice": "yours",
    "codes": {"C": 1, "D": 0},
    "options": [0, 1],
    "actor_payoff": "1 - option + 3 * other",
    "partner_payoff": "1 + 3 * option - other",
}
STAG = DILEMMA | {
    "actor_payoff": "2 + option * (4 * other - 2)",
    "partner_payoff": "2 + other * (4 * option - 2)",
}
TRUST = {
    "choice": "sent",
    "order": "first",
    "options": {"high": 10, "n": 3},
    "actor_payoff": "10 - option",
    "partner_payoff": "3 * option",
}


def played(mine, yours):
    rows = {"mine": list(mine), "yours": [each.strip() or None for each in yours]}
    return pd.DataFrame(rows).assign(actor="ana", partner="ben", round=range(len(mine)))


def payoffs(table, game, column="actor_payoff"):
    return np.array(st.read_log(table, game=game).table()[column].to_pylist())


def test_a_simultaneous_move_is_expected_from_the_earlier_ones_alone():
    expected = np.array([0.5, 0.7, 0.42, 0.42, 0.652])[:, None]
    np.testing.assert_allclose(payoffs(played("CCDDC", "CD CD"), DILEMMA), [1, 0] + 3 * expected)


def test_a_second_mover_has_seen_the_move():
    found = payoffs(played("CCD", "CD "), DILEMMA | {"order": "second"})
    np.testing.assert_allclose(found[:, 0], [4, 1, 1 + 3 * 0.42])


def test_the_partners_own_row_can_stand_for_its_move():
    ana = played("CCD", "DCC")
    both = pd.concat([ana, played("DCC", "CCD").assign(actor="ben", partner="ana")])
    unnamed = {key: v for key, v in DILEMMA.items() if key != "other_choice"} | {
        "order": "together"
    }
    np.testing.assert_allclose(payoffs(both.drop(columns="yours"), unnamed), payoffs(both, DILEMMA))


def test_a_first_mover_learns_only_of_the_option_that_it_took():
    game = TRUST | {"other_choice": "back", "step": "round", "replies": [0, 1]}
    game |= {
        "actor_payoff": "10 - option + 3 * option * other",
        "partner_payoff": "3 * option * (1 - other)",
    }
    table = pd.DataFrame({"actor": "ana", "round": [1, 2], "sent": 10, "back": 0})
    np.testing.assert_allclose(payoffs(table, game), [[10, 8.75, 15], [10, 8.75, 9]])


def test_a_forecast_goes_on_from_the_log_and_never_reads_its_own_rows_answer():
    rng = np.random.default_rng(0)
    yours = "".join(rng.choice(["C", "D"], 40)) + "CCDD"
    table = played("C" + yours[:-1], yours)
    fit = st.infer(table[:-3], game=DILEMMA, utility="reciprocal", effort=0.01)

    def forecast(menus):
        return (
            st.predict(fit, menus=menus, game=DILEMMA).probabilities["probability"].to_numpy()[1::2]
        )

    found = forecast(later := table[-3:])
    assert (found > 0.5).tolist() == [True, True, False]
    np.testing.assert_allclose(forecast(later.assign(yours=["C", "D", None])), found)
    assert forecast(later.drop(columns="mine"))[2] < 0.5
    assert forecast(later.drop(columns=["mine", "yours"])).min() > 0.5


@pytest.mark.parametrize(("game", "verdict"), [(DILEMMA, "helps"), (STAG, "unknown")])
def test_cooperating_shows_regard_only_where_no_hope_explains_it(game, verdict):
    table = played("C" * 30, " " * 30)
    edge = st.infer(table, game=game, utility="linear", effort=0.01).edges.iloc[0]
    assert edge["verdict"] == verdict and (edge["reason"] == "expected answer") == (game is STAG)


def test_selfish_trustors_are_not_called_helpers(shared):
    game = TRUST | {"options": {"high": "endowment", "n": 11}, "partner_payoff": "mult * option"}
    table = pd.read_csv(shared / "cases/games/trustors.csv")
    found = st.infer(table.drop(columns="true_q"), game=game, utility="linear", effort=0.02)
    assert set(found.edges["reason"]) == {"expected answer"}
    assert (found.edges["rho_low"] < 0).mean() > 0.8
    expects = table.groupby("actor")["true_q"].first()
    assert found.agents.set_index("agent")["hope_mean"].corr(expects) > 0.6


def case(shared, name):
    log = st.read_log(shared / f"cases/games/{name}.csv", game=shared / f"cases/games/{name}.toml")
    return log, log.to_choices().query("chosen == 1").set_index(["actor", "partner"])


def test_a_group_pays_every_other_member(shared):
    log, paid = case(shared, "group_of_four")
    assert (len(log.table()), len(paid)) == (16, 48)
    assert paid.query("step == 1").loc["p1b", "partner_payoff"].to_dict() == dict.fromkeys(
        ["p1a", "p1c", "p1d"], 4
    )


def test_groups_may_differ_in_size():
    game = {"group": "team", "choice": "gave", "options": [0, 1], "actor_payoff": "-option"}
    table = pd.DataFrame({"actor": list("abcde"), "team": [1, 1, 2, 2, 2], "gave": 1})
    paid = (
        st.read_log(table, game=game | {"partner_payoff": "team * option"})
        .to_choices()
        .query("chosen == 1")
    )
    assert paid.groupby("actor")["partner_payoff"].sum().tolist() == [1, 1, 4, 4, 4]


def test_a_split_pays_two_partners(shared):
    _, paid = case(shared, "split_between_two")
    assert paid["partner_payoff"]["ana"].to_dict() == {"ben": 50, "cy": 20} and len(paid) == 6


def test_a_seat_names_a_member_of_the_team(shared):
    log, paid = case(shared, "fines_by_seat")
    assert (len(paid), len(log.agents), paid.at[("1/1", "1/3"), "actor_payoff"]) == (12, 6, -4)


def test_a_payoff_reads_letters_through_the_codes(shared):
    log, paid = case(shared, "dilemma_letters")
    assert paid[["actor_payoff", "partner_payoff"]].to_numpy().tolist() == [
        [0, 4],
        [4, 0],
        [1, 1],
        [1, 1],
    ]
    assert "name the column as other_choice" in log.notes[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actor_payoff": "-option", "partner_payoff": "option"}, 'no payoff uses "other"'),
        ({"other_choice": None, "order": "second"}, "needs other_choice"),
        ({"codes": {"C": 1}}, 'column "mine": "D" is not a number'),
        ({"other_choice": "theirs"}, 'has no column "theirs"'),
        ({"partner_payoff": ["option", "1"]}, "needs a column for each formula"),
    ],
)
def test_a_faulty_game_file_is_refused(changes, message):
    with pytest.raises(st.InputError, match=message):
        st.read_log(played("CD", "CD"), game=DILEMMA | changes)


def received(table, game):
    return (2 * last_received(st.read_log(table, game=game)) - 1).round(2).tolist()


@pytest.mark.parametrize("own_rows", [False, True])
def test_one_who_misses_a_trial_still_sees_the_partners_move(own_rows):
    table, game = played("CCD", "CDD").assign(mine=["C", None, "D"]), DILEMMA
    if own_rows:
        table = pd.concat([table, played("CDD", "CCD").assign(actor="ben", partner="ana")])
        game = {k: v for k, v in game.items() if k != "other_choice"} | {"order": "together"}
    last = st.read_log(table, game=game).to_frame().query("actor == 'ana'").index[-1]
    assert received(table, game)[last] == -1
    np.testing.assert_allclose(payoffs(table, game)[last], np.add([1, 0], 3 * 0.42))


def test_a_return_is_judged_by_what_the_partner_had():
    game = TRUST | {"other_choice": "back", "step": "round"}
    game |= {"actor_payoff": "10 - option + other", "partner_payoff": "3 * option - other"}
    table = pd.DataFrame({"sent": [5, 0, 10, 10, 0], "back": [15, 0, 0, 30, 0], "round": range(5)})
    assert received(table.assign(actor="ana", partner="ben"), game)[1:] == [1, 1, -1, 1]


def test_a_stray_move_is_refused_until_it_is_called_missing():
    table = played("CCDD", "CCDD").assign(yours=["C", "-99", "D", "D"])
    with pytest.raises(st.InputError, match='"-99" is not among the partner'):
        st.read_log(table, game=DILEMMA)
    clean = payoffs(played("CCDD", "C DD"), DILEMMA)
    np.testing.assert_allclose(payoffs(table, DILEMMA | {"missing": -99}), clean)


def test_a_move_that_was_not_seen_cannot_be_read_by_its_name():
    with pytest.raises(st.InputError, match="had not seen"):
        st.read_log(played("CD", "CD"), game=DILEMMA | {"partner_payoff": "3 * option - yours"})


def test_an_expectation_that_cannot_learn_is_noted():
    game = {key: each for key, each in DILEMMA.items() if key != "step"}
    log = st.read_log(played("CD", "CD").drop(columns="round"), game=game)
    assert any("first expectation" in note for note in log.notes)
