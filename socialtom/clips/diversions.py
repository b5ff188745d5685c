"""What an agent may be doing while it wants nothing of the other in its pair.

It wanders with or without an eye on the walls or, in a clip of more than two, is busy with a third
agent. So two who both chase a third are not taken for companions.
"""

from dataclasses import dataclass

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats
from socialtom.clips.clip import Clip, Points
from socialtom.clips.clock import STEP, Ticks, positions_at
from socialtom.clips.minds import ACCOMPANY, AVOID, CATCH, DRIFT, FOLLOW, LEAD, REACH, WANDER
from socialtom.clips.policy import plan_all
from socialtom.clips.routes import plan_routes

_ALONE = [(WANDER, 1), (DRIFT, 1)]  # each is a stance, and what its progress is worth
_WITH_A_THIRD = [
    (CATCH, -1),
    *((each, 1) for each in (CATCH, REACH, FOLLOW, ACCOMPANY, LEAD, AVOID)),
]
SWITCH = 0.02  # for each tick, the chance that it takes up a diversion afresh


@dataclass(frozen=True, eq=False)
class Diversions:
    """The aim and the contentment of each agent of a pair, in each of its diversions."""

    aims: Points  # (n_ticks + 1, 2, n_diversions)
    content: Floats
    prior: Floats  # (n_diversions,)

    @classmethod
    def of(cls, clip: Clip, ticks: Ticks) -> "Diversions":
        arena, whole = clip.arena, clip.whole or clip
        routes = plan_routes(arena, clip.radii)
        thirds = [k for k, name in enumerate(whole.agents) if name not in clip.agents]

        def planned(agent: int, stances: list[tuple[int, int]], third: int | None = None) -> Points:
            places, last, radii = ticks.places.copy(), ticks.last.copy(), clip.radii.copy()
            if third is not None:  # it takes the other's part
                track = positions_at(ticks.times, whole.frames, whole.places[:, [third]])[:, 0]
                places[:, 1 - agent], radii[1 - agent] = track, whole.radii[third]
                last[1:, 1 - agent] = np.diff(track) / (STEP * arena.size)
            tasks = np.array([(agent, 1 - agent, *stance) for stance in stances])
            setting = routes, arena.landmarks, arena.radii, radii
            return np.array(plan_all(setting, places, last, tasks))

        found = [
            np.concatenate(
                [planned(agent, _ALONE), *(planned(agent, _WITH_A_THIRD, k) for k in thirds)], -1
            )
            for agent in (0, 1)
        ]
        aims, content = np.stack(found, axis=2)
        counts = [len(_ALONE), len(thirds) * len(_WITH_A_THIRD)]
        prior = 1 / np.repeat(counts, counts)  # alone or with a third, at even odds
        return cls(aims, content.real, prior / prior.sum())

    def start(self) -> Floats:
        """`(2, n_diversions)`: the chance of each, before anything is seen."""
        return np.tile(self.prior, (2, 1))

    def mixed(self, doing: Floats, chances: Floats) -> Floats:
        """`(n_ticks, 2)` the chance of each step, given its `chances` in each diversion.

        `doing` comes from `start`, and is left ready to go on.
        """
        return _forward(doing, self.prior, chances, SWITCH)


@kernel
def _forward(doing: Floats, prior: Floats, chances: Floats, switch: float) -> Floats:
    totals = np.empty(chances.shape[:2])
    for tick in range(len(chances)):
        for agent in range(2):
            joint = doing[agent] * chances[tick, agent]
            totals[tick, agent] = joint.sum()
            doing[agent] = (1 - switch) * joint / joint.sum() + switch * prior
    return totals
