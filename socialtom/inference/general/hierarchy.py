"""Whose each unknown is, and how the unknowns make up a mind.

A parameter's value is its prior's quantile at a normal *score*, so that no bound needs minding. A
*cell* is one pair in one combination of conditions, and its score for a parameter is a sum:

    score[cell] = contrasts[cell] @ actor's effects + pair's deviation
    actor's effects ~ Normal(the population's means, its covariance)
    pair's deviation ~ Normal(0, spread)

An actor has an effect for each contrast that varies within people. The population's means depend on
the contrasts that vary between them. A parameter of the population has only its own contrasts.
Beta and the lapse rate differ within people by one amount for everyone.
With the uniform prior nothing is learned: each score is one standard normal unknown.
"""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.choice.several import turns_of
from socialtom.inference.decisions import Decisions
from socialtom.inference.general.conditions import Conditions, Contrast
from socialtom.inference.model import NOISE
from socialtom.theory.parameter import Parameter

MAX_EFFECTS = 40  # of one actor


class Unknowns(NamedTuple):
    """Scores, with a first axis of chains or of draws."""

    actors: Floats  # (n, n_actors, n_effects)
    pairs: Floats  # (n, n_pairs, n_deviations)
    population: Floats  # (n, n_shared)


class PopulationMoments(NamedTuple):
    """The prior of the actors' effects and of the pairs' deviations."""

    means: Floats  # (n, n_effects, n_between)
    covariance: Floats  # (n, n_effects, n_effects)
    spread: Floats  # (n, n_deviations)


class Hierarchy:
    """`parameters` are those that are not fixed, and `varying` names those that may differ."""

    def __init__(
        self,
        parameters: Sequence[Parameter],
        made: Decisions,
        conditions: Conditions,
        varying: Collection[str],
        learned: bool,
    ) -> None:
        self.parameters, self.conditions, self.owner = parameters, conditions, made.owner
        self.names, self.first_pair = [each.name for each in parameters], made.first_pair
        self.varying = [name for name in self.names if name in varying and conditions.columns]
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
        self.traits = conditions.weights(self.between, theirs)  # (n_actors, n_between)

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
        self.learned = learned and bool(effects)
        self.free_means = np.array(free, bool).reshape(len(effects), len(self.between))
        slots = effects + deviations + shared
        self.parameter: Ints = np.array([p for p, _ in slots], np.int64)
        self.contrasts = [contrast for _, contrast in slots]
        self.weights = conditions.weights(self.contrasts, self.codes)  # (n_cells, n_slots)
        self.is_mean = np.array([not contrast for contrast in self.contrasts], bool)

    @property
    def parts(self) -> tuple[slice, slice, slice]:
        """Where the actor's, the pair's and the population's unknowns are among a cell's slots."""
        first, second, _ = np.cumsum(self.sizes).tolist()
        return slice(first), slice(first, second), slice(second, None)

    def scores(self, unknowns: Unknowns, cells: Ints | slice = slice(None)) -> Floats:
        """`(n, n_parameters, n_cells)`"""
        pair, weights = self.pair[cells], self.weights[cells]
        actor, n = self.owner[pair], len(unknowns.actors)
        slots = [
            *(each[:, actor] for each in unknowns.actors.transpose(2, 0, 1)),
            *(each[:, pair] for each in unknowns.pairs.transpose(2, 0, 1)),
            *unknowns.population.T[..., None],
        ]
        scores = np.zeros((n, len(self.parameters), len(pair)))
        for k, slot in enumerate(slots):
            scores[:, self.parameter[k]] += slot if self.is_mean[k] else slot * weights[:, k]
        return scores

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
        """`(n, n_combinations)` the mean and the sd of a parameter's score in each condition."""
        conditions, (actors, pairs, shared) = self.conditions, self.parts
        codes = conditions.combinations
        weights = conditions.weights(self.contrasts, codes) * (self.parameter == p)
        traits, own = conditions.weights(self.between, codes), weights[:, actors]
        mean = np.einsum("cd,ndb,cb->nc", own, population.means, traits)
        mean += np.einsum("cg,ng->nc", weights[:, shared], unknowns.population)
        variance = np.einsum("cd,nde,ce->nc", own, population.covariance, own)
        variance += np.einsum("cq,nq->nc", weights[:, pairs], population.spread**2)
        return mean, np.sqrt(variance)
