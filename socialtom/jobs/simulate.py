"""Simulate a world, in memory or into a run folder that survives being interrupted."""

from __future__ import annotations

import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from socialtom.errors import InputError
from socialtom.files.csv_output import write_csv
from socialtom.files.output import (
    RESULT_FILES,
    RUN_FILES,
    claim,
    growing_folder,
    is_same_folder,
    locked,
    whole_file,
)
from socialtom.inference.result import Inference
from socialtom.jobs.fits import fit_or_world
from socialtom.jobs.runs import (
    OUTCOMES,
    Run,
    check_resumable,
    open_run,
    open_store,
    read_record,
    write_record,
)
from socialtom.jobs.simulate_fit import simulate_fit, split_changes
from socialtom.logs.store import Store
from socialtom.progress import counted
from socialtom.society.census import Census, Measures, check_measures
from socialtom.worlds.truth import DEPARTED, Truth
from socialtom.worlds.world import World
from socialtom.worlds.world_file import WorldLike, load_world

if TYPE_CHECKING:
    from socialtom.society.model import Person, Society

MAX_IN_MEMORY = 20_000_000  # encounters
CHECKPOINT = "checkpoint.npz"
_BELIEFS_PER_ROW = 0.5  # a checkpoint is written once this many per new row covers its size


def simulate(
    world: WorldLike | Inference,
    out: str | Path | None = None,
    *,
    seed: int | None = None,
    agents: int | None = None,
    steps: int | None = None,
    set: Mapping[str, Any] | None = None,
    person: type[Person] | None = None,
    measures: Measures | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Run:
    """Simulate a world, or the people of a fit, in memory or into a folder.

    Parameters
    ----------
    world
        A bundled name, a TOML file, a dict, a `World`, or a run folder for its world. Or a fit or
        its folder, whose people are drawn from the posterior and choose again on its log's menus.
    out
        The folder that the log goes to as it grows. If it holds the same run, that is finished
        from where it stopped.
    seed, agents, steps, set
        Changes to the world, as for `load_world`. For a fit, `set` takes a parameter or a column,
        as in {"theta": 0, "partner_payoff.times": 2}, "witnesses.watched" and "reputation".
    person
        A subclass of `Person` for the agents. A folder stores no code, so a run with one, or with
        a utility or an encounter written in Python, is never taken for one that is already there.
    measures
        Outcomes of your own, by name: each is a function from a group's agents to a number.
        They are code too.
    overwrite
        Replace other results in `out`. They are put back if the new run cannot be written.
    progress
        Show a progress bar.

    Returns
    -------
    Run
        The world, its log, its outcomes and the truth.

    Examples
    --------
    >>> simulate("village", agents=12, steps=5, seed=3)
    <Run of village: 12 agents, 5 steps, seed 3>
    """
    if isinstance(source := fit_or_world(world), Inference):
        if person or measures:
            raise InputError("person and measures are for a world's agents, and a fit has none.")
        if out is not None and isinstance(world, str | Path) and is_same_folder(world, out):
            raise InputError(
                f"{out}: is the fit, and the run would replace it. Choose another folder."
            )
        return simulate_fit(
            source, out, *split_changes(set, seed=seed, agents=agents, steps=steps), overwrite
        )
    world = load_world(source, seed=seed, agents=agents, steps=steps, set=set)
    measures = check_measures(measures)
    if out is None:
        return _in_memory(world, person, measures, progress)
    folder, repeats = Path(out), not (person or measures or world.has_code)
    may_resume = repeats and not overwrite
    if may_resume and _holds(folder, world) and Store(folder / "log").manifest.complete:
        return open_run(folder)  # which needs no right to write there
    with locked(folder):
        if resume := may_resume and _holds(folder, world):
            check_resumable(folder)
            claim(folder, RUN_FILES, overwrite=True)
        with growing_folder(folder, overwrite=overwrite, replaces=() if resume else RESULT_FILES):
            society = _society(world, person, measures)
            if not resume:
                write_record(folder, world, person)
            store = open_store(folder, read_record(folder))
            census = Census(society, measures)
            truth = _continue(society, census, folder, store, progress, checkpoints=repeats)
            log = replace(open_run(folder).log, rules=world.rules, episodes=society.episodes)
            shutil.rmtree(folder / "truth" / DEPARTED, ignore_errors=True)
            return Run(world, log, truth, census.table())


def _society(world: World, person: type[Person] | None, measures: Measures) -> Society:
    from socialtom.society.model import Person, Society

    society = Society(world, person=person or Person, seed=world.seed, collect=False)
    if not (person or measures):
        society.keep_member_arrays()
    return society


def _in_memory(
    world: World, person: type[Person] | None, measures: Measures, progress: bool
) -> Run:
    if world.most_agents * world.steps * (1 + _history_load(world)) > MAX_IN_MEMORY:
        what = "encounters, counting changes of mind," if world.changes else "encounters"
        raise InputError(
            f"{world.name}: more than {MAX_IN_MEMORY:,} {what} do not fit in memory. "
            "Give a folder to write them to."
        )
    society = _society(world, person, measures)
    census = Census(society, measures)
    for _ in counted(range(world.steps), "simulating", "step", progress):
        society.step()
        census.note_step()
    return Run(world, society.log, society.truth, census.table())


def _history_load(world: World) -> float:
    """The memory that changes of mind take, in units of the log's. Five rows equal an encounter."""
    moving = world.change.flip + (world.change.drift > 0)
    if world.evolution:
        moving += world.evolution.share / world.evolution.every
    return min(moving, 1) * world.mean_degree / 5


def _holds(folder: Path, world: World) -> bool:
    """Whether `folder` holds this very run, whole or in part."""
    if not (folder / "run.json").is_file():
        return False
    record = read_record(folder)
    # The order of groups and menus matters to the draws, and == on models would ignore it.
    stored = record.world.model_dump_json() if isinstance(record.world, World) else None
    return not record.person and stored == world.model_dump_json()


def _continue(
    society: Society, census: Census, folder: Path, store: Store, progress: bool, checkpoints: bool
) -> Truth | Path:
    saved = _checkpoint(folder / CHECKPOINT)
    if saved and saved["counts"][0] in [part.steps for part in store.manifest.parts]:
        society.restore(saved)
        census.restore(saved)
    store.rewind(society.clock)
    society.keep_truth_in(folder / "truth")
    last, unsaved = society.world.steps, 0
    for step in counted(range(society.clock + 1, last + 1), "simulating", "step", progress):
        society.step()
        census.note_step()
        chunks = society.log_buffer.chunks
        if step == last:  # which needs a part, even if nobody has chosen since the one before
            chunks = society.log_buffer.tables(society.members)
        while chunks:
            unsaved += len(chunks[0])
            store.append(chunks.pop(0), step)
            size = len(society.witnesses) + society.member_arrays().regard[1].sum() // 2
            if checkpoints and step < last and unsaved * _BELIEFS_PER_ROW >= size:
                store.flush()
                with whole_file(folder / CHECKPOINT) as draft:
                    np.savez(draft, allow_pickle=False, **society.snapshot(), **census.snapshot())
                unsaved = 0
    truth = society.write_truth(folder / "truth")
    write_csv(census.table(), folder / OUTCOMES)
    store.finish()
    (folder / CHECKPOINT).unlink(missing_ok=True)
    return truth


def _checkpoint(path: Path) -> dict[str, np.ndarray] | None:
    """Without a sound checkpoint a run starts again, and comes to the same result."""
    try:
        with np.load(path, allow_pickle=False) as saved:
            return dict(saved)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
