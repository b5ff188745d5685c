"""The beliefs that an agent can come to hold, as a process that the planner solves exactly.

A belief `b` is a distribution over states. After action `a` and percept `o` it becomes

    b'(s') = sum_s b(s) P(o, s' | s, a) / P(o | b, a)                             (14.22)

and it pays `sum_s b(s) U(s, a)` (14.23). Beliefs are therefore the states of an ordinary decision
process, whose optimal values are those of 14.24. Where sight is never wrong, only finitely many
can be reached.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.planning.hidden import HiddenProcess, entries_of
from socialtom.planning.process import Process
from socialtom.progress import Progress

MAX_BELIEFS = 200_000
BATCH_ENTRIES = 2_000_000  # beliefs are updated in batches that give about this many numbers
MAX_ENTRIES = 30_000_000  # probabilities stored, over all beliefs


class TooManyBeliefs(InputError):
    """The reachable beliefs did not close within the limit."""


@dataclass(frozen=True, eq=False)
class Branches:
    """Everything that can follow some beliefs, sorted by source, then action, then percept."""

    source: Ints  # (n_branches,) which of the given beliefs
    action: Ints
    percept: Ints
    probability: Floats  # P(percept | belief, action)
    beliefs: sparse.csr_array  # (n_branches, n_states) what the agent then believes


def update(hidden: HiddenProcess, beliefs: sparse.csr_array) -> Branches:
    """Apply 14.22 to each row of `beliefs`, for every action and every percept it may bring."""
    n_states, n_actions = hidden.process.n_states, hidden.process.n_actions
    source, held = entries_of(beliefs.indptr, np.arange(beliefs.shape[0]))
    owner, entry = entries_of(hidden.joint.indptr, beliefs.indices[held])
    weight = beliefs.data[held][owner] * hidden.joint.data[entry]
    keys = source[owner] * hidden.joint.shape[1] + hidden.joint.indices[entry]
    keys, merged = np.unique(keys[weight > 0], return_inverse=True)
    weight = np.bincount(merged, weight[weight > 0], minlength=keys.size)

    branch, state = np.divmod(keys, n_states)
    first = np.flatnonzero(np.diff(branch, prepend=-1))
    bounds = np.append(first, keys.size)
    probability = np.add.reduceat(weight, first)
    after = sparse.csr_array(
        (weight / np.repeat(probability, np.diff(bounds)), state, bounds),
        shape=(first.size, n_states),
    )
    row, percept = np.divmod(branch[first], hidden.n_percepts)
    return Branches(row // n_actions, row % n_actions, percept, probability, after)


def fingerprints(beliefs: sparse.csr_array) -> list[bytes]:
    """Keys that are equal for beliefs that agree to 11 significant digits in every state.

    The rounding is relative, so a faint hope stays apart from none: a percept may yet revive it.
    """
    pairs = np.empty((beliefs.nnz, 2), dtype=np.int64)
    pairs[:, 0] = beliefs.indices
    pairs[:, 1] = (beliefs.data.view(np.int64) + (1 << 14)) >> 15
    raw, bounds = pairs.tobytes(), (beliefs.indptr.astype(np.int64) * 16).tolist()
    return [raw[low:high] for low, high in pairwise(bounds)]


class BeliefGraph:
    """Beliefs numbered as they are found, with the action and percept that lead between them."""

    def __init__(self, hidden: HiddenProcess, limit: int = MAX_BELIEFS) -> None:
        self.hidden = hidden
        self.limit = limit
        self._numbers: dict[bytes, int] = {}
        self._found: list[sparse.csr_array] = []
        self._n_entries = 0
        self._expanded: set[int] = set()
        # Each edge is (node * n_actions + action) * n_percepts + percept, its target, its chance.
        self._edges: list[tuple[Ints, Ints, Floats]] = []

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def beliefs(self) -> sparse.csr_array:
        """`(n_beliefs, n_states)`: the distribution that each number stands for."""
        if len(self._found) > 1:
            self._found = [sparse.vstack(self._found, format="csr")]
        return self._found[0]

    def find(self, beliefs: sparse.csr_array) -> Ints:
        """The number of each row of `beliefs`, or -1 if it has none."""
        return np.array([self._numbers.get(key, -1) for key in fingerprints(beliefs)])

    def add(self, beliefs: sparse.csr_array) -> Ints:
        """The number of each row of `beliefs`, which is new if the belief is."""
        known, numbers = len(self), self._numbers
        nodes = np.array(
            [numbers.setdefault(key, len(numbers)) for key in fingerprints(beliefs)], dtype=np.int64
        )
        distinct, first = np.unique(nodes, return_index=True)
        self._found.append(beliefs[first[distinct >= known]])
        self._n_entries += self._found[-1].nnz
        if len(self) > self.limit or self._n_entries > MAX_ENTRIES:
            raise TooManyBeliefs(
                f"The agent can reach too many beliefs: the limit is {self.limit:,}, holding "
                f"{MAX_ENTRIES:,} probabilities. Use fewer worlds or initial beliefs, a smaller "
                "map, or sight that is never wrong."
            )
        return nodes

    def expand(self, nodes: Ints) -> None:
        """Find the beliefs that are one step from `nodes`."""
        fresh = np.array(sorted(set(nodes.tolist()) - self._expanded), dtype=np.int64)
        if not fresh.size:
            return
        hidden, beliefs = self.hidden, self.beliefs[fresh]
        work = np.diff(hidden.joint.indptr)[beliefs.indices].sum()
        size = max(1, int(fresh.size * BATCH_ENTRIES // max(work, 1)))
        for low in range(0, fresh.size, size):
            after = update(hidden, beliefs[low : low + size])
            row = fresh[low + after.source] * hidden.process.n_actions + after.action
            edge = row * hidden.n_percepts + after.percept
            self._edges.append((edge, self.add(after.beliefs), after.probability))
        self._expanded.update(fresh.tolist())

    def close(self) -> Process:
        """Find every reachable belief, and return the process whose states they are."""
        done = 0
        with Progress("finding the reachable beliefs", None, "belief") as progress:
            while done < len(self):
                nodes, done = np.arange(done, len(self)), len(self)
                self.expand(nodes)
                progress.advance(len(nodes))
        edge, target, probability = self._sorted_edges()
        true = self.hidden.process
        rows = np.arange(len(self) * true.n_actions + 1)
        row_start = np.searchsorted(edge, rows * self.hidden.n_percepts)
        features = np.stack([self.beliefs @ feature for feature in true.features])
        return Process(row_start, target.astype(np.int32), probability, features, true.discount)

    def follow(self, nodes: Ints, actions: Ints, percepts: Ints) -> Ints:
        """The belief after each action and percept, or -1 if the agent thought it impossible."""
        edge, target, _ = self._sorted_edges()
        wanted = (nodes * self.hidden.process.n_actions + actions) * self.hidden.n_percepts
        wanted += percepts
        at = np.searchsorted(edge, wanted).clip(max=edge.size - 1)
        return np.where(edge[at] == wanted, target[at], -1)

    def _sorted_edges(self) -> tuple[Ints, Ints, Floats]:
        if len(self._edges) > 1:
            edge, target, probability = map(np.concatenate, zip(*self._edges, strict=True))
            order = np.argsort(edge, kind="stable")
            self._edges = [(edge[order], target[order], probability[order])]
        return self._edges[0]
