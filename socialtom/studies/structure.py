"""The shape of a network of regard, with its uncertainty."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.studies.network import Network
from socialtom.studies.signed import Neighbours, best_partition, count_triangles
from socialtom.studies.statistics import pearson

SMALLEST_FACTION = 3
MAX_DRAWS = 100_000
_SHUFFLES = 5


@dataclass(frozen=True, eq=False)
class Structure:
    """Statistics of a network. One that is undefined, such as balance without triangles, is NaN.

    reciprocity        the correlation of rho[i, j] with rho[j, i], over pairs tied both ways
    balance            the share of triangles with an even number of hostile sides, where a side
                       has the sign of rho[i, j] + rho[j, i] and a side of 0 is no side
    balance_by_chance  that share if each side were warm with the network's share of warm pairs
    triangles          how many there are
    factions           the groups of three or more in the partition that best fits the signs
    faction_fit        the share of all pairs' |rho[i, j] + rho[j, i]| that fits that partition:
                       warm within a group, or hostile between two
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

    From an `Inference`, each statistic is computed on `draws` networks, with every tie drawn from
    its own posterior; that leaves out the dependence between ties. The `factions` are those of the
    posterior means, and an agent's `certainty` is the share of draws that keep it with the bulk of
    its faction, or out of all factions. Anything else is one network, with no uncertainty.
    """
    if not isinstance(draws, int | np.integer) or not 1 <= draws <= MAX_DRAWS:
        raise InputError(f"draws must be a whole number from 1 to {MAX_DRAWS:,}; got {draws}.")
    network, rng = Network.of(source), np.random.default_rng(seed)
    near = Neighbours.of(len(network), network.pairs)
    onward = Neighbours.of(len(network), network.pairs, once=True)
    central = _search(network, _weights(network, network.rho), rng)
    faction = _number_factions(central)
    rows: list[dict[str, float]] = []
    sample, stayed = [], np.zeros(len(network))
    for rho in _networks(source, network, draws, rng):
        weight = _weights(network, rho)
        group = central if rho is network.rho else best_partition(near, weight, rng, 1, central)
        drawn = _number_factions(group)
        stayed += _stays(faction, drawn)
        if len(rows) < _SHUFFLES:
            sample.append(rho)
        rows.append(
            {
                "reciprocity": _reciprocity(network, rho),
                **_balance(onward, np.sign(weight)),
                "factions": drawn.max(initial=0),
                "faction_fit": _fit(network, weight, group),
            }
        )
    factions = {"agent": network.names, "faction": faction, "certainty": stayed / len(rows)}
    table = pd.DataFrame(rows, dtype=float)
    table["faction_fit_by_chance"] = _fit_by_chance(network, sample, rng)
    return Structure(table, pd.DataFrame(factions))


def plain_factions(network: Network, smallest: float, most: int) -> Ints:
    """Each agent's faction if at `most` this many plainly divide the network; otherwise all 0.

    They must each hold the share `smallest` of the agents and together four fifths, be tied to
    one another, and leave at most half as much misfit as shuffled ties do.
    """
    rng, weight = np.random.default_rng(0), _weights(network, network.rho)
    group = _search(network, weight, rng)
    faction = _number_factions(group, max(SMALLEST_FACTION, smallest * len(network)))
    first, second = faction[network.pairs]
    plain = (
        ((first > 0) & (second > 0) & (first != second)).any()
        and faction.max() <= most
        and (faction > 0).mean() >= 0.8
        and 2 * (1 - _fit(network, weight, group)) < 1 - _fit_by_chance(network, [network.rho], rng)
    )
    return faction if plain else np.zeros_like(faction)


def _search(network: Network, weight: Floats, rng: np.random.Generator) -> Ints:
    """Each agent's group, however small. A small network is searched from more starts."""
    starts = int(np.clip(100_000 // (len(network.rho) + 1), 2, 16))
    return best_partition(Neighbours.of(len(network), network.pairs), weight, rng, starts)


def _fit(network: Network, weight: Floats, group: Ints) -> float:
    first, second = group[network.pairs]
    return _share(np.abs(weight[(first == second) == (weight > 0)]).sum(), np.abs(weight).sum())


def _fit_by_chance(network: Network, sample: list[Floats], rng: np.random.Generator) -> float:
    count = _SHUFFLES if len(network.rho) < 20_000 else 1  # one large shuffle is like another
    shuffled = [rng.permutation(_weights(network, rho)) for rho in islice(cycle(sample), count)]
    return float(np.mean([_fit(network, w, _search(network, w, rng)) for w in shuffled]))


def _number_factions(group: Ints, smallest: float = SMALLEST_FACTION) -> Ints:
    """Groups numbered from 1 by size, and 0 for those too small to be a faction."""
    size = np.bincount(group)
    rank = np.argsort(np.argsort(-size, kind="stable")) + 1
    return np.where(size >= smallest, rank, 0)[group]


def _networks(
    source: Any, network: Network, draws: int, rng: np.random.Generator
) -> Iterator[Floats]:
    posterior = None if isinstance(source, pd.DataFrame) else getattr(source, "posterior", None)
    if posterior is None:
        yield network.rho
        return
    below = np.cumsum(posterior, axis=1)[:, :-1]
    for _ in range(draws):
        yield source.rho[(below <= rng.random((len(below), 1))).sum(axis=1)]


def _weights(network: Network, rho: Floats) -> Floats:
    """`rho[i, j] + rho[j, i]` by pair. Opposite points of a grid cancel only up to rounding."""
    weight = network.mutual(rho)
    return np.where(np.abs(weight) > 1e-12 * np.abs(rho).max(initial=0.0), weight, 0.0)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan


def _reciprocity(network: Network, rho: Floats) -> float:
    both = network.reverse >= 0
    if both.sum() < 4:  # one pair alone always gives -1
        return np.nan
    return float(pearson(rho[both], rho[network.reverse[both]]))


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
