"""Whether a tie helps or hinders, said only where the choices show it.

An interval depends on the prior, and on the model being right. So a verdict also needs a test that
depends on neither. It asks whether an actor who is indifferent to the partner could have made these
choices, at any rationality b >= 0 and any weights w >= 0 on its other motives:

    P(a) = softmax_a(b * worth[a] + w @ motives[:, a])

An option is *generous* if it leaves the partner better off than the actor's selfish choice does,
and *spiteful* if worse. A tie helps if its interval lies above 0, and generous options were taken
as that actor would not take them: more often, in larger amounts, or in a steady pattern. It hinders
in the mirror image. So not giving is never hostility, and not punishing is never kindness.

Where the model is not known to be right, it must not hide what the choices show. Much stronger
evidence then gives a verdict without the interval, and the sign is that of the conduct. That is not
so where actors answer each other, since conduct then has the partner's sign as much as their own.

Players from elsewhere may have habits, which are motives too. An interval knows nothing of those,
so the test against them is as strict as one without an interval.

In a laboratory's game, a choice shows nothing if the selfish one depends on the actor's hope.

A tie is indifferent if its interval is near 0, it had options of both sorts, and an actor at either
end of "near" would fit worse beyond chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.decisions import Decisions, gap, over_options
from socialtom.inference.verdict_tests import NEAR_ZERO, UNKNOWN, Options, run_tests
from socialtom.lists import starts

VERDICTS = np.array(["unknown", "helps", "hinders", "indifferent"], object)
NOT_SHOWN, WITH_INTERVAL, ALONE = "not shown", "choices and interval", "choices alone"
BEHIND, OTHER_MOTIVE = "harms only when behind", "another motive"
UNMIXED, IN_STEP, EXPECTED = "chains not mixed", "paid in step", "expected answer"
_REASONS = np.array([NOT_SHOWN, WITH_INTERVAL, ALONE, BEHIND], object)
_EXACT_UP_TO, _GROWTH = 16, 1.25


@dataclass(frozen=True)
class Indifference:
    """What each option of some decisions is to an indifferent actor, and to its partner."""

    decisions: Decisions
    worth: Floats  # to the actor, apart from its `motives`; -inf if it is not on offer
    motives: Sequence[Floats]  # parts of its utility whose weights the tests leave free
    other: Floats  # what it gives the partner
    kindness: Floats  # that, less what the selfish choice gives
    trusted: bool  # whether the model is known to be right, as for a run
    envious: bool  # whether the utility has a dislike of being behind
    answers: bool = False  # whether it recalls the partner

    @classmethod
    def of(
        cls,
        decisions: Decisions,
        own: Floats,
        other: Floats,
        worth: Floats | None = None,
        motives: Sequence[Floats] = (),
        *,
        trusted: bool = True,
        envious: bool = False,
        answers: bool = False,
    ) -> "Indifference":
        """`own` is the utility with no regard, and `motives` are its terms that were fitted.

        `worth` adds reputation, and regard for other partners. An option is generous or spiteful
        only if it is so both with the actor's other motives and without them.
        """
        offered, unread = np.isfinite(own), decisions.unread
        other, rest = np.where(offered, other, 0.0), sum(motives, np.zeros(len(own)))
        # An answer in kind is still generous or spiteful. The tests allow for it as a motive.
        selfish = own - rest if answers else own
        kindness = _kindness(decisions, selfish - (0.0 if unread is None else unread.cost), other)
        if motives or unread is not None:
            plain = _kindness(decisions, own - rest, other)
            kindness[kindness * plain <= 0] = 0.0
        if worth is not None and not trusted:
            standing = np.subtract(worth, own, out=np.zeros(len(own)), where=offered)
            worth, motives = own, [*motives, standing] if standing.any() else motives
        worth = own if worth is None else worth
        return cls(decisions, worth - rest, motives, other, kindness, trusted, envious, answers)

    def openings(self) -> pd.DataFrame:
        """For each pair, whether it ever had a generous option, and whether a spiteful one."""
        pair, n_pairs = self.decisions.pair, len(self.decisions.pairs)
        pair = pair.repeat(self.decisions.n_options)
        signs = {"could_help": self.kindness > 0, "could_hinder": self.kindness < 0}
        return pd.DataFrame({k: np.bincount(pair, v, n_pairs) > 0 for k, v in signs.items()})

    def verdicts(
        self,
        pair: Ints,
        n: Ints,
        low: Floats,
        high: Floats,
        course: Floats | None = None,
        mixed: Bools | None = None,
    ) -> dict[str, np.ndarray]:
        """The `verdict` and its `reason` for each `pair`, after its first `n` choices.

        Where minds change, `course` is the mean of each decision's pair after it, and a verdict
        rests on the choices since that last changed sign. Before a pair's last choice, long
        stretches are cut to a few lengths, so that a verdict at every step takes linear time.
        An interval from chains that have not `mixed` counts for nothing.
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
        verdict, reason = self._judged(np.c_[first, stop, side, near])
        if mixed is not None and len(rows := np.flatnonzero(~mixed & (verdict != UNKNOWN))):
            verdict[rows], reason[rows] = self._judged(np.c_[first, stop, 0 * side, 0 * near][rows])
            reason[rows[verdict[rows] == UNKNOWN]] = UNMIXED
        hoping = np.bincount(made.pair, made.rests_on_hope)[pair] > 0
        reason[hoping & (reason == NOT_SHOWN)] = EXPECTED
        return {"verdict": VERDICTS[verdict], "reason": reason}

    def _judged(self, stretches: Ints) -> tuple[Ints, np.ndarray]:
        """A verdict must stand both with the motives that the model leaves out and without them."""
        made, unread = self.decisions, self.decisions.unread
        tests, which = np.unique(stretches, axis=0, return_inverse=True)
        occasion = np.zeros(len(made))
        if unread is not None:  # elsewhere a column could be one of noise, and prices tell more
            occasion = unread.occasion[made.taken] * made.one_price[made.owner[made.pair]]
        lead = (made.own - made.other) * (made.planned_row < 0).repeat(made.n_options)
        told = ~made.rests_on_hope.repeat(made.n_options)
        worth, other, kindness = (
            np.where(told, each, 0.0) for each in (self.worth, self.other, self.kindness)
        )

        def run(tests: Ints, motives: Sequence[Floats], strict: bool = False) -> tuple[Ints, Ints]:
            table = np.array(motives, float).reshape(len(motives), len(lead))
            features = worth, table * told, other, kindness, lead, occasion
            options = Options(made.option_start, made.chosen, *features)
            tests = np.ascontiguousarray(tests)
            return run_tests(options, made.by_pair, tests, self.trusted, self.envious, strict)

        verdict, code = run(tests, self.motives)
        reason = _REASONS[code]
        if self.answers:
            verdict[reason == ALONE], reason[reason == ALONE] = UNKNOWN, NOT_SHOWN
        if unread is not None and (others := [*unread.motives, *unread.habits]):
            rows = np.flatnonzero(verdict != UNKNOWN)
            again, _ = run(tests[rows], [*self.motives, *others], strict=len(unread.habits) > 0)
            rows = rows[again != verdict[rows]]
            verdict[rows], reason[rows] = UNKNOWN, OTHER_MOTIVE
        return verdict[which.ravel()], reason[which.ravel()]


def withhold(ties: pd.DataFrame, which: Bools, reason: str) -> None:
    """Make the verdicts of some `ties` unknown."""
    ties.loc[which & (ties["verdict"] != "unknown"), ["verdict", "reason"]] = "unknown", reason


def _kindness(decisions: Decisions, own: Floats, other: Floats) -> Floats:
    """What each option gives the partner, less what those that are best by `own` give."""
    first, counts, offered = decisions.option_start, decisions.n_options, np.isfinite(own)
    best = over_options(np.maximum, own, first).repeat(counts)
    selfish = best - own <= _rounding(np.where(offered, own, best), decisions)
    n_selfish = over_options(np.add, selfish.astype(float), first)
    usual = over_options(np.add, other * selfish, first) / n_selfish
    kindness = np.where(offered, other - usual.repeat(counts), 0.0)
    kindness[np.abs(kindness) <= _rounding(other, decisions)] = 0.0
    return kindness


def _rounding(values: Floats, decisions: Decisions) -> Floats:
    """For each option, a difference in `values` that is too small to be meant."""
    size = over_options(np.maximum, np.abs(values), decisions.option_start)
    return (1e-10 * size + 1e-5 * gap(values, decisions.option_start)).repeat(decisions.n_options)
