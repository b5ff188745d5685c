"""The models of a study, ready to be fitted to ratings."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import pandas as pd

from socialtom.arrays import Floats
from socialtom.studies.scenarios import answers
from socialtom.studies.scenarios.answers import Answers
from socialtom.studies.scenarios.casts import cues_about
from socialtom.studies.scenarios.study_file import Study
from socialtom.studies.scoring.models import Fixed, Grid, RatingModel, TrainingRatings, settings_of


class Planner:
    """Inverse planning, or one of its rivals, with its answers under every setting of `[fit]`."""

    def __init__(self, study: Study, name: str) -> None:
        own = study.planners[name]
        self.name, self.scoring = name, study.file.scoring
        self.grid = {key: values for key, values in study.grid.items() if key not in own}
        self.settings = settings_of(self.grid)
        # By setting, and then by scenario or by measure.
        self.views = answers.inverse_planning(study, [{**each, **own} for each in self.settings])
        self.predictions = [answers.probed(study, view) for view in self.views]

    def model(self, copies: Mapping[str, str] | None = None) -> RatingModel:
        """The model of every measure, or of `copies` of measures, each of which is fitted alone."""
        settings, scoring = self.settings, self.scoring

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
        settings, fitted = self.settings, self.model().fit(targets).parameters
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
    """A baseline's `(n_items, n_cues)` for each of `measures`. What a scenario lacks is 0."""
    cues, tables = cache(answers.BASELINES[name]), {}
    for measure in measures:
        about = cues_about(str(study.measures[measure].asks), cues, study.trajectories, study.casts)
        rows = [about[item.scenario].iloc[item.probe] for item in study.asked[measure]]
        tables[measure] = pd.DataFrame(rows).fillna(0.0).to_numpy()
    return tables
