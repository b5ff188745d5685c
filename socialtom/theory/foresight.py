"""A two-sided game as two menus: each side's payoffs are those that it expects.

A player averages the other's choice over its belief about the other's rho. The other is taken to
choose against the player's move if it has seen that, and otherwise against an even chance of each.
"""

from collections.abc import Callable

import numpy as np

from socialtom.arrays import Floats
from socialtom.theory.choice import log_policy

#: From what each of the other's moves pays it and the player, and the player's move if it has been
#: seen, to `[move, rho]` what the other would make of them.
Worth = Callable[[Floats, Floats, int | None], Floats]


def expected_menu(
    payoffs: Floats, is_seen: bool, worth: Worth, beta: float, belief: Floats
) -> tuple[Floats, Floats]:
    """What each option would pay the player and the other, from `payoffs[option, move, side]`."""

    def chances(theirs: Floats, option: int | None) -> Floats:
        return np.exp(log_policy(worth(theirs[:, 1], theirs[:, 0], option), beta, 0)) @ belief

    if is_seen:
        moves = np.array([chances(theirs, option) for option, theirs in enumerate(payoffs)])
    else:
        moves = chances(payoffs.mean(axis=0), None)
    own, other = (moves[..., None] * payoffs).sum(axis=1).T.copy()
    return own, other
