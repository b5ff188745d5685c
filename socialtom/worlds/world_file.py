"""Finding a world file, reading it, and changing its keys from outside."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from socialtom.errors import InputError, did_you_mean
from socialtom.files.settings import check, read_toml
from socialtom.theory.utility import BUILT_IN, LINEAR, Utility
from socialtom.worlds.utility import read_utility
from socialtom.worlds.world import World

WorldLike: TypeAlias = str | Path | World | Mapping[str, Any]

# A wheel carries the worlds inside the package; a checkout keeps them at its top.
_PACKAGED = Path(__file__).parent / "bundled"
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "worlds"
BUNDLED = {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def bundled_worlds() -> pd.DataFrame:
    """The worlds that come with the package.

    Returns
    -------
    DataFrame
        The columns `world`, `description` and `file`.

    Example
    -------
    >>> "village" in bundled_worlds()["world"].tolist()
    True
    """
    return pd.DataFrame(
        {"world": name, "description": read_toml(path)["description"], "file": str(path)}
        for name, path in BUNDLED.items()
    )


def load_world(
    source: WorldLike,
    *,
    seed: int | None = None,
    agents: int | None = None,
    steps: int | None = None,
    set: Mapping[str, Any] | None = None,
) -> World:
    """Read and check a world.

    Parameters
    ----------
    source
        A bundled name, a TOML file, a dict of the same keys, or a `World`. In a dict, `utility`
        can be a `Utility`, `encounters` can hold `Encounter`s by name, and `network.edges` can be
        a DataFrame or a networkx graph.
    seed, agents, steps
        In place of the world's own.
    set
        Changes to any key, by its dotted path. Entries of a list count from 1.

    Returns
    -------
    World
        Any utility file and edge list are read into it, so it stands alone.

    Example
    -------
    >>> load_world("village", set={"witnesses.watched": 0.5}).witnesses.watched
    0.5
    """
    given, label, folder = _contents(source)
    if not isinstance(set, Mapping | None):
        raise InputError(f'set: give a dict, such as {{"witnesses.watched": 0.5}}; got {set!r}.')
    if isinstance(utility := given.get("utility"), str) and utility not in BUILT_IN:
        given["utility"] = folder / utility
    changes = {"seed": seed, "agents": agents, "steps": steps}
    for key, value in (
        dict(set or {}) | {k: v for k, v in changes.items() if v is not None}
    ).items():
        if str(key).startswith("utility.") and not isinstance(given.get("utility"), dict):
            given["utility"] = _keys_of(read_utility(given.get("utility", LINEAR)))
        _assign(given, str(key), value, label)
        if key in ("network", "network.edges"):
            folder = Path()  # a path that is typed starts from where it is typed
    network = given.get("network")
    if isinstance(network, Mapping) and "edges" in network:
        given["network"] = _with_ties(dict(network), folder, label)
    return check(World, given, label)


def _contents(source: WorldLike) -> tuple[dict[str, Any], str, Path]:
    """The world's keys, its name in messages, and the folder that its paths start from."""
    if isinstance(source, World):
        given = source.model_dump(mode="json", exclude_defaults=True)
        if source.utility != LINEAR:  # which brings defaults of its own
            given |= {"utility": source.utility, "grids": source.grids.model_dump()}
        return given | {"encounters": dict(source.encounters)}, source.name, Path()
    if isinstance(source, Mapping):
        return _copied(source), str(source.get("name", "world")), Path()
    if not isinstance(source, str | Path):
        raise InputError(f"Give a world's name, its file or a dict; got {source!r:.60}.")
    path = BUNDLED.get(source, Path(source)) if isinstance(source, str) else source
    if not path.exists():
        hint = did_you_mean(path.stem, BUNDLED)
        raise InputError(f"{source}: is neither a file nor a bundled world.{hint}")
    return {"name": path.stem} | read_toml(path), str(source), path.parent


def _copied(given: Any) -> Any:
    """Tables and lists are copied, since `set` changes them. Python objects are shared."""
    if isinstance(given, Mapping):
        return {key: _copied(value) for key, value in given.items()}
    return [_copied(value) for value in given] if isinstance(given, list) else given


def _keys_of(utility: Utility) -> dict[str, Any]:
    keys = utility.as_written()
    return keys | {"formula": utility.formula} if callable(utility.formula) else keys


def _assign(given: dict[str, Any], key: str, value: Any, label: str) -> None:
    """Set a dotted key. Entries of a list count from 1."""
    table: Any = given
    parts = key.split(".")
    for depth, part in enumerate(parts):
        place: Any = part
        within = ".".join(parts[:depth])
        if isinstance(table, list):
            if not (part.isdecimal() and 1 <= int(part) <= len(table)):
                raise InputError(f"{label}: {key}: {within} has entries 1 to {len(table)}.")
            place = int(part) - 1
        elif not isinstance(table, dict):
            raise InputError(f"{label}: {key}: {within} is {table!r}, and has no keys.")
        elif depth == 1 and within in ("groups", "named") and len(parts) > 2 and part not in table:
            # A slip here would otherwise add a group without a word.
            raise InputError(f'{label}: {key}: there is no "{part}".{did_you_mean(part, table)}')
        if depth == len(parts) - 1:
            table[place] = _copied(value)
        else:
            table = table[place] if isinstance(table, list) else table.setdefault(place, {})


def _node_groups(graph: Any, attribute: str, label: str) -> dict[str, str]:
    """The value of a node attribute, for each node that has one and has a tie."""
    nodes = dict(graph.nodes(data=True))
    groups = {
        str(node): str(given[attribute])
        for node, given in nodes.items()
        if attribute in given and graph.degree(node)
    }
    if not groups:
        hint = did_you_mean(attribute, {str(key) for given in nodes.values() for key in given})
        raise InputError(f'{label}: network.groups: no node has the attribute "{attribute}".{hint}')
    return groups


def _with_ties(network: dict[str, Any], folder: Path, label: str) -> dict[str, Any]:
    import networkx as nx

    from socialtom.worlds.edges import read_edges

    edges, relation, columns = (network.pop(key, None) for key in ("edges", "relation", "columns"))
    if not isinstance(edges, str | Path | pd.DataFrame | nx.Graph):
        raise InputError(f"{label}: network.edges: give the path of an edge list; got {edges!r}.")
    if not isinstance(columns, Mapping | None):
        raise InputError(f'{label}: network.columns: give a table, such as {{ source = "From" }}.')
    if isinstance(attribute := network.get("groups"), str):
        if not isinstance(edges, nx.Graph):
            raise InputError(f"{label}: network.groups: only a networkx graph has node attributes.")
        network["groups"] = _node_groups(edges, attribute, label)
    source = folder / edges if isinstance(edges, str | Path) else edges
    table = read_edges(source, relation=relation and str(relation), columns=columns)
    return network | {"ties": list(table.itertuples(index=False, name=None))}
