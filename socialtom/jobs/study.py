"""Run a study: predict every probe of a user's scenarios, and score the models on their ratings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialtom.errors import InputError, located
from socialtom.files.output import RESULT_FILES, STUDY_FILES
from socialtom.files.tables import Source
from socialtom.jobs.results import results_folder
from socialtom.studies import answers
from socialtom.studies.answers import Answers, at_probes
from socialtom.studies.comparison import Comparison, compare
from socialtom.studies.design import Design, read_design
from socialtom.studies.models import (
    MAIN_MODEL,
    Fixed,
    Grid,
    Model,
    rated_groups,
    settings_of,
    targets_of,
)
from socialtom.studies.rating_files import read_ratings
from socialtom.studies.ratings import Ratings
from socialtom.studies.regression import Regression
from socialtom.studies.result import StudyResult

Views = Mapping[str, Mapping[str, Answers]]  # by model, then by scenario


def study(
    path: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    ratings: Source | None = None,
    overwrite: bool = False,
) -> StudyResult:
    """Compare inverse planning and cue baselines with people, on scenarios of your own.

    Parameters
    ----------
    path
        A study's TOML file, or a dict of the same shape.
    out
        A folder for the tables and pictures. Without it, nothing is written.
    ratings
        A file or a DataFrame, in place of the file that the study names.
    overwrite
        Whether to replace earlier results in `out`.

    Returns
    -------
    StudyResult
        A `Comparison`, with each scenario's `courses` and `trajectories`.

    Example
    -------
    >>> push = {"name": "push", "map": "a p . . S", "actor": "R R", "partner": "R+R R"}
    >>> result = study({"scenarios": [push], "scoring": {"simulations": 0}})
    >>> result.predictions.set_index("measure").prediction[["help", "hinder"]].idxmax()
    'help'
    """
    design = read_design(path)
    if ratings is None and design.file.ratings.file is not None:
        ratings = design.folder / design.file.ratings.file
    rated = None if ratings is None else _read(design, ratings)
    with results_folder(out, overwrite, RESULT_FILES | STUDY_FILES) as folder:
        result = _run(design, rated)
        if folder is not None:
            result.save(folder, animate=design.file.animate)
    return result


def _read(design: Design, source: Source) -> list[Ratings]:
    if not design.file.measures:
        raise InputError(
            f"{design.source}: say what people rated, as in [measures.intention] "
            "with scale = [0, 100]."
        )
    layout, scales = design.file.ratings, answers.scales(design)
    rated = read_ratings(source, design.items, scales, columns=layout.columns, raters=layout.raters)
    groups = rated_groups(targets_of(rated).values())
    if (design.file.scoring.folds or 0) > len(groups):
        raise InputError(f"{design.source}: scoring.folds: only {len(groups)} groups are rated.")
    return rated


def _run(design: Design, rated: list[Ratings] | None) -> StudyResult:
    with_ratings = rated is not None
    comparison, views = _predict(design) if rated is None else _score(design, rated)
    items = pd.DataFrame([vars(item) for item in design.items]).set_index("name")
    courses = [
        own.measures.reset_index(drop=True)
        .rename_axis(index="step", columns="measure")
        .stack()
        .reset_index(name="prediction")
        .assign(scenario=scenario, model=model)
        for model, view in views.items()
        for scenario, own in view.items()
    ]
    notes = [note for ratings in rated or () for note in _gaps(ratings)]
    if not with_ratings and len(views) > 1:
        notes.append("The cue models were trained on episodes simulated in the same scenes.")
    if not with_ratings and design.grid:
        notes.append("Without ratings, [fit] was not used.")
    return StudyResult(
        comparison.predictions.join(items[["scenario", "probe"]], on="item"),
        comparison.scores,
        comparison.parameters,
        pd.concat(courses, ignore_index=True)[
            ["scenario", "step", "model", "measure", "prediction"]
        ],
        design.trajectories,
        {scenario: own.goals for scenario, own in views[MAIN_MODEL].items()},
        answers.scales(design),
        tuple(notes),
    )


def _predict(design: Design) -> tuple[Comparison, Views]:
    views = {MAIN_MODEL: answers.inverse_planning(design, [{}])[0]}
    views |= answers.simulated_cues(design)
    names = [item.name for item in design.items]
    nobody = [Ratings(measure, names, np.full(len(names), np.nan)) for measure in design.measures]
    return compare(nobody, [Fixed(m, _probed(design, view)) for m, view in views.items()]), views


def _score(design: Design, rated: list[Ratings]) -> tuple[Comparison, Views]:
    scoring, scales = design.file.scoring, answers.scales(design)
    settings = settings_of(design.grid)
    views = answers.inverse_planning(design, settings)

    def predict(**setting: Any) -> dict[str, Any]:
        return _probed(design, views[settings.index(setting)])

    main: Model = Fixed(MAIN_MODEL, predict(**settings[0]))
    if len(settings) > 1 or scoring.rescale:
        main = Grid(
            MAIN_MODEL, predict, design.grid, criterion=scoring.criterion, rescale=scoring.rescale
        )
    models = [main]
    # Holding a group out must leave something to learn from.
    targets = targets_of(rated)
    limits = {m: scales[m] for m, target in targets.items() if len(rated_groups([target])) > 1}
    for name, cues in answers.BASELINES.items() if limits else ():
        table = at_probes(design, {s: cues(seen) for s, seen in design.trajectories.items()})
        models.append(Regression(name, dict.fromkeys(limits, table.to_numpy()), limits=limits))
    with located(design.source):
        comparison = compare(rated, models, folds=scoring.folds, seed=design.file.seed)
    fitted = main.fit(targets).parameters
    shared = next(iter(fitted.values()), settings[0])
    best = views[settings.index({key: shared[key] for key in design.grid})]
    if scoring.rescale:
        slope, intercept = (
            pd.Series({measure: own[key] for measure, own in fitted.items()})
            for key in ("slope", "intercept")
        )
        best = {s: Answers(own.goals, own.measures * slope + intercept) for s, own in best.items()}
    return comparison, {MAIN_MODEL: best}


def _probed(design: Design, view: Mapping[str, Answers]) -> dict[str, Any]:
    table = at_probes(design, {scenario: own.measures for scenario, own in view.items()})
    return {measure: column.to_numpy() for measure, column in table.items()}


def _gaps(ratings: Ratings) -> list[str]:
    """What was not rated, which is how a misspelt header of a wide table shows."""
    missing = np.array(ratings.items)[np.isnan(ratings.mean)]
    listed = ", ".join(missing[:6]) + (f" and {len(missing) - 6} more" if len(missing) > 6 else "")
    return [f'Not scored, for want of ratings of "{ratings.measure}": {listed}.'] if listed else []
