"""A scene or a Python game as an encounter in a population."""

from collections.abc import Sequence

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.minds.choice import draw
from socialtom.minds.episodes import State
from socialtom.minds.play import draw_next, draw_start
from socialtom.minds.social import Motive, actor_plan, actor_side, partner_log_policy
from socialtom.planning.responses import side_of, still_policy
from socialtom.planning.solver import Solution
from socialtom.worlds.game import Playable, tabulate
from socialtom.worlds.scene import ACTOR, PARTNER

MAX_VALUES = 100_000_000
GRIDS_KEPT = 2
MAX_DRAWS = 10_000


class SceneEpisode:
    """Encounters that each draw a start and a goal for the partner, and are played move by move.

    A state is the index of the partner's goal, which is plain to all, and then the game's state.
    The actor decides wherever it has a choice. A discounted game stops after each step with the
    chance `1 - discount`, which is what the discount means to the planner.
    """

    def __init__(self, game: Playable) -> None:
        self._tables = tables = tabulate(game)
        self._goals = range(len(tables.goals))
        self._partner = [partner_log_policy(tables, goal) for goal in self._goals]
        self._decides = (tables.transitions.allowed[ACTOR].sum(axis=1) > 1) & ~tables.over
        self._plans: dict[bytes, list[Solution]] = {}
        self._payoffs: dict[int, Floats] = {}

    @property
    def options(self) -> tuple[str, ...]:
        return self._tables.transitions.action_names[ACTOR]

    def start(self, rng: np.random.Generator) -> State:
        for _ in range(MAX_DRAWS):
            goal = int(rng.integers(len(self._goals)))
            state = self._next_decision(goal, draw_start(self._tables, goal, rng), rng)
            if state is not None:
                return state
        raise InputError("the game ends before the actor has any choice to make.")

    def values(self, states: Sequence[State], rho: Floats) -> Floats:
        """`(n_states, n_options, n_rho)`; -inf for an option that is not on offer."""
        values = np.empty((len(states), len(self.options), len(rho)))
        if len(states):
            goals, indices = self._locate(states)
            plans = self._plans_for(np.asarray(rho, float))
            for goal in set(goals.tolist()):
                values[goals == goal] = (
                    plans[goal].q_values(indices[goals == goal]).transpose(1, 2, 0)
                )
        return values

    def payoffs(self, state: State) -> tuple[Floats, Floats]:
        """Each option's cost, and by how much it shortens the partner's route if that stays put.

        In a game with no routes, the second is the partner's expected reward for the step.
        """
        (goal,), (index,) = self._locate([state])
        if goal not in self._payoffs:
            self._payoffs[goal] = self._plain_effects(goal)
        return self._payoffs[goal][0, index], self._payoffs[goal][1, index]

    def advance(self, state: State, option: int, rng: np.random.Generator) -> State | None:
        (goal,), (index,) = self._locate([state])
        return self._next_decision(goal, self._step(goal, index, option, rng), rng)

    def _step(self, goal: int, index: int, option: int, rng: np.random.Generator) -> int | None:
        reply = draw(self._partner[goal][index], rng)
        after = draw_next(self._tables, index, option, reply, rng)
        return after if rng.random() < self._tables.discount else None

    def _next_decision(
        self, goal: int, index: int | None, rng: np.random.Generator
    ) -> State | None:
        transitions = self._tables.transitions
        for _ in range(MAX_DRAWS):
            if index is None or self._tables.over[goal, index]:
                break
            if self._decides[goal, index]:
                return (int(goal), *transitions.states[index].tolist())
            index = self._step(goal, index, int(transitions.allowed[ACTOR][index].argmax()), rng)
        return None

    def _locate(self, states: Sequence[State]) -> tuple[Ints, Ints]:
        width = 1 + self._tables.transitions.states.shape[1]
        known = np.array([len(state) == width and state[0] in self._goals for state in states])
        if known.all():
            given = np.asarray(states, np.int64)
            goals, indices = given[:, 0], self._tables.transitions.index(given[:, 1:])
            known = (indices >= 0) & self._decides[goals, indices]
            if known.all():
                return goals, indices
        unknown = tuple(map(int, states[int(known.argmin())]))
        raise InputError(f"the actor has no decision to make in the state {unknown} of this scene.")

    def _plans_for(self, rho: Floats) -> list[Solution]:
        key = rho.tobytes()
        if key not in self._plans:
            count = len(rho) * self._tables.over.size
            if count > MAX_VALUES:
                raise InputError(
                    f"states x goals x values of rho is {count:,}; the limit is {MAX_VALUES:,}. "
                    "Use a coarser grid of rho, or a smaller scene."
                )
            if len(self._plans) == GRIDS_KEPT:
                del self._plans[next(iter(self._plans))]
            motives = [Motive(value) for value in rho]
            self._plans[key] = [actor_plan(self._tables, goal, motives) for goal in self._goals]
        return self._plans[key]

    def _plain_effects(self, goal: int) -> Floats:
        """`(2, n_states, n_options)`: for the actor, and for the partner."""
        tables, transitions = self._tables, self._tables.transitions
        if tables.route is None:
            losses, gains, partner = actor_side(tables, goal).process.features
            return np.array([losses + gains, partner])
        shortened = (
            transitions.by_entry(tables.route[goal]) - tables.route[goal][transitions.successor]
        )
        still = still_policy(tables, PARTNER, goal)
        rewards = [tables.actor_reward[goal], shortened]
        return side_of(tables, ACTOR, goal, still, rewards).process.features
