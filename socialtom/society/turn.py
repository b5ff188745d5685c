"""The turn: an actor meets its partners before an audience, and each decision is carried out.

This is the only turn that there is. Where a user overrides a method, it asks Python for that one
and goes on. A method that is called from Python comes back to these kernels.
"""

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.lanes import prefetch
from socialtom.arrays import Ints
from socialtom.society.agent_rows import (
    CHOOSE,
    GROUP,
    HAS_LEFT,
    PICK_PARTNER,
    STEP,
    expect_turns,
    has,
    of_agent,
    pair_row,
    pay,
    read_ahead,
    ties_of,
)
from socialtom.society.choices import NO_SIDE, OpenChoice, Turn, current
from socialtom.society.conduct import NOBODY, choose, pick_partner
from socialtom.society.context import Context
from socialtom.society.draws import draw_others, draw_place, draw_weighted, uniform
from socialtom.society.judging import key_of
from socialtom.society.matches import begin_match, play
from socialtom.society.showing import complete, show
from socialtom.society.stock import (
    AFTER,
    GAME,
    HARM,
    MENU,
    N_PARTNERS,
    SANCTION,
    SCENE,
    SORT,
    take_menu,
)
from socialtom.society.tally import count_choice
from socialtom.theory.numbering import expect


@on_demand
def take_turns(context: Context, turn: Turn, order: Ints) -> None:
    """A step. A number below 0 stands for an agent that is no member."""
    agents = context.agents
    read_ahead(agents)
    for k, actor in enumerate(order):
        if k + 2 < len(order) and min(order[k + 1], order[k + 2]) >= 0:
            expect_turns(agents, order[k + 1], order[k + 2])
        if actor < 0:
            ask(context.hooks, "step_of_other", actor)
        elif not has(agents, actor, STEP):
            take_turn(context, turn, actor)
        elif not has(agents, actor, HAS_LEFT):
            ask(context.hooks, "step", actor)


@on_demand
def take_turn(context: Context, turn: Turn, actor: int) -> None:
    """One encounter. An agent with nobody to meet sits the step out."""
    agents = context.agents
    if has(agents, actor, HAS_LEFT):
        return
    if has(agents, actor, PICK_PARTNER):
        partner = int(ask(context.hooks, "pick_partner", actor))
    else:
        partner = pick_partner(context, actor)
    if partner == NOBODY:
        return
    meet(context, turn, actor, partner)
    while True:
        choice = current(turn)
        if has(agents, choice.actor, CHOOSE):
            chosen = int(ask(context.hooks, "choose", choice))
        else:
            chosen = choose(context, choice, choice.actor)
        if not resolve(context, turn, chosen):
            return


@on_demand
def meet(context: Context, turn: Turn, actor: int, partner: int) -> None:
    """Draw a kind of encounter and any further partners, and make its first decision."""
    kind, n = draw_weighted(context.stock.weights, context.draws), 2
    turn.group[0], turn.group[1] = actor, partner
    prefetch(context.agents.rows, (partner, 0))
    n_more = context.stock.kinds[kind, N_PARTNERS] - 1
    if n_more:
        first, last = ties_of(context.agents, actor)
        n = draw_others(context.agents.tied[first:last], n_more, turn.group, n, context.draws)
    turn.first.is_sanction = False
    _begin(context, turn, kind, n)


@on_demand
def _begin(context: Context, turn: Turn, kind: int, n: int) -> None:
    """The first `n` of the turn's `group` are the actor and its partners."""
    choice, sort = turn.first, context.stock.kinds[kind, SORT]
    turn.side, choice.side, choice.slip, choice.is_planned = 0, NO_SIDE, 0.0, False
    choice.kind, choice.actor, choice.n_partners = kind, turn.group[0], n - 1
    for place in range(n - 1):
        choice.partners[place] = turn.group[place + 1]
        pair_row(context.agents, choice.actor, choice.partners[place])
    if context.own_audience:
        ask(context.hooks, "audience", turn)
    else:
        draw_audience(context, turn, n)
    if sort == GAME:
        begin_match(context, turn)
        return
    context.n_events += 1
    if sort == MENU:
        take_menu(context.stock, choice)
    else:
        ask(context.hooks, "begin_scene", choice)
    complete(context, choice)


@on_demand
def draw_audience(context: Context, turn: Turn, n: int) -> None:
    """Write who is present at the first choice, whose parties are the first `n` of the `group`."""
    agents, group, choice = context.agents, turn.group, turn.first
    begin, end = 1 if context.partners_otherwise else n, n
    if uniform(context.draws) < context.watched:
        first, last = (0, 0) if context.from_anyone else ties_of(agents, group[0])
        pool = agents.present if context.from_anyone else agents.tied[first:last]
        begin = 1 if context.partners_if_watched else n
        end = draw_others(pool, context.n_bystanders, group, n, context.draws)
    choice.n_present = end - begin
    for k in range(end - begin):
        choice.present[k] = group[begin + k]
        expect(context.witnesses, key_of(context, choice, group[begin + k]))


@on_demand
def resolve(context: Context, turn: Turn, chosen: int) -> bool:
    """Pay out a choice, show it and log it. Say whether another decision follows."""
    choice, stock = current(turn), context.stock
    choice.chosen, choice.serial = chosen, choice.serial + 1
    if context.agents.has_leavers and _is_deserted(context, choice):
        return False
    if choice.side != NO_SIDE:
        return play(context, turn)
    _pay(context, choice)
    n_saw = show(context, choice)
    if stock.kinds[choice.kind, SORT] == SCENE:
        if not ask(context.hooks, "advance_scene", choice):
            return False
        context.n_events += not choice.is_planned  # to observers, each such decision is a menu
        complete(context, choice)
        return True
    has_sanctions = len(stock.kinds) > len(stock.weights)
    return has_sanctions and not choice.is_sanction and _sanction(context, turn, n_saw)


@on_demand
def _is_deserted(context: Context, choice: OpenChoice) -> bool:
    """Whether one of its parties has left since the encounter began."""
    is_deserted = has(context.agents, choice.actor, HAS_LEFT)
    for place in range(choice.n_partners):
        is_deserted |= has(context.agents, choice.partners[place], HAS_LEFT)
    return is_deserted


@subroutine
def _pay(context: Context, choice: OpenChoice) -> None:
    agents, group = context.agents, int(of_agent(context.agents, choice.actor, GROUP))
    pay(agents, choice.actor, choice.features[0, choice.chosen])
    for place in range(choice.n_partners):
        given = choice.paid[place, choice.chosen]
        pay(agents, choice.partners[place], given)
        count_choice(agents.tally, group, given > 0, given < 0)


@on_demand
def _sanction(context: Context, turn: Turn, n_saw: int) -> bool:
    """Whether a third party saw an offence, and now faces a decision."""
    choice, stock, third_parties = turn.first, context.stock, context.informed
    worst, n = 0, 0
    for place in range(choice.n_partners):
        if choice.paid[place, choice.chosen] < choice.paid[worst, choice.chosen]:
            worst = place
    for one in context.informed[:n_saw]:
        if one != choice.partners[worst]:
            third_parties[n], n = one, n + 1
    is_harm = choice.paid[worst, choice.chosen] < 0
    for kind in range(len(stock.weights), len(stock.kinds) if n else 0):
        is_offence = is_harm if stock.kinds[kind, AFTER] == HARM else _rides_free(choice)
        if is_offence and uniform(context.draws) < stock.chances[kind, SANCTION]:
            turn.group[0] = third_parties[draw_place(n, context.draws)]
            turn.group[1], turn.group[2] = choice.actor, choice.partners[worst]
            choice.is_sanction = True
            _begin(context, turn, kind, 1 + stock.kinds[kind, N_PARTNERS])
            return True
    return False


@subroutine
def _rides_free(choice: OpenChoice) -> bool:
    """Whether the choice pays the partners the least in all, where another option pays more."""
    least, most, taken = np.inf, -np.inf, 0.0
    for a in range(choice.n_options):
        total = 0.0
        for place in range(choice.n_partners):
            total += choice.paid[place, a]
        least, most = min(least, total), max(most, total)
        taken = total if a == choice.chosen else taken
    return taken == least < most
