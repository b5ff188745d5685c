"""A society's side of one turn: it makes each decision, and carries out what the actor chooses."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import located
from socialtom.society.draws import (
    AudienceRules,
    draw_audience,
    draw_others,
    draw_place,
    draw_weighted,
    lone_draws,
    with_room,
)
from socialtom.society.log_buffer import LogBuffer
from socialtom.society.matches import Match
from socialtom.society.member import Decision, Member
from socialtom.society.offers import Offer, Offers
from socialtom.society.overrides import as_option, refusal
from socialtom.society.regard import Regard
from socialtom.society.roster import Roster
from socialtom.society.showing import Showing
from socialtom.society.tally import StepTally
from socialtom.theory.encounter import Encounter
from socialtom.theory.history import Recollections
from socialtom.theory.rules import rho_grid, theta_grid
from socialtom.theory.values import weighed_menu
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.population import draw_population
from socialtom.worlds.world import World


class Turns(Showing):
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
        self.n_events = 0
        self.tally = StepTally()  # of that step
        self.offers = Offers(world, planned)
        self.audience_rules = AudienceRules.of(world)
        self.log_buffer = LogBuffer(world.log_columns)
        self.draws = lone_draws(rng)  # a step puts its own here while it lasts
        self.kinds = list(world.weights)
        self.weights = [float(each) for each in world.weights.values()]
        self._sanctions = {name: menu for name, menu in world.menus.items() if menu.after}
        self.roster = Roster(world, partial(member, self))
        drawn = draw_population(world, rng)
        self.roster.fill(drawn, drawn.ties[:0] if world.space else drawn.ties)
        self.regard = None if world.depth == 1 else Regard(world, self.roster.members)
        self.is_plain = world.utility.is_plain and self.regard is None
        rho, theta = rho_grid(world.grids.rho), theta_grid(world.grids.theta)
        lapse = self.rules.typical.get("lapse", 0.0)
        self.witnesses = Witnesses(len(drawn.names), rho, world.reputation, theta, lapse)
        self.history = Recollections(self.witnesses if self.offers.reads_opinions else None)
        self.has_scripts, self._chances = world.has_scripts, {}
        self._recalls = self.has_scripts or bool(self.offers.recalls)

    @property
    def episodes(self) -> Mapping[str, Encounter]:
        """The planned encounters, whose moves are logged with their states."""
        return self.offers.planned

    def has(self, agent: Any) -> bool:
        """Whether `agent` is a member who has not left."""
        return isinstance(agent, Member) and agent.model is self and not agent.has_left

    def acquaint(self, actor: Member, partner: Member) -> None:
        """Draw the actor's rho toward the partner, if it has none."""
        if partner.name not in actor.rho:
            self.roster.acquaint([(actor, partner)], self.rng)

    def encounter(self, actor: Member, partner: Any) -> Decision:
        """The first decision of a new encounter, with anyone. A stranger's rho is drawn now."""
        # This is `has`, written out because every encounter asks it.
        if partner is actor or getattr(partner, "has_left", True) or partner.model is not self:
            raise refusal(actor, "pick_partner", _not_a_partner(actor, partner))
        kind, partners = self.kinds[draw_weighted(self.weights, self.draws)], [partner]
        if n_more := self.offers.n_partners[kind] - 1:
            group = with_room([actor, partner], n_more)
            partners = group[1 : draw_others(actor.partners, n_more, group, 2, self.draws)]
        return self._begin(kind, actor, partners)

    def audience(self, actor: Member, partners: Sequence[Member]) -> list[int]:
        """The numbers of those who are present at an encounter."""
        rules, n = self.audience_rules, 1 + len(partners)
        pool = self.roster.present if rules.from_anyone else actor.partners
        group = with_room([actor, *partners], rules.n_bystanders)
        begin, end = draw_audience(rules, pool, group, n, self.draws)
        return [one.number for one in group[begin:end]]

    def utility_of(self, decision: Decision) -> Floats:
        """Each option's worth to the actor's own mind, for any utility, depth and partners."""
        actor, scene = decision.actor, decision.scene
        if self.regard:
            own, other = self.regard.weights(actor, decision.partner)
            return weighed_menu(own * decision.actor_payoff, decision.partner_payoff, other)
        minds = [actor.mind(partner) for partner in decision.partners]
        with located(f'{self.world.name}: step {self.clock}, agent "{actor.name}"'):
            if scene is not None and scene in self.episodes:
                return self.offers.planned_worth(scene, decision.state, minds[0])
            return self.offers.worth(decision, minds)

    def resolve(self, decision: Decision, chosen: int) -> Decision | None:
        """Pay out a choice, show it and log it. Return the decision that follows, if any."""
        if self.roster.leavers:  # perhaps since the encounter began
            if decision.actor.has_left or any(one.has_left for one in decision.partners):
                return None
            members = self.roster.members
            decision.audience = [one for one in decision.audience if not members[one].has_left]
        chosen = as_option(decision, chosen)
        if decision.play:
            return decision.play(decision, chosen)
        self._pay(decision, chosen)
        saw = self.show(decision, chosen)
        if decision.scene is not None:
            return self._next_move(decision, decision.scene, chosen)
        if self._sanctions and not decision.is_sanction:
            return self._sanction(decision, chosen, saw)
        return None

    def _begin(self, kind: str, actor: Member, partners: list[Member]) -> Decision:
        for partner in partners:
            self.acquaint(actor, partner)
        audience = self.audience(actor, partners)
        if kind in self.world.games:
            self.acquaint(partners[0], actor)
            return Match(self, kind, (actor, partners[0]), audience).begin()
        self.n_events += 1
        if kind in self.offers.menus:
            offer = self._recalling(
                kind, actor, partners, self.offers.from_menu(kind, len(partners))
            )
            return Decision(actor, partners, audience, *offer)
        state = self.offers.encounters[kind].meet(actor, partners[0], self.rng)
        offer = self._recalling(kind, actor, partners, self.offers.in_state(kind, state))
        return Decision(actor, partners, audience, *offer, kind, state)

    def _recalling(self, kind: str, actor: Member, partners: list[Member], offer: Offer) -> Offer:
        if not self.offers.recalls:
            return offer
        own, paid, _, columns = offer
        recalled = self.offers.recalled(self.history, actor, partners, len(own))
        return self.offers.with_columns(kind, own, paid, {**recalled, **(columns or {})})

    def _pay(self, decision: Decision, chosen: int) -> None:
        actor, kept = decision.actor, decision.actor_payoff.item(chosen)
        actor.payoff += kept
        for place, partner in enumerate(decision.partners):
            given = decision.payoffs_to_partners.item(place, chosen)
            partner.payoff += given
            self.tally.note(actor.group, 0.0 if place else kept, partner.group, given)

    def _next_move(self, decision: Decision, kind: str, chosen: int) -> Decision | None:
        if kind in self.episodes:
            self.log_buffer.recorder.amend(kind, state=decision.state)
        state = self.offers.encounters[kind].advance(decision.state, chosen, self.rng)
        if state is None:
            return None
        if kind not in self.episodes:  # to observers, each such decision is a menu
            self.n_events += 1
        actor, partners = decision.actor, decision.partners
        offer = self._recalling(kind, actor, partners, self.offers.in_state(kind, state))
        return Decision(actor, partners, decision.audience, *offer, kind, state)

    def _sanction(self, decision: Decision, chosen: int, saw: Sequence[int]) -> Decision | None:
        """What a third party faces, if it saw an offence."""
        paid, draws = decision.payoffs_to_partners, self.draws
        victim = decision.partners[paid[:, chosen].argmin()]
        third_parties = [one for one in saw if one != victim.number]
        if not third_parties:
            return None
        total = paid.sum(axis=0)
        offences = {
            "harm": paid[:, chosen].min() < 0,
            "free_riding": total[chosen] == total.min() < total.max(),
        }
        for kind, menu in self._sanctions.items():
            if offences[menu.after or ""] and next(draws) < menu.chance:
                actor = self.roster.members[third_parties[draw_place(len(third_parties), draws)]]
                sanction = self._begin(kind, actor, [decision.actor, victim][: menu.n_partners])
                sanction.is_sanction = True
                return sanction
        return None


def _not_a_partner(actor: Member, given: Any) -> str:
    got = "nothing" if given is None else "the agent itself" if given is actor else f"{given!r:.60}"
    if isinstance(given, Member) and given.has_left:
        got = f'"{given.name}", who has left'
    return f"returned {got}. It must return another Person of this society"
