"""Numbers as people type them: decimal commas, grouped thousands, odd minus signs, and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats
from socialtom.files.cells import blanks, matches, typed_text
from socialtom.files.formulas import PLAIN_NUMBER

_OTHER = {".": ",", ",": "."}
_GAP = r"[ '\x{a0}\x{2009}\x{202f}\x{2019}]"

_CURRENCY = r"[A-Z]{0,3}\p{Sc}|(?i:usd|eur|gbp|chf|cad|aud|jpy|cny|rmb|inr|sek|nok|dkk|kr|ecu|mu)"
_COUNTED = r"(?i:(?:point|pt|token|credit|coin|cent|dollar|euro|pound)s?|pence)"
_SPACE, _SIGN = r"[ \x{a0}\x{202f}]*", r"[+\-\x{2212}\x{2013}]?"
_AMOUNT = rf"{_SIGN}[.,]?\d(?:(?:[\d.,]|{_GAP})*\d)?"
_BEFORE = rf"^({_SIGN})({_CURRENCY}){_SPACE}({_AMOUNT})$"
_AFTER = rf"^({_AMOUNT}){_SPACE}({_CURRENCY}|{_COUNTED})$"


def split_units(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each cell without its unit, and the unit or "". So -$5 is -5 and $."""
    if not matches(text, r"[\pL\p{Sc}]").any():
        return text, blanks(len(text))
    # Spreadsheets write money that is owed as ($5), and in their accounting format none as $ -.
    owed = pc.replace_substring_regex(text, rf"^\(({_CURRENCY})(.*)\)$", r"-\1\2")
    owed = pc.replace_substring_regex(owed, rf"^({_CURRENCY}){_SPACE}\((.*)\)$", r"-\1\2")
    signed = pc.replace_substring_regex(owed, rf"^({_CURRENCY}){_SPACE}-$", r"\1 0")
    after = pc.replace_substring_regex(signed, _BEFORE, r"\1\3 \2")
    found = matches(after, _AFTER)
    unit = pc.utf8_lower(pc.replace_substring_regex(after, _AFTER, r"\2"))
    return (
        pc.if_else(found, pc.replace_substring_regex(after, _AFTER, r"\1"), text),
        pc.if_else(found, pc.utf8_rtrim(unit, "s"), ""),
    )


def has_unit(text: pa.Array) -> Bools:
    """Which cells are a number with a unit."""
    return matches(split_units(text)[1], ".")


def looks_numeric(text: pa.Array) -> Bools:
    """Which cells are a number in some spelling, with or without a unit."""
    bare = _with_ascii_minus(split_units(text)[0])
    return _written_with(bare, ".") | _written_with(bare, ",")


def _without_shared_unit(text: pa.Array) -> pa.Array:
    """The cells without their unit, if every number but 0 has the same one."""
    bare, units = split_units(text)
    if not matches(units, ".").any():
        return text
    amounts = looks_numeric(bare) & matches(bare, "[1-9]")
    return bare if len(units.filter(amounts).unique()) <= 1 else text


def _written_with(text: pa.Array, mark: str) -> Bools:
    """Which cells are numbers if `mark` is the decimal mark."""
    whole = rf"(\d+|[1-9]\d{{0,2}}(({_GAP}|[{_OTHER[mark]}])\d{{3}})+)"
    return matches(text, rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$")


def _value(text: pa.Array, mark: str, valid: Bools) -> Floats:
    digits = pc.replace_substring_regex(text.filter(valid), rf"{_GAP}|[{_OTHER[mark]}]", "")
    return pc.replace_substring(digits, mark, ".").cast(pa.float64()).to_numpy()


def _with_ascii_minus(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, r"^[\x{2212}\x{2013}]", "-")


def _marks_shown(text: pa.Array) -> dict[str, bool]:
    """The decimal marks that some cell of a column can only be read with.

    With each, whether such a cell plainly sets off thousands with the other mark, as in 1,234.5.
    """
    text = _with_ascii_minus(text)
    point, comma = _written_with(text, "."), _written_with(text, ",")
    return {
        mark: bool(matches(text.filter(sure), f"[{_OTHER[mark]}]").any())
        for mark, sure in [(".", point & ~comma), (",", comma & ~point)]
        if sure.any()
    }


@dataclass(frozen=True)
class Spelling:
    """How the text in a sheet's columns writes numbers."""

    columns: Sequence[pa.Array]
    separator: str | None

    @cached_property
    def _marks(self) -> dict[str, bool]:
        """`_marks_shown` of all the columns together, or else the mark of the separator."""
        texts = (_without_shared_unit(typed_text(column).unique()) for column in self.columns)
        shown = [each for text in texts for each in _marks_shown(text).items()]
        marks = {mark: (mark, True) in shown for mark, _ in shown}
        return marks or {"," if self.separator == ";" else ".": False}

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
        distinct = _with_ascii_minus(_without_shared_unit(encoded.dictionary))
        values, ambiguous = self._parse_distinct(distinct)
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
            if (ambiguous & ~settled).any() and (marks[mark] or self._marks.get(mark)):
                settled = ambiguous
            readable[mark] |= settled
            ambiguous = ambiguous & ~settled
        for mark, cells in readable.items():
            values[cells] = _value(text, mark, cells)
        return values, ambiguous
