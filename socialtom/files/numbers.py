"""Numbers as people type them: decimal commas, grouped thousands, typographic minus signs."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats
from socialtom.files.formulas import PLAIN_NUMBER

_OTHER = {".": ",", ",": "."}
_GAP = r"[ '\x{a0}\x{2009}\x{202f}\x{2019}]"


def _matches(text: pa.Array, pattern: str) -> Bools:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def _written_with(text: pa.Array, mark: str) -> Bools:
    """Which cells are numbers if `mark` is the decimal mark."""
    whole = rf"(\d+|[1-9]\d{{0,2}}(({_GAP}|[{_OTHER[mark]}])\d{{3}})+)"
    return _matches(text, rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$")


def _value(text: pa.Array, mark: str, valid: Bools) -> Floats:
    digits = pc.replace_substring_regex(text.filter(valid), rf"{_GAP}|[{_OTHER[mark]}]", "")
    return pc.replace_substring(digits, mark, ".").cast(pa.float64()).to_numpy()


def _with_ascii_minus(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, r"^[\x{2212}\x{2013}]", "-")


def _marks_shown(text: pa.Array) -> set[str]:
    """The decimal marks that some cell of a column can only be read with."""
    text = _with_ascii_minus(text)
    point, comma = _written_with(text, "."), _written_with(text, ",")
    return {mark for mark, sure in [(".", point & ~comma), (",", comma & ~point)] if sure.any()}


def _groups_thousands(text: pa.Array, mark: str) -> bool:
    """Whether a cell plainly sets off thousands with the other mark, as in 1,234.5."""
    text, other = _with_ascii_minus(text), _OTHER[mark]
    sure = _written_with(text, mark) & ~_written_with(text, other)
    return bool((sure & _matches(text, f"[{other}]")).any())


def parse(
    text: pa.Array, neighbours: Sequence[pa.Array], separator: str | None
) -> tuple[Floats, Bools]:
    """The value of each cell (NaN if it has none), and which cells are ambiguous.

    1.234 and 1,234 each have two readings. They are decimals if that is how their column, or
    failing that the `neighbours`, or failing that the file's `separator`, uses the mark. They are
    thousands only if some column plainly groups thousands that way, as in 1,234.5.
    """
    values = np.full(len(text), np.nan)
    plain = _matches(text, PLAIN_NUMBER)
    if separator == "," and plain.all():
        return text.cast(pa.float64()).to_numpy().copy(), ~plain
    text = _with_ascii_minus(text)
    point, comma = _written_with(text, "."), _written_with(text, ",")
    has = {mark: _matches(text, f"[{mark}]") for mark in _OTHER}
    ambiguous = point & comma & (has["."] | has[","])
    readable = {".": point & ~ambiguous, ",": comma & ~point}
    if ambiguous.any():
        marks = (
            _marks_shown(text)
            or set().union(*map(_marks_shown, neighbours))
            or {"," if separator == ";" else "."}
        )
        if len(marks) == 1:
            mark = marks.pop()
            settled = ambiguous & has[mark]
            if (ambiguous & ~settled).any() and any(
                _groups_thousands(column, mark) for column in (text, *neighbours)
            ):
                settled = ambiguous
            readable[mark] |= settled
            ambiguous &= ~settled
    for mark, cells in readable.items():
        values[cells] = _value(text, mark, cells)
    return values, ambiguous
