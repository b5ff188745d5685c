"""Types of people: each type's share and parameters, and who is of which."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.files.settings import require_among
from socialtom.inference.summaries import sign_is_unshown
from socialtom.style import Axes, Figure
from socialtom.views.estimates import MAX_NAMED, UNMIXED, scale_for, settings_of, table_of

SURE = 0.8  # the probability from which an actor is said to be of a type
_SHARE = ("share", "share_low", "share_high")


def types_of(source: Any) -> tuple[pd.DataFrame, list[str]]:
    """The columns of types.csv, and the names of the parameters in it."""
    table = table_of(source, "types", ("type", *_SHARE))
    names = [key.removesuffix("_spread") for key in table if key.endswith("_spread")]
    return table.assign(mixed=table.get("mixed", True)), names


def chances_of(source: Any) -> pd.DataFrame:
    """The probabilities in memberships.csv, with actors in rows and types in columns."""
    table = table_of(source, "memberships", ("actor", "type", "probability"))
    return table.pivot_table("probability", "actor", "type", sort=False)


def plot_types(source: Any, parameter: str = "share", ax: Axes | None = None) -> Axes:
    """Each type's share of people, or its mean of a parameter, with the 90% interval.

    A type whose chains had not converged is not drawn.

    Parameters
    ----------
    source
        An `Inference` made with `types`, or a DataFrame with the columns of `types.csv`.
    parameter
        Its name in the utility, or "share".
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"type": [1, 2], "share": [0.7, 0.3]})
    >>> ax = plot_types(table.assign(share_low=[0.6, 0.2], share_high=[0.8, 0.4]))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['type 1', 'type 2']
    """
    table, names = types_of(source)
    require_among(parameter, ["share", *names], f'the types have no parameter "{parameter}".')
    keys = _SHARE if parameter == "share" else [f"{parameter}_{k}" for k in ("mean", "low", "high")]
    rows = table[list(keys)].set_axis(["mean", "low", "high"], axis=1).reset_index(drop=True)
    ax, mixed = style.axes(ax, (5.0, 1.0 + 0.45 * len(rows))), table["mixed"].to_numpy(bool)
    for k, (mean, low, high) in enumerate(rows.to_numpy(float)):
        if mixed[k] and not sign_is_unshown(parameter, mean, settings_of(source)):
            ax.hlines(k, low, high, color=style.series_colour(k), linewidth=2)
            ax.plot(mean, k, "o", color=style.series_colour(k))
        else:
            words, across = "sign not shown" if mixed[k] else UNMIXED, ax.get_yaxis_transform()
            ax.text(0.5, k, words, transform=across, ha="center", va="center", fontsize=9)
    ax.set_yticks(range(len(rows)), [f"type {style.short(name)}" for name in table["type"]])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    if parameter == "share":
        ax.set(xlim=(0, 1), xlabel="share of people")
    else:
        ax.set_xlabel(f"the type's mean {style.plain(parameter)}")
        if mixed.any():
            scale_for(ax, rows[mixed].assign(parameter=parameter))
    return ax


def plot_memberships(source: Any, ax: Axes | None = None) -> Axes:
    """A bar for each actor, divided by its probability of being of each type.

    Actors are grouped by their likeliest type, the surest first. Up to 40 are named.

    Parameters
    ----------
    source
        An `Inference` made with `types`, or a DataFrame with the columns of `memberships.csv`.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"actor": ["ana", "ana", "ben", "ben"], "type": [1, 2, 1, 2]})
    >>> ax = plot_memberships(table.assign(probability=[0.1, 0.9, 0.8, 0.2]))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['ben', 'ana']
    """
    chances, ax = chances_of(source), style.axes(ax, (6.4, 2.6))
    ax.set(xlim=(0, len(chances)), ylim=(0, 1), ylabel="probability")
    types = None if isinstance(source, pd.DataFrame) else getattr(source, "types", None)
    if types is not None and not types["mixed"].all():
        ax.text(0.5, 0.5, UNMIXED, transform=ax.transAxes, ha="center", va="center")
        return ax
    values = chances.to_numpy()
    chances = chances.iloc[np.lexsort([-values.max(axis=1), values.argmax(axis=1)])]
    edges, below = np.arange(len(chances) + 1), np.zeros(len(chances))
    for k, name in enumerate(chances):
        above, label = below + chances[name].to_numpy(), f"type {style.short(name)}"
        ax.stairs(
            above, edges, baseline=below, fill=True, color=style.series_colour(k), label=label
        )
        below = above
    if len(chances) <= MAX_NAMED:
        names = [style.short(actor, 12) for actor in chances.index]
        ax.set_xticks(edges[1:] - 0.5, names, rotation=90, fontsize=8)
    else:
        ax.set_xlabel("people, by their likeliest type")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6, frameon=False, fontsize=9)
    return ax


def types_figure(source: Any) -> Figure:
    """The shares and each parameter, above the memberships if every type has converged."""
    table, names = types_of(source)
    columns = 2 if len(names) in (1, 3) else 3
    rows, height = -(-(len(names) + 1) // columns), 0.8 + 0.35 * len(table)
    heights = [height] * rows + ([2.2] if table["mixed"].all() else [])
    figure = style.new_figure((3.4 * columns, sum(heights) + 0.4))
    grid = figure.add_gridspec(len(heights), columns, height_ratios=[h - 0.6 for h in heights])
    for k, name in enumerate(["share", *names]):
        ax = plot_types(source, name, figure.add_subplot(grid[divmod(k, columns)]))
        ax.spines[["top", "right"]].set_visible(False)
    if len(heights) > rows:
        plot_memberships(source, figure.add_subplot(grid[rows, :]))
    return figure
