"""The cue observer's regressions and folds are scikit-learn's."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from socialtom.baselines import learners
from socialtom.baselines.cues import FOLDS, _folds


def sample(n, seed):
    """A smooth cue, a count, a constant, one that repeats another, and noise."""
    rng = np.random.default_rng(seed)
    smooth, count = rng.normal(size=n), rng.integers(5, size=n)
    cues = np.column_stack([smooth, count, np.ones(n), 2 * smooth, rng.normal(size=(n, 3))])
    return cues, np.sin(2 * smooth) * (count > 1) + 0.3 * smooth + rng.normal(0, 0.2, n)


@pytest.mark.parametrize("n", [4, 45, 600])
def test_ridge(n):
    theirs = make_pipeline(StandardScaler(), RidgeCV(learners.PENALTIES)).fit(*sample(n, 0))
    new = sample(200, 1)[0]
    ours = learners.Ridge.fit(*sample(n, 0)).predict(new)
    np.testing.assert_allclose(ours, theirs.predict(new), atol=1e-8)


@pytest.mark.parametrize("n", [4, 45, 600])
def test_trees(n):
    cues, target = sample(n, 0)
    theirs = HistGradientBoostingRegressor(
        max_iter=learners.TREES,
        max_leaf_nodes=learners.LEAVES,
        max_bins=learners.BINS,
        early_stopping=False,
    ).fit(cues, target)
    ours, new = learners.Trees.fit(cues, target), sample(200, 1)[0]
    np.testing.assert_allclose(ours.predict(cues), theirs.predict(cues), atol=1e-5)
    # Two splits that are alike on those rows may differ on a new one.
    assert np.abs(ours.predict(new) - theirs.predict(new)).mean() < 0.005


def test_folds():
    actor = np.arange(30).repeat(np.random.default_rng(0).permutation(30) + 1)
    for fold, (_, test) in enumerate(GroupKFold(FOLDS).split(actor, groups=actor)):
        assert np.flatnonzero(_folds(actor) == fold).tolist() == test.tolist()
