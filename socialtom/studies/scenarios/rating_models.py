"""The models of a study, ready to be fitted to ratings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from socialtom.arrays import Floats
from socialtom.studies.scenarios import answers
from socialtom.studies.scenarios.answers import Answers
from socialtom.studies.scenarios.casts import cues_about
from socialtom.studies.scenarios.study_file import Scoring, Study
from socialtom.studies.scoring.models import Fixed, Grid, RatingModel, TrainingRatings, settings_of
from socialtom.studies.scoring.regression import Regression


@dataclass(frozen=True, eq=False)
class Planner:
    """Inverse planning, or one of its rivals, with its answers under every setting of `[fit]`."""

    name: str
    grid: Mapping[str, list[Any]]
    scoring: Scoring
    views: list[dict[str, Answers]]  # by setting, then by scenario
    predictions: list[dict[str, Floats]]  # by setting, then by measure

    @classmethod
    def of(cls, study: Study, name: str) -> "Planner":
        grid, own = study.grid_of(name), study.planners[name]
        views = answers.inverse_planning(study, [{**s, **own} for s in settings_of(grid)])
        return cls(name, grid, study.file.scoring, views, [answers.probed(study, v) for v in views])

    def model(self, copies: Mapping[str, str] | None = None) -> RatingModel:
        """The model of every measure, or of `copies` of measures, each of which is fitted alone."""
        settings, scoring = settings_of(self.grid), self.scoring

        def predict(**setting: Any) -> dict[str, Floats]:
            own = self.predictions[settings.index(setting)]
            return own if copies is None else {copy: own[of] for copy, of in copies.items()}

        if len(settings) == 1 and not scoring.rescale:
            return Fixed(self.name, predict(**settings[0]))
        return Grid(
            self.name,
            predict,
            self.grid,
            per_measure=() if copies is None else self.grid,
            criterion=scoring.criterion,
            rescale=scoring.rescale,
        )

    def best(self, targets: Mapping[str, TrainingRatings]) -> dict[str, Answers]:
        """The answers under the values that fit all the items best."""
        settings, fitted = settings_of(self.grid), self.model().fit(targets).parameters
        shared = next(iter(fitted.values()), settings[0])
        view = self.views[settings.index({key: shared[key] for key in self.grid})]
        if not self.scoring.rescale:
            return view
        slope, intercept = (
            pd.Series({measure: own[key] for measure, own in fitted.items()})
            for key in ("slope", "intercept")
        )
        return {s: Answers(own.goals, own.measures * slope + intercept) for s, own in view.items()}


def cue_tables(study: Study, name: str, measures: Collection[str]) -> dict[str, Floats]:
    """A baseline's `(n_items, n_cues)` for each of `measures`."""
    cues, tables = cache(answers.BASELINES[name]), {}
    for measure in measures:
        about = cues_about(str(study.measures[measure].asks), cues, study.trajectories, study.casts)
        tables[measure] = answers.at_probes(study.asked[measure], about).to_numpy()
    return tables


def cue_model(study: Study, name: str, measures: Collection[str]) -> Regression:
    return Regression(name, cue_tables(study, name, measures), limits=study.scales)
