"""Who learns of a choice, what its parties recall of it, and its row in the log."""

import numpy as np

from socialtom._kernels.calls import on_demand
from socialtom._kernels.decorators import subroutine
from socialtom.society.agent_rows import HAS_LEFT, has
from socialtom.society.choices import OpenChoice
from socialtom.society.context import Context
from socialtom.society.draws import uniform
from socialtom.society.gossip import add_reach, tell
from socialtom.society.judging import inform
from socialtom.society.recorder import (
    HEARERS,
    SUSPECTED,
    TOLD_OF,
    WITNESSES,
    add_list,
    add_numbers,
    record,
)
from socialtom.society.valuing import tabulate
from socialtom.theory.history import (
    add_choice,
    kindness_on,
    note,
    recall_row,
    write_recalled,
    write_view,
)


@subroutine
def suspect(context: Context, choice: OpenChoice) -> None:
    """List those who, to the actor, may come to know of its choice, and the chance of each."""
    context.n_suspected = choice.n_present
    for k in range(choice.n_present):
        context.suspected[k], context.chances[k] = choice.present[k], context.notice
    if context.has_gossip and context.is_anticipated:
        add_reach(context, choice)


@on_demand
def show(context: Context, choice: OpenChoice) -> int:
    """Let those who see or hear of a choice learn from it, and log it.

    Returns how many saw it. They are the first of the `informed`.
    """
    if context.agents.has_leavers:
        _drop_leavers(context, choice)
    suspect(context, choice)
    is_unsure = choice.n_present > 0 and (context.notice < 1 or context.has_gossip > 0)
    informed, n_saw = context.informed, 0
    for one in choice.present[: choice.n_present]:
        if not is_unsure or uniform(context.draws) < context.notice:
            informed[n_saw], context.told[n_saw], context.credence[n_saw] = one, choice.chosen, 1.0
            n_saw += 1
    n_informed = tell(context, choice, n_saw) if context.has_gossip else n_saw
    inform(context, choice, n_informed)
    if context.keeps_history:
        _note(context, choice)
    recorder = context.recorder
    record(recorder, choice, context.n_events, context.clock)
    add_list(recorder, WITNESSES, recorder.witnesses, informed[:n_saw])
    if is_unsure:
        _record_doubts(context, n_saw, n_informed)
    return n_saw


@on_demand
def _drop_leavers(context: Context, choice: OpenChoice) -> None:
    n = 0
    for one in choice.present[: choice.n_present]:
        if not has(context.agents, one, HAS_LEFT):
            choice.present[n] = one
            n += 1
    choice.n_present = n


@on_demand
def _record_doubts(context: Context, n_saw: int, n_informed: int) -> None:
    recorder, n = context.recorder, context.n_suspected
    add_list(recorder, SUSPECTED, recorder.suspected, context.suspected[:n])
    add_numbers(recorder.chances, context.chances[:n])
    if context.has_gossip:
        add_list(recorder, HEARERS, recorder.hearers, context.informed[n_saw:n_informed])
    if context.can_mislead and n_informed > n_saw:
        add_list(recorder, TOLD_OF, recorder.told, context.told[n_saw:n_informed])
        add_numbers(recorder.credence, context.credence[n_saw:n_informed])


@subroutine
def kindness_to(choice: OpenChoice, place: int) -> float:
    """Of the option that was chosen, to one of the partners."""
    return kindness_on(choice.features[0, : choice.n_options], choice.paid[place], choice.chosen)


@on_demand
def _note(context: Context, choice: OpenChoice) -> None:
    for place in range(choice.n_partners):
        partner, kind = choice.partners[place], kindness_to(choice, place)
        note(context.history, choice.actor, partner, kind, choice.chosen)
        note(context.history, partner, choice.actor, kind, -1)


@on_demand
def add_recalled(context: Context, choice: OpenChoice, received: float) -> None:
    """Put what the actor recalls in the place of each feature that is NaN.

    It is taken to have just `received` that kindness, unless that is NaN.
    """
    history, actor, partners = context.history, choice.actor, choice.partners[: choice.n_partners]
    recalls = context.recalls[: len(partners)]
    for place in range(len(partners)):
        row = recall_row(history, actor, partners[place])
        for field in range(recalls.shape[1]):
            recalls[place, field] = history.held.rows[row, field]
    if not np.isnan(received):
        add_choice(recalls[0], received, -1)
    if context.reads_opinions:
        write_view(history, actor, actor, partners, context.clock, context.opinion)
    write_recalled(recalls, context.opinion, 0, choice.n_options, context.recalled)
    for k, row in enumerate(context.recalled_rows):
        for a in range(choice.n_options if row else 0):
            if np.isnan(choice.features[row, a]):
                choice.features[row, a] = context.recalled[k, a]


@subroutine
def complete(context: Context, choice: OpenChoice) -> None:
    """A decision whose payoffs have been written. A formula that fails on it is refused now."""
    if not context.valuer.is_linear:
        if context.keeps_history:
            add_recalled(context, choice, np.nan)
        if context.valuer.is_formula:
            tabulate(context.valuer, choice)
