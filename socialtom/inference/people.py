"""Whole minds, drawn from a posterior and set before some menus."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.likelihood import Candidates
from socialtom.theory.parameter import Owner, Parameter
from socialtom.theory.utility import OF_CHOICE, Utility

OWN_WEIGHT = "own_weight"
_OF_WEIGHTS = f"{OWN_WEIGHT} * actor_payoff + rho * partner_payoff"

#: By the name of a parameter, what becomes of its values.
Alterations = Mapping[str, Callable[[Floats], Floats]]


@dataclass(frozen=True)
class People:
    """A *cell* is one pair in one combination of conditions. `cell` has an entry for each share."""

    excerpt: Excerpt
    utility: Utility
    values: Mapping[str, Floats]  # (n_draws, n_cells) of each parameter that is not fixed
    cell: Ints
    candidates: Candidates
    typical: Mapping[str, float]  # what witnesses assume of all but rho and beta
    stakes: Floats | float = 1.0  # by which each cell's beta is divided
    regard: Floats | None = None  # at depth, rho itself: `values` then hold the weights
    level: Sequence[str] | str = ""  # each cell's, as in `conditions.csv`
    population: Mapping[str, Floats] = field(default_factory=dict)  # (n_draws,) its quantities

    @classmethod
    def of_linear(
        cls, excerpt: Excerpt, candidates: Candidates, values: Mapping[str, Floats]
    ) -> "People":
        """From each pair's beta, theta and rho, `(n, n_pairs)`; at depth, also its own_weight."""
        parameters = {OWN_WEIGHT: Parameter(OWN_WEIGHT, 1.0)}
        for name, each in values.items():
            parameters[name] = _spanning(name, each, "actor" if name in OF_CHOICE else "pair")
        utility = Utility(_OF_WEIGHTS, parameters, "linear")
        return cls(excerpt, utility, values, excerpt.decisions.pair, candidates, {OWN_WEIGHT: 1.0})

    @property
    def is_linear(self) -> bool:
        """Whether witnesses suppose the plain linear utility, with no lapses."""
        return OWN_WEIGHT in self.typical or (self.utility.is_plain and "lapse" not in self.typical)

    @property
    def minds(self) -> Floats:
        """`(n_draws, n_parameters, n_cells)`"""
        return np.stack(list(self.values.values()), axis=1)

    def probabilities(self) -> ChoiceProbabilities:
        """Their witnesses' beliefs are yet to be replayed."""
        given = self.utility, list(self.values), self.cell, self.candidates, self.stakes
        return ChoiceProbabilities(self.excerpt, *given)

    def altered(self, alterations: Alterations) -> "People":
        """Witnesses go on assuming what they did. A parameter that is not listed starts at 0."""
        listed, values = self.utility.parameters, dict(self.values)
        fixed = {name: each.fixed for name, each in listed.items() if each.fixed is not None}
        shape, parameters = next(iter(values.values())).shape, []
        for name, alter in alterations.items():
            values[name] = alter(values.get(name, np.full(shape, fixed.get(name, 0.0))))
            per = listed[name].per if name in listed else "actor"
            parameters.append(_spanning(name, values[name], per))
        utility = self.utility.with_parameters(*parameters)
        assumed = {"lapse": 0.0} if "lapse" in alterations else {}
        return replace(
            self, utility=utility, values=values, typical={**assumed, **fixed, **self.typical}
        )


def _spanning(name: str, values: Floats, per: Owner) -> Parameter:
    low, high = float(values.min()), float(values.max())
    if low < high:
        return Parameter(name, range=(low, high), per=per)
    return Parameter(name, low, per=per)
