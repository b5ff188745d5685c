"""Run a world at every combination of some settings, under several seeds, and measure each run."""

import json
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from socialtom.errors import InferenceWarning, InputError
from socialtom.files.csv_output import write_tables
from socialtom.files.output import locked, output_folder
from socialtom.files.text import how_many
from socialtom.jobs.results import warn_of
from socialtom.jobs.run import observe_run, scored
from socialtom.jobs.simulate import simulate
from socialtom.jobs.sweep_file import Plan, Trial, as_typed, describe, read_plan
from socialtom.jobs.sweep_store import OUTCOMES, Finished, SweepStore, other_release
from socialtom.jobs.workers import MAX_WORKERS, cores, workers_for
from socialtom.progress import counted, say
from socialtom.society.census import Measures, check_measures
from socialtom.studies.networks.outcomes import LAST, outcome_means
from socialtom.worlds.idle import idle_settings
from socialtom.worlds.outcomes import EVERYONE, HEADLINES
from socialtom.worlds.world import World

ON_DISK = 1_000_000  # encounters, past which a run keeps its log in the worker's temporary folder
SUMMARY_ROWS = 30


@dataclass(frozen=True, eq=False, repr=False)
class SweepResult:
    """Each table starts with the varied `keys` and the run's `seed`."""

    keys: list[str]
    results: pd.DataFrame  # then observer, r, rmse, coverage
    outcomes: pd.DataFrame  # then step, measure, group, value
    failures: pd.DataFrame  # then error
    warnings: pd.DataFrame  # then observer, warning
    n_runs: int
    n_reused: int  # found in the folder, and not scored again
    release: str | None = None  # the version of socialtom that ran them, if it is not this one

    def means(self) -> pd.DataFrame:
        """Each observer's mean scores in each combination, and the number of `runs` behind them."""
        groups = self.results.groupby([*self.keys, "observer"], sort=False, dropna=False)
        means = groups.mean(numeric_only=True).drop(columns="seed")
        return means.assign(runs=groups.size()).reset_index()

    def outcome_means(self, last: float = LAST) -> pd.DataFrame:
        """Each outcome in the `last` share of a run: its `mean` over seeds, `low` and `high`."""
        return outcome_means(self.outcomes, last)

    def summary(self) -> str:
        """How many runs there were, their mean scores, and what the societies came to."""
        failed = len(self.failures)
        lines = [
            f"{how_many(self.n_runs, 'run')}: "
            f"{self.n_runs - self.n_reused - failed:,} done now, {self.n_reused:,} done before, "
            f"{failed:,} failed."
        ]
        if self.release:
            lines.append(f"They are the results of socialtom {self.release}, as it left them.")
        if len(self.results):
            means = self.means()
            figures = dict.fromkeys(means.columns[len(self.keys) + 1 : -1], "{:.3f}".format)
            lines += ["", means.to_string(index=False, formatters=figures, max_rows=SUMMARY_ROWS)]
        means = outcome_means(self.outcomes[self.outcomes["group"] == EVERYONE])
        if len(means := means[means["measure"].isin(HEADLINES)]):
            spans = " (95% interval over seeds)" if means["low"].notna().any() else ""
            lines += ["", f"Everyone, in the last quarter of a run{spans}:"]
            lines += [_by_measure(means, self.keys).to_string(index=False, max_rows=SUMMARY_ROWS)]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<SweepResult of {self.n_runs:,} runs, of which {len(self.failures):,} failed>"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"


def _by_measure(means: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for row in means.to_dict("records"):
        values = {key: row[key] for key in keys}
        cell = f"{row['mean']:z.2f}"
        if row["runs"] > 1:
            cell += f" ({row['low']:z.2f} to {row['high']:z.2f})"
        rows.setdefault(tuple(values.values()), values)[row["measure"]] = cell
    return pd.DataFrame(rows.values()).fillna("")


def sweep(
    path: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    person: type | None = None,
    measures: Measures | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    draw: bool = True,
    overwrite: bool = False,
    progress: bool = False,
) -> SweepResult:
    """Run a world at every combination of some settings, with its outcomes and observers' scores.

    Parameters
    ----------
    path
        A sweep file, or a dict of the same shape.
    out
        The folder where each run is saved as it ends. Those already there are not run again.
        A sweep that another release finished is only read, and one that it began is refused.
    person
        A subclass of `Person` for the agents. Since it may have changed, no saved run is reused.
    measures
        Outcomes of your own, as for `simulate`. With these too, no saved run is reused.
    workers, scheduler
        The number of local processes, by default one for each core, or the address of a Dask
        cluster. The results are the same.
    draw
        Write the plots.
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
    plan = read_plan(path, person=person, measures=check_measures(measures))
    if out is None:
        result = _complete(plan, None, workers, scheduler, draw, progress)
    elif not overwrite and (release := other_release(Path(out), plan)):
        done = SweepStore(Path(out), plan, release=release).finished()
        result = replace(_gather(plan, done, {}, len(done)), release=release)
    else:
        with locked(Path(out)):
            store = SweepStore(Path(out), plan, overwrite)
            result = _complete(plan, store, workers, scheduler, draw, progress)
    warn_of(_doubts(result))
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
    runs, found = plan.trials, store.saved() if store else {}
    done = {trial: saved for trial, saved in found.items() if saved.outcomes is not None}
    for damaged in store.damaged if store else ():
        say(f"{damaged}: is damaged, and will be run again.", progress)
    # The longest go first, so that no worker is left alone with one at the end.
    missing = sorted((one for one in runs if one not in done), key=lambda one: -one[0].encounters)
    errors = {}
    if workers is None:
        workers = 1 if scheduler is not None else max(1, min(cores(), len(missing), MAX_WORKERS))
    with workers_for(workers, scheduler) as working, store.writing() if store else nullcontext():
        say(f"{len(missing):,} of {len(runs):,} runs to do", progress)
        ended = working.each(_perform, ((trial, found.get(trial)) for trial in missing))
        ticks = counted(missing, "sweeping", "run", progress and bool(missing))
        for _, ((trial, _), future) in zip(ticks, ended, strict=True):
            if (error := future.exception()) is not None:
                errors[trial] = _failure(trial, error, progress)
                continue
            done[trial] = future.result()
            if store:
                store.save(*trial, done[trial])
        result = _gather(plan, done, errors, len(found.keys() - errors.keys()))
        if store:
            with output_folder(store.folder, replaces=()) as scratch:
                _write(result, scratch, draw)
    return result


def _perform(task: tuple[Trial, Finished | None]) -> Finished:
    """What a worker does. It reads no file, and leaves none."""
    (combination, seed), earlier = task  # a run that was scored before lacks only its outcomes
    large = combination.encounters > ON_DISK
    with (
        TemporaryDirectory(prefix="socialtom-") if large else nullcontext() as folder,
        threadpool_limits(1),  # or the order of a sum could depend on the number of workers
        warnings.catch_warnings(action="ignore", category=InferenceWarning),
    ):
        world = json.loads(combination.world) | {"outcomes": combination.outcomes.model_dump()}
        given, observers = {"seed": seed, **combination.python}, combination.observers
        result, scores, doubts = simulate(world, folder, **given), [], []
        played = cast(World, result.world)
        if observers and not earlier:  # as `run` does, but no score needs its social relations
            found = {name: observe_run(name, result.log, played, map) for name in observers}
            scores = scored(result, played, found).scores.to_dict("records")
            doubts = [(name, text) for name, each in found.items() for text in each.warnings]
    outcomes = pa.table(dict(result.outcomes.items()), schema=OUTCOMES)
    if earlier:
        return earlier._replace(outcomes=outcomes)
    idle = idle_settings(played)
    return Finished(scores, doubts + [("", text) for text in idle], outcomes)


def _failure(trial: Trial, error: BaseException, show: bool) -> str:
    """The cause of a run's failure, which is told at once if `show`."""
    combination, seed = trial
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if show:
        tqdm.write(f"Failed: {describe(combination.values | {'seed': seed})}: {cause}", sys.stderr)
    return cause


def _gather(
    plan: Plan, done: Mapping[Trial, Finished], errors: Mapping[Trial, str], n_reused: int
) -> SweepResult:
    """The tables, in the order of the file whatever the order in which the runs ended."""
    keys, runs = plan.keys, plan.trials
    scores, failures, doubts, measured = [], [], [], []
    for trial in runs:
        combination, seed = trial
        first = {key: _cell(combination.values[key]) for key in keys} | {"seed": seed}
        if trial in errors:
            failures.append(first | {"error": errors[trial]})
        else:
            scores += [first | row for row in done[trial].scores]
            doubts += [first | {"observer": o, "warning": w} for o, w in done[trial].warnings]
            measured.append(first)

    def table(rows: list[dict[str, Any]], *columns: str) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=None if rows else [*keys, "seed", *columns])

    parts: list[Any] = [done[trial].outcomes for trial in runs if trial in done]
    of_run = np.repeat(np.arange(len(parts)), np.array([len(part) for part in parts], int))
    outcomes = pa.concat_tables(parts or [OUTCOMES.empty_table()]).to_pandas()
    return SweepResult(
        keys,
        table(scores, "observer", "r", "rmse", "coverage"),
        table(measured).take(of_run).reset_index(drop=True).join(outcomes),
        table(failures, "error"),
        table(doubts, "observer", "warning"),
        len(runs),
        n_reused,
    )


def _cell(value: Any) -> Any:
    return as_typed(value) if isinstance(value, dict | list | None) else value


def _write(result: SweepResult, folder: Path, draw: bool) -> None:
    troubles = {"failures": result.failures, "warnings": result.warnings}
    write_tables(folder, **{name: table for name, table in troubles.items() if len(table)})
    means = result.outcome_means()
    write_tables(folder, results=result.results, outcomes=result.outcomes, outcome_means=means)
    if draw and len(result.outcomes):
        from socialtom.style import save
        from socialtom.views.outcomes import outcomes_figure, phases_figure
        from socialtom.views.sweep import sweep_figure

        figures = {"outcomes": outcomes_figure(result), "phases": phases_figure(result)}
        if len(result.results):
            figures["sweep"] = sweep_figure(result.results, result.keys)
        for name, figure in figures.items():
            if figure is not None:
                save(figure, folder / f"{name}.png")


def _doubts(result: SweepResult) -> Iterator[str]:
    of_all = f"of {result.n_runs:,} runs"
    if doubted := len(result.warnings.drop_duplicates([*result.keys, "seed"])):
        yield f"There were doubts in {doubted:,} {of_all}: see the table of warnings."
    if failed := len(result.failures):
        yield f"{failed:,} {of_all} failed. The first: {result.failures['error'].iloc[0]}"
