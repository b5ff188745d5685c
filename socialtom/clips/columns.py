"""The columns that tables of tracks and of arenas have in common."""

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.clips.clip import Points
from socialtom.files.tables import Table

ONLY_CLIP = "clip"  # the name of the clip in tracks that have no such column


def kinds_in(table: Table, yes: str, no: str) -> np.ndarray:
    """Which rows have the `kind` that is `yes`. All others must have `no`."""
    kinds = pd.Series(table.text("kind")).str.casefold()
    table.refuse(~kinds.isin([yes, no]).to_numpy(), "kind", f"{{value}} is not {yes} or {no}.")
    return (kinds == yes).to_numpy()


def points_in(table: Table, x: str, y: str, allow_empty: bool = False) -> Points:
    """Two columns as x + iy."""
    across, up = (table.numbers(each, allow_empty=allow_empty) for each in (x, y))
    for column, values in [(x, across), (y, up)]:
        table.refuse(np.abs(values) >= 1e100, column, "{value} is too large for a position.")
    return across + 1j * up


def radii_in(table: Table) -> Floats:
    """The column `radius`. It is NaN where there is none."""
    if "radius" not in table:
        return np.full(len(table), np.nan)
    radii = table.numbers("radius", allow_empty=True)
    table.refuse(radii <= 0, "radius", "{value} must be above 0.")
    return radii
