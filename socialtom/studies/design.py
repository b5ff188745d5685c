"""A study file: scenarios and their probes, what people were asked, and what may be fitted."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from socialtom.errors import InputError, did_you_mean, located
from socialtom.files.settings import Settings, check, read_toml
from socialtom.scenes.hypotheses import Hypotheses
from socialtom.scenes.scene import Scene
from socialtom.scenes.trajectory import Trajectory
from socialtom.studies.rating_files import Item
from socialtom.studies.ratings import MAX_ITEMS

MAX_SCENARIOS = 500
MAX_SETTINGS = 1000
SOCIAL_GOALS = ("help", "hinder")
SUMMARIES = ("intention", "rho", "cost", "counterfactual")
PARTNER_GOAL = "partner:"
TYPES_OF_MIND = ("level", "partner_level", "depth", "knows_goal")


def _as_name(given: Any) -> Any:
    """Trials are often numbered, and a table's cells lose the spaces round them."""
    return str(given).strip() if type(given) in (int, str) else given


Label = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_as_name)]


class Scenario(Settings):
    name: Label
    map: str | None = None
    actor: str = ""  # moves, as `Trajectory.from_moves` reads them
    partner: str = ""
    probes: tuple[Annotated[StrictInt, Field(ge=0)], ...] = ()  # steps; by default the last
    group: Label | None = None  # held out together; by default the scenario alone
    scene: dict[str, Any] = Field(default_factory=dict)


class Measure(Settings):
    asks: str | None = None  # by default, what its name says
    scale: tuple[float, float] | None = None  # the ratings that stand for its least and its most

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.scale and self.scale[0] == self.scale[1]:
            raise ValueError("the two ends of a scale must differ.")
        return self


class RatingsFile(Settings):
    file: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    raters: tuple[str, ...] = ()


class Scoring(Settings):
    folds: int | None = Field(default=None, ge=2)
    criterion: Literal["r", "spearman", "rmse"] = "r"
    rescale: bool = False
    simulations: int = Field(default=240, ge=0, le=20_000)  # to train the cues on, without ratings


class StudyFile(Settings):
    scenarios: tuple[Scenario, ...] = Field(max_length=MAX_SCENARIOS)
    scene: dict[str, Any] = Field(default_factory=dict)
    observer: dict[str, Any] = Field(default_factory=dict)
    measures: dict[Label, Measure] = Field(default_factory=dict, max_length=32)
    ratings: RatingsFile = RatingsFile()
    fit: dict[str, Any] = Field(default_factory=dict)
    scoring: Scoring = Scoring()
    animate: bool = False
    seed: int = Field(0, ge=0)


@dataclass(frozen=True, eq=False)
class Design:
    """A study file that has been checked, with every scenario played through."""

    source: str  # what messages call it
    folder: Path  # what its ratings file is relative to
    file: StudyFile
    trajectories: Mapping[str, Trajectory]
    items: tuple[Item, ...]
    measures: Mapping[str, Measure]  # each with `asks` filled in
    grid: Mapping[str, list[Any]]  # the values to fit among, by a key such as "observer.beta"

    def place(self, scenario: str) -> str:
        return _place(self.source, scenario)

    def hypotheses(self, setting: Mapping[str, Any]) -> Hypotheses:
        return _hypotheses(self.file, setting, self.source)

    def trajectory(self, scenario: Scenario, setting: Mapping[str, Any]) -> Trajectory:
        """What was seen in `scenario`, in its scene as `setting` has it."""
        scene = _scene(self.file, scenario, setting, self.source)
        return Trajectory(scene, self.trajectories[scenario.name].states)


def read_design(study: str | Path | Mapping[str, Any]) -> Design:
    """Check a study file, or a dict of the same shape, before anything is planned."""
    if isinstance(study, Mapping):
        source, folder, given = "study", Path(), dict(study)
    else:
        source, folder, given = str(study), Path(study).parent, read_toml(Path(study))
    if isinstance(given.get("ratings"), str):
        given["ratings"] = {"file": given["ratings"]}
    file = check(StudyFile, given, source)
    if not file.scenarios:
        raise InputError(f"{source}: scenarios: a study needs at least one.")
    trajectories: dict[str, Trajectory] = {}
    items: dict[str, Item] = {}
    for scenario in file.scenarios:
        scene = _scene(file, scenario, {}, source)
        with located(_place(source, scenario.name)):
            seen = Trajectory.from_moves(scene, actor=scenario.actor, partner=scenario.partner)
            own = _items(scenario, seen)
            if scenario.name in trajectories or own.keys() & items.keys():
                raise InputError("another scenario, or a probe of one, has the same name.")
        trajectories[scenario.name] = seen
        items |= own
        if len(items) > MAX_ITEMS:
            raise InputError(f"{source}: more probes in all than the limit of {MAX_ITEMS:,}.")
    measures = _measures(file, trajectories, source)
    grid = _grid(file, source)
    return Design(source, folder, file, trajectories, tuple(items.values()), measures, grid)


def _place(source: str, scenario: str) -> str:
    return f'{source}: scenario "{scenario}"'


def _items(scenario: Scenario, seen: Trajectory) -> dict[str, Item]:
    if not seen.n_steps:
        raise InputError('give the moves of the actor or the partner, as in actor = "R R U".')
    probes = sorted(set(scenario.probes)) or [seen.n_steps]
    if probes[-1] > seen.n_steps:
        raise InputError(f"probe {probes[-1]} comes after the last step, {seen.n_steps}.")
    names = [f"{scenario.name}@{probe}" for probe in probes] if probes[1:] else [scenario.name]
    group = scenario.group or scenario.name
    return {n: Item(n, scenario.name, p, group) for n, p in zip(names, probes, strict=True)}


def type_of_mind(key: str, value: object) -> str:
    """What a measure asks for the chance of one type, as in "level:3" or "knows_goal:true"."""
    return f"{key}:{value}".lower()


def _measures(
    file: StudyFile, trajectories: Mapping[str, Trajectory], source: str
) -> dict[str, Measure]:
    hypotheses = _hypotheses(file, {}, source)
    scenes = [seen.scene for seen in trajectories.values()]
    objects = hypotheses.objects
    if objects is None:
        objects = tuple(dict.fromkeys(goal for scene in scenes for goal in scene.actor_goals))
    for name in set(objects) & set(SUMMARIES):
        raise InputError(f'{source}: an object cannot be called "{name}", as a measure is.')
    measures = file.measures or dict.fromkeys([*SOCIAL_GOALS, *objects, "intention"], Measure())
    wanted = dict.fromkeys(PARTNER_GOAL + goal for scene in scenes for goal in scene.partner_goals)
    known = [*SOCIAL_GOALS, "neither", *objects, *SUMMARIES, *wanted]
    known += [type_of_mind(k, v) for k in TYPES_OF_MIND for v in getattr(hypotheses, k) or ()]
    for name, measure in measures.items():
        asks, place = measure.asks or name, f"{source}: measures.{name}"
        key = asks.partition(":")[0]
        if asks not in known and key in TYPES_OF_MIND:
            raise InputError(
                f'{place}: cannot predict "{asks}". Write "{key}:VALUE", with one of the values '
                f"that observer.{key} lists."
            )
        if asks not in known:
            raise InputError(
                f'{place}: cannot predict "{asks}"; set asks.{did_you_mean(asks, known)}'
            )
        if asks in ("rho", "cost") and len(getattr(hypotheses, asks)) < 2:
            raise InputError(f"{place}: needs two or more values in observer.{asks}.")
    return {name: Measure(asks=m.asks or name, scale=m.scale) for name, m in measures.items()}


def _grid(file: StudyFile, source: str) -> dict[str, list[Any]]:
    grid = dict(_flatten(file.fit))
    for key, values in grid.items():
        if not key.startswith(("observer.", "scene.")):
            raise InputError(f'{source}: fit.{key}: write "observer.{key}" or "scene.{key}".')
        if not isinstance(values, list) or not values:
            raise InputError(f"{source}: fit.{key}: list the values to choose among, as in [1, 2].")
    if (count := math.prod(map(len, grid.values()))) > MAX_SETTINGS:
        raise InputError(f"{source}: fit: {count:,} combinations; the limit is {MAX_SETTINGS:,}.")
    for key, values in grid.items():
        for value in values:
            place = f"{source}: fit.{key}"
            _hypotheses(file, {key: value}, place)
            for scenario in file.scenarios if key.startswith("scene.") else ():
                _scene(file, scenario, {key: value}, place)
    return grid


def _hypotheses(file: StudyFile, setting: Mapping[str, Any], source: str) -> Hypotheses:
    given = _merged(file.observer, _nested(setting).get("observer", {}))
    return check(Hypotheses, given, f"{source}: observer")


def _scene(file: StudyFile, scenario: Scenario, setting: Mapping[str, Any], source: str) -> Scene:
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


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _nested(setting: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in setting.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        nested = _merged(nested, value)
    return nested
