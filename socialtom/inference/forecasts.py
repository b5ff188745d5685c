"""Predicting held-out choices: each actor's last ones, in turn, from those that came before.

Whatever is fitted, such as a prior or a rate of change, is fitted to the known choices alone.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.decisions import Decisions, starts
from socialtom.inference.exact import ExactObserver
from socialtom.inference.tracking.dynamics import Motion, Rates
from socialtom.inference.tracking.observer import TrackingObserver
from socialtom.inference.tracking.tracks import Tracker
from socialtom.logs.log import Log


@dataclass(frozen=True)
class Split:
    """Every actor has at least one known choice."""

    decisions: Decisions
    known: Decisions
    n_known: Ints  # (n_actors,)
    held: Bools  # by decision

    @classmethod
    def of(cls, log: Log, table: pa.Table, grids: list[Floats], held_out: float) -> "Split":
        """Hold out the last share of each actor's rows of `table`, rounded to the nearest."""
        decisions = Decisions.of(table, log.agents, log.episodes, grids)
        actor = decisions.owner[decisions.pair]
        counts = np.bincount(actor)
        n_known = np.maximum(np.rint(counts * (1 - held_out)), 1).astype(np.int64)
        held = np.arange(len(actor)) >= (starts(counts)[:-1] + n_known)[actor]
        known = Decisions.of(table.take(decisions.position[~held]), log.agents, log.episodes, grids)
        return cls(decisions, known, n_known, held)


def forecast(observer: ExactObserver, split: Split) -> Floats:
    """The log probability of each decision, given the same actor's earlier ones.

    An observer of fixed minds is the tracking one with every rate of change at 0.
    """
    if isinstance(observer, TrackingObserver):
        return observer.tracker(split.known).forecast(split.known, split.decisions)
    candidates = observer.candidates.shared()
    grids = candidates.rho.grid, candidates.theta.grid
    motion = Motion(grids[0], Rates(), observer.fit(split.known)[1].on_grids(*grids))
    return Tracker(candidates, motion).forecast(split.known, split.decisions)
