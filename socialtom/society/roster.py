"""Who is in a society, and who is tied to whom."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from socialtom.arrays import Ints
from socialtom.errors import InputError
from socialtom.society.member import Member
from socialtom.society.minds import give, of_pairs, toward
from socialtom.worlds.description import MAX_AGENTS
from socialtom.worlds.population import MindSource, Population
from socialtom.worlds.world import World

_NEWCOMER = re.compile(r"n\d+")  # the names that are made up for them


@dataclass
class Touched:
    """The members who have been changed since a turn last read them, by what has changed."""

    ties: set[Member] = field(default_factory=set)  # `partners` or `appeal`
    pairs: set[Member] = field(default_factory=set)  # a parameter toward some partner
    wholly: set[Member] = field(default_factory=set)


class Roster:
    """The members and their ties.

    A member's `number` is its place in `members`. One who leaves keeps that place until `settle`,
    so that numbers hold for a whole step. A member has a rho toward each of its `partners`, and
    keeps it toward anyone whom it has met or was once tied to, until either of them leaves.
    """

    def __init__(self, world: World, make: Callable[[], Member]) -> None:
        self._world, self._make, self.source = world, make, MindSource(world)
        self._of_pairs = of_pairs(self.source.quantities)
        self.members: list[Member] = []
        self.leavers: list[Member] = []  # since the last `settle`
        self.n_ever = 0
        self.version = 0  # grows with each change in the members, their ties or whom they know
        self.touched = Touched()
        self.making = False  # whether the member being made is one that the roster asked for
        self._taken = set(world.groups)
        self._present: list[Member] | None = None
        self._chosen_by: dict[Member, list[Member]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        # Members leave out their partners, or a pickle would recurse along every chain of ties.
        partners = [one.partners for one in self.members]
        return self.__dict__ | {"_chosen_by": None, "touched": Touched(), "partners": partners}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for member, partners in zip(state["members"], state.pop("partners"), strict=True):
            member.partners = partners
        self.__dict__.update(state)

    @property
    def present(self) -> list[Member]:
        """The members, less any leavers."""
        return self.members if self._present is None else self._present

    def holds(self, one: Any) -> bool:
        """Whether it is at the place that is its `number`, as a leaver is until `settle`."""
        members = self.members
        return isinstance(one, Member) and one.number < len(members) and members[one.number] is one

    def fill(self, population: Population, tied: Ints) -> None:
        """Make the members. `tied` is `(n, 2)`: who can meet whom."""
        members = self.members = self.make(len(population.names))
        self.touched = Touched()
        for number, member in enumerate(members):
            self._enrol(member, number, population.names[number], population.groups[number], 1)
        if not self.version:
            self._taken.update(population.names)
        for name, values in population.by_agent.items():
            give(members, name, values)
        # By columns, since a list for each tie would keep the garbage collector busy.
        for actor, partner in zip(*tied.T.tolist(), strict=True):
            members[actor].partners.append(members[partner])
        ends = population.ties.T.tolist()
        for name, values in population.by_tie.items():
            for actor, partner, value in zip(*ends, values.tolist(), strict=True):
                toward(members[actor], name)[population.names[partner]] = value

    def make(self, n: int) -> list[Member]:
        """New agents of the society's class, with no mind yet."""
        self.making = True
        try:
            return [self._make() for _ in range(n)]
        finally:
            self.making = False

    def admit(
        self,
        newcomers: Sequence[Member],
        groups: Sequence[str],
        step: int,
        rng: np.random.Generator,
        name: str | None = None,
    ) -> None:
        """Give each newcomer a name, and a mind from its group's spreads. It has no tie yet."""
        self.check_newcomers(len(newcomers), name)
        self._change()
        for member, group in zip(newcomers, groups, strict=True):
            made_up = f"n{self.n_ever}"
            while made_up in self._taken:
                made_up += "_"
            self._enrol(member, len(self.members), name or made_up, group, step)
            self.members.append(member)
            if self._present is not None:
                self._present.append(member)
        self._taken.update([name] if name else [])
        drawn = self.source.of_agents([(one.name, one.group) for one in newcomers], rng)
        for parameter, values in drawn.items():
            give(newcomers, parameter, values)

    def check_newcomers(self, n: int, name: str | None = None) -> None:
        self._refuse_if_deep()
        if len(self.members) + n > MAX_AGENTS:
            raise InputError(f"{self._world.name}: is at its limit of {MAX_AGENTS:,} agents.")
        if name is not None and (name in self._taken or _NEWCOMER.fullmatch(name)):
            raise InputError(f'The name "{name}" is taken, or kept for newcomers. Choose another.')

    def remove(self, member: Member, last_step: int) -> None:
        """From now on nobody meets it, and it witnesses nothing."""
        if member.has_left:
            return
        self._change()
        if self._present is None:
            self._present = self.members.copy()
        if self._chosen_by is None:
            self._chosen_by = defaultdict(list)
            for one in self._present:
                for partner in one.partners:
                    self._chosen_by[partner].append(one)
        for one in self._chosen_by.pop(member, []):
            _cut(one, member)
            self.touched.ties.add(one)
        # Numbers are in order, and a leaver's place is never later than its number.
        self._present.pop(self._present.index(member, max(member.number - len(self.leavers), 0)))
        member.has_left, member.last_step = True, last_step
        member.partners, member.appeal = [], None
        self.leavers.append(member)

    def tie(self, pairs: Iterable[tuple[Member, Member]], rng: np.random.Generator) -> None:
        """Let each pair meet, in both directions."""
        both = [each for a, b in pairs for each in ((a, b), (b, a))]
        self.acquaint(both, rng)
        for actor, partner in both:
            if partner not in actor.partners:
                self.join(actor, partner)

    def join(self, actor: Member, partner: Member) -> None:
        """Add one direction of a tie that is not there."""
        self._change()
        self.touched.ties.add(actor)
        actor.partners.append(partner)
        if actor.appeal is not None:
            actor.appeal.append(sum(actor.appeal) / len(actor.appeal) if actor.appeal else 1.0)
        if self._chosen_by is not None:
            self._chosen_by[partner].append(actor)

    def untie(self, one: Member, other: Member) -> None:
        """Each keeps its rho toward the other, in case they meet again."""
        self._change()
        self.touched.ties.update((one, other))
        _cut(one, other)
        _cut(other, one)

    def retie(self, partners: Iterable[list[Member]]) -> None:
        """Replace the partners of all who are present."""
        self._change()
        for member, given in zip(self.present, partners, strict=True):
            if member.partners != given or member.appeal is not None:
                member.partners, member.appeal = given, None
                self.touched.ties.add(member)
        self._chosen_by = None

    def acquaint(self, pairs: Iterable[tuple[Member, Member]], rng: np.random.Generator) -> None:
        """Draw the actor's parameters toward the partner, in each pair where it has none."""
        fresh = [(a, b) for a, b in dict.fromkeys(pairs) if b.name not in a.rho]
        if not fresh:
            return
        self._change()
        drawn = self.source.of_pairs(
            [((a.name, a.group), (b.name, b.group)) for a, b in fresh], rng
        )
        values = [each.tolist() for each in drawn.values()]
        for (actor, partner), *its in zip(fresh, *values, strict=True):
            self._know(actor, partner, zip(drawn, its, strict=True))

    def introduce(self, actor: Member, partner: Member, rng: np.random.Generator) -> None:
        """`acquaint` one pair of strangers, without making arrays."""
        self._change()
        drawn = self.source.of_pair((actor.name, actor.group), (partner.name, partner.group), rng)
        self._know(actor, partner, drawn.items())

    def _know(self, actor: Member, partner: Member, drawn: Iterable[tuple[str, float]]) -> None:
        for name, value in drawn:
            toward(actor, name)[partner.name] = actor.toward_anyone.get(name, value)
        if partner.name not in actor.rho:  # the utility has one for each actor
            actor.rho[partner.name] = actor.toward_anyone.get("rho", actor.parameters["rho"])

    def pairs_of_leavers(self) -> list[tuple[Member, str]]:
        """Each actor and partner's name that `settle` will forget."""
        gone = {one.name for one in self.leavers}
        return [
            (one, name)
            for one in self.members
            if one.has_left or not gone.isdisjoint(one.rho)
            for name in one.rho
            if one.has_left or name in gone
        ]

    def settle(self, forgotten: Iterable[tuple[Member, str]]) -> Ints:
        """Close the gaps that leavers left. Return each old number's new one, or -1."""
        for actor, name in forgotten:
            for parameter in () if actor.has_left else self._of_pairs:
                toward(actor, parameter).pop(name, None)
        stays = np.array([not one.has_left for one in self.members])
        for members in vars(self.touched).values():
            members.difference_update(self.leavers)
        self.members, self.leavers = self.present, []
        self._present = self._chosen_by = None
        for number, member in enumerate(self.members):
            member.number = number
        self._change()
        return np.where(stays, np.cumsum(stays) - 1, -1)

    def _enrol(self, member: Member, number: int, name: str, group: str, step: int) -> None:
        member.number, member.serial, member.name, member.group = number, self.n_ever, name, group
        member.payoff, member.first_step, member.rho, member.partners = 0.0, step, {}, []
        member.parameters = {each: {} for each in self._of_pairs if each != "rho"}
        # Every turn reads these, and Python finds them sooner on the agent than on its class.
        for key in ("has_left", "appeal", "lapse"):
            setattr(member, key, getattr(member, key))
        self.n_ever += 1

    def _change(self) -> None:
        self._refuse_if_deep()
        self.version += 1

    def _refuse_if_deep(self) -> None:
        if self._world.depth != 1:
            raise InputError(
                f"{self._world.name}: depth: above 1 needs a fixed network, in which nobody comes "
                "or goes and each agent meets only its partners."
            )


def _cut(actor: Member, partner: Member) -> None:
    if partner in actor.partners:
        place = actor.partners.index(partner)
        del actor.partners[place]
        if actor.appeal is not None:
            del actor.appeal[place]
            actor.appeal = actor.appeal if any(actor.appeal) else None
