"""The population as a whole, in each condition and in each type, draw by draw."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from socialtom.arrays import Floats
from socialtom.inference.general.conditions import Conditions, Term
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(32)
_HALVINGS = 20


class InPopulation(NamedTuple):
    """One parameter. Each is `(n_draws, n_types, n_combinations)`."""

    mean: Floats
    sd: Floats
    shares: Floats  # of the types, with one combination

    @classmethod
    def of(cls, hierarchy: Hierarchy, draws: ScoreDraws, p: int) -> "InPopulation":
        centre, spread = hierarchy.in_population(*draws, p)
        mean, square = np.zeros((2, *centre.shape))
        for node, weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
            values = hierarchy.parameters[p].prior.at_scores(centre + node * spread)
            mean, square = mean + weight * values, square + weight * values**2
        return cls(
            mean, np.sqrt((square - mean**2).clip(min=0)), draws.population.shares[..., None]
        )

    def pooled(self) -> tuple[Floats, Floats]:
        """`(n_draws, n_combinations)` the mean and the sd over all the types."""
        mean = (self.shares * self.mean).sum(axis=1)
        squares = self.sd**2 + (self.mean - mean[:, None]) ** 2
        return mean, np.sqrt((self.shares * squares).sum(axis=1))


def medians(hierarchy: Hierarchy, draws: ScoreDraws, p: int) -> Floats:
    """`(n_draws, n_combinations)` over all the types."""
    (centre, spread), shares = hierarchy.in_population(*draws, p), draws.population.shares
    low, high = centre.min(axis=1), centre.max(axis=1)
    for _ in range(_HALVINGS * (hierarchy.n_types > 1)):
        middle = (low + high) / 2
        below = shares[..., None] * ndtr((middle[:, None] - centre) / (spread + 1e-12))
        low, high = np.where(below.sum(axis=1) < 0.5, (middle, high), (low, middle))
    return hierarchy.parameters[p].prior.at_scores((low + high) / 2)


class Effect(NamedTuple):
    """Of one term. Its tables are `[draw, level, ...]`, with each baseline first."""

    conditions: Conditions
    term: Term

    @property
    def column(self) -> str:
        return ":".join(self.conditions.names[k] for k in self.term)

    @property
    def is_slope(self) -> bool:
        return self.term[0] >= len(self.conditions.columns)

    @property
    def levels(self) -> list[str]:
        """Of each row in the table of effects. A covariate has one row, with no level."""
        if self.is_slope:
            return [""]
        labels = [np.take(self.conditions.levels[k], self._order(k)) for k in self.term]
        return [":".join(each) for each in product(*labels)]

    def table(self, values: Floats) -> Floats:
        """From `values[draw, combination]`. Each level of the other columns counts alike."""
        table = self.conditions.averaged(values, but=self.term)
        for axis, k in enumerate(() if self.is_slope else self.term, 1):
            table = table.take(self._order(k), axis)
        return table

    def rows(self, table: Floats) -> tuple[Floats, Floats]:
        """`(n_draws, n_rows)` the means and the differences, or the slope for one unit.

        The difference of an interaction is the difference of the differences from the baselines.
        """
        if self.is_slope:
            covariate = self.conditions.covariates[self.term[0] - len(self.conditions.columns)]
            return table @ covariate.shares[:, None], np.diff(table) / np.diff(covariate.values[:2])
        return table.reshape(len(table), -1), differences(table).reshape(len(table), -1)

    def names(self, parameter: str) -> list[tuple[str, str]]:
        """Those of each row's mean and of its difference, among the quantities."""
        if self.is_slope:
            return [(f"mean({parameter})", f"slope({parameter})[{self.column}]")]
        where = [f"({parameter})[{self.column}={level}]" for level in self.levels]
        return [(f"mean{each}", f"effect{each}") for each in where]

    def _order(self, k: int) -> list[int]:
        levels = range(len(self.conditions.levels[k]))
        return sorted(levels, key=lambda code: code != self.conditions.baselines[k])


def effects_in(conditions: Conditions) -> list[Effect]:
    return [Effect(conditions, term) for term in conditions.terms[1:]]


def differences(table: Floats) -> Floats:
    for axis in range(1, table.ndim):
        table = table - table.take([0], axis=axis)
    return table


def headlines(hierarchy: Hierarchy, draws: ScoreDraws) -> dict[str, Floats]:
    """`(n_draws,)` each quantity of the population, by name. They are in the parameters' units."""
    found: dict[str, Floats] = {}
    for p in range(len(hierarchy.names)):
        found |= dict(_of_parameter(hierarchy, draws, p))
    if hierarchy.n_types > 1:
        found |= {f"share[{k}]": each for k, each in enumerate(draws.population.shares.T, 1)}
    return found


def _of_parameter(hierarchy: Hierarchy, draws: ScoreDraws, p: int) -> Iterator[tuple[str, Floats]]:
    conditions, parameter = hierarchy.conditions, hierarchy.parameters[p]
    name, is_own = parameter.name, parameter.per != "population"
    varies = name in hierarchy.varying
    if is_own and not (hierarchy.learned or varies):
        return
    within = InPopulation.of(hierarchy, draws, p)
    mean, sd = within.pooled()
    yield f"mean({name})" if is_own or varies else name, conditions.averaged(mean)
    if is_own and hierarchy.learned:
        yield f"sd({name})", conditions.averaged(sd)
    for effect in effects_in(conditions) if varies else ():
        means, gaps = effect.rows(effect.table(mean))
        for names, level, gap in zip(effect.names(name), means.T, gaps.T, strict=True):
            yield from zip(names, (level, gap)[: 1 + bool(gap.any())], strict=False)
    for k in range(hierarchy.n_types if is_own and hierarchy.n_types > 1 else 0):
        yield f"mean({name})[type {k + 1}]", conditions.averaged(within.mean[:, k])
        yield f"sd({name})[type {k + 1}]", conditions.averaged(within.sd[:, k])
