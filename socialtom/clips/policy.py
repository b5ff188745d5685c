"""How a mind moves. The simulator draws from this policy, and the observer scores steps by it.

An agent plans by shortest routes: to the body that its task is about, and then with that body
toward the landmark or, if progress is worth less than nothing to it, away. The plan gives an *aim*
u, the direction of fastest gain, and a *contentment* c from 0 to 1. After a step v, a step in the
direction e is worth `(beta * u + momentum * v) . e - settle * c`. Choice is a softmax (14.4) over
all directions and staying, so the direction of a step has a von Mises distribution.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import i0e

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats, Ints
from socialtom.clips.clip import Points
from socialtom.clips.minds import (
    ACCOMPANY,
    AHEAD,
    AVOID,
    AWAIT,
    BEHIND,
    CATCH,
    DRIFT,
    FOLLOW,
    LEAD,
    REACH,
    ROAM,
)
from socialtom.clips.routes import Routes, nearest_on, route, unit
from socialtom.files.settings import Settings
from socialtom.theory.choice import log_policy

TOUCH = 0.4  # of the sum of their radii: at this gap two bodies are as likely to touch as not
NEAR = 2.0  # times that sum: this far from the other, an agent is as likely to feel near as not
_AMBLING = 0.3  # of a step: one who goes more slowly shows its companion less of a way
RESTLESS = -1.2  # the contentment of one who keeps moving with no aim
#: What an agent is doing. One that yields is at its task too, unless the other can move it.
STATES = ("at its task", "yielding", "searching", "pausing")
#: The routes of a clip's bodies, its landmarks, their radii, and the bodies' radii.
Setting = tuple[Routes, Points, Floats, Floats]

_Chance = Annotated[float, Field(gt=0, lt=1)]
_Rate = Annotated[float, Field(gt=0, le=0.3)]


class Movers(Settings):
    """What an observer assumes of how agents move.

    A tick is the time in which agents usually cover a twentieth of the arena's size.

    Parameters
    ----------
    beta
        Rationality: how strongly the aim pulls the direction of a step.
    momentum
        How strongly the last step does, if it was of the usual length.
    rest, guard
        The odds of staying against moving, for an agent at rest with no aim: out of a contest, and
        in one.
    settle
        What contentment takes off the log odds of moving.
    search, feint
        For each tick, the chance that an agent leaves its task to move without aim: out of a
        contest, and in one, where it pays to be unpredictable.
    pause, resume
        For each tick, the chance that it leaves its task to wait, and that it goes back to it.
    grip, tussle, brush
        For each tick, the chance that contact with a moving body lasts: with an object that the
        agent wants, with an agent or a disputed object that it wants, and with anything else.
    change
        For each tick, the chance that the pair takes up other goals, or is done with them.
    stumble
        The chance that it stops, or steps in any direction at all, as after a collision.
    haste
        Agents who are opposed spend more effort. The odds of adversarial against friendly start at
        this power of the clip's pace over the usual one, where that is known.
    patience
        After this many ticks, a goal that is unmet and unopposed has lost a factor of e.
    evidence
        The power to which the likelihood of the steps is raised, since the model leaves some of
        their dependence out.

    Example
    -------
    >>> Movers(beta=2).beta
    2.0
    """

    beta: float = Field(default=3.2, gt=0, le=100)
    momentum: float = Field(default=10.0, ge=0, le=100)
    rest: float = Field(default=4.0, gt=0, le=100)
    guard: float = Field(default=2.0, gt=0, le=100)
    settle: float = Field(default=3.0, ge=0, le=100)
    search: _Rate = 0.015
    feint: _Rate = 0.07
    pause: _Rate = 0.005
    resume: _Rate = 0.08
    grip: _Chance = 0.99
    tussle: _Chance = 0.94
    brush: _Chance = 0.74
    change: _Rate = 0.01
    stumble: float = Field(default=0.001, ge=0, lt=1)
    haste: float = Field(default=3.0, ge=0, le=10)
    patience: float = Field(default=40.0, ge=1)
    evidence: float = Field(default=0.7, gt=0, le=1)


def switching(movers: Movers, contest: bool) -> Floats:
    """The chance of going from the row's state to the column's, in the order of `STATES`."""
    search, pause, back = movers.feint if contest else movers.search, movers.pause, movers.resume
    chances = np.array(
        [
            [0, back, search, pause],
            [back, 0, search, pause],
            [back / 2, back / 2, 0, pause],
            [back / 2, back / 2, search, 0],
        ]
    )
    return chances + np.diag(1 - chances.sum(axis=1))


def log_choice(
    aim: Points, content: Floats, last: Points, contest: ArrayLike, movers: Movers
) -> tuple[Floats, Floats, Points]:
    """The log chances of staying and of moving, and the pull on the direction of a move.

    `last` is the step before, with the usual step as its unit.
    """
    pull = movers.beta * aim + movers.momentum * last
    moving = _log_mean_exp(pull) - movers.settle * content
    staying = np.log(np.where(contest, movers.guard, movers.rest))
    stay, move = log_policy(np.broadcast_arrays(staying, moving), 1.0, axis=0)
    return stay, move, pull


def log_direction(pull: Points, direction: Points) -> Floats:
    """The von Mises log density of a step's direction, relative to the even density."""
    return (pull * direction.conj()).real - _log_mean_exp(pull)


def step_chance(
    choice: tuple[Any, Any, Points], step: Points, moved: Any, movers: Movers
) -> Floats:
    """The chance of a `step` under a `log_choice`, where `moved` is how surely it was a move."""
    stay, move, pull = choice
    heading = log_direction(pull, np.exp(1j * np.angle(step)))
    meant = np.exp((1 - moved) * stay + moved * (move + heading))
    return (movers.stumble / 2 + (1 - movers.stumble) * meant).clip(min=1e-150)


def _log_mean_exp(pull: Points) -> Floats:
    """The log of the mean of `exp(pull . e)` over all directions e."""
    strength = np.abs(pull)
    return np.log(i0e(strength)) + strength


@kernel
def contact(distance: float, radii: float) -> float:
    """How surely two bodies touch, from the distance of their centres and their radii's sum."""
    return 1 / (1 + (max(distance / radii - 1, 0.0) / TOUCH) ** 4)


@kernel
def arrival(distance: Any, radius: Any) -> Any:
    """How surely a body is at a landmark: numbers, or arrays."""
    return 1 / (1 + (distance / radius) ** 8)


@kernel
def plan(setting: Setting, places: Points, last: Points, task: Ints) -> tuple[complex, float]:
    """The aim and the contentment of an agent at its `task`.

    That is the agent, the body and the landmark of a goal, and what progress is worth to it.
    `last` is each agent's step before, with the usual step as its unit.
    """
    routes, landmarks, zones, radii = setting
    agent, body, landmark, stake = task
    here = places[agent]
    if landmark < 0:
        return _stance(setting, places, last, agent, landmark, stake)
    left, onward = route(routes, body, places[body], landmarks[landmark])
    content = arrival(left, zones[landmark]) if stake > 0 else 0.0
    aim = stake * onward
    if body != agent:
        distance, toward = route(routes, agent, here, places[body])
        held = contact(distance, radii[agent] + radii[body])
        if body == 1 - agent:  # an agent cannot be carried, only pushed from the far side
            station = places[body] - aim * (radii[agent] + radii[body])
            held *= max((toward * aim.conjugate()).real, 0.0)
            if distance < 3 * (radii[agent] + radii[body]):
                toward = unit(station - here)
        aim = unit(held * aim + (1 - held) * toward)
        # Its sight is limited, so it rests only when it is near enough to know.
        content *= arrival(distance, radii[agent] + radii[body] + zones[landmark])
    return (1 - content) * aim, content


@kernel
def _stance(
    setting: Setting, places: Points, last: Points, agent: int, stance: int, stake: int
) -> tuple[complex, float]:
    """`plan`, for a goal that is about the other agent, and for none."""
    routes, landmarks, _, radii = setting
    other = 1 - agent
    here, there, both = places[agent], places[other], radii[agent] + radii[other]
    distance, toward = route(routes, agent, here, there)
    near, inward = arrival(distance, NEAR * both), _off_the_walls(routes[0], here, radii[agent])
    if stance in (CATCH, BEHIND) and stake > 0:
        return toward, 0.0
    if stance in (CATCH, AHEAD):
        # Straight away would end in a corner, so it also makes for where its lead is greatest.
        lead, refuge = -np.inf, inward
        for place in landmarks:
            mine, way = route(routes, agent, here, place)
            ahead = route(routes, other, there, place)[0] - mine
            if ahead > lead:
                lead, refuge = ahead, way
        return unit(refuge - toward), 0.0
    within = arrival(distance, 2 * NEAR * both)
    if stance == REACH:
        return (1 - contact(distance, both)) * toward, contact(distance, both)
    if stance == FOLLOW:
        return toward, near / 2
    if stance == ACCOMPANY:  # it goes the other's way, unless it is ahead or has been left behind
        way = last[other] / max(abs(last[other]), _AMBLING)
        pressing = abs(way) - max(-(toward * way.conjugate()).real, 0.0)
        return within * pressing * unit(way) + (1 - within) * toward, within * (1 - pressing) / 2
    if stance == AWAIT:
        return 0j, 1.0
    if stance == LEAD:  # it goes on while the other keeps up, and otherwise waits
        return within * inward, 1 - within
    if stance == AVOID:
        return inward - within * toward, 0.0
    if stance == ROAM:  # or all who go straight would seem to flee whoever is behind them
        return unit(last[agent]), RESTLESS
    return inward * (stance != DRIFT), RESTLESS


@kernel
def _off_the_walls(walls: Points, here: complex, radius: float) -> complex:
    """The direction in which there is room, at a length of 1 beside a wall and 0 far from any."""
    total = 0j
    for wall in range(len(walls)):
        away = here - nearest_on(walls[wall, 0], walls[wall, 1], here)
        total += unit(away) * arrival(abs(away), NEAR * radius)
    return total / max(abs(total), 1.0)


@kernel
def plan_all(setting: Setting, places: Points, last: Points, tasks: Ints) -> tuple[Points, Floats]:
    """`plan` as `(n_ticks, n_tasks)`."""
    aims = np.empty((len(places), len(tasks)), np.complex128)
    content = np.empty(aims.shape)
    for tick in range(len(places)):
        for k in range(len(tasks)):
            aims[tick, k], content[tick, k] = plan(setting, places[tick], last[tick], tasks[k])
    return aims, content


@kernel
def contacts(routes: Routes, radii: Floats, places: Points) -> Floats:
    """`(n_ticks, 2, n_bodies)`: how surely each agent touches each other body."""
    touching = np.zeros((len(places), 2, len(radii)))
    for tick in range(len(places)):
        for agent in range(2):
            for body in range(len(radii)):
                if body != agent:
                    distance = route(routes, len(radii), places[tick, agent], places[tick, body])[0]
                    touching[tick, agent, body] = contact(distance, radii[agent] + radii[body])
    return touching
