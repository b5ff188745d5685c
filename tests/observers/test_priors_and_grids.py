import numpy as np

import socialtom as st
from socialtom.inference import evidence


def test_leaping_ends_where_plain_em_does(monkeypatch):
    run = st.simulate("village", steps=60)
    leapt = st.infer(run)
    for name, value in {"_LONGEST_LEAP": 1, "_MAX_LEAPS": 2000, "_SETTLED": 1e-9}.items():
        monkeypatch.setattr(evidence, name, value)
    np.testing.assert_allclose(leapt.edges["rho_mean"], st.infer(run).edges["rho_mean"], atol=2e-3)


def test_a_theta_grid_that_is_too_coarse_is_warned_of():
    everyone = {"all": {"rho": {"low": -1, "high": 1}, "theta": 1.5}}
    run = st.simulate("village", agents=6, steps=1500, set={"groups": everyone})
    coarse, fine = (st.infer(run, theta=grid) for grid in ("0:8:5", "0:8:81"))
    assert any("try --theta=0:8:17" in warning for warning in coarse.warnings)
    assert not any("theta" in warning for warning in fine.warnings)
    assert abs(fine.agents["theta_mean"].mean() - 1.5) < 0.2
