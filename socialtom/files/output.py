"""Output folders whose results appear whole, and replace other results only when asked.

A job holds its folder's lock while it writes. Earlier results are moved aside, and deleted only
when the new ones are complete, so that a failure can put them back.
"""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

import socialtom
from socialtom.errors import InputError

RUN_FILES = frozenset({"run.json", "log", "truth", "checkpoint.npz", "outcomes.csv"})
STORED_FIT = "stored-fit"
REVIEW_FILES = frozenset(
    {"diagnostics.csv", "loo.csv", "pointwise.csv", "predictive.csv", "sensitivity.csv"}
    | {"traces.png", "ranks.png", "predictive.png", "review.html", "review.json"}
)
INFERENCE_FILES = frozenset(
    {STORED_FIT, "edges.csv", "agents.csv", "inference.json", "history.csv", "scores.csv"}
    | {"network.png", "network.graphml", "matrix.png", "recovery.png", "timeline.png"}
    | {"estimates.png", "effects.png", "comparison.png", "fit.png"}
    | {"social_relations.csv", "agent_effects.csv", "outcomes.png"}
    | {"diagnostics.csv", "draws.parquet", "types.csv", "memberships.csv"}
    | {"types.png", *REVIEW_FILES}
    | {"report.html", "estimates.csv", "effects.csv", "conditions.csv", "comparison.csv", "fit.csv"}
)
CHECK_FILES = frozenset({"checks.csv", "misfits.csv", "forecasts.csv", "check.json", "check.png"})
PREDICT_FILES = frozenset({"probabilities.csv", "predict.json"})
SWEEP_TABLES = frozenset(
    {"results.csv", "outcomes.csv", "failures.csv", "warnings.csv", "sweep.png"}
    | {"outcome_means.csv", "outcomes.png", "phases.png"}
)
SWEEP_FILES = SWEEP_TABLES | {"sweep.json", "sweep-runs"}
STUDY_FILES = frozenset(
    {"predictions.csv", "scores.csv", "parameters.csv", "courses.csv", "scatter.png"}
    | {"scenarios", "stimuli", "exclusions.csv", "report.html"}
)
DESIGN_FILES = frozenset(
    {"design.json", "power.csv", "power.png", "recovery.csv", "study.toml", "scenarios.csv"}
    | {"scenarios.png", "simulated_ratings.csv", "effect_power.csv"}
)
COLLECT_FILES = frozenset(
    {"collect.json", "questions.csv", "index.html", "jatos.html", "study.js", "experiment.js"}
    | {"experiment.css"}
)
MOTION_FILES = frozenset(
    {"motion.json", "relations.csv", "cue_relations.csv", "goals.csv", "frames.csv", "clips.png"}
    | {"animations", "pairs.csv", "edges.csv", "report.html", "matrix.png"}
    | {"network.png", "network.graphml", "estimates.png"}
)
# Each job's record, and the files that it shows to be results. It comes first and goes last.
RECORDS = {
    "run.json": RUN_FILES,
    "inference.json": INFERENCE_FILES,
    "check.json": CHECK_FILES,
    "review.json": REVIEW_FILES,
    "predict.json": PREDICT_FILES,
    "sweep.json": SWEEP_FILES,
    "predictions.csv": STUDY_FILES,
}
# A study's other files have names that users give their own, and so stop no other job.
RESULT_FILES = frozenset(RECORDS).union(*(f for f in RECORDS.values() if f is not STUDY_FILES))
# These come before a study, and no other job's results take their place.
RECORDS |= {"design.json": DESIGN_FILES, "collect.json": COLLECT_FILES}
RECORDS["motion.json"] = MOTION_FILES

LOCK, SOFT_LOCK = ".socialtom.lock", ".socialtom.softlock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)  # filelock sees to ENOSYS
DRAFT, EARLIER = ".writing-", ".replaced-"  # prefixes of results not yet, and no longer, in place


def claim(folder: Path, names: Collection[str], overwrite: bool, recorded: bool = True) -> None:
    """Make sure that `folder` exists, and holds none of `names` unless they may be overwritten.

    Where results are `recorded`, a file with no job's record beside it is the user's own, such as
    an edge list called edges.csv, and is never overwritten. Nor is Edges.csv, where the file system
    takes that for the same name.
    """
    with _as_folder(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder), _as_folder(folder):
        held = _held(folder, names)
        listed = {entry.name for entry in folder.iterdir()}
    ours = listed & (recorded_results(listed) if recorded else set(names))
    if theirs := [name for name in held if name not in ours]:
        spelled = {name.casefold(): name for name in listed}
        shown = (name if name in listed else spelled.get(name.casefold(), name) for name in theirs)
        raise InputError(
            f"{folder}: holds {', '.join(list(shown)[:4])}, which no socialtom command is known to "
            "have written, and results could replace. Choose another folder, or move that away."
        )
    if held and not overwrite:
        raise InputError(
            f"{folder}: already holds results ({', '.join(held[:4])}). "
            "Choose another folder, or pass --overwrite to replace them."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other jobs out of `folder`, which is made if need be, and removed if it stays empty.

    A job that succeeds clears away what a killed one left. The thread may take the lock again.
    """
    with _as_folder(folder):
        existed = folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with _lock(folder) as outermost:
            yield
            for entry in list(folder.iterdir()) if outermost else ():
                if entry.name.startswith((DRAFT, EARLIER)):
                    shutil.rmtree(entry, ignore_errors=True)
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def growing_folder(folder: Path, *, overwrite: bool, replaces: Collection[str]) -> Iterator[None]:
    """Take `folder` for a job that writes there as it goes, and can resume.

    `replaces` is as for `output_folder`. If the job is refused or cannot write, those earlier
    results come back. If it is interrupted, what it has written stays, to be resumed.
    """
    with locked(folder):
        claim(folder, replaces, overwrite)
        with _replacing(folder, replaces, resumable=True):
            yield


@contextmanager
def output_folder(
    folder: str | Path,
    *,
    overwrite: bool = False,
    replaces: Collection[str] = RESULT_FILES,
    recorded: bool = True,
) -> Iterator[Path]:
    """Yield a scratch folder, whose contents move into `folder` if the block succeeds.

    `replaces` names the earlier results that would be mistaken for part of the new ones: they
    stop the job before it starts or, with `overwrite`, are deleted when it has succeeded.
    """
    folder = Path(folder)
    with locked(folder):
        claim(folder, replaces, overwrite, recorded)
        with writing_to(folder):
            scratch = Path(tempfile.mkdtemp(prefix=DRAFT, dir=folder))
        try:
            with writing_to(scratch):
                yield scratch
            written = {entry.name for entry in scratch.iterdir()}
            claim(folder, written, overwrite, recorded)
            stale = recorded_results({entry.name for entry in folder.iterdir()}) & set(replaces)
            claim(folder, stale, overwrite)
            with _replacing(folder, written | stale, resumable=False):
                for name in sorted(written, key=RECORDS.__contains__, reverse=True):
                    (scratch / name).rename(folder / name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` if the block succeeds."""
    draft = path.with_name(DRAFT + path.name)
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(text: str, path: Path) -> None:
    """Write `text` as UTF-8, whole or not at all."""
    with whole_file(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(record: Mapping[str, Any], path: Path) -> None:
    """Write a job's record, after the version of socialtom that made it."""
    record = {"socialtom": socialtom.__version__, **record}
    write_text(json.dumps(record, indent=1), path)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn the block's failure to write in `folder` into an error that names the place."""
    try:
        yield
    except OSError as error:
        path = Path(error.filename) if isinstance(error.filename, str | Path) else folder
        if not path.absolute().is_relative_to(folder.absolute()):
            raise
        raise _unwritable(path, error) from None


def is_same_folder(first: str | Path, second: str | Path) -> bool:
    return Path(first).is_dir() and Path(second).is_dir() and Path(first).samefile(second)


def _held(folder: Path, names: Collection[str]) -> list[str]:
    """Those of `names` that are taken. Only the file system knows whether it ignores case."""
    return sorted(name for name in names if os.path.lexists(folder / name))


def recorded_results(listed: Collection[str]) -> set[str]:
    """The names that are results in a folder with these entries."""
    return {name for record, files in RECORDS.items() if record in listed for name in files}


@contextmanager
def _lock(folder: Path) -> Iterator[bool]:
    """Yield whether the lock is newly taken."""
    try:
        lock = _acquired(folder.resolve())
    except Timeout as held:
        # A soft lock is freed only on the machine where its process died.
        left = f" If none is running, delete {held.lock_file}."
        raise InputError(
            f"{folder}: is in use: another socialtom command is writing there. Wait for it to end, "
            f"or choose another folder.{left if held.lock_file.endswith(SOFT_LOCK) else ''}"
        ) from None
    except OSError as error:
        raise _unwritable(folder, error) from None
    outermost = lock.lock_counter == 1
    try:
        yield outermost
    finally:
        if outermost:  # while it is held, since filelock then notices a file that has gone
            with suppress(OSError):  # Windows refuses, and there filelock deletes it
                (folder / LOCK).unlink()
        lock.release()


def _acquired(folder: Path) -> BaseFileLock:
    """The system's lock or, where it has none (as on many NFS mounts), a file that marks one."""
    lock: BaseFileLock = FileLock(folder / LOCK, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        lock = SoftFileLock(folder / SOFT_LOCK, is_singleton=True)
        lock.acquire(blocking=False)
    return lock


@contextmanager
def _replacing(folder: Path, names: Collection[str], resumable: bool) -> Iterator[None]:
    """Move `names` aside for the block to write anew, and delete them when it has."""
    earlier = sorted(_held(folder, names), key=RECORDS.__contains__)
    if resumable and not earlier:
        with writing_to(folder):
            yield
        return
    with writing_to(folder):
        aside = Path(tempfile.mkdtemp(prefix=EARLIER, dir=folder))
    started = False
    try:
        with writing_to(folder):
            for name in earlier:
                (folder / name).rename(aside / name)
            started = True
            yield
    except BaseException as error:
        new = _held(folder, names) if started else []
        if not (resumable and new) or isinstance(error, InputError):
            _restore(folder, aside, new)
        raise
    shutil.rmtree(aside, ignore_errors=True)


def _restore(folder: Path, aside: Path, new: Collection[str]) -> None:
    try:
        for path in (folder / name for name in sorted(new, key=RECORDS.__contains__)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        for path in sorted(aside.iterdir(), key=lambda path: path.name not in RECORDS):
            path.rename(folder / path.name)
        aside.rmdir()
    except OSError as error:
        raise InputError(
            f"{_unwritable(folder, error)} The earlier results could not all be put back: "
            f"the rest are in {aside}. Move them out before you write there again."
        ) from None


@contextmanager
def _as_folder(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}.") from None


def _unwritable(path: Path, error: OSError) -> InputError:
    """Names `path` as the user will find it, outside any scratch folder."""
    shown = Path(*(part for part in path.parts if not part.startswith(DRAFT)))
    cause = os.strerror(error.errno) if error.errno else error
    # Windows denies access to a file that Excel has open.
    hint = (
        " If another program has it open, close it." if isinstance(error, PermissionError) else ""
    )
    return InputError(f"{shown}: cannot be written to: {cause}.{hint}")
