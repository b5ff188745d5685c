"""Which model reads a log, and what it leaves out that the choices show.

`--utility auto` takes the simplest model that held-out choices support. Whichever model reads a
choice log, it is also tested against the columns and the history that it does not read.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from socialtom.errors import InputError
from socialtom.inference.blocks import BLOCK_CELLS, Survey
from socialtom.inference.conduct import conduct_table
from socialtom.inference.contest.competitors import (
    enter_built_in,
    enter_drift,
    enter_types,
    with_memory,
)
from socialtom.inference.contest.contest import Contest, Terms
from socialtom.inference.contest.omissions import notes_on, omissions, sentences_on
from socialtom.inference.contest.report import causes_of, misfits_of
from socialtom.inference.contest.types import TypeCounter
from socialtom.inference.engines import engine_for
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.general.engine import columns_read
from socialtom.inference.grids.engine import GridEngine
from socialtom.inference.limits import stray_payoffs
from socialtom.inference.model import AUTO, DEEP_OBSERVERS, Model
from socialtom.inference.result import Inference
from socialtom.inference.unread import Ignored, without_unread
from socialtom.logs.log import SEEN, Log
from socialtom.theory.recalled import RECEIVED
from socialtom.theory.utility import BUILT_IN, Utility

# Past this, a contest is on a sample of actors. People differ in which utility suits them, so a
# sample of under a few hundred can favour the wrong one.
MOST_CHOICES = 15_000
FEWEST_CHOICES = 40  # to hold some out
GROSS = 0.01  # no model fits if a rule of thumb surely gains this much per choice


@dataclass(frozen=True)
class Selection:
    """A model that is settled, with the reasons for taking it."""

    model: Model
    notes: tuple[str, ...] = ()
    misfit: tuple[str, ...] = ()
    comparison: pd.DataFrame | None = None
    fit: pd.DataFrame | None = None
    record: dict[str, Any] = field(default_factory=dict)
    ignored: Ignored = field(default_factory=Ignored)

    def to_read(self, log: Log) -> Log:
        """The log as the observer must get it, for its verdicts to allow for what is ignored."""
        return self.ignored.beside(log) if self.ignored else without_unread(log)

    def doubts(self, edges: pd.DataFrame | None = None) -> tuple[str, ...]:
        return *sentences_on(self.ignored, edges), *self.misfit

    def told(self, inference: Inference) -> Inference:
        """The inference of that observer, with those reasons."""
        record = dict(self.record)
        if self.ignored.found:
            record["ignored_columns"] = dict(self.ignored.found)
        if self.ignored.answering:
            record["answers_in_kind"] = True
        return replace(
            inference,
            notes=(*self.notes, *inference.notes, *notes_on(self.ignored, inference.edges)),
            misfit=(*self.doubts(inference.edges), *inference.misfit),
            comparison=self.comparison,
            fit=self.fit if inference.fit is None else inference.fit,
            settings={**inference.settings, **record},
        )


def select(log: Log, given: Model, against_lapses: str | None = None) -> Selection:
    """What to infer with: as given, but for a utility or a number of types that is "auto".

    With a reason `against_lapses`, "auto" takes no model that has them.
    """
    chosen = _with_utility(log, given, against_lapses)
    if chosen.model.types != AUTO or chosen.model.observer == "cues":
        return chosen
    survey = Survey.of(without_unread(log))
    if not survey.n_decisions:
        return chosen
    n_types, why, record = TypeCounter(survey, chosen.model, MOST_CHOICES).count()
    return replace(
        chosen,
        model=replace(chosen.model, types=n_types),
        notes=(*chosen.notes, why),
        record={**chosen.record, "auto_types": record},
    )


def _with_utility(log: Log, given: Model, against_lapses: str | None) -> Selection:
    log, auto = without_unread(log), given.chooses_utility(log)
    model = given.settled(log)
    model.require_support(log)
    if model.same:
        model.check_same([*map(Utility.load, BUILT_IN)] if auto else [model.utility_for(log)])
    if log.rules is not None and not (auto or model.infers_memory):
        return Selection(model)
    survey, columns = Survey.of(log), _unread_columns(log, model)
    if model.infers_memory:
        fixed = replace(model, observer="nested", depth=1, rates=None)
        remembered = with_memory(_contest(survey, fixed, columns), fixed)
        model = replace(model, reputation=remembered.reputation)
    chosen, contest = Selection(model), None
    if model.observer in DEEP_OBSERVERS and model.depth == 1:
        if survey.n_decisions < FEWEST_CHOICES:
            if auto:
                why = f"under {FEWEST_CHOICES} choices are too few to choose by"
                why = f"Took the linear utility: {why}."
                chosen = replace(chosen, notes=(why,), record={"auto": {"taken": "linear"}})
        elif auto:
            contest = _contest(survey, model, columns)
            contest.against_lapses = against_lapses
            contest.enter(model, "linear")
            enter_built_in(contest, "linear")
            if given.observer is None and log.timed and model == model.alike:
                enter_drift(contest)
            if model.types is None:
                enter_types(contest)
            chosen = _winner(contest, survey)
        elif log.rules is None and (columns or survey.ordered):
            engine_for(model, survey).admit(survey)
            with suppress(InputError):  # a sample may lack a level. The whole fit raises the rest.
                alone = _contest(survey, model, columns)
                alone.enter(model)
                contest = alone
    if log.rules is not None or not survey.n_decisions:
        return chosen
    ignored = _ignored(survey, columns, contest, chosen.record.get("auto", {}).get("taken"))
    return replace(chosen, misfit=(*chosen.misfit, *stray_payoffs(log)), ignored=ignored)


def _unread_columns(log: Log, model: Model) -> list[str]:
    read = [] if model.observer == "cues" else columns_read(model.utility_for(log), model, log)
    return [name for name in log.extras if name not in (*read, SEEN) and name.lower() != "option"]


def _contest(survey: Survey, model: Model, others: list[str]) -> Contest:
    engine = engine_for(replace(model, forgetting=False), survey)
    most_pairs = 4 * BLOCK_CELLS / GridEngine(model, engine.candidates).cells
    terms = Terms(MOST_CHOICES, most_pairs, seed=0)
    return Contest(survey, model, terms, engine.columns(survey.log), others)


def _winner(contest: Contest, survey: Survey) -> Selection:
    name, made = contest.winner(), contest.excerpt.decisions
    comparison, taken = contest.comparison(name), contest.entries[name]
    gain, gain_se = comparison.loc[comparison["taken"], ["gain", "gain_se"]].to_numpy(float)[0]
    held = f"{len(taken.forecasts):,} held-out choices of {len(made.actors):,} actors"
    barred = [
        f'"{other}" forecast better, but was ruled out: {each.objection}.'
        for other, each in contest.entries.items()
        if each.objection and each.beats(taken)
    ]
    others = "no other model that was allowed" if barred else "no other model"
    if name != "linear":
        why = (
            f'Took the model "{name}": on {held}, it beat the linear utility by {gain:.3f} ± '
            f"{gain_se:.3f} in log likelihood per choice, and {others} clearly beat it."
        )
    elif len(contest.entries) > 1:
        why = f"Took the linear utility: on {held}, {others} clearly beat it."
    else:
        why = "Took the linear utility: no other model applies to this log and these settings."
    record = {"taken": name, "gain": gain, "gain_se": gain_se, "held_out": len(taken.forecasts)}
    record["actors"] = len(made.actors)
    drifts = taken.model.observer == "tracking"
    fit = None if drifts else conduct_table(made, taken.chances, survey.log.agents)
    misfit = _misfit(contest, name)
    return Selection(taken.model, (why, *barred), misfit, comparison, fit, {"auto": record})


def _convincing_rules(contest: Contest, name: str) -> pd.DataFrame:
    """The rules of thumb that would convincingly improve a model."""
    misfits = misfits_of(contest.rules.assign(**{name: contest.entries[name].forecasts}), [name])
    return misfits[misfits["convincing"]]


def _misfit(contest: Contest, name: str) -> tuple[str, ...]:
    lead = contest.entries[name].forecasts - contest.rules["chance"]
    if lead.mean() <= 2 * lead.sem():
        return ("No model predicts these choices clearly better than chance.",)
    misfits = _convincing_rules(contest, name)
    # Less a standard error, so that the bar only falls as a log grows.
    misfits = misfits[misfits["gain"] - np.sqrt(2 * misfits["gain"] / len(lead)) > GROSS]
    if misfits.empty:
        return ()
    return (
        "No model fits this log fully. The one taken would predict better by supposing, of all "
        f"choices, that {causes_of(misfits)}. Read rho as a summary of conduct, and doubt its "
        "intervals.",
    )


def _ignored(
    survey: Survey, columns: list[str], contest: Contest | None, taken: str | None
) -> Ignored:
    if contest is None:
        if not columns:
            return Ignored()
        sample = Excerpt.of(survey.log, rows_of(survey, columns, MOST_CHOICES))
        return omissions(sample, columns, None)
    name = taken or contest.model.name
    if RECEIVED in contest.entries[name].model.utility_for(survey.log).columns:
        ignored = omissions(contest.excerpt, columns, contest.entries[name].chances)
        return replace(ignored, answering=0.0)
    if contest.entries[name].model.observer != "tracking":
        return omissions(contest.excerpt, columns, contest.entries[name].chances)
    ignored = omissions(contest.excerpt, columns, contest.entries[contest.model.name].chances)
    # Where minds drift, two that move together can pass for answers to fixed ones.
    if "tit_for_tat" not in set(_convincing_rules(contest, name)["rival"]):
        return replace(ignored, answering=0.0)
    return ignored
