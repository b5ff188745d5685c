"""Any two-agent game as sparse tables over its reachable joint states.

A state's entries are `entry_start[s]:entry_start[s + 1]`. Each is one pair of actions, one next
state and its chance. A pair that is not on offer has no entry, and a final state has none at all.
An agent's action 0 is to do nothing, and is its only one when the turn is the other's.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError, position
from socialtom.files.text import how_many
from socialtom.games.minds import Minds
from socialtom.theory.choice import draw

State = tuple[int, ...]
ACTOR, PARTNER = 0, 1

MAX_STATES = 1_000_000
MAX_ENTRIES = 40_000_000


class Steps(NamedTuple):
    """Some ways in which one step can go."""

    actions: Ints  # (n, n_agents): the actor's, the partner's and any second actor's
    states: Ints  # that follow: (n,) indices into the tables, or (n, width) where there are none
    probability: Floats  # (n,) given those actions

    def where(self, kept: Bools) -> "Steps":
        return Steps(self.actions[kept], self.states[kept], self.probability[kept])

    def draw(self, actions: tuple[int, ...], rng: np.random.Generator) -> Any:
        """The state that follows when the agents take `actions`."""
        ways = self.where((self.actions == actions).all(axis=1))
        return ways.states[draw(np.log(ways.probability), rng)].tolist()


@dataclass(frozen=True, eq=False)
class Transitions:
    """What can happen, whatever anyone wants. The first `n_starts` states are the starts."""

    states: Ints  # (n_states, width) int32
    n_starts: int
    entry_start: Ints  # (n_states + 1,) int64
    action: Ints  # (2, n_entries) uint8: the actor's, then the partner's
    successor: Ints  # (n_entries,) int32
    probability: Floats  # (n_entries,)
    action_names: tuple[tuple[str, ...], tuple[str, ...]]
    result: Any = None  # in a scene, (2, n_entries) uint8: what came of each agent's action
    # (n_states,) in part of a game, those past its edge. The partner allows for them, and the
    # actor may take no action that leads to one.
    outside: Bools | None = None

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def nbytes(self) -> int:
        return 16 * len(self.successor) + self.states.nbytes + 48 * self.n_states

    @cached_property
    def possible(self) -> tuple[Bools, ...]:
        """For each agent, `(n_states, n_actions)`: the actions it has. None, in a final state."""
        origin = self.by_entry(np.arange(self.n_states, dtype=np.int32))
        masks = tuple(np.zeros((self.n_states, len(names)), bool) for names in self.action_names)
        for mask, action in zip(masks, self.action, strict=True):
            mask[origin, action] = True
        return masks

    @cached_property
    def allowed(self) -> tuple[Bools, ...]:
        """The `possible` actions that are on offer: all but the actor's ways `outside`."""
        if self.outside is None:
            return self.possible
        entries = np.flatnonzero(self.outside[self.successor] & ~self.by_entry(self.outside))
        origin = np.searchsorted(self.entry_start, entries, side="right") - 1
        within = self.possible[ACTOR].copy()
        within[origin, self.action[ACTOR, entries]] = False
        return within, self.possible[PARTNER]

    def entries(self, state: int) -> slice:
        return slice(self.entry_start[state], self.entry_start[state + 1])

    def steps(self, state: int, following: int | None = None) -> Steps:
        """Every way on from `state`, or those that lead to `following`."""
        leaving = self.entries(state)
        ways = Steps(self.action[:, leaving].T, self.successor[leaving], self.probability[leaving])
        return ways if following is None else ways.where(ways.states == following)

    def by_entry(self, per_state: np.ndarray) -> np.ndarray:
        """For each entry, the value of `per_state` at the state that it leaves."""
        return np.repeat(per_state, np.diff(self.entry_start))

    def index(self, states: ArrayLike) -> Ints:
        """The index of each of `states`, `(n, width)`, or -1 for one that is never reached."""
        given = np.array(states, dtype=np.int64, ndmin=2)
        if given.shape[1:] != self.states.shape[1:]:
            return np.full(len(given), -1)
        narrow = given.astype(np.int32, order="C")
        return np.where((narrow == given).all(axis=1), _find(self._slots, self.states, narrow), -1)

    @cached_property
    def _slots(self) -> Ints:
        return slots_of(self.states)


class Approximation(NamedTuple):
    """How much of a large game was planned over, and how much that seems to matter."""

    n_states: int
    moves: int  # the actor may make any this many moves from any state that was seen
    change: float  # in a trial posterior, over the last rounds; NaN if too few states to tell


@dataclass(frozen=True, eq=False)
class Tables:
    """A game, compiled: its transitions, and what they are worth under each goal of the partner."""

    transitions: Transitions
    goals: tuple[str, ...]  # the partner's
    actor_reward: Floats  # (n_goals, n_entries) the actor's own, before any regard or object
    partner_reward: Floats  # (n_goals, n_entries)
    arrived: Bools  # (n_goals, n_states) the partner has what it wants
    over: Bools  # (n_goals, n_states) nothing follows, whatever the entries say
    discount: float  # per step
    partner_beta: float
    partner_plans: str  # "random_actor", "still_actor" or "route"
    minds: Minds
    game: Any  # the Scene or Game that this was compiled from
    route: Floats | None = None  # (n_goals, n_states) the partner's way to its goal
    # (n_states,) from the actor to each object that it might want; inf in the partner's turn
    object_distance: dict[str, Floats] = field(default_factory=dict)
    approximation: Approximation | None = None  # if these are only some of the game's states
    tolerance: float = 1e-6  # of the values that are planned in them
    # (n_goals, n_states, n_actions) the log chance of each action, of a partner who was observed
    partner_policy: Floats | None = None

    def __repr__(self) -> str:
        own, theirs = map(len, self.transitions.action_names)
        states = how_many(self.transitions.n_states, "state")
        return f"<Tables: {states}, {own} by {theirs} actions>"

    @property
    def nbytes(self) -> int:
        n_goals, n_entries = self.partner_reward.shape
        per_state = 10 * n_goals + 8 * len(self.object_distance)
        own = 8 * (n_goals + 1) * n_entries + per_state * self.transitions.n_states
        return own + self.transitions.nbytes


def goal_index(goals: tuple[str, ...], goal: str | None) -> int:
    """The index of one of the partner's goals, which needs no name if it is the only one."""
    if goal is None and len(goals) == 1:
        return 0
    if goal is None:
        raise InputError(f"partner_goal: say which of {', '.join(goals)} it is.")
    return position("partner_goal", "goal", goal, goals)


def nearness(distance: Floats, reach: float) -> Floats:
    """The share of an object's reward that is felt at a distance (Ullman and colleagues, 2009)."""
    return np.maximum(1 - distance / reach, 0.0)


def empty_slots(n_states: int) -> Ints:
    """A hash table with room for the indices of `n_states` states."""
    return np.full(1 << (2 * n_states).bit_length(), -1, np.int32)


def slots_of(states: Ints) -> Ints:
    """The hash table of `states`, `(n, width)` int32."""
    return _fill(empty_slots(len(states)), states)


@inner_kernel
def slot_of(slots: Ints, states: Ints, wanted: Ints, row: int) -> int:
    """The slot that holds the index of the state `wanted[row]`, or the empty one where it goes."""
    width = states.shape[1]
    mixed = np.uint64(0)
    for k in range(width):
        mixed = (mixed + np.uint64(wanted[row, k] + 1)) * np.uint64(0x9E3779B97F4A7C15)
    slot = np.int64(mixed >> np.uint64(36)) & (len(slots) - 1)
    while slots[slot] >= 0:
        same = True
        for k in range(width):
            same &= states[slots[slot], k] == wanted[row, k]
        if same:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _fill(slots: Ints, states: Ints) -> Ints:
    for row in range(len(states)):
        slots[slot_of(slots, states, states, row)] = row
    return slots


@kernel
def _find(slots: Ints, states: Ints, wanted: Ints) -> Ints:
    found = np.empty(len(wanted), np.int64)
    for row in range(len(wanted)):
        found[row] = slots[slot_of(slots, states, wanted, row)]
    return found
