"""Witnesses telling their neighbours what they saw. Hearers do not pass it on.

Each one present sees by the chance `notice`, and then tells each neighbour by its own `chance`.
 The functions `_of_many` do for a whole step what the others do for one choice.
"""

from collections.abc import Sequence

import numpy as np

from socialtom.arrays import Floats
from socialtom.lists import Lists
from socialtom.society.draws import Draws
from socialtom.society.meetings import Meetings
from socialtom.society.member import Member
from socialtom.worlds.by_group import ByGroup, of_group


def reach(
    notice: float, chance: ByGroup, members: Sequence[Member], actor: int, present: Sequence[int]
) -> tuple[list[int], Floats]:
    """Everyone who may come to know of a choice, and the chance that each will.

    The meta-reward is a sum over these people, so their chances give its exact expectation.
    """
    unaware = dict.fromkeys(present, 1 - notice)
    for witness in present:
        untold = 1 - notice * of_group(chance, members[witness].group)
        for other in members[witness].partners:
            unaware[other.number] = unaware.get(other.number, 1.0) * untold
    unaware.pop(actor, None)
    return list(unaware), 1 - np.fromiter(unaware.values(), float, len(unaware))


def reach_of_many(
    notice: float, chance: Floats, ties: Lists, met: Meetings
) -> tuple[Lists, Floats]:
    n, present = ties.n_rows, met.audience
    around, row = ties.take(present.who), present.row
    keys = np.append(row * n + present.who, row[around.row] * n + around.who)
    keys, first, which = np.unique(keys, return_index=True, return_inverse=True)
    unaware = np.where(first < len(row), 1 - notice, 1.0)
    np.multiply.at(unaware, which[len(row) :], 1 - notice * chance[present.who][around.row])
    order = np.lexsort((first, keys // n))
    order = order[keys[order] % n != met.actor[keys[order] // n]]
    return Lists.of(keys[order] // n, keys[order] % n, present.n_rows), 1 - unaware[order]


def tellers(
    chance: ByGroup, members: Sequence[Member], actor: int, saw: Sequence[int], draws: Draws
) -> dict[Member, list[Member]]:
    """Those who are told of a choice that they did not see, and by whom."""
    told: dict[int, list[Member]] = {}
    for teller in map(members.__getitem__, saw):
        its = of_group(chance, teller.group)
        for hearer in teller.partners:
            if next(draws) < its:
                told.setdefault(hearer.number, []).append(teller)
    return {members[one]: told[one] for one in sorted(told.keys() - {*saw, actor})}


def hearers_of_many(ties: Lists, met: Meetings) -> Lists:
    n, n_rows = ties.n_rows, len(met.actor)
    told, saw = (each.row * n + each.who for each in (met.told, met.saw))
    told = np.setdiff1d(told, np.append(saw, np.arange(n_rows) * n + met.actor))
    return Lists.of(told // n, told % n, n_rows)
