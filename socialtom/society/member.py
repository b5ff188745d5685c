"""One agent's turn: meet a partner, weigh the options, choose."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from socialtom.arrays import Floats
from socialtom.theory.history import kindness_on
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.scripts import Script
from socialtom.worlds.world import World


@dataclass(slots=True)
class Decision:
    """A choice that an actor faces: a menu, or one move in an episode."""

    actor: Member
    partners: list[Member]  # everyone else whom the choice pays
    audience: Sequence[int]  # the numbers of those present, who may be looking
    actor_payoff: Floats  # (n_options,)
    payoffs_to_partners: Floats  # (n_partners, n_options)
    values: Floats  # (n_options, n_rho) the worth of each option, on the world's grid of rho
    columns: Mapping[str, Floats] | None = None  # the other features that the utility reads
    scene: str | None = None  # the encounter's name, if it is more than a menu
    state: Any = None
    is_sanction: bool = False
    game: str | None = None  # the name of a two-sided game, whose payoffs here are those expected
    role: str | None = None  # in that game, "first" or "second"
    slip: float = 0.0  # the chance that the move is then drawn evenly
    source: Any = field(default=None, repr=False)  # see `society.decisions`

    def kindness(self, option: int, partner: int = 0) -> float | None:
        """Of an option to one of the `partners`, from -1 to 1. None if all are alike for both."""
        paid = self.payoffs_to_partners[partner].tolist()
        kind = kindness_on(self.actor_payoff.tolist(), paid, option)
        return None if math.isnan(kind) else kind

    @property
    def is_deserted(self) -> bool:
        """Whether the actor or a partner has left, which ends the encounter."""
        return self.actor.has_left or any(one.has_left for one in self.partners)

    @property
    def partner(self) -> Member:
        """The first of the `partners`."""
        return self.partners[0]

    @property
    def partner_payoff(self) -> Floats:
        """`(n_options,)` what each option pays that one."""
        paid: Floats = self.payoffs_to_partners[0]
        return paid


class Surroundings(Protocol):
    """What a member needs of its community."""

    witnesses: Witnesses
    world: World
    clock: int

    def dismiss(self, member: Member) -> None: ...
    def acquaint(self, actor: Member, partner: Member) -> None: ...
    def take_turn(self, actor: Member) -> None: ...
    def partner_for(self, actor: Member) -> Member | None: ...
    def option_for(self, chooser: Member, decision: Decision) -> int: ...
    def worth_to(self, chooser: Member, decision: Decision) -> Floats: ...
    def utility_to(self, chooser: Member, decision: Decision) -> Floats: ...


class Member:
    """An agent's mind and conduct. `Person` is this as a Mesa agent.

    Its conduct is written in `society.conduct`. A step calls only the methods that are overridden.
    """

    name: str
    number: int  # its place in `model.members`
    serial: int  # its place among all who have ever been members
    group: str
    rho: dict[str, float]  # its regard, by name, for each partner and anyone else whom it has met
    theta: float
    beta: float
    lapse: float = 0.0  # the chance that it chooses evenly among the options on offer
    parameters: dict[str, Any]  # the utility's others: a number or, for a pair's, a dict by name
    partners: list[Member]  # those whom it can meet
    payoff: float  # the sum of what its own and others' choices have brought it
    appeal: list[float] | None = None  # the odds of picking each partner, if they are not even
    first_step: int
    last_step = 0  # once it `has_left`
    has_left = False
    lifespan = 0.0  # in steps; 0 unless the world has drawn one
    toward_anyone: Mapping[str, float] = {}  # parameters of pairs that it is given, and not drawn

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "partners"}

    def __init__(self, model: Surroundings) -> None:
        self.model = model

    def step(self) -> None:
        """Have one encounter as the actor. An agent with nobody to meet sits the step out."""
        self.model.take_turn(self)

    def remove(self) -> None:
        """Leave for good."""
        self.model.dismiss(self)

    def pick_partner(self) -> Member | None:
        """Whom to meet: one of `partners`, or None if it has none. An override may pick anyone."""
        return self.model.partner_for(self)

    def choose(self, decision: Decision) -> int:
        """The number of an option, drawn by softmax over `worth`; or by its `strategy`."""
        return self.model.option_for(self, decision)

    @property
    def strategy(self) -> Script | None:
        """The script that its world gives it in place of a mind, if any."""
        return self.model.world.script_for(self.name, self.group)

    def worth(self, decision: Decision) -> Floats:
        """Each option's utility, plus theta times what witnesses would then think (14.27)."""
        return self.model.worth_to(self, decision)

    def utility(self, decision: Decision) -> Floats:
        """Each option's worth to this actor, with its regard for the partner (14.26)."""
        return self.model.utility_to(self, decision)

    def rho_toward(self, other: Member) -> float:
        """Its regard for anyone. That for a stranger is drawn now."""
        self.model.acquaint(self, other)
        return self.rho[other.name]

    def mind(self, partner: Member) -> dict[str, float]:
        """The value of each parameter of the utility when this agent faces `partner`."""
        name, given = partner.name, self.parameters | {"rho": self.rho}
        return {key: each[name] if isinstance(each, dict) else each for key, each in given.items()}

    def belief(self, actor: Member, partner: Member) -> Floats:
        """This agent's belief about `actor`'s regard for `partner`, on the world's grid of rho."""
        model = self.model
        return model.witnesses.belief(self.number, actor.number, partner.number, model.clock)
