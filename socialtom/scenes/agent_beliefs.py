"""What the agents of a game have made of each other, replayed from a trajectory."""

from typing import Any

import pandas as pd

from socialtom.games.joint import goal_index
from socialtom.games.levels import ActorModel, WaryPartnerModel
from socialtom.games.minds import Suspect
from socialtom.scenes.envelope import tables_for
from socialtom.scenes.trajectory import Trajectory, trace


def partner_beliefs(
    trajectory: Trajectory, *, partner_goal: str | None = None, **minds: Any
) -> pd.DataFrame:
    """By step, a level-2 partner's belief in each of its suspects.

    Parameters
    ----------
    trajectory
        What the partner saw.
    partner_goal
        Needed if the partner may have several.
    **minds
        Changes to the game's `minds`.

    Returns
    -------
    pandas.DataFrame
        A column for each suspect.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> partner_beliefs(seen).iloc[-1].idxmax()
    'rho = 1'
    """
    tables = tables_for(trajectory.game, trajectory.states)
    partner = WaryPartnerModel(tables, tables.minds.changed(minds, "partner_beliefs"))
    goal, visited = goal_index(tables.goals, partner_goal), trace(tables, trajectory)[0]
    names = list(map(_name, partner.minds.suspects))
    beliefs = partner.beliefs(goal, partner.follow(visited))
    return pd.DataFrame(beliefs, columns=names).rename_axis("step")


def actor_beliefs(trajectory: Trajectory, **minds: Any) -> pd.DataFrame:
    r"""By step, the belief in each of the partner's goals of an actor who was not told which.

    Parameters
    ----------
    trajectory
        What the actor saw.
    **minds
        Changes to the game's `minds`.

    Returns
    -------
    pandas.DataFrame
        A column for each goal.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="A . p . B \n # # a # #")
    >>> actor_beliefs(scenes.Trajectory.from_moves(scene, partner="R")).iloc[-1].idxmax()
    'B'
    """
    tables = tables_for(trajectory.game, trajectory.states)
    actor = ActorModel(tables, tables.minds.changed(minds | {"knows_goal": False}, "actor_beliefs"))
    beliefs = actor.beliefs(actor.follow(trace(tables, trajectory)[0]))
    return pd.DataFrame(beliefs, columns=list(tables.goals)).rename_axis("step")


def _name(suspect: Suspect) -> str:
    shown = suspect.model_dump(exclude_defaults=True, exclude={"weight"}) or {"rho": 0}
    return ", ".join(f"{key} = {v if key == 'goal' else f'{v:g}'}" for key, v in shown.items())
