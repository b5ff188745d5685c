"""The ground that agents share: meetings, audiences, witnesses' beliefs and the log.

It knows nothing of Mesa, which takes seconds to import, so that the cue observer can be trained
on simulated runs without it. `Society` is this as a Mesa model.
"""

import random
from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from socialtom.arrays import Floats
from socialtom.errors import InputError, located
from socialtom.logs.log import CHUNK_ROWS, Log
from socialtom.logs.recorder import Recorder, run_schema
from socialtom.society.changes import Changes
from socialtom.society.checkpoint import restore_roster, roster_arrays
from socialtom.society.gossip import Grapevine
from socialtom.society.joint_menus import JointMenus
from socialtom.society.member import Decision, Member
from socialtom.society.muster import Muster
from socialtom.society.offers import Offers
from socialtom.society.overrides import as_option, keep_to, methods_of, refusal
from socialtom.society.partner_choice import Matchmaker
from socialtom.society.regard import Regard
from socialtom.society.roster import Roster
from socialtom.society.tally import StepTally
from socialtom.society.truth_tables import TruthTables
from socialtom.society.turnover import Arrival, Demography
from socialtom.society.whole_step import WholeStep
from socialtom.theory.encounter import Encounter
from socialtom.theory.rules import rho_grid, theta_grid
from socialtom.theory.utility import PAYOFFS, with_lapses
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.history import History
from socialtom.worlds.population import draw_population
from socialtom.worlds.truth import HISTORY, Truth
from socialtom.worlds.world import World


class Community:
    """A population in a world. Every step draws on a random stream of its own.

    So a run can be saved between steps without its generators, and resumed to the same result.
    """

    random: random.Random
    rng: np.random.Generator
    _joint: JointMenus | None
    _turning_over = False  # whether the clock shows a step in which nobody has yet acted
    _left_alone = False
    _muster: Muster | None = None
    _mustered_at: int | None = None  # the roster's version, while nothing else can have changed

    def __init__(
        self,
        world: World,
        member: Callable[[Any], Member] = Member,
        planned: Mapping[str, Encounter] | None = None,
    ) -> None:
        self.world = world
        self.clock = 0  # the number of the step under way, from 1; or of the last one taken
        self.between_steps = True
        self.n_events = 0
        self.tally = StepTally()  # of that step
        self.chunks: list[pa.Table] = []  # of the log; a run on disk takes them as they fill
        self.random = getattr(self, "random", None) or random.Random()
        self.rules, self.offers = world.rules, Offers(world, planned)
        self._columns, self._joint = world.log_columns, None
        self._reseed()
        weights = world.weights
        self._kinds, self._cumulative = list(weights), list(accumulate(weights.values()))
        self._recorder = Recorder(self._columns)
        self._set_aside: list[pa.Table] = []  # rows that were noted before a renumbering
        self._n_set_aside = 0
        # As plain attributes, which are quicker to read than a world's.
        self._watching = SimpleNamespace(**world.witnesses.model_dump())
        self._chances: dict[int, Floats] = {}
        self.roster = roster = Roster(world, partial(member, self))
        drawn = draw_population(world, self.rng)
        roster.fill(drawn, drawn.ties[:0] if world.space else drawn.ties)
        self._truth = TruthTables(roster, world.turnover is not None)
        self._joint = JointMenus(world, roster) if world.joint_menus else None
        self.demography = Demography(world, roster)
        self.regard = None if world.depth == 1 else Regard(world, self.members)
        self._lapse = self.rules.typical.get("lapse")
        self.plain = world.utility.is_plain and self.regard is None
        rho, theta = rho_grid(world.grids.rho), theta_grid(world.grids.theta)
        self.witnesses = Witnesses(len(self.members), rho, world.reputation, theta)
        everyone = roster, self.witnesses
        strength, talk = world.partner_choice.strength, world.gossip.chance
        self.changes = Changes(world, *everyone) if world.changes else None
        self._matchmaker = Matchmaker(strength, *everyone) if strength else None
        self._grapevine = Grapevine(self.members, talk, world.witnesses.notice) if talk else None
        self._whole_step = WholeStep(world, self.offers)

    @property
    def members(self) -> list[Member]:
        """The agents, each at the place that is its `number`.

        One who leaves during a step keeps its place until that step ends.
        """
        if self.between_steps:
            self._settle()
        return self.roster.members

    @property
    def episodes(self) -> Mapping[str, Encounter]:
        """The planned encounters, whose moves are logged with their states."""
        return self.offers.planned

    def leave_alone(self) -> None:
        """Promise that no other code will touch an agent, so that a `muster` can last."""
        self._left_alone = not (self.changes or self._matchmaker)

    def muster(self) -> Muster:
        """The members' attributes as they are now."""
        members = self.members
        if self._muster is None or self._mustered_at != self.roster.version:
            self._muster = Muster(members, self._muster)
            self._mustered_at = self.roster.version if self._left_alone else None
        return self._muster

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_muster": None, "_left_alone": False}

    def step(self) -> None:
        """Give every agent, in random order, one encounter as the actor."""
        self._settle()
        self.clock += 1
        self._reseed()
        if self.changes:
            self.changes.begin(self.clock, self.rng)
        self.arrange(self._turn_over() if self.world.turnover and self.clock > 1 else [])
        self._settle()
        if self._matchmaker:
            self._matchmaker.begin(self.clock)
        self.tally = StepTally(*self.muster().groups)
        self.between_steps = False
        try:
            self.activate()
        finally:
            self.between_steps = True
        if self.changes:
            self.changes.end(self.clock)
        self._settle()
        if len(self._recorder) + self._n_set_aside >= CHUNK_ROWS:
            self.close_chunk()

    def arrange(self, arrivals: Sequence[Arrival]) -> None:
        """What else happens before the agents act. A `Society` moves them on its grid."""

    def activate(self) -> None:
        """Let every agent act: all at once if nothing is overridden, which gives the same log."""
        muster = self.muster()
        if not (self._is_as_written() and self._whole_step.take(self, muster, self._recorder)):
            self._mustered_at = None
            self.take_turns()

    def _is_as_written(self) -> bool:
        return type(self.random) is random.Random and keep_to(_AS_WRITTEN, [self])

    def take_turns(self) -> None:
        """Call each agent's `step`, in random order."""
        order = self.members.copy()
        self.random.shuffle(order)
        for member in order:
            member.step()

    def has(self, agent: Any) -> bool:
        """Whether `agent` is a member who has not left."""
        return isinstance(agent, Member) and agent.model is self and not agent.has_left

    def tie(self, one: Member, other: Member) -> None:
        """Let two agents meet and witness each other. A rho that either lacks is drawn."""
        self._check_pair("tie", one, other)
        self.roster.tie([(one, other)], self.rng)

    def untie(self, one: Member, other: Member) -> None:
        """Break the tie between two agents. Each keeps its rho, in case they meet again."""
        self._check_pair("untie", one, other)
        self.roster.untie(one, other)

    def dismiss(self, member: Member) -> None:
        """What `member.remove()` does to the community."""
        self.roster.remove(member, self.clock - self._turning_over)

    def encounter(self, actor: Member, partner: Any) -> Decision:
        """The first decision of a new encounter, with anyone. A stranger's rho is drawn now."""
        # This is `has`, written out because every encounter asks it.
        if partner is actor or getattr(partner, "has_left", True) or partner.model is not self:
            raise refusal(actor, "pick_partner", _not_a_partner(actor, partner))
        if partner.name not in actor.rho:
            self.roster.acquaint([(actor, partner)], self.rng)
        self.n_events += 1
        audience = self.audience(actor, partner)
        kind = self._kinds[bisect(self._cumulative, self.random.random() * self._cumulative[-1])]
        if self._joint and kind in self._joint.menus:
            partners = self._joint.partners(kind, actor, partner, self.random)
            return self._joint.decision(kind, actor, partners, self.random, self.rng)
        if (waiting := self.offers.waiting.get(kind)) is None:
            state = self.offers.encounters[kind].start(self.rng)
            return self._move(actor, partner, audience, kind, state)
        offer = next(waiting, None) or self.offers.refill(kind, self.rng, len(self.roster.members))
        return Decision(actor, partner, audience, *offer)

    def utility_of(self, decision: Decision) -> Floats:
        """Each option's worth to the actor's own mind, where the world is not `plain`."""
        actor, partner, scene = decision.actor, decision.partner, decision.scene
        paid = decision.actor_payoff, decision.partner_payoff
        if self._joint and decision.further:
            return self._joint.worth(decision)
        if self.regard:
            own, other = self.regard.weights(actor, partner)
            return own * paid[0] + other * paid[1]
        with located(f'{self.world.name}: step {self.clock}, agent "{actor.name}"'):
            if scene is not None and scene in self.episodes:
                return self.offers.planned_worth(scene, decision.state, actor.mind(partner))
            columns = {**dict(zip(PAYOFFS, paid, strict=True)), **(decision.columns or {})}
            return self.offers.worth(columns, actor.mind(partner))

    def audience(self, actor: Member, partner: Member) -> list[int]:
        """The numbers of those who are present at an encounter."""
        watching = self._watching
        if self.random.random() >= watching.watched:
            return [partner.number] if watching.partner == "always" else []
        anyone = watching.pool == "anyone"
        pool = self.roster.present if anyone else actor.partners
        present: list[int] = []
        if len(pool) - 1 - anyone <= watching.count:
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
        if self.roster.leavers:  # perhaps since the encounter began
            if actor.has_left or any(one.has_left for one in decision.partners):
                return None
            audience = [one for one in audience if not self.roster.members[one].has_left]
            decision.audience = audience
        if type(chosen) is not int:
            chosen = as_option(actor, chosen, len(decision.values))
        if not 0 <= chosen < len(decision.values) or (
            decision.scene is not None and decision.values.item(chosen, 0) == -np.inf
        ):
            raise refusal(actor, "choose", f"chose option {chosen}, which is not on offer")
        own, other = decision.actor_payoff, decision.partner_payoff
        actor.payoff += (kept := own.item(chosen))
        partner.payoff += (given := other.item(chosen))
        self.tally.note(actor.group, kept, partner.group, given)
        saw, heard, notice = audience, None, self._watching.notice
        if unsure := audience and (notice < 1 or self._grapevine):
            suspected, chances = self._expected(actor, audience)
            saw = [one for one in audience if self.random.random() < notice]
            if self._grapevine:
                heard = self._grapevine.spread(actor.number, saw, self.random)
        doer, other_party = actor.number, partner.number
        if saw:
            knew = [*saw, *heard] if heard else saw
            values = self._supposed(decision) if self._lapse else decision.values
            reach = chances.sum() if unsure else float(len(audience))
            self.witnesses.watch(
                values, actor.beta, chosen, doer, other_party, knew, self.clock, reach
            )
        self._recorder.add(self.n_events, self.clock, doer, other_party, own, other, chosen, saw)
        if unsure:
            self._recorder.amend(hearers=heard, suspected=suspected, chances=chances.tolist())
        if decision.columns:
            self._recorder.add_extras(decision.columns)
        if decision.scene is not None:
            return self._go_on(decision, decision.scene, chosen)
        return self._conclude(self._joint, decision, chosen, saw) if self._joint else None

    def _conclude(
        self, joint: JointMenus, decision: Decision, chosen: int, saw: Sequence[int]
    ) -> Decision | None:
        """Pay and log any further partners. Return the sanction that follows, if one does."""
        if decision.further:
            paid = decision.payoffs_to_partners[1:]
            for partner, given in zip(decision.further, paid[:, chosen].tolist(), strict=True):
                partner.payoff += given
                self.tally.note(decision.actor.group, 0.0, partner.group, given)
            numbers = [partner.number for partner in decision.further]
            self._recorder.amend(further_partners=numbers, further_payoffs=paid.ravel().tolist())
        if decision.is_sanction or not (due := joint.sanction(decision, chosen, saw, self.random)):
            return None
        self.n_events += 1
        return joint.decision(*due, self.random, self.rng)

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
        tables = self.chunks or [run_schema(self._columns).empty_table()]
        return Log.of(self.world.name, tables, self.rules, self.episodes)

    @property
    def truth(self) -> Truth:
        """The agents' minds as they are now, and those of leavers as they last were."""
        return self._truth.now(self.changes.history() if self.changes else History())

    def close_chunk(self) -> None:
        """Move the decisions noted so far into `chunks`."""
        self._set_rows_aside()
        if self._set_aside:
            self.chunks.append(pa.concat_tables(self._set_aside).combine_chunks())
            self._set_aside, self._n_set_aside = [], 0

    def keep_truth_in(self, folder: Path) -> None:
        """From now on, hold in `folder` what of the truth grows with the run."""
        self._truth.keep_in(folder, self.clock)
        if self.changes:
            self.changes.keep_in(folder / HISTORY, self.clock)

    def write_truth(self, folder: Path) -> Truth | Path:
        """Returns the truth or, since all who have left may be too many to load, its folder."""
        truth = None if self.world.turnover else self._truth.now(History())
        past = self.changes.history() if self.changes else History()
        (truth or self._truth).write(folder)
        if self.changes:
            past.write(folder / HISTORY)
        return folder if truth is None else replace(truth, past=past)

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that a run needs in order to go on, between steps, but for the log."""
        self._settle()
        self._truth.flush(self.clock)  # so that no part straddles a checkpoint
        return {
            **self.witnesses.snapshot(),
            **roster_arrays(self.roster),
            **(self.changes.snapshot() if self.changes else {}),
            "counts": np.array([self.clock, self.n_events]),
        }

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        self.clock, self.n_events = saved["counts"].tolist()
        restore_roster(self.roster, saved)
        self.witnesses.restore(saved)
        if self.changes:
            self.changes.restore(saved)
        if self.regard:
            self.regard = Regard(self.world, self.members)
        if self._grapevine:
            self._grapevine.members = self.members

    def _turn_over(self) -> list[Arrival]:
        self._turning_over = True
        vacancies = self.demography.depart(self.clock, self.rng)
        self._turning_over = False
        self._settle()
        self.demography.rewire(self.rng)
        return self.demography.arrive(vacancies, self.clock, self.rng)

    def _settle(self) -> None:
        """Let go of all that concerns those who have left, and renumber the rest."""
        if not self.roster.leavers:
            return
        self._set_rows_aside()
        forgotten = self.roster.pairs_of_leavers()
        self._truth.note_leavers(forgotten, self.clock)
        self.witnesses.renumber(self.roster.settle(forgotten))
        if self._grapevine:
            self._grapevine.members = self.roster.members

    def _set_rows_aside(self) -> None:
        if self._recorder:
            self._n_set_aside += len(self._recorder)
            self._set_aside.append(self._recorder.table([one.name for one in self.roster.members]))
            self._recorder = Recorder(self._columns)

    def _check_pair(self, method: str, one: Member, other: Member) -> None:
        if self.world.space:
            raise InputError(f"{method}: in a world with a space, partners are whoever is nearby.")
        if one is other or not (self.has(one) and self.has(other)):
            raise InputError(f"{method}: give two different agents who are in this society.")

    def _reseed(self) -> None:
        seed = np.random.SeedSequence(self.world.seed, spawn_key=(self.clock,))
        self.rng = np.random.default_rng(seed)
        self.random.seed(int(self.rng.integers(2**63)))
        self.offers.reset()
        if self._joint:
            self._joint.reset()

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


_AS_WRITTEN = methods_of(Community, ["encounter", "audience", "reputation_gains", "resolve"])


def _not_a_partner(actor: Member, given: Any) -> str:
    got = "nothing" if given is None else "the agent itself" if given is actor else f"{given!r:.60}"
    if isinstance(given, Member) and given.has_left:
        got = f'"{given.name}", who has left'
    return f"returned {got}. It must return another Person of this society"
