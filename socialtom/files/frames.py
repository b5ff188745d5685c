"""Tables whose cells have types: DataFrames, Parquet and JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from socialtom.errors import InputError
from socialtom.files import cells
from socialtom.files.settings import dotted
from socialtom.files.sheets import BATCH_ROWS, Origin, Sheet, check_bytes, check_cells

_SPACE = re.compile(r"\s*")
# How a record or a list of them begins, as no table's header would.
JSON_START = re.compile(r'\s*((\[\s*)+[\]{]|\{\s*["}])')


def from_frame(frame: pd.DataFrame, origin: Origin) -> Sheet:
    """A DataFrame's columns, and the levels of its index that have names."""
    check_cells(origin.name, frame.size)
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    columns = [from_series(series) for _, series in frame.items()]
    return Sheet.of(origin, list(map(str, frame.columns)), columns, np.arange(len(frame)) + 1)


def from_series(series: pd.Series) -> pa.Array:
    """A column of any type that pandas has."""
    if series.dtype != object or pd.api.types.infer_dtype(series) == "string":
        try:
            column = pa.chunked_array(pa.array(series, from_pandas=True)).combine_chunks()
            return cells.from_arrow(column)
        except (pa.ArrowException, TypeError):  # a type that Arrow lacks
            pass
    return cells.from_values(series)


def from_parquet(name: str, data: bytes) -> Sheet:
    """A Parquet file's columns."""
    try:
        with pq.ParquetFile(pa.BufferReader(data)) as file:
            groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
            parts = [group.column(i) for group in groups for i in range(group.num_columns)]
            check_cells(name, sum(part.num_values for part in parts))
            unpacked = sum(part.total_uncompressed_size for part in parts)
            check_bytes(name, unpacked, "bytes once unpacked")
            # A long text can be stored once and used in every row, so count again while reading.
            batches, unpacked = [], 0
            for batch in file.iter_batches(BATCH_ROWS):
                unpacked += batch.nbytes
                check_bytes(name, unpacked, "bytes once unpacked")
                batches.append(batch)
            table = pa.Table.from_batches(batches, file.schema_arrow)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name}: not a readable Parquet file ({error})") from None
    columns = [cells.from_arrow(column.combine_chunks()) for column in table.columns]
    return Sheet.of(Origin(name), table.column_names, columns, np.arange(len(table)) + 1)


def from_json(name: str, text: str) -> Sheet:
    """A list of records, or several one after another. Nested keys are joined by points."""
    try:
        records = [row for value in _documents(text) for row in _records(value)]
        if not records or not all(isinstance(record, dict) for record in records):
            raise InputError(f"{name}: is not a list of records, with one for each row.")
        # pandas' json_normalize would turn long whole numbers into floats beside a missing value.
        flat = [dict(dotted(record)) for record in records]
        header = list(dict.fromkeys(key for record in flat for key in record))
        check_cells(name, len(header) * len(flat))
        columns = [cells.from_values(record.get(key) for record in flat) for key in header]
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{name}: its JSON is nested too deeply.") from None
    return Sheet.of(Origin(name, "record"), header, columns, np.arange(len(flat)) + 1)


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = decoder.raw_decode(text, start)
        yield value


def _records(value: Any) -> list[Any]:
    if isinstance(value, list):  # of records, or of each person's list of them
        return [record for each in value for record in _records(each)]
    if isinstance(value, dict) and isinstance(value.get("trials"), list):  # jsPsych's collection
        shared = {key: each for key, each in value.items() if key != "trials"}
        return [shared | trial if isinstance(trial, dict) else trial for trial in value["trials"]]
    return [value]
