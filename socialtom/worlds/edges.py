"""Signed edge lists: who is tied to whom, and how warmly."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from socialtom.errors import InputError
from socialtom.files.cells import text_of
from socialtom.files.headers import fold
from socialtom.files.names import checked_names
from socialtom.files.settings import require_among
from socialtom.files.tables import Source, Table, read_table

if TYPE_CHECKING:
    import networkx as nx


def read_edges(
    source: "Source | nx.Graph",
    *,
    relation: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """The columns `source`, `target` (names, as text) and `weight`, one row per directed tie.

    `relation` picks the rows of one relation from a list that has several. `columns` maps our
    names to the user's headers, or to a graph's edge attributes. An undirected graph, or a row
    whose `type` is "undirected", gives each tie in both directions. A graph whose edges have no
    attributes gives each the weight 1.
    """
    import networkx as nx

    called = None
    if isinstance(source, nx.Graph):
        source, called = _edge_list(source), ("graph", "edge")
    required = ["source", "target", "weight"]
    table = read_table(
        source,
        required,
        ["relation", "type"],
        columns=columns,
        near=[*required, "relation"],
        unheaded=required,
        called=called,
    )
    table = checked_names(table.where(_rows_of(table, relation)), "source", "target")
    edges = pd.DataFrame(
        {
            "source": table.text("source"),
            "target": table.text("target"),
            "weight": table.numbers("weight"),
        }
    )
    # A matrix turned into a list has its diagonal of zeros, and a row typed twice says nothing new.
    loops = (edges["source"] == edges["target"]).to_numpy()
    tied = edges["weight"].to_numpy() != 0
    table.refuse(loops & tied, "target", "{value} is also the source. A tie joins two agents.")
    back = edges[_undirected(table)].rename(columns={"source": "target", "target": "source"})
    edges = pd.concat([edges, back]).sort_index(kind="stable")
    edges = edges[edges["source"] != edges["target"]].drop_duplicates()
    for again in np.flatnonzero(edges.duplicated(["source", "target"]))[:1]:
        pair, row = edges[["source", "target"]], edges.index[again]
        first = (pair == pair.iloc[again]).all(axis=1).idxmax()
        raise table.error(
            row,
            "weight",
            f"the tie from {table.quote(row, 'source')} to {table.quote(row, 'target')} has "
            f"another weight on {table.place(first)}. Keep one.",
        )
    if edges.empty:
        raise InputError(f"{table.name}: has no tie between two agents.")
    table.warn()
    return edges.reset_index(drop=True)


def _undirected(table: Table) -> np.ndarray:
    """The rows that Gephi's column "Type" marks as ties in both directions."""
    if "type" not in table:
        return np.zeros(len(table), bool)
    kinds = text_of(table.cells("type")).dictionary_encode()
    both_ways = [fold(kind) in ("undirected", "mutual") for kind in kinds.dictionary.to_pylist()]
    return np.array(both_ways)[kinds.indices.to_numpy()]


def _edge_list(graph: "nx.Graph") -> pd.DataFrame:
    edges = list(graph.to_directed(as_view=True).edges(data=True))
    if not edges:
        raise InputError("graph: has no edges.")
    default = {} if any(attributes for *_, attributes in edges) else {"weight": 1}
    return pd.DataFrame(
        default | attributes | {"source": str(source), "target": str(target)}
        for source, target, attributes in edges
    )


def _rows_of(table: Table, relation: str | None) -> np.ndarray:
    if relation is None and "relation" not in table:
        return np.ones(len(table), bool)
    relations = table.text("relation", allow_empty=True)
    known = list(pd.unique(relations))
    if relation is None:
        if len(known) > 1:
            raise InputError(
                f"{table.name}: holds {len(known)} relations ({', '.join(known[:8])}). "
                f'Choose one, as in relation = "{known[0]}".'
            )
        return np.ones(len(table), bool)
    require_among(relation, known, f'{table.name}: has no relation "{relation}".')
    return relations == relation
