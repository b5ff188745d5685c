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
from socialtom.arrays import Floats, Ints
from socialtom.inference.axes import Cells
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.inference.likelihood import LOG2_BETA_GRID, Candidates, Likelihood
from socialtom.lists import starts
from socialtom.theory.regard import Ties, pull_back, weigh
from socialtom.theory.reputation import with_reputation

# Witnesses know the actor's beta. If we do not, gains are replayed at these log2_betas.
KNOTS = np.linspace(LOG2_BETA_GRID[0], LOG2_BETA_GRID[-1], 2 * len(LOG2_BETA_GRID) - 1)
_KNOT_STEP = KNOTS[1] - KNOTS[0]
LOG2_BETAS = np.arange(
    LOG2_BETA_GRID[0] - 4, LOG2_BETA_GRID[-1] + 6
)  # their cells are all that is sought
_LOG_2, _NUDGE = np.log(2.0), 1e-6


class Choices(NamedTuple):
    """`Decisions`, and the depth at which they are read, in the form that kernels take."""

    ties: Ties
    terms: int
    damping: float
    beta: float  # everyone's, or else the beta at a log2_beta of 0
    actor: Ints  # (n_actors,) the number of each among all agents
    decision_start: Ints  # (n_actors,)
    decision_stop: Ints  # of those that are counted, which must be an actor's first
    pair: Ints
    chosen: Ints
    option_start: Ints
    own: Floats
    other: Floats
    plan_start: Ints
    gains: Floats  # (1 or n_knots, n_plans)
    looks_ahead: bool
    patience: float
    most_options: int  # in all the decisions of one actor

    @classmethod
    def of(
        cls, likelihood: Likelihood, terms: int, damping: float, beta: float | None, stake: float
    ) -> "Choices":
        made, reputation = likelihood.decisions, likelihood.candidates.reputation
        decision_start = starts(np.bincount(made.owner[made.pair]))
        betas, rows = [beta] if beta else 2**KNOTS / stake, np.arange(len(made))
        gains = np.empty((len(betas), likelihood.plan_start[-1]))
        for row, each in zip(gains, betas, strict=True):
            row[:] = likelihood.gains(np.full(len(made), each), rows)
        return cls(
            Ties.of(made.n_agents, made.pairs),
            terms,
            damping,
            beta or 1 / stake,
            made.pairs[made.first_pair, 0],
            decision_start[:-1],
            decision_start[:-1] + np.bincount(made.owner[made.pair], made.counted).astype(np.int64),
            made.pair,
            made.chosen,
            made.option_start,
            made.own,
            made.other,
            likelihood.plan_start,
            gains,
            reputation.lookahead > 1,
            reputation.patience,
            int(np.diff(made.option_start[decision_start]).max()),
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


class _ActorState(NamedTuple):
    """What one actor brings to all its decisions."""

    own: float  # W[i, i]
    theta: float
    beta: float
    knot: int  # its gains lie a `share` of the way from this row of gains to the next
    share: float
    share_slope: float  # in log2_beta


@inner_kernel
def _between(grid: Floats, value: float) -> tuple[int, float]:
    """The point of a grid below `value`, and how far toward the next one `value` lies."""
    below, above = 0, len(grid) - 1
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (middle, above) if grid[middle] <= value else (below, middle)
    return below, (value - grid[below]) / (grid[above] - grid[below])


@inner_kernel
def _sum_myopic(
    choices: Choices,
    first: int,
    last: int,
    mind: _ActorState,
    other: Floats,
    by_other: Floats,
    work: Floats,
) -> tuple[float, float, float]:
    """The log likelihood of one actor's decisions, and its slopes in W[i, i] and in log2_beta.

    Decisions that look ahead are left out. Unsigned indices spare the checks for negative ones.
    """
    offset, option_start, plan_start = (
        choices.option_start[first],
        choices.option_start,
        choices.plan_start,
    )
    mine, theirs, regret, odds = choices.own[offset:], choices.other[offset:], work[0], work[1]
    low, high, beta = choices.gains[mind.knot], choices.gains[mind.knot + 1], mind.beta
    for i in range(np.uint64(first), np.uint64(last)):
        options = range(
            np.uint64(option_start[i] - offset), np.uint64(option_start[1:][i] - offset)
        )
        weight, best, k = other[np.uint64(choices.pair[i])], -np.inf, plan_start[i]
        plays = mind.theta > 0 and plan_start[1:][i] > k
        for o in options:
            worth = mind.own * mine[o] + weight * theirs[o]
            if plays:
                worth += mind.theta * (low[k] + mind.share * (high[k] - low[k]))
                k += 1
            regret[o], best = worth, max(best, worth)
        for o in options:
            regret[o] = beta * (regret[o] - best)
    for o in range(option_start[last] - offset):
        odds[o] = exp_of_regret(regret[o])
    total, product, by_own, by_log2_beta = 0.0, 1.0, 0.0, 0.0
    for i in range(np.uint64(first), np.uint64(last)):
        start, stop = option_start[i] - offset, option_start[1:][i] - offset
        n_plans, c = plan_start[1:][i] - plan_start[i], np.uint64(start + choices.chosen[i])
        if n_plans > stop - start:
            continue
        mass = kept = given = regretted = 0.0
        for o in range(np.uint64(start), np.uint64(stop)):
            mass += odds[o]
            kept += odds[o] * mine[o]
            given += odds[o] * theirs[o]
            regretted += odds[o] * regret[o]
        scale = 1 / mass
        by_own += beta * (mine[c] - kept * scale)
        by_other[np.uint64(choices.pair[i])] += beta * (theirs[c] - given * scale)
        by_log2_beta += _LOG_2 * (regret[c] - regretted * scale)
        for a in range(n_plans if mind.theta * mind.share_slope > 0 else 0):  # gains move with beta
            surprise = (a == choices.chosen[i]) - odds[start + a] * scale
            rise = (high[plan_start[i] + a] - low[plan_start[i] + a]) * mind.share_slope
            by_log2_beta += beta * mind.theta * surprise * rise
        total, product = total + regret[c], product * mass
        if product > 1e280:
            total, product = total - np.log(product), 1.0
    return total - np.log(product), by_own, by_log2_beta


@kernel
def _planned(choices: Choices, i: int, mind: _ActorState, other: float, nudged: int) -> float:
    """The log probability of a decision that looks ahead.

    With `nudged` 1, 2 or 3, W[i, i], W[i, j] or log2_beta is `_NUDGE` higher.
    """
    own, other = mind.own + _NUDGE * (nudged == 1), other + _NUDGE * (nudged == 2)
    beta = mind.beta * (1 + _LOG_2 * _NUDGE * (nudged == 3))
    share = mind.share + _NUDGE * (nudged == 3) * mind.share_slope
    first, plan = choices.option_start[i], choices.plan_start[i]
    utility = np.empty(choices.option_start[i + 1] - first)
    gains = np.empty(choices.plan_start[i + 1] - plan)
    for a in range(len(utility)):
        utility[a] = own * choices.own[first + a] + other * choices.other[first + a]
    for k in range(len(gains)):
        low = choices.gains[mind.knot, plan + k]
        gains[k] = low + share * (choices.gains[mind.knot + 1, plan + k] - low)
    worth = with_reputation(utility, gains, mind.theta, choices.patience)
    best, mass = worth.max(), 0.0
    for a in range(len(worth)):
        mass += exp_of_regret(beta * (worth[a] - best))
    return beta * (worth[choices.chosen[i]] - best) - np.log(mass)


@kernel
def log_likelihoods(
    choices: Choices, own: Floats, other: Floats, theta: Floats, log2_beta: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Each actor's log likelihood, and the slopes of their sum in `own`, `other` and `log2_beta`.

    `log2_beta` is empty if beta is known.
    """
    total, by_log2_beta = np.zeros(len(theta)), np.zeros(len(theta))
    by_own, by_other = np.zeros(len(own)), np.zeros(len(other))
    work, plan_start = np.empty((2, choices.most_options)), choices.plan_start
    for a, agent in enumerate(choices.actor):
        first, last = choices.decision_start[a], choices.decision_stop[a]
        mind = _ActorState(own[agent], theta[a], choices.beta, -1, 1.0, 0.0)
        if len(log2_beta):
            knot, share = _between(KNOTS, log2_beta[a])
            beta, slope = choices.beta * 2.0 ** log2_beta[a], (0 <= share <= 1) / _KNOT_STEP
            mind = _ActorState(own[agent], theta[a], beta, knot, min(max(share, 0.0), 1.0), slope)
        total[a], by_own[agent], by_log2_beta[a] = _sum_myopic(
            choices, first, last, mind, other, by_other, work
        )
        for i in range(first, last if choices.looks_ahead else first):
            if (
                plan_start[i + 1] - plan_start[i]
                > choices.option_start[i + 1] - choices.option_start[i]
            ):
                pair, near = choices.pair[i], np.empty(4)
                for nudged in range(4):
                    near[nudged] = _planned(choices, i, mind, other[pair], nudged)
                total[a] += near[0]
                by_own[agent] += (near[1] - near[0]) / _NUDGE
                by_other[pair] += (near[2] - near[0]) / _NUDGE
                by_log2_beta[a] += (near[3] - near[0]) / _NUDGE
    return total, by_own, by_other, by_log2_beta


@kernel
def log_density(
    choices: Choices, target: Target, point: Floats, theta: Floats, slope: Floats
) -> tuple[float, float]:
    """The log likelihood and the log prior at `point`.

    Unless `slope` is empty, it gets the slope of the prior plus `target.heat` times the likelihood.
    """
    n_pairs = len(choices.ties.partner)
    rho, log2_beta = point[:n_pairs], point[n_pairs:]
    own, other, _ = weigh(choices.ties, rho, choices.terms, choices.damping)
    total, by_own, by_other, by_log2_beta = log_likelihoods(choices, own, other, theta, log2_beta)
    by_rho, log_prior = by_other, 0.0
    if len(slope):
        by_rho = pull_back(choices.ties, rho, choices.terms, choices.damping, by_own, by_other)
    grid, table = target.rho, target.log_rho
    for k in range(len(point)):
        if k == n_pairs:
            grid, table = target.log2_beta, target.log_beta
        below, share = _between(grid, point[k])
        rise = table[below + 1] - table[below]
        log_prior += table[below] + share * rise
        if len(slope):
            pull = by_rho[k] if k < n_pairs else by_log2_beta[k - n_pairs]
            slope[k] = target.heat * pull + rise / (grid[below + 1] - grid[below])
    return total.sum(), log_prior
