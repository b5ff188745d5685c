"""What the turn needs to know of the members, as arrays.

The agents remain the only record of their minds, and a user's code may change any of them at any
time. So a row is read from its agent when a kernel first wants it, and bears the `epoch` of that
reading. A new epoch begins whenever other code may have run.
"""

import struct
from typing import Any

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.lanes import runs_of
from socialtom._kernels.shared import Shared, floats, ints, part, whole
from socialtom.errors import InputError
from socialtom.society.member import Member
from socialtom.society.overrides import methods_of
from socialtom.society.regard import Regard
from socialtom.society.roster import Roster
from socialtom.society.tally import StepTally, count_payoff
from socialtom.theory.numbering import KeyedRows, enter, pair_key
from socialtom.worlds.by_group import for_anyone, of_group
from socialtom.worlds.world import World

_EPOCH, THETA, BETA, LAPSE, _PAYOFF, GROUP, _FLAGS, _IS_PAID = range(8)  # of `rows`
_ROW: Any = struct.Struct("8d")  # it writes a row in a third of the time that NumPy takes
CHANCE, WISH, DOUBT = range(3)  # of `gossip`
OWN_WEIGHT, RHO = 1, 2  # of `pairs`. The utility's other parameters follow.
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
_MOST_PAIRS = 16  # for each agent, that are kept though they are out of date


class AgentRows(Shared):
    """Agents go by their numbers. `parameters` are the utility's, with rho first."""

    epoch = whole()
    tally = part(StepTally)
    rows = floats(2)
    scripts = floats(2)  # `Script.row`
    gossip = floats(2)
    spans = ints(2)  # the epoch, and where an agent's ties begin and end
    tied = ints()
    appeal = floats()  # of each tie; an agent's first is NaN if its odds are even
    pairs = part(KeyedRows)
    present = ints()  # everyone who has not left, if bystanders are drawn from them
    has_leavers = whole()
    paid = ints()  # those whose payoff is ahead of their attribute
    n_paid = whole()

    def __init__(self, world: World, roster: Roster, parameters: list[str]) -> None:
        self._world, self._roster, self._parameters = world, roster, parameters
        self._has_scripts, self._gossips = world.has_scripts, for_anyone(world.gossip.chance)
        self.regard: Regard | None = None
        self.tally, self.pairs = StepTally(), KeyedRows([0.0] * (RHO + len(parameters)))
        self.overridden_for_all = 0
        self.rows = np.empty((0, 8))
        self.renumber()

    def renumber(self) -> None:
        """Forget everything: the members have other numbers."""
        self._members: list[Member] = []
        self._numbers: dict[Member, int] = {}
        self._partners: list[list[Member] | None] = []  # as they were when last numbered
        self._sizes, self._n_tied = (-1, -1), 0
        self.tied, self.appeal = np.empty(64, np.int64), np.empty(64)
        self.pairs.clear(self.pairs.count)
        self.reconsider_classes()

    def reconsider_classes(self) -> None:
        """Methods may have been replaced on a class."""
        self._overridden: dict[type, int] = {}

    def begin_epoch(self) -> None:
        """Any agent may have changed, come or gone."""
        self.epoch += 1
        members, leavers = self._roster.members, self._roster.leavers
        if self._sizes != (len(members), len(leavers)):
            self._sizes, self.has_leavers = (len(members), len(leavers)), bool(leavers)
            self._admit(members)
            if self._world.witnesses.pool == "anyone":
                gone = [one.number for one in leavers]
                self.present = np.delete(np.arange(len(members)), np.array(gone, int))
        if self.pairs.count > _MOST_PAIRS * len(members):
            self.pairs.clear()

    def pay_out(self) -> None:
        """Bring the agents' `payoff` up to date. Call it before any other code runs."""
        if n := self.n_paid:
            members, paid = self._members, self.paid[:n]
            for number, payoff in zip(
                paid.tolist(), self.rows[paid, _PAYOFF].tolist(), strict=True
            ):
                members[number].payoff = payoff
            self.rows[paid, _IS_PAID] = self.n_paid = 0

    def read(self, number: int) -> None:
        one = self._members[number]
        if (flags := self._overridden.get(type(one))) is None:
            found = methods_of(type(one), _METHODS)
            flags = sum(flag for name, flag in _METHODS.items() if found[name] != _AS_WRITTEN[name])
            self._overridden[type(one)] = flags = flags | self.overridden_for_all
        if not _NAMES.isdisjoint(one.__dict__):
            flags |= sum(_METHODS[name] for name in _NAMES.intersection(one.__dict__))
        if one.has_left:
            flags |= HAS_LEFT
        if self._has_scripts and (script := one.strategy):
            self.scripts[number], flags = script.row, flags | HAS_SCRIPT
        if self._gossips:
            rules = self._world.gossip
            settings = rules.chance, rules.wish, rules.doubt
            self.gossip[number] = [of_group(each, one.group) for each in settings]
        mind, group = (one.theta, one.beta, one.lapse, one.payoff), self.tally.row_of(one.group)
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
            _, first, last = self.spans[number].tolist()
            if len(one.appeal) != last - first or not min(one.appeal, default=0) >= 0:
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
        self.pairs.rows[row] = self.epoch, *mind

    def rho_if_known(self, number: int, other: int) -> float:
        return self._members[number].rho.get(self._members[other].name, 0.0)

    def _admit(self, members: list[Member]) -> None:
        n_before, n = len(self._partners), len(members)
        self._members = members
        self._numbers.update(zip(members[n_before:], range(n_before, n), strict=True))
        self._partners += [None] * (n - n_before)
        if n > len(self.rows) or not n:
            room, spans = n + n // 4 + 1, self.spans[:n_before] if n_before else None
            self.rows, self.paid = runs_of(room, 8, make=np.zeros), np.empty(room, np.int64)
            self.scripts = np.empty((room if self._has_scripts else 0, 6))
            self.gossip = np.empty((room if self._gossips else 0, 3))
            self.spans = np.zeros((room, 3), np.int64)
            if spans is not None:
                self.spans[:n_before] = spans

    def _number_ties(self, number: int, one: Member, room: int) -> None:
        """They take the place of the agent's old ones, if there is `room` there."""
        theirs: list[Any] = list(map(self._numbers.get, one.partners))
        if number in theirs or None in theirs or len(set(theirs)) < len(theirs):
            raise self._refusal(one, "partners must be other Persons of this society, each once")
        first = self.spans.item(number, 1) if 0 < room >= len(theirs) else self._n_tied
        last = first + len(theirs)
        if last > len(self.tied):
            self.tied = np.resize(self.tied, 2 * last)
            self.appeal = np.resize(self.appeal, 2 * last)
        self._n_tied, self._partners[number] = max(self._n_tied, last), list(one.partners)
        self.tied[first:last], self.spans[number, 1:] = theirs, (first, last)

    def _refusal(self, one: Member, cause: str) -> InputError:
        return InputError(
            f'{self._world.name}: step {one.model.clock}, agent "{one.name}": {cause}.'
        )


@subroutine
def of_agent(agents: AgentRows, number: int, column: int) -> float:
    """Its `THETA`, `BETA`, `LAPSE` or `GROUP`. Its rows of `scripts` and `gossip` are read too."""
    if agents.rows[number, _EPOCH] != agents.epoch:
        ask(agents, "read", number)
    return float(agents.rows[number, column])


@subroutine
def has(agents: AgentRows, number: int, flag: int) -> bool:
    return bool(int(of_agent(agents, number, _FLAGS)) & flag)


@subroutine
def of_gossip(agents: AgentRows, number: int, column: int) -> float:
    """Its `CHANCE`, `WISH` or `DOUBT`."""
    of_agent(agents, number, GROUP)
    return float(agents.gossip[number, column])


@subroutine
def ties_of(agents: AgentRows, number: int) -> tuple[int, int]:
    """Where its ties begin and end in `tied` and `appeal`, which this may replace."""
    if agents.spans[number, 0] != agents.epoch:
        is_uneven = ask(agents, "read_ties", number)
        agents.spans[number, 0] = agents.epoch
        if not is_uneven and agents.spans[number, 1] < agents.spans[number, 2]:
            agents.appeal[agents.spans[number, 1]] = np.nan
    return agents.spans[number, 1], agents.spans[number, 2]


@on_demand
def pair_row(agents: AgentRows, actor: int, partner: int) -> int:
    """Of `agents.pairs`, whose rows this may replace."""
    row = enter(agents.pairs, pair_key(actor, partner))
    if agents.pairs.rows[row, _EPOCH] != agents.epoch:
        ask(agents, "read_pair", actor, partner, row)
    return row


@on_demand
def pay(agents: AgentRows, number: int, amount: float) -> None:
    count_payoff(agents.tally, int(of_agent(agents, number, GROUP)), amount)
    row = agents.rows[number]
    row[_PAYOFF] += amount
    if not row[_IS_PAID]:
        row[_IS_PAID], agents.paid[agents.n_paid] = 1.0, number
        agents.n_paid += 1
