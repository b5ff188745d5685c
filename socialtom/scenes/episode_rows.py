"""A table of episodes, checked and sorted: who played, and what each row says was seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Ints
from socialtom.errors import InputError, did_you_mean
from socialtom.files.tables import Table
from socialtom.games.joint import ACTOR, PARTNER, Tables
from socialtom.scenes.scene import THINGS, Scene

UNSEEN = -1
REQUIRED = ("episode", "step", "actor", "partner")
ACTIONS = ("actor_action", "partner_action")
REWARDS = ("actor_reward", "partner_reward")
_PIECES = ("actor", "partner", "boulder", "box")
_CELLS = tuple(f"{piece}_{axis}" for piece in _PIECES for axis in ("row", "column"))
OPTIONAL = (*ACTIONS, *_CELLS, *REWARDS, "state", "seed", "partner_goal", "witnesses")


class Recorded(NamedTuple):
    """One episode of a table."""

    event: str
    actor: str
    partner: str
    rows: Ints  # in the order of their steps


@dataclass(frozen=True)
class Sightings:
    """What each row of a table shows: the state before its step, and the two actions."""

    columns: list[int]  # of a state, that are seen
    states: Ints  # (n_rows, len(columns))
    actions: Ints  # (n_rows, 2), or UNSEEN


def whole_numbers(table: Table, column: str) -> Ints:
    numbers = table.numbers(column)
    table.refuse(numbers % 1 != 0, column, "{value} is not a whole number.")
    table.refuse(np.abs(numbers) >= 2**53, column, "{value} is too large to be read exactly.")
    return numbers.astype(np.int64)


def episodes_in(table: Table) -> list[Recorded]:
    """In the order of their first rows. Each pair may number its episodes afresh."""
    names = pd.DataFrame({name: table.text(name) for name in ("episode", "actor", "partner")})
    alike = (names["actor"] == names["partner"]).to_numpy()
    table.refuse(alike, "partner", "{value} is also the actor.")
    steps = whole_numbers(table, "step")
    groups = sorted(names.groupby(list(names)).indices.items(), key=lambda group: group[1][0])
    shares_names = len(groups) > names["episode"].nunique()
    first, found = 0 if steps.min() < 1 else 1, []
    for (episode, actor, partner), unsorted in groups:
        rows = unsorted[np.argsort(steps[unsorted], kind="stable")]
        for k in np.flatnonzero(steps[rows] != first + np.arange(len(rows)))[:1]:
            step, called = steps[rows[k]], f'episode "{episode}" of {actor} with {partner}'
            if step < 0:
                raise table.error(rows[k], "step", f"steps count from 0 or 1; got {step}.")
            if step < first + k:
                cause = f"{called} already has a step {step}, on {table.place(rows[k - 1])}."
                raise table.error(rows[k], "step", cause)
            raise table.error(rows[k], "step", f"{called} has no step {first + k}.")
        event = f"{episode}/{actor}/{partner}" if shares_names else episode
        found.append(Recorded(event, actor, partner, rows))
    return found


def refuse_changes(table: Table, column: str, values: np.ndarray, episode: Recorded) -> None:
    """For a column that holds one value for each episode."""
    for row in episode.rows[values[episode.rows] != values[episode.rows[0]]][:1]:
        began = table.quote(episode.rows[0], column)
        cause = f"{table.quote(row, column)} differs from {began}, with which the episode began."
        raise table.error(row, column, cause)


def places_among(table: Table, column: str, what: str, names: tuple[str, ...]) -> Ints:
    """Where each cell stands among `names`: by name, in any case, or by number from 0."""
    if column not in table:
        return np.full(len(table), UNSEEN)
    known = {name.casefold(): k for k, name in enumerate(names)}
    if not any(name.lstrip("-").isdigit() for name in names):
        known |= {str(k): k for k in range(len(names))}
    text, absent = table.text(column, allow_empty=True), table.absent(column)
    known |= {name: k for k, name in enumerate(names)}
    found = np.full(len(table), UNSEEN)
    for row, cell in enumerate(text):
        place = known.get(cell, known.get(cell.casefold().removesuffix(".0")))
        if place is not None:
            found[row] = place
        elif not absent[row]:
            cause = f"there is no {what} {table.quote(row, column)}.{did_you_mean(cell, names)}"
            raise table.error(row, column, cause)
    return found


def actions_in(table: Table, tables: Tables) -> Ints:
    """`(n_rows, 2)`."""
    both = zip(ACTIONS, tables.transitions.action_names, strict=True)
    return np.column_stack([places_among(table, name, "action", known) for name, known in both])


def pieces_of(scene: Scene) -> dict[str, list[int]]:
    """The columns of a state that hold each kind of piece."""
    boxes = THINGS + scene.n_boulders
    places = [ACTOR], [PARTNER], [*range(THINGS, boxes)], [*range(boxes, boxes + scene.n_boxes)]
    return {piece: own for piece, own in zip(_PIECES, places, strict=True) if own}


def sightings_in(table: Table, tables: Tables) -> Sightings:
    """Of a scene or a Python game."""
    columns: list[int] = []
    parts: list[Ints] = [np.empty((len(table), 0), np.int64)]
    if isinstance(scene := tables.game, Scene):
        wanted = "actor_row, actor_column, partner_row and partner_column"
        for piece, own in pieces_of(scene).items():
            if f"{piece}_row" in table or f"{piece}_column" in table:
                columns += own
                parts.append(_cells(table, scene, piece, len(own)))
    else:
        wanted = "state"
        if "state" in table:
            columns += range(tables.transitions.states.shape[1])
            parts.append(_lists(table, "state", len(columns)))
    if not columns and not all(name in table for name in ACTIONS):
        raise InputError(
            f"{table.name}: needs the columns actor_action and partner_action, or {wanted}. "
            f"Its columns are: {', '.join(table.header[:20])}."
        )
    return Sightings(columns, np.hstack(parts), actions_in(table, tables))


def _cells(table: Table, scene: Scene, piece: str, count: int) -> Ints:
    """`(n_rows, count)`: the numbers of their cells, in ascending order as in a state."""
    axes = []
    for axis, size in zip(("row", "column"), scene.grid.shape, strict=True):
        axes.append(given := _lists(table, name := f"{piece}_{axis}", count))
        cause = f"{{value}} is off the map, whose {axis}s go from 0 to {size - 1}."
        table.refuse(np.count_nonzero((given < 0) | (given >= size), axis=1) > 0, name, cause)
    return np.sort(np.ravel_multi_index(axes, scene.grid.shape), axis=1)


def _lists(table: Table, column: str, count: int) -> Ints:
    """`(n_rows, count)` whole numbers, with | between those of a cell."""
    if count == 1:
        return whole_numbers(table, column)[:, None]
    lists = table.number_lists(column)
    cause = f"{{value}} must be {count} whole numbers, with | between them."
    table.refuse(lists.value_lengths().to_numpy() != count, column, cause)
    numbers = lists.flatten().to_numpy().reshape(-1, count)
    table.refuse(((numbers % 1 != 0) | (np.abs(numbers) >= 2**31)).any(axis=1), column, cause)
    return numbers.astype(np.int64)
