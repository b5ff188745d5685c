"""Variations on a map, for the search of `design`."""

from collections.abc import Iterable

import numpy as np

from socialtom.games.joint import PARTNER
from socialtom.scenes.scene import Scene
from socialtom.scenes.tables import starts

_NEAREST_GOAL = 3  # steps: a partner who starts closer leaves the actor no time
_SPARE_ROUNDS = 2  # a partner with fewer gives up at its first setback


def starting_map(letters: Iterable[str]) -> str:
    """For a study without a map: a small room with a boulder, and an object for each letter."""
    cells = ["p", ".", "o", ".", *letters, ".", "#", "a", "#", "."]
    cells += ["."] * max(20 - len(cells), -len(cells) % 5)
    return "".join(" ".join(cells[k : k + 5]) + "\n" for k in range(0, len(cells), 5))


def varied(text: str, rng: np.random.Generator) -> str:
    """A map of the same size and pieces: some cells change places, and a few walls come or go."""
    lines = [list(line) for line in text.expandtabs().splitlines()]
    places = [
        (line, k)
        for line in lines
        if not set(line) <= set("-+| ")
        for k, symbol in enumerate(line)
        if symbol != "|" and not symbol.isspace()
    ]
    symbols = np.array([line[k] for line, k in places])
    moved = rng.permutation(len(symbols))[: rng.integers(2, len(symbols) + 1)]
    symbols[moved] = symbols[rng.permutation(moved)]
    for cell in rng.permutation(len(symbols))[: rng.integers(len(symbols) // 5 + 1)]:
        symbols[cell] = {".": "#", "#": "."}.get(symbols[cell], symbols[cell])
    for (line, k), symbol in zip(places, symbols.tolist(), strict=True):
        line[k] = symbol
    return "".join("".join(line) + "\n" for line in lines)


def is_playable(scene: Scene) -> bool:
    """Whether all the floor is joined up, and each goal is neither too near nor out of time."""
    grid, start = scene.grid, starts(scene)[0]
    walked = grid.distances(grid.cell(start[PARTNER]))
    to_goals = [min(walked[at] for at in scene.object_cells[goal]) for goal in scene.partner_goals]
    return bool(
        np.isfinite(walked[grid.symbols != "#"]).all()
        and min(to_goals) >= min(_NEAREST_GOAL, walked[grid.symbols != "#"].max())
        and max(to_goals) <= (scene.time_limit or np.inf) - _SPARE_ROUNDS
    )
