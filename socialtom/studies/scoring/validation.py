"""Cross-validation: fitting a model to some groups of items and predicting the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.studies.scoring.models import (
    Fit,
    Fixed,
    RatingModel,
    TrainingRatings,
    rated_groups,
    targets_of,
)
from socialtom.studies.scoring.ratings import Ratings
from socialtom.studies.scoring.statistics import STATISTICS, pearson


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """A model's held-out predictions, and the fits that made them. The dicts are by measure."""

    predictions: dict[str, Floats]  # (n_items,)
    fit_means: dict[str, Floats]  # (n_items,) the mean prediction of the fit that predicted each
    whole: Fit  # to all the ratings
    folds: list[Fit]

    def statistic(self, name: str, measure: str, human: Floats, weights: Floats) -> Floats:
        """One of `STATISTICS` on the rated items, for each row of `weights`.

        Predictions that are pooled from many fits correlate negatively with any ratings: without a
        high rating, a fit is lower. So each is measured from the mean of its own fit. The same
        pull acts on slopes and cannot be subtracted, so holding out may bring a correlation down
        to 0, but makes it no more negative than that of the fit to all the items.
        """
        kind, known = STATISTICS[name], np.isfinite(human)
        predicted, level = self.predictions[measure][known], self.fit_means[measure][known]
        if name == "rmse" or not self.folds:
            return kind(predicted, human[known], weights)
        fitted = np.ravel(self.whole.predictions[measure]).astype(float)[known]
        floor = np.fmin(kind(fitted, human[known], weights), 0.0)
        return np.maximum(kind(centred(predicted, level), human[known], weights), floor)


def centred(predicted: Floats, fit_means: Floats) -> Floats:
    """Each prediction less the mean of the fit that made it, without rounding's trace."""
    return np.where(
        np.isclose(predicted, fit_means, rtol=1e-12, atol=0), 0.0, predicted - fit_means
    )


def held_out_groups(groups: np.ndarray, folds: int, seed: int | None = None) -> list[list[str]]:
    """The groups that each fold holds out: the one split of ratings.

    With a `seed` the groups are shuffled. Without one they are dealt in turn, so that neighbours
    in the alphabet, which are often alike, fall in different folds.
    """
    from sklearn.model_selection import KFold

    names = np.unique(groups)
    if seed is None:
        names = np.concatenate([names[first::folds] for first in range(folds)])
    else:
        names = np.random.default_rng(seed).permutation(names)
    return [names[test].tolist() for _, test in KFold(min(folds, len(names))).split(names)]


def cross_validate(
    model: RatingModel, targets: Mapping[str, TrainingRatings], folds: int | None, seed: int
) -> CrossValidation:
    """Predict each group of items, or each of `folds` sets of groups, from a fit without it."""
    whole = model.fit(targets)
    predictions = {m: np.array(p, dtype=float).ravel() for m, p in whole.predictions.items()}
    means = {m: np.full(len(p), p.mean()) for m, p in predictions.items()}
    result = CrossValidation(predictions, means, whole, [])
    if isinstance(model, Fixed):
        return result
    groups = rated_groups(targets[measure] for measure in predictions)
    if len(groups) < 2:
        raise InputError(f'Model "{model.name}": fitting needs ratings of two groups of items.')
    if folds is not None and not 2 <= folds <= len(groups):
        raise InputError(f"folds must be from 2 to the {len(groups)} groups rated; got {folds}.")
    for part in held_out_groups(groups, folds or len(groups), seed):
        result.folds.append(model.fit({m: _without(t, part) for m, t in targets.items()}))
        for measure in predictions:
            hidden = np.isin(targets[measure].groups, part)
            predicted = np.ravel(result.folds[-1].predictions[measure])
            predictions[measure][hidden] = predicted[hidden]
            means[measure][hidden] = predicted.mean()
    return result


def random_holdouts(
    ratings: Ratings, model: RatingModel, size: int, *, repeats: int = 1000, seed: int = 0
) -> Floats:
    """`(repeats,)`: r on `size` groups drawn at random, with `model` fitted to the others.

    This is the bootstrap cross-validated correlation of Jara-Ettinger, Baker and Tenenbaum (2012).
    An entry is NaN if its predictions or ratings are constant.

    Parameters
    ----------
    ratings
        Of one measure.
    model
        As `compare` takes it.
    size
        How many groups to hold out.
    repeats, seed
        Of the random draws.

    Returns
    -------
    ndarray

    Example
    -------
    >>> from socialtom import studies
    >>> ratings = studies.Ratings("size", "abcde", [1, 4, 9, 16, 25])
    >>> line = studies.Regression("line", {"size": [1, 2, 3, 4, 5]}, penalties=[0])
    >>> random_holdouts(ratings, line, size=2, repeats=3).round(2).tolist()
    [1.0, 1.0, 1.0]
    """
    target = targets_of([ratings])[ratings.measure]
    groups = rated_groups([target])
    if not 0 < size < len(groups):
        raise InputError(f"size must be from 1 to {len(groups) - 1} groups; got {size}.")

    @cache
    def correlation(part: tuple[str, ...]) -> float:
        fit = model.fit({ratings.measure: _without(target, part)})
        scored = np.isin(target.groups, part) & np.isfinite(target.human)
        predicted = np.ravel(fit.predictions[ratings.measure])[scored]
        return float(pearson(predicted, target.human[scored]))

    rng = np.random.default_rng(seed)
    draws = (rng.choice(groups, size, replace=False) for _ in range(repeats))
    return np.array([correlation(tuple(sorted(part))) for part in draws])


def _without(target: TrainingRatings, groups: Sequence[str]) -> TrainingRatings:
    return replace(target, human=np.where(np.isin(target.groups, groups), np.nan, target.human))
