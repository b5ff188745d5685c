"""What the turn needs to know of the members, as arrays.

The agents remain the only record of their minds, and a user's code may change any of them at any
time. So a row is read from its agent when a kernel first wants it, and bears the `epoch` of that
reading. A new epoch begins whenever such code has run within a step. Otherwise only the rows of
those who have been `touched` are read again.
"""

import struct
from itertools import compress
from operator import attrgetter, ne
from typing import Any

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.lanes import prefetch
from socialtom._kernels.shared import Shared, floats, ints, part, whole
from socialtom.arrays import Ints
from socialtom.errors import InputError
from socialtom.lists import starts
from socialtom.society.alterations import Alterations
from socialtom.society.member import Member
from socialtom.society.overrides import methods_of
from socialtom.society.regard import Regard
from socialtom.society.roster import Roster, Touched
from socialtom.society.tally import StepTally, count_payoff
from socialtom.theory.numbering import KeyedRows, enter, expect, pair_key
from socialtom.worlds.by_group import of_group
from socialtom.worlds.world import World

_EPOCH, THETA, BETA, LAPSE, _PAYOFF, GROUP, _FLAGS, _PLACE = range(8)  # of `rows`
_ROW: Any = struct.Struct("8d")  # it writes a row in a third of the time that NumPy takes
CHANCE, WISH, DOUBT = range(3)  # of `gossip`, which has the rows of the `tally`
_READING, OWN_WEIGHT, RHO = range(3)  # of `pairs`. The utility's other parameters follow.
#: An agent's flags: the methods that it overrides, and two facts.
STEP, PICK_PARTNER, CHOOSE, WORTH, UTILITY, HAS_LEFT, HAS_SCRIPT = (1 << k for k in range(7))
_METHODS = {
    "step": STEP,
    "pick_partner": PICK_PARTNER,
    "choose": CHOOSE,
    "worth": WORTH,
    "utility": UTILITY,
}
_AS_WRITTEN, _NAMES = methods_of(Member, _METHODS), frozenset(_METHODS)
_FEW = 8  # of an actor's ties, whose pairs are fetched ahead
_MANY = 1000  # agents, past which their objects do not fit in the processor's cache
_MOST_PAIRS = 16  # for each agent, that are kept though they are out of date


class AgentRows(Shared):
    """Agents go by their numbers. `parameters` are the utility's, with rho first."""

    epoch = whole()
    n_members = whole()
    tally = part(StepTally)
    rows = floats(2)
    readings = ints()  # a pair's row holds while it bears its actor's number here
    n_readings = whole()
    scripts = floats(2)  # `Script.row`
    gossip = floats(2)
    spans = ints(2)  # the epoch, and where an agent's ties begin and end
    tied = ints()
    appeal = floats()  # of each tie; an agent's first is NaN if its odds are even
    pairs = part(KeyedRows)
    present = ints()  # everyone who has not left, if bystanders are drawn from them
    has_leavers = whole()
    paid = ints()  # those whose payoff is ahead of their attribute
    totals = floats()  # those payoffs
    n_paid = whole()

    def __init__(self, world: World, roster: Roster, parameters: list[str]) -> None:
        self._world, self._roster, self._parameters = world, roster, parameters
        self._has_scripts, self.gossip = world.has_scripts, np.empty((0, 3))
        self._groups: dict[str, int] = {}
        self.regard: Regard | None = None
        self.tally, self.pairs = StepTally(), KeyedRows([0.0] * (RHO + len(parameters)))
        self._pair_format = f"{RHO + len(parameters)}d"
        self.overridden_for_all, self.epoch = 0, 1
        self.forget()

    def forget(self) -> None:
        """The members are new."""
        self._members: list[Member] = []
        self._partners: list[list[Member] | None] = []  # as they were when last numbered
        self._alterations, self._epoch_of_copies = Alterations(self._has_scripts), 0
        self._sizes, self._n_tied = (-1, -1), 0
        self.rows, self.scripts = np.empty((0, 8)), np.empty((0, 6))
        self.spans, self.readings = np.empty((0, 3), np.int64), np.empty(0, np.int64)
        self.tied, self.appeal = np.empty(64, np.int64), np.empty(64)
        self.pairs.clear()
        self.reconsider_classes(self.overridden_for_all)

    def renumber(self, new: Ints) -> None:
        """Agent i becomes `new[i]`, or has left for -1. Whoever was tied to it is `touched`."""
        kept = np.flatnonzero(new[: len(self._partners)] >= 0)
        for each in (self.rows, self.readings, self.spans, self.scripts):
            each[: len(kept)], each[len(kept) :] = each.take(kept, axis=0), 0
        self._partners = list(map(self._partners.__getitem__, kept.tolist()))
        self._alterations.keep(kept.tolist())
        self._close_gaps(0)
        self.tied[:] = np.append(new, -1)[self.tied]
        for number in np.searchsorted(self.spans[:, 2], np.flatnonzero(self.tied < 0), "right"):
            self._partners[number] = None
        self.pairs.renumber(new)
        self._members, self._sizes = [], (-1, -1)

    def reconsider_classes(self, for_all: int) -> None:
        """Methods may have been replaced on a class. Those `for_all` count as overridden."""
        self.epoch += for_all != self.overridden_for_all
        self.overridden_for_all = for_all
        self._overridden: dict[type, int] = {}

    def find_alterations(self) -> None:
        """Before a step: add to the `touched` those whom other code has changed since the last."""
        members, touched = self._roster.members, self._roster.touched.wholly
        if self._epoch_of_copies == self.epoch:
            touched.update(self._alterations.find(members))
            payoffs = map(attrgetter("payoff"), members)
            touched.update(compress(members, map(ne, payoffs, self.rows[:, _PAYOFF].tolist())))
        else:  # rows were read after the copies were made, and so may differ from them
            self._alterations.keep([])
            self._epoch_of_copies = self.epoch = self.epoch + 1

    def catch_up(self, is_left_alone: bool) -> None:
        """Agents may have come or gone. Unless they were left alone, any may have changed."""
        members, leavers, touched = self._roster.members, self._roster.leavers, self._roster.touched
        if self._sizes != (len(members), len(leavers)):
            self._sizes, self.has_leavers = (len(members), len(leavers)), bool(leavers)
            self._admit(members)
            if self._world.witnesses.pool == "anyone":
                gone = [one.number for one in leavers]
                self.present = np.delete(np.arange(len(members)), np.array(gone, int))
        if not is_left_alone or (self.regard and (touched.pairs or touched.wholly)):
            self.epoch += 1  # deeper regard weighs everyone's rho
            if self.pairs.count > _MOST_PAIRS * len(members):
                self.pairs.clear()
        else:
            wholly, self.n_readings = _numbers(touched.wholly), self.n_readings + 1
            self.rows[wholly, _EPOCH] = self.spans[wholly, _EPOCH] = 0
            self.spans[_numbers(touched.ties), _EPOCH] = 0
            self.readings[_numbers(touched.pairs)] = self.n_readings
        if touched.ties or touched.pairs or touched.wholly:
            self._roster.touched = Touched()

    def pay_out(self) -> None:
        """Bring the agents' `payoff` up to date. Call it before any other code runs."""
        if n := self.n_paid:
            members, paid, totals, self.n_paid = self._members, self.paid[:n], self.totals[:n], 0
            if n > _MANY:  # as they lie in memory
                paid, totals = paid[order := paid.argsort()], totals[order]
            for number, payoff in zip(paid.tolist(), totals.tolist(), strict=True):
                members[number].payoff = payoff

    def read(self, number: int) -> None:
        one = self._members[number]
        if (flags := self._overridden.get(type(one))) is None:
            found = methods_of(type(one), _METHODS)
            flags = sum(flag for name, flag in _METHODS.items() if found[name] != _AS_WRITTEN[name])
            self._overridden[type(one)] = flags = flags | self.overridden_for_all
        if not one.__dict__.keys().isdisjoint(_NAMES):
            flags |= sum(_METHODS[name] for name in _NAMES.intersection(one.__dict__))
        if one.has_left:
            flags |= HAS_LEFT
        if self._has_scripts and (script := one.strategy):
            self.scripts[number], flags = script.row, flags | HAS_SCRIPT
        if (group := self._groups.get(one.group)) is None:
            group = self._add_group(one.group)
        mind = one.theta, one.beta, one.lapse, one.payoff
        try:
            _ROW.pack_into(self.rows, _ROW.size * number, self.epoch, *mind, group, flags, 0)
        except struct.error:
            cause = f"theta, beta, lapse and payoff must be numbers; got {mind!r:.80}"
            raise self._refusal(one, cause) from None

    def read_ties(self, number: int) -> bool:
        """Returns whether the odds of picking them are uneven."""
        one = self._members[number]
        if (before := self._partners[number]) != one.partners:
            self._number_ties(number, one, len(before or ()))
        if one.appeal is not None:
            first = self.spans.item(number, 1)
            last = first + len(one.partners)
            if len(one.appeal) != last - first or not min(one.appeal or [0]) >= 0:
                raise self._refusal(one, "appeal must be a number of 0 or more for each partner")
            self.appeal[first:last] = one.appeal
        return one.appeal is not None

    def read_pair(self, number: int, other: int, row: int) -> None:
        """A stranger's parameters are drawn now."""
        actor, partner = self._members[number], self._members[other]
        if partner.name not in actor.rho:
            if actor is partner:
                raise self._refusal(actor, "cannot weigh a decision in which it is a partner")
            actor.model.acquaint(actor, partner)
        mind: Any = 1.0, actor.rho[partner.name]
        if self.regard:
            mind = self.regard.weights(actor, partner)
        elif len(self._parameters) > 1:
            mind = 1.0, *map(actor.mind(partner).__getitem__, self._parameters)
        try:
            rows: Any = self.pairs.rows
            struct.pack_into(self._pair_format, rows, rows.strides[0] * row, 0, *mind)
        except struct.error:
            raise self._refusal(
                actor, f"each parameter must be a number; got {mind[1:]!r:.80}"
            ) from None

    def rho_if_known(self, number: int, other: int) -> float:
        return self._members[number].rho.get(self._members[other].name, 0.0)

    def _add_group(self, group: str) -> int:
        rules, row = self._world.gossip, self.tally.row_of(group)
        self.gossip = _with_rows(self.gossip, max(row + 1, len(self.gossip)))
        self.gossip[row] = [
            of_group(each, group) for each in (rules.chance, rules.wish, rules.doubt)
        ]
        self._groups[group] = row
        return row

    def _admit(self, members: list[Member]) -> None:
        self._members, self.n_members = members, (n := len(members))
        self._partners += [None] * (n - len(self._partners))
        if n > len(self.rows):
            room = n + n // 4
            self.rows, self.scripts = _with_rows(self.rows, room), _with_rows(self.scripts, room)
            self.spans, self.readings = (
                _with_rows(self.spans, room),
                _with_rows(self.readings, room),
            )
            self.paid, self.totals = np.empty(room, np.int64), np.empty(room)

    def _number_ties(self, number: int, one: Member, room: int) -> None:
        """They take the place of the agent's old ones, if there is `room` there."""
        try:
            theirs = [other.number for other in one.partners]
            are_members = list(map(self._members.__getitem__, theirs)) == list(one.partners)
        except (AttributeError, IndexError):
            are_members = False
        if not are_members or len({number, *theirs}) <= len(theirs):
            raise self._refusal(one, "partners must be other Persons of this society, each once")
        fits = 0 < room >= len(theirs)
        if not fits and self._n_tied + len(theirs) > len(self.tied):
            self._close_gaps(len(theirs) + len(self.spans) + int(np.diff(self.spans[:, 1:]).sum()))
        first = self.spans.item(number, 1) if fits else self._n_tied
        last = first + len(theirs)
        self._n_tied, self._partners[number] = max(self._n_tied, last), list(one.partners)
        self.tied[first:last], self.spans[number, 1:] = theirs, (first, last)

    def _close_gaps(self, more: int) -> None:
        """Lay the agents' ties end to end, with room for `more`."""
        first, last = self.spans[:, 1], self.spans[:, 2]
        start = starts(last - first)
        ties = np.arange(start[-1]) + (first - start[:-1]).repeat(last - first)
        self.tied = _with_rows(self.tied[ties], len(ties) + more)
        self.appeal = _with_rows(self.appeal[ties], len(ties) + more)
        first[:], last[:], self._n_tied = start[:-1], start[1:], len(ties)

    def _refusal(self, one: Member, cause: str) -> InputError:
        return InputError(
            f'{self._world.name}: step {one.model.clock}, agent "{one.name}": {cause}.'
        )


def _numbers(members: set[Member]) -> Ints:
    return np.fromiter(map(attrgetter("number"), members), np.int64, len(members))


def _with_rows(table: Any, n: int) -> Any:
    """A longer copy, which ends in zeros."""
    return np.concatenate([table, np.zeros((n - len(table), *table.shape[1:]), table.dtype)])


@subroutine
def of_agent(agents: AgentRows, number: int, column: int) -> float:
    """Its `THETA`, `BETA`, `LAPSE` or `GROUP`. Its row of `scripts` is read too."""
    if agents.rows[number, _EPOCH] != agents.epoch:
        ask(agents, "read", number)
        agents.readings[number] = agents.n_readings = agents.n_readings + 1
    return float(agents.rows[number, column])


@subroutine
def has(agents: AgentRows, number: int, flag: int) -> bool:
    return bool(int(of_agent(agents, number, _FLAGS)) & flag)


@subroutine
def of_gossip(agents: AgentRows, number: int, column: int) -> float:
    """Its `CHANCE`, `WISH` or `DOUBT`."""
    group = int(of_agent(agents, number, GROUP))
    return float(agents.gossip[group, column])


@subroutine
def ties_of(agents: AgentRows, number: int) -> tuple[int, int]:
    """Where its ties begin and end in `tied` and `appeal`, which this may replace."""
    if agents.spans[number, _EPOCH] != agents.epoch:
        is_uneven = ask(agents, "read_ties", number)
        agents.spans[number, _EPOCH] = agents.epoch
        if not is_uneven and agents.spans[number, 1] < agents.spans[number, 2]:
            agents.appeal[agents.spans[number, 1]] = np.nan
    return agents.spans[number, 1], agents.spans[number, 2]


@on_demand
def pair_row(agents: AgentRows, actor: int, partner: int) -> int:
    """Of `agents.pairs`, whose rows this may replace."""
    of_agent(agents, actor, GROUP)
    row = enter(agents.pairs, pair_key(actor, partner))
    if agents.pairs.rows[row, _READING] != agents.readings[actor]:
        ask(agents, "read_pair", actor, partner, row)
        agents.pairs.rows[row, _READING] = agents.readings[actor]
    return row


@on_demand
def read_ahead(agents: AgentRows) -> None:
    """Agents are read twice as fast in the order in which they lie in memory."""
    for number in range(agents.n_members):
        if has(agents, number, STEP | PICK_PARTNER | CHOOSE | WORTH | UTILITY):
            return  # its code will begin a new epoch
        ties_of(agents, number)


@subroutine
def expect_turns(agents: AgentRows, actor: int, later: int) -> None:
    """Start to fetch from memory what the next `actor` will need, and a `later` one."""
    prefetch(agents.rows, (later, 0))
    prefetch(agents.spans, (later, 0))
    prefetch(agents.readings[later:], 0)
    first = agents.spans[actor, 1]
    for partner in agents.tied[first : min(agents.spans[actor, 2], first + _FEW)]:
        expect(agents.pairs, pair_key(actor, partner))


@on_demand
def pay(agents: AgentRows, number: int, amount: float) -> None:
    count_payoff(agents.tally, int(of_agent(agents, number, GROUP)), amount)
    row = agents.rows[number]
    row[_PAYOFF] += amount
    place = int(row[_PLACE])  # among the `paid`, if it is there
    if place >= agents.n_paid or agents.paid[place] != number:
        row[_PLACE] = place = agents.n_paid
        agents.paid[place], agents.n_paid = number, place + 1
    agents.totals[place] = row[_PAYOFF]
