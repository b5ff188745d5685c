"""A study's ratings, from a table in any of the layouts that people save them in.

long        a row for each rating: `scenario, rating`, and if needed `probe`, `measure`, `rater`
by measure  as long, with a column for each measure in place of `measure` and `rating`
by rater    as long, with a column for each rater in place of `rater` and `rating`
wide        a row for each rater, and a column for each item: `door`, `door@4`, `door@4 help`

The files that `collect`'s experiment saves are long tables, one for each participant.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from socialtom.errors import InferenceWarning, InputError, did_you_mean
from socialtom.files.headers import fold
from socialtom.files.names import as_seen, checked_names, refuse_summaries
from socialtom.files.settings import Settings
from socialtom.files.tables import Source, Table, read_table
from socialtom.studies.raters.folders import find_tables, words_of
from socialtom.studies.raters.screening import Rows, Screening
from socialtom.studies.scoring.ratings import Ratings

COLUMNS = ("scenario", "rating", "probe", "measure", "rater")


@dataclass(frozen=True)
class Item:
    """One pause in one scenario, at which people are asked."""

    name: str
    scenario: str
    probe: int
    group: str


@dataclass(frozen=True, eq=False)
class Questions:
    """What people are asked."""

    items: tuple[Item, ...]
    asked: Mapping[str, tuple[Item, ...]]  # by measure
    scales: Mapping[str, tuple[float, float]]  # by default, the ends of what a measure asks


class RatingsFile(Settings):
    """`[ratings]`: where they are, and how their table is laid out."""

    file: str | None = None
    # From our names (those of `COLUMNS`, measures, or wide headers) to the table's headers.
    columns: dict[str, str] = Field(default_factory=dict)
    raters: tuple[str, ...] = ()  # the headers of a table that has a column for each rater


@dataclass(frozen=True)
class _Column:
    """A column of ratings, and what its header says of them. The rest is read from each row."""

    header: str
    item: str | None = None
    measure: str | None = None
    rater: str | None = None


def read_ratings(
    source: Source | Sequence[Source], study: Questions, layout: RatingsFile, screening: Screening
) -> list[Ratings]:
    """The `Ratings` on each measure, none of which may pass the ends of its scale.

    `source` may be several tables, or their folder.
    """
    scales, raters = study.scales, layout.raters
    headings = [_Column(measure, measure=measure) for measure in scales] + [
        _Column(f"{item.name} {measure or ''}".strip(), item.name, measure)
        for item in study.items
        for measure in (None, *scales)
    ]
    mapped = {name: to for name, to in layout.columns.items() if fold(name) in COLUMNS}
    renamed = {name: to for name, to in layout.columns.items() if name not in mapped}
    names = [heading.header for heading in headings]
    optional = [*names, *renamed.values(), *COLUMNS]
    of_ratings = [*names, *renamed.values(), *raters, "rating"]
    of_ratings += [to for name, to in mapped.items() if fold(name) == "rating"]
    sources, skipped = find_tables(source, [*optional, *raters, *mapped.values()], of_ratings)
    table = read_table(sources, raters, optional, columns=mapped, near=COLUMNS)
    for path in skipped:
        warnings.warn(f"{path}: skipped, since it has no ratings.", InferenceWarning, stacklevel=2)
    table = screening.sessions(table)
    table.require(*renamed.values())
    for name in renamed:
        if words_of(name) not in map(words_of, names):
            hint = did_you_mean(name, [*COLUMNS, *names])
            raise InputError(f'{table.name}: the column mapping\'s "{name}" is unknown.{hint}')
    found = list(_headed(table, headings, renamed))
    if "scenario" not in table:
        found = [column for column in found if column.item]
    elif raters:
        found = [_Column(rater, rater=rater) for rater in raters]
    elif "rating" in table:
        found = [_Column("rating")]
    else:
        found = [column for column in found if not column.item]
    if not found:
        table.require("scenario", "rating")
    if "rater" in table:
        table = checked_names(table, "rater")
    rows = screening.raters(_gather(table, found, study))
    if not any(rows.values()):
        raise InputError(f"{table.name}: holds no ratings.")
    table.warn(of_every_note=True)
    return [
        Ratings.from_rows(m, [i.name for i in own], rows[m], groups=[i.group for i in own])
        for m, own in study.asked.items()
    ]


def _headed(
    table: Table, headings: Sequence[_Column], renamed: Mapping[str, str]
) -> Iterator[_Column]:
    """The table's columns whose headers name a measure or an item."""
    meanings = {fold(header): name for name, header in renamed.items()}
    alike: dict[tuple[str, ...], list[_Column]] = {}
    for heading in headings:
        alike.setdefault(words_of(heading.header), []).append(heading)
    for header in table.header:
        name = meanings.get(fold(header), header)
        matches = alike.get(words_of(name), [])
        matches = [match for match in matches if match.header == name] or matches
        if len(matches) > 1:
            either = " or ".join(f'"{match.header}"' for match in matches)
            raise InputError(f'{table.name}: the column "{header}" could be {either}.')
        if matches:
            yield _Column(header, matches[0].item, matches[0].measure)


def _gather(table: Table, found: Sequence[_Column], study: Questions) -> Rows:
    """The `(rater, item, rating)` rows of each measure."""
    wide, scales = "scenario" not in table, study.scales
    item_of_row = None if wide else _items(table, study.items)
    # A row of means under the raters would count as one more, who agrees with them all.
    if wide or "rater" in table:
        refuse_summaries(table, "rater", "a rater")
    if "rater" in table:
        rater_of_row = table.text("rater")
    elif wide:
        rater_of_row = np.arange(1, len(table) + 1)
    else:  # a file for each rater, or one file of means
        rater_of_row = table.sheet.places.origin + 1
    if all(column.measure for column in found):
        measure_of_row = []
    elif "measure" in table or len(scales) > 1:
        measure_of_row = _among(table, "measure", list(scales))
    else:
        measure_of_row = list(scales) * len(table)
    rows: Rows = {measure: [] for measure in scales}
    names = {measure: {item.name for item in own} for measure, own in study.asked.items()}
    for column in found:
        values = table.numbers(column.header, allow_empty=True)
        for row in np.flatnonzero(np.isfinite(values)).tolist():
            measure = column.measure or measure_of_row[row]
            low, high = sorted(scales[measure])
            if not low <= values[row] <= high:
                raise table.error(
                    row,
                    column.header,
                    f'{table.quote(row, column.header)} is off the scale of "{measure}", {low:g} '
                    f"to {high:g}. Set the measure's scale, or leave a missing rating empty.",
                )
            item = column.item if item_of_row is None else item_of_row[row]
            if item not in names[measure]:
                cause = f'"{measure}" is not asked of "{item}". See the measure\'s scenarios.'
                raise table.error(row, column.header, cause)
            rows[measure].append((column.rater or rater_of_row[row], item, values[row]))
    return rows


def _items(table: Table, items: Sequence[Item]) -> list[str]:
    """The name of the item that each row is about."""
    probes: dict[str, dict[float, str]] = {}
    for item in items:
        probes.setdefault(item.scenario, {})[item.probe] = item.name
    given = np.full(len(table), np.nan)
    if "probe" in table or any(len(own) > 1 for own in probes.values()):
        given = table.numbers("probe", allow_empty=True)
    names = []
    for row, scenario in enumerate(_among(table, "scenario", list(probes))):
        own = probes[scenario]
        probe = next(iter(own)) if np.isnan(given[row]) and len(own) == 1 else given[row]
        if probe not in own:
            listed = ", ".join(map(str, own))
            cause = (
                f'{table.quote(row, "probe")} is not a probe of "{scenario}", which has {listed}.'
            )
            raise table.error(row, "probe", cause)
        names.append(own[probe])
    return names


def _among(table: Table, column: str, known: Sequence[str]) -> list[str]:
    """A column of names as the study spells them. Case matters only where two names need it."""
    text = list(table.text(column))
    spelling = {}
    for name in dict.fromkeys(text):
        seen = as_seen(name).casefold()
        matches = [name] if name in known else [k for k in known if as_seen(k).casefold() == seen]
        if len(matches) != 1:
            row = text.index(name)
            cause = f"{table.quote(row, column)} is not a {column} of this study."
            raise table.error(row, column, cause + did_you_mean(name, known))
        spelling[name] = matches[0]
    return [spelling[name] for name in text]
