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
from socialtom._kernels.lanes import LANES, load, runs_of, store
from socialtom._kernels.shared import Shared, floats
from socialtom.arrays import Floats
from socialtom.theory.reputation import add_gains, revise, softmax_policy


class Wariness(Shared):
    """The values of `theta` that witnesses entertain, and room to work for one of them."""

    theta = floats()
    score = floats(2)  # as in `Judgement`
    joint_score = floats(2)  # the same, for each theta
    naive_gains = floats()
    work = floats(3)  # the log of L, L itself, and spare rows

    def __init__(self, theta: Floats, score: Floats, most_options: int) -> None:
        self.theta, self.score = np.array(theta, float), score
        self.joint_score, self.naive_gains = np.tile(score, len(theta)), np.empty(most_options)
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
    gains, log_odds, width = wary.naive_gains[:n], wary.work[0], wary.score.shape[1]
    for a in range(n):
        gains[a] = 0.0
    _gains(naive, belief[-width:], kept, reach, wary.score, gains)
    for a in range(n):
        for t in range(len(wary.theta)):
            bonus, first = beta * wary.theta[t] * gains[a], t * (width // LANES)
            for run in range(width // LANES):
                store(log_odds, (a, first + run), load(naive, (0, a, run)) + bonus)
    softmax_policy(log_odds, n, 1.0, log_odds, wary.work[1])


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
