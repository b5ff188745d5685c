"""From a tracker's points to one track for each animal, without its glitches and swaps.

An animal's parts z are fitted in each frame by `centre + heading * shape`, where the shape is its
usual one and |heading| = 1. So whichever parts are seen, they point to the same centre.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from socialtom.arrays import Bools, Floats
from socialtom.clips.clip import Points
from socialtom.clips.tracks import MAX_JUMP, check_size
from socialtom.errors import InputError
from socialtom.files.tables import quoted
from socialtom.files.text import how_many

GLITCH_FRAMES = 7  # the longest leap away and back that is taken for a glitch
_WIDTH = 2 * GLITCH_FRAMES + 1  # of a running median that no glitch can move far
_SUDDEN = 3  # times the speed of the steps around
_SAMPLE = 1000  # frames from which the usual distances between parts are taken
_SWAP = 3  # times nearer to where the other was than to where it was itself
_ROUNDS = 5  # of fitting the headings and the shape in turn


def tracks_of(points: pd.DataFrame, confidence: float) -> tuple[pd.DataFrame, list[str]]:
    """A video's `points`, as the rows that `tracks` reads, and sentences on what was changed."""
    bodies, frames = list(points.body.unique()), np.unique(points.frame)
    check_size(bodies, len(frames))
    found = points[points.place.notna()]
    sure = found[~(found.score < confidence)]
    notes = []
    if len(sure) < len(found):
        notes.append(
            f"{len(found) - len(sure):,} of {len(found):,} points had a confidence below "
            f"{confidence:g}, and were read as gaps."
        )
    if sure.body.nunique() < 2:
        advice = f" {notes[0]} Try a lower confidence." if notes else ""
        raise InputError(f"fewer than two animals have a position.{advice}")

    centres = np.full((len(frames), len(bodies)), np.nan, complex)
    lines, radii, strays = np.zeros(centres.shape, int), np.full(len(bodies), np.nan), 0
    for body, own in sure.groupby("body"):
        column, (times, at) = bodies.index(body), np.unique(own.frame, return_inverse=True)
        part, names = pd.factorize(own.part)
        parts = np.full((len(times), len(names)), np.nan, complex)
        parts[at, part] = own.place
        stray = _strays(parts)
        parts[stray], strays = np.nan, strays + stray.sum()
        rows = frames.searchsorted(times)
        centres[rows, column], radii[column] = _fit(times, parts)
        lines[rows[at], column] = own.index

    # A glitch can hide a swap, and a swap a glitch.
    glitches = _drop_glitches(frames, centres)
    swaps = _swaps(frames, centres)
    # From the last to the first, since each was found among the tracker's own names.
    for row, a, b in reversed(swaps):
        for array in (centres, lines):
            array[row:, [a, b]] = array[row:, [b, a]]
    if swaps:
        row, a, b = swaps[0]
        notes.append(
            f"{how_many(len(swaps), 'swap')} of names had to be undone, where two animals traded "
            f"places at once: first {quoted(bodies[a])} and {quoted(bodies[b])} in frame "
            f"{frames[row]:g}. Check in the video who is who."
        )
    glitches += _drop_glitches(frames, centres)
    wrong = [f"{how_many(strays, 'point')} far from the rest of the body"] if strays else []
    if glitches:
        wrong.append(f"{how_many(glitches, 'position')} to which a body leapt for a moment")
    if wrong:
        notes.append(f"Read as gaps: {', and '.join(wrong)}.")

    together = np.flatnonzero(np.isfinite(centres).sum(axis=1) >= 2)
    if not len(together):
        raise InputError("no two animals are seen in one frame.")
    kept = slice(together[0], together[-1] + 1)
    if len(frames[kept]) < len(frames):
        notes.append(
            f"Only frames {frames[kept][0]:g} to {frames[kept][-1]:g} of {frames[0]:g} to "
            f"{frames[-1]:g} were read, since no two animals are seen outside them."
        )
    when, who = np.indices(centres[kept].shape).reshape(2, -1)
    tracks = {"frame": frames[kept][when], "body": np.array(bodies, object)[who], "agent": True}
    tracks |= {"place": centres[kept].ravel(), "radius": radii[who]}
    return pd.DataFrame(tracks, index=lines[kept].ravel()), notes


def _strays(parts: Points) -> Bools:
    """`(n_frames, n_parts)`: those that are put far from the body, as on another animal.

    Such a part is farther than usual from most others, by more than the usual distance between two.
    """
    seen, count = np.isfinite(parts), parts.shape[1]
    some = pd.DataFrame(parts[:: len(parts) // _SAMPLE + 1])
    usual = np.array([some.sub(some[part], axis=0).abs().median() for part in some])
    between = usual[~np.eye(count, dtype=bool) & np.isfinite(usual)]
    most = usual + (np.median(between) if len(between) else np.inf)
    too_far = [(np.abs(parts - parts[:, [part]]) > most[part]).sum(axis=1) for part in range(count)]
    return np.transpose(too_far) > (seen.sum(axis=1, keepdims=True) - 1) / 2


def _fit(frames: Floats, parts: Points) -> tuple[Points, float]:
    """The centre in each frame, which is the mean of the shape, and a part's median distance.

    Parts that keep their place in the shape weigh more in the fit than those that swing, as a tail.
    """
    parts = parts[:, np.isfinite(parts).any(axis=0)]
    seen = np.isfinite(parts)
    parts, weights = np.where(seen, parts, 0), np.ones(parts.shape[1])
    fullest = seen.sum(axis=1).argmax()
    shape = np.where(seen[fullest], parts[fullest] - parts[fullest, seen[fullest]].mean(), 0)
    some, centres = np.flatnonzero(seen.any(axis=1)), np.full(len(frames), np.nan, np.complex128)
    frames, parts, seen = frames[some], parts[some], seen[some]
    for _ in range(_ROUNDS):
        shares = seen * weights / (seen @ weights)[:, None]
        middle, usual_middle = (shares * parts).sum(axis=1), shares @ shape
        turn = (shares * (parts - middle[:, None]) * (shape - usual_middle[:, None]).conj()).sum(1)
        # One part alone shows no heading, which is then taken from the frames around.
        known = (seen.sum(axis=1) > 1) & (turn != 0)
        angle = np.zeros(len(frames))
        if known.any():
            angle = np.interp(frames, frames[known], np.unwrap(np.angle(turn[known])))
        heading = np.exp(1j * angle)
        centre = middle - heading * usual_middle
        aligned = (parts - centre[:, None]) / heading[:, None]
        shape = np.average(aligned, axis=0, weights=seen)
        swing = np.average(np.abs(aligned - shape) ** 2, axis=0, weights=seen)
        if usual_swing := np.median(swing):
            weights = usual_swing / np.maximum(swing, usual_swing)
        shape -= shape.mean()
    centres[some] = centre
    radius = np.median(np.abs(shape)) if known.any() else np.nan
    return centres, float(radius)


def _smooth_course(frames: Floats, track: Points) -> tuple[Points, float]:
    """The running median of a track without gaps, and a speed far above its usual ones."""
    x, y = (median_filter(each, _WIDTH, mode="mirror") for each in (track.real, track.imag))
    course = x + 1j * y
    # The median takes out jitter too, which must not pass for leaps in an animal at rest.
    speeds, raw = (np.abs(np.diff(each)) / np.diff(frames) for each in (course, track))
    return course, MAX_JUMP * max(np.quantile(speeds, 0.95), np.median(raw))


def _drop_glitches(frames: Floats, centres: Points) -> int:
    """Make gaps of them in `centres`, and say how many there were."""
    wrong = np.stack([_glitches(frames, track) for track in centres.T], axis=1)
    centres[wrong] = np.nan
    return int(wrong.sum())


def _glitches(frames: Floats, track: Points) -> Bools:
    """Which positions were reached by a leap, and lie far off the course around them."""
    seen, wrong = np.isfinite(track), np.zeros(len(track), bool)
    if seen.sum() >= _WIDTH:
        times, places = frames[seen], track[seen]
        course, too_fast = _smooth_course(times, places)
        speeds = np.abs(np.diff(places)) / np.diff(times)
        # An animal that mostly rests may run far faster than its usual speeds, but not in one step.
        leaps = speeds > np.maximum(
            too_fast, _SUDDEN * median_filter(speeds, _WIDTH, mode="mirror")
        )
        stretch = np.r_[0, leaps.cumsum()]
        off = np.abs(places - course) > too_fast * np.median(np.diff(frames)) / 2
        lengths = np.bincount(stretch)
        lasting = np.r_[False, lengths > GLITCH_FRAMES, False]
        # Where a swap follows at once, the running median may pass through the glitch.
        lone = (lengths == 1) & lasting[:-2] & lasting[2:]
        wrong[seen] = ~lasting[1:-1][stretch] & off | lone[stretch]
    return wrong


def _swaps(frames: Floats, centres: Points) -> list[tuple[int, int, int]]:
    """In order, each row at which two columns both leap, each to where the other was."""
    seen, swaps = np.isfinite(centres), []
    too_fast = {
        column: _smooth_course(frames[rows], centres[rows, column])[1]
        for column, rows in enumerate(seen.T)
        if rows.sum() >= _WIDTH
    }
    for a, b in combinations(too_fast, 2):
        rows = np.flatnonzero(seen[:, a] & seen[:, b])
        pair = centres[rows][:, [a, b]]
        own, crossed = np.abs(pair[1:] - pair[:-1]), np.abs(pair[1:] - pair[:-1, ::-1])
        # Landing on the other's place is evidence too, so half the speed of a glitch is enough.
        leaps = own > np.diff(frames[rows])[:, None] * [too_fast[a], too_fast[b]] / 2
        traded = leaps.all(axis=1) & (own.sum(axis=1) > _SWAP * crossed.sum(axis=1))
        swaps += [(int(row), a, b) for row in rows[1:][traded]]
    return sorted(swaps)
