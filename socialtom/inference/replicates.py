"""Choices drawn afresh from a model, on the menus of the log that it was fitted to."""

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import within_limit
from socialtom.inference.choice.probabilities import MAX_NUMBERS, ChoiceProbabilities
from socialtom.inference.decisions import Decisions
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.people import People
from socialtom.theory.replay import Choosers, plan_starts, replay_gains
from socialtom.theory.reputation import Judgement
from socialtom.theory.rules import Reputation
from socialtom.theory.values import ValueTables


def replicate(probabilities: ChoiceProbabilities, minds: Floats, rng: np.random.Generator) -> Ints:
    """`(n_minds, n_decisions)` the option that each mind takes.

    Witnesses believe what the real choices led them to.
    """
    start = probabilities.made.option_start
    chosen = np.empty((len(minds), len(start) - 1), np.int64)
    for rows in probabilities.batches(len(minds)):
        running = probabilities.of_options(minds[rows]).cumsum(axis=1)
        for row, total in zip(rows, running, strict=True):
            # Each menu's chances sum to 1, so the total passes i + u within menu i.
            reached = np.arange(len(start) - 1) + rng.random(len(start) - 1)
            chosen[row] = total.searchsorted(reached, side="right")
    return chosen.clip(start[:-1], start[1:] - 1) - start[:-1]


def replicate_in_turn(people: People, rng: np.random.Generator) -> Ints:
    """`(n_decisions,)` the options that one draw of `people` takes.

    Here witnesses believe what these very choices lead them to, so they are made one by one.
    """
    probabilities, mind, candidates = people.probabilities(), people.minds, people.candidates
    made, rho, reputation = probabilities.made, candidates.witness_rho, candidates.reputation
    probabilities.check_finite(mind)
    beta, theta, lapse = (
        each[0, probabilities.cell]
        for each in probabilities.of_cells(mind, "beta", "theta", "lapse")
    )
    tables = made.values(rho)
    if (theta * made.audience).any() and not people.is_linear:
        size = len(made) * int(made.n_options.max()) * len(rho)
        within_limit(
            "choices times options times values of rho", size, MAX_NUMBERS, "Take fewer choices."
        )
        typical = {**probabilities.fixed, **people.typical}
        supposed = probabilities.as_witnesses_see(typical, rho)
        tables = made.values_given(supposed, beta, typical.get("lapse", 0.0))
    choosers = Choosers(probabilities.utilities(mind)[0], theta, rng.random(len(made)))
    lapses = rng.random(len(made)) < lapse
    return choose_in_turn(
        made, choosers, lapses, beta, tables, reputation, rho, candidates.witness_theta
    )


def choose_in_turn(
    made: Decisions,
    choosers: Choosers,
    lapses: Bools,
    beta: Floats,
    tables: ValueTables,
    reputation: Reputation,
    witness_rho: Floats,
    witness_theta: Floats,
) -> Ints:
    """Make some decisions afresh before their witnesses, who suppose the values in `tables`."""
    reputation.check_grids(witness_rho, witness_theta)
    # An actor to whom nothing matters chooses evenly.
    choosers = choosers._replace(
        utility=np.where(lapses.repeat(made.n_options), 0.0, choosers.utility),
        theta=np.where(lapses, 0.0, choosers.theta),
    )
    plan_start = plan_starts(made.n_options, made.audience > 0, reputation.lookahead)
    audiences = made.audiences(reputation)._replace(chosen=np.zeros_like(made.chosen))
    given = tables, beta, audiences, Judgement.of(reputation, witness_rho), plan_start
    wary_theta = witness_theta if reputation.witness == "wary" else None
    replay_gains(*given, np.arange(len(made)), wary_theta, choosers=choosers)
    return audiences.chosen


def log_likelihoods(probabilities: ChoiceProbabilities, minds: Floats) -> Floats:
    """`(n_minds, n_decisions)` of the real choices, worked out a few minds at a time."""
    logs = np.empty((len(minds), len(probabilities.made)))
    for rows in probabilities.batches(len(minds)):
        logs[rows] = probabilities.log_likelihood(minds[rows])
    return logs


def named_choices(excerpt: Excerpt) -> tuple[pd.DataFrame, Ints]:
    """Each decision's `event` and `actor`, in an order that no model changes; and that order."""
    names = excerpt.table.select(["event", "actor"]).take(excerpt.decisions.position).to_pandas()
    by_number = names.assign(digits=names["event"].str.len())
    order = by_number.sort_values(["digits", "event", "actor"], kind="stable").index.to_numpy()
    return names.iloc[order].reset_index(drop=True), order
