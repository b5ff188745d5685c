"""A walk drawn on the map of a search."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from socialtom.views import style
from socialtom.worlds.search import Search, Walk

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_walk(
    search: Search,
    walk: Walk | None = None,
    *,
    sight: str | None = None,
    colour: str = style.INK,
    ax: Axes | None = None,
) -> Axes:
    """The map with its spots, and `walk`. With `sight`, the cells that show that spot are shaded.

    A dot marks the start, a ring a pause, and a star a taking. The line keeps to its right, so
    that a way out and a way back can be told apart.
    """
    from matplotlib.colors import to_rgb

    grid = search.grid
    n_rows, n_columns = grid.shape
    scale = min(0.5, 8 / max(grid.shape))
    ax = style.axes(ax, (scale * n_columns + 0.3, scale * n_rows + 0.3))
    shade = np.zeros(grid.shape) if sight is None else 0.35 * search.sight(sight)
    picture = 1 - shade[..., None] * (1 - np.array(to_rgb(style.series_colour(2))))
    picture[grid.symbols == "#"] = to_rgb(style.NEUTRAL)
    ax.imshow(picture, interpolation="nearest")
    edges = np.arange(n_rows + 1) - 0.5, np.arange(n_columns + 1) - 0.5
    ax.hlines(edges[0], -0.5, n_columns - 0.5, style.FAINT, linewidth=0.6)
    ax.vlines(edges[1], -0.5, n_rows - 0.5, style.FAINT, linewidth=0.6)
    row, column = grid.wall_right.nonzero()
    ax.vlines(column + 0.5, row - 0.5, row + 0.5, style.NEUTRAL, linewidth=3)
    row, column = grid.wall_below.nonzero()
    ax.hlines(row + 0.5, column - 0.5, column + 0.5, style.NEUTRAL, linewidth=3)
    for spot, cell in search.spots.items():
        ax.text(cell[1] - 0.42, cell[0] - 0.4, spot, va="top", weight="bold", color=style.INK)
    ax.set(xticks=[], yticks=[], xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5))
    ax.spines[:].set(visible=True, color=style.NEUTRAL)
    if walk is None:
        return ax

    cells, took = search.trace(walk)
    points = np.array(cells, dtype=float)[:, ::-1]
    steps = np.diff(points, axis=0)
    moved = steps.any(axis=1)
    ax.plot(*points[0], "o", color=colour)
    ax.plot(*points[1:][~moved].T, "o", color=colour, fillstyle="none", markersize=11)
    if moved.any():
        tails = points[:-1][moved] + 0.12 * steps[moved] @ [[0, 1], [-1, 0]] + 0.1 * steps[moved]
        arrows: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy"}
        ax.quiver(
            *tails.T, *(0.8 * steps[moved]).T, color=colour, width=0.05, headwidth=4, **arrows
        )
    if took:
        ax.plot(*points[-1], "*", color=colour, markersize=12)
    return ax
