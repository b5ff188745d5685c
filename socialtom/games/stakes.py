"""Where an environment's rewards make verdicts mislead, in sentences.

A verdict compares an actor with one who cares only for its own rewards. Those of an environment
were seldom written with that in mind.
"""

import numpy as np

from socialtom.arrays import Ints
from socialtom.games.joint import ACTOR, Tables
from socialtom.games.minds import Motive
from socialtom.games.social import actor_plan

_BOUNDLESS = 1000.0  # a rho at which anything that matters to the partner is worth its cost
_ADVICE = (
    "To judge conduct alone, give from_pettingzoo actor_costs: 0 for doing nothing, and a small "
    "cost for each other action."
)


def doubts_of_rewards(tables: Tables, visited: Ints, top_rho: float) -> list[str]:
    """Judged in the `visited` states, for an observer whose rho lies within `top_rho` of 0."""
    visited = visited[tables.transitions.allowed[ACTOR][visited].sum(axis=1) > 1]
    rhos = 0.0, top_rho, -top_rho, _BOUNDLESS, -_BOUNDLESS
    values = actor_plan(tables, 0, [Motive(rho) for rho in rhos]).q_values()[:, visited]
    best = values.max(axis=-1, keepdims=True)
    rounding = 1e-5 * np.abs(best).max(axis=1, keepdims=True) + 1e-9
    is_best = best - values <= rounding
    if (is_best[0] == np.isfinite(values[0])).all():
        return [
            "No action changes the actor's own rewards. So one who stands idle when it could help "
            f"for free may be said to hinder, and only the sign of rho has a meaning. {_ADVICE}"
        ]
    if np.ptp(best[0]) > rounding[0].item():
        return [
            "The actor's own rewards depend on how the game goes. So help or harm that also pays "
            f"the actor is not counted, and poor play can pass for either. {_ADVICE}"
        ]
    departs = ~(is_best[1:] & is_best[0]).any(axis=-1).all(axis=-1)
    return [
        f"At a rho of {rho:g}, where the default grid ends, {conduct} the partner is never worth "
        "its cost, so it may go unnoticed. Give infer a wider rho, or lower the costs with "
        "from_pettingzoo's actor_costs."
        for side, (rho, conduct) in enumerate([(top_rho, "helping"), (-top_rho, "hindering")])
        if departs[2 + side] and not departs[side]
    ]
