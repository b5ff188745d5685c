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
from socialtom.inference.blocks import Survey
from socialtom.inference.conduct import conduct_table
from socialtom.inference.contest.report import causes_of
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.general.observer import UtilityObserver, columns_read
from socialtom.inference.limits import stray_payoffs
from socialtom.inference.omissions import notes_on, omissions, sentences_on
from socialtom.inference.result import Inference
from socialtom.inference.unread import Ignored, without_unread
from socialtom.jobs.assumptions import AUTO, DEEP_OBSERVERS, Assumptions
from socialtom.jobs.contest import MOST_CHOICES, Contest
from socialtom.jobs.observers import inverse_planner, usual_observer
from socialtom.logs.log import SEEN, Log
from socialtom.theory.utility import BUILT_IN, LINEAR, Utility

FEWEST_CHOICES = 40  # to hold some out
GROSS = 0.01  # no model fits if a rule of thumb surely gains this much per choice


@dataclass(frozen=True)
class Selection:
    """An observer and what it is to assume, with the reasons for taking them."""

    observer: str
    assumed: Assumptions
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


def select(log: Log, assumed: Assumptions, observer: str | None) -> Selection:
    """What to infer with. Unless the utility is "auto", as for a choice log, that is as given."""
    log, name = without_unread(log), observer or usual_observer(log, assumed)
    auto = assumed.utility == AUTO or (assumed.utility is None and log.rules is None)
    if assumed.same:
        assumed.check_same([*map(Utility.load, BUILT_IN)] if auto else [assumed.utility_for(log)])
    if log.rules is not None and not auto:
        return Selection(name, assumed)
    survey, columns = Survey.of(log), _unread_columns(log, assumed, name)
    chosen, contest = Selection(name, assumed), None
    if name in DEEP_OBSERVERS and assumed.sampling(log.rules).depth == 1:
        if obstacle := _obstacle(survey):
            if auto:
                why = f"Took the linear utility: {obstacle}."
                chosen = replace(chosen, notes=(why,), record={"auto": {"taken": "linear"}})
        elif auto:
            contest = _contest(survey, assumed, observer, name, columns)
            chosen = _winner(contest, survey)
        elif columns or survey.ordered:
            if isinstance(planner := inverse_planner(name, survey, assumed), UtilityObserver):
                planner.admit(survey)
            with suppress(InputError):  # a sample may lack a level. The whole fit raises the rest.
                contest = Contest(survey, assumed, name, "given", columns)
    if log.rules is not None or not survey.n_decisions:
        return chosen
    ignored = _ignored(survey, columns, contest, chosen.record.get("auto", {}).get("taken"))
    return replace(chosen, misfit=(*chosen.misfit, *stray_payoffs(log)), ignored=ignored)


def _obstacle(survey: Survey) -> str | None:
    if survey.log.pays_several:
        return "models are not compared where choices pay several partners"
    if survey.n_decisions < FEWEST_CHOICES:
        return f"under {FEWEST_CHOICES} choices are too few to choose by"
    return None


def _unread_columns(log: Log, assumed: Assumptions, observer: str) -> list[str]:
    read = [] if observer == "cues" else columns_read(assumed.utility_for(log), assumed.by, log)
    return [name for name in log.extras if name not in (*read, SEEN) and name.lower() != "option"]


def _contest(
    survey: Survey, assumed: Assumptions, asked: str | None, observer: str, columns: list[str]
) -> Contest:
    contest = Contest(survey, replace(assumed, utility=LINEAR), observer, "linear", columns)
    timed, has_memory = survey.log.timed, "memory" in (assumed.reputation or {})
    if observer == "nested" and survey.witnessed and timed and not has_memory:
        contest.try_forgetting()
    contest.try_utilities()
    if asked is None and timed and not assumed.by:
        contest.try_drift()
    return contest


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
    fit = None if taken.chances is None else conduct_table(made, taken.chances, survey.log.agents)
    misfit = _misfit(contest, name)
    return Selection(
        taken.observer, taken.assumed, (why, *barred), misfit, comparison, fit, {"auto": record}
    )


def _misfit(contest: Contest, name: str) -> tuple[str, ...]:
    lead = contest.entries[name].forecasts - contest.rules["chance"]
    if lead.mean() <= 2 * lead.sem():
        return ("No model predicts these choices clearly better than chance.",)
    misfits = contest.misfits(name)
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
    taken = taken or "given"
    ignored = omissions(contest.excerpt, columns, contest.chances_of(taken))
    # Where minds drift, two that move together can pass for answers to fixed ones.
    drifts = contest.entries[taken].chances is None
    if drifts and "tit_for_tat" not in set(contest.misfits(taken)["rival"]):
        return replace(ignored, answering=0.0)
    return ignored
