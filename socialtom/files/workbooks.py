"""Tables in Excel workbooks, with each cell as the spreadsheet shows it."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from socialtom.errors import InputError
from socialtom.files import exports
from socialtom.files.cells import shown
from socialtom.files.headers import find_header
from socialtom.files.sheets import MAX_COLUMNS, Origin, Row, Sheet, check_bytes, from_rows, reading

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def from_workbook(name: str, data: bytes, wanted: set[str]) -> Sheet:
    """The visible worksheet whose header holds the most of `wanted`."""
    import openpyxl

    with reading(name, ".xlsx workbook"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_bytes(name, unpacked, "bytes once unpacked")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(book):
            return _from_best_worksheet(name, book, wanted)


def _from_best_worksheet(name: str, book: Any, wanted: set[str]) -> Sheet:
    fits = {
        sheet.title: find_header((list(map(shown, row)) for _, row in _rows(sheet)), wanted)
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    title = max(fits, key=fits.__getitem__)
    rivals = [f'"{other}"' for other, fit in fits.items() if fit[0] == fits[title][0] > 0]
    if len(rivals) > 1:
        raise InputError(
            f"{name}: the sheets {' and '.join(rivals)} could each be the table. "
            "Hide the others, or gather the rows on one sheet."
        )
    origin = Origin(f'{name}, sheet "{title}"' if len(fits) > 1 else name, is_workbook=True)
    sheet, above = book[title], -fits[title][2]
    if exports.is_ztree(next(_rows(sheet), (0, []))[1]):
        return exports.from_ztree(origin, _rows(sheet), wanted)
    return from_rows(origin, _unmerged(islice(_rows(sheet), above, None), sheet, above + 1))


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    for number, row in enumerate(sheet.iter_rows(), start=1):
        yield number, [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    # Excel keeps a code such as 007 as the number 7 in the format "000".
    if cell.data_type == "n" and cell.value is not None and not cell.number_format.strip("0"):
        text = shown(cell.value)
        if text.isdecimal() and len(text) < len(cell.number_format):
            return text.zfill(len(cell.number_format))
    return cell.value


def _unmerged(rows: Iterator[Row], sheet: Any, header_row: int) -> Iterator[Row]:
    """`rows`, with the value of each merged cell under the header in every cell that it covers."""
    from openpyxl.utils import range_boundaries

    # openpyxl lists merged cells only if it loads the whole workbook, at 50 times its size.
    with sheet._get_source() as source:
        ranges = [range_boundaries(ref.decode()) for ref in _MERGED.findall(source.read())]
    starting: dict[int, list[tuple[int, int, int]]] = {}
    for left, top, right, bottom in ranges:
        if top > header_row:
            starting.setdefault(top, []).append((left - 1, min(right, MAX_COLUMNS), bottom))
    open_ranges: list[tuple[int, int, int, Any]] = []
    for number, row in rows:
        open_ranges = [merged for merged in open_ranges if merged[2] >= number]
        for start, stop, bottom in starting.get(number, []):
            open_ranges.append((start, stop, bottom, row[start] if start < len(row) else None))
        for start, stop, _, value in open_ranges:
            row += [None] * (stop - len(row))
            row[start:stop] = [value] * (stop - start)
        yield number, row
