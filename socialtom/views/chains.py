"""Trace and rank plots: whether Markov chains agree with each other, and with themselves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.files.settings import require_among
from socialtom.inference.mixing import Mixing
from socialtom.style import Axes

MAX_QUANTITIES = 12
_WORST_OF_PEOPLE = 2
_MAX_POINTS = 500  # of one chain's trace
_BINS = 20
_HEIGHT = 0.8  # of a row, where rows are 1 apart


def worth_showing(mixing: Mixing) -> list[str]:
    """The population's quantities, the least converged if there are many, and people's worst."""
    worst_first = np.argsort(-mixing.shortfall(), kind="stable")
    shared, own = worst_first[mixing.shared[worst_first]], worst_first[~mixing.shared[worst_first]]
    own = own[: _WORST_OF_PEOPLE if len(shared) else MAX_QUANTITIES // 2]
    return [mixing.names[k] for k in (*np.sort(shared[: MAX_QUANTITIES - len(own)]), *own)]


def plot_trace(
    source: Any, quantities: str | Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Each chain's draws in order, with a row for each quantity and its range on the right.

    Chains that have converged lie on top of each other, with no trend. Past 500 draws they are
    thinned.

    Parameters
    ----------
    source
        An `Inference` that was sampled, or a DataFrame with the columns of `draws.parquet`.
    quantities
        Their names in `diagnostics`. By default up to 12: the population's, and the least
        converged of people's own.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"chain": [0, 0, 1, 1], "draw": [0, 1, 0, 1], "k": [1, 2, 3, 4]})
    >>> plot_trace(table).texts[0].get_text()
    '1 to 4'
    """
    names, draws = _chains(source, quantities)
    ax, low, high = _rows(ax, names), draws.min(axis=(0, 1)), draws.max(axis=(0, 1))
    heights = np.divide(draws - low, high - low, out=np.full(draws.shape, 0.5), where=high > low)
    shown = np.arange(0, draws.shape[1], -(-draws.shape[1] // _MAX_POINTS))
    _lines(ax, shown, heights[:, shown], linewidth=0.5, alpha=0.75)
    for row, ends in enumerate(zip(low, high, strict=True)):
        text = " to ".join(f"{end:.3g}" for end in ends).replace("-", "\N{MINUS SIGN}")
        ax.text(1.01, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize=8)
    ax.set(xlabel="draw, with a colour for each chain", xlim=(0, max(draws.shape[1] - 1, 1)))
    return ax


def plot_ranks(
    source: Any, quantities: str | Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """How each chain's draws rank among all of them, with a row for each quantity.

    Chains that have converged stay near the dashed line, at which each has its even share. A row
    reaches from none of the draws to twice that share, or to the most that any chain has.

    Parameters
    ----------
    source, quantities, ax
        As for `plot_trace`.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"chain": [0, 0, 1, 1], "draw": [0, 1, 0, 1], "k": [1, 2, 3, 4]})
    >>> plot_ranks(table).get_yticklabels()[0].get_text()
    'k'
    """
    from arviz_stats.base import array_stats

    names, draws = _chains(source, quantities)
    ax, (n_chains, n_draws, _) = _rows(ax, names), draws.shape
    ranks = array_stats.compute_ranks(draws.reshape(-1, len(names)).T.copy())
    bins = (ranks.T.reshape(draws.shape) - 0.5) * _BINS // (n_chains * n_draws)
    counts = (bins[:, None] == np.arange(_BINS)[:, None, None]).sum(axis=2)
    even = n_draws / _BINS
    top = np.maximum(counts.max(axis=(0, 1)), 2 * even)
    edges = np.linspace(0, 1, _BINS + 1).repeat(2)[1:-1]
    _lines(ax, edges, (counts / top).repeat(2, axis=1), linewidth=1.0)
    level = np.arange(len(names)) + _HEIGHT * (0.5 - even / top)
    ax.hlines(level, 0, 1, color=style.INK, linewidth=0.6, linestyle="--")
    ax.set(xlabel="rank among all draws, with a colour for each chain", xlim=(0, 1))
    return ax


def _chains(source: Any, quantities: str | Sequence[str] | None) -> tuple[list[str], Floats]:
    """The names, and `[chain, draw, quantity]`."""
    if isinstance(source, pd.DataFrame) and {"chain", "draw"} <= set(source) and len(source):
        table = source.sort_values(["chain", "draw"])
        lengths = table.groupby("chain").size()
        if lengths.nunique() > 1:
            raise InputError("the chains of the table `draws` differ in length.")
        table = table.drop(columns=["chain", "draw"]).select_dtypes("number")
        known, draws = list(table), table.to_numpy().reshape(len(lengths), lengths.iloc[0], -1)
        usual = known[:MAX_QUANTITIES]
    elif (mixing := getattr(source, "mixing", None)) is not None:
        known, draws, usual = list(mixing.names), mixing.draws, worth_showing(mixing)
    else:
        raise InputError(f"there are no chains to draw in {source!r:.60}.")
    names = [quantities] if isinstance(quantities, str) else list(quantities or usual)
    for name in names:
        require_among(name, known, f'there are no draws of "{name}".')
    return names, draws[:, :, [known.index(name) for name in names]].astype(float)


def _rows(ax: Axes | None, names: Sequence[str]) -> Axes:
    ax = style.axes(ax, (6.4, 1.0 + 0.5 * len(names)))
    labels = [
        "\n[".join(style.short(part, 26) for part in name.split("[", 1))
        if name[14:]
        else style.plain(name)
        for name in names
    ]
    ax.set_yticks(range(len(names)), labels, fontsize=9)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax


def _lines(ax: Axes, x: np.ndarray, heights: Floats, **look: Any) -> None:
    """`heights[chain, x, row]` go from 0 at the foot of a row to 1 at its top."""
    from matplotlib.collections import LineCollection

    y = np.arange(heights.shape[2]) + _HEIGHT * (0.5 - heights)
    for chain, rows in enumerate(y):
        lines = [np.column_stack([x, row]) for row in rows.T]
        ax.add_collection(LineCollection(lines, color=style.series_colour(chain), **look))
