"""Run folders are whole or say that they are not, resume exactly, and are not overwritten."""

import json
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import socialtom as st
from socialtom.society import community

SMALL = {"agents": 20, "steps": 30}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(community, "CHUNK_ROWS", 100)
    monkeypatch.setattr("socialtom.jobs.simulate._BELIEFS_PER_ROW", 2)


@pytest.fixture
def folder(tmp_path):
    st.simulate("village", tmp_path / "run", **SMALL)
    return tmp_path / "run"


def interrupt(folder, monkeypatch, at):
    step = community.Community.step

    def until(self):
        if self.clock == at:
            raise KeyboardInterrupt
        step(self)

    with monkeypatch.context() as patch:
        patch.setattr(community.Community, "step", until)
        with pytest.raises(KeyboardInterrupt):
            st.simulate("village", folder, **SMALL)


def test_a_folder_holds_the_same_run_as_memory_and_no_mind_is_in_its_log(folder):
    stored, held = st.open_run(folder), st.simulate("village", **SMALL)
    assert stored.log.table() == held.log.table()
    pd.testing.assert_frame_equal(stored.truth.edges, held.truth.edges)
    log = pd.read_parquet(folder / "log")
    assert len(log) == 600 and not {"rho", "theta", "group"} & set(log)


def test_run_json_is_enough_to_repeat_the_run(folder):
    world = json.loads((folder / "run.json").read_text())["world"]
    assert st.simulate(world).log.table() == st.open_run(folder).log.table()


@pytest.mark.parametrize("observer", ["nested", "cues"])
def test_no_observer_needs_the_truth(folder, observer, monkeypatch):
    monkeypatch.setattr("socialtom.society.training.PAIRS", 200)
    before = st.infer(folder, observer=observer).edges
    for path in (folder / "truth").glob("*.csv"):
        path.unlink()
    pd.testing.assert_frame_equal(st.infer(folder, observer=observer).edges, before)


@pytest.mark.mesa
@pytest.mark.parametrize("at", [2, 17])
def test_an_interrupted_run_says_so_and_resumes_to_the_same_bytes(
    folder, tmp_path, monkeypatch, at
):
    broken = tmp_path / "broken"
    interrupt(broken, monkeypatch, at)
    with pytest.raises(st.InputError, match=f"incomplete: its log has {at // 5 * 5} of 30 steps"):
        st.infer(broken)
    taken, step = [], community.Community.step
    monkeypatch.setattr(community.Community, "step", lambda self: taken.append(step(self)))
    st.simulate("village", broken, **SMALL)
    assert contents(broken) == contents(folder)
    assert len(taken) == 30 - at // 5 * 5


def test_a_damaged_checkpoint_costs_only_time(folder, tmp_path, monkeypatch):
    interrupt(tmp_path / "broken", monkeypatch, 17)
    (tmp_path / "broken" / "checkpoint.npz").write_bytes(b"PK\x03\x04 cut short")
    st.simulate("village", tmp_path / "broken", **SMALL)
    assert contents(tmp_path / "broken") == contents(folder)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_log(tmp_path):
    script = (
        "import sys, socialtom as st, socialtom.society.community as c; c.CHUNK_ROWS = 100;"
        "st.simulate('village', sys.argv[1], agents=20, steps=1500)"
    )
    process = subprocess.Popen([sys.executable, "-c", script, tmp_path / "run"])
    while process.poll() is None and not (tmp_path / "run/log/part-000005.parquet").exists():
        time.sleep(0.005)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    resumed = st.simulate("village", tmp_path / "run", agents=20, steps=1500)
    assert resumed.log.table() == st.simulate("village", agents=20, steps=1500).log.table()


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("log/part-000002.parquet", lambda path: path.unlink()),
        ("log/part-000002.parquet", lambda path: path.write_bytes(path.read_bytes()[:-9])),
        ("log/_manifest.json", lambda path: path.write_text("{")),
        ("run.json", lambda path: path.write_text("[]")),
    ],
)
def test_a_damaged_folder_names_the_file(folder, name, harm):
    harm(folder / name)
    with pytest.raises(st.InputError, match=f"{name}: the run is damaged"):
        st.infer(folder)


def test_a_newer_format_is_refused(folder):
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | {"format": 99}))
    with pytest.raises(st.InputError, match="newer format"):
        st.open_run(folder)


def test_other_results_are_replaced_only_when_asked(folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    st.infer(folder, folder, draw=False)
    before = contents(folder)
    for again in [
        lambda: st.simulate("village", folder, seed=1, **SMALL),
        lambda: st.infer(folder, folder, observer="naive", draw=False),
        lambda: st.run("village", folder, **SMALL),
    ]:
        with pytest.raises(st.InputError, match="--overwrite"):
            again()
    with pytest.raises(st.InputError, match="stpes"):
        st.simulate("village", folder, set={"stpes": 1}, overwrite=True)
    assert contents(folder) == before
    st.simulate("village", folder, seed=1, overwrite=True, **SMALL)
    assert st.open_run(folder).world.seed == 1
    assert not (folder / "edges.csv").exists() and (folder / "notes.txt").read_text() == "mine"


def test_a_log_that_ends_before_its_world_does_is_refused(tmp_path):
    st.simulate("village", tmp_path, agents=4, steps=2)
    record = tmp_path / "run.json"
    record.write_text(record.read_text().replace('"steps": 2', '"steps": 5'))
    manifest = tmp_path / "log" / "_manifest.json"  # as 0.1.0 wrote it, with no tie to the record
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"world": None}))
    with pytest.raises(st.InputError, match="damaged: its log has 2 steps"):
        st.open_run(tmp_path)
