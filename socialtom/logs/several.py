"""Choices that pay several partners: a row of a log holds the first, and two columns the rest."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.arrays import Ints
from socialtom.files.cells import lists

MAX_PARTNERS = 100  # of one choice
FURTHER = pa.schema(
    [
        ("further_partners", pa.list_(pa.string())),  # null or empty if there is only `partner`
        ("further_payoffs", pa.list_(pa.float64())),  # each one's for every option, end to end
    ]
)


def pays_several(schema: pa.Schema) -> bool:
    """Whether a table with these columns may have choices with more than one partner."""
    return FURTHER.names[0] in schema.names


def partner_counts(table: pa.Table) -> Ints:
    """How many partners each row of a log has."""
    if not pays_several(table.schema):
        return np.ones(len(table), np.int64)
    return pc.list_value_length(table[FURTHER.names[0]]).fill_null(0).to_numpy().astype(int) + 1


def by_partner(table: pa.Table) -> pa.Table:
    """The rows of a log, each repeated for each of its partners as if that were the only one."""
    if not pays_several(table.schema):
        return table
    counts = partner_counts(table)
    row = np.repeat(np.arange(len(table)), counts)
    is_further = np.diff(row, prepend=-1) == 0
    source = np.where(is_further, len(table) + is_further.cumsum() - 1, row)
    names, flat = (table[name].combine_chunks().flatten() for name in FURTHER.names)
    n_options = pc.list_value_length(table["actor_payoff"]).to_numpy()[row[is_further]]
    payoffs = lists(n_options, flat)
    each = table.drop_columns(FURTHER.names).take(row)
    for name, further in ("partner", names), ("partner_payoff", payoffs):
        both = pa.concat_arrays([table[name].combine_chunks(), further.cast(table[name].type)])
        each = each.set_column(each.schema.get_field_index(name), name, both.take(source))
    return each


def with_further(table: pa.Table) -> pa.Table:
    """`table` with the columns of `FURTHER`, empty if it had none."""
    for column in () if pays_several(table.schema) else FURTHER:
        table = table.append_column(column, pa.nulls(len(table), column.type))
    return table
