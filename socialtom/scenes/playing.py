"""Playing a game forwards, to simulate a trajectory."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from pydantic import Field, StrictBool

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.bounds import GameSize
from socialtom.files.settings import check
from socialtom.games.joint import PARTNER, Tables, goal_index
from socialtom.games.levels import ActorModel, partner_mind
from socialtom.games.minds import Minds, Wants
from socialtom.games.social import actor_log_policy, actor_plan
from socialtom.games.witness import Witness, WitnessBelief, outcomes_of
from socialtom.scenes.envelope import is_large, is_near_edge, tables_around
from socialtom.scenes.scene import NO_SECOND_ACTOR, Scene, swap_actors
from socialtom.scenes.steps import steps_of_three
from socialtom.scenes.tables import Playable, starts, tabulate
from socialtom.scenes.trajectory import Trajectory
from socialtom.scenes.viewpoints import only_plain_minds, partner_policy, viewpoint_now
from socialtom.space.moves import MAX_MOVES
from socialtom.theory.choice import draw

DEFAULT_STEPS = 50


class _Actor(Wants):
    deliberate: StrictBool = False
    beta: GameSize = 2.0

    def choose(self, values: Floats, rng: np.random.Generator) -> int:
        return draw(actor_log_policy(values, self.beta, self.deliberate), rng)


class _FirstActor(_Actor):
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
    second: Mapping[str, Any] | None = None,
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
    second
        For a second actor, a dict with any of `rho`, `goal`, `reward`, `reach`, `cost`,
        `deliberate` and `beta`.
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
    given: dict[str, Any] = {"rho": rho, "cost": cost, "goal": goal, "reward": reward}
    given |= {"reach": reach, "deliberate": deliberate, "beta": beta}
    watched = {"theta": theta, "witness": witness or {}, "steps": steps}
    own, rng = check(_FirstActor, given | watched, "play"), np.random.default_rng(seed)
    source = game if isinstance(game, Scene) else tabulate(game)
    types = source.minds.changed(minds, "play")
    if steps is None:
        steps = 2 * MAX_MOVES if ends_by_itself(source) else DEFAULT_STEPS
    if isinstance(source, Scene) and source.has_second:
        actors = own, check(_Actor, second or {}, "play: second")
        wanted = goal_index(source.partner_goals, partner_goal)
        return _play_three(source, actors, wanted, only_plain_minds([types], [theta]), steps, rng)
    if second is not None:
        raise InputError(f"play: second: {NO_SECOND_ACTOR}")
    if isinstance(source, Scene) and is_large(source):
        wanted = goal_index(source.partner_goals, partner_goal)
        return _play_large(source, own, wanted, types, steps, rng)
    tables = tabulate(source)
    wanted = goal_index(tables.goals, partner_goal)
    visited = [draw_start(tables, wanted, rng)]
    actions = list(islice(_go_on(tables, own, wanted, types, visited, rng), steps))
    return Trajectory(game, tables.transitions.states[visited].tolist(), tuple(actions))


def _go_on(
    tables: Tables,
    own: _FirstActor,
    wanted: int,
    types: Minds,
    visited: list[int],
    rng: np.random.Generator,
) -> Iterator[tuple[str, ...]]:
    """Play on from the states `visited`, adding to them, and give each step's actions."""
    actor, partner = ActorModel(tables, types), partner_mind(tables, types)
    plan, onlooker = actor.plans([own.motive])(wanted), own.witness
    if concern := own.theta * onlooker.concern(own.rho):
        watcher = WitnessBelief(onlooker, own.beta)
        imagined = ActorModel(tables, onlooker.imagined(types))
        suspected = imagined.plans(onlooker.motives)(wanted)
    everyone = [actor, partner, imagined] if concern else [actor, partner]
    memories = [mind.start() for mind in everyone]
    actor_names, partner_names = tables.transitions.action_names
    for step, state in enumerate(visited):  # which grows as it is read
        if tables.over[wanted, state]:
            return
        here, is_new = np.array([state]), step + 1 == len(visited)
        values = plan(here, memories[0][None])[0, 0]
        if concern:
            judged = suspected(here, memories[2][None])[:, 0], outcomes_of(tables, state)
            values += concern * watcher.gains(*judged)
        if is_new:
            action = own.choose(values, rng)
            reply = draw(partner.log_policy(wanted, here, memories[1][None])[0], rng)
            visited.append(tables.transitions.steps(state).draw((action, reply), rng))
            yield actor_names[action], partner_names[reply]
        following = visited[step + 1]
        memories = [
            m.after(kept, state, following) for m, kept in zip(everyone, memories, strict=True)
        ]
        if concern:
            watcher.watch(*judged, following)


def _play_large(
    scene: Scene, own: _FirstActor, wanted: int, types: Minds, steps: int, rng: np.random.Generator
) -> Trajectory:
    """Plan around the episode so far, and again whenever the actor nears the edge of the plan."""
    begun = starts(scene)
    arrived = [scene.grid.number(cell) for cell in scene.goal_cells(scene.partner_goals[wanted])]
    begun = begun[~np.isin(begun[:, PARTNER], arrived if scene.partner.reach is None else [])]
    states = [tuple(_any_start(begun, scene.partner_goals[wanted], rng).tolist())]
    actions: list[tuple[str, ...]] = []
    near_edge, known = True, scene.partner_goals[wanted] if types.knows_goal else None
    while near_edge and len(actions) < steps:
        tables, near_edge = tables_around(scene, states, own.motive, known), False
        visited = tables.transitions.index(states).tolist()
        for taken in islice(_go_on(tables, own, wanted, types, visited, rng), steps - len(actions)):
            actions.append(taken)
            states.append(tuple(tables.transitions.states[visited[-1]].tolist()))
            if near_edge := is_near_edge(tables, states[-1]):
                break
    return Trajectory(scene, states, tuple(actions))


def _play_three(
    scene: Scene,
    actors: Sequence[_Actor],
    wanted: int,
    minds: Minds,
    steps: int,
    rng: np.random.Generator,
) -> Trajectory:
    states, actions, swapped = [tuple(starts(scene)[0].tolist())], [], scene.swapped()
    for _ in range(steps):
        views = (
            viewpoint_now(scene, states[-1], actors[0].motive, wanted),
            viewpoint_now(
                swapped, tuple(swap_actors(states[-1]).tolist()), actors[1].motive, wanted
            ),
        )
        if views[0].tables.over[wanted, views[0].states[0]]:
            break
        first, second = (
            own.choose(actor_plan(tables, wanted, [own.motive], minds).q_values(here)[0, 0], rng)
            for own, (tables, here) in zip(actors, views, strict=True)
        )
        chosen = first, draw(partner_policy(views, wanted)[0], rng), second
        states.append(tuple(steps_of_three(scene, states[-1]).draw(chosen, rng)))
        actions.append(tuple(scene.actor_actions[action] for action in chosen))
    return Trajectory(scene, states, tuple(actions))


def ends_by_itself(game: Scene | Tables) -> bool:
    """Whether the game has a time limit, or is undiscounted and so must have some other end."""
    source = game.game if isinstance(game, Tables) else game
    return bool(source.time_limit) if isinstance(source, Scene) else game.discount == 1


def draw_start(tables: Tables, goal: int, rng: np.random.Generator) -> int:
    """The index of a start at which a partner with that goal has something left to do."""
    open_starts = np.flatnonzero(~tables.over[goal, : tables.transitions.n_starts])
    return int(_any_start(open_starts, tables.goals[goal], rng))


def _any_start(open_starts: Ints, goal: str, rng: np.random.Generator) -> Any:
    if not len(open_starts):
        raise InputError(f'with the goal "{goal}", the game is over at its start.')
    return open_starts[rng.integers(len(open_starts))]
