"""The weights that the members of a deep world put on their own and their partners' payoffs."""

from collections.abc import Sequence

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.society.links import Links
from socialtom.society.member import Member
from socialtom.society.minds import by_tie
from socialtom.theory.regard import RUNAWAY, SETTLED, Ties, weigh
from socialtom.worlds.world import World

MAX_WORK = 2e9  # crossings of a tie
MOST_TERMS = 4000  # toward a fixed point
_USUAL_TERMS = 200


class NoFixedPointError(InputError):
    """These values of rho have none, though others from the same world may."""


class Regard:
    """`theory.regard` for a community. Every rho is read anew at the first choice of each step."""

    def __init__(self, world: World, members: Sequence[Member]) -> None:
        self._world, self._members = world, members
        self._read: list[dict[str, float]] = []
        self._refresh(0)

    def weights(self, actor: Member, partner: Member) -> tuple[float, float]:
        """`W[i, i]` and `W[i, j]`."""
        if self._clock != actor.model.clock:
            self._refresh(actor.model.clock)
        return self._own[actor.number], self._other[actor.number][partner.name]

    def _refresh(self, step: int) -> None:
        members, self._clock = self._members, step
        if [member.rho for member in members] == self._read:
            return
        links = Links(members, known=True)
        own, other = self._weigh(Ties(links.start, links.partner), by_tie(members, "rho"))
        in_order = iter(other.tolist())
        self._own = own.tolist()
        self._other = [dict(zip(member.rho, in_order, strict=False)) for member in members]
        self._read = [member.rho.copy() for member in members]

    def _weigh(self, ties: Ties, rho: Floats) -> tuple[Floats, Floats]:
        world = self._world
        place = f"{world.name}: depth {world.depth} with damping {world.damping:g}"
        terms, likely = (MOST_TERMS, _USUAL_TERMS) if world.depth == "inf" else (world.depth,) * 2
        if (work := ties.work(likely)) > MAX_WORK:
            raise InputError(
                f"{place} would follow about {work:.1g} ties, past the limit of {MAX_WORK:.0g}. "
                "Use less depth, fewer agents or a smaller degree."
            )
        own, other, last = weigh(ties, rho, terms, world.damping)
        if world.depth == "inf" and last >= SETTLED:
            safe = 0.99 / np.add.reduceat(np.append(np.abs(rho), 0), ties.start[:-1]).max()
            raise NoFixedPointError(
                f"{place} has no fixed point at step {self._clock}: regard grows with each level "
                "or hardly fades, since damping times the spectral radius of rho is not below "
                f"0.99. Give a whole number for depth, or lower damping; {safe:.2g} is low enough."
            )
        if last > RUNAWAY:
            raise InputError(f"{place} makes weights past {RUNAWAY:g}. Lower either.")
        return own, other
