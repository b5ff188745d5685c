"""Pictures of one agent's walk, and of what an observer makes of the agent."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.errors import InputError
from socialtom.preferences.terrain import Layout, Walk
from socialtom.space.maps import draw_map, draw_route
from socialtom.style import Axes

MAX_LINES = 12


def plot_history(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A line for each column of a posterior's `history` or `goals`; of many, the highest twelve.

    Parameters
    ----------
    table
        A posterior's `history` or `goals`.
    ax
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> from socialtom import preferences as pf
    >>> park = pf.Terrain(map="K . a . . D", objects={"K": "key", "D": "door"})
    >>> len(plot_history(pf.track_goal(pf.Walk(park, "R R")).goals).lines)
    2
    """
    from matplotlib.ticker import MaxNLocator

    if not isinstance(table, pd.DataFrame) or table.empty:
        raise InputError("plot_history needs a posterior's history or goals, with some columns.")
    ax = style.axes(ax)
    highest = table.max().nlargest(MAX_LINES).index
    names = [name for name in table if name in highest]
    lines = [
        ax.plot(
            table[name],
            "o-" if k < len(style.SERIES) else "o--",
            color=style.series_colour(k),
            markersize=3,
        )[0]
        for k, name in enumerate(names)
    ]
    beside: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(names) > 3 else {}
    ax.legend(lines, map(style.plain, names), frameon=False, fontsize="small", **beside)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="actions seen", ylabel="posterior mean")
    return ax


def plot_walk(walk: Walk, ax: Axes | None = None) -> Axes:
    """The map with its grounds and objects, and the walk across it. A ring marks a taking.

    Parameters
    ----------
    walk
        What was seen.
    ax
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> from socialtom import preferences as pf
    >>> park = pf.Terrain(map="K . a . . D", objects={"K": "key", "D": "door"})
    >>> figure = plot_walk(pf.Walk(park, "L2 take")).figure
    """
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Patch

    grid, layout = walk.terrain.grid, Layout(walk.terrain)
    tinted = [name for name in layout.grounds if name != "floor"]
    tints = {
        name: 0.6 + 0.4 * np.array(to_rgb(style.series_colour(k + 2)))
        for k, name in enumerate(tinted)
    }
    floor = np.ones((*grid.shape, 3))
    for cell, ground in zip(layout.cells, layout.ground_of, strict=True):
        floor[cell] = tints.get(layout.grounds[ground], 1.0)
    ax = draw_map(grid, floor, ax)
    backing = {"color": "white", "pad": 0.5}
    label: dict[str, Any] = {"ha": "center", "fontsize": "x-small", "bbox": backing, "zorder": 1}
    for name, cells in walk.terrain.object_cells.items():
        for row, column in cells:
            ax.plot(column, row, "D", color=style.HELP, markersize=5)
            ax.text(column, row - 0.24, style.plain(name), **label)
    draw_route(ax, walk.cells)
    if tints:
        patches = [Patch(color=tuple(tint)) for tint in tints.values()]
        below: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 3}
        ax.legend(patches, map(style.plain, tints), frameon=False, fontsize="small", **below)
    return ax
