"""A walk drawn on the map of a search."""

import numpy as np

from socialtom import style
from socialtom.beliefs.search import Search, Steps
from socialtom.space.maps import draw_map, draw_route
from socialtom.style import Axes


def plot_search(
    search: Search,
    walk: Steps | None = None,
    *,
    sight: str | None = None,
    colour: str = style.INK,
    ax: Axes | None = None,
) -> Axes:
    r"""The map with its spots, and a walk. A dot marks the start, a ring a pause, a star a taking.

    Parameters
    ----------
    search
        The map.
    walk
        As `Onlooker.watch` takes it.
    sight
        A spot. The cells that show it are shaded.
    colour
        Of the walk.
    ax
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> from socialtom import beliefs
    >>> worlds = {"left": {"L": "prize"}, "right": {"R": "prize"}}
    >>> hall = beliefs.Search(map="......a.. \n L#######R", worlds=worlds)
    >>> figure = plot_search(hall, "R R L", sight="R").figure
    """
    from matplotlib.colors import to_rgb

    shade = np.zeros(search.grid.shape) if sight is None else 0.35 * search.sight(sight)
    floor = 1 - shade[..., None] * (1 - np.array(to_rgb(style.series_colour(2))))
    ax = draw_map(search.grid, floor, ax)
    for spot, (row, column) in search.spots.items():
        ax.text(column - 0.42, row - 0.4, spot, va="top", weight="bold", color=style.INK)
    if walk is not None:
        cells, took = search.trace(walk)
        draw_route(ax, cells, colour)
        if took:
            ax.plot(*cells[-1][::-1], "*", color=colour, markersize=12)
    return ax
