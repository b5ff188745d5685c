"""Every agent's turn at once, in kernels, where nobody's conduct is overridden.

An agent acts once in a step, and only its own act changes what is believed of it. So the turns of
a step do not depend on each other, and can be taken stage by stage. The agents remain the only
record of their minds: each step reads their attributes afresh.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.logs.recorder import Recorder
from socialtom.society.meetings import Lists, Meetings, draw_meetings
from socialtom.society.member import Member
from socialtom.society.offers import MENUS_AT_ONCE, Offers
from socialtom.theory.replay import Audiences, Choosers, replay_gains
from socialtom.theory.values import ValueTables
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.world import World

_CONDUCT = ("step", "pick_partner", "choose", "worth", "utility")
_NOBODY = np.empty(0, np.int64)


def methods_of(kind: type, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(kind, name) for name in names}


def keep_to(methods: dict[str, Any], objects: Sequence[Any]) -> bool:
    """Whether all `objects` have just these `methods`, from their classes and for themselves."""
    same = all(methods_of(kind, methods) == methods for kind in set(map(type, objects)))
    own = map(dict.keys, _each("__dict__", objects))
    return same and all(map(methods.keys().isdisjoint, own))


_AS_WRITTEN = methods_of(Member, _CONDUCT)


class WholeStep:
    """Takes the steps of a world of menus and the linear utility, as single agents would."""

    def __init__(self, world: World, offers: Offers) -> None:
        self._world, self._offers = world, offers
        self._suits = _knows_all(world, offers)
        self._kinds, self._weights = (
            list(world.weights),
            np.cumsum([*world.weights.values()], 0, float),
        )
        self._members: list[Member] = []  # as they were when `_ties` was made
        self._partners: list[list[Member]] = []
        self._ties: Lists | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_members": [], "_partners": [], "_ties": None}

    def take(self, community: Any, recorder: Recorder) -> bool:
        """Take the step that is under way, or change nothing and return False."""
        members = community.roster.members
        if not (self._suits and keep_to(_AS_WRITTEN, members)) or any(_each("lapse", members)):
            return False
        ties = self._ties_of(members)
        if ties is None or not len(ties.who) or (appeal := _appeal(members, ties)) is None:
            return False
        met = draw_meetings(self._world, community.random, ties, appeal, self._weights)
        try:
            theta, beta, payoff = (
                np.fromiter(_each(name, members), float) for name in ("theta", "beta", "payoff")
            )
        except (TypeError, ValueError):
            return False
        if not np.isfinite(theta.sum() + beta.sum()):
            return False
        community.random.setstate(met.state)
        rho = _rho_in(met, members)
        strangers = {
            row: _pair(met, members, row) for row in np.flatnonzero(np.isnan(rho)).tolist()
        }
        tables = self._menus(met.kind, community, strangers)
        n_options = tables.option_start[1:] - tables.option_start[:-1]
        if community.regard:
            weights = [community.regard.weights(*_pair(met, members, k)) for k in range(len(rho))]
            own, other = np.array(weights).repeat(n_options, axis=0).T
        else:
            own, other = 1.0, (_rho_in(met, members) if strangers else rho).repeat(n_options)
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
        paid = np.stack([tables.own[taken], tables.other[taken]], axis=1)
        both = np.stack([met.actor, met.partner], axis=1)
        np.add.at(payoff, both.ravel(), paid.ravel())
        for member, total in zip(members, payoff.tolist(), strict=True):
            member.payoff = total
        community.tally.note_many(list(_each("group", members)), both, paid)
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

    def _ties_of(self, members: list[Member]) -> Lists | None:
        """None if anyone lists itself, or somebody who is not a member."""
        partners = list(_each("partners", members))
        if partners != self._partners or members != self._members:
            self._members, self._partners = members.copy(), list(map(list, partners))
            number = {member: place for place, member in enumerate(members)}
            who = np.array([number.get(one, -1) for one in chain(*partners)], np.int64)
            ties = Lists(np.cumsum([0, *map(len, partners)]), who)
            self._ties = None if ((who < 0) | (who == ties.row)).any() else ties
        return self._ties

    def _menus(
        self, kind: Ints, community: Any, strangers: dict[int, tuple[Member, Member]]
    ) -> ValueTables:
        """Draw each batch of menus when its first is needed, and so a rho toward each stranger."""
        offers, rng, n = self._offers, community.rng, len(community.roster.members)
        size, batches = min(n, MENUS_AT_ONCE), [(row, -1, _NOBODY) for row in strangers]
        n_options = np.empty(len(kind), np.int64)
        for number, name in enumerate(self._kinds):
            rows = np.flatnonzero(kind == number)
            n_options[rows] = len(offers.encounters[name].options)
            batches += [
                (rows[at], number, rows[at : at + size]) for at in range(0, len(rows), size)
            ]
        start = np.append(0, n_options.cumsum())
        own, other = np.empty((2, start[-1]))
        for first, number, rows in sorted(batches):
            if number < 0:
                community.roster.acquaint([strangers[first]], rng)
                continue
            name = self._kinds[number]
            drawn = offers.draw(name, rng, n)
            places = start[rows, None] + np.arange(drawn[0].shape[1])
            own[places], other[places] = drawn[0][: len(rows)], drawn[1][: len(rows)]
            offers.waiting[name] = offers.each([part[len(rows) :] for part in drawn])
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


def _each(name: str, members: Iterable[Member]) -> Iterable[Any]:
    return map(attrgetter(name), members)


def _pair(met: Meetings, members: list[Member], row: int) -> tuple[Member, Member]:
    return members[met.actor[row]], members[met.partner[row]]


def _rho_in(met: Meetings, members: list[Member]) -> Floats:
    """Each actor's, NaN toward a stranger. It is read in the members' order, which is quicker."""
    partner = np.zeros(len(members), np.int64)
    partner[met.actor] = met.partner
    names = np.fromiter(_each("name", members), object, len(members))[partner].tolist()
    return np.fromiter(map(dict.get, _each("rho", members), names, repeat(np.nan)), float)[
        met.actor
    ]


def _appeal(members: list[Member], ties: Lists) -> Floats | None:
    """For each tie, NaN where the actor's odds are even. None if any are not proper odds."""
    appeal, given = np.full(len(ties.who), np.nan), list(_each("appeal", members))
    if given.count(None) < len(given):
        uneven = np.array([each is not None for each in given])
        given = [each for each in given if each is not None]
        if list(map(len, given)) != ties.lengths[uneven].tolist():
            return None
        appeal[uneven[ties.row]] = odds = np.fromiter(chain(*given), float)
        if (
            not ((odds >= 0) & (odds < np.inf)).all()
            or (np.bincount(ties.row, appeal) == 0)[ties.row].any()
        ):
            return None
    return appeal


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
    n_plans = sum((start[1:] - start[:-1]) ** (k + 1) for k in range(judgement.lookahead))
    changed = witnesses.rows_of(*_subjects(met, informed), new=True)
    asked = changed if expected is informed else witnesses.rows_of(*_subjects(met, expected))
    steps, chosen = np.full(n, step), np.empty(n, np.int64)
    audiences = Audiences(steps, chosen, expected.start, asked, chance, informed.start, changed, 0)
    plan_start, choosers = (
        np.append(0, (n_plans * vain).cumsum()),
        Choosers(utility, theta, met.uniform),
    )
    replay_gains(
        tables, beta, audiences, judgement, plan_start, np.arange(n), witnesses.beliefs, choosers
    )
    return chosen


def _subjects(met: Meetings, knowing: Lists) -> tuple[Ints, Ints, Ints]:
    lengths = knowing.lengths
    return knowing.who, met.actor.repeat(lengths), met.partner.repeat(lengths)
