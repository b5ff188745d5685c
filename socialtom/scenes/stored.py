"""A game's tables as plain arrays, so that a fit can keep them without any code."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from socialtom.files.settings import check
from socialtom.games.joint import Tables, Transitions
from socialtom.games.minds import Minds
from socialtom.scenes.scene import Scene
from socialtom.scenes.tables import tabulate

_OF_TRANSITIONS = ("states", "entry_start", "action", "successor", "probability")
_OF_TABLES = ("actor_reward", "partner_reward", "arrived", "over")
_SETTINGS = ("discount", "partner_beta", "partner_plans")


def written_tables(tables: Tables) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A record for JSON, and arrays. A scene is compiled again, so it needs only its settings."""
    arrays = {} if tables.partner_policy is None else {"partner_policy": tables.partner_policy}
    if isinstance(tables.game, Scene):
        return {"scene": tables.game.model_dump(mode="json", exclude_unset=True)}, arrays
    transitions = tables.transitions
    arrays |= {name: getattr(transitions, name) for name in _OF_TRANSITIONS}
    arrays |= {name: getattr(tables, name) for name in _OF_TABLES}
    record = {name: getattr(tables, name) for name in _SETTINGS} | {
        "n_starts": transitions.n_starts,
        "actions": [list(names) for names in transitions.action_names],
        "goals": list(tables.goals),
        "minds": tables.minds.model_dump(mode="json"),
    }
    return record, arrays


def read_tables(record: Mapping[str, Any], arrays: Mapping[str, Any], source: str) -> Tables:
    """The way back. Errors name `source`."""
    if "scene" in record:
        tables = tabulate(check(Scene, record["scene"], source))
    else:
        own, theirs = map(tuple, record["actions"])
        transitions = Transitions(
            n_starts=record["n_starts"],
            action_names=(own, theirs),
            **{name: arrays[name] for name in _OF_TRANSITIONS},
        )
        tables = Tables(
            transitions,
            tuple(record["goals"]),
            minds=check(Minds, record["minds"], source),
            game=None,
            **{name: arrays[name] for name in _OF_TABLES},
            **{name: record[name] for name in _SETTINGS},
        )
    return replace(tables, partner_policy=arrays.get("partner_policy"))
