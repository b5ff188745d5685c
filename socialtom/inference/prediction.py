"""The chance of each option on menus that come after a log."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.errors import InputError
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.decisions import seen_in
from socialtom.inference.engine import Engine
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.grids.engine import GridEngine
from socialtom.logs.log import SCHEMA, SEEN, Log, joined
from socialtom.logs.several import FURTHER, pays_several, with_further

OTHER_ACTORS = 1000  # of a long log, besides those in the menus, to learn the prior from
MAX_CELLS = 200_000_000  # pairs times grid points


def forecast_menus(
    engine: Engine, survey: Survey, menus: Log, map: Map = map
) -> tuple[pd.DataFrame, list[str]]:
    """`probabilities.csv`, and any warnings.

    The menus join the log as decisions that are held out, and that no witness has seen yet.
    """
    log, offered, columns = survey.log, menus.table(), engine.columns(survey.log)
    if isinstance(engine, GridEngine) and engine.model.depth == 1:
        survey = _of_enough_actors(survey, menus, engine.cells)
    engine.admit(survey)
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
    excerpt = Excerpt.of(whole, both, engine.candidates.grids)
    position = excerpt.decisions.position
    fit = engine.fit(excerpt.still_to_come(position >= len(known)), map=map)
    row = position.repeat(excerpt.decisions.n_options) - len(known)
    order = np.argsort(row, kind="stable")[(row < 0).sum() :]
    table = offered.select(["event", "actor", "partner"]).take(row[order]).to_pandas()
    if menus.pays_several:
        further = joined(offered[FURTHER.names[0]]).take(row[order]).to_pandas()
        table["partner"] += ("|" + further).where(further != "", "")
    table.insert(1, "option", table.groupby(row[order]).cumcount())
    table.insert(2, "probability", fit.draws().of_options[order])
    return table, fit.mixing.warnings(engine.model.sampling.effort) if fit.mixing else []


def _of_enough_actors(survey: Survey, menus: Log, cells: int) -> Survey:
    """Where actors are independent: those in the menus, and enough others to learn the prior."""
    log = survey.log
    others = (log.agents[i] for i in survey.actors[:OTHER_ACTORS])
    survey = Survey.of(log.by_any({*menus.table()["actor"].to_pylist(), *others}))
    if (survey.n_pairs + Survey.of(menus).n_pairs) * cells > MAX_CELLS:
        raise InputError(
            f"{menus.name}: its actors' pairs, times {cells:,} grid points, are past the limit of "
            f"{MAX_CELLS:,}. Predict for fewer actors at a time, or give beta."
        )
    return survey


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
    ours = [*SCHEMA.names, *FURTHER.names] if pays_several(table.schema) else SCHEMA.names
    return pa.table({name: table[name] for name in ours} | dict(extras) | {SEEN: seen})
