"""Whether two agents stay near each other, and abreast.

Momentum forecasts most steps, so their directions alone say little of two who go about together.
Each of these is a Markov chain, whose chances depend on what the agents want.
"""

from dataclasses import dataclass

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.clips.clip import Clip
from socialtom.clips.clock import STEP, Ticks
from socialtom.clips.minds import ACCOMPANY, MindPairs
from socialtom.clips.policy import NEAR, arrival

# The chance of being so after a tick, if they were not and if they were (rows), for a pair that
# has no reason to be and for one that has (columns).
_NEAR = np.array([[0.05, 0.05], [0.75, 0.95]])
_ABREAST = np.array([[0.05, 0.3], [0.5, 0.95]])
_CLOSE = 3 * STEP  # of the arena's size: this is near, however small the bodies are


@dataclass(frozen=True, eq=False)
class Closeness:
    """How surely each holds, at the start and after each tick."""

    moving: Floats  # both came by a step
    near: Floats
    in_range: Floats  # near enough for the one to keep abreast of the other
    abreast: Floats  # with one velocity, across the line between them

    @classmethod
    def of(cls, clip: Clip, ticks: Ticks) -> "Closeness":
        apart, (a, b) = ticks.places[:, 0] - ticks.places[:, 1], ticks.steps[:, :2].T
        reach = NEAR * clip.radii[:2].sum()
        alike = arrival(np.abs(a - b), 0.4 * np.abs(a + b) + 1e-9)
        in_file = np.abs(np.cos(np.angle((apart[1:] + apart[:-1]) * (a + b).conj())))
        return cls(
            np.r_[0, ticks.moving[:, :2].prod(axis=1)],
            arrival(np.abs(apart), max(reach, _CLOSE * clip.arena.size)),
            arrival(np.abs(apart), 2 * reach),
            np.r_[0, alike * arrival(in_file, 0.5)],
        )

    def log_chance(self, block: Ints, pairs: MindPairs) -> Floats:
        """`(n_ticks, n_pairs)`. Only ticks in which both agents moved count."""
        under_way = self.moving * self.in_range
        near = _chain(self.near, block, _NEAR) * self.moving[block + 1, None]
        abreast = _chain(self.abreast, block, _ABREAST)
        abreast *= (under_way[block] * under_way[block + 1])[:, None]
        return near[:, 1 * pairs.engaged] + abreast[:, 1 * pairs.wanting(ACCOMPANY)]


def _chain(holds: Floats, block: Ints, chances: Floats) -> Floats:
    was, now = holds[block], holds[block + 1, None]
    chance = np.c_[1 - was, was] @ chances
    return np.log(now * chance + (1 - now) * (1 - chance))
