"""The levels of a condition as they were typed: one spelling for each, and none that is a gap."""

from collections.abc import Callable

import pyarrow as pa

from socialtom.errors import InputError
from socialtom.files.names import MISSING_NAMES, as_seen
from socialtom.files.tables import SPREADSHEET_ERRORS, quoted

# "None" is often a level, as in a column of punishments.
_GAPS = {*MISSING_NAMES, *SPREADSHEET_ERRORS, "-"} - {"None"}


def check_levels(cells: pa.Array, column: str, place: Callable[[int], str]) -> None:
    """Refuse levels that are one condition in two spellings, or that mark a missing value.

    `place` says where a cell is in its source.
    """
    if not pa.types.is_string(cells.type):
        return
    faults: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for level in cells.drop_null().unique().to_pylist():
        if level in _GAPS:
            faults[level] = (
                "marks a missing value, and every choice needs a level. Fill it in or leave out "
                "those rows. If it is a level, rename it."
            )
        elif (first := spellings.setdefault(as_seen(level).casefold(), level)) != level:
            how = "case" if first.casefold() == level.casefold() else "how it is typed"
            faults[level] = f"differs from {quoted(first)} only in {how}. Spell each level one way."
    if faults:
        raise InputError(
            "\n".join(
                f'{place(cells.index(level).as_py())}, column "{column}": {quoted(level)} {cause}'
                for level, cause in list(faults.items())[:5]
            )
        )
