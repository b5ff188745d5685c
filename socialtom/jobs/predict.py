"""Predict the chance of each option on new menus, from the choices in a log."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from socialtom.errors import InputError, one_of
from socialtom.files.csv_output import write_csv
from socialtom.files.output import PREDICT_FILES, write_json
from socialtom.files.tables import ColumnMapping, Source
from socialtom.files.text import how_many
from socialtom.inference.blocks import Survey
from socialtom.inference.contest.selection import select
from socialtom.inference.engines import engine_for
from socialtom.inference.model import Model, ModelKeywords
from socialtom.inference.portable.kinds import is_portable, portable_of
from socialtom.inference.portable.portable import Portable
from socialtom.inference.prediction import forecast_by_fitting, forecast_from
from socialtom.inference.result import Inference
from socialtom.inference.unread import without_unread
from socialtom.jobs.fits import holds_fit, is_only_a_fit, is_whole_fit, open_fit
from socialtom.jobs.infer import LogLike, in_world, read_source
from socialtom.jobs.results import results_folder, warn_of
from socialtom.jobs.simulate_fit import doubts_of
from socialtom.jobs.workers import spread
from socialtom.logs.game_file import GameLike
from socialtom.logs.log import SEEN, Log
from socialtom.logs.menus import Offered, read_menus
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
        Several partners are joined by |. With a game, `event` is the row of the menus, from 0, and
        `choice` is the option as the game has it.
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
        A fit or its folder, which is used as it stands. Or the choices to learn from, as for
        `infer`. A run folder that holds a fit is the first, unless part of a model is given.
    out
        A folder for `probabilities.csv` and `predict.json`.
    menus
        A choice log, read with the same `columns` and `game`. Each menu is taken to come next.
        If it holds the choices that were made, each forecast also uses those before it. An actor
        or a pair that is new is drawn from the population.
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
    if (fit := _fit_in(source, model)) is not None:
        portable = portable_of(fit, "predict")
        work = partial(_from_fit, fit, portable, read_menus(menus, columns, game, fit.log))
    else:
        log, world = read_source(source, columns, game)
        work = partial(
            _by_fitting, log, in_world(model, world), read_menus(menus, columns, game, log)
        )
    with results_folder(out, overwrite, PREDICT_FILES) as folder:
        say("predicting", progress)
        result = work()
        if folder is not None:
            write_csv(result.probabilities, folder / "probabilities.csv")
            said = {"notes": result.notes, "warnings": result.warnings}
            write_json({**said, **result.settings}, folder / "predict.json")
    warn_of(result.warnings)
    return result


def _fit_in(source: Any, model: Model) -> Inference | None:
    """The fit to predict from, or None if `source` is choices that are to be fitted."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, Inference) or is_only_a_fit(source):
        fit = source if isinstance(source, Inference) else open_fit(source)
        for key in model.given():
            raise InputError(
                f"{fit.log.name if fit is source else source}: is a fit, whose {key} is settled. "
                "To change that, infer from it into another folder, and predict from that."
            )
        return fit
    if model.given() or not (holds_fit(source) and is_whole_fit(Path(source))):
        return None
    fit = open_fit(source)
    return fit if is_portable(fit) else None


def _from_fit(fit: Inference, portable: Portable[Any], menus: Offered) -> Prediction:
    log, model = without_unread(fit.log), portable.model
    columns = fit.settings.get("columns", ())
    probabilities = forecast_from(portable, log, columns, menus)
    record = {"observer": fit.observer, "utility": model.utility_for(log).name}
    record |= {key: fit.settings[key] for key in ("auto",) if key in fit.settings}
    notes = [
        *_on_menus(menus, fit.agents["agent"]),
        f'Used the fit of "{model.name}" as it stands.',
    ]
    doubts = doubts_of(fit)
    if Survey.of(menus.log).watched and not (portable.candidates.has_theta or SEEN in columns):
        doubts.append(
            "Some menus have an audience. The fit has no theta, so it takes no account of that."
        )
    return Prediction(probabilities, tuple(notes), tuple(doubts), record | {"by": list(model.by)})


def _by_fitting(log: Log, model: Model, menus: Offered) -> Prediction:
    if menus.log.pays_several:  # then an actor's pairs must be drawn together
        schema, chunks = with_further(log.schema.empty_table()).schema, log.chunks
        log = replace(log, read=lambda: map(with_further, chunks()), schema=schema)
    chosen, survey = select(log, model), Survey.of(log)
    engine = engine_for(chosen.model, survey)
    notes = [*_on_menus(menus, [log.agents[i] for i in survey.actors]), *chosen.notes, *log.notes]
    with spread(None, None) as map_:
        probabilities, doubts = forecast_by_fitting(engine, survey, menus, map_)
    record = {"observer": engine.name, "utility": chosen.model.utility_for(log).name}
    settings = {**record, **chosen.record, "by": list(model.by)}
    return Prediction(probabilities, tuple(notes), (*chosen.doubts(), *doubts), settings)


def _on_menus(menus: Offered, actors: Iterable[str]) -> list[str]:
    notes = []
    if new := set(menus.log.table()["actor"].to_pylist()).difference(actors):
        strangers = f"{len(new):,} of them made no choice in the log, such as {min(new)}"
        notes.append(f"{strangers}, and are predicted from the population.")
    if menus.answered.any():
        notes.append(
            f"The menus hold {how_many(int(menus.answered.sum()), 'choice')}. Each forecast uses "
            "those that its actor made before it, and none after."
        )
    return [*notes, *menus.notes]
