"""Whether a tie helps or hinders, said only where the choices show it.

An interval depends on the prior, and on the model being right. So a verdict also needs a test that
depends on neither. It asks whether an actor who is indifferent to the partner could have made these
choices, at any rationality b >= 0:

    P(a) = softmax_a(b * worth[a] + weight * kindness[a]),  with weight = 0

An option is *generous* if it leaves the partner better off than the actor's selfish choice does,
and *spiteful* if worse. A tie helps if its interval lies above 0, generous options were taken more
than that actor would take them, and a positive weight fits better beyond chance. It hinders in the
mirror image. So not giving is never hostility, and not punishing is never kindness.

A tie is indifferent if its interval is near 0, it had options of both sorts, and an actor at either
end of "near" would fit worse beyond chance.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.compiled import inner_kernel
from socialtom.elementary import exp_of_regret, log_of_positive
from socialtom.inference.decisions import Decisions, gap, over_options, starts

VERDICTS = np.array(["unknown", "helps", "hinders", "indifferent"], object)
NEAR_ZERO = 0.25  # an indifferent actor would not give up 1 for the partner to gain or lose 4
# Gains in log likelihood that chance reaches on one side in 2.5%, 1% and 5% of ties. Kindness is
# measured in two ways: by the partner's payoff, and by whether an option is generous at all.
_BY_AMOUNT, _BY_KIND, _EQUIVALENT = 1.92, 2.71, 1.35
_UNLIKELY = np.log(0.05)  # a few choices can be too likely, under indifference, to show anything
_EXACT_UP_TO, _GROWTH = 16, 1.25


@dataclass(frozen=True)
class Indifference:
    """What each option of some decisions is to an indifferent actor, and to its partner."""

    decisions: Decisions
    worth: Floats  # to the actor, with its reputation; -inf if it is not on offer
    kindness: Floats  # what it gives the partner, less what the selfish choice gives

    @classmethod
    def of(
        cls, decisions: Decisions, own: Floats, other: Floats, worth: Floats | None = None
    ) -> "Indifference":
        """`own` decides the selfish choice. `worth` is that with reputation, if there is any."""
        first, counts = decisions.option_start, decisions.n_options
        offered = np.isfinite(own)
        best = over_options(np.maximum, own, first).repeat(counts)
        selfish = best - own <= _rounding(np.where(offered, own, best), decisions)
        other = np.where(offered, other, 0.0)
        n_selfish = over_options(np.add, selfish.astype(float), first)
        usual = over_options(np.add, other * selfish, first) / n_selfish
        kindness = np.where(offered, other - usual.repeat(counts), 0.0)
        kindness[np.abs(kindness) <= _rounding(other, decisions)] = 0.0
        return cls(decisions, own if worth is None else worth, kindness)

    def openings(self) -> pd.DataFrame:
        """For each pair, whether it ever had a generous option, and whether a spiteful one."""
        pair, n_pairs = self.decisions.pair, len(self.decisions.pairs)
        pair = pair.repeat(self.decisions.n_options)
        signs = {"could_help": self.kindness > 0, "could_hinder": self.kindness < 0}
        return pd.DataFrame({k: np.bincount(pair, v, n_pairs) > 0 for k, v in signs.items()})

    def verdicts(
        self, pair: Ints, n: Ints, low: Floats, high: Floats, course: Floats | None = None
    ) -> np.ndarray:
        """The verdict on each `pair` after its first `n` choices, with the interval given.

        Where minds change, `course` is the mean of each decision's pair after it, and a verdict
        rests on the choices since that last changed sign. Before a pair's last choice, long
        stretches are cut to a few lengths, so that a verdict at every step takes linear time.
        """
        made = self.decisions
        order, counts = made.by_pair, np.bincount(made.pair)
        first = starts(counts)[pair]
        stop = first + n
        if course is not None:
            turns = np.flatnonzero(np.diff(course[order] > 0, prepend=course[order[0]] <= 0))
            first = np.maximum(first, turns[np.searchsorted(turns, stop) - 1])
        growth = np.floor(np.log((stop - first) / _EXACT_UP_TO) / np.log(_GROWTH))
        cut = first + (_EXACT_UP_TO * _GROWTH**growth).astype(np.int64)
        stop = np.where((growth < 0) | (n == counts[pair]), stop, cut)
        side = (low > 0).astype(np.int64) - (high < 0)
        near = (low > -NEAR_ZERO) & (high < NEAR_ZERO)
        tests, which = np.unique(np.c_[first, stop, side, near], axis=0, return_inverse=True)
        found, most = np.zeros(len(tests), np.int64), int(counts.max())
        size = int(np.bincount(made.pair, made.n_options).max())
        work = np.empty((5, max(size, 5))), np.zeros((2, most + 1), np.int64)
        options = self.worth, self.kindness, made.option_start, made.chosen
        _judge(*options, order, np.ascontiguousarray(tests), *work, found)
        return VERDICTS[found[which.ravel()]]


def _rounding(values: Floats, decisions: Decisions) -> Floats:
    """For each option, a difference in `values` that is too small to be meant."""
    size = over_options(np.maximum, np.abs(values), decisions.option_start)
    return (1e-10 * size + 1e-5 * gap(values, decisions.option_start)).repeat(decisions.n_options)


@inner_kernel
def _at(
    worth: Floats, feature: Floats, start: Ints, chosen: Ints, b: float, weight: float, out: Floats
) -> float:
    """The log likelihood. Its two slopes and three curvatures are written to `out`."""
    total = 0.0
    for k in range(5):
        out[k] = 0.0
    for i in range(len(chosen)):
        top = -np.inf
        for a in range(start[i], start[i + 1]):
            top = max(top, b * worth[a] + weight * feature[a])
        mass = x = y = xx = xy = yy = 0.0
        for a in range(start[i], start[i + 1]):
            odds = exp_of_regret(b * worth[a] + weight * feature[a] - top)
            dx, dy = worth[a] - worth[chosen[i]], feature[a] - feature[chosen[i]]
            mass, x, y = mass + odds, x + odds * dx, y + odds * dy
            xx, xy, yy = xx + odds * dx * dx, xy + odds * dx * dy, yy + odds * dy * dy
        x, y = x / mass, y / mass
        total += b * worth[chosen[i]] + weight * feature[chosen[i]] - top - log_of_positive(mass)
        out[0] -= x
        out[1] -= y
        out[2] += xx / mass - x * x
        out[3] += xy / mass - x * y
        out[4] += yy / mass - y * y
    return total


@inner_kernel
def _climb(
    worth: Floats,
    feature: Floats,
    start: Ints,
    chosen: Ints,
    b: float,
    free: bool,
    enough: float,
    slopes: Floats,
) -> tuple[float, float, float]:
    """Newton's method over b >= 0 and, if `free`, a weight >= 0, until the height is `enough`.

    Returns the log likelihood, b, and the slope in the weight.
    """
    weight = 0.0
    height = _at(worth, feature, start, chosen, b, weight, slopes)
    for _ in range(60):
        by_b, by_weight = slopes[0], slopes[1]
        bb, bw, ww = slopes[2] * (1 + 1e-6) + 1e-30, slopes[3], slopes[4] * (1 + 1e-6) + 1e-30
        step, turn = by_b / bb, 0.0
        if free and (weight > 0 or by_weight > 0):
            step = (ww * by_b - bw * by_weight) / (bb * ww - bw * bw)
            turn = (bb * by_weight - bw * by_b) / (bb * ww - bw * bw)
            if b + step < 0:
                step, turn = -b, (by_weight + bw * b) / ww
        step, turn = max(step, -b), max(turn, -weight)
        if height >= enough or not step * by_b + turn * by_weight > 1e-4:
            break
        for _ in range(30):
            higher = _at(worth, feature, start, chosen, b + step, weight + turn, slopes)
            if higher >= height:
                break
            step, turn = step / 2, turn / 2
        b, weight, height = b + step, weight + turn, higher
    return height, b, slopes[1]


@inner_kernel
def _judge(
    worth: Floats,
    kindness: Floats,
    option_start: Ints,
    chosen: Ints,
    order: Ints,
    tests: Ints,
    work: Floats,
    places: Ints,
    found: Ints,
) -> None:
    """A test is a stretch of `order`, the side of 0 that its interval is on, and if it is near."""
    own, other, feature, shifted, slopes = work[0], work[1], work[2], work[3], work[4]
    for test in range(len(tests)):
        first, side, near = tests[test, 0], tests[test, 2], tests[test, 3]
        if not (side or near):
            continue
        start, taken = places[0], places[1][: tests[test, 1] - first]
        size, scale, least, most, shown = 0, 1e-300, 0.0, 0.0, False
        for k in range(len(taken)):
            i = order[first + k]
            for a in range(option_start[i], option_start[i + 1]):
                if worth[a] > -np.inf:
                    if a == option_start[i] + chosen[i]:
                        taken[k], shown = size, shown or side * kindness[a] > 0
                    own[size], other[size], size = worth[a], kindness[a], size + 1
                    scale = max(scale, abs(worth[a]))
                    least, most = min(least, kindness[a]), max(most, kindness[a])
            start[k + 1] = size
        scale = max(scale, max(most, -least))
        for a in range(size):
            own[a], other[a] = own[a] / scale, other[a] / scale
            feature[a] = max(side * other[a], 0.0)
        null, b, excess = _climb(own, feature, start, taken, 0.0, False, np.inf, slopes)
        for by_kind in range(2 if null < _UNLIKELY and shown else 0):
            for a in range(size):
                feature[a] = (
                    1.0 * (side * other[a] > 0) if by_kind else side * other[a] * (excess > 0)
                )
            bar = null + (_BY_KIND if by_kind else _BY_AMOUNT)
            if _climb(own, feature, start, taken, b, True, bar, slopes)[0] >= bar:
                found[test] = 1 if side > 0 else 2
                break
        if near and not found[test] and least < 0 < most:
            bar, found[test] = null - _EQUIVALENT, 3
            for sign in range(-1, 2, 2):
                for a in range(size):
                    shifted[a] = own[a] + sign * NEAR_ZERO * other[a]
                if _climb(shifted, other, start, taken, 0.0, False, bar, slopes)[0] >= bar:
                    found[test] = 0
