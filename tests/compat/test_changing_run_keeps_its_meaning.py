"""A world that changes, and what 0.1.0 simulated and tracked of it. Never edit a sample."""

from pathlib import Path

import pandas as pd

import socialtom as st

HERE = Path(__file__).parent / "change"


def test_the_tables_of_change_mean_what_they_did():
    assert st.load_world(HERE / "world.toml") == st.open_run(HERE / "format_1").world


def test_the_true_history_can_be_read_at_any_step():
    truth = st.open_run(HERE / "format_1").truth
    assert list(truth.history) == ["step", "actor", "partner", "rho", "theta"]
    rho = [truth.at(s).edges.set_index(["actor", "partner"]).rho["ana", "ben"] for s in (1, 7)]
    assert rho == [0.8, -0.8]
    pd.testing.assert_frame_equal(truth.at(12).edges, truth.edges)


def test_rates_and_the_tracked_history_mean_what_they_did():
    rates = {"drift": 0.05, "flip": 0.02, "jump": 0.01, "renewal": 0.01}
    grids = dict(st.open_run(HERE / "format_1").world.grids)  # the default grids of 0.1.0
    found = st.infer(HERE / "format_1", observer="tracking", prior="uniform", rates=rates, **grids)
    stored = pd.read_csv(HERE / "format_1" / "history.csv")
    pd.testing.assert_frame_equal(found.history[list(stored)], stored, atol=1e-5)
