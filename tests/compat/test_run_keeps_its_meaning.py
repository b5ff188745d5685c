"""A world file, and the run folder and inference that 0.1.0 made of it. Never edit a sample."""

from pathlib import Path

import pandas as pd

import socialtom as st

HERE = Path(__file__).parent / "run"


def test_a_world_file_means_what_it_did():
    assert st.load_world(HERE / "world.toml") == st.open_run(HERE / "format_1").world


def test_a_run_folder_opens_whole():
    run = st.open_run(HERE / "format_1")
    log = run.log.to_frame()
    assert log["event"].nunique() == 4 * 12
    assert set(log["scene"].dropna()) == {"corridor", "bottles", "tip"}
    assert run.truth.edges.set_index(["actor", "partner"]).at[("007", "Zoë"), "rho"] == -0.8
    assert set(run.truth.agents["agent"]) == {"Zoë", "007", "NA", "O'Neil"}


def test_its_log_means_what_it_did():
    stored = pd.read_csv(HERE / "format_1" / "edges.csv", keep_default_na=False)
    grids = st.open_run(HERE / "format_1").world.grids  # the default grids of 0.1.0
    found = st.infer(HERE / "format_1", prior="uniform", rho=grids.rho, theta=grids.theta).edges
    pd.testing.assert_frame_equal(found[list(stored)], stored, atol=1e-5)
