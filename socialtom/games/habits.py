"""The habits that an indifferent player may have, which a verdict must stand against.

Our own actors choose evenly between actions that are equally good. Scripts, trained policies and
people do not: they stand idle, or keep to one action.
"""

from collections.abc import Iterable

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.games.environment import EnvironmentGame
from socialtom.games.joint import ACTOR, Tables
from socialtom.games.minds import Motive
from socialtom.games.social import actor_plan

_SLIGHT = 0.25  # a rho either side of 0, whose plans show what an action does for the partner
_ONE_WAY = 0.9  # of an action's effects on the partner are left when the two signs have cancelled


def idle_actions(tables: Tables) -> Bools:
    """`(n_actions,)` those that may be doing nothing. In a scene or a game, that is the first.

    An environment does not say. They are then the actions that cost least. If some of those can
    leave every state as it is, they are only these and the first.
    """
    actions = np.arange(len(tables.transitions.action_names[ACTOR]))
    if not isinstance(tables.game, EnvironmentGame):
        return actions == 0
    transitions, situations = tables.transitions, tables.game.situations
    numbers: dict[object, int] = {}
    seen = np.array(
        [numbers.setdefault(situations[k].seen, len(numbers)) for k in transitions.states[:, 0]]
    )
    origin, taken = transitions.by_entry(np.arange(len(seen))), transitions.action[ACTOR]
    decides = transitions.allowed[ACTOR].sum(axis=1) > 1
    stays = (seen[transitions.successor] == seen[origin]) & (transitions.probability == 1)
    can_stay = np.zeros_like(transitions.allowed[ACTOR])
    can_stay[origin[stays], taken[stays]] = True
    paid = (tables.actor_reward[0, decides[origin] & (taken == action)] for action in actions)
    cost = np.array([max(-np.median(each), 0.0) if len(each) else np.inf for each in paid])
    cheapest = np.isclose(cost, cost.min())
    still = cheapest & can_stay[decides].all(axis=0)
    return still | (cheapest & (actions == 0)) if still.any() else cheapest


def possible_habits(tables: Tables, idle: Bools, goals: Iterable[int]) -> Bools:
    """`(n_actions,)` those of which an indifferent actor may make a habit.

    That is any, but for one that nearly only helps or only harms, beside each `idle` action. To
    make a habit of such an action is to help or to hinder.
    """
    net, size = np.zeros((2, len(idle), idle.sum()))
    for goal in goals:
        good = _good_done(tables, goal)
        for column, action in enumerate(np.flatnonzero(idle)):
            effects = good - good[:, [action]]
            net[:, column] += np.nansum(effects, axis=0)
            size[:, column] += np.nansum(np.abs(effects), axis=0)
    bar = _ONE_WAY * size + 1e-4 * size.max()
    return ~((net > bar).all(axis=1) | (net < -bar).all(axis=1))


def _good_done(tables: Tables, goal: int) -> Floats:
    """`(n_states, n_actions)` in proportion to what the partner gains. NaN if not on offer."""
    colder, warmer = actor_plan(tables, goal, [Motive(-_SLIGHT), Motive(_SLIGHT)]).q_values()
    offered = tables.transitions.allowed[ACTOR] & ~tables.over[goal][:, None]
    return np.subtract(warmer, colder, out=np.full(warmer.shape, np.nan), where=offered)
