import bz2
import gzip
import json
import lzma
import random
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from socialtom import InputError
from socialtom.files import sheets
from socialtom.files.names import checked_names
from socialtom.files.settings import read_toml
from socialtom.files.tables import read_table
from socialtom.files.text import decode
from socialtom.files.times import steps

TEXT = "name,gain\nZoë,-1.5\nO\u2019Neil €,2\n"
EXPECTED = (["Zoë", "O\u2019Neil €"], [-1.5, 2])
FRAME = pd.DataFrame(dict(zip(["name", "gain"], EXPECTED, strict=True)))


def contents(source):
    table = read_table(source, ["name", "gain"])
    return table.text("name").tolist(), table.numbers("gain").tolist()


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_any_names_survive_each_encoding():
    words = [
        "Zoë",
        "Ångström",
        "5 €",
        "李雷",
        "Иван",
        "😀",
        "ß",
        "\u200b",
        "coding: latin1",
        "ÉÈÀÇÉ",
    ]
    rng = random.Random(0)
    for _ in range(60):
        some = [*rng.sample(words, 2), *["b"] * rng.choice([0, 30])]
        text = "".join(f"{rng.choice(some)},{n}\n" for n in range(rng.choice([1, 3, 300])))
        for encoding in ["utf-8", "utf-8-sig", "utf-16", "cp1252"]:
            if (data := text.encode(encoding, "replace")).decode(encoding) == text:
                assert decode(data) == text


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_tables_and_settings_are_read_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "t.csv").write_text(TEXT, encoding)
    (tmp_path / "t.toml").write_text('name = "Zoë"', encoding)
    assert contents(tmp_path / "t.csv") == EXPECTED
    assert read_toml(tmp_path / "t.toml") == {"name": "Zoë"}


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_packed_table_is_read_within_the_limit(tmp_path, monkeypatch, suffix, packer):
    path = tmp_path / f"t.csv.{suffix}"
    path.write_bytes(packer.compress(TEXT.encode()))
    assert contents(path) == EXPECTED
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match=r"cannot be (read|unpacked)"):
        contents(path)
    path.write_bytes(packer.compress(b"a" * 60_000))
    monkeypatch.setattr(sheets, "MAX_BYTES", 50_000)
    with pytest.raises(InputError, match="limit of 50,000 bytes once unpacked"):
        contents(path)


def test_a_zip_is_read_if_it_holds_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in ("study/t.csv", "study/README.txt", "__MACOSX/study/._t.csv"):
            archive.writestr(name, TEXT)
    assert contents(tmp_path / "t.zip") == EXPECTED
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("more.csv", TEXT)
    with pytest.raises(InputError, match="holds 2 tables"):
        contents(tmp_path / "t.zip")


def test_stata_shows_labels_and_keeps_their_numbers(tmp_path):
    labels = {"kept": {0: "Gave", 1: "Kept it"}}
    FRAME.assign(kept=[1, 0]).to_stata(tmp_path / "t.dta", version=118, value_labels=labels)
    assert contents(tmp_path / "t.dta") == EXPECTED
    table = read_table(tmp_path / "t.dta")
    assert table.text("kept").tolist() == ["Kept it", "Gave"]
    assert table.flags("kept").tolist() == [True, False]


@pytest.mark.parametrize(
    "form", ["{both}", '{{"trials": {both}}}', "[{0}]\n[{1}]", "[[{0}], [{1}]]", "{0}\n{1}\n"]
)
def test_json_records_are_rows(tmp_path, form):
    records = FRAME.to_dict("records")
    text = form.format(*map(json.dumps, records), both=json.dumps(records))
    (tmp_path / "t.json").write_text(text)
    assert contents(tmp_path / "t.json") == EXPECTED


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.json", '[{"name": 1},\n{', "line 2: not valid JSON"),
        ("t.json", "[1, 2]", "not a list of records"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("t.dta", "name", "not a readable Stata"),
        ("t.zip", "name", "cannot be unpacked"),
        ("t.csv", "1,2\n3,4", "If the header is missing"),
        ("t.csv", "name,gian\na,4", 'Did you mean "gian"'),
        ("t.txt", "name gain age\nAna 30\n", "line 2: has 2 cells"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, data, message):
    (tmp_path / name).write_text(data)
    with pytest.raises(InputError, match=message):
        contents(tmp_path / name)


def test_spaces_separate_as_r_writes_them_and_a_repeated_header_is_skipped(tmp_path):
    text = '"name" "gain"\n"Zoë" -1.5 \n"name" "gain"\n"O\u2019Neil €"   2\n'
    (tmp_path / "t.txt").write_text(text, "utf-8")
    assert contents(tmp_path / "t.txt") == EXPECTED


def test_a_typed_number_keeps_its_value_beside_text_with_decimal_commas(tmp_path):
    rows = [["name", "gain"], ["a", -1.125], ["b", "-1.000,5"]]
    typed = pd.DataFrame({"name": ["a", "b"], "gain": [Decimal("-1.125"), Decimal("-1000.5")]})
    typed.assign(note="1.000,5").to_parquet(tmp_path / "t.parquet")
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    for source in (workbook(tmp_path / "t.xlsx", rows), frame, tmp_path / "t.parquet"):
        assert contents(source)[1] == [-1.125, -1000.5]


def test_a_long_float_id_is_the_integer(tmp_path):
    frame = pd.DataFrame({"a": [12345678901, 7], "b": [7.0, 12345678901.0]})
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, frame.astype(object), tmp_path / "t.csv", tmp_path / "t.parquet"):
        table = checked_names(read_table(source, ["a", "b"]), "a", "b")
        assert table.text("a").tolist() == table.text("b").tolist()[::-1] == ["12345678901", "7"]


def test_a_merged_cell_holds_on_all_its_rows(tmp_path):
    rows = [["Pilot"], ["name", "gain"], ["a", 1], [None, 2], ["b", 3], ["c"], [None, 4]]
    path = workbook(tmp_path / "t.xlsx", rows, ["A1:B1", "A3:A4", "B5:B6", "A6:A7"])
    assert contents(path) == (["a", "a", "b", "c", "c"], [1, 2, 3, 3, 4])


def test_a_spreadsheets_error_is_no_name(tmp_path):
    path = workbook(tmp_path / "t.xlsx", [["gain", "name"], [1, "a"], [2, "#REF!"]])
    with pytest.raises(InputError, match='row 3, column "name": "#REF!" in cell B3'):
        checked_names(read_table(path), "name")


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([30, 10, 10], [30, 10, 10]),
        ([2.5, -1, 10], [1, 0, 2]),
        (["2024-10-02", "2024-02-10 09:30", "2024-10-02"], [1, 0, 1]),
        (["2024-01-01T12:00+02:00", "2024-01-01T11:00Z"], [0, 1]),
        (["02/10/2024", "13/02/2024", "10/02/2024"], [2, 1, 0]),
        (["02/10/2024", "02/13/2024", "10/02/2024"], [0, 1, 2]),
        (["02.10.2024", "10.02.2024"], [1, 0]),
        (["02/01/2024", "01/01/2024"], [1, 0]),
        (["1:05 PM", "9:30 AM", "12:00:30"], [2, 0, 1]),
        (["3 May 2024", "April 20, 2024"], [1, 0]),
        (["2024-03-01_14h05.33.120", "2024-03-01_09h05.34.000"], [1, 0]),
        (pd.to_datetime(["2024-10-02", "2024-02-10"]), [1, 0]),
        (pd.to_timedelta(["2 min", "10 s", "10 min"]), [120, 10, 600]),
    ],
)
def test_times_become_steps(times, expected):
    table = read_table(pd.DataFrame({"step": times}))
    np.testing.assert_array_equal(steps(table, "step"), expected)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["02/10/2024", "10/02/2024"], "row 1.*the day or the month first"),
        (["13/02/2024", "02/13/2024"], "row 2.*has the month first"),
        (["2024-01-01", "may"], "row 2.*not a number, a date or a time"),
        (["1", "late"], "row 2.*not a finite number"),
    ],
)
def test_a_time_that_is_unclear_is_refused(times, message):
    with pytest.raises(InputError, match=message):
        steps(read_table(pd.DataFrame({"step": times})), "step")
