"""Steps out of the funnel where an sd is near 0.

There, the actors' effects pin the mean and the sd, which in turn pin the effects. These steps draw
a mean and an sd afresh, and shift and stretch everyone's effect with them (Yu and Meng, 2011).
Each gives its proposal, and the log of its Hastings ratio but for the likelihood.
"""

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.general.approximation import Parabolas
from socialtom.inference.general.gaussian import Gaussian
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws, Unknowns, of_own_type
from socialtom.inference.general.population import Hyperparameters, Hyperprior
from socialtom.inference.general.state import ChainState

_NARROW = 0.25, 2.0  # a quantile of an effect's variance, times what choices say of it, at most

Proposal = tuple[Hyperparameters, Unknowns, Floats]


def rescaled(
    tiers: Hierarchy, now: Hyperparameters, then: Hyperparameters, at: Unknowns
) -> Unknowns:
    """Everyone as many sds from their mean under `then`, as they are `now`."""
    old, new = now.population, then.population
    stretch = np.sqrt(
        np.einsum("ntdd->ntd", new.covariance) / np.einsum("ntdd->ntd", old.covariance)
    )
    actors = tiers.centres(new) + stretch[:, :, None] * (at.actors[:, None] - tiers.centres(old))
    pairs = at.pairs * (new.spread / old.spread)[:, None]
    return Unknowns(of_own_type(actors, old.kinds), pairs, then.shared)


def resplit(tiers: Hierarchy, prior: Hyperprior, now: ChainState) -> Proposal:
    """Of the effects that pairs deviate from, by the regression of those deviations on them.

    Each pair's total stays as it is, and so does the likelihood.
    """
    population, (actors, pairs, shared) = now.hyper.population, now.unknowns
    offsets = actors - of_own_type(tiers.centres(population), population.kinds)
    theirs = (offsets @ tiers.link)[:, tiers.owner]
    mean = theirs.mean(axis=1)
    theirs -= mean[:, None]
    noise = now.rng.standard_normal((2, *mean.shape)) * population.spread
    squares = (theirs**2).sum(axis=1)
    slope = (theirs * pairs).sum(axis=1) / squares + noise[0] / squares**0.5
    shift = pairs.mean(axis=1) + noise[1] / len(tiers.owner) ** 0.5 - slope * mean
    shift, slope = ((each * (slope > -1)) @ tiers.link.T for each in (shift, slope))
    change, stretch = shift[:, None] + slope[:, None] * offsets, np.log1p(slope)
    means = np.zeros(population.means.shape)
    means[..., : tiers.n_types] = shift[..., None]
    then = prior.moved(now.hyper, prior.step(means, stretch[:, None], 0 * mean, 0 * shared))
    gain = prior.log_density(then) - prior.log_density(now.hyper) - stretch.sum(axis=1)
    pairs = pairs - (change @ tiers.link)[:, tiers.owner]
    return then, Unknowns(actors + change, pairs, shared), gain


def narrow_effects(tiers: Hierarchy, parabolas: Parabolas, draws: ScoreDraws) -> Ints:
    """Those that no pair deviates from, and whose sd is often too small for choices to show."""
    variances = draws.population.covariance.diagonal(axis1=2, axis2=3).min(axis=1)
    shown = parabolas.of_effects(tiers)
    narrow = np.quantile(variances, _NARROW[0], axis=0) * shown.mean(axis=0) < _NARROW[1]
    return np.flatnonzero(narrow & ~tiers.link.any(axis=1) & tiers.learned)


def restretched(
    tiers: Hierarchy, prior: Hyperprior, parabolas: Parabolas, now: ChainState, k: int
) -> Proposal:
    """Of effect `k` in each type, from the approximation of the likelihood.

    An sd that is drawn below 0 mirrors the effect, and with it the signs of its correlations.
    """
    population, (actors, pairs, shared) = now.hyper.population, now.unknowns
    (a, v, g), row = tiers.parts, parabolas.curvature[:, k]
    slope = parabolas.pull[:, k] - shared @ row[:, g].T - (pairs * row[:, v]).sum(axis=2)
    slope = tiers.by_actor(slope) - (actors * tiers.by_actor(row[:, a], 0)).sum(axis=2)
    here = np.dstack(
        [population.means[:, k, : tiers.n_types], population.covariance[..., k, k] ** 0.5]
    )
    offsets = (actors - of_own_type(tiers.centres(population), population.kinds))[..., k]
    member = population.kinds[:, None] == np.arange(tiers.n_types)[:, None]
    design = np.stack([member, member * offsets[:, None] / here[..., 1:]], axis=2)
    shown = (design * tiers.by_actor(row[:, k], 0)) @ design.mT
    pull = design @ slope[:, None, :, None] + shown @ here[..., None]
    given = Gaussian.of(shown + np.eye(2), pull[..., 0])
    noise = now.rng.standard_normal(here.shape)
    there = given.at(noise)

    means, logs = np.zeros(population.means.shape), np.zeros(population.covariance.shape[:3])
    means[:, k, : tiers.n_types], signs = (there - here)[..., 0], np.ones(logs.shape)
    logs[..., k], signs[..., k] = (
        np.log(np.abs(there[..., 1]) / here[..., 1]),
        np.sign(there[..., 1]),
    )
    then = prior.moved(now.hyper, prior.step(means, logs, 0 * population.spread, 0 * shared))
    then.population.covariance[:] *= signs[..., None] * signs[:, :, None]
    actors = actors.copy()
    actors[..., k] += np.einsum("ntja,ntj->na", design, there - here)
    gain = (noise**2 - given.noise(here) ** 2).sum(axis=(1, 2)) / 2 - logs.sum(axis=(1, 2))
    gain += prior.log_density(then) - prior.log_density(now.hyper)
    return then, Unknowns(actors, pairs, shared), gain
