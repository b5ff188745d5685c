"""Predict the chance of each option on new menus, from the choices in a log."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from socialtom.errors import one_of
from socialtom.files.csv_output import write_csv
from socialtom.files.output import PREDICT_FILES, write_json
from socialtom.files.tables import ColumnMapping, Source
from socialtom.inference.blocks import Survey
from socialtom.inference.contest.selection import select
from socialtom.inference.engines import engine_for
from socialtom.inference.model import Model, ModelKeywords
from socialtom.inference.prediction import forecast_menus
from socialtom.jobs.infer import LogLike, read_source
from socialtom.jobs.results import results_folder, warn_of
from socialtom.jobs.workers import spread
from socialtom.logs.game_file import GameLike
from socialtom.logs.reading import read_log
from socialtom.logs.several import with_further
from socialtom.progress import say

PREDICTORS = ("nested", "naive", "tracking")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What `predict` gives back.

    Attributes
    ----------
    probabilities : DataFrame
        `event`, `option` (from 0, in the order of the file), `probability`, `actor` and `partner`.
        Several partners are joined by |.
    notes, warnings : tuple of str
        Which model was taken and why, and reasons not to trust it.
    settings : dict
        The observer and the utility.

    Example
    -------
    >>> import socialtom as st
    >>> menus = st.Log.example().to_choices().drop(columns="chosen")
    >>> st.predict(st.Log.example(), menus=menus, beta=1)
    <Prediction of 2 choices>
    """

    probabilities: pd.DataFrame
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    settings: Mapping[str, Any]

    def __repr__(self) -> str:
        return f"<Prediction of {(self.probabilities['option'] == 0).sum():,} choices>"

    def summary(self) -> str:
        counts = (self.probabilities["option"] == 0).sum(), self.probabilities["actor"].nunique()
        first = "Predicted {:,} choices by {:,} actors.".format(*counts)
        return "\n".join([first, *self.notes])


def predict(
    source: LogLike,
    out: str | Path | None = None,
    *,
    menus: Source | Sequence[Source],
    model: Model | None = None,
    observer: str | None = None,
    columns: ColumnMapping | None = None,
    game: GameLike | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **keywords: Unpack[ModelKeywords],
) -> Prediction:
    """The chance of each option on new menus, averaged over all that the log leaves uncertain.

    Parameters
    ----------
    source
        The choices to learn from, as for `infer`.
    out
        A folder for `probabilities.csv` and `predict.json`.
    menus
        A choice log without `chosen`, read with the same `columns` and `game`. Each menu is taken
        to come next. An actor or a pair that is new is drawn from the population.
    model, observer, **keywords
        As for `infer`. The observer is "nested", "naive" or "tracking".

    Returns
    -------
    Prediction

    Example
    -------
    >>> import socialtom as st
    >>> menus = st.Log.example().to_choices().drop(columns="chosen")
    >>> found = st.predict(st.Log.example(), menus=menus, beta=1).probabilities
    >>> found.groupby("event")["probability"].sum().round(6).tolist()
    [1.0, 1.0]
    """
    model = Model.of(model, {**keywords, "observer": observer})
    one_of("observer that predicts", model.observer or "nested", PREDICTORS)
    log, _ = read_source(source, columns, game)
    offered = read_log(menus, columns=columns, game=game, menus=True)
    if offered.pays_several:  # then an actor's pairs must be drawn together
        schema, chunks = with_further(log.schema.empty_table()).schema, log.chunks
        log = replace(log, read=lambda: map(with_further, chunks()), schema=schema)
    with results_folder(out, overwrite, PREDICT_FILES) as folder:
        say("predicting", progress)
        chosen, survey = select(log, model), Survey.of(log)
        engine, notes = engine_for(chosen.model, survey), [*chosen.notes, *log.notes]
        new = set(offered.table()["actor"].to_pylist()) - {log.agents[i] for i in survey.actors}
        if new:
            strangers = f"{len(new):,} of them made no choice in the log, such as {min(new)}"
            notes.insert(0, f"{strangers}, and are predicted from the population.")
        with spread(None, None) as map_:
            probabilities, doubts = forecast_menus(engine, survey, offered, map_)
        record = {"observer": engine.name, "utility": chosen.model.utility_for(log).name}
        settings = {**record, **chosen.record, "by": list(model.by)}
        result = Prediction(probabilities, tuple(notes), (*chosen.doubts(), *doubts), settings)
        if folder is not None:
            write_csv(result.probabilities, folder / "probabilities.csv")
            said = {"notes": result.notes, "warnings": result.warnings}
            write_json({**said, **result.settings}, folder / "predict.json")
    warn_of(result.warnings)
    return result
