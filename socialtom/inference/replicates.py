"""Choices drawn afresh from a model, on the menus of the log that it was fitted to."""

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.choice.probabilities import ChoiceProbabilities


def replicate(probabilities: ChoiceProbabilities, minds: Floats, rng: np.random.Generator) -> Ints:
    """`(n_minds, n_decisions)` the option that each mind takes.

    Witnesses believe what the real choices led them to.
    """
    start = probabilities.made.option_start
    chosen = np.empty((len(minds), len(start) - 1), np.int64)
    for rows in probabilities.batches(len(minds)):
        running = probabilities.of_options(minds[rows]).cumsum(axis=1)
        for row, total in zip(rows, running, strict=True):
            # Each menu's chances sum to 1, so the total passes i + u within menu i.
            reached = np.arange(len(start) - 1) + rng.random(len(start) - 1)
            chosen[row] = total.searchsorted(reached, side="right")
    return chosen.clip(start[:-1], start[1:] - 1) - start[:-1]


def log_likelihoods(probabilities: ChoiceProbabilities, minds: Floats) -> Floats:
    """`(n_minds, n_decisions)` of the real choices, worked out a few minds at a time."""
    logs = np.empty((len(minds), len(probabilities.made)))
    for rows in probabilities.batches(len(minds)):
        logs[rows] = probabilities.log_likelihood(minds[rows])
    return logs
