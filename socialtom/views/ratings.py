"""Predictions against people's ratings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from socialtom.arrays import Floats
from socialtom.views import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_agreement(
    prediction: Floats, human: Floats, title: str, colour: str = style.INK, ax: Axes | None = None
) -> Axes:
    """One point an item. The line of equality is drawn where the two scales overlap."""
    ax = style.axes(ax, (3.6, 3.4))
    low, high = max(prediction.min(), human.min()), min(prediction.max(), human.max())
    if high - low > 0.2 * (human.max() - human.min()):
        ax.axline((low, low), slope=1, color=style.FAINT, linewidth=1.5, zorder=0)
    crowded = len(human) > 100
    ax.scatter(prediction, human, s=12 if crowded else 26, color=colour, alpha=0.65, linewidths=0)
    ax.set(xlabel="prediction", ylabel="mean rating")
    ax.set_title(style.plain(title), fontsize=10)
    return ax
