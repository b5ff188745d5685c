"""The ways in which an actor can make the partner's route longer or shorter, however far they lead.

An *aim* is a set of arrangements that change the route by at least so much. A move's *slack* is the
moves that it wastes on the way there: 0 along any quickest way. Ways are offered in order of slack,
as in A*, since the best one depends on where the partner goes meanwhile and is seldom the first.
"""

import heapq
from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from socialtom.arrays import Bools, Floats, Ints
from socialtom.games.joint import PARTNER, State
from socialtom.scenes.arrangements import Arrangements, arrangements_of
from socialtom.scenes.scene import HELD, Scene
from socialtom.scenes.tables import search

MAX_EFFECTS = 2  # sizes of change that are sought, for each goal, direction and measure
MAX_PROBES = 32  # cells from which the partner's route is measured
LEAST_EFFECT = 0.9  # in steps of the route
SLACK = 0.5  # how far a wasted move counts


class Interventions:
    """The aims of an actor in any of the states `seen`, among the `most` nearest arrangements."""

    def __init__(self, graph: Arrangements, seen: Ints, most: int) -> None:
        self._graph, scene = graph, graph.scene
        begun = np.unique(np.array(arrangements_of(seen), np.int32), axis=0)
        room = len(scene.actor_actions) * (most + len(begun))
        found = search(scene, begun, room, room, most + len(begun))
        assert found is not None
        self._found, size = found, found.n_states
        edges = np.ones(len(found.successor)), found.successor, found.entry_start
        moves = sparse.csr_array(edges, (size, size))
        away = dijkstra(moves, indices=np.arange(len(begun)), min_only=True)
        back = moves.T.tocsr()
        self._moves_left = [
            (goal, dijkstra(back, indices=np.flatnonzero(aim), min_only=True).astype(np.float32))
            for goal, aim in _aims(scene, found.states, away, seen)
        ]

    def ways(self, goals: tuple[str, ...], origins: Mapping[State, float]) -> Iterator[State]:
        """Whole ways from `origins`, which have distances already, to each aim in turn."""
        places = self._found.index(list(origins)).tolist()
        queue = sorted(pair for pair in zip(origins.values(), places, strict=True) if pair[1] >= 0)
        each = (
            self._ways_to(left, queue.copy()) for goal, left in self._moves_left if goal in goals
        )
        return chain.from_iterable(chain.from_iterable(zip_longest(*each, fillvalue=())))

    def _ways_to(self, left: Floats, queue: list[tuple[float, int]]) -> Iterator[list[State]]:
        found, done, given = self._found, set[int](), set[int]()
        while queue:
            distance, here = heapq.heappop(queue)
            if here in done or left[here] == np.inf:
                continue
            done.add(here)
            if not left[here]:
                continue
            for there in found.successor[found.entries(here)].tolist():
                slack = float(1 + left[there] - left[here])
                heapq.heappush(queue, (distance + SLACK * slack, there))
            way = []
            while here not in given:
                given.add(here)
                way.append(tuple(found.states[here].tolist()))
                if not left[here]:
                    # An actor who wants an object may first have to keep the partner from ending
                    # the scene.
                    way += self._graph.walks(found.states[here])
                    break
                following = found.successor[found.entries(here)]
                here = int(following[left[following].argmin()])
            if way:
                yield way


def _aims(scene: Scene, arrangements: Ints, away: Floats, seen: Ints) -> list[tuple[str, Bools]]:
    """Which of `arrangements`, each `away` moves from those `seen`, meet each aim."""
    things = np.ascontiguousarray(arrangements[:, scene.things])
    rows = things.view(f"V{things.itemsize * things.shape[1]}").ravel() if things.size else 0 * away
    _, firsts, layout = np.unique(rows, return_index=True, return_inverse=True)
    at_rest = arrangements[:, HELD] == 0
    soonest = np.full(len(firsts), np.inf)
    np.minimum.at(soonest, layout[at_rest], away[at_rest])
    order = np.argsort(soonest, kind="stable")[: np.isfinite(soonest).sum()]
    floor = scene.grid.floor
    spread = floor[:: -(-len(floor) // MAX_PROBES)]
    aims = {}
    for goal in scene.partner_goals if len(order) else ():
        for probes in np.unique(seen[[0, -1], PARTNER]), spread:
            placed = np.repeat(arrangements[firsts], len(probes), axis=0)
            placed[:, PARTNER] = np.tile(probes, len(firsts))
            is_free = (placed[:, scene.things] != placed[:, [PARTNER]]).all(axis=1)
            lengths = scene.routes(placed, goal).reshape(len(firsts), -1)
            is_free = is_free.reshape(lengths.shape)
            added = np.where(is_free, lengths - lengths.min(axis=0), 0.0)
            effect = added.sum(axis=1) / np.maximum(is_free.sum(axis=1), 1)
            for signed in effect, -effect:
                # Each record is a larger change than any that can be made sooner.
                records = np.unique(np.maximum.accumulate(signed[order]))
                gains = np.diff(records)
                for k in np.argsort(-gains, kind="stable")[:MAX_EFFECTS]:
                    if gains[k] >= LEAST_EFFECT:
                        met = signed >= records[k + 1] - gains[k] / 4
                        aims[goal, met.tobytes()] = goal, met[layout] & at_rest
    return list(aims.values())
