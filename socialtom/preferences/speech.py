"""A speaker who knows where a reward is, and a listener who will look for it (section 14.4.3)."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.arrays import Floats
from socialtom.errors import position
from socialtom.files.bounds import Amount, Positive
from socialtom.files.settings import Settings

MAX_PLACES = 32


class Speech(Settings):
    """The speaker names one of `places`, truly or falsely, or stays silent.

    Parameters
    ----------
    places, odds
        Their names, and how often the reward is in each.
    reward
        To the listener, for finding it.
    trust, listener_beta
        The imagined listener's chance that a claim is not noise, and its rationality.
    speaking_cost, lying_cost
        A lie pays both.
    wish, wished
        The speaker's reward per unit of the listener's belief in a place: by default the true one.

    Example
    -------
    >>> Speech(places=["attic", "cellar"], odds=[3, 1]).prior.tolist()
    [0.75, 0.25]
    """

    places: tuple[Annotated[str, Field(min_length=1)], ...] = Field(
        default=("left", "right"), min_length=2, max_length=MAX_PLACES
    )
    odds: tuple[Positive, ...] | None = None  # of the reward being in each place; even by default
    reward: Positive = 4.0  # to the listener, for finding it
    trust: float = Field(default=0.8, gt=0, le=1)  # that a claim is more than noise
    listener_beta: Positive = 1.0
    speaking_cost: Amount = Field(default=0.5, ge=0)
    lying_cost: Amount = Field(default=0.0, ge=0)  # on top of the cost of speaking
    wish: Amount = 0.0  # the speaker's reward per unit of the listener's belief in `wished`
    wished: str | None = None  # a place; by default, wherever the reward truly is

    @model_validator(mode="after")
    def _check_places(self) -> Self:
        if len(set(self.places)) < len(self.places):
            raise ValueError("places: each needs a name of its own.")
        if self.odds is not None and len(self.odds) != len(self.places):
            raise ValueError(f"odds: give one for each of the {len(self.places)} places.")
        if self.wished is not None:
            position("wished", "place", self.wished, self.places)
        return self

    @property
    def prior(self) -> Floats:
        """`(n_places,)` the probability that the reward is in each place."""
        odds = np.array(self.odds or [1.0] * len(self.places))
        return odds / odds.sum()
