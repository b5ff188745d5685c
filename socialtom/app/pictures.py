"""The page's pictures, as data URLs. Their margins are fixed, so that nothing jumps in play."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.app.live import Frame
from socialtom.app.places import CELL
from socialtom.studies.networks.network import Network, shown_thetas
from socialtom.theory.rules import rho_grid
from socialtom.views.network import draw_network
from socialtom.views.outcomes import MOST_LINES, draw_courses, lines_of
from socialtom.views.sweep import SCORES
from socialtom.worlds.outcomes import HEADLINES
from socialtom.worlds.world import World


def network_picture(world: World, frame: Frame, source: Any) -> str:
    """The truth or an inference, in the same places and on the same scale. None has no ties.

    It shows those who are present, and the ties that they have now.
    """
    figure, (ax,) = style.panels(1, size=(6.4, 6.0), margins=(0.064, 0.18, 0.064, 0.06))
    ties = frame.ties[["actor", "partner"]].astype(str)
    ties = ties[:0] if source is None else source.edges.merge(ties)
    network = Network.of(ties).including(frame.places)
    network = replace(network, theta=shown_thetas(source).reindex(network.names).to_numpy())
    places = np.reshape([frame.places[name] for name in network.names], (-1, 2))
    scale, bounds = float(np.abs(rho_grid(world.grids.rho)).max()), None
    if space := world.space:
        xs, ys = (CELL * (np.arange(side + 1) - 0.5) for side in (space.width, space.height))
        ax.vlines(xs, ys[0], ys[-1], style.FAINT, linewidth=1, zorder=0)
        ax.hlines(ys, xs[0], xs[-1], style.FAINT, linewidth=1, zorder=0)
        bounds = np.array([[xs[0], ys[0]], [xs[-1], ys[-1]]])
    no_camps = np.zeros(len(network), int)
    draw_network(network, places, no_camps, ax, scale, legend=False, corners=bounds)
    return style.data_url(style.png(figure, dpi=120))


def outcomes_picture(frame: Frame) -> str:
    """Each group's helping, harming and payoff so far."""
    figure, panels = style.panels(len(HEADLINES), size=(4.0, 2.6), margins=(0.7, 0.47, 0.15, 0.36))
    lines = lines_of(frame.outcomes, ["group"])[:MOST_LINES]
    for measure, ax in zip(HEADLINES, panels, strict=True):
        draw_courses(frame.outcomes, measure, ["group"], lines, ax)
        ax.set_xlim(0, max(10, 1.03 * frame.step))
    figure.legend(handles=panels[-1].lines, loc="upper center", frameon=False, ncols=len(lines))
    return style.data_url(style.png(figure, dpi=120))


def course_picture(scores: pd.DataFrame) -> str:
    """Each observer's r and RMSE at the steps that have been drawn."""
    figure, panels = style.panels(2, size=(6.0, 2.1), margins=(0.72, 0.46, 0.18, 0.1))
    for score, ax in zip(("r", "rmse"), panels, strict=True):
        for index, (name, own) in enumerate(scores.groupby("observer", sort=False)):
            colour = style.series_colour(index)
            ax.plot(own["step"], own[score], "o-", color=colour, ms=4, markevery=[-1], label=name)
        ax.set(xlabel="step", ylabel=SCORES[score], xlim=(0, max(10, 1.03 * scores["step"].max())))
        ax.set_ylim(min(0, scores[score].min()), 1.05 if score == "r" else None)
    panels[0].legend(loc="lower right", frameon=False, ncols=4)
    return style.data_url(style.png(figure, dpi=120))
