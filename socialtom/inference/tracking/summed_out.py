"""The likelihood of any utility's other parameters, with each pair's moving rho summed out.

Given those, each pair is a hidden Markov model on the grid of rho, and the forward filter gives
the probability of each choice given the earlier ones.

A choice that pays several partners joins their beliefs. They are kept apart, as in assumed density
filtering: each is updated with the others' rhos at their means, and with beta lowered for their
variance, by the approximation of MacKay (1992) to the mean of a logistic function.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom._kernels.elementary import exp_of_regret
from socialtom._kernels.lanes import LANES, add_product, load, pad, runs_of, spread, store
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.choice.tiles import choose
from socialtom.inference.tracking.dynamics import FLOOR, Motion
from socialtom.inference.tracking.filtering import move
from socialtom.lists import starts
from socialtom.theory.utility import with_slips

_WORK = 3  # nanoseconds for each option at each rho


class _PaidShares(NamedTuple):
    """Decisions, and each one's shares. See `Decisions`."""

    step: Ints
    chosen: Ints
    counted: Bools
    option_start: Ints
    cell: Ints
    share_start: Ints  # (n_decisions + 1,)
    pair: Ints  # (n_shares,)
    slope_start: Ints  # (n_shares + 1,) into the options of all shares


class _Worth(NamedTuple):
    """Of one mind. An option is worth its `base`, and each partner's rho times its `slope`."""

    base: Floats  # (n_options, 1 or n_rho): padded for each rho, if no slope could stand for it
    slope: Floats
    beta: Floats  # (n_cells,)
    lapse: Floats  # (n_decisions,)


class _Room(NamedTuple):
    """What the filter holds, and room to work."""

    belief: Floats  # (n_pairs, n_rho)
    last_step: Ints
    moments: Floats  # (2, most_partners) the mean of each partner's rho, and the noise that it adds
    of_all: Floats  # (most_options,) what all the partners add, at those means
    odds: Floats  # a run for each option
    rho: Floats  # the grid, padded
    likelihood: Floats  # at each of those


class SummedOutRho:
    """Its minds lack rho, whose `place` is among the free parameters; None if rho does not move."""

    def __init__(self, probabilities: ChoiceProbabilities, place: int | None, motion: Motion):
        self.probabilities, self.place = probabilities, place
        self.made, self.cell = probabilities.made, probabilities.cell
        self.share_cell, made = probabilities.share_cell, probabilities.made
        self.work = _WORK * len(motion.rho) * len(made.partners.other)
        shares = made.shares.decisions
        self.shares = _PaidShares(
            made.step,
            made.chosen,
            made.counted,
            made.option_start,
            self.cell,
            starts(np.bincount(made.partners.decision)),
            shares.pair,
            shares.option_start,
        )
        self.assume(motion)

    def assume(self, motion: Motion) -> None:
        self.motion, self._powers = motion, motion.powers(int(np.ptp(self.made.step)))

    def log_likelihood(self, minds: Floats) -> Floats:
        """`(n, n_decisions)` of each choice, given the earlier ones; 0 if it is held out."""
        nothing = np.empty((0, len(self.motion.rho)))
        return np.array([self._filter(mind, self.shares, nothing) for mind in minds])

    def slopes(self, minds: Floats) -> None:
        """They have no closed form."""

    def only(self, cells: Bools) -> None:
        """It is not split."""

    def of_rho(self, mind: Floats, counted: Bools) -> Floats:
        """`(n_shares, n_rho)` the likelihood of each rho, from the decisions that are `counted`.

        A choice's probability is in the row of its first partner, and the other rows average 1.
        """
        rows = np.ones((len(self.shares.pair), len(self.motion.rho)))
        self._filter(mind, self.shares._replace(counted=counted), rows)
        return rows

    def with_rho(self, minds: Floats, rho: Floats | float) -> Floats:
        """`minds[n, parameter, cell]`, with rho in its place."""
        if self.place is None:
            return minds
        column = np.broadcast_to(rho, (len(minds), minds.shape[2]))[:, None]
        return np.concatenate([minds[:, : self.place], column, minds[:, self.place :]], axis=1)

    def _filter(self, mind: Floats, shares: _PaidShares, rows: Floats) -> Floats:
        made, rho, prior = self.made, self.motion.rho, self.motion.prior.rho
        most_options, most_partners = made.n_options.max(), np.diff(shares.share_start).max()
        room = _Room(
            np.tile(prior, (len(made.pairs), 1)),
            np.full(len(made.pairs), -1),
            np.zeros((2, most_partners)),
            np.zeros(most_options),
            runs_of(LANES * most_options),
            pad(rho),
            runs_of(len(rho)),
        )
        chance = np.ones(len(made))
        _follow(shares, self._worth(mind[None]), rho, self._powers, room, chance, rows)
        return np.log(chance)

    def _worth(self, mind: Floats) -> _Worth:
        probabilities, rho = self.probabilities, self.motion.rho
        at_0, slope = self.with_rho(mind, 0.0), np.zeros(len(self.made.partners.other))
        is_sloped = self.place is None
        if self.place is not None:
            found = probabilities.slopes_in_rho(at_0, self.with_rho(mind, 1.0))
            if found is not None:
                slope, is_sloped = found, probabilities.is_myopic
        minds = at_0 if is_sloped else self.with_rho(mind.repeat(len(rho), axis=0), rho[:, None])
        base = probabilities.with_reputation(probabilities.utilities(minds), minds)
        if not is_sloped:
            base = pad(base.T - np.outer(np.bincount(self.made.shares.option, slope), rho))
        beta, lapse = probabilities.of_cells(at_0, "beta", "lapse")
        lapse = with_slips(lapse[0, probabilities.cell], self.made.slip)
        return _Worth(base.reshape(len(self.made.own), -1), slope, beta[0].copy(), lapse)


@inner_kernel
def _follow(
    shares: _PaidShares,
    worth: _Worth,
    rho: Floats,
    powers: Floats,
    room: _Room,
    chance: Floats,
    rows: Floats,
) -> None:
    """Write each counted decision's `chance`, and its shares' `rows` unless those are empty."""
    likelihood = room.likelihood[: len(rho)]
    for i in range(len(shares.step)):
        if not shares.counted[i]:
            continue
        first, stop = shares.share_start[i], shares.share_start[i + 1]
        for share in range(first, stop):
            p = shares.pair[share]
            if room.last_step[p] >= 0:
                move(room.belief[p : p + 1], shares.step[i] - room.last_step[p], powers, likelihood)
            room.last_step[p] = shares.step[i]
        if stop - first > 1:
            _weigh_partners(shares, worth, rho, room, i)
        for share in range(first, stop):
            _write_likelihood(shares, worth, room, i, share)
            belief, total = room.belief[shares.pair[share]], 0.0
            for r in range(len(rho)):
                belief[r] *= likelihood[r]
                total += belief[r]
            for r in range(len(rho)):
                belief[r] = belief[r] / total + FLOOR
            if share == first:
                chance[i], total = total, 1.0
            if len(rows):
                for r in range(len(rho)):
                    rows[share, r] = likelihood[r] / total


@inner_kernel
def _weigh_partners(shares: _PaidShares, worth: _Worth, rho: Floats, room: _Room, i: int) -> None:
    """Write the `moments` and `of_all` of decision i."""
    first, n_options = shares.share_start[i], shares.option_start[i + 1] - shares.option_start[i]
    for a in range(n_options):
        room.of_all[a] = 0.0
    for share in range(first, shares.share_start[i + 1]):
        belief, slope = room.belief[shares.pair[share]], worth.slope[shares.slope_start[share] :]
        mean = square = total = squares = 0.0
        for r in range(len(rho)):
            mean, square = mean + belief[r] * rho[r], square + belief[r] * rho[r] ** 2
        for a in range(n_options):
            room.of_all[a] += mean * slope[a]
            total, squares = total + slope[a], squares + slope[a] ** 2
        # The mean square of the difference between the slopes of two options.
        apart = 2 * (squares - total**2 / n_options) / max(n_options - 1, 1)
        room.moments[0, share - first] = mean
        room.moments[1, share - first] = max((square - mean**2) * apart, 0.0)


@inner_kernel
def _write_likelihood(shares: _PaidShares, worth: _Worth, room: _Room, i: int, share: int) -> None:
    """Write the probability of choice i at each rho of one share's pair."""
    first, n_partners = shares.share_start[i], shares.share_start[i + 1] - shares.share_start[i]
    start, n_options = shares.option_start[i], shares.option_start[i + 1] - shares.option_start[i]
    slope, beta = worth.slope[shares.slope_start[share] :], worth.beta[shares.cell[i]]
    if n_partners > 1:
        variance = -room.moments[1, share - first]
        for partner in range(n_partners):
            variance += room.moments[1, partner]
        beta /= np.sqrt(1 + np.pi / 8 * beta**2 * max(variance, 0.0))
    chosen, lapse = spread(float(shares.chosen[i])), spread(worth.lapse[i])
    for run in range(len(room.rho) // LANES):
        for a in range(n_options):
            base = spread(worth.base[start + a, 0])
            if worth.base.shape[1] > 1:
                base = load(worth.base, (start + a, run))
            if n_partners > 1:
                base += room.of_all[a] - room.moments[0, share - first] * slope[a]
            store(room.odds, a, add_product(base, load(room.rho, run), slope[a]))
        logs = choose(room.odds, 0, n_options, chosen, spread(beta), lapse, False)
        store(room.likelihood, run, exp_of_regret(logs) + FLOOR)
