"""What a study gives back: the comparison, and how each observer's beliefs moved."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from socialtom import style
from socialtom.errors import one_of
from socialtom.files.csv_output import write_csv
from socialtom.files.names import numbered_stem
from socialtom.scenes.animation import animate_scene
from socialtom.scenes.drawing import draw_scene, plot_goals
from socialtom.scenes.trajectory import Trajectory
from socialtom.studies.scenarios.film import Film, film_of, objects_in
from socialtom.studies.scenarios.reported import ScenarioComparison
from socialtom.studies.scoring.models import MAIN_MODEL
from socialtom.studies.scoring.plots import plot_course

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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
        return plot_course(
            line[line.model == MAIN_MODEL], probed, self.scales[measure], measure, ax
        )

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

    @property
    def _scenarios(self) -> Iterable[str]:
        return self.trajectories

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
