"""People's names in a table: one spelling for each person, and no name that is not one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pyarrow.compute as pc

from socialtom.errors import InputError
from socialtom.files import cells
from socialtom.files.tables import SPREADSHEET_ERRORS, Table, quoted

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013", "''\"\"---")
# As R, pandas, JavaScript, SQL and Stata write a missing value. "Na" and "Nan" are plain names.
MISSING_NAMES = ("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "None", "null", "NULL", "undefined", ".")
_SUMMARIES = ("mean", "means", "average", "median", "total", "totals", "grand total", "sum", "sd")


def as_seen(name: str) -> str:
    """A name without what software adds: curly quotes, odd spaces, and the .0 of pandas' 7.0."""
    plain = re.sub(r"[\u200b\ufeff]", "", " ".join(name.translate(_TYPOGRAPHY).split()))
    return re.sub(r"^(\d+)\.0$", r"\1", plain)


def checked_names(table: Table, *columns: str) -> Table:
    """`table`, with doubts about the names in `columns`. One that cannot be right is refused."""
    table = _with_whole_ids(table, columns)
    spellings: dict[str, str] = {}
    cases: dict[str, dict[str, str]] = {}  # the column in which each spelling first appears
    roles: dict[str, list[str]] = {}
    for column, name in _names(table, columns):
        if name in SPREADSHEET_ERRORS:
            raise table.spreadsheet_error(_first_row(table, column, name), column)
        if re.search(r"[\t\r\n]", name):
            cause = "holds a tab or a line break. Separate the names of a list with |."
            raise _refusal(table, column, name, cause)
        if (first := spellings.setdefault(as_seen(name), name)) != name:
            cause = f"also appears as {quoted(first)}. Spell each name one way."
            raise _refusal(table, column, name, cause)
        cases.setdefault(normalize("NFKC", name).casefold().rstrip("."), {}).setdefault(
            name, column
        )
        if name in MISSING_NAMES or name.rpartition("/")[2] in MISSING_NAMES:
            roles.setdefault(name, []).append(column)

    def at(name: str, column: str) -> str:
        return f"{quoted(name)} ({table.place(_first_row(table, column, name))})"

    # Someone who turns up in several roles is more likely a person than a gap.
    doubts = [
        f'{at(name, held[0])} in the column "{table.header_of(held[0])}" was read as a '
        "person's name. If it marks a missing value, fill it in or delete those rows."
        for name, held in roles.items()
        if len(held) == 1
    ]
    if twins := [spelt for spelt in cases.values() if len(spelt) > 1]:
        listed = " and ".join(at(*first) for first in list(twins[0].items())[:2])
        how = "case" if len({name.casefold() for name in twins[0]}) == 1 else "how they are typed"
        more = f" The same goes for {len(twins) - 1:,} more." if len(twins) > 1 else ""
        doubts.append(
            f"{listed} differ only in {how}, and were read as two people. If they are one, spell "
            f"the name one way.{more}"
        )
    return table.doubting(*doubts)


def refuse_summaries(table: Table, column: str, what: str, among_rows: slice = slice(None)) -> None:
    """Refuse a row of means or totals, which would count as one more person.

    It is known by a word such as "Total" in `column`, or in the first column if there is none.
    """
    position = (
        table.position(column) if column in table else table.sheet.header.index(table.header[0])
    )
    labels = cells.text_of(table.sheet.cells[position])
    summary = cells.among(pc.replace_substring_regex(labels, r":$|/.*", ""), _SUMMARIES)
    rows = np.arange(len(table))[among_rows]
    if summary[rows].sum() == summary.sum() < len(table):
        for row in np.flatnonzero(summary)[:1]:
            cause = f"{quoted(labels[row].as_py())} is not {what}. Delete the row."
            raise table.error(row, None, cause)


def _names(table: Table, columns: Sequence[str]) -> Iterator[tuple[str, str]]:
    for column in columns:
        lists = pc.split_pattern(table.strings(column, allow_empty=True).unique(), "|")
        for name in pc.utf8_trim_whitespace(lists.flatten()).unique().to_pylist():
            if name:
                yield column, name


def _first_row(table: Table, column: str, name: str) -> int:
    lists = table.lists(column)
    return lists.value_parent_indices()[lists.flatten().index(name).as_py()].as_py()


def _refusal(table: Table, column: str, name: str, cause: str) -> InputError:
    return table.error(_first_row(table, column, name), column, f"{quoted(name)} {cause}")


def _with_whole_ids(table: Table, columns: Sequence[str]) -> Table:
    """pandas saves a column of ids that has a gap as 7.0, beside another that it saves as 7."""
    texts = {column: table.strings(column, allow_empty=True) for column in columns}
    floats = [column for column in columns if cells.is_float_ids(texts[column])]
    others = (texts[column].unique() for column in columns if column not in floats)
    if not floats or not any(cells.matches(text, r"^\d+$").any() for text in others):
        return table
    held = list(table.sheet.cells)
    for column in floats:
        held[table.position(column)] = pc.replace_substring_regex(texts[column], r"\.0$", "")
    return replace(table, sheet=replace(table.sheet, cells=held))


def numbered_stem(number: int, name: str) -> str:
    """A file's name for a user's text. The number keeps apart those that would come out alike."""
    letters = normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"\W+", "-", f"{number:02}-{letters[:40]}").strip("-")
