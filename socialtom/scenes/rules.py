"""The rules of a grid scene, and the search for the states that they can reach, as kernels."""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom.arrays import Bools, Floats, Ints
from socialtom.games.joint import slot_of
from socialtom.scenes.scene import (
    ABSENT,
    ACTOR,
    BOULDER_STRENGTH,
    HELD,
    PARTNER,
    SECOND,
    SECOND_HELD,
    THINGS,
    TURN,
    Scene,
)

# Actions 1 to 4 are moves. 5 to 8 grab on that side, or pull in that direction.
STAY, HANDLE, RELEASE = 0, 5, 9
# What came of an action.
NOTHING, HANDLED, MOVED, PUSHED = range(4)
FREE = -1


class SceneRules(NamedTuple):
    """All that decides what can happen in a scene, apart from its map, in a form for kernels."""

    strength: tuple[int, int]
    fails: tuple[float, float]
    second_strength: int  # -1 without a second actor
    first_box: int  # the column of a state at which boxes begin
    after_boxes: int
    n_actor_actions: int
    first: int
    alternating: bool
    free_grab: bool
    drag_sideways: bool
    solid: bool
    partner_pushes: bool
    last_turn: int  # -1 without a time limit

    @classmethod
    def of(cls, scene: Scene) -> "SceneRules":
        return cls(
            (scene.actor.strength, scene.partner.strength),
            (scene.actor.fails, scene.partner.fails),
            scene.second_actor.strength if scene.has_second else -1,
            THINGS + scene.n_boulders,
            scene.things.stop,
            len(scene.actor_actions),
            ACTOR if scene.first == "actor" else PARTNER,
            scene.turns == "alternating",
            scene.grab == "free",
            scene.drag_sideways,
            scene.solid,
            scene.partner_pushes,
            scene.time_limit * scene.turns_per_round if scene.time_limit else -1,
        )


@inner_kernel
def _opposite(move: int) -> int:
    return ((move - 1) ^ 1) + 1


@inner_kernel
def _occupant(rules: SceneRules, work: Ints, row: int, cell: int) -> int:
    """The column of whatever stands on `cell` in the state `work[row]`, or FREE."""
    found = ACTOR if work[row, ACTOR] == cell else PARTNER if work[row, PARTNER] == cell else FREE
    if rules.second_strength >= 0 and work[row, SECOND] == cell:
        found = SECOND
    for column in range(THINGS, rules.after_boxes):
        if work[row, column] == cell:
            found = column
    return found


@inner_kernel
def is_offered(rules: SceneRules, neighbours: Ints, work: Ints, agent: int, action: int) -> bool:
    """Whether `agent` may choose `action` in `work[0]`. A move may be tried even into a wall."""
    waits = rules.alternating and (work[0, TURN] % 2 == 0) != (agent == rules.first)
    if waits or work[0, agent] == ABSENT:
        return action == STAY
    if action < HANDLE:
        return True
    if action == RELEASE or work[0, HELD]:
        return action == RELEASE and work[0, HELD] > 0
    move = action - HANDLE + 1
    cell = neighbours[work[0, agent], _opposite(move) if rules.free_grab else move]
    return cell >= 0 and _occupant(rules, work, 0, cell) >= rules.first_box


@inner_kernel
def act(rules: SceneRules, neighbours: Ints, work: Ints, row: int, agent: int, action: int) -> int:
    """Carry out an action that does not fail, on `work[row]` in place, and say what came of it."""
    if action == STAY:
        return NOTHING
    if action == RELEASE or (action >= HANDLE and not rules.free_grab):
        work[row, HELD] = 0 if action == RELEASE else action - HANDLE + 1
        return HANDLED
    move = action if action < HANDLE else action - HANDLE + 1
    here = work[row, agent]
    there = neighbours[here, move]
    if there < 0:
        return NOTHING
    ahead = _occupant(rules, work, row, there)
    if (ahead == 1 - agent or ahead == SECOND) and not rules.solid:
        ahead = FREE

    side = work[row, HELD] if agent == ACTOR else 0
    if agent == ACTOR and rules.free_grab and side == 0:
        side = _opposite(move) if action >= HANDLE else move if ahead >= rules.first_box else 0
    if side:
        box_here = neighbours[here, side]
        box = _occupant(rules, work, row, box_here) if box_here >= 0 else FREE
        if box < rules.first_box:  # the partner has pushed the actor away from it
            return NOTHING
        box_there = neighbours[box_here, move]
        in_line = move == side or move == _opposite(side)
        if box_there < 0 or neighbours[there, side] != box_there:
            return NOTHING
        if not (in_line or rules.drag_sideways) or (ahead != FREE and ahead != box):
            return NOTHING
        vacated = box_there == here and work[row, PARTNER] != here
        if rules.second_strength >= 0 and work[row, SECOND] != ABSENT:
            if neighbours[work[row, SECOND], work[row, SECOND_HELD]] == box_here:
                return NOTHING  # a box that both actors hold stays where it is
            vacated = vacated and work[row, SECOND] != here
        if not vacated and _occupant(rules, work, row, box_there) != FREE:
            return NOTHING
        work[row, agent], work[row, box], work[row, HELD] = there, box_there, side
        return PUSHED

    if ahead == FREE:
        work[row, agent] = there
        return MOVED
    if ahead >= THINGS:
        yields = ahead < rules.first_box and rules.strength[agent] >= BOULDER_STRENGTH
    elif ahead == SECOND:
        yields = rules.strength[agent] > rules.second_strength and work[row, SECOND_HELD] == 0
    else:
        anchored = ahead == ACTOR and work[row, HELD] > 0
        yields = rules.strength[agent] > rules.strength[ahead] and not anchored
    beyond = neighbours[there, move]
    if not yields or beyond < 0 or _occupant(rules, work, row, beyond) != FREE:
        return NOTHING
    work[row, agent], work[row, ahead] = there, beyond
    return PUSHED


@inner_kernel
def sort_things(rules: SceneRules, work: Ints, row: int) -> None:
    """Sort the boulders and the boxes, since states that swap two of a kind are the same."""
    for column in range(THINGS + 1, rules.after_boxes):
        k = column
        while k != THINGS and k != rules.first_box and work[row, k - 1] > work[row, k]:
            work[row, k - 1], work[row, k] = work[row, k], work[row, k - 1]
            k -= 1


@inner_kernel
def _is_within(rules: SceneRules, work: Ints, row: int, envelope: Ints, slots: Ints) -> bool:
    """Whether the arrangement of `work[row]` is in `envelope`."""
    for k in range(work.shape[1]):
        work[3, k] = work[row, k]
    work[3, PARTNER], work[3, TURN] = ABSENT, 0
    sort_things(rules, work, 3)
    return bool(slots[slot_of(slots, envelope, work, 3)] >= 0)


@inner_kernel
def _confine(
    rules: SceneRules, work: Ints, row: int, agent: int, did: int, envelope: Ints, slots: Ints
) -> int:
    """What comes of an action that `did` something to `work[row]`, if it must keep to `envelope`.

    An actor who steps out of it is gone for good, and things then lie still. They would not beside
    a partner who pushes, so there such an action does nothing. An empty envelope holds everything.
    """
    rearranges = did == PUSHED or (did != NOTHING and agent == ACTOR)
    if not (rearranges and len(envelope)) or _is_within(rules, work, row, envelope, slots):
        return did
    if rules.partner_pushes:
        return NOTHING
    work[row, ACTOR], work[row, HELD] = ABSENT, 0
    return did


@kernel
def explore(
    rules: SceneRules,
    neighbours: Ints,
    final_cells: Bools,
    envelope: Ints,
    envelope_slots: Ints,
    n_starts: int,
    max_expanded: int,
    filled: tuple[Ints, Ints, Ints, Ints, Ints, Ints, Floats],
) -> int:
    """Search breadth first from the first `n_starts` of `states`, into the arrays of `filled`.

    Nothing follows a state with the partner on one of `final_cells`. `result` says, as `action`
    does for each agent, what came of it. A second actor stands still. Returns the number of
    states, or -1 if room ran out.
    """
    states, slots, entry_start, action, result, successor, probability = filled
    width = states.shape[1]
    for row in range(n_starts):
        slots[slot_of(slots, states, states, row)] = row
    work = np.empty((4, width), np.int32)  # before the step, after one agent, after both; spare
    first, second = rules.first, 1 - rules.first
    offers = np.empty((2, rules.n_actor_actions), np.int64)
    n_offers = np.empty(2, np.int64)
    n_states, n_entries, state = n_starts, 0, -1
    entry_start[0] = 0
    while state + 1 < n_states:
        state += 1
        entry_start[state + 1] = n_entries
        for k in range(width):
            work[0, k] = states[state, k]
        turn, partner = work[0, TURN], work[0, PARTNER]
        if state >= max_expanded or turn == rules.last_turn:
            continue
        if partner != ABSENT and final_cells[partner]:
            continue
        next_turn = turn + 1 if rules.last_turn >= 0 else 1 - turn if rules.alternating else 0
        for agent in range(2):
            n_offers[agent] = 0
            for choice in range(rules.n_actor_actions if agent == ACTOR else HANDLE):
                if is_offered(rules, neighbours, work, agent, choice):
                    offers[agent, n_offers[agent]] = choice
                    n_offers[agent] += 1

        # Each action is tried as a success (even numbers) and as a failure (odd numbers).
        for one in range(2 * n_offers[first]):
            if one % 2 and rules.fails[first] == 0.0:
                continue
            for k in range(width):
                work[1, k] = work[0, k]
            did = act(rules, neighbours, work, 1, first, offers[first, one // 2])
            did = _confine(rules, work, 1, first, did, envelope, envelope_slots)
            fails = rules.fails[first] if did >= MOVED else 0.0
            chance = fails if one % 2 else 1.0 - fails
            if chance == 0.0:
                continue
            middle = 0 if one % 2 or did == NOTHING else 1
            for two in range(n_offers[second]):
                for k in range(width):
                    work[2, k] = work[middle, k]
                then = act(rules, neighbours, work, 2, second, offers[second, two])
                then = _confine(rules, work, 2, second, then, envelope, envelope_slots)
                fails = rules.fails[second] if then >= MOVED else 0.0
                for failed in range(2 if fails > 0.0 else 1):
                    if failed or then == NOTHING:
                        for k in range(width):
                            work[2, k] = work[middle, k]
                    work[2, TURN] = next_turn
                    sort_things(rules, work, 2)
                    slot = slot_of(slots, states, work, 2)
                    if n_entries == len(successor) or (slots[slot] < 0 and n_states == len(states)):
                        return -1
                    if slots[slot] < 0:
                        slots[slot] = n_states
                        for k in range(width):
                            states[n_states, k] = work[2, k]
                        n_states += 1
                    action[first, n_entries] = offers[first, one // 2]
                    action[second, n_entries] = offers[second, two]
                    result[first, n_entries] = NOTHING if one % 2 else did
                    result[second, n_entries] = NOTHING if failed else then
                    successor[n_entries] = slots[slot]
                    probability[n_entries] = chance * (fails if failed else 1.0 - fails)
                    n_entries += 1
        entry_start[state + 1] = n_entries
    return n_states
