"""Witnesses telling their neighbours what they saw. Hearers do not pass it on.

Each one present sees by the chance `notice`, and then tells each neighbour by its own `chance`.

Gossip can mislead. As in a speech, the teller has a reward over the hearer's belief (14.27). It
wishes those whom it likes to be thought well of, and those whom it dislikes ill. To say that option
r was taken is worth

    wish * rho * (what the hearer would then think of the actor) - lying_cost * (r is not so)

where rho is the teller's toward the actor. It takes the hearer to believe it. A hearer raises the
likelihood of the news to the power `1 - doubt * (1 - p)`, where p is its probability that the
teller's rho toward the actor is above 0. Of several tellers it heeds the one whom it credits most.
"""

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom._kernels.decorators import subroutine
from socialtom.arrays import Ints
from socialtom.society.agent_rows import BETA, CHANCE, DOUBT, WISH, of_agent, of_gossip, ties_of
from socialtom.society.choices import OpenChoice
from socialtom.society.context import Context
from socialtom.society.draws import uniform
from socialtom.society.judging import write_gains
from socialtom.theory.reputation import count_plans, draw_option
from socialtom.theory.witnesses import belief_key, write_opinion

_KNOWS = -2  # as an agent's place: it needs no telling


@on_demand
def add_reach(context: Context, choice: OpenChoice) -> None:
    """Make the `suspected`, who are those present, everyone who may come to know of a choice.

    The meta-reward is a sum over these people, so their chances give its exact expectation.
    """
    agents, suspected, places = context.agents, context.suspected, context.places
    unaware, n = context.chances, context.n_suspected
    for k in range(n):
        places[suspected[k]], unaware[k] = k, 1 - context.notice
    for k in range(choice.n_present):
        untold = 1 - context.notice * of_gossip(agents, suspected[k], CHANCE)
        first, last = ties_of(agents, suspected[k])
        for other in agents.tied[first:last]:
            if other != choice.actor:
                if places[other] < 0:
                    places[other], suspected[n], unaware[n] = n, other, 1.0
                    n += 1
                unaware[places[other]] *= untold
    for k in range(n):
        places[suspected[k]], context.chances[k] = -1, 1 - unaware[k]
    context.n_suspected = n


@on_demand
def tell(context: Context, choice: OpenChoice, n_saw: int) -> int:
    """Add the hearers to the `informed`, in the order of their numbers. Count them all."""
    agents, informed, places, n = context.agents, context.informed, context.places, n_saw
    places[choice.actor] = _KNOWS
    for k in range(n_saw):
        places[informed[k]] = _KNOWS
    for k in range(n_saw):
        chance, (first, last) = of_gossip(agents, informed[k], CHANCE), ties_of(agents, informed[k])
        for hearer in agents.tied[first:last]:
            if uniform(context.draws) < chance and places[hearer] != _KNOWS:
                if places[hearer] < 0:
                    places[hearer], informed[n], context.trust[hearer] = n, hearer, -1.0
                    n += 1
                if context.can_mislead:
                    _weigh_teller(context, choice, hearer, informed[k])
    _sort_hearers(informed[n_saw:n], places)
    places[choice.actor] = -1
    for k in range(n):
        places[informed[k]] = -1
    for k in range(n_saw, n):
        context.told[k], context.credence[k] = choice.chosen, 1.0
        if context.can_mislead:
            _mislead(context, choice, k)
    return n


@subroutine
def _sort_hearers(hearers: Ints, places: Ints) -> None:
    """They are those with a place. If they are many, it is quicker to look through everyone."""
    if len(hearers) ** 2 > len(places):
        k = 0
        for one in range(len(places)):
            if places[one] >= 0:
                hearers[k], k = one, k + 1
        return
    for k in range(1, len(hearers)):
        one, at = hearers[k], k
        while at and hearers[at - 1] > one:
            hearers[at], at = hearers[at - 1], at - 1
        hearers[at] = one


@on_demand
def _weigh_teller(context: Context, choice: OpenChoice, hearer: int, teller: int) -> None:
    """Keep the first of those whom a hearer trusts most."""
    trust = 1.0
    if of_gossip(context.agents, hearer, DOUBT):
        key = belief_key(context.witnesses, hearer, teller, choice.actor)
        write_opinion(context.witnesses, key, context.clock, context.opinion)
        trust = context.opinion[1]
    if trust > context.trust[hearer]:
        context.tellers[hearer], context.trust[hearer] = teller, trust


@on_demand
def _mislead(context: Context, choice: OpenChoice, k: int) -> None:
    """What the k-th of the `informed` is told, and how far it believes that."""
    agents, hearer, n = context.agents, context.informed[k], choice.n_options
    teller, wish = context.tellers[hearer], of_gossip(agents, context.tellers[hearer], WISH)
    stake = wish * ask(agents, "rho_if_known", teller, choice.actor) if wish else 0.0
    if stake:
        worth = context.standing[: count_plans(n, context.lookahead)]
        write_gains(context, choice, context.informed[k : k + 1], context.credence[k:], worth)
        for a in range(n):
            worth[a] = stake * worth[a] - (context.lying_cost if a != choice.chosen else 0.0)
            if context.work[0, a, 0] == -np.inf:  # not on offer
                worth[a] = -np.inf
        context.told[k] = draw_option(
            worth[:n], of_agent(agents, teller, BETA), uniform(context.draws)
        )
    context.credence[k] = 1 - of_gossip(agents, hearer, DOUBT) * (1 - context.trust[hearer])
