"""The tables that DeepLabCut and SLEAP write, as the points that they found in each video.

`points` are a DataFrame of `frame, body, part, place, score`, whose index is each one's row in the
user's table. A `place` is x + iy. It, or a score, is NaN where the tracker gave none.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.clips.clip import Clip
from socialtom.clips.columns import points_in
from socialtom.errors import InputError
from socialtom.files import cells
from socialtom.files.headers import fold
from socialtom.files.sources import short_names
from socialtom.files.tables import Source, Table, quoted
from socialtom.files.text import how_many

HEADERS = ("scorer", "frame_idx", "track")  # by which the first row of a tracker's table is found
# Each tracker's own default: `pcutoff` and `peak_threshold`. SLEAP's scores are not probabilities.
DEEPLABCUT_CONFIDENCE, SLEAP_CONFIDENCE = 0.6, 0.2
_LEVELS = ("individuals", "bodyparts", "coords")
_COORDS = ("x", "y", "likelihood")
_UNIQUE = "single"  # DeepLabCut's individual for the parts that belong to no animal
_VIDEOS = ("video_path", "video_idx", "video")
_NUMBERED = re.compile(r"(track|individual|ind|animal)[_ ]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Tracked:
    """What a tracker's table holds."""

    videos: Mapping[str, pd.DataFrame]  # the points of each, by the name of its clip
    confidence: float  # the least that is trusted by default
    notes: list[str]


def read(table: Table, source: Source, name: str) -> Tracked | None:
    """The points in `table`, if a tracker wrote it. `name` is that of its file."""
    if isinstance(source, pd.DataFrame) and "coords" in source.columns.names:
        # As pandas reads DeepLabCut's HDF5 files. An index with a name is the first column by now.
        levels = {level: list(map(str, each)) for level, each in source.columns.to_frame().items()}
        frames = cells.from_values(source.index[table.sheet.places.lines - 1])
        columns = [frames, *table.sheet.cells[-source.shape[1] :]]
        return _deeplabcut(replace(table, sheet=replace(table.sheet, cells=columns)), levels, name)
    if table.sheet.header and fold(table.sheet.header[0]) == "scorer" and "kind" not in table:
        top = [cells.text_of(column[: len(_LEVELS)]).to_pylist() for column in table.sheet.cells]
        levels = {fold(row[0]): list(row[1:]) for row in zip(*top, strict=True)}
        if tuple(levels)[:2] == _LEVELS[1:]:
            levels = {level: levels[level] for level in _LEVELS[1:]}
        # A file is named by its video, then by the scorer, and then by what was done to it.
        scorer = table.sheet.header[-1]
        video = name.partition(scorer)[0] if scorer.startswith(("DLC", "DeepCut")) else name
        below = table.where(np.arange(len(table)) >= len(levels))
        return _deeplabcut(below, levels, video.rstrip("_/") or name)
    if "frame_idx" in table and "kind" not in table:
        return _sleap(table, name.removesuffix(".analysis"))
    return None


def numbered_alike(clips: Iterable[Clip]) -> list[str]:
    """The names that stand in several clips, and that a tracker gives in every video anew."""
    counts = Counter(agent for clip in clips for agent in clip.agents)
    return [name for name, count in counts.items() if count > 1 and _NUMBERED.fullmatch(name)]


def _deeplabcut(table: Table, levels: Mapping[str, list[str]], name: str) -> Tracked:
    """`table` has the frames, and then a column for each entry of the `levels` of its header."""
    if set(levels) - {"scorer"} == set(_LEVELS[1:]):
        raise InputError(
            f'{table.name}: is DeepLabCut\'s file for one animal: it has no row "individuals". If '
            "its body parts are those of several, add that row under the first, with the animal's "
            "name above each column."
        )
    if not set(_LEVELS) <= set(levels) or "x" not in map(str.casefold, levels["coords"]):
        raise InputError(
            f'{table.name}: begins as DeepLabCut\'s files do, but the rows under "scorer" are not '
            '"individuals", "bodyparts" and "coords", with x and y.'
        )
    if not len(table):
        raise InputError(f"{table.name}: has a header but no rows.")
    labels = list(zip(*(levels[level] for level in _LEVELS), strict=True))
    header = ["frame", *(f"{body} {part} {coord.casefold()}" for body, part, coord in labels)]
    table = Table(replace(table.sheet, header=header))
    if table.text("frame")[0].startswith("labeled-data"):
        if "likelihood" not in levels["coords"]:
            cause = "holds the frames that were labelled for training, and not a video's tracks"
            raise InputError(f"{table.name}: {cause}. Give the file that analyze_videos wrote.")
        # sleap-io writes this layout too, with a picture's name for each frame.
        numbers = pd.Series(table.text("frame")).str.replace(r".*img(\d+)\.\w+$", r"\1", regex=True)
        table = table.with_column("frame", pa.array(numbers, pa.string()))
    frames, blocks, notes = table.numbers("frame"), [], []
    table.refuse(pd.Index(frames).duplicated(), "frame", "{value} already has a row.")
    for body, part in dict.fromkeys(
        label[:2] for label in labels if label[2].casefold() in _COORDS
    ):
        if not (body and part):
            raise InputError(f"{table.name}: a column lacks its individual or its body part.")
        block = _part(table, f"{body} {part} ", "likelihood")
        blocks.append(block.assign(frame=frames, body=body, part=part))
    points = pd.concat(blocks)
    if unique := list(points.part[points.body == _UNIQUE].unique()):
        notes.append(
            f"The unique body parts were left out: {', '.join(map(quoted, unique))}. If agents go "
            "to them, list them as landmarks in the arena."
        )
    if "z" in levels["coords"]:
        notes.append("Only x and y were read, and not z.")
    return Tracked({name: points[points.body != _UNIQUE]}, DEEPLABCUT_CONFIDENCE, notes)


def _sleap(table: Table, name: str) -> Tracked:
    """A row is an instance; or a point of one; or a frame, with `inst0.` and so on side by side."""
    frames, blocks = table.numbers("frame_idx"), []
    slots = [each[:-5] for each in table.header if re.fullmatch(r"inst\d+\.track", each)] or [""]
    for slot in slots:
        body = _names(table, f"{slot}track")
        stems = [h[:-1] for h in table.header if h.startswith(slot) and h.casefold()[-2:] == ".x"]
        for stem in stems:
            part = stem.removeprefix(slot)
            blocks.append(_part(table, stem, "score").assign(body=body, part=part))
    if not blocks and "node" in table:
        blocks = [_part(table, "", "score").assign(body=body, part=_names(table, "node"))]
    if not blocks:
        raise InputError(
            f'{table.name}: has SLEAP\'s column "frame_idx", but no columns such as "nose.x". If '
            "SLEAP did not write it, give it the columns frame, body, kind, x and y."
        )
    points = pd.concat(blocks)
    video = next(
        (_names(table, each) for each in _VIDEOS if each in table), np.full(len(table), "")
    )
    points = points.assign(frame=frames[points.index], video=video[points.index])
    points, notes = points[points.place.notna()], []
    if (untracked := (points.body == "").to_numpy()).all():
        raise InputError(
            f"{table.name}: no point has both a position and a track, so nothing says who is who. "
            "Run SLEAP's tracker, and export again."
        )
    if untracked.any():
        notes.append(f"Left out for having no track: {how_many(untracked.sum(), 'point')}.")
    points = _corrected(table, points[~untracked])
    videos = dict(list(points.groupby("video", sort=False)))
    names = [name]
    if len(videos) > 1:
        paths = [video.replace("\\", "/") or "video" for video in videos]
        names = [f"{name}/{video}" for video in short_names(paths)]
    return Tracked(dict(zip(names, videos.values(), strict=True)), SLEAP_CONFIDENCE, notes)


def _corrected(table: Table, points: pd.DataFrame) -> pd.DataFrame:
    """A point that a person placed has no score, and takes the place of the one predicted."""
    key = ["video", "frame", "body", "part"]
    placed = points.score.isna()
    twice = points.assign(placed=placed).duplicated([*key, "placed"]).to_numpy()
    cause = "a track has two instances in frame {value}. If the file is of several videos, export "
    table.refuse(twice, "frame_idx", cause + "each by itself.", points.index.to_numpy())
    order = np.argsort(~placed.to_numpy(), kind="stable")
    return points.iloc[np.sort(order[~points.iloc[order].duplicated(key).to_numpy()])]


def _names(table: Table, column: str) -> np.ndarray:
    if column not in table:
        return np.full(len(table), "")
    return np.where(table.absent(column), "", table.text(column, allow_empty=True))


def _part(table: Table, stem: str, score: str) -> pd.DataFrame:
    """The columns of one body part, whose headers begin with `stem`."""
    for axis in "xy":
        if stem + axis not in table:
            raise table.missing(stem + axis, "Each body part needs an x and a y.")
    scores = table.numbers(stem + score, allow_empty=True) if stem + score in table else np.nan
    places = points_in(table, stem + "x", stem + "y", allow_empty=True)
    return pd.DataFrame({"place": places, "score": scores})
