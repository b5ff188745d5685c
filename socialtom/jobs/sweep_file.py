"""A sweep file, checked and unfolded into the worlds and seeds of its runs."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from socialtom.errors import InputError, located, one_of
from socialtom.files.settings import Settings, check, dotted, read_toml
from socialtom.inference.model import OBSERVERS
from socialtom.jobs.run import check_observers, observers_for
from socialtom.theory.utility import BUILT_IN
from socialtom.worlds.outcomes import PERIODS, OutcomeSettings
from socialtom.worlds.spread import Spread
from socialtom.worlds.world import World
from socialtom.worlds.world_file import BUNDLED, load_world

MAX_COMBINATIONS = 10_000
MAX_RUNS = 100_000
MAX_WORLD_BYTES = 500_000_000  # of all the resolved worlds, each of which holds its edge list
USUAL_OUTCOMES = 2_000_000  # rows, past which the default periods grow longer
MAX_OUTCOMES = 20_000_000
SEED_DIGITS = 12  # hexadecimal, so that a seed fits the 15 figures that a spreadsheet keeps


class SweepFile(Settings):
    """The keys of `set` and `vary` are dotted paths, however the file nested them."""

    world: Any
    seeds: int = Field(1, ge=1, strict=True)
    seed: int | None = Field(None, ge=0, strict=True)
    observers: tuple[str, ...] | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    vary: dict[str, Any] = Field(default_factory=dict)

    @field_validator("world")
    @classmethod
    def _check_world(cls, given: Any) -> Any:
        if not isinstance(given, str | Path | Mapping | World) or given == "":
            raise ValueError(f"give the name of a bundled world, or a path; got {given!r:.60}.")
        return given

    @field_validator("observers", mode="before")
    @classmethod
    def _check_observers(cls, given: Any) -> Any:
        names = [given] if isinstance(given, str) else given
        for name in names if isinstance(names, list | tuple) else ():
            one_of("observer", name, OBSERVERS)
        return names

    @field_validator("set", "vary")
    @classmethod
    def _flatten(cls, given: dict[str, Any]) -> dict[str, Any]:
        flat = {}
        for key, value in dotted(json.loads(json.dumps(given, default=_plain)), _is_one_value):
            if key in flat:
                raise ValueError(f"{key} is given twice.")
            flat[key] = value
        return flat

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        for key, values in self.vary.items():
            if not isinstance(values, list) or not values:
                raise ValueError(
                    f"vary.{key}: give a list of values, such as [20, 40]; got {values!r:.60}. "
                    "A single value belongs in [set]."
                )
            if key in self.set:
                raise ValueError(f"{key} is in both [set] and [vary]. Keep one.")
        count = math.prod(map(len, self.vary.values()))
        if count > MAX_COMBINATIONS or count * self.seeds > MAX_RUNS:
            raise ValueError(
                f"{count:,} combinations of {self.seeds:,} seeds are past the limit of "
                f"{MAX_COMBINATIONS:,} combinations or {MAX_RUNS:,} runs. Split the sweep."
            )
        for key, values in self.vary.items():
            seen = set()
            for value in values:
                if (digest := _digest(value)) in seen:
                    raise ValueError(f"vary.{key}: {as_typed(value)} is listed twice.")
                seen.add(digest)
        if "seed" in self.vary and (self.seeds > 1 or self.seed is not None):
            raise ValueError("vary.seed lists the very seeds to run, so leave out seeds and seed.")
        if "seed" in self.set and self.seed is not None:
            raise ValueError("seed is given twice. Keep one.")
        return self


@dataclass(frozen=True, eq=False)
class Combination:
    """One value of each varied key, and all that a worker needs to run it."""

    name: str  # depends on `values` alone, not on their order or on the rest of the sweep
    values: dict[str, Any]
    world: str  # resolved, as JSON; its seed is the base seed
    encounters: int
    observers: tuple[str, ...]
    seeds: tuple[int, ...]
    python: dict[str, Any]  # the arguments of `run` that JSON cannot hold
    steps: int
    n_groups: int
    outcomes: OutcomeSettings  # once the plan is whole, it has its `every`

    def outcome_rows(self, most_periods: int) -> int:
        return len(self.seeds) * self.outcomes.rows(self.steps, self.n_groups, most_periods)


Trial = tuple[Combination, int]  # one run: a combination and one of its seeds


@dataclass(frozen=True)
class Plan:
    """Every run of a sweep."""

    source: str
    file: SweepFile
    combinations: list[Combination]

    @property
    def keys(self) -> list[str]:
        """The varied keys, less `seed`, which has a column in any case."""
        return [key for key in self.file.vary if key != "seed"]

    @property
    def trials(self) -> list[Trial]:
        return [(one, seed) for one in self.combinations for seed in one.seeds]


def read_plan(source: str | Path | Mapping[str, Any], **code: Any) -> Plan:
    """The runs of a sweep file, or of a dict of the same keys. Every combination is checked.

    `code` is the `person` and the `measures` to run them with.
    """
    if isinstance(source, Mapping):
        label, folder, file = "sweep", Path(), check(SweepFile, dict(source), "sweep")
    else:
        label, folder = str(source), Path(source).parent
        file = check(SweepFile, read_toml(Path(source)), source)
    combinations, size = [], 0
    for chosen in product(*file.vary.values()):
        values = dict(zip(file.vary, chosen, strict=True))
        with located(f"{label}: with {describe(values)}" if values else label):
            combinations.append(_combination(file, values, folder, code))
        size += len(combinations[-1].world)
        if size > MAX_WORLD_BYTES:
            raise InputError(
                f"{label}: its worlds take more than {MAX_WORLD_BYTES:,} bytes. Split the sweep."
            )
    return Plan(label, file, _with_periods(combinations, label))


def _with_periods(combinations: list[Combination], label: str) -> list[Combination]:
    """Outcomes are recorded as often as in a single run, unless that would make too many rows."""
    most = PERIODS
    while (rows := sum(one.outcome_rows(most) for one in combinations)) > USUAL_OUTCOMES and most:
        most //= 2
    if rows > MAX_OUTCOMES:
        raise InputError(
            f"{label}: its outcomes would take {rows:,} rows, which is past the limit of "
            f"{MAX_OUTCOMES:,}. Raise outcomes.every, or split the sweep."
        )
    return [
        replace(one, outcomes=OutcomeSettings(every=one.outcomes.period(one.steps, most)))
        for one in combinations
    ]


def as_typed(value: Any) -> str:
    """A value in TOML, as `--set` takes it."""
    if isinstance(value, dict):
        keys = [key if key.isascii() and key.isidentifier() else as_typed(key) for key in value]
        entries = (f"{key} = {as_typed(v)}" for key, v in zip(keys, value.values(), strict=True))
        return f"{{{', '.join(entries)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_typed, value))}]"
    return json.dumps(value, ensure_ascii=False)


def describe(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {as_typed(value):.80}" for key, value in values.items())


def _combination(
    file: SweepFile, values: dict[str, Any], folder: Path, code: dict[str, Any]
) -> Combination:
    source = file.world
    if isinstance(source, Mapping):
        source = _anchored("", dict(source), folder)
    elif isinstance(source, Path) or (isinstance(source, str) and source not in BUNDLED):
        source = folder / source
    # A table goes in before the keys within it, which it would otherwise wipe out.
    changes = sorted((file.set | values).items(), key=lambda change: change[0].count("."))
    world = load_world(source, seed=file.seed, set={k: _anchored(k, v, folder) for k, v in changes})
    observers = tuple(
        dict.fromkeys(observers_for(world) if file.observers is None else file.observers)
    )
    if not any(world.weights.values()):
        raise InputError(f"{world.name}: needs a menu or a scene with a weight above 0.")
    check_observers(observers, world)
    name = _digest(values)[:16]
    derived = (int(_digest([world.seed, name, n])[:SEED_DIGITS], 16) for n in range(file.seeds))
    seeds = (world.seed,) if "seed" in values else tuple(derived)
    python = {key: given for key, given in code.items() if given}
    if world.has_code:
        python["set"] = {"utility": world.utility, "encounters": world.encounters}
    encounters = world.most_agents * world.steps
    return Combination(
        name,
        values,
        world.model_dump_json(),
        encounters,
        observers,
        seeds,
        python,
        world.steps,
        len(world.groups),
        world.outcomes,
    )


def _anchored(key: str, value: Any, folder: Path) -> Any:
    """`value`, with the path of an edge list or a utility taken from the sweep file's folder."""
    if isinstance(value, str) and (
        key == "network.edges" or (key == "utility" and value not in BUILT_IN)
    ):
        return str((folder / value).absolute())
    if key in ("", "network") and isinstance(value, dict):
        return {k: _anchored(f"{key}.{k}".lstrip("."), v, folder) for k, v in value.items()}
    return value


def _is_one_value(key: str, table: Mapping[str, Any]) -> bool:
    """TOML reads `a.b = 1` as a table. A distribution, or a table under "a.b", is one value."""
    try:
        return not table or "." in key or bool(check(Spread, table, ""))
    except InputError:
        return False


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, ranges and paths, as JSON has them."""
    if isinstance(value, range) and len(value) <= MAX_COMBINATIONS:
        return list(value)
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"{value!r:.60} cannot be used: give a number, text, a short list or a table.")


def _digest(value: Any) -> str:
    """The same for 2 and 2.0, and for a table's keys in any order."""

    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    canonical = json.dumps(json.loads(json.dumps(value), parse_float=number), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()
