"""No job costs a user's file or earlier results: not by letter case, a race or a failed write."""

import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import socialtom as st
from socialtom.files import output
from socialtom.society import community

SMALL = {"agents": 12, "steps": 12}
SWEEP = {"world": "village", "observers": ["naive"], "set": SMALL}
STUDY = Path(__file__).parents[1] / "compat" / "study" / "study.toml"


def choices(seed):
    return st.simulate("village", seed=seed, **SMALL).log


def script(out, seed, overwrite):
    with output.output_folder(out, overwrite=overwrite, recorded=False) as scratch:
        for name in "results.csv", "summary.txt":
            (scratch / name).write_text(f"{seed}" * 5000)


# Each job, and a file that it writes. Another seed gives other results.
JOBS = {
    "simulate": (
        lambda out, seed, **how: st.simulate("village", out, seed=seed, **SMALL, **how),
        "truth",
    ),
    "run": (
        lambda out, seed, **how: st.run(
            "village", out, seed=seed, observers=["naive"], draw=False, **SMALL, **how
        ),
        "edges.csv",
    ),
    "infer": (
        lambda out, seed, **how: st.infer(choices(seed), out, observer="naive", draw=False, **how),
        "edges.csv",
    ),
    "sweep": (
        lambda out, seed, **how: st.sweep(SWEEP | {"seed": seed}, out, draw=False, **how),
        "results.csv",
    ),
    "script": (script, "results.csv"),
}
every_job = pytest.mark.parametrize(("job", "result"), JOBS.values(), ids=JOBS)


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@pytest.fixture
def mac(request):
    """A folder on a file system that ignores case."""
    pytest.importorskip("pyfakefs")
    st.load_world("village")
    files = request.getfixturevalue("fs")
    files.is_case_sensitive = False
    return Path(files.create_dir("/out").path)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", ["Edges.csv", "Results.csv", "Log/notes.txt", "RUN.JSON"])
def test_a_users_file_is_safe_where_case_is_ignored(mac, name, overwrite):
    (mac / name).parent.mkdir(exist_ok=True)
    (mac / name).write_text("mine")
    before = contents(mac)
    for taking in (
        output.output_folder(mac, overwrite=overwrite),
        output.output_folder(mac, overwrite=overwrite, recorded=False),
        output.growing_folder(mac, overwrite=overwrite, replaces=output.RESULT_FILES),
    ):
        with pytest.raises(st.InputError, match=f"holds {name.partition('/')[0]}, which"), taking:
            pass
    assert contents(mac) == before


def test_a_record_does_not_vouch_for_a_name_in_another_case(mac):
    for name in "inference.json", "History.csv":
        (mac / name).write_text("{}")
    with pytest.raises(st.InputError, match=r"holds History\.csv"):
        output.claim(mac, output.INFERENCE_FILES, overwrite=True)


def test_where_case_counts_another_spelling_is_another_file(tmp_path):
    (tmp_path / "Results.csv").write_text("mine")
    if (tmp_path / "results.csv").exists():
        pytest.skip("this file system ignores case")
    script(tmp_path, 1, overwrite=False)
    assert (tmp_path / "Results.csv").read_text() == "mine"


def test_a_script_deletes_no_file_that_it_does_not_write(tmp_path):
    (tmp_path / "edges.csv").write_text("mine")
    script(tmp_path, 1, overwrite=True)
    assert (tmp_path / "edges.csv").read_text() == "mine"


@every_job
def test_a_folder_in_use_is_refused(tmp_path, job, result):
    job(tmp_path, 1, overwrite=False)
    before = contents(tmp_path)
    with (
        output.locked(tmp_path),
        ThreadPoolExecutor(1) as other,
        pytest.raises(st.InputError, match="is in use"),
    ):
        other.submit(job, tmp_path, 2, overwrite=True).result()
    assert contents(tmp_path) == before


def test_the_lock_holds_between_processes_and_ends_with_a_killed_one(tmp_path):
    hold = (
        "import sys, pathlib; from socialtom.files.output import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, tmp_path], **pipes) as holder:
        try:
            holder.stdout.readline()
            with pytest.raises(st.InputError, match="is in use"):
                st.simulate("village", tmp_path, overwrite=True, **SMALL)
        finally:
            holder.kill()
    st.simulate("village", tmp_path, **SMALL)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_takes_results_from_one_job_at_a_time(
    tmp_path, monkeypatch, code
):
    def refuse(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with (
        output.locked(tmp_path),
        ThreadPoolExecutor(1) as other,
        pytest.raises(st.InputError, match=r"is in use.*delete .*softlock"),
    ):
        other.submit(st.simulate, "village", tmp_path, **SMALL).result()
    st.simulate("village", tmp_path, **SMALL)
    assert (tmp_path / "run.json").exists() and not list(tmp_path.glob(".*"))


def test_a_second_simulation_cannot_cut_into_the_first(tmp_path, monkeypatch):
    step, refusals = community.Community.step, []

    def with_a_rival(self):
        if self.world.seed == 1:
            with ThreadPoolExecutor(1) as other:
                rival = other.submit(JOBS["simulate"][0], tmp_path, 2, overwrite=True)
            refusals.append(str(rival.exception()))
        step(self)

    monkeypatch.setattr(community.Community, "step", with_a_rival)
    st.simulate("village", tmp_path, seed=1, **SMALL)
    monkeypatch.undo()
    assert len(refusals) == 12 and all("is in use" in each for each in refusals)
    assert st.open_run(tmp_path).log.table() == choices(1).table()


def test_one_runs_record_is_refused_with_anothers_log(tmp_path):
    for seed in 1, 2:
        st.simulate("village", tmp_path / str(seed), seed=seed, **SMALL)
    shutil.copy(tmp_path / "2" / "run.json", tmp_path / "1")
    with pytest.raises(st.InputError, match="log was not written for the world and seed"):
        st.infer(tmp_path / "1")


@every_job
def test_a_file_that_is_open_in_excel_costs_nothing(tmp_path, monkeypatch, job, result):
    job(tmp_path, 1, overwrite=False)
    before = contents(tmp_path)

    def denying(call):  # as Windows does
        def guarded(*paths, **options):
            if tmp_path / result in map(Path, paths):
                raise PermissionError(errno.EACCES, "in use by another process", str(paths[0]))
            return call(*paths, **options)

        return guarded

    for name in "rename", "replace", "unlink":
        monkeypatch.setattr(os, name, denying(getattr(os, name)))
    with pytest.raises(st.InputError, match=f"{tmp_path / result}: cannot be written.*close it"):
        job(tmp_path, 2, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.slow
@every_job
def test_whichever_step_fails_the_earlier_results_stay_whole(tmp_path, monkeypatch, job, result):
    """The disk is full at the first move of a file or making of a folder, then the second, ..."""
    job(tmp_path, 1, overwrite=False)
    before, calls = contents(tmp_path), []

    def failing(call):
        def guarded(path, *rest, **options):
            if tmp_path in Path(path).parents:
                calls.append(path)
                if len(calls) == fatal:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
            return call(path, *rest, **options)

        return guarded

    for name in "rename", "replace", "mkdir":
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    for fatal in range(1, 100):  # noqa: B007
        calls.clear()
        try:
            job(tmp_path, 2, overwrite=True)
            break
        except st.InputError as error:
            assert "No space left" in str(error) and output.DRAFT not in str(error)
        assert contents(tmp_path) == before
    assert len(calls) == fatal - 1 > 3
    assert contents(tmp_path).keys() >= {result} and contents(tmp_path) != before
    assert not list(tmp_path.glob(".*"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "job",
    [
        *(job for job, _ in JOBS.values()),
        lambda out, seed, **how: st.check(choices(seed), out, depth=1, **how),
        lambda out, seed, **how: st.study(STUDY, out, **how),
    ],
    ids=[*JOBS, "check", "study"],
)
def test_a_write_that_the_system_cuts_short_is_explained(tmp_path, job):
    resource = pytest.importorskip("resource")
    job(tmp_path, 2, overwrite=False)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
    try:
        with pytest.raises(st.InputError, match=f"{tmp_path}.*cannot be written to: File too"):
            job(tmp_path, 2, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


def test_a_sweep_that_cannot_write_its_longer_table_keeps_the_shorter(tmp_path, monkeypatch):
    st.sweep(SWEEP, tmp_path, draw=False)
    before = contents(tmp_path)

    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(st.InputError, match="No space left"):
        patch.setattr("socialtom.files.csv_output._cells", full)
        st.sweep(SWEEP | {"seeds": 2}, tmp_path, draw=False)
    assert contents(tmp_path).items() > before.items()
    assert st.sweep(SWEEP | {"seeds": 2}, tmp_path, draw=False).n_reused == 2


def test_an_interrupted_overwrite_resumes_and_keeps_the_earlier_run_until_then(
    tmp_path, monkeypatch
):
    st.simulate("village", tmp_path, seed=1, **SMALL)
    before = contents(tmp_path)

    def interrupt(self):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(community.Community, "step", interrupt)
        st.simulate("village", tmp_path, seed=2, overwrite=True, **SMALL)
    (aside,) = tmp_path.glob(".*")
    assert contents(aside) == before
    assert st.simulate("village", tmp_path, seed=2, **SMALL).log.table() == choices(2).table()
    assert not aside.exists()
