"""A study's findings: the effects of conditions, the comparison of models, and the fit."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.files.settings import require_among
from socialtom.inference.summaries import sign_is_unshown
from socialtom.studies.scoring.statistics import pearson
from socialtom.style import Axes, Figure
from socialtom.views.estimates import UNMIXED, settings_of, table_of

MAX_POINTS = 2_000
MAX_PANELS = 12
MINUS = "\N{MINUS SIGN}"
NO_FINDING = f"no finding: {UNMIXED}"
_EFFECTS = ("parameter", "column", "level", "mean", "low", "high")
_DIFFERENCE = ("difference", "difference_low", "difference_high")
_FIT = ("observed", "predicted", "predicted_low", "predicted_high")
_MARK, _OTHER = style.series_colour(0), style.series_colour(1)


def effects_of(source: Any) -> pd.DataFrame:
    """The columns of effects.csv, all filled in, and four more.

    `slope` marks the rows of covariates, `compared` those that have a difference, `judged` those
    of them that converged, and `unshown` the means whose sign no option could show.
    """
    table, settings = table_of(source, "effects", _EFFECTS + _DIFFERENCE), settings_of(source)
    usual = {"interaction": False, "among": "", "mixed": True}
    table = table.assign(**{key: usual[key] for key in usual if key not in table})
    for key in "among", "level":
        table[key] = table[key].astype(object).where(table[key].notna(), "")
    means, mixed = zip(table["parameter"], table["mean"], strict=True), table["mixed"].astype(bool)
    compared = table["difference_low"] < table["difference_high"]
    return table.assign(
        mixed=mixed,
        slope=table["level"] == "",
        compared=compared,
        judged=compared & mixed,
        unshown=[sign_is_unshown(name, mean, settings) for name, mean in means],
    )


def plot_effects(
    source: Any, parameter: str = "rho", column: str | None = None, ax: Axes | None = None
) -> Axes:
    """The population's mean of a parameter at each level of a condition, with its 90% interval.

    Each level is labelled with its difference from the baseline, which comes first. Judge an effect
    by that: within people it can be sure although the levels' own intervals overlap. A level that
    has not converged is not drawn. If a mean of rho has a sign that no option could show, the
    differences are drawn in place of the means. For a covariate, the slope is drawn.

    Parameters
    ----------
    source
        An `Inference` made with `by` or `covariate`, or the table of `effects.csv`.
    parameter
        Its name in the utility.
    column
        The condition or the covariate; by default the first.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"parameter": "rho", "column": "seen", "level": ["no", "yes"]})
    >>> table = table.assign(mean=[0.1, 0.3], low=[0.0, 0.2], high=[0.2, 0.4])
    >>> table = table.assign(difference=[0, 0.2], difference_low=[0, 0.1], difference_high=[0, 0.3])
    >>> plot_effects(table).texts[0].get_text()
    'differs by +0.20 [+0.10, +0.30]'
    """
    rows = effects_of(source)
    for key, wanted in ("parameter", parameter), ("column", column):
        value = rows[key].iloc[0] if wanted is None else wanted
        require_among(value, list(rows[key]), f'the effects have no {key} "{value}".')
        rows = rows[rows[key] == value]
    crossed, sloped = rows["interaction"].any(), rows["slope"].any()
    as_differences = sloped or rows["unshown"].any()
    if crossed and as_differences:  # the others would be drawn as differences of 0
        rows = rows[rows["compared"]]
    ax, place = style.axes(ax, (5.0, 1.2 + 0.5 * len(rows))), np.arange(len(rows))
    mean, low, high = rows[list(_DIFFERENCE if as_differences else _EFFECTS[3:])].to_numpy(float).T
    mixed = rows["mixed"].to_numpy()
    ax.hlines(place[mixed], low[mixed], high[mixed], color=_MARK, linewidth=2)
    ax.plot(mean[mixed], place[mixed], "o", color=_MARK)
    if mixed.any() if as_differences else mixed[0]:
        first = 0.0 if as_differences else mean[0]
        ax.axvline(first, color=style.NEUTRAL, linewidth=0.6, linestyle="--", zorder=0)
    kind = "slope " if sloped else "interaction " if crossed else "differs by "
    for k in np.flatnonzero(rows["judged"]).tolist():
        size, least, most = rows[list(_DIFFERENCE)].to_numpy(float)[k]
        across = np.interp(mean[k], ax.dataLim.intervalx, [0, 2])
        look: dict[str, Any] = {"textcoords": "offset points", "fontsize": 9}
        look["ha"] = ("left", "center", "right")[round(across)]
        ax.annotate(kind + interval_text(size, least, most, "+"), (mean[k], k), (0, 7), **look)
    for k in place[~mixed].tolist():
        ax.text(0.5, k, NO_FINDING, transform=ax.get_yaxis_transform(), ha="center", fontsize=9)
    ax.set_yticks([] if sloped else place, [style.short(x, 30) for x in rows["level"] if x != ""])
    column, name = style.short(rows["column"].iloc[0], 30), style.plain(parameter)
    ax.set(ylim=(len(rows) - 0.5, -0.6), ylabel=column)
    label = f"the population's mean {name}"
    if sloped:
        label = f"change in mean {name} for one unit"
    elif as_differences:
        label = f"{'interaction' if crossed else 'difference'} in mean {name}"
    if among := rows["among"].iloc[0]:
        label += f"\ndifferences judged between {style.short(among, 30)}"
    ax.set_xlabel(label)
    ax.margins(x=0.15)
    ax.locator_params(axis="x", nbins=4 if sloped else 5)
    if not mixed.any():
        ax.set_xticks([])
    return ax


def effects_figure(source: Any) -> Figure:
    """A panel for each parameter and condition, up to 12. A parameter's panels share a row."""
    effects = effects_of(source)
    sizes = effects.groupby(["parameter", "column"], sort=False).size().head(MAX_PANELS)
    conditions = effects["column"].nunique()
    columns = conditions if 1 < conditions <= 3 else 2 if len(sizes) == 4 else 3
    size = (4.0 if len(sizes) > 1 else 6.4, 1.2 + 0.5 * min(sizes.max(), 30))
    figure, panels = style.panels(len(sizes), columns, size)
    for (parameter, column), ax in zip(sizes.index, panels, strict=True):
        plot_effects(source, parameter, column, ax)
    return figure


def plot_comparison(source: Any, ax: Axes | None = None) -> Axes:
    """How much better than the linear utility each model predicts held-out choices.

    Bars reach two standard errors each way, and the model that was taken is filled. One that was
    ruled out is grey, and one that was not tried has only its name.

    Parameters
    ----------
    source
        An `Inference` whose utility was chosen by "auto", or a DataFrame with `model`, `gain`,
        `gain_se` and `taken`.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"model": ["linear", "ces"], "gain": [0, 0.16], "gain_se": [0, 0.01]})
    >>> ax = plot_comparison(table.assign(taken=[False, True]))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['ces (taken)', 'linear']
    """
    rows = table_of(source, "comparison", ("model", "gain", "gain_se", "taken"))
    rows = rows.sort_values("gain", ascending=False, kind="stable")
    ax, place = style.axes(ax, (6.4, 1.0 + 0.32 * len(rows))), np.arange(len(rows))
    taken, reach = rows["taken"].to_numpy(bool), 2 * rows["gain_se"].fillna(0)
    ax.axvline(0, color=style.NEUTRAL, linewidth=0.6, zorder=0)
    barred, untried = is_ruled_out(rows).to_numpy(), rows["gain"].isna().to_numpy()
    colours = np.where(barred, style.NEUTRAL, _MARK).tolist()
    ax.hlines(place, rows["gain"] - reach, rows["gain"] + reach, colours, linewidth=2, zorder=1)
    ax.scatter(rows["gain"], place, facecolors=np.where(taken, _MARK, "white"), edgecolors=colours)
    fates = np.select([taken, barred, untried], [" (taken)", " (ruled out)", " (not tried)"], "")
    names = zip(rows["model"], fates, strict=True)
    ax.set_yticks(place, [style.short(name, 40) + fate for name, fate in names])
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="held-out log likelihood per choice, over linear")
    return ax


def is_ruled_out(comparison: pd.DataFrame) -> pd.Series:
    """Which models were tried, and could not be taken whatever their score."""
    if "reason" not in comparison:
        return pd.Series(False, comparison.index)
    return comparison["reason"].str.startswith("ruled out", na=False)


def plot_fit(source: Any, ax: Axes | None = None, *, title: str = "") -> Axes:
    """Predicted against observed conduct: a point for each actor, with its 90% predictive interval.

    Conduct is the partner's share of what could be given, from 0 to 1. An actor whose conduct lies
    outside its interval is marked. Past 2,000 actors a random sample is drawn.

    Parameters
    ----------
    source
        An `Inference` or a `Check`, or a DataFrame with `observed`, `predicted`, `predicted_low`
        and `predicted_high`.
    ax
        Where to draw; by default a new figure.
    title
        Shown as typed, above the correlation and the count of actors within their intervals.

    Returns
    -------
    matplotlib.axes.Axes

    Example
    -------
    >>> table = pd.DataFrame({"observed": [0.1, 0.5, 0.9], "predicted": [0.2, 0.4, 0.6]})
    >>> table = table.assign(predicted_low=[0.0, 0.2, 0.4], predicted_high=[0.4, 0.6, 0.8])
    >>> plot_fit(table).get_title()
    'r = 1.00; 2 of 3 within their intervals'
    """
    rows, ax = table_of(source, "fit", _FIT).dropna(subset=list(_FIT)), style.axes(ax, (5.0, 5.2))
    r, within = agreement(rows)
    drawn = np.random.default_rng(0).permutation(len(rows)) < MAX_POINTS
    ax.axline((0, 0), slope=1, color=style.NEUTRAL, linewidth=0.8, zorder=0)
    for among, colour, marker, label in (
        (within, _MARK, "o", "within its interval"),
        (~within, _OTHER, "^", "outside it"),
    ):
        if len(own := rows[among & drawn]):
            bars: dict[str, Any] = {"color": colour, "alpha": 0.35, "linewidth": 0.8}
            ax.vlines(own["observed"], own["predicted_low"], own["predicted_high"], **bars)
            dots: dict[str, Any] = {"c": colour, "marker": marker, "s": 16, "linewidths": 0}
            ax.scatter(own["observed"], own["predicted"], label=label, zorder=3, **dots)
    if not within.all():
        ax.legend(loc="upper left", frameon=False, fontsize=9, handletextpad=0)
    found = f"{within.sum():,} of {len(rows):,} within their intervals"
    if np.isfinite(r):
        found = f"r = {r:.2f}; {found}"
    if total := sampled_from(source):
        found += f"\nin a sample of the {total:,} actors"
    ax.set_title(f"{style.plain(title)}\n{found}" if title else found, fontsize=11)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
    ax.set(xlabel="observed share to the partner", ylabel="predicted share, with its 90% interval")
    return ax


def sampled_from(source: Any) -> int | None:
    """How many actors an inference has, if its `fit` is of only a sample of them."""
    sample = settings_of(source).get("auto", {}).get("actors")
    if sample is None or len(source.fit) > sample:
        return None
    total = int(source.edges["actor"].nunique())
    return total if sample < total else None


def agreement(fit: pd.DataFrame) -> tuple[float, Any]:
    """The correlation of predicted with observed conduct, and who lies within their interval."""
    observed, predicted, low, high = fit[list(_FIT)].to_numpy(float).T
    r = float(pearson(observed, predicted)) if len(fit) > 2 else np.nan
    return r, (low - 1e-9 <= observed) & (observed <= high + 1e-9)


def interval_text(mean: float, low: float, high: float, sign: str = "") -> str:
    """To two decimals, or to more for a narrow interval, or to show that an end is not 0."""
    sizes = [size for size in (abs(high - low) / 10, 2 * abs(low), 2 * abs(high)) if size > 0]
    digits = int(np.clip(-np.floor(np.log10(min(sizes, default=1)) + 1e-9), 2, 4))
    spec = f"{sign}z.2e" if 0 < abs(high - low) < 1e-3 else f"{sign}z,.{digits}f"
    return f"{mean:{spec}} [{low:{spec}}, {high:{spec}}]".replace("-", MINUS)
