"""The ground that agents share: meetings, audiences, witnesses' beliefs and the log.

It knows nothing of Mesa, which takes seconds to import, so that the cue observer can be trained
on simulated runs without it. `Society` is this as a Mesa model.
"""

import random
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Floats
from socialtom.errors import InputError, located
from socialtom.logs.log import CHUNK_ROWS, Log
from socialtom.logs.recorder import Recorder
from socialtom.society.changes import Changes
from socialtom.society.gossip import Grapevine
from socialtom.society.member import Decision, Member
from socialtom.society.minds import by_agent, by_tie, give, toward
from socialtom.society.offers import Offers
from socialtom.society.partner_choice import Matchmaker
from socialtom.society.regard import Regard
from socialtom.theory.encounter import Encounter
from socialtom.theory.rules import rho_grid
from socialtom.theory.utility import PAYOFFS, with_lapses
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.history import History
from socialtom.worlds.population import draw_population
from socialtom.worlds.truth import Truth
from socialtom.worlds.world import World


class Community:
    """A population in a world. Every step draws on a random stream of its own.

    So a run can be saved between steps without its generators, and resumed to the same result.
    """

    random: random.Random
    rng: np.random.Generator

    def __init__(
        self,
        world: World,
        member: Callable[[Any], Member] = Member,
        planned: Mapping[str, Encounter] | None = None,
    ) -> None:
        self.world = world
        self.clock = 0  # the number of the step under way, from 1; or of the last one taken
        self.n_events = 0
        self.chunks: list[pa.Table] = []  # of the log; a run on disk takes them as they fill
        self.random = getattr(self, "random", None) or random.Random()
        self.rules, self.offers = world.rules, Offers(world, planned)
        self.episodes = self.offers.planned
        self._reseed()
        weights = world.weights
        self._kinds, self._cumulative = list(weights), list(accumulate(weights.values()))
        self._recorder = Recorder(self.offers.extras)
        self._chances: dict[int, Floats] = {}
        self.members = self._populate(member)
        self.regard = None if world.depth == 1 else Regard(world, self.members)
        self._lapse = self.rules.typical.get("lapse")
        self.plain = world.utility.is_plain and self.regard is None
        self.witnesses = Witnesses(len(self.members), rho_grid(world.grids.rho), world.reputation)
        everyone = self.members, self.witnesses
        strength, talk = world.partner_choice.strength, world.gossip.chance
        self.changes = Changes(world, *everyone) if world.changes else None
        self._matchmaker = Matchmaker(strength, *everyone) if strength else None
        self._grapevine = Grapevine(self.members, talk, world.witnesses.notice) if talk else None

    def step(self) -> None:
        """Give every agent, in random order, one encounter as the actor."""
        self.clock += 1
        self._reseed()
        if self.changes:
            self.changes.begin(self.clock, self.rng)
        if self._matchmaker:
            self._matchmaker.begin(self.clock)
        self.activate()
        if len(self._recorder) >= CHUNK_ROWS:
            self.close_chunk()

    def activate(self) -> None:
        order = self.members.copy()
        self.random.shuffle(order)
        for member in order:
            member.step()

    def encounter(self, actor: Member, partner: Member) -> Decision:
        """The first decision of a new encounter."""
        self.n_events += 1
        audience = self.audience(actor, partner)
        kind = self._kinds[bisect(self._cumulative, self.random.random() * self._cumulative[-1])]
        if (waiting := self.offers.waiting.get(kind)) is None:
            state = self.offers.encounters[kind].start(self.rng)
            return self._move(actor, partner, audience, kind, state)
        offer = next(waiting, None) or self.offers.refill(kind, self.rng, len(self.members))
        return Decision(actor, partner, audience, *offer)

    def utility_of(self, decision: Decision) -> Floats:
        """Each option's worth to the actor's own mind, where the world is not `plain`."""
        actor, partner, scene = decision.actor, decision.partner, decision.scene
        paid = decision.actor_payoff, decision.partner_payoff
        if self.regard:
            own, other = self.regard.weights(actor, partner, self.clock)
            return own * paid[0] + other * paid[1]
        with located(f'{self.world.name}: step {self.clock}, agent "{actor.name}"'):
            if scene in self.episodes:
                return self.offers.planned_worth(scene, decision.state, actor.mind(partner))
            columns = {**dict(zip(PAYOFFS, paid, strict=True)), **(decision.columns or {})}
            return self.offers.worth(columns, actor.mind(partner))

    def audience(self, actor: Member, partner: Member) -> list[int]:
        """The numbers of those who are present at an encounter."""
        watching = self.world.witnesses
        if self.random.random() >= watching.watched:
            return [partner.number] if watching.partner == "always" else []
        pool = actor.partners if watching.pool == "neighbours" else self.members
        present: list[int] = []
        if len(pool) - 1 - (pool is self.members) <= watching.count:
            present += [one.number for one in pool if one is not actor and one is not partner]
            del present[watching.count :]
        else:  # drawing again is much quicker than `sample`
            uniform, size, missing = self.random.random, len(pool), watching.count
            while missing:
                one = pool[int(uniform() * size)]
                if one is not partner and one is not actor and one.number not in present:
                    present.append(one.number)
                    missing -= 1
        return present if watching.partner == "never" else [partner.number, *present]

    def reputation_gains(self, decision: Decision) -> Floats:
        """What each option would make the audience think of the actor."""
        actor, audience = decision.actor, decision.audience
        return self.witnesses.gains(
            self._supposed(decision) if self._lapse else decision.values,
            actor.beta,
            actor.number,
            decision.partner.number,
            *self._expected(actor, audience),
            self.clock,
        )

    def resolve(self, decision: Decision, chosen: int) -> Decision | None:
        """Pay out a choice, show it and log it. Return the encounter's next decision, if any."""
        actor, partner, audience = decision.actor, decision.partner, decision.audience
        if not 0 <= chosen < len(decision.values) or decision.values.item(chosen, 0) == -np.inf:
            raise InputError(f'agent "{actor.name}" chose option {chosen}, which is not on offer.')
        own, other = decision.actor_payoff, decision.partner_payoff
        actor.payoff += own.item(chosen)
        partner.payoff += other.item(chosen)
        saw, heard, notice = audience, None, self.world.witnesses.notice
        if unsure := audience and (notice < 1 or self._grapevine):
            suspected, chances = self._expected(actor, audience)
            saw = [one for one in audience if self.random.random() < notice]
            if self._grapevine:
                heard = self._grapevine.spread(actor.number, saw, self.random)
        doer, other_party = actor.number, partner.number
        if saw:
            knew = [*saw, *heard] if heard else saw
            values = self._supposed(decision) if self._lapse else decision.values
            self.witnesses.watch(values, actor.beta, chosen, doer, other_party, knew, self.clock)
        self._recorder.add(self.n_events, self.clock, doer, other_party, own, other, chosen, saw)
        if unsure:
            self._recorder.amend(hearers=heard, suspected=suspected, chances=chances.tolist())
        if decision.columns:
            self._recorder.add_extras(decision.columns)
        return None if decision.scene is None else self._go_on(decision, decision.scene, chosen)

    def _go_on(self, decision: Decision, kind: str, chosen: int) -> Decision | None:
        if kind in self.episodes:
            self._recorder.amend(kind, state=decision.state)
        state = self.offers.encounters[kind].advance(decision.state, chosen, self.rng)
        if state is None:
            return None
        self.n_events += kind not in self.episodes  # to observers, each such decision is a menu
        return self._move(decision.actor, decision.partner, decision.audience, kind, state)

    def _supposed(self, decision: Decision) -> Floats:
        """The values by which witnesses judge an actor who may lapse."""
        return with_lapses(decision.values, decision.actor.beta, self._lapse or 0.0)

    @property
    def log(self) -> Log:
        """Everything that has happened so far."""
        self.close_chunk()
        return Log.of(self.world.name, self.chunks, self.rules, self.episodes)

    @property
    def truth(self) -> Truth:
        """The agents' minds as they are now."""
        members = self.members
        pairs = [(one.name, name) for one in members for name in one.rho]
        agents = [(one.name, one.theta, one.beta, one.group, one.payoff) for one in members]
        return Truth(
            pd.DataFrame(pairs, columns=["actor", "partner"]).assign(
                **{name: by_tie(members, name) for name in self._of_pairs}
            ),
            pd.DataFrame(agents, columns=["agent", "theta", "beta", "group", "payoff"]).assign(
                **{name: by_agent(members, name) for name in self._of_agents}
            ),
            self.changes.history() if self.changes else History(),
        )

    def close_chunk(self) -> None:
        """Move the decisions noted so far into `chunks`."""
        if self._recorder:
            self.chunks.append(self._recorder.table([member.name for member in self.members]))
            self._recorder = Recorder(self.offers.extras)

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that has changed since the start, but for the log."""
        return self.witnesses.snapshot() | {
            **(self.changes.snapshot() if self.changes else {}),
            "counts": np.array([self.clock, self.n_events]),
            "payoff": np.array([member.payoff for member in self.members]),
        }

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        self.witnesses.restore(saved)
        if self.changes:
            self.changes.restore(saved)
        self.clock, self.n_events = saved["counts"].tolist()
        for member, payoff in zip(self.members, saved["payoff"].tolist(), strict=True):
            member.payoff = payoff

    def _reseed(self) -> None:
        seed = np.random.SeedSequence(self.world.seed, spawn_key=(self.clock,))
        self.rng = np.random.default_rng(seed)
        self.random.seed(int(self.rng.integers(2**63)))
        self.offers.reset()

    def _move(
        self, actor: Member, partner: Member, audience: Any, kind: str, state: Any
    ) -> Decision:
        return Decision(actor, partner, audience, *self.offers.in_state(kind, state), kind, state)

    def _expected(self, actor: Member, audience: Sequence[int]) -> tuple[Sequence[int], Floats]:
        """Those who, to the actor, may come to know of its choice, and the chance of each."""
        if self._grapevine and self.world.gossip.anticipated:
            return self._grapevine.reach(actor.number, audience)
        return audience, self._chances_of(len(audience))

    def _chances_of(self, n_present: int) -> Floats:
        if n_present not in self._chances:
            self._chances[n_present] = np.full(n_present, self.world.witnesses.notice)
        return self._chances[n_present]

    def _populate(self, make: Callable[[Any], Member]) -> list[Member]:
        drawn = draw_population(self.world, self.rng)
        members = [make(self) for _ in drawn.names]
        for number, member in enumerate(members):
            member.number, member.name = number, drawn.names[number]
            member.group, member.payoff = drawn.groups[number], 0.0
            member.rho, member.partners, member.parameters = {}, [], {}
            member.parameters = {name: {} for name in drawn.by_tie if name != "rho"}
        for name, values in drawn.by_agent.items():
            give(members, name, values)
        for actor, partner in drawn.ties.tolist():
            members[actor].partners.append(members[partner])
        for name, values in drawn.by_tie.items():
            for (actor, partner), value in zip(drawn.ties.tolist(), values.tolist(), strict=True):
                toward(members[actor], name)[drawn.names[partner]] = value
        self._of_agents, self._of_pairs = list(drawn.by_agent), list(drawn.by_tie)
        return members
