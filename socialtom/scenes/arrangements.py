"""A scene without its partner: which arrangements of the other pieces are near, and which tell."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import numpy as np

from socialtom.arrays import Ints
from socialtom.games.joint import ACTOR, PARTNER, State
from socialtom.scenes.scene import ABSENT, BOULDER_STRENGTH, HELD, SECOND, THINGS, TURN, Scene
from socialtom.scenes.tables import search
from socialtom.space.grid import Cell

PLAIN_WALK = 0.25  # how far a move counts while things lie as they do in a likely arrangement
MAX_SEARCHED = 100_000  # arrangements, from one state, for ways to change the partner's route
MAX_EFFECTS = 4  # lengths of route that are sought, for each goal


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
        self._scene = scene.model_copy(update=endless | sure)
        strength, others = scene.partner.strength, (scene.actor, scene.second_actor)
        self._partner_pushes = any(strength > other.strength for other in others) or bool(
            scene.n_boulders and strength >= BOULDER_STRENGTH
        )
        self._next: dict[State, set[State]] = {}

    def nearest(self, origins: Mapping[State, float], count: int) -> list[State]:
        """The `count` arrangements that are nearest to `origins`, which have distances already."""
        queue = sorted((distance, origin) for origin, distance in origins.items())
        layouts = {origin[THINGS:] for distance, origin in queue if distance < 1}
        found: dict[State, None] = {}
        while queue and len(found) < count:
            distance, here = heapq.heappop(queue)
            if here in found:
                continue
            found[here] = None
            if here not in self._next:
                self._expand([here, *(waiting for _, waiting in queue)])
            for there in self._next[here]:
                if there not in found:
                    step = PLAIN_WALK if there[THINGS:] in layouts else 1.0
                    heapq.heappush(queue, (distance + step, there))
        return list(found)

    def interventions(self, state: Ints) -> Iterator[State]:
        """The quickest ways from `state` to make the partner's route longer or shorter.

        One that makes it longer goes on to each object, since an actor who wants one may first
        have to keep the partner from ending the scene.
        """
        scene, room = self._scene, 11 * MAX_SEARCHED
        found = search(
            scene, np.array(arrangements_of(state[None]), np.int32), room, room, MAX_SEARCHED
        )
        assert found is not None
        states = found.states
        # The search was breadth first, so the first entry that leads to a state is a quickest way.
        entry = np.zeros(len(states), int)
        entry[found.successor[::-1]] = np.arange(len(found.successor))[::-1]
        parent = np.searchsorted(found.entry_start, entry, side="right") - 1
        placed = states.copy()
        placed[:, PARTNER] = state[PARTNER]
        free = np.flatnonzero(
            (placed[:, scene.things] != state[PARTNER]).all(axis=1) & (states[:, HELD] == 0)
        )
        for goal in scene.partner_goals if len(free) else ():
            lengths, firsts = np.unique(scene.routes(placed[free], goal), return_index=True)
            now = scene.routes(state[None], goal)[0]
            for k in np.argsort(-np.abs(lengths - now), kind="stable")[:MAX_EFFECTS]:
                way = [free[firsts[k]]]
                while way[-1]:
                    way.append(parent[way[-1]])
                yield from arrangements_of(states[way])
                for cells in scene.object_cells.values() if lengths[k] > now else ():
                    yield from self.walk(states[way[0]], cells)

    def walk(self, start: Ints, targets: tuple[Cell, ...]) -> Iterator[State]:
        """The arrangements on one shortest walk of the actor, round the boulders and boxes."""
        grid, here = self._scene.grid, start.copy()
        cells = np.arange(grid.symbols.size, dtype=np.int32)
        things = np.tile(start[self._scene.things], (len(cells), 1))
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
        scene, found = self._scene, dict[State, None]()
        floor = scene.grid.floor.tolist() if self._partner_pushes else []
        for optional, listed in enumerate((needed, wanted)):
            for here in listed:
                if here not in found and not (optional and len(found) >= count):
                    free = (cell for cell in floor if cell not in here[scene.things])
                    found |= dict.fromkeys(
                        [here, *((cell, ABSENT, 0, *here[TURN:]) for cell in free)]
                    )
        return list(found)

    def surroundings(self, origins: Iterable[State]) -> list[State]:
        """The least that a plan from `origins` must be able to reach: two moves, or one push."""
        found = set(origins)
        for _ in range(1 if self._partner_pushes else 2):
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
        found = search(self._scene, begun, room, room, len(begun))
        assert found is not None
        reached = arrangements_of(found.states)
        bounds = pairwise(found.entry_start[: len(begun) + 1].tolist())
        for here, (low, high) in zip(reached, bounds, strict=False):
            following = (reached[k] for k in found.successor[low:high].tolist())
            self._next.setdefault(here, set()).update(following)

    def _pushers(self, here: State) -> list[int]:
        """Where the partner is tried: nowhere, and beside whatever else it could push."""
        scene = self._scene
        yielding = list(here[THINGS : THINGS + scene.n_boulders])
        if scene.partner.strength < BOULDER_STRENGTH:
            yielding = []
        if scene.has_second and scene.partner.strength > scene.second_actor.strength:
            yielding.append(here[SECOND])
        beside = set(scene.grid.neighbours[yielding, 1:].ravel().tolist()) if yielding else set()
        return [ABSENT, *sorted(beside - {ABSENT, here[ACTOR], *here[scene.things], *yielding})]
