"""The network as GraphML, written a column at a time: networkx takes longer than the inference."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_IN_ATTRIBUTES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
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
    agents, actors, partners = map(_texts, (nodes["agent"], edges["actor"], edges["partner"]))
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.writelines(
            f'<key id="{kind}_{name}" for="{kind}" attr.name="{name}" attr.type="{type_}"/>\n'
            for kind, name, type_ in keys
        )
        file.write('<graph edgedefault="directed">\n')
        file.write(f'<data key="graph_observer">{_text(observer)}</data>\n')
        file.writelines(
            f'<node id="{agent}">{"".join(data)}</node>\n'
            for agent, *data in zip(agents, *_data("node", tables["node"]), strict=True)
        )
        rows = zip(actors, partners, *_data("edge", tables["edge"]), strict=True)
        file.writelines(
            f'<edge source="{actor}" target="{partner}">{"".join(data)}</edge>\n'
            for actor, partner, *data in rows
        )
        file.write("</graph>\n</graphml>\n")


def _data(kind: str, table: pd.DataFrame) -> Iterator[list[str]]:
    """For each column, each row's element."""
    for name, column in table.items():
        start, is_number = f'<data key="{kind}_{_text(name)}">', column.dtype.kind in "iuf"
        values = column.tolist() if is_number else _texts(column)
        rows = zip(values, column.notna().tolist(), strict=True)
        yield [f"{start}{value}</data>" if known else "" for value, known in rows]


def _texts(column: pd.Series) -> list[str]:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = [_text(value) for value in distinct.tolist()]
    return [texts[code] for code in codes.tolist()]


def _text(value: object) -> str:
    """With any character that XML cannot hold spelt out, as Python would."""
    return escape(_NOT_IN_XML.sub(lambda c: ascii(c[0])[1:-1], str(value)), _IN_ATTRIBUTES)
