"""Text that a spreadsheet shows as text, and the way back.

A spreadsheet runs a cell that starts with =, +, - or @. An apostrophe in front disarms it. Text
that already has such apostrophes gets one more, so that `restore` undoes `disarm` exactly.
"""

import pyarrow as pa
import pyarrow.compute as pc

PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Spreadsheets in many countries split a CSV file at semicolons, so a cell can start there too.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"""('*[ "]*[=+@-])"""


def disarm(text: pa.Array) -> pa.Array:
    """`text` with an apostrophe before each would-be formula. Plain numbers are left alone."""
    disarmed = pc.replace_substring_regex(text, _CELL_START + _FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(text, PLAIN_NUMBER), text, disarmed)


def restore(text: pa.Array) -> pa.Array:
    """`text` as it was before `disarm`."""
    if not pc.any(pc.match_substring(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, _CELL_START + "'" + _FORMULA, r"\1\2")
