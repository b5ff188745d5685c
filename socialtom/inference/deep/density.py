"""The joint posterior density of a network, and its slope.

    P(a) = softmax_a(beta[i] * (W[i, i] * own[a] + W[i, j] * other[a] + theta[i] * gain[a]))

This is `inference.likelihood` at one point and not on a grid, with the weights of `theory.regard`.
Witnesses judge at depth 1, so their gains do not depend on W and are replayed once.

A point lists the rho of every pair and then, if beta is unknown, each actor's log2_beta:
the logarithm of its beta times the stakes.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom._kernels.elementary import exp_of_regret
from socialtom._kernels.lanes import LANES
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import Cells
from socialtom.inference.deep.myopic import ActorState, Runs, sum_runs
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.inference.likelihood import LOG2_BETA_GRID, Candidates, Likelihood
from socialtom.lists import starts
from socialtom.theory.regard import Ties, pull_back, weigh
from socialtom.theory.reputation import with_reputation

# Witnesses know the actor's beta. If we do not, gains are replayed at these log2_betas.
KNOTS = np.linspace(LOG2_BETA_GRID[0], LOG2_BETA_GRID[-1], 2 * len(LOG2_BETA_GRID) - 1)
_KNOT_STEP = KNOTS[1] - KNOTS[0]
# Their cells are all that is sought.
LOG2_BETAS = np.arange(LOG2_BETA_GRID[0] - 4, LOG2_BETA_GRID[-1] + 6)
_LOG_2, _NUDGE = np.log(2.0), 1e-6


class Plans(NamedTuple):
    """The decisions that look ahead, which are few or slow, and are weighed one at a time."""

    actor_start: Ints  # (n_actors + 1,)
    pair: Ints
    chosen: Ints
    option_start: Ints
    own: Floats
    other: Floats
    plan_start: Ints
    gains: Floats  # (n_knots, n_plans)
    patience: float

    @classmethod
    def of(cls, likelihood: Likelihood, which: Bools, gains: Floats) -> "Plans":
        made, n_plans = likelihood.decisions, np.diff(likelihood.plan_start)
        options = which.repeat(made.n_options)
        return cls(
            starts(np.bincount(made.owner[made.pair[which]], minlength=len(made.actors))),
            made.pair[which],
            made.chosen[which],
            starts(made.n_options[which]),
            made.own[options],
            made.other[options],
            starts(n_plans[which]),
            np.ascontiguousarray(gains[:, which.repeat(n_plans)]),
            likelihood.candidates.reputation.patience,
        )


class Choices(NamedTuple):
    """The counted `Decisions`, and the depth at which they are read, as kernels take them."""

    ties: Ties
    terms: int
    damping: float
    beta: float  # everyone's, or else the beta at a log2_beta of 0
    actor: Ints  # (n_actors,) the number of each among all agents
    watched: Bools  # (n_actors,)
    runs: Runs
    plans: Plans
    n_decisions: int
    most_options: int  # of one decision

    @classmethod
    def of(
        cls, likelihood: Likelihood, terms: int, damping: float, beta: float | None, stake: float
    ) -> "Choices":
        made, plan_start = likelihood.decisions, likelihood.plan_start
        betas, rows = [beta] if beta else 2**KNOTS / stake, np.arange(len(made))
        gains = np.empty((len(betas), plan_start[-1]))
        for row, each in zip(gains, betas, strict=True):
            row[:] = likelihood.gains(np.full(len(made), each), rows)
        n_plans = np.diff(plan_start)
        looks_ahead = n_plans > made.n_options
        return cls(
            Ties.of(made.n_agents, made.pairs),
            terms,
            damping,
            beta or 1 / stake,
            made.pairs[made.first_pair, 0],
            np.bincount(made.owner[made.pair], n_plans * made.counted) > 0,
            Runs.of(made, np.flatnonzero(made.counted & ~looks_ahead), gains, plan_start),
            Plans.of(likelihood, made.counted & looks_ahead, gains),
            len(made),
            int(made.n_options.max()),
        )


class Target(NamedTuple):
    """The log priors of rho and log2_beta at some points, and the power of the likelihood."""

    rho: Floats
    log_rho: Floats
    log2_beta: Floats
    log_beta: Floats
    heat: float

    @classmethod
    def of(cls, candidates: Candidates, prior: PopulationPrior, heat: float) -> "Target":
        """The tables are coarse, as a prior with sharp edges would force short leapfrog steps."""
        pooled, rho, beta = prior.pooled(), candidates.rho.first(), Cells.around(LOG2_BETAS)
        of_rho, of_beta = (
            np.log(family.masses(cells.edges)[:, 0] / np.diff(cells.edges))
            for family, cells in [(pooled.rho, rho), (pooled.beta, beta)]
        )
        return cls(rho.points, of_rho, beta.points, of_beta, heat)


@inner_kernel
def between(grid: Floats, value: float) -> tuple[int, float]:
    """The point of a grid below `value`, and how far toward the next one `value` lies."""
    below, above = 0, len(grid) - 1
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (middle, above) if grid[middle] <= value else (below, middle)
    return below, (value - grid[below]) / (grid[above] - grid[below])


@kernel
def _planned(plans: Plans, i: int, mind: ActorState, other: float, nudged: int) -> float:
    """The log probability of a decision that looks ahead.

    With `nudged` 1, 2 or 3, W[i, i], W[i, j] or log2_beta is `_NUDGE` higher.
    """
    own, other = mind.own + _NUDGE * (nudged == 1), other + _NUDGE * (nudged == 2)
    beta = mind.beta * (1 + _LOG_2 * _NUDGE * (nudged == 3))
    share = mind.share + _NUDGE * (nudged == 3) * mind.share_slope
    first, plan = plans.option_start[i], plans.plan_start[i]
    utility = np.empty(plans.option_start[i + 1] - first)
    gains = np.empty(plans.plan_start[i + 1] - plan)
    for a in range(len(utility)):
        utility[a] = own * plans.own[first + a] + other * plans.other[first + a]
    for k in range(len(gains)):
        low = plans.gains[mind.knot, plan + k]
        gains[k] = low + share * (plans.gains[mind.knot + 1, plan + k] - low)
    worth = with_reputation(utility, gains, mind.theta, plans.patience)
    best, mass = worth.max(), 0.0
    for a in range(len(worth)):
        mass += exp_of_regret(beta * (worth[a] - best))
    return beta * (worth[plans.chosen[i]] - best) - np.log(mass)


@kernel
def log_likelihoods(
    choices: Choices, own: Floats, other: Floats, theta: Floats, log2_beta: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Each actor's log likelihood, and the slopes of their sum in `own`, `other` and `log2_beta`.

    `log2_beta` is empty if beta is known.
    """
    total, by_log2_beta = np.zeros(len(theta)), np.zeros(len(theta))
    by_own, by_other = np.zeros(len(own)), np.zeros(len(other))
    runs, plans = choices.runs, choices.plans
    weights, by_weights = np.empty(len(runs.pair)), np.empty(len(runs.pair))
    worths, near = np.empty(LANES * choices.most_options), np.empty(4)
    for lane in range(len(weights)):  # unsigned indices spare the checks for negative ones
        weights[lane] = other[np.uint64(runs.pair[lane])]
    for a, agent in enumerate(choices.actor):
        mind = ActorState(own[agent], theta[a], choices.beta, -1, 1.0, 0.0)
        if len(log2_beta):
            knot, share = between(KNOTS, log2_beta[a])
            beta, slope = choices.beta * 2.0 ** log2_beta[a], (0 <= share <= 1) / _KNOT_STEP
            mind = ActorState(own[agent], theta[a], beta, knot, min(max(share, 0.0), 1.0), slope)
        total[a], by_own[agent], by_log2_beta[a] = sum_runs(
            runs, a, mind, weights, by_weights, worths
        )
        for i in range(plans.actor_start[a], plans.actor_start[a + 1]):
            for nudged in range(4):
                near[nudged] = _planned(plans, i, mind, other[plans.pair[i]], nudged)
            total[a] += near[0]
            by_own[agent] += (near[1] - near[0]) / _NUDGE
            by_other[plans.pair[i]] += (near[2] - near[0]) / _NUDGE
            by_log2_beta[a] += (near[3] - near[0]) / _NUDGE
    for lane in range(len(weights)):
        by_other[np.uint64(runs.pair[lane])] += by_weights[lane]
    return total, by_own, by_other, by_log2_beta


@kernel
def log_density(
    choices: Choices, target: Target, point: Floats, theta: Floats, slope: Floats
) -> tuple[Floats, Floats]:
    """Each actor's log likelihood and each coordinate's log prior, at `point`.

    Unless `slope` is empty, it gets the slope of the prior plus `target.heat` times the likelihood.
    """
    n_pairs = len(choices.ties.partner)
    rho, log2_beta = point[:n_pairs], point[n_pairs:]
    own, other, _ = weigh(choices.ties, rho, choices.terms, choices.damping)
    total, by_own, by_other, by_log2_beta = log_likelihoods(choices, own, other, theta, log2_beta)
    by_rho, log_prior = by_other, np.empty(len(point))
    if len(slope):
        by_rho = pull_back(choices.ties, rho, choices.terms, choices.damping, by_own, by_other)
    grid, table = target.rho, target.log_rho
    for k in range(len(point)):
        if k == n_pairs:
            grid, table = target.log2_beta, target.log_beta
        below, share = between(grid, point[k])
        rise = table[below + 1] - table[below]
        log_prior[k] = table[below] + share * rise
        if len(slope):
            pull = by_rho[k] if k < n_pairs else by_log2_beta[k - n_pairs]
            slope[k] = target.heat * pull + rise / (grid[below + 1] - grid[below])
    return total, log_prior
