"""A clip in its own units of time, so that nothing depends on the frame rate.

A *tick* is the time in which the agents, when they move, cover a twentieth of the arena's size.
"""

import math
from dataclasses import dataclass

import numpy as np

from socialtom.arrays import Floats
from socialtom.clips.clip import Clip, Points
from socialtom.errors import InputError

STEP = 0.05  # of the arena's size
STILL = 0.15  # of a step: a body that moves this far in a tick is as likely to be at rest as not
MAX_TICKS = 5000
_SAMPLES = 5  # positions that are averaged for each tick, at the least


def positions_at(times: Floats, frames: Floats, places: Points) -> Points:
    """`(..., n_bodies)`: tracks joined by straight lines, and held beyond their ends."""
    return np.stack([np.interp(times, frames, track) for track in places.T], axis=-1)


def tick_length(clip: Clip) -> float:
    """In frames. It is the clip's whole length if the agents never get a step from where they were.

    Distances are measured across a whole tick, so jitter does not add up, and are weighted by
    themselves, so time at rest does not count.
    """
    frames, agents = clip.frames, clip.places[:, :2]
    duration, step = frames[-1] - frames[0], STEP * clip.arena.size
    starts = np.linspace(frames[0], frames[-1], min(4 * len(frames), 4 * MAX_TICKS))
    before = positions_at(starts, frames, agents)

    def covers_a_step(lag: float) -> bool:
        moved = np.abs(positions_at(starts + lag, frames, agents) - before)
        return bool((moved**2).sum() > step * moved.sum())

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


@dataclass(frozen=True, eq=False)
class Ticks:
    """A clip's positions at each tick, averaged over the tick around it to take out jitter."""

    times: Floats  # (n_ticks + 1,), in frames
    places: Points  # (n_ticks + 1, n_bodies)
    steps: Points  # (n_ticks, n_bodies), with a usual step as the unit

    @classmethod
    def of(cls, clip: Clip) -> "Ticks":
        frames = clip.frames
        count = round((frames[-1] - frames[0]) / tick_length(clip))
        if count > MAX_TICKS:
            raise InputError(
                f'clip "{clip.name}": lasts as long as {MAX_TICKS * STEP:g} crossings of the arena '
                "or more, which is the limit. Cut it into shorter clips, or check that the tracks "
                "and the arena have the same unit of length."
            )
        times = np.linspace(frames[0], frames[-1], count + 1)
        samples = max(_SAMPLES, math.ceil(len(frames) / count))
        window = ((np.arange(samples) + 0.5) / samples - 0.5) * (times[1] - times[0])
        places = positions_at(times[:, None] + window, frames, clip.places).mean(axis=1)
        return cls(times, places, np.diff(places, axis=0) / (STEP * clip.arena.size))

    @property
    def moving(self) -> Floats:
        """`(n_ticks, n_bodies)`: how surely each body moved."""
        return 1 - 1 / (1 + (np.abs(self.steps) / STILL) ** 4)
