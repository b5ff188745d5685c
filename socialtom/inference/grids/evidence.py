"""From likelihoods to posteriors, when an actor's pairs share its kind, its theta and its beta.

    p(kind, beta, theta, rho[:]) ~ p(kind, beta, theta) * product over pairs j of
                                   p(rho[j] | kind) * L[j](beta, theta, rho[j])

Each actor has its own grid of beta and, at each beta, its own grids of theta and of each pair's
rho. So a posterior is resolved even where it is a thin ridge, as when one menu is repeated and
only a product of beta and rho shows.
"""

from typing import Self, cast

import numpy as np

from socialtom._kernels.lanes import runs_of
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import Moments
from socialtom.inference.decisions import Decisions
from socialtom.inference.grid_sums import scale
from socialtom.inference.grids.gains import Gains
from socialtom.inference.grids.pair_sums import NEGLIGIBLE, over_rho, over_theta, spread, sum_out
from socialtom.inference.grids.prior import Family, PopulationPrior
from socialtom.inference.likelihood import Candidates, Likelihood
from socialtom.lists import starts
from socialtom.theory.choice import log_total, normalise
from socialtom.theory.posterior import Posterior

_MOST_PASSES = 8
_AT_ONCE = 10_000  # draws of a pair's rho
_MATTERS = 0.02  # the grids at a beta are laid again only if it has this much of the posterior
_FAR_BELOW = 12.0  # a beta whose log likelihood would be this far below the best is not read
_SHARP = 0.55  # the sd, in cells, of a peak that is sure to need a finer grid
_USUAL_LOG2_BETA = 2.5  # where the search for an unknown beta begins


class Evidence:
    """Each pair's likelihood over beta, theta and rho. Beta is held as its `log2_beta`."""

    course: Floats | None = None  # where minds change, the mean of each decision's pair after it

    def __init__(self, decisions: Decisions, candidates: Candidates) -> None:
        self.likelihood, self.candidates = Likelihood(decisions, candidates), candidates
        self.decisions, self.owner = decisions, decisions.owner
        log2_beta, theta, rho = (axis.first() for axis in candidates.axes)
        n_actors, n_pairs, n_betas = len(decisions.actors), len(self.owner), len(log2_beta.points)
        self.gains = Gains(self.likelihood, log2_beta.points)
        self.log2_beta = log2_beta.repeated(n_actors)
        self.theta = theta.repeated(n_actors, n_betas)
        self.rho = rho.repeated(n_pairs, n_betas)
        # The likelihood is `scaled * exp(shift)`, and the largest along rho of `scaled` is 1.
        self.shift = np.zeros((n_pairs, n_betas, len(theta.points)))
        self.scaled = runs_of(*self.shift.shape, len(rho.points), make=np.zeros)
        self._possible = np.ones(self.theta.points.shape, bool)
        # Under the prior without layers, at each beta that was read: the log probability of an
        # actor's choices with each theta, and where each pair's rho then lies.
        self._by_theta = np.zeros(self._possible.shape)
        mean, sd = np.ones((2, n_pairs, n_betas))
        self._rho_found = Moments(mean, sd, np.zeros(sd.shape, bool))
        self._likeliest = np.full(n_actors, _USUAL_LOG2_BETA)

    @classmethod
    def of(cls, candidates: Candidates, prior: PopulationPrior, decisions: Decisions) -> "Evidence":
        return cls(decisions, candidates).weigh(prior)

    @property
    def beta(self) -> Floats:
        """`(n_actors, n_betas)`"""
        return self.candidates.beta_at(self.log2_beta.points)

    def weigh(self, prior: PopulationPrior) -> Self:
        """Read the decisions, and again on new grids for as long as a posterior is unresolved."""
        pooled, unsettled = prior.pooled(), np.ones(len(self.theta.points), bool)
        for number in range(1, _MOST_PASSES + 1):
            every_beta, is_first = prior.common_beta is not None, number == 1
            cut_short = self._fill(unsettled, pooled, every_beta, is_first)
            if prior.common_beta is None:
                joint = self._by_theta + np.log(self.beta_prior(pooled))[..., None]
            else:
                joint = normalise(self._by_theta) + np.log(self.common_beta(prior))[..., None]
            leverage = self._leverage(joint)
            if number == _MOST_PASSES or not (unsettled := self._lay_grids(joint, cut_short)).any():
                break
            self.gains.leave_first_grid(unsettled, leverage)
        self._possible = joint - joint.max(axis=(1, 2), keepdims=True) > np.log(NEGLIGIBLE)
        return self

    def set(self, pairs: Ints, at: Ints, log_likelihood: Floats) -> None:
        """Store some pairs' log likelihood, each for its beta numbered `at`."""
        scale(log_likelihood, pairs, at, self.shift, self.scaled)

    def log_evidence(self, prior: PopulationPrior) -> Floats:
        """`(n_actors,)` the log probability of each actor's choices."""
        likely, log_scale = self._by_rho_kind(prior)
        minds = likely * self.prior_of_minds(prior)[self._possible]
        return np.log(np.bincount(self._possible.nonzero()[0], minds.sum(axis=1))) + log_scale

    def posterior(self, prior: PopulationPrior, by_theta: bool = False) -> tuple[Floats, Floats]:
        """Each pair's `(n_betas, n_rho)` probabilities, and each actor's `(n_betas, n_theta)`.

        With `by_theta`, a pair's are `(n_betas, n_theta, n_rho)`.
        """
        minds, mass = self._minds(prior), np.zeros(self._possible.shape)
        mass[self._possible] = np.einsum("mk->m", minds)
        rho = spread(self.scaled, self.rho.edges, prior.rho, self.owner, self._row, minds, by_theta)
        return rho if by_theta else rho[:, :, 0], mass

    def _minds(self, prior: PopulationPrior) -> Floats:
        """`[row, rho_kind]` the posterior of each actor's beta, theta and kind."""
        minds, actor = self._by_rho_kind(prior)[0], self._possible.nonzero()[0]
        minds *= self.prior_of_minds(prior)[self._possible]
        if prior.common_beta is not None:
            place = np.flatnonzero(self._possible) // self.theta.points.shape[-1]
            found = np.bincount(place, np.einsum("mk->m", minds)).clip(min=1e-300)
            minds *= (self.common_beta(prior).ravel()[place] / found[place])[:, None]
        minds /= np.bincount(actor, np.einsum("mk->m", minds))[actor, None]
        return minds

    def whole_minds(
        self, prior: PopulationPrior, of_actors: Floats, of_pairs: Floats
    ) -> dict[str, Floats]:
        """As `draws`, but an actor's pairs share its beta, its theta and its kind.

        They are picked by numbers that are even from 0 to 1, `(n, n_actors)` and `(n, n_pairs)`.
        """
        minds, (actor, beta, theta) = self._minds(prior), self._possible.nonzero()
        n_kinds, actors = minds.shape[1], np.arange(of_actors.shape[1])
        first = n_kinds * starts(np.bincount(actor))
        picked = minds.cumsum().searchsorted(actors + of_actors).clip(first[:-1], first[1:] - 1)
        row, kind = np.divmod(picked[:, self.owner], n_kinds)
        b, t, r = beta[row], theta[row], np.empty_like(row)
        for at in np.unique(b):
            draws, pairs = np.nonzero(b == at)
            for part in np.array_split(np.argsort(pairs), len(pairs) // _AT_ONCE + 1):
                draw, pair = draws[part], pairs[part]
                met, place = np.unique(pair, return_inverse=True)
                mass = prior.rho.masses(self.rho.edges[met, at])[place, :, kind[draw, pair]]
                mass *= self.scaled[pair, at, t[draw, pair], : mass.shape[1]]
                total = mass.cumsum(axis=1)
                reached = of_pairs[draw, pair] * total[:, -1]
                r[draw, pair] = (total[:, :-1] < reached[:, None]).sum(axis=1)
        return {
            "beta": self.beta[self.owner, b],
            "theta": self.theta.points[self.owner, b, t],
            "rho": self.rho.points[np.arange(len(self.owner)), b, r],
        }

    def joint(self, prior: PopulationPrior, pair: int) -> Posterior:
        """One pair's posterior, with its actor's theta and beta if they are unknown."""
        mass, actor = self.posterior(prior, by_theta=True)[0][pair], self.owner[pair]
        grids = self.beta[actor, :, None, None], self.theta.points[actor, :, :, None]
        values = np.broadcast_arrays(*grids, self.rho.points[pair, :, None])
        axes = zip(("beta", "theta", "rho"), self.candidates.axes, values, strict=True)
        unknown = {name: each[mass > 0] for name, axis, each in axes if len(axis) > 1}
        return Posterior(unknown, np.log(mass[mass > 0]), "grid", continuous=frozenset(unknown))

    def draws(self, prior: PopulationPrior, n: int) -> tuple[dict[str, Floats], Floats | None]:
        """Each pair's beta, theta and rho, `(n, n_pairs)`, at even quantiles of its posterior.

        Of a grid that has no more points than `n` it gives them all, and then also their weights.
        """
        mass, pair = self.posterior(prior, by_theta=True)[0], np.arange(len(self.owner))
        flat, weights = mass.reshape(len(pair), -1), None
        if flat.shape[1] <= n:
            picked, weights = np.indices(flat.T.shape)[0], flat.T
        else:
            levels = (np.arange(n) + 0.5) / n
            picked = np.array([each.searchsorted(levels) for each in flat.cumsum(axis=1)]).T
        b, t, r = np.unravel_index(picked, mass.shape[1:])
        theta, rho = self.theta.points[self.owner, b, t], self.rho.points[pair, b, r]
        return {"beta": self.beta[self.owner, b], "theta": theta, "rho": rho}, weights

    def by_kind(self, prior: PopulationPrior) -> Floats:
        """`(n_actors, *prior.kinds.shape)` the likelihood of each kind, up to a factor."""
        beta, theta = prior.beta.masses(self.log2_beta.edges), prior.theta.masses(self.theta.edges)
        likely = np.zeros((*self._possible.shape, len(prior.rho.weights)))
        likely[self._possible] = self._by_rho_kind(prior)[0]
        by_beta = (theta.swapaxes(2, 3) @ likely).reshape(*beta.shape[:2], -1)
        return (beta.swapaxes(1, 2) @ by_beta).reshape(-1, *prior.kinds.shape)

    def prior_of_minds(self, prior: PopulationPrior) -> Floats:
        """`(n_actors, n_betas, n_theta, n_rho_kinds)`"""
        beta, theta = prior.beta.masses(self.log2_beta.edges), prior.theta.masses(self.theta.edges)
        kinds = prior.kinds_for(self.decisions.actors)
        by_beta = beta @ kinds.reshape(*kinds.shape[:2], -1)
        return theta @ by_beta.reshape(*beta.shape[:2], *kinds.shape[2:])

    def beta_prior(self, prior: PopulationPrior) -> Floats:
        """`(n_actors, n_betas)` the prior mass that each beta stands for."""
        return prior.pooled().beta.masses(self.log2_beta.edges)[..., 0]

    def common_beta(self, prior: PopulationPrior) -> Floats:
        """The same, of the distribution that no actor's own choices change."""
        return cast(Family, prior.common_beta).masses(self.log2_beta.edges)[..., 0]

    def profile(self) -> Floats:
        """`(n_actors, n_betas)` the log likelihood of each beta, with the best theta and rhos."""
        return np.add.reduceat(self.shift, self.decisions.first_pair).max(axis=2)

    def _fill(
        self, actors: Bools, pooled: PopulationPrior, every_beta: bool, stop_at_peak: bool
    ) -> Bools:
        """Read these actors' decisions at each beta that can matter.

        Given the gains, the log likelihood is concave in beta and its products with rho and theta.
        So the search goes outward from a likely beta, until the line through the last two on each
        side puts the next far below the best, by both measures of `_pool`.

        With `stop_at_peak`, it also ends once it has passed a peak too sharp for the grid, which
        must be laid again in any case. Returns the actors for whom it did.
        """
        log2_beta, left = self.log2_beta.points, np.flatnonzero(actors)
        self._by_theta[left] = self.shift[actors[self.owner]] = -np.inf
        heights = np.full((2, *log2_beta.shape), -np.inf)
        low = high = at = np.abs(log2_beta[left] - self._likeliest[left, None]).argmin(axis=1)
        cut_short = np.zeros(len(actors), bool)
        while len(left):
            pairs, place = self._read(left, at)
            heights[:, left, at] = self._pool(left, at, pairs, place, pooled)
            below = _next_height(heights[:, left], 2 ** log2_beta[left], low, -1)
            above = _next_height(heights[:, left], log2_beta[left], high, 1)
            rises, goes_on = above >= below, np.maximum(above, below) > -_FAR_BELOW
            if every_beta:
                rises = high < log2_beta.shape[1] - 1
                goes_on = rises | (low > 0)
            elif stop_at_peak:
                cut_short[left] = goes_on & _is_sharp(heights[:, left])
                goes_on &= ~cut_short[left]
            low, high = low - ~rises, high + rises
            at = np.where(rises, high, low)
            left, low, high, at = (each[goes_on] for each in (left, low, high, at))
        return cut_short

    def _read(self, actors: Ints, at: Ints) -> tuple[Ints, Ints]:
        """At one beta each. Returns their pairs, and the place of each one's actor in `actors`."""
        made, place = self.decisions, np.full(len(self._likeliest), -1)
        place[actors] = np.arange(len(actors))
        place = place[self.owner]
        log2_beta = self.log2_beta.points[actors, at]
        beta = self.candidates.beta_at(log2_beta)[place][made.pair]
        wanted = place >= 0
        pairs, is_read = np.flatnonzero(wanted), wanted[made.pair]
        rows = made.by_pair[is_read[made.by_pair]]
        group, place = (wanted.cumsum() - 1)[made.pair[rows]], place[pairs]
        grids = self.theta.points[actors, at][place], self.rho.points[pairs, at[place]]
        gains = self.gains.at(actors, log2_beta, beta)
        self.set(pairs, at[place], self.likelihood.summed(beta, gains, rows, group, *grids))
        return pairs, place

    def _pool(
        self, actors: Ints, at: Ints, pairs: Ints, place: Ints, pooled: PopulationPrior
    ) -> tuple[Floats, Floats]:
        """Note what a beta just read says of theta and rho.

        Returns its log likelihood: with those two summed out, and at their best.
        """
        read, first = (pairs, at[place]), np.searchsorted(place, np.arange(len(actors)))
        cells, of_rho = self.rho.rows(read), self.candidates.rho
        rho = np.array(pooled.rho.masses(cells.edges)[..., 0])
        theta = pooled.theta.masses(self.theta.edges[actors, at])[..., 0]
        best, marginal = np.add.reduceat(self.shift[read], first), over_rho(self.scaled, *read, rho)
        joint = best + np.add.reduceat(np.log(marginal), first) + np.log(theta)
        self._by_theta[actors, at] = joint
        if of_rho.adapts:
            weights = np.exp(normalise(joint))[place] / marginal
            mass = rho * over_theta(self.scaled, *read, weights)[:, : rho.shape[1]]
            for whole, part in zip(self._rho_found, of_rho.locate(mass, cells), strict=True):
                whole[read] = part
        return log_total(joint)[:, 0], best.max(axis=1)

    def _leverage(self, joint: Floats) -> Floats:
        """`(n_actors,)` the root mean square of beta times theta."""
        mass = np.exp(normalise(joint.reshape(len(joint), -1))).reshape(joint.shape)
        return np.sqrt(np.einsum("abt,abt,ab->a", mass, self.theta.points**2, self.beta**2))

    @property
    def _row(self) -> Ints:
        """As `pair_sums` takes it."""
        return np.where(
            self._possible, self._possible.cumsum().reshape(self._possible.shape) - 1, -1
        )

    def _by_rho_kind(self, prior: PopulationPrior) -> tuple[Floats, Floats]:
        """`[row, rho_kind]` likelihoods with rho summed out, and the log of each actor's unit."""
        actor, first = self._possible.nonzero()[0], starts(self._possible.sum(axis=(1, 2)))[:-1]
        summed = sum_out(self.scaled, self.rho.edges, prior.rho, self.owner, self._row)
        shift = np.add.reduceat(self.shift, self.decisions.first_pair)[self._possible]
        top = np.maximum.reduceat(summed.max(axis=1) + shift, first)
        return np.exp(summed + (shift - top[actor])[:, None]), top

    def _lay_grids(self, joint: Floats, cut_short: Bools) -> Bools:
        """Lay new grids for the actors whose posteriors are unresolved, and say who they are."""
        of_beta, of_theta, of_rho = axes = self.candidates.axes
        if not any(axis.adapts for axis in axes):
            return np.zeros(len(joint), bool)
        weight, given_beta = np.exp(normalise(log_total(joint)[..., 0])), np.exp(normalise(joint))
        beta, theta = (
            of_beta.locate(weight, self.log2_beta),
            of_theta.locate(given_beta, self.theta),
        )
        rho = self._rho_found
        coarse = theta.coarse | np.logical_or.reduceat(rho.coarse, self.decisions.first_pair)
        # A ridge can pass for a peak until rho is resolved, and draw the grid of beta to itself.
        cramped = of_beta.adapts & (beta.sd > 4 * np.diff(self.log2_beta.edges).min(axis=1))
        moved, before = beta.coarse | cramped | cut_short, self.log2_beta.points.copy()
        unsettled = moved | (coarse & (weight > _MATTERS)).any(axis=1)
        if moved.any():
            self.log2_beta.put(moved, of_beta.placed(beta.mean[moved], beta.sd[moved]))
        actors, self._likeliest = np.arange(len(joint)), beta.mean
        read = np.where(np.isfinite(joint).any(axis=2), before, np.nan)
        after = self.log2_beta.points.clip(
            *(end(read, 1)[:, None] for end in (np.nanmin, np.nanmax))
        )
        inner = [(of_theta, self.theta, theta, actors), (of_rho, self.rho, rho, self.owner)]
        for axis, cells, found, actor in inner:
            if axis.adapts and (rows := unsettled[actor]).any():
                betas = before[actor[rows]], after[actor[rows]]
                cells.put(rows, axis.placed(*_along_beta(found, rows, *betas)))
        return unsettled


def _next_height(heights: Floats, x: Floats, end: Ints, way: int) -> Floats:
    """Where the line through the last two `heights[measure, actor]` leads, against the best."""
    actor, last = np.arange(len(end)), x.shape[1] - 1
    inner, outer = (end - way).clip(0, last), (end + way).clip(0, last)
    here, before = heights[:, actor, end], heights[:, actor, inner]
    with np.errstate(divide="ignore", invalid="ignore"):
        stretch = (x[actor, outer] - x[actor, end]) / (x[actor, end] - x[actor, inner])
        expected = (here + stretch * (here - before) - heights.max(axis=2)).max(axis=0)
    return np.where(outer == end, -np.inf, np.where(inner == end, np.inf, np.nan_to_num(expected)))


def _is_sharp(heights: Floats) -> Bools:
    """Whether each actor's `heights[measure, actor]`, on an even grid, have a peak that is narrow.

    A parabola through the best and its neighbours bends by `1 / sd**2`, with the sd in cells.
    """
    best = heights.argmax(axis=2)[..., None]
    around = np.pad(heights, [(0, 0), (0, 0), (1, 1)], constant_values=-np.inf)
    below, top, above = (np.take_along_axis(around, best + k, axis=2)[..., 0] for k in range(3))
    is_passed = np.isfinite(below + above).all(axis=0)
    return is_passed & (2 * top[0] - below[0] - above[0] > _SHARP**-2)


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
