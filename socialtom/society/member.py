"""One agent's turn: meet a partner, weigh the options, choose."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from socialtom.arrays import Floats
from socialtom.society.draws import Draws, draw_place, draw_weighted
from socialtom.society.overrides import as_worth
from socialtom.theory.encounter import Encounter
from socialtom.theory.history import Recollections, kindness_on
from socialtom.theory.reputation import pick, with_reputation
from socialtom.theory.values import values_at, weighed_menu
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
    play: Callable[[Decision, int], Decision | None] | None = None  # makes the move

    def kindness(self, option: int, partner: int = 0) -> float | None:
        """Of an option to one of the `partners`, from -1 to 1. None if all are alike for both."""
        paid = self.payoffs_to_partners[partner].tolist()
        return kindness_on(self.actor_payoff.tolist(), paid, option)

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

    draws: Draws
    witnesses: Witnesses
    history: Recollections
    world: World
    has_scripts: bool
    clock: int
    is_plain: bool  # whether the utility is the linear one, at depth 1

    @property
    def episodes(self) -> Mapping[str, Encounter]: ...
    def dismiss(self, member: Member) -> None: ...
    def acquaint(self, actor: Member, partner: Member) -> None: ...
    def encounter(self, actor: Member, partner: Any) -> Decision: ...
    def utility_of(self, decision: Decision) -> Floats: ...
    def reputation_gains(self, decision: Decision) -> Floats: ...
    def resolve(self, decision: Decision, chosen: int) -> Decision | None: ...


class Member:
    """An agent's mind and conduct. `Person` is this as a Mesa agent."""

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
    _overrides_worth = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._overrides_worth = (cls.utility, cls.worth) != (Member.utility, Member.worth)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "partners"}

    def __init__(self, model: Surroundings) -> None:
        self.model = model

    def step(self) -> None:
        """Have one encounter as the actor. An agent with nobody to meet sits the step out."""
        if self.has_left or ((partner := self.pick_partner()) is None and not self.partners):
            return
        decision: Decision | None = self.model.encounter(self, partner)
        while decision is not None:
            decision = self.model.resolve(decision, decision.actor.choose(decision))

    def remove(self) -> None:
        """Leave for good."""
        self.model.dismiss(self)

    def pick_partner(self) -> Member | None:
        """Whom to meet: one of `partners`, or None if it has none. An override may pick anyone."""
        if not self.partners:
            return None
        if self.model.world.partner_choice.round_robin:
            return self.partners[(self.number + self.model.clock - 1) % len(self.partners)]
        if self.appeal is not None:
            return self.partners[draw_weighted(self.appeal, self.model.draws)]
        return self.partners[draw_place(len(self.partners), self.model.draws)]

    def choose(self, decision: Decision) -> int:
        """The number of an option, drawn by softmax over `worth`; or by its `strategy`."""
        if self.model.has_scripts and (script := self.strategy):
            return self._follow(script, decision)
        worth, draws = self.worth(decision), self.model.draws
        if self._overrides_worth:
            worth = as_worth(self, "worth", worth, len(decision.values))
        if self.lapse and next(draws) < self.lapse:
            worth = np.where(np.isneginf(worth), worth, 0.0)
        return pick(worth, self.beta, next(draws))

    @property
    def strategy(self) -> Script | None:
        """The script that its world gives it in place of a mind, if any."""
        return self.model.world.script_for(self.name, self.group)

    def _follow(self, script: Script, decision: Decision) -> int:
        """Of options that pay the partners alike, it takes the one that pays itself most."""
        draws, history = self.model.draws, self.model.history
        if self.lapse and next(draws) < self.lapse:
            return draw_place(len(decision.values), draws)
        chances = [
            script.chance(history.recall(self.number, one.number)) for one in decision.partners
        ]
        side = 1 if next(draws) * len(chances) < sum(chances) else -1
        paid = side * decision.payoffs_to_partners.sum(axis=0)
        return int(np.lexsort([decision.actor_payoff, paid])[-1])

    def worth(self, decision: Decision) -> Floats:
        """Each option's utility, plus theta times what witnesses would then think (14.27)."""
        utility = self.utility(decision)
        if self._overrides_worth:
            utility = as_worth(self, "utility", utility, len(decision.values))
        if not (self.theta and decision.audience):
            return utility
        gains = self.model.reputation_gains(decision)
        return with_reputation(utility, gains, self.theta, self.model.witnesses.judgement.patience)

    def utility(self, decision: Decision) -> Floats:
        """Each option's worth to this actor, with its regard for the partner (14.26)."""
        if len(decision.partners) > 1 or not self.model.is_plain:
            return self.model.utility_of(decision)
        rho = self.rho[decision.partners[0].name]
        if decision.scene is None or decision.scene not in self.model.episodes:
            return weighed_menu(decision.actor_payoff, decision.payoffs_to_partners[0], rho)
        return values_at(decision.values, self.model.witnesses.rho, rho)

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
