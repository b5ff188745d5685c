"""The public rules of a world: all that an observer may know besides the log."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, InstanceOf, PlainValidator, field_validator, model_validator

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.files.bounds import MAX_MAGNITUDE, Positive, Share
from socialtom.files.settings import Settings
from socialtom.theory.support import Feature, require_support
from socialtom.theory.utility import LINEAR, Utility

MAX_GRID_POINTS = 1001
MAX_PLANS = 4096
MAX_WARY_POINTS = 2500  # of rho times theta, in each belief
MAX_DEPTH = 64

GridLike = str | Sequence[float] | Floats


def even_grid(given: GridLike, name: str = "grid") -> Floats:
    """The points of an evenly spaced grid, from `"LOW:HIGH:N"` or from the points themselves."""
    try:
        if isinstance(given, str):
            first, last, count = given.split(":")
            low, high, n = float(first), float(last), int(count)
        else:
            low, high, n = float(given[0]), float(given[-1]), len(given)
    except (ValueError, TypeError, IndexError):
        raise InputError(f'{name} "{given}" is not LOW:HIGH:N, such as -1:1:21.') from None
    if not 1 <= n <= MAX_GRID_POINTS:
        raise InputError(f"{name} has {n} points; it needs 1 to {MAX_GRID_POINTS}.")
    if not (abs(low) <= MAX_MAGNITUDE and abs(high) <= MAX_MAGNITUDE):
        raise InputError(f"{name} must lie within {MAX_MAGNITUDE:g} of 0.")
    if not (low < high if n > 1 else low == high):
        raise InputError(f'{name} "{given}" needs LOW below HIGH, or one point with LOW = HIGH.')
    points = np.linspace(low, high, n)
    if not isinstance(given, str) and not np.allclose(points, given):
        raise InputError(f"{name} must be evenly spaced.")
    return points


def rho_grid(given: GridLike) -> Floats:
    points = even_grid(given, "the rho grid")
    if len(points) < 2:
        raise InputError("the rho grid needs at least 2 points.")
    return points


def theta_grid(given: GridLike) -> Floats:
    points = even_grid(given, "the theta grid")
    if points[0] < 0:
        raise InputError(f"the theta grid starts at {points[0]:g}, but theta cannot be negative.")
    return points


def _depth(given: Any) -> int | str:
    if str(given) == "inf":
        return "inf"
    if str(given) not in map(str, range(1, MAX_DEPTH + 1)):
        raise ValueError(
            f'give a whole number from 1 to {MAX_DEPTH}, or "inf" for the fixed point; '
            f"got {given!r:.60}."
        )
    return int(given)


Depth = Annotated[int | Literal["inf"], PlainValidator(_depth)]


class Grids(Settings):
    """The values that witnesses entertain, and the default grids of a run's observers."""

    rho: str = "-1:1:21"
    theta: str = "0:8:9"

    @field_validator("rho")
    @classmethod
    def _check_rho(cls, given: str) -> str:
        rho_grid(given)
        return given

    @field_validator("theta")
    @classmethod
    def _check_theta(cls, given: str) -> str:
        theta_grid(given)
        return given


class Reputation(Settings):
    """How witnesses judge an actor, and how far ahead the actor plans for their judgement.

    After each `generation` of so many steps, everyone forgets all that it believed and recalled.
    """

    witness: Literal["naive", "wary"] = "naive"
    meta_reward: Literal["mean", "helpful"] = "mean"
    judge: Literal["pair", "character"] = "pair"
    memory: Share = 1.0
    generation: int | None = Field(default=None, ge=1)
    lookahead: int = Field(default=1, ge=1, le=12)
    patience: Share = 1.0

    @model_validator(mode="after")
    def _check_wary(self) -> Self:
        if self.witness == "wary" and self.lookahead > 1:
            require_support({Feature.LOOKAHEAD, Feature.WARY_WITNESSES})
        return self

    def generation_at(self, step: Any) -> Any:
        """Of one step, or of an array of them."""
        return (step - 1) // self.generation if self.generation else 0

    def check_grids(self, rho: Floats, theta: Floats) -> None:
        """Refuse grids that are too fine for witnesses to hold their beliefs on."""
        if self.witness == "wary" and len(rho) * len(theta) > MAX_WARY_POINTS:
            raise InputError(
                f'reputation.witness = "wary" takes {len(rho)} values of rho times {len(theta)} of '
                f"theta in each belief, past the limit of {MAX_WARY_POINTS:,}. Use coarser grids."
            )

    def check_plans(self, n_options: int) -> None:
        if self.lookahead > 1 and n_options**self.lookahead > MAX_PLANS:
            raise InputError(
                f"reputation.lookahead = {self.lookahead} over {n_options} options makes "
                f"{n_options**self.lookahead:,} plans, past the limit of {MAX_PLANS:,}. "
                "Look less far ahead, or offer fewer options."
            )


class Rules(Settings):
    """What an observer may know of the world that a log came from.

    `beta` is None unless the world gives everyone the same. `utility` lists `lapse` if agents
    lapse, and is None if it was written in Python and the run was read from a folder. `typical` is
    what witnesses assume of lapse and of each parameter of the formula but rho: its expected value
    in the population. `changes` says whether minds can change during the run, and `slips` whether a
    game's move can come out as another.
    """

    grids: Grids = Grids()
    reputation: Reputation = Reputation()
    beta: Positive | None = None
    depth: Depth = 1
    damping: Share = 0.5
    utility: InstanceOf[Utility] | None = LINEAR
    typical: dict[str, float] = Field(default_factory=dict)
    changes: bool = False
    slips: bool = False
