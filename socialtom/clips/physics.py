"""Discs that push and drag each other and stop at walls, by position-based dynamics."""

import math

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats, Ints
from socialtom.clips.clip import Points
from socialtom.clips.routes import nearest_on, unit

_ROUNDS = 3  # of correcting overlaps, after each part of a step


@kernel
def advance(
    walls: Points, radii: Floats, masses: Floats, places: Points, steps: Points, held: Ints
) -> Points:
    """Where the bodies are after each agent tries its step, holding its body in `held` or -1.

    Of two bodies that overlap, or that a grip joins, the lighter gives way the more. An agent's
    mass is its strength.
    """
    places = places.copy()
    # Parts of a step are short beside the smallest body, so none passes through a wall.
    parts = max(math.ceil(3 * max(abs(steps[0]), abs(steps[1])) / radii.min()), 1)
    for _ in range(parts):
        for agent in range(2):
            places[agent] += steps[agent] / parts
        for _ in range(_ROUNDS):
            for i in range(len(places)):
                for j in range(i + 1, len(places)):
                    gap = abs(places[j] - places[i]) - radii[i] - radii[j]
                    if gap < 0 or (i < 2 and held[i] == j):
                        limit = min(radii[i], radii[j]) / 4
                        shift = unit(places[j] - places[i]) * min(max(gap, -limit), limit)
                        places[i] += shift * masses[j] / (masses[i] + masses[j])
                        places[j] -= shift * masses[i] / (masses[i] + masses[j])
            for i in range(len(places)):
                for wall in range(len(walls)):
                    nearest = nearest_on(walls[wall, 0], walls[wall, 1], places[i])
                    if abs(places[i] - nearest) < radii[i]:
                        places[i] = nearest + radii[i] * unit(places[i] - nearest)
    return places
