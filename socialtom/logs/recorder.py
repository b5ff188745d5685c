"""The columns that a simulation records."""

from collections.abc import Sequence

import pyarrow as pa

from socialtom.logs.besides import BESIDES, GAME_MOVE, OF_GAMES
from socialtom.logs.log import SCHEMA
from socialtom.logs.several import FURTHER


def run_schema(more: Sequence[str]) -> pa.Schema:
    """The columns of a simulated log: `SCHEMA`, then `more`: extras, or some of our own."""
    ours = {each.name: each.type for each in (*FURTHER, *BESIDES, *_labels(more))}
    return pa.schema([*SCHEMA, *((name, ours.get(name, pa.list_(pa.float64()))) for name in more)])


def _labels(more: Sequence[str]) -> list[pa.Field]:
    return list(OF_GAMES) if GAME_MOVE in more else []
