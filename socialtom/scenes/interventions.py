"""The ways in which an actor can make the partner's route longer or shorter, however far they lead.

An *aim* is a set of arrangements that change the route by at least so much. A move's *slack* is the
moves that it wastes on the way there: 0 along any quickest way. Ways are offered in order of slack,
as in A*, since the best one depends on where the partner goes meanwhile and is seldom the first.
"""

import heapq
import math
from collections.abc import Iterator, Mapping
from itertools import chain, product, zip_longest

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from socialtom.arrays import Bools, Floats, Ints
from socialtom.games.joint import PARTNER, State
from socialtom.scenes.arrangements import Arrangements, arrangements_of
from socialtom.scenes.scene import HELD, Scene
from socialtom.scenes.tables import search

MAX_EFFECTS = 2  # sizes of change that are sought, for each goal, direction and measure
MAX_LAYOUTS = 20_000  # of the boulders and boxes, whose effect is measured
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
    """Each aim's goal, and which `arrangements` meet it. They are `away` moves from those `seen`.

    The route is measured from where the partner was seen, and from all over the floor, since it may
    have moved or been pushed by then.
    """
    at_rest = np.flatnonzero(arrangements[:, HELD] == 0)
    things = np.ascontiguousarray(arrangements[at_rest][:, scene.things])
    if not things.size:
        return []
    rows = things.view(f"V{things[0].nbytes}").ravel()
    _, firsts, layout = np.unique(rows, return_index=True, return_inverse=True)
    soonest = np.full(len(firsts), np.inf)
    np.minimum.at(soonest, layout, away[at_rest])
    order = np.argsort(soonest, kind="stable")[:MAX_LAYOUTS]
    floor = scene.grid.floor
    measures = np.unique(seen[[0, -1], PARTNER]), floor[:: math.ceil(len(floor) / MAX_PROBES)]
    aims = {}
    for goal, probes in product(scene.partner_goals, measures):
        effect = _lengthening(scene, arrangements[at_rest[firsts[order]]], goal, probes)
        for signed in effect, -effect:
            # Each record is a larger change than any that can be made sooner.
            records = np.unique(np.maximum.accumulate(signed))
            gains = np.diff(records)
            for k in np.argsort(-gains, kind="stable")[:MAX_EFFECTS]:
                if gains[k] >= LEAST_EFFECT:
                    enough = order[signed >= records[k + 1] - gains[k] / 4]
                    met = np.zeros(len(arrangements), bool)
                    met[at_rest] = np.isin(layout, enough)
                    aims[goal, enough.tobytes()] = goal, met
    return list(aims.values())


def _lengthening(scene: Scene, layouts: Ints, goal: str, probes: Ints) -> Floats:
    """How much longer than at best each layout makes the route to `goal`, over `probes`."""
    placed = np.repeat(layouts, len(probes), axis=0)
    placed[:, PARTNER] = np.tile(probes, len(layouts))
    lengths = scene.routes(placed, goal).reshape(len(layouts), -1)
    is_free = (placed[:, scene.things] != placed[:, [PARTNER]]).all(axis=1).reshape(lengths.shape)
    added = np.where(is_free, lengths - lengths.min(axis=0), 0.0)
    return added.sum(axis=1) / np.maximum(is_free.sum(axis=1), 1)
