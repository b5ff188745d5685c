"""A scenario as plain shapes and tracks, which `web/player.js` draws and animates.

Lengths are in cells, with x to the right and y down from the top left corner. Anything that can be
put in this form can be shown to participants and replayed in a study's page.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import numpy as np

from socialtom import style
from socialtom.clips.clip import Clip, as_xy
from socialtom.clips.clock import positions_at, tick_length
from socialtom.scenes import drawing
from socialtom.scenes.looks import floor_colours, is_thing, looks_of
from socialtom.scenes.scene import Scene
from socialtom.scenes.trajectory import Trajectory

Shape = tuple[str, dict[str, Any]]  # an SVG element's tag and attributes

_THINGS = {"boulders": "boulder", "boxes": "box"}
_CLIP_SIDE = 7.0  # cells, along its longer side
_SAMPLES_PER_TICK = 2
_CLIP_PACE = 7.5  # at which a clip plays as fast as its GIF does
_HELD = {"actor": "held", "second": "second_held"}


@dataclass(frozen=True)
class Mover:
    role: str  # an agent's, such as "actor", or a kind of thing, such as "boulder"
    shape: str  # "agent", "boulder", "box" or "disc"
    radius: float
    fill: str
    track: list[list[float]]  # (n_steps + 1, 2)
    # At each step, the way to what it holds, or [0, 0]; empty if it never holds anything.
    reach: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class Film:
    width: float
    height: float
    backdrop: list[Shape]
    labels: list[tuple[str, float, float]]  # apart from the backdrop, so as not to be mirrored
    key: list[tuple[str, str]]  # the meaning of each colour of the ground
    movers: list[Mover]
    # Of a clip: the frame of its first sample, and the frames between samples. A scene has steps.
    clock: tuple[float, float] | None = None
    pace: float = 1.0  # rows of the tracks that play in the time of one step

    def time_of(self, probe: float) -> float:
        """Where on the tracks a step or a frame is, which may be between two of their rows."""
        first, spacing = self.clock or (0, 1)
        return min((probe - first) / spacing, len(self.movers[0].track) - 1)

    @property
    def roles(self) -> list[str]:
        return [mover.role for mover in self.movers if mover.shape == "agent"]


def web_file(name: str) -> str:
    """One of the scripts, styles and templates of a study's pages."""
    return (files("socialtom.studies") / "web" / name).read_text(encoding="utf-8")


def objects_in(trajectories: Iterable[Trajectory]) -> set[str]:
    """The names of the objects in any of some scenes, which keep their looks in them all."""
    return {name for seen in trajectories for name in seen.scene.object_cells}


def film_of(seen: Trajectory, objects: Iterable[str], steps: int | None = None) -> Film:
    """A grid scene's trajectory, as far as `steps`. `objects` are those of the whole study."""
    scene, frames = seen.scene, drawing.frames_until(seen, steps)
    shapes = _THINGS | ({"partner": "disc"} if is_thing(scene) else {})
    movers = []
    for piece, cells in drawing.tracks(frames):
        held = [getattr(frame, _HELD[piece]) for frame in frames] if piece in _HELD else []
        reach = [np.subtract(box or at, at)[::-1] for box, at in zip(held, cells, strict=False)]
        movers.append(
            Mover(
                _THINGS.get(piece, piece),
                shapes.get(piece, "agent"),
                0.26 if piece == "partner" else 0.36,
                drawing.fill_of(piece, scene),
                (cells[:, ::-1] + 0.5).tolist(),
                np.array(reach).tolist() if any(held) else [],
            )
        )
    labels = [
        (name, column + 0.5, row + 0.92)
        for name, cells in scene.object_cells.items()
        for row, column in cells
    ]
    backdrop, key = _ground(scene)
    return Film(*scene.grid.shape[::-1], backdrop + _objects(scene, objects), labels, key, movers)


def _ground(scene: Scene) -> tuple[list[Shape], list[tuple[str, str]]]:
    from matplotlib.colors import to_hex

    grid, floor = scene.grid, floor_colours(scene)
    shapes: list[Shape] = []
    key = {}
    for (row, column), symbol in np.ndenumerate(grid.symbols):
        fill = style.NEUTRAL if symbol == "#" else to_hex(floor[row, column].tolist())
        cell = {"x": column, "y": row, "width": 1, "height": 1}
        shapes.append(("rect", cell | {"fill": fill, "stroke": "#D8D8D8", "stroke-width": 0.02}))
        if (effort := scene.terrain.get(symbol, 1.0)) != 1:
            key["hard ground" if effort > 1 else "easy ground"] = fill
    walls = [f"M{column + 1} {row}v1" for row, column in np.argwhere(grid.wall_right)]
    walls += [f"M{column} {row + 1}h1" for row, column in np.argwhere(grid.wall_below)]
    if walls or grid.find("#"):
        key["wall"] = style.NEUTRAL
    walls.append(f"M0 0h{grid.shape[1]}v{grid.shape[0]}H0z")
    line = {"fill": "none", "stroke": style.NEUTRAL, "stroke-width": 0.09}
    return [*shapes, ("path", {"d": "".join(walls), **line})], list(key.items())


def _objects(scene: Scene, objects: Iterable[str]) -> list[Shape]:
    looks, shapes = looks_of(objects), []
    for name, cells in scene.object_cells.items():
        for row, column in cells:
            outline = looks[name].outline(column + 0.5, row + 0.5)
            points = " ".join(f"{x:.3f},{y:.3f}" for x, y in outline)
            shapes.append(("polygon", {"points": points, "fill": looks[name].colour}))
    return shapes


def film_of_clip(clip: Clip) -> Film:
    """A clip, sampled evenly in its own units of time, so that any frame rate plays alike."""
    arena, frames = clip.arena, clip.frames
    shown = np.r_[arena.points, clip.places.ravel()]
    margin = max(0.04 * arena.size, clip.radii.max())
    size = np.array([np.ptp(shown.real), np.ptp(shown.imag)]) + 2 * margin
    scale = _CLIP_SIDE / size.max()
    corner = complex(shown.real.min() - margin, shown.imag.max() + margin)

    def placed(points: Any) -> Any:
        return as_xy(scale * np.conj(points - corner)).round(3).tolist()

    count = max(round((frames[-1] - frames[0]) / tick_length(clip)), 1) * _SAMPLES_PER_TICK
    times = np.linspace(frames[0], frames[-1], count + 1)
    tracks = placed(positions_at(times, frames, clip.places).T)
    fills = [*style.SERIES[:2], *[drawing.FILL["boulders"], drawing.FILL["boxes"], "white"] * 2]
    movers = [
        Mover(name, "agent" if k < 2 else "disc", scale * clip.radii[k], fills[k], tracks[k])
        for k, name in enumerate(clip.bodies)
    ]
    landmarks = list(zip(arena.names, placed(arena.landmarks), scale * arena.radii, strict=True))
    backdrop: list[Shape] = [
        ("circle", {"cx": x, "cy": y, "r": r, "fill": style.FAINT}) for _, (x, y), r in landmarks
    ]
    walls = "".join(f"M{x} {y}L{x2} {y2}" for (x, y), (x2, y2) in placed(arena.walls))
    backdrop.append(("path", {"d": walls, "stroke": style.INK, "stroke-width": 0.06}))
    labels = [(name, x, y + 0.07) for name, (x, y), _ in landmarks]
    width, height = (scale * size).tolist()
    return Film(
        width, height, backdrop, labels, [], movers, (times[0], times[1] - times[0]), _CLIP_PACE
    )
