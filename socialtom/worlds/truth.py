"""The minds behind a simulated log. Scores read them; no observer does."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from socialtom.files.tables import read_table, write_csv

_NAMES = ("actor", "partner", "agent", "group")
_REQUIRED = {"edges": ["actor", "partner", "rho"], "agents": ["agent", "theta"]}


@dataclass(frozen=True)
class Truth:
    edges: pd.DataFrame  # actor, partner, rho
    agents: pd.DataFrame  # agent, theta, beta, group, payoff

    def write(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name in _REQUIRED:
            write_csv(getattr(self, name), folder / f"{name}.csv")

    @classmethod
    def read(cls, folder: Path) -> "Truth":
        frames = {}
        for name, required in _REQUIRED.items():
            table = read_table(folder / f"{name}.csv", required)
            frames[name] = pd.DataFrame(
                {
                    key: table.text(key, allow_empty=True) if key in _NAMES else table.numbers(key)
                    for key in table.header
                }
            )
        return cls(**frames)
