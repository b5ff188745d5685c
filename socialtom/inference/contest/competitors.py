"""The models that compete on a choice log unless others are asked for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from socialtom.errors import InputError
from socialtom.inference.contest.contest import Contest, Entry
from socialtom.inference.contest.omissions import omissions
from socialtom.inference.contest.types import TypeCounter
from socialtom.inference.decisions import payoffs_in, without_dust
from socialtom.inference.default_grids import candidates_for
from socialtom.inference.general.engine import UtilityEngine
from socialtom.inference.model import MAX_TYPES, Model, with_lapse_rate
from socialtom.inference.recall import has_both_directions, to_replay
from socialtom.logs.log import PAYOFFS, Log
from socialtom.theory.recalled import RECEIVED, recalled_by
from socialtom.theory.utility import BUILT_IN, Utility

HALF_LIVES = (16, 8, 4, 2, 1, 0.5)  # of a witness's memory, in choices of the pair that it watches


def enter_built_in(contest: Contest, linear: str) -> None:
    """Beside the entry called `linear`: witnesses who forget, the other utilities, and lapses.

    If forgetting wins, it becomes part of the contest's model, and so of every later entry.
    """
    survey, model = contest.survey, contest.model
    has_memory = "memory" in (model.reputation or {})
    if model.observer == "nested" and survey.witnessed and survey.log.timed and not has_memory:
        forgetting = try_to_enter(contest, replace(model, forgetting=True))
        if forgetting and forgetting.beats(contest.entries[linear]):
            contest.model, linear = forgetting.model, forgetting.model.name
    base, lapses_help = contest.entries[linear], False
    for utility in sorted(map(Utility.load, BUILT_IN), key=lambda each: not each.is_plain):
        obstacle, entry = _obstacle(utility, contest), None
        if not utility.is_plain:
            entry = try_to_enter(contest, replace(contest.model, utility=utility), obstacle)
        if entry is not None and RECEIVED in utility.columns:
            obstacle = _object_to_answers(contest, entry, base)
        is_worse = entry is not None and entry.forecasts.sum() < base.forecasts.sum()
        if is_worse and not obstacle and not (lapses_help or contest.terms.thorough):
            obstacle = f"lapses did not help linear, and {utility.name} forecast worse than it"
        lapsing = replace(contest.model, utility=with_lapse_rate(utility))
        entry = try_to_enter(contest, lapsing, obstacle)
        if utility.is_plain and entry:
            lapses_help = entry.beats(base)
    # The others have another prior than the grids do. They must not win by that alone.
    is_beaten = any(each.beats(base) for each in contest.entries.values())
    if is_beaten and base.model.is_on_grids(survey.log) and not model.given("rho", "theta"):
        sampled = UtilityEngine.of(base.model, candidates_for(base.model, survey), survey)
        forecasts = max(base.forecasts, contest.score(sampled).forecasts, key=np.sum)
        contest.entries[linear] = replace(base, forecasts=forecasts)


def _object_to_answers(contest: Contest, entry: Entry, fixed: Entry) -> str | None:
    """Friends who have met only a few times forecast each other's choices, and answer nothing."""
    if omissions(contest.excerpt, (), fixed.chances).answering:
        return None
    why = "actors are not clearly kinder than usual after their partner has been"
    contest.entries[entry.model.name] = replace(entry, objection=why)
    return why


def enter_types(contest: Contest) -> None:
    """The winner with one more type of people, for as long as that wins, for newcomers too.

    The grids' prior has several kinds already, and so a winner on grids needs none.
    """
    best = contest.entries[contest.winner()]
    counter = TypeCounter(contest.survey, best.model, contest.terms.most_choices)
    while not (best.model.is_on_grids(contest.survey.log) or best.model.n_types == MAX_TYPES):
        entry = try_to_enter(contest, replace(best.model, types=best.model.n_types + 1))
        if entry is None or not entry.beats(best):
            return
        n = entry.model.n_types
        if counter.count(n)[0] < n:
            why = "its types do not forecast a newcomer's choices clearly better"
            contest.entries[entry.model.name] = replace(entry, objection=why)
            return
        best = entry


def enter_drift(contest: Contest) -> None:
    """Minds that change must leave a trace, and looking for it costs far less than tracking."""
    made, fixed = contest.excerpt.decisions, contest.entries[contest.model.name]
    expected = np.add.reduceat(fixed.chances * made.other, made.option_start[:-1])
    errors = pd.Series(made.other[made.taken] - expected)
    before = sum(errors.groupby(made.pair).shift(lag, fill_value=0) for lag in range(1, 6))
    products, obstacle = (errors * before).to_numpy(), None
    if not products.sum() > np.sqrt((products**2).sum()):
        obstacle = "the errors of fixed minds do not persist from choice to choice"
    tracking = replace(contest.model, observer="tracking")
    if try_to_enter(contest, tracking, obstacle):
        object_to_drift(contest, tracking.name, fixed)


def object_to_drift(contest: Contest, name: str, fixed: Entry) -> None:
    """Answers in kind come in runs, which a drift can follow though no mind has changed."""
    tracked = contest.entries[name]
    answering = omissions(contest.excerpt, (), fixed.chances).answering
    if answering > max((tracked.forecasts - fixed.forecasts).mean(), 0):
        why = "answers to the partner's last choice explain more than it does"
        contest.entries[name] = replace(tracked, objection=why)


def try_to_enter(contest: Contest, model: Model, obstacle: str | None = None) -> Entry | None:
    """A model with an `obstacle`, or one that is refused, is listed with the reason."""
    try:
        if obstacle is None:
            return contest.enter(with_memory(contest, model))
    except InputError as error:
        obstacle = str(error).removeprefix(f"{contest.survey.log.name}: ").removesuffix(".")
    contest.untried[model.name] = obstacle
    return None


def with_memory(contest: Contest, model: Model) -> Model:
    """If it infers how fast witnesses forget: with the memory under which linear minds fit best."""
    if not model.infers_memory:
        return model
    model.require_support(contest.survey.log)
    made = contest.excerpt.decisions
    gaps = np.diff(made.step[made.by_pair])[np.diff(made.pair[made.by_pair]) == 0]
    if not (contest.survey.witnessed and gaps.any()):
        raise InputError(
            f"{contest.survey.log.name}: how fast witnesses forget cannot be inferred unless they "
            "have names, and pairs meet again."
        )

    def at(half_life: float) -> Model:
        loss = float(f"{1 - 0.5 ** (1 / (half_life * gaps.mean())):.2g}")
        return replace(model, reputation={**(model.reputation or {}), "memory": 1 - loss})

    return max(map(at, HALF_LIVES), key=lambda each: contest.on_grids(each).log_evidence(made))


def _obstacle(utility: Utility, contest: Contest) -> str | None:
    if contest.model.given("rho", "theta"):
        return "a grid was given, which is for the linear utility"
    log, names = contest.survey.log, recalled_by(utility)
    if names and not (contest.survey.ordered and has_both_directions(log)):
        return "it needs a log with an order, in which two people each choose for the other"
    for name in sorted(set(names).difference(to_replay(utility, log))):
        cells = pd.to_numeric(contest.excerpt.cells(name).to_pandas(), errors="coerce")
        if not cells.astype(float).between(-1, 1).all():
            return f'it reads "{name}" as a kindness from -1 to 1, and the log\'s column is not one'
    return _without_value(utility, log.by_partner())


def _without_value(utility: Utility, log: Log) -> str | None:
    typical = {name: each.typical for name, each in utility.parameters.items()}
    typical |= dict.fromkeys(recalled_by(utility), 0.0)
    for chunk in log.chunks():
        *both, first = payoffs_in(chunk)
        payoffs = {key: without_dust(each, first) for key, each in zip(PAYOFFS, both, strict=True)}
        faulty = ~np.isfinite(utility.values(payoffs, typical))
        if faulty.any():
            own, other = (each[faulty.argmax()] for each in payoffs.values())
            return f"it has no value for the payoffs {own:g} and {other:g}"
    return None
