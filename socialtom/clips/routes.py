"""Shortest routes for a disc among walls, on a visibility graph.

A shortest route bends only round the ends of walls, so a ring of waypoints at each end is enough.
The rings are turned with their walls, and so no route depends on the axes.
"""

from typing import TypeAlias

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats
from socialtom.clips.clip import Arena, Points

SQUEEZE = 0.8  # of its radius, a body keeps this far from walls: tracked bodies overlap them a bit
_POINT = 1e-3  # of the arena's size: the clearance of a body that is treated as a point
_RING = 1.1 * np.exp(1j * np.pi / 4 * np.arange(-2, 3))  # wide enough for its chords to be clear

#: The walls; then for each body, and last for a point, its clearance, its waypoints (NaN where it
#: has no room) and the length of the shortest route between each two of them.
Routes: TypeAlias = tuple[Points, Floats, Points, Floats]


def plan_routes(arena: Arena, radii: Floats) -> Routes:
    """The graphs on which `route` finds its way."""
    walls = arena.walls
    clearances = np.r_[SQUEEZE * radii, _POINT * arena.size]
    outward = (walls - walls[:, ::-1]) / np.abs(walls - walls[:, ::-1])
    rings = (outward[..., None] * _RING).ravel()
    waypoints = np.repeat(walls.ravel(), len(_RING)) + clearances[:, None] * rings
    lengths = np.stack([_link(walls, *each) for each in zip(clearances, waypoints, strict=True)])
    return walls, clearances, waypoints, lengths


@kernel
def nearest_on(start: complex, end: complex, point: complex) -> complex:
    """The point of a segment that is nearest to `point`."""
    along = end - start
    squared = _squared(along)
    share = ((point - start) * along.conjugate()).real / squared if squared else 0.0
    return start + min(max(share, 0.0), 1.0) * along


@kernel
def unit(vector: complex) -> complex:
    """The direction of `vector`, or 0 if it has none."""
    return vector / abs(vector) if vector else 0j


@kernel
def _squared(vector: complex) -> float:
    return vector.real**2 + vector.imag**2


@kernel
def is_clear(walls: Points, clearance: float, start: complex, end: complex) -> bool:
    """Whether a straight leg crosses no wall, and keeps its distance from their ends.

    A body that already stands too near to an end may leave it.
    """
    leg = (end - start).conjugate()
    for wall in range(len(walls)):
        a, b = walls[wall, 0], walls[wall, 1]
        along = (b - a).conjugate()
        parted = ((start - a) * along).imag * ((end - a) * along).imag < 0
        if parted and ((a - start) * leg).imag * ((b - start) * leg).imag <= 0:
            return False
        for tip in (a, b):
            allowed = min(clearance**2, _squared(start - tip), _squared(end - tip))
            if _squared(nearest_on(start, end, tip) - tip) < 0.999 * allowed:
                return False
    return True


@kernel
def _link(walls: Points, clearance: float, waypoints: Points) -> Floats:
    """Strike out the waypoints that have no room, and join the rest (Floyd and Warshall)."""
    count = len(waypoints)
    for i in range(count):
        for wall in range(len(walls)):
            nearest = nearest_on(walls[wall, 0], walls[wall, 1], waypoints[i])
            if abs(nearest - waypoints[i]) < clearance:
                waypoints[i] = np.nan
    lengths = np.full((count, count), np.inf)
    kept = [i for i in range(count) if not np.isnan(waypoints[i].real)]
    for i in kept:
        for j in kept:
            if j <= i and is_clear(walls, clearance, waypoints[i], waypoints[j]):
                lengths[i, j] = lengths[j, i] = abs(waypoints[i] - waypoints[j])
    for via in kept:
        for i in kept:
            for j in kept:
                lengths[i, j] = min(lengths[i, j], lengths[i, via] + lengths[via, j])
    return lengths


@kernel
def route(routes: Routes, body: int, start: complex, end: complex) -> tuple[float, complex]:
    """The length of `body`'s shortest route, and the direction in which it sets out.

    A body that is too large for every door takes a point's route, as far as it can. Where even a
    point has none, the route is the straight line.
    """
    walls, clearances, waypoints, lengths = routes
    for graph in (body, len(clearances) - 1):
        clearance, points = clearances[graph], waypoints[graph]
        if is_clear(walls, clearance, start, end):
            break
        last = [
            (j, abs(end - points[j]))
            for j in range(len(points))
            if lengths[graph, j, j] == 0 and is_clear(walls, clearance, points[j], end)
        ]
        best, first = np.inf, 0j
        for i in range(len(points)):
            if lengths[graph, i, i] == 0 and is_clear(walls, clearance, start, points[i]):
                leg = abs(points[i] - start)
                for j, rest in last:
                    if leg + lengths[graph, i, j] + rest < best:
                        best, first = leg + lengths[graph, i, j] + rest, points[i] - start
        if best < np.inf:
            return best, unit(first)
    return abs(end - start), unit(end - start)
