"""Clips of agents who follow the policy that the observer inverts, in a world with physics.

The observer knows less than is true here: not the agents' strengths, nor what each has seen, nor
how they speed up and slow down.
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from socialtom.arrays import Floats
from socialtom.clips.clip import MAX_OBJECTS, Arena, Clip, Points, as_points, as_xy
from socialtom.clips.clock import MAX_TICKS, STEP, STILL
from socialtom.clips.likelihood import task_rows
from socialtom.clips.minds import RELATIONSHIPS, WANDER, MindPairs
from socialtom.clips.physics import advance
from socialtom.clips.policy import STATES, Movers, contact, log_choice, plan, switching
from socialtom.clips.routes import is_clear, nearest_on, plan_routes, route
from socialtom.errors import InputError, one_of
from socialtom.files.bounds import Positive
from socialtom.files.settings import Settings, check
from socialtom.theory.choice import draw, normalise

MAX_CLIPS = 100_000
LINGER = 10  # frames for which a clip goes on after both agents have come to rest, content
_RADII = np.array([0.028, 0.035, 0.042, 0.056])  # of the arena's size
_AGENT_SHARES, _OBJECT_SHARES = (0.65, 0.2, 0.1, 0.05), (0.5, 0.3, 0.2, 0.0)
_ACCELERATION = 0.4  # the share of the way to the speed it wants that an agent gains in a frame
_TWINS = (
    "going in file",
    "pestering",
)  # they differ from other kinds only in a pace, not simulated
_SEARCHING, _PAUSING = STATES.index("searching"), STATES.index("pausing")


class _Setup(Settings):
    agents: tuple[str, str] = ("a", "b")
    objects: tuple[str, ...] = Field(("box", "ball"), max_length=MAX_OBJECTS)
    radii: dict[str, Positive] = Field(default_factory=dict)
    strengths: dict[str, Annotated[float, Field(ge=0.1, le=10)]] = Field(default_factory=dict)
    frames: int = Field(default=125, ge=1, le=MAX_TICKS // 8)
    seed: int = Field(default=0, ge=0)
    count: int = Field(default=1, ge=1, le=MAX_CLIPS)


def simulate_clip(
    first: str,
    second: str,
    *,
    arena: Arena | None = None,
    agents: tuple[str, str] = ("a", "b"),
    objects: tuple[str, ...] = ("box", "ball"),
    start: Mapping[str, ArrayLike] | None = None,
    radii: Mapping[str, float] | None = None,
    strengths: Mapping[str, float] | None = None,
    movers: Movers | None = None,
    frames: int = 125,
    name: str = "clip",
    seed: int = 0,
) -> Clip:
    """Simulate two agents with the given goals. Whatever else is left out is drawn at random.

    Parameters
    ----------
    first, second
        Each agent's goal: "a to ne" to go to a landmark, "box to ne" to bring an object there,
        "help" or "hinder"; "catch b", "reach b", "follow b", "lead b", "accompany b", "avoid b" or
        "await b"; or "wander".
    arena
        By default a room of 20 by 20, with the landmarks nw, ne, se and sw and some inner walls.
    agents, objects
        The bodies' names.
    start, radii, strengths
        By name: a body's `(x, y)` and radius, and an agent's strength, which is usually near 1.
    movers
        How the agents choose.
    frames
        The most steps. The clip ends sooner if both agents come to rest, content.
    name, seed
        What to call the clip, and the seed of its randomness.

    Returns
    -------
    Clip

    Example
    -------
    >>> simulate_clip("box to ne", "help", strengths={"a": 0.5}, frames=20)
    <Clip clip: 21 frames of a, b, box, ball>
    """
    given = {"agents": agents, "objects": objects, "frames": frames, "seed": seed}
    given |= {"radii": radii or {}, "strengths": strengths or {}}
    setup = check(_Setup, given, "simulate_clip")
    rng, bodies = np.random.default_rng(setup.seed), (*setup.agents, *setup.objects)
    if len(set(bodies)) < len(bodies):
        raise InputError("simulate_clip: every agent and object needs a name of its own.")
    for body in [*(start or {}), *setup.radii]:
        one_of("body", body, bodies)
    for agent in setup.strengths:
        one_of("agent", agent, setup.agents)
    arena = arena or _room(rng)
    pairs = MindPairs.among(bodies, arena.names)
    episode = _Episode(arena, pairs, pairs.find(first, second), setup, start or {}, rng)
    return episode.play(name, movers or Movers())


def simulate_clips(
    count: int, *, movers: Movers | None = None, seed: int = 0
) -> tuple[list[Clip], pd.DataFrame]:
    """Simulate clips in random rooms, with minds drawn from the observer's prior.

    It leaves out going in file and pestering, which move just as a chase and tagging along do.

    Parameters
    ----------
    count
        How many. The first clips of a seed are the same whatever this is.
    movers, seed
        As for `simulate_clip`.

    Returns
    -------
    clips : list of Clip
    truth : DataFrame
        `clip, relationship, kind, goal_1, goal_2`.

    Example
    -------
    >>> made, truth = simulate_clips(2)
    >>> list(truth["clip"])
    ['clip_1', 'clip_2']
    """
    setup = check(_Setup, {"count": count, "seed": seed}, "simulate_clips")
    pairs = MindPairs.among((*setup.agents, *setup.objects), tuple(_CORNERS))
    log_prior = np.log(pairs.prior(np.ones(len(pairs.goals))))
    log_prior = normalise(np.where(np.isin(pairs.kind, _TWINS), -np.inf, log_prior))
    goals, clips, truth = (pairs.labels(0), pairs.labels(1)), [], []
    for number in range(1, setup.count + 1):
        rng = np.random.default_rng([setup.seed, number])
        pair, name = draw(log_prior, rng), f"clip_{number}"
        episode = _Episode(_room(rng), pairs, pair, setup, {}, rng)
        clips.append(episode.play(name, movers or Movers()))
        relationship = RELATIONSHIPS[pairs.relationship[pair]]
        truth.append((name, relationship, pairs.kind[pair], goals[0][pair], goals[1][pair]))
    return clips, pd.DataFrame(truth, columns=["clip", "relationship", "kind", "goal_1", "goal_2"])


_CORNERS = {"nw": (2.5, 17.5), "ne": (17.5, 17.5), "se": (17.5, 2.5), "sw": (2.5, 2.5)}


def _room(rng: np.random.Generator) -> Arena:
    """A square with up to four walls from its middle, of which at most one leaves no door."""
    corners = [(0, 0), (20, 0), (20, 20), (0, 20)]
    walls: list[tuple[ArrayLike, ArrayLike]] = [(corners[k - 1], corners[k]) for k in range(4)]
    lengths = rng.choice([0, 5, 7.5], 4, p=[0.35, 0.35, 0.3])
    if rng.random() < 0.5:
        lengths[rng.integers(4)] = 10
    ends = 10 + lengths[:, None] * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    return Arena(np.array(walls + [((10, 10), end) for end in ends]), _CORNERS)


class _Episode:
    """The bodies, and what each agent is doing, has seen and holds."""

    def __init__(
        self,
        arena: Arena,
        pairs: MindPairs,
        pair: int,
        setup: _Setup,
        start: Mapping[str, ArrayLike],
        rng: np.random.Generator,
    ) -> None:
        self.arena, self.bodies, self.frames, self.rng = arena, pairs.bodies, setup.frames, rng
        self.tasks, self.wanted = (each[pair] for each in task_rows(pairs))
        self.contest = bool(pairs.contest[pair])
        shares = [_AGENT_SHARES] * 2 + [_OBJECT_SHARES] * len(setup.objects)
        drawn = [rng.choice(_RADII, p=each) * arena.size for each in shares]
        self.radii = np.array(list(map(setup.radii.get, self.bodies, drawn)))
        strengths = list(map(setup.strengths.get, setup.agents, rng.uniform(0.6, 1.6, 2)))
        self.masses = np.r_[strengths, 0.25 * (self.radii[2:] / (_RADII[0] * arena.size)) ** 2]
        self.routes = plan_routes(arena, self.radii)
        self.places = self._start_places(start)
        self.states, self.held = [0, 0], np.full(2, -1)
        self.seen, self.visits = [False, False], np.zeros((2, len(arena.names)))

    def play(self, name: str, movers: Movers) -> Clip:
        rng, step = self.rng, STEP * self.arena.size
        log_switch = np.log(switching(movers, self.contest))
        track, speeds, last, resting = [self.places], np.zeros(2), np.zeros(2, complex), 0
        while len(track) <= self.frames and resting < LINGER:
            self.states = [draw(log_switch[state], rng) for state in self.states]
            aims, content = map(np.array, zip(self._aim(0, last), self._aim(1, last), strict=True))
            _, move, pull = log_choice(aims, content, last, self.contest, movers)
            directions = np.exp(1j * rng.vonmises(np.angle(pull), np.abs(pull)))
            # An agent slows down to turn, and as it arrives.
            astray = np.abs(aims) - (aims * directions.conj()).real
            wanted = 1.4 * self.masses[:2] ** 0.5 * (1 - content.clip(0)) / (1 + 2 * astray)
            speeds += _ACCELERATION * (wanted - speeds)
            speeds *= rng.random(2) < np.exp(move)
            self._grasp(content, movers)
            steps = speeds * directions * step
            self.places = advance(
                self.arena.walls, self.radii, self.masses, self.places, steps, self.held
            )
            last = (self.places[:2] - track[-1][:2]) / step
            track.append(self.places)
            done = content.min() > 0.5 and np.abs(last).max() < STILL
            resting = resting + 1 if done and _PAUSING not in self.states else 0
        xy = as_xy(np.array(track))
        return Clip(name, self.arena, tuple(self.bodies), self.radii, np.arange(float(len(xy))), xy)

    def _aim(self, agent: int, last: Points) -> tuple[complex, float]:
        """Its aim and contentment. Until it has seen the body it needs, it looks by landmarks."""
        arena, here = self.arena, self.places[agent]
        if self.states[agent] in (_SEARCHING, _PAUSING):
            return 0j, float(self.states[agent] == _PAUSING)
        _, body, landmark, _ = self.tasks[agent].tolist()
        sought = 1 - agent if landmark < 0 else body
        self.seen[agent] |= landmark <= WANDER or not arena.names
        self.seen[agent] = self.seen[agent] or is_clear(arena.walls, 0.0, here, self.places[sought])
        if self.seen[agent]:
            setting = self.routes, arena.landmarks, arena.radii, self.radii
            return plan(setting, self.places, last, self.tasks[agent])
        lengths, ways = zip(
            *(route(self.routes, agent, here, at) for at in arena.landmarks), strict=True
        )
        nearest = np.lexsort([lengths, self.visits[agent]])[0]  # of those least often checked
        self.visits[agent, nearest] += lengths[nearest] < 3 * arena.radii[nearest]
        return ways[nearest], 0.0

    def _grasp(self, content: Floats, movers: Movers) -> None:
        lasts = movers.tussle if self.contest else movers.grip
        for agent, body in enumerate(self.wanted):
            self.held[agent] = -1
            if body >= 2 and self.states[agent] != _SEARCHING and content[agent] < 0.9:
                distance = route(self.routes, len(self.radii), *self.places[[agent, body]])[0]
                near = contact(distance, self.radii[agent] + self.radii[body]) > 0.5
                if near and self.rng.random() < lasts:
                    self.held[agent] = body

    def _start_places(self, start: Mapping[str, ArrayLike]) -> Points:
        """Random places, clear of walls and of each other, at which no goal is met already."""
        arena, places = self.arena, np.full(len(self.bodies), np.nan, complex)
        for name, xy in start.items():
            places[self.bodies.index(name)] = as_points(xy, f"start.{name}").ravel()[0]
        for body in np.flatnonzero(np.isnan(places)).tolist():
            goals = [goal for _, about, goal, _ in self.tasks if about == body and goal >= 0]
            for _ in range(1000):
                # A mean of the arena's own points lies inside it, however it is turned.
                at = (
                    self.rng.dirichlet(np.full(len(arena.points), 1 / len(arena.points)))
                    @ arena.points
                )
                walls = np.array([nearest_on(a, b, at) for a, b in arena.walls])
                crowded = np.r_[np.abs(walls - at), np.abs(places - at) - self.radii]
                met = np.abs(arena.landmarks - at)[goals] < 2 * arena.radii[goals]
                if not ((crowded < self.radii[body]).any() or met.any()):
                    places[body] = at
                    break
            else:
                raise InputError(f'Found no room for "{self.bodies[body]}". Give it a start.')
        return places
