"""Studies with two actors or with lasting characters: whom a measure is about, and their cues."""

from collections.abc import Mapping, Sequence

import pandas as pd

from socialtom.errors import InputError
from socialtom.files.settings import require_among
from socialtom.scenes.characters import Cast
from socialtom.scenes.cues import Cues
from socialtom.scenes.trajectory import Trajectory

SECOND, PREFER = "second:", "prefer"


def compared(asks: str) -> tuple[str, ...]:
    """The characters in "prefer:Ann,Ben"; none for any other measure."""
    key, _, names = asks.partition(":")
    return tuple(name.strip() for name in names.split(",")) if key == PREFER and names else ()


def check_compared(asks: str, casts: Sequence[Cast], place: str) -> None:
    names, known = compared(asks), dict.fromkeys(name for cast in casts for name in cast.values())
    if not len(set(names)) == len(names) == 2:
        raise InputError(f'{place}: name two characters, as in "prefer:Ann,Ben".')
    for name in names:
        require_among(name, known, f'{place}: no scenario has the character "{name}".')


def by_role(seen: Trajectory) -> dict[str, Trajectory]:
    """`seen` with each of its actors in the first place."""
    return {"actor": seen} | ({"second": seen.swapped()} if seen.scene.has_second else {})


def cues_about(
    asks: str, cues: Cues, trajectories: Mapping[str, Trajectory], casts: Mapping[str, Cast]
) -> dict[str, pd.DataFrame]:
    """By scenario and step, the cues of whom a measure is about; for a preference, a difference.

    A baseline remembers characters too: it is given the sum of their earlier scenarios' last cues.
    """
    earlier: dict[str, pd.Series] = {}
    tables = {}
    for scenario, seen in trajectories.items():
        cast = casts.get(scenario, {})
        now = {role: cues(view) for role, view in by_role(seen).items()}
        roles = {name: role for role, name in cast.items()}
        if names := compared(asks):
            sides = [(roles.get(name), name) for name in names]
        else:
            about = ("actor", "second") if asks == PREFER else ("actor",)
            about = ("second",) if asks.startswith(SECOND) else about
            sides = [(role, cast.get(role, "")) for role in about]
        table = pd.DataFrame(index=now["actor"].index)
        for sign, (role, name) in zip((1, -1), sides, strict=False):
            own = now.get(role or "", table[[]])
            own = own.assign(**earlier[name].add_prefix("earlier ")) if name in earlier else own
            table = table.add(sign * own, fill_value=0.0) if len(table.columns) else sign * own
        tables[scenario] = table if len(table.columns) else 0 * now["actor"]
        for name, role in roles.items():
            last = now[role].iloc[-1]
            earlier[name] = last.add(earlier[name], fill_value=0.0) if name in earlier else last
    return tables
