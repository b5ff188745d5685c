import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import socialtom as st

SAMPLE = Path(__file__).parent / "sweep"
STORED = pd.read_csv(SAMPLE / "folder" / "results.csv")


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample")


def test_the_sample_folder_opens_with_nothing_to_run(sample):
    result = st.sweep(sample / "sweep.toml", sample / "folder", workers=1, draw=False)
    assert (result.n_runs, result.n_reused) == (4, 4)
    assert_frame_equal(pd.read_csv(sample / "folder" / "results.csv"), STORED, check_exact=True)
    assert_frame_equal(result.results, STORED)
    assert result.outcomes.empty  # 0.1.0 measured none, and its seeds no longer give its runs
    assert "socialtom 0.1.0" in result.summary()


def test_its_file_gives_the_seeds_and_settings_that_its_rows_describe(sample):
    row = STORED.iloc[-1]
    result = st.sweep(sample / "sweep.toml", sample / "anew", workers=1, draw=False)
    assert result.results["seed"].tolist() == STORED["seed"].tolist()
    next(sample.glob(f"anew/sweep-runs/*/{row['seed']}.json")).unlink()
    result = st.sweep(sample / "sweep.toml", sample / "anew", workers=1, draw=False)
    assert result.n_reused == 3
    changes = {"witnesses.watched": 0.5, "beta": 2, "groups.all.theta": {"low": 0, "high": 4}}
    alone = st.run(sample / "club.toml", seed=int(row["seed"]), set=changes, observers=["naive"])
    assert result.results["rmse"].iloc[-1] == pytest.approx(alone.scores["rmse"].item())
