"""One agent's turn: meet a partner, weigh the options, choose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from socialtom.arrays import Floats
from socialtom.theory.encounter import State
from socialtom.theory.reputation import pick, with_reputation
from socialtom.theory.values import values_at, weighed

if TYPE_CHECKING:
    from socialtom.society.community import Community


@dataclass(slots=True)
class Decision:
    """A choice that an actor faces: a menu, or one move in an episode."""

    actor: Member
    partner: Member
    audience: Sequence[int]  # the numbers of those present, who may be looking
    actor_payoff: Floats  # (n_options,)
    partner_payoff: Floats
    values: Floats  # (n_options, n_rho) the worth of each option, on the world's grid of rho
    scene: str | None = None
    state: State | None = None


class Member:
    """An agent's mind and conduct. `Person` is this as a Mesa agent."""

    name: str
    number: int  # its place in `model.members`
    group: str
    rho: dict[str, float]  # its regard for each partner, by name
    theta: float
    beta: float
    partners: list[Member]  # those whom it can meet
    payoff: float  # the sum of what its own and others' choices have brought it
    appeal: list[float] | None = None  # the odds of picking each partner, if they are not even

    def __init__(self, model: Community) -> None:
        self.model = model

    def step(self) -> None:
        """Have one encounter as the actor."""
        decision: Decision | None = self.model.encounter(self, self.pick_partner())
        while decision is not None:
            decision = self.model.resolve(decision, self.choose(decision))

    def pick_partner(self) -> Member:
        if self.appeal is not None:
            return self.model.random.choices(self.partners, self.appeal)[0]
        return self.partners[int(self.model.random.random() * len(self.partners))]

    def choose(self, decision: Decision) -> int:
        """The number of an option, drawn by softmax over `worth`."""
        return pick(self.worth(decision), self.beta, self.model.random.random())

    def worth(self, decision: Decision) -> Floats:
        """Each option's utility, plus theta times what witnesses would then think (14.27)."""
        utility = self.utility(decision)
        if not (self.theta and decision.audience):
            return utility
        gains = self.model.reputation_gains(decision)
        return with_reputation(utility, gains, self.theta, self.model.witnesses.judgement.patience)

    def utility(self, decision: Decision) -> Floats:
        """Each option's worth to this actor, with its regard for the partner (14.26)."""
        if self.model.regard is not None:
            own, other = self.model.regard.weights(self, decision.partner)
            return own * decision.actor_payoff + other * decision.partner_payoff
        rho = self.rho[decision.partner.name]
        if decision.scene is None:
            return weighed(decision.actor_payoff, decision.partner_payoff, rho)
        return values_at(decision.values, self.model.witnesses.rho, rho)

    def belief(self, actor: Member, partner: Member) -> Floats:
        """This agent's belief about `actor`'s regard for `partner`, on the world's grid of rho."""
        model = self.model
        return model.witnesses.belief(self.number, actor.number, partner.number, model.clock)
