"""The tables of a world whose agents come and go, or move about."""

from typing import Self

from pydantic import Field, model_validator

from socialtom.files.bounds import Share, Size
from socialtom.files.settings import Settings
from socialtom.worlds.by_group import ShareByGroup, SizeByGroup
from socialtom.worlds.spread import Spread

MAX_CELLS = 250_000
MAX_RADIUS = 10


class Turnover(Settings):
    """What may happen to a population between one step and the next.

    Each agent goes with the chance `leave`, or dies at the end of its `lifespan`. With `refill`,
    a stranger of its group takes its place. A mean of `arrive` other strangers come. Each agent
    has a child with the mean chance `birth`, in proportion to exp(`strength` * payoff per step).
    """

    leave: ShareByGroup = 0.0
    lifespan: Spread | None = None  # in steps
    refill: bool = False
    arrive: SizeByGroup = 0.0
    birth: Share = 0.0
    strength: Size = 0.0
    capacity: int | None = Field(default=None, ge=2)  # past which nobody comes
    ties: int | None = Field(default=None, ge=0)  # of a newcomer; by default the network's mean
    form_tie: Share = 0.0  # for each agent
    break_tie: Share = 0.0  # for each tie

    @property
    def grows(self) -> bool:
        """Whether there can be more agents than at the start."""
        return bool(self.birth or self.arrive)

    @model_validator(mode="after")
    def _check_lifespan(self) -> Self:
        if self.lifespan:
            self.lifespan.check_within(1, float("inf"), "the range of a lifespan, 1 step or more")
        return self


class Space(Settings):
    """A grid on which agents meet and witness those within `radius` cells, diagonals included.

    Before each step, an agent goes to a random one of the eight cells around it by the chance
    `move`. Cells hold any number.
    """

    width: int = Field(10, ge=1)
    height: int = Field(10, ge=1)
    torus: bool = True
    radius: int = Field(1, ge=0, le=MAX_RADIUS)
    move: Share = 1.0

    def nearby(self, n_agents: int) -> float:
        """How many others an agent can expect to have within reach."""
        reach = min(2 * self.radius + 1, self.width) * min(2 * self.radius + 1, self.height)
        return (n_agents - 1) * reach / (self.width * self.height)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.width * self.height > MAX_CELLS:
            raise ValueError(f"width times height is past the limit of {MAX_CELLS:,} cells.")
        return self
