"""Clips from a table of tracks and a table of walls and landmarks, and the way back."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.clips.clip import BODY_RADIUS, MAX_OBJECTS, Arena, Clip, Points, as_xy
from socialtom.clips.clock import STEP, jitter, smoothing, tick_length
from socialtom.errors import InputError, did_you_mean, located
from socialtom.files.headers import fold
from socialtom.files.tables import ColumnMapping, Source, Table, quoted, read_table

ONLY_CLIP = "clip"  # the name of the clip in tracks that have no such column
MAX_GAP = 4  # ticks for which a body that moved may be missing
MAX_JUMP = 6  # times the speed of the clip's fast steps
MAX_JITTER = 0.06  # of a step: the noise that is left in it after averaging
MAX_STRIDE = 6  # ticks from one frame to the next


def read_clips(
    tracks: Source, arena: Source | Arena, *, columns: ColumnMapping | None = None
) -> dict[str, Clip]:
    """Read and check clips. Short gaps in a track are filled in with a straight line.

    A clip that cannot be read is skipped with a warning, unless none can be.

    Parameters
    ----------
    tracks
        A file or a DataFrame with the columns `frame, body, kind, x, y`, and optionally `clip` and
        `radius`. `kind` is "agent" or "object".
    arena
        One with `kind, name, x, y`, where `kind` is "wall" or "landmark"; `x2, y2` for walls; and
        optionally `clip` and a landmark's `radius`. A row with no clip belongs to every clip. Or an
        `Arena`.
    columns
        From our names to the headers of `tracks`, as in `{"frame": "time"}`.

    Returns
    -------
    dict
        Each `Clip` by its name, in the order of the file.

    Example
    -------
    >>> from socialtom import clips
    >>> tracks, arena = clips.clip_tables([clips.simulate_clip("a to ne", "help", name="one")])
    >>> list(read_clips(tracks, arena))
    ['one']
    """
    required = ("frame", "body", "kind", "x", "y")
    table = read_table(tracks, required, ("clip", "radius"), columns=columns)
    rows = pd.DataFrame(
        {
            "clip": table.text("clip") if "clip" in table else ONLY_CLIP,
            "frame": table.numbers("frame"),
            "body": table.text("body"),
            "agent": _kinds(table, "agent", "object"),
            "place": _points(table, "x", "y", allow_empty=True),
            "radius": _radii(table),
        }
    )
    twice = rows.duplicated(["clip", "frame", "body"]).to_numpy()
    hint = "" if "clip" in table else ' If there are several clips, add a column "clip".'
    table.refuse(twice, "body", "{value} already has a row for this frame." + hint)
    first = rows.groupby(["clip", "body"]).agent.transform("first")
    table.refuse((rows.agent != first).to_numpy(), "kind", "this body was of the other kind above.")
    names = list(rows["clip"].unique())
    arenas = dict.fromkeys(names, arena) if isinstance(arena, Arena) else _arenas(arena, names)
    read, faults = {}, []
    for name, part in rows.groupby("clip", sort=False):
        try:
            read[name] = _clip(table, name, part, arenas[name])
        except InputError as fault:
            faults.append(fault)
            table = table.doubting(f"The clip {quoted(name)} was skipped. {fault}")
    if not read:
        raise faults[0]
    table.warn(of_every_note=True)
    return read


def clip_tables(clips: Iterable[Clip]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tracks and the arenas of some clips, as `read_clips` reads them.

    Parameters
    ----------
    clips
        With different names.

    Returns
    -------
    tracks, arena : DataFrame

    Example
    -------
    >>> from socialtom import clips
    >>> tracks, arena = clip_tables([clips.simulate_clip("a to ne", "help")])
    >>> list(tracks.columns)
    ['clip', 'frame', 'body', 'kind', 'x', 'y', 'radius']
    """
    tracks, fixed = {}, []
    for clip in clips:
        if clip.name in tracks:
            raise InputError(f"Two clips are called {quoted(clip.name)}. Give each its own name.")
        frame, body = np.indices(clip.places.shape).reshape(2, -1)
        tracks[clip.name] = pd.DataFrame(
            {
                "clip": clip.name,
                "frame": clip.frames[frame],
                "body": np.array(clip.bodies)[body],
                "kind": np.where(body < 2, "agent", "object"),
                "x": clip.places.real.ravel(),
                "y": clip.places.imag.ravel(),
                "radius": clip.radii[body],
            }
        )
        arena = clip.arena
        for a, b in arena.walls:
            fixed.append((clip.name, "wall", "", a.real, a.imag, b.real, b.imag, np.nan))
        for name, at, radius in zip(arena.names, arena.landmarks, arena.radii, strict=True):
            fixed.append((clip.name, "landmark", name, at.real, at.imag, np.nan, np.nan, radius))
    header = ["clip", "kind", "name", "x", "y", "x2", "y2", "radius"]
    return pd.concat(tracks.values(), ignore_index=True), pd.DataFrame(fixed, columns=header)


def _kinds(table: Table, yes: str, no: str) -> np.ndarray:
    kinds = pd.Series(table.text("kind")).str.casefold()
    table.refuse(~kinds.isin([yes, no]).to_numpy(), "kind", f"{{value}} is not {yes} or {no}.")
    return (kinds == yes).to_numpy()


def _points(table: Table, x: str, y: str, allow_empty: bool = False) -> Points:
    across, up = (table.numbers(each, allow_empty=allow_empty) for each in (x, y))
    for column, values in [(x, across), (y, up)]:
        table.refuse(np.abs(values) >= 1e100, column, "{value} is too large for a position.")
    return across + 1j * up


def _radii(table: Table) -> Floats:
    if "radius" not in table:
        return np.full(len(table), np.nan)
    radii = table.numbers("radius", allow_empty=True)
    table.refuse(radii <= 0, "radius", "{value} must be above 0.")
    return radii


def _arenas(source: Source, clips: list[str]) -> dict[str, Arena]:
    table = read_table(source, ("kind", "name", "x", "y"), ("clip", "x2", "y2", "radius"))
    wall, names = _kinds(table, "wall", "landmark"), table.text("name", allow_empty=True)
    table.refuse(~wall & (names == ""), "name", "a landmark needs a name.")
    ends, radii = np.stack([_points(table, "x", "y")] * 2, axis=1), _radii(table)
    if wall.any():
        ends[wall, 1] = _points(table.where(wall), "x2", "y2")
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


def _clip(table: Table, name: str, rows: pd.DataFrame, arena: Arena) -> Clip:
    place = f"{table.name}: clip {quoted(name)}"
    agents, objects = (list(rows.body[rows.agent == kind].unique()) for kind in (True, False))
    if len(agents) != 2:
        listed = f" ({', '.join(map(quoted, agents[:5]))})" if agents else ""
        raise InputError(f"{place}: needs exactly two agents, and has {len(agents):,}{listed}.")
    if len(objects) > MAX_OBJECTS:
        raise InputError(f"{place}: has {len(objects):,} objects; the limit is {MAX_OBJECTS}.")
    frames, bodies = np.unique(rows.frame), (*agents, *objects)
    if len(frames) < 2:
        raise InputError(f"{place}: has one frame, and so no motion.")
    seen = rows[rows.place.notna()].sort_values("frame")
    tracks = [seen[seen.body == body] for body in bodies]
    for body, track in zip(bodies, tracks, strict=True):
        if track.empty:
            raise InputError(f"{place}: {quoted(body)} has no position in any frame.")
    places = np.stack([np.interp(frames, track.frame, track.place) for track in tracks], axis=1)
    radii = rows.groupby("body").radius.median()[list(bodies)].fillna(BODY_RADIUS * arena.size)
    clip = Clip(name, arena, bodies, radii.to_numpy(float, copy=True), frames, as_xy(places))
    for track in tracks:
        _refuse_jumps(table, clip, track.frame.to_numpy(), track.place.to_numpy(), track.index)
    with located(place):
        _refuse_other_units(clip)
        tick = tick_length(clip)
        _refuse_poor_sampling(clip, tick)
        for body, track in zip(bodies, tracks, strict=True):
            _refuse_gaps(clip, tick, body, track.frame.to_numpy(), track.place.to_numpy())
    return clip


def _refuse_jumps(table: Table, clip: Clip, frames: Floats, track: Points, rows: Ints) -> None:
    """A tracker's glitch: a step that is long, and far faster than the steps on either side."""
    lengths = np.abs(np.diff(track))
    speeds = np.r_[0, 0, lengths / np.diff(frames), 0, 0]
    # Out and back is two fast steps, so the neighbours are those next but one.
    around = np.maximum(speeds[:-4], speeds[4:])
    usual = np.quantile(np.abs(np.diff(clip.places[:, :2].T)) / np.diff(clip.frames), 0.95)
    sudden = speeds[2:-2] > MAX_JUMP * np.maximum(around, usual / 2)
    for k in np.flatnonzero(sudden & (lengths > 4 * STEP * clip.arena.size)):
        raise table.error(
            rows[k + 1],
            None,
            f"{table.quote(rows[k + 1], 'body')} jumps by {lengths[k]:.3g} between frames "
            f"{frames[k]:g} and {frames[k + 1]:g}, far faster than it moves before or after. If "
            "the tracker lost it, leave x and y empty there.",
        )


def _refuse_other_units(clip: Clip) -> None:
    arena = clip.arena
    away = np.abs(clip.places - arena.points.mean())
    # Without walls, nothing says that bodies stay near the landmarks.
    if away.max() > arena.size * (1.5 if len(arena.walls) > 2 else 10):
        frame, body = np.unravel_index(away.argmax(), away.shape)
        cause = f"{quoted(clip.bodies[body])} is far outside the arena in frame "
        cause += f"{clip.frames[frame]:g}"
    elif clip.radii.max() > arena.size / 2:
        cause = f"{quoted(clip.bodies[clip.radii.argmax()])} is wider than the arena"
    else:
        return
    raise InputError(f"{cause}. Do the tracks and the arena have the same unit and origin?")


def _refuse_poor_sampling(clip: Clip, tick: float) -> None:
    noise = jitter(clip)
    # A tracker's noise is in every track. One body alone may really shake, as against a wall.
    alone = np.sort(noise)[-2] < noise.max() / 4
    if smoothing(clip, tick)[1] > MAX_JITTER * (3 if alone else 1):
        raise InputError(
            f"{quoted(clip.bodies[noise.argmax()])} jitters by about {noise.max():.2g} from "
            "frame to frame, too much to tell rest from motion. Smooth the tracks first."
        )
    spacing = np.median(np.diff(clip.frames))
    if spacing > MAX_STRIDE * tick:
        raise InputError(
            f"the agents cross {STEP * spacing / tick:.0%} of the arena from one frame to the "
            f"next; their routes can be followed up to {STEP * MAX_STRIDE:.0%}. Give more frames."
        )


def _refuse_gaps(clip: Clip, tick: float, body: str, frames: Floats, track: Points) -> None:
    """A long gap is let pass only if the body is found near where it was lost."""
    spacing = np.median(np.diff(clip.frames))
    edges = np.r_[clip.frames[0] - spacing, frames, clip.frames[-1] + spacing]
    moved = np.r_[True, np.abs(np.diff(track)) > MAX_GAP * STEP * clip.arena.size, True]
    for k in np.flatnonzero(moved & (np.diff(edges) - spacing > MAX_GAP * tick)):
        span = [f"after frame {edges[k]:g}"] if k > 0 else []
        if k < len(frames):
            span.append(f"before frame {edges[k + 1]:g}")
        raise InputError(
            f"{quoted(body)} has no position {' and '.join(span)}. At this clip's speed, gaps of "
            f"up to {MAX_GAP * tick:.3g} frames are filled in. Add the positions, or cut the clip."
        )
