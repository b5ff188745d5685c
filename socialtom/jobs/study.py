"""Run a study: predict every probe of a user's scenarios, and score the models on their ratings."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from socialtom.files.output import RESULT_FILES, STUDY_FILES
from socialtom.files.tables import Source
from socialtom.jobs.results import results_folder
from socialtom.studies.scenarios.clip_study import ClipStudy, ClipStudyResult, analyse_clips
from socialtom.studies.scenarios.reading import read_study
from socialtom.studies.scenarios.scene_study import StudyResult, analyse_scenes
from socialtom.studies.scoring.models import RatingModel


def study(
    path: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    ratings: Source | Sequence[Source] | None = None,
    models: Iterable[RatingModel] = (),
    overwrite: bool = False,
) -> StudyResult | ClipStudyResult:
    """Compare inverse planning and cue baselines with people, on scenarios of your own.

    Parameters
    ----------
    path
        A study's TOML file, the name of a bundled study, or a dict of the same shape.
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
    plan = read_study(path)
    responses = plan.responses(ratings)
    result: StudyResult | ClipStudyResult
    with results_folder(out, overwrite, RESULT_FILES | STUDY_FILES) as folder:
        if isinstance(plan, ClipStudy):
            result = analyse_clips(plan, responses, list(models))
        else:
            result = analyse_scenes(plan, responses, list(models))
        if folder is not None:
            result.save(folder, animate=plan.file.animate)
    return result
