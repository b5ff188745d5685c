"""A network over time: the same agents in the same places, at several steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socialtom import style
from socialtom.errors import InputError
from socialtom.studies.network import Network
from socialtom.views import layout
from socialtom.views.network import Positions, draw_legend, plot_network, rho_scale
from socialtom.worlds.truth import Truth

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 24


def plot_timeline(
    source: Any,
    steps: int | Sequence[int] = 4,
    ax: Axes | None = None,
    *,
    columns: int = 4,
    positions: Positions | None = None,
) -> Axes:
    """A panel for each of `steps`, or for that many steps spread evenly up to the last.

    `source` is an `Inference`, shown by its `history` or else as it stood at each step; a `Truth`
    that changes; a table of ties with a `step` column, in which a row holds until the pair's next;
    or a mapping from titles to networks. The panels are `ax.child_axes`. Agents keep their
    `positions` in all of them: by default, those that suit the last.
    """
    shown = source if isinstance(source, Mapping) else _at_steps(source, steps)
    _check_count(len(shown))
    networks = [Network.of(network) for network in shown.values()]
    last = networks[-1].including(name for network in networks for name in network.names)
    positions = layout.network_layout(last) if positions is None else positions
    scale = max(rho_scale(network.rho) for network in networks)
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
    shown = {f"{inference.observer}, step {s:,}": _ties_at(inference.history, s) for s in steps}
    if truth is not None and truth.changes:
        shown |= {f"truth, step {s:,}": truth.at(s).edges for s in steps}
    return cast("Figure", plot_timeline(shown, columns=len(steps), positions=positions).figure)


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
    if getattr(source, "history", None) is not None:
        source = source.history
    if isinstance(source, pd.DataFrame):
        if source.empty or not {"step", "actor", "partner"} <= set(source):
            raise InputError('ties over time need rows with a "step", an "actor" and a "partner".')
        span = int(source["step"].min()), int(source["step"].max())
    elif hasattr(source, "until"):
        span = time_span(source.log)
    else:
        raise InputError(f"expected an Inference or a DataFrame of ties; got {source!r:.60}.")
    _check_count(int(steps) if isinstance(steps, int | np.integer) else len(steps))
    chosen = even_steps(*span, int(steps)) if isinstance(steps, int | np.integer) else steps
    if isinstance(source, pd.DataFrame):
        return {f"step {step:,}": _ties_at(source, step) for step in chosen}
    return {f"step {step:,}": source.until(step) for step in chosen}


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_PANELS:
        raise InputError(f"a timeline has 1 to {MAX_PANELS} panels; got {count:,}.")
