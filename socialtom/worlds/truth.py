"""The minds behind a simulated log. Scores read them; no observer does."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from socialtom.files.tables import read_table, write_csv
from socialtom.worlds.history import History

HISTORY = "history"  # a folder of Parquet parts
_NAMES = ("actor", "partner", "agent", "group")
_REQUIRED = {"edges": ["actor", "partner", "rho"], "agents": ["agent", "theta"]}


@dataclass(frozen=True)
class Truth:
    """Where minds change, `edges` and `agents` are as they were in the last step."""

    edges: pd.DataFrame  # actor, partner, rho
    agents: pd.DataFrame  # agent, theta, beta, group, payoff
    past: History = field(default_factory=History, repr=False)

    @property
    def changes(self) -> bool:
        """Whether this is the truth of a world in which minds can change."""
        return bool(self.past.parts)

    @cached_property
    def history(self) -> pd.DataFrame:
        """`step`, `actor`, `partner`, `rho` and the actor's `theta`; empty unless minds change.

        A row holds until the pair's next. This loads them all, which `at` does not.
        """
        return self.past.to_frame()

    def at(self, step: int) -> "Truth":
        """The minds during `step`. If they change, it has no `payoff`, known only at the end."""
        if not self.changes:
            return self
        ties = self.past.at(max(step, 1))
        theta = self.agents["agent"].map(ties.groupby("actor")["theta"].first())
        return Truth(
            self.edges[["actor", "partner"]].merge(ties[["actor", "partner", "rho"]], how="left"),
            self.agents.assign(theta=theta).drop(columns="payoff", errors="ignore"),
        )

    def _repr_html_(self) -> str:
        tables = (frame.round(3).to_html(max_rows=10) for frame in (self.edges, self.agents))
        return f"<p>The true minds{' in the last step' * self.changes}:</p>{''.join(tables)}"

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name in _REQUIRED:
            write_csv(getattr(self, name), folder / f"{name}.csv")
        if self.changes:
            self.past.write(folder / HISTORY)

    @classmethod
    def read(cls, folder: Path, changes: bool = False) -> "Truth":
        frames = {}
        for name, required in _REQUIRED.items():
            table = read_table(folder / f"{name}.csv", required)
            frames[name] = pd.DataFrame(
                {
                    key: table.text(key, allow_empty=True) if key in _NAMES else table.numbers(key)
                    for key in table.header
                }
            )
        past = History.read(folder / HISTORY) if changes else History()
        return cls(frames["edges"], frames["agents"], past)
