"""The methods of a `Member`, as kernels. Each asks Python for any other that is overridden."""

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom.society.agent_rows import (
    BETA,
    HAS_SCRIPT,
    LAPSE,
    THETA,
    UTILITY,
    WORTH,
    has,
    of_agent,
    ties_of,
)
from socialtom.society.choices import OpenChoice
from socialtom.society.context import Context
from socialtom.society.draws import draw_place, draw_weighted, uniform
from socialtom.society.judging import write_gains
from socialtom.society.showing import suspect
from socialtom.society.valuing import write_utility
from socialtom.theory.history import recall_row
from socialtom.theory.reputation import count_plans, draw_option, write_worth
from socialtom.worlds.scripts import chance_of_cooperating

NOBODY = -1


@on_demand
def pick_partner(context: Context, actor: int) -> int:
    agents = context.agents
    first, last = ties_of(agents, actor)
    if first == last:
        return NOBODY
    if context.round_robin:
        place = (actor + context.clock - 1) % (last - first)
    elif agents.appeal[first] >= 0:
        place = draw_weighted(agents.appeal[first:last], context.draws)
    else:
        place = draw_place(last - first, context.draws)
    return int(agents.tied[first + place])


@on_demand
def choose(context: Context, choice: OpenChoice, chooser: int) -> int:
    """The number of an option, drawn by softmax over its worth; or by a script."""
    agents, draws = context.agents, context.draws
    if has(agents, chooser, HAS_SCRIPT):
        return _follow_script(context, choice, chooser)
    if has(agents, chooser, WORTH):
        ask(context.hooks, "worth", choice, chooser)
    else:
        weigh(context, choice, chooser)
    worth, lapse = choice.worth[: choice.n_options], of_agent(agents, chooser, LAPSE)
    if lapse and uniform(draws) < lapse:
        for a in range(len(worth)):
            worth[a] = 0.0 if worth[a] > -np.inf else worth[a]
    return draw_option(worth, of_agent(agents, chooser, BETA), uniform(draws))


@on_demand
def weigh(context: Context, choice: OpenChoice, chooser: int) -> None:
    """Write each option's `worth`: its utility, plus theta times what witnesses would think."""
    agents = context.agents
    if has(agents, chooser, UTILITY):
        ask(context.hooks, "utility", choice, chooser)
    else:
        write_utility(context.valuer, agents, choice, chooser)
    utility, theta = choice.utility[: choice.n_options], of_agent(agents, chooser, THETA)
    if not (theta and choice.n_present):
        for a in range(len(utility)):
            choice.worth[a] = utility[a]
        return
    if context.own_reputation_gains:
        n_plans = int(ask(context.hooks, "reputation_gains", choice))
    else:
        n_plans = foresee(context, choice)
    write_worth(utility, choice.gains[:n_plans], theta, context.patience, choice.worth)


@on_demand
def foresee(context: Context, choice: OpenChoice) -> int:
    """Write the `gains` of each plan, and count them."""
    suspect(context, choice)
    n, n_plans = context.n_suspected, count_plans(choice.n_options, context.lookahead)
    write_gains(context, choice, context.suspected[:n], context.chances, choice.gains[:n_plans])
    return n_plans


@on_demand
def _follow_script(context: Context, choice: OpenChoice, chooser: int) -> int:
    """Of options that pay the partners alike, it takes the one that pays itself most."""
    draws, history, lapse = context.draws, context.history, of_agent(context.agents, chooser, LAPSE)
    if lapse and uniform(draws) < lapse:
        return draw_place(choice.n_options, draws)
    chances = 0.0
    for place in range(choice.n_partners):
        recall = history.held.rows[recall_row(history, chooser, choice.partners[place])]
        chances += chance_of_cooperating(context.agents.scripts[chooser], recall)
    sign = 1.0 if uniform(draws) * choice.n_partners < chances else -1.0
    best, most, own = 0, -np.inf, choice.features[0]
    for a in range(choice.n_options):
        paid = 0.0
        for place in range(choice.n_partners):
            paid += sign * choice.paid[place, a]
        if paid > most or (paid == most and own[a] >= own[best]):
            best, most = a, paid
    return best
