"""The chance of each option on menus that come after a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Ints
from socialtom.errors import InputError, within_limit
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.decisions import seen_in
from socialtom.inference.engine import Engine
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.fit import BRIEF_DRAWS, DRAWS, Draws
from socialtom.inference.grids.engine import GridEngine
from socialtom.inference.in_turn import chances_in_turn
from socialtom.inference.likelihood import Candidates
from socialtom.inference.model import Model
from socialtom.inference.portable.portable import Portable
from socialtom.inference.recall import Replayer, to_replay
from socialtom.logs.besides import BESIDES, PARTNER_MOVE
from socialtom.logs.game_file import OPTION
from socialtom.logs.game_rows import QUESTION
from socialtom.logs.log import SCHEMA, SEEN, Log, joined
from socialtom.logs.menus import Offered
from socialtom.logs.several import FURTHER, pays_several, with_further
from socialtom.theory.recalled import recalled_by

OTHER_ACTORS = 1000  # of a long log, besides those in the menus, to learn the prior from
MAX_CELLS = 200_000_000  # pairs times grid points
_IN_TURN, _MOST_WEIGHTS = 3000, 12_000_000  # draws that are weighted; and draws times menus
MAX_IN_TURN = 250_000  # menus, if they hold choices


def forecast_by_fitting(
    engine: Engine, survey: Survey, menus: Offered, map: Map = map
) -> tuple[pd.DataFrame, list[str]]:
    """`probabilities.csv`, and any warnings."""
    columns = engine.columns(survey.log)
    survey, menus = _with_history(survey, engine.model, menus)
    if isinstance(engine, GridEngine) and engine.model.depth == 1:
        others = [survey.log.agents[i] for i in survey.actors[:OTHER_ACTORS]]
        survey = _of_actors(survey.log, menus.log, others, engine.cells)
    engine.admit(survey)
    future = _Future.of(survey.log, rows_of(survey, columns), menus, columns, engine.candidates)
    fit = engine.fit(future.excerpt, map=map)
    draws = fit.whole_draws(future.n_draws) if menus.answered.any() else fit.draws()
    return future.table(draws), fit.mixing.warnings(
        engine.model.sampling.effort
    ) if fit.mixing else []


def forecast_from(
    fit: Portable[Any], log: Log, columns: Sequence[str], menus: Offered
) -> pd.DataFrame:
    """The same from a fit of `log` that is already made, whose model reads some `columns`."""
    if menus.log.pays_several and not log.pays_several:
        raise InputError(
            f"{menus.log.name}: has choices that pay several partners, and the fit had none. "
            "Predict from the log itself."
        )
    if recalled_by(fit.model.utility_for(log)):
        whole_log, menus = _with_history(Survey.of(log), fit.model, menus)
        log = whole_log.log
    survey = _of_actors(log, menus.log, (), fit.cells)
    # Unless they are the evidence, earlier choices matter only for what witnesses think.
    matter = survey.n_decisions and (fit.cells or survey.witnessed)
    known = rows_of(survey, columns) if matter else log.schema.empty_table()
    future = _Future.of(log, known, menus, columns, fit.candidates)
    whole = bool(menus.answered.any())
    return future.table(
        fit.forecaster(
            future.excerpt, future.n_draws if whole else min(DRAWS, future.n_draws), whole
        )
    )


@dataclass(frozen=True)
class _Future:
    """Some rows of a log, and then the menus as decisions that are held out."""

    excerpt: Excerpt
    menus: Offered
    offered: pa.Table
    row: Ints  # (n_decisions,) of each in `offered`; below 0 for the log's

    @classmethod
    def of(
        cls,
        log: Log,
        known: pa.Table,
        menus: Offered,
        columns: Sequence[str],
        candidates: Candidates,
    ) -> "_Future":
        """Witnesses know of a menu's choice only if it is given."""
        if menus.answered.any():
            what = f"{menus.log.name}: the number of menus, as they hold choices,"
            within_limit(what, len(menus.answered), MAX_IN_TURN, "Predict fewer actors at a time.")
        offered = with_further(menus.log.table()) if log.pays_several else menus.log.table()
        names = dict.fromkeys([*columns, *menus.recalled])
        extras = {
            name: _like(known[name], menus.log, offered, name) for name in names if name != SEEN
        }
        later = _after(known, offered, menus)
        parts = _plain(known, {name: known[name] for name in extras}), _plain(later, extras)
        both = pa.concat_tables(parts, promote_options="default")
        whole = Log.of(f"{log.name} or {menus.log.name}", [both], log.rules, log.episodes)
        if not len(known):
            whole = replace(whole, name=menus.log.name, lines=menus.log.lines)
        excerpt = Excerpt.of(whole, both, candidates.grids)
        row = excerpt.decisions.position - len(known)
        unseen = (row >= 0) & ~menus.answered[row.clip(min=0)]
        return cls(excerpt.still_to_come(unseen).holding_out(row >= 0), menus, offered, row)

    @property
    def n_draws(self) -> int:
        size = max(len(self.offered), len(self.excerpt.decisions.pairs))
        return int(np.clip(_MOST_WEIGHTS // size, BRIEF_DRAWS, _IN_TURN))

    def table(self, draws: Draws) -> pd.DataFrame:
        menus, offered = self.menus, self.offered
        row = self.row.repeat(self.excerpt.decisions.n_options)
        order = np.argsort(row, kind="stable")[(row < 0).sum() :]
        row = row[order]
        table = offered.select(["event", "actor", "partner"]).take(row).to_pandas()
        if menus.log.pays_several:
            further = joined(offered[FURTHER.names[0]]).take(row).to_pandas()
            table["partner"] += ("|" + further).where(further != "", "")
        table.insert(1, "option", table.groupby(row).cumcount())
        if menus.answered.any():
            chances = chances_in_turn(draws, menus.answered[self.row.clip(min=0)])
        else:
            chances = draws.of_options
        table.insert(2, "probability", chances[order])
        if menus.rows is None:
            return table
        table = table.assign(
            event=menus.rows[row], choice=pc.list_flatten(offered[OPTION]).to_numpy()
        )
        if QUESTION in offered.column_names:
            table[QUESTION] = pc.list_flatten(offered[QUESTION]).to_pandas()
        return table.sort_values("event", kind="stable", ignore_index=True)


def _after(known: pa.Table, offered: pa.Table, menus: Offered) -> pa.Table:
    """The menus at steps after those `known`. If no move in them is known, all come next."""
    has_moves = menus.answered.any() or PARTNER_MOVE in offered.column_names
    step = offered["step"].to_numpy() * has_moves
    step += (pc.max(known["step"]).as_py() or 0) + 1 - step.min()
    return offered.set_column(1, "step", pa.array(step))


def _with_history(survey: Survey, model: Model, menus: Offered) -> tuple[Survey, Offered]:
    """Both, with what the utility recalls. The menus go on from the end of the whole log."""
    log, utility = survey.log, model.utility_for(survey.log)
    if (replayed := Replayer.needed(survey, model, anyway=True)) is None:
        return survey, menus
    tables = [replayed.beside(chunk, to_replay(utility, log)) for chunk in log.chunks()]
    later = _after(tables[-1], menus.log.table(), menus)
    later = replayed.beside(later, to_replay(utility, menus.log), menus.answered)
    log = replace(log, read=tables.__iter__, schema=tables[0].schema)
    offered = replace(menus.log, read=[later].__iter__, schema=later.schema)
    recalled = tuple(map(log.extra, recalled_by(utility)))
    return replace(survey, log=log), replace(menus, log=offered, recalled=recalled)


def _of_actors(log: Log, menus: Log, others: Sequence[str], cells: int) -> Survey:
    """Of the actors in the menus, and some `others`. Each pair takes so many `cells`."""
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
    ours = [*ours, *(name for name in BESIDES.names if name in table.column_names)]
    return pa.table({name: table[name] for name in ours} | dict(extras) | {SEEN: seen})
