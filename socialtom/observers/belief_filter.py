"""The likelihood of what an onlooker saw, for an agent whose percepts it did not see.

The agent acts on its belief, and the world answers from its true state. A thread is one such pair
with the hypothesis that it began from. Each step multiplies a thread by

    sum over a, s', o that fit what was seen of  softmax(beta Q[b, a]) P(o, s' | s, a)

and moves it to `(s', b')`, which sums over the agent's percepts exactly (equation 1 of
Jara-Ettinger, Baker and Tenenbaum, 2012).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.minds.choice import log_policy
from socialtom.planning.belief_plan import BeliefPlan
from socialtom.worlds.hidden import entries_of

MAX_WEIGHTS = 50_000_000  # threads times hypotheses


@dataclass(frozen=True, eq=False)
class Threads:
    """Every way in which things may stand, after what has been seen so far."""

    origin: Ints  # (n_threads,) the initial belief and world that the thread began from
    state: Ints  # the true state
    node: Ints  # the agent's belief, as numbered by the plan's graph
    log_weight: Floats  # (n_threads, n_hypotheses)

    def log_likelihood(self, n_origins: int) -> Floats:
        """`(n_origins, n_hypotheses)`: the log probability of all that was seen."""
        kept, totals = _merge(self.origin, self.log_weight)
        table = np.full((n_origins, self.log_weight.shape[1]), -np.inf)
        table[self.origin[kept]] = totals
        return table


class Choices:
    """The softmax policy of a plan at one rationality, worked out once for each belief met."""

    def __init__(self, plan: BeliefPlan, beta: float) -> None:
        self.plan, self.beta = plan, beta
        self._known: dict[int, Floats] = {}

    def log_probability(self, nodes: Ints, actions: Ints) -> Floats:
        """`(n_pairs, n_hypotheses)`: of each action, under the belief that is paired with it."""
        fresh = np.array(sorted(set(nodes.tolist()) - self._known.keys()), dtype=np.int64)
        if fresh.size:
            self.plan.graph.expand(fresh)
            policy = log_policy(self.plan.q_values(fresh), self.beta, axis=1)
            self._known.update(zip(fresh.tolist(), policy, strict=True))
        pairs = zip(nodes.tolist(), actions.tolist(), strict=True)
        return np.array([self._known[node][action] for node, action in pairs])


def follow(
    choices: Choices, threads: Threads, shown: Ints, seen: Sequence[int]
) -> Iterator[Threads]:
    """The threads after each step of `seen`, until none is left.

    `shown`, `(n_states,)`, is what the onlooker sees of each state, in the same terms as `seen`.
    """
    graph = choices.plan.graph
    process, n_actions = graph.hidden.process, graph.hidden.process.n_actions
    for sight in seen:
        rows = threads.state[:, None] * n_actions + np.arange(n_actions)
        row, entry = entries_of(process.row_start, rows.ravel())
        fits = shown[process.successor[entry]] == sight
        (thread, action), entry = np.divmod(row[fits], n_actions), entry[fits]
        if not entry.size:
            return
        if entry.size * threads.log_weight.shape[1] > MAX_WEIGHTS:
            raise InputError(
                f"The agent's possible percepts and rewards pass the limit of {MAX_WEIGHTS:,} "
                "combinations. Use fewer rewards, beliefs or worlds, or a shorter walk."
            )
        log_weight = choices.log_probability(threads.node[thread], action)
        log_weight += threads.log_weight[thread]
        log_weight += np.log(process.probability[entry])[:, None]

        origin, state = threads.origin[thread], process.successor[entry].astype(np.int64)
        node = graph.follow(threads.node[thread], action, graph.hidden.percept[entry])
        log_weight[node < 0] = -np.inf
        kept, totals = _merge((origin * process.n_states + state) * len(graph) + node, log_weight)
        alive = np.isfinite(totals).any(axis=1)
        if not alive.any():
            return
        kept = kept[alive]
        threads = Threads(origin[kept], state[kept], node[kept], totals[alive])
        yield threads


def _merge(keys: Ints, log_weight: Floats) -> tuple[Ints, Floats]:
    """One row for each distinct key, and the log of the summed weights of the rows that have it."""
    order = np.argsort(keys, kind="stable")
    first = np.flatnonzero(np.diff(keys[order], prepend=keys.min() - 1))
    if first.size == keys.size:
        return order, log_weight[order]
    return order[first], np.logaddexp.reduceat(log_weight[order], first, axis=0)
