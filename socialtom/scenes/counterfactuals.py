"""Would the partner have reached its goal without the actor?"""

from dataclasses import replace

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.games.joint import ACTOR, State, Tables, goal_index
from socialtom.games.responses import side_of, still_policy
from socialtom.games.social import partner_log_policy
from socialtom.planning.solver import evaluate
from socialtom.scenes.envelope import tables_for
from socialtom.scenes.goals import infer_goal
from socialtom.scenes.playing import ends_by_itself
from socialtom.scenes.scene import Scene
from socialtom.scenes.steps import is_possible
from socialtom.scenes.tables import Playable, tables_alone, tabulate
from socialtom.scenes.trajectory import Trajectory, trace, trace_three


def counterfactual(
    trajectory: Trajectory, *, partner_goal: str | None = None, steps: int | None = None
) -> float:
    """The chance that the partner would have reached its goal without the actor, or both actors.

    Parameters
    ----------
    trajectory
        The partner sets out from its start, and plans anew.
    partner_goal
        If it is not given, the goals are weighed by what the partner's moves suggest.
    steps
        How long the partner has: by default until the time limit, or as many steps as `trajectory`
        has if the game is discounted.

    Returns
    -------
    float

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="p a S", time_limit=2, partner={"fails": 0.5, "beta": 100})
    >>> round(counterfactual(scenes.Trajectory.from_moves(scene, actor=". .")), 2)
    0.25
    """
    # A scene is not compiled with its actor in it, unless to say what is wrong with a move.
    game = trajectory.game if isinstance(trajectory.game, Scene) else tabulate(trajectory.game)
    if isinstance(game, Scene) and game.has_second:
        trace_three(trajectory)
    elif not (isinstance(game, Scene) and is_possible(game, trajectory.states)):
        trace(tables_for(game, trajectory.states), trajectory)
    if steps is not None and not (isinstance(steps, int) and 0 <= steps <= 100_000):
        raise InputError(f"steps must be a whole number from 0 to 100,000; got {steps!r}.")
    if steps is None and not ends_by_itself(game):
        steps = trajectory.n_steps
    chances = _chances_alone(game, trajectory.states[0], steps)
    if partner_goal is not None or len(chances) == 1:
        goals = game.partner_goals if isinstance(game, Scene) else game.goals
        return float(chances[goal_index(goals, partner_goal)])
    return float(infer_goal(trajectory).partner_goal.iloc[-1] @ chances)


def _chances_alone(game: Playable, start: State, steps: int | None) -> Floats:
    """`(n_goals,)`: the chance that a partner with each goal arrives within `steps`, unaided.

    From a scene the actor is taken out. In any other game it stays, and does nothing. Either way
    the partner knows this, and is at level 0. With `steps=None` it has as long as the game lasts.
    """
    source = game.game if isinstance(game, Tables) else game
    if isinstance(source, Scene):
        tables, origin = tables_alone(source, start), 0
    else:
        tables = replace(tabulate(game), partner_plans="still_actor")
        origin = int(tables.transitions.index([start])[0])
        if not tables.arrived.any():
            raise InputError(f"{type(source).__name__}: has_arrived() is true in no state.")
    stopping = replace(tables, over=tables.over | tables.arrived, discount=1.0)
    chances = tables.arrived[:, origin].astype(float)
    for goal in np.flatnonzero(chances == 0).tolist():
        policy = np.exp(partner_log_policy(tables, goal, tables.minds))
        arrives = tables.arrived[goal][tables.transitions.successor]
        process = side_of(stopping, ACTOR, goal, policy, [arrives]).process
        idle = still_policy(stopping, ACTOR, goal)
        if steps is None:
            chances[goal] = evaluate(process, idle)[0, origin]
            continue
        chain, within = process.under(idle), np.zeros(len(idle))
        moves = chain.transition_matrix()
        for _ in range(steps):
            within = chain.features.ravel() + moves @ within
        chances[goal] = within[origin]
    return np.clip(chances, 0.0, 1.0)
