"""A map drawn as text: its cells, its walls, and distances across it.

A cell is `(row, column)` from the top left, or the number `row * n_columns + column`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from string import ascii_uppercase

import numpy as np
from pydantic import Field, field_validator

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.files.settings import Settings

Cell = tuple[int, int]

MAX_CELLS = 2500
MOVES = ("stay", "up", "down", "left", "right")
OFFSETS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))


@dataclass(frozen=True, eq=False)
class GridMap:
    """The fixed part of a map."""

    rows: tuple[str, ...]  # one symbol per cell; "#" is a wall
    wall_right: Bools  # (n_rows, n_columns) a thin wall on the right of the cell
    wall_below: Bools  # (n_rows, n_columns) a thin wall under the cell

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @cached_property
    def symbols(self) -> np.ndarray:
        """`(n_rows, n_columns)` characters."""
        return np.array([list(row) for row in self.rows])

    @cached_property
    def floor(self) -> Ints:
        """The numbers of the cells that are not walls, in ascending order."""
        return np.flatnonzero(self.symbols != "#")

    def find(self, symbol: str) -> tuple[Cell, ...]:
        """The cells that show `symbol`, in reading order."""
        return tuple((row, column) for row, column in np.argwhere(self.symbols == symbol).tolist())

    @property
    def letters(self) -> dict[str, tuple[Cell, ...]]:
        """The cells of each capital letter on the map, in alphabetical order."""
        return {c: self.find(c) for c in sorted(set("".join(self.rows)) & set(ascii_uppercase))}

    def refuse_unknown(self, known: Iterable[str], advice: str) -> None:
        """Refuse the first symbol that is not floor, wall or `known`."""
        if unknown := set("".join(self.rows)) - {".", "#", *known}:
            symbol = min(unknown)
            raise InputError(f'unknown symbol "{symbol}" at {self.find(symbol)[0]}. {advice}')

    def refuse_unless_floor(self, cell: Cell, subject: str) -> None:
        """Refuse a cell on which nothing can stand, in a message that begins with `subject`."""
        if not all(0 <= index < size for index, size in zip(cell, self.shape, strict=True)):
            raise InputError(f"{subject} is off the map. Rows and columns count from 0.")
        if self.symbols[cell] == "#":
            raise InputError(f"{subject} is a wall.")

    def number(self, cell: Cell) -> int:
        return cell[0] * self.shape[1] + cell[1]

    def cell(self, number: int) -> Cell:
        return divmod(int(number), self.shape[1])

    @cached_property
    def neighbours(self) -> Ints:
        """`(n_cells, 5)`: the cell that each of `MOVES` leads to, or -1 at a wall or the border."""
        floor = self.symbols != "#"
        numbers = np.arange(floor.size).reshape(self.shape)
        across = floor[:, :-1] & floor[:, 1:] & ~self.wall_right[:, :-1]
        along = floor[:-1] & floor[1:] & ~self.wall_below[:-1]
        table = np.full((*self.shape, len(MOVES)), -1, np.int32)
        table[:, :, 0] = np.where(floor, numbers, -1)
        table[1:, :, 1] = np.where(along, numbers[:-1], -1)
        table[:-1, :, 2] = np.where(along, numbers[1:], -1)
        table[:, 1:, 3] = np.where(across, numbers[:, :-1], -1)
        table[:, :-1, 4] = np.where(across, numbers[:, 1:], -1)
        return table.reshape(-1, len(MOVES))

    def moves_among(self, numbers: Ints) -> Ints:
        """`(n_cells, 5)`: where in the ascending `numbers` each move leads. A blocked one stays."""
        near = self.neighbours[numbers]
        return np.searchsorted(numbers, np.where(near < 0, numbers[:, None], near))

    def distances(self, *targets: Cell) -> Floats:
        """`(n_rows, n_columns)` steps round the walls to the nearest target; inf with no way."""
        cells = np.arange(self.symbols.size, dtype=np.int32)
        nothing = np.empty((len(cells), 0), np.int32)
        return self.routes(targets, np.ones(self.shape), cells, nothing).reshape(self.shape)

    def routes(
        self, targets: tuple[Cell, ...], effort: Floats, origins: Ints, obstacles: Ints
    ) -> Floats:
        """The least total `effort` of the cells entered between each origin and a target.

        `origins` is `(n,)` cell numbers, and `obstacles` `(n, k)` the cells closed to each.
        """
        order = np.lexsort(obstacles.T) if obstacles.size else np.arange(len(origins))
        lengths = np.empty(len(origins))
        lengths[order] = _routes(
            self.neighbours,
            np.array([self.number(target) for target in targets], np.int32),
            np.array(effort, float).ravel(),
            np.ascontiguousarray(origins[order], np.int32),
            np.ascontiguousarray(obstacles[order], np.int32),
        )
        return lengths


@kernel
def _routes(
    neighbours: Ints, targets: Ints, effort: Floats, origins: Ints, obstacles: Ints
) -> Floats:
    """Bellman-Ford with a queue, run again only where the obstacles differ from the row before."""
    n_cells = len(effort)
    lengths = np.empty(len(origins))
    distance = np.empty(n_cells)
    closed = np.zeros(n_cells, np.bool_)
    queued = np.zeros(n_cells, np.bool_)
    queue = np.empty(n_cells, np.int32)
    for i in range(len(origins)):
        changed = i == 0
        for k in range(obstacles.shape[1]):
            changed = changed or obstacles[i, k] != obstacles[i - 1, k]
        if changed:
            distance[:] = np.inf
            closed[:] = False
            for k in range(obstacles.shape[1]):
                closed[obstacles[i, k]] = True
            head = tail = 0
            for target in targets:
                if not closed[target]:
                    distance[target], queue[tail], queued[target] = 0.0, target, True
                    tail += 1
            while head < tail:
                cell = queue[head % n_cells]
                queued[cell] = False
                head += 1
                for move in range(1, 5):
                    near = neighbours[cell, move]
                    if near < 0 or closed[near] or distance[cell] + effort[cell] >= distance[near]:
                        continue
                    distance[near] = distance[cell] + effort[cell]
                    if not queued[near]:
                        queue[tail % n_cells], queued[near] = near, True
                        tail += 1
        lengths[i] = distance[origins[i]]
    return lengths


@lru_cache(maxsize=256)
def read_map(text: str) -> GridMap:
    """The grid that `text` draws, or an error that names the line at fault.

    Spaces only set cells apart. A `|` between two cells is a thin wall, and so is a `-` under a
    cell, on a line of its own.
    """
    rows: list[str] = []
    right: list[Cell] = []
    below: list[Cell] = []
    places: list[int] = []  # where the cells of the last row stand in their line
    for number, line in enumerate(text.lstrip("\r\n").expandtabs().splitlines(), 1):
        if not line.strip():
            continue
        if set(line) <= set("-+| "):
            for run in re.finditer("-+", line):
                under = [k for k, place in enumerate(places) if run.start() <= place < run.end()]
                if not under:
                    raise InputError(f'line {number}: a "-" is not under any cell.')
                below += [(len(rows) - 1, column) for column in under]
            continue
        if "-" in line:
            raise InputError(f'line {number}: a "-" goes under a cell, on a line of its own.')
        places = []
        for place, symbol in enumerate(line):
            if symbol == "|" and places:
                right.append((len(rows), len(places) - 1))
            elif symbol != "|" and not symbol.isspace():
                places.append(place)
        rows.append("".join(line[place] for place in places))
        if len(rows[-1]) != len(rows[0]):
            raise InputError(
                f"line {number} has {len(rows[-1])} cells, and the first row has {len(rows[0])}. "
                'Write "." for an empty cell.'
            )
        if len(rows) * len(rows[0]) > MAX_CELLS:
            raise InputError(f"more cells than the limit of {MAX_CELLS:,}.")
    if not rows or not rows[0]:
        raise InputError("there are no cells.")
    wall_right, wall_below = np.zeros((2, len(rows), len(rows[0])), bool)
    for walls, cells in (wall_right, right), (wall_below, below):
        for cell in cells:
            walls[cell] = True
    return GridMap(tuple(rows), wall_right, wall_below)


class TextMap(Settings):
    """Settings that take place on a map."""

    map: str = Field(max_length=100_000)

    @field_validator("map")
    @classmethod
    def _check_drawing(cls, text: str) -> str:
        read_map(text)
        return text

    @property
    def grid(self) -> GridMap:
        return read_map(self.map)


class ObjectMap(TextMap):
    """Settings on a map whose capital letters are objects."""

    objects: dict[str, str] = Field(default_factory=dict)  # names for the capital letters

    @property
    def object_cells(self) -> dict[str, tuple[Cell, ...]]:
        """The cells of each object, by name, in the order of their letters."""
        return {self.objects.get(letter, letter): at for letter, at in self.grid.letters.items()}

    def _check_letters(self) -> None:
        if absent := self.objects.keys() - self.grid.letters.keys():
            raise ValueError(f'objects: "{min(absent)}" is not a capital letter on the map.')
