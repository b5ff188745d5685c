"""The planner's compiled kernels: strongly connected components, and sweeps over each in turn.

Values are laid out `(n_states, n_hypotheses)`, so that a state that is never returned to, as is
every state under a time limit, is solved for all hypotheses in one vectorised pass.
"""

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.compiled import kernel

# A change this small, relative to the values, is rounding and no sweep will remove it.
ROUNDING = 1e-14
# An action that leaves its state with less than this chance never leaves it.
NEVER = 1e-12


@kernel
def components(row_start: Ints, successor: Ints, n_actions: int) -> tuple[Ints, Ints]:
    """The states grouped by strongly connected component, and where each group begins.

    A component comes after all that it leads to (Tarjan, 1972), and keeps its states in order.
    """
    n_states = (len(row_start) - 1) // n_actions
    found_at = np.full(n_states, -1, np.int32)
    low = np.empty(n_states, np.int32)
    label = np.full(n_states, -1, np.int32)
    cursor = row_start[:-1:n_actions].copy()
    path = np.empty(n_states, np.int32)
    waiting = np.empty(n_states, np.int32)
    begins = np.zeros(n_states + 1, np.int64)
    n_found = n_waiting = n_labels = 0
    for root in range(n_states - 1, -1, -1):
        depth = 0 if found_at[root] < 0 else -1
        path[0] = root
        while depth >= 0:
            state = path[depth]
            if found_at[state] < 0:
                found_at[state] = low[state] = n_found
                waiting[n_waiting] = state
                n_found += 1
                n_waiting += 1
            entry, stop = cursor[state], row_start[(state + 1) * n_actions]
            while entry < stop and found_at[successor[entry]] >= 0:
                if label[successor[entry]] < 0:
                    low[state] = min(low[state], low[successor[entry]])
                entry += 1
            cursor[state] = entry
            if entry < stop:
                depth += 1
                path[depth] = successor[entry]
                continue
            depth -= 1
            if low[state] == found_at[state]:
                begins[n_labels + 1] = begins[n_labels]
                while label[state] < 0:
                    n_waiting -= 1
                    label[waiting[n_waiting]] = n_labels
                    begins[n_labels + 1] += 1
                n_labels += 1
    order = np.empty(n_states, np.int32)
    filled = begins[:n_labels].copy()
    for state in range(n_states):
        order[filled[label[state]]] = state
        filled[label[state]] += 1
    return order, begins[: n_labels + 1]


@kernel
def _repeated(worth: float, leaves: float) -> float:
    """The value of an action that is repeated until it leaves its state, in closed form."""
    if leaves > NEVER:
        return worth / leaves
    return 0.0 if worth == 0.0 else worth * np.inf


@kernel
def _sweep(
    starts: Ints,
    targets: Ints,
    shares: Floats,
    base: Floats,
    ended: Bools,
    values: Floats,
    backwards: bool,
) -> float:
    """One Gauss-Seidel sweep of a component, in place. Returns the largest change."""
    size, n_actions = base.shape
    change = 0.0
    for turn in range(size):
        state = size - 1 - turn if backwards else turn
        if ended[state]:
            continue
        best = -np.inf
        for action in range(n_actions):
            row = np.uint64(state * n_actions + action)
            worth = base[state, action]
            entry, stop = starts[row], starts[row + np.uint64(1)]
            while entry < stop:
                worth += shares[entry] * values[targets[entry]]
                entry += np.uint64(1)
            best = worth if worth > best else best
        moved = abs(best - values[state])
        change = moved if moved > change else change
        values[state] = best
    return change


@kernel
def solve_components(
    row_start: Ints,
    successor: Ints,
    probability: Floats,
    features: Floats,
    discount: float,
    weights: Floats,
    ends: Bools,
    allowed: Bools,
    reach: Floats,
    threshold: float,
    max_sweeps: int,
) -> tuple[Floats, Ints, Floats]:
    """Optimal values `(n_states, n_hypotheses)`, and each hypothesis's sweeps and residual.

    `weights` is `(n_features, n_hypotheses)`. `ends` and `allowed` may be empty.
    Hypothesis h starts from `v[h-1] + reach[h] * (v[h-1] - v[h-2])`, or afresh if that is NaN.
    """
    n_features, n_states, n_actions = features.shape
    n_hypotheses = weights.shape[1]
    order, begins = components(row_start, successor, n_actions)
    values = np.zeros((n_states, n_hypotheses))
    sweeps = np.ones(n_hypotheses, np.int64)
    residual = np.zeros(n_hypotheses)
    place = np.full(n_states, -1, np.int32)  # within the component that is being solved
    worth = np.empty(n_hypotheses)
    best = np.empty(n_hypotheses)

    for component in range(len(begins) - 1):
        first = begins[component]
        size = begins[component + 1] - first
        if size == 1:
            state = order[first]
            best[:] = -np.inf
            for action in range(n_actions):
                if allowed.size and not allowed[state, action]:
                    continue
                worth[:] = 0.0
                for feature in range(n_features):
                    amount = features[feature, state, action]
                    for h in range(n_hypotheses):
                        worth[h] += amount * weights[feature, h]
                leaves = 1.0
                row = state * n_actions + action
                for entry in range(row_start[row], row_start[row + 1]):
                    target, share = successor[entry], discount * probability[entry]
                    if target == state:
                        leaves -= share
                    elif share > 0.0:
                        for h in range(n_hypotheses):
                            worth[h] += share * values[target, h]
                if leaves < 1.0:
                    for h in range(n_hypotheses):
                        worth[h] = _repeated(worth[h], leaves)
                for h in range(n_hypotheses):
                    best[h] = worth[h] if worth[h] > best[h] else best[h]
            for h in range(n_hypotheses):
                values[state, h] = 0.0 if ends.size and ends[h, state] else best[h]
            continue

        # A compact copy of the component, in which `fixed` stands for all that sweeps leave alone:
        # rewards, self-loops, and the components that are already solved.
        members = order[first : first + size]
        n_entries = 0
        for i in range(size):
            place[members[i]] = i
            n_entries += row_start[(members[i] + 1) * n_actions] - row_start[members[i] * n_actions]
        starts = np.zeros(size * n_actions + 1, np.uint64)
        targets = np.empty(n_entries, np.uint32)
        shares = np.empty(n_entries)
        fixed = np.empty((n_hypotheses, size, n_actions))
        n_entries = 0
        for i in range(size):
            state = members[i]
            for action in range(n_actions):
                if allowed.size and not allowed[state, action]:
                    starts[i * n_actions + action + 1] = n_entries
                    fixed[:, i, action] = -np.inf
                    continue
                worth[:] = 0.0
                for feature in range(n_features):
                    amount = features[feature, state, action]
                    for h in range(n_hypotheses):
                        worth[h] += amount * weights[feature, h]
                leaves, before = 1.0, n_entries
                row = state * n_actions + action
                for entry in range(row_start[row], row_start[row + 1]):
                    target, share = successor[entry], discount * probability[entry]
                    if target == state:
                        leaves -= share
                    elif share > 0.0 and place[target] >= 0:
                        targets[n_entries], shares[n_entries] = place[target], share
                        n_entries += 1
                    elif share > 0.0:
                        for h in range(n_hypotheses):
                            worth[h] += share * values[target, h]
                for entry in range(before, n_entries):
                    shares[entry] /= max(leaves, NEVER)
                starts[i * n_actions + action + 1] = n_entries
                for h in range(n_hypotheses):
                    fixed[h, i, action] = _repeated(worth[h], leaves)

        current = np.zeros(size)
        ended = np.zeros(size, np.bool_)
        for h in range(n_hypotheses):
            base = fixed[h]
            if not np.isnan(reach[h]):
                for i in range(size):
                    current[i] += reach[h] * (current[i] - values[members[i], max(h - 2, 0)])
            else:
                # From below, good news crosses the whole component in one sweep. Without a
                # discount there is no such floor, and only 0 is right for a loop that pays nothing.
                floor = 0.0
                if discount < 1.0:
                    for i in range(size):
                        for action in range(n_actions):
                            if base[i, action] > -np.inf:
                                floor = min(floor, base[i, action])
                    floor /= 1.0 - discount
                for i in range(size):
                    ended[i] = ends.size > 0 and ends[h, members[i]]
                    current[i] = 0.0 if ended[i] else floor
            n_sweeps, change, enough = 0, np.inf, threshold
            while change > enough and n_sweeps < max_sweeps:
                change = _sweep(starts, targets, shares, base, ended, current, n_sweeps % 2 == 0)
                n_sweeps += 1
                if n_sweeps % 64 == 0:
                    enough = max(threshold, ROUNDING * np.abs(current).max())
            sweeps[h] = max(sweeps[h], n_sweeps)
            residual[h] = max(residual[h], change)
            for i in range(size):
                values[members[i], h] = current[i]
        for i in range(size):
            place[members[i]] = -1
    return values, sweeps, residual


@kernel
def back_up(
    row_start: Ints,
    successor: Ints,
    probability: Floats,
    features: Floats,
    discount: float,
    weights: Floats,
    values: Floats,
    states: Ints,
) -> Floats:
    """`reward + discount * E[value of the next state]`, as `(states, actions, hypotheses)`."""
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
def mix_rows(
    row_start: Ints,
    successor: Ints,
    probability: Floats,
    rows: Ints,
    chances: Floats,
    n_states: int,
) -> tuple[Ints, Ints, Floats]:
    """Sparse rows in which row i is the sum over k of `chances[i, k]` times row `rows[i, k]`."""
    n_rows, n_parts = rows.shape
    room = 0
    for row in rows.ravel():
        room += row_start[row + 1] - row_start[row]
    starts = np.zeros(n_rows + 1, np.int64)
    targets = np.empty(room, np.int32)
    shares = np.empty(room)
    slot = np.full(n_states, -1, np.int64)
    n_entries = 0
    for i in range(n_rows):
        for k in range(n_parts):
            if chances[i, k] == 0.0:
                continue
            for entry in range(row_start[rows[i, k]], row_start[rows[i, k] + 1]):
                target = successor[entry]
                if slot[target] < starts[i]:
                    slot[target] = n_entries
                    targets[n_entries], shares[n_entries] = target, 0.0
                    n_entries += 1
                shares[slot[target]] += chances[i, k] * probability[entry]
        starts[i + 1] = n_entries
    return starts, targets[:n_entries].copy(), shares[:n_entries].copy()
