"""Columns that only some logs have, and that are not features of the options."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats

_NUMBERS = pa.list_(pa.float64())
#: Of a move in a world's game: the chance that it slipped into an even draw from the menu; and 1 if
#: it was known at once, or 0 if only with the next row.
GAME_MOVE = "game_move"
#: For each of the `hearers`, the option that it was told of and the power that it gave the news.
TOLD, CREDENCE = "told_options", "told_credence"
#: In a laboratory's game, the partner's move as a `PartnerMove`.
PARTNER_MOVE = "partner_move"
#: The kindness of that partner's moves in rows that were skipped since the actor's last choice.
MISSED = "missed_moves"
#: Where the selfish choice depends on it: what a `hope` of 1 adds to the first option's two
#: payoffs, then to the second's, and so on.
HOPED = "hoped_payoffs"
#: For each option, the number from 1 of a habit that would favour it, or 0. See `games.habits`.
HABITS = " habits"
#: Each witness's opinion of the partner. A replay adds these. No header keeps a space before it.
VIEWERS, VIEWS = " viewers", " views"

BESIDES = pa.schema(
    [
        *((name, _NUMBERS) for name in (GAME_MOVE, CREDENCE, PARTNER_MOVE, MISSED, HOPED, VIEWS)),
        *((name, pa.list_(pa.int64())) for name in (TOLD, HABITS)),
        (VIEWERS, pa.list_(pa.string())),
    ]
)
#: The extras of a world's games: whose move it was, in which round, and what the round paid it.
OF_GAMES = pa.schema(
    [
        *((name, pa.list_(pa.string())) for name in ("game", "role")),
        *((name, _NUMBERS) for name in ("round", "paid")),
    ]
)


def game_moves(table: pa.Table) -> tuple[Bools, Floats, Bools]:
    """Whether each row is a `GAME_MOVE`, its chance of a slip, and if it was known at once."""
    is_move, cells = np.zeros(len(table), bool), np.zeros((len(table), 2))
    if GAME_MOVE in table.column_names:
        is_move = table[GAME_MOVE].is_valid().to_numpy()
        cells[is_move] = pc.list_flatten(table[GAME_MOVE]).to_numpy().reshape(-1, 2)
    return is_move, cells[:, 0], cells[:, 1] > 0
