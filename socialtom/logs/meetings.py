"""The rows of a two-sided game that hold a decision, or at least the partner's move."""

import numpy as np
import pandas as pd

from socialtom.files.tables import Table
from socialtom.logs.events import Events
from socialtom.logs.game_file import GameFile
from socialtom.logs.game_rows import decision_rows, other_choices
from socialtom.logs.order import read_steps


def meetings_in(whole: Table, decided: Table, game: GameFile) -> pd.DataFrame:
    """`actor`, `partner`, `step`, the partner's move as `value`, and whether a row is `decided`.

    An actor who missed a trial, or had a single option, still saw what its partner did.
    """
    table, is_decided = decided, np.ones(len(decided), bool)
    if game.other_choice and game.order != "first" and not game.questions:
        table = decision_rows(whole, game, menus=True)
        is_decided = np.isin(
            np.arange(len(table)), table.sheet.places.rows_of(decided.sheet.places)
        )
    moves = other_choices(table, game)
    kept = is_decided | ~np.isnan(moves)
    table, moves, is_decided = table.where(kept), moves[kept], is_decided[kept]
    rows = np.arange(len(table))
    each_row = Events(rows, rows, rows, np.ones_like(rows), [], 0 * rows, frozenset())
    return pd.DataFrame({key: table.text(key) for key in ("actor", "partner")}).assign(
        step=read_steps(table, each_row)[1] * ("step" in table), value=moves, decided=is_decided
    )
