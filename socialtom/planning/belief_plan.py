"""The values of beliefs under many reward hypotheses, by whichever solver the problem allows."""

import warnings
from typing import Literal, get_args

import numpy as np
from scipy import sparse

from socialtom.arrays import Floats, Ints
from socialtom.errors import InferenceWarning, InputError, did_you_mean
from socialtom.planning.belief_graph import MAX_BELIEFS, BeliefGraph, TooManyBeliefs, update
from socialtom.planning.point_based import POINTS, solve_at_points, spread_points
from socialtom.planning.solver import solve
from socialtom.worlds.hidden import HiddenProcess

Method = Literal["auto", "exact", "points"]
MAX_VALUES = 50_000_000  # beliefs times hypotheses


class BeliefPlan:
    """Q-values (14.24) for the beliefs in `graph`, which starts with the rows of `starts`.

    `weights` is `(n_hypotheses, n_features)`. The method "exact" solves the process of reachable
    beliefs, for all hypotheses at once. "points" bounds the values from below, one hypothesis at
    a time. "auto" tries the first, and warns if it has to take the second.
    """

    def __init__(
        self,
        hidden: HiddenProcess,
        starts: sparse.csr_array,
        weights: Floats,
        method: Method = "auto",
        points: int = POINTS,
    ) -> None:
        if method not in get_args(Method):
            hint = did_you_mean(str(method), get_args(Method))
            raise InputError(f'method: there is no "{method}".{hint}')
        if points < 1:
            raise InputError(f"points: must be at least 1; got {points}.")
        self.weights, self.points = weights, points
        self.exact = method != "points"
        if self.exact:
            self.graph = BeliefGraph(hidden, min(MAX_BELIEFS, MAX_VALUES // len(weights)))
            try:
                self.starts = self.graph.add(starts)
                self._solution = solve(self.graph.close(), weights, cache=False)
            except TooManyBeliefs:
                if method == "exact":
                    raise
                self.exact = False
                message = "Too many beliefs to solve exactly; values are point-based lower bounds."
                warnings.warn(message, InferenceWarning, stacklevel=3)
        if not self.exact:
            self.graph = BeliefGraph(hidden)
            self.starts = self.graph.add(starts)
            chosen = spread_points(hidden, self.graph.beliefs, points)
            self._bounds = [solve_at_points(hidden, row, chosen) for row in weights]
            if not self.converged:
                message = "Point-based values were still rising at the end: lower the discount."
                warnings.warn(message, InferenceWarning, stacklevel=3)

    @property
    def converged(self) -> bool:
        if self.exact:
            return self._solution.converged
        return all(bound.converged for bound in self._bounds)

    def q_values(self, nodes: Ints) -> Floats:
        """`(n_nodes, n_actions, n_hypotheses)`, for beliefs numbered by `graph`."""
        if self.exact:
            if len(self.graph) > self._solution.process.n_states:
                self._solution = solve(self.graph.close(), self.weights, cache=False)
            return self._solution.q_values(nodes).transpose(1, 2, 0)
        beliefs = self.graph.beliefs[nodes]
        after = update(self.graph.hidden, beliefs)
        return np.stack([bound.look_ahead(beliefs, after)[0] for bound in self._bounds], axis=-1)
