"""Cue models: regressions of the ratings on surface features, regularised by an inner loop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.baselines.softmax_regression import fit_softmax
from socialtom.errors import InputError
from socialtom.studies.scoring.models import Fit, TrainingRatings, by_measure
from socialtom.studies.scoring.validation import held_out_groups

# (training cues, training ratings, penalties, cues to predict) -> predictions for each penalty
Learner = Callable[[Floats, Floats, Floats, Floats], Floats]
_LEAST_PENALTY = 1e-9  # stands for 0, so that collinear cues do not magnify rounding errors


@dataclass(frozen=True, eq=False)
class Regression:
    """Ridge regression with an intercept, fitted to each measure apart.

    Parameters
    ----------
    name
        What the results call it.
    cues
        For each measure, `(n_items, n_cues)`, or `(n_items,)` for a single cue. They are
        standardised on the training items.
    penalties
        The one is taken that predicts best when groups of the training items are held out in turn.
        `[0]` is least squares.
    limits
        Clips the predictions to the rating scale, or to each measure's.

    Example
    -------
    >>> from socialtom import studies
    >>> ratings = studies.Ratings("size", "abcde", [1, 4, 9, 16, 25])
    >>> line = Regression("line", {"size": [1, 2, 3, 4, 5]}, penalties=[0])
    >>> studies.compare(ratings, [line]).predictions.prediction.round(1).tolist()
    [-4.0, 5.4, 11.5, 17.4, 20.0]
    """

    name: str
    cues: Mapping[str, Any]
    penalties: Sequence[float] = (0.001, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
    limits: tuple[float, float] | Mapping[str, tuple[float, float]] = (-np.inf, np.inf)

    def fit(self, targets: Mapping[str, TrainingRatings]) -> Fit:
        # Measures with the same cues and the same rated items share their decompositions.
        alike: dict[Any, tuple[Floats, str, list[str]]] = {}
        for measure, cues, place in by_measure(self.name, self.cues, targets):
            target, cues = targets[measure], _as_rows(cues)
            if len(cues) != len(target.items):
                raise InputError(
                    f"{place}: {len(cues)} rows of cues for {len(target.items)} items."
                )
            limits = self.limits[measure] if isinstance(self.limits, Mapping) else self.limits
            key = tuple(limits), target.groups, cues.tobytes(), np.isnan(target.human).tobytes()
            alike.setdefault(key, (cues, place, []))[2].append(measure)
        predictions, n_fitted, parameters = {}, {}, {}
        for (limits, groups, *_), (cues, place, measures) in alike.items():
            human = np.column_stack([targets[measure].human for measure in measures])
            learn = partial(_ridge, limits)
            found, chosen = _tuned(
                learn, cues, human, groups, self.penalties, 10, place, apart=True
            )
            for measure, column, penalty in zip(measures, found.T, chosen.tolist(), strict=True):
                predictions[measure], parameters[measure] = column, {"penalty": penalty}
                n_fitted[measure] = cues.shape[1] + 1 + (len(self.penalties) > 1)
        return Fit(predictions, n_fitted, parameters, {"penalty": self.penalties})


def _ridge(
    limits: Sequence[float], cues: Floats, human: Floats, penalties: Floats, asked: Floats
) -> Floats:
    """Each penalty and column is one target of a single ridge regression, sharing its SVD."""
    from sklearn.linear_model import ridge_regression

    centre, scale, means = cues.mean(axis=0), cues.std(axis=0), human.mean(axis=0)
    scale[scale <= 1e-12 * np.abs(centre)] = 1.0  # a cue that never varies
    targets = np.tile(human - means, len(penalties))
    alphas = np.repeat(np.maximum(penalties, _LEAST_PENALTY), len(means))
    standard = (cues - centre) / scale
    weights = ridge_regression(standard, targets, alphas, solver="svd", check_input=False)
    centred = np.atleast_2d(weights) @ ((asked - centre) / scale).T
    predicted = means + centred.reshape(len(penalties), len(means), -1).swapaxes(1, 2)
    return np.clip(predicted, min(limits), max(limits))


@dataclass(frozen=True, eq=False)
class Logistic:
    """Multinomial logistic regression, for ratings that divide belief among each trial's options.

    Parameters
    ----------
    name
        What the results call it.
    cues
        `(n_trials, n_cues)` for each measure, whose items run through the options of the first
        trial, then of the second, and so on. A trial's ratings are scaled to sum to 1, as its
        predictions do.
    penalties
        Chosen as in `Regression`. Each must be above 0.

    Example
    -------
    >>> from socialtom import studies
    >>> shares = [0.9, 0.1, 0.7, 0.3, 0.3, 0.7, 0.1, 0.9]
    >>> ratings = studies.Ratings("where", range(8), shares, groups="aabbccdd")
    >>> model = Logistic("distance", {"where": [1, 2, 3, 4]}, penalties=[0.01])
    >>> bool(studies.compare(ratings, [model]).scores.r[0] > 0.95)
    True
    """

    name: str
    cues: Mapping[str, Any]
    penalties: Sequence[float] = (0.01, 0.1, 1.0, 10.0)

    def fit(self, targets: Mapping[str, TrainingRatings]) -> Fit:
        predictions, n_fitted, parameters = {}, {}, {}
        for measure, cues, place in by_measure(self.name, self.cues, targets):
            target, cues = targets[measure], _as_rows(cues)
            n_options, extra = divmod(len(target.items), len(cues))
            if extra or n_options < 2:
                raise InputError(
                    f"{place}: {len(target.items)} items are not two or more options "
                    f"for each of {len(cues)} trials."
                )
            human = target.human.reshape(len(cues), n_options)
            if (human < 0).any() or 0 in self.penalties:
                raise InputError(f"{place}: needs ratings of 0 or more, and penalties above 0.")
            total = human.sum(axis=1, keepdims=True)
            shares, groups = human / np.where(total > 0, total, np.nan), target.groups[::n_options]
            found, chosen = _tuned(self._learn, cues, shares, groups, self.penalties, 4, place)
            predictions[measure] = found.ravel()
            n_fitted[measure] = (cues.shape[1] + 1) * (n_options - 1) + (len(self.penalties) > 1)
            parameters[measure] = {"penalty": float(chosen[0])}
        return Fit(predictions, n_fitted, parameters, {"penalty": self.penalties})

    def _learn(self, cues: Floats, shares: Floats, penalties: Floats, asked: Floats) -> Floats:
        return np.exp([fit_softmax(cues, shares, p).log_predict(asked) for p in penalties])


def _as_rows(cues: Floats) -> Floats:
    cues = np.atleast_1d(cues)
    return cues.reshape(len(cues), -1) if cues.size else np.empty((1, 0))


def _tuned(
    learn: Learner,
    cues: Floats,
    human: Floats,
    groups: Sequence[str],
    penalties: Sequence[float],
    inner_folds: int,
    place: str,
    apart: bool = False,
) -> tuple[Floats, Floats]:
    """Predictions of every row, and for each column the penalty that errs least in an inner loop.

    The columns share one penalty unless they are `apart`.
    """
    if len(penalties) == 0 or not all(0 <= penalty < np.inf for penalty in penalties):
        raise InputError(f"{place}: penalties must be one or more numbers, none below 0.")
    known = np.isfinite(human).all(axis=1)
    if not known.any():
        raise InputError(f"{place}: no ratings are left to fit. Rate at least two groups of items.")
    x, y = cues[known], human[known]
    rated = np.asarray(groups)[known]
    candidates = np.array(penalties, dtype=float)
    best = np.full(y.shape[1], candidates.argmax())
    if len(set(rated)) > 1 and len(penalties) > 1:
        tests = (np.isin(rated, part) for part in held_out_groups(rated, inner_folds))
        errors = sum(
            ((learn(x[~test], y[~test], candidates, x[test]) - y[test]) ** 2).sum(axis=1)
            for test in tests
        )
        best[:] = np.argmin(errors if apart else np.sum(errors, axis=1), axis=0)
    used, which = np.unique(best, return_inverse=True)
    predicted = learn(x, y, candidates[used], cues)
    return predicted[which, :, np.arange(len(best))].T, candidates[best]
