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

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats, Ints
from socialtom.theory.reputation import option_gains, witness_choice


@kernel
def _on_show(
    values: Floats,
    beta: float,
    belief: Floats,
    last_seen: Ints,
    reach: float,
    step: int,
    score: Floats,
    memory: float,
    theta: Floats,
) -> Floats:
    """`(n_options, n_theta * n_rho)` what one witness supposes that each option is worth."""
    (n_options, n_given), n_rho = values.shape, score.shape[1]
    naive, only = belief[-n_rho:].reshape(1, n_rho), np.zeros(1, np.int64)
    gains = option_gains(
        values, beta, naive, last_seen, only, np.full(1, reach), step, score, memory, 1
    )
    worth = np.empty((n_options, len(theta) * n_rho))
    for a in range(n_options):
        for t in range(len(theta)):
            for r in range(n_rho):
                worth[a, t * n_rho + r] = values[a, min(r, n_given - 1)] + theta[t] * gains[a]
    return worth


@kernel
def wary_gains(
    values: Floats,
    beta: float,
    log_weight: Floats,
    last_seen: Ints,
    rows: Ints,
    chances: Floats,
    step: int,
    score: Floats,
    memory: float,
    theta: Floats,
) -> Floats:
    """As `option_gains`, for an actor who does not look ahead."""
    gains, reach, n_rho = np.zeros(len(values)), chances.sum(), score.shape[1]
    scores = np.empty((2, len(theta) * n_rho))
    for k in range(scores.shape[1]):
        scores[0, k], scores[1, k] = score[0, k % n_rho], score[1, k % n_rho]
    for w, row in enumerate(rows):
        seen = last_seen[row : row + 1]
        worth = _on_show(values, beta, log_weight[row], seen, reach, step, score, memory, theta)
        one, chance = rows[w : w + 1], chances[w : w + 1]
        its = option_gains(worth, beta, log_weight, last_seen, one, chance, step, scores, memory, 1)
        for a in range(len(gains)):
            gains[a] += its[a]
    return gains


@kernel
def wary_choice(
    values: Floats,
    beta: float,
    chosen: int,
    log_weight: Floats,
    last_seen: Ints,
    rows: Ints,
    chances: Floats,
    step: int,
    score: Floats,
    memory: float,
    theta: Floats,
) -> None:
    """As `witness_choice`: update both of the beliefs in each of the `rows`."""
    only, reach, n_rho = np.zeros(1, np.int64), chances.sum(), score.shape[1]
    for row in rows:
        belief, seen = log_weight[row], last_seen[row : row + 1]
        worth = _on_show(values, beta, belief, seen, reach, step, score, memory, theta)
        joint, naive = belief[:-n_rho].reshape(1, -1), belief[-n_rho:].reshape(1, -1)
        witness_choice(worth, beta, chosen, 1.0, joint, seen.copy(), only, step, memory)
        witness_choice(values, beta, chosen, 1.0, naive, seen, only, step, memory)
