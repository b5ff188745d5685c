"""The likelihood of decisions that do not look ahead, `LANES` of them at a time.

Most of a chain's time goes here. A *run* holds decisions of one actor that have equally many
options, and that were all watched or all unwatched. It has a row for each option that was passed
over, whose features are measured from those of the chosen one.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom._kernels.elementary import exp_of_regret, log_of_positive
from socialtom._kernels.lanes import LANES, any_greater, larger, load, spread, store, total
from socialtom.arrays import Floats, Ints
from socialtom.inference.decisions import Decisions
from socialtom.lists import starts

_LOG_2 = np.log(2.0)


class ActorState(NamedTuple):
    """What one actor brings to all its decisions."""

    own: float  # W[i, i]
    theta: float
    beta: float
    knot: int  # its gains lie a `share` of the way from this table of gains to the next
    share: float
    share_slope: float  # in log2_beta


class Runs(NamedTuple):
    """A lane that holds no decision has features of 0, which move no slope."""

    actor_start: Ints  # (n_actors + 1,) into runs
    row_start: Ints  # (n_runs + 1,) into `own` and `other`
    gain_start: Ints  # (n_runs + 1,) into `gains`. An unwatched run has no rows there.
    pair: Ints  # (n_runs * LANES,)
    own: Floats  # (n_rows * LANES,)
    other: Floats
    gains: Floats  # (n_knots, n_watched_rows * LANES)
    of_empty: Floats  # (n_actors,) the log likelihood of the lanes that hold no decision

    @classmethod
    def of(cls, made: Decisions, which: Ints, gains: Floats, plan_start: Ints) -> "Runs":
        """For the decisions `which`, each of which has a gain for every option or for none."""
        keys = np.c_[made.owner[made.pair], np.diff(plan_start) > 0, made.n_options - 1][which]
        order = np.lexsort(keys.T[::-1])
        which, keys = which[order], keys[order]
        firsts = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1))
        sizes = np.diff(firsts, append=len(which))
        n_runs = -(-sizes // LANES)
        slot = (LANES * starts(n_runs)[:-1] - firsts).repeat(sizes) + np.arange(len(which))
        actor, watched, n_rows = keys[firsts].repeat(n_runs, axis=0).T
        row_start, gain_start = starts(n_rows), starts(n_rows * watched)

        # One entry for each option that was passed over.
        decision, (run, lane) = which.repeat(keys[:, 2]), np.divmod(slot.repeat(keys[:, 2]), LANES)
        row = np.arange(len(decision)) - starts(keys[:, 2])[:-1].repeat(keys[:, 2])
        chosen = made.chosen[decision]
        option = row + (row >= chosen)

        def laid(values: Floats, source: Ints, start: Ints) -> Floats:
            has = start[run + 1] > start[run]
            first, table = source[decision[has]], np.zeros((len(values), LANES * start[-1]))
            places = (LANES * (start[run] + row) + lane)[has]
            for out, each in zip(table, values, strict=True):
                out[places] = each[first + option[has]] - each[first + chosen[has]]
            return table

        pair, n_actors = np.zeros(LANES * len(actor), np.int64), len(made.actors)
        pair[slot] = made.pair[which]
        n_empty = LANES - np.bincount(slot // LANES, minlength=len(actor))
        own, other = laid(np.array([made.own, made.other]), made.option_start, row_start)
        return cls(
            starts(np.bincount(actor, minlength=n_actors)),
            row_start,
            gain_start,
            pair,
            own,
            other,
            laid(gains, plan_start, gain_start),
            -np.bincount(actor, n_empty * np.log(n_rows + 1), n_actors).astype(float),
        )


@inner_kernel
def sum_runs(
    runs: Runs, actor: int, mind: ActorState, weights: Floats, by_weights: Floats, worths: Floats
) -> tuple[float, float, float]:
    """The log likelihood of one actor's runs, and its slopes in W[i, i] and in log2_beta.

    `weights` is the W[i, j] of each lane, and `by_weights` gets the slopes in those. `worths` is
    room for the rows of one run.
    """
    zero, beta = spread(0.0), mind.beta
    fit = by_own = by_log2_beta = zero
    product, own, theta = spread(1.0), beta * mind.own, beta * mind.theta
    low, high = runs.gains[mind.knot], runs.gains[mind.knot + 1]
    for run in range(runs.actor_start[actor], runs.actor_start[actor + 1]):
        first, gain = runs.row_start[run], runs.gain_start[run]
        n_rows, plays = runs.row_start[run + 1] - first, runs.gain_start[run + 1] > gain
        plays &= theta > 0
        weight, best = beta * load(weights, run), zero
        for row in range(n_rows):
            worth = own * load(runs.own, first + row) + weight * load(runs.other, first + row)
            if plays:
                below = load(low, gain + row)
                worth += theta * (below + mind.share * (load(high, gain + row) - below))
            store(worths, row, worth)
            best = larger(worth, best)
        mass = exp_of_regret(zero - best)
        kept = given = growth = zero
        for row in range(n_rows):
            worth = load(worths, row)
            odds, rise = exp_of_regret(worth - best), _LOG_2 * worth
            if plays:  # gains move with beta
                rise += theta * mind.share_slope * (load(high, gain + row) - load(low, gain + row))
            mass += odds
            kept += odds * load(runs.own, first + row)
            given += odds * load(runs.other, first + row)
            growth += odds * rise
        scale = -1.0 / mass
        store(by_weights, run, beta * scale * given)
        by_own += scale * kept
        by_log2_beta += scale * growth
        fit, product = fit - best, product * mass
        if any_greater(product, spread(1e280)):
            fit, product = fit - log_of_positive(product), spread(1.0)
    log_likelihood = total(fit - log_of_positive(product)) - runs.of_empty[actor]
    return log_likelihood, beta * total(by_own), total(by_log2_beta)
