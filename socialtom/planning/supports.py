"""The sets of states that an agent can confuse, and the branches that lead between them.

An agent who always knows its cell, but not the world, never holds a belief that spans two cells. A
*support* is a smallest set of states such that every reachable belief lies within one. Beliefs and
values need be compared only within a support, which is what makes a large map cheap.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom.arrays import Floats, Ints
from socialtom.planning.hidden import HiddenProcess


class Supports(NamedTuple):
    """A hidden process by support, then action, then percept: each of which is a branch."""

    label: Ints  # (n_states,) each state's support
    place: Ints  # (n_states,) its number within that
    members: Ints  # the states, support by support
    first_member: Ints  # (n_supports + 1,)
    first_branch: Ints  # (n_supports * n_actions + 1,)
    target: Ints  # (n_branches,) the support that a branch leads to
    first_entry: Ints  # (n_branches + 1,)
    source: Ints  # (n_entries,) a place in the support that is left
    successor: Ints  # (n_entries,) a place in the target
    probability: Floats  # (n_entries,)


def supports_of(hidden: HiddenProcess, starts: sparse.csr_array) -> Supports:
    """The supports of the beliefs that can follow `starts`. Other states get no branches."""
    process, n_actions = hidden.process, hidden.process.n_actions
    row_start, successor = process.row_start.astype(np.int64), process.successor.astype(np.int32)
    beliefs = starts.indptr.astype(np.int64), starts.indices.astype(np.int64)
    percept = hidden.percept.astype(np.int64)
    root, reached = _confusable(row_start, successor, percept, n_actions, *beliefs)
    label = np.unique(root, return_inverse=True)[1]
    members = np.argsort(label, kind="stable")
    first_member = np.r_[0, np.bincount(label).cumsum()]
    place = np.empty(len(label), np.uint32)
    place[members] = np.arange(len(label)) - first_member[label[members]]

    rows = np.arange(len(row_start) - 1)
    groups = np.where(
        reached[rows // n_actions], label[rows // n_actions] * n_actions + rows % n_actions, -1
    )
    keys = np.repeat(groups, np.diff(row_start)) * hidden.n_percepts + percept
    order = np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    bounds = np.arange((len(first_member) - 1) * n_actions + 1) * hidden.n_percepts
    return Supports(
        label,
        place,
        members,
        first_member,
        np.searchsorted(keys[firsts], bounds),
        label[successor[order[firsts]]],
        np.r_[firsts, len(keys)].astype(np.uint64),
        np.repeat(place, np.diff(row_start[::n_actions]))[order],
        place[successor[order]],
        process.probability[order].astype(float),
    )


@inner_kernel
def _join(root: Ints, ring: Ints, one: int, other: int) -> bool:
    """Merge the sets of two states, if they differ. `ring` leads round the members of each."""
    one, other = root[one], root[other]
    if one == other:
        return False
    state = other
    while root[state] != one:
        root[state], state = one, ring[state]
    ring[one], ring[other] = ring[other], ring[one]
    return True


@kernel
def _confusable(
    row_start: Ints, successor: Ints, percept: Ints, n_actions: int, bounds: Ints, held: Ints
) -> tuple[Ints, np.ndarray]:
    """A representative of each state's support, and whether the state can be reached."""
    n_states = (len(row_start) - 1) // n_actions
    root, ring = np.arange(n_states), np.arange(n_states)
    reached, stale = np.zeros(n_states, np.bool_), np.zeros(n_states, np.bool_)
    for belief in range(len(bounds) - 1):
        for k in range(bounds[belief], bounds[belief + 1]):
            _join(root, ring, held[bounds[belief]], held[k])
            reached[held[k]] = stale[root[held[k]]] = True
    n_percepts = percept.max() + 1 if len(percept) else 1
    met_in, met = np.full(n_percepts, -1), np.zeros(n_percepts, np.int64)
    visit, busy = 0, True
    while busy:
        busy = False
        for first in range(n_states):
            if not stale[first]:
                continue
            stale[first], busy = False, True
            for action in range(n_actions):
                visit, state = visit + 1, first
                while True:
                    row = state * n_actions + action
                    for entry in range(row_start[row], row_start[row + 1]):
                        after, seen = successor[entry], percept[entry]
                        if met_in[seen] != visit:
                            met_in[seen], met[seen] = visit, after
                        if _join(root, ring, met[seen], after) or not reached[after]:
                            reached[after] = stale[root[after]] = True
                    state = ring[state]
                    if state == first:
                        break
    return root, reached
