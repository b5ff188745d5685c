"""A laboratory's game in which the partner also moves, as the menus that each actor expected.

An actor expects what this partner did before, by a fading mean. A first mover learns only of the
option that it took. What is left of the mean is the first expectation: half way between the
partner's meanest reply and its kindest, and moved toward either by the actor's hope. To a first
mover, the kindest partner is one who answers in kind: the more generous the option, the kinder.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats, Ints
from socialtom.files.cells import lists
from socialtom.files.tables import Table
from socialtom.lists import starts
from socialtom.logs.besides import HOPED, MISSED, PARTNER_MOVE
from socialtom.logs.events import Events
from socialtom.logs.game_file import OTHER, GameFile
from socialtom.logs.game_rows import FELLOWS, OTHER_CHOICE
from socialtom.logs.log import PAYOFFS, Log
from socialtom.logs.partner_move import PartnerMove
from socialtom.theory.history import MEMORY, kindness

_RECALLED, _MOST_REPLIES = 12, 21  # moves, of which the oldest stands for any before it
_STRAY = 0.1  # of the moves
_KEYS = ["actor", "partner", "after"]


class TwoSides:
    """`value(key, other)` works out a formula for every option, whose own values are `options`.

    `meetings` are from `meetings_in`. Unless the choices were `made`, the events' are placeholders.
    """

    def __init__(
        self,
        table: Table,
        game: GameFile,
        events: Events,
        options: Floats,
        value: Callable[[str, Floats | None], Floats],
        meetings: pd.DataFrame,
        made: bool,
    ) -> None:
        self._table, self._game, self._options, self._value = table, game, options, value
        self._first, self._row = starts(events.n_options)[:-1], events.option_rows
        self._n_options, self._is_first = events.n_options, game.order == "first"
        self._taken = self._first + events.chosen
        self._rows = meetings.query("decided").reset_index()[[*_KEYS[:2], "step"]]
        self._rows["after"] = options[self._taken] if self._is_first else np.nan
        self._moves = meetings.query("decided")["value"].to_numpy(float, copy=True)
        self._missed = meetings.query("not decided").drop(columns="decided")
        if made and not (game.other_choice or self._is_first or FELLOWS in table):
            self._moves, self._missed = self._from_partners_rows()
        if self._is_first and not made:
            self._moves[:] = np.nan
        self.notes: list[str] = []

    def expected(self, before: Log | None) -> tuple[dict[str, Floats], dict[str, pa.Array]]:
        """Each formula's value for every option, and the log's columns of `BESIDES`."""
        if not self._game.reads_other:
            return self._handed_back()
        self._refuse_stray_moves()
        earlier, besides = self._earlier(before), {}
        weights, moves = self._remembered(earlier)
        if not weights.any() and self._rows.duplicated(_KEYS[:2]).any():
            self.notes.append(
                "No earlier move of a partner is known, so every choice was read with the actor's "
                "first expectation. To let it learn, give step and other_choice."
            )
        replies = self._replies(earlier["value"].to_numpy())
        own, other = (self._by_reply(key, replies) for key in PAYOFFS)
        meanest, kindest = (
            replies[pick(own, axis=1)][self._row] for pick in (np.argmin, np.argmax)
        )
        known, low, high = {}, {}, {}
        left = 1 - weights.sum(axis=0)
        for key in self._game.of_each_option:
            recalled = (self._value(key, np.where(np.isnan(each), meanest, each)) for each in moves)
            known[key] = sum(map(np.multiply, weights, recalled), np.zeros(len(left)))
            low[key], high[key] = self._value(key, meanest), self._value(key, kindest)
        is_open = self._is_open(
            *(known[PAYOFFS[0]] + left * end[PAYOFFS[0]] for end in (low, high))
        )
        reach = self._generosity(low[PAYOFFS[1]] + high[PAYOFFS[1]]) if self._is_first else 1.0
        hoped = {key: left * reach * (high[key] - low[key]) / 2 for key in known}
        if not np.isnan(self._moves).all() and FELLOWS not in self._table:
            besides[PARTNER_MOVE] = self._partner_moves(replies, own, other)
            besides |= self._missed_moves(replies, own, other)
        values = {key: known[key] + left * low[key] + hoped[key] for key in known}
        return values, besides | self._hoped(hoped, is_open)

    def _handed_back(self) -> tuple[dict[str, Floats], dict[str, pa.Array]]:
        """A partner whose answer is not described may return any part of what an option adds."""
        values = {key: self._value(key, None) for key in self._game.of_each_option}
        if not self._is_first:
            return values, {}
        self.notes.append(
            f'No payoff uses "{OTHER}", so the partner was taken to answer by handing back some '
            "part of what it was given."
        )
        own, other = (values[key] for key in PAYOFFS)
        given = other - np.minimum.reduceat(other, self._first)[self._row]
        hoped = dict(zip(PAYOFFS, (given / 2, -given / 2), strict=True))
        values |= {key: values[key] + each for key, each in hoped.items()}
        return values, self._hoped(hoped, self._is_open(own, own + given))

    def _from_partners_rows(self) -> tuple[Floats, pd.DataFrame]:
        """Each partner's one choice toward the actor in the same step; and those in other steps."""
        theirs = self._rows.assign(value=self._options[self._taken]).drop(columns="after")
        theirs = theirs.drop_duplicates(["actor", "partner", "step"], keep=False)
        theirs = theirs.rename(columns={"actor": "partner", "partner": "actor"})
        apart = theirs.merge(self._rows, "left", indicator="found").query("found == 'left_only'")
        return self._rows.merge(theirs, "left")["value"].to_numpy(float, copy=True), apart[
            [*theirs]
        ]

    def _refuse_stray_moves(self) -> None:
        """One value out of range is a code for a missed trial. Many are moves of another kind."""
        game, moves = self._game, self._moves
        known = game.replies or [*self._options, *game.codes.values()]
        if not game.replies and game.order in ("first", "second"):
            known = [0, np.inf, *game.codes.values()]
        outside = (moves < min(known)) | (moves > max(known))
        is_stray = len(set(moves[outside])) == 1 or outside.mean() < _STRAY
        if game.other_choice and (game.replies or is_stray):
            self._table.refuse(
                outside,
                OTHER_CHOICE,
                "{value} is not among the partner's moves. If it marks a missed trial, list it "
                "under missing in the game file. If it is a move, list them all under replies.",
            )

    def _earlier(self, before: Log | None) -> pd.DataFrame:
        """Every move that is known, in order. Those `before` come ahead of the first step."""
        parts = [self._rows.assign(value=self._moves), self._missed]
        if before is not None and PARTNER_MOVE in before.schema.names:
            table = before.table()
            table = table.filter(table[PARTNER_MOVE].is_valid())
            value, after = (pc.list_element(table[PARTNER_MOVE], k).to_numpy() for k in range(2))
            rows = table.select(_KEYS[:2]).to_pandas()
            parts.insert(
                0, rows.assign(step=self._rows["step"].min() - 1, after=after, value=value)
            )
        moves = pd.concat(parts).dropna(subset="value").fillna({"after": 0.0})
        return moves.sort_values("step", kind="stable", ignore_index=True)

    def _remembered(self, earlier: pd.DataFrame) -> tuple[Floats, Floats]:
        """`[lag, option]` the weight of each of the partner's moves, and its value or NaN."""
        by_key = earlier.groupby(_KEYS)["value"]
        n_lags = min(int(by_key.size().to_numpy().max(initial=0)), _RECALLED)
        lagged = earlier[[*_KEYS, "step"]].assign(
            **{str(k): by_key.shift(k) for k in range(n_lags)}
        )
        asked = self._rows.iloc[self._row].assign(after=self._options * self._is_first)
        order = np.argsort(asked["step"].to_numpy(), kind="stable")
        moves = np.full((n_lags + 1, len(order)), np.nan)
        if n_lags:
            found = pd.merge_asof(
                asked.iloc[order], lagged, on="step", by=_KEYS, allow_exact_matches=False
            )
            moves[1:, order] = found[list(map(str, range(n_lags)))].to_numpy(float).T
        lags = np.arange(n_lags)
        fading = np.r_[0.0, MEMORY**lags * np.where(lags == _RECALLED - 1, 1, 1 - MEMORY)]
        weights = fading[:, None] * ~np.isnan(moves)
        if self._game.order == "second":
            moves[0] = self._moves[self._row]
            weights[:, ~np.isnan(moves[0])] = np.eye(len(moves))[:, :1]
        return weights, moves

    def _replies(self, seen: Floats) -> Floats:
        """The moves that a partner could make."""
        game, options = self._game, self._options
        if game.replies:
            return np.array(game.replies)
        is_alike = ((seen >= options.min()) & (seen <= options.max())).all()
        usual = options if game.order in (None, "together") and is_alike else np.r_[seen, 0, 1]
        replies = np.unique(np.r_[usual, [*game.codes.values()]])
        if len(replies) > _MOST_REPLIES:
            return np.linspace(replies[0], replies[-1], _MOST_REPLIES)
        return replies

    def _by_reply(self, key: str, replies: Floats) -> Floats:
        """`[row, reply]` a payoff, if the actor were as likely to take each option."""
        each = (self._value(key, np.full(len(self._row), reply)) for reply in replies)
        return (
            np.column_stack([np.add.reduceat(one, self._first) for one in each])
            / self._n_options[:, None]
        )

    def _partner_moves(self, replies: Floats, own: Floats, other: Floats) -> pa.Array:
        """A second mover's menu is that after the actor's option."""
        if self._is_first:
            own, other = (
                np.column_stack(
                    [self._value(key, 0 * self._options + b)[self._taken] for b in replies]
                )
                for key in PAYOFFS
            )
        nearest = np.abs(np.nan_to_num(self._moves)[:, None] - replies).argmin(axis=1)
        if self._is_first and not self._game.replies and len(replies) > 2:
            own, other = _affordable(own, other, nearest, ~np.isnan(self._moves))
        is_seen = np.full(len(nearest), self._game.order == "second")
        after = self._rows["after"].to_numpy(float)
        return PartnerMove.column(self._moves, after, is_seen, nearest, other, own)

    def _missed_moves(self, replies: Floats, own: Floats, other: Floats) -> dict[str, pa.Array]:
        """Each goes to the pair's next row, and is judged by that row's payoffs."""
        later = self._rows.reset_index(names="row").sort_values("step")
        found = pd.merge_asof(
            self._missed.sort_values("step"), later, "step", by=_KEYS[:2], direction="forward"
        ).dropna(subset="row")
        if found.empty:
            return {}
        found = found.sort_values("row", kind="stable")
        row = found["row"].to_numpy(np.int64)
        nearest = np.abs(found[["value"]].to_numpy() - replies).argmin(axis=1)
        kinds = kindness(own[row, nearest], own[row].min(axis=1), own[row].max(axis=1))
        return {MISSED: lists(np.bincount(row, minlength=len(own)), pa.array(kinds))}

    def _generosity(self, paid: Floats) -> Floats:
        ends = (each.reduceat(paid, self._first)[self._row] for each in (np.minimum, np.maximum))
        return (kindness(paid, *ends) + 1) / 2

    def _is_open(self, one: Floats, other: Floats) -> Bools:
        """The rows in which no option pays the actor best whichever of two replies it expects.

        A first mover may expect one after this option, and the other after that.
        """
        low, high = np.minimum(one, other), np.maximum(one, other)
        slack = 1e-9 * np.abs(high).max()

        def best(values: Floats) -> Floats:
            return np.maximum.reduceat(values, self._first)[self._row] - slack

        if self._is_first:
            rivals = np.add.reduceat(1 * (high > best(low) + 2 * slack), self._first)[self._row]
            is_safe = (low >= best(low)) & (rivals <= (high > low + slack))
        else:
            is_safe = (one >= best(one)) & (other >= best(other))
        return ~np.logical_or.reduceat(is_safe, self._first)

    def _hoped(self, hoped: dict[str, Floats], is_open: Bools) -> dict[str, pa.Array]:
        if not is_open.any():
            return {}
        both = np.column_stack([hoped[key] for key in PAYOFFS])[is_open[self._row]]
        return {HOPED: lists(np.where(is_open, 2 * self._n_options, -1), pa.array(both.ravel()))}


def _affordable(own: Floats, other: Floats, taken: Ints, known: Bools) -> tuple[Floats, Floats]:
    """If no partner ever gave more than it had, none could: such replies become the one taken."""
    rows, beyond = np.arange(len(own)), other < 0
    if beyond[rows, taken][known].any():
        return own, other
    own, other = (np.where(beyond, each[rows, taken, None], each) for each in (own, other))
    return own, other
