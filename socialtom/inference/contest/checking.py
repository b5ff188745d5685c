"""The contest as `check` holds it: every observer that suits the log, and baselines beside them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from socialtom.errors import InputError
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.conduct import conduct_table
from socialtom.inference.contest.competitors import (
    enter_built_in,
    enter_types,
    object_to_drift,
    with_memory,
)
from socialtom.inference.contest.contest import Contest, Terms
from socialtom.inference.contest.report import Check
from socialtom.inference.default_grids import candidates_for
from socialtom.inference.engines import engine_for
from socialtom.inference.grids.engine import GridEngine
from socialtom.inference.model import AUTO, Model
from socialtom.inference.tracking.engine import room_to_learn
from socialtom.logs.log import Log
from socialtom.theory.support import conflict
from socialtom.theory.utility import BUILT_IN, LINEAR, Utility

FEWEST_HELD_OUT = 10
EFFORT = 0.5


def check_models(
    survey: Survey,
    shared: Model,
    asked: Sequence[Model],
    share: float,
    announce: Callable[[str], None],
    map: Map = map,
) -> Check:
    """`shared` has the settings of all the competitors, and `asked` are those that were named."""
    log, depth = survey.log, _depth(survey.log, shared)
    shared = replace(shared, effort=shared.effort or EFFORT)
    base = replace(shared, utility=LINEAR, observer="nested", depth=1, rates=None, forgetting=False)
    asked = asked or _usual(log, shared)
    is_auto = any(each.utility == AUTO for each in asked)
    asked = [replace(each, effort=base.effort, depth=1) for each in asked if each.utility != AUTO]
    utilities = [each.utility_for(log) for each in (base, *asked)]
    if is_auto:
        utilities += [Utility.load(name) for name in BUILT_IN]
    base.check_same(utilities)
    deep = replace(base, depth=depth)
    if shared.depth is not None:
        deep.require_support(log)
    engines = [engine_for(replace(each, forgetting=False), survey) for each in (base, *asked)]
    read = [name for engine in engines for name in engine.columns(log)]
    plain = GridEngine(base, candidates_for(base, survey))
    room = room_to_learn(plain.candidates, plain.cells)
    terms = Terms(*room, share, True, base.sampling.effort < 1, announce, map)
    contest = Contest(survey, base, terms, read)
    if contest.held.sum() < FEWEST_HELD_OUT:
        raise InputError(
            f"{log.name}: leaves {contest.held.sum()} choices to hold out, and a check needs at "
            f"least {FEWEST_HELD_OUT}."
        )
    linear = _enter_linear(contest)
    if is_auto:
        enter_built_in(contest, linear)
    for model in asked:
        _enter_asked(contest, with_memory(contest, model))
    if shared.types == AUTO or (is_auto and shared.types is None):
        enter_types(contest)
    if survey.ordered:
        contest.enter(replace(contest.model.alike, observer="tracking"), "tracking")
        if log.rules is None:
            object_to_drift(contest, "tracking", contest.entries[linear])
    doubts = _enter_deep(contest, deep)
    return _report(contest, doubts, _record(survey, deep) | {"held_out": share})


def _depth(log: Log, shared: Model) -> int | float | str:
    """With a beta for each actor, depth 1 can mimic any other, so no contest could tell."""
    if shared.depth is not None:
        return shared.sampling.depth
    if log.rules and log.rules.depth != 1:
        return log.rules.depth
    return 2 if replace(shared, utility=LINEAR).beta_for(log) else 1


def _usual(log: Log, shared: Model) -> list[Model]:
    """A run's own utility, tracked too if minds change; for a choice log, the built-in ones."""
    if log.rules is None:
        return [] if shared.given("rho", "theta") else [replace(shared, utility=AUTO)]
    own = replace(shared, utility=shared.utility_for(log), observer="nested", depth=1)
    if log.rules.changes and own.can_track(log):
        return [own, replace(own, observer="tracking")]
    return [own]


def _enter_linear(contest: Contest) -> str:
    """The linear observers of fixed minds. Returns the name of the one that others build on."""
    model = contest.model
    names = ["naive", "nested"] if contest.survey.watched else ["naive"]
    for name in names:
        contest.enter(replace(model.alike, observer=name), name)
    if model == model.alike:
        return names[-1]
    contest.enter(model)
    return model.name


def _enter_asked(contest: Contest, model: Model) -> None:
    """Unless it is one of the linear observers, or is there already."""
    model = replace(model, observer=model.observer or "nested")
    if model.utility == LINEAR and not model.forgetting:
        return
    name, rival = model.name, contest.entries.get(model.name)
    if rival is not None and rival.model.utility == model.utility:
        return
    contest.enter(model, name if rival is None else f"{name} {len(contest.entries) + 1}")


def _enter_deep(contest: Contest, deep: Model) -> list[str]:
    """Where partners also act, and depth combines with the rest. Returns any doubts."""
    survey, (actors, partners) = contest.survey, contest.excerpt.decisions.pairs.T
    if (
        deep.depth == 1
        or conflict(deep.features(survey.log))
        or not np.isin(partners, actors).any()
    ):
        return []
    name, n_read = f"depth_{deep.depth}", len(contest.excerpt.table)
    if n_read < survey.n_decisions:
        return [
            f"The {name} observer was left out: it needs the whole network, and the check reads "
            f"{n_read:,} of these {survey.n_decisions:,} choices."
        ]
    return [f"{name}: {warning}" for warning in contest.enter(deep, name).warnings]


def _report(contest: Contest, doubts: list[str], record: dict[str, Any]) -> Check:
    survey, made, held = contest.survey, contest.excerpt.decisions, contest.held
    best, log = contest.winner(), survey.log
    simplest_first = sorted(contest.entries.items(), key=lambda each: each[1].size)
    labels = {name: _label(name, entry.model) for name, entry in simplest_first}
    entries = {labels[name]: entry for name, entry in simplest_first}
    forecasts = contest.rules.assign(
        **{name: entry.forecasts for name, entry in entries.items()},
        trees=contest.rivals.trees()[held],
    )
    forecasts = forecasts.set_axis(made.position[held]).sort_index()
    events = contest.excerpt.table.select(["event", "actor", "partner"]).to_pandas()
    record |= {
        "utilities": {
            name: entry.model.utility_for(log).as_written()
            for name, entry in entries.items()
            if entry.model != entry.model.alike or entry.model.utility != LINEAR
        },
        "ruled_out": {name: each.objection for name, each in entries.items() if each.objection},
        "which": "the last" if survey.ordered else "a random part of those",
        "choices": survey.n_decisions,
    }
    forecasts = events.join(forecasts, how="inner").reset_index(drop=True)
    conduct = conduct_table(made, contest.entries[best].chances, log.agents, held)
    return Check.of(forecasts, list(entries), labels[best], doubts, record, conduct)


def _label(name: str, model: Model) -> str:
    columns = ", ".join((*model.by, *model.covariate))
    return f"{name} by {columns}" if columns else name


def _record(survey: Survey, model: Model) -> dict[str, Any]:
    candidates = candidates_for(replace(model, depth=1), survey)
    return {
        "beta": candidates.beta or "inferred",
        "prior": "learned" if model.learns_prior else "uniform",
        "reputation": candidates.reputation.model_dump(),
        "grids": {"rho": candidates.rho.grid.tolist(), "theta": candidates.theta.grid.tolist()},
        **model.sampling.model_dump(),
        "damping": model.sampling.damping_for(survey.log),
    }
