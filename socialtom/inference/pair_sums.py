"""Sums over each pair's rho, under every distribution of rho that the prior entertains.

`scaled[pair, beta, theta, rho]` are likelihoods, in the cells that have `edges[pair, beta]`.
`owner` gives each pair's actor, and an actor's pairs lie together.
"""

import numpy as np

from socialtom import lanes
from socialtom.arrays import Bools, Floats, Ints
from socialtom.compiled import inner_kernel, subroutine
from socialtom.elementary import log_of_positive
from socialtom.inference.prior import Family, write_masses
from socialtom.lanes import LANES, add_product, if_greater, load, pad, store, total

NEGLIGIBLE = 1e-13
_PAIRS_IN_A_LOG = 8  # a pair's marginal is at least 1e-25, so the product of this many is safe


def sum_out(scaled: Floats, edges: Floats, rho: Family, owner: Ints, possible: Bools) -> Floats:
    """`[actor, beta, theta, kind]` log likelihoods: -inf for a mind that is not `possible`."""
    cdf = pad(rho.cdf)
    out = np.zeros((*possible.shape, cdf.shape[1]))
    out[~possible] = -np.inf
    work = np.empty((edges.shape[2], cdf.shape[1])), np.ones(out.shape[1:])
    _sum_out(scaled, edges, rho.x, cdf, owner, possible, *work, out)
    return out[..., : rho.cdf.shape[1]]


def spread(
    scaled: Floats, edges: Floats, rho: Family, owner: Ints, minds: Floats, by_theta: bool = False
) -> Floats:
    """`[pair, beta, theta or 0, rho]` posteriors under `minds[actor, beta, theta, kind]`."""
    cdf, n_rho = pad(rho.cdf), edges.shape[2] - 1
    out = np.zeros(scaled[:, :, : None if by_theta else 1, :n_rho].shape)
    weights = np.zeros((*minds.shape[:3], cdf.shape[1]))
    weights[..., : minds.shape[3]] = minds
    work = np.empty((n_rho + 1, cdf.shape[1])), np.empty((n_rho, LANES))
    _spread(scaled, edges, rho.x, cdf, owner, weights, minds.sum(axis=3) >= NEGLIGIBLE, *work, out)
    return out


@subroutine
def _marginals(likelihood: Floats, masses: Floats, run: int) -> Floats:
    """One pair's likelihood at one beta and theta, averaged under one run of the distributions."""
    found = lanes.spread(0.0)
    for r in range(len(masses) - 1):
        found = add_product(found, _counted(likelihood[r]), load(masses, (r, run)))
    return found


@subroutine
def _counted(likelihood: float) -> float:
    """Products that underflow are slow, and these are too small to matter."""
    return if_greater(likelihood, 1e-40, likelihood, 0.0)


@inner_kernel
def _sum_out(
    scaled: Floats,
    edges: Floats,
    x: Floats,
    cdf: Floats,
    owner: Ints,
    possible: Bools,
    masses: Floats,
    product: Floats,
    out: Floats,
) -> None:
    n_pairs, n_betas, n_theta, _ = scaled.shape
    since = 0
    for p in range(n_pairs):
        a, since = owner[p], since + 1
        closes = since == _PAIRS_IN_A_LOG or p + 1 == n_pairs or owner[p + 1] != a
        for b in range(n_betas):
            ready = False
            for t in range(n_theta):
                if not possible[a, b, t]:
                    continue
                if not ready:
                    write_masses(edges[p, b], x, cdf, masses)
                    ready = True
                for run in range(cdf.shape[1] // LANES):
                    so_far = load(product, (b, t, run)) * _marginals(scaled[p, b, t], masses, run)
                    store(product, (b, t, run), lanes.spread(1.0) if closes else so_far)
                    if closes:
                        at = a, b, t, run
                        store(out, at, load(out, at) + log_of_positive(so_far))
        since *= not closes


@inner_kernel
def _spread(
    scaled: Floats,
    edges: Floats,
    x: Floats,
    cdf: Floats,
    owner: Ints,
    minds: Floats,
    matters: Bools,
    masses: Floats,
    prior: Floats,
    out: Floats,
) -> None:
    n_pairs, n_betas, n_theta, _ = scaled.shape
    for p in range(n_pairs):
        for b in range(n_betas):
            ready = False
            for t in range(n_theta):
                if not matters[owner[p], b, t]:
                    continue
                if not ready:
                    write_masses(edges[p, b], x, cdf, masses)
                    ready = True
                likelihood, posterior = scaled[p, b, t], out[p, b, t * (out.shape[2] > 1)]
                for r in range(len(prior)):
                    store(prior, r, lanes.spread(0.0))
                for run in range(cdf.shape[1] // LANES):
                    weights = load(minds, (owner[p], b, t, run))
                    shares = weights / _marginals(likelihood, masses, run)
                    shares = if_greater(weights, NEGLIGIBLE, shares, 0.0)
                    for r in range(len(prior)):
                        store(prior, r, add_product(load(prior, r), shares, load(masses, (r, run))))
                for r in range(len(prior)):
                    posterior[r] += total(load(prior, r)) * likelihood[r]
