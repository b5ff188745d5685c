"""The likelihood of what an onlooker saw, for an agent whose percepts it did not see.

The agent acts on its belief, and the world answers from its true state. A path is one such pair
with the hypothesis that it began from. Each step multiplies a path by

    sum over a, s', o that fit what was seen of  softmax(beta Q[b, a]) P(o, s' | s, a)

and moves it to `(s', b')`, which sums over the agent's percepts exactly (equation 1 of
Jara-Ettinger, Baker and Tenenbaum, 2012).
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.planning.belief_plan import BeliefPlan
from socialtom.planning.hidden import entries_of
from socialtom.theory.choice import log_policy

MAX_WEIGHTS = 50_000_000  # paths times hypotheses


@dataclass(frozen=True, eq=False)
class FilterPaths:
    """Every way in which things may stand, after what has been seen so far."""

    origin: Ints  # (n_paths,) the initial belief and world that the path began from
    state: Ints  # the true state
    node: Ints  # the agent's belief, as numbered by the plan's graph
    log_weight: Floats  # (n_paths, n_hypotheses)

    def log_likelihood(self, n_origins: int) -> Floats:
        """`(n_origins, n_hypotheses)`: the log probability of all that was seen."""
        table = np.full((n_origins, self.log_weight.shape[1]), -np.inf)
        for origin, log_weight in zip(self.origin, self.log_weight, strict=True):
            table[origin] = np.logaddexp(table[origin], log_weight)
        return table


class Policies:
    """The softmax policy of a plan at one rationality, worked out once for each belief met."""

    def __init__(self, plan: BeliefPlan, beta: float) -> None:
        self.plan, self.beta = plan, beta
        self.table = np.empty((0, len(plan.weights)))  # log probabilities, [row, hypothesis]
        self._numbers: dict[int, int] = {}

    def rows(self, nodes: Ints, actions: Ints) -> Ints:
        """The row of `table` for each action, under the belief that is paired with it."""
        numbers, n_actions = self._numbers, self.plan.graph.hidden.process.n_actions
        fresh = np.array(sorted(set(nodes.tolist()) - numbers.keys()), dtype=np.int64)
        if fresh.size:
            self.plan.graph.expand(fresh)
            policy = log_policy(self.plan.q_values(fresh), self.beta, axis=1)
            used, needed = len(numbers) * n_actions, (len(numbers) + fresh.size) * n_actions
            if needed > len(self.table):
                self.table = np.pad(self.table, [(0, needed), (0, 0)], "empty")
            self.table[used:needed] = policy.reshape(needed - used, -1)
            numbers.update(zip(fresh.tolist(), itertools.count(len(numbers))))
        return np.array([numbers[node] for node in nodes.tolist()]) * n_actions + actions


def follow(
    policies: Policies, paths: FilterPaths, shown: Ints, seen: Sequence[int]
) -> Iterator[FilterPaths]:
    """The paths after each step of `seen`, until none is left.

    `shown`, `(n_states,)`, is what the onlooker sees of each state, in the same terms as `seen`.
    """
    graph = policies.plan.graph
    process, n_actions = graph.hidden.process, graph.hidden.process.n_actions
    for sight in seen:
        options = paths.state[:, None] * n_actions + np.arange(n_actions)
        row, entry = entries_of(process.row_start, options.ravel())
        fits = shown[process.successor[entry]] == sight
        (path, action), entry = np.divmod(row[fits], n_actions), entry[fits]
        if not entry.size:
            return
        if entry.size * paths.log_weight.shape[1] > MAX_WEIGHTS:
            raise InputError(
                f"The agent's possible percepts and rewards pass the limit of {MAX_WEIGHTS:,} "
                "combinations. Use fewer rewards, beliefs or worlds, or a shorter walk."
            )
        rows = policies.rows(paths.node[path], action)
        node = graph.follow(paths.node[path], action, graph.hidden.percept[entry])
        origin, state = paths.origin[path], process.successor[entry].astype(np.int64)
        keys = (origin * process.n_states + state) * (len(graph) + 1) + node  # a node may be -1
        _, kept, merged = np.unique(keys, return_index=True, return_inverse=True)
        log_chance = np.where(node < 0, -np.inf, np.log(process.probability[entry]))
        totals = _extend(paths.log_weight, path, policies.table, rows, log_chance, merged)
        alive = np.isfinite(totals).any(axis=1)
        if not alive.any():
            return
        kept = kept[alive]
        paths = FilterPaths(origin[kept], state[kept], node[kept], totals[alive])
        yield paths


@kernel
def _extend(
    log_weight: Floats, path: Ints, policy: Floats, row: Ints, log_chance: Floats, merged: Ints
) -> Floats:
    """Multiply each `path` by a `row` of the policy and a chance, and sum those `merged`."""
    totals = np.full((merged.max() + 1, log_weight.shape[1]), -np.inf)
    for k in range(len(path)):
        total, before, acted = totals[merged[k]], log_weight[path[k]], policy[row[k]]
        for h in range(len(total)):
            term = before[h] + acted[h] + log_chance[k]
            total[h] = term if total[h] == -np.inf else np.logaddexp(total[h], term)
    return totals
