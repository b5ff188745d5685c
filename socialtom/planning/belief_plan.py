"""The values of beliefs under many reward hypotheses, by whichever solver the problem allows."""

import warnings
from typing import Literal, get_args

import numpy as np
from scipy import sparse

from socialtom.arrays import Floats, Ints
from socialtom.errors import InferenceWarning, InputError, position
from socialtom.planning.belief_graph import MAX_BELIEFS, BeliefGraph, TooManyBeliefs
from socialtom.planning.hidden import HiddenProcess
from socialtom.planning.point_based import MAX_TABLE, blind_values, solve_at_points, spread_points
from socialtom.planning.solver import solve
from socialtom.planning.supports import supports_of
from socialtom.progress import Progress

Method = Literal["auto", "exact", "points"]
MAX_VALUES = 50_000_000  # beliefs times hypotheses
LOOSE = 0.01  # a bound that one backup raises by this share of the largest reward is loose
MAX_DOUBLINGS = 3
FEWEST_POINTS, MOST_POINTS, POINTS_PER_STATE = 500, 2000, 6  # to start with
MAX_SWEEP_WORK = 200_000_000  # points times transitions from each, unless the user gives `points`


class BeliefPlan:
    """Q-values (14.24) for the beliefs in `graph`, which starts with the rows of `starts`.

    `weights` is `(n_hypotheses, n_features)`. The method "exact" solves the process of reachable
    beliefs, for all hypotheses at once. "points" bounds the values from below, one hypothesis at
    a time. "auto" tries the first, and warns if it has to take the second. `points` by default
    starts at six for each state, from 500 to 2,000, and doubles while the bounds prove loose. It
    takes fewer where each has very many percepts.
    """

    def __init__(
        self,
        hidden: HiddenProcess,
        starts: sparse.csr_array,
        weights: Floats,
        method: Method = "auto",
        points: int | None = None,
    ) -> None:
        position("method", "solver", method, get_args(Method))
        self._doublings = MAX_DOUBLINGS if points is None else 0
        if points is None:
            points = min(
                max(FEWEST_POINTS, POINTS_PER_STATE * hidden.process.n_states), MOST_POINTS
            )
        if not isinstance(points, int | np.integer) or points < 1:
            raise InputError(f"points: must be a whole number, at least 1; got {points!r}.")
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
            self._first_beliefs = self.graph.beliefs
            self._supports, self._blind = supports_of(hidden, starts), blind_values(hidden.process)
            sizes = np.diff(self._supports.first_member)
            n_live = np.count_nonzero(
                np.diff(self._supports.first_branch[:: hidden.process.n_actions])
            )
            affordable = MAX_SWEEP_WORK * n_live // max(len(self._supports.source), 1)
            self._most_points = max(
                min(affordable, MAX_TABLE // sizes.max() - len(self.starts)), n_live
            )
            if self._doublings:
                self.points = int(min(self.points, self._most_points))
            self._solve_at_points()

    def _solve_at_points(self) -> None:
        process = self.graph.hidden.process
        while True:
            chosen = spread_points(self._supports, self._first_beliefs, self.points)
            held = np.bincount(chosen.indices, minlength=process.n_states) > 0
            leaving = np.repeat(held, np.diff(process.row_start[:: process.n_actions]))
            covered = held[process.successor[leaving]].all()
            if covered or not self._double_points():
                break
        if not covered:
            message = f"{self.points:,} points leave some reachable states out: raise `points`."
            warnings.warn(message, InferenceWarning, stacklevel=4)
        self._bounds = []
        with Progress(f"planning at {chosen.shape[0]:,} beliefs", len(self.weights), "plan") as bar:

            def report(gain: float) -> None:
                bar.advance(0, f"values rose by {gain:.1g}")

            for row in self.weights:
                given = process, self._supports, self._blind, row, chosen, report
                self._bounds.append(solve_at_points(*given))
                bar.advance()
        if not self.converged:
            message = "Point-based values were still rising at the end: lower the discount."
            warnings.warn(message, InferenceWarning, stacklevel=4)

    def _double_points(self) -> bool:
        """Take twice the points, unless the user gave their number or a limit is reached."""
        if not self._doublings or 2 * self.points > self._most_points:
            return False
        self.points, self._doublings = 2 * self.points, self._doublings - 1
        return True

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
        tables, held = zip(*(bound.look_ahead(beliefs) for bound in self._bounds), strict=True)
        if any(
            (q.max(axis=1) - value).max() > LOOSE * abs(bound.rewards).max()
            for q, value, bound in zip(tables, held, self._bounds, strict=True)
        ):
            if self._double_points():
                self._solve_at_points()
                return self.q_values(nodes)
            message = f"{self.points:,} points give loose values at some beliefs: raise `points`."
            warnings.warn(message, InferenceWarning, stacklevel=2)
        return np.stack(tables, axis=-1)
