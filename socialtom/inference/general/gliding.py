"""Hamiltonian steps of the whole posterior, for a population that the other steps move slowly.

That happens where many parameters are each weakly shown for each actor, as in short repeated games.
So the coordinates are not centred: an actor's effects are `centre + root @ u`, where `root` is the
Cholesky factor of the covariance, and a pair's deviation is `spread * e`. Types stay as they are.

Slopes are finite differences, unless the utility is linear in its parameters. An error in them
costs only time, since a glide is accepted by the true density. The mass is the curvature at which
slopes would vary as they do in earlier draws.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.general.approximation import matched
from socialtom.inference.general.hierarchy import (
    PopulationMoments,
    ScoreDraws,
    Unknowns,
    of_own_type,
)
from socialtom.inference.general.parts import Parts
from socialtom.inference.general.population import Hyperparameters, Hyperprior
from socialtom.inference.general.state import ChainState
from socialtom.inference.mixing import CHAINS

#: `[chain, block, coordinate]` each: of all that is shared, of the actors, and of the pairs.
Place: TypeAlias = Sequence[Floats]

_ACCEPTED = 0.75  # the share that the size of a leap is tuned toward
_LEAPS = 4, 160  # in a glide, at least and at most
_FAR = 30.0  # a glide that reaches it in any coordinate has diverged
_STUDIED = 400  # draws that the mass is fitted to


class Gliding:
    def __init__(self, parts: Parts, prior: Hyperprior) -> None:
        self._parts, self._prior, self._tiers = parts, prior, parts.hierarchy
        self._lower = np.tri(self._tiers.sizes[0], dtype=bool)
        self._leap, self._reach, self._n_glides = 0.1, 1.0, 0
        self._roots: Place = ()  # of the inverse of the mass

    @property
    def n_leaps(self) -> int:
        return int(np.clip(self._reach / self._leap, *_LEAPS))

    def learn(self, draws: ScoreDraws) -> None:
        """Fit the mass, and how far to go."""
        draws = draws.spaced(_STUDIED)
        places = self._place(draws.population, draws.unknowns)
        batches = np.array_split(np.arange(len(places[0])), len(places[0]) // CHAINS)
        found = (
            self._at([each[rows] for each in places], draws.take(rows).population)[1]
            for rows in batches
        )
        slopes = map(np.concatenate, zip(*found, strict=True))
        self._roots = [_root(*both) for both in zip(slopes, places, strict=True)]
        white = np.linalg.solve(self._roots[0][0], places[0][:, 0].T)
        self._reach = 2 * float(np.sqrt(np.linalg.eigvalsh(np.cov(white))[-1]))

    def move(self, now: ChainState) -> None:
        """The size of a leap goes on being tuned, by ever less."""
        rng, population = now.rng, now.hyper.population
        place = self._place(population, now.unknowns)
        momentum: Place = [rng.standard_normal(each.shape) for each in place]
        leap = self._leap * rng.uniform(0.7, 1.1, (CHAINS, 1, 1))
        height, slopes = self._at(place, population)
        gain = _energy(momentum) - height - now.fit.sum(axis=1)
        with np.errstate(all="ignore"):
            for _ in range(rng.integers(self.n_leaps // 2, self.n_leaps + 1)):
                momentum = self._pushed(momentum, slopes, leap / 2)
                moves = map(_times, self._roots, momentum)
                place = [one + leap * move for one, move in zip(place, moves, strict=True)]
                lost = ~(np.hstack([abs(one).reshape(CHAINS, -1) for one in place]) < _FAR).all(1)
                for one in place:
                    one[lost], gain[lost] = 0.0, -np.inf
                height, slopes = self._at(place, population)
                momentum = self._pushed(momentum, slopes, leap / 2)
            population, unknowns, _ = self._state(place, population)
            fit = self._parts.log_likelihood(unknowns)
            gain += height + fit.sum(axis=1) - _energy(momentum)
        hyper = Hyperparameters(population, now.hyper.rates, unknowns.population)
        chance = now.take(gain, hyper, unknowns, fit)
        now.hyper = self._prior.with_new_rates(rng, now.hyper)
        self._n_glides += 1
        self._leap *= np.exp(2 * (chance.mean() - _ACCEPTED) / (self._n_glides + 1) ** 0.6)

    def _pushed(self, momentum: Place, slopes: Place, time: Floats) -> Place:
        pushes = (_times(root.mT, slope) for root, slope in zip(self._roots, slopes, strict=True))
        return [each + time * push for each, push in zip(momentum, pushes, strict=True)]

    def _place(self, population: PopulationMoments, at: Unknowns) -> Place:
        tiers, root = self._tiers, np.linalg.cholesky(population.covariance)
        offsets = at.actors[:, None] - tiers.centres(population)
        actors = of_own_type(offsets @ np.linalg.inv(root).mT, population.kinds)
        diagonal = np.einsum("ntdd->ntd", root)
        diagonal[:] = np.log(diagonal)
        shared = self._flat(population.means, root, np.log(population.spread), at.population)
        return shared, actors, at.pairs / population.spread[:, None]

    def _flat(self, means: Floats, root: np.ndarray, spread: Floats, shared: Floats) -> Floats:
        lower = root[..., self._lower].reshape(len(root), -1)
        return np.hstack([means[:, self._tiers.free_means], lower, spread, shared])[:, None]

    def _state(
        self, place: Place, like: PopulationMoments
    ) -> tuple[PopulationMoments, Unknowns, Floats]:
        """The way back from `_place`, and the roots of the covariances."""
        tiers, (flat, actors, pairs) = self._tiers, place
        sizes = tiers.free_means.sum(), tiers.n_types * self._lower.sum(), tiers.sizes[1]
        free, lower, spread, shared = np.split(flat[:, 0], np.cumsum(sizes), axis=1)
        means, root = np.zeros(like.means.shape), np.zeros(like.covariance.shape)
        means[:, tiers.free_means], root[..., self._lower] = (
            free,
            lower.reshape(*root.shape[:2], -1),
        )
        diagonal = np.einsum("ntdd->ntd", root)
        diagonal[:] = np.exp(diagonal)
        population = like._replace(means=means, covariance=root @ root.mT, spread=np.exp(spread))
        actors = of_own_type(tiers.centres(population) + actors[:, None] @ root.mT, like.kinds)
        return population, Unknowns(actors, pairs * population.spread[:, None], shared), root

    def _at(self, place: Place, like: PopulationMoments) -> tuple[Floats, Place]:
        """The log of the prior's density, and the slopes of that of the posterior."""
        prior, (_, u, e) = self._prior, place
        population, at, root = self._state(place, like)
        of_actors, of_pairs, of_shared = self._parts.slopes(at)
        member, design = prior.design(population)
        height, of_centres, of_own = prior.centres_with_slopes(population, at.population)
        of_types, of_root = prior.roots_with_slopes(root)
        of_spreads, of_spread = prior.roots_with_slopes(population.spread[..., None, None])
        height += of_types + of_spreads - _energy([u, e])
        by_choices = (of_actors.mT[:, None] * member[:, :, None]) @ u[:, None]
        np.einsum("ntdd->ntd", by_choices)[:] *= np.einsum("ntdd->ntd", root)
        shared = self._flat(
            of_centres + of_actors.mT @ design,
            of_root + by_choices,
            of_spread[..., 0, 0] + (of_pairs * at.pairs).sum(axis=1),
            of_own + of_shared,
        )
        own = of_own_type(of_actors[:, None] @ root, like.kinds)
        return height, (shared, own - u, of_pairs * population.spread[:, None] - e)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("kde,nke->nkd", matrices, vectors)


def _energy(parts: Place) -> Floats:
    return np.sum([(each**2).sum(axis=(1, 2)) for each in parts], axis=0) / 2


def _root(slopes: Floats, places: Floats) -> Floats:
    """`[block, coordinate, coordinate]`. Few draws leave it near what each shows alone."""
    alone = (slopes.std(axis=0) + 1e-9) / (places.std(axis=0) + 1e-9)
    guess = alone[..., None] * np.eye(places.shape[2])
    return np.linalg.cholesky(
        np.linalg.inv(matched(slopes, places, guess, places.shape[2]) + 1e-6 * guess)
    )
