"""An errand as an encounter, valued by what the actor has seen (14.22-14.24 with 14.26)."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats
from socialtom.beliefs.errand import Errand
from socialtom.beliefs.search import ACTIONS, TAKE
from socialtom.beliefs.tables import SearchTables
from socialtom.errors import InputError
from socialtom.planning.belief_plan import BeliefPlan
from socialtom.theory.encounter import Encounter, Plan, Reward, State, step_reward
from socialtom.theory.utility import LINEAR

KEPT_PLANS = 4  # one for each rho grid in use


class Moment(NamedTuple):
    """The state of an errand. Worlds count from 0 in the order given; spot A is bit 0 of a set."""

    turn: int
    row: int
    column: int
    world: int  # the true one
    shown: int  # the one that the actor saw before setting out
    seen: int  # the set of spots that it has seen since
    tried: int  # the set of spots at which it has tried in vain to take something


class ErrandEpisode(Encounter):
    """The actor's reward is `own + rho * partner's`, expected under its belief.

    That belief is the world it was shown, allowing for `expected_change`, less the worlds that
    disagree with what it has seen since. It plans to look wherever looking is worth the walk.
    """

    options: tuple[str, ...] = ACTIONS

    def __init__(self, spec: Errand, *, full_knowledge: bool = False) -> None:
        self.spec, self.full_knowledge = spec, full_knowledge
        self._tables = tables = SearchTables(spec)
        self._starts = spec.starts
        self._changes = spec.changes(expected=False)
        self._expected = spec.changes(expected=True)
        self._bit = {spot: 1 << (ord(spot) - ord("A")) for spot in spec.spots}
        self._spot_at = {tables.number[cell]: spot for spot, cell in spec.spots.items()}
        self._views = np.array([self._bit[spot] for spot in tables.in_question], dtype=np.int64)
        paid = [spec.payoffs[thing] for thing in spec.things]
        self._own = np.array([*(payoff.actor for payoff in paid), -1.0])  # then the cost
        self._partners = np.array([*(payoff.partner for payoff in paid), 0.0])
        self._plans = lru_cache(KEPT_PLANS)(self._plan_for)

    def omniscient(self) -> "ErrandEpisode":
        """The same episode and states, valued as if the actor always knew the true world."""
        return ErrandEpisode(self.spec, full_knowledge=True)

    def start(self, rng: np.random.Generator) -> State:
        cell = self._starts[rng.integers(len(self._starts))]
        shown = int(rng.integers(len(self._changes)))
        world = int(rng.choice(len(self._changes), p=self._changes[shown]))
        return (0, *cell, world, shown, self._look(self._tables.number[cell], rng), 0)

    def values(self, states: Sequence[State], rho: Floats) -> Floats:
        return self._plans(tuple(np.asarray(rho, float).tolist()))(states)

    def _plan_for(self, rho: tuple[float, ...]) -> Plan:
        return self.plan(step_reward(LINEAR, {"rho": np.array(rho)}))

    def plan(self, reward: Reward) -> Plan:
        """What a thing pays, and each unit of cost, count as rewards of their own."""
        tables, weights = self._tables, np.ascontiguousarray(reward(self._own, self._partners).T)
        known: dict[State, Floats] = {}

        @cache
        def solved() -> BeliefPlan:
            beliefs = np.eye(tables.n_worlds) if self.full_knowledge else self._expected
            places = tables.entrance(np.arange(len(self._starts)))
            starts = tables.beliefs_at(places[:, None], beliefs)
            return BeliefPlan(tables.hidden, starts, weights, "exact")

        def values(states: Sequence[State]) -> Floats:
            # The turn makes no difference to the values.
            keys = [(0, *state[1:]) for state in states]
            if fresh := [key for key in dict.fromkeys(keys) if key not in known]:
                places, moments = zip(*map(self._read, fresh), strict=True)
                beliefs = np.array([self._belief(moment) for moment in moments])
                nodes = solved().graph.add(tables.beliefs_at(np.array(places), beliefs))
                known.update(zip(fresh, solved().q_values(nodes), strict=True))
            shape = len(keys), len(ACTIONS), len(weights)
            return np.array([known[key] for key in keys]).reshape(shape)

        return values

    def payoffs(self, state: State) -> tuple[Floats, Floats]:
        """Each option's cost, and what taking really brings, whatever the actor thinks."""
        place, now = self._read(state)
        own, partners = -self._tables.costs, np.zeros(len(ACTIONS))
        if (thing := self._tables.takes[place, now.world]) >= 0:
            own[TAKE] += self._own[thing]
            partners[TAKE] = self._partners[thing]
        return own, partners

    def advance(self, state: State, option: int, rng: np.random.Generator) -> State | None:
        tables, (place, now) = self._tables, self._read(state)
        took = option == TAKE and tables.takes[place, now.world] >= 0
        if took or now.turn + 1 >= self.spec.max_moves:
            return None
        tried = now.tried
        if option == TAKE and place in self._spot_at:
            tried |= self._bit[self._spot_at[place]]
        place = tables.moves[place, option]
        seen = now.seen | self._look(place, rng)
        return (now.turn + 1, *tables.cells[place], now.world, now.shown, seen, tried)

    def _look(self, place: int, rng: np.random.Generator) -> int:
        chances = self._tables.sight[:, place]
        return int(self._views[rng.random(chances.size) < chances].sum())

    def _read(self, state: State) -> tuple[int, Moment]:
        """The actor's place and the state's parts. A state from a log may not fit this errand."""
        tables = self._tables
        if len(state) == len(Moment._fields):
            now = Moment(*state)
            place = tables.number.get((now.row, now.column))
            worlds = range(tables.n_worlds)
            if place is not None and now.world in worlds and now.shown in worlds:
                return place, now
        raise InputError(f"{tuple(state)} is not a state of this errand: {Moment._fields}.")

    def _belief(self, now: Moment) -> Floats:
        tables = self._tables
        if self.full_knowledge:
            return (np.arange(tables.n_worlds) == now.world).astype(float)
        contents = tables.contents[self._views & now.seen > 0]
        fits = (contents == contents[:, [now.world]]).all(axis=0)
        for place, spot in self._spot_at.items():
            if now.tried & self._bit[spot]:
                fits &= tables.takes[place] < 0
        if not fits[now.world]:
            raise InputError(f"{now} is not a state of this errand: a try could not have failed.")
        belief = self._expected[now.shown] * fits
        return belief / belief.sum()
