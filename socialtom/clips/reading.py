"""Clips from tables of tracks and a table of walls and landmarks, and the way back."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd

from socialtom.clips import poses, trackers
from socialtom.clips.arenas import box_around, read_arenas
from socialtom.clips.clip import Arena, Clip
from socialtom.clips.columns import ONLY_CLIP, kinds_in, points_in, radii_in
from socialtom.clips.tracks import clip_of, listed
from socialtom.errors import InferenceWarning, InputError, located
from socialtom.files.sources import short_names, tables_in
from socialtom.files.tables import ColumnMapping, Source, Table, quoted, read_table

_REQUIRED, _OPTIONAL = ("frame", "body", "kind", "x", "y"), ("clip", "radius")
_BOXED = (
    "No arena was given, so it is taken to be the box around each file's tracks, with no "
    "landmarks. Give one if the agents use only a part of it, or go to places in it."
)


def read_clips(
    tracks: Source | Sequence[Source],
    arena: Source | Arena | None = None,
    *,
    columns: ColumnMapping | None = None,
    confidence: float | None = None,
) -> dict[str, Clip]:
    """Read and check clips. Short gaps in a track are filled in with a straight line.

    An agent, clip or file that cannot be read is left out with a warning, unless no clip is left.

    Parameters
    ----------
    tracks
        A file or a DataFrame with the columns `frame, body, kind, x, y`, and optionally `clip` and
        `radius`, where `kind` is "agent" or "object". Or one from DeepLabCut or SLEAP. Or several
        of these, or their folder.
    arena
        One with `kind, name, x, y`, where `kind` is "wall" or "landmark"; `x2, y2` for walls; and
        optionally `clip` and a landmark's `radius`. A row with no clip belongs to every clip. Or an
        `Arena`. By default, the box around each file's tracks.
    columns
        From our names to the headers of `tracks`, as in `{"frame": "time"}`.
    confidence
        A tracker's points of lower confidence are gaps. By default 0.6 for DeepLabCut, and 0.2 for
        SLEAP.

    Returns
    -------
    dict
        Each `Clip` by its name, in the order of the files.

    Example
    -------
    >>> from socialtom import clips
    >>> tracks, arena = clips.clip_tables([clips.simulate_clip("a to ne", "help", name="one")])
    >>> list(read_clips(tracks, arena))
    ['one']
    """
    read, notes = clips_and_notes(tracks, arena, columns, confidence)
    for note in notes:
        warnings.warn(note, InferenceWarning, stacklevel=2)
    return read


def clips_and_notes(
    tracks: Source | Sequence[Source],
    arena: Source | Arena | None,
    columns: ColumnMapping | None,
    confidence: float | None,
) -> tuple[dict[str, Clip], list[str]]:
    """`read_clips`, with what it would warn of."""
    if confidence is not None and not (isinstance(confidence, Real) and 0 <= confidence <= 1):
        raise InputError(f"confidence: must be from 0 to 1; got {confidence!r:.60}.")
    sources, report, files = _sources(tracks, arena), _Report(), []
    for source, name in zip(sources, short_names(sources), strict=True):
        try:
            files.append(_file(source, name, len(sources) == 1, columns, confidence, report))
        except InputError as fault:
            report.faults.append(str(fault))
            report.notes.append(f"{fault} The file was skipped.")
    names = _distinct_names(files)
    if arena is None:
        parts = [_in_a_box(file, report) for file in files if file.clips]
        report.notes.append(_BOXED)
    elif isinstance(arena, Arena):
        parts = [_clips(file, dict.fromkeys(names, arena), report) for file in files]
    else:
        arenas = read_arenas(arena, names) if names else {}
        parts = [_clips(file, arenas, report) for file in files]
    read = {name: clip for part in parts for name, clip in part.items()}
    if not read:
        others = len(report.faults) - 1
        more = f" Nor could the {others:,} more be read." if others else ""
        raise InputError(report.faults[0] + more)
    tracked = [read[name] for file in files if file.tracked for name in file.clips if name in read]
    if pooled := trackers.numbered_alike(tracked):
        report.notes.append(
            f"The names {listed(pooled)} are a tracker's own, and are taken to mean the same "
            "animals in every clip. If they do not, rename them, or read each clip's answer alone."
        )
    if confidence is not None and not any(file.tracked for file in files):
        report.notes.append("The confidence was not used, since no file is a tracker's.")
    return read, report.notes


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
                "kind": np.where(body < clip.n_agents, "agent", "object"),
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


@dataclass(frozen=True)
class _File:
    table: Table
    clips: Mapping[str, pd.DataFrame]  # the rows of each, as `tracks` defines them
    tracked: bool = False  # whether a tracker wrote it


@dataclass
class _Report:
    """What reading has to say."""

    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # why each clip or file was skipped

    @contextmanager
    def clip(self, table: Table, name: str) -> Iterator[list[str]]:
        """Skip the clip if the block refuses it. The block adds its notes to the list."""
        place, notes = f"{table.name}: clip {quoted(name)}", list[str]()
        try:
            yield notes
        except InputError as fault:
            self.faults.append(f"{place}: {fault}")
            self.notes.append(f"{place} was skipped: {fault}")
        else:
            self.notes += [f"{place}: {note}" for note in notes]


def _sources(tracks: Source | Sequence[Source], arena: object) -> list[Source]:
    """With the tables of each folder in its place. The arena may lie among them."""
    sources: list[Source] = []
    for each in tracks if isinstance(tracks, list | tuple) else [tracks]:
        if not isinstance(each, str | Path | pd.DataFrame):
            raise InputError(f"Expected a file's path or a DataFrame; got {type(each).__name__}.")
        if isinstance(each, pd.DataFrame) or not Path(each).is_dir():
            sources.append(each)
            continue
        apart = Path(arena).resolve() if isinstance(arena, str | Path) else None
        if not (found := [path for path in tables_in(Path(each)) if path.resolve() != apart]):
            raise InputError(f"{each}: holds no table of tracks. Have the tracker save CSV files.")
        sources += found
    if not sources:
        raise InputError("tracks: give at least one table.")
    return sources


def _file(
    source: Source,
    name: str,
    is_alone: bool,
    columns: ColumnMapping | None,
    confidence: float | None,
    report: _Report,
) -> _File:
    is_frame = isinstance(source, pd.DataFrame)
    called = (name, None) if is_frame and not is_alone else None
    if columns:
        table = read_table(source, _REQUIRED, _OPTIONAL, columns=columns, called=called)
    else:
        # Not by x and y, which would find the last of DeepLabCut's rows of headers.
        names = ("frame", "body", "kind", *_OPTIONAL, *trackers.HEADERS)
        table = read_table(source, optional=names, called=called)
    found = trackers.read(table, source, ONLY_CLIP if is_frame and is_alone else name)
    if found is None:
        report.notes += [f"{table.name}: {note}" for note in table.sheet.notes]
        return _File(table, _own_rows(table, ONLY_CLIP if is_alone else name))
    report.notes += [f"{table.name}: {note}" for note in found.notes]
    least, clips = found.confidence if confidence is None else confidence, {}
    for clip, points in found.videos.items():
        with report.clip(table, clip) as notes:
            clips[clip], said = poses.tracks_of(points, least)
            notes += said
    return _File(table, clips, tracked=True)


def _own_rows(table: Table, name: str) -> dict[str, pd.DataFrame]:
    """By clip, the rows of a table in our own layout. `name` stands in for a column `clip`."""
    table.require(*_REQUIRED)
    rows = pd.DataFrame(
        {
            "clip": table.text("clip") if "clip" in table else name,
            "frame": table.numbers("frame"),
            "body": table.text("body"),
            "agent": kinds_in(table, "agent", "object"),
            "place": points_in(table, "x", "y", allow_empty=True),
            "radius": radii_in(table),
        }
    )
    twice = rows.duplicated(["clip", "frame", "body"]).to_numpy()
    hint = "" if "clip" in table else ' If there are several clips, add a column "clip".'
    table.refuse(twice, "body", "{value} already has a row for this frame." + hint)
    first = rows.groupby(["clip", "body"]).agent.transform("first")
    table.refuse((rows.agent != first).to_numpy(), "kind", "this body was of the other kind above.")
    return dict(list(rows.groupby("clip", sort=False)))


def _distinct_names(files: Sequence[_File]) -> list[str]:
    owners: dict[str, _File] = {}
    for file in files:
        for name in file.clips:
            if owners.setdefault(name, file) is not file:
                raise InputError(
                    f"{owners[name].table.name} and {file.table.name} both hold the clip "
                    f"{quoted(name)}. Give one of them, or rename one."
                )
    return list(owners)


def _clips(file: _File, arenas: Mapping[str, Arena], report: _Report) -> dict[str, Clip]:
    read = {}
    for name, rows in file.clips.items():
        with report.clip(file.table, name) as notes:
            read[name], said = clip_of(file.table, name, rows, arenas[name])
            notes += said
    return read


def _in_a_box(file: _File, report: _Report) -> dict[str, Clip]:
    """The clips, in the box around the tracks that can be read: a glitch must not widen it."""
    read: dict[str, Clip] = {}
    box = None
    while file.clips:
        with located(file.table.name):
            tighter = box_around(pd.concat(file.clips.values()))
        if box is not None and tighter.size == box.size:
            return read
        box = tighter
        read = _clips(file, dict.fromkeys(file.clips, box), report)
        kept = {n: file.clips[n][file.clips[n].body.isin(clip.bodies)] for n, clip in read.items()}
        file = replace(file, clips=kept)
    return read
