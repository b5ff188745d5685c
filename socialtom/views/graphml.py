"""The network as GraphML, written a column at a time: networkx takes longer than the inference."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_IN_ATTRIBUTES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_ROWS_AT_ONCE = 10_000
_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def write_graphml(nodes: pd.DataFrame, edges: pd.DataFrame, observer: str, path: Path) -> None:
    """`nodes` has `agent`, and `edges` has `actor` and `partner`. Other columns become attributes.

    A missing value is left out, since GraphML has no way to write one.
    """
    tables = {"node": nodes.drop(columns="agent"), "edge": edges.drop(columns=["actor", "partner"])}
    tables = {kind: table.dropna(axis=1, how="all") for kind, table in tables.items()}
    keys = [("graph", "observer", "string")] + [
        (kind, _text(name), _TYPES.get(column.dtype.kind, "string"))
        for kind, table in tables.items()
        for name, column in table.items()
    ]
    opening = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *(
            f'<key id="{kind}_{name}" for="{kind}" attr.name="{name}" attr.type="{type_}"/>'
            for kind, name, type_ in keys
        ),
        '<graph edgedefault="directed">',
        f'<data key="graph_observer">{_text(observer)}</data>\n',
    ]
    agents, actors, partners = map(_texts, (nodes["agent"], edges["actor"], edges["partner"]))
    with path.open("wb") as file:
        file.write("\n".join(opening).encode())
        file.writelines(_elements("node", {"id": agents}, tables["node"]))
        file.writelines(_elements("edge", {"source": actors, "target": partners}, tables["edge"]))
        file.write(b"</graph>\n</graphml>\n")


def _elements(kind: str, ends: dict[str, pa.Array], table: pd.DataFrame) -> Iterator[pa.Buffer]:
    """A line for each row, with its `ends` as attributes and its cells as data."""
    for first in range(0, len(table), _ROWS_AT_ONCE):
        rows, parts = slice(first, first + _ROWS_AT_ONCE), [f"<{kind}"]
        for name, texts in ends.items():
            parts += [f' {name}="', texts[rows], '"']
        parts.append(">")
        for column, cells in table.iloc[rows].items():
            start = f'<data key="{kind}_{_text(column)}">'
            parts.append(pc.binary_join_element_wise(start, _texts(cells), "</data>", ""))
        lines = pc.binary_join_element_wise(*parts, f"</{kind}>\n", "", null_handling="skip")
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()


def _texts(column: pd.Series) -> pa.Array:
    """Null where a value is missing."""
    if column.dtype.kind in "iuf":
        return pa.array(column).cast(pa.string())
    codes, distinct = pd.factorize(column)
    texts = pa.array(map(_text, distinct.tolist()), pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))


def _text(value: object) -> str:
    """With any character that XML cannot hold spelt out, as Python would."""
    return escape(_NOT_IN_XML.sub(lambda c: ascii(c[0])[1:-1], str(value)), _IN_ATTRIBUTES)
