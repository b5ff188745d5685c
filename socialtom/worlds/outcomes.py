"""What is measured of a society as it runs, and how often."""

from itertools import count

from pydantic import Field

from socialtom.files.settings import Settings

COLUMNS = ["step", "measure", "group", "value"]  # of a table of outcomes
EVERYONE = "everyone"  # the `group` of rows about the whole population
MEASURES = {
    "helping": "share of choices that help",
    "harming": "share of choices that harm",
    "payoff": "payoff per agent and step",
    "choices": "choices",
    "size": "agents",
    "inequality": "inequality of payoff (Gini)",
    "rho": "mean rho",
    "theta": "mean theta",
    "reputation": "rho as witnesses see it",
    "witness_error": "witnesses' error in rho",
}
HEADLINES = ("helping", "harming", "payoff")
PERIODS = 1000  # at most, by default
MAX_ROWS = 5_000_000


class OutcomeSettings(Settings):
    """Outcomes are recorded after `every` so many steps, and after the last."""

    every: int | None = Field(default=None, ge=1)

    def period(self, steps: int, most: int = PERIODS) -> int:
        """`every`, or else the first of 1, 2, 5, 10, 20... that makes at `most` so many periods."""
        round_numbers = (digit * 10**power for power in count() for digit in (1, 2, 5))
        return self.every or next(n for n in round_numbers if steps <= n * max(most, 1))

    def rows(self, steps: int, n_groups: int, most: int = PERIODS) -> int:
        """How many rows of built-in measures a run can have."""
        return -(-steps // self.period(steps, most)) * len(MEASURES) * (n_groups + 1)

    def check_size(self, steps: int, n_groups: int) -> None:
        if (rows := self.rows(steps, n_groups)) > MAX_ROWS:
            raise ValueError(
                f"outcomes.every: {self.every} makes {rows:,} rows, which is past the limit of "
                f"{MAX_ROWS:,}. Raise it, or leave it out."
            )
