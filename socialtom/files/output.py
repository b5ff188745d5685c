"""Output folders whose results appear whole, and replace other results only when asked."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from socialtom.errors import InputError

RUN_FILES = frozenset({"run.json", "log", "truth", "checkpoint.npz"})
INFERENCE_FILES = frozenset(
    {"edges.csv", "agents.csv", "inference.json", "history.csv", "scores.csv"}
    | {"network.png", "network.graphml", "matrix.png", "recovery.png", "timeline.png"}
    | {"report.html"}
)
CHECK_FILES = frozenset({"checks.csv", "misfits.csv", "forecasts.csv", "check.json"})
SWEEP_TABLES = frozenset({"results.csv", "failures.csv", "warnings.csv", "sweep.png"})
SWEEP_FILES = SWEEP_TABLES | {"sweep.json", "sweep-runs"}
STUDY_FILES = frozenset(
    {"predictions.csv", "scores.csv", "parameters.csv", "courses.csv", "scatter.png"}
    | {"scenarios", "stimuli"}
)
RESULT_FILES = RUN_FILES | INFERENCE_FILES | CHECK_FILES | SWEEP_FILES | {"predictions.csv"}
# Each job's record, and the files that it shows to be results. It comes first and goes last.
_RECORDS = {
    "run.json": RUN_FILES,
    "inference.json": INFERENCE_FILES,
    "check.json": CHECK_FILES,
    "sweep.json": SWEEP_FILES,
    "predictions.csv": STUDY_FILES,
}


def claim(folder: Path, names: Collection[str], overwrite: bool, recorded: bool = True) -> None:
    """Make sure that `folder` exists, and holds none of `names` unless they may be overwritten.

    Where results are `recorded`, a file with no job's record beside it is the user's own, such as
    an edge list called edges.csv, and is never overwritten.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = sorted(entry.name for entry in folder.iterdir() if entry.name in names)
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder: {error.strerror}.") from None
    ours = {name for key, files in _RECORDS.items() if (folder / key).exists() for name in files}
    if recorded and (theirs := [name for name in held if name not in ours]):
        raise InputError(
            f"{folder}: holds {', '.join(theirs[:4])}, which no socialtom command is known to have "
            "written, and results could replace. Choose another folder, or move that away."
        )
    if held and not overwrite:
        raise InputError(
            f"{folder}: already holds results ({', '.join(held[:4])}). "
            "Choose another folder, or pass --overwrite to replace them."
        )


def remove(folder: Path, names: Collection[str]) -> None:
    """Delete those of `names` that `folder` holds, and nothing else."""
    for path in (folder / name for name in sorted(names, key=_RECORDS.__contains__)):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the block's failure to write into an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written to: {error.strerror}.") from None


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
    existed = folder.exists()
    claim(folder, replaces, overwrite, recorded)
    with writing_to(folder):
        scratch = Path(tempfile.mkdtemp(prefix=".writing-", dir=folder))
    try:
        yield scratch
        written = {entry.name for entry in scratch.iterdir()}
        claim(folder, written, overwrite, recorded)
        remove(folder, written | set(replaces) if overwrite else ())
        for name in sorted(written, key=_RECORDS.__contains__, reverse=True):
            (scratch / name).rename(folder / name)
    finally:
        shutil.rmtree(scratch)
        if not existed and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` if the block succeeds."""
    draft = path.with_name(f".writing-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
