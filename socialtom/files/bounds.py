"""The kinds of number that settings take, each with its bounds."""

from typing import Annotated

from pydantic import AfterValidator, Field

MAX_MAGNITUDE = 1e12  # of a payoff, a grid point or beta: their products stay finite
MAX_IN_GAME = 1e6  # lower, since a planner sums rewards and costs over many steps


def _not_zero(value: float) -> float:
    if value < 1 / MAX_MAGNITUDE:
        raise ValueError(f"must be above 0; got {value:g}.")
    return value


Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Size = Annotated[Amount, Field(ge=0)]
Positive = Annotated[float, Field(le=MAX_MAGNITUDE), AfterValidator(_not_zero)]

GameAmount = Annotated[float, Field(ge=-MAX_IN_GAME, le=MAX_IN_GAME)]
GameSize = Annotated[float, Field(ge=0, le=MAX_IN_GAME)]
GamePositive = Annotated[float, Field(gt=0, le=MAX_IN_GAME)]
