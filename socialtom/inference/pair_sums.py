"""Sums over each pair's rho, under every distribution of rho that the prior entertains.

`scaled[pair, beta, theta, rho]` are likelihoods, in the cells that have `edges[pair, beta]`.
`owner` gives each pair's actor, and an actor's pairs lie together.
"""

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.compiled import inner_kernel, subroutine
from socialtom.inference.prior import Family, write_masses

NEGLIGIBLE = 1e-13


def sum_out(scaled: Floats, edges: Floats, rho: Family, owner: Ints, possible: Bools) -> Floats:
    """`[actor, beta, theta, kind]` log likelihoods: -inf for a mind that is not `possible`."""
    n_kinds = rho.cdf.shape[1]
    out, product = np.zeros((*possible.shape, n_kinds)), np.ones((*possible.shape[1:], n_kinds))
    out[~possible] = -np.inf
    masses = np.empty((edges.shape[2], n_kinds))
    _sum_out(scaled, edges, rho.x, rho.cdf, owner, possible, masses, product, out)
    return out


def spread(
    scaled: Floats, edges: Floats, rho: Family, owner: Ints, minds: Floats, by_theta: bool = False
) -> Floats:
    """`[pair, beta, theta or 0, rho]` posteriors under `minds[actor, beta, theta, kind]`."""
    out = np.zeros(scaled[:, :, : None if by_theta else 1].shape)
    masses, prior = np.empty((edges.shape[2], rho.cdf.shape[1])), np.empty(scaled.shape[3])
    minds = np.ascontiguousarray(minds)
    matters = minds.sum(axis=3) >= NEGLIGIBLE
    _spread(scaled, edges, rho.x, rho.cdf, owner, minds, matters, masses, prior, out)
    return out


@subroutine
def _marginals(likelihood: Floats, masses: Floats, out: Floats) -> None:
    """One pair's likelihood at one beta and theta, averaged under each distribution of rho."""
    for k in range(len(out)):
        out[k] = 0.0
    for r in range(len(likelihood)):
        weight = likelihood[r]
        if weight > 1e-40:
            for k in range(len(out)):
                out[k] += weight * masses[r, k]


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
    marginal, since = masses[-1], 0  # its spare row
    for p in range(n_pairs):
        a, since = owner[p], since + 1
        closes = since == 8 or p + 1 == n_pairs or owner[p + 1] != a  # logs are taken rarely
        for b in range(n_betas):
            ready = False
            for t in range(n_theta):
                if not possible[a, b, t]:
                    continue
                if not ready:
                    write_masses(edges[p, b], x, cdf, masses)
                    ready = True
                _marginals(scaled[p, b, t], masses, marginal)
                for k in range(len(marginal)):
                    product[b, t, k] *= marginal[k]
                for k in range(len(marginal) * closes):
                    out[a, b, t, k] += np.log(product[b, t, k])
                    product[b, t, k] = 1.0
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
    n_pairs, n_betas, n_theta, n_rho = scaled.shape
    marginal = masses[-1]
    for p in range(n_pairs):
        for b in range(n_betas):
            ready = False
            for t in range(n_theta):
                if not matters[owner[p], b, t]:
                    continue
                if not ready:
                    write_masses(edges[p, b], x, cdf, masses)
                    ready = True
                weights, likelihood = minds[owner[p], b, t], scaled[p, b, t]
                _marginals(likelihood, masses, marginal)
                for r in range(n_rho):
                    prior[r] = 0.0
                for k in range(len(marginal)):
                    if weights[k] > NEGLIGIBLE:
                        share = weights[k] / marginal[k]
                        for r in range(n_rho):
                            prior[r] += share * masses[r, k]
                posterior = out[p, b, t % out.shape[2]]
                for r in range(n_rho):
                    posterior[r] += prior[r] * likelihood[r]
