"""A table with a row for each decision, and a game file, as a log of menus."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.exports import may_hold_recodes
from socialtom.files.sheets import check_cells
from socialtom.files.tables import ColumnMapping, Table
from socialtom.files.text import how_many
from socialtom.logs.choices import Reader, assemble
from socialtom.logs.events import MAX_PAYOFF, Events, skipping
from socialtom.logs.game_file import MAX_OPTIONS, OPTION, GameFile, GameLike, OptionRange, load_game
from socialtom.logs.game_rows import (
    QUESTION,
    RECODES,
    choices_of,
    decision_rows,
    read_game_table,
    values_of,
)
from socialtom.logs.log import PAYOFFS, Log
from socialtom.theory.decimals import DECIMAL_OPERATIONS, snapped
from socialtom.theory.formula import Formula

# A rounded choice may lie outside the options by this share of their span, and by this much. No
# rounding gives a whole unit more, and -1 often stands for a missed trial.
_SLACK, _MOST_SLACK = 0.01, 0.5
_SAME = 1e-6  # values closer than this share of the span are equal


def read_game(read: Reader, game: GameLike, columns: ColumnMapping, menus: bool) -> Log:
    """The log of a table in which each row is one decision of `game`."""
    rules, game_name = load_game(game)
    table = read_game_table(read, rules, game_name, columns, menus)
    every_row, table = table.sheet.places, decision_rows(table, rules, menus)
    if not menus:
        _refuse_choice_as_option(table, rules, game_name)
    options, ends = _options(table, rules, game_name)
    chosen: Ints = np.zeros(len(table), np.int64)
    if not menus:
        table, choices = choices_of(table, rules)
        chosen, n_between = _nearest(table, options, ends, choices)
        if n_between:
            fell = how_many(n_between, "choice")
            table = table.noting(f"{fell} lay between options, and counted as the nearest.")
    # A trustee who was sent nothing has nothing to decide.
    forced = np.nanmax(options, axis=1) == np.nanmin(options, axis=1)
    table = skipping(table, forced, "with a single option")
    options, chosen = options[~forced], chosen[~forced]

    offered = ~np.isnan(options)
    option_rows = np.nonzero(offered)[0]
    inputs = {column: values_of(table, column)[option_rows] for column in rules.inputs}
    inputs[OPTION] = options[offered]
    values = {
        key: _evaluated(table, text, inputs, option_rows, f"{key} of {game_name}")
        for key, text in rules.of_each_option.items()
    }
    features = {OPTION: inputs[OPTION]} | {n: values[f"features.{n}"] for n in rules.features}
    consulted = [table.header_of(column).strip() for column in (*rules.inputs, *rules.filters)]
    rows = np.arange(len(table))
    events = Events(
        first_row=rows,
        of_row=rows,
        option_rows=option_rows,
        n_options=offered.sum(axis=1),
        payoffs=[values[payoff] for payoff in PAYOFFS],
        chosen=chosen,
        columns=frozenset([] if menus else [table.position("choice")]),
        features={feature: pa.array(each) for feature, each in features.items()},
        consulted=frozenset([OPTION, *consulted, *([QUESTION] if rules.questions else [])]),
    )
    log = assemble(table, events)
    assert log.lines is not None
    return replace(log, lines=replace(log.lines, given=every_row.rows_of(table.sheet.places)))


def _refuse_choice_as_option(table: Table, game: GameFile, game_name: str) -> None:
    """A payoff that is worked out from the choice alone would be the same for every option."""
    for key in PAYOFFS:
        names = Formula(text := game.of_each_option[key]).names
        for name in () if OPTION in names else names:
            if table.position(name) == table.position("choice"):
                raise InputError(
                    f'{game_name}: {key}: "{text}" names "{name}", the column of choices, and not '
                    f'"{OPTION}". A payoff is needed for every option, chosen or not, so write '
                    f'"{OPTION}" in its place.'
                )


def _evaluated(table: Table, text: str, inputs: dict[str, Floats], rows: Ints, what: str) -> Floats:
    """A formula's value for each entry of `inputs`, which come from `rows` of the table."""
    formula = Formula(text)
    with np.errstate(all="ignore"):
        values = formula.evaluate(inputs, DECIMAL_OPERATIONS)
    values = np.broadcast_to(values, rows.shape).astype(np.float64)
    for bad in np.flatnonzero(~(np.abs(values) <= MAX_PAYOFF))[:1]:
        given = ", ".join(f"{name} = {inputs[name][bad]:g}" for name in sorted(formula.names))
        cause = f'the {what}, "{text}", comes to {values[bad]:g}'
        raise table.error(rows[bad], None, f"{cause} with {given}." if given else f"{cause}.")
    return values


def _options(table: Table, game: GameFile, game_name: str) -> tuple[Floats, Floats]:
    """Each row's options, followed by NaN where it has fewer than others, and their two ends."""
    check_cells(table.name, len(table) * len(game.of_each_row))
    names = {name for text in game.of_each_row for name in Formula(text).names}
    inputs, rows = {name: values_of(table, name) for name in sorted(names)}, np.arange(len(table))
    what = f"options of {game_name}"
    given = np.column_stack([_evaluated(table, t, inputs, rows, what) for t in game.of_each_row])
    if not isinstance(span := game.options, OptionRange):
        return given, np.array([given.min(axis=1), given.max(axis=1)])
    low, high = given.T
    counts = np.full(len(table), span.n or 0.0)
    if span.spacing:
        counts = np.floor((high - low) / span.spacing + _SAME) + 1
    for row in np.flatnonzero((high < low) | (counts > MAX_OPTIONS))[:1]:
        fault = "downward" if high[row] < low[row] else f"in more than {MAX_OPTIONS:,} steps"
        raise table.error(row, None, f"the {what} run from {low[row]:g} to {high[row]:g}, {fault}.")
    position = np.arange(int(counts.max()))
    check_cells(table.name, len(table) * len(position) * (1 + len(game.of_each_option)))
    if span.spacing is None:
        options = np.linspace(low, high, len(position), axis=1)
    else:
        spaced = low[:, None] + span.spacing * position
        options = np.where(position < counts[:, None], spaced, np.nan)
    return snapped(options, np.abs(given).max(axis=1, keepdims=True)), given.T


def _nearest(table: Table, options: Floats, ends: Floats, choices: Floats) -> tuple[Ints, int]:
    """The option nearest to each choice, and how many choices were none of the options."""
    low, high = ends
    slack = np.minimum(_SLACK * (high - low), _MOST_SLACK)
    outside = np.maximum(low - choices, choices - high) > slack
    for row in np.flatnonzero(outside)[:1]:
        table.refuse(
            outside,
            "choice",
            f"{{value}} is outside this row's options, which run from {low[row]:g} to "
            f"{high[row]:g}. If it marks a missed trial, list it under missing in the game file."
            + (f" {RECODES}" if may_hold_recodes(table.sheet) else ""),
        )
    same = _SAME * (high - low)
    distance = np.abs(options - choices[:, None])
    # Half way, the even option wins, so that choices are rounded up as often as down.
    chosen = np.nanargmin(distance + same[:, None] * (np.arange(options.shape[1]) % 2), axis=1)
    return chosen, int((np.nanmin(distance, axis=1) > same).sum())
