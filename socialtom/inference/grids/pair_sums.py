"""Sums over each pair's rho, under every distribution of rho that the prior entertains.

`scaled[pair, beta, theta, rho]` are likelihoods, in the cells that have `edges[pair, beta]`.
`owner` gives each pair's actor, and an actor's pairs lie together. Only some of an actor's minds
are worth summing over: `row[actor, beta, theta]` numbers those, and is -1 for the rest.
"""

import numpy as np

from socialtom._kernels import lanes
from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.elementary import log_of_positive
from socialtom._kernels.lanes import (
    LANES,
    add_product,
    any_greater,
    if_greater,
    load,
    pad,
    runs_of,
    store,
    total,
)
from socialtom.arrays import Floats, Ints
from socialtom.inference.grids.prior import Family, write_masses

NEGLIGIBLE = 1e-13
_PAIRS_IN_A_LOG = 8  # a pair's marginal is at least 1e-25, so the product of this many is safe


def sum_out(scaled: Floats, edges: Floats, rho: Family, owner: Ints, row: Ints) -> Floats:
    """`[row, kind]` log likelihoods."""
    cdf = pad(rho.cdf)
    out = runs_of(row.max(initial=-1) + 1, cdf.shape[1], make=np.zeros)
    work = (
        runs_of(edges.shape[2], cdf.shape[1]),
        runs_of(*row.shape[1:], cdf.shape[1], make=np.ones),
    )
    _sum_out(scaled, edges, rho.x, cdf, owner, row, *work, out)
    return out[:, : rho.cdf.shape[1]]


def spread(
    scaled: Floats,
    edges: Floats,
    rho: Family,
    owner: Ints,
    row: Ints,
    minds: Floats,
    by_theta: bool = False,
) -> Floats:
    """`[pair, beta, theta or 0, rho]` posteriors, from each actor's `minds[row, kind]`.

    An actor's `minds` sum to 1 or more.
    """
    cdf, n_rho = pad(rho.cdf), edges.shape[2] - 1
    out = np.zeros(scaled[:, :, : None if by_theta else 1, :n_rho].shape)
    weights = runs_of(len(minds), cdf.shape[1], make=np.zeros)
    weights[:, : minds.shape[1]] = minds
    work = runs_of(n_rho + 1, cdf.shape[1]), runs_of(n_rho, LANES)
    _spread(scaled, edges, rho.x, cdf, owner, row, weights, *work, out)
    out /= np.einsum("pbtr->p", out)[:, None, None, None]
    return out


def over_rho(scaled: Floats, pairs: Ints, at: Ints, weights: Floats) -> Floats:
    """`[k, theta]` the sums of `scaled[pairs[k], at[k]]` under `weights[k, rho]`."""
    padded = runs_of(*weights.shape, make=np.zeros)
    padded[:, : weights.shape[1]] = weights
    out = np.empty((len(pairs), scaled.shape[2]))
    _over_rho(scaled, pairs, at, padded, out)
    return out


def over_theta(scaled: Floats, pairs: Ints, at: Ints, weights: Floats) -> Floats:
    """`[k, rho]` the same under `weights[k, theta]`. The rows come back padded."""
    out = runs_of(len(pairs), scaled.shape[3])
    _over_theta(scaled, pairs, at, weights, out)
    return out


@inner_kernel
def _over_rho(scaled: Floats, pairs: Ints, at: Ints, weights: Floats, out: Floats) -> None:
    for k in range(len(pairs)):
        table = scaled[pairs[k], at[k]]
        for t in range(len(table)):
            found = lanes.spread(0.0)
            for run in range(table.shape[1] // LANES):
                found = add_product(found, load(table, (t, run)), load(weights, (k, run)))
            out[k, t] = total(found)


@inner_kernel
def _over_theta(scaled: Floats, pairs: Ints, at: Ints, weights: Floats, out: Floats) -> None:
    for k in range(len(pairs)):
        table = scaled[pairs[k], at[k]]
        for run in range(table.shape[1] // LANES):
            found = lanes.spread(0.0)
            for t in range(len(table)):
                found = add_product(found, weights[k, t], load(table, (t, run)))
            store(out, (k, run), found)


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
    row: Ints,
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
                if row[a, b, t] < 0:
                    continue
                if not ready:
                    write_masses(edges[p, b], x, cdf, masses)
                    ready = True
                for run in range(cdf.shape[1] // LANES):
                    so_far = load(product, (b, t, run)) * _marginals(scaled[p, b, t], masses, run)
                    store(product, (b, t, run), lanes.spread(1.0) if closes else so_far)
                    if closes:
                        at = row[a, b, t], run
                        store(out, at, load(out, at) + log_of_positive(so_far))
        since *= not closes


@inner_kernel
def _spread(
    scaled: Floats,
    edges: Floats,
    x: Floats,
    cdf: Floats,
    owner: Ints,
    row: Ints,
    minds: Floats,
    masses: Floats,
    prior: Floats,
    out: Floats,
) -> None:
    n_pairs, n_betas, n_theta, _ = scaled.shape
    for p in range(n_pairs):
        for b in range(n_betas):
            ready = False
            for t in range(n_theta):
                mind, likelihood, begun = row[owner[p], b, t], scaled[p, b, t], False
                for run in range(cdf.shape[1] // LANES if mind >= 0 else 0):
                    weights = load(minds, (mind, run))
                    if not any_greater(weights, lanes.spread(NEGLIGIBLE)):
                        continue
                    if not ready:
                        write_masses(edges[p, b], x, cdf, masses)
                        ready = True
                    shares = weights / _marginals(likelihood, masses, run)
                    for r in range(len(prior)):
                        so_far = load(prior, r) if begun else lanes.spread(0.0)
                        store(prior, r, add_product(so_far, shares, load(masses, (r, run))))
                    begun = True
                posterior = out[p, b, t * (out.shape[2] > 1)]
                for r in range(len(prior) if begun else 0):
                    posterior[r] += total(load(prior, r)) * likelihood[r]
