"""A study of grid scenes, analysed: the comparison, and how each observer's beliefs moved."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from socialtom import style
from socialtom.errors import InputError, located, one_of
from socialtom.files.csv_output import write_csv
from socialtom.files.names import numbered_stem
from socialtom.scenes.animation import animate_scene
from socialtom.scenes.drawing import draw_scene, plot_goals
from socialtom.scenes.trajectory import Trajectory
from socialtom.studies.scenarios import answers
from socialtom.studies.scenarios.answers import Answers
from socialtom.studies.scenarios.film import Film, film_of, objects_in
from socialtom.studies.scenarios.plan import Responses
from socialtom.studies.scenarios.rating_models import Planner, cue_tables
from socialtom.studies.scenarios.result import ScenarioComparison
from socialtom.studies.scenarios.study_file import CUE_MODELS, Study
from socialtom.studies.scoring.comparison import Comparison, compare
from socialtom.studies.scoring.models import (
    MAIN_MODEL,
    Fixed,
    RatingModel,
    rated_groups,
    targets_of,
)
from socialtom.studies.scoring.regression import Regression
from socialtom.style import Axes, Figure

Views = Mapping[str, Mapping[str, Answers]]  # by model, then by scenario


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(ScenarioComparison):
    """The results of a study of grid scenes.

    `courses`: `scenario, step, model, measure, prediction`, at every step and not only the probes.
    It uses the parameters fitted to all the items, so unlike `predictions` it is not held out.
    """

    courses: pd.DataFrame
    trajectories: Mapping[str, Trajectory]  # by scenario
    goals: Mapping[str, pd.DataFrame]  # by scenario: inverse planning's chance of each, by step

    def plot_course(
        self, scenario: str, measure: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """One measure over time: inverse planning as a line, and the baselines and people at the
        probes. The default is the first measure."""
        asked = self._measures(scenario)
        measure = next(iter(asked or self.scales)) if measure is None else measure
        one_of("measure", measure, asked)
        line, probed = (
            table[(table.scenario == scenario) & (table.measure == measure)]
            for table in (self.courses, self.predictions)
        )
        line = line[line.model == MAIN_MODEL]
        ax = style.axes(ax, (4.8, 3.2))
        ax.plot(line.step, line.prediction, color=style.SERIES[0], linewidth=2.2, label=MAIN_MODEL)
        others = probed[probed.model != MAIN_MODEL].groupby("model", sort=False)
        for index, (model, rows) in enumerate(others):
            colour, marker = style.series_colour(index + 1), "s^Dv"[index % 4]
            ax.plot(rows.probe, rows.prediction, f"{marker}:", color=colour, ms=4, label=model)
        rated = probed[probed.model == MAIN_MODEL].dropna()
        if len(rated):
            ax.plot(rated.probe, rated.human, "o", color=style.INK, label="people", zorder=3)
        ax.update_datalim([(0, end) for end in self.scales[measure]])
        ax.autoscale_view()
        ax.set(xlabel="step", ylabel=style.plain(measure))
        ax.locator_params("x", nbins=10, steps=None, integer=True)
        tight = {"ncols": 3, "columnspacing": 0.8, "handletextpad": 0.4, "borderaxespad": 0.2}
        ax.legend(frameon=False, fontsize=7, loc="lower left", bbox_to_anchor=(0, 1), **tight)
        return ax

    def scenario_figure(self, scenario: str, *, with_map: bool = True) -> Figure:
        """The paths taken, the chance of each goal, and the course of each measure."""
        asked = self._measures(scenario)
        seen, count = self.trajectories[scenario], with_map + 1 + len(asked)
        columns = (4 if count in (4, 7, 8) else 3) if with_map else 2
        figure, panels = style.panels(count, columns, (3.7, 2.7))
        if with_map:
            ax = draw_scene(seen, objects=self._objects, ax=panels.pop(0))
            ax.set_title(style.plain(scenario), fontsize=10)
        plot_goals(self.goals[scenario], panels[0], objects=self._objects)
        if seen.scene.has_second:
            panels[0].set_title("the first actor's goal", fontsize=10)
        for ax, measure in zip(panels[1:], asked, strict=True):
            self.plot_course(scenario, measure, ax)
        return figure

    def save(self, folder: str | Path, *, animate: bool = False) -> None:
        """Write the comparison's files, courses.csv, report.html, and pictures of each scenario.

        `scenarios/` shows the observers' beliefs, and `stimuli/` only what a participant may see.
        With `animate` each gets GIFs as well: among the stimuli, one that stops at each probe.
        """
        super().save(folder)
        folder, objects = Path(folder), self._objects
        write_csv(self.courses, folder / "courses.csv")
        for part in "scenarios", "stimuli":
            (folder / part).mkdir(exist_ok=True)
        for number, (name, seen) in enumerate(self.trajectories.items(), 1):
            stem = numbered_stem(number, name)
            style.save(self.scenario_figure(name), folder / "scenarios" / f"{stem}.png", dpi=90)
            style.save(draw_scene(seen, objects=objects), folder / "stimuli" / f"{stem}.png")
            if animate:
                path = folder / "scenarios" / f"{stem}.gif"
                animate_scene(seen, path, self.goals[name], objects=objects)
                for probe in self.predictions[self.predictions.scenario == name].probe.unique():
                    path = folder / "stimuli" / f"{stem}-step{probe}.gif"
                    animate_scene(seen, path, step=probe, loop=False, objects=objects)

    @cached_property
    def _objects(self) -> set[str]:
        return objects_in(self.trajectories.values())

    def _measures(self, scenario: str) -> list[str]:
        """Those that are asked about a scenario."""
        one_of("scenario", scenario, self.trajectories)
        return list(self.predictions.measure[self.predictions.scenario == scenario].unique())

    def _shown(self, scenario: str) -> tuple[Film, bytes]:
        figure = self.scenario_figure(scenario, with_map=False)
        return film_of(self.trajectories[scenario], self._objects), style.png(figure, 90)


def analyse_scenes(plan: Study, responses: Responses, further: list[RatingModel]) -> StudyResult:
    """Predict every item, and score the models if there are ratings."""
    notes = []
    if responses.given:
        comparison, views = _score(plan, responses, further)
    elif further:
        raise InputError(f"{plan.source}: further models need ratings to be scored on.")
    else:
        comparison, views = _predict(plan, responses)
        if len(views) > len(plan.planners):
            notes.append("The cue models were trained on episodes simulated in the same scenes.")
        if plan.grid:
            notes.append("Without ratings, [fit] was not used.")
    reported = plan.reported(comparison, responses, notes)
    asked = reported["predictions"][["scenario", "measure"]].drop_duplicates()
    return StudyResult(
        **reported,
        courses=_courses(views).merge(asked),
        trajectories=plan.trajectories,
        goals={scenario: own.goals for scenario, own in views[MAIN_MODEL].items()},
    )


def _predict(plan: Study, responses: Responses) -> tuple[Comparison, Views]:
    planned = answers.inverse_planning(plan, list(plan.planners.values()))
    views = dict(zip(plan.planners, planned, strict=True)) | answers.simulated_cues(plan)
    models = [Fixed(name, answers.probed(plan, view)) for name, view in views.items()]
    return compare(responses.ratings, models), views


def _score(
    plan: Study, responses: Responses, further: list[RatingModel]
) -> tuple[Comparison, Views]:
    targets, folds = targets_of(responses.ratings), plan.file.scoring.folds
    if (folds or 0) > (n_groups := len(rated_groups(targets.values()))):
        raise InputError(f"{plan.source}: scoring.folds: only {n_groups} groups are rated.")
    planners = [Planner(plan, name) for name in plan.planners]
    learnable, taken = responses.learnable, {model.name for model in further}
    names = [name for name in CUE_MODELS if learnable and name not in taken]
    cues = [Regression(m, cue_tables(plan, m, learnable), limits=plan.scales) for m in names]
    models = [*(planner.model() for planner in planners), *cues, *further]
    with located(plan.source):
        comparison = compare(responses.ratings, models, folds=folds, seed=plan.file.seed)
    return comparison, {planner.name: planner.best(targets) for planner in planners}


def _courses(views: Views) -> pd.DataFrame:
    tables = {
        (scenario, model): own.measures.reset_index(drop=True).stack()
        for model, view in views.items()
        for scenario, own in view.items()
    }
    courses = pd.concat(tables, names=["scenario", "model", "step", "measure"])
    return courses.swaplevel("model", "step").reset_index(name="prediction")
