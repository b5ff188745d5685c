"""Which members a user's code has changed between two steps."""

from collections.abc import Sequence
from copy import copy
from itertools import compress, count
from operator import attrgetter, ne
from typing import Any

from socialtom.society.member import Member

_READ = ("theta", "beta", "lapse", "group", "step", "pick_partner", "choose", "worth", "utility")
_CHANGED_IN_PLACE = ("partners", "appeal", "rho")


class Alterations:
    """It keeps a copy of all that a turn reads of each member, but for its payoff.

    To compare that is far quicker than to read every member again.
    """

    def __init__(self, has_scripts: bool) -> None:
        more = ["strategy"] if has_scripts else []
        self._read = attrgetter("parameters", *_CHANGED_IN_PLACE, *_READ, *more)
        self._copies: list[Any] = []

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_copies": []}

    def find(self, members: Sequence[Member]) -> list[Member]:
        """Those who are new, or differ from what they were at the last call."""
        copies, n_mutable = self._copies, len(_CHANGED_IN_PLACE)
        copies += [None] * (len(members) - len(copies))
        found = list(compress(count(), map(ne, map(self._read, members), copies)))
        for number in found:
            parameters, *others = self._read(members[number])
            parameters = {name: copy(each) for name, each in parameters.items()}
            copies[number] = parameters, *map(copy, others[:n_mutable]), *others[n_mutable:]
        return [members[number] for number in found]

    def keep(self, numbers: Sequence[int]) -> None:
        """Only these members remain."""
        self._copies = [self._copies[k] for k in numbers if k < len(self._copies)]
