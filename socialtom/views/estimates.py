"""Each person's estimate of a parameter, and how the estimates spread over the population."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.errors import InputError
from socialtom.files.settings import require_among
from socialtom.inference.findings import AT_LEAST, AT_MOST, have_mixed
from socialtom.inference.summaries import derived_from, listed, with_common_beta_once
from socialtom.studies.networks.network import HELPS, HINDERS, INDIFFERENT, UNKNOWN, VERDICTS
from socialtom.style import Axes, Figure
from socialtom.views import network

MAX_INTERVALS = 2_000
MAX_NAMED = 40
UNMIXED = "not converged"
_COLUMNS = ("parameter", "actor", "partner", "mean", "sd", "low", "high")
# A point must be darker than an arrow of the same verdict, to show against its interval.
_COLOURS = dict(enumerate(network.COLOURS)) | {UNKNOWN: "#858585", INDIFFERENT: "black"}
_PLAIN, _UNMIXED_COLOUR = style.series_colour(0), style.series_colour(2)
_MARKERS = {"": "o", AT_LEAST: ">", AT_MOST: "<"}


def table_of(source: Any, name: str, columns: tuple[str, ...]) -> pd.DataFrame:
    """`source` if it is a DataFrame, or else its table of this `name`, with these `columns`."""
    table = source if isinstance(source, pd.DataFrame) else getattr(source, name, None)
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise InputError(f"there is no table `{name}` to draw in {source!r:.60}.")
    for column in columns:
        if column not in table:
            raise InputError(f'the table `{name}` has no column "{column}".')
    return table


def settings_of(source: Any) -> Mapping[str, Any]:
    """A bare table has none."""
    return {} if isinstance(source, pd.DataFrame) else getattr(source, "settings", {})


def estimates_of(source: Any) -> pd.DataFrame:
    """The columns of estimates.csv, with "" for no name, and a tie's `verdict` beside its rho.

    A parameter's `label` says what it was worked out from, if it was not inferred itself.
    `mixed` marks the estimates that converged, and `bound` is "" for one that has none.
    """
    edges = None if isinstance(source, pd.DataFrame) else getattr(source, "edges", None)
    table = table_of(source, "estimates", _COLUMNS).dropna(subset="mean")
    table = table.assign(**{role: table[role].fillna("").astype(str) for role in _COLUMNS[1:3]})
    bound = (
        table["bound"].astype(object).where(table["bound"].notna(), "") if "bound" in table else ""
    )
    table = table.assign(bound=bound, mixed=table.get("mixed", have_mixed(source, table)))
    if "label" not in table:
        settings = settings_of(source)
        table = with_common_beta_once(table, settings)
        labels = {name: _label(name, settings) for name in table["parameter"].unique()}
        table = table.assign(label=table["parameter"].map(labels))
    if edges is not None and "verdict" in edges:
        verdicts = edges[["actor", "partner", "verdict"]].assign(parameter="rho")
        table = table.merge(verdicts, how="left")
    return table


def _label(name: str, settings: Mapping[str, Any]) -> str:
    sources = derived_from(name, settings)
    return f"{name} (from {listed(sources)})" if sources else name


def plot_estimates(source: Any, parameter: str = "rho", ax: Axes | None = None) -> Axes:
    """Each tie's or person's posterior mean and 90% interval, in order of the means.

    A tie's rho is coloured by its verdict. Up to 40 rows are named. Past 2,000, rows are taken
    evenly through that order. An estimate that is only a bound is a triangle, which points to where
    the value may lie. One that has not converged is a cross, with no interval.

    Parameters
    ----------
    source
        An `Inference`, or a DataFrame with the columns of `estimates.csv`.
    parameter
        Its name in the utility.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"parameter": "k", "actor": ["ana", "ben"], "partner": ""})
    >>> table = table.assign(mean=[0.4, 0.1], sd=0.03, low=[0.35, 0.05], high=[0.45, 0.15])
    >>> [label.get_text() for label in plot_estimates(table, "k").get_yticklabels()]
    ['ben', 'ana']
    """
    from matplotlib.colors import to_rgb

    rows = _rows(source, parameter).sort_values("mean", kind="stable")
    n, ax = len(rows), style.axes(ax, (5.0, 5.0))
    rows = rows.assign(rank=np.arange(1, n + 1)).iloc[:: -(-n // MAX_INTERVALS)]
    weight = float(np.clip(150 / n, 0.5, 1.6))
    for label, colour, own in _by_verdict(rows):
        if label == UNMIXED:
            ax.plot(own["mean"], own["rank"], "x", ms=2 + 2 * weight, color=colour, label=label)
            continue
        # Opaque, since crowded intervals would add up to the colour of their means.
        pale = 0.55 + 0.45 * np.array(to_rgb(colour))
        ax.hlines(own["rank"], own["low"], own["high"], color=pale, linewidth=weight)
        for bound, marker in _MARKERS.items():
            some, size = own[own["bound"] == bound], (3 if bound else 1) + 2 * weight
            look: dict[str, Any] = {"ms": size, "mew": 0, "color": colour}
            ax.plot(some["mean"], some["rank"], marker, label=None if bound else label, **look)
    for bound in rows.loc[rows["mixed"] & (rows["bound"] != ""), "bound"].unique():
        ax.plot([], [], _MARKERS[bound], mew=0, color=style.INK, label=bound)
    if n <= MAX_NAMED:
        several = rows["actor"].duplicated().any()
        names = [
            style.short(actor) + (f" → {style.short(partner)}" if several and partner else "")
            for actor, partner in zip(rows["actor"], rows["partner"], strict=True)
        ]
        ax.set_yticks(rows["rank"], names, fontsize=min(9, 270 / n))
        ax.tick_params(axis="y", length=0)
    else:
        ax.set_ylabel(f"{whose(rows)}, in order of the mean")
    ax.set_ylim(0.5 - 0.01 * n, 1.01 * n + 0.5)
    scale_for(ax, rows)
    ax.set_xlabel(f"{style.plain(rows['label'].iloc[0])}: mean and 90% interval")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", frameon=False, fontsize=9, handletextpad=0)
        for handle in ax.get_legend().legend_handles:  # type: ignore[union-attr]
            handle.set_markersize(6)  # type: ignore[union-attr]
    return ax


def plot_spread(source: Any, parameter: str = "rho", ax: Axes | None = None) -> Axes:
    """A histogram of the posterior means of one parameter; for rho, stacked by verdict.

    Where the choices say little, means gather at the prior's, so people differ more than they do.

    Parameters
    ----------
    source
        An `Inference`, or a DataFrame with the columns of `estimates.csv`.
    parameter
        Its name in the utility.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"parameter": "k", "actor": ["ana", "ben"], "partner": ""})
    >>> table = table.assign(mean=[0.4, 0.1], sd=0.03, low=[0.35, 0.05], high=[0.45, 0.15])
    >>> plot_spread(table, "k").get_ylabel()
    'people'
    """
    rows, ax = _rows(source, parameter), style.axes(ax, (5.0, 2.4))
    scale_for(ax, rows)
    low, high = min(rows["low"].min(), rows["mean"].min()), rows[["high", "mean"]].max().max()
    count = int(np.clip(3 * np.sqrt(len(rows)), 12, 50))
    if ax.get_xscale() == "log":
        edges = np.geomspace(low, high, count + 1)
    else:  # with an edge at 0, so that no bar is on both sides
        step = (high - low) / count or 1.0
        edges = step * np.arange(np.floor(low / step), np.floor(high / step) + 2)
    below = np.zeros(len(edges) - 1)
    for _, colour, own in _by_verdict(rows):
        above = below + np.histogram(own["mean"], edges)[0]
        ax.stairs(above, edges, baseline=below, fill=True, color=colour, linewidth=0)
        below = above
    ax.set(xlabel=f"{style.plain(rows['label'].iloc[0])}: posterior mean", ylabel=whose(rows))
    ax.locator_params(axis="y", integer=True, nbins=3)
    return ax


def estimates_figure(table: pd.DataFrame) -> Figure | None:
    """For each parameter that differs between people, its spread above everyone's estimates."""
    own = table[table["actor"] != ""]
    names = [name for name, rows in own.groupby("parameter", sort=False) if rows["sd"].any()]
    labels = own.groupby("parameter")["label"].first()
    if not names:
        return None
    columns = len(names) if len(names) <= 3 else 2 if len(names) == 4 else 3
    rows = -(-len(names) // columns)
    figure = style.new_figure((max(4.0 * columns, 6.4), 5.4 * rows))
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[1, 4] * rows)
    for k, name in enumerate(names):
        row, column = divmod(k, columns)
        below = plot_estimates(own, str(name), figure.add_subplot(grid[2 * row + 1, column]))
        above = plot_spread(own, str(name), figure.add_subplot(grid[2 * row, column], sharex=below))
        above.set(xlabel="", title=style.plain(labels[name]))
        below.set_xlabel("mean and 90% interval")
        above.tick_params(which="both", labelbottom=False)
        for ax in above, below:
            ax.spines[["top", "right"]].set_visible(False)
    return figure


def _rows(source: Any, parameter: str) -> pd.DataFrame:
    table = estimates_of(source)
    known = list(table["parameter"].unique())
    require_among(parameter, known, f'there are no estimates of "{parameter}".')
    return table[table["parameter"] == parameter]


def _by_verdict(rows: pd.DataFrame) -> list[tuple[str | None, str, pd.DataFrame]]:
    """A label, a colour and the rows, for each verdict that there is and for the unconverged."""
    mixed = rows[rows["mixed"]]
    parts: list[tuple[str | None, str, pd.DataFrame]] = [(None, _PLAIN, mixed)]
    if "verdict" in rows and rows["verdict"].notna().all():
        order = HELPS, INDIFFERENT, UNKNOWN, HINDERS
        parts = [(VERDICTS[k], _COLOURS[k], mixed[mixed["verdict"] == VERDICTS[k]]) for k in order]
    parts.append((UNMIXED, _UNMIXED_COLOUR, rows[~rows["mixed"]]))
    return [part for part in parts if len(part[2])]


def whose(rows: pd.DataFrame) -> str:
    return "ties" if rows["actor"].duplicated().any() else "people"


def scale_for(ax: Axes, rows: pd.DataFrame) -> None:
    """Logarithmic for beta, which is a ratio. Otherwise 0 is marked, if it is in range."""
    low, high = rows["low"].min(), rows["high"].max()
    if rows["parameter"].iloc[0] == "beta" and 0 < 20 * low < high:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    elif low < 0 < high or rows["parameter"].iloc[0] == "rho":
        ax.axvline(0, color=style.INK, linewidth=0.6, zorder=0)
