"""Many decisions, in order, before their witnesses: the steps of `reputation` in one kernel.

An observer replays choices that were made. To replicate a log, `Choosers` make them on the way.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.lanes import LANES, pad, prefetch, runs_of
from socialtom.arrays import Bools, Floats, Ints
from socialtom.lists import starts
from socialtom.theory.reputation import (
    Beliefs,
    Judgement,
    add_gains,
    draw_option,
    remembered,
    softmax_policy,
    update,
    write_worth,
)
from socialtom.theory.values import ValueTables, fill_values
from socialtom.theory.wary import Wariness, add_wary_gains, revise_warily, suppose_a_show

_AHEAD = 8  # beliefs, which are fetched from memory while those before them are updated


class Audiences(NamedTuple):
    """For each of many decisions, the rows of `Beliefs` that it plays to and that it changes."""

    step: Ints  # (n,)
    chosen: Ints  # (n,)
    expected_start: Ints  # (n + 1,) into `expected` and `chance`
    expected: Ints  # beliefs of those who, to the actor, might be looking
    chance: Floats
    informed_start: Ints  # (n + 1,) into `informed`
    informed: Ints  # beliefs of those who saw it or were told
    n_beliefs: int
    # Where gossip can mislead, for each of `informed`: the option it heard of, and its credence.
    told: Ints = np.empty(0, np.int64)
    credence: Floats = np.empty(0)


class Choosers(NamedTuple):
    """The actors of some decisions that are yet to be made."""

    utility: Floats  # of each option
    theta: Floats  # (n,)
    uniform: Floats  # (n,) the draw that picks an option


_NOBODY = Choosers(*np.empty((3, 0)))


def replay_gains(
    tables: ValueTables,
    beta: Floats,
    audiences: Audiences,
    judgement: Judgement,
    plan_start: Ints,
    rows: Ints,
    wary_theta: Floats | None = None,
    choosers: Choosers = _NOBODY,
) -> Floats:
    """The gains in the decisions in `rows`, each with its actor's `beta[i]`.

    Decision i's start at `plan_start[i]`. Witnesses are wary if they are given a grid of theta.
    With `choosers`, `audiences.chosen` is written.
    """
    rho, most = pad(tables.rho), tables.most_options
    n_parts = 1 if wary_theta is None else len(wary_theta) + 1
    beliefs = Beliefs.blank(audiences.n_beliefs, n_parts * len(rho))
    gains = np.zeros(plan_start[-1])
    n_parents = sum(most**depth for depth in range(judgement.lookahead))
    work = runs_of(3, max(most, n_parents + 3), len(rho)), np.empty(most * n_parents)
    given = tables, rho, beta, audiences, judgement, plan_start, rows, beliefs, choosers, *work
    wary = None if wary_theta is None else Wariness(wary_theta, judgement.score, most)
    _replay(*given, gains, wary)
    return gains


def plan_starts(n_options: Ints, plans_ahead: Bools, lookahead: int) -> Ints:
    """Where each decision's gains start. Only one whose actor `plans_ahead` has any."""
    n_plans = sum(n_options**depth for depth in range(1, lookahead + 1))
    return starts(np.where(plans_ahead, n_plans, 0))


@subroutine
def _choose(
    choosers: Choosers,
    option_start: Ints,
    i: int,
    beta: float,
    plans: Floats,
    patience: float,
    worth: Floats,
) -> int:
    """The option that is taken in decision i, where `plans` holds any gains."""
    options = choosers.utility[option_start[i] : option_start[i + 1]]
    write_worth(options, plans, choosers.theta[i], patience, worth)
    return draw_option(worth[: len(options)] if len(plans) else options, beta, choosers.uniform[i])


@inner_kernel
def _replay(
    tables: ValueTables,
    rho: Floats,
    beta: Floats,
    audiences: Audiences,
    judgement: Judgement,
    plan_start: Ints,
    rows: Ints,
    beliefs: Beliefs,
    choosers: Choosers,
    work: Floats,
    worth: Floats,
    gains: Floats,
    wary: Wariness | None,
) -> None:
    steps, chosen, expected_start, expected, chance, informed_start, informed = audiences[:7]
    told, credence = audiences[8:]
    score, memory, _, patience = judgement
    log_weight, last_seen = beliefs
    log_policy, policy, spare = work[0], work[1], work[2]
    for i in rows:
        step, plans, n, reach = steps[i], gains[plan_start[i] : plan_start[i + 1]], 0, 0.0
        if len(plans) or informed_start[i] < informed_start[i + 1]:
            n = fill_values(tables, i, rho, log_policy)
            softmax_policy(log_policy, n, beta[i], log_policy, policy)
        if wary is not None:
            for w in range(expected_start[i], expected_start[i + 1]):
                reach += chance[w]
        for w in range(expected_start[i], expected_start[i + 1] if len(plans) else 0):
            belief, kept = log_weight[expected[w]], remembered(last_seen, expected[w], step, memory)
            if wary is None:
                add_gains(
                    log_policy, policy, n, belief, kept, chance[w], score, memory, plans, spare
                )
            else:
                suppose_a_show(wary, work, n, beta[i], reach, belief, kept)
                add_wary_gains(wary, belief, kept, chance[w], plans)
        if len(choosers.uniform):
            chosen[i] = _choose(choosers, tables.option_start, i, beta[i], plans, patience, worth)
        for w in range(informed_start[i], informed_start[i + 1]):
            if w + _AHEAD < len(informed):
                for run in range(len(rho) // LANES):
                    prefetch(log_weight, (informed[w + _AHEAD], run))
            option, power = (told[w], credence[w]) if len(told) else (chosen[i], 1.0)
            if wary is None:
                update(log_policy[option], power, log_weight, last_seen, informed[w], step, memory)
            else:
                belief = log_weight[informed[w]]
                kept = remembered(last_seen, informed[w], step, memory)
                suppose_a_show(wary, work, n, beta[i], reach, belief, kept)
                revise_warily(wary, work, option, belief, kept)
                last_seen[informed[w]] = step
