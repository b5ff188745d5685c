"""What witnesses make of a choice: the gains that an actor expects, and the beliefs that follow."""

from socialtom._kernels.calls import on_demand
from socialtom._kernels.decorators import subroutine
from socialtom.arrays import Floats, Ints
from socialtom.society.agent_rows import BETA, of_agent
from socialtom.society.choices import OpenChoice, renew
from socialtom.society.context import Context
from socialtom.society.valuing import tabulate
from socialtom.theory.history import withhold, write_view
from socialtom.theory.numbering import enter, number_of
from socialtom.theory.reputation import add_gains, add_lapses, remembered, softmax_policy, update
from socialtom.theory.utility import with_slips
from socialtom.theory.wary import add_wary_gains, revise_warily, suppose_a_show
from socialtom.theory.witnesses import belief_key, expect_belief


@on_demand
def suppose(context: Context, choice: OpenChoice) -> None:
    """Write to `work` how a typical actor of each rho would choose, with its lapses and slips."""
    tabulate(context.valuer, choice)
    n, log_policy, policy = choice.n_options, context.work[0], context.work[1]
    softmax_policy(
        choice.values, n, of_agent(context.agents, choice.actor, BETA), log_policy, policy
    )
    lapse = with_slips(context.witnesses.lapse, choice.slip)
    if lapse:
        add_lapses(n, lapse, log_policy, policy)


@on_demand
def _suppose_as(context: Context, choice: OpenChoice, witness: int) -> None:
    """The same for a witness who puts in its own opinion of the partners."""
    seen, n, partners = context.imagined, choice.n_options, choice.partners[: choice.n_partners]
    renew(seen, n)
    seen.kind, seen.actor, seen.slip = choice.kind, choice.actor, choice.slip
    seen.n_partners = len(partners)
    write_view(context.history, witness, choice.actor, partners, context.clock, context.opinion)
    for a in range(n):
        for place in range(len(partners)):
            seen.paid[place, a] = choice.paid[place, a]
        for row in range(len(choice.features)):
            seen.features[row, a] = choice.features[row, a]
        for field in range(len(context.opinion)):
            row = context.recalled_rows[field - len(context.opinion)]
            if row:
                seen.features[row, a] = context.opinion[field]
    suppose(context, seen)


@subroutine
def key_of(context: Context, choice: OpenChoice, witness: int) -> int:
    """Of the witness's belief about the actor."""
    return belief_key(context.witnesses, witness, choice.actor, choice.partners[0])


@on_demand
def write_gains(
    context: Context, choice: OpenChoice, audience: Ints, chances: Floats, gains: Floats
) -> None:
    """What each plan would do for the actor's standing with those who may be looking."""
    witnesses, score, work = context.witnesses, context.score, context.work
    for k in range(len(gains)):
        gains[k] = 0.0
    for k in range(len(audience)):
        context.rows[k] = number_of(witnesses, key_of(context, choice, audience[k]))
        expect_belief(witnesses, context.rows[k])
    for k in range(len(audience)):
        if context.reads_opinions:
            _suppose_as(context, choice, audience[k])
        elif k == 0:
            suppose(context, choice)
        row, memory = context.rows[k], witnesses.memory
        belief = witnesses.log_weight[row]
        kept = remembered(witnesses.last_seen, row, context.clock, memory)
        if context.is_wary:
            _gain_warily(context, choice, belief, kept, chances[k], gains)
        else:
            n = choice.n_options
            add_gains(work[0], work[1], n, belief, kept, chances[k], score, memory, gains, work[2])


@on_demand
def inform(context: Context, choice: OpenChoice, n_informed: int) -> None:
    """Update the beliefs of the `informed`, by the option that each was `told` of."""
    witnesses, informed, step = context.witnesses, context.informed, context.clock
    for k in range(n_informed):
        if context.reads_opinions:
            withhold(context.history, informed[k], choice.actor, choice.partners[0], step)
        context.rows[k] = enter(witnesses, key_of(context, choice, informed[k]))
        expect_belief(witnesses, context.rows[k])
    log_weight, last_seen = witnesses.log_weight, witnesses.last_seen
    for k in range(n_informed):
        if context.reads_opinions:
            _suppose_as(context, choice, informed[k])
        elif k == 0:
            suppose(context, choice)
        if context.is_wary:
            _update_warily(context, choice, context.rows[k])
        else:
            news, credence = context.work[0, context.told[k]], context.credence[k]
            update(news, credence, log_weight, last_seen, context.rows[k], step, witnesses.memory)


@on_demand
def _see_through(context: Context, choice: OpenChoice, belief: Floats, kept: float) -> None:
    reach, beta = 0.0, of_agent(context.agents, choice.actor, BETA)
    for k in range(context.n_suspected):
        reach += context.chances[k]
    suppose_a_show(context.wary, context.work, choice.n_options, beta, reach, belief, kept)


@on_demand
def _gain_warily(
    context: Context, choice: OpenChoice, belief: Floats, kept: float, chance: float, gains: Floats
) -> None:
    _see_through(context, choice, belief, kept)
    add_wary_gains(context.wary, belief, kept, chance, gains)


@on_demand
def _update_warily(context: Context, choice: OpenChoice, row: int) -> None:
    witnesses, belief = context.witnesses, context.witnesses.log_weight[row]
    kept = remembered(witnesses.last_seen, row, context.clock, witnesses.memory)
    _see_through(context, choice, belief, kept)
    revise_warily(context.wary, context.work, choice.chosen, belief, kept)
    witnesses.last_seen[row] = context.clock
