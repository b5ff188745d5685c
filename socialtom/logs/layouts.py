"""The two layouts of a choice log: one row per option (long), or one row per choice (wide)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.tables import Table

PAYOFFS = ("actor_payoff", "partner_payoff")
MAX_PAYOFF = 1e100  # so that squares and sums of payoffs stay finite
_GAP = r"[\W_]*"


@dataclass(frozen=True)
class Events:
    """How a table's rows make up events, and the options of each event."""

    names: pa.Array  # (n_events,)
    first_row: Ints  # (n_events,)
    of_row: Ints  # (n_rows,) the event that each row belongs to
    n_options: Ints  # (n_events,)
    payoffs: list[Floats]  # the actor's and the partner's, event after event
    chosen: Ints  # (n_events,) from 0


def read_long(table: Table) -> Events:
    """Events in order of first appearance. The rows of one event need not be adjacent."""
    encoded = table.strings("event").dictionary_encode()
    of_row = encoded.indices.to_numpy()
    payoffs = [_payoffs(table, column) for column in PAYOFFS]
    chosen = table.flags("chosen")
    order = np.argsort(of_row, kind="stable")
    n_options = np.bincount(of_row)
    starts = np.cumsum(n_options) - n_options
    position = np.arange(len(table)) - np.repeat(starts, n_options)
    return Events(
        names=encoded.dictionary,
        first_row=order[starts],
        of_row=of_row,
        n_options=n_options,
        payoffs=[values[order] for values in payoffs],
        chosen=np.add.reduceat(position * chosen[order], starts),
    )


def check_long(table: Table, events: Events) -> None:
    """Refuse an event with a single option, or without exactly one chosen."""
    table.refuse(
        events.n_options[events.of_row] < 2,
        "event",
        "event {value} has a single option. Give one row for each option, chosen or not.",
    )
    chosen = table.flags("chosen")
    n_chosen = np.bincount(events.of_row, chosen)
    for event in np.flatnonzero(n_chosen != 1)[:1]:
        name = table.quote(events.first_row[event], "event")
        rows = np.flatnonzero(chosen & (events.of_row == event))
        if not len(rows):
            cause = f"event {name} has no chosen option. Mark one, or drop the event."
            raise table.error(events.first_row[event], "chosen", cause)
        cause = f"event {name} has {len(rows)} chosen options; the first is on "
        raise table.error(rows[1], "chosen", f"{cause}{table.place(rows[0])}. Mark only one.")


def read_wide(table: Table, mapping: Mapping[str, str]) -> Events:
    """One event a row. `chosen` holds an option's label, as in the header "actor_payoff_LABEL".

    It is never read as a position, since nothing says whether positions count from 0 or from 1.
    An option whose two payoffs are both empty was not on offer.
    """
    own, other = (_option_headers(table, payoff, mapping) for payoff in PAYOFFS)
    labels = _paired_labels(table, own, other)
    encoded = table.strings("chosen").dictionary_encode()
    positions = {label: position for position, label in enumerate(labels)}
    known = [positions.get(_label(cell), -1) for cell in encoded.dictionary.to_pylist()]
    picked = np.array(known)[encoded.indices.to_numpy()]
    table.refuse(
        picked < 0,
        "chosen",
        f"{{value}} is not one of the options' labels ({', '.join(labels)}). Write the label as in "
        f'the header "{own[labels[0]]}", or relabel the options\' columns to match.',
    )
    for position, label in enumerate(labels):
        is_word = len(label) > 1 and not label.isdecimal()
        if (
            is_word
            and len(labels) > 2
            and position not in picked
            and own[label] not in mapping.values()
        ):
            raise InputError(
                f'{table.name}: "{label}" is never chosen, so "{own[label]}" may not be an option. '
                f"If it is, map every option, as in actor_payoff_{label}={own[label]}. "
                "If not, rename or drop its columns."
            )

    offered = np.column_stack([~(table.blank(own[k]) & table.blank(other[k])) for k in labels])
    payoffs = []
    for headers in (own, other):
        values = np.column_stack([_payoffs(table, headers[k], allow_empty=True) for k in labels])
        for label, bad in zip(labels, (offered & np.isnan(values)).T, strict=True):
            table.refuse(bad, headers[label], "the payoff is empty or not a number: {value}.")
        payoffs.append(values[offered])
    rows = np.arange(len(table))
    table.refuse(~offered[rows, picked], "chosen", "option {value} has no payoffs in this row.")
    table.refuse(offered.sum(axis=1) < 2, "chosen", "{value} is the single option in this row.")
    chosen = offered.cumsum(axis=1)[rows, picked] - 1
    return Events(_wide_names(table), rows, rows, offered.sum(axis=1), payoffs, chosen)


def _wide_names(table: Table) -> pa.Array:
    if "event" not in table:
        return pa.array(np.arange(len(table)) + 1).cast(pa.string())
    names = table.strings("event")
    codes = names.dictionary_encode().indices.to_numpy()
    table.refuse(
        np.append(False, codes[1:] <= np.maximum.accumulate(codes)[:-1]),
        "event",
        "event {value} already has a row. Give each choice its own name, or drop the column.",
    )
    return names


def _payoffs(table: Table, column: str, allow_empty: bool = False) -> Floats:
    values = table.numbers(column, allow_empty=allow_empty)
    table.refuse(np.abs(values) > MAX_PAYOFF, column, f"{{value}} is beyond ±{MAX_PAYOFF:g}.")
    return values


def _label(text: str) -> str:
    """What "Option 1", "1" and "1.0" have in common."""
    text = re.sub(r"^option[\s_]*(?=.)", "", text.casefold())
    return re.sub(r"[\s_]+", "_", re.sub(r"^(\d+)[.,]0+$", r"\1", text))


def _pattern(words: str) -> str:
    return _GAP.join(re.findall(r"[^\W_]+", words))


def _option_headers(table: Table, payoff: str, mapping: Mapping[str, str]) -> dict[str, str]:
    """The header that holds `payoff` for each option's label."""
    one_by_one = {
        _label(name.removeprefix(f"{payoff}_")): header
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
            if match := pattern.fullmatch(header):
                earlier = found.setdefault(_label(match[1]), header)
                if earlier != header:
                    raise InputError(
                        f'{table.name}: "{earlier}" and "{header}" are the same payoff. Keep one.'
                    )
    if not found:
        raise table.missing(
            mapping.get(payoff, payoff),
            f"A log needs {payoff} with one row per option, or {payoff}_1, {payoff}_2, ... with "
            f"one row per choice. Map other headers as {payoff}=HEADER or {payoff}=HEADER_*.",
        )
    return found


def _paired_labels(table: Table, own: dict[str, str], other: dict[str, str]) -> list[str]:
    for label in sorted(own.keys() ^ other.keys()):
        header, absent = (own[label], PAYOFFS[1]) if label in own else (other[label], PAYOFFS[0])
        raise table.missing(f"{absent}_{label}", f'It is needed to go with "{header}".')
    return sorted(own, key=lambda label: (len(label) if label.isdecimal() else np.inf, label))
