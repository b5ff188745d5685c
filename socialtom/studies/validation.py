"""Cross-validation: fitting a model to some groups of items and predicting the others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.studies.models import Fit, Fixed, Model, Target, rated_groups, targets_of
from socialtom.studies.ratings import Ratings
from socialtom.studies.statistics import pearson


def cross_validate(
    model: Model, targets: Mapping[str, Target], folds: int | None, seed: int
) -> tuple[dict[str, Floats], list[Fit]]:
    """Held-out predictions, and the fits: first to all the ratings, then one for each fold."""
    fits = [model.fit(targets)]
    predictions = {m: np.array(p, dtype=float).ravel() for m, p in fits[0].predictions.items()}
    if isinstance(model, Fixed):
        return predictions, fits
    groups = rated_groups(targets[measure] for measure in predictions)
    if len(groups) < 2:
        raise InputError(f'Model "{model.name}": fitting needs ratings of two groups of items.')
    if folds is not None and not 2 <= folds <= len(groups):
        raise InputError(f"folds must be from 2 to the {len(groups)} groups rated; got {folds}.")
    shuffled = np.random.default_rng(seed).permutation(groups)
    for part in np.array_split(shuffled, folds or len(groups)):
        fits.append(model.fit({m: _without(t, list(part)) for m, t in targets.items()}))
        for measure, predicted in predictions.items():
            hidden = np.isin(targets[measure].groups, part)
            predicted[hidden] = np.ravel(fits[-1].predictions[measure])[hidden]
    return predictions, fits


def random_holdouts(
    ratings: Ratings, model: Model, size: int, *, repeats: int = 1000, seed: int = 0
) -> Floats:
    """`(repeats,)`: r on `size` groups drawn at random, with `model` fitted to the others.

    This is the bootstrap cross-validated correlation of Jara-Ettinger, Baker and Tenenbaum (2012).
    An entry is NaN if its predictions or ratings are constant.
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


def _without(target: Target, groups: Sequence[str]) -> Target:
    return replace(target, human=np.where(np.isin(target.groups, groups), np.nan, target.human))
