"""The minds behind a simulated log. Scores read them; no observer does."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from socialtom.files.csv_output import write_tables
from socialtom.files.tables import read_table
from socialtom.worlds.history import History

HISTORY = "history"  # a folder of Parquet parts
DEPARTED = "departed"  # another, of those who have left, while a run is unfinished
STAY = ("first_step", "last_step")  # columns of `agents` in an open population
_NAMES = ("actor", "partner", "agent", "group")
_REQUIRED = {"edges": ["actor", "partner", "rho"], "agents": ["agent", "theta"]}


@dataclass(frozen=True)
class Truth:
    """The minds behind a simulated log, as `run.truth` or `society.truth`.

    Where minds change, the tables are as they were in the last step: see `at` and `history`.

    Attributes
    ----------
    edges : DataFrame
        `actor`, `partner`, `rho`, and any other parameter of a pair.
    agents : DataFrame
        `agent`, `theta`, `beta`, `group`, `payoff`, and any other parameter of an actor or of the
        population. If agents come and go, both tables hold all who ever took part, and `agents`
        has `first_step` and, for those who have left, `last_step`.

    Example
    -------
    >>> import socialtom as st
    >>> truth = st.simulate("village", steps=1).truth
    >>> len(truth.agents), list(truth.edges)
    (40, ['actor', 'partner', 'rho'])
    """

    edges: pd.DataFrame
    agents: pd.DataFrame
    past: History = field(default_factory=History, repr=False)

    @property
    def changes(self) -> bool:
        """Whether this is the truth of a world in which minds can change."""
        return bool(self.past.parts)

    @cached_property
    def history(self) -> pd.DataFrame:
        """`step`, `actor`, `partner`, `rho` and the actor's `theta`; empty unless minds change.

        Other parameters follow, and under evolution the actor's `group`. A row holds until the
        pair's next. This loads them all, which `at` does not.
        """
        return self.past.to_frame()

    def at(self, step: int) -> "Truth":
        """The minds during a step.

        Parameters
        ----------
        step
            From 1.

        Returns
        -------
        Truth
            Of those who were there. If minds change it has no `payoff`, known only at the end.

        Example
        -------
        >>> import socialtom as st
        >>> truth = st.simulate("feuds", steps=5).truth
        >>> truth.at(5).edges.equals(truth.edges), truth.at(1).edges.equals(truth.edges)
        (True, False)
        """
        step, edges, agents = max(step, 1), self.edges, self.agents
        if STAY[0] in agents:
            first, last = (agents[name] for name in STAY)
            agents = agents[(first <= step) & ~(last < step)].reset_index(drop=True)
            there = edges["actor"].isin(agents["agent"]) & edges["partner"].isin(agents["agent"])
            edges = edges[there].reset_index(drop=True)
        if not self.changes:
            return self if agents is self.agents else Truth(edges, agents)
        ties = self.past.at(step)
        # The latest row, since that of a tie to one who has left is no longer brought up to date.
        by_actor = ties.sort_values("step").groupby("actor").last()
        agents = agents.drop(columns="payoff", errors="ignore")
        for name in agents.columns.intersection(by_actor.columns):
            agents[name] = agents["agent"].map(by_actor[name]).fillna(agents[name])
        return Truth(edges[["actor", "partner"]].merge(ties[edges.columns]), agents)

    def _repr_html_(self) -> str:
        tables = (frame.round(3).to_html(max_rows=10) for frame in (self.edges, self.agents))
        when = " in the last step" if self.changes else ""
        return f"<p>The true minds{when}:</p>{''.join(tables)}"

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        write_tables(folder, edges=self.edges, agents=self.agents)
        if self.changes:
            self.past.write(folder / HISTORY)

    @classmethod
    def read(cls, folder: Path, changes: bool = False) -> "Truth":
        frames = {}
        for name, required in _REQUIRED.items():
            table = read_table(folder / f"{name}.csv", required)
            frames[name] = pd.DataFrame(
                {
                    key: table.text(key, allow_empty=True)
                    if key in _NAMES
                    else table.numbers(key, allow_empty=key == STAY[1])
                    for key in table.header
                }
            )
        past = History.read(folder / HISTORY) if changes else History()
        return cls(frames["edges"], frames["agents"], past)
