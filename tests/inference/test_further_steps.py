"""The steps that only slow chains take leave the posterior as it is."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp, kstest, uniform

import socialtom as st
from socialtom.inference.blocks import Survey
from socialtom.inference.engines import engine_for
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.general.chains import Chains
from socialtom.inference.general.correlations import Correlations
from socialtom.inference.general.gliding import Gliding
from socialtom.inference.general.sampler import Sampler
from socialtom.inference.general.state import ChainState
from socialtom.inference.model import with_lapse_rate


def chains_of(stakes, utility="inequity"):
    """Six people with two partners each, in two conditions. At `stakes` of 0 the options tie."""
    rng, pair = np.random.default_rng(0), np.arange(12).repeat(10)
    own, other = stakes * rng.normal(size=(2, len(pair)))
    table = {"actor": pair // 2, "partner": np.array(["x", "y"])[pair % 2], "arm": pair // 6}
    table |= {"actor_payoff_1": own, "partner_payoff_1": other, "chosen": pair % 2}
    log = st.read_log(pd.DataFrame(table).assign(actor_payoff_0=0, partner_payoff_0=0))
    engine = engine_for(st.Model(utility=utility, by="arm"), Survey.of(log))
    sampler = Sampler(*engine._prepared(Excerpt.of(log, log.table())), engine.model)
    return Chains(sampler.hierarchy, sampler.likelihood, 0)


def statistics(draws):
    means, covariance, spread = draws.population[:3]
    sds = np.sqrt(np.einsum("ntdd->nd", covariance))
    correlation = covariance[:, 0, 1, 2] / sds[:, 1] / sds[:, 2]
    return np.c_[means[:, 0], sds, spread, correlation, draws.unknowns.actors[:, 0]].T


@pytest.mark.slow
def test_gliding_alone_draws_from_the_prior_where_choices_say_nothing(monkeypatch):
    monkeypatch.setattr("socialtom.inference.general.gliding._LEAPS", (4, 12))
    chains = chains_of(0)
    gliding, drawn = Gliding(chains._parts, chains.prior), chains.prior.sample(chains.rng, 4000)
    gliding.learn(drawn)
    chains._iterate = lambda tuning: gliding.move(chains.now)
    glided = chains.draw(500).take(slice(100, None))
    for found, expected in zip(statistics(glided), statistics(drawn), strict=True):
        assert ks_2samp(found, expected).statistic < 0.09


CURVED = st.Utility("actor_payoff + rho**3 * partner_payoff", {"rho": {"range": [-1, 1]}})


@pytest.mark.parametrize("utility", [with_lapse_rate(st.Utility.load("inequity")), CURVED])
def test_the_slopes_of_a_glide_are_those_of_its_density(utility):
    chains = chains_of(1, utility)
    gliding = Gliding(chains._parts, chains.prior)
    chains.draw(5)
    population = chains.now.hyper.population
    place = gliding._place(population, chains.now.unknowns)

    def height(at):
        fit = chains._parts.log_likelihood(gliding._state(at, population)[1])
        return gliding._at(at, population)[0] + fit.sum(axis=1)

    for k, slope in enumerate(gliding._at(place, population)[1]):
        step = 1e-6 * chains.rng.normal(size=slope.shape)
        there = [each + step if j == k else each for j, each in enumerate(place)]
        assert height(there) - height(place) == pytest.approx(
            (slope * step).sum(axis=(1, 2)), rel=0.02, abs=1e-7
        )


def test_steps_in_the_correlations_keep_their_uniform_prior():
    prior, rng = chains_of(0).prior, np.random.default_rng(0)
    coordinates = Correlations(prior, np.array([1.0, 3.0, 2.0]))
    start = prior.start(4000)._replace(population=prior.sample(rng, 4000).population)
    now = ChainState(rng, prior.with_new_rates(rng, start), (), np.zeros(4000))
    for _ in range(60):
        hyper, gain = coordinates.moved(now.hyper, 0.7 * rng.standard_normal((4000, 3)))
        now.take(gain, hyper, now.unknowns, now.fit)
    before, after = (each.population.covariance[:, 0] for each in (start, now.hyper))
    sds = np.sqrt(np.einsum("ndd->nd", after))
    np.testing.assert_allclose(sds**2, np.einsum("ndd->nd", before))
    assert (before != after)[:, 0, 1].mean() > 0.99
    for one, other in (0, 1), (0, 2), (1, 2):
        found = after[:, one, other] / sds[:, one] / sds[:, other]
        assert kstest(found, uniform(-1, 2).cdf).pvalue > 0.005
    fresh = prior.with_new_rates(rng, now.hyper).rates
    assert (
        ks_2samp(now.hyper.rates[:, 0] / sds[:, 0] ** 2, fresh[:, 0] / sds[:, 0] ** 2).pvalue
        > 0.005
    )


def test_sliding_keeps_the_prior_where_choices_say_nothing():
    chains = chains_of(0)
    now, draws = chains.now, []
    given = chains._own.conditional(now.hyper)
    mean, root = given.priors[0].mean, np.linalg.cholesky(now.hyper.population.covariance[:, 0])
    earlier = chains.rng.random((50, *mean.shape[1:]))
    for _ in range(300):
        start = mean + chains.rng.standard_normal(mean.shape) @ root.mT
        now.unknowns = now.unknowns._replace(actors=start)
        for _ in range(5):
            chains._own.slide(now, given, earlier)
        assert (now.unknowns.actors != start).mean() > 0.5
        draws.append((now.unknowns.actors - mean) @ np.linalg.inv(root).mT)
    assert (np.mean(draws), np.std(draws)) == pytest.approx((0, 1), abs=0.02)
