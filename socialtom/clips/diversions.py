"""What an agent may be doing while it wants nothing of the other in its pair.

It wanders in one of three ways or, in a clip of more than two, is busy with a third
agent. So two who both chase a third are not taken for companions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats
from socialtom.clips.clip import Clip, Points
from socialtom.clips.clock import STEP, Ticks, positions_at
from socialtom.clips.minds import ACCOMPANY, AVOID, CATCH, DRIFT, FOLLOW, LEAD, REACH, ROAM, WANDER
from socialtom.clips.policy import plan_all
from socialtom.clips.routes import Routes

_ALONE = [(WANDER, 1), (DRIFT, 1), (ROAM, 1)]  # each is a stance, and what its progress is worth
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
    has_thirds: bool

    @classmethod
    def of(cls, clip: Clip, ticks: Ticks, routes: Routes) -> "Diversions":
        arena, whole = clip.arena, clip.whole or clip
        thirds = [k for k, name in enumerate(whole.agents) if name not in clip.agents]

        # With a third agent about, it may share or dispute a goal about a place too.
        places = list(product(range(len(arena.names)), (1, -1)))
        of_objects = [(body, *each) for body in range(2, len(clip.bodies)) for each in places]

        def planned(
            agent: int, goals: Sequence[tuple[int, ...]], third: int | None = None
        ) -> Points:
            at, last, radii = ticks.places.copy(), ticks.last.copy(), clip.radii.copy()
            if third is not None:  # it takes the other's part
                track = positions_at(ticks.times, whole.frames, whole.places[:, [third]])[:, 0]
                at[:, 1 - agent], radii[1 - agent] = track, whole.radii[third]
                last[1:, 1 - agent] = np.diff(track) / (STEP * arena.size)
            tasks = np.array([(agent, *goal) for goal in goals], np.int64).reshape(-1, 4)
            setting = routes, arena.landmarks, arena.radii, radii
            return np.array(plan_all(setting, at, last, tasks))

        def of_agent(agent: int) -> Points:
            parts = [planned(agent, [(1 - agent, *each) for each in _ALONE])]
            if thirds:
                own = [(agent, place, 1) for place in range(len(arena.names))]
                parts.append(planned(agent, [*own, *of_objects]))
            about = [(1 - agent, *each) for each in (*_WITH_A_THIRD, *places)]
            return np.concatenate([*parts, *(planned(agent, about, k) for k in thirds)], axis=-1)

        aims, content = np.stack([of_agent(0), of_agent(1)], axis=2)
        counts = [len(_ALONE), aims.shape[-1] - len(_ALONE)]
        prior = 1 / np.repeat(counts, counts)  # alone or busy, at even odds
        return cls(aims, content.real, prior / prior.sum(), bool(thirds))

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
