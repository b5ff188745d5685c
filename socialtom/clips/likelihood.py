"""The probability of a clip's steps under each pair of minds, tick by tick.

Each agent is at its task, yielding to the other, searching or pausing. It switches among these as a
Markov chain, which the forward algorithm sums out. So a detour or a wait counts once against a
goal, and then only a little for as long as it lasts.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Bools, Floats, Ints
from socialtom.clips.clip import Clip, Points
from socialtom.clips.clock import Ticks, in_action
from socialtom.clips.closeness import Closeness
from socialtom.clips.diversions import Diversions
from socialtom.clips.minds import FOLLOW, LEAD, REACH, WANDER, MindPairs
from socialtom.clips.policy import (
    STATES,
    Movers,
    arrival,
    contacts,
    log_choice,
    plan_all,
    step_chance,
    switching,
)
from socialtom.clips.routes import plan_routes

MET_AT_START = 0.1  # the prior weight of a goal that is met before anyone moves, against 1
OVERDUE = 2.5  # times `patience`: after this, an unmet goal loses no more weight
_INERTIA, _TO_SHOW = np.r_[0.7 ** np.arange(10), 0], 6.0  # shares; the gain that any but 1 needs
_UNENGAGED, _TO_ENGAGE = 1.5, 10  # the log weight that a contest without contact loses, and by when
_BLOCK = 200_000  # ticks times pairs of minds that are scored at once


@dataclass(frozen=True, eq=False)
class PlannedClip:
    """A clip with what each mind would have aimed at. Nothing here depends on `Movers`."""

    ticks: Ticks
    pairs: MindPairs
    task: Ints  # (n_pairs, 2): columns of `aims` and `content`
    wanted: Ints  # (n_pairs, 2): the body that an agent would hold, or itself if there is none
    aims: Points  # (n_ticks + 1, n_tasks)
    content: Floats
    touching: Floats  # (n_ticks + 1, 2, n_bodies)
    met: Floats  # (n_ticks + 1, n_goals)
    log_prior: Floats  # (n_pairs,)
    diversions: Diversions
    diverted: Bools  # (n_tasks,): whether a task is to want nothing of the other
    closeness: Closeness

    @classmethod
    def of(cls, clip: Clip) -> "PlannedClip":
        arena, ticks = clip.arena, Ticks.of(in_action(clip)).coming_to_rest(clip.arena)
        pairs = MindPairs.among(clip.bodies, arena.names, clip.whole is not None)
        rows, wanted = task_rows(pairs)
        tasks, task = np.unique(rows.reshape(-1, 4), axis=0, return_inverse=True)
        routes = plan_routes(arena, clip.radii)
        setting = routes, arena.landmarks, arena.radii, clip.radii
        aims, content = plan_all(setting, ticks.places, ticks.last, tasks)
        touching = contacts(routes, clip.radii, ticks.places)
        body, landmark = np.array(pairs.goals).T
        met, placed = np.ones((len(ticks.times), len(body))), landmark >= 0
        away = np.abs(ticks.places[:, body[placed]] - arena.landmarks[landmark[placed]])
        met[:, placed] = arrival(away, arena.radii[landmark[placed]])
        for agent in (0, 1) if arena.names else ():  # one who leads, leads to some place
            arrived = met[:, placed & (body == agent)].max(axis=1, keepdims=True)
            met[:, (landmark == LEAD) & (body == 1 - agent)] = arrived
        log_prior = np.log(pairs.prior(1 - (1 - MET_AT_START) * met[0] * placed))
        task = task.reshape(-1, 2)
        planned = task, wanted, aims, content, touching, met, log_prior
        diverted = Diversions.of(clip, ticks, routes), tasks[:, 2] <= WANDER
        return cls(ticks, pairs, *planned, *diverted, Closeness.of(clip, ticks))

    def log_likelihoods(self, movers: Movers) -> Iterator[Floats]:
        """Blocks of `(n_ticks, n_pairs)`: the log chance of a tick's steps, given the earlier.

        The first row is the start, at which nothing has been seen.
        """
        switch = np.stack([switching(movers, False), switching(movers, True)])
        switch = switch[self.pairs.contest.astype(int)]
        states = np.full((*self.task.shape, len(STATES)), 1 / len(STATES))
        inertia = _inertia(self.ticks, movers)
        doing = self.diversions.start()
        # A tick in which nothing moves shows only that a place will do, so it needs a place
        # to which some body has come.
        at_places = (self.met[:-1] - self.met[0])[:, np.array(self.pairs.goals)[:, 1] >= 0]
        news = np.c_[self.ticks.moving, at_places].max(axis=1)
        n_ticks, size = len(self.ticks.steps), max(_BLOCK // len(self.task), 1)
        for first in range(0, n_ticks, size):
            block = np.arange(first, min(first + size, n_ticks))
            steps = _forward(states, switch, self._steps(block, inertia, doing, movers))
            both = steps * news[block, None] + self._holding(block, movers)
            both += self.closeness.log_chance(block, self.pairs)
            yield both if first else np.vstack([np.zeros(len(self.task)), both])

    def log_success(self, ticks: Ints, movers: Movers) -> Floats:
        """`(n_ticks, n_pairs)`: the weight that a pair loses if its goals have led nowhere.

        The steps' directions say nothing of how far they lead. This does: the longer a goal that
        nobody opposes stays unmet, the less likely it is to be the goal. So is a contest in
        which nobody has touched anything.
        """
        goal = self.pairs.tasks[0]
        unfinished = np.exp(-(np.minimum(ticks / movers.patience, OVERDUE) ** 2))[:, None, None]
        met = self.met[ticks][:, goal]
        engaged = np.maximum.accumulate(self.touching.max(axis=(1, 2)))[ticks]
        apart = (1 - engaged) * np.minimum(ticks / _TO_ENGAGE, 1) * _UNENGAGED
        unmet = np.log(met + (1 - met) * unfinished).sum(axis=-1)
        return np.where(self.pairs.contest, -apart[:, None], unmet)

    def _steps(self, block: Ints, inertia: Floats, doing: Floats, movers: Movers) -> Floats:
        """`(n_ticks, n_pairs, 2, n_states)`: the chance of each agent's step in each state."""
        # Agents who touch, or hold one object, can move each other.
        touching = self.touching[block]
        same = self.wanted[:, 0] == self.wanted[:, 1]
        through = same * touching.prod(axis=1)[:, self.wanted[:, 0]]
        share = np.maximum(through, touching[:, 0, 1, None])[..., None]
        last = (self.ticks.last[block, :2] * inertia)[..., None]
        seen = self.ticks.steps[block, :2, None], self.ticks.moving[block, :2, None]
        # To search is to have no aim, and to pause is to be content as well.
        aims = np.c_[self.aims[block], np.zeros((len(block), 2))]
        content = np.c_[self.content[block], np.zeros(len(block)), np.ones(len(block))]
        either = np.array([False, True])[:, None, None, None]
        at_task = log_choice(aims[:, None], content[:, None], last, either, movers)
        chances = step_chance(at_task, *seen, movers)
        away = self.diversions
        each_way = log_choice(away.aims[block], away.content[block], last, False, movers)
        diverted = away.mixed(doing, step_chance(each_way, *seen, movers))
        chances[..., np.flatnonzero(self.diverted)] = diverted[..., None]
        chances, contest = chances.swapaxes(0, 1), self.pairs.contest[:, None].astype(int)
        own, other, searching, pausing = (
            chances[:, contest, [0, 1], task] for task in (self.task, self.task[:, ::-1], -2, -1)
        )
        each = own, own + share * (other - own), searching, pausing
        return np.stack(each, axis=-1)

    def _holding(self, block: Ints, movers: Movers) -> Floats:
        """`(n_ticks, n_pairs)`: the log chance that contacts lasted or ended as they did."""
        moving, after = self.ticks.moving[block], self.touching[block + 1]
        tested = self.touching[block] * np.maximum(moving[:, :2, None], moving[:, None])
        tested[:, 1, 0] = 0  # the agents' contact with each other counts once
        wants = self.wanted[..., None] == np.arange(moving.shape[1])
        wants[:, 0, 1] |= wants[:, 1, 0]
        disputed = self.pairs.contest[:, None, None] | (np.arange(moving.shape[1]) < 2)
        grip = np.where(disputed, movers.tussle, movers.grip)
        lasts = np.where(wants, grip, movers.brush)
        if self.diversions.has_thirds:  # it may be holding an object against one of those
            lasts[:, :, 2:][self.diverted[self.task]] = movers.tussle
        lasts = lasts.reshape(len(wants), -1).T
        kept, lost = ((tested * each).reshape(len(block), -1) for each in (after, 1 - after))
        return kept @ np.log(lasts) + lost @ np.log1p(-lasts)


def _inertia(ticks: Ticks, movers: Movers) -> Floats:
    """`(2,)` the share of the usual momentum by which each agent's turns are best forecast.

    With too much, every turn would be a surprise, and any aim would seem to explain some of it.
    """
    steps, moved = ticks.steps[:, :2], ticks.moving[1:, :2]
    pull = _INERTIA[:, None, None] * movers.momentum * ticks.last[1:-1, :2]
    fit = (moved * np.log(step_chance((0.0, 0.0, pull), steps[1:], 1.0, movers))).sum(axis=1)
    return _INERTIA[(fit - _TO_SHOW * (_INERTIA < 1)[:, None]).argmax(axis=0)]


@kernel
def _forward(states: Floats, switch: Floats, chances: Floats) -> Floats:
    """The forward algorithm for each agent of each pair. It leaves `states` ready to go on."""
    totals = np.ones(chances.shape[:2])
    joint = np.empty(states.shape[2])
    for tick in range(len(chances)):
        for pair in range(len(states)):
            for agent in range(2):
                for old in range(len(joint)):
                    joint[old] = states[pair, agent, old] * chances[tick, pair, agent, old]
                total = joint.sum()
                totals[tick, pair] *= total
                for new in range(len(joint)):
                    states[pair, agent, new] = 0.0
                    for old in range(len(joint)):
                        states[pair, agent, new] += joint[old] / total * switch[pair, old, new]
    return np.log(totals)


def task_rows(pairs: MindPairs) -> tuple[Ints, Ints]:
    """`(n_pairs, 2, 4)` tasks as `plan_all` takes them, and the body that each agent would hold."""
    goal, stake = pairs.tasks
    body, landmark = np.moveaxis(np.array(pairs.goals)[goal], -1, 0)
    agent = np.broadcast_to([0, 1], goal.shape)
    rows = np.stack([agent, body, landmark, stake.astype(int)], axis=-1)
    return rows, np.where((landmark >= 0) | np.isin(landmark, (REACH, FOLLOW)), body, agent)
