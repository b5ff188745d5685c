"""The tracking observer of the linear utility: the nested one, for minds that change."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.blocks import BLOCK_CELLS, Map, Survey
from socialtom.inference.decisions import Decisions
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.fit import Draws
from socialtom.inference.grids.engine import GridEngine
from socialtom.inference.grids.evidence import Evidence
from socialtom.inference.grids.fit import GridFit, Weigh, WholeLogFit
from socialtom.inference.grids.posteriors import GridPosteriors, posteriors_of
from socialtom.inference.likelihood import Candidates
from socialtom.inference.model import Rates
from socialtom.inference.result import Inference
from socialtom.inference.tracking.dynamics import Motion
from socialtom.inference.tracking.history import check_grid, history_of, joined_history, with_rates
from socialtom.inference.tracking.rates import learn
from socialtom.inference.tracking.tracks import Tracker

SAMPLE_ROWS = 20_000  # rates and priors are learned from this many choices, or from all if fewer
_ROOM = 1.25  # a default grid reaches this many times as far as nearly all rho would, if fixed


@dataclass(frozen=True)
class TrackedFit(GridFit):
    tracker: Tracker

    @property
    def free(self) -> set[str]:
        return {*super().free, "drift", "flip", "jump"}

    def forecasts(self, draws: Draws) -> Floats:
        known = self.excerpt.decisions
        return self.tracker.forecast(known, replace(known, counted=np.ones(len(known), bool)))


@dataclass(frozen=True)
class WholeLogTracks(WholeLogFit):
    tracker: Tracker

    @classmethod
    def of(cls, survey: Survey, tracker: Tracker) -> "WholeLogTracks":
        cells = math.prod(map(len, tracker.candidates.axes))
        return cls(survey, tracker.candidates, tracker.prior, tracker.prior, cells, tracker)

    @property
    def weigh(self) -> Weigh:
        return self.tracker.follow

    @property
    def free(self) -> set[str]:
        return {*super().free, "drift", "flip", "jump"}

    def trace(self, grid: Floats, made: Decisions) -> Iterator[Any]:
        return self.tracker.trace(made)

    def for_inference(self, grid: Floats, actors: pd.DataFrame) -> dict[str, Any]:
        """A rho that moves has no one likelihood."""
        return super().for_inference(grid, actors) | {"likelihoods": None}


@dataclass(frozen=True)
class TrackingEngine(GridEngine):
    """Its `edges` are as of each actor's last choice. Rates that are not given are learned."""

    def admit(self, survey: Survey) -> None:
        check_grid(self.candidates.rho.grid)
        super().admit(survey)
        survey.n_blocks(self.cells)

    def tracker(self, sample: Decisions | None) -> Tracker:
        """With the rates and the prior that a `sample` leads to, on a grid that is wide enough."""
        candidates = self.candidates.shared()
        if sample is not None and self.candidates.rho.n_warped:
            evidence = Evidence.of(self.candidates, self.first_prior, sample)
            found = posteriors_of(self.first_prior, evidence)
            means, grid = found[0].ties["rho_mean"], candidates.rho.grid
            wider = max(_ROOM * np.quantile(np.abs(means), 0.98) / grid[-1], 1)
            candidates = replace(candidates, rho=candidates.rho.fixed(grid * np.ceil(wider)))
        first = replace(self, candidates=candidates).first_prior
        prior = first.on_grids(candidates.rho.grid, candidates.theta.grid)
        rates = self.model.rates or {}
        tracker = Tracker(candidates, Motion(candidates.rho.grid, Rates(**rates), prior))
        return tracker if sample is None else learn(tracker, sample, rates, self.model.learns_prior)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        self.admit(survey)
        log, n_blocks, grids = survey.log, survey.n_blocks(self.cells), self.candidates.grids
        tracker = self.tracker(self._sample(survey) if n_blocks else None)
        read = partial(_read_block, tracker, survey.n_decisions)
        blocks = list(map(read, survey.blocks(n_blocks, grids)))
        found = GridPosteriors.joined([found for found, _ in blocks], tracker.candidates)
        shared, motion = replace(self, candidates=tracker.candidates), tracker.motion
        conclusion = shared.conclusion(survey, motion.prior, found, motion.rho)
        return with_rates(conclusion, motion.rates, self.model, log).inference(
            self.name,
            log,
            self.observe,
            history=joined_history([history for _, history in blocks], log),
            **WholeLogTracks.of(survey, tracker).for_inference(motion.rho, found.actors),
        )

    def _sample(self, survey: Survey) -> Decisions:
        """The choices of some actors. Having no time, they are taken in the order of the rows."""
        log, room = survey.log, room_to_learn(self.candidates, self.cells)
        table = rows_of(replace(survey, log=replace(log, timed=True)), (), *room)
        return Decisions.of(table, log.agents, log.episodes, self.candidates.grids)

    def fit(self, excerpt: Excerpt, brief: bool = False, map: Map = map) -> TrackedFit:
        tracker = self.tracker(excerpt.decisions)
        return TrackedFit(excerpt, tracker.follow(excerpt.decisions), tracker.prior, tracker)


def room_to_learn(candidates: Candidates, cells: int) -> tuple[int, float]:
    """How many choices, and how many pairs of so many `cells`, there is room to learn from."""
    points = len(candidates.rho) * len(candidates.theta)
    return min(SAMPLE_ROWS, 2 * BLOCK_CELLS // points), 2 * BLOCK_CELLS / cells


def _read_block(
    tracker: Tracker, n_in_log: int, decisions: Decisions
) -> tuple[GridPosteriors, pd.DataFrame]:
    tracks = tracker.follow(decisions)
    found, indifference = posteriors_of(tracker.prior, tracks)
    return found, history_of(indifference, tracks.after, tracker.motion.rho, n_in_log)
