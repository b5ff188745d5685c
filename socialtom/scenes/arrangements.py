"""A scene without its partner: which arrangements of the other pieces are near."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import pairwise

import numpy as np

from socialtom.arrays import Ints
from socialtom.games.joint import ACTOR, PARTNER, State
from socialtom.scenes.scene import ABSENT, BOULDER_STRENGTH, HELD, SECOND, THINGS, TURN, Scene
from socialtom.scenes.tables import search

LIKELY = 1.0  # the distance within which an arrangement is likely
PLAIN_WALK = 0.125  # how far a move counts while things lie as they do in a likely arrangement


def arrangements_of(states: Ints) -> list[State]:
    bare = states.copy()
    bare[:, PARTNER], bare[:, TURN] = ABSENT, 0
    return list(map(tuple, bare.tolist()))


class Arrangements:
    """The arrangements of a scene as a graph of single moves, searched as far as it is needed."""

    def __init__(self, scene: Scene) -> None:
        endless = {"turns": "simultaneous", "time_limit": None}
        sure = {role: getattr(scene, role).replace(fails=0.0) for role in ("actor", "partner")}
        sure["partner"] = sure["partner"].replace(reach=1.0)
        self.scene = scene.model_copy(update=endless | sure)
        self._next: dict[State, set[State]] = {}

    def nearest(self, origins: Mapping[State, float], tried: Set[State]) -> Iterator[State]:
        """Arrangements in order of their distance from `origins`, which have distances already.

        One that was `tried` is given only when it is on the way to one that was not.
        """
        queue = sorted((distance, origin, origin) for origin, distance in origins.items())
        layouts = {origin[THINGS:] for distance, origin, _ in queue if distance < LIKELY}
        found: set[State] = set()
        held_back: dict[State, State] = {}  # and the arrangement before each
        while queue:
            distance, here, before = heapq.heappop(queue)
            if here in found:
                continue
            found.add(here)
            held_back[here] = before
            way = here
            while here not in tried and way in held_back:
                yield way
                way = held_back.pop(way)
            if here not in self._next:
                self._expand([here, *(waiting for _, waiting, _ in queue)])
            for there in self._next[here]:
                if there not in found:
                    step = PLAIN_WALK if there[THINGS:] in layouts else 1.0
                    heapq.heappush(queue, (distance + step, there, here))
        yield from held_back

    def walks(self, start: Ints) -> Iterator[State]:
        """The arrangements on one shortest walk to each object, round the boulders and boxes."""
        grid = self.scene.grid
        cells = np.arange(grid.symbols.size, dtype=np.int32)
        things = np.tile(start[self.scene.things], (len(cells), 1))
        for targets in self.scene.object_cells.values() if not start[HELD] else ():
            here = start.copy()
            steps = np.r_[grid.routes(targets, np.ones(grid.shape), cells, things), np.inf]
            while 0 < steps[here[ACTOR]] < np.inf:
                near = grid.neighbours[here[ACTOR]]
                here[ACTOR] = near[steps[near].argmin()]
                yield tuple(here.tolist())

    def chosen(self, needed: Iterable[State], wanted: Iterable[State], count: int) -> list[State]:
        """All that are `needed`, and then those `wanted` until there are about `count`.

        If the partner can push, the actor may stand anywhere among the things of each. Otherwise it
        could stop a push by standing where the result is left out.
        """
        scene, found = self.scene, dict[State, None]()
        floor = scene.grid.floor.tolist() if self.scene.partner_pushes else []
        for optional, listed in enumerate((needed, wanted)):
            for here in listed:
                if optional and len(found) >= count:
                    break
                if here not in found:
                    free = (cell for cell in floor if cell not in here[scene.things])
                    found |= dict.fromkeys(
                        [here, *((cell, ABSENT, 0, *here[TURN:]) for cell in free)]
                    )
        return list(found)

    def surroundings(self, origins: Iterable[State]) -> list[State]:
        """The least that a plan from `origins` must be able to reach: two moves, or one push."""
        found = set(origins)
        for _ in range(1 if self.scene.partner_pushes else 2):
            found |= self._around(found)
        return sorted(found)

    def radius(self, origins: Iterable[State], envelope: set[State]) -> int | None:
        """The most moves from `origins` that cannot leave `envelope`; None if no number can."""
        found, newest, moves = set(origins), set(origins), 0
        while newest := self._around(newest) - found:
            if not newest <= envelope:
                return moves
            found, moves = found | newest, moves + 1
        return None

    def _around(self, arrangements: set[State]) -> set[State]:
        self._expand(arrangements)
        return set().union(*(self._next[here] for here in arrangements))

    def _expand(self, arrangements: Iterable[State]) -> None:
        fresh = [here for here in dict.fromkeys(arrangements) if here not in self._next]
        if not fresh:
            return
        placed = [(here[ACTOR], cell, *here[2:]) for here in fresh for cell in self._pushers(here)]
        begun, room = np.array(placed, np.int32), 51 * len(placed)
        found = search(self.scene, begun, room, room, len(begun))
        assert found is not None
        reached = arrangements_of(found.states)
        bounds = pairwise(found.entry_start[: len(begun) + 1].tolist())
        for here, (low, high) in zip(reached, bounds, strict=False):
            following = (reached[k] for k in found.successor[low:high].tolist())
            self._next.setdefault(here, set()).update(following)

    def _pushers(self, here: State) -> list[int]:
        """Where the partner is tried: nowhere, and beside whatever else it could push."""
        scene = self.scene
        yielding = list(here[THINGS : THINGS + scene.n_boulders])
        if scene.partner.strength < BOULDER_STRENGTH:
            yielding = []
        if scene.has_second and scene.partner.strength > scene.second_actor.strength:
            yielding.append(here[SECOND])
        beside = set(scene.grid.neighbours[yielding, 1:].ravel().tolist()) if yielding else set()
        return [ABSENT, *sorted(beside - {ABSENT, here[ACTOR], *here[scene.things], *yielding})]
