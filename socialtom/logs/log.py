"""A log: one row per decision, in the order of events, read a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

SCHEMA = pa.schema(
    [
        ("event", pa.string()),  # the encounter; the moves of one scene share it
        ("step", pa.int64()),  # time: the step of a run, or the event's position in a choice log
        ("actor", pa.string()),
        ("partner", pa.string()),
        ("actor_payoff", pa.list_(pa.float64())),  # one entry per option
        ("partner_payoff", pa.list_(pa.float64())),
        ("chosen", pa.int32()),  # which option, from 0
        ("witnesses", pa.list_(pa.string())),  # who saw it
        ("hearers", pa.list_(pa.string())),  # who was told of it; null without gossip
        ("suspected", pa.list_(pa.string())),  # who might have seen it; null if the actor knew
        ("chances", pa.list_(pa.float64())),  # the chance, to the actor, of each of `suspected`
        ("scene", pa.string()),  # the world's name for the episode; null for a menu
        ("state", pa.list_(pa.int64())),  # the episode's state at this decision
    ]
)
