"""What each actor recalled of its partner, replayed from a log by the code that agents run."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.files.cells import lists
from socialtom.files.headers import positions_of
from socialtom.inference.blocks import Survey
from socialtom.inference.decisions import gap, over_options, payoffs_in
from socialtom.inference.default_grids import candidates_for
from socialtom.inference.model import Model
from socialtom.inference.opinions import Onlookers
from socialtom.lists import starts
from socialtom.logs.besides import MISSED, PARTNER_MOVE, VIEWERS, VIEWS, game_moves
from socialtom.logs.log import PAYOFFS, Log
from socialtom.logs.partner_move import PartnerMove
from socialtom.logs.several import by_partner, partner_counts
from socialtom.theory.history import (
    Mark,
    Recall,
    Recollections,
    kindness,
    kindness_on,
    recalled_columns,
)
from socialtom.theory.recalled import OF_BELIEFS, recalled_by
from socialtom.theory.rules import Reputation, Rules
from socialtom.theory.utility import Utility
from socialtom.theory.witnesses import Opinion


def to_replay(utility: Utility, log: Log) -> list[str]:
    """What a utility recalls, and the log has no column for."""
    return [name for name in recalled_by(utility) if not positions_of(name, log.extras)]


def with_history(survey: Survey, model: Model) -> Survey:
    """Its log gains what the model's utility recalls. Call it before any rows are left out."""
    log, replayed = survey.log, Replayer.needed(survey, model)
    if replayed is None:
        return survey
    names = to_replay(model.utility_for(log), log)
    tables = [replayed.beside(chunk, names) for chunk in log.chunks()]
    schema = tables[0].schema if tables else log.schema
    return replace(survey, log=replace(log, read=tables.__iter__, schema=schema))


def has_both_directions(log: Log) -> bool:
    """Whether some actor is known to have been chosen for by its partner."""
    if PARTNER_MOVE in log.schema.names:
        return True
    pairs = {pair for chunk in log.chunks() for pair in _pairs_in(by_partner(chunk))}
    return any((partner, actor) in pairs for actor, partner in pairs)


def _pairs_in(table: pa.Table) -> Iterator[tuple[str, str]]:
    distinct = table.group_by(["actor", "partner"]).aggregate([])
    return zip(distinct["actor"].to_pylist(), distinct["partner"].to_pylist(), strict=True)


def last_received(log: Log) -> Floats:
    """For each row, `received` on a scale from 0 to 1; NaN if the actor has received nothing."""
    if not has_both_directions(log):
        return np.full(sum(map(len, log.chunks())), np.nan)
    replayed, parts = Replayer(log, (log.rules or Rules()).reputation), [np.empty(0)]
    for chunk in log.chunks():
        recalls, first = replayed.recalls(chunk)[:2]
        known = recalls[:, Recall._fields.index("n_received")] > 0
        with np.errstate(invalid="ignore"):
            parts.append(np.add.reduceat(recalls[:, 0], first) / np.add.reduceat(1 * known, first))
    return (np.concatenate(parts) + 1) / 2


class Replayer:
    """Takes the chunks of a log in order. Opinions need `onlookers`."""

    def __init__(
        self, log: Log, reputation: Reputation, onlookers: Onlookers | None = None
    ) -> None:
        self._reputation, self._onlookers = reputation, onlookers
        self._step: int | None = None
        self._history = Recollections(onlookers.witnesses if onlookers else None)
        self._number: dict[str, int] = defaultdict(count().__next__)
        # The pairs whose actor has the partner's moves on its own rows, so needs no others.
        self._told: set[tuple[int, int]] = set()
        for chunk in log.chunks() if PARTNER_MOVE in log.schema.names else ():
            self._find_told(chunk)
        self._round: Mark | None = None  # where that of a world's game began

    @classmethod
    def needed(cls, survey: Survey, model: Model, anyway: bool = False) -> "Replayer | None":
        """None unless the utility recalls what the log lacks or, with `anyway`, anything."""
        log, utility = survey.log, model.utility_for(survey.log)
        missing = recalled_by(utility) if anyway else to_replay(utility, log)
        # Even where the log has the actor's opinion, it lacks those of the witnesses.
        believed = {*(recalled_by(utility) if survey.witnessed else missing)} & {*OF_BELIEFS}
        if not (missing or believed):
            return None
        if not survey.ordered and to_replay(utility, log):
            raise InputError(
                f'{log.name}: the utility reads "{missing[0]}", which depends on what came before, '
                'and the log has no order. Add a column "step".'
            )
        candidates = candidates_for(model, survey)
        onlookers = Onlookers(log, utility, candidates) if believed else None
        return cls(log, candidates.reputation, onlookers)

    def beside(
        self, chunk: pa.Table, names: Collection[str], made: Bools | None = None
    ) -> pa.Table:
        """`chunk` with the columns that it lacks, by their `names`. See `recalls`."""
        recalls, first, opinions, viewers, views = self.recalls(chunk, made)
        n_options = pc.list_value_length(chunk[PAYOFFS[0]]).to_numpy().astype(np.int64)
        columns = recalled_columns(recalls, first, n_options, opinions)
        for name in names:
            chunk = chunk.append_column(name, lists(n_options, pa.array(columns[name])))
        if self._onlookers is None:
            return chunk
        chunk = chunk.append_column(VIEWERS, pa.array(viewers, pa.list_(pa.string())))
        return chunk.append_column(VIEWS, pa.array(views, pa.list_(pa.float64())))

    def recalls(
        self, chunk: pa.Table, made: Bools | None = None
    ) -> tuple[Floats, Ints, Floats, list[list[str]], list[list[float]]]:
        """The arguments of `recalled_columns`, and who else looked on with what opinion.

        Only the choices that were `made` enter the history, and by default all were.
        """
        self._find_told(chunk)
        history, told, each = self._history, self._told, by_partner(chunk)
        actors, partners = (self._numbers(each[role].to_pylist()) for role in ("actor", "partner"))
        first = starts(partner_counts(chunk))
        kinds = _kindness_in(each, None if made is None else made.repeat(np.diff(first)))
        moves, (in_game, _, is_known) = _moves_in(chunk), map(np.ndarray.tolist, game_moves(chunk))
        rows = chunk.to_pylist() if self._onlookers else []
        steps, chosen = chunk["step"].to_pylist(), chunk["chosen"].to_pylist()
        missed = chunk[MISSED].to_pylist() if MISSED in chunk.column_names else [()] * len(chunk)
        recalls, opinions, viewers, views = [], [], [], []
        for i, (start, stop) in enumerate(pairwise(first.tolist())):
            if steps[i] != self._step:
                self._begin(steps[i])
            actor, theirs, move = actors[start], partners[start:stop], moves[i]
            if in_game[i] and self._round is None:
                self._round = history.mark()
            if missed[i]:
                mark = history.mark()
                for each_kind in missed[i]:
                    history.note(actor, theirs[0], each_kind)
                history.publish(mark)
            if move and move.is_seen:
                mark = history.mark()
                self._answer(move, actor, theirs[0], steps[i])
                history.publish(mark)
            recalls += [history.recall(actor, partner) for partner in theirs]
            if rows:
                viewers.append(names := _looking_on(rows[i]))
                own, *others = history.views(
                    [actor, *self._numbers(names)], actor, theirs, steps[i]
                )
                opinions.append(own)
                views.append([*chain(*others)])
                if made is None or made[i]:
                    self._show(rows[i], actor, theirs, recalls[-len(theirs) :])
            for partner, kind in zip(theirs, kinds[start:stop], strict=True):
                history.note(actor, partner, kind, chosen[i])
                if (partner, actor) not in told:
                    history.note(partner, actor, kind)
            if move and not move.is_seen:
                self._answer(move, actor, theirs[0], steps[i])
            if is_known[i] and self._round is not None:
                history.publish(self._round)
                self._round = None
        held = np.array(opinions) if rows else np.tile(Opinion(), (len(chunk), 1))
        flat = np.fromiter(chain.from_iterable(recalls), float).reshape(len(recalls), -1)
        return flat, first[:-1], held, viewers, views

    def _begin(self, step: int) -> None:
        self._history.publish()
        generation_at = self._reputation.generation_at
        if self._step is not None and generation_at(step) != generation_at(self._step):
            nobody = np.full(len(self._number), -1)
            self._history.renumber(nobody)
            if self._onlookers:
                self._onlookers.witnesses.renumber(nobody)
        self._step = step

    def _numbers(self, names: Sequence[str]) -> list[int]:
        return list(map(self._number.__getitem__, names))

    def _find_told(self, chunk: pa.Table) -> None:
        if PARTNER_MOVE in chunk.column_names:
            pairs = _pairs_in(chunk.filter(chunk[PARTNER_MOVE].is_valid()))
            self._told.update((self._number[one], self._number[other]) for one, other in pairs)

    def _show(
        self, row: dict[str, Any], actor: int, partners: list[int], recalls: list[Recall]
    ) -> None:
        assert self._onlookers is not None
        aware = [one for one in partners if (one, actor) not in self._told]
        saw, heard = (self._numbers(row[name] or ()) for name in ("witnesses", "hearers"))
        self._onlookers.show(self._history, row, recalls, actor, partners, saw, heard, aware)

    def _answer(self, move: PartnerMove, actor: int, partner: int, step: int) -> None:
        self._history.note(actor, partner, kindness_on(move.own, move.other, move.chosen))
        if self._onlookers:
            self._onlookers.show_move(self._history, move, partner, actor, step)


def _kindness_in(table: pa.Table, made: Bools | None) -> list[float | None]:
    """`kindness_on` each row, at once."""
    own, other, first = payoffs_in(table)
    ends = (over_options(each, other, first) for each in (np.minimum, np.maximum))
    kinds = kindness(other[first[:-1] + table["chosen"].to_numpy()], *ends)
    is_choice = (gap(own, first) > 0) | (gap(other, first) > 0)
    return pa.array(kinds, mask=~(is_choice if made is None else is_choice & made)).to_pylist()


def _moves_in(chunk: pa.Table) -> list[PartnerMove | None]:
    if PARTNER_MOVE not in chunk.column_names:
        return [None] * len(chunk)
    return [cell and PartnerMove.read(cell) for cell in chunk[PARTNER_MOVE].to_pylist()]


def _looking_on(row: dict[str, Any]) -> list[str]:
    lists_of_names = (row[name] or () for name in ("witnesses", "hearers", "suspected"))
    return list(dict.fromkeys(chain(*lists_of_names)))
