"""How the objects and the ground of a scene look, in stills, GIFs and web pages alike.

An object's shape and colour follow from its name and not from its scene. A name that says one, as
"flower" and "red star" do, gets it. Any other gets a plain shape that no other object has.
"""

import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from socialtom import style
from socialtom.arrays import Floats
from socialtom.scenes.scene import Scene

RADIUS = 0.3  # of an object, in cells
RAISED = 0.1  # above the middle of its cell, to leave room for its name


def _round(radii: Sequence[float] | Floats) -> Floats:
    """Points at even angles, clockwise from the top."""
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return np.c_[np.sin(angles), -np.cos(angles)] * np.asarray(radii)[:, None]


def _mirrored(*right_half: tuple[float, float]) -> Floats:
    points = np.array(right_half, dtype=float)
    return np.vstack([points, points[::-1] * [-1, 1]])


def _flower() -> Floats:
    """Six round petals on a stem."""
    head = _round(0.36 + 0.36 * np.abs(np.cos(np.linspace(0, 6 * np.pi, 72, endpoint=False))))
    return _mirrored(*(head[:36] - [0, 0.3]), (0.07, 0.75), (0.6, 0.5), (0.45, 0.9), (0.07, 1))


def _heart() -> Floats:
    angles = np.linspace(0.85 * np.pi, -0.25 * np.pi, 12)
    return _mirrored(*np.c_[0.45 + 0.5 * np.cos(angles), -0.35 - 0.5 * np.sin(angles)], (0, 0.9))


def _moon() -> Floats:
    angles = np.linspace(0, np.pi, 16)
    arc = np.c_[-np.sin(angles), -np.cos(angles)]
    return np.vstack([arc, arc[::-1] * [0.35, 1]]) + np.array([0.5, 0])


# Outlines within a square from -1 to 1, with y downward.
_OUTLINES = {
    "triangle": _mirrored((0, -0.9), (0.95, 0.8)),
    "cross": _mirrored((0.3, -0.9), (0.3, -0.3), (0.9, -0.3), (0.9, 0.3), (0.3, 0.3), (0.3, 0.9)),
    "hourglass": _mirrored((0.75, -0.9), (0.12, 0), (0.75, 0.9)),
    "diamond": _mirrored((0, -1), (0.6, 0), (0, 1)),
    "moon": _moon(),
    "hexagon": _round([0.9] * 6),
    "star": _round([1.05, 0.44] * 5),
    "flower": _flower(),
    "tree": _mirrored((0, -1), (0.55, -0.2), (0.3, -0.2), (0.8, 0.55), (0.15, 0.55), (0.15, 1)),
    "house": _mirrored((0, -0.95), (1, 0), (0.7, 0), (0.7, 0.9), (0.2, 0.9), (0.2, 0.3)),
    "flag": np.array([(-0.6, 1), (-0.6, -1), (0.9, -0.45), (-0.4, 0.1), (-0.4, 1)]),
    "heart": _heart(),
    "square": _mirrored((0.7, -0.7), (0.7, 0.7)),
    "circle": _round([0.75] * 36),
}
_PLAIN = list(_OUTLINES)[:6]  # which are like no agent, boulder or box
_SHAPE_WORDS = {name: name for name in _OUTLINES} | {"home": "house"}
_SHAPE_WORDS |= dict.fromkeys(("goal", "top", "finish"), "flag")
_COLOURS = (*style.SERIES[:5], "#6A3D9A")  # without black, whose tint on the floor is a wall's grey
_GREEN, _PINK, _ORANGE, _BLUE, _YELLOW, _PURPLE = _COLOURS
_COLOUR_WORDS = {"green": _GREEN, "pink": _PINK, "orange": _ORANGE, "blue": _BLUE}
_COLOUR_WORDS |= {"yellow": _YELLOW, "purple": _PURPLE, "red": "#B5171C", "black": style.INK}
_USUAL_COLOURS = {"star": _ORANGE, "flower": _PINK, "tree": _GREEN, "flag": _PURPLE}


@dataclass(frozen=True)
class Look:
    shape: str
    colour: str

    def outline(self, x: float, y: float) -> Floats:
        """`(n_points, 2)`: its polygon in the cell whose middle is at `x, y`."""
        return RADIUS * _OUTLINES[self.shape] + [x, y - RAISED]


def looks_of(objects: Iterable[str]) -> dict[str, Look]:
    """Each object's look. Give the objects of all the scenes that are to be seen together."""
    names = sorted(set(objects))
    shapes = _said(names, _SHAPE_WORDS)
    colours = _said(names, _COLOUR_WORDS)
    for name, shape in shapes.items():
        if name not in colours and _USUAL_COLOURS.get(shape) not in (None, *colours.values()):
            colours[name] = _USUAL_COLOURS[shape]
    for name in names:
        shapes.setdefault(name, _unused(name, _PLAIN, shapes.values()))
        colours.setdefault(name, _unused(name, _COLOURS, colours.values()))
    return {name: Look(shapes[name], colours[name]) for name in names}


def _said(names: Iterable[str], meanings: Mapping[str, str]) -> dict[str, str]:
    """For each name that has one of the words, the meaning of its last."""
    return {
        name: meanings[word]
        for name in names
        for word in re.findall(r"[^\W\d_]+", name.casefold())
        if word in meanings
    }


def _unused(name: str, choices: Sequence[str], used: Collection[str]) -> str:
    """The least used choice. The name says where to start, so most never depend on the others."""
    start = zlib.crc32(name.encode()) % len(choices)
    return min([*choices[start:], *choices[:start]], key=list(used).count)


def floor_colours(scene: Scene) -> Floats:
    """`(n_rows, n_columns, 3)`: hard going is brown, and easy going blue-green, by its cost."""
    from matplotlib.colors import to_rgb

    depth = np.log(scene.effort)[..., None]
    tint = np.where(depth > 0, to_rgb("#B89F80"), to_rgb("#BFE0DD"))
    return 0.99 + np.abs(depth) / (0.7 + np.abs(depth)) * (tint - 0.99)


def is_thing(scene: Scene) -> bool:
    """Whether the partner is sure to want nothing, and so is drawn as a ball with no eyes."""
    return not any(map(scene.goal_cells, scene.partner_goals))
