"""What an actor has at stake in an environment, and what that keeps verdicts from showing.

A verdict compares an actor with one who cares only for its own rewards. Those of an environment
were seldom written with that in mind.
"""

from dataclasses import replace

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
SHARE_LEFT_OUT = (
    "The actor's rewards rise or fall with the partner's, as in a team or a contest. That part was "
    "left out of its own rewards, so a verdict says whether it works for or against the partner, "
    "and not whether it would do so unpaid."
)
_ROUNDING = 1e-5  # of the largest reward: many environments pay in single precision


def without_share(tables: Tables) -> Tables:
    """An environment's tables, with only the costs of acting left of the actor's rewards.

    They are as given unless the rest is a share, of either sign, in the partner's reward or in its
    success. An actor with a goal of its own keeps it.
    """
    transitions, own, theirs = tables.transitions, tables.actor_reward[0], tables.partner_reward[0]
    if np.allclose(own, theirs, rtol=_ROUNDING, atol=0):
        return replace(tables, actor_reward=np.zeros_like(tables.actor_reward))
    moving = [tables.game.situations[k].moving[ACTOR] for k in transitions.states[:, 0]]
    moves = transitions.by_entry(np.array(moving))
    _, deed = np.unique(
        np.where(moves, transitions.action[ACTOR].astype(int), -1), return_inverse=True
    )
    paid = np.array([own, theirs, tables.arrived[0, transitions.successor]])
    paid /= (scale := np.abs(paid).max(axis=1, keepdims=True).clip(min=1e-300))
    usual = np.array([np.bincount(deed, each) / np.bincount(deed) for each in paid])[:, deed]
    rest = np.where(np.abs(paid - usual) > _ROUNDING, paid - usual, 0.0)
    shares = np.linalg.lstsq(rest[1:].T, rest[0], rcond=_ROUNDING)[0]
    if not rest[0].any() or np.abs(rest[0] - shares @ rest[1:]).max() > 10 * _ROUNDING:
        return tables
    worth = usual[0] - shares @ usual[1:]
    cost = np.where(moves, worth[moves].max() - worth, 0.0)
    return replace(tables, actor_reward=-np.where(cost > _ROUNDING, cost, 0.0)[None] * scale[0])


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
            "No action changes the actor's own rewards, so the size of rho has no meaning, and one "
            f"who stands idle can have a rho far from 0. Go by the verdicts. {_ADVICE}"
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
