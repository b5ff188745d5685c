"""Sweeps and inference on real processes, and on a real Dask cluster on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import socialtom as st
from socialtom.inference import blocks
from socialtom.inference.grids import engine as exact
from socialtom.jobs import workers as spreading

pytestmark = pytest.mark.slow

# The fine grids pass every check of a world, and are then too much for the tracking observer.
SWEEP = """
world = "world.toml"
seeds = 12
observers = ["tracking", "naive"]
[vary]
grids = [{ rho = "-1:1:11", theta = "0:4:3" }, { rho = "-1:1:1001", theta = "0:4:3" }]
"""
WORLD = """
agents = 6
steps = 20
beta = { low = 1, high = 3 }
groups.all = { rho = { low = -1, high = 1 }, theta = { values = [0, 4] } }
witnesses.watched = 0.5
menus.gift.options = [{}, { actor = -1, partner = { low = 1, high = 4 } }]
"""
TABLES = ("results.csv", "failures.csv")


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return found


@contextmanager
def started(*arguments, **options):
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def listening(*processes):
    import psutil  # comes with Dask

    sockets = [one for each in processes for one in psutil.Process(each.pid).net_connections()]
    return {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN}


def write_sweep(folder):
    (folder / "world.toml").write_text(WORLD)
    (folder / "sweep.toml").write_text(SWEEP)
    return folder / "sweep.toml"


def saved(out):
    return list(out.glob("sweep-runs/*/[0-9]*.json"))


def tables(out):
    return [(out / name).read_text() for name in TABLES]


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    result = st.sweep(write_sweep(folder), folder / "out", workers=1, draw=False)
    assert (len(result.results), len(result.failures)) == (24, 12)
    return tables(folder / "out")


@pytest.fixture(scope="module")
def log():
    return st.simulate("village", agents=30, steps=30).log


@pytest.fixture
def infer(log, monkeypatch):
    """Inference in five blocks, of which the prior is learned from two."""
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 200)
    monkeypatch.setattr(exact, "SAMPLE_PAIRS", 0.3 * blocks.Survey.of(log).n_pairs)
    assert blocks.Survey.of(log).n_blocks(1) == 5

    def same_as_serial(**where):
        here, there = (st.infer(log, beta="infer", **at) for at in ({"workers": 1}, where))
        assert np.array_equal(here.posterior, there.posterior)
        assert_frame_equal(here.edges, there.edges, check_exact=True)
        assert_frame_equal(here.agents, there.agents, check_exact=True)

    return same_as_serial


@pytest.fixture
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    home = tmp_path_factory.mktemp("cluster")
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def dask(*arguments):
            return stack.enter_context(started("dask", *arguments, *quiet, cwd=home))

        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", "address.json")
        until(lambda: (home / "address.json").exists() and (home / "address.json").stat().st_size)
        address = json.loads((home / "address.json").read_text())["address"]
        single = ["--nthreads", 1, "--no-nanny", "--local-directory", home]

        def start_worker(name):
            return dask("worker", address, "--name", name, *single)

        workers = {name: start_worker(name) for name in "ab"}
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=180)
        yield SimpleNamespace(
            address=address,
            scheduler=scheduler,
            workers=workers,
            client=client,
            start_worker=start_worker,
        )


@pytest.mark.parametrize("workers", [None, 2], ids=["threads", "processes"])
def test_inference_in_blocks_is_the_same_on_local_workers(infer, workers):
    infer(workers=workers)


def test_a_sweep_is_the_same_on_two_processes(serial, tmp_path):
    st.sweep(write_sweep(tmp_path), tmp_path / "out", workers=2, draw=False)
    assert tables(tmp_path / "out") == serial


def test_a_killed_command_resumes_to_the_same_results(serial, tmp_path):
    out = tmp_path / "out"
    command = ["socialtom", "sweep", write_sweep(tmp_path), "--out", out, "--no-draw", "--workers"]
    with started(*command, 2, stdout=subprocess.PIPE) as killed:
        until(lambda: saved(out))
        killed.kill()
        killed.communicate(timeout=60)  # its workers hold the pipe, so they have ended too
    kept = {path: path.stat().st_mtime_ns for path in saved(out)}
    assert 0 < len(kept) < 12
    assert not (out / "results.csv").exists()
    with started(*command, 1, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as resumed:
        said, complained = resumed.communicate(timeout=300)
    assert resumed.returncode == 1
    assert f"{12 - len(kept)} done now, {len(kept)} done before, 12 failed" in said
    assert complained.count("Failed: grids = ") == 12
    assert "Traceback" not in complained
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert tables(out) == serial


def test_a_cluster_gives_the_same_results_though_it_loses_a_worker(
    cluster, serial, infer, tmp_path, monkeypatch
):
    assert listening(cluster.scheduler, *cluster.workers.values()) == {"127.0.0.1"}
    infer(scheduler=cluster.address)
    path, out = write_sweep(tmp_path), tmp_path / "out"
    with ThreadPoolExecutor(1) as thread:
        sweeping = thread.submit(st.sweep, path, out, scheduler=cluster.address, draw=False)
        until(lambda: saved(out) or sweeping.done())
        (tmp_path / "world.toml").unlink()  # which no worker should need
        until(lambda: any(cluster.client.processing(["a"]).values()) or sweeping.done())
        cluster.workers["a"].kill()
        assert len(saved(out)) < 12
        sweeping.result(timeout=300)
    assert len(cluster.client.nthreads()) == 1
    assert tables(out) == serial

    with monkeypatch.context() as patch, pytest.raises(st.InputError, match="the same version"):
        patch.setattr(st, "__version__", "99.0")
        infer(scheduler=cluster.address)

    cluster.client.close()
    monkeypatch.setattr(spreading, "CONNECT_SECONDS", 2)
    with (
        pytest.raises(st.InputError, match="the scheduler has gone"),
        spreading.workers_for(scheduler=cluster.address) as working,
    ):
        for _ in working.each(time.sleep, [0.1] * 1000):
            cluster.scheduler.kill()


def test_a_lost_worker_is_retried_or_explained(cluster, log, tmp_path, monkeypatch, capsys):
    class Fatal:  # an observer whose work ends any worker that takes it
        def observe(self, log, map_):
            return list(map_(os._exit, [1]))

    def allow_one_failure(dask_scheduler):
        dask_scheduler.allowed_failures = 1

    cluster.client.run_on_scheduler(allow_one_failure)
    with pytest.raises(st.InputError, match="lost its worker each time"):
        st.infer(log, tmp_path / "out", observer=Fatal(), scheduler=cluster.address)
    assert [worker.wait(60) for worker in cluster.workers.values()] == [1, 1]
    assert not (tmp_path / "out").exists()

    def die_once(number):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return -number

    monkeypatch.setattr(spreading, "RECOUNT_SECONDS", 0.1)
    cluster.start_worker("c")
    cluster.client.wait_for_workers(1, timeout=180)
    capsys.readouterr()
    with ThreadPoolExecutor(1) as thread, spreading.spread(None, cluster.address) as map_:
        mapping = thread.submit(list, map_(die_once, [7]))
        until(lambda: "has no workers; waiting" in capsys.readouterr().err)
        cluster.start_worker("d")
        assert mapping.result(timeout=180) == [-7]


def test_a_scheduler_that_does_not_answer_costs_no_earlier_results(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(spreading, "CONNECT_SECONDS", 0.3)
    out = tmp_path / "out"
    earlier = {"world": "village", "observers": ["naive"], "set": {"agents": 6, "steps": 8}}
    st.sweep(earlier, out, workers=1, draw=False)
    results = (out / "results.csv").read_bytes()
    with socket.socket() as deaf, pytest.raises(st.InputError, match="no Dask scheduler answers"):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        st.sweep(write_sweep(tmp_path), out, scheduler=address, overwrite=True)
    assert (out / "results.csv").read_bytes() == results
