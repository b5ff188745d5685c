"""Learning the prior from the population, and only as far as its choices can tell.

Each round makes the prior the mean of the posteriors that it led to. Three things keep this from
inventing certainty:

- It stops after a few rounds. Each round multiplies any tilt in the likelihood, however slight, so
  the limit would be a spike wherever the likelihood is nearly flat.
- An actor counts only as far as its choices tell beta from rho. The rest count as the first prior,
  and are read under it: those who can be measured are no fair sample of them.
- Each actor's own prior is learned from the others. Like the predictive distribution of a Dirichlet
  process, it is wide for as long as they are few, and so it counts its own uncertainty.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.inference.axes import Cells, moments, rebinned
from socialtom.inference.decisions import NEARLY_ALL
from socialtom.inference.grids.evidence import Evidence
from socialtom.inference.grids.prior import Family, PopulationPrior
from socialtom.inference.likelihood import LOG2_BETA_GRID
from socialtom.theory.choice import normalise

POOLED_ROUNDS, _LAYERED_ROUNDS = 4, 6
_IMAGINED_ACTORS = 3.0  # drawn from the first prior, so that no value is ever ruled out
_LEAST_MASS = 1e-9  # of a beta that was not read


def learn_pooled(sample: Sequence[Evidence], first: PopulationPrior) -> PopulationPrior:
    """One distribution each of beta, theta and rho, for observers that have no layers."""
    told = [_told(evidence) for evidence in sample]
    axis = sample[0].candidates.rho
    unusual = (first.rho.x[1:] < axis.grid[0]) | (first.rho.x[:-1] > axis.grid[-1])
    unusual &= axis.n_warped > 0
    prior = first.of(first.beta, first.theta, first.rho.mixed())
    for _ in range(POOLED_ROUNDS):
        counts, kinds = np.zeros(len(first.rho.x) - 1), np.zeros(prior.kinds.shape)
        for evidence, weight in zip(sample, told, strict=True):
            rho = rebinned(evidence.posterior(prior)[0], evidence.rho.edges, first.rho.x)
            # A pair that is bounded on one side only would push the prior outward without end.
            likelihood = rho / np.diff(prior.rho.cdf[:, 0]).clip(min=1e-300)
            unbounded = likelihood[:, [0, -1]].max(axis=1) > 0.2 * likelihood.max(axis=1)
            rho[np.ix_(unbounded, unusual)] = 0.0
            counts += np.einsum("p,pr->r", weight[evidence.owner], rho)
            kinds += _scale(prior.kinds * evidence.by_kind(prior), weight).sum(axis=0)
        untold = sum((1 - w[e.owner]).sum() for e, w in zip(sample, told, strict=True))
        actors = sum((1 - weight).sum() for weight in told)
        prior = next_pooled(first, counts, kinds[..., 0], untold, actors, axis.unit)
    return prior


def next_pooled(
    first: PopulationPrior,
    counts: Floats,
    kinds: Floats,
    untold_pairs: float,
    untold_actors: float,
    unit: float,
) -> PopulationPrior:
    """The prior after one round, from posteriors that are summed as far as they are `told_apart`.

    `counts` are of pairs, between the points of `first.rho.x`. `kinds[i, j]` are of actors, with
    beta's distribution i and theta's j. The untold remainders count as the first prior.
    """
    counts = counts + untold_pairs * np.diff(first.rho.mixed().cdf[:, 0])
    kinds = kinds + (_IMAGINED_ACTORS + untold_actors) * first.kinds.sum(axis=2)
    kinds /= kinds.sum()
    return first.of(
        first.beta._replace(weights=kinds.sum(axis=1)),
        first.theta._replace(weights=kinds.sum(axis=0)),
        first.rho.smoothed(counts, unit),
    )


def learn_layers(sample: Sequence[Evidence], first: PopulationPrior) -> PopulationPrior:
    """The share of each kind of actor."""
    pooled = learn_pooled(sample, first)
    start = pooled.of(pooled.beta, pooled.theta, first.rho).with_usual_rho(pooled.rho)
    told = np.concatenate([_told(evidence) for evidence in sample])
    likelihood = np.concatenate([evidence.by_kind(start) for evidence in sample])
    imagined = (_IMAGINED_ACTORS + (1 - told).sum()) * start.kinds
    kinds = np.broadcast_to(start.kinds, likelihood.shape).copy()
    for _ in range(_LAYERED_ROUNDS):  # in place, since with beta unknown it has millions of cells
        kinds *= likelihood
        total = _scale(kinds, told).sum(axis=0)
        np.maximum(np.subtract(total + imagined, kinds, out=kinds), imagined, out=kinds)
    _scale(kinds, told)
    kinds += (1 - told)[:, None, None, None] * start.kinds
    actors = np.concatenate([evidence.decisions.actors for evidence in sample]).tolist()
    whole = (total + imagined) / (total + imagined).sum()
    return replace(start, kinds=whole, left_out=dict(zip(actors, kinds, strict=True)))


def learn_common_beta(sample: Sequence[Evidence], first: PopulationPrior) -> Family | None:
    """One distribution of beta for everyone, if the menus have one price and beta is unknown.

    Each actor's own beta would then stand in for conduct. One who fined heavily would be read as
    noisy, and get a higher rho than one who fined a little. So all are read at the same betas: the
    geometric mean of their own posteriors, which is about as wide as one of those.
    """
    one_price = np.concatenate([evidence.decisions.one_price for evidence in sample])
    if sample[0].candidates.beta or one_price.mean() < NEARLY_ALL:
        return None
    edges, logs = Cells.around(LOG2_BETA_GRID).edges, []
    for evidence in sample:
        own = evidence.posterior(first)[1].sum(axis=2)
        mass = rebinned(own[:, None], evidence.log2_beta.edges[:, None], edges)
        logs.append(np.log(mass.clip(min=_LEAST_MASS)))
    return Family.on(LOG2_BETA_GRID, np.exp(normalise(np.concatenate(logs).mean(axis=0))))


def _scale(weights: Floats, totals: Floats) -> Floats:
    """Scale each actor's `weights` over the kinds to sum to its total, in place."""
    weights *= (totals / np.einsum("aijk->a", weights))[:, None, None, None]
    return weights


def told_apart(log2_beta_sd: Floats, one_price: Bools) -> Floats:
    """How far each actor's choices tell beta from rho, from 0 to 1.

    They do so fully if they hold beta to within a doubling, and not at all if not to within two.
    """
    return (2 - log2_beta_sd).clip(0, 1) * ~one_price


def _told(evidence: Evidence) -> Floats:
    if evidence.candidates.beta:
        return np.ones(len(evidence.decisions.actors))
    weight = np.exp(normalise(evidence.profile() + np.log(np.diff(evidence.log2_beta.edges))))
    sd = moments(weight, evidence.log2_beta.points)[1]
    return told_apart(sd, evidence.decisions.one_price)
