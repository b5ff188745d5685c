"""Numbers as people type them: decimal commas, grouped thousands, typographic minus signs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats
from socialtom.files.cells import matches, typed_text
from socialtom.files.formulas import PLAIN_NUMBER

_OTHER = {".": ",", ",": "."}
_GAP = r"[ '\x{a0}\x{2009}\x{202f}\x{2019}]"


def _written_with(text: pa.Array, mark: str) -> Bools:
    """Which cells are numbers if `mark` is the decimal mark."""
    whole = rf"(\d+|[1-9]\d{{0,2}}(({_GAP}|[{_OTHER[mark]}])\d{{3}})+)"
    return matches(text, rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$")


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
    return bool((sure & matches(text, f"[{other}]")).any())


@dataclass(frozen=True)
class Spelling:
    """How the text in a sheet's columns writes numbers."""

    columns: Sequence[pa.Array]
    separator: str | None

    @cached_property
    def _texts(self) -> list[pa.Array]:
        return [typed_text(column).unique() for column in self.columns]

    @cached_property
    def _marks(self) -> set[str]:
        shown = set().union(*map(_marks_shown, self._texts))
        return shown or {"," if self.separator == ";" else "."}

    @cached_property
    def _grouping_marks(self) -> set[str]:
        """The decimal marks beside which some column plainly groups thousands."""
        return {mark for mark in _OTHER if any(_groups_thousands(t, mark) for t in self._texts)}

    def parse(self, text: pa.Array) -> tuple[Floats, Bools]:
        """The value of each cell (NaN if it has none), and which cells are ambiguous.

        1.234 and 1,234 each have two readings. They are decimals if that is how their column, or
        failing that the sheet, or failing that its separator, uses the mark. They are thousands
        only if some column plainly groups thousands that way, as in 1,234.5.
        """
        plain = matches(text, PLAIN_NUMBER)
        if self.separator == "," and plain.all():
            return text.cast(pa.float64()).to_numpy().copy(), ~plain
        encoded = text.dictionary_encode()
        values, ambiguous = self._parse_distinct(_with_ascii_minus(encoded.dictionary))
        rows = encoded.indices.to_numpy()
        return values[rows], ambiguous[rows]

    def _parse_distinct(self, text: pa.Array) -> tuple[Floats, Bools]:
        values = np.full(len(text), np.nan)
        point, comma = _written_with(text, "."), _written_with(text, ",")
        has = {mark: matches(text, f"[{mark}]") for mark in _OTHER}
        ambiguous = point & comma & (has["."] | has[","])
        readable = {".": point & ~ambiguous, ",": comma & ~point}
        if ambiguous.any() and len(marks := _marks_shown(text) or self._marks) == 1:
            (mark,) = marks
            settled = ambiguous & has[mark]
            if (ambiguous & ~settled).any() and (
                _groups_thousands(text, mark) or mark in self._grouping_marks
            ):
                settled = ambiguous
            readable[mark] |= settled
            ambiguous = ambiguous & ~settled
        for mark, cells in readable.items():
            values[cells] = _value(text, mark, cells)
        return values, ambiguous
