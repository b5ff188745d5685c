import csv
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from socialtom import InputError
from socialtom.files import sheets
from socialtom.files.csv_output import write_csv
from socialtom.files.tables import read_table

COLUMNS = ["name", "net_gain", "chosen"]
FORMS = {
    "plain": "name,net_gain,chosen\n007,-1.5,1\nNA,2,0\nZoë,0.25,1\n",
    "bom and crlf": "\ufeffname,net_gain,chosen\r\n007,-1.5,1\r\nNA,2,0\r\nZoë,0.25,1",
    "old mac": "name,net_gain,chosen\r007,-1.5,1\rNA,2,0\rZoë,0.25,1\r",
    "semicolons": "sep=;\nname;net_gain;chosen\n007;-1,5;TRUE\nNA;2;FALSE\nZoë;0,25;TRUE\n;;\n",
    "tabs": "Name \t Net Gain\tCHOSEN\n007\t\u22121.5\tyes\n\n  \nNA\t2e0\tNo\nZoë\t.25\tYes\n",
    "title": '"Study 2; by name, pilot\n\nx,chosen,NetGain,name\n,1,-1.5,007\n,0,2,NA\n,1,.25,Zoë',
    "quoted": 'name, net_gain, chosen\n"007", "-1,5", 1.0\nNA , +2, 0.0\nZoë, "0,25", 1.0\n',
    "decomposed accent": "name,net_gain,chosen\n007,-1.5,1\nNA,2,0\nZoe\u0308,0.25,1\n",
    "trailing comma": "name,net_gain,chosen\n007,-1.5,1,\nNA,2,0,\nZoë,0.25,1,\n",
    "short rows": "name,net_gain,chosen,note\n007,-1.5,1\nNA,2,0,late\nZoë,0.25,1\n",
}
FRAME = pd.DataFrame(
    {"name": ["007", "NA", "Zoë"], "net_gain": [-1.5, 2, 0.25], "chosen": [True, False, True]}
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="t.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


def contents(source, **options):
    table = read_table(source, COLUMNS, **options)
    return pd.DataFrame(
        {
            "name": table.text("name"),
            "net_gain": table.numbers("net_gain"),
            "chosen": table.flags("chosen"),
        }
    ).to_dict("list")


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_a_table_reads_the_same(saved, form):
    assert contents(saved(FORMS[form])) == FRAME.to_dict("list")


def test_frames_and_parquet_read_the_same(tmp_path):
    FRAME.astype({"name": "category"}).to_parquet(tmp_path / "t.parquet")
    for source in [FRAME, FRAME.astype(object), FRAME.set_index("name"), tmp_path / "t.parquet"]:
        assert contents(source) == FRAME.to_dict("list")


def test_a_workbook_is_read_from_the_sheet_with_the_table_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the study", "by", "us"])
    sheet = book.create_sheet("data")
    rows = [["Pilot"], [], [None, *COLUMNS], [None, 7, -1.5, True], [None, "NA", "2", False]]
    for row in [*rows, [], [None, "Zoë", 0.25, "yes"]]:
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save(tmp_path / "t.XLSX")
    assert contents(tmp_path / "t.XLSX") == FRAME.to_dict("list")

    sheet["C7"] = "#DIV/0!"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match='sheet "data", row 7, column "net_gain": "#DIV/0!"'):
        contents(tmp_path / "t.xlsx")

    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match='"data" and "data Copy" could each be the table'):
        contents(tmp_path / "t.xlsx")


def test_a_mapping_reads_other_headers_and_wins_over_our_own(saved):
    path = saved("Who,name,net_gain,chosen\n007,a,-1.5,1\nNA,b,2,0\nZoë,c,0.25,1\n")
    assert contents(path, columns={"name": "who"}) == FRAME.to_dict("list")
    with pytest.raises(InputError, match='Did you mean "name"'):
        contents(path, columns={"nmae": "who"})
    with pytest.raises(InputError, match='no column "subject"'):
        contents(path, columns={"name": "subject"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1,234;0\n", [1.234]),
        ("x;y\n1.234;0.5\n", [1.234]),
        ("x,y\n1.234,0\n", [1.234]),
        ("x\ty\n1,234\t0,5\n", [1.234]),
        ("x;y\n1.234,5;0\n-1 000,25;0\n", [1234.5, -1000.25]),
        ('x,y\n"1,234.5",0\n"1,000,000",0\n', [1234.5, 1e6]),
        ('x,y\n"1,500","1,499.5"\n', [1500]),
        ("x;y\n1.499,5;0\n1.500;0\n0,125;0\n1,125;0\n", [1499.5, 1500, 0.125, 1.125]),
    ],
)
def test_a_decimal_mark_is_read_as_the_file_uses_it(saved, text, expected):
    assert read_table(saved(text), ["x"]).numbers("x").tolist() == expected


@pytest.mark.parametrize(
    "text", ['x,y\n"1,234",0\n', "x\ty\n1,234\t0\n", "x;y\n1.234;0,5\n", "x;y\n1.000;500\n"]
)
def test_a_mark_that_could_be_thousands_is_refused(saved, text):
    with pytest.raises(InputError, match=r'line 2, column "x": "1.\d+" is ambiguous'):
        read_table(saved(text), ["x"]).numbers("x")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "has a header but no rows"),
        ("\n\na,,1", 'line 4, column "net_gain": the cell is empty'),
        ('"a\nb",1,1\nc,n/a,1', 'line 4, column "net_gain": "n/a" is not a finite number'),
        ("a,1e999,1", '"1e999" is not a finite number'),
        ("a,nan,1", '"nan" is not a finite number'),
        ("a,1,2", 'line 2, column "chosen": "2" is not 1/0'),
        ("a\x1b,1,1", "control character"),
        (",1,1", 'line 2, column "name": the cell is empty'),
        ("a,1,1\nb,1,5,1", "line 3: has 4 cells, and the header has 3"),
        ('a,1,1\n"b,1,1\nc,1,1', "line 3: not valid CSV"),
    ],
)
def test_a_bad_cell_is_refused_by_place_and_cause(saved, rows, message):
    with pytest.raises(InputError, match=message):
        contents(saved(f"name,net_gain,chosen\n{rows}"))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", "", "the file is empty"),
        ("t.csv", "\n \n", "the file is empty"),
        ("t.csv", "name,gain,chosen\na,1,1", 'no column "net_gain". Its columns are: "name"'),
        ("t.csv", "name,name,net_gain,chosen\na,b,1,1", 'columns 1 and 2 are each "name"'),
        ("t.csv", b"name\x81\xff", "not UTF-8"),
        ("t.csv", FORMS["plain"].encode("utf-16-le"), "not text"),
        ("t.xlsx", "name", "not a readable .xlsx"),
        ("t.parquet", "name", "not a readable Parquet"),
        ("t.xls", b"\xd0\xcf\x11\xe0", "Save it as CSV"),
    ],
)
def test_a_bad_file_is_refused_by_name(saved, name, data, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        contents(saved(data, name))


def test_the_size_limit_counts_what_a_file_unpacks_to(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_BYTES", 50_000)
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 60_000)
    pd.DataFrame({"name": ["a" * 100] * 1000}).to_parquet(tmp_path / "t.parquet")
    for path in [saved("a" * 60_000), tmp_path / "t.xlsx", tmp_path / "t.parquet"]:
        with pytest.raises(InputError, match="limit of 50,000 bytes"):
            read_table(path)


def test_missing_numbers_are_nan_only_when_allowed(saved):
    table = read_table(saved("item,x\na,NA\nb,\nc,3\n"), ["x"])
    np.testing.assert_array_equal(table.numbers("x", allow_empty=True), [np.nan, np.nan, 3])


def test_written_names_cannot_run_as_formulas_and_come_back_as_typed(tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "'=1", "a;=1", "O'Neil", "'tis", "007", "-3", '"=1"']
    write_csv(pd.DataFrame({"name": names, "=x": -1.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header == ["name", "'=x"]
    assert [row[0] for row in rows[:6]] == ["'=1+1", "'+a", "'-a", "'@a", "''=1", "a;'=1"]
    assert [row[0] for row in rows[6:10]] == names[6:10]
    assert {row[1] for row in rows} == {"-1.5"}
    assert read_table(tmp_path / "t.csv", ["name", "=x"]).text("name").tolist() == names


def test_a_written_table_is_read_back_by_pandas_to_the_last_digit(tmp_path):
    numbers = [0.1 + 0.2, -3.0, 1e22, 5e-324, float("nan"), -float("inf")]
    frame = pd.DataFrame(
        {
            "float": numbers,
            "whole float": 2.0,
            "count": range(6),
            "flag": [True, False] * 3,
            "a,b": ['say "no"', "x,y", "two\nlines", "é", None, " pad "],
        }
    )
    write_csv(frame, tmp_path / "t.csv")
    read = pd.read_csv(tmp_path / "t.csv", converters={"float": lambda text: float(text or "nan")})
    pd.testing.assert_frame_equal(read, frame, check_exact=True)


@pytest.mark.parametrize(
    "note",
    [
        'Send some, to "Kim"',
        'Press "f", or "j"',
        'a 5" coin, or two',
        '"Kim" gets it',
        '<p class="a">Hi, you</p>',
    ],
)
def test_quotes_that_were_not_doubled_do_not_move_a_cell(saved, note):
    table = read_table(saved(f'note,x,who\n"{note}",1,"a"\nb,2,c\n"{note}",3,d\n'), ["x"])
    assert table.text("note").tolist() == [note, "b", note]
    assert table.numbers("x").tolist() == [1, 2, 3] and table.place(2) == "line 4"


@pytest.mark.parametrize("rows", ['"a "b","c" d",1\n', 'a,"1\nb,2\nc,3\n', 'a,"1\nb,"2"\n'])
def test_quotes_that_leave_the_cells_in_doubt_are_refused(saved, rows):
    with pytest.raises(InputError, match="line 2: not valid CSV"):
        read_table(saved(f"note,x\n{rows}"), ["x"])


def test_joined_tables_are_each_read_by_their_own_header(saved, tmp_path):
    parts = [FRAME[:1], FRAME[1:2][COLUMNS[::-1]].assign(rt=3), FRAME[2:].rename(columns=str.upper)]
    text = "".join(part.to_csv(index=False) for part in parts)
    pd.Series(text.splitlines()).str.split(",", expand=True).to_excel(
        tmp_path / "t.xlsx", header=False, index=False
    )
    marked = b"".join(part.to_csv(index=False).encode("utf-8-sig") for part in parts)
    for source in (saved(text), saved(marked, "marked.csv"), tmp_path / "t.xlsx"):
        assert contents(source) == FRAME.to_dict("list")
    assert read_table(saved(text), COLUMNS).place(2) == "line 6"
    sides = read_table(saved("left,right,chosen,best\n1,2,left,right\n3,4,right,left\n"), ["best"])
    assert sides.text("best").tolist() == ["right", "left"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (
            ["$10.00", "-$2.50", "$-1", "($3.00)", "$1,200.00", "0", "$ -"],
            [10, -2.5, -1, -3, 1200, 0, 0],
        ),
        (["10,50 €", "1.200,00\u00a0€", "€3"], [10.5, 1200, 3]),
        (["1 point", "2 Points"], [1, 2]),
        (["CHF 5", "CHF 1'000"], [5, 1000]),
    ],
)
def test_a_unit_that_the_whole_column_has_is_dropped(typed, expected):
    table = read_table(pd.DataFrame({"x": [*typed, "NA"]}))
    assert table.numbers("x", allow_empty=True)[:-1].tolist() == expected


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["$1", "50 cents"], "row 1.*has a unit"),
        (["50", "$1"], "row 2.*has a unit"),
        (["50%"], "is a percentage"),
        (["10k"], "not a finite number"),
        (["$1,000"], "is ambiguous"),
    ],
)
def test_other_units_are_refused_with_advice(typed, message):
    with pytest.raises(InputError, match=message):
        read_table(pd.DataFrame({"x": typed})).numbers("x")
