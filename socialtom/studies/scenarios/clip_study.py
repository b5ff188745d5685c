"""A study whose scenarios are clips of motion, and not scenes on a grid."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, StrictInt

from socialtom import style
from socialtom.arrays import Floats
from socialtom.clips import (
    Clip,
    ClipPosterior,
    CueClassifier,
    Movers,
    animate_clip,
    clip_cues,
    infer_minds,
    plot_clip,
    read_clips,
)
from socialtom.clips.minds import RELATIONSHIPS
from socialtom.errors import InputError, located, one_of
from socialtom.files.names import numbered_stem
from socialtom.files.settings import Settings, check, read_toml
from socialtom.files.tables import Source
from socialtom.studies.scenarios.film import Film, film_of_clip
from socialtom.studies.scenarios.protocol import CollectSettings, Exclusions, Label, Prose
from socialtom.studies.scenarios.rating_files import Item, read_ratings
from socialtom.studies.scenarios.reported import ScenarioComparison
from socialtom.studies.scenarios.screening import Screening
from socialtom.studies.scenarios.study_file import MAX_SCENARIOS, Measure, RatingsFile
from socialtom.studies.scoring.comparison import compare
from socialtom.studies.scoring.models import MAIN_MODEL, Fixed, Model, rated_groups, targets_of
from socialtom.studies.scoring.ratings import MAX_ITEMS, Ratings
from socialtom.studies.scoring.regression import Regression


class _ClipFiles(Settings):
    tracks: str
    arena: str
    columns: dict[str, str] = Field(default_factory=dict)


class _ClipScenario(Settings):
    name: Label  # of a clip
    probes: tuple[StrictInt, ...] = ()  # frames; by default the last
    group: Label | None = None


class _ClipMeasure(Settings):
    asks: str | None = None
    scale: tuple[float, float] | None = None
    question: Prose | None = None
    labels: tuple[Label, Label] | None = None


class _ClipStudyFile(Settings):
    clips: _ClipFiles
    scenarios: tuple[_ClipScenario, ...] = Field(default=(), max_length=MAX_SCENARIOS)
    observer: Movers = Movers()
    measures: dict[Label, _ClipMeasure] = Field(default_factory=dict, max_length=32)
    ratings: RatingsFile = RatingsFile()
    collect: CollectSettings = CollectSettings()
    exclusions: Exclusions = Exclusions()
    animate: bool = False
    seed: int = Field(default=0, ge=0)


@dataclass(frozen=True, eq=False, repr=False)
class ClipStudyResult(ScenarioComparison):
    """The results of a study of clips."""

    readings: Mapping[str, tuple[Clip, ClipPosterior]]  # by scenario, as far as its last probe

    @property
    def _scenarios(self) -> Iterable[str]:
        return self.readings

    def _shown(self, scenario: str) -> tuple[Film, bytes]:
        clip, posterior = self.readings[scenario]
        return film_of_clip(clip), style.png(plot_clip(clip, posterior), 75)


@dataclass(frozen=True, eq=False)
class ClipStudy:
    """A study file with a `[clips]` table that has been checked, and its clips."""

    source: str
    folder: Path
    file: _ClipStudyFile
    items: tuple[Item, ...]
    shown: Mapping[str, Clip]  # by item: its clip, as far as the probe
    measures: Mapping[str, Measure]

    @classmethod
    def read(cls, study: str | Path | Mapping[str, Any]) -> "ClipStudy | None":
        """None for a study of scenes."""
        if isinstance(study, Mapping):
            given, source, folder = study, "study", Path()
        else:
            given, source, folder = read_toml(Path(study)), str(study), Path(study).parent
        if "clips" not in given:
            return None
        if isinstance(given.get("ratings"), str):
            given = {**given, "ratings": {"file": given["ratings"]}}
        file = check(_ClipStudyFile, given, source)
        files = file.clips
        clips = read_clips(folder / files.tracks, folder / files.arena, columns=files.columns)
        items, shown = [], {}
        for scenario in file.scenarios or [_ClipScenario(name=name) for name in clips]:
            with located(f"{source}: scenarios"):
                one_of("clip", scenario.name, clips)
                clip, probes = clips[scenario.name], sorted(set(scenario.probes))
                for probe in probes or [math.ceil(clip.frames[-1])]:
                    name = f"{scenario.name}@{probe}" if probes[1:] else scenario.name
                    if name in shown:
                        raise InputError(f'"{name}" is listed twice.')
                    items.append(Item(name, scenario.name, probe, scenario.group or scenario.name))
                    shown[name] = clip.until(probe) if probes else clip
            if len(items) > MAX_ITEMS:
                raise InputError(f"{source}: more probes in all than the limit of {MAX_ITEMS:,}.")
        everywhere = set.intersection(*(set(clip.agents) for clip in shown.values()))
        known = [*RELATIONSHIPS, "relationship"]
        known += [
            f"{of}:{agent}" for of in ("rho", "help", "hinder") for agent in sorted(everywhere)
        ]
        measures = {}
        for name, own in (file.measures or dict.fromkeys(RELATIONSHIPS, _ClipMeasure())).items():
            place, asks = f"{source}: measures.{name}", own.asks or name
            with located(place):
                one_of("prediction", asks, known)
            measures[name] = check(
                Measure, dict(own) | {"asks": asks, "scale": own.scale or _ends(asks)}, place
            )
        return cls(source, folder, file, tuple(items), shown, measures)

    @property
    def scales(self) -> dict[str, Any]:
        return {name: measure.scale for name, measure in self.measures.items()}

    def require_measures(self) -> None:
        if not self.file.measures:
            raise InputError(
                f"{self.source}: say what people rated, as in [measures.friendly] "
                "with scale = [0, 100]."
            )

    def run(
        self, ratings: Source | Sequence[Source] | None, models: Iterable[Model], out: Path | None
    ) -> ClipStudyResult:
        """Predict every item, score the models if there are ratings, and write to `out`."""
        layout, names = self.file.ratings, [item.name for item in self.items]
        if ratings is None and layout.file is not None:
            ratings = self.folder / layout.file
        scales, screening = self.scales, Screening(self.file.exclusions, self.source)
        if ratings is None:
            rated = [Ratings(measure, names, np.full(len(names), np.nan)) for measure in scales]
        else:
            self.require_measures()
            rated = read_ratings(
                ratings,
                self.items,
                scales,
                columns=layout.columns,
                raters=layout.raters,
                screening=screening,
            )
        found = {name: infer_minds(clip, self.file.observer) for name, clip in self.shown.items()}
        answers = [_answers(each) for each in found.values()]
        own = [Fixed(MAIN_MODEL, self._scaled(answers)), *self._cue_models(rated, scales)]
        by_name = {model.name: model for model in [*own, *models]}
        with located(self.source):
            comparison = compare(rated, list(by_name.values()), seed=self.file.seed)
        items = pd.DataFrame(map(vars, self.items)).set_index("name")[["scenario", "probe"]]
        result = ClipStudyResult(
            comparison.predictions.join(items, on="item"),
            comparison.scores,
            comparison.parameters,
            scales,
            (screening.note,) if ratings is not None and screening.note else (),
            screening.table,
            Path(self.source).name,
            {item.scenario: (self.shown[item.name], found[item.name]) for item in self.items},
        )
        if out is not None:
            result.save(out)
            self._draw(found, out)
        return result

    def _cue_models(self, rated: list[Ratings], scales: Any) -> list[Model]:
        """Fitted to the ratings where some can be held out, and otherwise to simulated clips."""
        learnable = [m for m, each in targets_of(rated).items() if len(rated_groups([each])) > 1]
        if learnable:
            cues = np.array(list(map(clip_cues, self.shown.values())))
            return [Regression("cues", dict.fromkeys(learnable, cues), limits=scales)]
        table = CueClassifier.simulated().relations(self.shown.values())
        table["relationship"] = table.friendly - table.adversarial
        predictions = self._scaled(table.to_dict("records"))
        return [Fixed("cues", predictions)] if predictions else []

    def _scaled(self, answers: Sequence[Mapping[Any, float]]) -> dict[str, Floats]:
        return {
            name: np.interp([each[m.asks] for each in answers], _ends(m.asks), m.scale)
            for name, m in self.measures.items()
            if m.asks and m.scale and m.asks in answers[0]
        }

    def _draw(self, found: Mapping[str, ClipPosterior], out: Path) -> None:
        """`scenarios/` shows the observer's beliefs, and `stimuli/` what a participant may see."""
        for part in ["scenarios", *["stimuli"] * self.file.animate]:
            (out / part).mkdir()
        for number, (name, clip) in enumerate(self.shown.items(), 1):
            stem = numbered_stem(number, name)
            style.save(plot_clip(clip, found[name]), out / "scenarios" / f"{stem}.png", dpi=90)
            if self.file.animate:
                animate_clip(clip, out / "scenarios" / f"{stem}.gif", found[name])
                animate_clip(clip, out / "stimuli" / f"{stem}.gif", loop=False)


def _ends(asks: str) -> tuple[float, float]:
    return (-1.0, 1.0) if asks == "relationship" or asks.startswith("rho:") else (0.0, 1.0)


def _answers(found: ClipPosterior) -> dict[str, float]:
    """Everything that a measure may ask."""
    answers = dict(found.relationship)
    answers["relationship"] = answers["friendly"] - answers["adversarial"]
    answers |= {f"rho:{agent}": rho for agent, rho in found.rho.iloc[-1].items()}
    return answers | {f"{goal}:{agent}": p for (agent, goal), p in found.goals.iloc[-1].items()}
