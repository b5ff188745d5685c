"""The ground that agents share: meetings, audiences, witnesses' beliefs and the log.

It knows nothing of Mesa, which takes seconds to import, so that the cue observer can be trained
on simulated runs without it. `Society` is this as a Mesa model.
"""

import random
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.logs.log import CHUNK_ROWS, Log
from socialtom.logs.recorder import Recorder
from socialtom.society.changes import Changes
from socialtom.society.gossip import Grapevine
from socialtom.society.member import Decision, Member
from socialtom.society.partner_choice import Matchmaker
from socialtom.society.regard import Regard
from socialtom.theory.encounter import STATES_KEPT, State
from socialtom.theory.rules import rho_grid
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.encounters import Menu
from socialtom.worlds.episodes import as_episode, episodes_of
from socialtom.worlds.history import History
from socialtom.worlds.population import draw_population
from socialtom.worlds.truth import Truth
from socialtom.worlds.world import World

MENUS_AT_ONCE = 1024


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
        episodes: Mapping[str, Any] | None = None,
    ) -> None:
        self.world = world
        self.clock = 0  # the number of the step under way, from 1; or of the last one taken
        self.n_events = 0
        self.chunks: list[pa.Table] = []  # of the log; a run on disk takes them as they fill
        self.random = getattr(self, "random", None) or random.Random()
        self._reseed()
        self.episodes = episodes_of(world)
        self.episodes |= {name: as_episode(given) for name, given in (episodes or {}).items()}
        weights = dict.fromkeys(self.episodes, 1.0)
        weights |= {name: spec.weight for name, spec in (world.menus | world.episodes).items()}
        if not any(weights.values()):
            raise InputError(f"{world.name}: needs a menu or a scene with a weight above 0.")
        self._kinds, self._cumulative = list(weights), list(accumulate(weights.values()))
        self._recorder = Recorder()
        self._chances: dict[int, Floats] = {}
        self._options = lru_cache(STATES_KEPT)(self._options_in)
        self.members = self._populate(member)
        self.regard = None if world.depth == 1 else Regard(self)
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
        if kind in self.episodes:
            return self._move(actor, partner, audience, kind, self.episodes[kind].start(self.rng))
        return Decision(actor, partner, audience, *next(self._offers[kind]))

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
            decision.values,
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
            self.witnesses.watch(
                decision.values, actor.beta, chosen, doer, other_party, knew, self.clock
            )
        self._recorder.add(self.n_events, self.clock, doer, other_party, own, other, chosen, saw)
        if unsure:
            self._recorder.amend(hearers=heard, suspected=suspected, chances=chances.tolist())
        if decision.scene is None or decision.state is None:
            return None
        self._recorder.amend(decision.scene, state=decision.state)
        state = self.episodes[decision.scene].advance(decision.state, chosen, self.rng)
        return (
            None if state is None else self._move(actor, partner, audience, decision.scene, state)
        )

    @property
    def log(self) -> Log:
        """Everything that has happened so far."""
        self.close_chunk()
        return Log.of(self.world.name, self.chunks, self.world.rules, self.episodes)

    @property
    def truth(self) -> Truth:
        """The agents' minds as they are now."""
        edges = [(one.name, *tie) for one in self.members for tie in one.rho.items()]
        agents = [(one.name, one.theta, one.beta, one.group, one.payoff) for one in self.members]
        return Truth(
            pd.DataFrame(edges, columns=["actor", "partner", "rho"]),
            pd.DataFrame(agents, columns=["agent", "theta", "beta", "group", "payoff"]),
            self.changes.history() if self.changes else History(),
        )

    def close_chunk(self) -> None:
        """Move the decisions noted so far into `chunks`."""
        if self._recorder:
            self.chunks.append(self._recorder.table([member.name for member in self.members]))
            self._recorder = Recorder()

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
        self._offers = {name: self._offer(menu) for name, menu in self.world.menus.items()}

    def _offer(self, menu: Menu) -> Iterator[tuple[Floats, Floats, Floats]]:
        while True:
            own, other = menu.draw(self.rng, min(len(self.members), MENUS_AT_ONCE))
            values = own[:, :, None] + other[:, :, None] * self.witnesses.rho
            yield from zip(own, other, values, strict=True)

    def _move(
        self, actor: Member, partner: Member, audience: Any, scene: str, state: State
    ) -> Decision:
        return Decision(actor, partner, audience, *self._options(scene, state), scene, state)

    def _options_in(self, scene: str, state: State) -> tuple[Floats, Floats, Floats]:
        episode = self.episodes[scene]
        own, other = (np.asarray(payoffs, float) for payoffs in episode.payoffs(state))
        return (
            own,
            other,
            np.array(episode.values([state], self.witnesses.rho)[0], float, order="C"),
        )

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
            member.theta, member.beta = drawn.theta.item(number), drawn.beta.item(number)
            member.rho, member.partners = {}, []
        for (actor, partner), rho in zip(drawn.ties.tolist(), drawn.rho.tolist(), strict=True):
            members[actor].partners.append(members[partner])
            members[actor].rho[members[partner].name] = rho
        return members
