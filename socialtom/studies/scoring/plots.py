"""Predictions against people's ratings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from socialtom import style
from socialtom.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def agreement_panels(count: int, columns: int) -> tuple[Figure, list[Axes]]:
    """Panels for `plot_agreement`. Their margins are fixed, since fitting many takes seconds."""
    side, left, right, below, above = 3.0, 0.75, 0.2, 0.5, 0.7  # inches
    figure, panels = style.panels(count, columns, (side, side))
    width, height = figure.get_size_inches()
    figure.set_layout_engine(None)
    figure.subplots_adjust(
        left / width,
        below / height,
        1 - right / width,
        1 - above / height,
        wspace=(left + right) / (side - left - right),
        hspace=(below + above) / (side - below - above),
    )
    return figure, panels


def plot_agreement(
    prediction: Floats, human: Floats, title: str, across: str, colour: str, ax: Axes | None
) -> Axes:
    """One point an item. The line of equality is drawn where the two scales overlap."""
    ax = style.axes(ax, (3.6, 3.4))
    low, high = max(prediction.min(), human.min()), min(prediction.max(), human.max())
    if high - low > 0.2 * (human.max() - human.min()):
        ax.axline((low, low), slope=1, color=style.FAINT, linewidth=1.5, zorder=0)
    crowded = len(human) > 100
    ax.scatter(prediction, human, s=12 if crowded else 26, color=colour, alpha=0.65, linewidths=0)
    ax.set(xlabel=across, ylabel="mean rating")
    ax.locator_params(nbins=4)
    ax.ticklabel_format(useOffset=False)
    ax.set_title(style.plain(title), fontsize=10, y=1)
    return ax


def plot_course(
    line: pd.DataFrame,
    probed: pd.DataFrame,
    scale: tuple[float, float],
    measure: str,
    ax: Axes | None = None,
) -> Axes:
    """One model's `line` of `step, prediction`, and the others and people where they were asked.

    `probed` has the columns `probe, model, prediction, human`.
    """
    from matplotlib.ticker import MaxNLocator

    ax, main = style.axes(ax, (4.8, 3.2)), line.model.iloc[0]
    ax.plot(line.step, line.prediction, color=style.SERIES[0], linewidth=2.2, label=main)
    others = probed[probed.model != main].groupby("model", sort=False)
    for index, (model, rows) in enumerate(others):
        colour, marker = style.series_colour(index + 1), "s^Dv"[index % 4]
        ax.plot(rows.probe, rows.prediction, f"{marker}:", color=colour, ms=4, label=model)
    rated = probed[probed.model == main].dropna()
    if len(rated):
        ax.plot(rated.probe, rated.human, "o", color=style.INK, label="people", zorder=3)
    ax.update_datalim([(0, end) for end in scale])
    ax.autoscale_view()
    ax.set(xlabel="step", ylabel=style.plain(measure))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    tight = {"ncols": 3, "columnspacing": 0.8, "handletextpad": 0.4, "borderaxespad": 0.2}
    ax.legend(frameon=False, fontsize=7, loc="lower left", bbox_to_anchor=(0, 1), **tight)
    return ax
