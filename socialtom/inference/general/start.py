"""Where the chains start: near the mode of everyone's unknowns, under the first prior."""

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.general.approximation import Conditional, Parabolas, shared_given
from socialtom.inference.general.hierarchy import Unknowns
from socialtom.inference.general.parts import Parts
from socialtom.inference.general.population import Hyperparameters, Hyperprior
from socialtom.inference.mixing import CHAINS

_CLIMBS, _STRIDES = 12, np.array([0.0, 0.25, 1.0, 3.0])  # toward the mode: one for each chain
_SEARCHED, _SEARCH_SD, _OF_START = 96, 1.3, (1.0, 0.25)  # minds; their scores' sd; prior variances


def near_the_mode(parts: Parts, prior: Hyperprior, rng: np.random.Generator) -> Unknowns:
    hyper = prior.start(CHAINS)
    unknowns = _search(parts, rng, hyper.shared)
    for _ in range(_CLIMBS):
        unknowns = _climb(parts, prior, hyper._replace(shared=unknowns.population), unknowns)
    return unknowns


def _search(parts: Parts, rng: np.random.Generator, shared: Floats) -> Unknowns:
    """Each actor, and then each pair, at the best of many minds from a wide prior.

    From the middle of the prior, one who keeps everything is soonest explained by a beta near 0.
    Rho no longer matters there, so neither a climb nor a chain finds the way back.
    """
    tiers = parts.hierarchy
    counts = len(tiers.first_pair), len(tiers.owner)
    now = [*(np.zeros((CHAINS, counts[k], tiers.sizes[k])) for k in range(2)), shared]
    for level in range(1 if tiers.turn.any() else 2):
        means = tiers.is_mean[tiers.parts[level]]
        if not means.any():
            continue
        tried, heights = _SEARCH_SD * rng.standard_normal((_SEARCHED, len(means))) * means, []
        tried[0] = 0.0
        for some in np.split(tried, _SEARCHED // CHAINS):
            now[level] = np.broadcast_to(some[:, None], now[level].shape)
            fit = parts.log_likelihood(Unknowns(*now))
            fit = fit if level else parts.by_actor(fit)
            heights.append(fit - (some**2).sum(axis=1, keepdims=True) / (2 * _OF_START[level]))
        now[level] = np.tile(tried[np.vstack(heights).argmax(axis=0)], (CHAINS, 1, 1))
    return Unknowns(*now)


def _climb(parts: Parts, prior: Hyperprior, hyper: Hyperparameters, now: Unknowns) -> Unknowns:
    """A Gauss-Newton step toward the mode. Each chain tries a stride; all take the best."""
    tiers, stay = parts.hierarchy, 1 - _STRIDES[:, None, None]
    scores = tiers.scores(Unknowns(*(each[:1] for each in now)))
    parabolas = Parabolas.around(tiers, parts.chances, scores)
    given = Conditional(tiers, parabolas, hyper.population, hyper.shared)
    tried = given.unknowns(*(stay * each for each in given.noise(now)))
    of_actors, of_pairs = given.log_prior(tried)
    fit = parts.by_actor(parts.log_likelihood(tried))
    best = (of_actors + tiers.by_actor(of_pairs) + fit).argmax(axis=0)
    actors, pairs = (
        np.take_along_axis(each, which[None, :, None], axis=0).repeat(CHAINS, axis=0)
        for each, which in [(tried.actors, best), (tried.pairs, best[tiers.owner])]
    )
    now = Unknowns(actors, pairs, now.population)
    if not tiers.sizes[2]:
        return now
    shared = shared_given(tiers, parabolas, now, prior.of_shared)
    hyper = hyper._replace(shared=shared.at(stay * shared.noise(now.population[:, None]))[:, 0])
    fit = parts.log_likelihood(now._replace(population=hyper.shared)).sum(axis=1)
    return now._replace(
        population=hyper.shared[[(fit + prior.log_density(hyper)).argmax()] * CHAINS]
    )
