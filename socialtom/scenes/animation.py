"""A trajectory as a GIF: alone, as a stimulus, or beside an observer's moving beliefs."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.errors import InputError
from socialtom.files.output import whole_file
from socialtom.scenes import drawing as still
from socialtom.scenes.posterior import GoalPosterior
from socialtom.scenes.trajectory import Trajectory
from socialtom.space import maps

MAX_PIXELS = 500_000_000  # over all frames, at a byte each
FRAMES_PER_STEP = 5
_DPI = 100


@dataclass(frozen=True)
class Animation:
    """A GIF that has been written. It plays in a notebook."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        encoded = base64.b64encode(self.path.read_bytes()).decode()
        return f'<img alt="animated scene" src="data:image/gif;base64,{encoded}">'


def animate_scene(
    trajectory: Trajectory,
    path: str | Path,
    posterior: GoalPosterior | pd.DataFrame | None = None,
    *,
    step: int | None = None,
    seconds_per_step: float = 0.5,
    loop: bool = True,
) -> Animation:
    """Write a GIF of `trajectory` up to `step`, with `posterior` unfolding beside it if given.

    Parameters
    ----------
    trajectory
        Of a grid scene.
    path
        It must end in .gif.
    posterior
        What `infer_goal` returns, or its `goal` table.
    step
        Where to stop. By default, at the end.
    seconds_per_step
        Rounded to a GIF's hundredths. The start is held for two steps' time and the end for four.
    loop
        If false, it plays once and stops on its last frame, as a probe should.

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
    path = Path(path)
    if path.suffix.lower() != ".gif":
        raise InputError(f"{path}: an animation's name must end in .gif.")
    if not isinstance(trajectory, Trajectory):
        raise InputError(f"expected a Trajectory; got {trajectory!r:.60}.")
    if not 0.1 <= seconds_per_step <= 60:
        raise InputError(f"seconds_per_step must be from 0.1 to 60; got {seconds_per_step}.")
    table = None if posterior is None else still.goal_table(posterior)
    if table is not None and len(table) != trajectory.n_steps + 1:
        raise InputError(
            f"the posterior covers {len(table) - 1} steps, and the trajectory {trajectory.n_steps}."
        )
    n_steps = len(still.frames_until(trajectory, step)) - 1
    times = np.arange(n_steps * FRAMES_PER_STEP + 1) / FRAMES_PER_STEP
    stage = _Canvas(trajectory, table)
    if len(times) * math.prod(stage.canvas.get_width_height()) > MAX_PIXELS:
        raise InputError(
            f"{path}: {n_steps:,} steps at this size pass the limit of {MAX_PIXELS:,} pixels. "
            "Stop at an earlier step."
        )
    durations = np.diff(np.round(np.r_[times, times[-1] + 4] * seconds_per_step * 100)) * 10
    durations[0] += round(2 * seconds_per_step * 100) * 10
    first, *rest = stage.images(times)
    repeats = {"loop": 0} if loop else {}
    with whole_file(path) as draft:
        timing = {"duration": durations.tolist() if rest else durations[0], **repeats}
        first.save(draft, "GIF", save_all=True, append_images=rest, optimize=False, **timing)
    return Animation(path)


class _Canvas:
    """A figure whose fixed parts are drawn once, and whose moving parts are drawn over them."""

    def __init__(self, trajectory: Trajectory, table: pd.DataFrame | None) -> None:
        width, height = maps.map_size(trajectory.scene.grid)
        if table is None:
            figure = style.new_figure((max(width, 1.4), height + 0.3))
            ax, self.curves = figure.add_subplot(), []
        else:
            figure = style.new_figure((width + 4.8, max(height + 0.3, 2.8)))
            ax, beside = figure.subplots(1, 2, width_ratios=[width, 3.3])
            beside.spines[["top", "right"]].set_visible(False)
            still.plot_goals(table, beside, scene=trajectory.scene)
            self.curves = [(line, np.array(line.get_ydata())) for line in beside.lines]
        figure.set_dpi(_DPI)
        still.draw_backdrop(trajectory.scene, ax)
        self.frames = trajectory.frames
        self.tracks = still.tracks(self.frames)
        self.sprites = [still.Sprite.add(piece, ax) for piece, _ in self.tracks]
        self.arm = still.add_grip(ax)
        # The count lets a viewer see a step in which nobody moves.
        self.counter = ax.set_title("step 0", fontsize=10, color=style.INK)
        self.canvas: Any = figure.canvas
        self.moving: list[Any] = [patch for sprite in self.sprites for patch in sprite.patches]
        self.moving += [self.arm, self.counter, *(line for line, _ in self.curves)]

    def images(self, times: Any) -> Iterator[Any]:
        """A paletted image for each time, in steps. One palette serves all, or colours flicker."""
        from PIL import Image

        self.canvas.draw()  # lays the figure out
        self.canvas.figure.set_layout_engine("none")
        for artist in self.moving:
            artist.set_visible(False)
        self.canvas.draw()
        background = self.canvas.copy_from_bbox(self.canvas.figure.bbox)

        def render(time: float) -> Any:
            self.canvas.restore_region(background)
            self._pose(time)
            for artist in self.moving:
                artist.set_visible(True)
                self.canvas.figure.draw_artist(artist)
            return Image.fromarray(np.asarray(self.canvas.buffer_rgba())).convert("RGB")

        both_ends = np.vstack([render(times[0]), render(times[-1])])
        palette = Image.fromarray(both_ends).quantize(256, Image.Quantize.MAXCOVERAGE)
        for time in times:
            yield render(time).quantize(palette=palette, dither=Image.Dither.NONE)

    def _pose(self, time: float) -> None:
        before, after = math.floor(time), math.ceil(time)
        part = time - before
        eased = part * part * (3 - 2 * part)
        for sprite, (piece, track) in zip(self.sprites, self.tracks, strict=True):
            place = track[before] + eased * (track[after] - track[before])
            sprite.move(place)
            if piece == "actor":
                still.grip(self.frames[after], place, self.arm)
        self.counter.set_text(f"step {after}")
        steps = np.r_[np.arange(after), time]
        for line, chances in self.curves:
            line.set_data(steps, np.interp(steps, np.arange(len(chances)), chances))
