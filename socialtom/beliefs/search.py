"""A search: an agent walks a map to take one thing, without knowing what is where."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from socialtom.arrays import Floats
from socialtom.errors import InputError, one_of, position
from socialtom.files.bounds import GameSize, Share
from socialtom.space.grid import MOVES, Cell, TextMap, read_map
from socialtom.space.moves import read_walk
from socialtom.space.sight import in_sight

ACTIONS = (*MOVES, "take")
TAKE = ACTIONS.index("take")
START = "a"
MAX_WORLDS = 1000

Steps = str | Sequence[str | Sequence[int]]


class Search(TextMap):
    """A map, the ways in which things may lie on it, and what can be seen from where.

    The agent looks at the start and after every step. Taking a thing ends the search.

    Parameters
    ----------
    map
        `.` is floor, `#` a wall, `a` where the agent may start, and a capital letter a spot.
    worlds
        Each possibility by name, as `{spot: thing}`. A spot that it leaves out is empty.
    closed
        Things that can be seen but not taken.
    seen_from
        The cells that show a spot, as `(row, column)` or `(row, column, chance)`. By default, any
        with a clear line to it.
    miss
        The chance that a look at a spot fails.
    mistake
        The chance that one that does not fail shows another thing that the spot might hold.
    move_cost, stay_cost, discount
        Per step.

    Example
    -------
    >>> search = Search(map="A . a . B", worlds={"here": {"A": "key"}, "there": {"B": "key"}})
    >>> search.things, search.spots
    (('key',), {'A': (0, 0), 'B': (0, 4)})
    """

    worlds: dict[str, dict[str, str]] = Field(min_length=1, max_length=MAX_WORLDS)
    closed: tuple[str, ...] = ()
    seen_from: dict[str, tuple[tuple[float, ...], ...]] = Field(default_factory=dict)
    miss: Share = 0.0
    mistake: Share = 0.0
    move_cost: GameSize = 1.0  # also of a move that is blocked, and of trying to take
    stay_cost: GameSize = 1.0
    discount: float = Field(0.99, gt=0, le=1)

    @field_validator("map")
    @classmethod
    def _check_map(cls, text: str) -> str:
        grid = read_map(text)
        grid.refuse_unknown(
            {START, *grid.letters},
            f"Use . for floor, # for a wall, {START} for a start and a capital letter for a spot.",
        )
        for letter, cells in grid.letters.items():
            if len(cells) > 1:
                raise ValueError(f'the spot "{letter}" appears twice. Give each its own letter.')
        if not grid.find(START):
            raise ValueError(f'the agent has no start: put "{START}" on the map.')
        return text

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = {f"worlds.{name}": list(world) for name, world in self.worlds.items()}
        spots = self.spots
        for place, keys in (named | {"seen_from": list(self.seen_from)}).items():
            for spot in keys:
                position(place, "spot", spot, spots)
        for thing in self.closed:
            position("closed", "thing", thing, self._held)
        if not self.things:
            raise ValueError("worlds: none holds anything that can be taken.")
        for spot, views in self.seen_from.items():
            for view in views:
                if len(view) not in (2, 3) or not 0 <= (*view, 1)[2] <= 1:
                    raise ValueError(
                        f"seen_from.{spot}: {list(view)} is not [row, column] or "
                        "[row, column, chance], with a chance from 0 to 1."
                    )
                self._floor(view[:2], f"seen_from.{spot}")
        return self

    def _floor(self, given: Any, place: str) -> Cell:
        """`given` as a cell on which the agent can stand."""
        try:
            row, column = given
            whole = row == int(row) and column == int(column)
        except (TypeError, ValueError, OverflowError):
            whole = False
        if not whole:
            raise InputError(f"{place}: {given!r:.40} is not a (row, column) of whole numbers.")
        cell = int(row), int(column)
        self.grid.refuse_unless_floor(cell, f"{place}: {cell}")
        return cell

    @property
    def starts(self) -> tuple[Cell, ...]:
        return self.grid.find(START)

    @property
    def spots(self) -> dict[str, Cell]:
        """The cell of each spot, in the order of their letters."""
        return {letter: cells[0] for letter, cells in self.grid.letters.items()}

    @property
    def _held(self) -> list[str]:
        return sorted({thing for world in self.worlds.values() for thing in world.values()})

    @property
    def things(self) -> tuple[str, ...]:
        """What can be taken in some world, in alphabetical order."""
        return tuple(thing for thing in self._held if thing not in self.closed)

    def sight(self, spot: str) -> Floats:
        """`(n_rows, n_columns)`: the chance that one look from each cell shows `spot`."""
        one_of("spot", spot, self.spots)
        if spot not in self.seen_from:
            return (1 - self.miss) * in_sight(self.grid, self.spots[spot]).astype(float)
        chances = np.zeros(self.grid.shape)
        for view in self.seen_from[spot]:
            chances[int(view[0]), int(view[1])] = (*view, 1.0)[2]
        return (1 - self.miss) * chances

    def trace(self, walk: Steps) -> tuple[list[Cell], bool]:
        """The cells of `walk`, from its start, and whether it ends by taking something.

        A walk is a string of moves, or a list of moves and cells. If it opens with a cell, that
        is its start; it must, where the map has several.
        """
        grid, starts = self.grid, self.starts
        steps = [
            step
            for part in ([walk] if isinstance(walk, str) or not np.iterable(walk) else walk)
            for step in (read_walk(part) if isinstance(part, str) else [part])
        ]
        if steps and not isinstance(steps[0], str):
            cells = [self._floor(steps.pop(0), "walk")]
            if cells[0] not in starts:
                raise InputError(f'walk: it begins at {cells[0]}, which is not marked "{START}".')
        elif len(starts) == 1:
            cells = list(starts)
        else:
            raise InputError("walk: the map has several starts, so begin the walk with a cell.")
        for count, step in enumerate(steps, 1):
            place, near = f"walk, step {count}", grid.neighbours[grid.number(cells[-1])]
            if not isinstance(step, str):
                cells.append(self._floor(step, place))
                if grid.number(cells[-1]) not in near:
                    raise InputError(f"{place}: {cells[-1]} is not one move from {cells[-2]}.")
            elif step in MOVES:
                target = near[MOVES.index(step)]
                if target < 0:
                    raise InputError(
                        f'{place}: "{step}" from {cells[-1]} is blocked. Write "stay" for a pause.'
                    )
                cells.append(grid.cell(target))
            elif count < len(steps):
                raise InputError(f'{place}: "take" ends a walk, so nothing may follow it.')
            else:
                return cells, True
        return cells, False
