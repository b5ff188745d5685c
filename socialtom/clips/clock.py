"""A clip in its own units of time, so that nothing depends on the frame rate.

A *tick* is the time in which the agents usually cover a *step*: a twentieth of the arena's size.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.clips.clip import Arena, Clip, Points
from socialtom.errors import InputError

STEP = 0.05  # of the arena's size
BRISK = 1.45  # steps that the agents cover in a tick when they go fast
STILL = 0.15  # of a step: a body that moves this far in a tick is as likely to be at rest as not
MAX_TICKS = 20_000
_LURCH = 8.0
_ENDING, _SLOWED = 8, 0.7  # ticks of rest; steps in a last tick, under which a rest follows
_AT_REST = 0.1  # of a step, from where a body starts or ends
_WIDTHS = np.linspace(1, 2.5, 16)  # in ticks: the spans over which positions may be averaged
_LIVELY = 10  # ticks: a shorter clip says less of its own pace, and of the usual one
_QUIET = 0.02  # of a step: noise that needs no more averaging
_SAMPLES = 5  # positions that are averaged for each tick, at the least


def positions_at(times: Floats, frames: Floats, places: Points) -> Points:
    """`(..., n_bodies)`: tracks joined by straight lines, and held beyond their ends."""
    return np.stack([np.interp(times, frames, track) for track in places.T], axis=-1)


def jitter(clip: Clip) -> Floats:
    """`(n_bodies,)`: the standard deviation of white noise in each body's x and y.

    Noise shows as a zigzag in which most steps undo part of the last, as momentum never does.
    """
    if len(clip.frames) < 12:
        return np.zeros(len(clip.bodies))
    steps = np.diff(clip.places, axis=0)
    reversal = -np.median((steps[1:] * steps[:-1].conj()).real, axis=0)
    return np.sqrt(np.maximum(reversal, 0) / 1.3)  # for noise alone, it is 1.3 times the variance


def in_action(clip: Clip) -> Clip:
    """Without the still frames at its ends, which say only when the recording began and ended."""
    places = clip.places
    far = max(_AT_REST * STEP * clip.arena.size, 6 * jitter(clip).max())
    left, arrived = (np.abs(places - places[end]).max(axis=1) > far for end in (0, -1))
    kept = slice(left.argmax() - 1, len(places) - arrived[::-1].argmax() + 1)
    if not (left.any() and arrived.any() and len(clip.frames[kept]) > 1):
        return clip
    return replace(clip, frames=clip.frames[kept], xy=clip.xy[kept])


def has_moved(clip: Clip) -> Bools:
    """`(n_agents,)`: whether each ever got a step from where it began."""
    agents = clip.places[:, : clip.n_agents]
    return np.abs(agents - agents[0]).max(axis=0) >= STEP * clip.arena.size


def smoothing(clip: Clip, tick: float) -> tuple[float, float]:
    """How many ticks to average positions over, and the noise then left in a step, as its share."""
    per_tick = max(tick / np.median(np.diff(clip.frames)), 0.5)
    left = jitter(clip).max() * np.sqrt(2 / per_tick) / _WIDTHS / (STEP * clip.arena.size)
    least = min(int((left > _QUIET).sum()), len(left) - 1)
    return float(_WIDTHS[least]), float(left[least])


def tick_length(clip: Clip) -> float:
    """In frames. It is the clip's whole length if the agents never get a step from where they were.

    Distances are measured across a whole tick, so jitter does not add up. They are weighted by
    their cubes, so that neither a rest nor a slow struggle passes for the agents' pace.
    """
    frames, agents = clip.frames, _without_lurches(clip.frames, clip.places[:, : clip.n_agents])
    duration, step = frames[-1] - frames[0], STEP * clip.arena.size
    starts = np.linspace(frames[0], frames[-1], min(4 * len(frames), 4 * MAX_TICKS))
    before, noise = positions_at(starts, frames, agents), min(4 * jitter(clip).max(), step / 2)

    def covers_a_step(lag: float) -> bool:
        moved = np.abs(positions_at(starts + lag, frames, agents) - before)
        moved = moved[moved > noise] / step
        return bool((moved**4).sum() > BRISK * (moved**3).sum())

    high = duration / (2 * MAX_TICKS)
    while not covers_a_step(high):
        if high >= duration:
            return float(duration)
        high *= 2
    low = high / 2
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (low, middle) if covers_a_step(middle) else (middle, high)
    return float(min(high, duration))


def _without_lurches(frames: Floats, places: Points) -> Points:
    """With no step far faster than the speed at which half of the way was covered."""
    steps = np.diff(places, axis=0)
    if not steps.any():
        return places
    speeds = np.abs(steps) / np.diff(frames)[:, None]
    most = _LURCH * np.quantile(speeds, 0.5, method="inverted_cdf", weights=np.abs(steps))
    return np.cumsum(np.r_[places[:1], steps * most / np.maximum(speeds, most)], axis=0)


@dataclass(frozen=True, eq=False)
class Ticks:
    """A clip's positions at each tick, averaged over a tick or more to take out jitter."""

    times: Floats  # (n_ticks + 1,), in frames
    places: Points  # (n_ticks + 1, n_bodies)
    steps: Points  # (n_ticks, n_bodies), with a usual step as the unit
    noise: float  # of a step

    @classmethod
    def of(cls, clip: Clip) -> "Ticks":
        frames, tick = clip.frames, tick_length(clip)
        count = max(round((frames[-1] - frames[0]) / tick), 1)
        if count > MAX_TICKS:
            raise InputError(
                f'clip "{clip.name}": lasts as long as {MAX_TICKS * STEP:g} crossings of the arena '
                "or more, which is the limit. Cut it into shorter clips, or check that the tracks "
                "and the arena have the same unit of length."
            )
        times = np.linspace(frames[0], frames[-1], count + 1)
        width, noise = smoothing(clip, tick)
        samples = math.ceil(width * max(_SAMPLES, len(frames) / count))
        window = ((np.arange(samples) + 0.5) / samples - 0.5) * width * (times[1] - times[0])
        places = positions_at(times[:, None] + window, frames, clip.places).mean(axis=1)
        return cls(times, places, np.diff(places, axis=0) / (STEP * clip.arena.size), noise)

    def coming_to_rest(self, arena: Arena) -> "Ticks":
        """With a rest of one length, if the bodies have slowed down or one has come to a landmark.

        So it does not matter for how long the rest was recorded. It shares the last tick's time.
        """
        going = self.places[-1, np.abs(self.steps[-1]) >= _SLOWED]
        if len(going) and not (np.abs(going[:, None] - arena.landmarks) < arena.radii).any():
            return self
        times = np.r_[self.times[:-2], np.linspace(self.times[-2], self.times[-1], _ENDING + 2)]
        places = np.pad(self.places, ((0, _ENDING), (0, 0)), "edge")
        return Ticks(times, places, np.pad(self.steps, ((0, _ENDING), (0, 0))), self.noise)

    @cached_property
    def last(self) -> Points:
        """`(n_ticks + 1, n_bodies)`: the step that led to each place, as momentum would repeat it.

        It is bent by the share of a turn that the body usually repeats. Otherwise any aim toward
        the inside of a curve would seem to explain the curve.
        """
        steps = np.pad(self.steps, ((2, 0), (0, 0)))
        change = steps[1:] * steps[:-1].conj()
        under_way = np.pad(self.moving[1:] * self.moving[:-1], ((2, 0), (0, 0)))
        turns = np.angle(change) * (change.real > 0) * under_way  # a rebound is no curve
        kept = (turns[1:] * turns[:-1]).sum(axis=0) / ((turns[:-1] ** 2).sum(axis=0) + 1e-9)
        return steps[1:] * np.exp(1j * turns * kept.clip(0, 1))

    @cached_property
    def moving(self) -> Floats:
        """`(n_ticks, n_bodies)`: how surely each body moved."""
        return 1 - 1 / (1 + (np.abs(self.steps) / np.hypot(STILL, 2.5 * self.noise)) ** 4)


def paces(clips: Iterable[Clip], among: Iterable[Clip] | None = None) -> Floats:
    """How fast each clip's agents move, over the median of some clips with one unit of time.

    Parameters
    ----------
    clips
        Any clips.
    among
        Those whose median is taken; by default the same.

    Returns
    -------
    ndarray

    Example
    -------
    >>> from socialtom import clips
    >>> paces([clips.simulate_clip("a to ne", "help")]).tolist()
    [1.0]
    """
    timed, clips = cache(_timed), list(clips)
    ticks, own_lengths = np.array(list(map(timed, clips))).T
    movers = (each for clip in (clips if among is None else among) for each in _movers(clip))
    usual, lengths = np.array(list(map(timed, movers))).T
    median = np.quantile(
        usual, 0.5, method="inverted_cdf", weights=(lengths / usual).clip(0, _LIVELY)
    )
    return (median / ticks) ** (own_lengths / np.minimum(ticks, median) / _LIVELY).clip(0, 1)


def _timed(clip: Clip) -> tuple[float, float]:
    """Its tick, and its length."""
    active = in_action(clip)
    return tick_length(active), float(np.ptp(active.frames))


def _movers(pair: Clip) -> list[Clip]:
    """A group's agents count one by one, or a few who hurry would set the pace of most pairs."""
    if pair.whole is None:
        return [pair]
    return [
        replace(pair, bodies=(name,), xy=pair.xy[:, [k]], n_agents=1)
        for k, name in enumerate(pair.agents)
    ]
