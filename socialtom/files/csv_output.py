"""Tables written as CSV. Arrow spells the numbers, several times as fast as pandas does."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.files import formulas
from socialtom.files.output import whole_file
from socialtom.threads import ahead

_ROWS_AT_ONCE = 16_000


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write `frame`, without its index, as UTF-8 in which no text can run as a formula.

    The file appears whole or not at all, and `read_table` gives the text back as it was.
    """
    header = _cells(pd.Series([str(name) for name in frame.columns], dtype=object))
    firsts = range(0, len(frame) if len(header) else 0, _ROWS_AT_ONCE)
    with whole_file(Path(path)) as draft, draft.open("wb") as file:
        file.write((",".join(header.to_pylist()) + "\n").encode())
        file.writelines(ahead(_lines, (frame.iloc[at : at + _ROWS_AT_ONCE] for at in firsts)))


def write_tables(folder: Path, **tables: pd.DataFrame | None) -> None:
    """Write each table that there is as NAME.csv."""
    for name, table in tables.items():
        if table is not None:
            write_csv(table, folder / f"{name}.csv")


def _lines(frame: pd.DataFrame) -> pa.Buffer:
    lines = pc.binary_join_element_wise(*(_cells(column) for _, column in frame.items()), ",")
    lines = pc.binary_join_element_wise(pc.if_else(pc.equal(lines, ""), '""', lines), "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _cells(column: pd.Series) -> pa.Array:
    """A float keeps its point, so that it is read back as one. A missing value is empty."""
    if pd.api.types.is_any_real_numeric_dtype(column):
        cells = _text(column)
        if pd.api.types.is_float_dtype(column):
            is_whole = pc.utf8_is_digit(pc.utf8_ltrim(cells, "-"))
            cells = pc.if_else(is_whole, pc.binary_join_element_wise(cells, ".0", ""), cells)
        return cells.fill_null("")
    texts = _text(column.astype("string")).fill_null("")
    distinct = pc.unique(texts)
    cells = formulas.disarm(distinct)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    cells = pc.if_else(pc.match_substring_regex(cells, '[,"\\r\\n]'), quoted, cells)
    return cells.take(pc.index_in(texts, distinct))


def _text(column: pd.Series) -> pa.Array:
    return pa.chunked_array(pa.array(column).cast(pa.string())).combine_chunks()
