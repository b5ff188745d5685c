"""`--utility auto`: the simplest model that held-out choices support.

A random 30% of the choices are held out, and each model predicts them from the rest. One model
beats another if it makes them 1,000 times as likely, and gains over 0.005 in log likelihood per
choice. If the other's forecasts are right, that happens at most once in 1,000 logs.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socialtom.arrays import Floats
from socialtom.baselines.rivals import Rivals
from socialtom.errors import InputError
from socialtom.inference.blocks import BLOCK_CELLS, Survey
from socialtom.inference.conduct import conduct_table
from socialtom.inference.exact import ExactObserver
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.forecasts import BRIEF_DRAWS, Planner, drawn_minds, in_turn
from socialtom.inference.general.identification import unidentified
from socialtom.inference.limits import stray_payoffs
from socialtom.inference.result import Inference
from socialtom.inference.verdicts import Indifference
from socialtom.jobs.assumptions import AUTO, DEEP_OBSERVERS, Assumptions
from socialtom.jobs.observers import inverse_planner, of_any_utility, usual_observer
from socialtom.logs.log import PAYOFFS, Log
from socialtom.studies.fit import CONVINCING, WORTH_TELLING, causes_of, misfits_of
from socialtom.theory.parameter import Flat, Parameter
from socialtom.theory.utility import BUILT_IN, LINEAR, Utility

HELD_OUT = 0.3
FEWEST_CHOICES, MOST_CHOICES = 100, 6000  # to choose by; past the most, a sample of actors
LAPSE = Parameter("lapse", Flat(0.0, 1.0, power=4))  # rare for most, and anything for a few
HALF_LIVES = (16, 8, 4, 2, 1, 0.5)  # of a witness's memory, in choices of the pair that it watches
GROSS = (
    0.02  # a rule of thumb's gain in log likelihood per choice, at which no model is said to fit
)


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

    def told(self, inference: Inference) -> Inference:
        """The inference of that observer, with those reasons."""
        return replace(
            inference,
            notes=(*self.notes, *inference.notes),
            misfit=self.misfit,
            comparison=self.comparison,
            fit=self.fit if inference.fit is None else inference.fit,
            settings={**inference.settings, **self.record},
        )


@dataclass(frozen=True)
class _Entry:
    """A model that competes."""

    observer: str
    assumed: Assumptions
    extra: int  # how many more kinds of parameter it has than the linear utility
    forecasts: Floats  # the log probability of each held-out choice
    chances: Floats | None = None  # of every option

    def beats(self, other: "_Entry") -> bool:
        gain = self.forecasts - other.forecasts
        # Between two that are equally simple, neither is the one to be disproved.
        noise = 2 * gain.std() / np.sqrt(len(gain)) * (self.extra == other.extra)
        return bool(gain.sum() > CONVINCING and gain.mean() > max(WORTH_TELLING, noise))


def with_lapses(utility: Utility) -> Utility:
    return utility.with_parameters(LAPSE, name=f"{utility.name} with lapses")


def built_in_for(log: Log) -> list[Utility]:
    """The built-in utilities that have a value for all of the payoffs in a log."""

    def has_values(utility: Utility) -> bool:
        typical = {name: each.typical for name, each in utility.parameters.items()}
        chunks = (
            {key: pc.list_flatten(each[key]).to_numpy() for key in PAYOFFS} for each in log.chunks()
        )
        return all(np.isfinite(utility.values(payoffs, typical)).all() for payoffs in chunks)

    return [utility for utility in map(Utility.load, BUILT_IN) if has_values(utility)]


def select(log: Log, assumed: Assumptions, observer: str | None) -> Selection:
    """What to infer with. Unless the utility is "auto", as for a choice log, that is as given."""
    name = observer or usual_observer(log, assumed)
    as_given = Selection(name, assumed, misfit=() if log.rules else tuple(stray_payoffs(log)))
    auto = assumed.utility == AUTO or (assumed.utility is None and log.rules is None)
    if not auto or name not in DEEP_OBSERVERS or assumed.sampling(log.rules).depth != 1:
        return as_given
    if log.pays_several:
        why = "Took the linear utility: models are not compared where choices pay several partners."
        return replace(as_given, notes=(why,), record={"auto": {"taken": "linear"}})
    survey = Survey.of(log)
    if survey.n_decisions < FEWEST_CHOICES:
        why = f"Took the linear utility: under {FEWEST_CHOICES} choices are too few to choose by."
        return replace(as_given, notes=(why,), record={"auto": {"taken": "linear"}})
    contest = _Contest(survey, replace(assumed, utility=LINEAR), name)
    if (
        name == "nested"
        and survey.witnessed
        and log.timed
        and "memory" not in (assumed.reputation or {})
    ):
        contest.try_forgetting()
    if not assumed.given("rho", "theta"):  # a grid is given for the linear utility
        contest.try_utilities()
    if observer is None and log.timed and not assumed.by:
        contest.try_drift()
    chosen = contest.result()
    return replace(chosen, misfit=(*chosen.misfit, *as_given.misfit))


class _Contest:
    def __init__(self, survey: Survey, assumed: Assumptions, observer: str) -> None:
        self._survey, self._assumed, self._observer, self._suffix = survey, assumed, observer, ""
        plain = inverse_planner(observer, survey, replace(assumed, by=()))
        plain.candidates.reputation.check_plans(survey.most_options)
        columns = of_any_utility(observer, survey, assumed).columns(survey.log)
        table = rows_of(
            survey, columns, MOST_CHOICES, 4 * BLOCK_CELLS / cast(ExactObserver, plain).cells
        )
        excerpt = Excerpt.of(survey.log, table, plain.candidates.grids)
        self._held = (np.random.default_rng(0).random(len(table)) < HELD_OUT)[
            excerpt.decisions.position
        ]
        self._excerpt = excerpt.holding_out(self._held)
        self._entries = {"linear": self._entry(assumed, 0)}

    def try_forgetting(self) -> None:
        """Every later model has the witnesses that win here."""
        made, options = self._excerpt.decisions, []
        order = np.argsort(made.pair, kind="stable")
        gaps = np.diff(made.step[order])[np.diff(made.pair[order]) == 0]
        for half_life in HALF_LIVES if gaps.any() else ():
            memory = float(f"{1 - 0.5 ** (1 / (half_life * gaps.mean())):.2g}")
            assumed = replace(
                self._assumed, reputation={**(self._assumed.reputation or {}), "memory": 1 - memory}
            )
            observer = cast(
                ExactObserver, inverse_planner("nested", self._survey, replace(assumed, by=()))
            )
            options.append((observer.log_evidence(made), assumed))
        if options:
            assumed, suffix = max(options, key=lambda each: each[0])[1], ", witnesses forget"
            entry = self._entries[f"linear{suffix}"] = self._entry(assumed, 1)
            if entry.beats(self._entries["linear"]):
                self._assumed, self._suffix = assumed, suffix

    def try_utilities(self) -> None:
        with suppress(InputError):  # the log is too large for any but the linear utility
            of_any_utility(self._observer, self._survey, self._assumed).admit(self._survey)
            base, name = self._entries[f"linear{self._suffix}"], f"linear{self._suffix}"
            for utility in built_in_for(self._survey.log):
                entry = base if utility.is_plain else self._try(utility)
                if entry is not None and entry.forecasts.sum() >= base.forecasts.sum():
                    self._try(with_lapses(utility))
            # The others have another prior than the grids do. They must not win by that alone.
            if not self._assumed.by and any(each.beats(base) for each in self._entries.values()):
                sampled = of_any_utility(self._observer, self._survey, self._assumed)
                alike = self._entry(self._assumed, base.extra, sampled)
                self._entries[name] = max(base, alike, key=lambda each: each.forecasts.sum())

    def try_drift(self) -> None:
        """It predicts each choice from earlier ones alone, so it must win with less to go on."""
        if not self._errors_persist():
            return
        observer = cast(ExactObserver, inverse_planner("tracking", self._survey, self._assumed))
        with suppress(InputError):
            forecasts = in_turn(observer, self._excerpt)[self._held]
            entry = _Entry("tracking", self._assumed, 3 + bool(self._suffix), forecasts)
            self._entries[f"linear with minds that drift{self._suffix}"] = entry

    def _errors_persist(self) -> bool:
        """Whether a pair that gave more than fixed minds predict tends to do so again.

        Minds that change must leave that trace, and looking for it costs far less than tracking.
        """
        made, chances = self._excerpt.decisions, self._entries[f"linear{self._suffix}"].chances
        expected = np.add.reduceat(np.asarray(chances) * made.other, made.option_start[:-1])
        errors = pd.Series(made.other[made.taken] - expected)
        before = sum(errors.groupby(made.pair).shift(lag, fill_value=0) for lag in range(1, 6))
        products = (errors * before).to_numpy()
        return bool(products.sum() > np.sqrt((products**2).sum()))

    def result(self) -> Selection:
        entries, linear = self._entries, self._entries["linear"]
        standing = [
            name
            for name, one in entries.items()
            if not any(each.beats(one) for each in entries.values())
        ]
        standing = [name for name in standing if name == "linear" or entries[name].beats(linear)]
        name = min(standing, key=lambda name: self._rank(entries[name]))
        forecasts, taken = (
            pd.DataFrame({k: each.forecasts for k, each in entries.items()}),
            entries[name],
        )
        gains = forecasts.sub(linear.forecasts, axis=0)
        comparison = pd.DataFrame(
            {"parameters": {k: 1 + each.extra for k, each in entries.items()}}
        )
        comparison = comparison.assign(
            log_likelihood=forecasts.mean(), gain=gains.mean(), gain_se=gains.sem()
        )
        comparison = (
            comparison.assign(taken=comparison.index == name).rename_axis("model").reset_index()
        )
        made, gain = self._excerpt.decisions, gains[name]
        held = f"{len(gain):,} held-out choices of {len(made.actors):,} actors"
        if name != "linear":
            why = (
                f'Took the model "{name}": on {held}, it beat the linear utility by '
                f"{gain.mean():.3f} ± {gain.sem():.3f} in log likelihood per choice, and no other "
                "model clearly beat it."
            )
        elif len(entries) > 1:
            why = f"Took the linear utility: on {held}, no other model clearly beat it."
        else:
            why = "Took the linear utility: no other model applies to this log and these settings."
        record = {"taken": name, "gain": gain.mean(), "gain_se": gain.sem(), "held_out": len(gain)}
        fit = (
            None
            if taken.chances is None
            else conduct_table(made, taken.chances, self._survey.log.agents)
        )
        misfit = self._misfit(name, taken.forecasts)
        return Selection(
            taken.observer, taken.assumed, (why,), misfit, comparison, fit, {"auto": record}
        )

    def _rank(self, entry: _Entry) -> tuple[int, bool, float]:
        """The simplest first; then one that supposes no spite, if no choice could have shown it."""
        made, utility = self._excerpt.decisions, entry.assumed.utility_for(self._survey.log)
        shown = Indifference.of(made, made.own, made.other).openings()["could_hinder"].any()
        spiteful = utility.parameters["rho"].range[0] < 0
        return entry.extra, spiteful and not shown, -entry.forecasts.sum()

    def _try(self, utility: Utility) -> _Entry | None:
        """None if it is past a limit, or if the log cannot tell what it adds."""
        assumed, added = (
            replace(self._assumed, utility=utility),
            {name for name, each in utility.parameters.items() if each.fixed is None} - {"rho"},
        )
        with suppress(InputError):
            observer = of_any_utility(self._observer, self._survey, assumed)
            fitted = observer.fit(self._excerpt, brief=True)
            if not added & {name for names in unidentified(fitted) for name in names}:
                chances = fitted.chances.on_average(fitted.minds(BRIEF_DRAWS))
                entry = self._scored(assumed, len(added) + bool(self._suffix), chances)
                self._entries[utility.name + self._suffix] = entry
                return entry
        return None

    def _entry(self, assumed: Assumptions, extra: int, observer: Planner | None = None) -> _Entry:
        observer = observer or inverse_planner(self._observer, self._survey, assumed)
        chances, minds = drawn_minds(observer, self._excerpt, brief=True)
        return self._scored(assumed, extra, chances.on_average(minds))

    def _scored(self, assumed: Assumptions, extra: int, chances: Floats) -> _Entry:
        forecasts = np.log(chances[self._excerpt.decisions.taken[self._held]].clip(min=1e-300))
        return _Entry(self._observer, assumed, extra, forecasts, chances)

    def _misfit(self, name: str, forecasts: Floats) -> tuple[str, ...]:
        rules = pd.DataFrame(Rivals(self._excerpt.decisions).rules(self._survey.ordered))[
            self._held
        ]
        lead = forecasts - rules["chance"]
        if lead.mean() <= 2 * lead.sem():
            return ("No model predicts these choices clearly better than chance.",)
        misfits = misfits_of(rules.assign(**{name: forecasts}), [name])
        misfits = misfits[misfits["convincing"] & (misfits["gain"] > GROSS)]
        if misfits.empty:
            return ()
        causes = causes_of(misfits)
        return (
            f"No model fits this log fully. The best would predict better by supposing, of all "
            f"choices, that {causes}. Read rho as a summary of conduct, and doubt its intervals.",
        )
