"""A grid scene as a still picture, with the paths taken, and an observer's beliefs over time.

Everything is drawn in map units, with x the column and y the row, so it scales with its Axes. The
agents wear neither the colour of help nor that of hindrance, so that a stimulus gives nothing away.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from socialtom import style
from socialtom.arrays import Floats
from socialtom.errors import InputError, located, one_of
from socialtom.scenes.looks import Look, floor_colours, is_thing, looks_of
from socialtom.scenes.posterior import GoalPosterior
from socialtom.scenes.scene import AGENTS, Piece, Positions, Scene
from socialtom.scenes.trajectory import Trajectory
from socialtom.space import maps

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.patches import Patch

PIECES: tuple[Piece, ...] = ("boulders", "boxes", *AGENTS)
FILL = {
    "actor": "#3B3B58",
    "second": "#D9A7CE",
    "partner": "#F0D842",
    "boulders": "#BDB5AA",
    "boxes": "#C9A06A",
}
THING_FILL = "#FFFFFF"  # of a partner who wants nothing
_TRAIL = FILL | {
    "second": "#A8559A",
    "partner": "#B08D00",
    "boulders": "#857A6B",
    "boxes": "#9A7440",
}
_LANE = {"actor": -0.13, "second": 0.34, "partner": 0.11, "boulders": -0.35, "boxes": -0.35}
_IN_KEY = {"second": "second actor", "boulders": "boulder", "boxes": "box"}
_MARKERS: dict[str, Any] = {"second": "D", "boulders": (7, 0, 17), "boxes": "s"}
KEY_ROW = 0.25  # inches
_GOAL_COLOURS = {"help": style.HELP, "hinder": style.HINDER, "neither": style.NEUTRAL}


def draw_scene(
    shown: Scene | Trajectory,
    step: int | None = None,
    *,
    paths: bool = True,
    key: bool | Mapping[str, str] = False,
    objects: Iterable[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """A scene at its start, or a trajectory after `step` (by default its last).

    The actor is the large dark agent and the partner the small yellow one. A second actor is a pink
    diamond, and a partner who wants nothing is a white ball with no eyes. With `paths`, an arrow
    shows each move, a ring each pause, and a dotted outline each start. Several possible starts are
    shown faintly.

    Parameters
    ----------
    shown
        A scene or a trajectory.
    step
        Of a trajectory.
    paths
        Whether to draw the moves so far.
    key
        Whether to say under the map which shape is which, or names for them, as in
        `{"partner": "climber"}`.
    objects
        The names of the objects in all the scenes that are shown together, so that each has a
        shape and a colour of its own throughout.
    ax
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> figure = draw_scene(seen, step=1).figure
    """
    if not isinstance(shown, Scene | Trajectory):
        raise InputError(f"expected a Scene or a Trajectory; got {shown!r:.60}.")
    scene = shown if isinstance(shown, Scene) else shown.scene
    labels = key_labels(scene, key)
    ax = style.axes(ax, size_with_key(scene, labels))
    draw_backdrop(scene, ax, objects)
    draw_key(scene, labels, ax)
    if isinstance(shown, Scene):
        for piece in PIECES:
            cells = scene.start_cells(piece)
            unsure = piece in scene.anywhere or (piece in ("actor", "partner") and len(cells) > 1)
            for cell in cells:
                Sprite.add(piece, scene, ax, alpha=0.4 if unsure else 1.0).move(cell)
        return ax
    frames = frames_until(shown, step)
    # Paths go by rounds, since waiting for one's turn is no pause.
    rounds = [*range(0, len(frames) - 1, scene.turns_per_round), len(frames) - 1]
    for piece, track in tracks(frames):
        if paths and np.ptp(track, axis=0).any():
            _draw_path(piece, scene, track[rounds], ax)
    _, pose = add_pieces(scene, frames, ax)
    pose(len(frames) - 1)
    return ax


def plot_goals(
    posterior: GoalPosterior | pd.DataFrame,
    ax: Axes | None = None,
    *,
    scene: Scene | None = None,
    objects: Iterable[str] = (),
) -> Axes:
    """The chance of each goal of the actor, by step.

    Parameters
    ----------
    posterior
        What `infer_goal` returns, or its `goal` table.
    ax
        Where to draw. By default, in a new figure.
    scene
        If given, objects keep their colours on its map even if the actor may want only some.
    objects
        As for `draw_scene`.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> len(plot_goals(scenes.infer_goal(seen)).lines)
    3
    """
    from matplotlib.ticker import MaxNLocator

    ax, table = style.axes(ax, (4.8, 3.2)), goal_table(posterior)
    named = {*table.columns, *objects, *(scene.object_cells if scene else ())}
    looks = looks_of(named - _GOAL_COLOURS.keys())
    colours = _GOAL_COLOURS | {name: look.colour for name, look in looks.items()}
    lines = [
        ax.plot(table.index, table[goal], color=colours[goal], linewidth=2.2, clip_on=False)[0]
        for goal in table.columns
    ]
    ax.set(xlabel="step", ylabel="probability", ylim=(0, 1), xlim=(0, max(len(table) - 1, 1)))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    names = [style.plain(goal) for goal in table.columns]
    ax.legend(lines, names, frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def goal_table(posterior: GoalPosterior | pd.DataFrame) -> pd.DataFrame:
    return posterior if hasattr(posterior, "columns") else posterior.goal


def fill_of(piece: Piece, scene: Scene) -> str:
    return THING_FILL if piece == "partner" and is_thing(scene) else FILL[piece]


def frames_until(trajectory: Trajectory, step: int | None) -> tuple[Positions, ...]:
    if step is not None and step not in range(trajectory.n_steps + 1):
        raise InputError(f"step must be a whole number from 0 to {trajectory.n_steps}; got {step}.")
    return trajectory.frames[: None if step is None else int(step) + 1]


def tracks(frames: tuple[Positions, ...]) -> list[tuple[Piece, Floats]]:
    """Each thing that can move, and its `(n_frames, 2)` cells."""
    from scipy.optimize import linear_sum_assignment

    found: list[tuple[Piece, Floats]] = []
    for piece in (piece for piece in PIECES if getattr(frames[0], piece) is not None):
        places = [np.array(getattr(frame, piece), float).reshape(-1, 2) for frame in frames]
        # Things of a kind have no identity in a state, so follow the match that moves them least.
        for k in range(1, len(places)):
            apart = ((places[k - 1][:, None] - places[k]) ** 2).sum(axis=2) ** 0.25
            places[k] = places[k][linear_sum_assignment(apart)[1]]
        found += [(piece, track) for track in np.stack(places, axis=1)]
    return found


def key_labels(scene: Scene, key: bool | Mapping[str, str]) -> dict[Piece, str]:
    """What the key calls each kind of piece in `scene`; nothing if there is to be no key."""
    present = [
        p for p in (*AGENTS, "boulders", "boxes") if scene.start_cells(p) or p in scene.anywhere
    ]
    names = key if isinstance(key, Mapping) else {}
    with located("key"):
        for piece in names:
            one_of("piece", piece, PIECES)
    wanted = isinstance(key, Mapping) or key
    return {piece: str(names.get(piece, _IN_KEY.get(piece, piece))) for piece in present if wanted}


def size_with_key(scene: Scene, labels: Mapping[Piece, str]) -> tuple[float, float]:
    """Inches across and down, for the map with its key beneath."""
    width, height = maps.map_size(scene.grid)
    n_rows = -(-len(labels) // _key_columns(scene, labels))
    return max(width, _entry_width(labels) + 0.2), height + KEY_ROW * n_rows + 0.15 * bool(labels)


def _entry_width(labels: Mapping[Piece, str]) -> float:
    return 0.4 + 0.075 * max(map(len, labels.values()), default=0)


def _key_columns(scene: Scene, labels: Mapping[Piece, str]) -> int:
    return max(int(maps.map_size(scene.grid)[0] / _entry_width(labels)), 1)


def draw_key(scene: Scene, labels: Mapping[Piece, str], ax: Axes) -> None:
    from matplotlib.lines import Line2D

    look: dict[str, Any] = {"linestyle": "", "markeredgecolor": style.INK, "markeredgewidth": 0.6}
    shapes = [
        Line2D(
            [],
            [],
            color=fill_of(p, scene),
            marker=_MARKERS.get(p, "o"),
            ms=8 if p in ("partner", "second") else 10,
            **look,
        )
        for p in labels
    ]
    if labels:
        spacing: dict[str, Any] = {"handletextpad": 0.2, "columnspacing": 0.8, "borderaxespad": 0.2}
        names, ncols = list(map(style.plain, labels.values())), _key_columns(scene, labels)
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": ncols}
        ax.legend(shapes, names, frameon=False, fontsize=9, **place, **spacing)


def draw_backdrop(scene: Scene, ax: Axes, objects: Iterable[str] = ()) -> None:
    """The floor, terrain, walls and objects. `objects` is as for `draw_scene`."""
    from matplotlib.colors import to_rgb

    floor, looks = floor_colours(scene), looks_of([*objects, *scene.object_cells])
    for name, cells in scene.object_cells.items():
        for cell in cells:
            floor[cell] = 0.78 + 0.22 * np.array(to_rgb(looks[name].colour))
            _draw_object(name, looks[name], cell, ax)
    maps.draw_map(scene.grid, floor, ax)


def _draw_object(name: str, look: Look, cell: tuple[int, int], ax: Axes) -> None:
    """Its shape, over its name."""
    from matplotlib.patches import PathPatch, Polygon
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Affine2D

    ax.add_patch(Polygon(look.outline(cell[1], cell[0]), color=look.colour, linewidth=0, zorder=1))
    if name.strip():
        label = TextPath((0, 0), style.plain(name.replace("\n", " ")), size=1)
        box = label.get_extents()
        size = min(0.22, 0.88 / max(box.width, 1))
        place = Affine2D().translate(-box.intervalx.mean(), 0).scale(size, -size)
        label_path = place.translate(cell[1], cell[0] + 0.42).transform_path(label)
        ax.add_patch(PathPatch(label_path, color=style.INK, linewidth=0, zorder=1))


@dataclass(frozen=True, eq=False)
class Sprite:
    """An agent, a boulder or a box, which can be put anywhere on the map."""

    patches: list[Patch]
    place: Any  # the Affine2D that all its patches share

    @classmethod
    def add(
        cls, piece: Piece, scene: Scene, ax: Axes, *, alpha: float = 1.0, outline: bool = False
    ) -> Sprite:
        from matplotlib.patches import Circle, Rectangle, RegularPolygon
        from matplotlib.transforms import Affine2D

        radius = {"partner": 0.26, "second": 0.32}.get(piece, 0.36)
        patches: list[Patch] = [
            Rectangle((-0.34, -0.34), 0.68, 0.68)
            if piece == "boxes"
            else RegularPolygon((0, 0), 7, radius=0.4, orientation=0.3)
            if piece == "boulders"
            else RegularPolygon((0, 0), 4, radius=0.42)
            if piece == "second"
            else Circle((0, 0), radius)
        ]
        if outline:
            patches[0].set(fill=False, edgecolor=_TRAIL[piece], linestyle=":", linewidth=1.2)
        else:
            patches[0].set(facecolor=fill_of(piece, scene), edgecolor=style.INK, linewidth=0.8)
        is_alive = piece != "partner" or not is_thing(scene)
        if piece in AGENTS and is_alive and not outline:
            for centre in (-0.36 * radius, -0.15 * radius), (0.36 * radius, -0.15 * radius):
                patches.append(Circle(centre, 0.27 * radius, color="white", linewidth=0))
                patches.append(Circle(centre, 0.13 * radius, color=style.INK, linewidth=0))
        place = Affine2D()
        for patch in patches:
            patch.set(transform=place + ax.transData, alpha=alpha, zorder=3 if outline else 6)
            ax.add_artist(patch)
        return cls(patches, place)

    def move(self, cell: Any) -> None:
        self.place.clear().translate(cell[1], cell[0])


def add_pieces(
    scene: Scene, frames: tuple[Positions, ...], ax: Axes
) -> tuple[list[Any], Callable[[float], None]]:
    """The artists of all that moves, and a function that places them at a time, in steps."""
    pieces = [(piece, track, Sprite.add(piece, scene, ax)) for piece, track in tracks(frames)]
    look: Any = {"linewidth": 5, "solid_capstyle": "round", "zorder": 7}
    actors = AGENTS[:2] if scene.has_second else AGENTS[:1]
    arms = {actor: ax.plot([], [], color=FILL[actor], **look)[0] for actor in actors}

    def pose(time: float) -> None:
        before, after = math.floor(time), math.ceil(time)
        part, frame = time - before, frames[after]
        eased = part * part * (3 - 2 * part)
        for piece, track, sprite in pieces:
            place = track[before] + eased * (track[after] - track[before])
            sprite.move(place)
            if piece in arms:
                arms[piece].set_data(*_grip(piece, frame, place).T[::-1])

    return [*(patch for *_, sprite in pieces for patch in sprite.patches), *arms.values()], pose


def _grip(piece: Piece, frame: Positions, place: Floats) -> Floats:
    """The ends of the arm from an actor, drawn at `place`, toward any box that it holds."""
    held = frame.held if piece == "actor" else frame.second_held
    if held is None:
        return np.empty((0, 2))
    return place + np.outer([0.36, 0.78], np.subtract(held, getattr(frame, piece)))


def _draw_path(piece: Piece, scene: Scene, track: Floats, ax: Axes) -> None:
    Sprite.add(piece, scene, ax, outline=True).move(track[0])
    if piece in ("boulders", "boxes"):  # which do not pause, but only lie
        track = track[np.r_[True, np.diff(track, axis=0).any(axis=1)]]
    # Each mover is shifted a little, so that two who go the same way both show.
    maps.draw_route(ax, track.tolist(), _TRAIL[piece], _LANE[piece])
