"""An errand: an actor fetches something for a partner, and may be wrong about what is where."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.arrays import Floats
from socialtom.beliefs.search import Search
from socialtom.beliefs.tables import DOUBT
from socialtom.errors import position
from socialtom.files.bounds import Amount, Share
from socialtom.files.settings import Settings

MAX_OPENINGS = 2_000_000


class Payoff(Settings):
    """What taking a thing does for the actor and for the partner."""

    actor: Amount = 0.0
    partner: Amount = 0.0


class Errand(Search):
    """A search whose prize goes to the partner, in a world that may have changed unseen.

    Before it sets out, the actor is shown one of `worlds`, drawn at random. With the chance
    `change`, another then takes its place. The actor puts that chance at `expected_change`, by
    default the true one. Witnesses see the true world, and what the actor has seen of it.

    `payoffs` has an entry for each thing that can be taken. The errand is broken off after
    `max_moves` decisions, which the actor does not plan for.
    """

    payoffs: dict[str, Payoff]
    change: Share = 0.5
    expected_change: Share | None = None
    max_moves: int = Field(30, ge=1, le=10_000)

    @model_validator(mode="after")
    def _check_errand(self) -> Self:
        for thing in self.payoffs:
            position("payoffs", "thing to take", thing, self.things)
        for thing in self.things:
            if thing not in self.payoffs:
                raise ValueError(f'payoffs: "{thing}" needs one, such as {{ partner = 5 }}.')
        if len(self.worlds) < 2:
            raise ValueError("worlds: an errand needs at least two, or nothing is hidden.")
        if len(self.starts) * len(self.worlds) ** 2 > MAX_OPENINGS:
            raise ValueError(f"starts times worlds squared pass the limit of {MAX_OPENINGS:,}.")
        if self.mistake:
            raise ValueError("mistake: in an errand, sight may fail (miss) but is never wrong.")
        if self.discount == 1:
            raise ValueError("discount: must be below 1.")
        return self

    def changes(self, *, expected: bool) -> Floats:
        """`[world shown, true world]`: the real chances, or those that the actor expects."""
        believed = self.change if self.expected_change is None else self.expected_change
        chance, n_worlds = believed if expected else self.change, len(self.worlds)
        table = np.where(np.eye(n_worlds, dtype=bool), 1 - chance, chance / (n_worlds - 1))
        if expected:
            table = np.maximum(table, DOUBT)
        return table / table.sum(axis=1, keepdims=True)
