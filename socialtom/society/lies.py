"""Gossip that can mislead: what a teller says that it saw, and how far a hearer believes it.

As in a speech, the teller has a reward over the hearer's belief (14.27). It wishes those whom it
likes to be thought well of, and those whom it dislikes ill. To say that option r was taken is worth

    wish * rho * (what the hearer would then think of the actor) - lying_cost * (r is not so)

where rho is the teller's toward the actor. It takes the hearer to believe it. A hearer raises the
likelihood of the news to the power `1 - doubt * (1 - p)`, where p is its probability that the
teller's rho toward the actor is above 0. Of several tellers it heeds the one whom it credits most.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from socialtom.arrays import Floats
from socialtom.society.draws import Draws
from socialtom.society.member import Member
from socialtom.theory.reputation import pick
from socialtom.theory.witnesses import News, Witnesses
from socialtom.worlds.by_group import of_group
from socialtom.worlds.change import Gossip


def news_of(
    gossip: Gossip,
    witnesses: Witnesses,
    actor: Member,
    chosen: int,
    tellers: Mapping[Member, Sequence[Member]],
    standing: Callable[[int], Floats],
    draws: Draws,
) -> list[News]:
    """For each hearer, who has `tellers`. `standing` gives what each option would make it think."""
    news, step = [], actor.model.clock
    for hearer, its in tellers.items():
        teller, credence = its[0], 1.0
        if doubt := of_group(gossip.doubt, hearer.group):
            trust = [
                witnesses.opinion(hearer.number, one.number, actor.number, step) for one in its
            ]
            best = int(np.argmax([each.p_help for each in trust]))
            teller, credence = its[best], 1 - doubt * (1 - trust[best].p_help)
        told = chosen
        if stake := of_group(gossip.wish, teller.group) * teller.rho.get(actor.name, 0.0):
            worth = stake * standing(hearer.number)
            worth[np.isfinite(worth) & (np.arange(len(worth)) != chosen)] -= gossip.lying_cost
            told = pick(np.where(np.isfinite(worth), worth, -np.inf), teller.beta, next(draws))
        news.append(News(told, credence))
    return news
