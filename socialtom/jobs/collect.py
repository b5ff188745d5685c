"""Write the jsPsych experiment that gathers a study's ratings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from socialtom.files.csv_output import write_csv
from socialtom.files.output import COLLECT_FILES, output_folder, write_json
from socialtom.files.text import how_many
from socialtom.jobs.results import warn_of
from socialtom.studies.collecting.experiment import PACKAGES, describe, write_experiment
from socialtom.studies.scenarios.reading import read_study


@dataclass(frozen=True, eq=False, repr=False)
class CollectResult:
    """An experiment that has been written.

    Attributes
    ----------
    folder
        Where it is. `index.html` is its page, and `jatos.html` the same for JATOS.
    questions
        `scenario, probe, measure, question`: a row for each rating that a participant gives.
    seconds
        How long its animations take, without replays.
    notes
        What was not in the study file, and has a default wording.

    Example
    -------
    >>> push = {"name": "push", "map": "a p . . S", "actor": "R R", "partner": "R+R R"}
    >>> plan = {"scenarios": [push], "measures": {"help": {}}, "collect": {"consent": "Agree?"}}
    >>> collect(plan, "pilot").questions.question[0]
    'Is {actor} trying to help {partner}?'
    """

    folder: Path
    questions: pd.DataFrame
    seconds: float
    notes: tuple[str, ...]

    def summary(self) -> str:
        """What a participant does, and how to try it."""
        scenarios = how_many(self.questions.scenario.nunique(), "scenario")
        return "\n".join(
            [
                f"Each participant watches {scenarios} ({self.seconds:.0f} s of animation) and "
                f"gives {how_many(len(self.questions), 'rating')}.",
                *self.notes,
                f"To try it, open {self.folder / 'index.html'} in a browser.",
                'On JATOS, add jatos.html as a component, and tick its "Allow reload".',
            ]
        )

    def __repr__(self) -> str:
        return self.summary()


def collect(
    path: str | Path | Mapping[str, Any], out: str | Path, *, overwrite: bool = False
) -> CollectResult:
    """Write a jsPsych experiment in which people rate a study's scenarios.

    The folder runs on any static host, where each participant's browser saves a CSV file, and on
    JATOS. `study` reads those files as they are.

    Parameters
    ----------
    path
        A study's TOML file, the name of a bundled study, or a dict of the same shape. Its
        `[collect]` table has the wording.
    out
        The folder to write.
    overwrite
        Whether to replace an earlier experiment in `out`. Other files there are left alone.

    Returns
    -------
    CollectResult

    Example
    -------
    >>> push = {"name": "push", "map": "a p . . S", "actor": "R R", "partner": "R+R R"}
    >>> plan = {"scenarios": [push], "measures": {"help": {}}, "collect": {"consent": "Agree?"}}
    >>> (collect(plan, "experiment").folder / "index.html").exists()
    True
    """
    plan = read_study(path)
    settings, description = plan.file.collect, describe(plan)
    questions = pd.DataFrame(
        [
            (scenario["name"], probe, measure, description["measures"][measure]["question"])
            for scenario in description["scenarios"]
            for probe in scenario["probes"]
            for measure in scenario["measures"]
        ],
        columns=["scenario", "probe", "measure", "question"],
    )
    with output_folder(out, overwrite=overwrite, replaces=COLLECT_FILES) as folder:
        write_experiment(description, settings.jspsych, folder)
        write_csv(questions, folder / "questions.csv")
        write_json({"packages": PACKAGES}, folder / "collect.json")
    if settings.consent is None:
        warn_of([f"{plan.source}: has no collect.consent, so the first page calls it a preview."])
    unsaid = [key for key in ("instructions", "checks") if key not in settings.model_fields_set]
    defaults = [f"collect.{key}" for key in unsaid]
    defaults += [f"measures.{m}.question" for m, own in plan.measures.items() if not own.question]
    notes = []
    if defaults:
        notes.append(f"Read the default wording, or write your own: {', '.join(defaults)}.")
    steps = sum(
        own["stops"][-1] / own["film"]["pace"] + 2 * len(own["stops"])
        for own in description["scenarios"]
    )
    return CollectResult(Path(out), questions, steps * settings.seconds_per_step, tuple(notes))
