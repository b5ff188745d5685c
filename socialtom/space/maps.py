"""What every picture of a map shares: its cells and walls, and a route across them."""

from collections.abc import Sequence

import numpy as np

from socialtom import style
from socialtom.arrays import Floats
from socialtom.space.grid import Cell, GridMap
from socialtom.style import Axes


def map_size(grid: GridMap, margin: float = 0.2) -> tuple[float, float]:
    """Inches across and down: 0.6 a cell, or less for a large map."""
    cell = min(0.6, 8 / max(grid.shape))
    return cell * grid.shape[1] + margin, cell * grid.shape[0] + margin


def draw_map(grid: GridMap, floor: Floats, ax: Axes | None = None) -> Axes:
    """The walls of `grid` over the colours of its `floor`, `(n_rows, n_columns, 3)`."""
    from matplotlib.colors import to_rgb

    n_rows, n_columns = grid.shape
    ax = style.axes(ax, map_size(grid, margin=0.6))
    is_wall = grid.symbols[..., None] == "#"
    ax.imshow(np.where(is_wall, to_rgb(style.NEUTRAL), floor), interpolation="nearest")
    ax.hlines(np.arange(n_rows + 1) - 0.5, -0.5, n_columns - 0.5, style.FAINT, linewidth=0.6)
    ax.vlines(np.arange(n_columns + 1) - 0.5, -0.5, n_rows - 0.5, style.FAINT, linewidth=0.6)
    row, column = grid.wall_right.nonzero()
    ax.vlines(column + 0.5, row - 0.5, row + 0.5, style.NEUTRAL, linewidth=3)
    row, column = grid.wall_below.nonzero()
    ax.hlines(row + 0.5, column - 0.5, column + 0.5, style.NEUTRAL, linewidth=3)
    ax.set(xticks=[], yticks=[], xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5))
    ax.spines[:].set(visible=True, color=style.NEUTRAL)
    return ax


def draw_route(ax: Axes, cells: Sequence[Cell], colour: str = style.INK, lane: float = 0.0) -> None:
    """A dot at the start, an arrow for each move, and a ring for each step spent in place.

    An arrow's head is on the border of the cell that it enters, where nothing stands. Arrows keep
    to their right, so that a way out and a way back can be told apart, and all are shifted down or
    to the right by `lane`.
    """
    from matplotlib.collections import LineCollection, PolyCollection

    points = np.array(cells, dtype=float)[:, ::-1]
    steps = np.diff(points, axis=0)
    moved = steps.any(axis=1)
    ax.plot(*points[0] + lane, "o", color=colour)
    ax.plot(*points[1:][~moved].T + lane, "o", color=colour, fillstyle="none", markersize=11)
    tails, ends, steps = points[:-1][moved], points[1:][moved], steps[moved]
    ahead = steps / np.hypot(*steps.T)[:, None]
    right = ahead @ [[0, 1], [-1, 0]]
    aside = 0.06 * right + lane * (right * right.sum(axis=1, keepdims=True))
    border = ends + aside - 0.5 * steps / np.abs(steps).max(axis=1, keepdims=True, initial=1)
    shafts = np.stack([tails + lane + 0.06 * right, ends + lane + 0.06 * right], axis=1)
    corners = [0.13 * ahead, 0.11 * (right - ahead), -0.11 * (right + ahead)]
    heads = np.stack([border + corner for corner in corners], axis=1)
    ax.add_collection(LineCollection(list(shafts), colors=colour, linewidths=1.5, capstyle="round"))
    ax.add_collection(PolyCollection(list(heads), facecolors=colour, linewidths=0, zorder=8))
