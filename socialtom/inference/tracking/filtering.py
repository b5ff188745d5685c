"""The forward filter of the tracking observer, at one beta for each actor.

It holds `p(theta) * product over j of p(rho[j] | theta)` for each actor. A choice multiplies one
pair's belief by its likelihood, and time moves it by `Motion.matrix`. Both keep that form, so the
filter is exact. A renewal does not: the belief is then the one of that form which has the right
`p(theta, rho[j])` for every j, and it forgets that an actor's ties were renewed together.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, kernel
from socialtom.arrays import Floats, Ints
from socialtom.inference.decisions import Decisions
from socialtom.inference.likelihood import Likelihood
from socialtom.inference.tracking.dynamics import BASE, FLOOR, Motion

_CELLS_AT_ONCE = 100_000


class Batch(NamedTuple):
    """Some decisions, with the likelihood of each as `scaled * exp(shift)`."""

    rows: Ints
    scaled: Floats  # (n, n_theta, n_rho)
    shift: Floats  # (n,)


def batches(likelihood: Likelihood, beta: Floats, gains: Floats, rows: Ints) -> Iterator[Batch]:
    grids = likelihood.candidates.theta.grid, likelihood.candidates.rho.grid
    size = max(_CELLS_AT_ONCE // (len(grids[0]) * len(grids[1])), 1)
    for first in range(0, len(rows), size):
        some = rows[first : first + size]
        each = (np.broadcast_to(grid, (len(some), len(grid))) for grid in grids)
        logs = likelihood.summed(beta, gains, some, np.arange(len(some)), *each)
        logs = logs[..., : len(grids[1])].copy()
        shift = logs.max(axis=(1, 2))
        logs -= shift[:, None, None]
        yield Batch(some, np.exp(np.maximum(logs, np.log(FLOOR), out=logs), out=logs), shift)


class _State(NamedTuple):
    """A pair is moved on only when it is needed, so a choice costs the same in any network."""

    belief: Floats  # (n_pairs, n_theta, n_rho) p(rho | theta) after the pair's last choice
    pair_step: Ints  # the step of that choice; -1 before the first
    pair_survival: Floats  # (n_pairs, n_theta) its actor's `survival` at that choice
    theta: Floats  # (n_actors, n_theta) p(theta) after the actor's last choice
    actor_step: Ints
    survival: Floats  # (n_actors, n_theta) log P(never renewed | theta), summed step by step


class Filter:
    """What is believed of some actors, each as of the last of its decisions that was read."""

    def __init__(
        self, decisions: Decisions, motion: Motion, powers: Floats, first: Floats | None = None
    ) -> None:
        """`first` is the probability of each theta at the start, if it is not the prior's."""
        self._decisions, self._motion, self._powers = decisions, motion, powers
        prior, n_pairs, n_actors = motion.prior, len(decisions.pairs), len(decisions.first_pair)
        self._state = _State(
            np.tile(prior.rho, (n_pairs, len(prior.theta), 1)),
            np.full(n_pairs, -1),
            np.zeros((n_pairs, len(prior.theta))),
            np.tile(prior.theta if first is None else first + FLOOR, (n_actors, 1)),
            np.full(n_actors, -1),
            np.zeros((n_actors, len(prior.theta))),
        )
        self.theta = self._state.theta

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        """Each choice's log probability given those before, and its pair's posterior after it."""
        decisions, prior = self._decisions, self._motion.prior
        pair = decisions.pair[batch.rows]
        chance, after = np.empty(len(pair)), np.zeros((len(pair), len(prior.rho)))
        _read(
            self._state,
            decisions.owner[pair],
            pair,
            decisions.step[batch.rows],
            batch.scaled,
            self._powers,
            self._motion.rates.renewal,
            prior.rho,
            prior.theta,
            np.empty_like(prior.rho),
            chance,
            after,
        )
        return np.log(chance) + batch.shift, after

    def unrenewed(self) -> Floats:
        """Each pair's last `p(rho | theta)`, times the chance of no renewal since."""
        state = self._state
        kept = np.exp(state.survival[self._decisions.owner] - state.pair_survival)
        return state.belief * (kept * (state.pair_step >= 0)[:, None])[:, :, None]

    def up_to_date(self, unrenewed: Floats) -> Floats:
        """Beliefs `(n_pairs, any, n_rho)` from mixtures of `unrenewed`, at actors' last steps."""
        state, moved = self._state, unrenewed.copy()
        gaps = (state.actor_step[self._decisions.owner] - state.pair_step) * (state.pair_step >= 0)
        _move_all(moved, gaps, self._powers, np.empty(moved.shape[2]))
        renewed = np.maximum(1 - moved.sum(axis=2, keepdims=True), 0)
        return moved + renewed * self._motion.prior.rho


@inner_kernel
def move(beliefs: Floats, gap: int, powers: Floats, work: Floats) -> None:
    """Move each row of `beliefs` on by `gap` steps."""
    n_rho, place = len(work), 0
    while gap:
        gap, digit = divmod(gap, BASE)
        for belief in beliefs[: len(beliefs) if digit else 0]:
            matrix = powers[place, digit - 1]
            for r in range(n_rho):
                work[r] = 0.0
            for s in range(n_rho):
                for r in range(n_rho):
                    work[r] += belief[s] * matrix[s, r]
            for r in range(n_rho):
                belief[r] = work[r]
        place += 1


@kernel
def _move_all(beliefs: Floats, gaps: Ints, powers: Floats, work: Floats) -> None:
    for pair in range(len(gaps)):
        move(beliefs[pair], gaps[pair], powers, work)


@kernel
def _read(
    state: _State,
    actor: Ints,
    pair: Ints,
    step: Ints,
    likelihood: Floats,
    powers: Floats,
    renewal: float,
    prior_rho: Floats,
    prior_theta: Floats,
    work: Floats,
    chance: Floats,
    after: Floats,
) -> None:
    n_theta, n_rho = len(prior_theta), len(prior_rho)
    for k in range(len(pair)):
        i, p = actor[k], pair[k]
        theta, survival, belief = state.theta[i], state.survival[i], state.belief[p]
        if renewal > 0 and 0 <= state.actor_step[i] < step[k]:
            stay = max((1 - renewal) ** float(step[k] - state.actor_step[i]), FLOOR)
            for t in range(n_theta):
                same = stay * theta[t]
                theta[t] = same + (1 - stay) * prior_theta[t]
                survival[t] += np.log(same / theta[t])
        if state.pair_step[p] >= 0:
            move(belief, step[k] - state.pair_step[p], powers, work)
        state.actor_step[i] = state.pair_step[p] = step[k]
        total = 0.0
        for t in range(n_theta):
            kept = np.exp(survival[t] - state.pair_survival[p, t]) if renewal > 0 else 1.0
            state.pair_survival[p, t] = survival[t]
            mass = 0.0
            for r in range(n_rho):
                belief[t, r] = (kept * belief[t, r] + (1 - kept) * prior_rho[r]) * likelihood[
                    k, t, r
                ]
                mass += belief[t, r]
            for r in range(n_rho):
                belief[t, r] = belief[t, r] / mass + FLOOR
            theta[t] *= mass
            total += theta[t]
        for t in range(n_theta):
            theta[t] = theta[t] / total + FLOOR
            for r in range(n_rho):
                after[k, r] += theta[t] * belief[t, r]
        chance[k] = total
