"""The page's pictures, as data URLs. Their margins are fixed, so that nothing jumps in play."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.app.live import LiveSociety
from socialtom.theory.rules import rho_grid
from socialtom.views.network import plot_network
from socialtom.views.sweep import SCORES


def network_picture(society: LiveSociety, source: Any) -> str:
    """The truth or an inference, in the same places and on the same scale. None has no ties."""
    figure = style.new_figure((6.4, 6.0))
    figure.set_layout_engine("none")
    plot_network(
        pd.DataFrame() if source is None else source,
        figure.add_axes((0.01, 0.03, 0.98, 0.96)),
        positions=society.positions,
        scale=float(np.abs(rho_grid(society.world.grids.rho)).max()),
        legend=False,
    )
    return style.data_url(style.png(figure, dpi=120))


def course_picture(scores: pd.DataFrame) -> str:
    """Each observer's r and RMSE at the steps that have been drawn."""
    figure, panels = style.panels(2, size=(6.0, 2.1))
    figure.set_layout_engine("none")
    for score, left, ax in zip(("r", "rmse"), (0.06, 0.56), panels, strict=True):
        ax.set_position((left, 0.22, 0.425, 0.73))
        for index, (name, own) in enumerate(scores.groupby("observer", sort=False)):
            colour = style.series_colour(index)
            ax.plot(own["step"], own[score], "o-", color=colour, ms=4, markevery=[-1], label=name)
        ax.set(xlabel="step", ylabel=SCORES[score], xlim=(0, max(10, 1.03 * scores["step"].max())))
        ax.set_ylim(min(0, scores[score].min()), 1.05 if score == "r" else None)
    panels[0].legend(loc="lower right", frameon=False, ncols=4)
    return style.data_url(style.png(figure, dpi=120))
