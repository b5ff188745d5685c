"""The truth of a society as tables: about its members, and about all who have left."""

import math
from pathlib import Path
from typing import Any

from socialtom.society.departed import Departed
from socialtom.society.member import Member
from socialtom.society.minds import by_agent, of_agents, of_pairs, toward
from socialtom.society.roster import Roster
from socialtom.worlds.history import History
from socialtom.worlds.truth import DEPARTED, STAY, Truth


class TruthTables:
    """`agents` has the columns `STAY` once anyone has come or gone, or if the world allows it."""

    def __init__(self, roster: Roster, is_open: bool) -> None:
        self._roster, self._is_open = roster, is_open
        quantities = roster.source.quantities
        self._of_pairs = ["rho", *(name for name in of_pairs(quantities) if name != "rho")]
        self._others = [name for name in of_agents(quantities) if name not in ("theta", "beta")]
        columns = ["agent", "theta", "beta", "group", "payoff", *self._others, *STAY]
        self._agents = Departed(columns)
        self._edges = Departed(["actor", "partner", *self._of_pairs])
        self._n_founders = roster.n_ever

    def note_leavers(self, pairs: list[tuple[Member, str]], step: int) -> None:
        self._agents.add(self._agent_rows(self._roster.leavers), step)
        self._edges.add(self._edge_rows(pairs), step)

    def now(self, past: History) -> Truth:
        roster = self._roster
        agents = self._agents.frame(self._agent_rows(roster.members))
        if not self._is_open and len(agents) == len(roster.present) == self._n_founders:
            agents = agents.drop(columns=list(STAY))
        return Truth(self._edges.frame(self._edge_rows(self._pairs())), agents, past)

    def keep_in(self, folder: Path, step: int) -> None:
        """From now on write the leavers within `folder`, where what follows `step` is dropped."""
        self._agents.keep_in(folder / DEPARTED / "agents", step)
        self._edges.keep_in(folder / DEPARTED / "edges", step)

    def flush(self, step: int) -> None:
        self._agents.flush(step)
        self._edges.flush(step)

    def write(self, folder: Path) -> None:
        """The two tables of an open population, without loading all who have left."""
        folder.mkdir(exist_ok=True)
        self._edges.write(self._edge_rows(self._pairs()), folder / "edges.csv")
        self._agents.write(self._agent_rows(self._roster.members), folder / "agents.csv")

    def _pairs(self) -> list[tuple[Member, str]]:
        return [(one, name) for one in self._roster.members for name in one.rho]

    def _edge_rows(self, pairs: list[tuple[Member, str]]) -> list[tuple[Any, ...]]:
        values = ([float(toward(a, key)[name]) for a, name in pairs] for key in self._of_pairs)
        return list(zip((a.name for a, _ in pairs), (b for _, b in pairs), *values, strict=True))

    def _agent_rows(self, members: list[Member]) -> list[tuple[Any, ...]]:
        others = zip(members, *(by_agent(members, name) for name in self._others), strict=True)
        return [
            (
                *(one.name, float(one.theta), float(one.beta), one.group, float(one.payoff)),
                *values,
                *(float(one.first_step), float(one.last_step) if one.has_left else math.nan),
            )
            for one, *values in others
        ]
