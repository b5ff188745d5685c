"""Wary witnesses, who know that an actor may be putting on a show.

A wary witness takes the actor to be the one of `theory.reputation`, who plays to naive witnesses:

    L[a, theta, rho] = softmax_a(beta * (Q[a, rho] + theta * reach * naive_gain[a]))

`naive_gain` is that with one naive witness who has seen just what this one has. `reach` is the size
of the audience that the actor expects. The witness's belief over theta and rho starts uniform, and
is multiplied by `L[chosen]`. The real actor is a level higher: its gain is that belief's score.

So a wary witness is a naive one with more hypotheses, and the kernels are the same. A row of its
`Beliefs` holds the joint belief, theta by theta, and then the naive witness's belief over rho.
Each of those parts is padded, as `score` is.
"""

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom._kernels.lanes import LANES, add_product, any_greater, load, runs_of, spread, store
from socialtom._kernels.shared import Shared, floats
from socialtom.arrays import Floats
from socialtom.theory.reputation import SMALLEST_SAFE, add_gains, revise, softmax_policy


class Wariness(Shared):
    """The values of `theta` that witnesses entertain, and room to work for one of them."""

    theta = floats()
    score = floats(2)  # as in `Judgement`
    joint_score = floats(2)  # the same, for each theta
    naive_gains = floats()
    factors = floats()
    one_run = floats(3)
    work = floats(3)  # the log of L, L itself, and spare rows

    def __init__(self, theta: Floats, score: Floats, most_options: int) -> None:
        self.theta, self.score = np.array(theta, float), score
        self.joint_score, self.naive_gains = np.tile(score, len(theta)), np.empty(most_options)
        self.factors, self.one_run = np.empty(most_options), runs_of(2, most_options, LANES)
        self.work = runs_of(3, max(most_options, 4), self.joint_score.shape[1])


@inner_kernel
def _gains(
    policies: Floats, belief: Floats, kept: float, chance: float, score: Floats, gains: Floats
) -> None:
    """`add_gains` for an actor who does not look ahead."""
    log_policy, policy, spare = policies[0], policies[1], policies[2]
    add_gains(log_policy, policy, len(gains), belief, kept, chance, score, 1.0, gains, spare)


@inner_kernel
def suppose_a_show(
    wary: Wariness, naive: Floats, n: int, beta: float, reach: float, belief: Floats, kept: float
) -> None:
    """Work out L for one witness, who has `kept` so much of its `belief`.

    `naive` is laid out as `wary.work` is, for a naive witness of these `n` options.
    """
    gains, width = wary.naive_gains[:n], wary.score.shape[1]
    for a in range(n):
        gains[a] = 0.0
    _gains(naive, belief[-width:], kept, reach, wary.score, gains)
    for t in range(len(wary.theta)):
        _tilt(wary, naive, n, beta * wary.theta[t], t * (width // LANES))


@subroutine
def _tilt(wary: Wariness, naive: Floats, n: int, weight: float, first: int) -> None:
    """Write L for one theta, from the run `first`: the naive policy times `exp(weight * gain)`.

    That takes one exponential for each option, and not one for each option and rho.
    """
    work, gains, factors, top = wary.work, wary.naive_gains, wary.factors, -np.inf
    for a in range(n):
        top = max(top, gains[a])
    for a in range(n):
        factors[a] = exp_of_regret(weight * (gains[a] - top))
    for run in range(naive.shape[2] // LANES):
        mass, at = spread(0.0), first + run
        for a in range(n):
            mass = add_product(mass, load(naive, (1, a, run)), factors[a])
            store(work, (0, a, at), load(naive, (0, a, run)) + weight * (gains[a] - top))
        if any_greater(spread(SMALLEST_SAFE), mass):
            _in_log_space(wary, n, at)
            continue
        log_mass, share = log_of_positive(mass), 1.0 / mass
        for a in range(n):
            store(work, (0, a, at), load(work, (0, a, at)) - log_mass)
            store(work, (1, a, at), load(naive, (1, a, run)) * share * factors[a])


@subroutine
def _in_log_space(wary: Wariness, n: int, at: int) -> None:
    """Make the log odds in one run of `work` into a policy, where the odds are too small to sum."""
    work, one_run = wary.work, wary.one_run
    for a in range(n):
        store(one_run, (0, a, 0), load(work, (0, a, at)))
    softmax_policy(one_run[0], n, 1.0, one_run[0], one_run[1])
    for a in range(n):
        store(work, (0, a, at), load(one_run, (0, a, 0)))
        store(work, (1, a, at), load(one_run, (1, a, 0)))


@subroutine
def add_wary_gains(
    wary: Wariness, belief: Floats, kept: float, chance: float, gains: Floats
) -> None:
    """As `add_gains`, after `suppose_a_show`."""
    _gains(wary.work, belief, kept, chance, wary.joint_score, gains)


@subroutine
def revise_warily(wary: Wariness, naive: Floats, chosen: int, belief: Floats, kept: float) -> None:
    """Update both parts of a belief, after `suppose_a_show`."""
    joint, alone = belief[: wary.work.shape[2]], belief[wary.work.shape[2] :]
    revise(joint, kept, wary.work[0, chosen], 1.0, joint)
    revise(alone, kept, naive[0, chosen], 1.0, alone)
