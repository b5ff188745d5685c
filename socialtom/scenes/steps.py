"""What can follow one state of a scene, found without compiling it."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from socialtom.arrays import Ints
from socialtom.games.joint import ACTOR, PARTNER, State, Steps
from socialtom.scenes.rules import HANDLE, MOVED, SceneRules, act, is_offered, sort_things
from socialtom.scenes.scene import TURN, Scene, swap_actors
from socialtom.scenes.tables import search, starts


def next_states(scene: Scene, state: State) -> Ints:
    """`(n, width)`: the states that can follow `state`."""
    if scene.has_second:
        return np.unique(steps_of_three(scene, state).states, axis=0)
    return _with_one_actor(scene, state)


def n_possible(scene: Scene, states: Sequence[State]) -> int:
    """How many of `states` follow one another from a start."""
    following = chain([starts(scene)], (next_states(scene, state) for state in states))
    for count, (state, options) in enumerate(zip(states, following, strict=False)):
        if len(state) != options.shape[1] or not (options == state).all(axis=1).any():
            return count
    return len(states)


def is_possible(scene: Scene, states: Sequence[State]) -> bool:
    """Whether `states` begin at a start and follow one another."""
    return n_possible(scene, states) == len(states)


def steps_of_three(scene: Scene, state: State) -> Steps:
    """All choose at once. The second actor's move takes effect just after the first actor's."""
    neighbours, rules = scene.grid.neighbours, SceneRules.of(scene)
    before, n_actions = np.array([state], np.int32), len(scene.actor_actions)
    movers: list[tuple[int, SceneRules, int, Callable[..., np.ndarray], int]] = [
        (0, rules, ACTOR, np.copy, n_actions),
        (2, SceneRules.of(scene.swapped()), ACTOR, swap_actors, n_actions),
    ]
    movers.insert(2 if scene.first == "actor" else 0, (1, rules, PARTNER, np.copy, HANDLE))
    # Each state so far, and the actions and chance of each way to it.
    unmoved = _with_one_actor(scene, state)[:1]
    ways: dict[State, list[tuple[Any, float]]] = {state: [((), 1.0)]} if len(unmoved) else {}
    for _, own, agent, seen_as, count in movers:
        offered = [
            a for a in range(count) if is_offered(own, neighbours, seen_as(before), agent, a)
        ]
        earlier, ways = ways, {}
        for here, paths in earlier.items():
            for action in offered:
                work = seen_as(np.array([here], np.int32))
                moved = act(own, neighbours, work, 0, agent, action) >= MOVED
                fails = own.fails[agent] if moved else 0.0
                sort_things(own, work, 0)
                for there, chance in (tuple(seen_as(work)[0].tolist()), 1 - fails), (here, fails):
                    taken = [((*path, action), so_far * chance) for path, so_far in paths if chance]
                    ways.setdefault(there, []).extend(taken)
    found = [(path, there, chance) for there, paths in ways.items() for path, chance in paths]
    actions = np.reshape([way[0] for way in found], (-1, 3)).astype(int)
    states = np.reshape([way[1] for way in found], (-1, len(state))).astype(np.int32)
    states[:, TURN] = unmoved[:, TURN]
    order = np.argsort([mover[0] for mover in movers])
    return Steps(actions[:, order], states, np.array([way[2] for way in found]))


def _with_one_actor(scene: Scene, state: State) -> Ints:
    found = search(scene, np.array([state], np.int32), 256, 256, max_expanded=1)
    assert found is not None
    return found.states[np.unique(found.successor)]
