"""The likelihood-ratio tests behind the verdicts, as one kernel. `verdicts` says what they mean.

Each compares two conditional logits of one tie's choices. The smaller is an indifferent actor, and
the larger adds a feature that concerns the partner.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import constants, inner_kernel, subroutine
from socialtom.arrays import Floats, Ints
from socialtom.inference.logit import Logit, climb, slope_of

NEAR_ZERO = 0.25  # an indifferent actor would not give up 1 for the partner to gain or lose 4
LAPSES = 0.1  # an indifferent actor may choose at random this often
UNKNOWN, HELPS, HINDERS, INDIFFERENT = range(4)
NOT_SHOWN, WITH_INTERVAL, ALONE, BEHIND = range(4)  # the reasons that a test can give

# Features. The indifferent actor's worth and its other motives come last.
_AMOUNT, _KIND, _SOMETIMES, _SHARE, _PEAK, _AHEAD, _OCCASION, _BEHIND, _WORTH = constants(*range(9))
_HARM, _LENIENT, _BACKED, _STRICT = constants(-1, 0, 1, 2)  # a side, and the rows of `_BARS`
# The gain in log likelihood that each test asks for. In the first row chance reaches it in 2.5% of
# ties, in the second in 1% (but 2.5% for the amount), and in the third in 0.1%.
_BY_AMOUNT, _ONE_SIDED, _TWO_SIDED, _TWO_WEIGHTS = range(4)
_BARS = np.array([[1.92, 1.92, 2.51, 3.69], [1.92, 2.71, 3.32, 4.61], [4.77, 4.77, 5.41, 6.91]])
_EQUIVALENT = 1.35  # 5%, on one side
_UNLIKELY = np.log(0.05)  # a few choices can be too likely, under indifference, to show anything


class Options(NamedTuple):
    """Every option of some decisions."""

    start: Ints
    chosen: Ints
    worth: Floats  # to an indifferent actor; -inf if it is not on offer
    motives: Floats  # (n_motives, n_options) what else it may value, each at a weight of 0 or more
    other: Floats  # what the partner gets
    kindness: Floats  # above 0 if it is generous, and below if spiteful
    lead: Floats  # the actor's payoff less the partner's
    occasion: Floats  # (n_decisions,) a number on which conduct is known to depend, or 0


def run_tests(
    options: Options, order: Ints, tests: Ints, trusted: bool, envious: bool, strict: bool
) -> tuple[Ints, Ints]:
    """The verdict and the reason for each test.

    A test is a stretch of `order`, the side of 0 that its interval is on, and whether it is near 0.
    If `strict`, it asks for as much evidence beside an interval as it does without one.
    """
    sizes = np.append(0, np.diff(options.start)[order].cumsum())
    most = int((sizes[tests[:, 1]] - sizes[tests[:, 0]]).max(initial=0))
    signed = np.isin(np.arange(_WORTH + 1 + len(options.motives)), [_SOMETIMES, _SHARE, _OCCASION])
    places, found = np.zeros((4, most + 1), np.int64), np.zeros((2, len(tests)), np.int64)
    logit, saved = Logit.empty(signed, most), np.zeros((2, len(signed)))
    beside = _STRICT if strict else _BACKED
    _run(options, order, tests, trusted, envious, int(beside), logit, saved, places, found)
    return found[0], found[1]


class _Tie(NamedTuple):
    """The choices of one test, with only the options that were on offer."""

    start: Ints
    option: Ints  # each one's place among all `Options`
    taken: Ints  # the place of each chosen one among these
    decision: Ints


@inner_kernel
def _run(
    options: Options,
    order: Ints,
    tests: Ints,
    trusted: bool,
    envious: bool,
    beside: int,
    logit: Logit,
    saved: Floats,
    places: Ints,
    found: Ints,
) -> None:
    indifferent = (1 << len(logit.weights)) - (1 << _WORTH)
    for test in range(len(tests)):
        first, n = tests[test, 0], tests[test, 1] - tests[test, 0]
        backed, near = tests[test, 2], tests[test, 3]
        if trusted and not (backed or near):
            continue
        tie = _Tie(places[0][: n + 1], places[1], places[2][:n], places[3][:n])
        _gather(options, order[first : first + n], tie)
        _write(logit, tie, _WORTH, options.worth, 1.0)
        for k in range(len(options.motives)):
            _write(logit, tie, _WORTH + 1 + k, options.motives[k], 1.0)
        for k in range(len(logit.weights)):
            saved[0, k] = 0.0
        null = _from(logit, tie, saved[0], indifferent, np.inf)
        for attempt in range(2):
            side, level = backed, beside
            if attempt:
                side, level = 0 if trusted else _leaning(options, tie), _STRICT
            if not side or (attempt and side == backed) or null >= _UNLIKELY:
                continue
            if attempt and _beyond_lapses(options, tie, side) < _BARS[level, _ONE_SIDED]:
                continue
            if not _shows(options, tie, side, level, indifferent, logit, saved):
                continue
            may_be_envy = side < 0 and (envious or not trusted)
            if may_be_envy and _only_behind(options, tie, envious, indifferent, logit, saved):
                found[1, test] = BEHIND
            else:
                found[0, test] = HELPS if side > 0 else HINDERS
                found[1, test] = ALONE if attempt else WITH_INTERVAL
            break
        if near and not found[1, test] and _is_near(options, tie, null, indifferent, logit, saved):
            found[0, test], found[1, test] = INDIFFERENT, WITH_INTERVAL


@subroutine
def _gather(options: Options, decisions: Ints, tie: _Tie) -> None:
    size = 0
    for k in range(len(decisions)):
        i = tie.decision[k] = decisions[k]
        for a in range(options.start[i], options.start[i + 1]):
            if options.worth[a] > -np.inf:
                if a == options.start[i] + options.chosen[i]:
                    tie.taken[k] = size
                tie.option[size], size = a, size + 1
        tie.start[k + 1] = size


@inner_kernel
def _write(logit: Logit, tie: _Tie, feature: int, values: Floats, sign: float) -> None:
    for a in range(tie.start[-1]):
        logit.features[feature, a] = sign * values[tie.option[a]]
    _measure(logit, tie, feature)


@inner_kernel
def _measure(logit: Logit, tie: _Tie, feature: int) -> bool:
    """Measure a feature from the chosen option, on a scale of 1. Whether it varies at all."""
    values, size, scale = logit.features[feature], 1e-300, 0.0
    for k in range(len(tie.taken)):
        chosen = values[tie.taken[k]]
        for a in range(tie.start[k], tie.start[k + 1]):
            size, values[a] = max(size, abs(values[a])), values[a] - chosen
            scale = max(scale, abs(values[a]))
    factor = 1 / scale if scale > 1e-10 * size else 0.0
    for a in range(tie.start[-1]):
        values[a] *= factor
    return factor > 0


@inner_kernel
def _from(logit: Logit, tie: _Tie, weights: Floats, included: int, enough: float) -> float:
    """`climb` from some `weights`. If it goes to the top, they are replaced by those there."""
    for k in range(len(weights)):
        logit.weights[k] = weights[k] * (included >> k & 1)
    height = climb(logit, tie.start, included, enough)
    if enough == np.inf:
        for k in range(len(weights)):
            weights[k] = logit.weights[k]
    return height


@subroutine
def _leaning(options: Options, tie: _Tie) -> int:
    """Whether the choices were on the whole generous (1) or spiteful (-1), each counting once."""
    total = 0.0
    for k in range(len(tie.taken)):
        total += np.sign(options.kindness[tie.option[tie.taken[k]]])
    return int(np.sign(total))


@inner_kernel
def _beyond_lapses(options: Options, tie: _Tie, side: int) -> float:
    """The evidence that options on one side were taken more often than lapses would take them.

    Lapses are as common as `LAPSES`, or as the departures to the other side imply.
    """
    taken = against = offered = offered_against = 0.0
    for k in range(len(tie.taken)):
        for a in range(tie.start[k], tie.start[k + 1]):
            kindness, even = side * options.kindness[tie.option[a]], tie.start[k + 1] - tie.start[k]
            offered += (kindness > 0) / even
            offered_against += (kindness < 0) / even
            taken += kindness > 0 and a == tie.taken[k]
            against += kindness < 0 and a == tie.taken[k]
    expected = offered * max(LAPSES, against / max(offered_against, 1e-9))
    return taken * np.log(taken / expected) - (taken - expected) if taken > expected else 0.0


@inner_kernel
def _shows(
    options: Options, tie: _Tie, side: int, level: int, null: int, logit: Logit, saved: Floats
) -> bool:
    """Whether conduct on one `side` rejects the features in `null`, whose weights are saved[0]."""
    bars, features, shown = _BARS[level], logit.features, False
    for a in range(tie.start[-1]):
        features[_KIND, a] = max(side * options.kindness[tie.option[a]], 0.0)
    for k in range(len(tie.taken)):
        shown = shown or features[_KIND, tie.taken[k]] > 0
    if not shown:
        return False
    height = _from(logit, tie, saved[0], null, np.inf)
    _measure(logit, tie, _KIND)
    if slope_of(logit, tie.start, _KIND) > 0:
        _write(logit, tie, _AMOUNT, options.other, side)
        if _gains(logit, tie, saved[0], null | 1 << _AMOUNT, height + bars[_BY_AMOUNT]):
            return True
    _write_shapes(options, tie, side, logit)
    if _gains(logit, tie, saved[0], null | 1 << _KIND, height + bars[_ONE_SIDED]):
        return True
    if _beyond_lapses(options, tie, side) < bars[_ONE_SIDED] or side != _leaning(options, tie):
        return False
    if side > 0 and _gains(logit, tie, saved[0], null | 1 << _AHEAD, height + bars[_ONE_SIDED]):
        return True
    # Noise may shrink with the stakes, so the shape is judged beside a slope in the share.
    for k in range(len(logit.weights)):
        saved[1, k] = saved[0, k]
    null |= 1 << _SHARE
    height, peak = _from(logit, tie, saved[1], null, np.inf), null | 1 << _PEAK
    return (
        _gains(logit, tie, saved[1], peak, height + bars[_ONE_SIDED])
        or _gains(logit, tie, saved[1], peak | 1 << _SOMETIMES, height + bars[_TWO_WEIGHTS])
        or _gains(logit, tie, saved[1], null | 1 << _OCCASION, height + bars[_TWO_SIDED])
    )


@subroutine
def _gains(logit: Logit, tie: _Tie, weights: Floats, included: int, bar: float) -> bool:
    return bar <= 0 and _from(logit, tie, weights, included, bar) >= bar


@subroutine
def _write_shapes(options: Options, tie: _Tie, side: int, logit: Logit) -> None:
    """An option's *share* is how far it goes, of the way to the most generous or spiteful one."""
    features = logit.features
    for k in range(len(tie.taken)):
        most = 1e-300
        for a in range(tie.start[k], tie.start[k + 1]):
            most = max(most, side * options.kindness[tie.option[a]])
        for a in range(tie.start[k], tie.start[k + 1]):
            share = max(side * options.kindness[tie.option[a]], 0.0) / most
            features[_KIND, a] = features[_SOMETIMES, a] = share > 0
            features[_SHARE, a], features[_PEAK, a] = share, -share * share
            features[_AHEAD, a] = -max(options.lead[tie.option[a]], 0.0)
            features[_OCCASION, a] = share * options.occasion[tie.decision[k]]
    for feature in range(_KIND, _OCCASION + 1):
        _measure(logit, tie, feature)


@subroutine
def _only_behind(
    options: Options, tie: _Tie, envious: bool, null: int, logit: Logit, saved: Floats
) -> bool:
    """Whether a dislike of being behind explains the harm, and there is reason to suppose one."""
    for a in range(tie.start[-1]):
        logit.features[_BEHIND, a] = min(options.lead[tie.option[a]], 0.0)
    if not _measure(logit, tie, _BEHIND):
        return False
    if not envious:
        _write(logit, tie, _AMOUNT, options.other, -1.0)
        spite = null | 1 << _AMOUNT
        bar = _from(logit, tie, saved[0], spite, np.inf) + _BARS[_BACKED, _ONE_SIDED]
        if not _gains(logit, tie, saved[0], spite | 1 << _BEHIND, bar):
            return False
    return not _shows(options, tie, _HARM, _LENIENT, null | 1 << _BEHIND, logit, saved)


@subroutine
def _is_near(
    options: Options, tie: _Tie, height: float, null: int, logit: Logit, saved: Floats
) -> bool:
    """Whether it had options of both sorts, and a rho of `NEAR_ZERO` either way fits worse."""
    least = most = 0.0
    for a in range(tie.start[-1]):
        kindness = options.kindness[tie.option[a]]
        least, most = min(least, kindness), max(most, kindness)
    if not least < 0 < most:
        return False
    for sign in range(-1, 2, 2):
        for a in range(tie.start[-1]):
            shift = sign * NEAR_ZERO * options.other[tie.option[a]]
            logit.features[_WORTH, a] = options.worth[tie.option[a]] + shift
        _measure(logit, tie, _WORTH)
        for k in range(len(logit.weights)):
            saved[1, k] = 0.0
        if _gains(logit, tie, saved[1], null, height - _EQUIVALENT):
            return False
    return True
