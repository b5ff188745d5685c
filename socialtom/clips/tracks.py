"""One clip from its bodies' tracks: gaps are filled in, and what cannot be followed is refused.

Tracks are `rows`: a DataFrame of `frame, body, agent, place, radius`, whose index is each one's row
in the user's table. A `place` is x + iy, or NaN.
"""

import math

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.clips.clip import BODY_RADIUS, MAX_AGENTS, MAX_OBJECTS, Arena, Clip, Points, as_xy
from socialtom.clips.clock import MAX_TICKS, STEP, in_action, jitter, smoothing, tick_length
from socialtom.errors import InputError, within_limit
from socialtom.files.tables import Table, quoted

MAX_GAP = 4  # ticks for which a body that moved may be missing
MAX_JUMP = 6  # times the speed of the clip's fast steps
MAX_JITTER = 0.06  # of a step: the noise that is left in it after averaging
MAX_STRIDE = 6  # ticks from one frame to the next
MAX_PAIR_FRAMES = 2_000_000  # in a clip of more than two agents


class _TrackError(InputError):
    """A fault in the track of one body, without which the clip might be read."""

    def __init__(self, body: str, cause: str) -> None:
        super().__init__(cause)
        self.body = body


def listed(names: list[str]) -> str:
    """The first few of some names, in quotation marks."""
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(map(quoted, names[:5])) + more


def check_size(agents: list[str], n_frames: int) -> None:
    """Refuse a clip of too few agents, or one too large to be read pair by pair."""
    if len(agents) < 2:
        named = f" ({listed(agents)})" if agents else ""
        raise InputError(f"needs at least two agents, and has {len(agents)}{named}.")
    advice = "If a tracker gave one animal several tracks, join them."
    within_limit("the number of agents", len(agents), MAX_AGENTS, advice)
    if len(agents) > 2:
        pairs = math.comb(len(agents), 2)
        what = f"{pairs:,} pairs of agents times {n_frames:,} frames"
        advice = "Keep fewer frames or agents, or cut the clip into shorter ones."
        within_limit(what, pairs * n_frames, MAX_PAIR_FRAMES, advice)


def clip_of(table: Table, name: str, rows: pd.DataFrame, arena: Arena) -> tuple[Clip, list[str]]:
    """A clip, and a sentence on each agent that was left out of it."""
    left_out: dict[str, str] = {}
    while True:
        try:
            clip = _whole_clip(table, name, rows, arena)
        except _TrackError as fault:
            agents = set(rows.body[rows.agent])
            if fault.body not in agents or len(agents) == 2:
                also = f" Nor could {listed(list(left_out))} be followed." if left_out else ""
                raise InputError(f"{fault}{also}") from None
            left_out[fault.body] = str(fault)
            rows = rows[rows.body != fault.body]
        else:
            return clip, [f"{quoted(body)} was left out: {why}" for body, why in left_out.items()]


def _whole_clip(table: Table, name: str, rows: pd.DataFrame, arena: Arena) -> Clip:
    agents, objects = (list(rows.body[rows.agent == kind].unique()) for kind in (True, False))
    frames, bodies = np.unique(rows.frame), (*agents, *objects)
    check_size(agents, len(frames))
    if len(objects) > MAX_OBJECTS:
        raise InputError(f"has {len(objects):,} objects; the limit is {MAX_OBJECTS}.")
    if len(frames) < 2:
        raise InputError("has one frame, and so no motion.")
    seen = dict(list(rows[rows.place.notna()].sort_values("frame").groupby("body")))
    for body in bodies:
        if body not in seen:
            raise _TrackError(body, f"{quoted(body)} has no position in any frame.")
        if len(seen[body]) == 1 and len(agents) > 2 and body in agents:
            where = table.place(seen[body].index[0])
            raise _TrackError(body, f"{where}: {quoted(body)} has a position in one frame only.")
    places = np.stack([np.interp(frames, seen[b].frame, seen[b].place) for b in bodies], axis=1)
    radii = rows.groupby("body").radius.median()[list(bodies)].fillna(BODY_RADIUS * arena.size)
    xy = as_xy(places)
    clip = Clip(name, arena, bodies, radii.to_numpy(float, copy=True), frames, xy, len(agents))
    fast = np.quantile(np.abs(np.diff(places[:, : len(agents)].T)) / np.diff(frames), 0.95)
    for body in bodies:
        _refuse_jumps(table, clip, fast, body, seen[body])
    _refuse_other_units(clip)
    tick = tick_length(clip)
    _refuse_poor_sampling(clip, tick)
    # Those seen least come first, so that they are the ones to be left out.
    for body in sorted(bodies, key=lambda body: len(seen[body])):
        _refuse_gaps(clip, tick, body, seen[body].frame.to_numpy(), seen[body].place.to_numpy())
    if np.ptp(in_action(clip).frames) > MAX_TICKS * tick:
        raise InputError(
            f"lasts as long as {MAX_TICKS * STEP:g} crossings of the arena or more, which is the "
            f"limit. Cut it into clips of under {MAX_TICKS * tick:,.0f} frames."
        )
    return clip


def _refuse_jumps(table: Table, clip: Clip, usual: float, body: str, track: pd.DataFrame) -> None:
    """A tracker's glitch: a step that is long, and far faster than the steps on either side."""
    frames, lengths = track.frame.to_numpy(), np.abs(np.diff(track.place))
    speeds = np.r_[0, 0, lengths / np.diff(frames), 0, 0]
    # Out and back is two fast steps, so the neighbours are those next but one.
    around = np.maximum(speeds[:-4], speeds[4:])
    sudden = speeds[2:-2] > MAX_JUMP * np.maximum(around, usual / 2)
    for k in np.flatnonzero(sudden & (lengths > 4 * STEP * clip.arena.size)):
        raise _TrackError(
            body,
            f"{table.place(track.index[k + 1])}: {quoted(body)} jumps by {lengths[k]:.3g} between "
            f"frames {frames[k]:g} and {frames[k + 1]:g}, far faster than it moves before or "
            "after. If the tracker lost it, leave x and y empty there.",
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
        raise _TrackError(
            body,
            f"{quoted(body)} has no position {' and '.join(span)}. At this clip's speed, gaps of "
            f"up to {MAX_GAP * tick:.3g} frames are filled in. Add the positions, or cut the clip.",
        )
