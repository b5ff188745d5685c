"""Many decisions, in order, before their witnesses: the steps of `reputation` in one kernel.

An observer replays choices that were made. A society takes a whole step, with `Choosers` who make
them on the way.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom._kernels.lanes import LANES, pad, prefetch, runs_of
from socialtom.arrays import Floats, Ints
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
    beliefs: Beliefs | None = None,
    choosers: Choosers = _NOBODY,
) -> Floats:
    """The gains in the decisions in `rows`, each with its actor's `beta[i]`.

    Decision i's start at `plan_start[i]`. Any `beliefs` given are updated in place, and with
    `choosers`, so is `audiences.chosen`.
    """
    rho, most = pad(tables.rho), tables.most_options
    beliefs = beliefs or Beliefs.blank(audiences.n_beliefs, len(rho))
    gains = np.zeros(plan_start[-1])
    n_parents = sum(most**depth for depth in range(judgement.lookahead))
    work = runs_of(3, max(most, n_parents + 3), len(rho)), np.empty(most * n_parents)
    given = tables, rho, beta, audiences, *judgement, plan_start, rows, *beliefs, *choosers
    _replay(*given, *work, gains)
    return gains


@inner_kernel
def _replay(
    tables: ValueTables,
    rho: Floats,
    beta: Floats,
    audiences: Audiences,
    score: Floats,
    memory: float,
    lookahead: int,
    patience: float,
    plan_start: Ints,
    rows: Ints,
    log_weight: Floats,
    last_seen: Ints,
    utility: Floats,
    theta: Floats,
    uniform: Floats,
    work: Floats,
    worth: Floats,
    gains: Floats,
) -> None:
    steps, chosen, expected_start, expected, chance, informed_start, informed, _ = audiences
    log_policy, policy, spare = work[0], work[1], work[2]
    for i in rows:
        step, plans, n = steps[i], gains[plan_start[i] : plan_start[i + 1]], 0
        if len(plans) or informed_start[i] < informed_start[i + 1]:
            n = fill_values(tables, i, rho, log_policy)
            softmax_policy(log_policy, n, beta[i], log_policy, policy)
        for w in range(expected_start[i], expected_start[i + 1] if len(plans) else 0):
            belief, kept = log_weight[expected[w]], remembered(last_seen, expected[w], step, memory)
            add_gains(log_policy, policy, n, belief, kept, chance[w], score, memory, plans, spare)
        if len(uniform):
            options = utility[tables.option_start[i] : tables.option_start[i + 1]]
            write_worth(options, plans, theta[i], patience, worth)
            chosen[i] = draw_option(worth[:n] if len(plans) else options, beta[i], uniform[i])
        for w in range(informed_start[i], informed_start[i + 1]):
            if w + _AHEAD < len(informed):
                for run in range(len(rho) // LANES):
                    prefetch(log_weight, (informed[w + _AHEAD], run))
            update(log_policy[chosen[i]], log_weight, last_seen, informed[w], step, memory)
