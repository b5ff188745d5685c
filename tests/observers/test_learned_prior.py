import numpy as np

import socialtom as st
from socialtom.observers import evidence


def test_leaping_ends_where_plain_em_does(monkeypatch):
    run = st.simulate("village", steps=60)
    leapt = st.infer(run)
    for name, value in {"_LONGEST_LEAP": 1, "_MAX_LEAPS": 2000, "_SETTLED": 1e-9}.items():
        monkeypatch.setattr(evidence, name, value)
    np.testing.assert_allclose(leapt.edges["rho_mean"], st.infer(run).edges["rho_mean"], atol=2e-3)
