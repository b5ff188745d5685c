"""Folders that release 0.2.0 wrote, whose files say 0.1.0. Never edit a sample."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import socialtom as st

HERE = Path(__file__).parent
NOT_MIXED = rf"cannot be mixed .* was 0\.1\.0, and is now {st.__version__}\. .*--overwrite"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.fixture(autouse=True)
def sample(tmp_path, monkeypatch):
    folder = shutil.copytree(HERE / "release_0_2", tmp_path / "sample")
    monkeypatch.chdir(folder)
    return folder


def test_the_changelog_starts_with_this_version():
    changelog = (HERE.parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    versions = re.findall(r"^## (.*)", changelog, re.MULTILINE)
    assert versions[0] == st.__version__
    assert len(set(versions)) == len(versions)


def test_a_finished_sweep_opens_with_its_results(sample, monkeypatch):
    monkeypatch.setattr("socialtom.jobs.sweep._perform", None)
    monkeypatch.setattr("socialtom.files.output._acquired", None)  # it needs no right to write
    before, result = contents(sample), st.sweep("sweep.toml", "sweep")
    assert (result.n_runs, result.n_reused, result.release) == (4, 4, "0.1.0")
    assert_frame_equal(result.results, pd.read_csv("sweep/results.csv"))
    assert_frame_equal(result.outcomes, pd.read_csv("sweep/outcomes.csv"))
    assert_frame_equal(result.outcome_means(), pd.read_csv("sweep/outcome_means.csv"))
    assert contents(sample) == before


@pytest.mark.slow
def test_the_command_opens_it_too(sample):
    before = contents(sample)
    command = [sys.executable, "-m", "socialtom", "sweep", "sweep.toml", "--out", "sweep"]
    said = subprocess.check_output(command, text=True)
    assert "0 done now, 4 done before" in said
    assert "results of socialtom 0.1.0" in said
    assert contents(sample) == before


@pytest.mark.parametrize("lost", ["json", "parquet"])
def test_a_sweep_that_lacks_a_part_is_refused_and_kept(sample, lost):
    next(sample.glob(f"sweep/sweep-runs/*/[0-9]*.{lost}")).unlink()
    before = contents(sample)
    with pytest.raises(st.InputError, match=f"3 of the 4 runs .*{NOT_MIXED}"):
        st.sweep("sweep.toml", "sweep")
    assert contents(sample) == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = 2", "seeds = 3", NOT_MIXED),
        ("[0.5, 2]", "[0.5, 2, 4]", NOT_MIXED),
        ("watched = 0.5", "watched = 0.6", "watched was 0.5"),
        (', "naive"', "", "observers was"),
    ],
)
def test_a_finished_sweep_does_not_grow_or_pass_for_another(sample, old, new, message):
    path = sample / "sweep.toml"
    path.write_text(path.read_text().replace(old, new))
    before = contents(sample)
    with pytest.raises(st.InputError, match=message):
        st.sweep("sweep.toml", "sweep")
    assert contents(sample) == before


def test_a_finished_run_opens_as_it_was_stored(sample):
    before, run = contents(sample), st.simulate("club.toml", "run", seed=3)
    assert run.log.to_frame()["chosen"].equals(pd.read_parquet("run/log")["chosen"])
    assert_frame_equal(run.outcomes, pd.read_csv("run/outcomes.csv"))
    assert contents(sample) == before


def test_an_unfinished_run_is_refused_and_kept_until_it_is_overwritten(sample):
    before = contents(sample)
    for job in (st.simulate, st.run):
        with pytest.raises(st.InputError, match=NOT_MIXED):
            job("club.toml", "unfinished_run", seed=3)
    with pytest.raises(st.InputError, match=NOT_MIXED):
        st.open_run("unfinished_run")
    assert contents(sample) == before
    again = st.simulate("club.toml", "unfinished_run", seed=3, overwrite=True)
    assert again.log.table() == st.simulate("club.toml", seed=3).log.table()
