"""A posterior with categories, steps and several axes, against sums done by hand."""

import numpy as np
import pandas as pd
import pytest

from socialtom import InputError, Posterior

VALUES = {"goal": np.array([["tea"], ["cake"]]), "rho": np.array([1.0, -1.0, 1.0])}
JOINT = np.array([[[1, 1, 1], [1, 1, 1]], [[4, 0, 2], [1, 2, 1]]]) / np.array([[[6]], [[20]]])


@pytest.fixture
def posterior():
    with np.errstate(divide="ignore"):
        return Posterior.from_log_joint(VALUES, np.log(JOINT), pd.RangeIndex(2, name="step"))


def test_marginals_and_expectations_have_a_row_for_each_step(posterior):
    goal, rho = posterior.marginal("goal"), posterior.marginal("rho")
    assert list(goal) == ["tea", "cake"] and list(rho) == [-1, 1]
    np.testing.assert_allclose(goal, [[0.5, 0.5], [0.6, 0.4]])
    np.testing.assert_allclose(rho, [[1 / 3, 2 / 3], [0.2, 0.8]])
    np.testing.assert_allclose(posterior.expectation(VALUES["rho"]), [1 / 3, 0.6])
    both = posterior.probability(lambda v: (v["goal"] == "cake") & (v["rho"] > 0))
    np.testing.assert_allclose(both, [1 / 3, 0.2])
    np.testing.assert_allclose(np.exp(posterior.log_evidence_by_step), [1, 0.5])


def test_summaries_are_of_the_numbers_at_the_last_step(posterior):
    expected = {"mean": 0.6, "sd": 0.8, "low": -1, "high": 1}
    assert posterior.summary().T.to_dict() == {"rho": pytest.approx(expected)}
    assert posterior.log_evidence == pytest.approx(np.log(0.5))
    assert posterior.at(0).mean["rho"] == pytest.approx(1 / 3)
    np.testing.assert_allclose(np.exp(posterior.at().log_prob), [0.5, 0.2, 0.3])
    assert "6 hypotheses" in repr(posterior)


def test_a_step_that_is_not_there_and_a_plot_of_categories_are_refused(posterior):
    with pytest.raises(InputError, match="from 0 to 1; got 2"):
        posterior.at(2)
    with pytest.raises(InputError, match='"goal" holds categories'):
        posterior.plot_joint("goal", "rho")
