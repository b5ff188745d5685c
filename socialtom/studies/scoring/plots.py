"""Predictions against people's ratings."""

from socialtom import style
from socialtom.arrays import Floats
from socialtom.style import Axes, Figure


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
