"""A world's two-sided games: a table of payoffs, and how it is played."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.files.bounds import Share, Size
from socialtom.files.settings import Settings
from socialtom.worlds.spread import Spread
from socialtom.worlds.ties import Name

MAX_MOVES, MAX_ROUNDS = 64, 100_000
Moves = Annotated[tuple[Name, ...], Field(min_length=2, max_length=MAX_MOVES)]


class TwoSidedGame(Settings):
    """The first player takes one of the `options`, and the second one of the `replies`.

    `payoffs[option][reply]` are to the first and to the second, and are drawn once for a meeting.
    It lasts so many `rounds`, or goes on after each by the chance `continuation`; with both, until
    either ends it. `error` is the chance that a move comes out as another.
    """

    options: Moves
    replies: Moves | None = None
    payoffs: tuple[tuple[tuple[Spread, Spread], ...], ...]
    order: Literal["together", "in_turn"] = "together"
    rounds: int | None = Field(None, ge=1, le=MAX_ROUNDS)
    continuation: Share | None = None
    error: Share = 0.0
    weight: Size = 1.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, names in zip(("options", "replies"), self.moves, strict=True):
            if len(set(names)) < len(names):
                raise ValueError(f"{key}: each needs a name of its own.")
            if self.error > (most := 1 - 1 / len(names)):
                raise ValueError(f"error: past {most:.3g}, a move would be rarer for being meant.")
        n_options, n_replies = map(len, self.moves)
        if len(self.payoffs) != n_options:
            raise ValueError(f"payoffs: needs a row for each of the {n_options} options.")
        for number, row in enumerate(self.payoffs, 1):
            if len(row) != n_replies:
                raise ValueError(
                    f"payoffs[{number}]: needs a pair for each of the second's {n_replies} moves."
                )
        if self.mean_rounds > MAX_ROUNDS:
            raise ValueError(f"continuation: would go on past {MAX_ROUNDS:,} rounds. Give rounds.")
        return self

    @property
    def moves(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the first's, and of the second's."""
        return self.options, self.replies or self.options

    @property
    def mean_rounds(self) -> float:
        """At most."""
        if self.continuation is None:
            return self.rounds or 1
        return min(1 / max(1 - self.continuation, 1e-300), self.rounds or np.inf)

    def slip(self, side: int) -> float:
        """The chance of an even draw from one side's moves, which is as good as its `error`."""
        n = len(self.moves[side])
        return self.error * n / (n - 1)
