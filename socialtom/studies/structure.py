"""The shape of a network of regard, with its uncertainty, and conduct in public and in private."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.logs.log import SCHEMA, Log
from socialtom.studies.network import Network
from socialtom.studies.signed import Neighbours, best_partition, count_triangles
from socialtom.studies.statistics import pearson

SMALLEST_FACTION = 3
MAX_DRAWS = 100_000
_Z_90 = 1.6448536269514722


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
    central = find_groups(network, seed)
    faction = number_factions(central)
    rows, stayed = [], np.zeros(len(network))
    for rho in _networks(source, network, draws, rng):
        weight = _weights(network, rho)
        group = central if rho is network.rho else best_partition(near, weight, rng, 1, central)
        drawn = number_factions(group)
        stayed += _stays(faction, drawn)
        fitting = (group[network.pairs[0]] == group[network.pairs[1]]) == (weight > 0)
        rows.append(
            {
                "reciprocity": _reciprocity(network, rho),
                **_balance(onward, np.sign(weight)),
                "factions": drawn.max(initial=0),
                "faction_fit": _share(np.abs(weight[fitting]).sum(), np.abs(weight).sum()),
            }
        )
    factions = {"agent": network.names, "faction": faction, "certainty": stayed / len(rows)}
    return Structure(pd.DataFrame(rows, dtype=float), pd.DataFrame(factions))


def find_groups(network: Network, seed: int = 0) -> Ints:
    """Each agent's group, however small, in the partition that best fits the signs."""
    near = Neighbours.of(len(network), network.pairs)
    starts = int(np.clip(200_000 // (len(network.rho) + 1), 2, 40))
    return best_partition(near, _weights(network, network.rho), np.random.default_rng(seed), starts)


def number_factions(group: Ints) -> Ints:
    """Groups numbered from 1 by size, and 0 for those too small to be a faction."""
    size = np.bincount(group)
    rank = np.argsort(np.argsort(-size, kind="stable")) + 1
    return np.where(size >= SMALLEST_FACTION, rank, 0)[group]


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
    return float(pearson(rho[both], rho[network.reverse[both]], np.ones(both.sum())))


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


def conduct_gaps(log: Log) -> pd.DataFrame:
    """How much kinder each actor is in public than in private, the surest wide gaps first.

    This describes behaviour, and assumes no model. The kindness of a choice is where it puts the
    partner's payoff between the worst on offer (0) and the best (1). A choice is public if the
    actor knew of a witness, or thought one more likely than not. The two are compared within each
    pair, weighted by `n_public * n_private / n`, so that meeting friends in public and enemies in
    private makes no gap. Actors who met no partner in both ways are left out.

    The columns are `agent, n_public, n_private, public, private, gap, gap_low, gap_high`. The 90%
    interval is normal, and its variance includes one imagined choice of the greatest variance, so
    that a few identical choices are not taken for certainty.
    """
    cell = ["actor", "partner", "seen"]
    chunks = chain([SCHEMA.empty_table()], log.chunks())
    sums = pd.concat([_kindness(chunk).groupby(cell).sum() for chunk in chunks])
    sums = sums.groupby(level=cell).sum()
    sums["scatter"] = sums["squares"] - sums["kindness"] ** 2 / sums["n"]
    is_seen = sums.index.get_level_values("seen").to_numpy(bool)
    seen, unseen = (sums[side].droplevel("seen") for side in (is_seen, ~is_seen))
    seen, unseen = seen.align(unseen, join="inner", axis=0)
    weight = seen["n"] * unseen["n"] / (seen["n"] + unseen["n"])
    by_pair = {
        "n_public": seen["n"],
        "n_private": unseen["n"],
        "public": weight * seen["kindness"] / seen["n"],
        "private": weight * unseen["kindness"] / unseen["n"],
        "weight": weight,
        "scatter": seen["scatter"] + unseen["scatter"],
        "freedom": seen["n"] + unseen["n"] - 2,
    }
    table = pd.DataFrame(by_pair).groupby(level="actor").sum()
    weight, scatter, freedom = (table.pop(name) for name in ("weight", "scatter", "freedom"))
    table[["public", "private"]] = table[["public", "private"]].div(weight, axis=0)
    table["gap"] = gap = table["public"] - table["private"]
    margin = _Z_90 * np.sqrt((scatter + 0.25) / (freedom + 1) / weight)
    table["gap_low"], table["gap_high"] = (gap - margin).clip(-1, 1), (gap + margin).clip(-1, 1)
    order = np.argsort((margin - gap.abs()).to_numpy(), kind="stable")
    return table.iloc[order].rename_axis("agent").reset_index()


def _kindness(chunk: pa.Table) -> pd.DataFrame:
    """A row for each decision whose options differ for the partner."""
    payoffs = pc.list_flatten(chunk["partner_payoff"]).to_numpy()
    count = pc.list_value_length(chunk["partner_payoff"]).to_numpy().astype(np.int64)
    first = count.cumsum() - count
    worst, best = np.minimum.reduceat(payoffs, first), np.maximum.reduceat(payoffs, first)
    spread = np.where(best > worst, best - worst, np.nan)
    kindness = (payoffs[first + chunk["chosen"].to_numpy()] - worst) / spread
    unseen = np.ones(len(chunk))
    chances = chunk["chances"].combine_chunks()
    np.multiply.at(unseen, pc.list_parent_indices(chances), 1 - chances.flatten().to_numpy())
    witnessed = pc.list_value_length(chunk["witnesses"]).fill_null(0).to_numpy() > 0
    seen = np.where(chunk["chances"].is_null().to_numpy(), witnessed, unseen < 0.5)
    table = chunk.select(["actor", "partner"]).to_pandas()
    return table.assign(seen=seen, n=1, kindness=kindness, squares=kindness**2).dropna()
