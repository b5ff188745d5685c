"""A clip as a picture or a GIF: alone, as a stimulus, or beside an observer's beliefs."""

from pathlib import Path
from typing import Any

import numpy as np

from socialtom import style
from socialtom.animation import Animation, write_gif
from socialtom.clips.clip import MAX_AGENTS, Clip, as_xy, require_pair
from socialtom.clips.clock import positions_at, tick_length
from socialtom.clips.observer import ClipPosterior
from socialtom.errors import InputError
from socialtom.style import Axes, Figure

COLOURS = {"friendly": style.HELP, "neutral": style.NEUTRAL, "adversarial": style.HINDER}
_OBJECTS = ("#E69F00", "#56B4E9", "#C9BC1F")
_IMAGES_PER_TICK = 2
_GOALS_SHOWN = 3


def draw_clip(clip: Clip, ax: Axes | None = None, *, names: bool = True) -> Axes:
    """The arena, each body's track from a cross at its start, and the bodies where they end.

    Parameters
    ----------
    clip
        Any clip.
    ax
        Where to draw. By default, in a new figure.
    names
        Whether to name the landmarks and give a key to the bodies.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> from socialtom import clips
    >>> len(draw_clip(clips.simulate_clip("box to ne", "help")).get_legend().texts)
    4
    """
    ax = style.axes(ax, (4.0, 4.4))
    _draw_arena(clip, ax, names)
    for body, track in enumerate(clip.places.T):
        ax.plot(track.real, track.imag, "x-", markevery=[0], color=_colour(clip, body), linewidth=1)
    return ax


def plot_clip(clip: Clip, posterior: ClipPosterior) -> Figure:
    """A clip beside the course of the relationship, each agent's rho, and its likeliest goals.

    Parameters
    ----------
    clip
        Any clip.
    posterior
        What `infer_minds` returns for it.

    Returns
    -------
    matplotlib.figure.Figure

    Example
    -------
    >>> from socialtom import clips
    >>> clip = clips.simulate_clip("box to ne", "hinder")
    >>> len(plot_clip(clip, clips.infer_minds(clip)).axes)
    5
    """
    figure, ax = _beside(clip, posterior)
    draw_clip(clip, ax)
    return figure


def animate_clip(
    clip: Clip,
    path: str | Path,
    posterior: ClipPosterior | None = None,
    *,
    seconds_per_tick: float = 0.16,
    loop: bool = True,
) -> Animation:
    """Write a GIF of `clip`: with no names, as a stimulus, or with `posterior` unfolding beside it.

    Parameters
    ----------
    clip
        Any clip.
    path
        It must end in .gif.
    posterior
        What `infer_minds` returns for it.
    seconds_per_tick
        The time in which the agents usually cover a twentieth of the arena's size.
    loop
        If false, it plays once and stops on its last frame.

    Returns
    -------
    Animation
        A notebook shows it.

    Example
    -------
    >>> from socialtom import clips
    >>> _ = animate_clip(clips.simulate_clip("a to ne", "hinder", frames=5), "block.gif")
    """
    if not 0.04 <= seconds_per_tick <= 60:
        raise InputError(f"seconds_per_tick must be from 0.04 to 60; got {seconds_per_tick}.")
    if posterior is None:
        figure, (ax,) = style.panels(1, size=(4.0, 4.0))
    else:
        figure, ax = _beside(clip, posterior)
    discs, frames = _draw_arena(clip, ax, names=posterior is not None), clip.frames

    def pose(time: float) -> None:
        for disc, at in zip(discs, positions_at(np.array(time), frames, clip.places), strict=True):
            disc.set_center((at.real, at.imag))

    count = round((frames[-1] - frames[0]) / tick_length(clip)) * _IMAGES_PER_TICK
    seconds = np.full(count + 1, seconds_per_tick / _IMAGES_PER_TICK)
    seconds[[0, -1]] += 1
    times = np.linspace(frames[0], frames[-1], count + 1)
    return write_gif(path, figure, discs, pose, times, seconds, loop=loop)


def _colour(clip: Clip, body: int) -> Any:
    """An agent keeps its colour in each pair of a larger clip."""
    from matplotlib import colormaps

    agents = (clip.whole or clip).agents
    if body >= clip.n_agents:
        return _OBJECTS[(body - clip.n_agents) % len(_OBJECTS)]
    colours = style.SERIES if len(agents) == 2 else colormaps["tab10"](np.arange(MAX_AGENTS) % 10)
    return colours[agents.index(clip.bodies[body])]


def _draw_arena(clip: Clip, ax: Axes, names: bool) -> list[Any]:
    """Draw the arena and the bodies where they end, and return the bodies. Agents have a rim."""
    from matplotlib.collections import LineCollection
    from matplotlib.patches import Circle

    arena = clip.arena
    walls: Any = as_xy(arena.walls)
    ax.add_collection(LineCollection(walls, colors=style.INK, linewidths=1.8))
    for name, at, radius in zip(arena.names, arena.landmarks, arena.radii, strict=True):
        ax.add_artist(Circle((at.real, at.imag), radius, color=style.CAMP, zorder=0))
        if names:
            ax.text(at.real, at.imag, style.short(name, 10), ha="center", va="center", zorder=1)
    discs = []
    for body, at in enumerate(clip.places[-1]):
        rim = style.INK if body < clip.n_agents else "none"
        look = {"facecolor": _colour(clip, body), "edgecolor": rim}
        discs.append(ax.add_artist(Circle((at.real, at.imag), clip.radii[body], zorder=3, **look)))
    if names:
        place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 4}
        labels = [style.short(body, 12) for body in clip.bodies]
        ax.legend(discs, labels, frameon=False, fontsize=8, columnspacing=1, **place)
    shown = np.r_[arena.points, clip.places.ravel()]
    margin = max(0.04 * arena.size, clip.radii.max())
    ax.set_xlim(shown.real.min() - margin, shown.real.max() + margin)
    ax.set_ylim(shown.imag.min() - margin, shown.imag.max() + margin)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return discs


def _beside(clip: Clip, posterior: ClipPosterior) -> tuple[Figure, Axes]:
    """A figure of the posterior's curves, and the empty Axes beside them."""
    require_pair(clip)
    if not np.array_equal(posterior.course.index, clip.frames):
        raise InputError(f'the posterior is not of the clip "{clip.name}": their frames differ.')
    figure = style.new_figure((10.5, 4.4))
    grid = figure.add_gridspec(2, 3, width_ratios=[1.5, 1, 1])
    arena = figure.add_subplot(grid[:, 0], title=style.short(clip.name, 40))
    panels = [("relationship", posterior.course, list(COLOURS.values()))]
    panels.append(("rho toward the other", posterior.rho, [_colour(clip, k) for k in (0, 1)]))
    for agent in clip.agents:
        goals = posterior.goals[agent]
        goals = goals[goals.iloc[-1].nlargest(_GOALS_SHOWN).index]
        others = iter((style.INK, style.IMAGE, style.NEUTRAL))
        social = {"help": style.HELP, "hinder": style.HINDER}
        colours = [social.get(goal) or next(others) for goal in goals]
        panels.append((f"goal of {style.short(agent)}", goals, colours))
    for k, (title, table, colours) in enumerate(panels):
        ax = figure.add_subplot(grid[k // 2, 1 + k % 2])
        lines = [
            ax.plot(clip.frames, table[column].to_numpy(), color=colour)[0]
            for column, colour in zip(table, colours, strict=True)
        ]
        ax.legend(lines, list(map(style.short, table)), frameon=False, fontsize=8)
        ax.set_title(title, fontsize=10)
        ax.set(ylim=(-1.05 if k == 1 else -0.03, 1.05), xlabel="frame" if k > 1 else "")
        ax.set_ylabel("mean" if k == 1 else "probability")
        ax.spines[["top", "right"]].set_visible(False)
    return figure, arena
