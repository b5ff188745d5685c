"""What JATOS, oTree and Qualtrics add to the choices, and how they join them."""

import json
import zipfile

import pandas as pd
import pytest

import socialtom as st
from socialtom import InputError
from socialtom.files import sheets

GAME = {
    "choice": "sent",
    "options": {"high": 10, "spacing": 1},
    "actor_payoff": "10 - option",
    "partner_payoff": "option",
}


def choices(source, **keys):
    log = st.read_log(source, game=GAME | keys)
    made = log.to_choices().query("chosen == 1")
    return list(zip(made["actor"], made["option"], strict=True)), " ".join(log.notes)


def trials(who, *amounts):
    """Each person has the columns in another order, and one of their own."""
    rows = [{"sent": amount, "pid": who, f"only_{who}": "x"} for amount in amounts]
    rows = [row | {"trial_type": "button", "trial_index": n} for n, row in enumerate(rows)]
    return [dict(sorted(row.items(), reverse=who == "b")) for row in rows]


def as_csv(records):
    return pd.DataFrame(records).to_csv(index=False)


PEOPLE = [trials("a", 1, 2), trials("b", 3), trials("c", 4, 5)]
SENT = [("a", 1), ("a", 2), ("b", 3), ("c", 4), ("c", 5)]


@pytest.mark.parametrize("write", [as_csv, json.dumps])
def test_jatos_joins_everyone_in_one_text_file(tmp_path, write):
    path = tmp_path / "results.txt"
    path.write_text("\n".join(map(write, PEOPLE)))
    assert choices(path, actor="pid")[0] == SENT
    path.write_text(path.read_text().replace("pid", "tag"))
    with pytest.raises(InputError, match="the trials start again"):
        choices(path)


@pytest.mark.parametrize("write", [as_csv, json.dumps])
def test_jatos_archives_a_folder_for_each_run(tmp_path, write, monkeypatch):
    parts = {
        (9, 1): write([{"consent": "yes"}]),
        (9, 2): write(PEOPLE[0][:1]),
        (9, 3): write(PEOPLE[0][1:]),
        (10, 4): write(PEOPLE[1]),
        (11, 5): "",
    }
    packed = tmp_path / "results.jrzip"
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("metadata.json", "{}")
        for (run, part), text in parts.items():
            archive.writestr(f"study_result_{run}/comp-result_{part}/data.txt", text)
        archive.extractall(tmp_path)
    for source in (packed, tmp_path):
        found, notes = choices(source, actor="pid")
        assert found == SENT[:3] and "1 empty result" in notes and "more than one" not in notes
        runs = [actor for actor, _ in choices(source)[0]]
        assert runs == ["study_result_9", "study_result_9", "study_result_10"]
    (tmp_path / "late.csv").write_text(as_csv(PEOPLE[2]))
    assert choices(tmp_path, actor="pid")[0] == SENT
    with pytest.raises(InputError, match=r'comp-result_4/data.txt, \w+ \d, column "sent": "3"'):
        choices(packed, options=[1, 2])
    monkeypatch.setattr(sheets, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="limit of 100 bytes"):
        choices(tmp_path)


@pytest.mark.parametrize("field", ["player.sent", "give.1.player.sent"])
def test_otrees_demos_and_bots_are_counted_and_skipped(field):
    table = pd.DataFrame(
        {"participant.code": list("abcd"), field: [1, 2, 3, 4]}
        | {"session.is_demo": [1, 0, 0, 0], "participant._is_bot": [True, True, True, False]}
    )
    found, notes = choices(table, actor="participant.code")
    assert found == [("d", 4)]
    assert "skipped 1 row of oTree's demo sessions and 2 rows of oTree's bots" in notes
    found, notes = choices(table[:1], actor="participant.code")
    assert found == [("a", 1)] and "since it has nothing else" in notes


STATUSES = {0: "IP Address", 1: "Survey Preview", 2: "Survey Test", 4: "Imported", 8: "Spam"}
STATUSES |= {9: "Survey Preview Spam", 12: "Imported Spam", 16: "Offline"}
STATUSES |= {17: "Offline Survey Preview"}


@pytest.mark.parametrize("numeric", [True, False])
def test_qualtrics_keeps_only_real_responses(tmp_path, numeric):
    header = "Status,ResponseId,arm,site,sent\nResponse Type,Response ID,arm,site,Send?\n"
    rows = [f"{code if numeric else word},R{code},a,b,1\n" for code, word in STATUSES.items()]
    path = tmp_path / "joined.csv"
    path.write_text("".join([header, *rows[:2], header, *rows[2:]]))
    found, notes = choices(path, actor="ResponseId")
    assert found == [("R0", 1), ("R4", 1), ("R16", 1)] and "skipped 6 preview" in notes
    assert ("may hold recodes" in notes and "codes = {" in notes) == numeric
    found, notes = choices(path, actor="ResponseId", codes={"1": 0})
    assert found[0] == ("R0", 0) and "recodes" not in notes
