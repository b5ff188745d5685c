"""Tables saved as text, with commas, semicolons, tabs or spaces between the cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from socialtom.errors import InputError
from socialtom.files import exports
from socialtom.files.headers import HEADER_SEARCH_ROWS, find_header
from socialtom.files.sheets import MAX_BYTES, Origin, Row, Sheet, from_rows
from socialtom.files.text import decode

_SEPARATORS = ",;\t"
_COMMENT = ("#", "%")
_NUMBER = re.compile(r"[+\-\u2212]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")


def text_of_file(name: str, data: bytes) -> str:
    """The text that a file holds."""
    try:
        text = decode(data)
        if "\0" in text[:10]:
            raise UnicodeError("not text, or UTF-16 without its byte order mark")
    except UnicodeError as error:
        raise InputError(f'{name}: {error}. Save it as "CSV UTF-8" or .xlsx.') from None
    return text.replace("\n\ufeff", "\n")  # files that were joined each bring their byte order mark


def from_text(name: str, text: str, wanted: set[str], unheaded: Sequence[str] = ()) -> Sheet:
    """The table under the first row that holds the most of `wanted`.

    If no row holds any, and the first that is no comment has a number in the place of the last of
    `unheaded`, then there is no header, and those are the first columns.
    """
    # A cell that nobody reads, such as a page of HTML, must not stop the file from being read.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    # A StringIO would take four bytes for each character.
    file = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    top, origin = list(islice(file, HEADER_SEARCH_ROWS)), Origin(name, "line")
    if exports.is_ztree(next(_leniently(top, "\t"), [])):
        rows = enumerate((line.rstrip("\r\n").split("\t") for line in chain(top, file)), start=1)
        return exports.from_ztree(origin, rows, wanted, "\t")
    fits = {mark: find_header(_leniently(top, mark), wanted) for mark in _SEPARATORS}
    separator = max(fits, key=fits.__getitem__)
    fits[" "] = find_header(_leniently(top, " "), wanted)
    # Spaces also separate the words of a title, so they need the stronger case.
    if fits[" "][0] >= 2 and fits[separator][1] < 2:
        separator = " "
    if not fits[separator][0] and (bare := _without_header(top, unheaded)):
        above, separator, width = bare
        header = [*unheaded, *(f"column {n + 1}" for n in range(len(unheaded), width))]
        lines = ("" if line.startswith(_COMMENT) else line for line in chain(top[above:], file))
        records = chain([(above, header)], _records(name, lines, separator, above))
        return exports.after_konect(from_rows(origin, records, separator), top[:above])
    above = -fits[separator][2]
    top[above : above + 1] = [re.sub(r"^[#%] +", "", line) for line in top[above : above + 1]]
    return from_rows(origin, _records(name, chain(top[above:], file), separator, above), separator)


def _without_header(top: list[str], unheaded: Sequence[str]) -> tuple[int, str, int] | None:
    """How many lines come before the first row, its separator and its width."""
    kept = (n for n, line in enumerate(top) if line.strip() and not line.startswith(_COMMENT))
    if not unheaded or (above := next(kept, None)) is None:
        return None
    for separator in "\t;, ":
        row = next(_leniently([top[above].strip()], separator))
        if len(row) >= len(unheaded) and _NUMBER.fullmatch(row[len(unheaded) - 1].strip()):
            return above, separator, len(row)
    return None


def _leniently(lines: list[str], separator: str) -> Iterator[list[str]]:
    # Line by line, so that a stray quotation mark in a title cannot swallow the header.
    for line in lines:
        yield next(csv.reader([line[:1_000_000]], delimiter=separator, skipinitialspace=True), [])


def _records(name: str, lines: Iterable[str], separator: str, above: int) -> Iterator[Row]:
    if separator == " ":
        lines = map(str.strip, lines)
    held: list[str] = []  # the lines of the record at hand

    def holding() -> Iterator[str]:
        for text in lines:
            held.append(text)
            yield text

    reader = csv.reader(holding(), delimiter=separator, skipinitialspace=True, strict=True)
    line, width = above + 1, 0
    while True:
        try:
            for cells in reader:
                yield line, cells
                line, width = above + reader.line_num + 1, len(cells) or width
                held.clear()
            return
        except csv.Error as error:
            cells = _with_loose_quotes(held[0], separator) if len(held) == 1 else []
            # Only its width shows that the row was split where it was meant to be.
            if not cells or len(cells) != width:
                raise InputError(
                    f"{name}, line {line}: not valid CSV ({error}). Check its quotation marks: "
                    "one inside a cell is written twice."
                ) from None
            yield line, cells
            line += 1
            held.clear()


def _with_loose_quotes(line: str, separator: str) -> list[str]:
    """The cells of a line whose writer did not double the quotation marks inside a cell."""
    end = rf"(?= *(?:{separator}|$))"
    inner = rf'(?:(?!{separator}")[^"])*+'  # up to a quotation mark, but not into the next cell
    paired, single = rf'"({inner}(?:"{inner}"{inner})*?)"{end}', rf'"({inner}"{inner})"{end}'
    cell = rf"{separator} *(?:{paired} *|{single} *|([^{separator}]*))"
    found = re.findall(cell, separator + line.strip("\r\n"))
    return ["".join(readings) for readings in found] if separator != " " else []
