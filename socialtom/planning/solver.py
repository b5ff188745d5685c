"""The planner: a process and many hypotheses about its reward in, values out.

Under hypothesis h, with `reward = weights[h] @ features`, it solves Bellman's equation

    Q[h, s, a] = reward[s, a] + discount * sum over t of P(t | s, a) * V[h, t]
    V[h, s] = max over a of Q[h, s, a]

by Gauss-Seidel sweeps over one strongly connected component at a time, with self-loops solved in
closed form, and with steps of policy iteration where sweeps are slow. Hypotheses that lie along a
line, such as a grid of rho, are solved fastest in order. Many are solved in two halves, on two
threads: always two, so that the values do not depend on the machine. Where a component is
large, hypotheses are instead solved eight at a time, as `blocks.py` says.
"""

import warnings
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from socialtom._kernels.lanes import LANES
from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InferenceWarning
from socialtom.planning.blocks import loops_of, solve_block
from socialtom.planning.cache import Cache
from socialtom.planning.process import Process
from socialtom.planning.rows import Tables, back_up, components
from socialtom.planning.sweeps import ROUNDING, solve_components
from socialtom.progress import Progress

_Answer = tuple[Floats, bool, int, float]
_Part = tuple[Floats, Ints, Floats]  # some hypotheses' values, sweeps and residuals
_CACHE: Cache[_Answer] = Cache(64_000_000, lambda answer: answer[0].nbytes)
# A second thread pays from this many hypotheses for each, and this many times the transitions.
_LEAST_HALF, _LEAST_WORK = 4, 1_000_000
# Blocks pay from this many hypotheses, and this many states in one component.
_LEAST_BLOCK, _LARGE_COMPONENT = 4, 10_000


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimal values of a process under each hypothesis. Its values are read-only."""

    process: Process
    weights: Floats  # (n_hypotheses, n_features)
    ends: Bools | None  # (n_hypotheses, n_states)
    allowed: Bools | None  # (n_states, n_actions)
    values: Floats  # (n_hypotheses, n_states)
    converged: bool  # under every hypothesis, and to finite values
    sweeps: int  # the most that any component took
    residual: float  # the largest change in a last sweep

    def q_values(self, states: ArrayLike | None = None) -> Floats:
        """`(n_hypotheses, n_states, n_actions)`, for all states or those given; 0 at an end."""
        n_states = self.process.n_states
        chosen = np.arange(n_states) if states is None else np.array(states, np.int64).ravel()
        if len(chosen) and not 0 <= chosen.min() <= chosen.max() < n_states:
            raise IndexError(f"states are numbered from 0 to {n_states - 1}.")
        q_values = back_up(
            _tables(self.process), self.weights.T.copy(), self.values.T, chosen
        ).transpose(2, 0, 1)
        if self.ends is not None:
            q_values[self.ends[:, chosen]] = 0.0
        if self.allowed is not None:
            q_values[:, ~self.allowed[chosen]] = -np.inf
        return q_values


def solve(
    process: Process,
    weights: ArrayLike,
    *,
    ends: ArrayLike | None = None,
    allowed: ArrayLike | None = None,
    tolerance: float = 1e-6,
    max_sweeps: int = 100_000,
    cache: bool = True,
) -> Solution:
    """Optimal values for each row of `weights`, `(n_hypotheses, n_features)`.

    `ends`, `(n_hypotheses, n_states)`, marks states that are absorbing and worth 0 under a
    hypothesis. `allowed`, `(n_states, n_actions)`, marks the actions on offer, at least one in
    each state; the others have a Q-value of -inf.

    With a discount below 1, every value is within `tolerance` of the truth. With a
    discount of 1 there is no such bound, unless no state is returned to, when values are exact;
    sweeps then stop at changes of `tolerance / 1000`. If they do not stop, or a value is
    infinite, the solution is not `converged` and an `InferenceWarning` says so.

    Recent solutions are cached by the identity of `process`, whose arrays must not be changed.
    """
    weights = np.array(weights, dtype=float, ndmin=2)
    if weights.shape[1:] != process.features.shape[:1] or not np.isfinite(weights).all():
        raise ValueError(f"weights must be finite and (n_hypotheses, {len(process.features)}).")
    weights.flags.writeable = False
    ending = _mask(ends, "ends", (len(weights), process.n_states))
    offered = _mask(allowed, "allowed", (process.n_states, process.n_actions))

    def compute() -> _Answer:
        return _solve(process, weights, ending, offered, tolerance, max_sweeps)

    marks = [None if mask is None else np.packbits(mask).tobytes() for mask in (ending, offered)]
    key = (weakref.ref(process), weights.tobytes(), *marks, tolerance, max_sweeps)
    answer = _CACHE.get(key, compute) if cache else compute()
    solution = Solution(process, weights, ending, offered, *answer)
    if not solution.converged:
        warnings.warn(
            f"Planning did not converge: after {solution.sweeps:,} sweeps, values still changed by "
            f"{solution.residual:.3g}. Some state may have no way to an end: set a lower discount "
            "or a time limit.",
            InferenceWarning,
            stacklevel=2,
        )
    return solution


def evaluate(process: Process, policy: Floats) -> Floats:
    """`(n_features, n_states)`: the expected discounted total of each feature under `policy`.

    `policy` is `(n_states, n_actions)` probabilities. For a chance of success, pass a process with
    a discount of 1 and a feature that is the chance of success now.
    """
    each_feature = np.eye(len(process.features))
    return solve(process.under(policy), each_feature, tolerance=1e-9, cache=False).values


def _mask(given: ArrayLike | None, name: str, shape: tuple[int, int]) -> Bools | None:
    if given is None:
        return None
    mask = np.array(given, dtype=bool, order="C")
    if mask.shape != shape:
        raise ValueError(f"{name} must have shape {shape}.")
    return mask


def _solve(
    process: Process,
    weights: Floats,
    ends: Bools | None,
    allowed: Bools | None,
    tolerance: float,
    max_sweeps: int,
) -> _Answer:
    discount = process.discount
    if not 0 <= discount <= 1:
        raise ValueError(f"the discount must be between 0 and 1; got {discount}.")
    # A Bellman residual of e everywhere leaves an error of at most e / (1 - discount).
    threshold = tolerance * (1 - discount if discount < 1 else 1e-3)
    tables = _tables(process)
    order, begins = components(tables[0], tables[1], process.n_actions)

    offered = np.zeros((0, 0), bool) if allowed is None else allowed

    def solve_some(rows: slice) -> _Part:
        ending = None if ends is None else ends[rows]
        return solve_components(
            tables,
            order,
            begins,
            weights[rows].T.copy(),
            np.zeros((0, 0), bool) if ending is None else ending,
            offered,
            _reach(weights[rows], ending, discount),
            threshold,
            max_sweeps,
        )

    half, has_loops = len(weights) // 2, len(begins) <= process.n_states
    is_large = np.diff(begins).max(initial=0) >= _LARGE_COMPONENT
    if is_large and half >= _LEAST_BLOCK // 2 and ends is None and discount < 1:
        loops = loops_of(tables, order, begins)

        def solve_at_once(rows: slice) -> _Part:
            padded = np.resize(weights[rows], (LANES, weights.shape[1])).T.copy()
            given = tables, loops, order, begins, padded, offered, threshold, max_sweeps
            values, sweeps, residuals = solve_block(*given)
            return values[:, : len(weights[rows])], np.array([sweeps]), residuals

        answer = _joined(solve_at_once, [*range(0, len(weights), LANES), len(weights)], threshold)
        if answer[1]:
            return answer
    if has_loops and half >= _LEAST_HALF and half * len(process.successor) >= _LEAST_WORK:
        # Values are easiest where the weights are least, as at rho = 0. Both halves set out there.
        least = int(np.abs(weights).sum(axis=1).argmin())
        middle = least if abs(least - half) <= half // 2 else half

        def solve_outward(rows: slice) -> _Part:
            if rows.start:
                return solve_some(rows)
            values, sweeps, residuals = solve_some(slice(middle, None, -1))
            return values[:, :0:-1], sweeps, residuals

        return _joined(solve_outward, [0, middle, len(weights)], threshold)
    return _joined(solve_some, [0, len(weights)], threshold)


def _joined(solve_part: Callable[[slice], _Part], bounds: list[int], threshold: float) -> _Answer:
    """Solve the hypotheses between each two `bounds`, on two threads if there are several parts."""
    parts = [slice(*pair) for pair in pairwise(bounds)]
    if len(parts) == 1:
        values, sweeps, residuals = solve_part(parts[0])
    else:
        threads, solved = ThreadPoolExecutor(2), []
        try:
            with Progress("planning", bounds[-1], "plan") as progress:
                for part in threads.map(solve_part, parts):
                    solved.append(part)
                    progress.advance(part[0].shape[1])
        finally:
            threads.shutdown(cancel_futures=True)
        values, sweeps, residuals = map(np.hstack, zip(*solved, strict=True))
        values = np.ascontiguousarray(values)
    values.flags.writeable = False
    largest = max(values.max(initial=0.0), -values.min(initial=0.0))
    residual = float(residuals.max(initial=0.0)) if np.isfinite(largest) else np.inf
    converged = bool(np.isfinite(largest) and residual <= max(threshold, 2 * ROUNDING * largest))
    return values.T, converged, int(sweeps.max(initial=0)), residual


def _reach(weights: Floats, ends: Bools | None, discount: float) -> Floats:
    """How far each hypothesis lies along the line through the two before it; NaN if off it.

    Values are convex and piecewise linear in the weights, so the same line through their values
    is a start from below, and is already exact wherever the policy does not change.
    """
    reach = np.full(len(weights), np.nan)
    same = np.ones_like(reach[1:], bool) if ends is None else (ends[1:] == ends[:-1]).all(axis=1)
    if discount == 1 or len(weights) < 3 or not same.any():
        return reach
    steps = np.diff(weights, axis=0)
    last, step = steps[:-1], steps[1:]
    along = (last * step).sum(axis=1) / np.maximum((last * last).sum(axis=1), 1e-300)
    on_line = np.abs(step - along[:, None] * last).max(axis=1) <= 1e-9 * np.abs(step).max(axis=1)
    on_line &= same[1:] & same[:-1]
    reach[2:] = np.where(on_line & (along >= 0) & (along <= 10), along, np.nan)
    reach[1] = 0.0 if np.isfinite(reach[2]) else np.nan
    return reach


def _tables(process: Process) -> Tables:
    """The process in the one set of types for which the kernels are compiled."""
    return (
        np.require(process.row_start, np.int64, ["C", "W"]),
        np.require(process.successor, np.int32, ["C", "W"]),
        np.require(process.probability, np.float64, ["C", "W"]),
        np.require(process.features, np.float64, ["C", "W"]),
        float(process.discount),
    )
