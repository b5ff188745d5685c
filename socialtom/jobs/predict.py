"""Predict the chance of each option on new menus, from the choices in a log."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import socialtom
from socialtom.errors import InputError, one_of
from socialtom.files.csv_output import write_csv
from socialtom.files.output import PREDICT_FILES
from socialtom.files.tables import ColumnMapping, Source
from socialtom.inference.blocks import Survey
from socialtom.inference.decisions import seen_in
from socialtom.inference.deep.observer import DeepObserver
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.forecasts import Planner, drawn_minds
from socialtom.inference.general.observer import UtilityObserver
from socialtom.jobs.assumptions import Assumptions, listed
from socialtom.jobs.infer import LogLike, read_source
from socialtom.jobs.observers import inverse_planner
from socialtom.jobs.progress import say
from socialtom.jobs.results import results_folder, warn_of
from socialtom.jobs.selection import select
from socialtom.logs.game_file import GameLike
from socialtom.logs.log import SCHEMA, SEEN, Log, joined
from socialtom.logs.reading import read_log
from socialtom.logs.several import FURTHER, pays_several, with_further
from socialtom.theory.rules import GridLike
from socialtom.theory.utility import UtilityLike

PREDICTORS = ("nested", "naive", "tracking")
OTHER_ACTORS = 1000  # of a long log, besides those in the menus, to learn the prior from
MAX_CELLS = 200_000_000  # pairs times grid points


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
    utility: UtilityLike | None = None,
    by: str | Sequence[str] = (),
    same: str | Sequence[str] = (),
    observer: str | None = None,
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
    overwrite: bool = False,
    progress: bool = False,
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
    utility, by, observer, beta, ...
        As for `infer`. The observer is "nested", "naive" or "tracking", at depth 1.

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
    if observer is not None:
        one_of("observer that predicts", observer, PREDICTORS)
    log, _ = read_source(source, columns, game)
    offered = read_log(menus, columns=columns, game=game, menus=True)
    if offered.pays_several:  # then an actor's pairs must be drawn together
        schema, chunks = with_further(log.schema.empty_table()).schema, log.chunks
        log = replace(log, read=lambda: map(with_further, chunks()), schema=schema)
    with results_folder(out, overwrite, PREDICT_FILES) as folder:
        say("predicting", progress)
        chosen, survey = select(log, assumed, observer), Survey.of(log)
        planner = inverse_planner(chosen.observer, survey, chosen.assumed)
        if isinstance(planner, DeepObserver):
            raise InputError(f"{log.name}: predict reads regard at depth 1 only. Give --depth 1.")
        record = {
            "observer": chosen.observer,
            "utility": chosen.assumed.utility_for(log).name,
            **chosen.record,
        }
        new = set(offered.table()["actor"].to_pylist()) - {log.agents[i] for i in survey.actors}
        strangers = [
            f"{len(new):,} of them made no choice in the log, such as {min(new, default='')}, and "
            "are predicted from the population."
        ]
        result = Prediction(
            _probabilities(planner, survey, offered),
            (*strangers * bool(new), *chosen.notes, *log.notes),
            chosen.doubts(),
            record | {"by": list(assumed.by)},
        )
        if folder is not None:
            write_csv(result.probabilities, folder / "probabilities.csv")
            record = {
                "socialtom": socialtom.__version__,
                "notes": result.notes,
                "warnings": result.warnings,
                **result.settings,
            }
            (folder / "predict.json").write_text(json.dumps(record, indent=1), encoding="utf-8")
    warn_of(result.warnings)
    return result


def _probabilities(planner: Planner, survey: Survey, menus: Log) -> pd.DataFrame:
    """The menus join the log as decisions that are held out, and that no witness has seen yet."""
    log, offered, columns = survey.log, menus.table(), []
    if isinstance(planner, UtilityObserver):
        planner.admit(survey)
        columns = planner.columns(log)
    else:
        wanted = {
            *offered["actor"].to_pylist(),
            *(log.agents[i] for i in survey.actors[:OTHER_ACTORS]),
        }
        survey = Survey.of(log.by_any(wanted))
        if (survey.n_pairs + Survey.of(menus).n_pairs) * planner.cells > MAX_CELLS:
            raise InputError(
                f"{menus.name}: its actors' pairs, times {planner.cells:,} grid points, are past "
                f"the limit of {MAX_CELLS:,}. Predict for fewer actors at a time, or give beta."
            )
    known = rows_of(survey, columns)
    extras = {name: _like(known[name], menus, offered, name) for name in columns if name != SEEN}
    offered = with_further(offered) if log.pays_several else offered
    later = offered.set_column(
        1, "step", pa.repeat(pc.max(known["step"]).as_py() + 1, len(offered))
    )
    both = pa.concat_tables(
        [_plain(known, {name: known[name] for name in extras}), _plain(later, extras)]
    )
    whole = Log.of(f"{log.name} or {menus.name}", [both], log.rules, log.episodes)
    excerpt = Excerpt.of(whole, both, planner.candidates.grids)
    position = excerpt.decisions.position
    chances, minds = drawn_minds(planner, excerpt.still_to_come(position >= len(known)))
    row = position.repeat(excerpt.decisions.n_options) - len(known)
    order = np.argsort(row, kind="stable")[(row < 0).sum() :]
    table = offered.select(["event", "actor", "partner"]).take(row[order]).to_pandas()
    if menus.pays_several:
        further = joined(offered[FURTHER.names[0]]).take(row[order]).to_pandas()
        table["partner"] += ("|" + further).where(further != "", "")
    table.insert(1, "option", table.groupby(row[order]).cumcount())
    table.insert(2, "probability", chances.on_average(minds)[order])
    return table


def _like(known: pa.ChunkedArray, menus: Log, offered: pa.Table, name: str) -> pa.ChunkedArray:
    """A column of the menus, as the same kind of value that it is in the log."""
    try:
        return offered[menus.extra(name)].cast(known.type)
    except pa.ArrowException:
        raise InputError(
            f'{menus.name}: the column "{name}" holds values unlike the log\'s.'
        ) from None


def _plain(table: pa.Table, extras: Mapping[str, pa.ChunkedArray]) -> pa.Table:
    """The columns of every log, these `extras`, and `seen` whether or not the table has it."""
    counts = pc.list_value_length(table["actor_payoff"]).to_numpy()
    seen = pa.ListArray.from_arrays(np.r_[0, counts.cumsum()], seen_in(table).repeat(counts))
    ours = [*SCHEMA.names, *FURTHER.names * pays_several(table.schema)]
    return pa.table({name: table[name] for name in ours} | dict(extras) | {SEEN: seen})
