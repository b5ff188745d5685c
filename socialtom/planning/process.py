"""One agent's decision problem as sparse tables: the only thing that the planner solves."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from socialtom.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Process:
    """A Markov decision process whose reward is linear in what a hypothesis cares about.

    Transitions are in compressed sparse rows, with row `state * n_actions + action`. A row may
    sum to less than 1: the remainder is the chance that the episode ends, with nothing to follow.
    A hypothesis is a vector of weights, and its reward is `weights @ features`.
    """

    row_start: Ints  # (n_states * n_actions + 1,) int64
    successor: Ints  # (n_entries,) int32
    probability: Floats  # (n_entries,)
    features: Floats  # (n_features, n_states, n_actions) expected amount of each, per step
    discount: float

    @property
    def n_states(self) -> int:
        return self.features.shape[1]

    @property
    def n_actions(self) -> int:
        return self.features.shape[2]

    def transition_matrix(self) -> sparse.csr_array:
        """A copy of the transitions, `(n_states * n_actions, n_states)`."""
        shape = self.n_states * self.n_actions, self.n_states
        return sparse.csr_array(
            (self.probability, self.successor, self.row_start), shape, copy=True
        )

    def under(self, policy: Floats) -> "Process":
        """The Markov chain of an agent who follows `policy`, as a process with one action."""
        if policy.shape != (self.n_states, self.n_actions):
            raise ValueError(f"policy must have shape {(self.n_states, self.n_actions)}.")
        rows = np.arange(policy.size)
        choices = sparse.csr_array((policy.ravel(), (rows // self.n_actions, rows)))
        chain = choices @ self.transition_matrix()
        features = np.einsum("fsa,sa->fs", self.features, policy)[:, :, None]
        return Process(chain.indptr, chain.indices, chain.data, features, self.discount)
