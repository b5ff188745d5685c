"""A named quantity of a mind: its prior, and whose it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import ndtri

from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean
from socialtom.files.bounds import MAX_MAGNITUDE
from socialtom.theory.priors import (
    Continuous,
    Finite,
    Prior,
    Unknown,
    extremes,
    is_known,
    read_prior,
)

Owner: TypeAlias = Literal["pair", "actor", "population"]
OWNERS: tuple[Owner, ...] = ("pair", "actor", "population")
_KEYS = ("range", "values", "per", "scale")


@dataclass(frozen=True)
class Flat:
    """Even between two ends: in the value or, if `log`, in its logarithm."""

    low: float
    high: float
    log: bool = False
    power: float = 1.0  # above 1, it leans toward `low`

    def ppf(self, probabilities: Floats) -> Floats:
        if self.log:
            return self.low * (self.high / self.low) ** probabilities
        return self.low + (self.high - self.low) * probabilities**self.power


@dataclass(frozen=True)
class Bell:
    """A normal distribution, whose two ends are two sds from its mean."""

    low: float
    high: float

    def at_scores(self, scores: Floats) -> Floats:
        return (self.low + self.high) / 2 + (self.high - self.low) / 4 * scores

    def ppf(self, probabilities: Floats) -> Floats:
        return self.at_scores(ndtri(probabilities))


class Parameter:
    """One quantity of a mind, such as rho: what it can be, and whose it is.

    Parameters
    ----------
    name
        As it stands in a formula.
    prior
        A number fixes it. A list gives equally likely values, a dict gives values and their
        weights, and a frozen `scipy.stats` distribution gives a density.
    range
        In place of `prior`: its lowest and highest value, with a flat prior between them.
    per
        "pair", "actor" or "population": who has a value of their own.
    scale
        "linear"; "log" for a prior that is flat in the logarithm of the range; or "normal" for a
        normal prior that has 95% of its mass in the range, and so no end.

    Example
    -------
    >>> envy = Parameter("envy", range=(0, 2), per="actor")
    >>> envy.typical, Parameter("beta", 3).fixed
    (1.0, 3.0)
    """

    def __init__(
        self,
        name: str,
        prior: Prior | Unknown | None = None,
        *,
        range: Sequence[float] | None = None,
        per: Owner = "actor",
        scale: str = "linear",
    ) -> None:
        for key, given, known in [
            ("per", per, OWNERS),
            ("scale", scale, ("linear", "log", "normal")),
        ]:
            if given not in known:
                hint = did_you_mean(str(given), known)
                raise InputError(f'{name}.{key}: "{given}" is unknown.{hint}')
        if (prior is None) == (range is None):
            raise InputError(f"{name}: give a number, a range such as [0, 1], or values.")
        if prior is None:
            prior = _on_range(name, range, scale)
        self.name, self.per = name, per
        self.prior = prior if isinstance(prior, Finite | Continuous) else read_prior(name, prior)

    @classmethod
    def read(cls, name: str, given: Any) -> "Parameter":
        """The parameter that a utility file gives as a number, or as a table of keys."""
        if isinstance(given, Parameter):
            return cls(name, given.prior, per=given.per)
        if not isinstance(given, Mapping):
            if isinstance(given, bool) or not isinstance(given, Real):
                raise InputError(
                    f"{name}: give a number, or a table such as "
                    f'{{ range = [0, 1], per = "actor" }}; got {given!r:.60}.'
                )
            return cls(name, float(given), per="population")
        for key in given.keys() - set(_KEYS):
            raise InputError(f'{name}: unknown key "{key}".{did_you_mean(str(key), _KEYS)}')
        keys = {"per": "pair" if name == "rho" else "actor", **given}
        return cls(name, keys.pop("values", None), **keys)

    def as_written(self) -> float | dict[str, Any]:
        """The way back from `read`. A prior that no file can state is given as its extremes."""
        if self.fixed is not None:
            return self.fixed
        if isinstance(self.prior, Finite):
            return {"values": self.prior.values.tolist(), "per": self.per}
        written = {"range": list(self.range), "per": self.per}
        if isinstance(self.prior.distribution, Bell):
            return written | {"scale": "normal"}
        log = getattr(self.prior.distribution, "log", False) is True
        return written | ({"scale": "log"} if log else {})

    @property
    def prior_text(self) -> str:
        """Its prior in words, such as "uniform from 0 to 2"."""
        span = "from {:.3g} to {:.3g}".format(*self.range)
        if isinstance(self.prior, Finite):
            weighted = "weighted" if np.ptp(self.prior.probabilities) > 1e-12 else "equally likely"
            return f"on {len(self.prior.values):,} {weighted} values {span}"
        flat = self.prior.distribution
        if isinstance(flat, Bell):
            return f"normal, with 95% {span}"
        if not isinstance(flat, Flat):
            low, high = flat.ppf(np.array([0.05, 0.95]))
            return f"a given distribution whose central 90% is from {low:.3g} to {high:.3g}"
        if flat.log:
            return f"log-uniform {span}"
        return f"uniform {span}" if flat.power == 1 else f"Beta({1 / flat.power:g}, 1) {span}"

    @property
    def fixed(self) -> float | None:
        """Its value, if it can have only one."""
        return self.range[0] if is_known(self.prior) else None

    @property
    def range(self) -> tuple[float, float]:
        """Its lowest and its highest value. On the normal scale it can lie beyond them."""
        flat = getattr(self.prior, "distribution", None)
        low, high = (flat.low, flat.high) if isinstance(flat, Flat | Bell) else extremes(self.prior)
        return float(low), float(high)

    @property
    def typical(self) -> float:
        """The median of its prior."""
        return float(self.prior.at_scores(np.zeros(1))[0])

    def __repr__(self) -> str:
        return f"<Parameter {self.name}: {self.as_written()}>"


def _on_range(name: str, ends: Any, scale: str) -> Flat | Bell:
    ends = list(ends) if isinstance(ends, Sequence | np.ndarray) else [ends]
    numbers = all(isinstance(end, Real) and not isinstance(end, bool) for end in ends)
    if not (len(ends) == 2 and numbers and all(abs(end) <= MAX_MAGNITUDE for end in ends)):
        raise InputError(
            f"{name}.range: give two finite numbers, such as [0, 1]; got {ends!r:.60}."
        )
    low, high = map(float, ends)
    if not low < high:
        fix = f"To fix it, write {name} = {low:g}" if low == high else f"Try [{high:g}, {low:g}]"
        raise InputError(f"{name}.range: the first end must be below the second. {fix}.")
    if scale == "log" and low <= 0:
        raise InputError(f"{name}.range: on a log scale it must start above 0.")
    return Bell(low, high) if scale == "normal" else Flat(low, high, scale == "log")
