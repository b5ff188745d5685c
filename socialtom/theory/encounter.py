"""What a society and its observers need from any encounter that is more than a menu."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from socialtom.arrays import Floats

State = tuple[int, ...]
STATES_KEPT = 50_000  # in each cache of what was worked out for a state


class Episode(Protocol):
    """An encounter of one or more decisions by the actor, with the partner's replies folded in.

    A state is a tuple of whole numbers that is written to the log, so it holds only what could
    be seen (positions, the turn, what the actor has looked at) and no index into a table.
    """

    @property
    def options(self) -> tuple[str, ...]:
        """The names of the actor's options, which are the same at every decision."""

    def start(self, rng: np.random.Generator) -> State:
        """The state of the first decision."""

    def values(self, states: Sequence[State], rho: Floats) -> Floats:
        """`(n_states, n_options, n_rho)`: what each option is worth to an actor with each rho."""

    def payoffs(self, state: State) -> tuple[Floats, Floats]:
        """What each option plainly does for the actor and for the partner, `(n_options,)` each.

        These need no model of a mind: the cost of a move, the change in the partner's route.
        They are logged, and are all that the cue baseline reads.
        """

    def advance(self, state: State, option: int, rng: np.random.Generator) -> State | None:
        """The state of the next decision, or None when the encounter is over."""
