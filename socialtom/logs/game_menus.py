"""A table with a row for each decision, and a game file, as a log of menus."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.cells import lists
from socialtom.files.exports import may_hold_recodes
from socialtom.files.sheets import check_cells
from socialtom.files.tables import ColumnMapping, Table
from socialtom.files.text import how_many
from socialtom.lists import runs, starts
from socialtom.logs.choices import Reader, assemble
from socialtom.logs.events import MAX_PAYOFF, Events, skipping
from socialtom.logs.game_file import (
    MAX_OPTIONS,
    OPTION,
    OTHER,
    GameFile,
    GameLike,
    OptionRange,
    load_game,
)
from socialtom.logs.game_rows import (
    FELLOWS,
    OTHER_CHOICE,
    QUESTION,
    RECODES,
    choices_of,
    decision_rows,
    holds_moves,
    read_game_table,
    values_of,
)
from socialtom.logs.log import PAYOFFS, Log
from socialtom.logs.meetings import meetings_in
from socialtom.logs.several import FURTHER
from socialtom.logs.two_sides import TwoSides
from socialtom.theory.decimals import DECIMAL_OPERATIONS, snapped
from socialtom.theory.formula import Formula

# A rounded choice may lie outside the options by this share of their span, and by this much. No
# rounding gives a whole unit more, and -1 often stands for a missed trial.
_SLACK, _MOST_SLACK = 0.01, 0.5
_SAME = 1e-6  # values closer than this share of the span are equal


def read_game(
    read: Reader, game: GameLike, columns: ColumnMapping, menus: bool, before: Log | None
) -> Log:
    """The log of a table in which each row is one decision of `game`."""
    rules, game_name = load_game(game)
    table = read_game_table(read, rules, game_name, columns, menus)
    whole, every_row, table = table, table.sheet.places, decision_rows(table, rules, menus)
    _refuse_unseen_move(table, rules, game_name)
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
    table = _noting_moves(skipping(table, forced, "with a single option"), rules)
    options, chosen = options[~forced], chosen[~forced]

    offered = ~np.isnan(options)
    option_rows = np.nonzero(offered)[0]
    inputs = {name: values_of(table, name, rules.codes)[option_rows] for name in rules.inputs}
    inputs[OPTION] = options[offered]

    def value(key: str, other: Floats | None = None) -> Floats:
        given = inputs if other is None else inputs | {OTHER: other}
        text = rules.of_each_option[key]
        return _evaluated(table, text, given, option_rows, f"{key} of {game_name}")

    consulted = [table.header_of(column).strip() for column in (*rules.inputs, *rules.filters)]
    rows, ours = np.arange(len(table)), [OTHER_CHOICE, FELLOWS, *list(rules.people)[1:]]
    events = Events(
        first_row=rows,
        of_row=rows,
        option_rows=option_rows,
        n_options=offered.sum(axis=1),
        payoffs=[],
        chosen=chosen,
        columns=frozenset(table.positions(*ours, *([] if menus else ["choice"]))),
        consulted=frozenset([OPTION, *consulted, *([QUESTION] if rules.questions else [])]),
    )
    if rules.is_two_sided:
        meetings = meetings_in(whole, table, rules)
        sides = TwoSides(table, rules, events, inputs[OPTION], value, meetings, made=not menus)
        values, besides = sides.expected(before)
        table = table.noting(*sides.notes)
    else:
        values, besides = {key: value(key) for key in rules.of_each_option}, {}
    features = {OPTION: inputs[OPTION]} | {n: values[f"features.{n}"] for n in rules.features}
    events = replace(
        events,
        payoffs=[values[payoff] for payoff in PAYOFFS],
        features={feature: pa.array(each) for feature, each in features.items()},
        further=_further(table, rules, events, values) | besides,
    )
    log = assemble(table, events)
    assert log.lines is not None
    return replace(log, lines=replace(log.lines, given=every_row.rows_of(table.sheet.places)))


def _noting_moves(table: Table, game: GameFile) -> Table:
    for name in game.inputs if game.codes and "choice" in table else ():
        if table.position(name) != table.position("choice") and holds_moves(table, name, game):
            return table.noting(
                f'The payoffs read "{name}", so the actor was taken to know that move. If it chose '
                f'at the same time, name the column as other_choice, and write "{OTHER}" for it.'
            )
    return table


def _further(
    table: Table, game: GameFile, events: Events, values: dict[str, Floats]
) -> dict[str, pa.Array]:
    """The columns of `FURTHER`: a group's other members are all paid alike."""
    first, people = starts(events.n_options), list(game.people)
    if FELLOWS in table:
        names = pc.split_pattern(table.cells(FELLOWS), "\t")
        row = names.value_parent_indices().to_numpy()[real := np.asarray(names.flatten()) != ""]
        names, paid = names.flatten().filter(real), values[PAYOFFS[1]][runs(first, row)]
    elif len(people) > 1:
        named = np.column_stack([table.text(each) for each in ("actor", *people)])
        for k, each in enumerate(people, 1):
            cause = "{value} is already the actor or a partner in this row."
            table.refuse((named[:, :k] == named[:, k, None]).any(axis=1), each, cause)
        row, which = np.divmod(np.arange(named[:, 2:].size), len(people) - 1)
        amounts = np.array([values[key] for key in game.to_partners])[1:]
        names = pa.array(named[:, 2:].ravel(), pa.string())
        paid = amounts[which.repeat(events.n_options[row]), runs(first, row)]
    else:
        return {}
    counts = np.bincount(row, minlength=len(table))
    columns = lists(counts, names), lists(counts * events.n_options, pa.array(paid))
    return dict(zip(FURTHER.names, columns, strict=True))


def _refuse_unseen_move(table: Table, game: GameFile, game_name: str) -> None:
    if OTHER_CHOICE not in table or game.order == "second":
        return
    for name in game.inputs:
        if table.position(name) == table.position(OTHER_CHOICE):
            raise InputError(
                f'{game_name}: a formula names "{name}", a move that the actor had not seen. Write '
                f'"{OTHER}" in its place or, if it was seen, give order = "second".'
            )


def _refuse_choice_as_option(table: Table, game: GameFile, game_name: str) -> None:
    """A payoff that is worked out from the choice alone would be the same for every option."""
    for key in (PAYOFFS[0], *game.to_partners):
        names = Formula(text := game.of_each_option[key]).names
        for name in () if OPTION in names else set(names).intersection(game.inputs):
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
