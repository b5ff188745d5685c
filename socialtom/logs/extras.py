"""A choice log's other columns, with an entry for each option. None of them can cause an error."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Ints
from socialtom.files import cells, sheets
from socialtom.files.headers import fold
from socialtom.files.numbers import has_unit
from socialtom.files.sheets import Sheet, numbers_in
from socialtom.files.tables import MISSING, SPREADSHEET_ERRORS
from socialtom.logs.besides import BESIDES
from socialtom.logs.events import Events
from socialtom.logs.log import SCHEMA, SEEN
from socialtom.logs.several import FURTHER

_NO_VALUE = (*MISSING, *map(str.lower, SPREADSHEET_ERRORS))
_YES, _NO = ("yes", "true"), ("no", "false")
_LIKE_A_NUMBER = r"^[^\pL]*([eE][+-]?\d+)?$"


def read_extras(
    sheet: Sheet, events: Events, used: Collection[int]
) -> tuple[dict[str, pa.Array], list[str]]:
    """The options' features and the columns not `used`, by name, and notes on them."""
    extras: dict[str, pa.Array] = {}
    notes, too_large = [], []
    n_options, room = len(events.option_rows), sheets.MAX_BYTES
    for header, column, rows in _columns(sheet, events, used):
        values = _typed(sheet, column)
        # A row's cell is repeated for each of its options, which can outgrow the file.
        size = 8 * n_options
        if values.type == pa.string():
            size += int(pc.binary_length(values).fill_null(0).to_numpy()[rows].sum())
        if size > room:
            too_large.append(f'"{header}"')
            continue
        room -= size
        name = header
        while name in extras or name in (*SCHEMA.names, *FURTHER.names, *BESIDES.names, SEEN):
            name += "_"
        if name != header and fold(name) not in map(fold, extras):
            notes.append(f'The column "{header}" is kept as "{name}", since its name is taken.')
        extras[name] = values.take(rows)
    if too_large:
        notes.append(f"These columns are too large to keep: {', '.join(too_large)}.")
    return extras, notes


def _columns(
    sheet: Sheet, events: Events, used: Collection[int]
) -> Iterator[tuple[str, pa.Array, Ints]]:
    """Each header, its cells, and which of them belongs to each option."""
    for name, column in events.features.items():
        yield name, column, np.arange(len(column))
    for position, header in enumerate(sheet.header):
        if header and position not in used:
            yield header.strip(), sheet.cells[position], events.option_rows


def _typed(sheet: Sheet, column: pa.Array) -> pa.Array:
    """Numbers if every cell is one, yes or no if every cell is, and otherwise text."""
    if pa.types.is_floating(column.type) and not np.isinf(cells.numbers_of(column)).any():
        return pa.array(cells.numbers_of(column), from_pandas=True)
    text = cells.text_of(column)
    encoded = text.dictionary_encode()
    words, rows = encoded.dictionary, encoded.indices.to_numpy()
    absent = cells.among(words, _NO_VALUE)
    if not absent.all() or cells.is_blank(words).all():
        if (absent | cells.matches(words, _LIKE_A_NUMBER) | has_unit(words)).all():
            values = numbers_in(sheet, column)
            # A long code is not a number: it would lose its last digits.
            is_code = cells.matches(words, r"^\d{16,}$").any()
            if (absent[rows] | ~np.isnan(values)).all() and not is_code:
                return pa.array(values, mask=absent[rows])
        elif (absent | cells.among(words, _YES + _NO)).all():
            return pa.array(cells.among(words, _YES)[rows], mask=absent[rows])
    return pc.if_else(cells.is_blank(text), pa.scalar(None, pa.string()), text)
