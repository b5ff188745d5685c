"""The types of mind in a two-agent game: how deeply each agent thinks about the other."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from socialtom.arrays import Floats
from socialtom.files.bounds import GameAmount, GamePositive, GameSize, Share
from socialtom.files.settings import Settings, check

RHO_GRID = tuple(k / 10 for k in range(-10, 11))


def _one_or_many(given: Any) -> Any:
    if isinstance(given, float | int | np.ndarray | np.generic):
        return np.atleast_1d(given).tolist()
    return given


def _ascending(values: tuple[Any, ...]) -> tuple[Any, ...]:
    # Rounding makes 0 of the 1e-17 that an evenly spaced grid may have at its middle.
    return tuple(sorted({round(v, 12) + 0.0 if isinstance(v, float) else v for v in values}))


def _not_a_switch(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError(f"a level is a number; got {given}.")
    return given


T = TypeVar("T")
Values = Annotated[tuple[T, ...], BeforeValidator(_one_or_many), AfterValidator(_ascending)]
ActorLevel = Annotated[Literal[0, 1, 3], BeforeValidator(_not_a_switch)]
PartnerLevel = Annotated[Literal[0, 2], BeforeValidator(_not_a_switch)]
GameDepth = Annotated[StrictInt, Field(ge=1, le=20)]


class Motive(NamedTuple):
    """One hypothesis about what the actor wants."""

    rho: float = 0.0
    cost: float = 1.0  # how many times the game's own costs it feels
    goal: str | None = None  # an object
    reward: float = 0.0  # per round, on that object
    reach: float = 1.0  # the distance at which that reward has fallen to 0
    deliberate: bool = False  # it always takes a best action, and does nothing if that is one


class Wants(Settings):
    """A motive as users write it."""

    rho: GameAmount = 0.0
    cost: GameSize = 1.0
    goal: str | None = None  # an object
    reward: GameSize = 1.5
    reach: GamePositive = 2.5

    @property
    def motive(self) -> Motive:
        return Motive(self.rho, self.cost, self.goal, self.reward, self.reach)


class Suspect(Wants):
    """One thing that the partner thinks the actor may want."""

    weight: GamePositive = 1.0  # how likely beforehand


class Minds(Settings):
    """Each level plans against the one below it.

    Level 0 has no model of the other's mind. A level-1 actor predicts a level-0 partner. A level-2
    partner infers which of its `suspects` a level-1 actor is. A level-3 actor plans over that
    inference.
    """

    level: ActorLevel = 1
    knows_goal: StrictBool = True  # or else the actor infers the partner's goal as it goes
    depth: GameDepth = 1  # of the actor's regard: from 2, it counts the partner's regard for it
    damping: Share = 0.5
    partner_level: PartnerLevel = 0
    partner_rho: GameAmount = 0.0
    suspects: tuple[Suspect, ...] = Field(
        default=(Suspect(rho=-1), Suspect(rho=1)), min_length=1, max_length=41
    )
    suspected_beta: GameSize = 2.0  # the rationality that the partner credits the actor with
    resolution: int = Field(default=8, ge=1, le=1000)  # of the beliefs that level 3 plans over

    def suspected(self) -> tuple[list[Motive], Floats]:
        """The motives that the partner entertains, and its belief in each at the start."""
        weights = np.array([suspect.weight for suspect in self.suspects])
        return [suspect.motive for suspect in self.suspects], weights / weights.sum()

    def changed(self, changes: Mapping[str, Any], source: str) -> "Minds":
        """A checked copy with some keys changed. Errors name `source`."""
        return check(Minds, {**dict(self), **changes}, source) if changes else self
