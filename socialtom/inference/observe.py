"""From a log and a model to an inference: choose, fit, and say what had no effect."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from socialtom.errors import InputError
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.contest.selection import Selection, select
from socialtom.inference.engines import engine_for, observe_by
from socialtom.inference.limits import limits_of_habits
from socialtom.inference.model import DEEP_OBSERVERS, Model
from socialtom.inference.objections import to_lapses
from socialtom.inference.result import Inference, Observer
from socialtom.logs.log import Log

_MINDS_CHANGE = (
    "Minds change in this world, and this observer takes them to be fixed: it blends each rho's "
    "past with its present."
)


def observe(
    log: Log, model: Model, train_cues: Callable[[Model, Log], Observer], map: Map = map
) -> Inference:
    """`train_cues` makes the cue observer, which must simulate to learn."""

    def read(chosen: Selection) -> Inference:
        to_read = chosen.to_read(log)
        if chosen.model.observer == "cues":
            return train_cues(chosen.model, to_read).observe(to_read, map)
        survey = Survey.of(all_seeing(to_read) if model.observer == "full_knowledge" else to_read)
        return engine_for(chosen.model, survey).read(survey, map)

    found = read(chosen := select(log, model))
    # The contest saw only a short fit to a part of the log.
    if chosen.comparison is not None and log.rules is None and (why := _hides_conduct(found)):
        why = f"under {chosen.model.name} on the whole log, {why}"
        found = read(chosen := select(log, model, why))
    found = replace(chosen.told(found), model=chosen.model)
    return _with_doubts(found, log, model, _idle_settings(model, chosen.model, found))


def as_twin(name: str, found: Iterable[Inference]) -> Inference | None:
    """The naive or the nested observer's result, if one of those `found` is the same posterior.

    The two differ only in theta, which plays no part where nobody is watched.
    """
    for each in found:
        is_twin = {name, each.observer} == {*DEEP_OBSERVERS} and not each.settings["watched"]
        if is_twin and each.model is not None and each.comparison is None:
            model = replace(each.model, observer=name)
            return replace(each, observer=name, model=model, again=partial(observe_by, model))
    return None


def _hides_conduct(found: Inference) -> str | None:
    fit = found.fitted
    return to_lapses(fit.draws()) if fit is not None and "lapse" in fit.free else None


def observe_with(observer: Observer, log: Log, model: Model, map: Map = map) -> Inference:
    """The same for an observer that is already set up, and so has no use for a `model`."""
    idle = dict.fromkeys(model.given(), "this observer is already set up")
    return _with_doubts(observer.observe(log, map), log, Model(), idle)


def _with_doubts(found: Inference, log: Log, model: Model, idle: dict[str, str]) -> Inference:
    warnings = [*found.warnings, *(f"--{key} has no effect: {why}." for key, why in idle.items())]
    if log.rules is not None and log.rules.changes and "rates" not in found.settings:
        can_track = log.rules.utility is not None and replace(model, rates=None).can_track(log)
        warnings.append(_MINDS_CHANGE + (" Try --observer tracking." if can_track else ""))
    notes = [*found.notes, *log.notes]
    if unused := [name for name in log.unused if name not in found.settings.get("columns", ())]:
        notes.append(f"Columns that the model does not read: {', '.join(unused)}.")
    limits = *log.limits, *limits_of_habits(found.edges, log), *found.limits
    return replace(found, warnings=tuple(warnings), limits=limits, notes=tuple(notes))


def _idle_settings(given: Model, settled: Model, found: Inference) -> dict[str, str]:
    """Each setting that was given and made no difference, with the reason."""
    name, watched = found.observer, found.settings["watched"]
    reasons: dict[str, str] = {}
    if name not in DEEP_OBSERVERS or settled.depth == 1:
        reasons["damping"] = "it weighs the levels of regard above depth 1"
    if not given.has_effects:
        reasons["same"] = "it is about the conditions of --by"
    if not given.by:
        reasons["baseline"] = "it is about the conditions of --by"
    if "chains" not in found.settings:
        reasons |= dict.fromkeys(("effort", "seed"), "this result needed no sampling")
    if not len(found.rho):
        reasons |= dict.fromkeys(("rho", "theta", "reputation"), "the utility has no free rho")
    if name == "naive" or not watched:
        why = "the naive observer takes theta to be 0" if watched else "no choice was witnessed"
        reasons |= dict.fromkeys(("theta", "reputation"), why)
    if name == "cues":
        unused = ["prior", "by", "covariate", "types", "utility"]
        if found.log.rules:
            unused += ["beta", "theta", "reputation"]
        reasons |= dict.fromkeys(unused, "the cues have no model of a mind")
    return {key: why for key, why in reasons.items() if key in given.given()}


def all_seeing(log: Log) -> Log:
    """The same log, with its errands valued as if the actor knew what is where."""
    errands = {
        name: episode.omniscient()
        for name, episode in log.episodes.items()
        if hasattr(episode, "omniscient")
    }
    if not errands:
        raise InputError(f"{log.name}: has no errands, so its actors already know everything.")
    return replace(log, episodes={**log.episodes, **errands})
