"""Models of one log, each scored on held-out choices after a fit to the rest.

`auto` and `check` both hold this contest: the same split, the same forecasts and the same winner.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.contest.rivals import Rivals
from socialtom.inference.contest.split import HELD_OUT, held_out, improvement
from socialtom.inference.default_grids import candidates_for
from socialtom.inference.engine import Engine
from socialtom.inference.engines import engine_for
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.fit import BRIEF_DRAWS, DRAWS
from socialtom.inference.general.conditions import Conditions
from socialtom.inference.grids.engine import GridEngine
from socialtom.inference.model import Model
from socialtom.inference.objections import lacks_spite, to_lack_of_spite, to_lapses
from socialtom.inference.recall import with_history
from socialtom.inference.unread import Ignored
from socialtom.inference.verdicts import Indifference
from socialtom.theory.recalled import OF_BELIEFS, recalled_by
from socialtom.theory.utility import LINEAR

# A parameter that the log cannot tell from the others can gain a little by its prior alone.
FAR_BETTER = 0.05  # in log likelihood per choice
_FOR_A_TYPE = 3.0  # standard errors
_NEVER_ADDED = {"rho", "beta", "theta"}


@dataclass(frozen=True)
class Entry:
    """A model that competes."""

    model: Model
    size: int  # how many kinds of free parameter it has, besides rho and beta
    forecasts: Floats  # the log probability of each held-out choice
    chances: Floats  # of every option
    confounded: frozenset[str] = frozenset()  # of the parameters that it adds
    objection: str | None = None  # why it may not be taken
    warnings: tuple[str, ...] = ()

    def beats(self, other: "Entry") -> bool:
        gains = self.forecasts - other.forecasts
        least = FAR_BETTER if self.confounded - other.confounded else 0.0
        error = gains.std() / np.sqrt(len(gains))
        if self.size == other.size:  # then neither is the one to be disproved
            least = max(least, 2 * error)
        if self.model.n_types > other.model.n_types:  # a few odd choices make no type
            least = max(least, _FOR_A_TYPE * error)
        return improvement(gains) > least


@dataclass(frozen=True)
class Terms:
    """How much of a log a contest reads, and how hard it works."""

    most_choices: int
    most_pairs: float
    share: float = HELD_OUT
    thorough: bool = False  # whether it also scores models that have little hope
    brief: bool = True
    announce: Callable[[str], None] = lambda name: None
    map: Map = map
    seed: int | None = None  # in place of the models' own, so that the winner depends on none


class Contest:
    """Among variations on `model`. They read the columns `read`; the `others` are looked at."""

    def __init__(
        self,
        survey: Survey,
        model: Model,
        terms: Terms,
        read: Sequence[str] = (),
        others: Sequence[str] = (),
    ) -> None:
        self.survey, self.model, self.terms = survey, model, terms
        self.entries: dict[str, Entry] = {}
        self.untried: dict[str, str] = {}  # with the reasons
        self.against_lapses: str | None = None  # an objection to every model that has them
        self._recalled: list[tuple[object, Excerpt]] = []  # each with what decided its replay
        source = replace(survey, log=Ignored().beside(survey.log)) if survey.ordered else survey
        self._rows = partial(
            rows_of,
            columns=read,
            most=terms.most_choices,
            most_pairs=terms.most_pairs,
            others=others,
        )
        excerpt = Excerpt.of(survey.log, self._rows(source), candidates_for(model, survey).grids)
        conditions = Conditions.of(model, excerpt)
        levels = conditions.codes[:, : len(conditions.columns)]
        self.held = held_out(excerpt.decisions, terms.share, survey.ordered, levels)
        self.excerpt = excerpt.holding_out(self.held)

    def enter(self, model: Model, name: str | None = None) -> Entry:
        name = name or model.name
        self.terms.announce(name)
        self.entries[name] = self.score(engine_for(model, self.survey))
        return self.entries[name]

    def score(self, engine: Engine) -> Entry:
        model, terms = engine.model, self.terms
        engine.admit(self.survey)
        if terms.seed is not None:
            engine = replace(engine, model=replace(model, seed=terms.seed))
        fit = engine.fit(self._excerpt_for(model), terms.brief, terms.map)
        draws = fit.draws(DRAWS if terms.thorough else BRIEF_DRAWS)
        if self.survey.ordered or model.observer == "tracking":
            forecasts = fit.forecasts(draws)
        else:  # no choice came before another, so each is forecast from the known ones alone
            forecasts = np.log(draws.of_options[self.excerpt.decisions.taken].clip(min=1e-300))
        objection = None if self._is_known(model) else to_lapses(draws)
        return Entry(
            model,
            len(fit.free - {"rho", "beta"}) + model.forgetting + model.n_types - 1,
            forecasts[self.held],
            draws.of_options,
            frozenset(fit.unidentified() - _NEVER_ADDED),
            objection or (self.against_lapses if "lapse" in fit.free else None),
            tuple(fit.mixing.warnings(model.sampling.effort)) if fit.mixing else (),
        )

    def _excerpt_for(self, model: Model) -> Excerpt:
        """The same choices, with what the model's actors recall."""
        utility, candidates = model.utility_for(self.survey.log), candidates_for(model, self.survey)
        names = tuple(recalled_by(utility))
        # Only beliefs depend on the rest of the model.
        key = model if {*names} & {*OF_BELIEFS} else (names, candidates.reputation)
        for other, excerpt in self._recalled:
            if other == key:
                return excerpt
        if (known := with_history(self.survey, model)) is self.survey:
            return self.excerpt
        self._recalled.append((key, replace(self.excerpt, log=known.log, table=self._rows(known))))
        return self._recalled[-1][1]

    def winner(self) -> str:
        """The simplest model that no other beats, of those to which there is no objection."""
        name = self._best_allowed()
        if self.terms.thorough or self._lacks_spite(self.entries[name]):
            for other, entry in self.entries.items():
                if self._lacks_spite(entry) and self._spite:
                    self.entries[other] = replace(entry, objection=self._spite)
        return self._best_allowed()

    def _best_allowed(self) -> str:
        """Of those that beat the simplest of all, or else that one."""
        allowed = {name: each for name, each in self.entries.items() if not each.objection}
        simplest = min(allowed, key=lambda name: allowed[name].size)
        better = [name for name, each in allowed.items() if each.beats(allowed[simplest])]
        standing = [
            name for name in better if not any(allowed[one].beats(allowed[name]) for one in better)
        ]
        return min(standing or [simplest], key=lambda name: self._rank(allowed[name]))

    def comparison(self, taken: str) -> pd.DataFrame:
        """`comparison.csv`. A model that was not tried has only its name and its reason."""
        forecasts = pd.DataFrame({name: each.forecasts for name, each in self.entries.items()})
        gains = forecasts.sub(forecasts["linear"], axis=0)
        reasons = {name: self._reason(name, taken) for name in self.entries}
        reasons |= {name: f"not tried: {why}" for name, why in self.untried.items()}
        sizes = pd.Series({name: each.size for name, each in self.entries.items()}, dtype="Int64")
        table = pd.DataFrame(index=pd.Index(list(reasons), name="model")).assign(
            parameters=1 + sizes - sizes["linear"],
            log_likelihood=forecasts.mean(),
            gain=gains.mean(),
            gain_se=gains.sem(),
        )
        return table.assign(taken=table.index == taken, reason=list(reasons.values())).reset_index()

    @cached_property
    def rivals(self) -> Rivals:
        return Rivals(self.excerpt.decisions, self.survey.ordered)

    @cached_property
    def rules(self) -> pd.DataFrame:
        """The log probability of each held-out choice under each rule of thumb."""
        return pd.DataFrame(self.rivals.rules())[self.held]

    def on_grids(self, model: Model) -> GridEngine:
        """The engine of the plain linear model, with the rest of what `model` supposes."""
        plain = replace(model.alike, utility=LINEAR, forgetting=False).settled(self.survey.log)
        return GridEngine(plain, candidates_for(plain, self.survey))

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

    @cached_property
    def _could_harm(self) -> bool:
        made = self.excerpt.decisions.shares.decisions
        return bool(Indifference.of(made, made.own, made.other).openings()["could_hinder"].any())

    @cached_property
    def _spite(self) -> str | None:
        """It reads the whole log, since a sample may miss the few who show any."""
        return to_lack_of_spite(self.on_grids(self.model).read(self.survey))

    def _is_known(self, model: Model) -> bool:
        """Whether its utility is the one that made the log."""
        rules = self.survey.log.rules
        return rules is not None and model.utility == rules.utility

    def _lacks_spite(self, entry: Entry) -> bool:
        utility = entry.model.utility_for(self.survey.log)
        return lacks_spite(utility) and not self._is_known(entry.model)

    def _rank(self, entry: Entry) -> tuple[int, bool, float]:
        """The simplest first; then one that supposes no spite, if no choice could have shown it."""
        supposes_spite = not (self._lacks_spite(entry) or self._could_harm)
        return entry.size, supposes_spite, -entry.forecasts.sum()
