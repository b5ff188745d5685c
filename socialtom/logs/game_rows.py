"""The rows of a table that are decisions of a game, each with its actor, partner and choice."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError, did_you_mean
from socialtom.files import cells
from socialtom.files.exports import may_hold_recodes
from socialtom.files.formulas import PLAIN_NUMBER
from socialtom.files.headers import fold, positions_of
from socialtom.files.names import refuse_summaries
from socialtom.files.numbers import has_unit
from socialtom.files.sheets import check_cells, stack
from socialtom.files.tables import ColumnMapping, Table
from socialtom.logs.choices import NEAR, Reader, with_names
from socialtom.logs.events import NO_CHOICE, event_codes, label_of, skipping
from socialtom.logs.game_file import Cell, GameFile
from socialtom.logs.layouts import CONTEXT
from socialtom.logs.people import with_people
from socialtom.logs.several import MAX_PARTNERS
from socialtom.theory.decimals import DECIMAL_OPERATIONS
from socialtom.theory.formula import Formula

QUESTION = "question"  # the column that says which of a game's `questions` a row answers
RECODES = (
    "A numeric export of Qualtrics may hold recodes: unless they were set, the answers to a "
    "multiple-choice question are saved as 1, 2, 3 and so on, whatever amounts they showed. If so, "
    "export the choice text, or map them in the game file, as in codes = { 1 = 0, 2 = 1, 3 = 2 }."
)
OTHER_CHOICE = "other_choice"
FELLOWS = "other members"  # of a group, besides the first, joined by tabs
_ROLES = ("actor", "group", "event", "step", "seen", "witnesses", "hearers", "choice", OTHER_CHOICE)
_YES, _NO = ("yes", "true", "y"), ("no", "false", "n")


def decision_rows(table: Table, game: GameFile, menus: bool) -> Table:
    """A row for each decision. It has the column "choice", and those that the formulas name."""
    refuse_summaries(table, "actor", "a person", slice(-1, None))
    if game.questions:
        table = _row_for_each_question(table, game, menus)
    idle = ~_selected(table, game)
    everyone, table = table, skipping(table, idle, 'outside the game\'s "where"')
    missed = np.zeros(len(table), bool) if menus else _missed(table, game)
    if table.sheet.program == "jsPsych" and game.inputs:  # its instructions have responses too
        missed |= np.all([table.absent(column) for column in game.inputs], axis=0)
    if menus and game.questions and "partner" in table:  # nobody is asked about their own seat
        missed |= table.text("actor") == table.text("partner", allow_empty=True)
    table = skipping(table, missed, NO_CHOICE)
    if table.headers.get("group"):
        others = _other_members(with_people(_without(everyone, "partner")), ~idle, missed)
        table = table.with_column("partner", pc.list_element(others, 0))
        if len(others.flatten()) > len(others):
            most = pc.max(others.value_lengths()).as_py() + 1
            table = table.noting(
                f"A group has up to {most} people, and a choice pays each of them."
            )
            table = table.with_column(FELLOWS, pc.binary_join(pc.list_slice(others, 1), "\t"))
    table = with_names(table, *list(game.people)[1:])
    # Unless the game names it, a column called "event" may be something else.
    if "event" in table and "event" not in table.headers:
        codes = event_codes(table)
        if codes.max() + 1 < len(table) or table.blank("event").any():
            table = _without(table, "event")
    return table


def _without(table: Table, column: str) -> Table:
    return replace(table, headers={**table.headers, column: ""})


def read_game_table(
    read: Reader, game: GameFile, game_name: str, columns: ColumnMapping, menus: bool
) -> Table:
    """The table, with `columns` in place of the headers that the game names."""
    named = [n for n in (*game.inputs, *game.filters) if n not in game.given_by_questions]
    mapping = {each: each for each in (*named, *([] if menus else game.questions))}
    mapping |= {role: getattr(game, role) for role in _ROLES if getattr(game, role) is not None}
    mapping |= game.people  # type: ignore[arg-type]
    known = {fold(each): each for each in (*CONTEXT, *_ROLES, *mapping)}
    known |= (
        {"chosen": "choice"} | {fold(game.choice or ""): "choice"} | {fold(n): n for n in named}
    )
    constants = {}
    for key, header in columns.items():
        if fold(key) not in known:
            hint = did_you_mean(key, dict.fromkeys(known.values()))
            raise InputError(f'{game_name}: has no "{key}", which the column mapping names.{hint}')
        key = known[fold(key)]
        if key in named and re.fullmatch(PLAIN_NUMBER, str(header)):
            constants[key] = float(str(header))
            mapping.pop(key, None)
        else:
            mapping[key] = header  # type: ignore[assignment]
            if fold(key) == fold(game.choice or ""):  # a formula names it too
                mapping["choice"] = header  # type: ignore[assignment]
    if menus:
        mapping.pop("choice", None)
    later = {key: "" for key, parts in game.people.items() if _asks(game, parts)}
    if other := mapping.pop(OTHER_CHOICE, "") if menus else "":  # menus may lack it
        later[OTHER_CHOICE] = ""
    table = read(optional=[*CONTEXT, *mapping, *later], columns=mapping | later, near=NEAR)
    if other and positions_of(other, table.sheet.header):
        table = replace(table, headers={**table.headers, OTHER_CHOICE: other})
    for key, value in constants.items():
        table = table.with_column(key, pa.array(np.full(len(table), value)))
    return table


def _asks(game: GameFile, parts: Sequence[str]) -> bool:
    """Whether a name is made of a value that the questions give, such as a seat."""
    return not game.given_by_questions.isdisjoint(parts)


def _row_for_each_question(table: Table, game: GameFile, menus: bool) -> Table:
    """A survey has a row for each person, and a column for each decision."""
    sheet, n = table.sheet, len(table)
    answers = {} if menus else {question: table.position(question) for question in game.questions}
    added = {fold(name) for name in (QUESTION, "choice", *game.given_by_questions)}
    kept = [i for i, h in enumerate(sheet.header) if i not in answers.values()]
    kept = [i for i in kept if fold(sheet.header[i]) not in added]
    check_cells(table.name, n * len(game.questions) * (len(kept) + len(added)))
    common = sheet.select(kept)
    parts = []
    for question, values in game.questions.items():
        given = {QUESTION: question} | values
        own = {
            key: cells.from_values([value]).take(np.zeros(n, int)) for key, value in given.items()
        }
        parts.append(
            common.adding(own if menus else own | {"choice": sheet.cells[answers[question]]})
        )
    stacked = stack(table.name, parts)
    by_person = np.argsort(np.tile(np.arange(n), len(parts)), kind="stable")
    headers = {key: header for key, header in table.headers.items() if key not in answers}
    table = replace(
        table, sheet=stacked.take(by_person), headers=headers, header_by_row={"choice": QUESTION}
    )
    for key, named_by in game.people.items():
        if _asks(game, named_by):
            table = table.joining(key, named_by)
    return table


def _is_one_of(table: Table, column: str, values: Sequence[Cell]) -> Bools:
    encoded = cells.text_of(table.cells(column)).dictionary_encode()
    wanted = {label_of(cells.shown(value)) for value in values}
    found = np.array([label_of(cell) in wanted for cell in encoded.dictionary.to_pylist()])
    numbers = [value for value in values if not isinstance(value, str)]
    return found[encoded.indices.to_numpy()] | np.isin(table.numbers_if_any(column), numbers)


def _selected(table: Table, game: GameFile) -> Bools:
    """The rows that the game's `where` keeps."""
    keep = np.ones(len(table), bool)
    if not isinstance(game.where, str):
        for column, values in game.where.items():
            keep &= _is_one_of(table, column, values)
        return keep
    inputs = {column: values_of(table, column, allow_empty=True) for column in game.filters}
    for column_values in inputs.values():
        keep &= ~np.isnan(column_values)
    with np.errstate(all="ignore"):
        return keep & (np.nan_to_num(Formula(game.where).evaluate(inputs, DECIMAL_OPERATIONS)) != 0)


def _missed(table: Table, game: GameFile, column: str = "choice") -> Bools:
    absent = table.absent(column) & ~_is_one_of(table, column, list(game.codes))
    return absent | _is_one_of(table, column, game.missing)


def _other_members(table: Table, selected: Bools, missed: Bools) -> pa.ListArray:
    """The others in the group of each row that is `selected` and, of those, not `missed`."""
    rows = np.flatnonzero(selected)[~missed]
    members = pd.DataFrame({key: table.text(key, allow_empty=True) for key in ("group", "actor")})
    members["file"] = table.sheet.places.origin
    named = members[(members["actor"] != "") & (members["group"] != "")]
    people, n_rows = named.drop_duplicates(), named.value_counts()
    sizes = n_rows.groupby(["file", "group"]).agg(["size", "nunique"])
    own = members.iloc[rows].join(sizes, on=["file", "group"]).assign(row=np.arange(len(rows)))
    advice = "List every column that it takes to tell one group from another, such as the session "
    advice += "and the round."
    for bad, fault in [
        (~(own["size"] > 1), "has nobody else in it"),
        (own["size"] > MAX_PARTNERS + 1, f"has more than {MAX_PARTNERS + 1} people"),
        ((own["size"] > 2) & (own["nunique"] > 1), "has more rows for some members than others"),
    ]:
        table.refuse(bad.to_numpy(bool), "group", f"the group {{value}} {fault}. {advice}", rows)
    both = own.merge(people.rename(columns={"actor": "other"})).query("actor != other")
    both = both.sort_values(["row", "other"])
    return cells.lists(np.bincount(both["row"]), pa.array(both["other"], pa.string()))


def values_of(
    table: Table, column: str, codes: Mapping[str, float] = {}, *, allow_empty: bool = False
) -> Floats:
    """A column of numbers, in which yes is 1 and no is 0, and words stand for their `codes`."""
    text = cells.text_of(table.cells(column))
    values = np.select([cells.among(text, _YES), cells.among(text, _NO)], [1.0, 0.0], np.nan)
    for code, value in codes.items():
        if not re.fullmatch(PLAIN_NUMBER, code):
            values[_is_one_of(table, column, [code])] = value
    rest = np.isnan(values)
    values[rest] = table.where(rest).numbers(column, allow_empty=allow_empty)
    return values


def holds_moves(table: Table, column: str, game: GameFile) -> bool:
    """Whether a column is written in the words that stand for the options."""
    words = [code for code in game.codes if not re.fullmatch(PLAIN_NUMBER, code)]
    return bool(_is_one_of(table, column, words).all())


def other_choices(table: Table, game: GameFile) -> Floats:
    """The value of the partner's move in each row, or NaN."""
    values = np.full(len(table), np.nan)
    if OTHER_CHOICE in table and (known := ~_missed(table, game, OTHER_CHOICE)).any():
        values[known] = choices_of(table.where(known), game, OTHER_CHOICE)[1]
    return values


def choices_of(table: Table, game: GameFile, column: str = "choice") -> tuple[Table, Floats]:
    """The table with notes on its choices, and the value that was chosen in each row."""
    values, stored = np.full(len(table), np.nan), cells.numbers_of(table.cells(column))
    for code, value in game.codes.items():
        if re.fullmatch(PLAIN_NUMBER, code):  # a labelled value has a number too
            values[stored == float(code)] = value
    for code, value in game.codes.items():
        values[_is_one_of(table, column, [code])] = value
    rest = table.where(np.isnan(values))
    text = cells.typed_text(rest.cells(column))
    is_word = cells.matches(text, r"[^\d\s.,'eE+\-\x{2212}%]|^\D+$") & ~cells.among(
        text, _YES + _NO
    )
    unread = rest.where(is_word & np.isnan(rest.numbers_if_any(column)))
    unread.refuse(
        ~has_unit(cells.typed_text(unread.cells(column))),
        column,
        "{value} is not a number. Say which option it means in the game file, as in "
        "codes = { {value} = 1 }.",
    )
    values[np.isnan(values)] = values_of(rest, column)
    if len(rest) and may_hold_recodes(table.sheet):
        table = table.noting(f"Choices were read as amounts. {RECODES}")
    return table, values
