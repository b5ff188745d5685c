"""The one reader of users' tables.

Each column is asked for as names, numbers or yes/no. So what a column means is never guessed from
its contents, and every refusal can name the line, the column and the value.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InferenceWarning, InputError, did_you_mean
from socialtom.files import cells, formulas
from socialtom.files.cells import among, is_blank
from socialtom.files.headers import fold, is_near, positions_of, without_owner
from socialtom.files.numbers import has_unit
from socialtom.files.sheets import Origin, Sheet, numbers_in, stack
from socialtom.files.sources import Source as Source
from socialtom.files.sources import read_sheet, short_names

# From our name to a header, or to several that together make the value. "" says there is none.
ColumnMapping: TypeAlias = Mapping[str, str | Sequence[str]]

FILE = "file"  # the column that says which of several files a row is from
YES = ("1", "1.0", "1,0", "1.00", "1,00", "true", "t", "yes", "y")
NO = ("0", "0.0", "0,0", "0.00", "0,00", "false", "f", "no", "n")
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", ".", "-", "[]")
SPREADSHEET_ERRORS = ("#REF!", "#N/A", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!")
_ADVICE = {"chosen": "If the table holds decisions but not their options, give a game file."}
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"  # neither GraphML nor a terminal takes these as text


class MissingColumnError(InputError):
    """A table lacks a column that is needed."""


@dataclass(frozen=True)
class Table:
    """A user's table. Columns go by our names, or by any header; rows count from 0."""

    sheet: Sheet
    headers: Mapping[str, str] = field(default_factory=dict)  # our name -> the user's header
    doubts: tuple[str, ...] = ()  # those of the notes that the user should act on
    # For a column that was gathered from several: the column that holds each row's first header.
    header_by_row: Mapping[str, str] = field(default_factory=dict)
    # For a column that several make together: their headers.
    parts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # What has been worked out already. A table that is made from this one does not inherit it.
    _found: dict[str, list[int]] = field(default_factory=dict, init=False, repr=False)
    _checked: dict[str, pa.Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.sheet)

    def __contains__(self, column: str) -> bool:
        return bool(self._matches(column))

    @property
    def name(self) -> str:
        """What messages call the source."""
        return self.sheet.name

    @property
    def header(self) -> list[str]:
        """Every column's header, as typed."""
        return [name for name in self.sheet.header if name]

    def header_of(self, column: str) -> str:
        """The header under which the table has a column."""
        return self.sheet.header[self.position(column)]

    def where(self, keep: Bools) -> "Table":
        """Some of the rows, which still know their place in the source."""
        return replace(self, sheet=self.sheet.where(keep))

    def with_column(self, column: str, values: pa.Array, header: str | None = None) -> "Table":
        """With `values` as our `column`, whatever went by that name before."""
        header = header or column
        while header in self.sheet.header:
            header += " "
        sheet = self.sheet.adding({header: values})
        return replace(self, sheet=sheet, headers={**self.headers, column: header})

    def joining(self, column: str, parts: Sequence[str]) -> "Table":
        """With several columns together as our `column`."""
        table = self.with_column(column, _joined(Table(self.sheet), parts), "+".join(parts))
        return replace(table, parts={**self.parts, column: parts})

    def noting(self, *notes: str) -> "Table":
        """With sentences on how it was read."""
        return replace(self, sheet=self.sheet.noting(*notes))

    def doubting(self, *doubts: str) -> "Table":
        """With notes of which `warn` warns."""
        return replace(self.noting(*doubts), doubts=(*self.doubts, *doubts))

    def warn(self, *, of_every_note: bool = False) -> None:
        """Warn of each doubt. A reader whose result has no place for notes warns of them all."""
        for note in self.sheet.notes if of_every_note else self.doubts:
            named = note if note.startswith(self.name) else f"{self.name}: {note}"
            warnings.warn(named, InferenceWarning, stacklevel=3)

    def require(self, *columns: str) -> None:
        """Refuse the table unless it has each of `columns`, once."""
        for column in columns:
            self.position(column)

    def cells(self, column: str) -> pa.Array:
        """A column as it was read."""
        return self.sheet.cells[self.position(column)]

    def blank(self, column: str) -> Bools:
        """Which cells are empty."""
        return is_blank(self.cells(column))

    def absent(self, column: str) -> Bools:
        """Which cells are empty, or hold a word for a missing value, such as NA."""
        held = self.cells(column)
        return np.isnan(cells.numbers_of(held)) & among(cells.typed_text(held), MISSING)

    def strings(self, column: str, *, allow_empty: bool = False) -> pa.Array:
        """A column as Arrow text, as typed but for the spaces round it."""
        if not allow_empty:
            self.refuse(self.blank(column), column, "the cell is empty.")
        if column not in self._checked:
            text = cells.text_of(self.cells(column))
            if cells.matches(cells.typed_text(self.cells(column)).unique(), _CONTROL).any():
                cause = "{value} holds a control character."
                self.refuse(cells.matches(text, _CONTROL), column, cause)
            self._checked[column] = text
        return self._checked[column]

    def text(self, column: str, *, allow_empty: bool = False) -> np.ndarray:
        """A column as an array of `str`."""
        return self.strings(column, allow_empty=allow_empty).to_numpy(zero_copy_only=False)

    def numbers(self, column: str, *, allow_empty: bool = False) -> Floats:
        """A column of finite numbers. With `allow_empty`, empty cells and NA are NaN."""
        held = self.cells(column)
        if not allow_empty:
            self.refuse(is_blank(held), column, "the cell is empty, and needs a number.")
        values, text = cells.numbers_of(held), cells.typed_text(held)
        self.refuse(np.isinf(values), column, "{value} is not a finite number.")
        rows = np.flatnonzero(~(among(text, MISSING) if allow_empty else is_blank(text)))
        values[rows] = self._parse(text.take(rows), column, rows)
        return values

    def numbers_if_any(self, column: str) -> Floats:
        """The cells that are numbers beyond doubt. The others are NaN."""
        return numbers_in(self.sheet, self.cells(column))

    def flags(self, column: str, yes: Sequence[str] = YES, no: Sequence[str] = NO) -> Bools:
        """A column of 1/0, TRUE/FALSE or yes/no."""
        text = self.strings(column, allow_empty="" in no)
        typed = cells.numbers_of(self.cells(column))
        said_yes, said_no = among(text, yes), among(text, no)
        # Stata shows a value by its label, which can be any word.
        unknown = ~said_yes & ~said_no
        said_yes = said_yes | (unknown & (typed == 1))
        bad = unknown & (typed != 1) & (typed != 0)
        self.refuse(bad, column, "{value} is not 1/0, TRUE/FALSE or yes/no.")
        return said_yes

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
        rows = lists.value_parent_indices().to_numpy()
        values = cells.numbers_of(self.cells(column))[rows]
        text = np.isnan(values)
        values[text] = self._parse(lists.flatten().filter(text), column, rows[text])
        return pa.ListArray.from_arrays(lists.offsets, pa.array(values))

    def place(self, row: int) -> str:
        """Where a row is in the source, such as "line 12"."""
        return self.sheet.places.short(row)

    def quote(self, row: int, column: str) -> str:
        """A cell in quotation marks, fit for a message."""
        return quoted(cells.text_of(self.cells(column)[row : row + 1])[0].as_py())

    def error(self, row: int, column: str | None, cause: str) -> InputError:
        """An error that names the source, the line and the column."""
        where = f', column "{self.header_of(column).strip()}"' if column else ""
        if column and column in self.header_by_row:
            where = f", column {self.quote(row, self.header_by_row[column])}"
        return InputError(f"{self.sheet.places.full(row)}{where}: {cause}")

    def spreadsheet_error(self, row: int, column: str) -> InputError:
        """For a cell that holds what a spreadsheet shows when a formula fails."""
        from openpyxl.utils import get_column_letter

        places, cell = self.sheet.places, ""
        if len(places.origins) == 1 and places.origins[0].is_workbook and not self.sheet.program:
            cell = f" in cell {get_column_letter(self.position(column) + 1)}{places.lines[row]}"
        cause = f"{self.quote(row, column)}{cell} is a spreadsheet's error. Mend its formula."
        return self.error(row, column, cause)

    def missing(self, header: str, fix: str) -> InputError:
        """An error that names a column that the table lacks, and those that it has."""
        found = ", ".join(f'"{name:.40}"' for name in self.header[:20])
        found += f" and {len(self.header) - 20:,} more" if len(self.header) > 20 else ""
        numeric = cells.matches(pa.array(self.header, pa.string()), formulas.PLAIN_NUMBER)
        alike = {fold(without_owner(name)): name for name in self.header if name != header}
        if numeric.sum() >= max(len(numeric) / 3, 1):
            fix = "That looks like data. If the header is missing, add a first row of names."
        elif close := get_close_matches(fold(header), alike, n=1, cutoff=0.75):
            fix = f'Did you mean "{alike[close[0]]}"? {fix}'
        return MissingColumnError(
            f'{self.name}: has no column "{header}". Its columns are: {found}. {fix}'
        )

    def refuse(self, bad: Bools, column: str, cause: str, rows: Ints | None = None) -> None:
        """Raise for the first row that is `bad`. "{value}" in `cause` stands for its cell.

        If `bad` is of other things, such as events or the entries of lists, `rows` has each one's.
        """
        if bad.any():
            faulty = np.flatnonzero(bad) if rows is None else np.unique(rows[bad])
            row, others = int(faulty[0]), len(faulty) - 1
            if self.quote(row, column).strip('"') in SPREADSHEET_ERRORS:
                raise self.spreadsheet_error(row, column)
            cause = cause.replace("{value}", self.quote(row, column))
            more = f" The same goes for {others:,} more." if others else ""
            raise self.error(row, column, cause + more)

    def position(self, column: str) -> int:
        """Which of the sheet's columns is `column`."""
        positions = self._matches(column)
        wanted = self.headers.get(column) or column
        if len(positions) > 1:
            names = dict.fromkeys(f'"{self.sheet.header[position]}"' for position in positions)
            which = " and ".join(str(position + 1) for position in positions)
            if len(names) > 1:
                fix = f"Name one in full: {' or '.join(names)}."
                raise InputError(f'{self.name}: columns {which} could each be "{wanted}". {fix}')
            raise InputError(f'{self.name}: columns {which} are each "{wanted}". Keep one.')
        if not positions:
            fix = f"Rename one, or map it as {column}=HEADER. {_ADVICE.get(column, '')}"
            raise self.missing(wanted, fix.strip())
        return positions[0]

    def positions(self, *columns: str) -> set[int]:
        """Those of any of `columns` that the table has."""
        return {self.position(column) for column in columns if column in self}

    def _parse(self, text: pa.Array, column: str, rows: Ints) -> Floats:
        """Numbers from `text`, whose entries come from `rows` of `column`."""
        values, ambiguous = self.sheet.spelling.parse(text)
        problems = {
            "{value} is ambiguous: its mark could set off decimals or thousands. Write it without "
            "a thousands mark, and use one decimal mark throughout.": ambiguous,
            "{value} is not a finite number.": ~np.isfinite(values),
        }
        if (unread := np.isnan(values) & ~ambiguous).any():
            problems = {
                "{value} has a unit, and other numbers in the column have another or none. Give "
                "them all the same one, or none.": unread & has_unit(text),
                "{value} is a percentage. Write it without the sign, as the number that you "
                "mean.": unread & cells.matches(text, r"\d\s*%$"),
            } | problems
        for cause, bad in problems.items():
            self.refuse(bad, column, cause, rows)
        return values

    def _matches(self, column: str) -> list[int]:
        if column not in self._found:
            wanted = self.headers.get(column, column)
            # A header that the mapping gives another meaning no longer has its own.
            taken = column not in self.headers and fold(wanted) in map(fold, self.headers.values())
            self._found[column] = [] if taken else positions_of(wanted, self.sheet.header)
        return self._found[column]


def quoted(value: str) -> str:
    """A user's text in quotation marks, short and printable."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in value[:60])
    return f'"{shown}{"..." if len(value) > 60 else ""}"'


def read_table(
    source: Source | Sequence[Source],
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    columns: ColumnMapping | None = None,
    near: Sequence[str] = (),
    unheaded: Sequence[str] = (),
    called: tuple[str, str | None] | None = None,
) -> Table:
    """Read a file or a DataFrame that has the `required` columns, or several as one table.

    The header is found by the names in `required` and `optional`, in any case or spacing.
    `columns` maps our names to the user's headers. A name in `near` that no header has is read from
    one that nearly has it. `unheaded` names the first columns of a text file without a header.
    `called` is what messages call the source, and one of its rows if it was not a table at first.
    """
    known = [*required, *optional]
    mapping = _checked_mapping(columns or {}, known)
    wanted = [name for name in known if name not in mapping]
    wanted += [part for parts in mapping.values() for part in _spellings(parts)]
    sources = list(source) if isinstance(source, list | tuple) else [source]
    sheets = [read_sheet(each, wanted, unheaded) for each in sources]
    if len(sheets) > 1 or FILE in wanted or len(sheets[0].places.origins) > 1:
        sheets = list(map(_with_file, sheets, short_names(sources)))
    if len(sheets) > 1:
        # Or a file without a column would pass for one in which it is empty.
        for sheet in sheets:
            _mapped(sheet, mapping, known, near).require(*required)
    sheet = stack(called[0] if called else sheets[0].name, sheets)
    if called and called[1]:
        places = replace(sheet.places, origins=(Origin(called[0], called[1]),))
        sheet = replace(sheet, places=places)
    table = _mapped(replace(sheet, name=called[0]) if called else sheet, mapping, known, near)
    table.require(*required)
    if not len(table):
        raise InputError(f"{table.name}: has a header but no rows.")
    return table


def _checked_mapping(columns: ColumnMapping, known: Sequence[str]) -> dict[str, list[str]]:
    ours = {fold(name): name for name in known}
    mapping = {}
    for name, headers in columns.items():
        if fold(name) not in ours:
            raise InputError(
                f'The column mapping names "{name}", which is not a column that is read. '
                f"It goes from our name to your header.{did_you_mean(name, known)}"
            )
        parts = headers if isinstance(headers, list | tuple) else [headers]
        stripped = ["" if part is None else str(part).strip() for part in parts]
        mapping[name if name in known else ours[fold(name)]] = stripped or [""]
    return mapping


def _spellings(parts: list[str]) -> list[str]:
    """The headers that a mapping may mean: "a+b" is one header, or two."""
    return [*parts, *map(str.strip, parts[0].split("+"))] if len(parts) == 1 else parts


def _with_file(sheet: Sheet, name: str) -> Sheet:
    if sheet.name == "DataFrame":
        sheet = replace(sheet, name=name, places=replace(sheet.places, origins=(Origin(name),)))
    if positions_of(FILE, sheet.header):
        return sheet
    names = pa.array([origin.run or name for origin in sheet.places.origins], pa.string())
    return sheet.adding({FILE: cells.tidy(names).take(sheet.places.origin)})


def _mapped(
    sheet: Sheet, mapping: Mapping[str, list[str]], known: Sequence[str], near: Sequence[str]
) -> Table:
    """The table in which each of our names has found its column."""
    single, joined = {}, {}
    for name, parts in mapping.items():
        if len(parts) == 1 and "+" in parts[0] and parts[0] not in sheet.header:
            parts = [part for part in _spellings(parts)[1:] if part] or parts
        if len(parts) == 1:
            single[name] = parts[0]
        else:
            joined[name] = parts
    table = Table(sheet, single)
    table.require(*(name for name, header in single.items() if header))
    for name, parts in joined.items():
        table = table.joining(name, parts)
    taken = {fold(table.headers.get(name, name)) for name in known}
    taken |= {fold(part) for parts in joined.values() for part in parts}
    for name in near:
        if name not in table and name not in mapping:
            alike = [h for h in table.header if fold(h) not in taken and is_near(h, name)]
            if len(alike) == 1:
                table = replace(table, headers={**table.headers, name: alike[0]})
                table = table.noting(f'The column "{alike[0]}" was read as "{name}".')
    return table


def _joined(table: Table, parts: Sequence[str]) -> pa.Array:
    """Several columns as one name, such as "monday/7". It is empty if any of them is."""
    texts = []
    for part in parts:
        if part not in table:
            raise table.missing(part, f"It is one of {'+'.join(parts)}.")
        text = table.strings(part, allow_empty=True)
        table.refuse(among(text, map(str.lower, SPREADSHEET_ERRORS)), part, "{value} is no name.")
        whole = pc.replace_substring_regex(text, r"\.0$", "")
        texts.append(whole if cells.is_float_ids(text) else text)
    gaps = np.any([is_blank(text) for text in texts], axis=0)
    return pc.if_else(gaps, "", pc.binary_join_element_wise(*texts, "/"))
