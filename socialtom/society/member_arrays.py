"""The members' attributes as arrays, for a whole step and for the census to share."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.lists import Lists
from socialtom.society.member import Member
from socialtom.society.overrides import keep_to, methods_of

_AS_WRITTEN = methods_of(Member, ("step", "pick_partner", "choose", "worth", "utility"))


class MemberArrays:
    """Each attribute is read when it is first wanted. It holds until some member changes.

    The agents remain the only record of their minds. But to read one attribute of each takes a
    third as long as all the arithmetic of a step, so `Community` keeps these for as long as it
    knows that nothing has changed.
    """

    def __init__(self, members: list[Member], earlier: "MemberArrays | None" = None) -> None:
        self.members = members
        # Who was tied to whom when that was last numbered. It is much quicker to compare.
        self._numbered: tuple[Any, Lists | None] = earlier._numbered if earlier else (None, None)

    def each(self, name: str) -> list[Any]:
        return list(map(attrgetter(name), self.members))

    @cached_property
    def are_as_written(self) -> bool:
        """Whether nobody's conduct is overridden, nobody lapses, and all attributes are proper."""
        if not keep_to(_AS_WRITTEN, self.members) or any(self.each("lapse")):
            return False
        try:
            finite = np.isfinite(self.numbers["theta"].sum() + self.numbers["beta"].sum())
            return bool(finite) and len(self.appeal) > 0
        except (TypeError, ValueError):
            return False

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
    def ties(self) -> Lists:
        """Each member's partners. Raises `ValueError` if one is itself, or no member."""
        partners, (earlier, ties) = self.each("partners"), self._numbered
        if ties is None or earlier != (self.members, partners):
            number = {member: place for place, member in enumerate(self.members)}
            ties = Lists.from_rows([[number.get(one, -1) for one in each] for each in partners])
            if ((ties.who < 0) | (ties.who == ties.row)).any():
                raise ValueError("a partner is not another member")
            self._numbered = (self.members.copy(), list(map(list, partners))), ties
        return ties

    @cached_property
    def appeal(self) -> Floats:
        """For each tie, NaN where the actor's odds are even. Raises `ValueError` for bad odds."""
        ties, given = self.ties, self.each("appeal")
        appeal = np.full(len(ties.who), np.nan)
        if given.count(None) < len(given):
            uneven = np.array([each is not None for each in given])
            given = [each for each in given if each is not None]
            if list(map(len, given)) != ties.lengths[uneven].tolist():
                raise ValueError("an appeal has not one entry for each partner")
            appeal[uneven[ties.row]] = odds = np.fromiter(chain(*given), float)
            if not (odds >= 0).all():
                raise ValueError("an appeal is below 0, or no number")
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
