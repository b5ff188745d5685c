"""Where the page draws each agent who is present."""

import math
from collections import defaultdict
from typing import Any

import pandas as pd

from socialtom.society.model import Society
from socialtom.views.layout import network_layout

Places = dict[str, tuple[float, float]]

CELL = 1.7  # the side of a cell of a grid, where an agent's disc has the diameter 0.5


def current_ties(society: Society) -> pd.DataFrame:
    """The `actor`, `partner` and `rho` of all who can meet now, and have a rho."""
    rows = [
        (one.name, other.name, one.rho[other.name])
        for one in society.members
        for other in one.partners
        if other.name in one.rho
    ]
    return pd.DataFrame(rows, columns=["actor", "partner", "rho"])


def places_of(society: Society, before: Places) -> Places:
    """On the map, if there is one. Otherwise agents stay put, and newcomers fill vacant places."""
    if society.world.space:
        return _on_the_map(society)
    names = [one.name for one in society.members]
    places = {name: before[name] for name in names if name in before}
    vacant = [place for name, place in before.items() if name not in places]
    newcomers = [name for name in names if name not in places]
    if len(newcomers) <= len(vacant):
        return places | dict(zip(newcomers, vacant, strict=False))
    places = network_layout(current_ties(society))
    low = min((y for _, y in places.values()), default=0.0)
    alone = [name for name in names if name not in places]
    return places | {name: (float(k % 12), low - 1 - k // 12) for k, name in enumerate(alone)}


def _on_the_map(society: Society) -> Places:
    """Those who share a cell stand in a ring within it."""
    members: list[Any] = society.members
    by_cell, places = defaultdict(list), {}
    for one in members:
        by_cell[one.cell.coordinate].append(one.name)
    for (x, y), names in by_cell.items():
        radius = 0.3 * CELL if len(names) > 1 else 0.0
        for k, name in enumerate(names):
            angle = 2 * math.pi * (k / len(names) + 1 / 8)
            places[name] = CELL * x + radius * math.cos(angle), CELL * y + radius * math.sin(angle)
    return places
