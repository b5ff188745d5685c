"""Run a world at every combination of some settings, under several seeds, and score each run."""

import json
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from socialtom.errors import InferenceWarning, InputError
from socialtom.files.output import locked, output_folder
from socialtom.files.tables import write_csv
from socialtom.jobs.engine import MAX_WORKERS, Engine, cores, engine
from socialtom.jobs.progress import counted, say
from socialtom.jobs.run import run
from socialtom.jobs.sweep_file import Combination, Plan, as_typed, describe, read_plan
from socialtom.jobs.sweep_store import Outcome, SweepStore
from socialtom.worlds.idle import idle_settings

ON_DISK = 1_000_000  # encounters, past which a run keeps its log in the worker's temporary folder
SUMMARY_ROWS = 30


class _Trial(NamedTuple):
    combination: Combination
    seed: int

    @property
    def key(self) -> tuple[str, int]:
        return self.combination.name, self.seed


@dataclass(frozen=True, eq=False, repr=False)
class SweepResult:
    """Each table starts with the varied `keys` and the run's `seed`."""

    keys: list[str]
    results: pd.DataFrame  # then observer, r, rmse, coverage
    failures: pd.DataFrame  # then error
    warnings: pd.DataFrame  # then observer, warning
    n_runs: int
    n_reused: int  # found in the folder, and not run again

    def means(self) -> pd.DataFrame:
        """Each observer's mean scores in each combination, and the number of `runs` behind them."""
        groups = self.results.groupby([*self.keys, "observer"], sort=False, dropna=False)
        means = groups.mean(numeric_only=True).drop(columns="seed")
        return means.assign(runs=groups.size()).reset_index()

    def summary(self) -> str:
        """How many runs there were, and their mean scores."""
        failed = len(self.failures)
        lines = [
            f"{self.n_runs:,} run{'s' * (self.n_runs > 1)}: "
            f"{self.n_runs - self.n_reused - failed:,} done now, {self.n_reused:,} done before, "
            f"{failed:,} failed."
        ]
        if len(self.results):
            means = self.means()
            figures = dict.fromkeys(means.columns[len(self.keys) + 1 : -1], "{:.3f}".format)
            lines += ["", means.to_string(index=False, formatters=figures, max_rows=SUMMARY_ROWS)]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<SweepResult of {self.n_runs:,} runs, of which {len(self.failures):,} failed>"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"


def sweep(
    path: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    person: type | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    draw: bool = True,
    overwrite: bool = False,
    progress: bool = False,
) -> SweepResult:
    """Run a world at every combination of some settings, and score each run.

    Parameters
    ----------
    path
        A sweep file, or a dict of the same shape.
    out
        The folder where each run is saved as it ends. Those already there are not run again.
    person
        A subclass of `Person` for the agents. Since it may have changed, no saved run is reused.
    workers, scheduler
        The number of local processes, by default one for each core, or the address of a Dask
        cluster. The results are the same.
    draw
        Write the plot.
    overwrite
        Start again, and replace the results in `out`.
    progress
        Show a progress bar, and each failure as it comes.

    Returns
    -------
    SweepResult
        A run that fails is listed in its `failures`, with a warning.

    Examples
    --------
    >>> plan = {"world": "village", "observers": ["naive"], "set": {"agents": 12}}
    >>> sweep(plan | {"vary": {"steps": [4, 8]}}, workers=1)
    <SweepResult of 2 runs, of which 0 failed>
    """
    if person is not None:
        from socialtom.society.model import check_person

        check_person(person)
    plan = read_plan(path, person)
    with nullcontext() if out is None else locked(Path(out)):
        store = None if out is None else SweepStore(Path(out), plan, overwrite)
        result = _complete(plan, store, workers, scheduler, draw, progress)
    _warn(result)
    return result


def _complete(
    plan: Plan,
    store: SweepStore | None,
    workers: int | None,
    scheduler: str | None,
    draw: bool,
    progress: bool,
) -> SweepResult:
    """Do the runs that `store` lacks."""
    runs = [_Trial(one, seed) for one in plan.combinations for seed in one.seeds]
    done = {one.key: saved for one in runs if store and (saved := store.load(*one))}
    for damaged in store.damaged if store else ():
        say(f"{damaged}: is damaged, and will be run again.", progress)
    # The longest go first, so that no worker is left alone with one at the end.
    missing = sorted(
        (r for r in runs if r.key not in done), key=lambda r: -r.combination.encounters
    )
    errors = {}
    if workers is None:
        workers = 1 if scheduler is not None else max(1, min(cores(), len(missing), MAX_WORKERS))
    with engine(workers, scheduler) as working, store.writing() if store else nullcontext():
        say(f"{len(missing):,} of {len(runs):,} runs to do", progress)
        for one, outcome in _finished(working, missing, progress):
            if isinstance(outcome, str):
                errors[one.key] = outcome
                continue
            if store:
                store.save(*one, outcome)
            done[one.key] = outcome
        result = _gather(plan, runs, done, errors, len(runs) - len(missing))
        if store:
            with output_folder(store.folder, replaces=()) as scratch:
                _write(result, scratch, draw)
    return result


def _perform(one: _Trial) -> Outcome:
    """What a worker does. It reads no file, and leaves none."""
    combination = one.combination
    large = combination.encounters > ON_DISK
    with (
        TemporaryDirectory(prefix="socialtom-") if large else nullcontext() as folder,
        threadpool_limits(1),  # or the order of a sum could depend on the number of workers
        warnings.catch_warnings(action="ignore", category=InferenceWarning),
    ):
        world, observers = json.loads(combination.world), combination.observers
        result = run(
            world,
            folder,
            seed=one.seed,
            observers=observers,
            draw=False,
            workers=1,
            **combination.python,
        )
    doubts = [(name, text) for name, found in result.inferences.items() for text in found.warnings]
    doubts += [("", text) for text in idle_settings(result.world)]
    return Outcome(scores=result.scores.to_dict("records"), warnings=doubts)


def _finished(
    working: Engine, runs: list[_Trial], progress: bool
) -> Iterator[tuple[_Trial, Outcome | str]]:
    """Each run as it ends, with its outcome or else its error."""
    ticks = counted(range(len(runs)), "sweeping", "run", progress and bool(runs))
    for _, (one, future) in zip(ticks, working.each(_perform, runs), strict=True):
        error = future.exception()
        if error is None:
            yield one, future.result()
            continue
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        if progress:
            which = describe(one.combination.values | {"seed": one.seed})
            tqdm.write(f"Failed: {which}: {cause}", file=sys.stderr)
        yield one, cause


def _gather(
    plan: Plan,
    runs: list[_Trial],
    done: Mapping[tuple[str, int], Outcome],
    errors: Mapping[tuple[str, int], str],
    n_reused: int,
) -> SweepResult:
    """The tables, in the order of the file whatever the order in which the runs ended."""
    keys, scores, failures, doubts = plan.keys, [], [], []
    for one in runs:
        values = one.combination.values
        first = {key: _cell(values[key]) for key in keys} | {"seed": one.seed}
        if one.key in errors:
            failures.append(first | {"error": errors[one.key]})
        else:
            scores += [first | row for row in done[one.key].scores]
            doubts += [first | {"observer": o, "warning": w} for o, w in done[one.key].warnings]

    def table(rows: list[dict[str, Any]], *columns: str) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=None if rows else [*keys, "seed", *columns])

    return SweepResult(
        keys,
        table(scores, "observer", "r", "rmse", "coverage"),
        table(failures, "error"),
        table(doubts, "observer", "warning"),
        len(runs),
        n_reused,
    )


def _cell(value: Any) -> Any:
    return as_typed(value) if isinstance(value, dict | list | None) else value


def _write(result: SweepResult, folder: Path, draw: bool) -> None:
    for name, table in {"failures": result.failures, "warnings": result.warnings}.items():
        if len(table):
            write_csv(table, folder / f"{name}.csv")
    write_csv(result.results, folder / "results.csv")
    if draw and len(result.results):
        from socialtom.style import save
        from socialtom.views.sweep import sweep_figure

        save(sweep_figure(result.results, result.keys), folder / "sweep.png")


def _warn(result: SweepResult) -> None:
    of_all = f"of {result.n_runs:,} runs"
    if doubted := len(result.warnings.drop_duplicates([*result.keys, "seed"])):
        message = f"There were doubts in {doubted:,} {of_all}: see the table of warnings."
        warnings.warn(message, InferenceWarning, stacklevel=3)
    if failed := len(result.failures):
        message = f"{failed:,} {of_all} failed. The first: {result.failures['error'].iloc[0]}"
        warnings.warn(message, InferenceWarning, stacklevel=3)
