"""The members' parameters as arrays, for work that is done on all of them at once."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from socialtom.arrays import Floats
from socialtom.society.member import Member

ATTRIBUTES = ("theta", "beta", "lapse")  # a member's other parameters are in its `parameters`


def by_agent(members: Sequence[Member], name: str) -> Floats:
    """`(n_members,)` a parameter that is not a pair's."""
    if name in ATTRIBUTES:
        return np.array([getattr(one, name) for one in members], float)
    return np.array([one.parameters[name] for one in members], float)


def give(members: Sequence[Member], name: str, values: Floats) -> None:
    """The way back from `by_agent`."""
    for member, value in zip(members, values.tolist(), strict=True):
        if name in ATTRIBUTES:
            setattr(member, name, value)
        else:
            member.parameters[name] = value


def toward(member: Member, name: str) -> dict[str, float]:
    """A parameter of pairs, by the partner's name."""
    held: dict[str, float] = member.rho if name == "rho" else member.parameters[name]
    return held


def by_tie(members: Sequence[Member], name: str) -> Floats:
    """`(n_ties,)` a parameter of pairs, in the order of each member's `rho`."""
    return np.fromiter(chain.from_iterable(toward(one, name).values() for one in members), float)
