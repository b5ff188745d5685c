"""From likelihoods to posteriors, when an actor's pairs share its kind, its theta and its beta.

    p(kind, beta, theta, rho[:]) ~ p(kind, beta, theta) * product over pairs j of
                                   p(rho[j] | kind) * L[j](beta, theta, rho[j])

Each actor has its own grid of beta and, at each beta, its own grids of theta and of each pair's
rho. So a posterior is resolved even where it is a thin ridge, as when one menu is repeated and
only a product of beta and rho shows.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.compiled import inner_kernel, kernel
from socialtom.inference.axes import Moments
from socialtom.inference.decisions import Decisions
from socialtom.inference.likelihood import Candidates, Likelihood
from socialtom.inference.prior import PopulationPrior, write_masses
from socialtom.theory.choice import log_total, normalise
from socialtom.theory.posterior import Posterior

_MOST_PASSES = 8
_MATTERS = 0.02  # the grids at a beta are laid again only if it has this much of the posterior
_NEGLIGIBLE = 1e-13


class Evidence:
    """Each pair's likelihood over beta, theta and rho. Beta is held as its `doubling`."""

    course: Floats | None = None  # where minds change, the mean of each decision's pair after it

    def __init__(self, decisions: Decisions, candidates: Candidates) -> None:
        self.likelihood, self.candidates = Likelihood(decisions, candidates), candidates
        self.decisions, self.owner = decisions, decisions.owner
        doubling, theta, rho = (axis.first() for axis in candidates.axes)
        n_actors, n_pairs, n_betas = len(decisions.actors), len(self.owner), len(doubling.points)
        self.doubling = doubling.repeated(n_actors)
        self.theta = theta.repeated(n_actors, n_betas)
        self.rho = rho.repeated(n_pairs, n_betas)
        # The likelihood is `scaled * exp(shift)`, and the largest along rho of `scaled` is 1.
        self.shift = np.zeros((n_pairs, n_betas, len(theta.points)))
        self.scaled = np.ones((*self.shift.shape, len(rho.points)))
        self._possible = np.ones(self.theta.points.shape, bool)

    @classmethod
    def of(cls, candidates: Candidates, prior: PopulationPrior, decisions: Decisions) -> "Evidence":
        return cls(decisions, candidates).weigh(prior)

    @property
    def beta(self) -> Floats:
        """`(n_actors, n_betas)`"""
        return self.candidates.beta_at(self.doubling.points)

    def weigh(self, prior: PopulationPrior) -> Self:
        """Read the decisions, and again on new grids for as long as a posterior is unresolved."""
        pooled, unsettled = prior.pooled(), np.ones(len(self.theta.points), bool)
        for number in range(1, _MOST_PASSES + 1):
            self._fill(unsettled)
            joint = self._log_joint(pooled)[..., 0]
            if number == _MOST_PASSES or not (unsettled := self._lay_grids(pooled, joint)).any():
                break
        self._possible = normalise(joint, axis=(1, 2)) > np.log(_NEGLIGIBLE)
        return self

    def set(self, pairs: Ints, at: int | slice, log_likelihood: Floats) -> None:
        """Store some pairs' log likelihood for the beta numbered `at`."""
        top = log_likelihood.max(axis=-1, keepdims=True)
        self.shift[pairs, at], self.scaled[pairs, at] = top[..., 0], np.exp(log_likelihood - top)

    def log_evidence(self, prior: PopulationPrior) -> Floats:
        """`(n_actors,)` the log probability of each actor's choices."""
        return log_total(self._log_joint(prior), axis=(1, 2, 3)).ravel()

    def posterior(self, prior: PopulationPrior, by_theta: bool = False) -> tuple[Floats, Floats]:
        """Each pair's `(n_betas, n_rho)` probabilities, and each actor's `(n_betas, n_theta)`.

        With `by_theta`, a pair's are `(n_betas, n_theta, n_rho)`.
        """
        minds = np.exp(normalise(self._log_joint(prior), axis=(1, 2, 3)))
        minds /= minds.sum(axis=(1, 2, 3), keepdims=True)
        rho = self._spread(prior, minds, by_theta)
        rho /= rho.sum(axis=(1, 2, 3), keepdims=True)
        return rho if by_theta else rho[:, :, 0], minds.sum(axis=3)

    def joint(self, prior: PopulationPrior, pair: int) -> Posterior:
        """One pair's posterior, with its actor's theta and beta if they are unknown."""
        mass, actor = self.posterior(prior, by_theta=True)[0][pair], self.owner[pair]
        grids = self.beta[actor, :, None, None], self.theta.points[actor, :, :, None]
        values = np.broadcast_arrays(*grids, self.rho.points[pair, :, None])
        axes = zip(("beta", "theta", "rho"), self.candidates.axes, values, strict=True)
        unknown = {name: each[mass > 0] for name, axis, each in axes if len(axis) > 1}
        return Posterior(unknown, np.log(mass[mass > 0]), "grid", continuous=frozenset(unknown))

    def draws(self, prior: PopulationPrior, n: int) -> Floats:
        """`(n, 3, n_pairs)` beta, theta and rho at even quantiles of each pair's posterior."""
        mass, pair = self.posterior(prior, by_theta=True)[0], np.arange(len(self.owner))
        cumulative = mass.reshape(len(pair), -1).cumsum(axis=1)
        picked = np.array([each.searchsorted((np.arange(n) + 0.5) / n) for each in cumulative]).T
        b, t, r = np.unravel_index(picked, mass.shape[1:])
        theta, rho = self.theta.points[self.owner, b, t], self.rho.points[pair, b, r]
        return np.stack([self.beta[self.owner, b], theta, rho], axis=1)

    def by_kind(self, prior: PopulationPrior) -> Floats:
        """`(n_actors, *prior.kinds.shape)` the likelihood of each kind, up to a factor."""
        beta, theta = prior.beta.masses(self.doubling.edges), prior.theta.masses(self.theta.edges)
        likely = np.exp(normalise(self._by_rho_kind(prior), axis=(1, 2, 3)))
        return np.einsum("abi,abjk->aijk", beta, np.einsum("abtj,abtk->abjk", theta, likely))

    def beta_prior(self, prior: PopulationPrior) -> Floats:
        """`(n_actors, n_betas)` the prior mass that each beta stands for."""
        return prior.pooled().beta.masses(self.doubling.edges)[..., 0]

    def profile(self) -> Floats:
        """`(n_actors, n_betas)` the log likelihood of each beta, with the best theta and rhos."""
        return np.add.reduceat(self.shift, self.decisions.first_pair).max(axis=2)

    def unfolding(self) -> Iterator[Self]:
        """Itself, on the same grids, at the start and after each of `decisions.rounds()`."""
        decisions, likelihood = self.decisions, self.likelihood
        self.shift[:], self.scaled[:], self._possible[:] = 0.0, 1.0, True
        so_far, actor = np.zeros_like(self.scaled), self.owner[decisions.pair]
        betas = [column[actor] for column in self.beta.T]
        gains = [likelihood.gains(each, np.arange(len(decisions))) for each in betas]
        yield self
        for rows in decisions.rounds():
            pairs, apart = decisions.pair[rows], np.arange(len(rows))
            for at, each in enumerate(betas):
                grids = self.theta.points[self.owner[pairs], at], self.rho.points[pairs, at]
                so_far[pairs, at] += likelihood.summed(each, gains[at], rows, apart, *grids)
            self.set(pairs, slice(None), so_far[pairs])
            yield self

    def _fill(self, actors: Bools) -> None:
        pair, likelihood = self.decisions.pair, self.likelihood
        pairs, rows = np.flatnonzero(actors[self.owner]), np.flatnonzero(actors[self.owner[pair]])
        group = np.searchsorted(pairs, pair[rows])
        for at, betas in enumerate(self.beta.T):
            beta = betas[self.owner[pair]]
            grids = self.theta.points[self.owner[pairs], at], self.rho.points[pairs, at]
            gains = likelihood.gains(beta, rows)
            self.set(pairs, at, likelihood.summed(beta, gains, rows, group, *grids))

    def _by_rho_kind(self, prior: PopulationPrior) -> Floats:
        """`(n_actors, n_betas, n_theta, n_rho_kinds)` log likelihoods, with rho summed out."""
        first, rho = self.decisions.first_pair, prior.rho
        summed = _sum_out(self.scaled, self.rho.edges, rho.x, rho.cdf, self.owner, self._possible)
        return summed + np.add.reduceat(self.shift, first)[..., None]

    def _log_joint(self, prior: PopulationPrior) -> Floats:
        beta, theta = prior.beta.masses(self.doubling.edges), prior.theta.masses(self.theta.edges)
        kinds = np.einsum("abi,aijk->abjk", beta, prior.kinds_for(self.decisions.actors))
        return self._by_rho_kind(prior) + np.log(np.einsum("abtj,abjk->abtk", theta, kinds))

    def _spread(self, prior: PopulationPrior, minds: Floats, by_theta: bool = False) -> Floats:
        out = np.zeros_like(self.scaled[:, :, : None if by_theta else 1])
        _spread(self.scaled, self.rho.edges, prior.rho.x, prior.rho.cdf, self.owner, minds, out)
        return out

    def _lay_grids(self, pooled: PopulationPrior, joint: Floats) -> Bools:
        """Lay new grids for the actors whose posteriors are unresolved, and say who they are."""
        of_beta, of_theta, of_rho = axes = self.candidates.axes
        if not any(axis.adapts for axis in axes):
            return np.zeros(len(joint), bool)
        weight, given_beta = np.exp(normalise(log_total(joint)[..., 0])), np.exp(normalise(joint))
        beta, theta = of_beta.locate(weight, self.doubling), of_theta.locate(given_beta, self.theta)
        rho = of_rho.locate(self._spread(pooled, given_beta[..., None])[:, :, 0], self.rho)
        coarse = theta.coarse | np.logical_or.reduceat(rho.coarse, self.decisions.first_pair)
        # A ridge can pass for a peak until rho is resolved, and draw the grid of beta to itself.
        cramped = of_beta.adapts & (beta.sd > 4 * np.diff(self.doubling.edges).min(axis=1))
        moved, before = beta.coarse | cramped, self.doubling.points.copy()
        unsettled = moved | (coarse & (weight > _MATTERS)).any(axis=1)
        if moved.any():
            self.doubling.put(moved, of_beta.placed(beta.mean[moved], beta.sd[moved]))
        actors = np.arange(len(joint))
        inner = [(of_theta, self.theta, theta, actors), (of_rho, self.rho, rho, self.owner)]
        for axis, cells, found, actor in inner:
            if axis.adapts and (rows := unsettled[actor]).any():
                betas = before[actor[rows]], self.doubling.points[actor[rows]]
                cells.put(rows, axis.placed(*_along_beta(found, rows, *betas)))
        return unsettled


def _along_beta(
    found: Moments, rows: Bools, before: Floats, after: Floats
) -> tuple[Floats, Floats]:
    """The means and sds that were found at the betas `before`, read off at those `after`."""
    above = (before[:, None, :] < after[:, :, None]).sum(axis=2).clip(max=before.shape[1] - 1)
    below = (above - 1).clip(min=0)
    low, high = (np.take_along_axis(before, side, axis=1) for side in (below, above))
    share = np.divide(after - low, high - low, out=np.ones_like(low), where=high > low).clip(0, 1)

    def read(values: Floats) -> Floats:
        low, high = (np.take_along_axis(values[rows], side, axis=1) for side in (below, above))
        return low + share * (high - low)

    return read(found.mean), read(found.sd)


@inner_kernel
def _marginals(likelihood: Floats, masses: Floats, out: Floats) -> None:
    """One pair's likelihood at one beta and theta, averaged under each distribution of rho."""
    for k in range(len(out)):
        out[k] = 0.0
    for r in range(len(likelihood)):
        if likelihood[r] > 1e-40:
            for k in range(len(out)):
                out[k] += likelihood[r] * masses[r, k]


@kernel
def _sum_out(
    scaled: Floats, edges: Floats, x: Floats, cdf: Floats, owner: Ints, possible: Bools
) -> Floats:
    n_pairs, n_betas, n_theta, n_rho = scaled.shape
    n_kinds = cdf.shape[1]
    out = np.zeros((len(possible), n_betas, n_theta, n_kinds))
    product = np.ones((n_betas, n_theta, n_kinds))
    masses, marginal, since = np.empty((n_rho + 1, n_kinds)), np.empty(n_kinds), 0
    for p in range(n_pairs):
        a, since = owner[p], since + 1
        closes = since == 8 or p + 1 == n_pairs or owner[p + 1] != a  # logs are taken rarely
        for b in range(n_betas):
            write_masses(edges[p, b], x, cdf, masses)
            for t in range(n_theta):
                if not possible[a, b, t]:
                    out[a, b, t] = -np.inf
                    continue
                _marginals(scaled[p, b, t], masses, marginal)
                for k in range(n_kinds):
                    product[b, t, k] *= marginal[k]
                    if closes:
                        out[a, b, t, k] += np.log(product[b, t, k])
                        product[b, t, k] = 1.0
        since *= not closes
    return out


@kernel
def _spread(
    scaled: Floats, edges: Floats, x: Floats, cdf: Floats, owner: Ints, minds: Floats, out: Floats
) -> None:
    """Add to `out[p, b, t or 0, r]` the posterior of rho under each of `minds[a, b, t, kind]`."""
    n_pairs, n_betas, n_theta, n_rho = scaled.shape
    n_kinds = cdf.shape[1]
    masses, marginal, prior = np.empty((n_rho + 1, n_kinds)), np.empty(n_kinds), np.empty(n_rho)
    for p in range(n_pairs):
        for b in range(n_betas):
            ready = False
            for t in range(n_theta):
                weights, likelihood = minds[owner[p], b, t], scaled[p, b, t]
                if weights.sum() < _NEGLIGIBLE:
                    continue
                if not ready:
                    write_masses(edges[p, b], x, cdf, masses)
                    ready = True
                _marginals(likelihood, masses, marginal)
                prior[:] = 0.0
                for k in range(n_kinds):
                    if weights[k] > _NEGLIGIBLE:
                        share = weights[k] / marginal[k]
                        for r in range(n_rho):
                            prior[r] += share * masses[r, k]
                for r in range(n_rho):
                    out[p, b, min(t, out.shape[2] - 1), r] += prior[r] * likelihood[r]
