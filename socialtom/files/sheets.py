"""The cells of a table under their header, each row with its place in its source."""

import re
import warnings
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.files import cells, formulas
from socialtom.files.headers import fold
from socialtom.files.numbers import Spelling

MAX_BYTES = 1_000_000_000  # of a file, and of its contents once unpacked
MAX_CELLS = 200_000_000
MAX_COLUMNS = 16_384  # as in Excel
BATCH_ROWS = 4096
JSPSYCH = frozenset({"trial_type", "trial_index"})  # the columns that it always saves

Row = tuple[int, list[Any]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Origin:
    """A file that rows came from."""

    name: str  # what messages call it
    unit: str = "row"  # what it calls a row
    is_workbook: bool = False
    run: str | None = None  # the run of a study that it is a part of, in an archive of JATOS


@dataclass(frozen=True)
class Places:
    """Where each of some rows is."""

    origins: tuple[Origin, ...]
    origin: Ints  # (n_rows,) which of `origins`
    lines: Ints  # (n_rows,) counted from 1

    def take(self, rows: Ints | Bools) -> "Places":
        return Places(self.origins, self.origin[rows], self.lines[rows])

    def rows_of(self, some: "Places") -> Ints:
        """Which of these rows each of `some` is."""
        own, theirs = (each.origin.astype(np.int64) << 40 | each.lines for each in (self, some))
        order = np.argsort(own, kind="stable")
        return order[own[order].searchsorted(theirs)]

    def full(self, row: int) -> str:
        """Such as "log.csv, line 12"."""
        origin = self.origins[self.origin[row]]
        return f"{origin.name}, {origin.unit} {self.lines[row]}"

    def short(self, row: int) -> str:
        """Such as "line 12", with the file if there are several."""
        origin = self.origins[self.origin[row]]
        line = f"{origin.unit} {self.lines[row]}"
        return line if len(self.origins) == 1 else f"{line} of {origin.name}"


@dataclass(frozen=True)
class Sheet:
    """Columns as `cells` defines them, without the rows that were blank."""

    name: str  # what messages call the source
    header: list[str]
    cells: list[pa.Array]
    places: Places
    separator: str | None = None
    program: str | None = None  # the one that exported it, where that shows
    notes: tuple[str, ...] = ()  # sentences on what reading left out

    @classmethod
    def of(
        cls,
        origin: Origin,
        header: Sequence[str],
        columns: Sequence[pa.Array],
        lines: Ints,
        separator: str | None = None,
    ) -> "Sheet":
        """Trim and compose the text, and drop blank rows and repeats of the header."""
        header = [normalize("NFC", name.strip()) for name in header]
        columns = [cells.tidy(column) for column in columns]
        used, repeats = np.zeros(len(lines), bool), np.arange(len(lines))
        for name, column in zip(header, columns, strict=True):
            used |= ~cells.is_blank(column)
            same = pc.equal(cells.text_of(column.take(repeats)), name)
            repeats = repeats[same.to_numpy(zero_copy_only=False)]
        # Files that were pasted one under another each bring their header.
        used[repeats] = False
        places = Places((origin,), np.zeros(len(lines), np.int32), lines)
        return cls(origin.name, header, columns, places, separator).where(used)

    def __len__(self) -> int:
        return len(self.places.lines)

    @cached_property
    def spelling(self) -> Spelling:
        """How the sheet's text writes numbers."""
        return Spelling(self.cells, self.separator)

    def where(self, keep: Bools) -> "Sheet":
        """Some of the rows."""
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def take(self, rows: Ints) -> "Sheet":
        """These rows, in this order."""
        columns = [column.take(rows) for column in self.cells]
        return replace(self, cells=columns, places=self.places.take(rows))

    def select(self, positions: Sequence[int]) -> "Sheet":
        """These columns."""
        header = [self.header[position] for position in positions]
        return replace(self, header=header, cells=[self.cells[position] for position in positions])

    def adding(self, columns: Mapping[str, pa.Array]) -> "Sheet":
        """With more columns on the right."""
        return replace(
            self, header=[*self.header, *columns], cells=[*self.cells, *columns.values()]
        )

    def noting(self, *notes: str) -> "Sheet":
        return replace(self, notes=(*self.notes, *notes))


def numbers_in(sheet: Sheet, column: pa.Array) -> Floats:
    """The cells of one of the sheet's columns that are numbers beyond doubt. Others are NaN."""
    values = cells.numbers_of(column)
    text = np.isnan(values)
    values[text] = sheet.spelling.parse(cells.text_of(column.filter(text)))[0]
    return np.where(np.isfinite(values), values, np.nan)


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a library raises in the block into an error that names the file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles, old encodings and unknown classes
            yield
    except InputError:
        raise
    except Exception as error:  # the libraries have no one error class for a damaged file
        cause = "it is damaged" if isinstance(error, BrokenExecutor) else f"{error!s:.200}"
        raise InputError(f"{name}: not a readable {kind} ({cause}).") from None


def check_bytes(name: str | Path, size: int, unit: str = "bytes") -> None:
    _check_size(name, size, MAX_BYTES, unit)


def check_cells(name: str | Path, size: int) -> None:
    _check_size(name, size, MAX_CELLS, "cells")


def _check_size(name: str | Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"{name}: holds more than the limit of {limit:,} {unit}. "
            "Drop the columns that are not needed, or split the table."
        )


def from_rows(origin: Origin, rows: Iterator[Row], separator: str | None = None) -> Sheet:
    """A header and the rows below it. With a `separator`, every cell is text.

    Tables that were joined end to end each bring a header, whose columns need not be the first's.
    """
    headers = [_as_header(next(rows, (0, []))[1])]
    if not any(headers[0]):
        raise InputError(f"{origin.name}: the file is empty.")

    def until_next_header(header: list[str]) -> Iterator[Row]:
        names, is_first = _folded(header), True
        # Most rows hold no two of the names, which this shows quickly.
        typed = {case(name) for name in header if name for case in (str, str.lower, str.upper)}
        for line, row in rows:
            # The row under a header may give each column a title, which is often its name.
            heads = len(typed.intersection(row)) > 1 and (
                {*row, ""} == {*header, ""} if is_first else _is_header(row, names)
            )
            if heads and _as_header(row) != header:
                headers.append(_as_header(row))
                return
            is_first = heads
            yield line, row

    parts: list[Sheet] = []
    while len(parts) < len(headers):
        parts.append(_from_block(origin, headers[-1], until_next_header(headers[-1]), separator))
    return stack(origin.name, parts)


def _as_header(row: list[Any]) -> list[str]:
    return [cells.shown(cell).strip() for cell in row]


def _folded(row: list[Any]) -> set[str]:
    return {name.casefold() for name in _as_header(row)} - {""}


def _is_header(row: list[Any], names: set[str]) -> bool:
    """Whether `row` heads another table: it has many of the header's `names`, and no number."""
    own = _folded(row)
    if any(re.fullmatch(r"[\d\W]+", name) for name in own - names):
        return False
    shared = own & names
    return shared >= JSPSYCH or 2 * len(shared) > min(len(names), max(len(own), 4))


def _from_block(
    origin: Origin, header: list[str], rows: Iterator[Row], separator: str | None
) -> Sheet:
    name = origin.name
    width = max(position for position, cell in enumerate(header) if cell) + 1
    _check_size(name, width, MAX_COLUMNS, "columns")
    first = list(islice(rows, 1))
    # Programs that end each row with a separator do so from the first row on.
    allowed = max(len(header), *(len(row) for _, row in first), 0)

    def fitted(line: int, row: list[Any]) -> list[Any]:
        beyond = row if len(row) > allowed else row[len(header) :]
        # Between spaces an empty cell cannot be seen, so nothing says which one is absent.
        if separator and "".join(row if separator == " " else beyond).strip():
            raise InputError(
                f"{name}, line {line}: has {len(row)} cells, and the header has "
                f"{len(header)}. Put quotation marks round a cell that holds {separator!r}."
            )
        return row[:width] + [""] * (width - len(row))

    rows = chain(first, rows)
    lines = array("q")
    batches: list[list[pa.Array]] = [[] for _ in range(width)]
    while True:
        # One flat list, since a list for each row keeps the garbage collector busy.
        flat: list[Any] = []
        for line, row in islice(rows, BATCH_ROWS):
            flat += row if len(row) == width else fitted(line, row)
            lines.append(line)
        check_cells(name, len(lines) * width)
        for position, column in enumerate(batches):
            batch = flat[position::width]
            column.append(pa.array(batch, pa.string()) if separator else cells.from_values(batch))
        if not flat:
            break
    columns = [cells.concatenate(batches.pop(0)) for _ in range(width)]
    if separator:
        columns = [formulas.restore(pc.utf8_trim_whitespace(column)) for column in columns]
        header = formulas.restore(pa.array(header)).to_pylist()
    return Sheet.of(origin, header[:width], columns, np.array(lines), separator)


def stack(name: str, sheets: Sequence[Sheet]) -> Sheet:
    """One sheet under another, matched by header. Where one lacks a column, it is empty."""
    if len(sheets) == 1:
        return sheets[0]
    headers: dict[tuple[str, int], str] = {}
    keyed = []
    for sheet in sheets:
        met: Counter[str] = Counter()
        columns = {}
        for header, column in zip(sheet.header, sheet.cells, strict=True):
            met[folded := fold(header)] += 1
            headers.setdefault((folded, met[folded]), header)
            columns[folded, met[folded]] = column
        keyed.append(columns)
    check_cells(name, len(headers) * sum(map(len, sheets)))
    empty = [cells.blanks(len(sheet)) for sheet in sheets]
    stacked = [
        cells.concatenate([own.get(key, none) for own, none in zip(keyed, empty, strict=True)])
        for key in headers
    ]
    number: dict[Origin, int] = {}
    renumbered = [
        np.array([number.setdefault(each, len(number)) for each in sheet.places.origins])
        for sheet in sheets
    ]
    places = Places(
        tuple(number),
        np.concatenate([new[s.places.origin] for new, s in zip(renumbered, sheets, strict=True)]),
        np.concatenate([sheet.places.lines for sheet in sheets]),
    )
    separators = {sheet.separator for sheet in sheets}
    separator = separators.pop() if len(separators) == 1 else None
    notes = tuple(dict.fromkeys(note for sheet in sheets for note in sheet.notes))
    program = next((sheet.program for sheet in sheets if sheet.program), None)
    return Sheet(name, list(headers.values()), stacked, places, separator, program, notes)
