"""The two layouts of a choice log: one row per option (long), or one row per choice (wide)."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.files import cells
from socialtom.files.headers import fold, without_owner
from socialtom.files.tables import MISSING, NO, Table
from socialtom.logs.events import MAX_PAYOFF, NO_CHOICE, Events, event_codes, label_of, skipping
from socialtom.logs.log import NAME_LISTS, PAYOFFS, SEEN

# The columns that say who, when and before whom, in every layout.
CONTEXT = ("event", "actor", "partner", "step", SEEN, *NAME_LISTS, "chances")
_GAP = r"[\W_]*"

# For each option's label, the headers of the actor's and the partner's payoff.
Options = dict[str, tuple[str, str]]


def is_for_options(name: str, header: object) -> bool:
    """Whether an entry of a column mapping is one that only the wide layout has."""
    is_labelled = name.startswith(tuple(f"{payoff}_" for payoff in PAYOFFS))
    return is_labelled or (name in PAYOFFS and "*" in str(header))


def is_long(table: Table) -> bool:
    """Whether the table has a row for each option.

    A wide table can also have a column for the payoff that came about, and a long one for totals.
    """
    held = [payoff in table for payoff in PAYOFFS]
    own, other = (_option_headers(table, payoff, {}) for payoff in PAYOFFS)
    if not any(held) or len(own.keys() & other.keys()) < 2:
        return any(held)
    return all(held) and "event" in table and 2 * (event_codes(table).max() + 1) <= len(table)


def long_choices(table: Table) -> Table:
    """Without the events in which `chosen` is missing from every row."""
    absent = table.absent("chosen")
    if not absent.any():
        return table
    codes = event_codes(table)
    return skipping(table, (np.bincount(codes, ~absent) == 0)[codes], NO_CHOICE)


def read_long(table: Table, menus: bool, of_row: Ints, same: Sequence[str] = ()) -> Events:
    """Events in order of first appearance. The rows of one event need not be adjacent.

    They must agree on the columns `same`. An event needs several options, and exactly one chosen.
    """
    payoffs = [payoffs_in(table, column) for column in PAYOFFS]
    chosen = np.zeros(len(table), bool) if menus else marked(table)
    order = np.argsort(of_row, kind="stable")
    n_options = np.bincount(of_row)
    starts = np.cumsum(n_options) - n_options
    position = np.arange(len(table)) - np.repeat(starts, n_options)
    events = Events(
        first_row=order[starts],
        of_row=of_row,
        option_rows=order,
        n_options=n_options,
        payoffs=[values[order] for values in payoffs],
        chosen=np.add.reduceat(position * chosen[order], starts),
        columns=frozenset(table.positions(*PAYOFFS, "chosen")),
    )
    for role in same:
        events.agreed(table, role, table.strings(role))
    table.refuse(
        n_options[of_row] < 2,
        "event",
        "event {value} has a single option. Give one row for each option, chosen or not.",
    )
    for event in () if menus else np.flatnonzero(np.bincount(of_row, chosen) != 1)[:1]:
        name = table.quote(events.first_row[event], "event")
        rows = np.flatnonzero(chosen & (of_row == event))
        if not len(rows):
            cause = f"event {name} has no chosen option. Mark one, or if the trial was missed, "
            raise table.error(events.first_row[event], "chosen", f"{cause}leave its cells empty.")
        cause = f"event {name} has {len(rows)} chosen options; the first is on "
        raise table.error(rows[1], "chosen", f"{cause}{table.place(rows[0])}. Mark only one.")
    return events


def marked(table: Table) -> Bools:
    return table.flags("chosen", no=(*NO, *MISSING))


def wide_options(table: Table, mapping: Mapping[str, str]) -> Options:
    """The options of a wide table, in the order of their labels."""
    own, other = (_option_headers(table, payoff, mapping) for payoff in PAYOFFS)
    for payoff, found in zip(PAYOFFS, (own, other), strict=True):
        if not found:
            raise table.missing(
                mapping.get(payoff, payoff),
                f"A log needs {payoff} with one row per option, or {payoff}_1, {payoff}_2, ... "
                f"with one row per choice. Map other headers as {payoff}=HEADER or "
                f"{payoff}=HEADER_*. If the options are not in the table, give a game file.",
            )
    paired = own.keys() & other.keys()
    named = _labels_chosen(table)
    for label in sorted(own.keys() ^ other.keys()):
        header, absent = (own[label], PAYOFFS[1]) if label in own else (other[label], PAYOFFS[0])
        # Otherwise it is another column, such as actor_payoff_total.
        if len(paired) < 2 or label in named or not _is_word(label) or header in mapping.values():
            raise table.missing(f"{absent}_{label}", f'It is needed to go with "{header}".')
    labels = sorted(paired, key=lambda label: (len(label) if label.isdecimal() else np.inf, label))
    for label in labels if len(labels) > 2 and named else []:
        if _is_word(label) and label not in named and own[label] not in mapping.values():
            raise InputError(
                f'{table.name}: "{label}" is never chosen, so "{own[label]}" may not be an option. '
                f"If it is, map every option, as in actor_payoff_{label}={own[label]}. "
                "If not, rename or drop its columns."
            )
    return {label: (own[label], other[label]) for label in labels}


def _labels_chosen(table: Table) -> set[str]:
    if "chosen" not in table:
        return set()
    return set(map(label_of, cells.text_of(table.cells("chosen")).unique().to_pylist()))


def _is_word(label: str) -> bool:
    return len(label) > 1 and not label.isdecimal()


def wide_choices(table: Table, options: Options, menus: bool) -> Table:
    """Without the rows that record no choice."""
    idle = np.zeros(len(table), bool)
    if not menus:
        idle = table.absent("chosen") & (_picked(table, list(options)) < 0)
    if table.sheet.program == "jsPsych":  # its instructions and surveys have responses too
        idle |= ~_offered(table, options).any(axis=1)
    return skipping(table, idle, NO_CHOICE)


def read_wide(table: Table, options: Options, menus: bool) -> Events:
    """One event a row. `chosen` holds an option's label, as in the header "actor_payoff_LABEL".

    It is never read as a position, since nothing says whether positions count from 0 or from 1.
    An option whose two payoffs are both missing was not on offer.
    """
    labels, rows, offered = list(options), np.arange(len(table)), _offered(table, options)
    example = options[labels[0]][0]
    picked = offered.argmax(axis=1) if menus else _picked(table, labels)
    table.refuse(
        picked < 0,
        "chosen",
        f"{{value}} is not one of the options' labels ({', '.join(labels)}). Write the label as in "
        f'the header "{example}", or relabel the options\' columns to match.',
    )
    payoffs = []
    for headers in zip(*options.values(), strict=True):
        values = np.column_stack([payoffs_in(table, each, allow_empty=True) for each in headers])
        for header, bad in zip(headers, (offered & np.isnan(values)).T, strict=True):
            table.refuse(bad, header, "the payoff is empty or not a number: {value}.")
        payoffs.append(values[offered])
    n_options = offered.sum(axis=1)
    if menus:
        table.refuse(n_options < 2, example, "this row has fewer than two options.")
    table.refuse(~offered[rows, picked], "chosen", "option {value} has no payoffs in this row.")
    table.refuse(n_options < 2, "chosen", "{value} is the single option in this row.")
    used = table.positions("chosen", *(header for pair in options.values() for header in pair))
    option_rows, option = np.nonzero(offered)
    features = {}
    for name, positions in _by_option(table, labels, used).items():
        stacked = cells.concatenate([table.sheet.cells[position] for position in positions])
        features[name] = stacked.take(option * len(table) + option_rows)
        used.update(positions)
    chosen = offered.cumsum(axis=1)[rows, picked] - 1
    return Events(rows, rows, option_rows, n_options, payoffs, chosen, frozenset(used), features)


def _offered(table: Table, options: Options) -> Bools:
    return np.column_stack([~(table.absent(a) & table.absent(b)) for a, b in options.values()])


def _picked(table: Table, labels: Sequence[str]) -> Ints:
    """Which of `labels` each row chose, or -1."""
    positions = {label: position for position, label in enumerate(labels)}
    picked = np.full(len(table), -1)
    column = table.cells("chosen")
    # A Stata value has a number as well as a label, and a spreadsheet may write 2 as 2E+00.
    for reading in (column, pa.array(table.numbers_if_any("chosen"))):
        encoded = cells.text_of(reading).dictionary_encode()
        known = [positions.get(label_of(cell), -1) for cell in encoded.dictionary.to_pylist()]
        picked = np.where(picked < 0, np.array(known)[encoded.indices.to_numpy()], picked)
    return picked


def _by_option(table: Table, labels: Sequence[str], used: set[int]) -> dict[str, list[int]]:
    """Columns such as effort_1 and effort_2, which have one for each option and no more."""
    stems: dict[str, tuple[str, dict[str, int]]] = {}
    for position, header in enumerate(table.sheet.header):
        for label in labels if position not in used else []:
            word = _pattern(label)
            # A letter must be set apart, or "data" would be the "dat" of option a.
            gap = _GAP if label.isdecimal() else r"(?:[\W_]+|(?-i:(?<=[a-z])(?=[A-Z])))"
            after = rf"(.*?[^\W_]){gap}(?<!\d)(?:option{_GAP})?{word}"
            before = rf"(?:option{_GAP})?{word}(?!\d){gap}([^\W_].*)"
            for pattern in (after, before):
                if match := re.fullmatch(pattern, without_owner(header), re.IGNORECASE):
                    stems.setdefault(fold(match[1]), (match[1], {}))[1].setdefault(label, position)
    # The questions Q1, Q2 and Q3 are not those of two options.
    numbered = [
        re.sub(r"\d+$", "", fold(without_owner(header)))
        for header in table.sheet.header
        if header[-1:].isdecimal()
    ]
    return {
        name: [found[label] for label in labels]
        for stem, (name, found) in stems.items()
        if len(found) == len(labels) >= numbered.count(stem)
    }


def payoffs_in(table: Table, column: str, allow_empty: bool = False) -> Floats:
    values = table.numbers(column, allow_empty=allow_empty)
    table.refuse(np.abs(values) > MAX_PAYOFF, column, f"{{value}} is beyond ±{MAX_PAYOFF:g}.")
    return values


def _pattern(words: str) -> str:
    return _GAP.join(re.findall(r"[^\W_]+", words))


def _option_headers(table: Table, payoff: str, mapping: Mapping[str, str]) -> dict[str, str]:
    """The header that holds `payoff` for each option's label."""
    one_by_one = {
        label_of(name.removeprefix(f"{payoff}_")): header
        for name, header in mapping.items()
        if name.startswith(f"{payoff}_")
    }
    if one_by_one:
        table.require(*one_by_one.values())
        return one_by_one
    templates = [mapping[payoff]] if payoff in mapping else [f"{payoff}*", f"*{payoff}"]
    found: dict[str, str] = {}
    for template in templates:
        before, _, after = map(_pattern, template.partition("*"))
        pattern = re.compile(f"{before}{_GAP}([^\\W_].*?){_GAP}{after}{_GAP}", re.IGNORECASE)
        for header in table.header:
            if match := pattern.fullmatch(without_owner(header)) or pattern.fullmatch(header):
                earlier = found.setdefault(label_of(match[1]), header)
                if earlier != header and payoff not in table:
                    raise InputError(
                        f'{table.name}: "{earlier}" and "{header}" are the same payoff. Keep one.'
                    )
    return found
