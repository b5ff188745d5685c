"""A society's side of a turn: the ways in which Python enters its kernels."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.society import conduct, turn
from socialtom.society.agent_rows import STEP
from socialtom.society.choices import Turn
from socialtom.society.hooks import Hooks
from socialtom.society.log_buffer import LogBuffer
from socialtom.society.member import Decision, Member
from socialtom.society.offers import Offers
from socialtom.society.overrides import as_option, as_partner, is_overridden, methods_of
from socialtom.society.regard import Regard
from socialtom.society.roster import Roster
from socialtom.society.valuing import write_utility
from socialtom.theory.encounter import Encounter
from socialtom.theory.rules import rho_grid, theta_grid
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.population import draw_population
from socialtom.worlds.world import World

T = TypeVar("T")


class Turns:
    """The members of a world, and all that their turns read and change. `Community` adds steps."""

    def __init__(
        self,
        world: World,
        member: Callable[[Any], Member],
        planned: Mapping[str, Encounter] | None,
        rng: np.random.Generator,
    ) -> None:
        self.world, self.rules, self.rng = world, world.rules, rng
        self.clock = 0  # the number of the step under way, from 1; or of the last one taken
        self.between_steps = True
        self._n_running = 0  # kernels that are waiting for Python
        self._numbering = 0  # how often the members have been renumbered
        self._idle: list[Turn] = []
        self.offers = Offers(world, planned)
        self.roster = Roster(world, partial(member, self))
        drawn = draw_population(world, rng)
        self.roster.fill(drawn, drawn.ties[:0] if world.space else drawn.ties)
        rho, theta = rho_grid(world.grids.rho), theta_grid(world.grids.theta)
        lapse = self.rules.typical.get("lapse", 0.0)
        self.witnesses = Witnesses(len(drawn.names), rho, world.reputation, theta, lapse)
        self._hooks = Hooks(self)
        self.turn_context = context = self._hooks.context
        context.draws.take_from(rng, is_shared=True)
        self.history, self.tally = context.history, context.agents.tally  # of the latest step
        self.log_buffer = LogBuffer(context.recorder)
        self._follow_numbers()

    @property
    def episodes(self) -> Mapping[str, Encounter]:
        """The planned encounters, whose moves are logged with their states."""
        return self.offers.planned

    @property
    def n_events(self) -> int:
        """How many of the log's events have begun."""
        return self.turn_context.n_events

    def has(self, agent: Any) -> bool:
        """Whether `agent` is a member who has not left."""
        return isinstance(agent, Member) and agent.model is self and not agent.has_left

    def acquaint(self, actor: Member, partner: Member) -> None:
        """Draw the actor's rho toward the partner, if it has none."""
        if partner.name not in actor.rho:
            self.roster.introduce(actor, partner, self.rng)

    def encounter(self, actor: Member, partner: Any) -> Decision:
        """The first decision of a new encounter, with anyone. A stranger's rho is drawn now."""
        numbers, made = (self._number(actor), as_partner(actor, partner).number), self._new_turn()
        self._run(turn.meet, self.turn_context, made, *numbers)
        return self._hooks.decisions.of(made.first)

    def resolve(self, decision: Decision, chosen: int) -> Decision | None:
        """Pay out a choice, show it and log it. Return the decision that follows, if any."""
        decisions = self._hooks.decisions
        if decision.is_deserted:
            return None
        if not decisions.is_open(decision) or decision.source[0].turn.numbering != self._numbering:
            raise InputError("resolve: this decision has been made, or someone has left since.")
        made, chosen = decisions.choice_for(decision).turn, as_option(decision, chosen)
        assert made is not None
        if self._run(turn.resolve, self.turn_context, made, chosen):
            return decisions.of(made.second if made.side else made.first)
        self._idle.append(made)
        return None

    def audience(self, actor: Member, partners: Sequence[Member]) -> list[int]:
        """The numbers of those who are present at an encounter."""
        if not 0 < len(partners) <= self.turn_context.most.partners:
            raise InputError(f"audience: no encounter of this world has {len(partners)} partners.")
        made, n = self._new_turn(), 1 + len(partners)
        made.group[:n] = list(map(self._number, [actor, *partners]))
        self._run(turn.draw_audience, self.turn_context, made, n)
        self._idle.append(made)
        return list(made.first.present[: made.first.n_present].tolist())

    def reputation_gains(self, decision: Decision) -> Floats:
        """What each plan would make the audience think of the actor."""
        choice = self._hooks.decisions.choice_for(decision)
        return choice.gains[: self._run(conduct.foresee, self.turn_context, choice)].copy()

    def take_turn(self, actor: Member) -> None:
        """`Member.step`."""
        if actor.has_left:
            return
        if self.between_steps and not self._n_running:
            self._find_overrides()
        if not self.turn_context.agents.overridden_for_all:
            made = self._new_turn()
            self._run(turn.take_turn, self.turn_context, made, self._number(actor))
            self._idle.append(made)
        elif (partner := actor.pick_partner()) is not None or actor.partners:
            decision: Decision | None = self.encounter(actor, partner)
            while decision is not None:
                decision = self.resolve(decision, decision.actor.choose(decision))

    def partner_for(self, actor: Member) -> Member | None:
        """`Member.pick_partner`."""
        if not actor.partners:
            return None
        return self.roster.members[
            self._run(conduct.pick_partner, self.turn_context, self._number(actor))
        ]

    def option_for(self, chooser: Member, decision: Decision) -> int:
        """`Member.choose`."""
        choice = self._hooks.decisions.choice_for(decision)
        return self._run(conduct.choose, self.turn_context, choice, self._number(chooser))

    def worth_to(self, chooser: Member, decision: Decision) -> Floats:
        """`Member.worth`."""
        choice = self._hooks.decisions.choice_for(decision)
        self._run(conduct.weigh, self.turn_context, choice, self._number(chooser))
        return choice.worth[: choice.n_options].copy()

    def utility_to(self, chooser: Member, decision: Decision) -> Floats:
        """`Member.utility`."""
        choice, context = self._hooks.decisions.choice_for(decision), self.turn_context
        self._run(write_utility, context.valuer, context.agents, choice, self._number(chooser))
        return choice.utility[: choice.n_options].copy()

    def _take_turns(self, order: Ints, is_left_alone: bool) -> None:
        """`is_left_alone` promises that no other code has touched an agent since the last step."""
        self._find_overrides()
        if not is_left_alone:
            self.turn_context.agents.find_alterations()
        made = self._new_turn()
        self._run(turn.take_turns, self.turn_context, made, order, is_left_alone=True)
        self._idle.append(made)

    def _run(self, kernel: Callable[..., T], *arguments: Any, is_left_alone: bool = False) -> T:
        if self.between_steps and not self._n_running:
            self._find_overrides()
        self._hooks.catch_up(is_left_alone)
        self.turn_context.clock = self.clock
        self._n_running += 1
        try:
            return kernel(*arguments)
        except BaseException:
            self.turn_context.places[:] = -1
            raise
        finally:
            self._n_running -= 1
            self.turn_context.agents.pay_out()

    def _find_overrides(self) -> None:
        """A society that makes or resolves its own decisions has every turn taken in Python."""
        context = self.turn_context
        own = {name: is_overridden(self, name, method) for name, method in _AS_WRITTEN.items()}
        context.own_audience, context.own_reputation_gains = (
            own["audience"],
            own["reputation_gains"],
        )
        context.agents.reconsider_classes(STEP if own["encounter"] or own["resolve"] else 0)

    def _new_turn(self) -> Turn:
        made = self._idle.pop() if self._idle else Turn(self.turn_context.most)
        made.numbering = self._numbering
        return made

    def _number(self, one: Member) -> int:
        if not self.roster.holds(one):
            raise InputError(f"{one!r:.60} is not in this society.")
        return one.number

    def _follow_numbers(self, new: Ints | None = None) -> None:
        """Member i has become `new[i]`, or else all are new."""
        self._numbering += 1
        for made in self._idle:  # their last decisions would keep leavers alive
            made.first.forget()
            made.second.forget()
        self._hooks.decisions.forget()
        if new is None:
            self.turn_context.agents.forget()
        else:
            self.turn_context.agents.renumber(new)
        self.regard = None if self.world.depth == 1 else Regard(self.world, self.roster.members)
        self.turn_context.agents.regard = self.regard


_AS_WRITTEN = methods_of(Turns, ["encounter", "audience", "reputation_gains", "resolve"])
