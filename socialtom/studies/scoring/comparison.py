"""Several models scored against the same ratings, on items that they were not fitted to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socialtom import style
from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean
from socialtom.files.csv_output import write_csv
from socialtom.files.output import claim
from socialtom.files.text import how_many
from socialtom.studies.scoring.models import MAIN_MODEL, Fixed, RatingModel, targets_of
from socialtom.studies.scoring.ratings import Ratings
from socialtom.studies.scoring.statistics import (
    FEWEST_GROUPS,
    FEWEST_ITEMS,
    STATISTICS,
    Estimate,
    resample,
)
from socialtom.studies.scoring.validation import CrossValidation, centred, cross_validate
from socialtom.style import Axes, Figure

_ESTIMATES = (*STATISTICS, "r_gap")
_FEW_GROUPS = 10
_ROUNDING = 1e-6
_MARGINS = 0.75, 0.5, 0.2, 0.7  # of a scatter plot
_TITLES = {"r": "r", "spearman": "Spearman", "rmse": "RMSE"}
_ENDS = ("", "_low", "_high")
_SCORE_COLUMNS = (
    *("measure", "model", "n_items", "n_groups"),
    *(name + end for name in _ESTIMATES for end in _ENDS),
    *("n_fitted", "held_out", "n_raters", "reliability", "ceiling"),
)
_PARAMETER_COLUMNS = ("measure", "model", "parameter", "value", "share_of_folds", "end_of_range")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Each model's predictions and scores.

    Attributes
    ----------
    predictions
        `measure, item, model, prediction, human, fit_mean`; held out wherever a model was fitted.
        Correlations use `prediction - fit_mean`, the mean prediction of the fit that made it.
    scores
        A row for each measure and model. `r`, `spearman`, `rmse` and `r_gap` (the main model's r
        less this one's, on the same resamples) come with `_low` and `_high`, their 95% interval.
        `ceiling` is the square root of the split-half `reliability`, unless that is negative.
    parameters
        `measure, model, parameter, value, share_of_folds, end_of_range`: the value fitted to all
        the items, the share of the folds that chose the same, and whether it is the "lowest" or the
        "highest" of those tried.

    Example
    -------
    >>> from socialtom import studies
    >>> ratings = studies.Ratings("size", "abcde", [1, 4, 9, 16, 25])
    >>> result = compare(ratings, [studies.Fixed("truth", {"size": ratings.mean})])
    >>> float(result.score("size", "truth").rmse)
    0.0
    """

    predictions: pd.DataFrame
    scores: pd.DataFrame
    parameters: pd.DataFrame

    def score(self, measure: str, model: str = MAIN_MODEL) -> pd.Series:
        """One row of `scores`, so that `result.score("desire").r` is a number."""
        return _select(self.scores, measure, model).iloc[0]

    def summary(self) -> str:
        """The scores as text, a table for each measure."""
        blocks = [
            "\n".join([heading, aligned(table), *notes]) for heading, table, notes in self._blocks()
        ]
        return "\n\n".join([*blocks, self._footnote()])

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        blocks = [
            f"<p><b>{escape(heading)}</b></p>{table.to_html(index=False)}"
            + "".join(f"<p>{escape(note)}</p>" for note in notes)
            for heading, table, notes in self._blocks()
        ]
        return "".join(blocks) + f"<p>{escape(self._footnote())}</p>"

    def plot(
        self, measure: str | None = None, model: str = MAIN_MODEL, ax: Axes | None = None
    ) -> Axes:
        """A model's predictions against the mean ratings of a measure, by default the first.

        The points are those that r is taken of. So where each comes from a fit of its own, it is
        moved by as much as makes the means of those fits equal.
        """
        measure = self._rated().measure.iloc[0] if measure is None else measure
        scored, rows = self.score(measure, model).r, self._rated_rows(measure, model)
        r = _correlation(rows, "r")
        said = "is undefined" if np.isnan(r) else f"= {r:z.2f}"
        if scored > r + _ROUNDING:
            said += f", scored as {scored:z.2f}"
        across = "prediction" if rows.fit_mean.nunique() == 1 else "held-out prediction, centred"
        colour = style.SERIES[0] if model == MAIN_MODEL else style.INK
        x, y = _centred(rows) + rows.fit_mean.mean(), rows.human.to_numpy()
        ax = style.axes(ax, (3.6, 3.4))
        low, high = max(x.min(), y.min()), min(x.max(), y.max())
        if high - low > 0.2 * np.ptp(y):  # the line of equality, where the two scales overlap
            ax.axline((low, low), slope=1, color=style.FAINT, linewidth=1.5, zorder=0)
        ax.scatter(x, y, s=12 if len(y) > 100 else 26, color=colour, alpha=0.65, linewidths=0)
        ax.set(xlabel=across, ylabel="mean rating")
        ax.locator_params(nbins=4)
        ax.ticklabel_format(useOffset=False)
        ax.set_title(style.plain(f"{model}\n{measure}\nr {said}"), fontsize=10, y=1)
        return ax

    def figure(self) -> Figure:
        """Every scatter plot: a row for each measure and a column for each model."""
        measures, models = (list(self._rated()[key].unique()) for key in ("measure", "model"))
        columns = len(models) if len(measures) > 1 else 4
        figure, panels = style.panels(len(measures) * len(models), columns, (3.0, 3.0), _MARGINS)
        scored = set(zip(self.scores.measure, self.scores.model, strict=True))
        for ax, pair in zip(panels, ((a, b) for a in measures for b in models), strict=True):
            if pair in scored:
                self.plot(*pair, ax=ax)
            else:
                ax.set_axis_off()
        return figure

    def save(self, folder: str | Path) -> None:
        """Write predictions.csv and, given ratings, scores.csv, parameters.csv and scatter.png."""
        folder = Path(folder)
        claim(folder, (), overwrite=True)
        write_csv(self.predictions, folder / "predictions.csv")
        if len(self.scores):
            write_csv(self.scores, folder / "scores.csv")
            write_csv(self.parameters, folder / "parameters.csv")
            style.save(self.figure(), folder / "scatter.png", dpi=110)

    def _rated(self) -> pd.DataFrame:
        if self.scores.empty:
            raise InputError("There are no ratings to plot the predictions against.")
        return self.scores

    def _rated_rows(self, measure: str, model: str) -> pd.DataFrame:
        return _select(self.predictions, measure, model).dropna(subset="human")

    def _blocks(self) -> Iterable[tuple[str, pd.DataFrame, list[str]]]:
        for measure, rows in self.scores.groupby("measure", sort=False):
            table = pd.DataFrame({"model": rows.model})
            for name, title in _TITLES.items():
                ends = rows[[name + end for end in _ENDS]].to_numpy()
                table[title] = [str(Estimate(*row)) for row in ends]
            if len(rows) > 1:
                main = MAIN_MODEL if MAIN_MODEL in set(rows.model) else rows.model.iloc[0]
                gaps = rows[["model", *("r_gap" + end for end in _ENDS)]].to_numpy()
                table.insert(
                    2, "gap in r", ["" if m == main else str(Estimate(*g)) for m, *g in gaps]
                )
            caveats = np.where(rows.held_out, "", ", not held out")
            table["fitted"] = [f"{n}{c}" for n, c in zip(rows.n_fitted, caveats, strict=True)]
            shown = self._shown_parameters()
            notes = [
                f"  {model} on all items: "
                + ", ".join(map(_setting, own.parameter, own.value, own.end_of_range))
                for model, own in shown[shown.measure == measure].groupby("model", sort=False)
            ]
            yield _heading(rows.iloc[0]), table, [*notes, *self._caveats(rows)]

    def _shown_parameters(self) -> pd.DataFrame:
        """Those of models that learned something; a penalty only if it is at an end."""
        learned = self.scores.loc[self.scores.n_fitted > 0, ["measure", "model"]]
        fitted = self.parameters.merge(learned)
        return fitted[(fitted.parameter != "penalty") | (fitted.end_of_range != "")]

    def _caveats(self, scores: pd.DataFrame) -> Iterable[str]:
        """Why one measure's correlations are missing, or are not those of the predictions."""
        first = scores.iloc[0]
        if first.n_items < FEWEST_ITEMS:
            yield f"  A correlation needs {FEWEST_ITEMS} items."
        elif self._rated_rows(first.measure, first.model).human.nunique() == 1:
            yield "  Every item has the same mean rating, so there is no correlation."
        elif len(flat := scores.model[scores.r.isna()]):
            yield f"  No correlation, since no fit tells the items apart: {', '.join(flat)}."
        for _, score in scores.iterrows():
            if raised := self._raised(score):
                yield f"  {score.model}, held out: {' and '.join(raised)}, raised in the table."
        if first.n_groups < FEWEST_GROUPS:
            yield (
                f"  An interval needs {FEWEST_GROUPS} scenarios or other groups of items. With "
                f"{first.n_groups}, no model can be shown to be better than another."
            )
        elif first.n_groups < _FEW_GROUPS:
            yield f"  With as few as {first.n_groups} groups of items, the intervals are rough."

    def _raised(self, score: pd.Series) -> list[str]:
        """The correlations that a row of `scores` has raised to their floor, as they were."""
        rows = self._rated_rows(score.measure, score.model)
        return [
            f"{_TITLES[name]} is {found:z.3f}"
            for name in ("r", "spearman")
            if score[name] > (found := _correlation(rows, name)) + _ROUNDING
        ]

    def _footnote(self) -> str:
        scores = self.scores
        if scores.empty:
            return "There are no ratings to score the predictions against."
        lines, has_intervals = [], (scores.n_groups >= FEWEST_GROUPS).any()
        if (scores.held_out & (scores.n_fitted > 0)).any():
            marked = "" if scores.held_out.all() else ", unless they are marked"
            lines.append(f"Fitted models are scored on held-out items{marked}.")
        if any(self._raised(score) for _, score in scores.iterrows()):
            lines.append(
                "Holding out pulls a correlation below 0 even for noise. So it is raised to 0, or "
                "to that of the fit to all the items if that is lower."
            )
        if has_intervals:
            lines.append("Brackets are 95% bootstrap intervals, over groups of items.")
        if scores.measure.duplicated().any():
            lines.append("The gap is the main model's r less the other's.")
            if has_intervals:
                lines[-1] += " Where its interval holds 0, these ratings do not tell the two apart."
        if (self._shown_parameters().end_of_range != "").any():
            lines.append("Where a value is at the end of its range, one beyond it may fit better.")
        return "\n".join(lines)


def _centred(rows: pd.DataFrame) -> Floats:
    """Predictions as a correlation takes them."""
    return centred(rows.prediction.to_numpy(), rows.fit_mean.to_numpy())


def _correlation(rows: pd.DataFrame, name: str) -> float:
    """That of one model's rated rows of `predictions`, before any floor."""
    if len(rows) < FEWEST_ITEMS:
        return np.nan
    return float(STATISTICS[name](_centred(rows), rows.human.to_numpy()))


def _heading(score: pd.Series) -> str:
    counts = f"{score.measure}: {how_many(score.n_items, 'item')}"
    if score.n_raters < 2:
        return f"{counts}; no noise ceiling without several raters' own ratings"
    if np.isnan(score.reliability):
        noise = (
            f"no noise ceiling, which needs {FEWEST_ITEMS} items that both halves of the raters "
            "rated and told apart"
        )
    else:
        noise = f"noise ceiling on r {score.ceiling:.3f}"
        if score.reliability < 0:
            noise = "no noise ceiling, since the raters disagree"
        noise += f" (split-half reliability {score.reliability:.3f})"
    return f"{counts}; {score.n_raters} raters; {noise}"


def compare(
    ratings: Ratings | Iterable[Ratings],
    models: Iterable[RatingModel],
    *,
    folds: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Score several models against the same ratings.

    A model that learns from the ratings is refitted with each group of items held out in turn, and
    scored on its predictions of those. The intervals resample groups of the predictions, without
    refitting.

    Parameters
    ----------
    ratings
        One `Ratings` for each measure.
    models
        The main one is that named "inverse_planning", or else the first.
    folds
        Into how many parts to deal the groups. By default, each is held out alone.
    seed
        For the folds and the bootstrap.

    Returns
    -------
    Comparison

    Example
    -------
    >>> from socialtom import studies
    >>> ratings = studies.Ratings("size", "abcde", [1, 4, 9, 16, 25])
    >>> line = studies.Fixed("line", {"size": [1, 2, 3, 4, 5]})
    >>> round(float(compare(ratings, [line]).score("size", "line").r), 2)
    0.98
    """
    ratings, models = [ratings] if isinstance(ratings, Ratings) else list(ratings), list(models)
    _require_distinct("measure", [rated.measure for rated in ratings])
    _require_distinct("model", [model.name for model in models])
    targets = targets_of(ratings)
    results = {m.name: cross_validate(m, targets, folds, seed) for m in models}
    predictions, scores, parameters = [], [], []
    for rated in ratings:
        measure = rated.measure
        held_out = {name: own for name, own in results.items() if measure in own.predictions}
        estimates = _estimates(rated, held_out, seed)
        for model in (model for model in models if model.name in held_out):
            key = {"measure": measure, "model": model.name}
            own = held_out[model.name]
            columns = {"item": rated.items, "prediction": own.predictions[measure]}
            columns |= {"human": rated.mean, "fit_mean": own.fit_means[measure]}
            predictions.append(pd.DataFrame(key | columns))
            whole, parts = own.whole, own.folds
            declared = model.n_fitted if isinstance(model, Fixed) else 0
            fitted = {"n_fitted": whole.n_fitted.get(measure, declared), "held_out": not declared}
            if estimates:
                scores.append(key | estimates[model.name] | fitted)
            for name, value in whole.parameters.get(measure, {}).items():
                same = [np.array_equal(part.parameters[measure][name], value) for part in parts]
                share = float(np.mean(same)) if same else 1.0
                end = whole.end_of_range(measure, name)
                parameters.append((measure, model.name, name, value, share, end))
    order = ["measure", "item", "model", "prediction", "human", "fit_mean"]
    return Comparison(
        pd.concat(predictions, ignore_index=True)[order],
        pd.DataFrame(scores, columns=list(_SCORE_COLUMNS)),
        pd.DataFrame(parameters, columns=list(_PARAMETER_COLUMNS)),
    )


def _estimates(
    rated: Ratings, predictions: Mapping[str, CrossValidation], seed: int
) -> dict[str, dict[str, Any]]:
    """The columns of `scores` that measure agreement, for each model; nothing if nobody rated."""
    known = np.isfinite(rated.mean)
    if not (known.any() and predictions):
        return {}
    groups = list(np.array(rated.groups)[known])
    weights = resample(groups, seed)
    resampled = {
        model: {
            name: own.statistic(name, rated.measure, rated.mean, weights) for name in STATISTICS
        }
        for model, own in predictions.items()
    }
    if len(groups) < FEWEST_ITEMS:
        for statistics in resampled.values():
            statistics |= dict.fromkeys(("r", "spearman"), np.full(len(weights), np.nan))
    main = resampled.get(MAIN_MODEL, next(iter(resampled.values())))["r"]
    reliability = rated.reliability(seed)
    counts = {"n_items": len(groups), "n_groups": len(set(groups)), "n_raters": rated.n_raters}
    ceiling = np.sqrt(reliability) if reliability >= 0 else np.nan
    rows = {m: counts | {"reliability": reliability, "ceiling": ceiling} for m in predictions}
    for model, statistics in resampled.items():
        for name, values in (statistics | {"r_gap": main - statistics["r"]}).items():
            ends = astuple(Estimate.of(values, counts["n_groups"]))
            rows[model] |= {name + end: value for end, value in zip(_ENDS, ends, strict=True)}
    return rows


def _require_distinct(kind: str, names: Sequence[str]) -> None:
    if not names:
        raise InputError(f"A comparison needs at least one {kind}.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f'The {kind} "{repeated[0]}" is given twice.')


def _select(table: pd.DataFrame, measure: str, model: str) -> pd.DataFrame:
    for column, name in (("measure", measure), ("model", model)):
        if name not in (known := list(table[column].unique())):
            raise InputError(f'No {column} "{name}" was scored.{did_you_mean(name, known)}')
        table = table[table[column] == name]
    return table


def _setting(name: str, value: Any, end: str) -> str:
    text = f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"
    return f"{text} (at the end of its range: the {end} tried)" if end else text


def aligned(table: pd.DataFrame) -> str:
    rows = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
