"""The network of regard as a matrix, which stays readable however many ties there are."""

from typing import Any

import numpy as np

from socialtom import style
from socialtom.arrays import Bools, Floats, Ints
from socialtom.studies.networks.network import UNKNOWN, Network
from socialtom.style import Axes
from socialtom.views import layout
from socialtom.views.network import regard_scale

MAX_NAMED = 60
MAX_CELLS = 200  # to a side
UNKNOWN_COLOUR = "#C4C4C4"
_TINT = 0.15  # of the scale, for a tie whose verdict has a sign that its rho has not


def plot_matrix(source: Any, ax: Axes | None = None, *, title: str = "") -> Axes:
    """Rho with actors in rows and partners in columns. A tie whose verdict is unknown is grey.

    Agents are ordered by faction, if factions divide them, and then by the mean regard that they
    give. Past 200 agents, a cell is the mean over the known ties between two runs of agents.

    Parameters
    ----------
    source
        An `Inference`, a `Truth` or a DataFrame of ties, as for `plot_network`.
    ax
        Where to draw; by default a new figure.
    title
        Shown as typed.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> import pandas as pd
    >>> ties = pd.DataFrame({"actor": ["a", "b"], "partner": ["b", "a"], "rho": [-0.4, 0.8]})
    >>> [label.get_text() for label in plot_matrix(ties).get_yticklabels()]
    ['b', 'a']
    """
    network = Network.of(source)
    return draw_matrix(network, layout.camps(network), ax, title)


def draw_matrix(network: Network, camp: Ints, ax: Axes | None = None, title: str = "") -> Axes:
    """`plot_matrix`, once the factions are known."""
    from matplotlib.colors import to_rgba

    ax, n = style.axes(ax, (7.6, 6.8)), max(len(network), 1)
    order = np.lexsort((-network.given(), np.where(camp > 0, camp, n)))
    means, unknown, run = _cells(network, order)
    scale, side = regard_scale(network), len(means) * run
    colours = style.regard_colours().with_extremes(bad="white")
    grid: dict[str, Any] = {"extent": (0, side, side, 0), "interpolation": "nearest"}
    image = ax.imshow(means, colours, vmin=-scale, vmax=scale, **grid)
    if unknown.any():
        ax.imshow(unknown[..., None] * np.array(to_rgba(UNKNOWN_COLOUR)), **grid)
    for edge in (np.flatnonzero(np.diff(camp[order])) + 1).tolist():
        ax.axhline(edge, color=style.INK, linewidth=0.7)
        ax.axvline(edge, color=style.INK, linewidth=0.7)
    if n <= MAX_NAMED:
        ticks = np.arange(len(network)) + 0.5
        names = [style.short(name) for name in network.names[order]]
        ax.set_xticks(ticks, names, rotation=90, fontsize=min(9, 300 / n))
        ax.set_yticks(ticks, names, fontsize=min(9, 300 / n))
        ax.tick_params(length=0)
    by = "by faction, then " if camp.any() else ""
    ax.set(xlim=(0, n), ylim=(n, 0), xlabel="partner, in the same order", title=style.plain(title))
    ax.set_ylabel(f"actor, {by}by the mean regard that it gives")
    ax.spines[:].set(visible=True, color=style.NEUTRAL)
    what = "rho" if run == 1 else f"mean rho between runs of {run:,} agents"
    blank = "grey: unknown; white: no tie" if unknown.any() else "white: no tie"
    extend = "both" if (np.abs(means) > scale).any() else "neither"
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.6, extend=extend, label=f"{what} ({blank})")
    bar.outline.set_visible(False)  # type: ignore[operator]
    return ax


def _cells(network: Network, order: Ints) -> tuple[Floats, Bools, int]:
    """Each cell's mean rho, whether its ties are all unknown, and the agents to a row."""
    n = max(len(network), 1)
    # A crowd's cells are made large enough to hold a few ties each, or most would be blank.
    wanted = n if n <= MAX_CELLS else np.clip(np.sqrt(len(network.rho) / 4), 20, MAX_CELLS)
    run = int(np.ceil(n / wanted))
    side, row = -(-n // run), np.argsort(order) // run
    cell = row[network.actor] * side + row[network.partner]
    count = np.bincount(cell[network.verdict != UNKNOWN], minlength=side**2)
    tint = _TINT * regard_scale(network) * np.sign(network.regard)
    shown = np.where(network.regard == network.rho, network.rho, tint)
    means = np.bincount(cell, shown, side**2) / np.where(count, count, np.nan)
    unknown = (np.bincount(cell, minlength=side**2) > 0) & (count == 0)
    return means.reshape(side, side), unknown.reshape(side, side), run
