"""Encounters as the page tells them: a menu's options, or a scene's moves with a map to play on."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom import style
from socialtom.arrays import Ints
from socialtom.beliefs.drawing import plot_search
from socialtom.beliefs.encounter import ErrandEpisode, Moment
from socialtom.beliefs.errand import Errand
from socialtom.logs.log import SEEN, Log
from socialtom.preferences.encounter import SpeechEpisode
from socialtom.scenes import drawing as still
from socialtom.scenes.scene import THINGS, Scene
from socialtom.space import maps
from socialtom.space.grid import GridMap

_WITNESSES_NAMED = 6
_OPTIONS_LISTED = 12


class Encounters:
    """Those that the page tells of, each once, however many observers they moved."""

    def __init__(
        self, log: Log, names: pd.Index, viewers: Iterable[str], settings: Mapping[str, Any]
    ) -> None:
        """The page carries the views of `viewers`, and the columns that an observer read."""
        formula, self._labels = (
            settings.get("utility", {}).get("formula", ""),
            settings.get("options"),
        )
        self._log, self._viewers = log, frozenset(viewers)
        self._number = {name: k for k, name in enumerate(names)}
        read = {word.strip("`") for word in re.findall(r"`[^`]*`|\w+", formula)}
        self._features = [
            name for name in log.extras if name in {*read, *settings.get("shown", ())}
        ]
        self._known: dict[tuple[int, int], int] = {}
        self.told: list[dict[str, Any]] = []
        self.maps: dict[str, dict[str, Any]] = {}

    def add(self, decisions: pa.Table, keys: Sequence[Any], start: Ints, stop: Ints) -> list[int]:
        """The places in `told` of the encounters in rows `start:stop`, which `keys` identify."""
        new = [k for k, key in enumerate(keys) if key not in self._known]
        wanted = [row for k in new for row in range(start[k], stop[k])]
        rows = iter(decisions.take(np.array(wanted, np.int64)).to_pylist())
        for k in new:
            self._known[keys[k]] = len(self.told)
            self.told.append(self._tell(list(islice(rows, stop[k] - start[k]))))
        return [self._known[key] for key in keys]

    def _tell(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        first = rows[0]
        watchers = list(dict.fromkeys(name for row in rows for name in row["witnesses"] or ()))
        informed = (chain(row["witnesses"] or (), row["hearers"] or ()) for row in rows)
        step = f"step {first['step']:,}, " if self._log.timed else ""
        told = {
            "when": f"{step}event {first['event']}",
            "watchers": len(watchers),
            "witnesses": [self._number[name] for name in watchers[:_WITNESSES_NAMED]],
            "knownTo": sorted(self._number[name] for name in self._viewers.intersection(*informed)),
        }
        if any(first.get(SEEN) or ()):
            told["public"] = True
        if self._log.pays_several:
            told["setting"] = "What any other partners of this choice were paid is not shown."
        if first["scene"] is None:
            return (
                told
                | _menu(first, self._features)
                | ({"labels": self._labels} if self._labels else {})
            )
        episode: Any = self._log.episodes[first["scene"]]
        moves = [episode.options[row["chosen"]] for row in rows]
        if isinstance(getattr(episode, "game", None), Scene):
            return told | {"moves": moves} | self._scene(episode.game, rows)
        if isinstance(episode, ErrandEpisode):
            return told | {"moves": moves} | self._errand(episode.spec, rows)
        told |= _menu(first) | {"labels": episode.options}
        if isinstance(episode, SpeechEpisode):
            told["setting"] = f'The reward is at "{episode.spec.places[first["state"][0]]}".'
        return told

    def _scene(self, scene: Scene, rows: list[dict[str, Any]]) -> dict[str, Any]:
        # A logged state is the partner's goal, the scene's state, and then any beliefs.
        end = 1 + THINGS + scene.n_boulders + scene.n_boxes
        tracks = still.tracks(tuple(scene.frame(row["state"][1:end]) for row in rows))
        goal = scene.partner_goals[rows[0]["state"][0]]
        return {
            "scene": self._map(rows[0]["scene"], scene.grid, partial(still.draw_backdrop, scene)),
            "tracks": [(piece, track.astype(int).tolist()) for piece, track in tracks],
            "setting": f'The goal of the partner is "{goal}".',
        }

    def _errand(self, errand: Errand, rows: list[dict[str, Any]]) -> dict[str, Any]:
        moments, worlds = [Moment(*row["state"]) for row in rows], list(errand.worlds.values())
        true, shown = (
            ", ".join(f"{thing} at {spot}" for spot, thing in worlds[k].items()) or "nothing"
            for k in (moments[0].world, moments[0].shown)
        )
        unchanged = moments[0].world == moments[0].shown
        return {
            "scene": self._map(rows[0]["scene"], errand.grid, partial(plot_search, errand)),
            "tracks": [("actor", [(now.row, now.column) for now in moments])],
            "setting": f"The actor was shown {shown}. "
            + ("That was still so." if unchanged else f"By now there was {true}."),
        }

    def _map(self, name: str, grid: GridMap, draw: Callable[..., Any]) -> str:
        """`name`, once `maps` has a picture under it."""
        if name not in self.maps:
            figure, (ax,) = style.panels(1, size=maps.map_size(grid), margins=(0, 0, 0, 0))
            draw(ax=ax)
            ax.set_aspect("auto")
            picture = style.data_url(style.png(figure))
            self.maps[name] = {"picture": picture, "rows": grid.shape[0], "columns": grid.shape[1]}
        return name


def _menu(row: dict[str, Any], features: Sequence[str] = ()) -> dict[str, Any]:
    """Each option's number and payoffs. Of a long menu, only the chosen one and the extremes."""
    own, other = row["actor_payoff"], row["partner_payoff"]
    listed: Sequence[Any] = range(len(own))
    if len(own) > _OPTIONS_LISTED:
        listed = sorted({row["chosen"], np.argmax(own), np.argmax(other), np.argmin(other)})
    columns = [own, other, *(row[name] for name in features)]
    menu = [(int(k), *(_brief(column[k]) for column in columns)) for k in listed]
    told = {"menu": menu, "options": len(own), "chosen": row["chosen"]}
    return told | {"features": features} if features else told


def _brief(payoff: float) -> float:
    """To two decimals, or to three significant digits where that is finer."""
    return round(payoff, 2) if abs(payoff) >= 1 else float(f"{payoff:.3g}")
