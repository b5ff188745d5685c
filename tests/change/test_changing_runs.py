"""A changing run is the same in memory, on disk, resumed, and on any number of workers."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import socialtom as st
from socialtom.inference import blocks
from socialtom.society import changes, community

BUSY = {
    "agents": 10,
    "steps": 40,
    "set": {"change.flip": 0.02, "evolution": {"every": 7, "share": 0.5, "theta_mutation": 0.2}},
}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(community, "CHUNK_ROWS", 110)
    monkeypatch.setattr("socialtom.jobs.simulate._BELIEFS_PER_ROW", 2)
    monkeypatch.setattr(changes, "PART_ROWS", 50)


def test_a_folder_holds_the_same_history_as_memory(tmp_path):
    held = st.simulate("feuds", **BUSY)
    st.simulate("feuds", tmp_path, **BUSY)
    stored = st.open_run(tmp_path)
    assert stored.log.table() == held.log.table()
    assert_frame_equal(stored.truth.history, held.truth.history)
    assert_frame_equal(pd.read_parquet(tmp_path / "truth" / "history"), held.truth.history)
    assert_frame_equal(stored.truth.at(40).edges, held.truth.edges)
    shorter = st.simulate("feuds", **BUSY | {"steps": 23}).truth
    assert_frame_equal(stored.truth.at(23).edges, shorter.edges)
    assert_frame_equal(stored.truth.at(23).agents, shorter.agents.drop(columns="payoff"))


@pytest.mark.parametrize(("stop", "left"), [(8, 40), (11, 29), (30, 18)])
def test_an_interrupted_run_resumes_to_the_same_bytes(tmp_path, monkeypatch, stop, left):
    st.simulate("feuds", tmp_path / "whole", **BUSY)
    step, taken = community.Community.step, []

    def once_interrupted(self):
        taken.append(self.clock)
        if len(taken) == stop + 1:
            raise KeyboardInterrupt
        step(self)

    monkeypatch.setattr(community.Community, "step", once_interrupted)
    with pytest.raises(KeyboardInterrupt):
        st.simulate("feuds", tmp_path / "cut", **BUSY)
    st.simulate("feuds", tmp_path / "cut", **BUSY)
    assert len(taken) - stop - 1 == left
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


@pytest.mark.parametrize("part", [0, 2, -1])
def test_a_history_with_a_part_missing_is_refused(tmp_path, part):
    st.simulate("feuds", tmp_path, **BUSY)
    sorted((tmp_path / "truth" / "history").glob("*.parquet"))[part].unlink()
    with pytest.raises(st.InputError, match="damaged"):
        st.open_run(tmp_path).truth.at(40)


def test_a_steady_run_leaves_nothing_of_the_history_that_it_replaces(tmp_path):
    st.run("feuds", tmp_path, **BUSY, observers=["tracking"], draw=False)
    assert len(pd.read_csv(tmp_path / "history.csv")) == 400
    st.run("village", tmp_path, steps=3, observers=["naive"], draw=False, overwrite=True)
    assert not st.open_run(tmp_path).truth.changes and not (tmp_path / "history.csv").exists()


@pytest.mark.slow
def test_tracking_is_the_same_on_any_number_of_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 100)
    run = st.simulate("feuds", **BUSY)
    for workers in (None, 1, 2):
        st.infer(run, tmp_path / str(workers), observer="tracking", workers=workers, draw=False)
    assert contents(tmp_path / "None") == contents(tmp_path / "1") == contents(tmp_path / "2")


@pytest.mark.slow
def test_helping_outlives_selection_only_where_it_is_seen(run_experiment):
    summary = pd.read_csv(run_experiment("cooperation", "--quick") / "summary.csv")
    helping = summary.query("measure == 'helping' and society == 'partner choice'")
    unseen, seen = helping.sort_values("watched")["mean"]
    assert unseen < 0.6 and seen > 0.85
