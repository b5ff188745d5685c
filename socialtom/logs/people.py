"""The actor and the partner of each row, also where a table has no column for them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.errors import InputError
from socialtom.files import cells
from socialtom.files.headers import fold, without_owner
from socialtom.files.sources import file_names
from socialtom.files.tables import Table
from socialtom.files.text import how_many

UNNAMED_PARTNER = "other"

_ID = r"(id|nr|no|num|number|code|name|label)?"
_LIKE_ACTOR = re.compile(
    r"(actor|agent|chooser|dictator|ego|giver|participant|person|player|pp|ppt|prolificp|proposer"
    rf"|respondent|responder|sender|sub|subj|subject|user|worker){_ID}|[ps]id|responseid|runid"
)
_LIKE_ANY_ID = re.compile(r"id|name|code")
_LIKE_PARTNER = re.compile(
    rf"(alter|counterpart|opponent|other|partner|receiver|recipient|target){_ID}"
)


def with_people(table: Table) -> Table:
    """`table` with an actor and a partner. Without them, they are the file and one other."""
    if "actor" not in table:
        table = _with_file_as_actor(table)
    if "partner" not in table:
        table = _with_unnamed_partner(table)
    return table


def _varying(table: Table, like: re.Pattern[str]) -> list[tuple[str, pa.Array]]:
    """The unmapped columns with a header `like` that, which have several values within a file."""
    found = []
    for header, column in zip(table.sheet.header, table.sheet.cells, strict=True):
        if like.fullmatch(fold(without_owner(header))) and header not in table.headers.values():
            text = cells.text_of(column)
            if _spread(table.sheet.places.origin, text).any():
                found.append((header, text.filter(~cells.is_blank(text)).unique()))
    return found


def _spread(groups: np.ndarray, text: pa.Array) -> pd.Series:
    """For each group, whether its cells hold several values."""
    given = ~cells.is_blank(text)
    return pd.Series(cells.codes(text)[given]).groupby(groups[given]).nunique() > 1


def _with_file_as_actor(table: Table) -> Table:
    if "actor" not in table.headers:
        # A bare "id" with a value for each row numbers the rows.
        vague = [each for each in _varying(table, _LIKE_ANY_ID) if len(each[1]) < len(table)]
        for header, values in [*_varying(table, _LIKE_ACTOR), *vague][:1]:
            raise InputError(
                f'{table.name}: has no column "actor", and "{header}" seems to name '
                f"{len(values):,} people. Map it as actor={header}. If each file is one person's, "
                "map actor= to nothing."
            )
        _refuse_joined_runs(table)
    files = file_names(table.sheet.places.origins)
    actors = cells.tidy(pa.array(files, pa.string())).take(table.sheet.places.origin)
    each = "run of the study" if table.sheet.places.origins[0].run else "file"
    whose = f"one person's in each {each}"
    if len(set(files)) == 1:
        whose = f'those of one person, "{files[0]}"'
    note = f"There is no actor column, so the choices were read as {whose}."
    return table.with_column("actor", actors).noting(note)


def _refuse_joined_runs(table: Table) -> None:
    """jsPsych counts its trials from 0 in each run, and JATOS joins everyone's in one file."""
    if table.sheet.program != "jsPsych":
        return
    gain = np.diff(table.numbers_if_any("trial_index"))
    again = gain < 0 if "event" in table else gain <= 0  # the options of an event share a trial
    for row in np.flatnonzero(again & (np.diff(table.sheet.places.origin) == 0))[:1] + 1:
        raise table.error(
            row,
            "trial_index",
            "the trials start again, so the file seems to hold several people, and it has no "
            'column "actor". Map the column that names them as actor=HEADER, or give JATOS\'s '
            "archive of results. If they are one person's, map actor= to nothing.",
        )


def _with_unnamed_partner(table: Table) -> Table:
    actors = cells.text_of(table.cells("actor")).unique()
    name, taken = UNNAMED_PARTNER, {actor.casefold() for actor in actors.to_pylist()}
    while name in taken:
        name += "_"
    note = f'There is no partner column, so everyone faces one unnamed partner, "{name}".'
    alike = [] if "partner" in table.headers else _varying(table, _LIKE_PARTNER)
    for header, values in alike:
        if pc.all(pc.is_in(values, actors)).as_py():
            raise InputError(
                f'{table.name}: has no column "partner", and "{header}" names people who act. '
                f"Map it as partner={header}. If partners were unnamed, map partner= to nothing."
            )
    table = table.with_column("partner", pa.repeat(pa.scalar(name), len(table)))
    if alike:
        header = alike[0][0]
        return table.doubting(f'{note} If "{header}" names partners, map it as partner={header}.')
    return table.noting(note)


def _check_partners_match(table: Table) -> Table:
    """If actors are "monday/7", then the partner "7" is somebody else."""
    header = table.header_of("actor").strip()
    if "+" not in header:
        return table
    actors, partners = (set(table.strings(r).unique().to_pylist()) for r in ("actor", "partner"))
    if not partners <= {a.rpartition("/")[2] for a in actors} - actors:
        return table
    whole = f"{header.rpartition('+')[0]}+{table.header_of('partner')}"
    return table.doubting(
        "Actors are named by several columns and partners by one, so no partner was read as one "
        f"of the actors. If they are the same people, map partner={whole}."
    )


def check_sessions(table: Table) -> Table:
    """Laboratories often number their subjects anew in each session, and so in each file."""
    actors = cells.codes(table.strings("actor"))
    header = table.header_of("actor").strip()
    table = _check_partners_match(table)
    places = table.sheet.places
    groups = {}
    if len(places.origins) > 1:
        groups["file"] = pa.array([o.run or o.name for o in places.origins]).take(places.origin)
    for session in {"session", "session.code"} & set(table.sheet.header):
        groups = {session: table.sheet.cells[table.sheet.header.index(session)]} | groups
    for group, column in groups.items():
        if n := int(_spread(actors, cells.text_of(column)).sum()):
            fix = f"map actor={group}+{header}, and a partner likewise."
            if table.sheet.program == "z-Tree" and header == "Subject":
                raise InputError(
                    f"{table.name}: z-Tree numbers subjects anew in each session, so {fix}"
                )
            return table.doubting(
                f"{how_many(n, 'actor appears', 'actors appear')} in more than one "
                f"{group.removesuffix('.code')}, and each was read as one person. If they are "
                f"different people, {fix}"
            )
    return table
