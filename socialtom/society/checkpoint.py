"""A roster as arrays that a checkpoint can hold, and the way back."""

from collections.abc import Mapping

import numpy as np

from socialtom.society.links import Links
from socialtom.society.minds import gather
from socialtom.society.roster import Roster
from socialtom.worlds.population import Population

_ATTRIBUTES = ("serial", "payoff", "first_step", "lifespan")


def roster_arrays(roster: Roster) -> dict[str, np.ndarray]:
    members, tied = roster.members, Links(roster.members)
    minds = gather(members, roster.source.quantities)
    return {
        "names": np.array(minds.names, str),
        "groups": np.array(minds.groups, str),
        "pairs": minds.ties,
        "tied": np.column_stack([tied.actor, tied.partner]),
        "n_ever": np.array(roster.n_ever),
        **{f"agent.{name}": values for name, values in minds.by_agent.items()},
        **{f"pair.{name}": values for name, values in minds.by_tie.items()},
        **{name: np.array([getattr(one, name) for one in members]) for name in _ATTRIBUTES},
    }


def restore_roster(roster: Roster, saved: Mapping[str, np.ndarray]) -> None:
    """Make the members anew."""

    def under(prefix: str) -> dict[str, np.ndarray]:
        return {k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)}

    names, groups = saved["names"].tolist(), saved["groups"].tolist()
    roster.version += 1
    roster.fill(
        Population(names, groups, under("agent."), saved["pairs"], under("pair.")), saved["tied"]
    )
    roster.n_ever = saved["n_ever"].item()
    for name in _ATTRIBUTES:
        for member, value in zip(roster.members, saved[name].tolist(), strict=True):
            setattr(member, name, value)
