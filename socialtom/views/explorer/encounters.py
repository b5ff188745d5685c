"""Encounters as the page tells them: a menu's options, or a scene's moves with a map to play on."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from socialtom.arrays import Ints
from socialtom.logs.log import Log
from socialtom.views import scene as still
from socialtom.views import maps, style
from socialtom.worlds.scene import THINGS, Scene

_WITNESSES_NAMED = 6
_OPTIONS_LISTED = 12


class Encounters:
    """Those that the page tells of, each once, however many observers they moved."""

    def __init__(self, log: Log, number: dict[str, int]) -> None:
        self._log, self._number = log, number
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
        told = {
            "when": f"step {first['step']:,}, event {first['event']}",
            "watchers": len(watchers),
            "witnesses": [self._number[name] for name in watchers[:_WITNESSES_NAMED]],
        }
        if first["scene"] is None:
            return told | _menu(first)
        episode: Any = self._log.episodes[first["scene"]]
        told |= {"scene": first["scene"], "moves": [episode.options[row["chosen"]] for row in rows]}
        scene = getattr(episode, "game", None)
        if isinstance(scene, Scene):
            if first["scene"] not in self.maps:
                self.maps[first["scene"]] = _map(scene)
            # A logged state is the partner's goal, the scene's state, and then any beliefs.
            end = 1 + THINGS + scene.n_boulders + scene.n_boxes
            tracks = still.tracks(tuple(scene.frame(row["state"][1:end]) for row in rows))
            told["tracks"] = [(piece, track.astype(int).tolist()) for piece, track in tracks]
            told["goal"] = scene.partner_goals[first["state"][0]]
        return told


def _menu(row: dict[str, Any]) -> dict[str, Any]:
    """Each option's number and payoffs. Of a long menu, only the chosen one and the extremes."""
    own, other = row["actor_payoff"], row["partner_payoff"]
    listed: Sequence[Any] = range(len(own))
    if len(own) > _OPTIONS_LISTED:
        listed = sorted({row["chosen"], np.argmax(own), np.argmax(other), np.argmin(other)})
    menu = [(int(k), float(f"{own[k]:.3g}"), float(f"{other[k]:.3g}")) for k in listed]
    return {"menu": menu, "options": len(own), "chosen": row["chosen"]}


def _map(scene: Scene) -> dict[str, Any]:
    figure = style.new_figure(maps.map_size(scene.grid))
    ax = figure.add_axes((0, 0, 1, 1))
    figure.set_layout_engine("none")
    still.draw_backdrop(scene, ax)
    ax.set_aspect("auto")
    rows, columns = scene.grid.shape
    return {"picture": style.data_url(style.png(figure)), "rows": rows, "columns": columns}
