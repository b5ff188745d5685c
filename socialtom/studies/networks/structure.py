"""The shape of a network of regard, with its uncertainty."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.studies.networks.network import UNKNOWN, Network
from socialtom.studies.networks.signed import Neighbours, best_partition, count_triangles

SMALLEST_FACTION = 3
MAX_DRAWS = 100_000
_SHUFFLES = 5
_LARGE = 20_000  # ties, past which one search or one shuffle is like another
_SEARCHED = 10  # draws of a large network with no factions, whose fits differ by about 0.001


@dataclass(frozen=True, eq=False)
class Structure:
    """Statistics of a network. One that is undefined, such as balance without triangles, is NaN.

    Only ties that were shown to help or to hinder have a sign. For balance and factions, the rho
    of any other tie counts as 0.

    reciprocity        the correlation of rho[i, j] with rho[j, i], over pairs tied both ways
    balance            the share of triangles with an even number of hostile sides, where a side
                       has the sign of rho[i, j] + rho[j, i] and a side of 0 is no side
    balance_by_chance  that share if each side were warm with the network's share of warm pairs
    triangles          how many there are
    factions           the groups of three or more, each hostile to another, in the partition that
                       best fits the signs. There are none unless they divide the network: they
                       hold four fifths of the agents who have a signed tie, and leave under half
                       the misfit that shuffled ties do
    faction_fit        the share of all pairs' |rho[i, j] + rho[j, i]| that fits that partition:
                       warm within a group, or hostile between two. If there are 20,000 ties or
                       more and no factions, it hardly varies, and only the first ten draws have it
    faction_fit_by_chance  the mean fit once those sums are shuffled among the pairs. Any sparse
                       network can be cut into groups that fit well, so compare the two
    """

    draws: pd.DataFrame  # a row for each network drawn from the posterior, a column per statistic
    factions: pd.DataFrame  # agent, faction (from 1, largest first; 0 is none), certainty

    @property
    def summary(self) -> pd.DataFrame:
        """The `mean` of each statistic and its central 90% interval, from `low` to `high`."""
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all NaN
            low, high = self.draws.quantile(0.05), self.draws.quantile(0.95)
        return pd.DataFrame({"mean": self.draws.mean(), "low": low, "high": high})

    def __repr__(self) -> str:
        return self.summary.round(3).to_string()

    def _repr_html_(self) -> str:
        return self.summary.round(3).to_html()


def network_structure(source: Any, *, draws: int = 200, seed: int = 0) -> Structure:
    """Reciprocity, balance and factions of an `Inference`, a `Truth` or a DataFrame of ties.

    Parameters
    ----------
    source
        From an `Inference`, each statistic is computed on networks with every tie drawn from its
        own posterior; that leaves out the dependence between ties. Anything else is one network,
        with no uncertainty.
    draws
        How many networks to draw.
    seed
        Of the draws, and of the search for factions.

    Returns
    -------
    Structure
        Its `factions` are those of the posterior means. An agent's `certainty` is the share of
        draws that keep it with the bulk of its faction, or out of all factions.

    Example
    -------
    >>> ties = pd.DataFrame({"actor": [*"abc"], "partner": [*"bca"], "rho": [1, -1, -1]})
    >>> float(network_structure(ties).summary.loc["balance", "mean"])
    1.0
    """
    if not isinstance(draws, int | np.integer) or not 1 <= draws <= MAX_DRAWS:
        raise InputError(f"draws must be a whole number from 1 to {MAX_DRAWS:,}; got {draws}.")
    network, rng = Network.of(source), np.random.default_rng(seed)
    near = Neighbours.of(len(network), network.pairs)
    onward = Neighbours.of(len(network), network.pairs, once=True)
    central, faction = _partition(network, rng)
    rows: list[dict[str, float]] = []
    sample, stayed = [], np.zeros(len(network))
    is_small = len(network.rho) < _LARGE
    for rho in _networks(source, network, draws, rng):
        weight = _weights(network, rho)
        drawn, fit = faction, np.nan
        if is_small or faction.any() or len(rows) < _SEARCHED:
            group = central
            if rho is not network.rho:
                group = best_partition(near, weight, rng, int(is_small), central)
            drawn = _factions(network, weight, group) if faction.any() else faction
            fit = _fit(network, weight, group)
        stayed += _stays(faction, drawn)
        if len(rows) < _SHUFFLES:
            sample.append(rho)
        rows.append(
            {
                "reciprocity": _reciprocity(network, rho),
                **_balance(onward, np.sign(weight)),
                "factions": drawn.max(initial=0),
                "faction_fit": fit,
            }
        )
    factions = {"agent": network.names, "faction": faction, "certainty": stayed / len(rows)}
    table = pd.DataFrame(rows, dtype=float)
    table["faction_fit_by_chance"] = _fit_by_chance(network, sample, rng)
    return Structure(table, pd.DataFrame(factions))


def factions_of(network: Network) -> Ints:
    """Each agent's faction as `network_structure` finds it by default, without drawing networks."""
    return _partition(network, np.random.default_rng(0))[1]


def _partition(network: Network, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each agent's group, and its faction, if the factions among the groups divide the network."""
    weight = _weights(network, network.rho)
    group = _search(network, weight, rng)
    faction = _factions(network, weight, group)
    divided = (
        faction.any()
        and (faction[np.unique(network.pairs[:, weight != 0])] > 0).mean() >= 0.8
        and 2 * (1 - _fit(network, weight, group)) < 1 - _fit_by_chance(network, [network.rho], rng)
    )
    return group, faction if divided else np.zeros_like(faction)


def _search(network: Network, weight: Floats, rng: np.random.Generator) -> Ints:
    """Each agent's group, however small. A small network is searched from more starts."""
    starts = int(np.clip(100_000 // (len(network.rho) + 1), 2, 16))
    return best_partition(Neighbours.of(len(network), network.pairs), weight, rng, starts)


def _fit(network: Network, weight: Floats, group: Ints) -> float:
    first, second = group[network.pairs]
    return _share(np.abs(weight[(first == second) == (weight > 0)]).sum(), np.abs(weight).sum())


def _fit_by_chance(network: Network, sample: list[Floats], rng: np.random.Generator) -> float:
    """Only signed pairs trade places, so that the shuffled network is as sparse as the real one."""
    fits = []
    for rho in islice(cycle(sample), _SHUFFLES if len(network.rho) < _LARGE else 1):
        weight = _weights(network, rho)
        weight[weight != 0] = rng.permutation(weight[weight != 0])
        fits.append(_fit(network, weight, _search(network, weight, rng)))
    return float(np.mean(fits))


def _factions(network: Network, weight: Floats, group: Ints) -> Ints:
    """Groups numbered from 1 by size, and 0 for one that is too small or opposes no other."""
    size = np.bincount(group)
    ends = group[network.pairs[:, weight < 0]]
    opposed = ends[:, (ends[0] != ends[1]) & (size[ends] >= SMALLEST_FACTION).all(axis=0)]
    size[~np.isin(np.arange(len(size)), opposed)] = 0
    rank = np.argsort(np.argsort(-size, kind="stable")) + 1
    return np.where(size > 0, rank, 0)[group]


def _networks(
    source: Any, network: Network, draws: int, rng: np.random.Generator
) -> Iterator[Floats]:
    posterior = None if isinstance(source, pd.DataFrame) else getattr(source, "posterior", None)
    if posterior is None:
        yield network.rho
        return
    below = np.cumsum(posterior[:, :-1], axis=1).T.copy()
    for _ in range(draws):
        yield source.rho[(below <= rng.random(len(posterior))).sum(axis=0, dtype=np.int32)]


def _weights(network: Network, rho: Floats) -> Floats:
    """`rho[i, j] + rho[j, i]` by pair, of signed ties. Opposites cancel only up to rounding."""
    # Where the mean of rho has not the sign of the verdict, no draw of it is used either.
    agrees = network.signed & (network.regard == network.rho)
    weight = network.mutual(np.where(agrees, rho, network.regard))
    return np.where(np.abs(weight) > 1e-12 * np.abs(rho).max(initial=0.0), weight, 0.0)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _reciprocity(network: Network, rho: Floats) -> float:
    both = network.reverse >= 0
    if (both & (network.verdict != UNKNOWN)).sum() < 4:  # one pair alone always gives -1
        return np.nan
    # Each pair is here both ways round, so the two sides have the same mean and variance.
    apart = rho - rho[both].mean()
    varies = np.ptp(rho[both]) > 1e-12 * np.abs(rho[both]).max()
    return _share((apart * apart[network.reverse])[both].sum(), varies * (apart[both] ** 2).sum())


def _balance(onward: Neighbours, sign: Floats) -> dict[str, float]:
    triangles, balanced = count_triangles(onward.start, onward.other, sign[onward.pair])
    warm = _share((sign > 0).sum(), (sign != 0).sum()) if triangles else np.nan
    return {
        "balance": _share(balanced, triangles),
        "balance_by_chance": warm**3 + 3 * warm * (1 - warm) ** 2,
        "triangles": triangles,
    }


def _stays(faction: Ints, drawn: Ints) -> Any:
    """Whether each agent is in the drawn faction that holds most of its own, or in none still."""
    base = len(faction) + 1
    keys, overlap = np.unique((faction * base + drawn)[drawn > 0], return_counts=True)
    own, heir = np.divmod(keys[np.argsort(-overlap, kind="stable")], base)
    own, largest = np.unique(own, return_index=True)
    heirs = np.full(base, -1)
    heirs[own] = heir[largest]
    heirs[0] = 0
    return drawn == heirs[faction]
