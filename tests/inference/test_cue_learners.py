"""The cue observer's regression takes the learner that does best on held-out actors."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from socialtom.baselines.cues import _CueRegression, _learners, _predicted


def sample(n, seed):
    """A smooth cue, a count, a constant, one that repeats another, and noise."""
    rng = np.random.default_rng(seed)
    smooth, count = rng.normal(size=n), rng.integers(5, size=n)
    cues = np.column_stack([smooth, count, np.ones(n), 2 * smooth, rng.normal(size=(n, 3))])
    return cues, np.sin(2 * smooth) * (count > 1) + 0.3 * smooth + rng.normal(0, 0.2, n)


@pytest.mark.parametrize("name", ["ridge", "trees"])
@pytest.mark.parametrize("n", [4, 45, 600])
def test_predictions_are_scikit_learns_on_any_number_of_threads(name, n):
    new = sample(5000, 1)[0]
    with threadpool_limits(1):
        model = _learners()[name].fit(*sample(n, 0))
        theirs, alone = model.predict(new), _predicted(name, model, new)
    np.testing.assert_allclose(alone, theirs, atol=1e-8)
    np.testing.assert_array_equal(_predicted(name, model, new), alone)


def test_a_line_is_left_to_ridge_and_a_curve_to_the_trees():
    cues, curve = sample(600, 0)
    with threadpool_limits(1):
        assert list(_CueRegression.fit(cues, cues[:, 0], np.arange(600)).models) == ["ridge"]
        assert list(_CueRegression.fit(cues, curve, np.arange(600)).models) == ["trees"]


def test_an_actor_is_held_out_whole():
    """Cues that only tell who the actor is must earn no narrow interval."""
    rng, actor = np.random.default_rng(0), np.arange(30).repeat(40)
    cues, target = rng.normal(size=(30, 4))[actor], rng.normal(size=30)[actor]
    with threadpool_limits(1):
        assert _CueRegression.fit(cues, target, actor).errors.std() > 0.7 * target.std()
