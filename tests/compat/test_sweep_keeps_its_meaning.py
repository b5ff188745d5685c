import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import socialtom as st

SAMPLE = Path(__file__).parent / "sweep"
STORED = pd.read_csv(SAMPLE / "folder" / "results.csv")


@pytest.fixture
def sample(tmp_path, monkeypatch):
    monkeypatch.setattr(st, "__version__", "0.1.0")  # a folder resumes only in its own version
    return shutil.copytree(SAMPLE, tmp_path / "sample")


def test_the_sample_folder_resumes_with_nothing_to_run(sample):
    result = st.sweep(sample / "sweep.toml", sample / "folder", workers=1, draw=False)
    assert (result.n_runs, result.n_reused) == (4, 4)
    assert_frame_equal(pd.read_csv(sample / "folder" / "results.csv"), STORED, check_exact=True)


def test_a_run_that_is_missing_from_it_is_the_run_that_its_row_describes(sample):
    row = STORED.iloc[-1]
    next(sample.glob(f"folder/sweep-runs/*/{row['seed']}.json")).unlink()
    result = st.sweep(sample / "sweep.toml", sample / "folder", workers=1, draw=False)
    assert result.n_reused == 3
    changes = {"witnesses.watched": 0.5, "beta": 2, "groups.all.theta": {"low": 0, "high": 4}}
    alone = st.run(sample / "club.toml", seed=int(row["seed"]), set=changes, observers=["naive"])
    assert result.results["rmse"].iloc[-1] == pytest.approx(alone.scores["rmse"].item())
