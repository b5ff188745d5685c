"""The minds of one run, drawn from a world's distributions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.worlds.minds import Quantity
from socialtom.worlds.spread import Spread, exactly
from socialtom.worlds.world import World

Who = tuple[str, str]  # an agent's name and its group


@dataclass(frozen=True)
class Population:
    """Agents are numbered from 0. Ties are directed, and sorted by actor."""

    names: list[str]
    groups: list[str]  # empty text for an agent in no group
    by_agent: dict[str, Floats]  # theta, beta, and each other parameter that is not a pair's
    ties: Ints  # (n_ties, 2)
    by_tie: dict[str, Floats]  # rho, and each other parameter of a pair


class MindSource:
    """Draws the parameters of agents and of pairs from a world's spreads."""

    def __init__(self, world: World) -> None:
        self._world, self.quantities = world, world.quantities
        # These have a random stream of their own, so that a resumed run draws them again.
        rng = np.random.default_rng(np.random.SeedSequence(world.seed, spawn_key=(0, 0)))
        self._shared = {
            name: exactly(_draw([*world.spreads(one)], rng, one).item())
            for name, one in self.quantities.items()
            if one.per == "population"
        }

    def of_agents(self, agents: Sequence[Who], rng: np.random.Generator) -> dict[str, Floats]:
        """Each parameter that is an actor's or the population's."""
        return {
            name: _draw([self._spread(one, agent) for agent in agents], rng, one)
            for name, one in self.quantities.items()
            if one.per != "pair"
        }

    def of_pairs(
        self, pairs: Sequence[tuple[Who, Who]], rng: np.random.Generator
    ) -> dict[str, Floats]:
        """Each parameter that is a pair's."""
        return {
            name: _draw([self._toward(one, *pair) for pair in pairs], rng, one)
            for name, one in self.quantities.items()
            if one.per == "pair"
        }

    def of_pair(self, actor: Who, partner: Who, rng: np.random.Generator) -> dict[str, float]:
        """The same draws for one pair, as numbers."""
        return {
            name: float(_sampler(self._toward(one, actor, partner), one.low, one.high)(rng, None))
            for name, one in self.quantities.items()
            if one.per == "pair"
        }

    def states_rho(self, actor: Who, partner: Who) -> bool:
        """Whether the world gives a spread for this pair's rho."""
        rho = self.quantities["rho"]
        return self._toward(rho, actor, partner) is not rho.default

    def _spread(self, quantity: Quantity, agent: Who) -> Spread:
        return self._shared.get(quantity.name) or self._world.spread_for(quantity, *agent)

    def _toward(self, quantity: Quantity, actor: Who, partner: Who) -> Spread:
        if quantity.name != "rho" or quantity.fixed:
            return self._spread(quantity, actor)
        for mind in (self._world.named.get(actor[0]), self._world.groups.get(actor[1])):
            if mind and (
                found := mind.toward.get(partner[0]) or mind.toward.get(partner[1]) or mind.rho
            ):
                return found
        return quantity.default


_sampler = lru_cache(1024)(Spread.sampler)


def draw_population(world: World, rng: np.random.Generator) -> Population:
    names, source = _names(world), MindSource(world)
    groups = _groups(world, names, rng)
    agents = list(zip(names, groups, strict=True))
    by_agent = source.of_agents(agents, rng)
    number = {name: index for index, name in enumerate(names)}
    listed = None
    if world.network.ties:
        ties, listed = _listed_ties(world, number)
    else:
        blocks = np.unique(groups, return_inverse=True)[1]
        joined = [] if world.space else world.network.draw(blocks, rng)
        joined += [
            (number[name], number[target])
            for name, mind in world.named.items()
            for target in mind.toward
            if target in world.named
        ]
        joined += [(number[one.actor], number[one.partner]) for one in world.change.scheduled]
        one_way = np.array(joined, np.int64).reshape(-1, 2)
        ties = np.unique(np.vstack([one_way, np.fliplr(one_way)]), axis=0)
    pairs = [(agents[i], agents[j]) for i, j in zip(*ties.T.tolist(), strict=True)]
    by_tie = source.of_pairs(pairs, rng)
    if "rho" in by_agent:
        by_tie["rho"] = by_agent["rho"][ties[:, 0]]
    elif listed is not None and world.uses_weights:
        by_tie["rho"] = np.where(
            [source.states_rho(*pair) for pair in pairs], by_tie["rho"], listed
        )
    return Population(names, groups, by_agent, ties, by_tie)


def _names(world: World) -> list[str]:
    """Made-up names are numbers, so that the log says nothing of groups."""
    given = world.network.names or list(world.named)
    width = len(str(world.n_agents - 1))
    taken = {*given, *world.groups}
    made = (f"p{number:0{width}}" for number in range(world.n_agents + len(taken)))
    return [*given, *(name for name in made if name not in taken)][: world.n_agents]


def _groups(world: World, names: list[str], rng: np.random.Generator) -> list[str]:
    """Those who are not placed are dealt out in random order."""
    placed = world.placed
    dealt = [""] * (len(names) - len(placed))
    if dealt and world.groups:
        counts = list(world.group_sizes.values())
        dealt = rng.permutation(np.repeat(list(world.groups), counts)).tolist()
    return [placed[name] if name in placed else dealt.pop() for name in names]


def _listed_ties(world: World, number: dict[str, int]) -> tuple[Ints, Floats]:
    """An agent who names nobody meets those who name it, with rho = 0."""
    scale = world.tie_scale
    rho = {(number[a], number[b]): weight * scale for a, b, weight in world.network.ties}
    actors = {actor for actor, _ in rho}
    rho |= {(partner, actor): 0.0 for actor, partner in rho if partner not in actors}
    ties = sorted(rho)
    return np.array(ties), np.array([rho[tie] for tie in ties])


def _draw(spreads: list[Spread], rng: np.random.Generator, quantity: Quantity) -> Floats:
    """One value from each of `spreads`, in which the same few recur."""
    places = defaultdict(list)
    for place, spread in enumerate(spreads):
        places[id(spread)].append(place)
    drawn = np.empty(len(spreads))
    for where in places.values():
        drawn[where] = _sampler(spreads[where[0]], quantity.low, quantity.high)(rng, len(where))
    return drawn
