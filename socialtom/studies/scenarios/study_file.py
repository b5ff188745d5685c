"""The file of a study of grid scenes: its scenarios, its measures, and what may be fitted."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

from socialtom.errors import InputError, located, one_of
from socialtom.files.settings import Label, Settings, check, dotted, require_among
from socialtom.scenes.characters import Cast, check_cast
from socialtom.scenes.hypotheses import Hypotheses
from socialtom.scenes.looks import is_thing
from socialtom.scenes.scene import Scene
from socialtom.scenes.trajectory import Trajectory
from socialtom.studies.raters.tables import Item
from socialtom.studies.scenarios.casts import PREFER, SECOND, check_compared, compared
from socialtom.studies.scenarios.film import Film, film_of, objects_in
from socialtom.studies.scenarios.observer import StudyObserver
from socialtom.studies.scenarios.plan import StudyPlan, check_item_count, items_of
from socialtom.studies.scenarios.settings import MAX_SCENARIOS, DesignSettings, Measure, SharedKeys
from socialtom.studies.scoring.models import MAIN_MODEL

MAX_SETTINGS = 1000
MAX_SCENES = 32  # that an observer sums over
CUE_MODELS = ("cues", "route", "all_cues")
SOCIAL_GOALS = ("help", "hinder")
SUMMARIES = ("intention", "rho", "cost", "counterfactual")
PARTNER_GOAL = "partner:"
TYPES_OF_MIND = ("level", "partner_level", "depth", "knows_goal")


class Scenario(Settings):
    name: Label
    map: str | None = None
    actor: str = ""  # moves, as `Trajectory.from_moves` reads them
    partner: str = ""
    second: str = ""
    characters: dict[str, Label] = Field(default_factory=dict)  # by role; they keep their minds
    probes: tuple[Annotated[StrictInt, Field(ge=0)], ...] = ()  # steps; by default the last
    group: Label | None = None  # held out together; by default the scenario alone
    scene: dict[str, Any] = Field(default_factory=dict)


class SceneMeasure(Measure):
    scenarios: tuple[Label, ...] = ()  # where it is asked, with * for any letters; by default all
    scene: dict[str, Any] = Field(default_factory=dict)  # as a counterfactual imagines it


class Scoring(Settings):
    folds: int | None = Field(default=None, ge=2)
    criterion: Literal["r", "spearman", "rmse"] = "r"
    rescale: bool = False
    simulations: int = Field(default=240, ge=0, le=20_000)  # to train the cues on, without ratings


class StudyFile(SharedKeys):
    scenarios: tuple[Scenario, ...] = Field(default=(), max_length=MAX_SCENARIOS)
    scene: dict[str, Any] = Field(default_factory=dict)
    observer: dict[str, Any] = Field(default_factory=dict)
    measures: dict[Label, SceneMeasure] = Field(default_factory=dict, max_length=32)
    fit: dict[str, Any] = Field(default_factory=dict)
    rivals: dict[Label, dict[str, Any]] = Field(default_factory=dict, max_length=8)
    scoring: Scoring = Scoring()
    design: DesignSettings = DesignSettings()


@dataclass(frozen=True, eq=False)
class Study(StudyPlan):
    """A study of grid scenes, with every scenario played through."""

    USUAL_MEASURE = "intention"

    file: StudyFile
    measures: Mapping[str, SceneMeasure]
    trajectories: Mapping[str, Trajectory]
    # Each model that inverts planning, and the keys in which it differs from the main one.
    planners: Mapping[str, Mapping[str, Any]]
    grid: Mapping[str, list[Any]]  # the values to fit among, by a key such as "observer.beta"

    def place(self, scenario: str) -> str:
        return _place(self.source, scenario)

    @property
    def casts(self) -> dict[str, Cast]:
        """The scenarios that have named characters, whose order therefore matters."""
        return {own.name: own.characters for own in self.file.scenarios if own.characters}

    @property
    def things(self) -> set[str]:
        """The scenarios whose partner is no agent."""
        return {name for name, seen in self.trajectories.items() if is_thing(seen.scene)}

    def observer(self, setting: Mapping[str, Any]) -> StudyObserver:
        return observer_of(self.file, setting, self.source)

    def trajectory(
        self, scenario: Scenario, setting: Mapping[str, Any], measure: str | None = None
    ) -> Trajectory:
        """What was seen in `scenario`, in its scene as `setting` has it, or `measure` imagines."""
        own = _merged(scenario.scene, self.measures[measure].scene if measure else {})
        scenario = scenario.model_copy(update={"scene": own})
        scene = scene_of(self.file, scenario, setting, self.source)
        return Trajectory(scene, self.trajectories[scenario.name].states)

    def film(self, item: Item) -> Film:
        """As far as the item's probe."""
        objects = objects_in(self.trajectories.values())
        return film_of(self.trajectories[item.scenario], objects, item.probe)


def checked_study(given: Mapping[str, Any], source: str, folder: Path = Path()) -> Study:
    file = check(StudyFile, dict(given), source)
    if not file.scenarios:
        raise InputError(f"{source}: scenarios: a study needs at least one.")
    trajectories: dict[str, Trajectory] = {}
    items: dict[str, Item] = {}
    for scenario in file.scenarios:
        scene = scene_of(file, scenario, {}, source)
        with located(_place(source, scenario.name)):
            moves = scenario.model_dump(include={"actor", "partner", "second"})
            seen = Trajectory.from_moves(scene, **moves)
            check_cast(scenario.characters, scene.has_second)
            own = _items(scenario, seen)
            if scenario.name in trajectories or own.keys() & items.keys():
                raise InputError("another scenario, or a probe of one, has the same name.")
        trajectories[scenario.name] = seen
        items |= own
        check_item_count(len(items), source)
    measures = _measures(file, trajectories, source)
    listed = tuple(items.values())
    asked = {name: _asked(m, listed, f"{source}: measures.{name}") for name, m in measures.items()}
    for name, measure in measures.items():
        needs_second = measure.asks == PREFER or str(measure.asks).startswith(SECOND)
        for item in asked[name] if needs_second else ():
            if not trajectories[item.scenario].scene.has_second:
                raise InputError(
                    f'{source}: measures.{name}: scenario "{item.scenario}" has no second actor. '
                    "List those that do under scenarios."
                )
    planners, grid = planners_of(file, source), _grid(file, source)
    hypotheses = observer_of(file, {}, source)
    scales = {name: m.scale or ends_of(m.asks, hypotheses) for name, m in measures.items()}
    return Study(
        listed, asked, scales, source, folder, file, measures, trajectories, planners, grid
    )


def ends_of(asks: str | None, hypotheses: Hypotheses) -> tuple[float, float]:
    """A probability runs from 0 to 1, and rho about 0, so that indifference is mid-scale."""
    asks = str(asks).removeprefix(SECOND)
    if asks == "rho":
        most = max(map(abs, hypotheses.rho), default=0.0) or 1.0
        return -most, most
    varies = asks == "cost" and len(hypotheses.cost) > 1
    return (hypotheses.cost[0], hypotheses.cost[-1]) if varies else (0.0, 1.0)


def _place(source: str, scenario: str) -> str:
    return f'{source}: scenario "{scenario}"'


def _items(scenario: Scenario, seen: Trajectory) -> dict[str, Item]:
    if not seen.n_steps:
        raise InputError('give the moves of the actor or the partner, as in actor = "R R U".')
    probes = sorted(set(scenario.probes)) or [seen.n_steps]
    if probes[-1] > seen.n_steps:
        raise InputError(f"probe {probes[-1]} comes after the last step, {seen.n_steps}.")
    return {item.name: item for item in items_of(scenario.name, probes, scenario.group)}


def _asked(measure: SceneMeasure, items: tuple[Item, ...], place: str) -> tuple[Item, ...]:
    names, chosen = dict.fromkeys(item.scenario for item in items), set()
    for pattern in measure.scenarios or ["*"]:
        matches = [name for name in names if fnmatchcase(name, pattern)]
        if measure.scenarios and pattern in names:
            matches = [pattern]
        if not matches:
            with located(place):
                one_of("scenario", pattern, names)
        chosen.update(matches)
    return tuple(item for item in items if item.scenario in chosen)


def type_of_mind(key: str, value: object) -> str:
    """What a measure asks for the chance of one type, as in "level:3" or "knows_goal:true"."""
    return f"{key}:{value}".lower()


def _measures(
    file: StudyFile, trajectories: Mapping[str, Trajectory], source: str
) -> dict[str, SceneMeasure]:
    hypotheses = observer_of(file, {}, source)
    scenes = [seen.scene for seen in trajectories.values()]
    objects = hypotheses.objects
    if objects is None:
        views = scenes + [scene.swapped() for scene in scenes if scene.has_second]
        objects = tuple(dict.fromkeys(goal for scene in views for goal in scene.actor_goals))
    for name in set(objects) & set(SUMMARIES):
        raise InputError(f'{source}: an object cannot be called "{name}", as a measure is.')
    measures = file.measures or dict.fromkeys(
        [*SOCIAL_GOALS, *objects, "intention"], SceneMeasure()
    )
    paired = tuple(name for name, seen in trajectories.items() if seen.scene.has_second)
    if paired and not file.measures:
        more = [*(SECOND + name for name in measures), PREFER]
        measures |= dict.fromkeys(more, SceneMeasure(scenarios=paired))
    wanted = dict.fromkeys(PARTNER_GOAL + goal for scene in scenes for goal in scene.partner_goals)
    known = [*SOCIAL_GOALS, "neither", *objects, *SUMMARIES, *wanted]
    own = [*SOCIAL_GOALS, "neither", *objects, "intention", "rho", "cost"]
    if paired:
        known += [PREFER, *(SECOND + name for name in own)]
    known += [type_of_mind(k, v) for k in TYPES_OF_MIND for v in getattr(hypotheses, k) or ()]
    for name, measure in measures.items():
        asks, place = measure.asks or name, f"{source}: measures.{name}"
        key = asks.partition(":")[0]
        if compared(asks):
            check_compared(asks, [scenario.characters for scenario in file.scenarios], place)
            known.append(asks)
        if asks not in known and key in TYPES_OF_MIND:
            raise InputError(
                f'{place}: cannot predict "{asks}". Write "{key}:VALUE", with one of the values '
                f"that observer.{key} lists."
            )
        require_among(asks, known, f'{place}: cannot predict "{asks}"; set asks.')
        key = asks.removeprefix(SECOND)
        if key in ("rho", "cost") and len(getattr(hypotheses, key)) < 2:
            raise InputError(f"{place}: needs two or more values in observer.{key}.")
        if measure.scene and asks != "counterfactual":
            raise InputError(f"{place}: only a counterfactual has a scene of its own.")
        _check_setting(file, dict(dotted({"scene": measure.scene})), place)
    return {name: m.replace(asks=m.asks or name) for name, m in measures.items()}


def planners_of(file: StudyFile, source: str) -> dict[str, dict[str, Any]]:
    planners: dict[str, dict[str, Any]] = {MAIN_MODEL: {}}
    _check_setting(file, {}, source)
    for name, table in file.rivals.items():
        place, planners[name] = f"{source}: rivals.{name}", dict(dotted(table))
        if name in (MAIN_MODEL, *CUE_MODELS):
            raise InputError(f"{place}: another model has that name.")
        if not planners[name]:
            raise InputError(f"{place}: say how it differs, as in observer.beta = 0.5.")
        _check_setting(file, planners[name], place)
    return planners


def _grid(file: StudyFile, source: str) -> dict[str, list[Any]]:
    grid = dict(dotted(file.fit))
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{source}: fit.{key}: list the values to choose among, as in [1, 2].")
    if (count := math.prod(map(len, grid.values()))) > MAX_SETTINGS:
        raise InputError(f"{source}: fit: {count:,} combinations; the limit is {MAX_SETTINGS:,}.")
    unsure = observer_of(file, {}, source).unsure({})
    for key, values in grid.items():
        if key in unsure:
            raise InputError(
                f"{source}: fit.{key}: the observer sums over it, so it is not fitted."
            )
        for value in values:
            _check_setting(file, {key: value}, f"{source}: fit.{key}")
    return grid


def _check_setting(file: StudyFile, setting: Mapping[str, Any], place: str) -> None:
    for key in setting:
        if not key.startswith(("observer.", "scene.")):
            raise InputError(f'{place}: write "observer.{key}" or "scene.{key}".')
    for changed in observer_of(file, setting, place).scenes(setting):
        for scenario in file.scenarios if "scene" in _nested(changed) else ():
            scene_of(file, scenario, changed, place)


def observer_of(file: StudyFile, setting: Mapping[str, Any], source: str) -> StudyObserver:
    given = _merged(file.observer, _nested(setting).get("observer", {}))
    place = f"{source}: observer"
    observer = check(StudyObserver, given, place)
    unsure = observer.unsure(setting)
    for key, values in unsure.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{place}.{key}: list the values to sum over, as in [true, false].")
    if (count := math.prod(map(len, unsure.values()))) > MAX_SCENES:
        raise InputError(f"{place}.scene: {count:,} combinations; the limit is {MAX_SCENES}.")
    return observer


def scene_of(file: StudyFile, scenario: Scenario, setting: Mapping[str, Any], source: str) -> Scene:
    """The study's scene, under the fitted values, under what the scenario itself says."""
    own = scenario.scene | ({} if scenario.map is None else {"map": scenario.map})
    given = _merged(_merged(file.scene, _nested(setting).get("scene", {})), own)
    # The study names its objects once, and a map need not show them all.
    if isinstance(given.get("objects"), Mapping) and isinstance(given.get("map"), str):
        shown = given["map"]
        unused = [k for k in file.scene.get("objects", ()) if len(k) == 1 and k.isupper()]
        given["objects"] = {
            k: v for k, v in given["objects"].items() if k in shown or k not in unused
        }
    return check(Scene, given, _place(source, scenario.name))


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both else value
    return merged


def _nested(setting: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in setting.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        nested = _merged(nested, value)
    return nested
