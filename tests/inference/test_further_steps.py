"""The steps that only slow chains take leave the posterior as it is."""

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom.inference.blocks import Survey
from socialtom.inference.engines import engine_for
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.general import gliding
from socialtom.inference.general.chains import Chains
from socialtom.inference.general.hierarchy import ScoreDraws
from socialtom.inference.general.sampler import Sampler


def chains_of(n_choices, **keywords):
    """Six people with two partners each, whose options tie if there are no `n_choices`."""
    rng, pair = np.random.default_rng(0), np.arange(12).repeat(n_choices or 1)
    own, other = rng.normal(size=(2, len(pair))) * bool(n_choices)
    chosen = own + rng.normal(0.3, 0.4, 12)[pair] * other + rng.logistic(size=len(pair)) / 2 > 0
    table = {"actor": pair // 2, "partner": np.array(["x", "y"])[pair % 2], "arm": pair // 6}
    table |= {"actor_payoff_1": own, "partner_payoff_1": other, "chosen": 1 * chosen}
    log = st.read_log(pd.DataFrame(table).assign(actor_payoff_0=0, partner_payoff_0=0))
    engine = engine_for(st.Model(utility="linear", by="arm", **keywords), Survey.of(log))
    sampler = Sampler(*engine._prepared(Excerpt.of(log, log.table())), engine.model)
    chains = Chains(sampler.hierarchy, sampler.likelihood, 0)
    sampler._warm_up(chains, sampler.warm_up)
    return chains


def statistics(draws):
    means, covariance, spread = draws.population[:3]
    sds = np.sqrt(np.einsum("ntdd->nd", covariance))
    actors = draws.unknowns.actors[:, 0]
    return np.c_[
        means.reshape(len(means), -1),
        np.log(sds),
        np.log(spread),
        covariance[:, 0, 0, 1] / sds.prod(axis=1),
        actors,
    ]


@pytest.mark.slow
def test_gliding_alone_finds_the_posterior_that_the_other_steps_do(monkeypatch):
    monkeypatch.setattr(gliding, "_LEAPS", (4, 24))
    chains = chains_of(15)
    usual = chains.draw(1000)
    assert chains.try_gliding(usual)
    chains._iterate = lambda tuning: None
    glided = ScoreDraws.joined([chains.draw(1) for _ in range(800)][::2])
    expected, found = statistics(usual), statistics(glided)
    assert (np.abs(found.mean(axis=0) - expected.mean(axis=0)) < 0.2 * expected.std(axis=0)).all()
    np.testing.assert_allclose(found.std(axis=0), expected.std(axis=0), rtol=0.2)


def test_sliding_keeps_the_prior_where_choices_say_nothing():
    chains = chains_of(0)
    now, draws = chains.now, []
    given = chains._own.conditional(now.hyper)
    root = np.linalg.cholesky(np.linalg.inv(given.priors[0].precision[:, 0]))
    earlier = chains.rng.random((50, 6, 1))
    for _ in range(300):
        noise = chains.rng.standard_normal((4, 6, 1))
        now.unknowns = now.unknowns._replace(
            actors=(start := given.priors[0].mean + noise @ root.mT)
        )
        for _ in range(5):
            chains._own.slide(now, given, earlier)
        assert (now.unknowns.actors != start).mean() > 0.5
        draws.append((now.unknowns.actors - given.priors[0].mean) @ np.linalg.inv(root).mT)
    assert (
        np.std(draws) == pytest.approx(1, abs=0.02)
        and np.abs(np.mean(draws, axis=(0, 2))).max() < 0.08
    )
