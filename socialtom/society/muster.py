"""The members' attributes as arrays, for a whole step and for the census to share."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.society.meetings import Lists
from socialtom.society.member import Member
from socialtom.society.overrides import keep_to, methods_of

_AS_WRITTEN = methods_of(Member, ("step", "pick_partner", "choose", "worth", "utility"))


class Muster:
    """Each attribute is read when it is first wanted. It holds until some member changes.

    The agents remain the only record of their minds. But to read one attribute of each takes a
    third as long as all the arithmetic of a step, so `Community` keeps a muster for as long as it
    knows that nothing has changed.
    """

    def __init__(self, members: list[Member], earlier: "Muster | None" = None) -> None:
        self.members = members
        # Who was tied to whom when that was last numbered. It is much quicker to compare.
        self._numbered: tuple[Any, Lists | None] = earlier._numbered if earlier else (None, None)

    def each(self, name: str) -> list[Any]:
        return list(map(attrgetter(name), self.members))

    @cached_property
    def as_written(self) -> bool:
        """Whether nobody's conduct is overridden, and nobody lapses."""
        return keep_to(_AS_WRITTEN, self.members) and not any(self.each("lapse"))

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """`theta`, `beta`, `payoff` and `first_step`."""
        names = "theta", "beta", "payoff", "first_step"
        flat = np.fromiter(chain.from_iterable(map(attrgetter(*names), self.members)), float)
        return dict(zip(names, flat.reshape(-1, len(names)).T.copy(), strict=True))

    def pay(self, agents: Ints, amounts: Floats) -> None:
        """Add to their payoffs, in the order given."""
        np.add.at(self.numbers["payoff"], agents, amounts)
        for member, total in zip(self.members, self.numbers["payoff"].tolist(), strict=True):
            member.payoff = total

    @cached_property
    def groups(self) -> tuple[list[str], Ints]:
        """The groups' names as they first appear, and the place among them of each member's."""
        labels = self.each("group")
        codes = {name: code for code, name in enumerate(dict.fromkeys(labels))}
        return list(codes), np.fromiter(map(codes.__getitem__, labels), np.int64, len(labels))

    @cached_property
    def network(self) -> tuple[Lists, Floats] | None:
        """The ties and the appeal of each. None if there is none, or if any is not proper."""
        partners = self.each("partners")
        if self._numbered[0] != (self.members, partners):
            self._numbered = (self.members.copy(), list(map(list, partners))), self._ties(partners)
        ties = self._numbered[1]
        if ties is None or not len(ties.who) or (appeal := self._appeal(ties)) is None:
            return None
        return ties, appeal

    def _ties(self, partners: list[list[Member]]) -> Lists | None:
        """None if anyone lists itself, or somebody who is not a member."""
        number = {member: place for place, member in enumerate(self.members)}
        who = np.array([number.get(one, -1) for one in chain(*partners)], np.int64)
        ties = Lists(np.cumsum([0, *map(len, partners)]), who)
        return None if ((who < 0) | (who == ties.row)).any() else ties

    def _appeal(self, ties: Lists) -> Floats | None:
        """For each tie, NaN where the actor's odds are even. None if any are not proper odds."""
        appeal, given = np.full(len(ties.who), np.nan), self.each("appeal")
        if given.count(None) < len(given):
            uneven = np.array([each is not None for each in given])
            given = [each for each in given if each is not None]
            if list(map(len, given)) != ties.lengths[uneven].tolist():
                return None
            appeal[uneven[ties.row]] = odds = np.fromiter(chain(*given), float)
            proper = ((odds >= 0) & (odds < np.inf)).all()
            if not proper or (np.bincount(ties.row, appeal) == 0)[ties.row].any():
                return None
        return appeal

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
