"""The prior of the population's means and spreads, and draws of them given everyone's unknowns.

On the scale of scores, a mean is Normal(0, 1) and a difference between levels Normal(0, 0.5).
Each sd is half-t with 2 degrees of freedom and a scale of 0.5, and each correlation is uniform
(Huang and Wand, 2013). That prior is an inverse Wishart whose own scales are unknown.
"""

from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.general.approximation import Gaussian
from socialtom.inference.general.hierarchy import Hierarchy, PopulationMoments, Unknowns

_OF_MEAN, _OF_DIFFERENCE, _OF_SPREAD, _DEGREES = 1.0, 0.5, 0.5, 2.0
HYPERPRIORS = {
    "mean": f"Normal(0, {_OF_MEAN:g})",
    "difference": f"Normal(0, {_OF_DIFFERENCE:g})",
    "sd": f"half-t with {_DEGREES:g} degrees of freedom and a scale of {_OF_SPREAD:g}",
}


class Hyperparameters(NamedTuple):
    """All that the actors share, for each chain."""

    population: PopulationMoments
    rates: Floats  # (n, n_effects + n_deviations) one over the scale of each variance
    shared: Floats  # (n, n_shared) the scores of the population's own parameters


class Hyperprior:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy, (effects, _, shared) = hierarchy, hierarchy.parts
        plain = hierarchy.is_mean[effects, None] & np.array(
            [not each for each in hierarchy.between]
        )
        self._free = hierarchy.free_means & hierarchy.learned
        self._of_means = np.where(plain, _OF_MEAN, _OF_DIFFERENCE)[self._free]
        self.of_shared = np.where(hierarchy.is_mean[shared], 1.0, _OF_DIFFERENCE)
        self._n_spreads = sum(hierarchy.sizes[:2]) * hierarchy.learned

    def start(self, n: int) -> Hyperparameters:
        n_effects, n_deviations, n_shared = self._hierarchy.sizes
        sd = _OF_SPREAD if self._hierarchy.learned else 1.0
        population = PopulationMoments(
            np.zeros((n, *self._free.shape)),
            np.tile(np.eye(n_effects) * sd**2, (n, 1, 1)),
            np.full((n, n_deviations), sd),
        )
        rates = np.full((n, n_effects + n_deviations), sd**2)
        return Hyperparameters(population, rates, np.zeros((n, n_shared)))

    def flat(self, now: Hyperparameters) -> Floats:
        """`(n, size)` the free means, the log of each sd, and the population's own parameters."""
        means, covariance, spread = now.population
        sds = np.hstack([np.einsum("ndd->nd", covariance) ** 0.5, spread])[:, : self._n_spreads]
        return np.hstack([means[:, self._free], np.log(sds), now.shared])

    def moved(self, now: Hyperparameters, step: Floats) -> Hyperparameters:
        """After a step in `flat`. Each scale moves with its sd, so the Wishart is as it was."""
        shift, log_stretch, shared = np.split(
            step, np.cumsum([self._free.sum(), self._n_spreads]), axis=1
        )
        if not self._hierarchy.learned:
            return now._replace(shared=now.shared + shared)
        (means, covariance, spread), stretch = now.population, np.exp(log_stretch)
        of_effects, of_pairs = np.split(stretch, [covariance.shape[1]], axis=1)
        means = means.copy()
        means[:, self._free] += shift
        covariance = covariance * of_effects[:, :, None] * of_effects[:, None]
        population = PopulationMoments(means, covariance, spread * of_pairs)
        return Hyperparameters(population, now.rates * stretch**2, now.shared + shared)

    def log_density(self, now: Hyperparameters) -> Floats:
        """`(n,)` as far as `moved` changes it."""
        scaled = np.hstack(
            [now.population.means[:, self._free] / self._of_means, now.shared / self.of_shared]
        )
        of_rates = np.log(now.rates) / 2 - now.rates / _OF_SPREAD**2
        return of_rates.sum(axis=1) - (scaled**2).sum(axis=1) / 2

    def draw(
        self, rng: np.random.Generator, now: Hyperparameters, unknowns: Unknowns
    ) -> Hyperparameters:
        """A Gibbs step for the means, then the spreads, and then their scales."""
        traits, free = self._hierarchy.traits, self._free.ravel()
        n, _, size = unknowns.actors.shape
        precision = np.linalg.inv(now.population.covariance)
        whole = np.einsum("nde,bc->ndbec", precision, traits.T @ traits).reshape(n, len(free), -1)
        pull = (precision @ unknowns.actors.mT @ traits)[:, self._free]
        given = Gaussian.of(
            (whole[:, free][:, :, free] + np.diag(self._of_means**-2))[:, None], pull[:, None]
        )
        means = np.zeros_like(now.population.means)
        means[:, self._free] = given.at(rng.standard_normal(given.centre.shape))[:, 0]

        offsets, scales = unknowns.actors - traits @ means.mT, 2 * _DEGREES * now.rates
        scatter = offsets.mT @ offsets + np.eye(size) * scales[:, :size, None]
        # Bartlett's decomposition of a Wishart matrix, for all chains at once.
        lower = np.tril(rng.standard_normal((n, size, size)), -1)
        degrees = _DEGREES + size - 1 + len(traits) - np.arange(size)
        lower += np.eye(size) * np.sqrt(rng.chisquare(degrees, (n, size)))[:, None]
        root = np.linalg.inv(np.linalg.cholesky(scatter)).mT @ lower
        precision = root @ root.mT
        of_pairs = (unknowns.pairs**2).sum(axis=1) + scales[:, size:]
        of_pairs = rng.chisquare(_DEGREES + unknowns.pairs.shape[1], of_pairs.shape) / of_pairs

        shapes = np.r_[np.full(size, size), np.ones(of_pairs.shape[1])] / 2 + _DEGREES / 2
        diagonal = np.hstack([np.einsum("ndd->nd", precision), of_pairs])
        rates = rng.gamma(shapes, 1 / (_DEGREES * diagonal + _OF_SPREAD**-2))
        population = PopulationMoments._make([means, np.linalg.inv(precision), of_pairs**-0.5])
        return Hyperparameters(population, rates, now.shared)
