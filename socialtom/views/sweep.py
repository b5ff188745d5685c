"""Scores of a sweep against the keys that it varied."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.errors import InputError
from socialtom.files.settings import require_among
from socialtom.style import Axes, Figure

SCORES = {
    "r": "r with the true rho",
    "rmse": "RMSE of rho",
    "coverage": "coverage of 90% intervals",
}
_MARKERS = "osD^v"


def plot_sweep(
    results: pd.DataFrame, key: str | None = None, score: str = "r", ax: Axes | None = None
) -> Axes:
    """A line for each observer through its mean `score` at each value of `key`; a dot a run.

    Parameters
    ----------
    results
        The table of a sweep, with a row for each run and observer.
    key
        The varied key along the x axis; by default all runs are pooled.
    score
        The column along the y axis, such as "r", "rmse" or "coverage".
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> results = pd.DataFrame({"steps": [10, 100], "observer": "nested", "r": [0.6, 0.9]})
    >>> plot_sweep(results, "steps").get_ylabel()
    'r with the true rho'
    """
    for column in filter(None, (key, score, "observer")):
        require_among(column, results.columns, f'The results have no column "{column}".')
    if results.empty:
        raise InputError("There are no results to plot.")
    ax = style.axes(ax)
    values = results[key] if key else pd.Series("all runs", results.index)
    is_scale = values.dtype.kind in "iuf"
    codes, levels = pd.factorize(values, sort=is_scale)
    places = levels.to_numpy(float) if is_scale else np.arange(len(levels), dtype=float)
    if is_scale and places[0] > 0 and places[-1] >= 30 * places[0]:
        ax.set_xscale("log")
    observers = results["observer"].unique()
    for index, observer in enumerate(observers):
        rows = (results["observer"] == observer).to_numpy()
        scores = results[score][rows]
        means = scores.groupby(codes[rows]).mean()
        colour = style.series_colour(index)
        at = places if is_scale else places + 0.12 * (index - (len(observers) - 1) / 2)
        ax.plot(at[codes[rows]], scores, ".", color=colour, alpha=0.3, markeredgewidth=0)
        ax.plot(
            at[means.index],
            means,
            marker=_MARKERS[index % len(_MARKERS)],
            markersize=5,
            linestyle="-" if is_scale else "",
            color=colour,
            label=style.plain(observer),
        )
    if not is_scale:
        labels = [style.short(level, 30) for level in levels]
        tilt: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 30 else {}
        ax.set_xticks(places, labels, **tilt)
        ax.set_xlim(-0.5, len(places) - 0.5)
    elif len(places) <= 5 or ax.get_xscale() == "log":
        shown = places[:: -(-len(places) // 6)]
        ax.set_xticks(shown, [f"{place:g}" for place in shown])
        ax.minorticks_off()
    if score == "coverage":
        ax.axhline(0.9, color=style.NEUTRAL, linewidth=0.8, linestyle="--", zorder=0)
    ax.set(xlabel=style.plain(key or ""), ylabel=SCORES.get(score, style.plain(score)))
    ax.legend(frameon=False)
    return ax


def sweep_figure(results: pd.DataFrame, keys: Sequence[str]) -> Figure:
    """A row of panels for each key that takes several values, pooled over the other keys."""
    varied: list[str | None] = [key for key in keys if results[key].nunique() > 1]
    cells = [(key, score) for key in varied or [None] for score in SCORES]
    figure, panels = style.panels(len(cells), len(SCORES), size=(3.4, 2.8))
    for (key, score), ax in zip(cells, panels, strict=True):
        plot_sweep(results, key, score, ax).legend().remove()
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    return figure
