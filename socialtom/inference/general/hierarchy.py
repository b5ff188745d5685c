"""Whose each unknown is, and how the unknowns make up a mind.

A parameter's value is its prior's quantile at a normal *score*, so that no bound needs minding. A
*cell* is one pair in one combination of conditions, and its score for a parameter is a sum:

    score[cell] = contrasts[cell] @ actor's effects + pair's deviation
    actor's effects ~ Normal(the means of its type, its type's covariance)
    pair's deviation ~ Normal(0, spread)

An actor has an effect for each contrast that varies within people. The population's means depend on
the contrasts that vary between them, alike in every type. A covariate is one more contrast. A
parameter of the population has only its own contrasts. Beta and the lapse rate differ within people
by one amount for everyone.
With the uniform prior nothing is learned: each score is one standard normal unknown.
"""

from collections.abc import Collection, Sequence
from copy import copy
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.choice.several import turns_of
from socialtom.inference.decisions import Decisions
from socialtom.inference.general.conditions import Conditions, Contrast
from socialtom.inference.model import NOISE
from socialtom.theory.parameter import Parameter

MAX_EFFECTS = 40  # of one actor
FEWEST_OF_A_TYPE = 3  # actors, on average


class Unknowns(NamedTuple):
    """Scores, with a first axis of chains or of draws."""

    actors: Floats  # (n, n_actors, n_effects)
    pairs: Floats  # (n, n_pairs, n_deviations)
    population: Floats  # (n, n_shared)


class PopulationMoments(NamedTuple):
    """The prior of the actors' effects and of the pairs' deviations."""

    means: Floats  # (n, n_effects, n_types + n_traits): each type's, and then what traits add
    covariance: Floats  # (n, n_types, n_effects, n_effects)
    spread: Floats  # (n, n_deviations)
    shares: Floats  # (n, n_types)
    kinds: Ints  # (n, n_actors) the type of each


class ScoreDraws(NamedTuple):
    """With a first axis of draws: the first of every chain, then the second, and so on."""

    unknowns: Unknowns
    population: PopulationMoments

    @classmethod
    def joined(cls, parts: Sequence["ScoreDraws"]) -> "ScoreDraws":
        return cls.of([*map(np.concatenate, zip(*(each.arrays for each in parts), strict=True))])

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> "ScoreDraws":
        """The way back from `arrays`."""
        split = len(Unknowns._fields)
        return cls(Unknowns(*arrays[:split]), PopulationMoments(*arrays[split:]))

    @property
    def arrays(self) -> list[np.ndarray]:
        return [*self.unknowns, *self.population]

    def take(self, rows: Any) -> "ScoreDraws":
        return ScoreDraws.of([each[rows] for each in self.arrays])

    def spaced(self, most: int | None) -> "ScoreDraws":
        """At `most` so many draws, evenly spaced."""
        n = len(self.unknowns.actors)
        return self if (most or n) >= n else self.take(np.linspace(0, n - 1, most or n).astype(int))


class Hierarchy:
    """`parameters` are those that are not fixed, and `varying` names those that may differ."""

    def __init__(
        self,
        parameters: Sequence[Parameter],
        made: Decisions,
        conditions: Conditions,
        varying: Collection[str],
        learned: bool,
        n_types: int = 1,
    ) -> None:
        self.parameters, self.conditions, self.owner = parameters, conditions, made.owner
        self.names, self.first_pair = [each.name for each in parameters], made.first_pair
        self.varying = [name for name in self.names if name in varying and conditions.names]
        shares, decision, _ = made.shares
        self.turn = turns_of(made)  # (n_pairs,) pairs of one turn are independent, given the rest
        keys = np.c_[shares.pair, conditions.codes[decision]]
        cells, cell = np.unique(keys, axis=0, return_inverse=True)
        self.cell, self.pair, self.codes = cell.ravel(), cells[:, 0], cells[:, 1:]
        self.first_cell = np.flatnonzero(np.diff(self.pair, prepend=-1))
        theirs = self.codes[self.first_cell[self.first_pair]]
        within = (self.codes != theirs[self.owner[self.pair]]).any(axis=0)
        split = [
            (tuple(c for c in each if within[c[0]]), tuple(c for c in each if not within[c[0]]))
            for each in conditions.contrasts
        ]
        self.between = list(dict.fromkeys(outer for _, outer in split))
        self.traits = conditions.weights(self.between[1:], theirs)  # (n_actors, n_traits)

        several = len(self.owner) > len(self.first_pair)  # or a pair's parameter is its actor's
        effects: list[tuple[int, Contrast]] = []
        deviations: list[tuple[int, Contrast]] = []
        shared: list[tuple[int, Contrast]] = []
        free = []
        for p, parameter in enumerate(parameters):
            own = split if parameter.name in self.varying else split[:1]
            if parameter.per == "population":
                shared += [(p, each) for each in conditions.contrasts[: len(own)]]
                continue
            if parameter.name in NOISE:
                alike = [bool(inner or (outer and not learned)) for inner, outer in own]
                shared += [(p, each) for each in compress(conditions.contrasts, alike)]
                own = [each for each, is_shared in zip(own, alike, strict=True) if not is_shared]
            if parameter.per == "pair" and (several or not learned):
                deviations.append((p, ()))
            if parameter.per == "actor" or learned:
                for inner in dict.fromkeys(inner for inner, _ in own):
                    effects.append((p, inner))
                    free.append([(inner, outer) in own for outer in self.between])
        if len(effects) > MAX_EFFECTS:
            raise InputError(
                f"by: gives each actor {len(effects)} effects, past the limit of {MAX_EFFECTS}. "
                "Use fewer levels or parameters."
            )
        self.sizes = len(effects), len(deviations), len(shared)
        link = [effect == deviation for effect in effects for deviation in deviations]
        self.link = np.reshape(link, self.sizes[:2]) * 1.0  # where a pair deviates from an effect
        self.learned = learned and bool(effects)
        if n_types > 1 and not (self.learned and len(self.traits) >= FEWEST_OF_A_TYPE * n_types):
            raise InputError(
                f"types: {n_types} need at least {FEWEST_OF_A_TYPE * n_types} actors, who each "
                "have a parameter of their own."
            )
        self.n_types = n_types
        column = np.r_[np.zeros(n_types, int), 1 : len(self.between)]
        self.free_means = np.array(free, bool).reshape(len(effects), len(self.between))[:, column]
        slots = effects + deviations + shared
        self.parameter: Ints = np.array([p for p, _ in slots], np.int64)
        self.contrasts = [contrast for _, contrast in slots]
        self.weights = np.ascontiguousarray(
            conditions.weights(self.contrasts, self.codes)
        )  # [cell, slot]
        self.is_mean = np.array([not contrast for contrast in self.contrasts], bool)

    def only(self, actors: Ints) -> "Hierarchy":
        """The same for some `actors`, in ascending order."""
        some, pairs = copy(self), np.isin(self.owner, actors)
        cells = pairs[self.pair]
        some.owner, some.turn = actors.searchsorted(self.owner[pairs]), self.turn[pairs]
        some.pair, some.traits = (pairs.cumsum() - 1)[self.pair[cells]], self.traits[actors]
        some.cell = (cells.cumsum() - 1)[self.cell[cells[self.cell]]]
        some.codes, some.weights = self.codes[cells], self.weights[cells]
        some.first_pair, some.first_cell = (
            np.flatnonzero(np.diff(each, prepend=-1)) for each in (some.owner, some.pair)
        )
        return some

    @property
    def parts(self) -> tuple[slice, slice, slice]:
        """Where the actor's, the pair's and the population's unknowns are among a cell's slots."""
        first, second, _ = np.cumsum(self.sizes).tolist()
        return slice(first), slice(first, second), slice(second, None)

    def scores(self, unknowns: Unknowns, cells: Ints | slice = slice(None)) -> Floats:
        """`(n, n_parameters, n_cells)`"""
        pair, weights = self.pair[cells], np.ascontiguousarray(self.weights[cells])
        scores = np.zeros((len(unknowns.actors), len(self.parameters), len(pair)))
        actors, pairs, shared = map(np.ascontiguousarray, unknowns)
        _add_slots(actors, pairs, shared, self.owner[pair], pair, self.parameter, weights, scores)
        return scores

    def centres(self, population: PopulationMoments) -> Floats:
        """`(n, n_types, n_actors, n_effects)` the mean of each actor's effects, in each type."""
        means = population.means.mT
        return means[:, : self.n_types, None] + (self.traits @ means[:, self.n_types :])[:, None]

    def values(self, scores: Floats) -> Floats:
        """The parameters at some `scores[:, parameter]`."""
        values = np.empty(scores.shape)
        for p, parameter in enumerate(self.parameters):
            values[:, p] = parameter.prior.at_scores(scores[:, p])
        return values

    def by_pair(self, of_cells: Floats, axis: int = -1) -> Floats:
        return np.add.reduceat(of_cells, self.first_cell, axis=axis)

    def by_actor(self, of_pairs: Floats, axis: int = -1) -> Floats:
        return np.add.reduceat(of_pairs, self.first_pair, axis=axis)

    def first_cells(self, parameter: Parameter) -> Ints:
        """Where the cells of each of those who have their own value of `parameter` begin."""
        firsts = {"pair": self.first_cell, "actor": self.first_cell[self.first_pair]}
        return firsts.get(parameter.per, np.zeros(1, np.int64))

    def owned(self, values: Floats, p: int) -> Floats:
        """`(n, n_owners)` `values[:, p, cell]`, averaged over each owner's cells."""
        if self.names[p] not in self.varying:
            return values[:, p, self.first_cells(self.parameters[p])]
        return self.by_owner(values[:, p], self.parameters[p])

    def by_owner(self, values: Floats, parameter: Parameter) -> Floats:
        """`values[n, cell]`, averaged over the cells of each who has their own `parameter`."""
        first = self.first_cells(parameter)
        return np.add.reduceat(values, first, axis=1) / np.diff(first, append=len(self.pair))

    def in_population(
        self, unknowns: Unknowns, population: PopulationMoments, p: int
    ) -> tuple[Floats, Floats]:
        """`(n, n_types, n_combinations)` the mean and the sd of a parameter's score."""
        conditions, (actors, pairs, shared) = self.conditions, self.parts
        codes = conditions.combinations
        weights = conditions.weights(self.contrasts, codes) * (self.parameter == p)
        traits, own = conditions.weights(self.between[1:], codes), weights[:, actors]
        means = own @ population.means
        alike = (means[..., self.n_types :] * traits).sum(axis=2)
        alike += unknowns.population @ weights[:, shared].T
        variance = np.einsum("cd,ntde,ce->ntc", own, population.covariance, own)
        variance += (population.spread**2 @ weights[:, pairs].T ** 2)[:, None]
        return means[..., : self.n_types].mT + alike[:, None], np.sqrt(variance)


@inner_kernel
def _add_slots(
    actors: Floats,
    pairs: Floats,
    shared: Floats,
    actor: Ints,
    pair: Ints,
    parameter: Ints,
    weights: Floats,
    out: Floats,
) -> None:
    """Add each slot, by its weight in each cell, to that cell's score of its `parameter`."""
    first, second = actors.shape[2], actors.shape[2] + pairs.shape[2]
    for n in range(len(out)):
        for k in range(len(parameter)):
            row = out[n, parameter[k]]
            for c in range(len(pair)):
                if k < first:
                    row[c] += weights[c, k] * actors[n, np.uint64(actor[c]), k]
                elif k < second:
                    row[c] += weights[c, k] * pairs[n, np.uint64(pair[c]), k - first]
                else:
                    row[c] += weights[c, k] * shared[n, k - second]


def of_own_type(each: Floats, kinds: Ints) -> Floats:
    """`(n, n_actors, ...)` from `each[n, type, actor]`, or from `each[n, type, None]`."""
    if each.shape[1] == 1:
        return each[:, 0]
    return each[np.arange(len(kinds))[:, None], kinds, np.arange(kinds.shape[1]) % each.shape[2]]
