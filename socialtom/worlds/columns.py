"""The keys that a world's utility brings to its menus, checked before the tables are read."""

from collections.abc import Mapping
from typing import Any

from socialtom.errors import did_you_mean
from socialtom.logs.log import SCHEMA
from socialtom.logs.several import FURTHER
from socialtom.theory.utility import PAYOFFS, Utility
from socialtom.worlds.encounters import MenuOption
from socialtom.worlds.utility import other_columns


def tables_within(given: Any) -> list[tuple[Any, Mapping[str, Any]]]:
    """The tables within a table or a list, by key or from 1. The rest is left to pydantic."""
    entries = enumerate(given, 1) if isinstance(given, list | tuple) else ()
    found = given.items() if isinstance(given, Mapping) else entries
    return [(key, table) for key, table in found if isinstance(table, Mapping)]


def check_columns(utility: Utility, given: Mapping[str, Any]) -> None:
    """Menus must give each column of the formula, and no other."""
    columns = other_columns(utility)
    for name in {*SCHEMA.names, *FURTHER.names, "seen", "partners"}.intersection(columns):
        raise ValueError(f'utility: in a world, no column of the options can be called "{name}".')
    known, offered = [*MenuOption.model_fields, *columns], set()
    for name, menu in tables_within(given.get("menus")):
        for number, option in tables_within(menu.get("options")):
            offered |= set(option)
            for key in option:
                if key not in known:
                    hint = did_you_mean(str(key), known)
                    raise ValueError(f'menus.{name}.options[{number}]: unknown key "{key}".{hint}')
    for name in columns if offered and not given.get("encounters") else ():
        if name not in offered:
            hint = did_you_mean(name, [*PAYOFFS, *utility.parameters])
            raise ValueError(
                f'utility: formula: "{name}" is neither a parameter nor a key of any option.{hint}'
            )
