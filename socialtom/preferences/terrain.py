"""One agent on a map of terrains and objects (section 14.3), and its walks."""

from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.arrays import Ints
from socialtom.errors import InputError
from socialtom.preferences.goals import is_name
from socialtom.space.grid import MOVES, Cell, ObjectMap
from socialtom.space.moves import read_walk

ACTIONS = ("take", *MOVES[1:])  # taking is the one action that stays in place
TAKE = 0


class Terrain(ObjectMap):
    """A map for one walker, with objects and kinds of ground.

    Parameters
    ----------
    map
        `.` is floor, `#` a wall, `a` the start and a capital an object. Other symbols are ground.
    objects
        Names for the capitals.
    ground
        Names for the other symbols. An action costs what the ground on which it ends costs.
    under
        The ground's symbol under `a` or a capital. By default it is floor.

    Example
    -------
    >>> Terrain(map="a ~ C", objects={"C": "cake"}, ground={"~": "mud"}).ground_at((0, 1))
    'mud'
    """

    ground: dict[str, str] = Field(default_factory=dict)  # names for symbols; "." is "floor"
    under: dict[str, str] = Field(default_factory=dict)  # the symbol under "a" or a capital: "."

    @model_validator(mode="after")
    def _check(self) -> Self:
        letters, grounds = set(self.grid.letters), {".", *self.ground}
        for symbol in self.ground:
            if len(symbol) != 1 or symbol in f"#|-+ a{ascii_uppercase}":
                raise ValueError(f'ground: "{symbol}" is not a free symbol, such as "~".')
        self.grid.refuse_unknown(
            {"a", *letters, *grounds},
            "Use . # a, a capital letter for an object, or a symbol listed under ground.",
        )
        if len(self.grid.find("a")) != 1 or not letters:
            raise ValueError(
                'map: needs one "a" for the start, and a capital letter for an object.'
            )
        self._check_letters()
        if len(self.object_cells) < len(letters) or not all(map(is_name, self.object_cells)):
            raise ValueError("objects: each needs its own name, without and, or, then or brackets.")
        for mark, symbol in self.under.items():
            if mark not in {"a", *letters} or symbol not in grounds:
                raise ValueError(f'under: "{mark}" must be on the map, and "{symbol}" be ground.')
        distances = self.grid.distances(self.start)
        for name, cells in self.object_cells.items():
            if all(np.isinf(distances[cell]) for cell in cells):
                raise ValueError(f'map: walls cut "{name}" off from the start.')
        return self

    @property
    def start(self) -> Cell:
        return self.grid.find("a")[0]

    def ground_at(self, cell: Cell) -> str:
        """The name of the ground in a cell that is not a wall."""
        symbol = self.grid.rows[cell[0]][cell[1]]
        if symbol in f"a{ascii_uppercase}":
            symbol = self.under.get(symbol, ".")
        return self.ground.get(symbol, "floor")


class Layout:
    """The cells of a terrain that can be reached, numbered from 0, and how they join."""

    def __init__(self, terrain: Terrain) -> None:
        grid = terrain.grid
        numbers = np.flatnonzero(np.isfinite(grid.distances(terrain.start)))
        self.cells = [grid.cell(number) for number in numbers.tolist()]
        self.start = self.cells.index(terrain.start)
        self.leads_to = grid.moves_among(numbers)  # (n_cells, n_actions)
        self.objects = tuple(terrain.object_cells)
        at = {cell: name for name, cells in terrain.object_cells.items() for cell in cells}
        self.object_at = {k: at[cell] for k, cell in enumerate(self.cells) if cell in at}
        names = [terrain.ground_at(cell) for cell in self.cells]
        self.grounds = tuple(dict.fromkeys(names))
        self.ground_of: Ints = np.array([self.grounds.index(name) for name in names])


@dataclass(frozen=True, eq=False)
class Walk:
    """What an agent was seen to do from the start.

    Parameters
    ----------
    terrain
        Where.
    moves
        `U`, `D`, `L`, `R` and `take`. A number repeats a step, as in `R3`.
    finished
        Whether it had then done all that it set out to do. If not, the walk may be the beginning of
        a longer one.

    Example
    -------
    >>> Walk(Terrain(map="a . C"), "R2 take").cells
    ((0, 0), (0, 1), (0, 2), (0, 2))
    """

    terrain: Terrain
    moves: str
    finished: bool = False
    actions: tuple[int, ...] = field(init=False, repr=False)  # indices of ACTIONS
    cells: tuple[Cell, ...] = field(init=False, repr=False)  # at the start and after each step

    def __post_init__(self) -> None:
        if not isinstance(self.terrain, Terrain):
            raise InputError(f"terrain: expected a Terrain; got {self.terrain!r:.60}.")
        actions, grid, cells = [], self.terrain.grid, [self.terrain.start]
        for step, name in enumerate(read_walk(self.moves), 1):
            if name not in ACTIONS:
                raise InputError(f"step {step}: this walker never pauses. Leave the pause out.")
            here, action = cells[-1], ACTIONS.index(name)
            there = grid.neighbours[grid.number(here), action]
            if there < 0:
                raise InputError(
                    f"step {step}: a wall stops the move {ACTIONS[action]} from {here}."
                )
            if action == TAKE and grid.symbols[here] not in ascii_uppercase:
                raise InputError(f"step {step}: there is nothing to take at {here}.")
            actions.append(action)
            cells.append(grid.cell(there))
        if self.finished and actions[-1:] != [TAKE]:
            raise InputError('moves: a finished walk ends with "take".')
        object.__setattr__(self, "actions", tuple(actions))
        object.__setattr__(self, "cells", tuple(cells))
