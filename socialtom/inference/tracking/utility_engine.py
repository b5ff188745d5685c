"""The tracking observer for any utility, with lapses or with several partners."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.findings import describe_rho, estimate_table, tie_table
from socialtom.inference.general.engine import UtilityEngine
from socialtom.inference.general.tables import indifference_of, ties_of
from socialtom.inference.result import Inference
from socialtom.inference.tracking.history import (
    check_grid,
    history_of,
    joined_history,
    with_rates,
)
from socialtom.inference.tracking.utility_fit import TrackingSampler, UtilityTracks
from socialtom.logs.log import Log
from socialtom.theory.rules import rho_grid

_STEP, _FEWEST_POINTS, _MOST_POINTS = 0.1, 21, 81  # of the default grid of rho


@dataclass(frozen=True)
class UtilityTrackingEngine(UtilityEngine):
    """Its `edges` are as of each actor's last choice."""

    def admit(self, survey: Survey) -> None:
        check_grid(self.candidates.rho.grid)
        super().admit(survey)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        """With no time, choices are taken in the order of the rows."""
        timed = replace(survey, log=replace(survey.log, timed=True))
        return replace(super().read(timed, map), log=survey.log)

    def fit(self, excerpt: Excerpt, brief: bool = False, map: Map = map) -> UtilityTracks:
        sampler = TrackingSampler(*self._prepared(excerpt), self.model, self._grid(excerpt.log))
        return sampler.tracks(self.model.sampling, brief)

    def _grid(self, log: Log) -> Floats:
        """Over the range of rho, or that part of it in which a run's world holds every rho."""
        low, high = self.candidates.rho.grid[[0, -1]]
        if self.model.rho is not None:
            return self.candidates.rho.grid
        if log.rules and self.model.utility == log.rules.utility:
            low, high = rho_grid(log.rules.grids.rho)[[0, -1]]
        n_points = np.clip(round((high - low) / _STEP) + 1, _FEWEST_POINTS, _MOST_POINTS)
        return np.linspace(low, high, n_points)

    def _conclude(self, survey: Survey, fit: Any) -> Inference:
        minds, grid, filtered = fit.minds(), fit.motion.rho, fit.filtered
        indifference, history = indifference_of(fit, minds), None
        if fit.rho_moves:
            described, course = describe_rho(fit.posterior, grid), filtered.after @ grid
            of_rho = tie_table(indifference, described, course), grid, fit.posterior
            history = history_of(indifference, filtered.after, grid, survey.n_decisions)
        else:
            of_rho = ties_of(fit, minds, indifference, self.candidates.rho)
        log_chances = filtered.log_chance[fit.likelihood.shares.share_start[:-1]]
        found = self._conclusion(survey, fit, fit.sampled, minds, indifference, of_rho, log_chances)
        prior = "learned" if self.model.learns_prior else "uniform"
        found = replace(found, settings={**found.settings, "prior": prior})
        if history is not None:  # the filter has rho exactly, where the draws have it roughly
            others = found.estimates[found.estimates["parameter"] != "rho"]
            estimates = [estimate_table(found.ties, found.agents, ()), others]
            found = replace(found, estimates=pd.concat(estimates, ignore_index=True))
            history = joined_history([history], survey.log)
        found = with_rates(found, fit.motion.rates, self.model, survey.log)
        return found.inference(
            self.name, survey.log, self.observe, history=history, posterior_of=fit.joint, fitted=fit
        )
