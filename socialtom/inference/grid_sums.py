"""The log likelihood of groups of choices, on grids of theta and rho.

The weight of an option is a factor in rho times a factor in theta. So a grid of both needs
exponentials along its edges only, and the normalisers are multiplied up and logged rarely.
Rows over rho are padded to whole runs of `lanes`.
"""

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom._kernels.lanes import (
    LANES,
    add_product,
    if_greater,
    larger,
    largest,
    load,
    pad,
    runs_of,
    spread,
    store,
)
from socialtom.arrays import Floats, Ints
from socialtom.theory.reputation import relative_odds, write_worth
from socialtom.theory.values import ValueTables, fill_values

_SAFE_LOG = 600.0  # a product of normalisers is kept within exp(-600) and exp(600)
_FACTORS = 100.0  # weights are not factored if their sum could fall below exp(-100)


def log_likelihood(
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
    """See `Likelihood.summed`."""
    n_theta, theta, rho, most = theta.shape[1], pad(theta), pad(rho), tables.most_options
    out = runs_of(len(rho), n_theta, rho.shape[1])
    work = runs_of(5, max(most, theta.shape[1] + 1), rho.shape[1])
    given = tables, chosen, beta, theta, rho, gains, plan_start
    n_plans = plan_start[rows + 1] - plan_start[rows]
    looks_ahead = n_plans > tables.option_start[rows + 1] - tables.option_start[rows]
    some = rows[~looks_ahead], group[~looks_ahead]
    _write_factored(*given, *some, work, runs_of(most + 2, theta.shape[1]), out)
    if looks_ahead.any():
        some = rows[looks_ahead], group[looks_ahead]
        _add_planned(*given, *some, patience, work[0], np.empty((2, n_plans.max())), out)
    return out


@inner_kernel
def _write_factored(
    tables: ValueTables,
    chosen: Ints,
    beta: Floats,
    theta: Floats,
    rho: Floats,
    gains: Floats,
    plan_start: Ints,
    rows: Ints,
    group: Ints,
    work: Floats,
    factors: Floats,
    out: Floats,
) -> None:
    """A group's likelihood so far is `exp(out + by_rho + by_theta) / (product * unwatched)`.

    Decisions that nobody watched are alike at every theta.
    """
    n_theta, n_runs, k = out.shape[1], rho.shape[1] // LANES, 0
    log_odds, odds, product, whole = work[0], work[1], work[2], work[3]
    by_rho, by_theta, unfactored, unwatched = work[4, 0], factors[-1], factors[-2], work[2, -1]
    for g in range(len(out)):
        logs, thetas = out[g], theta[g]
        for run in range(n_theta * n_runs):
            store(logs, run, spread(0.0))
        while k < len(rows) and group[k] == g:
            for run in range(len(thetas) * n_runs):
                store(product, run, spread(1.0))
            for run in range(n_runs):
                store(unwatched, run, spread(1.0))
                store(by_rho, run, spread(0.0))
            for run in range(len(thetas) // LANES):
                store(by_theta, run, spread(0.0))
            spent = 0.0  # a bound on the size of the log of `product`
            while k < len(rows) and group[k] == g and spent < _SAFE_LOG - _FACTORS:
                i, k = rows[k], k + 1
                n, taken, plan = fill_values(tables, i, rho[g], log_odds), chosen[i], plan_start[i]
                relative_odds(log_odds, n, beta[i], log_odds, odds)
                for run in range(n_runs):
                    store(by_rho, run, load(by_rho, run) + load(log_odds, (taken, run)))
                spent += n if n < 20 else 20  # more than log(n)
                if plan == plan_start[i + 1]:
                    _multiply_by_sum(unwatched, odds, n)
                    continue
                favourite, worst = 0, gains[plan]
                for a in range(n):
                    favourite = a if gains[plan + a] > gains[plan + favourite] else favourite
                    worst = gains[plan + a] if gains[plan + a] < worst else worst
                # A normaliser is at least the weight of the option with the best utility, and that
                # of the option with the best gain, whose regret is greatest at an end of the grid.
                regret = larger(-log_odds[favourite, 0], -log_odds[favourite, -1])
                regret = regret if tables.planned_row[i] < 0 else np.inf
                best, most, tiny = gains[plan + favourite], spread(0.0), spread(0.0)
                for run in range(len(thetas) // LANES):
                    sharp = beta[i] * load(thetas, run)
                    lost = gains[plan + taken] - best
                    store(by_theta, run, add_product(load(by_theta, run), sharp, lost))
                    reach = sharp * (best - worst)
                    reach = if_greater(reach, regret, regret, reach)
                    factored = if_greater(reach, _FACTORS, 0.0, 1.0)
                    most, tiny = larger(factored * reach, most), larger(1.0 - factored, tiny)
                    store(unfactored, run, 1.0 - factored)
                    for a in range(n):
                        weight = spread(1.0)
                        if a != favourite:
                            weight = exp_of_regret(sharp * (gains[plan + a] - best))
                        store(factors, (a, run), factored * weight)
                spent += largest(most)
                _multiply_by_sums(product, odds, n, factors, unfactored, n_theta)
                for t in range(n_theta if largest(tiny) else 0):
                    if unfactored[t]:
                        for a in range(n):
                            lost = beta[i] * thetas[t] * (gains[plan + a] - best)
                            for run in range(n_runs):
                                store(whole, (a, run), load(log_odds, (a, run)) + lost)
                        _divide_whole(whole, n, logs[t])
            for run in range(n_runs):
                for t in range(n_theta):
                    both = load(product, (t, run)) * load(unwatched, run)
                    found = load(by_rho, run) + by_theta[t] - log_of_positive(both)
                    store(logs, (t, run), load(logs, (t, run)) + found)


@subroutine
def _multiply_by_sum(product: Floats, odds: Floats, n: int) -> None:
    for run in range(len(product) // LANES):
        mass = load(odds, run)
        for a in range(1, n):
            mass += load(odds, (a, run))
        store(product, run, load(product, run) * mass)


@subroutine
def _multiply_by_sums(
    product: Floats, odds: Floats, n: int, factors: Floats, plus: Floats, n_theta: int
) -> None:
    """By `plus[t] + factors[:n, t] @ odds[:n]`. Four thetas at once share each load of the odds."""
    for t in range(0, n_theta, 4):
        for run in range(odds.shape[1] // LANES):
            one, two = spread(plus[t]), spread(plus[t + 1])
            three, four = spread(plus[t + 2]), spread(plus[t + 3])
            for a in range(n):
                of_rho, of_theta = load(odds, (a, run)), factors[a]
                one = add_product(one, of_theta[t], of_rho)
                two = add_product(two, of_theta[t + 1], of_rho)
                three = add_product(three, of_theta[t + 2], of_rho)
                four = add_product(four, of_theta[t + 3], of_rho)
            store(product, (t, run), load(product, (t, run)) * one)
            store(product, (t + 1, run), load(product, (t + 1, run)) * two)
            store(product, (t + 2, run), load(product, (t + 2, run)) * three)
            store(product, (t + 3, run), load(product, (t + 3, run)) * four)


@subroutine
def _divide_whole(log_weights: Floats, n: int, logs: Floats) -> None:
    """Take from `logs` the log of the sum of `n` rows of weights, which may all be tiny."""
    for run in range(len(logs) // LANES):
        top, mass = load(log_weights, run), spread(0.0)
        for a in range(1, n):
            top = larger(load(log_weights, (a, run)), top)
        for a in range(n):
            mass += exp_of_regret(load(log_weights, (a, run)) - top)
        store(logs, run, load(logs, run) - top - log_of_positive(mass))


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
        n, plans = fill_values(tables, i, rho[g], values), gains[plan_start[i] : plan_start[i + 1]]
        utility, worth = work[0][:n], work[1]
        for r in range(rho.shape[1]):
            for a in range(n):
                utility[a] = values[a, r]
            for t in range(out.shape[1]):
                write_worth(utility, plans, theta[g, t], patience, worth)
                best, total = worth[0], 0.0
                for a in range(n):
                    best = max(best, worth[a])
                for a in range(n):
                    total += np.exp(beta[i] * (worth[a] - best))
                out[g, t, r] += beta[i] * (worth[chosen[i]] - best) - np.log(total)


@inner_kernel
def scale(logs: Floats, pairs: Ints, at: Ints, shift: Floats, scaled: Floats) -> None:
    """Store each `logs[k, theta, rho]` at `[pairs[k], at[k]]`, as `scaled * exp(shift)`."""
    for k in range(len(pairs)):
        for t in range(logs.shape[1]):
            top = load(logs, (k, t, 0))
            for run in range(1, logs.shape[2] // LANES):
                top = larger(load(logs, (k, t, run)), top)
            shift[pairs[k], at[k], t] = peak = largest(top)
            for run in range(logs.shape[2] // LANES):
                store(
                    scaled, (pairs[k], at[k], t, run), exp_of_regret(load(logs, (k, t, run)) - peak)
                )
