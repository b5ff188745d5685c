"""Reputation move by move: an actor who dislikes its partner, and cares what witnesses think."""

import numpy as np
import pytest
from scipy.stats import binom

from socialtom.scenes import Scene
from socialtom.scenes.encounter import SceneEpisode
from socialtom.theory.choice import draw, log_policy, normalise
from socialtom.theory.rules import Reputation
from socialtom.theory.witnesses import Witnesses

RHO, THETA, BETA = np.linspace(-1, 1, 21), np.arange(9.0), 2.0
TRUE_RHO, TRUE_THETA = 2, 6  # indices: rho = -0.8 and theta = 6

# The actor can push the slow partner along the corridor, or run round and stand in its way.
CORRIDOR = Scene(
    map="ap..A\n....#",
    time_limit=6,
    actor={"move_cost": 0.5},
    partner={"fails": 0.6, "reward": 4, "move_cost": 0.3, "stay_cost": 0.3},
)


@pytest.fixture(scope="module")
def history():
    """Whether the partner arrived early, watched and unwatched; and the log likelihood."""
    episode, rng = SceneEpisode(CORRIDOR), np.random.default_rng(0)
    witnesses = Witnesses(200, RHO, Reputation())
    arrived, log_likelihood = {True: [], False: []}, np.zeros((len(THETA), len(RHO)))
    for step in range(60):
        audience = [2 + 3 * step + k for k in range(3)] if step % 4 else []
        state, n_moves = episode.start(rng), 0
        while state is not None:
            values = episode.values([state], RHO)[0]
            gain = witnesses.gains(values, BETA, 0, 1, audience, np.ones(len(audience)), step)
            policy = log_policy(values[:, None] + np.outer(gain, THETA)[:, :, None], BETA, axis=0)
            chosen = draw(policy[:, TRUE_THETA, TRUE_RHO], rng)
            if audience:
                witnesses.watch(values, BETA, chosen, 0, 1, audience, step)
            log_likelihood += policy[chosen]
            state, n_moves = episode.advance(state, chosen, rng), n_moves + 1
        arrived[bool(audience)].append(n_moves < CORRIDOR.time_limit)
    return arrived, log_likelihood


def test_a_hypocrite_helps_when_watched_and_blocks_when_not(history):
    arrived, _ = history
    unaided = binom.sf(2, 5, 0.4)  # 3 steps that succeed, of the 5 before the last round
    assert np.mean(arrived[True]) > 1.5 * unaided
    assert np.mean(arrived[False]) < unaided / 1.5


def test_only_an_observer_who_allows_for_reputation_sees_the_negative_rho(history):
    _, log_likelihood = history
    naive = np.exp(normalise(log_likelihood[0])) @ RHO
    nested = np.exp(normalise(log_likelihood, axis=None)).sum(axis=0) @ RHO
    assert naive > 0.1
    assert nested == pytest.approx(RHO[TRUE_RHO], abs=0.2)
