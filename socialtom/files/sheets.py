"""The cells of a CSV, Excel or Parquet file or a DataFrame, found under their header."""

import csv
import re
import warnings
import zipfile
from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from socialtom.arrays import Bools, Ints
from socialtom.errors import InputError
from socialtom.files import formulas

MAX_BYTES = 1_000_000_000  # of a file, and of its contents once unpacked
MAX_CELLS = 200_000_000
MAX_COLUMNS = 16_384  # as in Excel
HEADER_SEARCH_ROWS = 50
_BATCH_ROWS = 4096
_SEPARATORS = ",;\t"
_UNREADABLE_FORMATS = {".xls", ".xlsb", ".ods", ".numbers", ".sav", ".dta", ".rds", ".gz", ".zip"}

Row = tuple[int, list[str]]  # its number in the file, and its cells


@dataclass(frozen=True)
class Sheet:
    """Columns of trimmed text, numbers or lists, without the rows that were blank."""

    name: str  # what messages call the source
    header: list[str]
    cells: list[pa.Array]
    lines: Ints  # where each row is in the source, counted from 1
    unit: str = "row"  # what the source calls one of `lines`
    separator: str | None = None

    def where(self, keep: Bools) -> "Sheet":
        """Some of the rows."""
        if keep.all():
            return self
        cells = [column.filter(keep) for column in self.cells]
        return replace(self, cells=cells, lines=self.lines[keep])


def fold(header: str) -> str:
    """What "Actor payoff", "actor_payoff" and "ActorPayoff" have in common."""
    return re.sub(r"[\W_]+", "", normalize("NFC", header).casefold())


def read_sheet(source: str | Path | pd.DataFrame, wanted: Collection[str]) -> Sheet:
    """The table in `source`. Its header is the first row that holds the most of `wanted`."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, str | Path):
        raise InputError(f"Expected a file's path or a DataFrame; got {type(source).__name__}.")
    path, folded = Path(source), {fold(name) for name in wanted}
    suffix = path.suffix.lower()
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path}: not a file.")
        if size == 0:
            raise InputError(f"{path}: the file is empty.")
        _check_size(path, size, MAX_BYTES, "bytes")
        if suffix in _UNREADABLE_FORMATS:
            raise InputError(f"{path}: {suffix} is not read. Save it as CSV, .xlsx or Parquet.")
        if suffix in {".xlsx", ".xlsm"}:
            return _from_workbook(path, folded)
        if suffix in {".parquet", ".pq"}:
            return _from_parquet(path)
        return _from_text(path, folded)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f'{path}: not UTF-8 text. Save it as "CSV UTF-8" or .xlsx.') from None


def _check_size(name: str | Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(
            f"{name}: holds more than the limit of {limit:,} {unit}. "
            "Drop the columns that are not needed, or split the table."
        )


def _find_header(rows: Iterable[list[str]], wanted: set[str]) -> tuple[int, int, int]:
    """The likeliest header: how many of `wanted` it has, its width, and minus its position."""
    return max(
        (
            (len(wanted & set(map(fold, row))), sum(bool(cell.strip()) for cell in row), -position)
            for position, row in enumerate(islice(rows, HEADER_SEARCH_ROWS))
        ),
        # Width only tells a header from a title when no name does.
        key=lambda fit: (fit[0], 0 if fit[0] else fit[1], fit[2]),
        default=(0, 0, 0),
    )


def _from_text(path: Path, wanted: set[str]) -> Sheet:
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = list(islice(file, HEADER_SEARCH_ROWS))
        fits = {mark: _find_header(_leniently(top, mark), wanted) for mark in _SEPARATORS}
        separator = max(fits, key=fits.__getitem__)
        above = -fits[separator][2]
        rows = _records(path, chain(top[above:], file), separator, above)
        return _from_rows(str(path), rows, "line", separator)


def _leniently(lines: list[str], separator: str) -> Iterator[list[str]]:
    # Line by line, so that a stray quotation mark in a title cannot swallow the header.
    for line in lines:
        start = line[: csv.field_size_limit()]
        yield next(csv.reader([start], delimiter=separator, skipinitialspace=True), [])


def _records(path: Path, lines: Iterable[str], separator: str, above: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: not valid CSV ({error}). Check its quotation marks."
        ) from None


def _from_rows(name: str, rows: Iterator[Row], unit: str, separator: str | None = None) -> Sheet:
    """Turn a header and the rows below it into columns, a batch at a time."""
    _, header = next(rows, (0, []))
    header = [cell.strip() for cell in header]
    if not any(header):
        raise InputError(f"{name}: the file is empty.")
    width = max(position for position, cell in enumerate(header) if cell) + 1
    _check_size(name, width, MAX_COLUMNS, "columns")
    first = list(islice(rows, 1))
    # Programs that end each row with a separator do so from the first row on.
    allowed = max(len(header), *(len(row) for _, row in first), 0)

    def fitted(line: int, row: list[str]) -> list[str]:
        beyond = row if len(row) > allowed else row[len(header) :]
        if separator and "".join(beyond).strip():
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
        flat: list[str] = []
        for line, row in islice(rows, _BATCH_ROWS):
            flat += row if len(row) == width else fitted(line, row)
            lines.append(line)
        _check_size(name, len(lines) * width, MAX_CELLS, "cells")
        for position, column in enumerate(batches):
            column.append(pa.array(flat[position::width], pa.string()))
        if not flat:
            break
    cells = [pa.concat_arrays(batches.pop(0)) for _ in range(width)]
    if separator:
        cells = [formulas.restore(pc.utf8_trim_whitespace(column)) for column in cells]
        header = formulas.restore(pa.array(header)).to_pylist()
    return _tidy(Sheet(name, header[:width], cells, np.array(lines), unit, separator))


def _from_workbook(path: Path, wanted: set[str]) -> Sheet:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        _check_size(path, unpacked, MAX_BYTES, "bytes once unpacked")
        with warnings.catch_warnings():
            # They are about styles and extensions, which are not read.
            warnings.filterwarnings("ignore", module="openpyxl")
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                return _from_best_worksheet(path, book, wanted)
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl has no error class of its own for a damaged file
        raise InputError(f"{path}: not a readable .xlsx workbook ({error}).") from None


def _from_best_worksheet(path: Path, book: Any, wanted: set[str]) -> Sheet:
    fits = {
        sheet.title: _find_header((cells for _, cells in _worksheet_rows(sheet)), wanted)
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    title = max(fits, key=fits.__getitem__)
    rivals = [f'"{other}"' for other, fit in fits.items() if fit[0] == fits[title][0] > 0]
    if len(rivals) > 1:
        raise InputError(
            f"{path}: the sheets {' and '.join(rivals)} could each be the table. "
            "Hide the others, or gather the rows on one sheet."
        )
    name = f'{path}, sheet "{title}"' if len(fits) > 1 else str(path)
    return _from_rows(name, islice(_worksheet_rows(book[title]), -fits[title][2], None), "row")


def _worksheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    for number, row in enumerate(sheet.iter_rows(), start=1):
        yield number, [_as_shown(cell) for cell in row]


def _as_shown(cell: Any) -> str:
    text = _as_text(cell.value)
    # Excel keeps a code such as 007 as the number 7 in the format "000".
    if text.isdecimal() and cell.data_type == "n" and not cell.number_format.strip("0"):
        return text.zfill(len(cell.number_format))
    return text


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        ordered = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return "|".join(map(_as_text, ordered))
    if pd.isna(value):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _from_parquet(path: Path) -> Sheet:
    try:
        with pq.ParquetFile(path) as file:
            groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
            columns = [group.column(i) for group in groups for i in range(group.num_columns)]
            _check_size(path, sum(column.num_values for column in columns), MAX_CELLS, "cells")
            unpacked = sum(column.total_uncompressed_size for column in columns)
            _check_size(path, unpacked, MAX_BYTES, "bytes once unpacked")
            # A long text can be stored once and used in every row, so count again while reading.
            batches, unpacked = [], 0
            for batch in file.iter_batches(_BATCH_ROWS):
                unpacked += batch.nbytes
                _check_size(path, unpacked, MAX_BYTES, "bytes once unpacked")
                batches.append(batch)
            table = pa.Table.from_batches(batches, file.schema_arrow)
    except pa.ArrowException as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from None
    cells = [_plain(column.combine_chunks()) for column in table.columns]
    return _tidy(Sheet(str(path), table.column_names, cells, np.arange(len(table)) + 1))


def _from_frame(frame: pd.DataFrame) -> Sheet:
    _check_size("DataFrame", frame.size, MAX_CELLS, "cells")
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    header = [str(name) for name in frame.columns]
    cells = [_from_series(series) for _, series in frame.items()]
    return _tidy(Sheet("DataFrame", header, cells, np.arange(len(frame)) + 1))


def _from_series(series: pd.Series) -> pa.Array:
    if series.dtype == object and pd.api.types.infer_dtype(series) != "string":
        return pa.array([_as_text(value) for value in series], pa.string())
    return _plain(pa.chunked_array(pa.array(series, from_pandas=True)).combine_chunks())


def _plain(column: pa.Array) -> pa.Array:
    """`column` as numbers if it is numbers, and otherwise as text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    try:
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException:  # lists, and whatever else Arrow has no spelling for
        return pa.array([_as_text(value) for value in column.to_pylist()], pa.string())


def _tidy(sheet: Sheet) -> Sheet:
    """Trim and compose the text, and drop the blank rows."""
    cells = [
        _composed(pc.utf8_trim_whitespace(column)) if column.type == pa.string() else column
        for column in sheet.cells
    ]
    used = np.zeros(len(sheet.lines), bool)
    for column in cells:
        used |= ~is_blank(column)
    header = [normalize("NFC", name.strip()) for name in sheet.header]
    return replace(sheet, header=header, cells=cells).where(used)


def _composed(text: pa.Array) -> pa.Array:
    """Unicode has two spellings of "ë", which look alike and must not make two people of Zoë."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    encoded = text.dictionary_encode()
    words = [normalize("NFC", word) for word in encoded.dictionary.to_pylist()]
    return pa.array(words, pa.string()).take(encoded.indices)


def is_blank(column: pa.Array) -> Bools:
    """Which cells of a sheet's column hold nothing."""
    blank = pc.equal(column, "") if column.type == pa.string() else column.is_null(nan_is_null=True)
    return blank.to_numpy(zero_copy_only=False)
