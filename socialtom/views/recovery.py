"""True against inferred rho."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from socialtom import style
from socialtom.errors import InputError
from socialtom.studies.networks.network import Network
from socialtom.studies.scoring.statistics import pearson, rmse
from socialtom.style import Axes, Figure
from socialtom.views.network import rho_scale

MAX_POINTS = 4_000


def plot_recovery(inference: Any, truth: Any, ax: Axes | None = None, *, title: str = "") -> Axes:
    """True against inferred rho, with each tie marked by whether its actor truly has theta > 0.

    Past 4,000 ties a random sample is drawn; r and RMSE are of all.

    Parameters
    ----------
    inference, truth
        An `Inference` and a `Truth`. Either may be a DataFrame of ties. Ties in both are drawn.
    ax
        Where to draw; by default a new figure.
    title
        By default the observer's name.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> import pandas as pd
    >>> true = pd.DataFrame({"actor": ["a", "b"], "partner": ["b", "a"], "rho": [-1.0, 1.0]})
    >>> plot_recovery(true.assign(rho=[-0.5, 0.5]), true).get_title()
    'r = 1.00, RMSE = 0.50'
    """
    inferred, true = Network.of(inference), Network.of(truth)
    match = true.find(inferred)
    if (match < 0).all():
        raise InputError("the inferred network and the true one have no tie in common.")
    x, y = true.rho[match[match >= 0]], inferred.rho[match >= 0]
    has_theta = true.theta[true.actor[match[match >= 0]]] > 0
    drawn = np.random.default_rng(0).permutation(len(x)) < MAX_POINTS

    ax, limit = style.axes(ax, (4.0, 4.0)), 1.05 * rho_scale(np.r_[x, y])
    ax.axline((0, 0), slope=1, color=style.NEUTRAL, linewidth=0.8, zorder=0)
    look: dict[str, Any] = {"s": np.clip(6000 / drawn.sum(), 4, 24), "alpha": 0.6, "linewidths": 0}
    for among, colour, marker, label in (
        (~has_theta, style.series_colour(0), "o", "theta = 0"),
        (has_theta, style.IMAGE, "^", "theta > 0"),
    ):
        ax.scatter(x[among & drawn], y[among & drawn], c=colour, marker=marker, label=label, **look)
    if has_theta.any():
        ax.legend(loc="lower right", frameon=False, fontsize=9, handletextpad=0, markerscale=1.5)
    r, error = float(pearson(x, y)), float(rmse(x, y))
    lines = [style.plain(title or getattr(inference, "observer", ""))]
    lines.append(f"r = {r:.2f}, RMSE = {error:.2f}" if np.isfinite(r) else f"RMSE = {error:.2f}")
    if len(x) > MAX_POINTS:
        lines.append(f"{MAX_POINTS:,} of {len(x):,} ties drawn")
    ax.set_title("\n".join(filter(None, lines)), fontsize=11)
    ax.set(xlim=(-limit, limit), ylim=(-limit, limit), aspect="equal")
    ax.set(xlabel="true rho", ylabel="inferred rho")
    ax.locator_params(nbins=5)
    return ax


def recovery_figure(inferences: Mapping[str, Any], truth: Any) -> Figure:
    """`plot_recovery` for each observer, side by side."""
    figure, panels = style.panels(len(inferences), 4, (3.8, 4.0), (0.76, 0.52, 0.04, 0.64))
    truth = Network.of(truth)
    for ax, (name, inference) in zip(panels, inferences.items(), strict=True):
        plot_recovery(inference, truth, ax, title=name)
    return figure
