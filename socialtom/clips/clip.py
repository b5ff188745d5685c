"""A clip: some agents and objects, as discs that move among walls and landmarks.

Inside the package a point of the plane is the complex number x + iy.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialtom.arrays import Floats
from socialtom.errors import InputError

Points: TypeAlias = NDArray[np.complex128]

MAX_WALLS, MAX_LANDMARKS, MAX_OBJECTS, MAX_AGENTS = 64, 12, 6, 50
# Lengths that stand in for those not given, as shares of the arena's size.
LANDMARK_RADIUS, BODY_RADIUS = 0.1, 0.035


def as_points(xy: object, what: str) -> Points:
    """Coordinates along a last axis of length 2, as complex numbers."""
    try:
        given = np.asarray(xy, dtype=float)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.shape[-1:] != (2,) or not (np.abs(given) < 1e100).all():
        raise InputError(f"{what}: give finite (x, y) pairs; got {xy!r:.60}.")
    return given[..., 0] + 1j * given[..., 1]


def as_xy(points: Points) -> Floats:
    """Complex numbers as coordinates, along a last axis of length 2."""
    return np.stack([points.real, points.imag], axis=-1)


class Arena:
    """Walls, and the landmarks at which agents may want something to be.

    Parameters
    ----------
    walls
        Segments, each as `((x, y), (x2, y2))`. There may be none.
    landmarks
        Each one's `(x, y)`, by name. There may be none.
    radii
        By name, how near to a landmark counts as at it. By default, a tenth of `size`.

    Attributes
    ----------
    size
        The greatest distance between landmarks and ends of walls: the model's unit of length.

    Example
    -------
    >>> Arena([((0, 0), (3, 0))], {"tree": (3, 4)}).size
    5.0
    """

    def __init__(
        self,
        walls: ArrayLike,
        landmarks: Mapping[str, ArrayLike] = {},
        radii: Mapping[str, float] | None = None,
    ) -> None:
        if len(landmarks) > MAX_LANDMARKS:
            raise InputError(f"has {len(landmarks)} landmarks; the limit is {MAX_LANDMARKS}.")
        self.names = tuple(landmarks)
        self.landmarks = as_points(list(landmarks.values()) or np.empty((0, 2)), "landmarks")
        ends = as_points(walls, "walls") if np.size(walls) else np.empty((0, 2), complex)
        if ends.shape[1:] != (2,):
            raise InputError("walls: give each as ((x, y), (x2, y2)).")
        if len(ends) > MAX_WALLS:
            raise InputError(f"has {len(ends):,} walls; the limit is {MAX_WALLS}.")
        self.walls = np.ascontiguousarray(ends[ends[:, 0] != ends[:, 1]])
        self.points = np.r_[self.walls.ravel(), self.landmarks]  # all that mark it out
        self.size = float(np.abs(self.points[:, None] - self.points).max(initial=0))
        if not self.size:
            raise InputError("has no extent. Add its outer walls, or a second landmark.")
        usual = LANDMARK_RADIUS * self.size
        self.radii = np.array([(radii or {}).get(name, usual) for name in self.names], float)
        if not (np.isfinite(self.radii) & (self.radii > 0)).all():
            raise InputError("radii: a landmark's radius must be above 0.")

    def __repr__(self) -> str:
        return f"<Arena: {len(self.walls)} walls; landmarks {', '.join(self.names) or 'none'}>"


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """Where every body was in each frame. `read_clips` and `simulate_clip` make these.

    Attributes
    ----------
    name
        For tables and messages.
    arena
        Its walls and landmarks.
    bodies
        The names of the agents, and then of the objects.
    radii
        `(n_bodies,)`.
    frames
        `(n_frames,)` increasing times, in any unit.
    xy
        `(n_frames, n_bodies, 2)`.
    n_agents
        Two or more.
    whole
        For one of the `pairs` of a larger clip, that clip.

    Example
    -------
    >>> from socialtom import clips
    >>> clips.simulate_clip("a to ne", "hinder", seed=1).agents
    ('a', 'b')
    """

    name: str
    arena: Arena
    bodies: tuple[str, ...]
    radii: Floats
    frames: Floats
    xy: Floats
    n_agents: int = 2
    whole: "Clip | None" = None

    @property
    def agents(self) -> tuple[str, ...]:
        """The names of the agents."""
        return self.bodies[: self.n_agents]

    def pairs(self) -> list["Clip"]:
        """A clip for each two of the agents, with all the objects. Observers read these."""
        if self.n_agents == 2:
            return [self]
        objects = range(self.n_agents, len(self.bodies))
        kept = ([*two, *objects] for two in combinations(range(self.n_agents), 2))
        return [
            replace(
                self,
                bodies=tuple(self.bodies[body] for body in each),
                radii=self.radii[each],
                xy=self.xy[:, each],
                n_agents=2,
                whole=self,
            )
            for each in kept
        ]

    @cached_property
    def places(self) -> Points:
        """`(n_frames, n_bodies)` positions, as x + iy."""
        return as_points(self.xy, "xy")

    def until(self, frame: float) -> "Clip":
        """The clip as far as `frame`, which is included."""
        kept = self.frames <= frame
        if kept.sum() < 2 or frame > self.frames[-1]:
            span = f"from {self.frames[1]:g} to {self.frames[-1]:g}"
            raise InputError(f'clip "{self.name}": can be stopped {span}; got {frame:g}.')
        return replace(self, frames=self.frames[kept], xy=self.xy[kept])

    def __repr__(self) -> str:
        return f"<Clip {self.name}: {len(self.frames):,} frames of {', '.join(self.bodies)}>"


def require_pair(clip: Clip) -> None:
    """Refuse what is not a clip of two agents."""
    if not isinstance(clip, Clip):
        raise InputError(f"expected a Clip, such as read_clips gives; got {clip!r:.60}.")
    if clip.n_agents > 2:
        raise InputError(
            f'clip "{clip.name}": has {clip.n_agents} agents. Give each of its pairs().'
        )
