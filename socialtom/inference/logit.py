"""The conditional logit with a few features, fitted by Newton's method.

    P(a) = softmax_a(weights @ features[:, a])

Verdicts fit several to each tie, so this is a kernel. A weight is 0 or more unless it is `signed`.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import constants, inner_kernel, subroutine
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.decisions import Decisions, over_options
from socialtom.lists import starts

_RIDGE, _CLOSE_ENOUGH = 1e-7, 1e-4
(_NONE,) = constants(0)


class Logit(NamedTuple):
    """Some choices, and room to work. Each feature is measured from that of the chosen option."""

    features: Floats  # (n_features, n_options)
    signed: Bools  # (n_features,)
    weights: Floats  # (n_features,) where a climb starts, and where it ends
    odds: Floats  # (n_options,)
    vectors: Floats  # (4, n_features)
    matrices: Floats  # (2, n_features, n_features)
    which: Ints  # (2, n_features)

    @classmethod
    def empty(cls, signed: Bools, n_options: int) -> "Logit":
        n = len(signed)
        room = np.zeros((4, n)), np.zeros((2, n, n)), np.zeros((2, n), np.int64)
        return cls(np.zeros((n, n_options)), signed, np.zeros(n), np.zeros(n_options), *room)


def fitted_forecasts(made: Decisions, features: Floats) -> tuple[Floats, Floats]:
    """The weights that fit the counted decisions, and then the log probability of every choice.

    There may be up to 62 `features[feature, option]`, and each weight may have either sign.
    """
    features = features - features[:, made.taken].repeat(made.n_options, axis=1)
    scale = np.abs(features).max(axis=1, initial=0).clip(min=1e-300)
    known = made.counted.repeat(made.n_options)
    logit = Logit.empty(np.ones(len(features), bool), int(known.sum()))
    logit.features[:] = features[:, known] / scale[:, None]
    start = starts(made.n_options[made.counted])
    climb(logit, start, 2 ** len(features) - 1, np.inf)
    weights = logit.weights / scale
    return weights, -over_options(np.logaddexp, weights @ features, made.option_start)


@inner_kernel
def climb(logit: Logit, start: Ints, included: int, enough: float) -> float:
    """The highest log likelihood, or the first that is `enough`. `included` has a bit per feature.

    The options of choice i are `start[i] : start[i + 1]`.
    """
    weights, used, n = logit.weights, logit.which[0], _NONE
    slope, step, before = logit.vectors[0], logit.vectors[2], logit.vectors[3]
    for k in range(len(weights)):
        if included >> k & 1:
            used[n], n = k, n + 1
    height = _height(logit, start, n)
    for _ in range(80):
        if height >= enough:
            break
        _direction(logit, n)
        rise, length, stopped = 0.0, 1.0, -1
        for k in range(n):
            before[k], rise = weights[used[k]], rise + step[k] * slope[k]
            if not logit.signed[used[k]] and before[k] + length * step[k] < 0:
                length, stopped = -before[k] / step[k], k
        if not rise > _CLOSE_ENOUGH:
            break
        for _ in range(40):
            for k in range(n):
                weights[used[k]] = 0.0 if k == stopped else before[k] + length * step[k]
            higher = _height(logit, start, n)
            if higher >= height - 1e-12:
                break
            length, stopped = length / 2, -1
        height = higher
    return height


@subroutine
def slope_of(logit: Logit, start: Ints, feature: int) -> float:
    """The slope of the log likelihood in one more weight, where the last climb ended."""
    total = 0.0
    for a in range(start[-1]):
        total -= logit.odds[a] * logit.features[feature, a]
    return total


@inner_kernel
def _height(logit: Logit, start: Ints, n: int) -> float:
    """The log likelihood. Its slopes and curvatures, and each option's chance, are written."""
    odds, used, total = logit.odds, logit.which[0], 0.0
    slope, mean, curvature = logit.vectors[0], logit.vectors[1], logit.matrices[0]
    for a in range(start[-1]):
        odds[a] = 0.0
    for k in range(n):
        feature, weight, slope[k] = logit.features[used[k]], logit.weights[used[k]], 0.0
        for a in range(start[-1]):
            odds[a] += weight * feature[a]
        for j in range(k + 1):
            curvature[k, j] = 0.0
    for i in range(len(start) - 1):
        options, top, mass = range(np.uint64(start[i]), np.uint64(start[i + 1])), 0.0, 0.0
        for a in options:
            top = max(top, odds[a])
        for a in options:
            odds[a] = exp_of_regret(odds[a] - top)
            mass += odds[a]
        total -= top + log_of_positive(mass)
        for a in options:
            odds[a] /= mass
        for k in range(n):
            mean[k] = 0.0
            for a in options:
                mean[k] += odds[a] * logit.features[used[k], a]
            slope[k] -= mean[k]
            for j in range(k + 1):
                for a in options:
                    one, other = logit.features[used[k], a], logit.features[used[j], a]
                    curvature[k, j] += odds[a] * (one - mean[k]) * (other - mean[j])
    return total


@subroutine
def _direction(logit: Logit, n: int) -> None:
    """Write Newton's step. A weight at 0 that the step would make negative is held there."""
    used, moves, slope, step = logit.which[0], logit.which[1], logit.vectors[0], logit.vectors[2]
    curvature, lower = logit.matrices[0], logit.matrices[1]
    for k in range(n):
        moves[k] = logit.signed[used[k]] or logit.weights[used[k]] > 0 or slope[k] > 0
    held = 0
    while held >= 0:
        for k in range(n):  # Cholesky's factor, and the first of its two solves
            step[k] = slope[k] * moves[k]
            for j in range(k + 1):
                rest = curvature[k, j] * moves[k] * moves[j]
                for m in range(j):
                    rest -= lower[k, m] * lower[j, m]
                if j < k:
                    lower[k, j] = rest / lower[j, j]
                    step[k] -= lower[k, j] * step[j]
                else:
                    lower[k, k] = np.sqrt(max(rest, 0.0) + _RIDGE * curvature[k, k] + 1e-12)
            step[k] /= lower[k, k]
        held = -1
        for k in range(n - 1, -1, -1):
            for j in range(k + 1, n):
                step[k] -= lower[j, k] * step[j]
            step[k] /= lower[k, k]
            if step[k] < 0 and not (logit.signed[used[k]] or logit.weights[used[k]] > 0):
                held = k
        if held >= 0:
            moves[held] = 0
