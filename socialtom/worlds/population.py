"""The minds of one run, drawn from a world's distributions."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.files.bounds import MAX_MAGNITUDE
from socialtom.theory.rules import rho_grid
from socialtom.worlds.spread import Distribution, exactly
from socialtom.worlds.world import Mind, World

_NO_MIND = Mind()
_ZERO = exactly(0)


@dataclass(frozen=True)
class Population:
    """Agents are numbered from 0. Ties are directed, and sorted by actor and then by partner."""

    names: list[str]
    groups: list[str]  # empty text for an agent in no group
    theta: Floats
    beta: Floats
    ties: Ints  # (n_ties, 2)
    rho: Floats  # (n_ties,)


def draw_population(world: World, rng: np.random.Generator) -> Population:
    names = _names(world)
    groups = _groups(world, names, rng)
    # An agent's own entry comes before its group's.
    layers = [
        (world.named.get(name, _NO_MIND), world.groups.get(group, _NO_MIND))
        for name, group in zip(names, groups, strict=True)
    ]
    theta = _draw([own.theta or group.theta or _ZERO for own, group in layers], rng, 0, np.inf)
    betas = [own.beta or group.beta or world.beta for own, group in layers]
    beta = _draw(betas, rng, 1 / MAX_MAGNITUDE, np.inf)
    number = {name: index for index, name in enumerate(names)}
    if world.network.ties:
        ties, rho = _listed_ties(world, number)
    else:
        joined = world.network.draw(np.unique(groups, return_inverse=True)[1], rng)
        joined += [
            (number[name], number[target])
            for name, mind in world.named.items()
            for target in mind.toward
            if target in world.named
        ]
        joined += [(number[turn.actor], number[turn.partner]) for turn in world.change.scheduled]
        ties = np.unique(np.vstack([joined, np.fliplr(joined)]), axis=0)
        regard = [_regard(layers[i], names[j], groups[j]) for i, j in ties.tolist()]
        rho = _draw(regard, rng, *rho_grid(world.grids.rho)[[0, -1]])
    return Population(names, groups, theta, beta, ties, rho)


def _names(world: World) -> list[str]:
    """Made-up names are numbers, so that the log says nothing of groups."""
    given = world.network.names or list(world.named)
    width = len(str(world.n_agents - 1))
    taken = {*given, *world.groups}
    made = (f"p{number:0{width}}" for number in range(world.n_agents + len(taken)))
    return [*given, *(name for name in made if name not in taken)][: world.n_agents]


def group_sizes(world: World) -> dict[str, int]:
    """How many of those who are not named each group gets, by largest remainder."""
    n, shares = world.n_agents - len(world.named), [g.share for g in world.groups.values()]
    quota = n * np.array(shares) / np.sum(shares)
    counts = np.floor(quota).astype(int)
    counts[np.argsort(counts - quota, kind="stable")[: n - counts.sum()]] += 1
    return dict(zip(world.groups, counts.tolist(), strict=True))


def _groups(world: World, names: list[str], rng: np.random.Generator) -> list[str]:
    """Those who are not named are dealt out in random order."""
    dealt = [""] * (len(names) - len(world.named))
    if dealt and world.groups:
        counts = list(group_sizes(world).values())
        dealt = rng.permutation(np.repeat(list(world.groups), counts)).tolist()
    return [world.named[name].group or "" if name in world.named else dealt.pop() for name in names]


def _regard(layers: tuple[Mind, Mind], partner: str, group: str) -> Distribution:
    for mind in layers:
        if found := mind.toward.get(partner) or mind.toward.get(group) or mind.rho:
            return found
    return _ZERO


def _listed_ties(world: World, number: dict[str, int]) -> tuple[Ints, Floats]:
    """An agent who names nobody meets those who name it, with rho = 0."""
    scale = world.tie_scale
    rho = {(number[a], number[b]): weight * scale for a, b, weight in world.network.ties}
    actors = {actor for actor, _ in rho}
    rho |= {(partner, actor): 0.0 for actor, partner in rho if partner not in actors}
    ties = sorted(rho)
    return np.array(ties), np.array([rho[tie] for tie in ties])


def _draw(spreads: list[Distribution], rng: np.random.Generator, low: float, high: float) -> Floats:
    """One value from each of `spreads`, in which the same few recur."""
    places = defaultdict(list)
    for place, spread in enumerate(spreads):
        places[id(spread)].append(place)
    drawn = np.empty(len(spreads))
    for where in places.values():
        drawn[where] = spreads[where[0]].draw(rng, len(where), low, high)
    return drawn
