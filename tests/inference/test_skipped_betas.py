"""The betas that are not read, or not replayed, would have changed nothing."""

from dataclasses import replace

import numpy as np
import pytest

import socialtom as st
from socialtom.inference import likelihood
from socialtom.inference.grids import evidence, gains
from socialtom.inference.likelihood import Likelihood
from socialtom.inference.model import Model
from socialtom.inference.observe import observe


@pytest.mark.parametrize(("steps", "most_read"), [(8, 1.0), (120, 0.7)])
def test_reading_every_beta_gives_the_same_posteriors(monkeypatch, steps, most_read):
    run = st.simulate("village", agents=30, steps=steps, set={"beta": {"low": 0.2, "high": 6}})
    read, counts = evidence.Evidence._read, []
    monkeypatch.setattr(
        evidence.Evidence, "_read", lambda e, who, at: counts.append(len(at)) or read(e, who, at)
    )
    quick, n_quick = st.infer(run, beta="infer"), sum(counts)
    monkeypatch.setattr(evidence, "_FAR_BELOW", np.inf)
    whole = st.infer(run, beta="infer")
    assert n_quick <= most_read * (sum(counts) - n_quick)
    for column in ("rho_mean", "rho_sd"):
        np.testing.assert_allclose(quick.edges[column], whole.edges[column], atol=0.005)
    for name in ("beta", "theta"):
        gap = (quick.agents[f"{name}_mean"] - whole.agents[f"{name}_mean"]).abs()
        assert (gap / whole.agents[f"{name}_sd"]).max() < 0.05


def test_gains_that_are_interpolated_give_the_posteriors_of_those_that_are_replayed(monkeypatch):
    minding = {"groups.hypocrites.theta": {"low": 0.3, "high": 6}}
    log = st.simulate("village", agents=20, steps=200, set=minding).log
    replay, counts = Likelihood.replay, []
    monkeypatch.setattr(Likelihood, "replay", lambda *a: counts.append(len(a[-1])) or replay(*a))
    quick, n_quick = observe(log, Model(beta="infer"), None), sum(counts)
    monkeypatch.setattr(gains, "_TOLERATED", -1.0)
    whole = observe(log, Model(beta="infer"), None)
    assert n_quick < 0.8 * (sum(counts) - n_quick)
    gap = (quick.estimates["mean"] - whole.estimates["mean"]).abs() / whole.estimates["sd"]
    assert 0 < gap.max() < 0.02


def test_stopping_at_a_sharp_peak_is_as_near_to_a_dense_grid_as_reading_on(monkeypatch):
    log = st.simulate("village", agents=40, steps=100).log

    def estimates():
        return observe(log, Model(beta="infer", prior="uniform"), None).estimates

    stopped = estimates()
    monkeypatch.setattr(evidence, "_SHARP", 1e-9)
    read_on = estimates()
    dense = replace(likelihood._UNKNOWN_BETA, grid=np.arange(-5.375, 7.5, 0.25))
    monkeypatch.setattr(likelihood, "_UNKNOWN_BETA", dense)
    exact = estimates()
    ours, theirs = (
        (((e["mean"] - exact["mean"]) / exact["sd"]) ** 2).mean() for e in (stopped, read_on)
    )
    assert ours != theirs
    assert np.sqrt(ours) < min(1.05 * np.sqrt(theirs), 0.1)
