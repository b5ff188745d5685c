"""What the programs that run experiments add to a plain table, and how it is taken away."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError
from socialtom.files import cells
from socialtom.files.headers import find_header, fold, without_owner
from socialtom.files.sheets import (
    JSPSYCH,
    Origin,
    Row,
    Sheet,
    check_cells,
    from_rows,
    numbers_in,
    stack,
)
from socialtom.files.text import how_many

_OTREE_FIELD = re.compile(r"(\w+)\.(\d+)\.((?:player|group|subsession)\..+)")
_IMPORT_ID = r'^\{"ImportId"'
_QUALTRICS_TITLES = {"ResponseId": "Response ID", "StartDate": "Start Date"}
# A status is a sum of codes: 1 for a preview, 2 a test, 8 spam and 256 a synthetic response.
_QUALTRICS_UNREAL, _QUALTRICS_UNREAL_WORDS = 1 | 2 | 8 | 256, r"(?i)preview|test|spam|synthetic"
_OTREE_UNREAL = {
    "session.is_demo": "of oTree's demo sessions",
    "participant._is_bot": "of oTree's bots",
}


def plain(sheet: Sheet, wanted: set[str]) -> Sheet:
    """`sheet` with one row for each record, if it is an export of Qualtrics, oTree or jsPsych."""
    return _jspsych(_otree(_without_bots(_qualtrics(sheet)), wanted))


def may_hold_recodes(sheet: Sheet) -> bool:
    """Whether it is an export of Qualtrics that may have each answer's code and not its text."""
    if sheet.program != "Qualtrics":
        return False
    return "Status" not in sheet.header or not np.isnan(_statuses(sheet)).all()


def _text(sheet: Sheet, header: str) -> pa.Array:
    return cells.text_of(sheet.cells[sheet.header.index(header)])


def is_ztree(row: Sequence[Any]) -> bool:
    """Whether a row begins as z-Tree's do: the session's date and time, a treatment, a table."""
    start = "\t".join(map(cells.shown, row[:3]))
    return len(row) > 3 and bool(re.fullmatch(r"\d{6}_\d{4}\t\d+\t[A-Za-z]\w*", start))


def from_ztree(
    origin: Origin, rows: Iterable[Row], wanted: set[str], separator: str | None = None
) -> Sheet:
    """The table that has the most of `wanted`, or else `subjects`.

    z-Tree writes all its tables into one file, each again after every period, with its header.
    """
    tables: dict[str, dict[tuple[str, ...], list[Row]]] = {}
    full = (row for row in rows if len(row[1]) > 3 and row[1][2])
    for (*_, table), block in groupby(full, key=lambda row: row[1][:3]):
        under: list[Row] | None = None
        for line, row in block:
            if under is None or row[3] == "Period":
                header = ("session", "treatment", "", *map(cells.shown, row[3:]))
                under = tables.setdefault(table, {}).setdefault(header, [(line, list(header))])
            else:
                under.append((line, row))
    best = max(tables, key=lambda name: (find_header(tables[name], wanted)[0], name == "subjects"))
    parts = [from_rows(origin, iter(part), separator) for part in tables[best].values()]
    sheet = stack(origin.name, parts)
    return replace(sheet.take(np.argsort(sheet.places.lines)), program="z-Tree")


def after_konect(sheet: Sheet, comments: Sequence[str]) -> Sheet:
    """KONECT's edge lists say "% sym" in their first line if the ties have no direction."""
    if comments and re.match(r"%\s*sym\b", comments[0]):
        return sheet.adding({"type": pa.repeat(pa.scalar("undirected"), len(sheet))})
    return sheet


def _qualtrics(sheet: Sheet) -> Sheet:
    """Without the questions' text and the import ids under the header, or previews and spam."""
    titles = np.zeros(len(sheet), bool)
    for header, column in zip(sheet.header, sheet.cells, strict=True):
        # Exports that were joined have these rows under each of their headers.
        if cells.matches(cells.text_of(column[:2]), _IMPORT_ID).any():
            titles |= cells.matches(cells.text_of(column), _IMPORT_ID)
            titles[0] = True
        if header in _QUALTRICS_TITLES:
            titles |= cells.among(cells.text_of(column), [_QUALTRICS_TITLES[header].lower()])
    if not titles.any() and not {"ResponseId", "Status"} <= set(sheet.header):
        return sheet
    sheet = replace(sheet.where(~titles), program="Qualtrics")
    unreal = np.zeros(len(sheet), bool)
    if "Status" in sheet.header:
        codes = np.nan_to_num(_statuses(sheet)).clip(0, 2**16).astype(np.int64)
        unreal |= (codes & _QUALTRICS_UNREAL) > 0
        unreal |= cells.matches(_text(sheet, "Status"), _QUALTRICS_UNREAL_WORDS)
    if "DistributionChannel" in sheet.header:
        unreal |= cells.among(_text(sheet, "DistributionChannel"), ["preview", "test"])
    counted = how_many(int(unreal.sum()), "preview, test or spam response")
    return _without_unreal(sheet, unreal, f"{counted} of Qualtrics")


def _statuses(sheet: Sheet) -> Floats:
    return numbers_in(sheet, sheet.cells[sheet.header.index("Status")])


def _without_bots(sheet: Sheet) -> Sheet:
    """Without the rows of oTree's demo sessions and bots."""
    unreal, counts = np.zeros(len(sheet), bool), []
    for header, what in _OTREE_UNREAL.items():
        if header in sheet.header:
            marked = cells.among(_text(sheet, header), ["1", "1.0", "true"]) & ~unreal
            if marked.any():
                counts.append(f"{how_many(int(marked.sum()), 'row')} {what}")
            unreal |= marked
    return _without_unreal(sheet, unreal, " and ".join(counts))


def _without_unreal(sheet: Sheet, unreal: Bools, counted: str) -> Sheet:
    if not unreal.any():
        return sheet
    if unreal.all():  # then they are what is being tried
        return sheet.noting(f"{sheet.name}: kept {counted}, since it has nothing else.")
    return sheet.where(~unreal).noting(f"{sheet.name}: skipped {counted}.")


def _otree(sheet: Sheet, wanted: set[str]) -> Sheet:
    """oTree's "all apps" table with a row for each round of the app that has the most of `wanted`.

    It has a row for each participant, and headers such as dictator.3.player.sent. Here that is
    player.sent, or dictator.player.sent if it is wanted under that name. Columns outside the app
    are repeated in each round.
    """
    fields = {i: m for i, name in enumerate(sheet.header) if (m := _OTREE_FIELD.fullmatch(name))}
    apps: dict[str, set[str]] = {}
    for match in fields.values():
        app, _, field = match.groups()
        spellings = {fold(f"{app}.{field}"), fold(field), fold(field.partition(".")[2])}
        apps.setdefault(app, set()).update(spellings & wanted)
    most = max(map(len, apps.values()), default=0)
    if sum(fold(match[0]) in wanted for match in fields.values()) > most or not apps:
        return sheet  # its columns are asked for round by round
    best = [app for app in apps if len(apps[app]) == most]
    if len(best) > 1:
        if not most:
            return sheet
        raise InputError(
            f"{sheet.name}: the oTree apps {' and '.join(best)} could each be the table. "
            f"Name a column with its app, as in {best[0]}.player.FIELD."
        )
    rounds: dict[int, dict[str, pa.Array]] = {}
    for position, match in fields.items():
        app, number, field = match.groups()
        if app == best[0]:
            name = f"{app}.{field}" if fold(f"{app}.{field}") in wanted else field
            rounds.setdefault(int(number), {})[name] = sheet.cells[position]
    # Of other apps, such as a survey, the first round's own fields are kept.
    own = {without_owner(name) for columns in rounds.values() for name in columns}
    kept = [
        i
        for i, name in enumerate(sheet.header)
        if i not in fields
        or fold(name) in wanted
        or (fields[i][2] == "1" and without_owner(name) not in own)
    ]
    common = sheet.select(kept)
    check_cells(sheet.name, len(sheet) * len(rounds) * (len(kept) + len(own)))
    parts = [common.adding(rounds[number]) for number in sorted(rounds)]
    return replace(stack(sheet.name, parts), program="oTree")


def _jspsych(sheet: Sheet) -> Sheet:
    """A survey's answers, which jsPsych's CSV holds as JSON, in columns such as response.Q0."""
    if not JSPSYCH.issubset(sheet.header):
        return sheet
    sheet = replace(sheet, program="jsPsych")
    if "response" not in sheet.header:
        return sheet
    answers = [_json_object(cell) for cell in _text(sheet, "response").to_pylist()]
    keys = dict.fromkeys(key for answer in answers for key in answer)
    return sheet.adding(
        {
            f"response.{key}": cells.tidy(cells.from_values(each.get(key) for each in answers))
            for key in keys
            if f"response.{key}" not in sheet.header
        }
    )


def _json_object(cell: str) -> dict[str, Any]:
    try:
        return json.loads(cell) if cell.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}
