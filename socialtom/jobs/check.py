"""Check the model against a log: which observer predicts held-out choices, and does any fit?"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from pydantic import Field

import socialtom
from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.files import settings
from socialtom.files.csv_output import write_csv
from socialtom.files.output import CHECK_FILES
from socialtom.files.tables import ColumnMapping
from socialtom.inference.blocks import Survey
from socialtom.inference.conduct import conduct_table
from socialtom.inference.contest.report import Check
from socialtom.inference.contest.rivals import Rivals
from socialtom.inference.deep.observer import DeepObserver, Sampling
from socialtom.inference.exact import ExactObserver
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.forecasts import drawn_minds, in_turn, last_choices, reweighted
from socialtom.inference.general.choices import Chances
from socialtom.inference.general.objections import lacks_spite, to_lack_of_spite, to_lapses
from socialtom.inference.general.observer import UtilityObserver
from socialtom.inference.tracking.observer import TrackingObserver
from socialtom.inference.unread import Ignored, without_unread
from socialtom.jobs.assumptions import AUTO, Assumptions, listed
from socialtom.jobs.candidates import built_in_for, with_lapses
from socialtom.jobs.engine import spread
from socialtom.jobs.infer import LogLike, read_source
from socialtom.jobs.observers import inverse_planner, of_any_utility
from socialtom.jobs.progress import say
from socialtom.jobs.results import results_folder, warn_of
from socialtom.logs.game_file import GameLike
from socialtom.logs.log import Log
from socialtom.theory.rules import GridLike
from socialtom.theory.utility import BUILT_IN, LINEAR, Utility, UtilityLike

FEWEST_HELD_OUT = 10


class _Holding(settings.Settings):
    held_out: float = Field(ge=0.05, le=0.9)


def check(
    source: LogLike,
    out: str | Path | None = None,
    *,
    utility: UtilityLike | Sequence[UtilityLike] | None = None,
    by: str | Sequence[str] = (),
    same: str | Sequence[str] = (),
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
    draw: bool = True,
    overwrite: bool = False,
    progress: bool = False,
) -> Check:
    """Find which model best predicts held-out choices, and whether any fits.

    The naive observer always competes, the nested one if anyone was watched, and the tracking one
    if the log has an order. A long log is checked on a random sample of its actors.

    Parameters
    ----------
    source, out
        As for `infer`.
    utility
        One utility or several, to compete too. By default a run's own does or, for a choice log,
        those that "auto" tries.
    held_out
        The share of each actor's choices to predict: the last or, with no order, a random part.
    depth
        Where partners also act, an observer of this depth competes: by default a deep run's own,
        or 2 if beta is known.
    by, same, beta, rho, theta, ...
        As for `infer`.

    Returns
    -------
    Check

    Example
    -------
    >>> import socialtom as st
    >>> st.check(st.simulate("factions", agents=12, steps=10), depth=1).scores.shape
    (5, 5)
    """
    held_out = settings.check(_Holding, {"held_out": held_out}, "check").held_out
    deep = {"depth": 1 if depth is None else depth, "damping": damping, "seed": seed or 0}
    sampling = settings.check(
        Sampling, deep | {"effort": 0.5 if effort is None else effort}, "check"
    )
    assumed = Assumptions(
        beta, rho, theta, prior, reputation, None, 1, None, sampling.effort, seed, LINEAR
    )
    asked = [each if each == AUTO else Utility.load(each) for each in listed(utility)]
    log = without_unread(read_source(source, columns, game)[0])
    log.refuse_several("check")
    if depth is None:
        sampling = sampling.replace(depth=_usual_depth(log, assumed))
    with results_folder(out, overwrite, CHECK_FILES) as folder:
        survey = Survey.of(log)
        others = _of_utilities(survey, replace(assumed, by=listed(by), same=listed(same)), asked)
        result = _compete(survey, assumed, others, sampling, held_out, progress)
        if folder is not None:
            _write(result, folder, draw)
    warn_of(result.warnings)
    return result


def _usual_depth(log: Log, assumed: Assumptions) -> int | str:
    """With a beta for each actor, depth 1 can mimic any other, so no contest could tell."""
    if log.rules and log.rules.depth != 1:
        return log.rules.depth
    return 2 if assumed.beta_for(log) else 1


def _of_utilities(
    survey: Survey, assumed: Assumptions, asked: Sequence[Utility | str]
) -> dict[str, UtilityObserver]:
    """An observer for each utility that those on grids do not stand for."""
    log, utilities = survey.log, [LINEAR]
    usual = [] if assumed.given("rho", "theta") else [AUTO]
    for each in asked or (usual if log.rules is None else [Assumptions().utility_for(log)]):
        if isinstance(each, Utility):
            utilities.append(each)
        else:
            plain = [utility for utility, obstacle in built_in_for(log) if not obstacle]
            utilities += [*plain, *map(with_lapses, plain)]
    assumed.check_same(utilities)
    observers: dict[str, UtilityObserver] = {}
    for utility in utilities:
        given = replace(assumed, utility=utility)
        if assumed.by or not (utility.name == LINEAR.name and given.on_grids(log)):
            name = utility.name + f" by {', '.join(assumed.by)}" * bool(assumed.by)
            if name in observers and utility.name not in BUILT_IN:
                name = f"{name} {len(observers) + 1}"
            observers[name] = of_any_utility("nested", survey, given)
    return observers


def _compete(
    survey: Survey,
    assumed: Assumptions,
    others: Mapping[str, UtilityObserver],
    sampling: Sampling,
    held_out: float,
    progress: bool,
) -> Check:
    log, names = survey.log, ["naive", *["nested"] * survey.watched, *["tracking"] * survey.ordered]
    linear = {name: cast(ExactObserver, inverse_planner(name, survey, assumed)) for name in names}
    tracking = cast(TrackingObserver, inverse_planner("tracking", survey, assumed))
    tracking.admit(survey)
    columns = [name for each in others.values() for name in each.columns(log)]
    source = replace(survey, log=Ignored().beside(log)) if survey.ordered else survey
    table = rows_of(source, columns, *tracking.room)
    excerpt = Excerpt.of(log, table, tracking.candidates.grids)
    held = last_choices(excerpt.decisions, held_out)
    if held.sum() < FEWEST_HELD_OUT:
        raise InputError(
            f"{log.name}: leaves {held.sum()} choices to hold out, and a check needs at least "
            f"{FEWEST_HELD_OUT}. An actor's first choice is never held out."
        )
    excerpt, made = excerpt.holding_out(held), excerpt.decisions
    found, chances, doubts = {}, {}, []
    for name, observer in linear.items():
        say(f"forecasting: {name}", progress)
        found[name] = in_turn(observer, excerpt)
    actors, partners = made.pairs.T
    if sampling.depth != 1 and not log.episodes and np.isin(partners, actors).any():
        name = f"depth_{sampling.depth}"
        if len(table) < survey.n_decisions:
            doubts.append(
                f"The {name} observer was left out: it needs the whole network, and the check "
                f"reads {len(table):,} of these {survey.n_decisions:,} choices."
            )
        else:
            say(f"forecasting: {name}", progress)
            deep = cast(
                DeepObserver,
                inverse_planner("nested", survey, replace(assumed, **sampling.model_dump())),
            )
            in_order = replace(survey, log=replace(source.log, read=lambda: [table]))
            with spread(None, None) as map_:
                found[name], unmixed = deep.forecast(
                    in_order, np.bincount(made.owner[made.pair[~held]]), map_
                )
            doubts += [f"{name}: {doubt}" for doubt in unmixed]
    for name, other in others.items():
        say(f"forecasting: {name}", progress)
        chances[name] = drawn_minds(other, excerpt, brief=sampling.effort < 1)
        found[name] = reweighted(*chances[name])
    sizes = {"naive": 0, "nested": 1, "tracking": survey.watched + 3}  # free parameters besides rho
    sizes |= {name: len(set(model.free) - {"rho", "beta"}) for name, (model, _) in chances.items()}
    rivals, names = Rivals(made), sorted(found, key=lambda name: sizes.get(name, sizes["tracking"]))
    ruled_out = _ruled_out(survey, linear.get("nested", linear["naive"]), chances)
    found |= {"trees": rivals.trees(~held), **rivals.rules(survey.ordered)}
    rows = pd.DataFrame(found, made.position)[held].sort_index()
    events = table.select(["event", "actor", "partner"]).to_pandas()
    record = _record(log, tracking, sampling) | {
        "utilities": {name: each.utility.as_written() for name, each in others.items()},
        "ruled_out": ruled_out,
        "held_out": held_out,
        "which": "the last" if survey.ordered else "a random part of those",
        "choices": survey.n_decisions,
    }
    forecasts = events.join(rows, how="inner").reset_index(drop=True)
    result = Check.of(forecasts, names, doubts, record, ruled_out)
    if result.best not in chances and result.best not in linear:
        return result
    model, minds = chances.get(result.best) or drawn_minds(linear[result.best], excerpt, brief=True)
    return replace(result, fit=conduct_table(made, model.on_average(minds), log.agents, held))


def _ruled_out(
    survey: Survey, linear: ExactObserver, fits: Mapping[str, tuple[Chances, Floats]]
) -> dict[str, str]:
    """The utilities that `infer` would not take for a choice log, and why."""
    if survey.log.rules is not None:
        return {}
    spite, objections = cache(lambda: to_lack_of_spite(linear.read(survey))), {}
    for name, (chances, minds) in fits.items():
        objections[name] = (spite() if lacks_spite(chances.utility) else None) or to_lapses(
            chances, minds
        )
    return {name: why for name, why in objections.items() if why}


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


def _write(result: Check, folder: Path, draw: bool) -> None:
    write_csv(result.scores, folder / "checks.csv")
    write_csv(result.misfits, folder / "misfits.csv")
    write_csv(result.forecasts, folder / "forecasts.csv")
    verdict = {"best": result.best, "fits": result.fits, "warnings": result.warnings}
    record = {"socialtom": socialtom.__version__, **verdict, **result.settings}
    (folder / "check.json").write_text(json.dumps(record, indent=1), encoding="utf-8")
    if draw and result.fit is not None and len(result.fit):
        from socialtom import style
        from socialtom.views import plot_fit

        style.save(
            plot_fit(result.fit, title=f"{result.best}, on held-out choices"), folder / "check.png"
        )
