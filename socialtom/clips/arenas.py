"""Arenas from a table of walls and landmarks, or from the tracks themselves."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd

from socialtom.arrays import Ints
from socialtom.clips.clip import BODY_RADIUS, Arena, as_xy
from socialtom.clips.columns import ONLY_CLIP, kinds_in, points_in, radii_in
from socialtom.errors import InputError, did_you_mean, located
from socialtom.files.headers import fold
from socialtom.files.tables import Source, Table, quoted, read_table


def box_around(rows: pd.DataFrame) -> Arena:
    """Four walls along the axes, which leave room for the widest body at every `place`."""
    xy = as_xy(rows.place.dropna().to_numpy())
    if not len(xy) or not np.ptp(xy, axis=0).any():
        raise InputError("no two positions differ, so there is no motion.")
    low, high = xy.min(axis=0), xy.max(axis=0)
    room = rows.radius.fillna(BODY_RADIUS * np.hypot(*(high - low))).max()
    (left, bottom), (right, top) = low - room, high + room
    corners = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
    return Arena(np.stack([corners, np.roll(corners, -1, axis=0)], axis=1))


def read_arenas(source: Source, clips: list[str]) -> dict[str, Arena]:
    """The arena of each of `clips`."""
    table = read_table(source, ("kind", "name", "x", "y"), ("clip", "x2", "y2", "radius"))
    wall, names = kinds_in(table, "wall", "landmark"), table.text("name", allow_empty=True)
    table.refuse(~wall & (names == ""), "name", "a landmark needs a name.")
    ends, radii = np.stack([points_in(table, "x", "y")] * 2, axis=1), radii_in(table)
    if wall.any():
        ends[wall, 1] = points_in(table.where(wall), "x2", "y2")
    xy = as_xy(ends)
    owner = table.text("clip", allow_empty=True) if "clip" in table else np.full(len(table), "")
    rows_of = pd.Series(owner).groupby(owner).indices
    common, arenas = rows_of.pop("", np.empty(0, int)), {}
    if clips == [ONLY_CLIP] and len(rows_of) == 1:
        rows_of = {ONLY_CLIP: rows_of.popitem()[1]}
    table = _check_other_clips(table, rows_of, clips)
    for clip in clips:
        rows = np.r_[common, rows_of.get(clip, common[:0])]
        if not len(rows):
            hint = did_you_mean(clip, rows_of)
            raise InputError(f"{table.name}: has no rows for the clip {quoted(clip)}.{hint}")
        marks = rows[~wall[rows]]
        for row in marks[pd.Series(names[marks]).duplicated()]:
            raise table.error(row, "name", f"another landmark is called {quoted(names[row])}.")
        sizes = {names[row]: radii[row] for row in marks if radii[row] > 0}
        with located(f"{table.name}: clip {quoted(clip)}"):
            arenas[clip] = Arena(xy[rows[wall[rows]]], {names[k]: xy[k, 0] for k in marks}, sizes)
    table.warn(of_every_note=True)
    return arenas


def _check_other_clips(table: Table, rows_of: Mapping[str, Ints], clips: list[str]) -> Table:
    """An arena may serve more clips than the tracks have, but a slip in a name would lose a row."""
    known = set(clips)
    others = [name for name in rows_of if name not in known]
    if not others:
        return table
    if clips == [ONLY_CLIP]:
        cause = f'has rows for {len(rows_of):,} clips, and the tracks have no column "clip"'
        raise InputError(f"{table.name}: {cause} to say which they are of.")
    # A name with other numbers in it is that of another clip, however alike the two look.
    numbered: dict[tuple[str, ...], dict[str, str]] = {}
    for clip in clips:
        numbered.setdefault(_numbers_in(clip), {})[fold(clip)] = clip
    for name in others:
        alike = numbered.get(_numbers_in(name), {})
        for near in get_close_matches(fold(name), alike, n=1, cutoff=0.7):
            is_stray = len(rows_of[name]) == 1 or alike[near] not in rows_of
            if near == fold(name) or is_stray:
                cause = f"the tracks have no clip {quoted(name)}. Did you mean "
                cause += f"{quoted(alike[near])}? If not, delete its rows."
                raise table.error(rows_of[name][0], "clip", cause)
    # The clips with the fewest rows are the likeliest to be slips.
    others.sort(key=lambda name: len(rows_of[name]))
    listed = ", ".join(f"{quoted(name)} ({table.place(rows_of[name][0])})" for name in others[:3])
    more = f" and {len(others) - 3:,} more" if len(others) > 3 else ""
    return table.doubting(f"Rows were left out whose clip the tracks do not have: {listed}{more}.")


def _numbers_in(name: str) -> tuple[str, ...]:
    return tuple(digits.lstrip("0") for digits in re.findall(r"\d+", name))
