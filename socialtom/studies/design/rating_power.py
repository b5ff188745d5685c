"""The power of a study to tell two models apart, from simulated raters.

On a scale from 0 to 1, an item's true mean is one model's prediction plus `misfit` times a standard
normal draw, and a rating is that plus `noise` times another. Both are clipped to the scale. The
mean ratings then go through the analysis of `study`: each model is fitted and scored on held-out
items, and one wins if the 95% interval of the gap in r excludes 0.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import InputError, located, one_of
from socialtom.studies.scenarios import answers
from socialtom.studies.scenarios.answers import Answers
from socialtom.studies.scenarios.rating_models import Planner, cue_tables
from socialtom.studies.scenarios.settings import DesignSettings
from socialtom.studies.scenarios.study_file import (
    CUE_MODELS,
    Study,
    StudyFile,
)
from socialtom.studies.scoring.models import MAIN_MODEL, TrainingRatings
from socialtom.studies.scoring.regression import Regression
from socialtom.studies.scoring.statistics import FEWEST_GROUPS, Estimate, pearson, resample
from socialtom.studies.scoring.validation import cross_validate

_AT_ONCE = 200  # simulated studies


@dataclass(frozen=True)
class Contrast:
    """The model that is to be told from inverse planning, and on which measure."""

    rival: str
    measure: str

    @classmethod
    def of(cls, file: StudyFile, source: str) -> "Contrast":
        rival, measure = file.design.against, file.design.measure or next(iter(file.measures))
        with located(f"{source}: design.against"):
            one_of("cue model or rival", rival, [*CUE_MODELS, *file.rivals])
        with located(f"{source}: design.measure"):
            one_of("measure", measure, file.measures)
        return cls(rival, measure)

    @property
    def is_cues(self) -> bool:
        return self.rival in CUE_MODELS

    def n_groups(self, study: Study) -> int:
        return len({item.group for item in study.asked[self.measure]})

    def unit(self, study: Study, view: Mapping[str, Answers]) -> Floats:
        """An observer's prediction of each item, with the lowest rating as 0 and the highest 1."""
        low, high = sorted(study.scales[self.measure])
        return (answers.probed(study, view)[self.measure] - low) / (high - low)

    def cue_predictions(self, study: Study, trained_in: Study | None = None) -> Floats:
        view = answers.simulated_cues(study, [self.rival], trained_in).get(self.rival)
        if view is None or self.measure not in next(iter(view.values())).measures:
            raise InputError(
                f"{study.source}: design: without ratings, the cues cannot predict "
                f'"{self.measure}". They need scoring.simulations, and a measure of a goal or of '
                "intention. Or set design.against to one of [rivals]."
            )
        return self.unit(study, view)

    def rival_predictions(self, study: Study) -> Floats:
        if self.is_cues:
            return self.cue_predictions(study)
        return self.unit(study, answers.inverse_planning(study, [study.planners[self.rival]])[0])


def true_means(
    predicted: Floats, settings: DesignSettings, repeats: int, rng: np.random.Generator
) -> Floats:
    """`(repeats, n_items)`, on a scale from 0 to 1."""
    return np.clip(rng.normal(predicted, settings.misfit, (repeats, len(predicted))), 0, 1)


def one_rater(true: Floats, settings: DesignSettings, rng: np.random.Generator) -> Floats:
    return np.clip(rng.normal(true, settings.noise), 0, 1)


def power_table(
    study: Study, contrast: Contrast, predicted: Sequence[Floats], rng: np.random.Generator
) -> pd.DataFrame:
    """By number of raters, how often each model wins when people follow each of `predicted`."""
    settings = study.file.design
    sizes = sorted(set(settings.raters))
    table: dict[str, Any] = {"size": sizes}
    if contrast.n_groups(study) < FEWEST_GROUPS:  # there is no interval, so no model can win
        never = dict.fromkeys(("power", "wrong", "power_if_rival", "wrong_if_rival"), 0.0)
        return pd.DataFrame(table | never | {"ceiling": np.nan})
    winners_of, ceilings = _analysis(study, contrast), []
    for truth, suffix, sign in zip(predicted, ("", "_if_rival"), (1, -1), strict=True):
        true = true_means(truth, settings, settings.repeats, rng)
        total, winners = np.zeros(true.shape), []
        for size, added in zip(sizes, np.diff(sizes, prepend=0), strict=True):
            total += sum(one_rater(true, settings, rng) for _ in range(added))
            parts = np.array_split(total / size, -(-len(total) // _AT_ONCE))
            winners.append(sign * np.concatenate([winners_of(part) for part in parts]))
            ceilings.append(np.nan_to_num(pearson(total, true)).mean())
        table[f"power{suffix}"] = np.mean(np.equal(winners, 1), axis=1)
        table[f"wrong{suffix}"] = np.mean(np.equal(winners, -1), axis=1)
    return pd.DataFrame(table).assign(ceiling=ceilings[: len(sizes)])


def _analysis(study: Study, contrast: Contrast) -> Callable[[Floats], Floats]:
    """Analyses many simulated studies at once, each as a measure of its own."""
    measure, file = contrast.measure, study.file
    items, groups = zip(*((item.name, item.group) for item in study.asked[measure]), strict=True)
    low, high = sorted(study.scales[measure])
    weights = resample(groups, file.seed)
    planners = [Planner(study, m) for m in (MAIN_MODEL, contrast.rival) if m in study.planners]
    cues = cue_tables(study, contrast.rival, [measure])[measure] if contrast.is_cues else None

    def winners(means: Floats) -> Floats:
        """For each row of mean ratings: 1 if inverse planning wins, -1 if the rival does, or 0."""
        rated = low + (high - low) * means
        targets = {str(k): TrainingRatings(items, groups, row) for k, row in enumerate(rated)}
        models = [planner.model(dict.fromkeys(targets, measure)) for planner in planners]
        if cues is not None:
            models.append(Regression("cues", dict.fromkeys(targets, cues), limits=(low, high)))
        with located(study.source):
            held_out = [cross_validate(m, targets, file.scoring.folds, file.seed) for m in models]
        found = []
        for name, target in targets.items():
            main, rival = (own.statistic("r", name, target.human, weights) for own in held_out)
            gap = Estimate.of(main - rival, len(set(groups)))
            found.append((gap.low > 0) - (gap.high < 0))
        return np.array(found)

    return winners
