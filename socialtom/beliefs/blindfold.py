"""The blindfolded walker of figure 14.10."""

import numpy as np

from socialtom.beliefs.pomdp import POMDP
from socialtom.errors import InputError, located
from socialtom.space.grid import MOVES, read_map

MAX_CELLS = 900


def blindfolded(
    map: str,
    *,
    goal: str = "G",
    reward: float = 10.0,
    cost: float = 1.0,
    slip: float = 0.0,
    discount: float = 0.99,
) -> POMDP:
    """A walker who does not know where it stands, and feels only the walls that it walks into.

    Parameters
    ----------
    map
        `.` is floor and `#` a wall.
    goal, reward
        On the cell with that mark, the action "take" pays `reward` and ends the walk.
    cost
        Of every action.
    slip
        The chance that a move does nothing, unfelt.
    discount
        Per step.

    Returns
    -------
    POMDP
        Its states are the floor cells, named "row,column", and its percepts "nothing" and "wall".

    Example
    -------
    >>> blindfolded("G . .").solve("0,2").run("0,2").action.tolist()
    ['left', 'left', 'take']
    """
    with located("map"):
        grid = read_map(map)
        grid.refuse_unknown([goal], f"Use . for floor, # for a wall and {goal} for the goal.")
    if goal in (".", "#") or not grid.find(goal):
        raise InputError(f'goal: the map has no cell marked "{goal}".')
    if not 0 <= slip < 1:
        raise InputError(f"slip: must be at least 0 and below 1; got {slip}.")
    floor = grid.floor
    if floor.size > MAX_CELLS:
        raise InputError(f"map: {floor.size:,} cells of floor pass the limit of {MAX_CELLS}.")

    actions = (*MOVES[1:], "take")
    order = [1, 2, 3, 4, 0]  # taking stays in place
    near, target = grid.neighbours[floor][:, order], grid.moves_among(floor)[:, order]
    state, action = np.indices(near.shape)
    transitions = np.zeros((*near.shape, floor.size))
    transitions[state, action, state] = slip
    transitions[state, action, target] += 1 - slip
    observations = np.stack([near >= 0, near < 0], axis=-1).astype(float)[:, :, None]
    rewards = np.full(near.shape, -cost, dtype=float)
    at_goal = grid.symbols.ravel()[floor] == goal
    transitions[at_goal, -1] = 0.0
    rewards[at_goal, -1] += reward
    return POMDP(
        states=["{},{}".format(*grid.cell(number)) for number in floor.tolist()],
        actions=actions,
        percepts=("nothing", "wall"),
        transitions=transitions,
        observations=np.broadcast_to(observations, (*transitions.shape, 2)),
        rewards=rewards,
        discount=discount,
    )
