"""A network over time: the same agents in the same places, at several steps."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socialtom import style
from socialtom.errors import InputError
from socialtom.studies.networks.network import Network
from socialtom.style import Axes, Figure
from socialtom.views import layout
from socialtom.views.network import Positions, draw_legend, plot_network, regard_scale
from socialtom.worlds.truth import Truth

MAX_PANELS = 24


def plot_timeline(
    source: Any,
    steps: int | Sequence[int] = 4,
    ax: Axes | None = None,
    *,
    columns: int = 4,
    positions: Positions | None = None,
) -> Axes:
    """A panel of the network at each of several times, with every agent in one place in all.

    Parameters
    ----------
    source
        An `Inference`, shown by its `history` or else as it stood at each step; a `Truth` that
        changes; a DataFrame of ties with a `step` column, in which a row holds until the pair's
        next; or a mapping from titles to networks.
    steps
        The steps to show, or how many to spread evenly up to the last.
    ax
        Where to draw; by default a new figure.
    columns
        The most panels in a row.
    positions
        Places by name; by default those that suit the last panel.

    Returns
    -------
    matplotlib.axes.Axes
        The panels are its `child_axes`.

    Example
    -------
    >>> ties = pd.DataFrame({"step": [1, 8], "actor": "a", "partner": "b", "rho": [0.8, -0.8]})
    >>> [panel.get_title() for panel in plot_timeline(ties, 2).child_axes]
    ['step 4', 'step 8']
    """
    shown = source if isinstance(source, Mapping) else _at_steps(source, steps)
    _check_count(len(shown))
    networks = [Network.of(network) for network in shown.values()]
    last = networks[-1].including(name for network in networks for name in network.names)
    positions = layout.network_layout(last) if positions is None else positions
    scale = max((regard_scale(network) for network in networks if network.signed.any()), default=1)
    columns = int(np.clip(columns, 1, len(networks)))
    rows = -(-len(networks) // columns)
    ax = style.axes(ax, (max(3.8 * columns, 6.4), 4.0 * rows + 0.7))
    ax.set_axis_off()
    for k, (title, network) in enumerate(zip(shown, networks, strict=True)):
        row, column = divmod(k, columns)
        panel = ax.inset_axes((column / columns, 1 - (row + 1) / rows, 1 / columns, 0.93 / rows))
        look: dict[str, Any] = {"labels": len(last) <= 20, "legend": False, "title": str(title)}
        plot_network(network, panel, positions=positions, scale=scale, **look)
    draw_legend(ax, networks, scale, 2.0)
    return ax


def timeline_figure(inference: Any, truth: Truth | None, positions: Positions) -> Figure:
    """The network at four times, over the true one at the same times if that changes."""
    steps = even_steps(*time_span(inference.log), 4)
    shown = {f"{inference.observer}, {when}": t for when, t in _at_steps(inference, steps).items()}
    if truth is not None and truth.changes:
        shown |= {f"truth, step {s:,}": truth.at(s).edges for s in steps}
    return cast(Figure, plot_timeline(shown, columns=len(steps), positions=positions).figure)


def even_steps(first: int, last: int, count: int) -> list[int]:
    """At most `count` steps that end equal shares of the time from `first` to `last`."""
    span = last - first + 1
    return sorted({first - 1 - (-span * k // count) for k in range(1, count + 1)})


def time_span(log: Any) -> tuple[int, int]:
    """The first step of a log and its last."""
    ends = [end for chunk in log.chunks() for end in pc.min_max(chunk["step"]).as_py().values()]
    return min(ends, default=0), max(ends, default=0)


def _ties_at(history: pd.DataFrame, step: int) -> pd.DataFrame:
    """Each pair's latest row of `history` at or before `step`."""
    so_far = history[history["step"] <= step].sort_values("step", kind="stable")
    return so_far.drop_duplicates(["actor", "partner"], keep="last")


def _at_steps(source: Any, steps: int | Sequence[int]) -> dict[str, Any]:
    if isinstance(source, Truth) and not source.changes:
        raise InputError("this truth never changes, so it has no timeline. Use plot_network.")
    ties = source if isinstance(source, pd.DataFrame) else getattr(source, "history", None)
    if ties is not None:
        if ties.empty or not {"step", "actor", "partner"} <= set(ties):
            raise InputError('ties over time need rows with a "step", an "actor" and a "partner".')
        span = int(ties["step"].min()), int(ties["step"].max())
    elif hasattr(source, "until"):
        span = time_span(source.log)
    else:
        raise InputError(f"expected an Inference or a DataFrame of ties; got {source!r:.60}.")
    _check_count(int(steps) if isinstance(steps, int | np.integer) else len(steps))
    chosen = even_steps(*span, int(steps)) if isinstance(steps, int | np.integer) else steps
    timed, shown = not hasattr(source, "log") or source.log.timed, {}
    for step in chosen:
        # A log without steps numbers its choices from 0.
        title = f"step {step:,}" if timed else f"the first {step + 1:,} choices"
        shown[title] = source.until(step) if ties is None else _ties_at(ties, step)
    return shown


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_PANELS:
        raise InputError(f"a timeline has 1 to {MAX_PANELS} panels; got {count:,}.")
