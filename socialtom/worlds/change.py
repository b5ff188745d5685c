"""The tables of a world in which news travels, partners are chosen and minds change."""

from typing import Literal, Self

from pydantic import Field, model_validator

from socialtom.files.bounds import Amount, Share, Size
from socialtom.files.settings import Settings
from socialtom.worlds.by_group import AmountByGroup, ShareByGroup, SizeByGroup, for_anyone
from socialtom.worlds.ties import Name


class ScheduledChange(Settings):
    """From `step` on, the actor's regard for the partner is `rho`: by default, its opposite."""

    actor: Name
    partner: Name
    step: int = Field(ge=1)
    rho: Amount | None = None

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if self.actor == self.partner:
            raise ValueError("an agent has no rho toward itself.")
        return self


class Change(Settings):
    """Each step, a rho moves by a normal of sd `drift`, and changes sign by the chance `flip`."""

    drift: Size = 0.0
    flip: Share = 0.0
    scheduled: tuple[ScheduledChange, ...] = ()


class Reciprocity(Settings):
    """On news of a partner, rho closes this share of the gap to the regard inferred in it."""

    rate: ShareByGroup = 0.0


class PartnerChoice(Settings):
    """An actor picks a partner by softmax over `strength` times what it thinks of each.

    It breaks its tie to one of whom it thinks less than `drop_below`. In a `round_robin` it takes
    its partners in turn instead.
    """

    strength: AmountByGroup = 0.0
    drop_below: AmountByGroup | None = None
    round_robin: bool = False

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if self.round_robin and for_anyone(self.strength):
            raise ValueError("give strength or round_robin, and not both.")
        return self


class Gossip(Settings):
    """Each witness tells each of its neighbours with this `chance`. Actors may be unaware of it.

    For `wish`, `lying_cost` and `doubt`, see `society.gossip`.
    """

    chance: ShareByGroup = 0.0
    anticipated: bool = True
    wish: SizeByGroup = 0.0
    lying_cost: Size = 1.0
    doubt: ShareByGroup = 0.0

    @property
    def can_mislead(self) -> bool:
        return for_anyone(self.chance) and (for_anyone(self.wish) or for_anyone(self.doubt))


class Evolution(Settings):
    """After `every` so many steps, a `share` of the agents may take on the minds of others.

    By imitation, an agent copies one other from the `pool` with the chance
    `1 / (1 + exp(-strength * (theirs - mine)))`, where these are payoffs per step since the last
    round. By selection, it is replaced by an heir of one drawn by softmax over `strength * payoff`.
    """

    rule: Literal["imitation", "selection"] = "imitation"
    every: int = Field(20, ge=1)
    share: Share = 0.2
    strength: Size = 2.0
    pool: Literal["neighbours", "anyone"] = "neighbours"
    copies: Literal["both", "rho", "theta"] = "both"
    rho_mutation: Size = 0.0  # the sd of the error in a copy
    theta_mutation: Size = 0.0
    mutation: Share = 0.0  # the chance that a copy is instead a new mind, of any group alike

    def is_due(self, step: int) -> bool:
        """Whether a round comes before this step."""
        return step > 1 and (step - 1) % self.every == 0

    @model_validator(mode="after")
    def _check_mutation(self) -> Self:
        for trait in ("rho", "theta"):
            if getattr(self, f"{trait}_mutation") and self.copies not in ("both", trait):
                raise ValueError(f'{trait}_mutation has no effect with copies = "{self.copies}".')
        if self.mutation and self.copies != "both":
            raise ValueError('mutation: makes whole minds, and so needs copies = "both".')
        return self
