"""Pictures of one agent's walk, and of what an observer makes of the agent."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.preferences.terrain import Layout, Walk
from socialtom.space.maps import draw_map, draw_route
from socialtom.theory.posterior import Posterior

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_EVEN_POINTS = 256
BINS = 40
MAX_LINES = 12


def plot_joint(posterior: Posterior, x: str, y: str, ax: Axes | None = None) -> Axes:
    """The joint posterior probability of two quantities, such as two rewards, as a heat map."""
    ax = style.axes(ax, (4.2, 3.4))
    edges = [_edges(posterior, name) for name in (x, y)]
    values = posterior.values_of(x), posterior.values_of(y)
    mass = np.histogram2d(*values, bins=edges, weights=np.exp(posterior.log_prob))[0]
    # Cells differ in size where a grid is uneven, so their probabilities would mislead.
    density = mass / np.outer(*map(np.diff, edges))
    mesh = ax.pcolormesh(*edges, density.T, cmap="viridis", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="posterior density")
    ax.set(xlabel=style.plain(x), ylabel=style.plain(y))
    return ax


def _edges(posterior: Posterior, name: str) -> Floats:
    """A cell round each value of a grid, or even bins for samples, over all but the far tails."""
    marginal = posterior.marginal(name)
    values = marginal.index.to_numpy()
    if len(values) == 1:
        return values + np.array([-0.5, 0.5])
    if len(values) > MAX_EVEN_POINTS:
        low, high = values[marginal.cumsum().searchsorted([0.001, 0.999])]
        return np.histogram_bin_edges([low, high], BINS)
    middles = (values[1:] + values[:-1]) / 2
    return np.r_[2 * values[0] - middles[0], middles, 2 * values[-1] - middles[-1]]


def plot_history(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A line for each column of a posterior's `history` or `goals`; of many, the highest twelve."""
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
    """The map with its grounds and objects, and the walk across it. A ring marks a taking."""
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
