"""Run a study: predict every probe of a user's scenarios, and score the models on their ratings."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialtom.errors import InputError, located
from socialtom.files.output import RESULT_FILES, STUDY_FILES
from socialtom.files.tables import Source
from socialtom.jobs.results import results_folder
from socialtom.studies.scenarios import answers
from socialtom.studies.scenarios.answers import Answers
from socialtom.studies.scenarios.clip_study import ClipStudy, ClipStudyResult
from socialtom.studies.scenarios.rating_files import read_ratings
from socialtom.studies.scenarios.rating_models import Planner, cue_model
from socialtom.studies.scenarios.result import StudyResult
from socialtom.studies.scenarios.screening import Screening
from socialtom.studies.scenarios.study_file import CUE_MODELS, Study, read_study
from socialtom.studies.scoring.comparison import Comparison, compare
from socialtom.studies.scoring.models import MAIN_MODEL, Fixed, Model, rated_groups, targets_of
from socialtom.studies.scoring.ratings import Ratings

Views = Mapping[str, Mapping[str, Answers]]  # by model, then by scenario


def study(
    path: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    ratings: Source | Sequence[Source] | None = None,
    models: Iterable[Model] = (),
    overwrite: bool = False,
) -> StudyResult | ClipStudyResult:
    """Compare inverse planning and cue baselines with people, on scenarios of your own.

    Parameters
    ----------
    path
        A study's TOML file, or a dict of the same shape.
    out
        A folder for the tables and pictures. Without it, nothing is written.
    ratings
        In place of what the study names: a file, a DataFrame, several of them, or their folder.
    models
        Further models to score on the ratings, as `studies.compare` takes them. One that has the
        name of a cue baseline takes its place.
    overwrite
        Whether to replace earlier results in `out`.

    Returns
    -------
    StudyResult
        A `Comparison`, with each scenario's `courses` and `trajectories`. A study of `[clips]`
        has neither.

    Example
    -------
    >>> push = {"name": "push", "map": "a p . . S", "actor": "R R", "partner": "R+R R"}
    >>> result = study({"scenarios": [push], "scoring": {"simulations": 0}})
    >>> result.predictions.set_index("measure").prediction[["help", "hinder"]].idxmax()
    'help'
    """
    if of_clips := ClipStudy.read(path):
        with results_folder(out, overwrite, RESULT_FILES | STUDY_FILES) as folder:
            return of_clips.run(ratings, models, folder)
    plan, models = read_study(path), list(models)
    if ratings is None and plan.file.ratings.file is not None:
        ratings = plan.folder / plan.file.ratings.file
    if ratings is None and models:
        raise InputError(f"{plan.source}: further models need ratings to be scored on.")
    screening = Screening(plan.file.exclusions, plan.source)
    rated = None if ratings is None else _read(plan, ratings, screening)
    with results_folder(out, overwrite, RESULT_FILES | STUDY_FILES) as folder:
        result = _run(plan, rated, models, screening)
        if folder is not None:
            result.save(folder, animate=plan.file.animate)
    return result


def _read(plan: Study, source: Source | Sequence[Source], screening: Screening) -> list[Ratings]:
    plan.require_measures()
    layout, scales = plan.file.ratings, answers.scales(plan)
    rated = read_ratings(
        source,
        plan.items,
        scales,
        columns=layout.columns,
        raters=layout.raters,
        asked=plan.asked,
        screening=screening,
    )
    groups = rated_groups(targets_of(rated).values())
    if (plan.file.scoring.folds or 0) > len(groups):
        raise InputError(f"{plan.source}: scoring.folds: only {len(groups)} groups are rated.")
    return rated


def _run(
    plan: Study, rated: list[Ratings] | None, models: list[Model], screening: Screening
) -> StudyResult:
    comparison, views = _predict(plan) if rated is None else _score(plan, rated, models)
    items = pd.DataFrame([vars(item) for item in plan.items]).set_index("name")
    courses = pd.concat(
        own.measures.reset_index(drop=True)
        .rename_axis(index="step", columns="measure")
        .stack()
        .reset_index(name="prediction")
        .assign(scenario=scenario, model=model)
        for model, view in views.items()
        for scenario, own in view.items()
    )[["scenario", "step", "model", "measure", "prediction"]]
    predictions = comparison.predictions.join(items[["scenario", "probe"]], on="item")
    notes = [note for ratings in rated or () for note in _gaps(ratings)]
    if rated is not None and screening.note:
        notes.append(screening.note)
    if rated is None and len(views) > len(plan.planners):
        notes.append("The cue models were trained on episodes simulated in the same scenes.")
    if rated is None and plan.grid:
        notes.append("Without ratings, [fit] was not used.")
    return StudyResult(
        predictions,
        comparison.scores,
        comparison.parameters,
        answers.scales(plan),
        tuple(notes),
        screening.table,
        Path(plan.source).name,
        courses.merge(predictions[["scenario", "measure"]].drop_duplicates()),
        plan.trajectories,
        {scenario: own.goals for scenario, own in views[MAIN_MODEL].items()},
    )


def _predict(plan: Study) -> tuple[Comparison, Views]:
    planned = answers.inverse_planning(plan, list(plan.planners.values()))
    views = dict(zip(plan.planners, planned, strict=True)) | answers.simulated_cues(plan)
    nobody = [
        Ratings(measure, [item.name for item in items], np.full(len(items), np.nan))
        for measure, items in plan.asked.items()
    ]
    models = [Fixed(name, answers.probed(plan, view)) for name, view in views.items()]
    return compare(nobody, models), views


def _score(plan: Study, rated: list[Ratings], further: list[Model]) -> tuple[Comparison, Views]:
    planners, targets = [Planner.of(plan, name) for name in plan.planners], targets_of(rated)
    # Holding a group out must leave something to learn from.
    learnable = [m for m, target in targets.items() if len(rated_groups([target])) > 1]
    taken = {model.name for model in further}
    cues = [cue_model(plan, m, learnable) for m in CUE_MODELS if learnable and m not in taken]
    models = [*(planner.model() for planner in planners), *cues, *further]
    with located(plan.source):
        comparison = compare(rated, models, folds=plan.file.scoring.folds, seed=plan.file.seed)
    return comparison, {planner.name: planner.best(targets) for planner in planners}


def _gaps(ratings: Ratings) -> list[str]:
    """What was not rated, which is how a misspelt header of a wide table shows."""
    missing = np.array(ratings.items)[np.isnan(ratings.mean)]
    listed = ", ".join(missing[:6]) + (f" and {len(missing) - 6} more" if len(missing) > 6 else "")
    return [f'Not scored, for want of ratings of "{ratings.measure}": {listed}.'] if listed else []
