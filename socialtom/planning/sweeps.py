"""The planner's inner loops: sweeps over each strongly connected component in turn.

Values are laid out `(n_states, n_hypotheses)`, so that a state that is never returned to, as is
every state under a time limit, is solved for all hypotheses in one vectorised pass.
"""

import numpy as np

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom._kernels.lanes import LANES, add_product, load, spread, stride, total
from socialtom.arrays import Bools, Floats, Ints
from socialtom.planning.rows import ONE, Rows, Tables

# A change this small, relative to the values, is rounding and no sweep will remove it.
ROUNDING = 1e-14
# An action that leaves its state with less than this chance never leaves it.
NEVER = 1e-12
# Plain sweeps before policies are followed: from a fresh start, and from a neighbour's values.
PLAIN_AFRESH, PLAIN_WARM = 8, 3
MAX_POLICIES = 50
# A policy is followed for this many steps, or until its residual has shrunk by this factor.
DIRECTIONS, GAIN = 12, 1e-3


@kernel
def _repeated(worth: float, leaves: float) -> float:
    """The value of an action that is repeated until it leaves its state, in closed form."""
    if leaves > NEVER:
        return worth / leaves
    return 0.0 if worth == 0.0 else worth * np.inf


@inner_kernel
def _sweep(
    rows: Rows, base: Floats, ended: Bools, values: Floats, greedy: Ints | None, backwards: bool
) -> float:
    """One Gauss-Seidel sweep of a component, in place. Returns the largest change."""
    starts, targets, shares = rows
    size, n_actions = base.shape
    change, step = 0.0, stride()
    for turn in range(size):
        state = np.uint64(size - 1 - turn if backwards else turn)
        if ended[state]:
            continue
        best, best_action = -np.inf, 0
        row = state * np.uint64(n_actions)
        entry = np.uint64(starts[row])
        for action in range(n_actions):
            row += ONE
            worth, stop = base[state, np.uint64(action)], starts[row]
            while entry < stop:
                worth = add_product(worth, shares[entry], values[targets[entry]])
                entry += step
            best_action = action if worth > best else best_action
            best = worth if worth > best else best
        moved = abs(best - values[state])
        change = moved if moved > change else change
        values[state] = best
        if greedy is not None:
            greedy[state] = best_action
    return change


@inner_kernel
def _there_and_back(rows: Rows, base: Floats, values: Floats) -> None:
    """Two Gauss-Seidel sweeps, one each way, of a chain that has one row for each state."""
    starts, targets, shares = rows
    size, step = len(values), stride()
    for turn in range(2 * size - 1):
        state = np.uint64(abs(size - 1 - turn))
        worth, entry, stop = base[state], starts[state], starts[state + ONE]
        while entry < stop:
            worth = add_product(worth, shares[entry], values[targets[entry]])
            entry += step
        values[state] = worth


@inner_kernel
def _dot(one: Floats, other: Floats) -> float:
    sums = spread(0.0)
    for k in range(len(one) // LANES):
        sums = add_product(sums, load(one, k), load(other, k))
    rest = 0.0
    for i in range(len(one) // LANES * LANES, len(one)):
        rest += one[i] * other[i]
    return float(total(sums) + rest)


@inner_kernel
def _add(sums: Floats, times: float, part: Floats) -> None:
    for i in range(len(sums)):
        sums[i] += times * part[i]


@kernel
def _follow_policy(
    rows: Rows, base: Floats, ended: Bools, values: Floats, greedy: Ints, enough: float
) -> None:
    """Move `values` most of the way to those of the `greedy` policy.

    A fixed policy makes the sweeps a linear map, v -> M v + c. Its fixed point is sought by
    generalised conjugate residuals, which remove the slow drift of a loop that is seldom left.
    """
    starts, targets, shares = rows
    size, n_actions = base.shape
    chain = np.zeros(size + 1, np.uint64), np.empty_like(targets), np.empty_like(shares)
    reward, nothing = np.zeros(size), np.zeros(size)
    n_entries = np.uint64(0)
    for state in range(size):
        if not ended[state]:
            row = state * n_actions + greedy[state]
            reward[state] = base[state, greedy[state]]
            entry, stop = np.uint64(starts[row]), starts[row + 1]
            while entry < stop:
                chain[1][n_entries], chain[2][n_entries] = targets[entry], shares[entry]
                n_entries += ONE
                entry += stride()
        chain[0][state + 1] = n_entries

    residual = values.copy()
    _there_and_back(chain, reward, residual)
    _add(residual, -1.0, values)
    aim = max(GAIN**2 * _dot(residual, residual), (3 * enough) ** 2)
    steps, effects = np.empty((DIRECTIONS, size)), np.empty((DIRECTIONS, size))
    norms = np.empty(DIRECTIONS)
    for k in range(DIRECTIONS):
        if not _dot(residual, residual) > aim:
            break
        step, effect = steps[k], effects[k]
        for i in range(size):
            step[i] = effect[i] = residual[i]
        _there_and_back(chain, nothing, effect)
        _add(effect, -1.0, step)
        for j in range(k):
            overlap = _dot(effect, effects[j]) / norms[j]
            _add(effect, -overlap, effects[j])
            _add(step, -overlap, steps[j])
        norms[k] = _dot(effect, effect)
        if not norms[k] > 0.0:
            break
        length = -_dot(residual, effect) / norms[k]
        _add(values, length, step)
        _add(residual, length, effect)
    _add(values, 1.0, residual)


@kernel
def _settle(
    rows: Rows,
    base: Floats,
    ended: Bools,
    values: Floats,
    threshold: float,
    n_plain: int,
    max_sweeps: int,
) -> tuple[int, float]:
    """Sweep a component until it is still. Returns the number of sweeps and the last change.

    After `n_plain` sweeps, the greedy policy is followed between them. That is fast but not
    certain to converge, so it stops in its turn, and plain sweeps are left to finish.
    """
    greedy = np.zeros(len(values), np.int32)
    n_sweeps, change, enough = 0, np.inf, threshold
    while change > enough and n_sweeps < max_sweeps:
        if n_plain <= n_sweeps < n_plain + MAX_POLICIES:
            _follow_policy(rows, base, ended, values, greedy, enough)
        if n_sweeps + 1 < n_plain:  # no policy follows, and a sweep is quicker without noting one
            change = _sweep(rows, base, ended, values, None, n_sweeps % 2 == 0)
        else:
            change = _sweep(rows, base, ended, values, greedy, n_sweeps % 2 == 0)
        n_sweeps += 1
        if n_sweeps % 16 == 0:
            enough = max(threshold, ROUNDING * np.abs(values).max())
    return n_sweeps, change


@kernel
def _compact(
    tables: Tables, allowed: Bools, members: Ints, place: Ints
) -> tuple[Rows, Rows, Floats, Floats]:
    """A copy of one component, numbered by `place`, with its self-loops divided out.

    Returns its own rows; the row, target and share of each way out of it; its features by row;
    and each row's discounted chance of leaving its state, or -1 if it is not on offer.
    """
    row_start, successor, probability, features, discount = tables
    n_features, _, n_actions = features.shape
    n_rows, room = len(members) * n_actions, 0
    for state in members:
        room += row_start[(state + 1) * n_actions] - row_start[state * n_actions]
    starts, targets, shares = (
        np.zeros(n_rows + 1, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room),
    )
    exit_rows, exit_targets, exit_shares = (
        np.empty(room, np.uint64),
        np.empty(room, np.uint32),
        np.empty(room),
    )
    amounts, leaving = np.empty((n_features, n_rows)), np.full(n_rows, -1.0)
    row = n_inside = n_exits = 0
    for state in members:
        for action in range(n_actions):
            for feature in range(n_features):
                amounts[feature, row] = features[feature, state, action]
            if not allowed.size or allowed[state, action]:
                leaves, before, source = 1.0, n_inside, state * n_actions + action
                for entry in range(row_start[source], row_start[source + 1]):
                    target, share = successor[entry], discount * probability[entry]
                    if target == state:
                        leaves -= share
                    elif share > 0.0 and place[target] >= 0:
                        targets[n_inside], shares[n_inside] = place[target], share
                        n_inside += 1
                    elif share > 0.0:
                        exit_rows[n_exits], exit_targets[n_exits] = row, target
                        exit_shares[n_exits] = share
                        n_exits += 1
                leaving[row] = max(leaves, NEVER)
                if leaves < 1.0:
                    for entry in range(before, n_inside):
                        shares[entry] /= leaving[row]
            row += 1
            starts[row] = n_inside
    exits = exit_rows[:n_exits], exit_targets[:n_exits], exit_shares[:n_exits]
    return (starts, targets[:n_inside], shares[:n_inside]), exits, amounts, leaving


@inner_kernel
def _fill_base(
    base: Floats,
    amounts: Floats,
    leaving: Floats,
    exits: Rows,
    weights: Floats,
    values: Floats,
    h: int,
) -> None:
    """All that sweeps leave alone: rewards, self-loops, and components already solved."""
    for row in range(len(base)):
        base[row] = 0.0
    for feature in range(len(amounts)):
        if weights[feature, h] != 0.0:
            _add(base, weights[feature, h], amounts[feature])
    rows, targets, shares = exits
    for k in range(len(rows)):
        base[rows[k]] += shares[k] * values[targets[k], h]
    for row in range(len(base)):
        worth = _repeated(base[row], leaving[row])
        base[row] = -np.inf if leaving[row] < 0.0 else worth


@inner_kernel
def _floor(base: Floats, discount: float) -> float:
    """No state is worth less than the worst state's best action, taken for ever."""
    worst = 0.0
    for state in range(len(base)):
        best = -np.inf
        for action in range(base.shape[1]):
            best = base[state, action] if base[state, action] > best else best
        worst = best if -np.inf < best < worst else worst
    return worst / (1.0 - discount)


@kernel
def solve_components(
    tables: Tables,
    order: Ints,
    begins: Ints,
    weights: Floats,
    ends: Bools,
    allowed: Bools,
    reach: Floats,
    threshold: float,
    max_sweeps: int,
) -> tuple[Floats, Ints, Floats]:
    """Optimal values `(n_states, n_hypotheses)`, and each hypothesis's sweeps and residual.

    `order` and `begins` are the components, `weights` is `(n_features, n_hypotheses)`, and `ends`
    and `allowed` may be empty.

    Hypothesis h starts from `v[h-1] + reach[h] * (v[h-1] - v[h-2])`, or afresh if that is NaN.
    """
    row_start, successor, probability, features, discount = tables
    n_features, n_states, n_actions = features.shape
    n_hypotheses = weights.shape[1]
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

        members = order[first : first + size]
        for i in range(size):
            place[members[i]] = i
        rows, exits, amounts, leaving = _compact(tables, allowed, members, place)
        for i in range(size):
            place[members[i]] = -1
        base = np.empty(size * n_actions)
        table = base.reshape(size, n_actions)
        current, earlier = np.zeros(size), np.zeros(size)
        ended, floor = np.zeros(size, np.bool_), np.nan
        for h in range(n_hypotheses):
            # Hypotheses that differ only in where they end, as goals do, share their base.
            if h == 0 or len(exits[0]) or (weights[:, h] != weights[:, h - 1]).any():
                _fill_base(base, amounts, leaving, exits, weights, values, h)
                floor = np.nan
            afresh = np.isnan(reach[h])
            # From below, good news crosses the whole component in one sweep. Without a discount
            # there is no such floor, and only 0 is right for a loop that pays nothing.
            if afresh and np.isnan(floor):
                floor = _floor(table, discount) if discount < 1.0 else 0.0
            for i in range(size):
                ended[i] = ends.size > 0 and ends[h, members[i]]
                start = floor if afresh else current[i] + reach[h] * (current[i] - earlier[i])
                earlier[i], current[i] = current[i], 0.0 if ended[i] else start
            n_plain = max_sweeps if discount == 1.0 else PLAIN_AFRESH if afresh else PLAIN_WARM
            n_sweeps, change = _settle(rows, table, ended, current, threshold, n_plain, max_sweeps)
            sweeps[h] = max(sweeps[h], n_sweeps)
            residual[h] = max(residual[h], change)
            for i in range(size):
                values[members[i], h] = current[i]
    return values, sweeps, residual
