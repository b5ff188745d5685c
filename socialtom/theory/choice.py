"""Softmax choice (14.4, 14.13) and Bayes' rule (14.1), in log space.

An actor reads its own row of `log_policy(values, beta)` and draws from it. An observer reads the
chosen column, adds it to a log prior and calls `normalise`.
"""

import numpy as np
from numpy.typing import ArrayLike

from socialtom.arrays import Floats


def log_total(log_weights: ArrayLike, axis: int | tuple[int, ...] | None = -1) -> Floats:
    """The log of the sum of the weights along `axis`, which is kept with length 1."""
    log_weights = np.asarray(log_weights, dtype=float)
    top = np.max(log_weights, axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(log_weights - top).sum(axis=axis, keepdims=True))


def normalise(log_weights: ArrayLike, axis: int | tuple[int, ...] | None = -1) -> Floats:
    """Log probabilities along `axis`. Where every weight is zero, they stay at -inf."""
    total = log_total(log_weights, axis)
    return np.asarray(log_weights) - np.where(np.isfinite(total), total, 0.0)


def log_policy(values: ArrayLike, beta: ArrayLike, axis: int = -1) -> Floats:
    """`log softmax(beta * values)` over the options along `axis`.

    `beta` is the rationality, an inverse temperature, and broadcasts against `values`. At
    `beta = inf` the best options share the choice (14.3). An option worth -inf is not on offer.
    """
    values = np.asarray(values, dtype=float)
    with np.errstate(invalid="ignore"):
        regret = values - values.max(axis=axis, keepdims=True)
        tied = np.isinf(beta) & (regret > -1e-12)
        scaled = np.where(tied, 0.0, np.asarray(beta) * regret)
    return normalise(np.where(np.isneginf(values), -np.inf, scaled), axis)


def draw(log_probabilities: Floats, rng: np.random.Generator) -> int:
    """The index of one option, drawn with the given log probabilities."""
    cumulative = np.exp(log_probabilities).cumsum()
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))
