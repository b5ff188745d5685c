"""The one reader of users' tables, and the one writer of CSV files.

A table is read as text, and each column is then asked for as names, numbers or yes/no. So nothing
is guessed from a column's contents, and every refusal can name the line, the column and the value.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError, did_you_mean
from socialtom.files import formulas, numbers
from socialtom.files.output import whole_file
from socialtom.files.sheets import Sheet, fold, is_blank, read_sheet

Source: TypeAlias = str | Path | pd.DataFrame

_YES = ["1", "1.0", "1,0", "1.00", "1,00", "true", "t", "yes", "y"]
_NO = ["0", "0.0", "0,0", "0.00", "0,00", "false", "f", "no", "n"]
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"  # neither GraphML nor a terminal takes these as text
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013", "''\"\"---")
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "."]


@dataclass(frozen=True)
class Table:
    """A user's table. Columns go by our names, or by any header; rows count from 0."""

    sheet: Sheet
    headers: Mapping[str, str] = field(default_factory=dict)  # our name -> the user's header

    def __len__(self) -> int:
        return len(self.sheet.lines)

    def __contains__(self, column: str) -> bool:
        return bool(self._positions(column))

    @property
    def name(self) -> str:
        """What messages call the source."""
        return self.sheet.name

    @property
    def header(self) -> list[str]:
        """Every column's header, as typed."""
        return [name for name in self.sheet.header if name]

    def where(self, keep: Bools) -> "Table":
        """Some of the rows, which still know their place in the source."""
        return replace(self, sheet=self.sheet.where(keep))

    def require(self, *columns: str) -> None:
        """Refuse the table unless it has each of `columns`, once."""
        for column in columns:
            self._position(column)

    def blank(self, column: str) -> Bools:
        """Which cells are empty."""
        return is_blank(self._cells(column))

    def strings(self, column: str, *, allow_empty: bool = False) -> pa.Array:
        """A column as Arrow text, as typed but for the spaces round it."""
        if not allow_empty:
            self.refuse(self.blank(column), column, "the cell is empty.")
        text = pc.if_else(self.blank(column), "", self._cells(column).cast(pa.string()))
        unprintable = pc.match_substring_regex(text, _CONTROL).to_numpy(zero_copy_only=False)
        self.refuse(unprintable, column, "{value} holds a control character.")
        return text

    def text(self, column: str, *, allow_empty: bool = False) -> np.ndarray:
        """A column as an array of `str`."""
        return self.strings(column, allow_empty=allow_empty).to_numpy(zero_copy_only=False)

    def numbers(self, column: str, *, allow_empty: bool = False) -> Floats:
        """A column of finite numbers. With `allow_empty`, empty cells and NA are NaN."""
        cells = self._cells(column)
        if not allow_empty:
            self.refuse(is_blank(cells), column, "the cell is empty, and needs a number.")
        if cells.type == pa.string():
            if allow_empty:
                cells = pc.if_else(_among(cells, _MISSING), "", cells)
            return self._parse(cells, column, np.arange(len(self)))
        values = cells.to_numpy(zero_copy_only=False).astype(np.float64)
        self.refuse(np.isinf(values), column, "{value} is not a finite number.")
        return values

    def integers(self, column: str) -> Ints:
        """A column of whole numbers."""
        values = self.numbers(column)
        self.refuse(values % 1 != 0, column, "{value} is not a whole number.")
        self.refuse(np.abs(values) >= 2.0**53, column, "{value} is too large.")
        return values.astype(np.int64)

    def flags(self, column: str) -> Bools:
        """A column of 1/0, TRUE/FALSE or yes/no."""
        text = self.strings(column)
        yes = _among(text, _YES)
        self.refuse(~yes & ~_among(text, _NO), column, "{value} is not 1/0, TRUE/FALSE or yes/no.")
        return yes

    def lists(self, column: str) -> pa.ListArray:
        """A column of |-separated names. An empty cell is an empty list."""
        parts = pc.split_pattern(self.strings(column, allow_empty=True), "|")
        items = pc.utf8_trim_whitespace(parts.flatten())
        kept = ~is_blank(items)
        offsets = np.append(0, np.cumsum(kept))[parts.offsets.to_numpy()]
        return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items.filter(kept))

    def number_lists(self, column: str) -> pa.ListArray:
        """A column of |-separated numbers."""
        lists = self.lists(column)
        values = self._parse(lists.flatten(), column, lists.value_parent_indices().to_numpy())
        return pa.ListArray.from_arrays(lists.offsets, pa.array(values))

    def check_names(self, *columns: str) -> None:
        """Refuse a name that runs over lines, or is spelt two ways and would make two people."""
        spellings: dict[str, str] = {}
        for column in columns:
            lists = self.lists(column)
            names = lists.flatten()
            for name in names.unique().to_pylist():
                if re.search(r"[\t\r\n]", name):
                    cause = "holds a tab or a line break. Separate the names of a list with |."
                elif (first := spellings.setdefault(as_seen(name), name)) != name:
                    cause = f"also appears as {_quoted(first)}. Spell each name one way."
                else:
                    continue
                row = lists.value_parent_indices()[names.index(name).as_py()].as_py()
                raise self.error(row, column, f"{_quoted(name)} {cause}")

    def place(self, row: int) -> str:
        """Where a row is in the source, such as "line 12"."""
        return f"{self.sheet.unit} {self.sheet.lines[row]}"

    def quote(self, row: int, column: str) -> str:
        """A cell in quotation marks, fit for a message."""
        return _quoted(self._cells(column)[row].cast(pa.string()).as_py() or "")

    def error(self, row: int, column: str | None, cause: str) -> InputError:
        """An error that names the source, the line and the column."""
        where = f', column "{self.sheet.header[self._position(column)]}"' if column else ""
        return InputError(f"{self.name}, {self.place(row)}{where}: {cause}")

    def missing(self, header: str, fix: str) -> InputError:
        """An error that names a column that the table lacks, and those that it has."""
        found = ", ".join(f'"{name:.40}"' for name in self.header[:20])
        return InputError(f'{self.name}: has no column "{header}". Its columns are: {found}. {fix}')

    def refuse(self, bad: Bools, column: str, cause: str) -> None:
        """Raise for the first row that is `bad`. "{value}" in `cause` stands for its cell."""
        if bad.any():
            row, others = int(np.argmax(bad)), int(bad.sum()) - 1
            cause = cause.replace("{value}", self.quote(row, column))
            more = f" The same goes for {others:,} more." if others else ""
            raise self.error(row, column, cause + more)

    def _parse(self, text: pa.Array, column: str, rows: Ints) -> Floats:
        """Numbers from `text`, whose entries come from `rows` of `column`. Blanks are NaN."""
        neighbours = [cells for cells in self.sheet.cells if cells.type == pa.string()]
        values, ambiguous = numbers.parse(text, neighbours, self.sheet.separator)
        problems = {
            "{value} is ambiguous: its mark could set off decimals or thousands. Write it without "
            "a thousands mark, and use one decimal mark throughout.": ambiguous,
            "{value} is not a finite number.": ~np.isfinite(values) & ~is_blank(text),
        }
        for cause, bad in problems.items():
            self.refuse(np.bincount(rows[bad], minlength=len(self)) > 0, column, cause)
        return values

    def _cells(self, column: str) -> pa.Array:
        return self.sheet.cells[self._position(column)]

    def _positions(self, column: str) -> list[int]:
        wanted = self.headers.get(column, column)
        # A header that the mapping gives another meaning no longer has its own.
        taken = map(fold, self.headers.values())
        if column not in self.headers and fold(wanted) in taken:
            return []
        named = list(enumerate(self.sheet.header))
        exact = [position for position, name in named if name == wanted]
        alike = [position for position, name in named if name and fold(name) == fold(wanted)]
        return exact or alike

    def _position(self, column: str) -> int:
        positions = self._positions(column)
        wanted = self.headers.get(column, column)
        if len(positions) > 1:
            which = " and ".join(str(position + 1) for position in positions)
            raise InputError(f'{self.name}: columns {which} are each "{wanted}". Keep one.')
        if not positions:
            raise self.missing(wanted, f"Rename one, or map it as {column}=HEADER.")
        return positions[0]


def _quoted(value: str) -> str:
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in value[:60])
    return f'"{shown}{"..." if len(value) > 60 else ""}"'


def as_seen(name: str) -> str:
    """A name without what software adds: curly quotes, odd spaces, and the .0 of pandas' 7.0."""
    plain = re.sub(r"[\u200b\ufeff]", "", " ".join(name.translate(_TYPOGRAPHY).split()))
    return re.sub(r"^(\d+)\.0$", r"\1", plain)


def _among(text: pa.Array, words: list[str]) -> Bools:
    return pc.is_in(pc.utf8_lower(text), pa.array(words)).to_numpy(zero_copy_only=False)


def read_table(
    source: Source,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    columns: Mapping[str, str] | None = None,
    called: tuple[str, str] | None = None,
) -> Table:
    """Read a CSV, TSV, .xlsx or Parquet file, or a DataFrame, that has the `required` columns.

    The header is found by the names in `required` and `optional`, in any case or spacing.
    `columns` maps our names to the user's headers. `called` is what messages call the source and
    one of its rows, if it was something else before it became a table.
    """
    known = [*required, *optional]
    ours = {fold(name): name for name in known}
    headers = {}
    for name, header in (columns or {}).items():
        if fold(name) not in ours:
            raise InputError(
                f'The column mapping names "{name}", which is not a column that is read. '
                f"It goes from our name to your header.{did_you_mean(name, known)}"
            )
        headers[ours[fold(name)]] = str(header).strip()
    sheet = read_sheet(source, [headers.get(name, name) for name in known])
    table = Table(replace(sheet, name=called[0], unit=called[1]) if called else sheet, headers)
    table.require(*required, *headers)
    if not len(table):
        raise InputError(f"{table.name}: has a header but no rows.")
    return table


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `frame`, without its index, as UTF-8 in which no text can run as a formula.

    The file appears whole or not at all, and `read_table` gives the text back as it was.
    """
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            text = pa.array(column.astype("string").to_numpy(object, na_value=""), pa.string())
            safe.isetitem(position, formulas.disarm(text).to_numpy(zero_copy_only=False))
    names = pa.array([str(name) for name in frame.columns], pa.string())
    safe.columns = formulas.disarm(names).to_pylist()
    with whole_file(Path(path)) as draft:
        safe.to_csv(draft, index=False, encoding="utf-8", lineterminator="\n", compression=None)
