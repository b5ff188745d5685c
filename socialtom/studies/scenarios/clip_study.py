"""A study whose scenarios are clips of motion, and not scenes on a grid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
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
    paces,
    plot_clip,
    read_clips,
)
from socialtom.clips.clip import require_pair
from socialtom.clips.minds import RELATIONSHIPS
from socialtom.errors import InputError, located, one_of
from socialtom.files.names import numbered_stem
from socialtom.files.settings import Label, Settings, check
from socialtom.studies.raters.tables import Item
from socialtom.studies.scenarios.film import Film, film_of_clip
from socialtom.studies.scenarios.plan import Responses, StudyPlan, check_item_count, items_of
from socialtom.studies.scenarios.result import ScenarioComparison
from socialtom.studies.scenarios.settings import MAX_SCENARIOS, Measure, SharedKeys
from socialtom.studies.scoring.comparison import compare
from socialtom.studies.scoring.models import MAIN_MODEL, Fixed, RatingModel
from socialtom.studies.scoring.regression import Regression


class _ClipFiles(Settings):
    tracks: str
    arena: str
    columns: dict[str, str] = Field(default_factory=dict)


class _ClipScenario(Settings):
    name: Label  # of a clip
    probes: tuple[StrictInt, ...] = ()  # frames; by default the last
    group: Label | None = None


class _ClipStudyFile(SharedKeys):
    clips: _ClipFiles
    scenarios: tuple[_ClipScenario, ...] = Field(default=(), max_length=MAX_SCENARIOS)
    observer: Movers = Movers()


@dataclass(frozen=True, eq=False)
class ClipStudy(StudyPlan):
    """A study with a `[clips]` table, and its clips."""

    USUAL_MEASURE = "friendly"
    casts: ClassVar[Mapping[str, Mapping[str, str]]] = {}  # no character lasts beyond its clip
    things: ClassVar[tuple[str, ...]] = ()  # and both are agents

    file: _ClipStudyFile
    shown: Mapping[str, Clip]  # by item: its clip, as far as the probe
    paces: Floats  # of each of those, against the whole clips of the file

    def film(self, item: Item) -> Film:
        """Without labels: landmarks are often named by the compass, which a mirror would belie."""
        return replace(film_of_clip(self.shown[item.name]), labels=[])


@dataclass(frozen=True, eq=False, repr=False)
class ClipStudyResult(ScenarioComparison):
    """The results of a study of clips."""

    readings: Mapping[str, tuple[Clip, ClipPosterior]]  # by scenario, as far as its last probe
    by_item: Mapping[str, tuple[Clip, ClipPosterior]]

    def save(self, folder: str | Path, *, animate: bool = False) -> None:
        """Write the comparison's files, report.html, and a picture of each item.

        `scenarios/` shows the observer's beliefs. With `animate` it gets GIFs as well, and
        `stimuli/` those that a participant may see.
        """
        super().save(folder)
        beliefs, stimuli = Path(folder) / "scenarios", Path(folder) / "stimuli"
        beliefs.mkdir(exist_ok=True)
        for number, (name, (clip, posterior)) in enumerate(self.by_item.items(), 1):
            stem = numbered_stem(number, name)
            style.save(plot_clip(clip, posterior), beliefs / f"{stem}.png", dpi=90)
            if animate:
                stimuli.mkdir(exist_ok=True)
                animate_clip(clip, beliefs / f"{stem}.gif", posterior)
                animate_clip(clip, stimuli / f"{stem}.gif", loop=False)

    def _shown(self, scenario: str) -> tuple[Film, bytes]:
        clip, posterior = self.readings[scenario]
        return film_of_clip(clip), style.png(plot_clip(clip, posterior), 75)


def checked_clip_study(given: Mapping[str, Any], source: str, folder: Path) -> ClipStudy:
    file = check(_ClipStudyFile, given, source)
    files = file.clips
    clips = read_clips(folder / files.tracks, folder / files.arena, columns=files.columns)
    items, shown = [], {}
    for scenario in file.scenarios or [_ClipScenario(name=name) for name in clips]:
        with located(f"{source}: scenarios"):
            one_of("clip", scenario.name, clips)
            require_pair(clip := clips[scenario.name])
            probes = sorted(set(scenario.probes)) or [math.ceil(clip.frames[-1])]
            for item in items_of(scenario.name, probes, scenario.group):
                if item.name in shown:
                    raise InputError(f'"{item.name}" is listed twice.')
                items.append(item)
                shown[item.name] = clip.until(item.probe) if scenario.probes else clip
        check_item_count(len(items), source)
    everywhere = set.intersection(*(set(clip.agents) for clip in shown.values()))
    known = [*RELATIONSHIPS, "relationship"]
    known += [f"{of}:{agent}" for of in ("rho", "help", "hinder") for agent in sorted(everywhere)]
    measures, scales = {}, {}
    for name, measure in (file.measures or dict.fromkeys(RELATIONSHIPS, Measure())).items():
        asks = measure.asks or name
        with located(f"{source}: measures.{name}"):
            one_of("prediction", asks, known)
        measures[name], scales[name] = measure.replace(asks=asks), measure.scale or _ends(asks)
    asked = dict.fromkeys(measures, tuple(items))
    pace = paces(shown.values(), [pair for clip in clips.values() for pair in clip.pairs()])
    return ClipStudy(tuple(items), asked, scales, source, folder, file, measures, shown, pace)


def analyse_clips(
    plan: ClipStudy, responses: Responses, further: list[RatingModel]
) -> ClipStudyResult:
    """Predict every item, and score the models if there are ratings."""
    found = {
        name: (clip, infer_minds(clip, plan.file.observer, pace=pace))
        for (name, clip), pace in zip(plan.shown.items(), plan.paces, strict=True)
    }
    main = Fixed(
        MAIN_MODEL, _scaled(plan, [_answers(posterior) for _, posterior in found.values()])
    )
    models = {model.name: model for model in [main, *_cue_models(plan, responses), *further]}
    with located(plan.source):
        comparison = compare(responses.ratings, models.values(), seed=plan.file.seed)
    readings = {item.scenario: found[item.name] for item in plan.items}
    return ClipStudyResult(**plan.reported(comparison, responses), readings=readings, by_item=found)


def _cue_models(plan: ClipStudy, responses: Responses) -> list[RatingModel]:
    """Fitted to the ratings where some can be held out, and otherwise to simulated clips."""
    if learnable := responses.learnable:
        cues = np.array(list(map(clip_cues, plan.shown.values())))
        return [Regression("cues", dict.fromkeys(learnable, cues), limits=plan.scales)]
    table = CueClassifier.simulated().relations(plan.shown.values())
    table["relationship"] = table.friendly - table.adversarial
    predictions = _scaled(plan, table.to_dict("records"))
    return [Fixed("cues", predictions)] if predictions else []


def _scaled(plan: ClipStudy, answers: Sequence[Mapping[Any, float]]) -> dict[str, Floats]:
    return {
        name: np.interp([each[m.asks] for each in answers], _ends(m.asks), plan.scales[name])
        for name, m in plan.measures.items()
        if m.asks and m.asks in answers[0]
    }


def _ends(asks: str) -> tuple[float, float]:
    return (-1.0, 1.0) if asks == "relationship" or asks.startswith("rho:") else (0.0, 1.0)


def _answers(found: ClipPosterior) -> dict[str, float]:
    """Everything that a measure may ask."""
    answers = dict(found.relationship)
    answers["relationship"] = answers["friendly"] - answers["adversarial"]
    answers |= {f"rho:{agent}": rho for agent, rho in found.rho.iloc[-1].items()}
    return answers | {f"{goal}:{agent}": p for (agent, goal), p in found.goals.iloc[-1].items()}
