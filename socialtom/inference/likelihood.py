"""The likelihood of choices under rho, theta and beta: the inverse of `theory.reputation`.

    P(a | rho, theta, beta) = softmax_a(beta * (Q[a, rho] + theta * gain[a]))

The weight of an option is a factor in rho times a factor in theta. So a grid of both needs
exponentials along its edges only, and the normalisers are multiplied up and logged rarely.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.compiled import exp_of_regret, inner_kernel, kernel
from socialtom.inference.decisions import Decisions, starts
from socialtom.theory.reputation import (
    Judgement,
    relative_odds,
    replay_gains,
    with_reputation,
)
from socialtom.theory.rules import Reputation
from socialtom.theory.values import ValueTables, fill_values

_SAFE_LOG = 600.0  # a product of normalisers is kept within exp(-600) and exp(600)


@dataclass(frozen=True)
class Hypotheses:
    """The minds that an observer entertains, and what it assumes of witnesses."""

    rho: Floats
    theta: Floats
    witness_rho: Floats  # the grid on which witnesses hold their beliefs
    reputation: Reputation

    @property
    def grids(self) -> list[Floats]:
        """The grids of rho on which episodes must be planned."""
        return [self.rho, self.witness_rho] if self.theta.any() else [self.rho]


class Likelihood:
    """The likelihood of some decisions. `beta` is always `(n_decisions,)`: that of each actor."""

    def __init__(self, decisions: Decisions, hypotheses: Hypotheses) -> None:
        self.decisions, self.hypotheses = decisions, hypotheses
        self.tables = decisions.values(hypotheses.rho)
        reputation = hypotheses.reputation
        self._judgement = Judgement.of(reputation, hypotheses.witness_rho)
        self.plan_start: Ints = np.zeros(len(decisions) + 1, np.int64)
        if hypotheses.theta.any():
            self._audiences = decisions.audiences(by_pair=reputation.judge == "pair")
            plans = sum(decisions.n_options ** (k + 1) for k in range(reputation.lookahead))
            self.plan_start = starts(plans * (decisions.expected.count > 0))

    def gains(self, beta: Floats, rows: Ints) -> Floats:
        """Replay the witnesses' beliefs. `rows` must hold every decision of its actors."""
        if not self.plan_start[-1]:
            return np.empty(0)
        tables = self.decisions.values(self.hypotheses.witness_rho)
        return replay_gains(tables, beta, self._audiences, self._judgement, self.plan_start, rows)

    def summed(self, beta: Floats, gains: Floats, rows: Ints, group: Ints, n_groups: int) -> Floats:
        """`(n_groups, n_theta, n_rho)` log likelihoods, with `rows[k]` added to `group[k]`."""
        return _log_likelihood(
            self.tables,
            self.decisions.chosen,
            beta,
            self.hypotheses.theta,
            gains,
            self.plan_start,
            self._judgement.patience,
            rows,
            group,
            n_groups,
        )


class _Sums(NamedTuple):
    """Each group's likelihood so far: `exp(out + by_rho + by_theta) / product`."""

    out: Floats  # (n_groups, n_theta, n_rho)
    by_rho: Floats  # (n_groups, n_rho)
    by_theta: Floats  # (n_groups, n_theta)
    product: Floats  # (n_groups, n_theta + 1, n_rho) the last row is for unwatched decisions
    spent: Floats  # (n_groups,) a bound on the size of the log of `product`


@kernel
def _log_likelihood(
    tables: ValueTables,
    chosen: Ints,
    beta: Floats,
    theta: Floats,
    gains: Floats,
    plan_start: Ints,
    patience: float,
    rows: Ints,
    group: Ints,
    n_groups: int,
) -> Floats:
    n_theta, n_rho = len(theta), len(tables.rho)
    out = np.zeros((n_groups, n_theta, n_rho))
    sums = _Sums(
        out,
        np.zeros((n_groups, n_rho)),
        np.zeros((n_groups, n_theta)),
        np.ones((n_groups, n_theta + 1, n_rho)),
        np.zeros(n_groups),
    )
    work, left = np.empty((4, tables.most_options, n_rho)), np.zeros(len(rows), np.bool_)
    _add_factored(tables, chosen, beta, theta, gains, plan_start, rows, group, sums, work, left)
    for k in np.flatnonzero(left):
        i = rows[k]
        values = work[0, : fill_values(tables, i, work[0])]
        plans = gains[plan_start[i] : plan_start[i + 1]]
        _add_directly(values, chosen[i], beta[i], theta, plans, patience, out[group[k]])
    for g in range(n_groups):
        _take_logs(sums.product[g], out[g])
        for t in range(n_theta):
            for r in range(n_rho):
                out[g, t, r] += sums.by_rho[g, r] + sums.by_theta[g, t]
    return out


@inner_kernel
def _add_factored(
    tables: ValueTables,
    chosen: Ints,
    beta: Floats,
    theta: Floats,
    gains: Floats,
    plan_start: Ints,
    rows: Ints,
    group: Ints,
    sums: _Sums,
    work: Floats,
    left: Bools,
) -> None:
    """Add each decision to `sums`, or mark it as `left` if its weights do not factor safely."""
    n_theta, n_rho = len(theta), len(tables.rho)
    values, log_odds, odds, total = work[0], work[1], work[2], work[3, 0]
    for k in range(len(rows)):
        i, g = rows[k], group[k]
        n, plans = fill_values(tables, i, values), gains[plan_start[i] : plan_start[i + 1]]
        best = worst = plans[0] if len(plans) else 0.0
        for gain in plans:
            best, worst = max(best, gain), min(worst, gain)
        # The normaliser lies between exp(-beta * theta * (best - worst)) and n.
        reach = beta[i] * theta[-1] * (best - worst) + np.log(n)
        if len(plans) > n or reach > _SAFE_LOG:
            left[k] = True
            continue
        if sums.spent[g] + reach > _SAFE_LOG:
            _take_logs(sums.product[g], sums.out[g])
            sums.spent[g] = 0.0
        sums.spent[g] += reach
        relative_odds(values[:n], beta[i], log_odds, odds)
        for r in range(n_rho):
            sums.by_rho[g, r] += log_odds[chosen[i], r]
        for t in range(n_theta) if len(plans) else range(n_theta, n_theta + 1):
            for r in range(n_rho):
                total[r] = 0.0
            for a in range(n):
                regret = beta[i] * theta[t] * (plans[a] - best) if len(plans) else 0.0
                factor = exp_of_regret(regret)
                for r in range(n_rho):
                    total[r] += factor * odds[a, r]
                if a == chosen[i] and len(plans):
                    sums.by_theta[g, t] += regret
            for r in range(n_rho):
                sums.product[g, t, r] *= total[r]


@inner_kernel
def _take_logs(product: Floats, out: Floats) -> None:
    """Divide the likelihood by the normalisers gathered so far, and start them afresh."""
    n_theta, n_rho = out.shape
    for t in range(n_theta):
        for r in range(n_rho):
            out[t, r] -= np.log(product[t, r] * product[n_theta, r])
            product[t, r] = 1.0
    for r in range(n_rho):
        product[n_theta, r] = 1.0


@kernel
def _add_directly(
    values: Floats,
    chosen: int,
    beta: float,
    theta: Floats,
    gains: Floats,
    patience: float,
    out: Floats,
) -> None:
    """For an actor who looks ahead, whose weights do not factor, or for factors that underflow."""
    for r in range(values.shape[1]):
        utility = values[:, r].copy()
        for t in range(len(theta)):
            worth = with_reputation(utility, gains, theta[t], patience)
            best, total = worth.max(), 0.0
            for a in range(len(worth)):
                total += np.exp(beta * (worth[a] - best))
            out[t, r] += beta * (worth[chosen] - best) - np.log(total)
