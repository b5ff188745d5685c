"""The betas that are not read would have changed nothing."""

import numpy as np
import pytest

import socialtom as st
from socialtom.inference.grids import evidence


@pytest.mark.parametrize(("steps", "most_read"), [(8, 1.0), (120, 0.6)])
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
