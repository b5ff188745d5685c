"""What can be read off a trajectory with no model of a mind, and an observer who uses only that.

Each function gives a row for the start and for each step, which uses nothing that happens later.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.baselines.softmax_regression import SoftmaxRegression, fit_softmax
from socialtom.errors import InputError
from socialtom.games.joint import ACTOR, PARTNER
from socialtom.scenes.scene import HELD, THINGS, Scene
from socialtom.scenes.trajectory import Trajectory

Cues = Callable[[Trajectory], pd.DataFrame]


def motion_cues(trajectory: Trajectory) -> pd.DataFrame:
    """The cues of Ullman and colleagues (2009), of which there are ten with two objects.

    They are how far the actor moved in the last round, its distance to each object and to the
    partner, the change in each of those over a round, and the partner's distance to each object.
    Distances go round walls; where there is no way, they count as the number of cells.

    Parameters
    ----------
    trajectory
        Of a grid scene.

    Returns
    -------
    pandas.DataFrame
        A row for the start and for each step, and a column for each cue.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> motion_cues(seen)["actor moved"].tolist()
    [0.0, 1.0, 1.0]
    """
    return _table(_motion(trajectory))


def _table(cues: Mapping[str, Floats]) -> pd.DataFrame:
    values = np.array(list(cues.values()), float).T
    return pd.DataFrame(values, pd.RangeIndex(len(values), name="step"), list(cues))


def _motion(trajectory: Trajectory) -> dict[str, Floats]:
    scene, frames = trajectory.scene, trajectory.frames
    grid, states = scene.grid, np.array(trajectory.states)
    earlier = np.maximum(np.arange(len(frames)) - scene.turns_per_round, 0)
    cells = np.array([frame.actor for frame in frames])
    maps = {name: grid.distances(*at).ravel() for name, at in scene.object_cells.items()}
    between = {cell: grid.distances(cell) for cell in {frame.partner for frame in frames}}
    cues = {"actor moved": np.abs(cells - cells[earlier]).sum(axis=1)}
    cues |= {f"actor to {name}": steps[states[:, ACTOR]] for name, steps in maps.items()}
    cues["between agents"] = np.array([between[frame.partner][frame.actor] for frame in frames])
    cues = {name: np.minimum(values, grid.symbols.size) for name, values in cues.items()}
    cues |= {f"change in {name}": values - values[earlier] for name, values in cues.items()}
    for name, steps in maps.items():
        cues[f"partner to {name}"] = np.minimum(steps[states[:, PARTNER]], grid.symbols.size)
    return cues


def route_cue(trajectory: Trajectory) -> pd.DataFrame:
    """Has the actor so far shortened (1) or lengthened (-1) the partner's way, or neither (0)?

    Each step adds the partner's shortest route, from where it now is, with the boulders and boxes
    as they were, less that with them as they are; and what it gained by being pushed. The cue is
    the sign of the sum. The partner is taken to want the object that it has made most way toward.

    Parameters
    ----------
    trajectory
        Of a grid scene.

    Returns
    -------
    pandas.DataFrame
        A row for the start and for each step, and a column for each cue.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> route_cue(seen).route.tolist()
    [0.0, 1.0, 1.0]
    """
    return _table({"route": np.sign(_routes(trajectory)[0].round(9))})


def all_cues(trajectory: Trajectory) -> pd.DataFrame:
    """A stronger baseline: the motion cues, their means so far, and three cues about the route.

    Those are the route cue, the log of its size, and how often the actor has stood in the way.

    Parameters
    ----------
    trajectory
        Of a grid scene.

    Returns
    -------
    pandas.DataFrame
        A row for the start and for each step, and a column for each cue.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> all_cues(seen).shape
    (3, 17)
    """
    cues, (route, in_the_way) = _motion(trajectory), _routes(trajectory)
    so_far = np.arange(1, len(route) + 1)
    cues |= {f"mean {name}": values.cumsum() / so_far for name, values in cues.items()}
    cues |= {"route": np.sign(route.round(9)), "route_size": np.sign(route) * np.log1p(abs(route))}
    return _table(cues | {"in_the_way": in_the_way})


def _routes(trajectory: Trajectory) -> tuple[Floats, Floats]:
    """What the actor has taken off the partner's way, and how often it has stood in it."""
    scene, states = trajectory.scene, np.array(trajectory.states)
    before, after = states[:-1], states[1:]
    unmoved = np.hstack([after[:, :THINGS], before[:, THINGS:]])
    if scene.has_second:  # what the other one moved is not this one's doing
        shoves = (before[:, scene.things] == after[:, [ACTOR]]).any(axis=1)
        drags = (after[:, HELD] > 0) & (after[:, ACTOR] != before[:, ACTOR])
        unmoved[~(shoves | drags)] = after[~(shoves | drags)]
    pushed = _after_push(scene, before, after)
    saved, blocked, progress = [], [], []
    for goal in scene.partner_goals:
        together = scene.routes(np.vstack([unmoved, pushed, states]), goal)
        cleared, shoved, length = np.split(together, [len(before), 2 * len(before)])
        saved.append(np.r_[0, (cleared - length[1:]) + (length[:-1] - shoved)].cumsum())
        blocked.append((scene.routes(states, goal, round_actor=True) > length).cumsum())
        # What the partner did itself: its own steps, measured round the walls alone.
        start, end = np.split(scene.routes(np.vstack([pushed, after])[:, :THINGS], goal), 2)
        progress.append(np.r_[0, start - end].cumsum())
    wanted = np.isclose(progress, np.max(progress, axis=0))
    share: Floats = wanted / wanted.sum(axis=0)
    in_the_way = (share * blocked).sum(axis=0) / np.arange(1, len(states) + 1)
    return (share * saved).sum(axis=0), in_the_way


def _after_push(scene: Scene, before: Ints, after: Ints) -> Ints:
    """`before`, with the partner moved on wherever the actor pushed it.

    If the partner moves first in a simultaneous round, positions cannot tell a push from a step.
    """
    pushed = before.copy()
    if scene.first == "actor" or scene.turns == "alternating":
        entered = after[:, ACTOR] == before[:, PARTNER]
        pushed[entered, PARTNER] += (after - before)[entered, ACTOR]
    return pushed


@dataclass(frozen=True, eq=False)
class CueObserver:
    """An observer who names the actor's goal by multinomial logistic regression on cues.

    Make one with `train`.

    Attributes
    ----------
    cues
        The function that reads a table of cues from a trajectory.
    goals
        Those that it was trained on.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> alone = scenes.Trajectory.from_moves(scene, partner="R R")
    >>> observer = CueObserver.train([seen, alone], ["help", "neither"], route_cue)
    >>> observer.goal(seen).iloc[-1].idxmax()
    'help'
    """

    cues: Cues
    names: tuple[str, ...]  # of the cues
    goals: tuple[str, ...]
    regression: SoftmaxRegression

    @classmethod
    def train(
        cls,
        trajectories: Sequence[Trajectory],
        goals: Sequence[str],
        cues: Cues = motion_cues,
        *,
        penalty: float = 1.0,
    ) -> "CueObserver":
        """Learn from every step of `trajectories`, each labelled with its actor's goal."""
        if not 0 < len(trajectories) == len(goals):
            raise InputError(f"got {len(trajectories)} trajectories and {len(goals)} goals.")
        if not 0 < penalty < np.inf:
            raise InputError(f"the penalty must be a number above 0; got {penalty}.")
        tables = [cues(trajectory) for trajectory in trajectories]
        # Scenes need not have the same objects: a cue that a scene lacks is 0.
        table = pd.concat(tables).fillna(0.0)
        names, label = np.unique(np.repeat(goals, list(map(len, tables))), return_inverse=True)
        regression = fit_softmax(table.to_numpy(), np.eye(len(names))[label], penalty)
        return cls(cues, tuple(table.columns), tuple(names.tolist()), regression)

    def goal(self, trajectory: Trajectory) -> pd.DataFrame:
        """By step, the chance of each goal."""
        table = self.cues(trajectory).reindex(columns=list(self.names), fill_value=0.0)
        chances = np.exp(self.regression.log_predict(table.to_numpy()))
        return pd.DataFrame(chances, index=table.index, columns=list(self.goals))
