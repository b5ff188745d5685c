"""Types of people: labels that do not switch, who is of which, and how many there are."""

from itertools import permutations

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.inference.general.hierarchy import Hierarchy, PopulationMoments, ScoreDraws
from socialtom.inference.general.population import Hyperprior
from socialtom.theory.choice import log_total

_MOST_CLUSTERED, _STARTS = 3000, 4  # draws of actors; starts of EM
_MOST_ROUNDS = 20
_POPULATIONS, _MINDS = 100, 400  # draws of each, in the forecast of a newcomer


def first_types(hierarchy: Hierarchy, draws: ScoreDraws, rng: np.random.Generator) -> Ints:
    """`(n_actors,)` where the chains start, from `draws` in which all were of one type."""
    from sklearn.mixture import GaussianMixture

    own = draws.unknowns.actors - hierarchy.centres(draws.population)[:, 0]
    own = own[rng.permutation(len(own))[: _MOST_CLUSTERED // own.shape[1] + 1]]
    flat = own.reshape(-1, own.shape[2]).astype(float)
    seed = int(rng.integers(2**31))
    mixture = GaussianMixture(
        hierarchy.n_types, reg_covar=1e-3, tol=1e-2, n_init=_STARTS, random_state=seed
    )
    return mixture.fit(flat).predict_proba(flat).reshape(*own.shape[:2], -1).sum(axis=0).argmax(1)


def relabelled(draws: ScoreDraws) -> ScoreDraws:
    """With the same label for the same type in every draw, and the largest type first.

    Each draw's labels are permuted to agree most with the mean memberships, until none changes
    (Papastamoulis and Iliopoulos, 2010). The posterior is the same under any permutation.
    """
    means, covariance, spread, shares, kinds = draws.population
    n, n_types = shares.shape
    if n_types == 1:
        return draws
    orders, rows = np.array(list(permutations(range(n_types)))), np.arange(n)[:, None]
    member = (kinds[:, None] == np.arange(n_types)[:, None]).astype(np.float32)
    usual, order = member[-1], np.empty((0, n_types), np.int64)
    for _ in range(_MOST_ROUNDS):
        agreement = (member @ usual.T)[:, orders, np.arange(n_types)].sum(axis=2)
        before, order = order, orders[agreement.argmax(axis=1)]
        if np.array_equal(before, order):
            break
        usual = member[rows, order].mean(axis=0)
    order = order[:, np.argsort(-shares[rows, order].mean(axis=0), kind="stable")]
    population = PopulationMoments(
        np.dstack([means.mT[rows, order].mT, means[:, :, n_types:]]),
        covariance[rows, order],
        spread,
        shares[rows, order],
        order.argsort(axis=1)[rows, kinds].astype(kinds.dtype),
    )
    return draws._replace(population=population)


def membership_table(hierarchy: Hierarchy, draws: ScoreDraws, actors: list[str]) -> pd.DataFrame:
    """`memberships.csv`"""
    chances = Hyperprior(hierarchy).memberships(draws.population, draws.unknowns.actors)
    index = pd.MultiIndex.from_product(
        [actors, range(1, hierarchy.n_types + 1)], names=["actor", "type"]
    )
    return pd.DataFrame({"probability": chances.mean(axis=0).ravel()}, index).reset_index()


def gains_for_newcomers(
    plain: tuple[Hierarchy, ScoreDraws], typed: tuple[Hierarchy, ScoreDraws]
) -> Floats:
    """`(n_actors,)` how much better each one's choices are forecast from the others', with types.

    It is a difference in log probability, with each actor left out in turn. No likelihood is
    needed: the chance of an actor's choices under any population, over its forecast with one
    type, is the mean over the `plain` draws of that population's density over their own.
    """
    (one, minds), (many, populations) = plain, typed
    minds, populations = minds.spaced(_MINDS), populations.spaced(_POPULATIONS)
    actors = minds.unknowns.actors.astype(float)

    def density(tiers: Hierarchy, of: ScoreDraws) -> Floats:
        return log_total(Hyperprior(tiers).log_heights(of.population, actors))[..., 0]

    own = density(one, minds)
    ratios = [
        log_total(density(many, populations.take([k])) - own, axis=0)[0]
        for k in range(len(populations.population.shares))
    ]
    return np.log(len(ratios) / len(actors)) - log_total(-np.array(ratios), axis=0)[0]
