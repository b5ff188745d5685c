"""A scene compiled to tables: its starts, an estimate of its size, its transitions and rewards."""

import math
from itertools import combinations
from typing import NoReturn, TypeAlias

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError, located
from socialtom.games.game import Game, game_tables
from socialtom.games.joint import (
    ACTOR,
    MAX_ENTRIES,
    MAX_STATES,
    PARTNER,
    State,
    Tables,
    Transitions,
    empty_slots,
    nearness,
    slots_of,
)
from socialtom.planning.cache import Cache
from socialtom.scenes.rules import HANDLE, MOVED, PUSHED, RELEASE, STAY, SceneRules, explore
from socialtom.scenes.scene import ABSENT, SECOND, THINGS, TURN, Piece, Scene
from socialtom.space.grid import MOVES

DEFAULT_DISCOUNT = 0.99

Playable: TypeAlias = Scene | Game | Tables


# Kept apart, so that scenes that differ only in their costs and rewards are searched once.
_EXPLORED: Cache[Transitions] = Cache(320_000_000, lambda found: found.nbytes)
TABLES: Cache[Tables] = Cache(80_000_000, lambda tables: tables.nbytes)


def tabulate(game: Playable) -> Tables:
    """The tables of the states that a scene or a game can reach.

    They serve wherever the game does. A scene's are cached. A Python game's are built at every
    call, since it may have changed, so pass these in its place when it is used many times.

    Parameters
    ----------
    game
        A `Scene`, or an instance of a subclass of `Game`.

    Returns
    -------
    Tables

    Example
    -------
    >>> tabulate(Scene(map="a p S")).goals
    ('S',)
    """
    if isinstance(game, Tables):
        return game
    if isinstance(game, Scene):
        if game.has_second:
            raise InputError("this needs a scene with one actor, and the map has a second, b.")
        return TABLES.get(game.model_dump_json(), lambda: with_rewards(game, _explored(game)))
    if Game not in type(game).__mro__:
        raise InputError(
            f"expected a Scene, or an instance of a subclass of Game; got {game!r:.60}."
        )
    with located(type(game).__name__):
        return game_tables(game)


def tables_alone(scene: Scene, start: State) -> Tables:
    """The tables of `scene` from `start`, with the actors taken out of it."""
    alone = np.array([(ABSENT, start[PARTNER], 0, *start[TURN:])], np.int32)
    if scene.has_second:
        alone[0, SECOND:] = ABSENT, 0
    found = search(scene, alone, 1024, MAX_STATES) or refuse(scene, None)
    return with_rewards(scene.replace(actor=scene.actor.replace(goals=()), minds={}), found)


def starts(scene: Scene) -> Ints:
    """`(n_starts, width)`: every way in which the scene may begin."""
    grid = scene.grid
    floor = grid.floor.tolist()
    counts: dict[Piece, int] = {
        "actor": 1,
        "partner": 1,
        "boulders": scene.n_boulders,
        "boxes": scene.n_boxes,
    }
    cells = {
        piece: floor
        if piece in scene.anywhere
        else sorted(map(grid.number, scene.start_cells(piece)))
        for piece in counts
    }
    n_ways = math.prod(math.comb(len(cells[piece]), count) for piece, count in counts.items())
    if n_ways > 2 * MAX_STATES:
        refuse(scene, n_ways)
    ways = [np.array(list(combinations(cells[p], count)), np.int32) for p, count in counts.items()]
    picks = np.indices([len(way) for way in ways]).reshape(len(ways), -1)
    placed = np.hstack([way[pick] for way, pick in zip(ways, picks, strict=True)])
    placed = placed[(np.diff(np.sort(placed), axis=1) > 0).all(axis=1)]
    if not len(placed):
        raise InputError("the actor and the partner have no two free cells to start on.")
    placed = np.insert(placed, [2] * (THINGS - 2), 0, axis=1)
    for cell in scene.start_cells("second"):
        placed = np.hstack([placed, [[grid.number(cell), 0]]])
    return np.ascontiguousarray(placed, np.int32)


def estimate_states(scene: Scene) -> int | None:
    """About how many states `scene` has, at a small part of the cost of finding them.

    It is the states that the actor can reach alone, times the cells that the partner can have
    walked to by then. For a scene far past the limit, the count stops and gives None.
    """
    grid, begun = scene.grid, starts(scene)
    walked = grid.distances(*map(grid.cell, np.unique(begun[:, PARTNER])))
    walked = np.sort(walked[np.isfinite(walked)])
    begun[:, PARTNER] = ABSENT
    most = MAX_STATES if scene.time_limit else 4 * MAX_STATES // max(len(walked), 4)
    found = search(scene, np.unique(begun, axis=0), 4096, most)
    if found is None:
        return None
    if scene.time_limit is None:
        return found.n_states * max(len(walked) - 1, 1)
    rounds = -(-found.states[:, TURN] // scene.turns_per_round)
    return int(np.searchsorted(walked, rounds, side="right").sum())


def refuse(scene: Scene, estimate: int | None) -> NoReturn:
    size = "too many states" if estimate is None else f"about {estimate:,} states"
    advice = ["wall off floor that nobody needs"]
    if scene.n_boulders + scene.n_boxes:
        advice.insert(0, "take out a boulder or a box (each multiplies the states by the floor)")
    advice.append("shorten the time_limit" if scene.time_limit else "set a short time_limit")
    if scene.anywhere:
        advice.append('start less "anywhere"')
    raise InputError(
        f"the scene has {size}; the limit is {MAX_STATES:,} states and {MAX_ENTRIES:,} "
        f"transitions. To shrink it, {', or '.join(advice)}."
    )


def _explored(scene: Scene) -> Transitions:
    def whole() -> Transitions:
        estimate = estimate_states(scene)
        if estimate is None or estimate > MAX_STATES:
            refuse(scene, estimate)
        return search(scene, begun, estimate * 9 // 8, MAX_STATES) or refuse(scene, None)

    begun = starts(scene)
    layout = scene.map, _final_cells(scene).tobytes(), begun.shape, begun.tobytes()
    return _EXPLORED.get((SceneRules.of(scene), *layout), whole)


def _goal_cells(scene: Scene) -> Bools:
    """`(n_goals, n_cells)`: where the partner has arrived."""
    masks = np.zeros((len(scene.partner_goals), scene.grid.symbols.size), bool)
    for mask, goal in zip(masks, scene.partner_goals, strict=True):
        mask[[scene.grid.number(cell) for cell in scene.goal_cells(goal)]] = True
    return masks


def _final_cells(scene: Scene) -> Bools:
    """The cells on which the partner ends the scene, whatever its goal."""
    return np.logical_and(_goal_cells(scene).all(axis=0), scene.partner.reach is None)


def search(
    scene: Scene,
    begun: Ints,
    room: int,
    most: int,
    max_expanded: int = MAX_STATES,
    *,
    envelope: Ints | None = None,
    max_entries: int = MAX_ENTRIES,
) -> Transitions | None:
    """All that follows from `begun`, or None past `most` states. `room` is a first guess.

    `envelope` lists the only arrangements that may come about: states without partner or turn.
    """
    rules = SceneRules.of(scene)
    envelope = begun[:0] if envelope is None else envelope
    limits = scene.grid.neighbours, _final_cells(scene), envelope, slots_of(envelope)
    branches = math.prod(2 if chance else 1 for chance in rules.fails)
    widest = rules.n_actor_actions * (1 if rules.alternating else len(MOVES)) * branches
    room = min(max(room, len(begun)), most)
    while len(begun) <= room:
        n_entries = min(min(room, max_expanded) * widest, max_entries)
        states = np.empty((room, begun.shape[1]), np.int32)
        states[: len(begun)] = begun
        entry_start = np.empty(room + 1, np.int64)
        action, result = np.empty((2, 2, n_entries), np.uint8)
        successor, probability = np.empty(n_entries, np.int32), np.empty(n_entries)
        filled = states, empty_slots(room), entry_start, action, result, successor, probability
        n_states = explore(rules, *limits, len(begun), max_expanded, filled)
        if n_states >= 0:
            used = entry_start[n_states]
            for entries in successor, probability:  # in place, since fresh memory is slow to get
                entries.resize(used, refcheck=False)
            return Transitions(
                states[:n_states].copy(),
                len(begun),
                entry_start[: n_states + 1].copy(),
                action[:, :used].copy(),
                successor,
                probability,
                (scene.actor_actions, MOVES),
                result[:, :used].copy(),
                states[:n_states, ACTOR] == ABSENT if len(envelope) else None,
            )
        if room == most:
            break
        room = min(4 * room, most)
    return None


def with_rewards(scene: Scene, transitions: Transitions) -> Tables:
    partner, goals = scene.partner, scene.partner_goals
    states, successor = transitions.states, transitions.successor
    if len(goals) * len(successor) > 3 * MAX_ENTRIES:
        raise InputError(
            f"{len(goals)} goals times {len(successor):,} transitions is past the limit of "
            f"{3 * MAX_ENTRIES:,}. List fewer under partner.goals, or shrink the map."
        )
    rules = SceneRules.of(scene)
    leads = states[:, TURN] % 2 == 0
    acts = [(leads == (agent == rules.first)) | (not rules.alternating) for agent in range(2)]

    def distance(agent: int, name: str) -> Floats:
        steps = np.append(scene.grid.distances(*scene.object_cells[name]), np.inf)  # if ABSENT
        return np.where(acts[agent], steps[states[:, agent]], np.inf)

    arrived = _goal_cells(scene)[:, states[:, PARTNER]]
    timed_out = states[:, TURN] == rules.last_turn
    ends_on_arrival = partner.reach is None
    route = np.array([scene.routes(states, goal) for goal in goals])
    partner_reward = np.empty((len(goals), len(successor)))
    partner_reward[:] = _pay(scene, transitions, PARTNER, acts[PARTNER])
    for g, goal in enumerate(goals):
        if not scene.goal_cells(goal):
            partner_reward[g, transitions.action[PARTNER] == STAY] = 0.0
            continue
        on_entering = partner.reward * (arrived[g] & ends_on_arrival)
        partner_reward[g] += (on_entering - partner.late_cost * route[g] * timed_out)[successor]
        if partner.reach is not None:
            felt = partner.reward * nearness(distance(PARTNER, goal), partner.reach)
            partner_reward[g] += transitions.by_entry(felt)
    discount = scene.discount or (1.0 if scene.time_limit else DEFAULT_DISCOUNT)
    return Tables(
        transitions,
        goals,
        np.broadcast_to(_pay(scene, transitions, ACTOR, acts[ACTOR]), partner_reward.shape),
        partner_reward,
        arrived,
        (arrived & ends_on_arrival) | timed_out,
        discount ** (1 / scene.turns_per_round),
        partner.beta,
        partner.plans,
        scene.minds,
        scene,
        route,
        {name: distance(ACTOR, name) for name in scene.actor_goals},
    )


def _pay(scene: Scene, transitions: Transitions, agent: int, acts: Bools) -> Floats:
    """`(n_entries,)`: minus an agent's costs. A move that is blocked or fails costs as any does."""
    body = (scene.actor, scene.partner)[agent]
    action, result = transitions.action[agent], transitions.result[agent]
    price = np.full((RELEASE + 1, PUSHED + 1), body.move_cost)
    price[STAY] = body.stay_cost
    if body.push_cost is not None:
        price[:, PUSHED] = body.push_cost
    if scene.actor.grab_cost is not None:
        price[HANDLE if scene.grab == "turn" else RELEASE :] = scene.actor.grab_cost
    costs = (-price).ravel()[action * (PUSHED + 1) + result]
    if scene.terrain:
        entered = transitions.states[transitions.successor, agent]
        costs *= np.where(result >= MOVED, scene.effort.ravel()[entered], 1.0)
    return costs if acts.all() else costs * transitions.by_entry(acts)
