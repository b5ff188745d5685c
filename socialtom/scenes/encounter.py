"""A scene or a Python game as an encounter in a population."""

from bisect import bisect
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError, within_limit
from socialtom.games.joint import ACTOR, PARTNER
from socialtom.games.levels import ActorModel, Plan, partner_mind
from socialtom.games.minds import Motive
from socialtom.games.responses import side_of, still_policy
from socialtom.games.social import actor_side, expected_partner
from socialtom.scenes.playing import draw_start
from socialtom.scenes.tables import Playable, tabulate
from socialtom.theory.encounter import STATES_KEPT, Encounter, Reward, State

MAX_VALUES = 100_000_000
GRIDS_KEPT = 2
MAX_DRAWS = 10_000
# A log belief is written as a whole number of these units, and no lower than this.
BELIEF_UNIT, LEAST_LOG_BELIEF = 1e-6, -2000.0
RHO_PLACES = 1  # a partner's own rho is rounded, so that few plans serve everyone
_ADVICE = "Use a coarser grid of rho, or a smaller scene."


class _Place(NamedTuple):
    """A state as the tables know it."""

    goal: int
    row: int
    memory: tuple[float, ...]  # the actor's, then the partner's


class _Played(tuple[int, ...]):
    """A state, with what the log must not hold: the rho that the partner acts on."""

    partner_rho: float


class SceneEpisode(Encounter):
    """Encounters that each draw a start and a goal for the partner, and are played move by move.

    A state is the index of the partner's goal, which is plain to the witnesses, and then the
    game's state. Where the game's `minds` have beliefs, the actor's memory and the partner's
    follow: they sum up the moves seen so far in this encounter, and do not depend on rho.

    The actor decides wherever it has a choice. A discounted game stops after each step with the
    chance `1 - discount`, which is what the discount means to the planner.

    A level-0 partner acts on its own rho toward the actor, unless `minds` give it one. The actor
    does not know that rho, and plans as if it were `minds.partner_rho`.
    """

    def __init__(self, game: Playable) -> None:
        self.tables = tables = tabulate(game)
        self.game, self.options = tables.game, tables.transitions.action_names[ACTOR]
        self._goals = range(len(tables.goals))
        self._actor = ActorModel(tables, tables.minds)
        self._partner = partner_mind(tables, tables.minds)
        self._partners = cache(
            lambda rho: partner_mind(tables, tables.minds.replace(partner_rho=rho))
        )
        self._decides = (tables.transitions.allowed[ACTOR].sum(axis=1) > 1) & ~tables.over
        self._first_memory = *self._actor.start(), *self._partner.start()
        self._plans = lru_cache(GRIDS_KEPT)(self._plans_for)
        self._payoffs = cache(self._plain_effects)
        for name in ("_outcomes", "_after", "_place_of"):  # a population meets each many times
            setattr(self, name, lru_cache(STATES_KEPT)(getattr(self, name)))

    def start(self, rng: np.random.Generator) -> State:
        return self._started(self.tables.minds.partner_rho, rng)

    def meet(self, actor: Any, partner: Any, rng: np.random.Generator) -> State:
        minds = self.tables.minds
        if minds.partner_rho or minds.partner_level:
            return self.start(rng)
        return self._started(round(partner.rho_toward(actor), RHO_PLACES), rng)

    def _started(self, rho: float, rng: np.random.Generator) -> State:
        for _ in range(MAX_DRAWS):
            goal = int(rng.integers(len(self._goals)))
            index = draw_start(self.tables, goal, rng)
            state = self._next_decision(_Place(goal, index, self._first_memory), None, rho, rng)
            if state is not None:
                return state
        raise InputError("the game ends before the actor has any choice to make.")

    def values(self, states: Sequence[State], rho: Floats) -> Floats:
        """`(n_states, n_options, n_rho)`; -inf for an option that is not on offer."""
        values = np.empty((len(states), len(self.options), len(rho)))
        if len(states):
            goals, indices, memories = self._locate(states)
            plans = self._plans(tuple(np.asarray(rho, float).tolist()))
            for goal in set(goals.tolist()):
                rows = goals == goal
                planned = plans(goal)(indices[rows], memories[rows, : self._actor.width])
                values[rows] = planned.transpose(1, 2, 0)
        return values

    def plan(self, reward: Reward) -> Callable[[Sequence[State]], Floats]:
        tables, minds = self.tables, self.tables.minds
        if minds.level > 1 or minds.depth > 1 or not minds.knows_goal:
            raise InputError(
                "minds: with a utility other than the linear one, the actor must know the "
                "partner's goal, at level 0 or 1 and depth 1."
            )
        n_minds = reward(0.0, 0.0).shape[-1]
        count = n_minds * tables.partner_reward.shape[1]
        within_limit("transitions x values of rho", count, MAX_VALUES, _ADVICE)

        @cache
        def solved(goal: int) -> Floats:
            expected = expected_partner(tables, goal, minds)
            rewards = reward(tables.actor_reward[goal], tables.partner_reward[goal]).T
            side = side_of(tables, ACTOR, goal, expected, rewards)
            return side.best_response(np.eye(n_minds), cache=False).q_values()

        def values(states: Sequence[State]) -> Floats:
            places = map(self._place_of, states)
            found = [solved(goal)[:, row].T for goal, row, _ in places]
            return np.reshape(found, (len(states), len(self.options), n_minds))

        return values

    def payoffs(self, state: State) -> tuple[Floats, Floats]:
        """Each option's cost, and by how much it shortens the partner's route if that stays put.

        In a game with no routes, the second is a level-0 partner's expected reward for the step.
        """
        goal, index, _ = self._place_of(state)
        own, other = self._payoffs(goal)[:, index]
        return own, other

    def advance(self, state: State, option: int, rng: np.random.Generator) -> State | None:
        rho = getattr(state, "partner_rho", self.tables.minds.partner_rho)
        return self._next_decision(self._place_of(state), option, rho, rng)

    def logged_states(self, goal: int, visited: Sequence[int]) -> list[State | None]:
        """What a log holds for each state of an episode. None where the actor has no choice."""
        places = [_Place(goal, index, self._first_memory) for index in visited[:1]]
        for following in visited[1:]:
            places.append(self._after(places[-1], following))
        return [self._state_of(at) if self._decides[goal, at.row] else None for at in places]

    def _next_decision(
        self, place: _Place, option: int | None, rho: float, rng: np.random.Generator
    ) -> State | None:
        """Take `option`, if one is given, and play on until the actor has a choice."""
        for _ in range(MAX_DRAWS):
            if self.tables.over[place.goal, place.row]:
                break
            if option is None and self._decides[place.goal, place.row]:
                state = _Played(self._state_of(place))
                state.partner_rho = rho
                return state
            cumulative, successors = self._outcomes(place, option, rho)
            if rng.random() >= self.tables.discount:
                break
            following = successors[bisect(cumulative, rng.random() * cumulative[-1])]
            place, option = self._after(place, following), None
        return None

    def _outcomes(
        self, place: _Place, option: int | None, rho: float
    ) -> tuple[list[float], list[int]]:
        """The cumulative chances of the states that may follow, over the partner's replies."""
        transitions, (goal, index, memory) = self.tables.transitions, place
        action = transitions.allowed[ACTOR][index].argmax() if option is None else option
        theirs = np.array([memory[self._actor.width :]])
        replies = np.exp(self._partners(rho).log_policy(goal, np.array([index]), theirs)[0])
        ways = transitions.steps(index)
        ways = ways.where(ways.actions[:, ACTOR] == action)
        chances = ways.probability * replies[ways.actions[:, PARTNER]]
        return chances.cumsum().tolist(), ways.states.tolist()

    def _after(self, place: _Place, following: int) -> _Place:
        own, theirs = np.split(np.array(place.memory), [self._actor.width])
        step = place.row, following
        memory = *self._actor.after(own, *step), *self._partner.after(theirs, *step)
        return _Place(place.goal, following, memory)

    def _state_of(self, place: _Place) -> State:
        beliefs = (round(max(belief, LEAST_LOG_BELIEF) / BELIEF_UNIT) for belief in place.memory)
        return (place.goal, *self.tables.transitions.states[place.row].tolist(), *beliefs)

    def _place_of(self, state: State) -> _Place:
        goals, indices, memories = self._locate([state])
        return _Place(goals.item(), indices.item(), tuple(memories[0]))

    def _locate(self, states: Sequence[State]) -> tuple[Ints, Ints, Floats]:
        """The partner's goal, the index of the game's state, and the two memories in one row."""
        seen = 1 + self.tables.transitions.states.shape[1]
        width = seen + self._actor.width + self._partner.width
        known = np.array([len(state) == width and state[0] in self._goals for state in states])
        if known.all():
            given = np.asarray(states, np.int64)
            goals, indices = given[:, 0], self.tables.transitions.index(given[:, 1:seen])
            known = (indices >= 0) & self._decides[goals, indices]
            if known.all():
                return goals, indices, given[:, seen:].astype(float) * BELIEF_UNIT
        unknown = tuple(map(int, states[int(known.argmin())]))
        raise InputError(f"the actor has no decision to make in the state {unknown} of this scene.")

    def _plans_for(self, rho: tuple[float, ...]) -> Callable[[int], Plan]:
        count = len(rho) * len(self._goals) * self._actor.n_plan_states
        within_limit("states x goals x values of rho", count, MAX_VALUES, _ADVICE)
        return self._actor.plans([Motive(value) for value in rho])

    def _plain_effects(self, goal: int) -> Floats:
        """`(2, n_states, n_options)`: for the actor, and for the partner."""
        tables, transitions = self.tables, self.tables.transitions
        if tables.route is None:
            side = actor_side(tables, goal, tables.minds.replace(level=1))
            losses, gains, partner = side.process.features
            return np.array([losses + gains, partner])
        shortened = (
            transitions.by_entry(tables.route[goal]) - tables.route[goal][transitions.successor]
        )
        still = still_policy(tables, PARTNER, goal)
        rewards = [tables.actor_reward[goal], shortened]
        return side_of(tables, ACTOR, goal, still, rewards).process.features
