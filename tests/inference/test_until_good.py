"""The loop that lengthens chains, on autoregressions whose effective size is known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from socialtom.inference.general.diagnosis import Queue
from socialtom.inference.mixing import Mixing
from socialtom.inference.until_good import Kept, until_good


def sampled(carried, shared, limit=50_000, effort=1.0):
    """The result for an autoregression, with a second part that is independent noise."""
    noise = np.random.default_rng(0).normal(size=(4, 50_000, 2))
    chains, lengths, later = lfilter([1], [1, -carried], noise, axis=1), [], []

    def diagnose():
        yield Mixing.of(chains[:, : sum(lengths), :1], ["slow"], shared)
        later.append(sum(lengths))
        yield Mixing.of(noise[:, : sum(lengths), 1:], ["quick"])

    mixing = until_good(lengths.append, diagnose, 100, limit, effort)
    assert max(lengths) <= 100 and later == [mixing.n_draws] and mixing.names == ["slow", "quick"]
    return mixing


@pytest.mark.parametrize(
    ("shared", "effort", "asked"),
    [(False, 1, 100), (True, 1, 400), (True, 4, 1600), (True, 0.5, 400)],
)
def test_chains_stop_soon_after_they_have_the_effective_draws_asked_for(shared, effort, asked):
    mixing = sampled(0.9, shared, effort=effort)
    needed = asked / 4 * (1 + 0.9) / (1 - 0.9)
    assert mixing.is_good(effort) and 0.7 * needed < mixing.n_draws < 2.5 * needed


@pytest.mark.parametrize(("effort", "length"), [(1, 1000), (2, 2000), (0.05, 50)])
def test_at_the_limit_every_quantity_is_diagnosed_and_the_failure_is_named(effort, length):
    mixing = sampled(0.999, True, limit=1000, effort=effort)
    assert mixing.n_draws == length and "slow (R-hat" in mixing.warnings(effort)[0]


def test_kept_draws_are_evenly_spaced_however_the_stretches_fall():
    kept, numbers = Kept(10), np.arange(75)[None]
    for stretch in np.split(numbers, [3, 10, 11, 40, 41, 47], axis=1):
        kept.add(stretch, -stretch)
    assert [each.tolist() for each in kept.arrays()] == [
        [[*range(0, 75, 8)]],
        [[*range(0, -75, -8)]],
    ]


def test_the_slowest_are_diagnosed_first_and_twins_once_but_all_are_reported_in_order():
    rng, queue = np.random.default_rng(0), Queue()
    own = {"a": rng.normal(size=400), "slow": rng.normal(size=400).cumsum()}
    own["twin"], shared = own["a"].copy(), {"mean": rng.normal(size=400)}
    list(queue.parts(shared, own))
    parts = list(queue.parts(shared, own))
    assert [list(each.names) for each in parts] == [["mean"], ["slow", "a"]]
    every = np.array([*(shared | own).values()], np.float32).T.reshape(100, 4, 4).swapaxes(0, 1)
    expected = Mixing.of(every, list(shared | own))
    assert queue.as_reported(Mixing.joined(parts)).diagnostics.equals(expected.diagnostics)
