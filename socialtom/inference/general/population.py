"""The prior of the population's means and spreads, and draws of them given everyone's unknowns.

On the scale of scores, a mean is Normal(0, 1) and a difference between levels Normal(0, 0.5).
Each sd is half-t with 2 degrees of freedom and a scale of 0.5, and each correlation is uniform
(Huang and Wand, 2013). That prior is an inverse Wishart whose own scales are unknown. Each type has
means and a covariance of its own, and the shares of the types are Dirichlet.
"""

from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.general.conjugate import drawn_covariances, drawn_means
from socialtom.inference.general.gaussian import factorise, inverse
from socialtom.inference.general.hierarchy import (
    Hierarchy,
    PopulationMoments,
    ScoreDraws,
    Unknowns,
    of_own_type,
)
from socialtom.theory.choice import normalise

_OF_MEAN, _OF_DIFFERENCE, _OF_SPREAD, _DEGREES = 1.0, 0.5, 0.5, 2.0
_OF_SHARE = 4.0  # which keeps types from emptying (Frühwirth-Schnatter, 2006)
HYPERPRIORS = {
    "mean": f"Normal(0, {_OF_MEAN:g})",
    "difference": f"Normal(0, {_OF_DIFFERENCE:g})",
    "sd": f"half-t with {_DEGREES:g} degrees of freedom and a scale of {_OF_SPREAD:g}",
    "shares": f"Dirichlet({_OF_SHARE:g})",
}


class Hyperparameters(NamedTuple):
    """All that the actors share, for each chain."""

    population: PopulationMoments
    rates: Floats  # (n, n_types * n_effects + n_deviations) one over the scale of each variance
    shared: Floats  # (n, n_shared) the scores of the population's own parameters


class Hyperprior:
    """`width` multiplies the scales of the means, the differences and the sds."""

    def __init__(self, hierarchy: Hierarchy, width: float = 1.0) -> None:
        self._hierarchy, (effects, _, shared) = hierarchy, hierarchy.parts
        self._free, n_types = hierarchy.free_means & hierarchy.learned, hierarchy.n_types
        plain = hierarchy.is_mean[effects, None] & (np.arange(self._free.shape[1]) < n_types)
        self._of_means = width * np.where(plain, _OF_MEAN, _OF_DIFFERENCE)[self._free]
        self.of_shared = width * np.where(hierarchy.is_mean[shared], 1.0, _OF_DIFFERENCE)
        self._of_spread, self._n_of_types = width * _OF_SPREAD, n_types * hierarchy.sizes[0]
        self._n_spreads = (self._n_of_types + hierarchy.sizes[1]) * hierarchy.learned
        sizes = np.r_[np.full(self._n_of_types, hierarchy.sizes[0]), np.ones(hierarchy.sizes[1])]
        self._shapes = (sizes + _DEGREES) / 2  # of the rates, given the precisions

    def start(self, n: int) -> Hyperparameters:
        tiers = self._hierarchy
        (n_effects, n_deviations, n_shared), sd = tiers.sizes, _OF_SPREAD if tiers.learned else 1.0
        population = PopulationMoments(
            np.zeros((n, *self._free.shape)),
            np.tile(np.eye(n_effects) * sd**2, (n, tiers.n_types, 1, 1)),
            np.full((n, n_deviations), sd),
            np.full((n, tiers.n_types), 1 / tiers.n_types),
            np.zeros((n, len(tiers.traits)), np.int8),
        )
        rates = np.full((n, len(self._shapes)), sd**2)
        return Hyperparameters(population, rates, np.zeros((n, n_shared)))

    def flat(self, now: Hyperparameters) -> Floats:
        """`(n, size)` the free means, the log of each sd, and the population's own parameters."""
        means, covariance, spread = now.population[:3]
        sds = np.hstack([_diagonals(covariance) ** 0.5, spread])[:, : self._n_spreads]
        return np.hstack([means[:, self._free], np.log(sds), now.shared])

    def step(self, means: Floats, of_effects: Floats, of_pairs: Floats, shared: Floats) -> Floats:
        """In `flat`, from the changes in its parts. `of_effects[n, type]` may have one for all."""
        shape = len(means), self._hierarchy.n_types, self._hierarchy.sizes[0]
        of_types = np.broadcast_to(of_effects, shape).reshape(len(means), -1)
        return np.hstack([means[:, self._free], of_types, of_pairs, shared])

    def moved(self, now: Hyperparameters, step: Floats) -> Hyperparameters:
        """After a step in `flat`. Each scale moves with its sd, so the Wishart is as it was."""
        first, population = len(self._of_means), now.population
        shared = now.shared + step[:, first + self._n_spreads :]
        if not self._hierarchy.learned:
            return now._replace(shared=shared)
        stretch, means = np.exp(step[:, first : first + self._n_spreads]), population.means.copy()
        of_effects = stretch[:, : self._n_of_types].reshape(population.covariance.shape[:3])
        means[:, self._free] += step[:, :first]
        population = population._replace(
            means=means,
            covariance=population.covariance * of_effects[..., None] * of_effects[:, :, None],
            spread=population.spread * stretch[:, self._n_of_types :],
        )
        return Hyperparameters(population, now.rates * stretch**2, shared)

    def with_covariance(
        self, now: Hyperparameters, covariance: Floats
    ) -> tuple[Hyperparameters, Floats]:
        """With others of the types; and the log of their densities' ratio, the scales summed out.

        Each scale moves to the same quantile of its distribution given them.
        """
        root = factorise(np.concatenate([now.population.covariance, covariance]))[0]
        n, of_types, size = len(covariance), slice(self._n_of_types), covariance.shape[2]
        given = self._of_rates((root**2).sum(axis=3).reshape(2 * n, -1))
        heights = (_DEGREES + 2 * size) * np.log(_diagonals(root)).sum(axis=1)
        heights -= np.log(given) @ self._shapes[of_types]
        rates, population = now.rates.copy(), now.population._replace(covariance=covariance)
        rates[:, of_types] *= given[:n] / given[n:]
        return Hyperparameters(population, rates, now.shared), heights[n:] - heights[:n]

    def log_density(self, now: Hyperparameters) -> Floats:
        """`(n,)` as far as `moved` changes it."""
        of_rates = np.log(now.rates) / 2 - now.rates / self._of_spread**2
        return of_rates.sum(axis=1) + self._of_centres(now.population, now.shared)

    def log_prior(self, draws: ScoreDraws) -> Floats:
        """`(n,)` of the population in each draw, as far as it depends on both that and `width`."""
        population = draws.population
        found = self._of_centres(population, draws.unknowns.population)
        if self._hierarchy.learned:
            diagonal = _diagonals(inverse(population.covariance))
            found -= np.log(self._of_rates(diagonal, population.spread**-2)) @ self._shapes
        return found

    def sample(self, rng: np.random.Generator, n: int) -> ScoreDraws:
        """Populations from the prior, each with its own actors and pairs."""
        tiers, (population, rates, shared) = self._hierarchy, self.start(n)
        if tiers.learned:
            means, rates = population.means, rng.gamma(0.5, self._of_spread**2, rates.shape)
            means[:, self._free] = rng.normal(0, self._of_means, (n, len(self._of_means)))
            nobody = np.zeros(population.shares.shape)
            spreads = self._spreads(rng, rates, np.zeros(population.covariance.shape), nobody)
            population = PopulationMoments(
                means, spreads[0], spreads[2], _shares(rng, nobody), population.kinds
            )
        shared = rng.normal(0, self.of_shared, shared.shape)
        return self.newcomers(rng, ScoreDraws(Unknowns(shared, shared, shared), population))

    def newcomers(self, rng: np.random.Generator, draws: ScoreDraws) -> ScoreDraws:
        """The same populations, each with new actors and pairs drawn from it."""
        tiers, population = self._hierarchy, draws.population
        n, n_actors = len(population.means), len(tiers.traits)
        kinds = picked(population.shares[:, None], rng.random((n, n_actors))).astype(np.int8)
        noise = rng.standard_normal((n, 1, n_actors, tiers.sizes[0]))
        actors = tiers.centres(population) + noise @ np.linalg.cholesky(population.covariance).mT
        pairs = rng.standard_normal((n, len(tiers.owner), tiers.sizes[1]))
        pairs *= population.spread[:, None]
        unknowns = Unknowns(of_own_type(actors, kinds), pairs, draws.unknowns.population)
        return ScoreDraws(unknowns, population._replace(kinds=kinds))

    def log_heights(self, population: PopulationMoments, actors: Floats) -> Floats:
        """`(n, n_actors, n_types)` each type's share times its density, up to a constant."""
        root, factor = factorise(population.covariance)
        standard = (actors[:, None] - self._hierarchy.centres(population)) @ root
        heights = population.shares / factor.diagonal(axis1=2, axis2=3).prod(axis=2)
        return np.log(heights)[:, None] - np.einsum("ntad,ntad->nat", standard, standard) / 2

    def memberships(self, population: PopulationMoments, actors: Floats) -> Floats:
        """`(n, n_actors, n_types)` the chance of each type, given the `actors`' effects."""
        return np.exp(normalise(self.log_heights(population, actors)))

    def draw(
        self, rng: np.random.Generator, now: Hyperparameters, unknowns: Unknowns
    ) -> Hyperparameters:
        """A Gibbs step for the means, the spreads, their scales and the shares. Types stay."""
        tiers, population, actors = self._hierarchy, now.population, unknowns.actors
        given = population.covariance, population.kinds, tiers.traits, actors
        means, scatter, counts = drawn_means(rng, self._free, self._of_means, *given)
        covariance, diagonal, spread = self._spreads(
            rng, now.rates, scatter, counts, unknowns.pairs
        )
        rates = self._rates(rng, diagonal, spread)
        shares = _shares(rng, counts) if tiers.n_types > 1 else population.shares
        population = PopulationMoments(means, covariance, spread, shares, population.kinds)
        return Hyperparameters(population, rates, now.shared)

    def design(self, population: PopulationMoments) -> tuple[Floats, Floats]:
        """`[n, type, actor]` who is of which; and `[n, actor, column]` the weights of the means."""
        tiers, kinds = self._hierarchy, population.kinds
        member = 1.0 * (kinds[:, None] == np.arange(tiers.n_types)[:, None])
        traits = np.broadcast_to(tiers.traits, (len(kinds), *tiers.traits.shape))
        return member, np.concatenate([member.mT, traits], axis=2)

    def centres_with_slopes(
        self, population: PopulationMoments, shared: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The log density of the means and the `shared` scores, and its slopes in each."""
        slopes = np.zeros(population.means.shape)
        slopes[:, self._free] = -population.means[:, self._free] / self._of_means**2
        return self._of_centres(population, shared), slopes, -shared / self.of_shared**2

    def roots_with_slopes(self, root: Floats) -> tuple[Floats, Floats]:
        """The same of some covariances' lower Cholesky factors, `[n, which, row, column]`.

        Their diagonals are taken in logs, and the scales are summed out.
        """
        size, diagonal = root.shape[-1], np.einsum("nkdd->nkd", root)
        factor, shape = np.linalg.inv(root), (_DEGREES + size) / 2
        rates = _DEGREES * (factor**2).sum(axis=2) + self._of_spread**-2
        powers = 1 - _DEGREES - size - np.arange(size)
        slopes = (factor.mT @ factor * (2 * shape * _DEGREES / rates)[:, :, None]) @ factor.mT
        own = np.einsum("nkdd->nkd", slopes)
        own[:] = own * diagonal + powers
        return (powers * np.log(diagonal) - shape * np.log(rates)).sum(axis=(1, 2)), slopes

    def with_new_rates(self, rng: np.random.Generator, now: Hyperparameters) -> Hyperparameters:
        """A Gibbs step for the scales alone."""
        diagonal = _diagonals(inverse(now.population.covariance))
        return now._replace(rates=self._rates(rng, diagonal, now.population.spread))

    def _rates(self, rng: np.random.Generator, diagonal: Floats, spread: Floats) -> Floats:
        rates = self._of_rates(diagonal, spread**-2)
        return rng.standard_gamma(self._shapes, rates.shape) / rates

    def _of_centres(self, population: PopulationMoments, shared: Floats) -> Floats:
        of_means = ((population.means[:, self._free] / self._of_means) ** 2).sum(axis=1)
        return -(of_means + ((shared / self.of_shared) ** 2).sum(axis=1)) / 2

    def _of_rates(self, *precisions: Floats) -> Floats:
        return _DEGREES * np.hstack(precisions) + self._of_spread**-2

    def _spreads(
        self,
        rng: np.random.Generator,
        rates: Floats,
        scatter: Floats,
        counts: Floats,
        pairs: Floats | None = None,
    ) -> tuple[Floats, Floats, Floats]:
        """The covariances, the diagonals of their inverses, and the spreads of the pairs."""
        scales, n_pairs = 2 * _DEGREES * rates, 0
        degrees, of_pairs = _DEGREES + scatter.shape[2] - 1 + counts, scales[:, self._n_of_types :]
        covariance, diagonal = drawn_covariances(rng, scatter, scales, degrees)
        if pairs is not None:
            of_pairs, n_pairs = of_pairs + np.einsum("npq,npq->nq", pairs, pairs), pairs.shape[1]
        spread = np.sqrt(of_pairs / rng.chisquare(_DEGREES + n_pairs, of_pairs.shape))
        return covariance, diagonal, spread


def picked(chances: Floats, even: Floats) -> Ints:
    """Places drawn with `chances[..., place]`, from numbers that are `even` between 0 and 1."""
    return (chances.cumsum(axis=-1)[..., :-1] < even[..., None]).sum(axis=-1)


def _shares(rng: np.random.Generator, counts: Floats) -> Floats:
    shares = rng.standard_gamma(_OF_SHARE + counts)
    return shares / shares.sum(axis=1, keepdims=True)


def _diagonals(matrices: Floats) -> Floats:
    return matrices.diagonal(axis1=2, axis2=3).reshape(len(matrices), -1)
