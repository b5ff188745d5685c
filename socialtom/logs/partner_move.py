"""The partner's move in a row of a laboratory's game, as the log keeps it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from socialtom.arrays import Bools, Floats, Ints
from socialtom.files.cells import lists


class PartnerMove(NamedTuple):
    """It is a choice of the partner's own, on a menu of its replies."""

    value: float  # as the game file has it
    after: float  # the value of the actor's option, if the move answered that; or else NaN
    is_seen: bool  # before the actor chose
    chosen: int
    own: Sequence[float]  # what each reply pays the partner
    other: Sequence[float]  # and the actor

    @classmethod
    def read(cls, cell: Sequence[float]) -> "PartnerMove":
        value, after, is_seen, chosen, *payoffs = cell
        half = len(payoffs) // 2
        return cls(value, after, bool(is_seen), int(chosen), payoffs[:half], payoffs[half:])

    @staticmethod
    def column(
        value: Floats, after: Floats, is_seen: Bools, chosen: Ints, own: Floats, other: Floats
    ) -> pa.Array:
        """From the fields of every row. It is null where the `value` is NaN."""
        cells, known = np.column_stack([value, after, is_seen, chosen, own, other]), value == value
        return lists(np.where(known, cells.shape[1], -1), pa.array(cells[known].ravel()))
