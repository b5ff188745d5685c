"""Agents on one of Mesa's grids, whose partners are whoever is nearby."""

import random
from collections.abc import Iterable
from itertools import product
from operator import attrgetter
from typing import Any

import numpy as np
from mesa.discrete_space import OrthogonalMooreGrid

from socialtom.arrays import Ints
from socialtom.society.member import Member
from socialtom.society.roster import Roster
from socialtom.worlds.turnover import Space

_NUMBER = attrgetter("number")


class Neighbourhoods:
    """Keeps each member's `partners` equal to those within the radius of its `cell`."""

    def __init__(self, settings: Space, roster: Roster, source: random.Random) -> None:
        self._settings, self._roster, self._random = settings, roster, source
        self.grid: Any = OrthogonalMooreGrid(
            (settings.width, settings.height), torus=settings.torus, random=source
        )
        self._across, self._down = (_within_reach(settings, n) for n in self.grid.dimensions)
        self._following = True  # whether each move updates the partners at once

    def place(self, arrivals: Iterable[tuple[Any, Any]]) -> None:
        """Put each newcomer in the cell of its parent or, if it has none, anywhere."""
        settings, draw = self._settings, self._random.randrange
        for member, parent in arrivals:
            anywhere = parent is None or parent.cell is None
            at = (draw(settings.width), draw(settings.height)) if anywhere else None
            member.cell = parent.cell if at is None else self.grid[at]

    def begin(self, arrivals: Iterable[tuple[Any, Any]] = (), move: bool = False) -> None:
        """Place some newcomers, let everyone `move`, and then find all partners at once."""
        self._following = False
        try:
            self.place(arrivals)
            members: list[Any] = list(self._roster.present) if move else []
            self._random.shuffle(members)
            for member in members:
                if not member.has_left:
                    member.move()
        finally:
            self._following = True
        present: list[Any] = self._roster.present
        places = [(cell := one.cell) and cell.coordinate for one in present]
        near: dict[Any, list[Member]] = {at: [] for at in places}
        for one, at in zip(present, places, strict=True):  # nearness is mutual
            for found in map(near.get, self._around(at)):
                if found is not None:
                    found.append(one)
        self._roster.retie(
            [other for other in near[at] if other is not one]
            for one, at in zip(present, places, strict=True)
        )

    def moved(self, member: Any) -> None:
        """Follow a move that was made during a step, or between two."""
        if self._following and not member.has_left:
            for other in list(member.partners):
                self._roster.untie(member, other)
            for other in self._near(member.cell):
                if other is not member:
                    self._roster.join(member, other)
                    self._roster.join(other, member)

    def coordinates(self) -> Ints:
        """`(n_members, 2)`."""
        members: list[Any] = self._roster.members
        return np.array([one.cell.coordinate for one in members], np.int64).reshape(-1, 2)

    def restore(self, coordinates: Ints) -> None:
        self._following = False
        members: list[Any] = self._roster.members
        for member, at in zip(members, coordinates.tolist(), strict=True):
            member.cell = self.grid[tuple(at)]
        self._following = True

    def _near(self, cell: Any) -> list[Member]:
        found = [
            one for at in self._around(cell and cell.coordinate) for one in self.grid[at].agents
        ]
        return sorted((one for one in found if isinstance(one, Member)), key=_NUMBER)

    def _around(self, at: tuple[int, int] | None) -> Iterable[tuple[int, int]]:
        """Mesa's own neighbourhoods are cached for ever, which would keep the model alive."""
        return () if at is None else product(self._across[at[0]], self._down[at[1]])


def _within_reach(settings: Space, size: int) -> list[tuple[int, ...]]:
    """For each place along one side of the grid, those within the radius."""
    spans = (range(at - settings.radius, at + settings.radius + 1) for at in range(size))
    return [tuple({k % size for k in span if settings.torus or 0 <= k < size}) for span in spans]
