"""A scene with two actors, as each of them sees it.

Each actor plans as it would alone with the partner, with the other actor standing still where it
now is, and plans again when that one moves. The partner has a plan about each actor, with the other
standing still, and acts on the mean of the two plans' values.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.games.joint import ACTOR, PARTNER, State, Tables
from socialtom.games.minds import Minds, Motive
from socialtom.games.social import partner_log_policy
from socialtom.planning.cache import Cache
from socialtom.scenes.envelope import tables_around, tables_from
from socialtom.scenes.scene import HELD, SECOND, Scene
from socialtom.theory.choice import normalise


class Viewpoint(NamedTuple):
    """The game between one actor and the partner, and where in it some states of the scene are."""

    tables: Tables
    states: Ints


_STANDING: Cache[Tables | None] = Cache(80_000_000, lambda tables: tables.nbytes if tables else 0)


def viewpoint(scene: Scene, states: Sequence[State]) -> Viewpoint:
    """How the first actor of `scene` sees `states`. For the second, give both swapped."""
    tables = tables_around(scene, states)
    return Viewpoint(tables, tables.transitions.index(states))


def viewpoint_now(scene: Scene, state: State, motive: Motive, goal: int) -> Viewpoint:
    """As `viewpoint`, for one state, an actor with `motive` and a partner with `goal`.

    States that differ only in where this actor and the partner are share their tables, and so
    their plans, which is what makes simulation quick.
    """

    def from_every_cell() -> Tables | None:
        free = np.setdiff1d(scene.grid.floor, [state[SECOND], *state[scene.things]])
        begun = np.tile(np.array(state, np.int32), (len(free), len(free), 1))
        begun[..., ACTOR], begun[..., PARTNER] = free[:, None], free
        return tables_from(scene, begun[~np.eye(len(free), dtype=bool)])

    rest = scene.model_dump_json(exclude={"map": True, "actor": {"start"}, "second": {"start"}})
    ground = scene.map.translate({ord(s): "." for s in "abp" if s not in scene.terrain})
    key = rest, ground, state[HELD:]
    tables = None if state[HELD] else _STANDING.get(key, from_every_cell)
    if tables is None or tables.transitions.index([state])[0] < 0:
        tables = tables_around(scene, [state], motive, scene.partner_goals[goal])
    return Viewpoint(tables, tables.transitions.index([state]))


def partner_policy(views: Sequence[Viewpoint], goal: int) -> Floats:
    """`(n_states, n_actions)`: the log chance of each action of a partner who heeds both actors."""
    each = [partner_log_policy(view.tables, goal)[view.states] for view in views]
    return normalise(np.mean(each, axis=0))


def only_plain_minds(types: Sequence[Minds], theta: Sequence[float]) -> Minds:
    """The one type of mind in `types`, if two actors can have it."""
    minds = types[0]
    unusual = {
        "several types of mind": len(types) > 1,
        "level 3": minds.level == 3,
        "partner_level 2": minds.partner_level == 2,
        "knows_goal = false": not minds.knows_goal,
        "partner_rho": minds.partner_rho != 0,
        "theta": any(theta),
    }
    for name, is_asked in unusual.items():
        if is_asked:
            raise InputError(f"a scene with two actors cannot have {name}.")
    return minds
