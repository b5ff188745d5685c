"""The likelihood of choices under rho, theta and beta: the inverse of `theory.reputation`.

    P(a | rho, theta, beta) = softmax_a(beta * (Q[a, rho] + theta * gain[a]))

The weight of an option is a factor in rho times a factor in theta. So a grid of both needs
exponentials along its edges only, and the normalisers are multiplied up and logged rarely.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.compiled import exp_of_regret, inner_kernel, subroutine
from socialtom.inference.axes import Axis
from socialtom.inference.decisions import Decisions, starts
from socialtom.inference.verdicts import NEAR_ZERO, Indifference
from socialtom.theory.reputation import (
    Judgement,
    relative_odds,
    replay_gains,
    with_gains,
    write_worth,
)
from socialtom.theory.rules import Reputation
from socialtom.theory.values import ValueTables, fill_values_at, flat_values
from socialtom.theory.wary import replay_wary

DOUBLINGS = np.arange(-5.0, 8.0)  # log2 of beta times the stakes: where an unknown beta is sought
_UNKNOWN_BETA = Axis(DOUBLINGS, reach=(-9.5, 12.5), unit=24.0)
ONLY_ZERO = Axis(np.zeros(1))
_SAFE_LOG = 600.0  # a product of normalisers is kept within exp(-600) and exp(600)
_FACTORS = 100.0  # weights are not factored if their sum could fall below exp(-100)


@dataclass(frozen=True)
class Candidates:
    """The minds that an observer entertains, and what it assumes of witnesses."""

    rho: Axis
    theta: Axis
    beta: float | None  # everyone's; None if each actor's is inferred
    stake: float  # sets the scale of an unknown beta
    witness_rho: Floats  # the grid on which witnesses hold their beliefs
    reputation: Reputation
    witness_theta: Floats  # and that of theta, if they are wary

    @property
    def axes(self) -> tuple[Axis, Axis, Axis]:
        """Those of beta's doubling, of theta and of rho."""
        return ONLY_ZERO if self.beta else _UNKNOWN_BETA, self.theta, self.rho

    @property
    def vain(self) -> bool:
        """Whether an actor may mind being seen."""
        return bool(self.theta.grid.any())

    @property
    def grids(self) -> list[Floats]:
        """The grids of rho on which episodes must be planned."""
        return [self.rho.grid, self.witness_rho] if self.vain else [self.rho.grid]

    def beta_at(self, doubling: Floats) -> Floats:
        return np.full_like(doubling, self.beta) if self.beta else 2**doubling / self.stake

    def shared(self, n_theta: int = 13) -> "Candidates":
        """For an observer whose grids are the same for everyone. One of theta is dense near 0."""
        theta = self.theta
        if theta.adapts:
            wide = replace(theta, reach=(0.0, 3 * theta.grid[-1]), n_warped=n_theta)
            theta = theta.fixed(wide.first().points)
        return replace(self, rho=self.rho.fixed(), theta=theta)


class Likelihood:
    """The likelihood of some decisions. `beta` is always `(n_decisions,)`: that of each actor."""

    def __init__(self, decisions: Decisions, candidates: Candidates) -> None:
        self.decisions, self.candidates = decisions, candidates
        self.tables = decisions.values(candidates.rho.grid)
        reputation = candidates.reputation
        self._judgement = Judgement.of(reputation, candidates.witness_rho)
        self.plan_start: Ints = np.zeros(len(decisions) + 1, np.int64)
        if candidates.vain:
            reputation.check_grids(candidates.witness_rho, candidates.witness_theta)
            self._audiences = decisions.audiences(by_pair=reputation.judge == "pair")
            plans = sum(decisions.n_options ** (k + 1) for k in range(reputation.lookahead))
            self.plan_start = starts(plans * (decisions.audience > 0))

    def gains(self, beta: Floats, rows: Ints, tables: ValueTables | None = None) -> Floats:
        """Replay the witnesses' beliefs. `rows` must hold every decision of its actors.

        `tables` are the values that witnesses assume, if they are not the linear utility's.
        """
        if not self.plan_start[-1]:
            return np.empty(0)
        if self.candidates.beta and tables is None:
            return self._gains_at_known_beta
        tables = tables or self.decisions.values(self.candidates.witness_rho)
        if self.candidates.reputation.witness == "wary":
            (score, memory, _, _), theta = self._judgement, self.candidates.witness_theta
            return replay_wary(
                tables, beta, self._audiences, score, memory, theta, self.plan_start, rows
            )
        return replay_gains(tables, beta, self._audiences, self._judgement, self.plan_start, rows)

    @cached_property
    def _gains_at_known_beta(self) -> Floats:
        made, candidates = self.decisions, self.candidates
        beta, tables = np.full(len(made), candidates.beta), made.values(candidates.witness_rho)
        return self.gains(beta, np.arange(len(made)), tables)

    def summed(
        self, beta: Floats, gains: Floats, rows: Ints, group: Ints, theta: Floats, rho: Floats
    ) -> Floats:
        """`(n_groups, n_theta, n_rho)` log likelihoods, with `rows[k]` added to `group[k]`.

        `theta` and `rho` have a row of points for each group. A decision that is held out adds 0.
        """
        counted = self.decisions.counted[rows]
        return _log_likelihood(
            self.tables,
            self.decisions.chosen,
            beta,
            np.array(theta, order="C"),
            np.array(rho, order="C"),
            gains,
            self.plan_start,
            self._judgement.patience,
            rows[counted],
            group[counted],
        )

    def indifference(self, theta: Floats, beta: Floats) -> Indifference:
        """The options as they are to actors who have these thetas and betas, and a rho of 0."""
        made = self.decisions
        own, other = made.own, made.other
        if made.planned:
            colder, own, warmer = flat_values(
                self.tables, NEAR_ZERO * np.arange(-1.0, 2.0)
            ).T.copy()
            with np.errstate(invalid="ignore"):
                other = (warmer - colder) / (2 * NEAR_ZERO)
        actor = made.owner[made.pair]
        gains = self.gains(beta[actor], np.arange(len(made)))
        return Indifference.of(made, own, other, self.with_gains(own, gains, theta[actor]))

    def with_gains(self, utility: Floats, gains: Floats, theta: Floats) -> Floats:
        """Each option's `utility`, with its gain in reputation at each decision's `theta`."""
        option_start, patience = self.decisions.option_start, self._judgement.patience
        return with_gains(utility, option_start, gains, self.plan_start, theta, patience)


class _Sums(NamedTuple):
    """Each group's likelihood so far: `exp(out + by_rho + by_theta) / product`."""

    out: Floats  # (n_groups, n_theta, n_rho)
    by_rho: Floats  # (n_groups, n_rho)
    by_theta: Floats  # (n_groups, n_theta)
    product: Floats  # (n_groups, n_theta + 1, n_rho) the last row is for unwatched decisions
    spent: Floats  # (n_groups, n_theta + 1) a bound on the size of the log of `product`


def _log_likelihood(
    tables: ValueTables,
    chosen: Ints,
    beta: Floats,
    theta: Floats,
    rho: Floats,
    gains: Floats,
    plan_start: Ints,
    patience: float,
    rows: Ints,
    group: Ints,
) -> Floats:
    n_groups, n_theta, n_rho = len(rho), theta.shape[1], rho.shape[1]
    out = np.zeros((n_groups, n_theta, n_rho))
    sums = _Sums(
        out,
        np.zeros((n_groups, n_rho)),
        np.zeros((n_groups, n_theta)),
        np.ones((n_groups, n_theta + 1, n_rho)),
        np.zeros((n_groups, n_theta + 1)),
    )
    work, left = np.empty((7, tables.most_options, n_rho)), np.zeros(len(rows), np.bool_)
    factors = np.empty((tables.most_options, n_theta))
    _add_factored(
        tables, chosen, beta, theta, rho, gains, plan_start, rows, group, sums, work, factors, left
    )
    if left.any():
        plans = np.empty((2, np.diff(plan_start).max()))
        given = tables, chosen, beta, theta, rho, gains, plan_start, rows[left], group[left]
        _add_planned(*given, patience, work[0], plans, out)
    logs = np.log(sums.product, out=sums.product)
    out -= logs[:, :-1]
    out += (sums.by_rho - logs[:, -1])[:, None]
    out += sums.by_theta[..., None]
    return out


@inner_kernel
def _add_factored(
    tables: ValueTables,
    chosen: Ints,
    beta: Floats,
    theta: Floats,
    rho: Floats,
    gains: Floats,
    plan_start: Ints,
    rows: Ints,
    group: Ints,
    sums: _Sums,
    work: Floats,
    factors: Floats,
    left: Bools,
) -> None:
    """Add each decision to `sums`, or mark it as `left` if its actor looks ahead."""
    n_theta, n_rho = theta.shape[1], rho.shape[1]
    values, log_odds, odds, total = work[0], work[1], work[2], work[3, 0]
    for k in range(len(rows)):
        i, g = rows[k], group[k]
        n, plans = (
            fill_values_at(tables, i, rho[g], values),
            gains[plan_start[i] : plan_start[i + 1]],
        )
        if len(plans) > n:
            left[k] = True
            continue
        relative_odds(values[:n], beta[i], log_odds, odds)
        by_rho, taken, b = sums.by_rho[g], chosen[i], beta[i]
        for r in range(n_rho):
            by_rho[r] += log_odds[taken, r]
        best = worst = plans[0] if len(plans) else 0.0
        favourite = 0
        for a in range(len(plans)):
            favourite = a if plans[a] > best else favourite
            best, worst = max(best, plans[a]), min(worst, plans[a])
        # The normaliser is at most n. It is at least the weight of the option with the best
        # utility, and that of the option with the best gain, whose regret is greatest at an end.
        regret = -min(log_odds[favourite, 0], log_odds[favourite, n_rho - 1])
        regret = regret if tables.planned_row[i] < 0 else np.inf
        for a in range(n):
            lost = b * (plans[a] - best) if len(plans) else 0.0
            for t in range(n_theta):
                factors[a, t] = exp_of_regret(theta[g, t] * lost)
        for t in range(n_theta if len(plans) else 1):
            row = t if len(plans) else n_theta
            reach = min(b * theta[g, t] * (best - worst), regret)
            if reach > _FACTORS:
                reach = 0.0
                _sum_whole(values[:n], plans, theta[g, t], b, work, total)
                for r in range(n_rho):
                    sums.out[g, t, r] += work[5, taken, r] - log_odds[taken, r]
            else:
                factor = factors[0, t]
                for r in range(n_rho):
                    total[r] = factor * odds[0, r]
                for a in range(1, n):
                    factor = factors[a, t]
                    for r in range(n_rho):
                        total[r] += factor * odds[a, r]
                if len(plans):
                    sums.by_theta[g, t] += theta[g, t] * (b * (plans[taken] - best))
            reach += min(n, 20)  # more than log(n)
            product = sums.product[g, row]
            if sums.spent[g, row] + reach > _SAFE_LOG:  # take the logs so far, and start afresh
                out, sums.spent[g, row] = sums.out[g, t] if len(plans) else by_rho, 0.0
                for r in range(n_rho):
                    out[r] -= np.log(product[r])
                    product[r] = 1.0
            sums.spent[g, row] += reach
            for r in range(n_rho):
                product[r] *= total[r]


@subroutine
def _sum_whole(
    values: Floats, gains: Floats, theta: float, beta: float, work: Floats, total: Floats
) -> None:
    """Sum the odds of all options in `total`, without factors. Their logs are left in `work[5]`."""
    n, n_rho = values.shape
    for a in range(n):
        for r in range(n_rho):
            work[4, a, r] = values[a, r] + theta * gains[a]
    relative_odds(work[4][:n], beta, work[5], work[6])
    for a in range(n):
        for r in range(n_rho):
            total[r] = work[6, a, r] + (total[r] if a else 0.0)


@inner_kernel
def _add_planned(
    tables: ValueTables,
    chosen: Ints,
    beta: Floats,
    theta: Floats,
    rho: Floats,
    gains: Floats,
    plan_start: Ints,
    rows: Ints,
    group: Ints,
    patience: float,
    values: Floats,
    work: Floats,
    out: Floats,
) -> None:
    """For actors who look ahead, whose weights do not factor."""
    for k in range(len(rows)):
        i, g = rows[k], group[k]
        n, plans = (
            fill_values_at(tables, i, rho[g], values),
            gains[plan_start[i] : plan_start[i + 1]],
        )
        utility, worth = work[0][:n], work[1]
        for r in range(rho.shape[1]):
            for a in range(n):
                utility[a] = values[a, r]
            for t in range(theta.shape[1]):
                write_worth(utility, plans, theta[g, t], patience, worth)
                best, total = worth[0], 0.0
                for a in range(n):
                    best = max(best, worth[a])
                for a in range(n):
                    total += np.exp(beta[i] * (worth[a] - best))
                out[g, t, r] += beta[i] * (worth[chosen[i]] - best) - np.log(total)
