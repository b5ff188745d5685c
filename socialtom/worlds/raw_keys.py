"""A world's keys before its tables are read: those that its utility allows, and some defaults."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from socialtom.errors import InputError, did_you_mean
from socialtom.files.settings import check_keys
from socialtom.logs.besides import BESIDES, OF_GAMES
from socialtom.logs.log import SCHEMA
from socialtom.logs.several import FURTHER
from socialtom.theory.recalled import RECALLED
from socialtom.theory.utility import LINEAR, OF_CHOICE, PAYOFFS, Utility
from socialtom.worlds.encounters import Menu, MenuOption
from socialtom.worlds.minds import Group, Named
from socialtom.worlds.utility import other_columns, read_utility

# A parameter could not be told from any of these.
_KEYS_OF_A_GROUP = {"share", "group", "toward", "strategy"}
_COLUMNS_OF_TRUTH = {"agent", "payoff", "step", "actor", "partner", "first_step", "last_step"}


def prepared(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keys with their utility read, and with the defaults that depend on other keys."""
    try:
        utility = read_utility(given.get("utility", LINEAR))
    except InputError as error:
        raise ValueError(f"utility: {str(error).removeprefix('utility: ')}") from None
    _check_minds(utility, given)
    _check_columns(utility, given)
    keys = {**given, "utility": utility}
    rho, beta = utility.parameters.get("rho"), utility.parameters.get("beta")
    if beta and beta.fixed is not None:
        keys.setdefault("beta", beta.fixed)
    if rho and rho.fixed is None and utility != LINEAR:
        low, high = rho.range
        _set_default(keys, "grids", "rho", f"{low!r}:{high!r}:{21 if high - low <= 2 else 41}")
    if _pays_several(given.get("menus")):
        _set_default(keys, "reputation", "judge", "character")
    return keys


def _set_default(keys: dict[str, Any], table: str, key: str, value: Any) -> None:
    if isinstance(given := keys.get(table, {}), Mapping):
        keys[table] = {key: value, **given}


def _pays_several(menus: Any) -> bool:
    if isinstance(menus, Mapping):
        with suppress(ValueError):  # a faulty menu is refused in its own place
            return any(Menu.model_validate(menu).n_partners > 1 for menu in menus.values())
    return False


def _check_minds(utility: Utility, given: Mapping[str, Any]) -> None:
    """A group or a named agent may have its table's own keys, and one for each parameter."""
    for name in utility.parameters.keys() & (_KEYS_OF_A_GROUP | _COLUMNS_OF_TRUTH):
        raise ValueError(f'utility: in a world, no parameter can be called "{name}".')
    for key, table in (("groups", Group), ("named", Named)):
        known = [*table.model_fields, *OF_CHOICE, *utility.parameters]
        for name, mind in _tables_within(given.get(key)):
            check_keys(mind, known, f"{key}.{name}: ")


def _tables_within(given: Any) -> list[tuple[Any, Mapping[str, Any]]]:
    """The tables within a table or a list, by key or from 1. The rest is left to pydantic."""
    entries = enumerate(given, 1) if isinstance(given, list | tuple) else ()
    found = given.items() if isinstance(given, Mapping) else entries
    return [(key, table) for key, table in found if isinstance(table, Mapping)]


def _check_columns(utility: Utility, given: Mapping[str, Any]) -> None:
    """Menus must give each column of the formula, and no other."""
    columns = [name for name in other_columns(utility) if name not in RECALLED]
    of_games = OF_GAMES.names if given.get("games") else ()
    for name in {
        *SCHEMA.names,
        *FURTHER.names,
        *BESIDES.names,
        *of_games,
        "seen",
        "partners",
    }.intersection(columns):
        raise ValueError(f'utility: in a world, no column of the options can be called "{name}".')
    known, offered = [*MenuOption.model_fields, *other_columns(utility)], set()
    for name, menu in _tables_within(given.get("menus")):
        for number, option in _tables_within(menu.get("options")):
            offered |= set(option)
            check_keys(option, known, f"menus.{name}.options[{number}]: ")
    for name in columns if (offered or of_games) and not given.get("encounters") else ():
        if name not in offered:
            hint = did_you_mean(name, [*PAYOFFS, *utility.parameters, *RECALLED])
            raise ValueError(
                f'utility: formula: "{name}" is neither a parameter nor a key of any option.{hint}'
            )
