"""Priors as users write them, and as grids and samplers need them.

Every prior is seen as a transform of one standard normal score, so that one grid rule and one
sampler serve them all.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
from scipy.special import ndtr

from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean
from socialtom.theory.choice import normalise

GRID_SCORE = 4.5  # a grid spans this many standard scores each way, which misses 7e-6 of a prior
MAX_SCORE = 7.0  # beyond it, the normal distribution function is too near 1 to be inverted
MAX_VALUES = 1_000_000
MAX_VALUE = 1e24  # admits a Cauchy's tails, and still has a finite eleventh power
RHO_GRID = np.linspace(-1.0, 1.0, 21)  # as in a world by default


class HasQuantiles(Protocol):
    """Anything with a quantile function, such as a frozen `scipy.stats` distribution."""

    def ppf(self, probabilities: Any, /) -> Any: ...


@runtime_checkable
class HasPrior(Protocol):
    """A `Parameter`, which serves wherever its prior does."""

    prior: "Unknown"


#: A known number, equally likely values, values with their weights, a distribution, or a Parameter.
Prior: TypeAlias = (
    float | Sequence[float] | Floats | Mapping[float, float] | HasQuantiles | HasPrior
)
#: One prior for every name, or one for each.
Priors: TypeAlias = Prior | Mapping[str, Prior]


@dataclass(frozen=True, eq=False)
class Finite:
    """A prior on a list of values. With one value, the quantity is known."""

    values: Floats  # ascending
    probabilities: Floats

    def at_scores(self, scores: Floats) -> Floats:
        """The values whose quantiles are those of standard normal `scores`."""
        edges = self.probabilities.cumsum()[:-1]
        return self.values[edges.searchsorted(ndtr(scores))]

    def grid(self, points: int) -> tuple[Floats, Floats]:
        """Every value and its log probability, however many `points` are asked for."""
        return self.values, np.log(self.probabilities)


@dataclass(frozen=True, eq=False)
class Continuous:
    """A prior with a density."""

    distribution: HasQuantiles

    def at_scores(self, scores: Floats) -> Floats:
        """The values whose quantiles are those of standard normal `scores`."""
        scores, directly = (
            scores.clip(-MAX_SCORE, MAX_SCORE),
            getattr(self.distribution, "at_scores", None),
        )
        return np.asarray(
            directly(scores) if directly else self.distribution.ppf(ndtr(scores)), float
        )

    def grid(self, points: int) -> tuple[Floats, Floats]:
        """Values and log weights of the trapezoid rule in the score, which suits any tails."""
        scores = grid_scores(points)
        return self.at_scores(scores), normalise(-0.5 * scores**2)


Unknown: TypeAlias = Finite | Continuous


def grid_scores(points: int) -> Floats:
    """The standard scores at which a grid of `points` meets a continuous prior."""
    return np.linspace(-GRID_SCORE, GRID_SCORE, points)


def is_known(unknown: Unknown) -> bool:
    return isinstance(unknown, Finite) and unknown.values.size == 1


def extremes(unknown: Unknown) -> Floats:
    """The least and the greatest value that a grid or a sampler can give."""
    if isinstance(unknown, Finite):
        return unknown.values[[0, -1]]
    return unknown.at_scores(np.array([-MAX_SCORE, MAX_SCORE]))


def read_prior(
    name: str,
    prior: Prior,
    *,
    least: float = -math.inf,
    above: float = -math.inf,
    most: float = math.inf,
) -> Unknown:
    """Check the prior of `name`, whose values must lie within the given bounds."""
    try:
        unknown = _interpret(prior)
        low, high = extremes(unknown).tolist()
        if not (abs(low) <= MAX_VALUE and abs(high) <= MAX_VALUE):
            raise ValueError
    except (TypeError, ValueError):
        raise InputError(
            f"{name}: give a finite number, a list of values, a dict of values and their positive "
            f"weights, or a distribution such as scipy.stats.norm(0, 1); got {prior!r:.60}."
        ) from None
    if low < least:
        raise InputError(f"{name}: must be at least {least:g}, but can be {low:.3g}.")
    if low <= above:
        raise InputError(f"{name}: must be above {above:g}, but can be {low:.3g}.")
    if high > most:
        raise InputError(f"{name}: must be at most {most:g}, but can be {high:.3g}.")
    return unknown


def read_number(name: str, given: float, **bounds: float) -> float:
    """Check a quantity that must be known."""
    if not (isinstance(given, Real) and abs(given) <= MAX_VALUE):
        raise InputError(f"{name}: give one finite number; got {given!r:.60}.")
    return float(extremes(read_prior(name, given, **bounds))[0])


def read_beta(name: str, prior: Prior) -> Unknown:
    """The prior of a softmax's inverse temperature. Known to be infinite, it is a maximiser's."""
    if isinstance(prior, Real) and prior == math.inf:
        return Finite(np.array([math.inf]), np.ones(1))
    return read_prior(name, prior, least=0)


def read_priors(
    kind: str, priors: Priors | None, names: Collection[str], **bounds: float
) -> dict[str, Unknown]:
    """The priors of `kind(name)` for each of `names`, from one prior for all or one for each."""
    each: dict[Any, Any]
    if isinstance(priors, pd.Series) and priors.index.inferred_type == "string":
        priors = priors.to_dict()
    if priors is None:
        each = {}
    elif isinstance(priors, Mapping) and all(isinstance(key, str) for key in priors):
        each = dict(priors.items())
    else:
        each = dict.fromkeys(names, priors)
    spare = [name for name in each if name not in names]
    for name in names:
        if name not in each:
            hint = did_you_mean(name, spare)
            raise InputError(f'{kind}({name}): no prior is given for "{name}".{hint}')
    return {f"{kind}({name})": read_prior(f"{kind}({name})", each[name], **bounds) for name in each}


def read_costs(costs: Priors | None, names: Collection[str], **bounds: float) -> dict[str, Unknown]:
    """The priors of the costs that observations name. A prior that none uses is a mistake."""
    priors = read_priors("cost", costs, names, **bounds)
    if costs is not None and (len(priors) > len(names) or not names):
        raise InputError(
            "costs: holds a prior that nothing uses. A cost counts where an option or a task "
            f'names it, as in cost="stairs". Named so far: {", ".join(names) or "none"}.'
        )
    return priors


def _interpret(prior: Any) -> Unknown:
    if isinstance(prior, HasPrior):
        return prior.prior
    # A Series could be a column of values, or values in its index with their weights.
    if isinstance(prior, str | pd.Series) or (hasattr(prior, "ppf") and np.ndim(prior.ppf(0.5))):
        raise ValueError
    if hasattr(prior, "pmf"):
        low, high = prior.ppf([1e-12, 1 - 1e-12])
        if not high - low < MAX_VALUES:
            raise ValueError
        values = np.arange(low, high + 1)
        weights = prior.pmf(values)
        prior = dict(zip(values[weights > 0], weights[weights > 0], strict=True))
    if hasattr(prior, "ppf"):
        return Continuous(prior)
    if isinstance(prior, Mapping):
        values, weights = np.array(list(prior), float), np.array(list(prior.values()), float)
    else:
        values = np.atleast_1d(np.asarray(prior, dtype=float))
        weights = np.ones(values.shape)
    well_formed = values.ndim == 1 and values.size > 0 and values.shape == weights.shape
    if not (well_formed and np.isfinite(weights).all() and (weights > 0).all()):
        raise ValueError
    values, which = np.unique(values, return_inverse=True)
    return Finite(values, np.bincount(which, weights) / weights.sum())
