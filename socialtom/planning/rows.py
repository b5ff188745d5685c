"""Kernels that make one pass over the sparse rows of a process."""

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats, Ints

# Unsigned indices spare the inner loops a test for negative ones.
ONE = np.uint64(1)

Rows = tuple[Ints, Ints, Floats]  # compressed sparse rows: starts, targets and chances
Tables = tuple[Ints, Ints, Floats, Floats, float]  # as in a Process


@kernel
def components(row_start: Ints, successor: Ints, n_actions: int) -> tuple[Ints, Ints]:
    """The states grouped by strongly connected component, and where each group begins.

    A component comes after all that it leads to (Tarjan, 1972), and keeps its states in order.
    """
    n_states = (len(row_start) - 1) // n_actions
    targets, cursor = successor.view(np.uint32), row_start[:-1:n_actions].astype(np.uint64)
    found_at = np.empty(n_states, np.int32)
    # The earliest find that a state leads back to: -1 until it is found, and past all once placed.
    low = np.full(n_states, -1, np.int32)
    label = np.empty(n_states, np.int32)
    path = np.empty(n_states, np.uint32)
    waiting = np.empty(n_states, np.uint32)
    begins = np.zeros(n_states + 1, np.int64)
    n_found = n_waiting = n_labels = 0
    for root in range(n_states - 1, -1, -1):
        depth = 0 if low[root] < 0 else -1
        path[0] = root
        while depth >= 0:
            state = path[depth]
            if low[state] < 0:
                found_at[state] = low[state] = n_found
                waiting[n_waiting] = state
                n_found += 1
                n_waiting += 1
            entry, stop = cursor[state], np.uint64(row_start[(state + 1) * n_actions])
            earliest = low[state]
            while entry < stop and low[targets[entry]] >= 0:
                earliest = min(earliest, low[targets[entry]])
                entry += ONE
            cursor[state], low[state] = entry, earliest
            if entry < stop:
                depth += 1
                path[depth] = targets[entry]
                continue
            depth -= 1
            if earliest == found_at[state]:
                begins[n_labels + 1] = begins[n_labels]
                while low[state] < n_states:
                    n_waiting -= 1
                    label[waiting[n_waiting]], low[waiting[n_waiting]] = n_labels, n_states
                    begins[n_labels + 1] += 1
                n_labels += 1
    order = np.empty(n_states, np.int32)
    filled = begins[:n_labels].copy()
    for state in range(n_states):
        order[filled[label[state]]] = state
        filled[label[state]] += 1
    return order, begins[: n_labels + 1]


@kernel
def back_up(tables: Tables, weights: Floats, values: Floats, states: Ints) -> Floats:
    """`reward + discount * E[value of the next state]`, as `(states, actions, hypotheses)`."""
    row_start, successor, probability, features, discount = tables
    n_features, _, n_actions = features.shape
    n_hypotheses = weights.shape[1]
    q_values = np.zeros((len(states), n_actions, n_hypotheses))
    for i, state in enumerate(states):
        for action in range(n_actions):
            for feature in range(n_features):
                amount = features[feature, state, action]
                for h in range(n_hypotheses):
                    q_values[i, action, h] += amount * weights[feature, h]
            row = state * n_actions + action
            for entry in range(row_start[row], row_start[row + 1]):
                target, share = successor[entry], discount * probability[entry]
                if share > 0.0:
                    for h in range(n_hypotheses):
                        q_values[i, action, h] += share * values[target, h]
    return q_values


@kernel
def visits(rows: Rows, policy: Ints, arriving: Floats, n_steps: int, least: float) -> Floats:
    """The expected visits to each state in `n_steps` of `policy`, an action for each state.

    `arriving` is the chance of starting in each, and is used up. Chances below `least` wait until
    more has joined them.
    """
    row_start, successor, probability = rows
    n_actions = (len(row_start) - 1) // len(policy)
    total = np.zeros(len(policy))
    for _ in range(n_steps):
        for state in range(len(policy)):
            chance = arriving[state]
            if chance > least:
                total[state] += chance
                arriving[state] = 0.0
                row = state * n_actions + policy[state]
                for entry in range(row_start[row], row_start[row + 1]):
                    arriving[successor[entry]] += chance * probability[entry]
    return total
