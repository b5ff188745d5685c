"""Models of one log, each scored on a random 30% of the choices after a fit to the rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.inference.blocks import BLOCK_CELLS, Survey
from socialtom.inference.contest.report import misfits_of
from socialtom.inference.contest.rivals import Rivals
from socialtom.inference.exact import ExactObserver
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.forecasts import BRIEF_DRAWS, drawn_minds, improvement, in_turn
from socialtom.inference.general.identification import Curvature
from socialtom.inference.general.objections import lacks_spite, to_lack_of_spite, to_lapses
from socialtom.inference.unread import Ignored
from socialtom.inference.verdicts import Indifference
from socialtom.jobs.assumptions import Assumptions
from socialtom.jobs.candidates import built_in_for, with_lapses
from socialtom.jobs.observers import inverse_planner, of_any_utility
from socialtom.theory.utility import LINEAR, Utility

HELD_OUT = 0.3
MOST_CHOICES = 6000  # past this, a sample of actors
HALF_LIVES = (16, 8, 4, 2, 1, 0.5)  # of a witness's memory, in choices of the pair that it watches
# A parameter that the log cannot tell from the others can gain a little by its prior alone.
FAR_BETTER = 0.05  # in log likelihood per choice


@dataclass(frozen=True)
class Entry:
    """A model that competes."""

    observer: str
    assumed: Assumptions
    extra: int  # how many more kinds of free parameter it has than the linear utility
    forecasts: Floats  # the log probability of each held-out choice
    chances: Floats | None = None  # of every option
    confounded: frozenset[str] = frozenset()  # of the parameters that it adds
    objection: str | None = None  # why it may not be taken

    def beats(self, other: "Entry") -> bool:
        gains = self.forecasts - other.forecasts
        least = FAR_BETTER if self.confounded - other.confounded else 0.0
        if self.extra == other.extra:  # then neither is the one to be disproved
            least = max(least, 2 * gains.std() / np.sqrt(len(gains)))
        return improvement(gains) > least


class Contest:
    """It starts with the model that is `assumed`, under `name`. `columns` will be looked at."""

    def __init__(
        self, survey: Survey, assumed: Assumptions, observer: str, name: str, columns: list[str]
    ) -> None:
        self._survey, self._assumed, self._observer, self._suffix = survey, assumed, observer, ""
        plain = self._linear(assumed)
        plain.candidates.reputation.check_plans(survey.most_options)
        read = of_any_utility(observer, survey, assumed).columns(survey.log)
        source = replace(survey, log=Ignored().beside(survey.log)) if survey.ordered else survey
        table = rows_of(source, read, MOST_CHOICES, 4 * BLOCK_CELLS / plain.cells, columns)
        excerpt = Excerpt.of(survey.log, table, plain.candidates.grids)
        held = np.random.default_rng(0).random(len(table)) < HELD_OUT
        self._held = held[excerpt.decisions.position]
        self.excerpt = excerpt.holding_out(self._held)
        self.entries = {name: self._entry(assumed, 0)}
        self._untried: dict[str, str] = {}

    def try_forgetting(self) -> None:
        """Every later model has the witnesses that win here."""
        made, options = self.excerpt.decisions, []
        order = np.argsort(made.pair, kind="stable")
        gaps = np.diff(made.step[order])[np.diff(made.pair[order]) == 0]
        for half_life in HALF_LIVES if gaps.any() else ():
            loss = float(f"{1 - 0.5 ** (1 / (half_life * gaps.mean())):.2g}")
            reputation = {**(self._assumed.reputation or {}), "memory": 1 - loss}
            assumed = replace(self._assumed, reputation=reputation)
            options.append((self._linear(assumed).log_evidence(made), assumed))
        if options:
            assumed, suffix = max(options, key=lambda each: each[0])[1], ", witnesses forget"
            entry = self.entries[f"linear{suffix}"] = self._entry(assumed, 1)
            if entry.beats(self.entries["linear"]):
                self._assumed, self._suffix = assumed, suffix

    def try_utilities(self) -> None:
        name = f"linear{self._suffix}"
        base, lapses_help = self.entries[name], False
        for utility, obstacle in built_in_for(self._survey.log):
            obstacle = obstacle or self._obstacle
            entry = base if utility.is_plain else self._try(utility, obstacle)
            if entry and entry.forecasts.sum() < base.forecasts.sum() and not lapses_help:
                obstacle = f"lapses did not help linear, and {utility.name} forecast worse than it"
            lapsing = self._try(with_lapses(utility), obstacle)
            if utility.is_plain and lapsing:
                lapses_help = lapsing.beats(base)
        # The others have another prior than the grids do. They must not win by that alone.
        beaten = any(each.beats(base) for each in self.entries.values())
        if beaten and not self._assumed.by:
            alike = self._sampled(LINEAR).forecasts
            self.entries[name] = replace(base, forecasts=max(base.forecasts, alike, key=np.sum))

    def try_drift(self) -> None:
        """It predicts each choice from earlier ones alone, so it must win with less to go on."""
        name = f"linear with minds that drift{self._suffix}"
        if not self._errors_persist():
            self._untried[name] = "the errors of fixed minds do not persist from choice to choice"
            return
        observer = cast(ExactObserver, inverse_planner("tracking", self._survey, self._assumed))
        try:
            forecasts = in_turn(observer, self.excerpt)[self._held]
            self.entries[name] = Entry("tracking", self._assumed, 3 + bool(self._suffix), forecasts)
        except InputError:
            self._untried[name] = "the log is past a limit of the tracking observer"

    def winner(self) -> str:
        """The simplest model that no other beats, of those to which there is no objection."""
        while True:
            allowed = {name: each for name, each in self.entries.items() if not each.objection}
            linear = allowed["linear"]
            better = [name for name, each in allowed.items() if each.beats(linear)]
            standing = [
                name
                for name in better
                if not any(allowed[other].beats(allowed[name]) for other in better)
            ]
            name = min(standing or ["linear"], key=lambda name: self._rank(allowed[name]))
            if not (self._lacks_spite(allowed[name]) and self._spite):
                return name
            for other in filter(lambda name: self._lacks_spite(allowed[name]), allowed):
                self.entries[other] = replace(allowed[other], objection=self._spite)

    def comparison(self, taken: str) -> pd.DataFrame:
        """`comparison.csv`. A model that was not tried has only its name and its reason."""
        forecasts = pd.DataFrame({name: each.forecasts for name, each in self.entries.items()})
        gains = forecasts.sub(forecasts["linear"], axis=0)
        reasons = {name: self._reason(name, taken) for name in self.entries}
        reasons |= {name: f"not tried: {why}" for name, why in self._untried.items()}
        sizes = pd.Series({k: 1 + each.extra for k, each in self.entries.items()}, dtype="Int64")
        table = pd.DataFrame(index=pd.Index(list(reasons), name="model")).assign(
            parameters=sizes,
            log_likelihood=forecasts.mean(),
            gain=gains.mean(),
            gain_se=gains.sem(),
        )
        return table.assign(taken=table.index == taken, reason=list(reasons.values())).reset_index()

    def chances_of(self, name: str) -> Floats:
        """Those of a model's options or, for minds that drift, of the linear utility's."""
        chances = self.entries[name].chances
        return self.chances_of(f"linear{self._suffix}") if chances is None else chances

    @cached_property
    def rules(self) -> pd.DataFrame:
        """The log probability of each held-out choice under each rule of thumb."""
        rules = Rivals(self.excerpt.decisions).rules(self._survey.ordered)
        return pd.DataFrame(rules)[self._held]

    def misfits(self, name: str) -> pd.DataFrame:
        """The rules of thumb that would convincingly improve a model."""
        misfits = misfits_of(self.rules.assign(**{name: self.entries[name].forecasts}), [name])
        return misfits[misfits["convincing"]]

    def _reason(self, name: str, taken: str) -> str:
        entry, winner = self.entries[name], self.entries[taken]
        if name == taken:
            return "taken: the simplest that no other clearly beats"
        if entry.objection:
            return f"ruled out: {entry.objection}"
        if winner.beats(entry):
            return f"clearly worse than {taken}"
        if replace(entry, confounded=frozenset()).beats(winner):
            names = " and ".join(sorted(entry.confounded))
            return f"only a little better than {taken}, and the log does not identify its {names}"
        return f"not clearly better than {taken}"

    def _errors_persist(self) -> bool:
        """Whether a pair that gave more than fixed minds predict tends to do so again.

        Minds that change must leave that trace, and looking for it costs far less than tracking.
        """
        made, chances = self.excerpt.decisions, self.chances_of(f"linear{self._suffix}")
        expected = np.add.reduceat(chances * made.other, made.option_start[:-1])
        errors = pd.Series(made.other[made.taken] - expected)
        before = sum(errors.groupby(made.pair).shift(lag, fill_value=0) for lag in range(1, 6))
        products = (errors * before).to_numpy()
        return bool(products.sum() > np.sqrt((products**2).sum()))

    @cached_property
    def _obstacle(self) -> str | None:
        """Why no utility but the linear one can be tried."""
        if self._assumed.given("rho", "theta"):
            return "a grid was given, which is for the linear utility"
        try:
            of_any_utility(self._observer, self._survey, self._assumed).admit(self._survey)
        except InputError:
            return "the log is too large for any utility but the linear one"
        return None

    @cached_property
    def _could_harm(self) -> bool:
        made = self.excerpt.decisions
        return bool(Indifference.of(made, made.own, made.other).openings()["could_hinder"].any())

    @cached_property
    def _spite(self) -> str | None:
        """It reads the whole log, since a sample may miss the few who show any."""
        return to_lack_of_spite(self._linear(self._assumed).read(self._survey))

    def _lacks_spite(self, entry: Entry) -> bool:
        return lacks_spite(entry.assumed.utility_for(self._survey.log))

    def _rank(self, entry: Entry) -> tuple[int, bool, float]:
        """The simplest first; then one that supposes no spite, if no choice could have shown it."""
        supposes_spite = not (self._lacks_spite(entry) or self._could_harm)
        return entry.extra, supposes_spite, -entry.forecasts.sum()

    def _linear(self, assumed: Assumptions) -> ExactObserver:
        plain = replace(assumed, by=(), utility=LINEAR)
        return cast(ExactObserver, inverse_planner(self._observer, self._survey, plain))

    def _try(self, utility: Utility, obstacle: str | None) -> Entry | None:
        name = utility.name + self._suffix
        try:
            if obstacle is None:
                self.entries[name] = self._sampled(utility)
                return self.entries[name]
        except InputError as error:
            obstacle = str(error).removeprefix(f"{self._survey.log.name}: ").removesuffix(".")
        self._untried[name] = obstacle
        return None

    def _sampled(self, utility: Utility) -> Entry:
        assumed = replace(self._assumed, utility=utility)
        observer = of_any_utility(self._observer, self._survey, assumed)
        listed = observer.utility.parameters
        added = {name for name, each in listed.items() if each.fixed is None} - {"rho", "beta"}
        fitted = observer.fit(self.excerpt, brief=True)
        minds = fitted.minds(BRIEF_DRAWS)
        chances = fitted.chances.on_average(minds)
        idle, confounded = Curvature.of(fitted).unidentified()
        return replace(
            self._scored(assumed, len(added) + bool(self._suffix), chances),
            confounded=frozenset(added & {*idle, *confounded}),
            objection=to_lapses(fitted.chances, minds),
        )

    def _entry(self, assumed: Assumptions, extra: int) -> Entry:
        observer = inverse_planner(self._observer, self._survey, assumed)
        chances, minds = drawn_minds(observer, self.excerpt, brief=True)
        return self._scored(assumed, extra, chances.on_average(minds))

    def _scored(self, assumed: Assumptions, extra: int, chances: Floats) -> Entry:
        forecasts = np.log(chances[self.excerpt.decisions.taken[self._held]].clip(min=1e-300))
        return Entry(self._observer, assumed, extra, forecasts, chances)
