"""A simulated run, and the folder that holds it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import socialtom
from socialtom.errors import InputError, damaged, one_of
from socialtom.files.output import write_text
from socialtom.files.settings import check
from socialtom.files.tables import read_table
from socialtom.logs.log import Log
from socialtom.logs.recorder import run_schema
from socialtom.logs.store import Store
from socialtom.society.fitted.world import FittedWorld
from socialtom.worlds.episodes import episodes_of
from socialtom.worlds.outcomes import COLUMNS
from socialtom.worlds.truth import Truth
from socialtom.worlds.world import World
from socialtom.worlds.world_file import load_world

FORMAT = 1
_FROM_A_FIT = "from_a_fit"  # the key of run.json in place of "world"
OUTCOMES = "outcomes.csv"


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A world, the log of what happened in it, its outcomes, and the truth about its minds."""

    world: World | FittedWorld
    log: Log
    truth_source: Truth | Path  # a folder is not read until `truth` is asked for
    outcomes_source: pd.DataFrame | Path

    @cached_property
    def truth(self) -> Truth:
        source = self.truth_source
        return source if isinstance(source, Truth) else Truth.read(source, self.world.changes)

    @property
    def has_outcomes(self) -> bool:
        """A folder that 0.1.0 wrote has none."""
        source = self.outcomes_source
        return isinstance(source, pd.DataFrame) or source.exists()

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """`step`, `measure`, `group` and `value`: what each group did, and what became of it."""
        source = self.outcomes_source
        if isinstance(source, pd.DataFrame):
            return source
        if not self.has_outcomes:
            raise InputError(
                f"{source.parent}: has no {OUTCOMES}. simulate(run.world).outcomes measures a new "
                "run of its world, which is the same run only in the release that made this one."
            )
        table = read_table(source, COLUMNS)
        names = {key: table.text(key) for key in ("measure", "group")}
        steps = table.numbers("step").astype(int)
        return pd.DataFrame({"step": steps, **names, "value": table.numbers("value")})

    def summary(self) -> str:
        world = self.world
        first = (
            f"{world.name}: {world.n_agents:,} agents, {world.steps:,} steps, seed {world.seed}."
        )
        return "\n".join([first, *world.notes]) if isinstance(world, FittedWorld) else first

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {Run.summary(self).splitlines()[0].rstrip('.')}>"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"


class Record(NamedTuple):
    """What `run.json` says."""

    world: World | FittedWorld
    version: str  # of the socialtom that wrote it
    digest: str  # of the world as it was stored, which the log's manifest repeats
    person: str | None  # the name of the agents' class, if it was the user's own


def open_run(folder: str | Path, *, encounters: Mapping[str, Any] | None = None) -> Run:
    """The run that `simulate` wrote to a folder. One that is incomplete or damaged is refused.

    Parameters
    ----------
    folder
        A run folder, of this release or an earlier one.
    encounters
        Any planned `Encounter` of the run that was written in Python, by name. A folder stores no
        code, and observers need it to read those moves.

    Returns
    -------
    Run
        Its log, its outcomes and its truth are read from the folder when they are used.

    Examples
    --------
    >>> import tempfile, socialtom as st
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = st.simulate("village", folder, agents=12, steps=2)
    ...     len(st.open_run(folder).log.table())
    24
    """
    folder = Path(folder)
    record = read_record(folder)
    world, store = record.world, open_store(folder, record)
    if not store.manifest.complete:
        check_resumable(folder)
        raise InputError(
            f"{folder}: the run is incomplete: its log has {store.steps:,} of "
            f"{world.steps:,} steps. Run the same command again to finish it."
        )
    if store.steps != world.steps:
        raise damaged(folder, f"its log has {store.steps:,} steps, and run.json {world.steps:,}")
    if isinstance(world, FittedWorld):
        log = Log(str(folder), store.read, world.rules, {}, next(store.read()).schema, world.timed)
    else:
        world = with_encounters(world, encounters)
        schema = run_schema(world.log_columns)
        log = Log(str(folder), store.read, world.rules, episodes_of(world), schema)
    return Run(world, log.with_names(store.names), folder / "truth", folder / OUTCOMES)


def with_encounters(world: World, encounters: Mapping[str, Any] | None) -> World:
    """A stored world, with the code of those of its encounters that were written in Python."""
    if not encounters:
        return world
    for name in encounters:
        one_of("encounter", name, world.encounters)
    return load_world(world, set={"encounters": {**world.encounters, **encounters}})


def check_resumable(folder: Path) -> None:
    """Refuse an unfinished run of another release, in which its seed may give another log."""
    if (version := read_record(folder).version) != socialtom.__version__:
        raise InputError(
            f"{folder}: the run is incomplete, and cannot be mixed with new steps: socialtom was "
            f"{version}, and is now {socialtom.__version__}. The release that began the run can "
            "finish it. Choose another folder, or pass --overwrite to start again."
        )


def open_store(folder: Path, record: Record) -> Store:
    """The log of this record, which may be unfinished. That of any other run is refused."""
    store = Store(folder / "log", record.digest)
    if store.manifest.world not in (None, record.digest):
        raise damaged(folder, "its log was not written for the world and seed in its run.json")
    store.verify()
    return store


def write_record(folder: Path, world: World | FittedWorld, person: type | None = None) -> None:
    """Write `run.json`. Defaults are spelled out, so that it outlives a change in them."""
    if isinstance(world, World):
        keys = {"world": world.model_dump(mode="json")}
    else:
        keys = {_FROM_A_FIT: world.as_written()}
    record = {
        "format": FORMAT,
        "socialtom": socialtom.__version__,
        "seed": world.seed,
        **keys,
        **({"person": person.__name__} if person else {}),
    }
    write_text(json.dumps(record, indent=1, ensure_ascii=False), folder / "run.json")


def read_record(folder: Path) -> Record:
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(f"{folder}: is not a run folder: it has no run.json.")
    try:
        record = json.loads(path.read_bytes())
        newer, version = record["format"] > FORMAT, record["socialtom"]
        world = record[_FROM_A_FIT if _FROM_A_FIT in record else "world"]
        fitted = FittedWorld.read(world) if _FROM_A_FIT in record and not newer else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path, f"it cannot be read ({type(error).__name__}: {error})") from None
    if newer:
        raise InputError(f"{path}: written by socialtom {version} in a newer format. Upgrade.")
    digest = hashlib.sha256(json.dumps(world).encode()).hexdigest()
    return Record(fitted or check(World, world, path), version, digest, record.get("person"))
