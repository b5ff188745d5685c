"""All that chance decides in a step of menus. No draw depends on what anyone chooses."""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom.arrays import Floats, Ints
from socialtom.lists import Lists
from socialtom.society.draws import (
    AudienceRules,
    draw_audience,
    draw_place,
    draw_weighted,
    with_room,
)


class Meetings(NamedTuple):
    """A row for each agent who has anyone to meet, in the order in which they act."""

    actor: Ints
    partner: Ints
    kind: Ints  # the place of its menu among the world's weights
    uniform: Floats  # the draw that picks an option
    audience: Lists
    saw: Lists
    told: Lists  # once for each witness who tells them


def draw_meetings(
    rules: AudienceRules,
    order: Ints,
    ties: Lists,
    appeal: Floats,
    weights: Floats,
    telling: Floats,
    rng: np.random.Generator,
) -> Meetings:
    """`appeal` has an entry for each tie, NaN where the odds are even. `weights` are the menus'.

    `telling` is each agent's chance of gossip.
    """
    n, degree = len(order), ties.lengths
    actor, everyone = order[degree[order] > 0], np.arange(n)
    n_present = min(rules.n_bystanders + 1, n if rules.from_anyone else degree.max())
    likely = 4 + 3 * rules.watched * n_present  # draws in a turn, but for gossip
    if rules.gossip:
        likely += n_present * degree.mean()
    draws, group = rng.random(int(n * likely)), np.array(with_room([0, 0], rules.n_bystanders))
    while True:
        partner, kind = np.empty((2, len(actor)), np.int64)
        start, uniform = np.zeros((3, len(actor) + 1), np.int64), np.empty(len(actor))
        who = np.empty((3, max(len(draws), n * n_present)), np.int64)
        results = partner, kind, uniform, start, who
        try:
            _draw(rules, actor, ties, appeal, weights, telling, everyone, draws, group, *results)
        except StopIteration:  # the draws ran out
            draws = np.append(draws, rng.random(len(draws)))
        else:
            audience, saw, told = (Lists(start[k], who[k, : start[k, -1]]) for k in range(3))
            return Meetings(actor, partner, kind, uniform, audience, saw, told)


@inner_kernel
def _draw(
    rules: AudienceRules,
    actor: Ints,
    ties: Lists,
    appeal: Floats,
    weights: Floats,
    telling: Floats,
    everyone: Ints,
    all_draws: Floats,
    group: Ints,
    partner: Ints,
    kind: Ints,
    uniform: Floats,
    start: Ints,
    who: Ints,
) -> None:
    """Fill in the fields of `Meetings`, with the draws in the order of `Member.step`."""
    first_tie, tied = ties
    draws = iter(all_draws)
    n_present = n_saw = n_told = 0
    for turn in range(len(actor)):
        first, last = first_tie[actor[turn]], first_tie[actor[turn] + 1]
        if appeal[first] >= 0:
            partner[turn] = tied[first + draw_weighted(appeal[first:last], draws)]
        else:
            partner[turn] = tied[first + draw_place(last - first, draws)]
        kind[turn] = draw_weighted(weights, draws)
        group[0], group[1] = actor[turn], partner[turn]
        pool = everyone if rules.from_anyone else tied[first:last]
        begin, end = draw_audience(rules, pool, group, 2, draws)
        uniform[turn] = next(draws)
        for one in group[begin:end]:
            who[0, n_present] = one
            n_present += 1
            if not rules.is_unsure or next(draws) < rules.notice:
                who[1, n_saw] = one
                n_saw += 1
        for k in range(start[1, turn], n_saw if rules.gossip else 0):
            for tie in range(first_tie[who[1, k]], first_tie[who[1, k] + 1]):
                if next(draws) < telling[who[1, k]]:
                    who[2, n_told] = tied[tie]
                    n_told += 1
        start[0, turn + 1], start[1, turn + 1], start[2, turn + 1] = n_present, n_saw, n_told
