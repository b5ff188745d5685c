"""A trajectory as a GIF: alone, as a stimulus, or beside an observer's moving beliefs."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.animation import Animation, write_gif
from socialtom.errors import InputError
from socialtom.scenes import drawing as still
from socialtom.scenes.posterior import GoalPosterior
from socialtom.scenes.scene import Scene
from socialtom.scenes.trajectory import Trajectory
from socialtom.style import Axes, Figure

FRAMES_PER_STEP = 5


def animate_scene(
    trajectory: Trajectory,
    path: str | Path,
    posterior: GoalPosterior | pd.DataFrame | None = None,
    *,
    step: int | None = None,
    seconds_per_step: float = 0.5,
    loop: bool = True,
    key: bool | Mapping[str, str] = True,
    objects: Iterable[str] = (),
) -> Animation:
    """Write a GIF of `trajectory` up to `step`, with `posterior` unfolding beside it if given.

    Parameters
    ----------
    trajectory
        Of a grid scene.
    path
        It must end in .gif.
    posterior
        What `infer_goal` returns, or its `goal` table. Two actors get a panel each.
    step
        Where to stop. By default, at the end.
    seconds_per_step
        Rounded to a GIF's hundredths. The start is held for two steps' time and the end for four.
    loop
        If false, it plays once and stops on its last frame, as a probe should.
    key
        Whether to say under the map which shape is which, or names for them, as in
        `{"partner": "climber"}`.
    objects
        As for `draw_scene`.

    Returns
    -------
    Animation
        A notebook shows it.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> _ = animate_scene(seen, "push.gif", step=1, loop=False)
    """
    if not isinstance(trajectory, Trajectory):
        raise InputError(f"expected a Trajectory; got {trajectory!r:.60}.")
    if not 0.1 <= seconds_per_step <= 60:
        raise InputError(f"seconds_per_step must be from 0.1 to 60; got {seconds_per_step}.")
    tables = [] if posterior is None else [still.goal_table(posterior)]
    if isinstance(posterior, GoalPosterior) and trajectory.scene.has_second:
        tables.append(posterior.second.goal)
    if tables and (covered := len(tables[0]) - 1) != trajectory.n_steps:
        raise InputError(
            f"the posterior covers {covered} steps, and the trajectory {trajectory.n_steps}."
        )
    n_steps = len(still.frames_until(trajectory, step)) - 1
    times = np.arange(n_steps * FRAMES_PER_STEP + 1) / FRAMES_PER_STEP
    seconds = np.diff(np.r_[times, times[-1] + 4]) * seconds_per_step
    seconds[0] += 2 * seconds_per_step

    figure, ax = _new_figure(trajectory.scene, tables, key, list(objects))
    pieces, place_pieces = still.add_pieces(trajectory.scene, trajectory.frames, ax)
    # The count lets a viewer see a step in which nobody moves.
    counter = ax.set_title("step 0", fontsize=10, color=style.INK, y=1)

    def pose(time: float) -> None:
        place_pieces(time)
        counter.set_text(f"step {math.ceil(time)}")

    return write_gif(path, figure, [*pieces, counter], pose, times, seconds, loop=loop)


def _new_figure(
    scene: Scene, tables: list[pd.DataFrame], key: bool | Mapping[str, str], objects: list[str]
) -> tuple[Figure, Axes]:
    """A figure with a plot of each table of goals, and the Axes of the map beside them."""
    labels = still.key_labels(scene, key)
    width, height = still.size_with_key(scene, labels)
    if not tables:
        figure, (ax,) = style.panels(1, size=(max(width, 1.4), height + 0.3))
    else:
        figure = style.new_figure((width + 4.8, max(height + 0.3, 0.8 + 2 * len(tables))))
        grid = figure.add_gridspec(len(tables), 2, width_ratios=[width, 3.3])
        ax, names = figure.add_subplot(grid[:, 0]), still.key_labels(scene, key or True)
        for row, (table, name) in enumerate(zip(tables, names.values(), strict=False)):
            beside = figure.add_subplot(grid[row, 1])
            beside.spines[["top", "right"]].set_visible(False)
            still.plot_goals(table, beside, scene=scene, objects=objects)
            if scene.has_second:
                beside.set_title(style.plain(name), fontsize=10)
    still.draw_backdrop(scene, ax, objects)
    still.draw_key(scene, labels, ax)
    return figure, ax
