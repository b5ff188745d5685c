"""Searches over a signed, undirected network: its triangles and its factions.

Factions are the partition of Doreian and Mrvar (1996), which leaves the least weight on hostile
ties within groups and warm ties between them. That is the partition with the greatest sum of
weights within groups. Finding it is NP-hard, so this is a local search, which in turn moves single
agents and merges whole groups, from several random starts.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Bools, Floats, Ints

_WORTH_A_MOVE = 1e-9


class Neighbours(NamedTuple):
    """Agent i's neighbours are `other[start[i]:start[i + 1]]`, by way of the pairs in `pair`."""

    start: Ints
    other: Ints
    pair: Ints

    @classmethod
    def of(cls, n_agents: int, pairs: Ints, *, once: bool = False) -> "Neighbours":
        """With `once`, a pair is listed only by its agent of lower degree, which tames hubs."""
        ends, others = pairs.ravel(), pairs[::-1].ravel()
        order = np.argsort(ends, kind="stable")
        if once:
            rank = np.bincount(ends, minlength=n_agents) * n_agents + np.arange(n_agents)
            order = order[(rank[ends] < rank[others])[order]]
        start = np.searchsorted(ends[order], np.arange(n_agents + 1))
        return cls(start, others[order], order % max(pairs.shape[1], 1))


@kernel
def count_triangles(start: Ints, other: Ints, sign: Floats) -> tuple[float, float]:
    """The triangles with no side of sign 0, and those of them whose signs multiply to +1."""
    closing = np.zeros(len(start))
    total = net = 0.0
    for i in range(len(start) - 1):
        for k in range(start[i], start[i + 1]):
            closing[other[k]] = sign[k]
        for k in range(start[i], start[i + 1]):
            for m in range(start[other[k]], start[other[k] + 1]):
                product = sign[k] * sign[m] * closing[other[m]]
                total += abs(product)
                net += product
        for k in range(start[i], start[i + 1]):
            closing[other[k]] = 0.0
    return total, (total + net) / 2


@kernel
def _move_units(
    start: Ints, other: Ints, weight: Floats, unit: Ints, members: Ints, group: Ints, due: Bools
) -> int:
    """Move each unit of agents to the group that is warmest to it, or to the spare group `n + k`.

    `members` lists the agents unit by unit, and k is the unit's first. Returns how many moved.
    A unit is weighed only if k is `due`, as it is again once it or a neighbour has moved.
    """
    n = len(group)
    warmth = np.zeros(2 * n)
    moved = first = 0
    while first < n:
        last = first + 1
        while last < n and unit[members[last]] == unit[members[first]]:
            last += 1
        if not due[members[first]]:
            first = last
            continue
        due[members[first]] = False
        for i in members[first:last]:
            for k in range(start[i], start[i + 1]):
                if unit[other[k]] != unit[i]:
                    warmth[group[other[k]]] += weight[k]
        best = own = group[members[first]]
        most = warmth[own] + _WORTH_A_MOVE
        if most < 0.0:
            best, most = n + members[first], 0.0
        for i in members[first:last]:
            for k in range(start[i], start[i + 1]):
                candidate = group[other[k]]
                if warmth[candidate] > most:
                    best, most = candidate, warmth[candidate]
                warmth[candidate] = 0.0
        if best != own:
            moved += 1
            for i in members[first:last]:
                group[i], due[i] = best, True
                for k in range(start[i], start[i + 1]):
                    due[other[k]] = True
        first = last
    return moved


def _climb(near: Neighbours, weight: Floats, group: Ints, rng: np.random.Generator) -> Ints:
    alone, due = np.arange(len(group)), np.ones(len(group), bool)
    merging = False
    while True:
        group = (np.bincount(group) > 0).cumsum()[group] - 1  # numbered from 0 without gaps
        turn, members = rng.permutation(len(group)), np.empty_like(alone)
        if merging:
            unit, members, due[:] = group.copy(), np.argsort(turn[group]), True
        else:
            unit, members[turn] = alone, alone
        moved = _move_units(near.start, near.other, weight, unit, members, group, due)
        if merging and not moved:
            return group
        merging = not moved


def best_partition(
    near: Neighbours,
    weight: Floats,
    rng: np.random.Generator,
    starts: int,
    hint: Ints | None = None,
) -> Ints:
    """Each agent's group, by the best of `starts` searches and one more from `hint`.

    `weight` is given by pair. Starts alternate between everyone alone and two random halves.
    """
    n = len(near.start) - 1
    weight = weight[near.pair] / max(np.abs(weight).max(initial=0.0), 1e-300)
    owner = np.repeat(np.arange(n), np.diff(near.start))
    begun = [] if hint is None else [hint]
    begun += [rng.integers(2, size=n) if k % 2 else np.arange(n) for k in range(starts)]
    found = [_climb(near, weight, group, rng) for group in begun]
    within = [weight[group[owner] == group[near.other]].sum() for group in found]
    best = found[int(np.argmax(np.round(within, 9)))]
    # Groups are split into their warmly connected parts, which never lowers the weight within.
    bond = (best[owner] == best[near.other]) & (weight > 0)
    return connected_parts(n, owner[bond], near.other[bond])


def connected_parts(n_agents: int, first: Ints, second: Ints) -> Ints:
    """Each agent's connected part, when each of `first` is tied to its `second`."""
    from scipy import sparse

    graph = sparse.csr_matrix((np.ones(len(first)), (first, second)), (n_agents, n_agents))
    return sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)
