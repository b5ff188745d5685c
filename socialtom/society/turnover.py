"""A world's turnover: leaving, death, arrival, birth, and ties that form and break."""

import warnings
from collections.abc import Sequence

import numpy as np

from socialtom.errors import InferenceWarning
from socialtom.society.links import Links
from socialtom.society.member import Member
from socialtom.society.minds import by_agent, give, of_agents, of_pairs, toward
from socialtom.society.roster import Roster
from socialtom.theory.choice import normalise
from socialtom.worlds.by_group import of_members
from socialtom.worlds.turnover import Turnover
from socialtom.worlds.world import World

Arrival = tuple[Member, Member | None]  # a newcomer, and its parent if it was born here


class Demography:
    """Applies a world's `turnover` to a roster, before each step but the first."""

    def __init__(self, world: World, roster: Roster) -> None:
        self._world, self._roster = world, roster
        self._settings = world.turnover or Turnover()
        self._warned = False

    def depart(self, step: int, rng: np.random.Generator) -> list[str]:
        """Remove those who leave or die. Return their groups."""
        members = list(self._roster.present)
        going = rng.random(len(members)) < of_members(self._settings.leave, members)
        if lifespan := self._settings.lifespan:
            young = [one for one in members if not one.lifespan]
            spans = lifespan.draw(rng, len(young), 1)
            # The first agents start at random ages, or they would all die together.
            left = np.where([one.first_step == 1 for one in young], rng.random(len(young)), 1)
            for member, span in zip(young, (spans * left).clip(1).tolist(), strict=True):
                member.lifespan = span
            going |= np.array([step - one.first_step >= one.lifespan for one in members], bool)
        gone = [members[number] for number in np.flatnonzero(going).tolist()]
        for member in gone:
            member.remove()
        return [member.group for member in gone]

    def arrive(self, vacancies: list[str], step: int, rng: np.random.Generator) -> list[Arrival]:
        """Add strangers and children, and tie them in."""
        settings, roster = self._settings, self._roster
        groups = [self.group_for(g, rng) for g in vacancies] if settings.refill else []
        coming: list[tuple[str, Member | None]] = [(one, None) for one in self._strangers(rng)]
        coming += [(parent.group, parent) for parent in self._parents(step, rng)]
        room = max(self._world.most_agents - len(roster.present) - len(groups), 0)
        if len(coming) > room:
            coming = [coming[k] for k in rng.permutation(len(coming))[:room].tolist()]
            self._warn_of_capacity()
        coming = [(group, None) for group in groups] + coming
        if not coming:
            return []
        newcomers = roster.make(len(coming))
        roster.admit(newcomers, [group for group, _ in coming], step, rng)
        arrivals = [(one, parent) for one, (_, parent) in zip(newcomers, coming, strict=True)]
        self._inherit([(child, parent) for child, parent in arrivals if parent])
        ties = [(one, other) for one, by in arrivals for other in self.first_ties(one, by, rng)]
        roster.tie(ties, rng)
        return arrivals

    def rewire(self, rng: np.random.Generator) -> None:
        """Break some ties, and form others at random."""
        settings, roster = self._settings, self._roster
        members = roster.members
        if settings.break_tie:
            links = Links(members)
            once = (links.actor < links.partner) | (links.find(links.partner, links.actor) < 0)
            for tie in np.flatnonzero(once & (rng.random(len(once)) < settings.break_tie)).tolist():
                roster.untie(members[links.actor[tie]], members[links.partner[tie]])
        if settings.form_tie and (n := len(members)) > 1:
            seekers = np.flatnonzero(rng.random(n) < settings.form_tie)
            found = (seekers + rng.integers(1, n, len(seekers))) % n
            pairs = zip(seekers.tolist(), found.tolist(), strict=True)
            roster.tie([(members[a], members[b]) for a, b in pairs], rng)

    def group_for(self, wanted: str | None, rng: np.random.Generator) -> str:
        """`wanted` if it is one of the world's groups; otherwise one drawn by their shares."""
        groups = self._world.groups
        shares = np.array([group.share for group in groups.values()])
        if wanted in groups or not shares.any():
            return wanted or ""
        return list(groups)[rng.choice(len(shares), p=shares / shares.sum())]

    def first_ties(
        self, newcomer: Member, parent: Member | None, rng: np.random.Generator
    ) -> list[Member]:
        """A child starts with its parent and some of its partners, and a stranger with anyone."""
        world, wanted, present = self._world, self._settings.ties, self._roster.present
        if world.space:
            return []
        if wanted is None:
            if world.network.is_complete:
                return [one for one in present if one is not newcomer]
            wanted = max(round(world.network.mean_degree(world.n_agents)), 1)
        pool = present if parent is None else parent.partners
        drawn = rng.choice(len(pool), min(wanted + 1, len(pool)), replace=False).tolist()
        others = [pool[k] for k in drawn if pool[k] is not newcomer]
        return (others if parent is None else [parent, *others])[:wanted]

    def _strangers(self, rng: np.random.Generator) -> list[str]:
        arrive, most = self._settings.arrive, self._world.most_agents
        means = arrive if isinstance(arrive, dict) else {None: arrive}
        counts = rng.poisson(list(means.values()))
        if counts.sum() > most:  # more than could ever be let in
            counts = rng.multinomial(most, counts / counts.sum())
        return [
            self.group_for(g, rng) for g, n in zip(means, counts, strict=True) for _ in range(n)
        ]

    def _parents(self, step: int, rng: np.random.Generator) -> list[Member]:
        settings, members = self._settings, self._roster.present
        if not (settings.birth and members):
            return []
        earned = np.array([one.payoff / max(step - one.first_step, 1) for one in members])
        chances = np.exp(normalise(settings.strength * earned))
        n_births = rng.binomial(len(members), settings.birth)
        return [members[k] for k in rng.choice(len(members), n_births, p=chances).tolist()]

    def _inherit(self, births: Sequence[tuple[Member, Member]]) -> None:
        """A child has its parent's mind, and its regard for each of the parent's partners."""
        quantities = self._roster.source.quantities
        children, parents = [child for child, _ in births], [parent for _, parent in births]
        for name in of_agents(quantities):
            give(children, name, by_agent(parents, name))
        for name in of_pairs(quantities):
            for child, parent in births:
                known = toward(parent, name)
                near = (one.name for one in parent.partners)
                toward(child, name).update({each: known[each] for each in near if each in known})

    def _warn_of_capacity(self) -> None:
        if self._settings.capacity is None and not self._warned:
            self._warned = True
            message = (
                f"{self._world.name}: the population has grown to {self._world.most_agents:,}, and "
                "newcomers are turned away. Set turnover.capacity to choose that limit."
            )
            warnings.warn(message, InferenceWarning, stacklevel=2)
