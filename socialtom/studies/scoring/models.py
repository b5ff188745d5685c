"""Models of ratings: fixed predictions, and predictions with parameters fitted on a grid.

A model is anything with a `name` and a `fit`. Cross-validation hands `fit` the mean ratings with
the held-out ones blanked, so no model can see what it is scored on.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Protocol

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.files.settings import require_among
from socialtom.studies.scoring.ratings import Ratings, as_numbers
from socialtom.studies.scoring.statistics import STATISTICS

MAIN_MODEL = "inverse_planning"
MAX_SETTINGS = 100_000


@dataclass(frozen=True, eq=False)
class TrainingRatings:
    """What a model may learn from on one measure."""

    items: tuple[str, ...]
    groups: tuple[str, ...]
    human: Floats  # (n_items,) mean ratings; NaN where held out or not rated


def rated_groups(targets: Iterable[TrainingRatings]) -> np.ndarray:
    """The groups that have a rating on any of `targets`, in order."""
    return np.unique(np.concatenate([np.array(t.groups)[np.isfinite(t.human)] for t in targets]))


def targets_of(ratings: Iterable[Ratings]) -> dict[str, TrainingRatings]:
    """Each measure's ratings, with nothing held out."""
    return {
        rated.measure: TrainingRatings(rated.items, rated.groups, rated.mean) for rated in ratings
    }


@dataclass(frozen=True, eq=False)
class Fit:
    """A model's predictions of every item of the measures that it covers.

    Parameters
    ----------
    predictions
        For each measure, `(n_items,)`.
    n_fitted
        For each measure, how many numbers were learned from the ratings.
    parameters
        For each measure, the fitted values by name.
    ranges
        For each parameter, the values that it was chosen among.

    Example
    -------
    >>> fit = Fit({"m": np.ones(3)}, {"m": 1}, {"m": {"k": 2}}, {"k": [0, 1, 2]})
    >>> fit.end_of_range("m", "k")
    'highest'
    """

    predictions: Mapping[str, Floats]  # measure -> (n_items,)
    # How many numbers that each measure's predictions depend on were learned from the targets.
    n_fitted: Mapping[str, int] = field(default_factory=dict)
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # measure -> values
    # The values that each parameter was chosen among, so that a choice at an end can be reported.
    ranges: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def end_of_range(self, measure: str, parameter: str) -> str:
        """Whether the value is the "lowest" or "highest" of the numbers tried; empty if neither."""
        tried, value = self.ranges.get(parameter, ()), self.parameters[measure][parameter]
        if not all(isinstance(v, Real) and not isinstance(v, bool) for v in tried):
            return ""
        ends = {min(tried): "lowest", max(tried): "highest"} if len(set(tried)) > 1 else {}
        return ends.get(value, "") if ends else ""


class RatingModel(Protocol):
    """What `compare` needs from a model."""

    @property
    def name(self) -> str:
        """What the results call it."""

    def fit(self, targets: Mapping[str, TrainingRatings]) -> Fit:
        """Learn from the finite ratings of each measure, and predict all of its items."""


def by_measure(
    name: str, given: Mapping[str, Any], targets: Mapping[str, TrainingRatings]
) -> Iterable[tuple[str, Floats, str]]:
    """Each measure of `given`, its numbers in the order of the items, and its place for errors."""
    if not isinstance(given, Mapping) or not given:
        raise InputError(f'Model "{name}": expected a dict from measure to values.')
    for measure, values in given.items():
        require_among(measure, targets, f'Model "{name}": there are no ratings of "{measure}".')
        place = f'Model "{name}", measure "{measure}"'
        if isinstance(values, Mapping):
            named = {str(item): value for item, value in values.items()}
            for item in targets[measure].items:
                require_among(item, named, f'{place}: nothing for "{item}".')
            values = [named[item] for item in targets[measure].items]
        numbers = as_numbers(values, place)
        if not np.isfinite(numbers).all():
            raise InputError(f"{place}: every value must be a finite number.")
        yield measure, numbers, place


def _predictions(
    name: str, given: Mapping[str, Any], targets: Mapping[str, TrainingRatings]
) -> dict[str, Floats]:
    checked = {}
    for measure, values, place in by_measure(name, given, targets):
        if values.size != (count := len(targets[measure].items)):
            raise InputError(f"{place}: {values.size} predictions for {count} items.")
        checked[measure] = values.ravel()
    return checked


@dataclass(frozen=True, eq=False)
class Fixed:
    """Predictions that were made beforehand.

    Parameters
    ----------
    name
        What the results call it.
    predictions
        For each measure, an array in the order of the items, or a dict by item.
    n_fitted
        Parameters that were tuned elsewhere on these same ratings, as a published model's often
        were. Such a model is reported as not held out.

    Example
    -------
    >>> from socialtom import studies
    >>> ratings = studies.Ratings("size", "abcde", [1, 4, 9, 16, 25])
    >>> published = Fixed("published", {"size": [1, 2, 3, 4, 5]}, n_fitted=2)
    >>> studies.compare(ratings, [published]).scores.held_out.tolist()
    [False]
    """

    name: str
    predictions: Mapping[str, Any]
    n_fitted: int = 0

    def fit(self, targets: Mapping[str, TrainingRatings]) -> Fit:
        return Fit(_predictions(self.name, self.predictions, targets))


def settings_of(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination of the values, the last key varying fastest."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


class Grid:
    """A model whose parameters take the best of a grid of values.

    Parameters
    ----------
    name
        What the results call it.
    predict
        `predict(**setting)` returns what `Fixed` takes. It is called once for each combination, the
        last parameter varying fastest.
    parameters
        The values to choose among, by name. Of settings that tie, the first wins.
    per_measure
        Parameters that each measure fits for itself. The others are shared.
    criterion
        Summed over measures: "r", "spearman" or "rmse" (squared, as a share of the measure's
        variance, so that scales do not matter).
    rescale
        Whether to fit a slope and an intercept for each measure as well.

    Example
    -------
    >>> from socialtom import studies
    >>> ratings = studies.Ratings("size", "abcde", [1, 4, 9, 16, 25])
    >>> power = Grid("power", lambda k: {"size": np.arange(1, 6) ** k}, {"k": [1, 2, 3]})
    >>> studies.compare(ratings, [power]).parameters.value.tolist()
    [2]
    """

    def __init__(
        self,
        name: str,
        predict: Callable[..., Mapping[str, Any]],
        parameters: Mapping[str, Iterable[Any]],
        *,
        per_measure: Collection[str] = (),
        criterion: str = "r",
        rescale: bool = False,
    ) -> None:
        self.name, self.predict, self.criterion, self.rescale = name, predict, criterion, rescale
        self.parameters = {key: list(values) for key, values in parameters.items()}
        self.per_measure = tuple(per_measure)
        self._shape = tuple(len(values) for values in self.parameters.values())
        self._tables: dict[tuple[Any, ...], dict[str, Floats]] = {}
        place = f'Model "{name}"'
        for word, known in [(criterion, STATISTICS), *((k, parameters) for k in per_measure)]:
            require_among(word, known, f'{place}: "{word}" is unknown.')
        if not 0 < math.prod(self._shape) <= MAX_SETTINGS:
            raise InputError(
                f"{place}: the grid has {math.prod(self._shape):,} settings; "
                f"it needs between 1 and {MAX_SETTINGS:,}."
            )

    def fit(self, targets: Mapping[str, TrainingRatings]) -> Fit:
        tables = self._tabulate(targets)
        losses = {m: self._loss(tables[m], targets[m].human).reshape(self._shape) for m in tables}
        own = tuple(k for k, key in enumerate(self.parameters) if key in self.per_measure)
        total = np.asarray(sum(loss.min(axis=own, keepdims=True) for loss in losses.values()))
        shared = np.arange(total.size).reshape(total.shape) == total.argmin()
        predictions, parameters = {}, {}
        for measure, loss in losses.items():
            best = int(np.where(shared, loss, np.inf).argmin())
            indices = zip(self.parameters.items(), np.unravel_index(best, self._shape), strict=True)
            setting = {key: values[index] for (key, values), index in indices}
            predicted = tables[measure][best]
            if self.rescale:
                slope, intercept = _line(predicted, targets[measure].human)
                setting |= {"slope": slope.item(), "intercept": intercept.item()}
                predicted = slope * predicted + intercept
            predictions[measure], parameters[measure] = predicted, setting
        ranges = self.parameters | ({"slope": [0.0, math.inf]} if self.rescale else {})
        counts = {m: self._n_effective(table) + 2 * self.rescale for m, table in tables.items()}
        return Fit(predictions, counts, parameters, ranges)

    def _n_effective(self, table: Floats) -> int:
        """How many of the parameters change any of these predictions."""
        grid = table.reshape(*self._shape, -1)
        rounding = 1e-9 * np.abs(table).max()
        return sum(bool(np.ptp(grid, axis).max() > rounding) for axis in range(len(self._shape)))

    def _tabulate(self, targets: Mapping[str, TrainingRatings]) -> dict[str, Floats]:
        """For each measure, `(n_settings, n_items)`: computed once, and reused by every fold."""
        key = tuple((measure, target.items) for measure, target in targets.items())
        if key not in self._tables:
            settings = settings_of(self.parameters)
            rows = [_predictions(self.name, self.predict(**s), targets) for s in settings]
            if any(row.keys() != rows[0].keys() for row in rows):
                raise InputError(f'Model "{self.name}": each setting must give the same measures.')
            self._tables[key] = {m: np.stack([row[m] for row in rows]) for m in rows[0]}
        return self._tables[key]

    def _loss(self, table: Floats, human: Floats) -> Floats:
        known = np.isfinite(human)
        if known.sum() < 2 or np.ptp(human[known]) == 0:
            return np.zeros(len(table))
        if self.rescale:
            slope, intercept = _line(table, human)
            table = slope * table + intercept
        value = STATISTICS[self.criterion](table[:, known], human[known])
        if self.criterion == "rmse":
            return value**2 / human[known].var()
        return -np.nan_to_num(value)  # a flat prediction explains nothing


def _line(predicted: Floats, human: Floats) -> tuple[Floats, Floats]:
    """Least-squares slope and intercept along the last axis. The slope never reverses a model."""
    known = np.isfinite(human)
    if not known.any():
        return np.ones(1), np.zeros(1)
    x, y = predicted[..., known], human[known]
    centre = x.mean(axis=-1, keepdims=True)
    spread = ((x - centre) ** 2).sum(axis=-1, keepdims=True)
    varies = np.ptp(x, axis=-1, keepdims=True) > 1e-12 * np.abs(centre)
    slope = ((x - centre) * y).sum(axis=-1, keepdims=True) / np.where(varies, spread, np.inf)
    slope = np.maximum(slope, 0.0)
    return slope, y.mean() - slope * centre
