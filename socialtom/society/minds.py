"""The members' parameters as arrays, for work that is done on all of them at once."""

from collections.abc import Mapping, Sequence
from itertools import chain
from operator import attrgetter

import numpy as np

from socialtom.arrays import Floats
from socialtom.society.links import Links
from socialtom.society.member import Member
from socialtom.worlds.minds import Quantity
from socialtom.worlds.population import Population

ATTRIBUTES = ("theta", "beta", "lapse")  # a member's other parameters are in its `parameters`


def by_agent(members: Sequence[Member], name: str) -> Floats:
    """`(n_members,)` a parameter that is not a pair's."""
    if name in ATTRIBUTES:
        return np.fromiter(map(attrgetter(name), members), float, len(members))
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
    if name == "rho":
        return np.fromiter(chain.from_iterable(one.rho.values() for one in members), float)
    return np.array([one.parameters[name][other] for one in members for other in one.rho], float)


def gather(members: Sequence[Member], quantities: Mapping[str, Quantity]) -> Population:
    """Every mind as arrays. Its `ties` are all the pairs that have a rho."""
    known = Links(members, known=True)
    return Population(
        [one.name for one in members],
        [one.group for one in members],
        {name: by_agent(members, name) for name in of_agents(quantities)},
        np.column_stack([known.actor, known.partner]),
        {name: by_tie(members, name) for name in of_pairs(quantities)},
    )


def of_agents(quantities: Mapping[str, Quantity]) -> list[str]:
    """The parameters that an agent has one value of."""
    return [name for name, one in quantities.items() if one.per != "pair"]


def of_pairs(quantities: Mapping[str, Quantity]) -> list[str]:
    """The parameters that it has a value of for each partner. Rho is always kept so."""
    return [name for name, one in quantities.items() if one.per == "pair" or name == "rho"]
