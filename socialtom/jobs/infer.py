"""Infer the network of rho from a run or a choice log, and write it down."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from socialtom.errors import InputError, one_of
from socialtom.files.output import INFERENCE_FILES, RESULT_FILES, claim
from socialtom.files.tables import ColumnMapping, Source
from socialtom.inference.blocks import Map
from socialtom.inference.relations import with_relations
from socialtom.inference.result import Inference, Observer
from socialtom.jobs.assumptions import Assumptions, listed
from socialtom.jobs.engine import spread
from socialtom.jobs.observers import OBSERVERS, observe
from socialtom.jobs.progress import say
from socialtom.jobs.results import results_folder, warn_of, write_results
from socialtom.jobs.runs import Run, open_run
from socialtom.jobs.selection import select
from socialtom.logs.game_file import GameLike
from socialtom.logs.log import Log
from socialtom.logs.reading import is_run_folder, read_log
from socialtom.theory.rules import GridLike
from socialtom.theory.utility import UtilityLike
from socialtom.worlds.world import World

if TYPE_CHECKING:
    from socialtom.society.model import Society

LogLike: TypeAlias = "Source | Sequence[Source] | Run | Log | Society"

_MINDS_CHANGE = (
    "Minds change in this world, and this observer takes them to be fixed: it blends each rho's "
    "past with its present. For the linear utility, try --observer tracking."
)


def infer(
    source: LogLike,
    out: str | Path | None = None,
    *,
    utility: UtilityLike | None = None,
    by: str | Sequence[str] = (),
    same: str | Sequence[str] = (),
    observer: str | Observer | None = None,
    beta: float | str | None = None,
    rho: GridLike | None = None,
    theta: GridLike | None = None,
    prior: str | None = None,
    reputation: Mapping[str, Any] | None = None,
    rates: Mapping[str, float] | None = None,
    depth: int | float | str | None = None,
    damping: float | None = None,
    effort: float | None = None,
    seed: int | None = None,
    columns: ColumnMapping | None = None,
    game: GameLike | None = None,
    draw: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Inference:
    """Infer who cares for whom, and the rest of each mind, from a run or a choice log.

    What is left out comes from a run's own world, or else from the choices.

    Parameters
    ----------
    source
        A run, its folder, a `Society` or a `Log`. Or a choice log: a file, a DataFrame, a list of
        them or a folder of files, read with `columns` and `game` as in `read_log`.
    out
        A folder for the tables and, if `draw`, the pictures. `overwrite` replaces earlier results.
    utility
        "linear", "inequity", "ces", a utility file or a `Utility`. "auto", the default for a choice
        log, takes the simplest model that held-out choices support.
    by, same
        Columns by whose levels the parameters may differ ("a:b" adds an interaction), and any
        parameters that may not, such as "beta".
    observer
        "nested", "naive", "cues", "tracking", "full_knowledge", or one from `train_cues`.
    beta
        Everyone's rationality, or "infer".
    rho, theta
        Grids, as "LOW:HIGH:N". One that is given is used as it is; the default ones adapt.
    prior
        "learned" from the population, or "uniform".
    reputation
        Keys of a world's table of that name, such as {"memory": 0.9}.
    rates
        Fixes some of the tracking observer's "drift", "flip", "jump" and "renewal".
    depth, damping
        Of regard within regard: a whole number or "inf", and the weight of each deeper level.
    effort, seed
        Where the posterior is sampled: the limit on that work, as a multiple, and its seed.
    workers, scheduler
        Split the work by actor over processes, or over the Dask cluster at this address.

    Returns
    -------
    Inference

    Example
    -------
    >>> import socialtom as st
    >>> run = st.simulate("factions", agents=12, steps=60)
    >>> bool(st.score_observers([st.infer(run)], run.truth)["r"].item() > 0.8)
    True
    """
    assumed = Assumptions(
        beta,
        rho,
        theta,
        prior,
        reputation,
        rates,
        depth,
        damping,
        effort,
        seed,
        utility,
        listed(by),
        listed(same),
    )
    if not (observer is None or hasattr(observer, "observe")):
        one_of("observer", str(observer), OBSERVERS)
    log, world = read_source(source, columns, game)
    if out is not None and Path(out).exists() and not _same_folder(log.name, Path(out)):
        if (Path(out) / "run.json").exists():
            raise InputError(
                f"{out}: holds a run, and these results of {log.name} would pass for its own. "
                "Choose another folder."
            )
        claim(Path(out), RESULT_FILES, overwrite)
    with results_folder(out, overwrite, INFERENCE_FILES) as folder:
        say("inferring", progress)
        with spread(workers, scheduler) as map_:
            inference = with_relations(_observe(observer, log, assumed, world, map_))
        if folder is not None:
            write_results(folder, [inference], draw=draw, progress=progress)
    warn_of(inference.warnings)
    return inference


def _observe(
    observer: str | Observer | None, log: Log, assumed: Assumptions, world: World | None, map: Map
) -> Inference:
    if isinstance(observer, str | None):
        chosen = select(log, assumed, observer)
        found = observe(chosen.observer, chosen.to_read(log), chosen.assumed, world, map)
        inference = chosen.told(found)
        doubts = assumed.idle(inference)
    else:
        inference = observer.observe(log, map)
        given = assumed.given(*vars(assumed))
        doubts = [f"--{key} has no effect: this observer is already set up." for key in given]
    if log.rules is not None and log.rules.changes and inference.history is None:
        doubts.append(_MINDS_CHANGE)
    unused = [name for name in log.unused if name not in inference.settings.get("columns", ())]
    notes = (*inference.notes, *log.notes)
    if unused:
        notes += (f"Columns that the model does not read: {', '.join(unused)}.",)
    return replace(inference, warnings=(*inference.warnings, *doubts), notes=notes)


def read_source(
    source: LogLike, columns: ColumnMapping | None, game: GameLike | None = None
) -> tuple[Log, World | None]:
    """The log of anything that `infer` takes, and its world if it was simulated."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, str | Path) and is_run_folder(Path(source)):
        source = open_run(source)
    if isinstance(source, str | Path | pd.DataFrame | Sequence):
        return read_log(source, columns=columns, game=game), None
    if not isinstance(source, Log) and not hasattr(source, "world"):
        raise InputError(f"Give a run or a choice log to infer from; got {type(source).__name__}.")
    log, world = (source, None) if isinstance(source, Log) else (source.log, source.world)
    if columns or game is not None:
        given = "a column mapping" if columns else "a game"
        what = "a run" if log.rules else "already read"
        raise InputError(f"{log.name}: is {what}, and {given} is for reading a choice log.")
    if not log.agents:
        raise InputError(f"{log.name}: the log is empty.")
    return log, world


def _same_folder(name: str, out: Path) -> bool:
    return Path(name).is_dir() and out.samefile(name)
