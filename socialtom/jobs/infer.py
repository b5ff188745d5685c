"""Infer the network of rho from a run or a choice log, and write it down."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Unpack, cast

import pandas as pd

from socialtom.errors import InputError
from socialtom.files.output import INFERENCE_FILES, RESULT_FILES, claim, is_same_folder
from socialtom.files.tables import ColumnMapping, Source
from socialtom.inference.model import Model, ModelKeywords
from socialtom.inference.observe import observe, observe_with
from socialtom.inference.relations.model import with_relations
from socialtom.inference.result import Inference, Observer
from socialtom.inference.unread import without_unread
from socialtom.jobs.cues import cues_for
from socialtom.jobs.fits import is_only_a_fit, open_fit, write_fit
from socialtom.jobs.results import results_folder, warn_of, write_results
from socialtom.jobs.runs import Run, open_run
from socialtom.jobs.workers import spread
from socialtom.logs.game_file import GameLike
from socialtom.logs.log import Log
from socialtom.logs.reading import is_run_folder, read_log
from socialtom.progress import say
from socialtom.society.fitted.world import FittedWorld
from socialtom.worlds.world import World

if TYPE_CHECKING:
    from socialtom.society.model import Society

LogLike: TypeAlias = "Source | Sequence[Source] | Run | Log | Society | Inference"


def infer(
    source: LogLike,
    out: str | Path | None = None,
    *,
    model: Model | None = None,
    observer: str | Observer | None = None,
    columns: ColumnMapping | None = None,
    game: GameLike | None = None,
    draw: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **keywords: Unpack[ModelKeywords],
) -> Inference:
    """Infer who cares for whom, and the rest of each mind, from a run or a choice log.

    What is left out comes from a run's own world, or else from the choices.

    Parameters
    ----------
    source
        A run, its folder, a `Society` or a `Log`. Or a choice log: a file, a DataFrame, a list of
        them or a folder of files, read with `columns` and `game` as in `read_log`. Of a fit or its
        folder, the log is read afresh.
    out
        A folder for the tables and, if `draw`, the pictures. `overwrite` replaces earlier results.
    model, **keywords
        A `Model`, or any of its keywords, which then change it: `utility`, `by`, `same`, `beta`,
        `rho`, `theta`, `prior`, `reputation`, `rates`, `depth`, `damping`, `effort` and `seed`.
    observer
        "nested", "naive", "cues", "tracking", "full_knowledge", or one from `train_cues`.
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
    trained = cast(Observer, observer) if hasattr(observer, "observe") else None
    model = Model.of(model, {**keywords, "observer": None if trained else observer})
    log, world = read_source(source, columns, game)
    model = model if trained else in_world(model, world)
    if out is not None and Path(out).exists() and not is_same_folder(log.name, out):
        if (Path(out) / "run.json").exists():
            raise InputError(
                f"{out}: holds a run, and these results of {log.name} would pass for its own. "
                "Choose another folder."
            )
        claim(Path(out), RESULT_FILES, overwrite)
    with results_folder(out, overwrite, INFERENCE_FILES) as folder:
        say("inferring", progress)
        to_train_on = world if isinstance(world, World) else None
        with spread(workers, scheduler) as map_:
            if trained:
                inference = observe_with(trained, log, model, map_)
            else:
                inference = observe(log, model, partial(cues_for, to_train_on), map_)
        inference = with_relations(inference)
        if folder is not None and out is not None:
            write_results(folder, [inference], draw, progress)
            write_fit(folder, Path(out), inference, world)
    warn_of(inference.warnings)
    return inference


def in_world(model: Model, world: World | FittedWorld | None) -> Model:
    """A run of a fit's people is read with that fit's utility and grids, unless told otherwise."""
    if not isinstance(world, FittedWorld) or model.observer == "cues":
        return model
    own = world.model.reputation or {}
    return Model.of(
        world.model, model.given() | {"reputation": {**own, **(model.reputation or {})} or None}
    )


def read_source(
    source: LogLike, columns: ColumnMapping | None, game: GameLike | None = None
) -> tuple[Log, World | FittedWorld | None]:
    """The log of anything that `infer` takes, and its world if it was simulated."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, str | Path) and is_run_folder(Path(source)):
        source = open_run(source)
    elif isinstance(source, str | Path) and is_only_a_fit(source):
        source = open_fit(source)
    if isinstance(source, Inference):
        source = without_unread(source.log)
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
