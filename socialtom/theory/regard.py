"""Regard within regard: a partner's utility holds its own regard for others.

With P the matrix of rho, 0 where there is no tie, and a damping g, depth d weighs payoffs by

    W = I + P + g P^2 + ... + g^(d-1) P^d

and actor i maximises `(W u)[i]`. So its own payoff counts `W[i, i]`, and its partner's `W[i, j]`.
As d grows, W tends to the fixed point `I + P (I - g P)^-1` if g P has a spectral radius below 1.

`P^k[i, j]` sums the walks of k ties from i to j. They are followed outward from a few actors at a
time, so the work goes with the ties within their reach, and no matrix is ever formed.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom.arrays import Bools, Floats, Ints

LANES = 32  # actors whose walks are followed together, in one vectorised loop
SETTLED = 1e-13  # walks that sum to less than this are not followed further
RUNAWAY = 1e100


class Ties(NamedTuple):
    """Agent i's ties are numbered `start[i]` to `start[i + 1]`, and lead to `partner[tie]`."""

    start: Ints
    partner: Ints

    @classmethod
    def of(cls, n_agents: int, pairs: Ints) -> "Ties":
        """From `(n_ties, 2)` actors and partners, sorted by actor."""
        return cls(np.searchsorted(pairs[:, 0], np.arange(n_agents + 1)), pairs[:, 1].copy())

    def work(self, terms: int) -> float:
        """At most how many times `weigh` crosses a tie."""
        n, degree = len(self.start) - 1, np.diff(self.start)
        actor = np.repeat(np.arange(n), degree)
        crossed, total = np.zeros(n), 0.0
        for term in range(terms):
            crossed = np.minimum(degree + np.bincount(actor, crossed[self.partner], n), len(actor))
            by_lanes = np.minimum(np.add.reduceat(crossed, np.arange(0, n, LANES)), len(actor))
            if term == 30:  # by now any reach that can still grow is everything
                return total + (terms - term) * len(by_lanes) * len(actor)
            total += by_lanes.sum()
        return total


@inner_kernel
def _set_out(first: int, walks: Floats, reached: Ints, marked: Bools) -> int:
    """Start a walk of no ties at each of the agents from `first`; return how many there are."""
    count = min(LANES, len(reached) - first)
    for lane in range(count):
        reached[lane], marked[first + lane] = first + lane, True
        for each in range(LANES):
            walks[first + lane, each] = 1.0 if each == lane else 0.0
    return count


@inner_kernel
def _extend(
    ties: Ties,
    rho: Floats,
    scale: float,
    walks: Floats,
    longer: Floats,
    reached: Ints,
    marked: Bools,
    count: int,
) -> int:
    """Make `walks[agent, lane]` one tie longer. Only the first `count` of `reached` hold any."""
    for k in range(count):
        for lane in range(LANES):
            longer[reached[k], lane] = 0.0
    grown = count
    for k in range(count):
        i = reached[k]
        for tie in range(ties.start[i], ties.start[i + 1]):
            j, weight = ties.partner[tie], scale * rho[tie]
            if not marked[j]:
                reached[grown], marked[j] = j, True
                grown += 1
                for lane in range(LANES):
                    longer[j, lane] = 0.0
            for lane in range(LANES):
                longer[j, lane] += weight * walks[i, lane]
    return grown


@kernel
def weigh(ties: Ties, rho: Floats, terms: int, damping: float) -> tuple[Floats, Floats, float]:
    """`W[i, i]` by agent and `W[i, j]` by tie at the depth `terms`, and the size of the last term.

    That size is below `SETTLED` if the sum has converged, and above `RUNAWAY` if it was given up.
    """
    n = len(ties.start) - 1
    own, other, last = np.ones(n), np.zeros(len(rho)), 0.0
    walks, longer = np.empty((n, LANES)), np.empty((n, LANES))
    reached, marked = np.empty(n, np.int64), np.zeros(n, np.bool_)
    for first in range(0, n, LANES):
        count = lanes = _set_out(first, walks, reached, marked)
        size = 0.0
        for term in range(terms):
            scale = damping if term else 1.0
            count = _extend(ties, rho, scale, walks, longer, reached, marked, count)
            walks, longer = longer, walks
            for lane in range(lanes):
                i = first + lane
                own[i] += walks[i, lane]
                for tie in range(ties.start[i], ties.start[i + 1]):
                    other[tie] += walks[ties.partner[tie], lane]
            size = 0.0
            for k in range(count):
                for lane in range(LANES):
                    size += abs(walks[reached[k], lane])
            if size < SETTLED:
                break
            if size > RUNAWAY:
                return own, other, size
        last = max(last, size)
        for k in range(count):
            marked[reached[k]] = False
    return own, other, last


@kernel
def pull_back(
    ties: Ties, rho: Floats, terms: int, damping: float, by_own: Floats, by_other: Floats
) -> Floats:
    """A function's slope in each rho, from its slopes in the two results of `weigh`."""
    n = len(ties.start) - 1
    slope, counts = np.zeros(len(rho)), np.empty(terms + 1, np.int64)
    walks = np.empty((terms + 1, n, LANES))
    onward, back = np.empty((n, LANES)), np.empty((n, LANES))  # slopes in the walks of two lengths
    reached, marked = np.empty(n, np.int64), np.zeros(n, np.bool_)
    for first in range(0, n, LANES):
        counts[0] = _set_out(first, walks[0], reached, marked)
        for term in range(terms):
            scale = damping if term else 1.0
            counts[term + 1] = _extend(
                ties, rho, scale, walks[term], walks[term + 1], reached, marked, counts[term]
            )
        for k in range(counts[terms]):
            marked[reached[k]] = False
            for lane in range(LANES):
                onward[reached[k], lane] = 0.0
        for term in range(terms - 1, -1, -1):
            for lane in range(counts[0]):
                i = first + lane
                onward[i, lane] += by_own[i]
                for tie in range(ties.start[i], ties.start[i + 1]):
                    onward[ties.partner[tie], lane] += by_other[tie]
            scale = damping if term else 1.0
            for k in range(counts[term]):
                i = reached[k]
                for lane in range(LANES):
                    back[i, lane] = 0.0
                for tie in range(ties.start[i], ties.start[i + 1]):
                    j, weight, total = ties.partner[tie], scale * rho[tie], 0.0
                    for lane in range(LANES):
                        total += walks[term, i, lane] * onward[j, lane]
                        back[i, lane] += weight * onward[j, lane]
                    slope[tie] += scale * total
            onward, back = back, onward
    return slope
