"""Check the model against a log: which observer predicts held-out choices, and does any fit?"""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from pydantic import Field

import socialtom
from socialtom.baselines.rivals import Rivals
from socialtom.errors import InputError
from socialtom.files import settings
from socialtom.files.output import CHECK_FILES
from socialtom.files.tables import ColumnMapping, write_csv
from socialtom.inference.blocks import Survey
from socialtom.inference.deep.observer import DeepObserver, Sampling
from socialtom.inference.forecasts import Split, forecast
from socialtom.inference.tracking.observer import TrackingObserver
from socialtom.jobs.engine import spread
from socialtom.jobs.infer import LogLike, read_source
from socialtom.jobs.observers import Assumptions, inverse_planner
from socialtom.jobs.progress import say
from socialtom.jobs.results import results_folder, warn_of
from socialtom.logs.game_file import GameLike
from socialtom.logs.log import Log
from socialtom.studies.fit import Check
from socialtom.theory.rules import GridLike

FEWEST_HELD_OUT = 10


class _Holding(settings.Settings):
    held_out: float = Field(ge=0.05, le=0.9)


def check(
    source: LogLike,
    out: str | Path | None = None,
    *,
    held_out: float = 0.3,
    beta: float | str | None = None,
    rho: GridLike | None = None,
    theta: GridLike | None = None,
    prior: str | None = None,
    reputation: Mapping[str, Any] | None = None,
    depth: int | float | str | None = None,
    damping: float | None = None,
    effort: float | None = None,
    seed: int | None = None,
    columns: ColumnMapping | None = None,
    game: GameLike | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Check:
    """Score the observers on the last `held_out` share of each actor's choices; warn if none fits.

    The naive and the tracking observer always compete, and the nested one if anyone was watched.
    Where partners also act, so does one of this `depth`: by default a deep run's own, or 2 if
    beta is known. The other arguments are those of `infer`. A long log is checked on a random
    sample of its actors.
    """
    held_out = settings.check(_Holding, {"held_out": held_out}, "check").held_out
    deep = {"depth": 1 if depth is None else depth, "damping": damping, "effort": effort or 0.5}
    sampling = settings.check(Sampling, deep | {"seed": seed or 0}, "check")
    assumed = Assumptions(beta, rho, theta, prior, reputation, depth=1)
    log, _ = read_source(source, columns, game)
    if depth is None:
        sampling = sampling.replace(depth=_usual_depth(log, assumed))
    with results_folder(out, overwrite, CHECK_FILES) as folder:
        result = _compete(Survey.of(log), assumed, sampling, held_out, progress)
        if folder is not None:
            _write(result, folder)
    warn_of(result.warnings)
    return result


def _usual_depth(log: Log, assumed: Assumptions) -> int | str:
    """With a beta for each actor, depth 1 can mimic any other, so no contest could tell."""
    if log.rules and log.rules.depth != 1:
        return log.rules.depth
    return 2 if assumed.beta_for(log) else 1


def _compete(
    survey: Survey, assumed: Assumptions, sampling: Sampling, held_out: float, progress: bool
) -> Check:
    log, names = survey.log, ["naive", *["nested"] * survey.watched, "tracking"]
    observers = {name: inverse_planner(name, survey, assumed) for name in names}
    tracking = cast(TrackingObserver, observers["tracking"])
    tracking.admit(survey)
    table = tracking.sample(survey)
    split = Split.of(log, table, tracking.candidates.grids, held_out)
    if (n_held := split.held.sum()) < FEWEST_HELD_OUT:
        raise InputError(
            f"{log.name}: leaves {n_held} choices to hold out, and a check needs at least "
            f"{FEWEST_HELD_OUT}. An actor's first choice is never held out."
        )
    found, doubts = {}, []
    for name, observer in observers.items():
        say(f"forecasting: {name}", progress)
        found[name] = forecast(observer, split)
    actors, partners = split.decisions.pairs.T
    if sampling.depth != 1 and not log.episodes and np.isin(partners, actors).any():
        name = f"depth_{sampling.depth}"
        if len(table) < survey.n_decisions:
            doubts.append(
                f"The {name} observer was left out: it needs the whole network, and the check "
                f"reads {len(table):,} of these {survey.n_decisions:,} choices."
            )
        else:
            say(f"forecasting: {name}", progress)
            alike = replace(assumed, rho=tracking.candidates.rho.grid, **sampling.model_dump())
            deep = inverse_planner("nested", survey, alike)
            with spread(None, None) as map_:
                found[name], unmixed = cast(DeepObserver, deep).forecast(
                    survey, split.n_known, map_
                )
            doubts += [f"{name}: {doubt}" for doubt in unmixed]
    rivals, names = Rivals(split.decisions), list(found)
    found |= {"trees": rivals.trees(~split.held), **rivals.rules()}
    rows = pd.DataFrame(found, split.decisions.position)[split.held].sort_index()
    events = table.select(["event", "actor", "partner"]).to_pandas()
    record = _record(log, tracking, sampling) | {
        "held_out": held_out,
        "choices": survey.n_decisions,
    }
    return Check.of(events.join(rows, how="inner").reset_index(drop=True), names, doubts, record)


def _record(log: Log, observer: TrackingObserver, sampling: Sampling) -> dict[str, Any]:
    candidates = observer.candidates
    return {
        "beta": candidates.beta or "inferred",
        "prior": "learned" if observer.learns_prior else "uniform",
        "reputation": candidates.reputation.model_dump(),
        "grids": {"rho": candidates.rho.grid.tolist(), "theta": candidates.theta.grid.tolist()},
        **sampling.model_dump(),
        "damping": sampling.damping_for(log),
    }


def _write(result: Check, folder: Path) -> None:
    write_csv(result.scores, folder / "checks.csv")
    write_csv(result.misfits, folder / "misfits.csv")
    write_csv(result.forecasts, folder / "forecasts.csv")
    verdict = {"best": result.best, "fits": result.fits, "warnings": result.warnings}
    record = {"socialtom": socialtom.__version__, **verdict, **result.settings}
    (folder / "check.json").write_text(json.dumps(record, indent=1), encoding="utf-8")
