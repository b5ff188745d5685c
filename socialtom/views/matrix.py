"""The network of regard as a matrix, which stays readable however many ties there are."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from socialtom import style
from socialtom.arrays import Floats, Ints
from socialtom.studies.network import Network
from socialtom.views import layout
from socialtom.views.network import rho_scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_NAMED = 60
MAX_CELLS = 200  # to a side


def plot_matrix(source: Any, ax: Axes | None = None, *, title: str = "") -> Axes:
    """Actors in rows and partners in columns, for an `Inference`, a `Truth` or a table of ties.

    Agents are ordered by faction, if factions plainly divide them, and then by the mean regard that
    they give. Past 200 agents, a cell is the mean over the ties between two runs of agents.
    """
    network = Network.of(source)
    return draw_matrix(network, layout.camps(network), ax, title)


def draw_matrix(network: Network, camp: Ints, ax: Axes | None = None, title: str = "") -> Axes:
    """`plot_matrix`, once the factions are known."""
    ax, n = style.axes(ax, (7.6, 6.8)), max(len(network), 1)
    order = np.lexsort((-network.given(), np.where(camp > 0, camp, n)))
    means, run = _cells(network, order)
    scale, side = rho_scale(network.rho), len(means) * run
    colours = style.regard_colours().with_extremes(bad="white")
    image = ax.imshow(
        means, colours, vmin=-scale, vmax=scale, extent=(0, side, side, 0), interpolation="nearest"
    )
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
    ax.set_ylabel(f"actor, {by}from most to least kind")
    ax.spines[:].set(visible=True, color=style.NEUTRAL)
    what = "rho" if run == 1 else f"mean rho between runs of {run:,} agents"
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.6, label=f"{what} (white: no tie)")
    bar.outline.set_visible(False)  # type: ignore[operator]
    return ax


def _cells(network: Network, order: Ints) -> tuple[Floats, int]:
    """The mean rho in each cell, and how many agents a row stands for."""
    n = max(len(network), 1)
    # A crowd's cells are made large enough to hold a few ties each, or most would be blank.
    wanted = n if n <= MAX_CELLS else np.clip(np.sqrt(len(network.rho) / 4), 20, MAX_CELLS)
    run = int(np.ceil(n / wanted))
    side, row = -(-n // run), np.argsort(order) // run
    cell = row[network.actor] * side + row[network.partner]
    count = np.bincount(cell, minlength=side**2)
    means = np.bincount(cell, network.rho, side**2) / np.where(count, count, np.nan)
    return means.reshape(side, side), run
