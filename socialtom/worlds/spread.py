"""A number, or a distribution to draw it from."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from pydantic import ConfigDict, Field, model_serializer, model_validator

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.files.bounds import Amount, Positive
from socialtom.files.settings import Settings

Sampler: TypeAlias = Callable[[np.random.Generator, int | None], Any]


class Spread(Settings):
    """Normal (`mean`, `sd`), uniform (`low`, `high`), truncated normal (both) or `values`."""

    mean: Amount | None = None
    sd: Positive | None = None
    low: Amount | None = None
    high: Amount | None = None
    values: tuple[Amount, ...] | None = Field(None, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, given: Any) -> Any:
        if isinstance(given, dict | Spread):
            return given
        if isinstance(given, bool) or not isinstance(given, int | float | np.number):
            raise ValueError(
                f"give a number, or a table such as {{ mean = 0, sd = 1 }}; got {given!r}."
            )
        if not np.isfinite(given):
            raise ValueError(f"{given} is not a finite number.")
        return {"values": [given]}

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        given = {key for key, value in self if value is not None}
        if not (
            given in ({"values"}, {"low", "high"}) or given - {"low", "high"} == {"mean", "sd"}
        ):
            raise ValueError(
                "give a number, { mean, sd }, { low, high }, both of those, or { values }."
            )
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("low must be below high.")
        self.check_within(-np.inf, np.inf, "its own low and high")
        return self

    @model_serializer
    def _as_typed(self) -> Any:
        given = {key: value for key, value in self if value is not None}
        return given if self.exact is None else self.exact

    @property
    def exact(self) -> float | None:
        """The only value that it takes, if there is just one."""
        return self.values[0] if self.values and len(self.values) == 1 else None

    def check_within(self, low: float, high: float, limits: str) -> None:
        """Refuse a distribution that cutting to `[low, high]` would change beyond its tails."""
        if self.mean is None:
            stated = [*(self.values or ()), self.low, self.high]
        else:
            stated, (low, high) = [self.mean], self._bounds(low, high)
        for value in stated:
            if value is not None and not low <= value <= high:
                raise InputError(f"{value:g} lies outside {limits}.")

    def draw(
        self, rng: np.random.Generator, n: int, low: float = -np.inf, high: float = np.inf
    ) -> Floats:
        """`n` independent values. A normal is truncated to `[low, high]`."""
        drawn: Floats = self.sampler(low, high)(rng, n)
        return drawn

    def sampler(self, low: float = -np.inf, high: float = np.inf) -> Sampler:
        """`draw`, for many calls. With None for `n` it gives one number, and does so far sooner."""
        if self.values:
            return partial(_among, np.array(self.values, float))
        low, high = self._bounds(low, high)
        if self.mean is None or self.sd is None:
            return partial(_between, low, high)
        from scipy.special import ndtr, ndtri

        first, last = ndtr((np.array([low, high]) - self.mean) / self.sd).tolist()
        quantiles = partial(_between, max(first, 1e-16), min(last, 1 - 1e-16))
        return partial(_normal, ndtri, quantiles, self.mean, self.sd, low, high)

    def expected(self, low: float = -np.inf, high: float = np.inf) -> float:
        """The mean of what `draw` gives."""
        if self.values:
            return float(np.mean(self.values))
        low, high = self._bounds(low, high)
        if self.mean is None or self.sd is None:
            return (low + high) / 2
        from scipy.special import ndtr

        ends = (np.array([low, high]) - self.mean) / self.sd
        density = np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi)
        return float(self.mean - self.sd * np.diff(density)[0] / np.diff(ndtr(ends))[0])

    def _bounds(self, low: float, high: float) -> tuple[float, float]:
        return (
            low if self.low is None else max(low, self.low),
            high if self.high is None else min(high, self.high),
        )


def _among(values: Floats, rng: np.random.Generator, n: int | None) -> Any:
    return values[rng.integers(len(values), size=n)]


def _between(low: float, high: float, rng: np.random.Generator, n: int | None) -> Any:
    return low + (high - low) * rng.random(n)


def _normal(
    score_at: Callable[[Any], Any],
    quantiles: Sampler,
    mean: float,
    sd: float,
    low: float,
    high: float,
    rng: np.random.Generator,
    n: int | None,
) -> Any:
    drawn = mean + sd * score_at(quantiles(rng, n))
    return min(max(drawn, low), high) if n is None else drawn.clip(low, high)


def exactly(value: float) -> Spread:
    return Spread(values=(value,))


class Spreads(Settings):
    """A table that also takes a spread under each name that the world's utility brings."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Spread]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        return given  # the world does, as it knows the utility

    @property
    def others(self) -> dict[str, Spread]:
        return self.__pydantic_extra__
