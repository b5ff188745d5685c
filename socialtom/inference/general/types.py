"""Types of people: labels that do not switch, who is of which, and how many there are."""

from itertools import permutations

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.inference.general.fit import by_chain
from socialtom.inference.general.hierarchy import Hierarchy, PopulationMoments, ScoreDraws
from socialtom.inference.general.population import Hyperprior
from socialtom.theory.choice import log_total

_MOST_CLUSTERED, _STARTS = 1500, 4  # draws of actors; starts of EM
_MOST_ROUNDS = 20
_POPULATIONS, _MINDS = 200, 1500  # draws of each, in the forecast of a newcomer
_MOST_WEIGHT = 10.0  # of one population, when an actor is left out


def first_types(hierarchy: Hierarchy, draws: ScoreDraws, rng: np.random.Generator) -> Ints:
    """`(n_chains, n_actors)` from `draws` in which all were of one type.

    Each chain has a clustering of its own, so that R-hat can show if there are several.
    """
    from sklearn.mixture import GaussianMixture

    n_types, kinds = hierarchy.n_types, []
    for own in by_chain(draws.unknowns.actors - hierarchy.centres(draws.population)[:, 0]):
        some = own[-(_MOST_CLUSTERED // own.shape[1] + 1) :]
        flat, seed = some.reshape(-1, some.shape[2]), int(rng.integers(2**31))
        mixture = GaussianMixture(
            n_types, tol=3e-3, reg_covar=1e-3, n_init=_STARTS, random_state=seed
        )
        chances = mixture.fit(flat).predict_proba(flat).reshape(*some.shape[:2], n_types)
        kinds.append(chances.sum(axis=0).argmax(axis=1))
    order = _agreeing(np.array(kinds), n_types)
    return np.take_along_axis(order.argsort(axis=1), np.array(kinds), axis=1)


def _agreeing(kinds: Ints, n_types: int) -> Ints:
    """`(n, n_types)` for each of `kinds[n, actor]`, the old label of each new one.

    Labels are permuted to agree most with the mean memberships, until none changes (Papastamoulis
    and Iliopoulos, 2010). The posterior is the same under any permutation.
    """
    orders, rows = np.array(list(permutations(range(n_types)))), np.arange(len(kinds))[:, None]
    member = (kinds[:, None] == np.arange(n_types)[:, None]).astype(np.float32)
    usual, order = member[-1], np.empty((0, n_types), np.int64)
    for _ in range(_MOST_ROUNDS):
        agreement = (member @ usual.T)[:, orders, np.arange(n_types)].sum(axis=2)
        before, order = order, orders[agreement.argmax(axis=1)]
        if np.array_equal(before, order):
            break
        usual = member[rows, order].mean(axis=0)
    return order


def relabelled(draws: ScoreDraws) -> ScoreDraws:
    """With the same label for the same type in every draw.

    Types are in the order of the mean of their first effect, which is rho in a built-in utility.
    """
    means, covariance, spread, shares, kinds = draws.population
    n, n_types = shares.shape
    if n_types == 1:
        return draws
    order, rows = _agreeing(kinds, n_types), np.arange(n)[:, None]
    order = order[:, np.argsort(means[rows, 0, order].mean(axis=0), kind="stable")]
    population = PopulationMoments(
        np.dstack([means.mT[rows, order].mT, means[:, :, n_types:]]),
        covariance[rows, order],
        spread,
        shares[rows, order],
        order.argsort(axis=1)[rows, kinds].astype(kinds.dtype),
    )
    return draws._replace(population=population)


def _memberships(hierarchy: Hierarchy, draws: ScoreDraws) -> Floats:
    """`(n_actors, n_types)`"""
    return Hyperprior(hierarchy).memberships(draws.population, draws.unknowns.actors).mean(axis=0)


def fewest_members(hierarchy: Hierarchy, draws: ScoreDraws) -> int:
    """The size of the smallest type, if each actor is put in its likeliest."""
    kinds = _memberships(hierarchy, draws).argmax(axis=1)
    return int(np.bincount(kinds, minlength=hierarchy.n_types).min())


def membership_table(hierarchy: Hierarchy, draws: ScoreDraws, actors: list[str]) -> pd.DataFrame:
    """`memberships.csv`"""
    index = pd.MultiIndex.from_product(
        [actors, range(1, hierarchy.n_types + 1)], names=["actor", "type"]
    )
    return pd.DataFrame(
        {"probability": _memberships(hierarchy, draws).ravel()}, index
    ).reset_index()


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
    ratios = np.array(
        [
            log_total(density(many, populations.take([k])) - own, axis=0)[0] - np.log(len(actors))
            for k in range(len(populations.population.shares))
        ]
    )
    # A narrow type may lie between an actor's draws, and then seems far less likely than it is.
    ratios = np.maximum(ratios, log_total(ratios, axis=0) - np.log(_MOST_WEIGHT * len(ratios)))
    return np.log(len(ratios)) - log_total(-ratios, axis=0)[0]
