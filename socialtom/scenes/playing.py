"""Playing a two-agent game forwards, to simulate a trajectory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field, StrictBool

from socialtom.errors import InputError
from socialtom.files.bounds import GameAmount, GamePositive, GameSize
from socialtom.files.settings import Settings, check
from socialtom.games.joint import Tables, goal_index
from socialtom.games.levels import ActorModel, partner_mind
from socialtom.games.social import Motive, if_deliberate
from socialtom.games.witness import Witness, WitnessBelief, outcomes_of
from socialtom.scenes.compiling import Playable, tabulate
from socialtom.scenes.scene import Scene
from socialtom.scenes.trajectory import Trajectory
from socialtom.space.moves import MAX_MOVES
from socialtom.theory.choice import draw, log_policy

DEFAULT_STEPS = 50


class _Play(Settings):
    rho: GameAmount
    cost: GameSize
    reward: GameSize
    reach: GamePositive
    deliberate: StrictBool
    beta: GameSize
    theta: GameSize
    witness: Witness
    steps: int | None = Field(ge=0, le=2 * MAX_MOVES)


def play(
    game: Playable,
    *,
    rho: float = 0.0,
    goal: str | None = None,
    partner_goal: str | None = None,
    cost: float = 1.0,
    reward: float = 1.5,
    reach: float = 2.5,
    deliberate: bool = False,
    beta: float = 2.0,
    theta: float = 0.0,
    witness: Witness | Mapping[str, Any] | None = None,
    steps: int | None = None,
    seed: int | np.random.Generator = 0,
    **minds: Any,
) -> Trajectory:
    """Simulate an actor who cares `rho` for the partner, and who may want the object `goal`.

    Parameters
    ----------
    game
        A scene, a Python game, or its tables.
    rho
        Above 0 the actor helps, and below 0 it hinders.
    goal, reward, reach
        An object that the actor wants, what it pays a round, and the distance at which that is 0.
    partner_goal
        Needed if the partner may have several.
    cost
        Multiplies the actor's costs.
    deliberate
        Whether the actor always takes a best action, and does nothing if that is one.
    beta
        The actor's rationality otherwise.
    theta, witness
        How much the actor cares what a witness thinks, and that witness's settings.
    steps
        Play stops then, or when the game is over. By default, 50 if the game is discounted.
    seed
        A number or a generator.
    **minds
        Changes to the game's `minds`, as in `level=3, partner_level=2`.

    Returns
    -------
    Trajectory
        With the actions taken.

    Example
    -------
    >>> play(Scene(map="a p . . S"), rho=1, deliberate=True).actions[0][0]
    'right'
    """
    given = {"rho": rho, "cost": cost, "reward": reward, "reach": reach, "deliberate": deliberate}
    given |= {"beta": beta, "theta": theta, "witness": witness or {}, "steps": steps}  # type: ignore[dict-item]
    onlooker = check(_Play, given, "play").witness
    tables, rng = tabulate(game), np.random.default_rng(seed)
    wanted, types = goal_index(tables.goals, partner_goal), tables.minds.changed(minds, "play")
    actor, partner = ActorModel(tables, types), partner_mind(tables, types)
    plan = actor.plans([Motive(rho, cost, goal, reward, reach)])(wanted)
    if concern := theta * onlooker.concern(rho):
        watcher, imagined = (
            WitnessBelief(onlooker, beta),
            ActorModel(tables, onlooker.imagined(types)),
        )
        suspected = imagined.plans(onlooker.motives)(wanted)
    everyone = [actor, partner, imagined] if concern else [actor, partner]
    if steps is None:
        steps = 2 * MAX_MOVES if ends_by_itself(tables) else DEFAULT_STEPS
    visited, memories = [draw_start(tables, wanted, rng)], [mind.start() for mind in everyone]
    actions: list[tuple[str, str]] = []
    actor_names, partner_names = tables.transitions.action_names
    while len(actions) < steps and not tables.over[wanted, visited[-1]]:
        state, here = visited[-1], np.array(visited[-1:])
        values = plan(here, memories[0][None])[0, 0]
        if concern:
            judged = suspected(here, memories[2][None])[:, 0], outcomes_of(tables, state)
            values += concern * watcher.gains(*judged)
        action = draw(log_policy(if_deliberate(values, deliberate), beta), rng)
        reply = draw(partner.log_policy(wanted, here, memories[1][None])[0], rng)
        visited.append(draw_next(tables, state, action, reply, rng))
        actions.append((actor_names[action], partner_names[reply]))
        memories = [m.after(own, *visited[-2:]) for m, own in zip(everyone, memories, strict=True)]
        if concern:
            watcher.watch(*judged, visited[-1])
    return Trajectory(game, tables.transitions.states[visited].tolist(), tuple(actions))


def ends_by_itself(game: Scene | Tables) -> bool:
    """Whether the game has a time limit, or is undiscounted and so must have some other end."""
    source = game.game if isinstance(game, Tables) else game
    return bool(source.time_limit) if isinstance(source, Scene) else game.discount == 1


def draw_start(tables: Tables, goal: int, rng: np.random.Generator) -> int:
    """The index of a start at which a partner with that goal has something left to do."""
    open_starts = np.flatnonzero(~tables.over[goal, : tables.transitions.n_starts])
    if not len(open_starts):
        raise InputError(f'with the goal "{tables.goals[goal]}", the game is over at its start.')
    return int(open_starts[rng.integers(len(open_starts))])


def draw_next(tables: Tables, state: int, action: int, reply: int, rng: np.random.Generator) -> int:
    """The index of the state that follows the actor's `action` and the partner's `reply`."""
    transitions = tables.transitions
    entries = transitions.entries(state)
    own, other = transitions.action[:, entries]
    matching = (own == action) & (other == reply)
    outcome = draw(np.log(transitions.probability[entries][matching]), rng)
    return int(transitions.successor[entries][matching][outcome])
