"""A society's outcomes over time, and as a phase diagram of two settings."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.errors import InputError, one_of
from socialtom.studies.networks.outcomes import (
    LAST,
    outcome_means,
    outcomes_of,
    over_seeds,
    varied_keys,
)
from socialtom.style import Axes, Figure
from socialtom.worlds.outcomes import EVERYONE, HEADLINES, MEASURES

POINTS = 50  # along a line, at most
MOST_LINES = 6
MOST_ROWS = 4  # of panels
_MOST_WRITTEN = 7  # values of a setting, past which the cells are too small for their figures
_SHARES = ("helping", "harming")


def plot_outcomes(
    source: Any, measure: str = "helping", group: str | None = None, ax: Axes | None = None
) -> Axes:
    """A measure over time: a line for each group of a run, or for each combination of a sweep.

    A long run is averaged into at most 50 points. A band is the 95% interval over seeds.

    Parameters
    ----------
    source
        A run, a sweep's result, or any rows of their `outcomes`.
    measure
        Such as "helping", "payoff" or "size".
    group
        The one to show. By default it is "everyone" if settings vary, and otherwise each group.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> import socialtom as st
    >>> ax = plot_outcomes(st.simulate("village", agents=12, steps=5))
    >>> [line.get_label() for line in ax.lines]
    ['everyone', 'helpers', 'hinderers', 'hypocrites']
    """
    table = outcomes_of(source)
    keys = _varying(table)
    table = _rows(table, measure, group, one_group=bool(keys))
    ax = style.axes(ax)
    draw_courses(table, measure, keys or ["group"], lines_of(table, keys or ["group"]), ax)
    ax.legend(frameon=False, title=style.plain(", ".join(keys)) or None)
    return ax


def plot_phases(
    source: Any,
    x: str,
    y: str,
    measure: str = "helping",
    group: str | None = None,
    last: float = LAST,
    ax: Axes | None = None,
) -> Axes:
    """A phase diagram: where a measure ends up, at each pair of values of two varied keys.

    Up to 7 by 7 cells show their mean over seeds and its 95% interval. With more, the colour bar
    gives the width of the widest interval.

    Parameters
    ----------
    source
        A sweep's result, or rows of its `outcomes` in which no other key varies.
    x, y
        The two keys.
    measure, group
        What to show, and of whom; by default of "everyone".
    last
        The share of each run's steps to average over.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> import socialtom as st
    >>> vary = {"agents": [6, 8], "steps": [2, 4]}
    >>> result = st.sweep({"world": "village", "observers": [], "vary": vary}, workers=1)
    >>> plot_phases(result, "agents", "steps").images[0].get_array().shape
    (2, 2)
    """
    table = outcomes_of(source)
    for key in (x, y):
        one_of("varied key", key, varied_keys(table))
    if x == y:
        raise InputError(f'x and y are both "{x}". Give two keys.')
    for key in _varying(table):
        if key not in (x, y):
            raise InputError(
                f"{key} varies too. Give the rows of one of its values, as in "
                f'outcomes[outcomes["{key}"] == {table[key].tolist()[0]!r:.40}].'
            )
    across, up = _levels(table[x]), _levels(table[y])
    cells = _rows(outcome_means(table, last), measure, group, one_group=True)
    column, row = pd.Index(across).get_indexer(cells[x]), pd.Index(up).get_indexer(cells[y])
    means = np.full((len(up), len(across)), np.nan)
    means[row, column] = cells["mean"]
    ax = style.axes(ax, (5.6, 4.2))
    limits: Any = {"vmin": 0, "vmax": 1} if measure in _SHARES else {}
    image = ax.imshow(means, "cividis", origin="lower", aspect="auto", **limits)
    label, widest = _label(measure), (cells["high"] - cells["low"]).max()
    if max(means.shape) <= _MOST_WRITTEN:
        size = min(9, 42 / len(across))
        for i, j, (mean, low, high) in zip(
            row, column, cells[["mean", "low", "high"]].to_numpy(), strict=True
        ):
            ink = "white" if np.asarray(image.norm(mean)) < 0.55 else "black"
            span = "" if np.isnan(low) else f"\n({_figure(low)}, {_figure(high)})"
            ax.text(j, i, _figure(mean) + span, ha="center", va="center", color=ink, size=size)
    elif not np.isnan(widest):
        label += f"\n(95% intervals up to {_figure(widest)} wide)"
    ax.figure.colorbar(image, ax=ax, label=label)
    for axis, key, levels in ((ax.xaxis, x, across), (ax.yaxis, y, up)):
        places = range(0, len(levels), -(-len(levels) // 11))
        axis.set_ticks(places, [_value(levels[k]) for k in places])
        axis.set_label_text(style.plain(key))
    if sum(len(text.get_text()) for text in ax.get_xticklabels()) > 45:
        ax.tick_params("x", labelrotation=30)
    return ax


def outcomes_figure(source: Any) -> Figure:
    """Each measure over time. A sweep's first key gives the lines, and its second the rows."""
    table, (lined, *rowed), note = _two_keys(outcomes_of(source), or_else="group")
    known = table["measure"].unique()
    usual = (*HEADLINES, "rho") if rowed else [m for m in MEASURES if m != "choices"]
    measures = [m for m in usual if m in known] + [m for m in known if m not in MEASURES][:3]
    if lined != "group":
        table = table[table["group"] == EVERYONE]
    every = lines_of(table, [lined])
    lines = every[:MOST_LINES] if lined == "group" else _spaced(every, MOST_LINES)
    parts = {"": table}
    for key in rowed:
        shown = _spaced(_levels(table[key]), MOST_ROWS)
        parts = {f"{style.plain(key)} = {_value(v)}": table[table[key] == v] for v in shown}
    figure, panels = style.panels(
        len(parts) * len(measures), len(measures) if rowed else 3, size=(3.3, 2.5)
    )
    for number, (title, part) in enumerate(parts.items()):
        row = panels[number * len(measures) :]
        for measure, ax, first in zip(measures, row, panels, strict=False):
            if ax is not first:
                ax.sharey(first)
            draw_courses(part, measure, [lined], lines, ax)
            ax.set_title(title, size=9)
    key_of = {str(line.get_label()): line for ax in panels for line in ax.lines}
    heading = "" if lined == "group" else style.plain(lined)
    if len(lines) < len(every):
        heading += f" ({len(lines)} of {len(every)} shown)"
    figure.legend(
        list(key_of.values()),
        list(key_of),
        loc="outside upper center",
        ncols=min(len(key_of), 6 if max(map(len, key_of)) < 16 else 3),
        title=heading or None,
        frameon=False,
    )
    if table["seed"].nunique() > 1:
        figure.supxlabel(f"Means over seeds, with 95% intervals{note}", size=9)
    return figure


def phases_figure(source: Any) -> Figure | None:
    """The chief measures against a sweep's first two keys, if it varies two."""
    table, keys, note = _two_keys(outcomes_of(source), or_else="")
    if len(keys) < 2:
        return None
    late = table[table["group"] == EVERYONE]
    known = outcome_means(late)["measure"].unique()
    measures = [m for m in (*HEADLINES, "rho") if m in known]
    measures += [m for m in known if m not in MEASURES][:2]
    if not measures:  # everyone has left
        return None
    figure, panels = style.panels(len(measures), 2, size=(5.8, 4.0))
    for measure, ax in zip(measures, panels, strict=True):
        plot_phases(late, keys[0], keys[1], measure, ax=ax)
    figure.set_layout_engine("constrained", wspace=0.08)
    figure.suptitle(
        f"Everyone, in the last quarter of a run: means over seeds, with 95% intervals{note}",
        size=10,
    )
    return figure


def draw_courses(
    table: pd.DataFrame, measure: str, by: list[str], lines: list[tuple[Any, ...]], ax: Axes
) -> None:
    """A line and its band for each of `lines`, which are values of the columns `by`."""
    table = outcomes_of(table[table["measure"] == measure])
    others = [line for line in lines if line != (EVERYONE,)]
    for line in lines:
        rows = table[(table[by] == list(line)).all(axis=1)]
        if rows.empty:
            continue
        steps = np.unique(rows["step"])
        window = np.arange(len(steps)) // -(-len(steps) // POINTS)
        middle = pd.Series(steps, steps).groupby(window).transform("mean")
        place = rows["step"].map(middle)
        number = others.index(line) if line in others else 0
        colour = style.series_colour(number) if line in others else style.INK
        dashes = ("-", "--", ":")[number // len(style.SERIES) % 3]
        if rows["seed"].nunique() == 1:  # much quicker, for the live page
            means = rows["value"].groupby(place).mean()
        else:
            course = over_seeds(rows.assign(step=place), ["measure", "step"]).sort_values("step")
            ax.fill_between(course["step"], course["low"], course["high"], fc=colour, alpha=0.18)
            means = course.set_index("step")["mean"]
        label, marker = ", ".join(map(_value, line)), "o" if len(means) == 1 else ""
        ax.plot(means.index, means.to_numpy(), marker + dashes, color=colour, lw=1.4, label=label)
    if measure in _SHARES:
        ax.set_ylim(-0.02, 1.02)
    elif measure == "size":
        ax.update_datalim([(0, 0)], updatex=False)
    ax.locator_params("x", nbins=5, integer=True, steps=[1, 2, 5, 10])
    ax.set(xlabel="step", ylabel=_label(measure))


def _rows(table: pd.DataFrame, measure: str, group: str | None, one_group: bool) -> pd.DataFrame:
    if table.empty:
        raise InputError("There are no outcomes to plot.")
    one_of("measure", measure, list(table["measure"].unique()))
    table = table[table["measure"] == measure]
    groups = list(table["group"].unique())
    if group is None and not (one_group and len(groups) > 1):
        return table
    one_of("group", group or EVERYONE, groups)
    return table[table["group"] == (group or EVERYONE)]


def _varying(table: pd.DataFrame) -> list[str]:
    return [key for key in varied_keys(table) if table[key].nunique() > 1]


def _two_keys(table: pd.DataFrame, or_else: str) -> tuple[pd.DataFrame, list[str], str]:
    """The rows in which any later key has its first value, the two keys, and words that say so."""
    keys, held = _varying(table), []
    for key in keys[2:]:
        first = table[key].iloc[0]
        table = table[table[key] == first]
        held.append(f"{style.plain(key)} = {_value(first)}")
    return table, keys[:2] or [or_else], f", at {', '.join(held)}" if held else ""


def lines_of(table: pd.DataFrame, by: list[str]) -> list[tuple[Any, ...]]:
    """The values of `by` that occur together. A lone group would only repeat everyone's line."""
    found = table[by].drop_duplicates()
    if by == ["group"] and len(found) == 2:
        sizes = table[table["measure"] == "size"].groupby("group")["value"].sum()
        found = found[:1] if len(sizes) == 2 and sizes.nunique() == 1 else found
    elif all(found[key].dtype.kind in "iuf" for key in by):
        found = found.sort_values(by)
    return list(found.itertuples(index=False, name=None))


def _levels(values: pd.Series) -> list[Any]:
    levels = values.unique().tolist()
    return sorted(levels) if values.dtype.kind in "iuf" else list(levels)


def _spaced(items: list[Any], most: int) -> list[Any]:
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[place] for place in places]


def _label(measure: str) -> str:
    return MEASURES.get(measure) or style.short(measure, 40)


def _value(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else style.short(value, 40)


def _figure(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 100 else f"{value:.3g}"
