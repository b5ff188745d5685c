"""Predictive checks: statistics of the real choices, against those of replicated studies."""

from typing import Any

import numpy as np

from socialtom import style
from socialtom.inference.review.predictive import STATISTICS
from socialtom.style import Axes
from socialtom.views.estimates import table_of

MAX_CONDITIONS = 9  # of one statistic
_SLIVER = 0.002  # so that an interval of no width shows
_COLUMNS = ("statistic", "column", "level", "observed", "low", "high", "outside")


def plot_predictive(source: Any, ax: Axes | None = None) -> Axes:
    """Each observed statistic, on the central 90% of the posterior's and the prior's replicates.

    One that lies outside the posterior's is marked. Up to nine conditions are drawn.

    Parameters
    ----------
    source
        A `Review`, or a DataFrame with the columns of `predictive.csv`.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"statistic": ["spread"], "column": "seen", "level": "yes"})
    >>> table = table.assign(observed=0.3, low=0.1, high=0.2, outside=True)
    >>> plot_predictive(table).get_yticklabels()[0].get_text()
    'seen: yes'
    """
    rows = table_of(source, "predictive", _COLUMNS)
    rows = rows.groupby("statistic", sort=False).head(MAX_CONDITIONS)
    is_first = ~rows["statistic"].duplicated().to_numpy()
    place = np.arange(len(rows)) + 1.2 * is_first.cumsum()
    ax = style.axes(ax, (6.4, 1.3 + 0.2 * place[-1]))
    if "prior_low" in rows:
        ends = rows["prior_low"] - _SLIVER, rows["prior_high"] + _SLIVER
        ax.hlines(place, *ends, color=style.FAINT, linewidth=9, label="prior")
    colour = style.series_colour(0)
    ends = rows["low"] - _SLIVER, rows["high"] + _SLIVER
    ax.hlines(place, *ends, color=colour, linewidth=9, label="posterior")
    outside = rows["outside"].to_numpy(bool)
    for among, marker, fill, label in (
        (~outside, "o", style.INK, "observed"),
        (outside, "D", style.series_colour(2), "observed, outside"),
    ):
        if among.any():
            look: dict[str, Any] = {"ms": 4, "mfc": fill, "mec": style.INK, "mew": 0.6}
            ax.plot(rows["observed"][among], place[among], marker, label=label, **look)
    for name, y in zip(rows["statistic"][is_first], place[is_first], strict=True):
        heading = STATISTICS.get(name) or style.plain(name)
        ax.text(0, y - 0.95, heading, va="center", fontsize=9, fontweight="bold")
    conditions = (
        rows[["column", "level"]].astype(object).where(rows[["column", "level"]].notna(), "")
    )
    labels = [
        f"{style.short(column, 16)}: {style.short(level, 16)}" if column != "" else "all"
        for column, level in conditions.to_numpy()
    ]
    ax.set_yticks(place, labels, fontsize=9)
    ax.tick_params(axis="y", length=0)
    ax.set(xlim=(-0.02, 1.02), ylim=(place[-1] + 0.8, -0.5))
    ax.set_xlabel("share or sd, with the central 90% of the replicates")
    above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 4}
    ax.legend(frameon=False, fontsize=9, handlelength=1, columnspacing=1.2, **above)
    return ax
