"""The posterior of minds that change, under any utility.

Chains draw everything but rho, which is summed out as it moves. The tracking filter then reads the
log with a few of those draws as its axis of minds, beside as many fresh minds from the population.
A renewal moves an actor to any of them, so the other parameters may change too.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import Cells
from socialtom.inference.decisions import Decisions
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.fit import DRAWS, Draws
from socialtom.inference.general.fit import SampledFit, UtilityFit
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws, Unknowns
from socialtom.inference.general.population import Hyperprior, picked
from socialtom.inference.general.sampler import Sampler
from socialtom.inference.grids.prior import GridPrior
from socialtom.inference.likelihood import Candidates
from socialtom.inference.model import Model, Rates, Sampling
from socialtom.inference.tracking.dynamics import Motion
from socialtom.inference.tracking.filtering import Batch, Filter
from socialtom.inference.tracking.rates import RateSearch
from socialtom.inference.tracking.summed_out import SummedOutRho
from socialtom.theory.utility import Utility

MINDS = 16  # of each sort, on the filter's axis
_MOST_CELLS = 150_000_000  # shares times minds times points of rho. Past it, there are fewer minds.
_IMAGINED_PAIRS = 10.0  # drawn from the first prior of rho, so that no value is ever ruled out
_OF_RHO = ("drift", "flip", "jump")


class Filtered(NamedTuple):
    """What the filter makes of some shares."""

    log_chance: Floats  # (n_shares,) see `SummedOutRho.of_rho`
    after: Floats  # (n_shares, n_rho) the posterior of each one's pair after it
    minds: Floats  # (n_actors, n_minds) the posterior at the end
    rho: Floats  # (n_pairs, n_minds, n_rho) the same, given each mind

    @classmethod
    def of(cls, shares: Decisions, motion: Motion, batch: Batch, first: Floats) -> "Filtered":
        """`first` is the probability of each mind at the start."""
        one = Filter(shares, motion, motion.powers(int(np.ptp(shares.step))), first)
        return cls(*one.read(batch), one.theta, one.up_to_date(one.unrenewed()))


def _batch(likelihood: SummedOutRho, minds: Floats, counted: Bools) -> Batch:
    n_shares = len(likelihood.shares.pair)
    rows = np.empty((n_shares, len(minds), len(likelihood.motion.rho)))
    for k, mind in enumerate(minds):
        rows[:, k] = likelihood.of_rho(mind, counted)
    return Batch(np.arange(n_shares), rows, np.zeros(n_shares))


@dataclass(frozen=True)
class UtilityTracks(UtilityFit):
    sampled: SampledFit  # of all but a moving rho
    likelihood: SummedOutRho
    motion: Motion
    axis: Floats  # (n_minds, n_parameters, n_pairs): the chains' draws, and then any fresh ones
    first: Floats  # (n_minds,) their probabilities at the start
    filtered: Filtered

    @property
    def free(self) -> set[str]:
        return {*self.hierarchy.names, *_OF_RHO}

    @property
    def rho_moves(self) -> bool:
        return self.likelihood.place is not None

    @property
    def posterior(self) -> Floats:
        """`(n_pairs, n_rho)`"""
        return np.einsum("pm,pmr->pr", self.filtered.minds[self.hierarchy.owner], self.filtered.rho)

    def draws(self, n: int = DRAWS) -> Draws:
        """From the filter's own minds, which keep how rho goes with the rest."""
        mind, rho = self._picked(n)
        minds = np.take_along_axis(self.axis, mind[:, None], axis=0)
        return Draws(self.probabilities, self.likelihood.with_rho(minds, rho))

    def minds(self, most: int | None = None) -> Floats:
        return self._minds[:most]

    @cached_property
    def _minds(self) -> Floats:
        """Those few minds are too coarse for intervals, so each stands for all of its sort."""
        scores = self.sampled.scores
        mind, rho = self._picked(len(scores.unknowns.actors))
        is_fresh = (self.first[mind] == 0)[:, None]
        minds = np.where(is_fresh, _fresh(self.sampled.hierarchy, scores), self.sampled.minds())
        return self.likelihood.with_rho(minds, rho)

    def _picked(self, n: int) -> tuple[Ints, Floats]:
        """`(n, n_pairs)` draws of the number of each actor's mind, and of each pair's rho."""
        rng, owner, grid = np.random.default_rng(0), self.hierarchy.owner, self.motion.rho
        mind = picked(self.filtered.minds, rng.random((n, len(self.filtered.minds))))[:, owner]
        point = np.array(
            [
                picked(self.filtered.rho[range(len(owner)), each], rng.random(len(owner)))
                for each in mind
            ]
        )
        within = (grid[1] - grid[0]) * rng.uniform(-0.5, 0.5, point.shape)
        return mind, (grid[point] + within).clip(grid[0], grid[-1])

    def forecasts(self, draws: Draws) -> Floats:
        made = self.probabilities.made
        batch = _batch(self.likelihood, self.axis, np.ones(len(made), bool))
        every = Filtered.of(made.shares.decisions, self.motion, batch, self.first)
        return every.log_chance[self.likelihood.shares.share_start[:-1]]


def _fresh(hierarchy: Hierarchy, draws: ScoreDraws) -> Floats:
    """For each draw of the population, a new mind for every actor."""
    fresh = Hyperprior(hierarchy).newcomers(np.random.default_rng(0), draws)
    return hierarchy.values(hierarchy.scores(fresh.unknowns))


class TrackingSampler(Sampler):
    """The rates and the prior of rho are estimated as the chains warm up."""

    # Each step costs as much as at every point of rho, but with rho summed out it goes further.
    brief_iterations = 12
    warm_up, brief_warm_up = (5, 10, 20, 40), (4, 6)

    def __init__(
        self, excerpt: Excerpt, utility: Utility, candidates: Candidates, model: Model, grid: Floats
    ) -> None:
        super().__init__(excerpt, utility, candidates, model)
        self._whole, made = self.hierarchy, excerpt.decisions
        self._learns_prior, self._shares = model.learns_prior, made.shares.decisions
        self.rates: Mapping[str, float] = model.rates or {}
        rho, free = utility.parameters.get("rho"), list(self._whole.parameters)
        place = free.index(rho) if rho in free and rho and rho.per == "pair" else None
        if rho is None or place is None:
            grid, self._first = np.array([-1.0, 1.0]), np.full(2, 0.5)
            self.rates = {**dict.fromkeys(_OF_RHO, 0.0), **self.rates}
        else:
            del free[place]
            self._first = _prior_on(grid, rho.prior.grid(10_000))
        self.hierarchy = Hierarchy(free, made, self._whole.conditions, (), model.learns_prior)
        self._search = RateSearch(self._shares, grid, {**self.rates, "renewal": 0.0})
        motion = Motion(grid, Rates(), GridPrior(self._first, np.ones(1), np.ones(1)))
        self.likelihood: SummedOutRho = SummedOutRho(
            self.probabilities, place, self._search.at(motion)
        )

    @property
    def retunes(self) -> bool:
        return True

    def retune(self, unknowns: Unknowns) -> None:
        super().retune(unknowns)
        scores = self.hierarchy.scores(unknowns).mean(axis=0, keepdims=True)
        batch = _batch(self.likelihood, self.hierarchy.values(scores), self._shares_counted)
        motion = self._search.best(self.likelihood.motion, [batch])
        if self._learns_prior:
            motion = self._with_learned_prior(motion, batch)
        self.likelihood.assume(motion)

    @property
    def _shares_counted(self) -> Bools:
        return self.probabilities.made.counted

    def _with_learned_prior(self, motion: Motion, batch: Batch) -> Motion:
        """One round of making the prior the mean of the posteriors, a little smoothed."""
        from scipy.ndimage import gaussian_filter1d

        after, pair = Filtered.of(self._shares, motion, batch, np.ones(1)).after, self._shares.pair
        counts = gaussian_filter1d((1 / np.bincount(pair))[pair] @ after, 1.0)
        counts += _IMAGINED_PAIRS * self._first
        return replace(motion, prior=motion.prior._replace(rho=counts / counts.sum()))

    def tracks(self, sampling: Sampling, brief: bool) -> UtilityTracks:
        sampled = self.fit(sampling, brief) if self.hierarchy.names else self._with_no_unknowns()
        self.retune(sampled.scores.spaced(MINDS).unknowns)
        n_minds = np.clip(_MOST_CELLS // (2 * len(self._shares) * len(self._first)), 1, MINDS)
        axis = sampled.minds(n_minds)
        first = np.full(len(axis), 1 / len(axis))
        if any(self.hierarchy.sizes[:2]) and self.rates.get("renewal") != 0:
            axis = np.concatenate([axis, _fresh(self.hierarchy, sampled.scores.spaced(n_minds))])
            first = np.append(first, np.zeros(len(first)))
        batch, motion = _batch(self.likelihood, axis, self._shares_counted), self.likelihood.motion
        motion = replace(
            motion, prior=motion.prior._replace(theta=np.full(len(axis), 1 / len(axis)))
        )
        # The other rates have so far stood in for renewals, so all are sought again together.
        motion = RateSearch(self._shares, motion.rho, self.rates).best(motion, [batch], first)
        filtered = Filtered.of(self._shares, motion, batch, first)
        return UtilityTracks(
            self._whole,
            self.probabilities,
            sampled.mixing,
            sampled,
            self.likelihood,
            motion,
            axis,
            first,
            filtered,
        )

    def _with_no_unknowns(self) -> SampledFit:
        """If nothing but rho is free, there is nothing to sample."""
        tiers, nobody = self.hierarchy, Hyperprior(self.hierarchy).start(DRAWS)
        sizes = len(tiers.first_pair), len(tiers.owner)
        unknowns = Unknowns._make([*(np.zeros((DRAWS, n, 0)) for n in sizes), nobody.shared])
        for _ in range(2):
            self.retune(unknowns)
        scores = ScoreDraws(unknowns, nobody.population)
        return SampledFit(tiers, self.probabilities, None, scores, self.typical)


def _prior_on(grid: Floats, prior: tuple[Floats, Floats]) -> Floats:
    """The mass at each point, from many values and their probabilities. None is ruled out."""
    mass = np.histogram(prior[0], Cells.around(grid).edges, weights=prior[1])[0] + 1e-9
    return mass / mass.sum()
