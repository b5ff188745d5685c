"""Every agent's turn at once, in kernels, where nobody's conduct is overridden.

An agent acts once in a step, and only its own act changes what is believed of it. So the turns of
a step do not depend on each other, and can be taken stage by stage.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.logs.recorder import Recorder
from socialtom.society.meetings import Lists, Meetings, draw_meetings
from socialtom.society.member import Member
from socialtom.society.muster import Muster
from socialtom.society.offers import MENUS_AT_ONCE, Offers
from socialtom.theory.replay import Audiences, Choosers, replay_gains
from socialtom.theory.values import ValueTables
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.world import World

_NOBODY = np.empty(0, np.int64)


class WholeStep:
    """Takes the steps of a world of menus and the linear utility, as single agents would."""

    def __init__(self, world: World, offers: Offers) -> None:
        self._world, self._offers = world, offers
        self._suits = _knows_all(world, offers)
        self._kinds = list(world.weights)
        self._weights = np.cumsum([*world.weights.values()], 0, float)

    def take(self, community: Any, muster: Muster, recorder: Recorder) -> bool:
        """Take the step that is under way, or change nothing and return False."""
        if not (self._suits and muster.as_written) or (network := muster.network) is None:
            return False
        try:
            theta, beta = muster.numbers["theta"], muster.numbers["beta"]
        except (TypeError, ValueError):
            return False
        if not np.isfinite(theta.sum() + beta.sum()):
            return False
        members, ties = muster.members, network[0]
        met = draw_meetings(self._world, community.random, *network, self._weights)
        rho = muster.rho(met.actor, met.partner)
        strangers = {
            row: _pair(met, members, row) for row in np.flatnonzero(np.isnan(rho)).tolist()
        }
        tables = self._menus(met.kind, community, strangers)
        n_options = tables.option_start[1:] - tables.option_start[:-1]
        if community.regard:
            weights = [community.regard.weights(*_pair(met, members, k)) for k in range(len(rho))]
            own, other = np.array(weights).repeat(n_options, axis=0).T
        else:
            rho = muster.rho(met.actor, met.partner) if strangers else rho
            own, other = 1.0, rho.repeat(n_options)
        expected, chance, heard = self._who_knows(met, ties)
        chosen = _choose_and_show(
            community.witnesses,
            community.clock,
            met,
            tables,
            own * tables.own + other * tables.other,
            theta[met.actor],
            beta[met.actor],
            expected,
            chance,
            met.saw if heard is None else _joined(met.saw, heard),
        )
        taken = tables.option_start[:-1] + chosen
        paid = np.array([tables.own[taken], tables.other[taken]]).T.ravel()
        both = np.array([met.actor, met.partner]).T.ravel()
        muster.pay(both, paid)
        names, group = muster.groups
        community.tally.note_many(names, group[both], paid)
        numbers = {
            "event": community.n_events + 1 + np.arange(len(chosen)),
            "step": community.clock,
            "actor": met.actor,
            "partner": met.partner,
            "chosen": chosen,
            "n_options": n_options,
            "n_witnesses": met.saw.lengths,
        }
        community.n_events += len(chosen)
        first_row = len(recorder)
        recorder.add_many(numbers, tables.own, tables.other, met.saw.who)
        if self._world.witnesses.notice < 1 or heard is not None:
            rows = np.flatnonzero(met.audience.lengths)
            lengths = expected.lengths[rows]
            recorder.amend_many("suspected", first_row + rows, lengths, expected.who)
            recorder.amend_many("chances", first_row + rows, lengths, chance)
            if heard is not None:
                recorder.amend_many("hearers", first_row + rows, heard.lengths[rows], heard.who)
        return True

    def _menus(
        self, kind: Ints, community: Any, strangers: dict[int, tuple[Member, Member]]
    ) -> ValueTables:
        """Draw each batch of menus when its first is needed, and so a rho toward each stranger."""
        offers, rng, n = self._offers, community.rng, len(community.roster.members)
        size, batches = min(n, MENUS_AT_ONCE), [(row, -1, _NOBODY) for row in strangers]
        n_options, start = np.empty(len(kind), np.int64), np.zeros(len(kind) + 1, np.int64)
        for number, name in enumerate(self._kinds):
            rows = (kind == number).nonzero()[0]
            n_options[rows] = len(offers.encounters[name].options)
            batches += [
                (rows[at], number, rows[at : at + size]) for at in range(0, len(rows), size)
            ]
        n_options.cumsum(out=start[1:])
        own, other = np.empty((2, start[-1]))
        for first, number, rows in sorted(batches):
            if number < 0:
                community.roster.acquaint([strangers[first]], rng)
                continue
            places = start[rows, None] + np.arange(n_options[first])
            own[places], other[places] = offers.payoffs(self._kinds[number], rng, n, len(rows))
        unplanned = np.full(len(kind), -1), np.empty((0, 0, 0))
        return ValueTables(
            community.witnesses.rho, start, own, other, *unplanned, int(n_options.max())
        )

    def _who_knows(self, met: Meetings, ties: Lists) -> tuple[Lists, Floats, Lists | None]:
        """Those who may come to know, the chance of each, and those told. See `Grapevine`."""
        notice, gossip, present = self._world.witnesses.notice, self._world.gossip, met.audience
        chance = np.full(len(present.who), float(notice))
        if not gossip.chance:
            return present, chance, None
        n, n_rows = len(ties.start) - 1, len(met.actor)
        told, saw = (each.row * n + each.who for each in (met.told, met.saw))
        told = np.setdiff1d(told, np.append(saw, np.arange(n_rows) * n + met.actor))
        heard = Lists.of(told // n, told % n, n_rows)
        if not gossip.anticipated:
            return present, chance, heard
        around, row = ties.take(present.who), present.row
        keys = np.append(row * n + present.who, row[around.row] * n + around.who)
        keys, first, which = np.unique(keys, return_index=True, return_inverse=True)
        unaware = np.where(first < len(row), 1 - notice, 1.0)
        np.multiply.at(unaware, which[len(row) :], 1 - notice * gossip.chance)
        order = np.lexsort((first, keys // n))
        order = order[keys[order] % n != met.actor[keys[order] // n]]
        return Lists.of(keys[order] // n, keys[order] % n, n_rows), 1 - unaware[order], heard


def _knows_all(world: World, offers: Offers) -> bool:
    """Whether nothing can happen in `world` but what `WholeStep` does."""
    menus = all(kind in offers.waiting for kind, weight in world.weights.items() if weight)
    return (
        menus
        and world.utility.is_plain
        and not offers.extras
        and "lapse" not in world.rules.typical
        and world.reputation.witness != "wary"
        and not world.joint_menus
    )


def _pair(met: Meetings, members: list[Member], row: int) -> tuple[Member, Member]:
    return members[met.actor[row]], members[met.partner[row]]


def _joined(one: Lists, other: Lists) -> Lists:
    return Lists.of(
        np.append(one.row, other.row), np.append(one.who, other.who), len(one.start) - 1
    )


def _choose_and_show(
    witnesses: Witnesses,
    step: int,
    met: Meetings,
    tables: ValueTables,
    utility: Floats,
    theta: Floats,
    beta: Floats,
    expected: Lists,
    chance: Floats,
    informed: Lists,
) -> Ints:
    """Each actor's choice, which its witnesses then learn from."""
    n, start, judgement = len(theta), tables.option_start, witnesses.judgement
    vain = (theta != 0) & (met.audience.lengths > 0)
    n_plans: Any = sum((start[1:] - start[:-1]) ** (k + 1) for k in range(judgement.lookahead))
    changed = witnesses.rows_of(*_subjects(met, informed), new=True)
    asked = changed if expected is informed else witnesses.rows_of(*_subjects(met, expected))
    steps, chosen = np.full(n, step), np.empty(n, np.int64)
    audiences = Audiences(steps, chosen, expected.start, asked, chance, informed.start, changed, 0)
    plan_start, choosers = np.zeros(n + 1, np.int64), Choosers(utility, theta, met.uniform)
    (n_plans * vain).cumsum(out=plan_start[1:])
    replay_gains(
        tables, beta, audiences, judgement, plan_start, np.arange(n), witnesses.beliefs, choosers
    )
    return chosen


def _subjects(met: Meetings, knowing: Lists) -> tuple[Ints, Ints, Ints]:
    lengths = knowing.lengths
    return knowing.who, met.actor.repeat(lengths), met.partner.repeat(lengths)
