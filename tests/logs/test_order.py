"""Steps that start again, with a new match or with other people under the same ids."""

import itertools

import pandas as pd
import pytest

import socialtom as st
from socialtom import InferenceWarning, InputError

pytestmark = pytest.mark.filterwarnings("error::socialtom.errors.InferenceWarning")

GAME = {
    "choice": "sent",
    "options": {"high": 99, "spacing": 1},
    "actor_payoff": "-option",
    "partner_payoff": "option",
    "step": "period",
}


def played(outer, levels=(1, 2, 10)):
    """What is sent counts the moments, so it shows their order."""
    moments = enumerate(itertools.product(levels, (1, 2, 11)))
    rows = [(actor, *when, sent) for sent, when in moments for actor in ("a", "b")]
    return pd.DataFrame(rows, columns=["actor", outer, "period", "sent"])


def read(table, columns=None, **keys):
    return st.read_log(table, game=GAME | keys, columns=columns)


def is_in_order(log):
    frame = log.to_frame()
    return frame["step"].tolist() == frame["chosen"].tolist()


@pytest.mark.parametrize("levels", [(1, 2, 10), ("2024-01-09", "2024-01-10", "2024-02-01")])
def test_a_step_may_be_several_columns(levels):
    table = played("part", levels).sample(frac=1, random_state=0)
    assert is_in_order(read(table, step=["part", "period"]))
    assert is_in_order(read(table, {"step": "part+period"}))


def test_words_are_in_the_order_in_which_each_actor_met_them():
    table = played("part", ("warm", "cold"))
    assert is_in_order(read(table, step=["part", "period"]))
    table.loc[table["actor"] == "b", "part"] = ["cold"] * 3 + ["warm"] * 3
    assert is_in_order(read(table, step=["part", "period"]))


@pytest.mark.parametrize("header", ["match", "Block No", "player.supergame"])
def test_periods_are_counted_within_a_match(header):
    table = played(header)
    strangers = table.assign(partner="p" + table[header].astype(str))
    for each in (table, table.sort_values("period"), strangers, strangers[::-1]):
        log = read(each)
        assert is_in_order(log) and f'starts again in each "{header}"' in log.notes[-1]


def test_ztrees_treatments_follow_each_other(tmp_path):
    lines = []
    for sent, (treatment, period) in enumerate([(1, 1), (1, 2), (2, 0), (2, 1)]):
        lines += [
            f"{treatment} subjects Period actor sent",
            f"{treatment} subjects {period} 1 {sent}",
        ]
    path = tmp_path / "240301_0900.xls"
    path.write_text("".join(f"240301_0900 {line}\n" for line in lines).replace(" ", "\t"))
    assert is_in_order(read(path)) and is_in_order(read(path, step=["treatment", "Period"]))


@pytest.mark.parametrize("header", ["treatment", "Session"])
def test_one_id_in_two_treatments_at_once_is_refused_with_both_fixes(header):
    table = played(header, ("x", "y"))
    for each in (table, table.sort_values("period")):
        with pytest.raises(InputError, match=rf'2 ids stand under two values of "{header}"'):
            read(each)
    assert read(table, actor=[header, "actor"]).agents == ("other", "x/a", "x/b", "y/a", "y/b")
    assert is_in_order(read(table, step=[header, "period"]))


def test_any_other_restart_is_warned_of():
    table = played("arm")
    with pytest.warns(InferenceWarning, match=r"row 7: .*actor=arm\+actor.*step=arm\+period"):
        read(table)
    with pytest.warns(InferenceWarning, match=r"step=arm\+period"):
        read(table[:12].assign(partner=lambda t: "p" + t["arm"].astype(str)))
    with pytest.warns(InferenceWarning, match='"period" starts again on row 7'):
        read(table.drop(columns="arm"))


def test_several_choices_in_a_step_are_no_restart():
    table = played("partner", ("x", "y", "z"))
    table["treatment"] = table["partner"].map({"x": "in", "y": "out", "z": "in"})
    unnamed = table.drop(columns=["partner", "treatment"])
    for each in (
        table.drop(columns="treatment"),
        table.sort_values("period"),
        table.sort_values(["treatment", "partner"]),
        unnamed.sort_values("period"),
    ):
        assert set(read(each).to_frame()["step"]) == {1, 2, 11}
