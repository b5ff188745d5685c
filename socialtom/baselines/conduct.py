"""Cues: plain measures of what an actor gave, took and paid, when watched and when not."""

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.decisions import Decisions, gap, scaled


def cues_of(decisions: Decisions) -> Floats:
    """`(n_decisions, n_cues)`. The first is 1, so that its sum counts decisions.

    Giving, taking and paying are measured from the option that is best for the actor.
    """
    first, n_options = decisions.option_start[:-1], decisions.n_options
    own, other = decisions.own, decisions.other
    mine, theirs = own[first + decisions.chosen], other[first + decisions.chosen]
    best = np.maximum.reduceat(own, first)
    selfish = own == np.repeat(best, n_options)
    by_default = np.add.reduceat(other * selfish, first) / np.add.reduceat(selfish * 1.0, first)
    kindest, span = np.maximum.reduceat(other, first), gap(other, decisions.option_start)
    harshest = np.minimum.reduceat(other, first)
    given, paid = theirs - by_default, best - mine
    audience = decisions.audience
    return np.column_stack(
        [
            np.ones(len(decisions)),
            given.clip(min=0),
            (-given).clip(min=0),
            paid,
            paid * np.sign(given),
            theirs - np.add.reduceat(other, first) / n_options,
            scaled(other, decisions.option_start)[decisions.taken],
            (theirs == kindest) & (span > 0),
            (theirs == harshest) & (span > 0),
            paid == 0,
            kindest - by_default,  # what could have been given
            by_default - harshest,
            audience,
            audience * given,
        ]
    )


class Tally:
    """Running sums of the cues, for each pair, unwatched and watched."""

    def __init__(self, decisions: Decisions) -> None:
        self._decisions, self._cues = decisions, cues_of(decisions)
        self._watched = (decisions.audience > 0).astype(int)
        self._sums = np.zeros((len(decisions.pairs), 2, self._cues.shape[1]))

    def add(self, rows: Ints | slice = slice(None)) -> "Tally":
        np.add.at(self._sums, (self._decisions.pair[rows], self._watched[rows]), self._cues[rows])
        return self

    def of_actors(self) -> Floats:
        return _means(np.add.reduceat(self._sums, self._decisions.first_pair))

    def of_pairs(self) -> Floats:
        """A pair's own means, and its actor's over all partners."""
        return np.hstack([_means(self._sums), self.of_actors()[self._decisions.owner]])


def _means(sums: Floats) -> Floats:
    """Counts, then means overall, unwatched and watched. An empty mean is the overall one."""
    counts, totals = sums[:, :, :1], sums[:, :, 1:]
    overall = totals.sum(axis=1) / counts.sum(axis=1).clip(min=1)
    apart = np.where(counts > 0, totals / counts.clip(min=1), overall[:, None])
    return np.hstack([np.log1p(counts[:, :, 0]), overall, apart[:, 0], apart[:, 1]])
