"""A column of cells: text, numbers, or some of each.

A number that its source stored as a number stays one. Only text is parsed, so the way that a
neighbour spells its decimals cannot change it.
"""

import numbers
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats, Ints

# How every cell is shown, and the value of those that are numbers.
MIXED = pa.struct([("text", pa.string()), ("number", pa.float64())])
_LARGEST_WHOLE = 2.0**63


def shown(value: Any) -> str:
    """A Python value as text. A whole number has no decimals, and a list is separated by |."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        ordered = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return "|".join(map(shown, ordered))
    if pd.isna(value) is True:
        return ""
    if _is_number(value) and abs(value) < _LARGEST_WHOLE and value == int(value):
        return str(int(value))
    return str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)


def mixed(text: pa.Array, values: Floats) -> pa.Array:
    """Cells that are shown as `text`, and are numbers wherever `values` is not NaN."""
    return pa.StructArray.from_arrays([text, pa.array(values, pa.float64())], fields=list(MIXED))


def from_values(values: Iterable[Any]) -> pa.Array:
    """A column of any Python values."""
    values = list(values)
    text = pa.array([shown(value) for value in values], pa.string())
    # By way of text, a whole number too large for a float becomes infinite and is refused later.
    typed = np.array(
        [float(str(v) if type(v) is int else v) if _is_number(v) else np.nan for v in values]
    )
    return text if np.isnan(typed).all() else mixed(text, typed)


def from_arrow(column: pa.Array) -> pa.Array:
    """A column of any Arrow type."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_integer(column.type):
        return column
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64())
    if pa.types.is_duration(column.type):
        return pa.array(column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if not pa.types.is_decimal(column.type):
        try:
            return column.cast(pa.string()).fill_null("")
        except pa.ArrowException:  # lists, and whatever else Arrow has no spelling for
            pass
    return from_values(column.to_pylist())


def text_of(column: pa.Array) -> pa.Array:
    """Every cell as text. An empty one is ""."""
    if column.type == pa.string():
        return column
    if column.type == MIXED:
        return column.field("text")
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        # Arrow would write the id 12345678901.0 as 1.2345678901e+10.
        values = numbers_of(column)
        whole = (np.abs(values) < _LARGEST_WHOLE) & (np.trunc(values) == values)
        digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
        text = pc.if_else(whole, digits, text)
    return pc.if_else(is_blank(column), "", text)


def numbers_of(column: pa.Array) -> Floats:
    """The cells that are stored as numbers. The others are NaN."""
    if column.type == pa.string():
        return np.full(len(column), np.nan)
    values = column.field("number") if column.type == MIXED else column
    return values.to_numpy(zero_copy_only=False).astype(np.float64)


def typed_text(column: pa.Array) -> pa.Array:
    """The cells that are stored as text. The others are ""."""
    if column.type == pa.string():
        return column
    if column.type == MIXED:
        return pc.if_else(np.isnan(numbers_of(column)), column.field("text"), "")
    return blanks(len(column))


def blanks(n: int) -> pa.Array:
    """A column of `n` empty cells."""
    return pa.repeat(pa.scalar("", pa.string()), n)


def is_blank(column: pa.Array) -> Bools:
    """Which cells hold nothing."""
    if column.type in (pa.string(), MIXED):
        return pc.equal(text_of(column), "").to_numpy(zero_copy_only=False)
    return column.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)


def among(text: pa.Array, words: Iterable[str]) -> Bools:
    """Which cells are one of the lower-case `words`, in any case."""
    found = pc.is_in(pc.utf8_lower(text), pa.array(list(words), pa.string()))
    return found.to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> Bools:
    """Which cells hold the regular expression `pattern`."""
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def codes(column: pa.Array) -> Ints:
    """A number for each distinct text, in order of first appearance."""
    return text_of(column).dictionary_encode().indices.to_numpy()


def lists(lengths: Ints, flat: pa.Array) -> pa.ListArray:
    """`flat` cut into lists of these lengths. A length of -1 stands for null."""
    offsets = np.append(0, np.cumsum(lengths.clip(0))).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, flat, mask=pa.array(lengths < 0))


def is_float_ids(text: pa.Array) -> bool:
    """Whether every cell that is not empty is a whole number with ".0" after it."""
    distinct = text.unique()
    return not is_blank(distinct).all() and bool(matches(distinct, r"^(\d+\.0)?$").all())


def concatenate(columns: Sequence[pa.Array]) -> pa.Array:
    """One column under another, whatever each holds."""
    if len({column.type for column in columns}) > 1:
        columns = [mixed(text_of(column), numbers_of(column)) for column in columns]
    return pa.concat_arrays(columns)


def tidy(column: pa.Array) -> pa.Array:
    """`column` with its text trimmed and composed.

    Unicode has two spellings of "ë", which look alike and must not make two people of Zoë.
    """
    if column.type == MIXED:
        return mixed(tidy(text_of(column)), numbers_of(column))
    if column.type != pa.string():
        return column
    text = pc.utf8_trim_whitespace(column)
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    encoded = text.dictionary_encode()
    words = [normalize("NFC", word) for word in encoded.dictionary.to_pylist()]
    return pa.array(words, pa.string()).take(encoded.indices)
