"""The sampler's table of gains in reputation, against a replay at each beta."""

import numpy as np
import pytest

import socialtom as st
from socialtom.inference.blocks import Survey
from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.default_grids import candidates_for
from socialtom.inference.excerpt import Excerpt


@pytest.mark.parametrize("lookahead", [1, 2])
def test_gains_are_read_on_the_line_between_two_replays(lookahead):
    log = st.simulate("village", agents=8, steps=12, set={"reputation.lookahead": lookahead}).log
    candidates = candidates_for(st.Model(beta="infer").settled(log), Survey.of(log))
    excerpt = Excerpt.of(log, log.table(), candidates.grids)
    made, free = excerpt.decisions, ["rho", "beta", "theta"]
    utility = st.Utility.load("linear").with_parameters(
        st.Parameter("beta", range=(1, 16), scale="log"), st.Parameter("theta", range=(0, 9))
    )
    chances = ChoiceProbabilities(excerpt, utility, free, made.pair, candidates)
    chances.assume({})
    rng, actor, likelihood = np.random.default_rng(0), made.owner[made.pair], chances.likelihood
    place, theta = rng.uniform(0, 8, 8), rng.uniform(0, 9, 8)  # betas are 2 ** (place / 2)
    below, above = (
        likelihood.gains(2 ** (each[actor] / 2), np.arange(len(made)))
        for each in (np.floor(place), np.ceil(place))
    )
    share = (place % 1)[actor].repeat(np.diff(likelihood.plan_start))
    expected = likelihood.with_gains(made.own, below + share * (above - below), theta[actor])
    mind = np.array([0 * place, 2 ** (place / 2), theta])[None, :, made.owner]
    assert abs(expected - made.own).max() > 0.1
    np.testing.assert_allclose(
        chances.with_reputation(made.own[None], mind)[0], expected, atol=1e-9
    )
