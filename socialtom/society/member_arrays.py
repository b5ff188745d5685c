"""The members' attributes as arrays, for the census."""

from collections.abc import Iterable
from functools import cached_property
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.society.member import Member


class MemberArrays:
    """Each attribute is read when it is first wanted. It holds until some member changes.

    `Community` keeps these for as long as it knows that nothing but the payoffs has changed.
    """

    def __init__(self, members: list[Member]) -> None:
        self.members = members

    def each(self, name: str) -> list[Any]:
        return list(map(attrgetter(name), self.members))

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """`theta` and `first_step`."""
        return {name: _floats(self.each(name)) for name in ("theta", "first_step")}

    @property
    def payoff(self) -> Floats:
        return _floats(self.each("payoff"))

    @cached_property
    def groups(self) -> tuple[list[str], Ints]:
        """The groups' names as they first appear, and the place among them of each member's."""
        labels = self.each("group")
        codes = {name: code for code, name in enumerate(dict.fromkeys(labels))}
        return list(codes), np.fromiter(map(codes.__getitem__, labels), np.int64, len(labels))

    @cached_property
    def _rho(self) -> Any:
        return np.fromiter(self.each("rho"), object, len(self.members))

    @cached_property
    def _names(self) -> Any:
        return np.fromiter(self.each("name"), object, len(self.members))

    def rho(self, actor: Ints, partner: Ints) -> Floats:
        """NaN toward a stranger."""
        order, rho = actor.argsort(), np.empty(len(actor))  # as they lie in memory, for speed
        asked = self._rho[actor[order]].tolist(), self._names[partner[order]].tolist()
        rho[order] = _floats(map(dict.get, *asked, repeat(np.nan)))
        return rho

    @cached_property
    def regard(self) -> tuple[Floats, Floats]:
        """The sum of each member's rho, and the number of partners that it is over."""
        return _floats(map(sum, map(dict.values, self._rho))), _floats(map(len, self._rho))


def _floats(values: Iterable[float]) -> Floats:
    return np.fromiter(values, float)
