"""Forecasts of choices one after another, each from a posterior and its actor's earlier choices.

The posterior's draws are weighted by how likely each made those choices. Where that would leave
few draws that count, the choices count for less: first those toward other partners, and then all.
"""

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.inference.fit import Draws
from socialtom.lists import runs

FEWEST_DRAWS = 10  # effective ones
# The powers of the likelihoods of the choices toward this partner, and toward others.
_POWERS = [(1, 1), (1, 0.5), (1, 0.25), (1, 0), (0.5, 0), (0.25, 0), (0.1, 0), (0.03, 0), (0, 0)]


def chances_in_turn(draws: Draws, answered: Bools) -> Floats:
    """`(n_options,)` for the decisions that are held out, of which some were then `answered`."""
    probabilities, made = draws.probabilities, draws.probabilities.made
    later = np.flatnonzero(~made.counted)
    batches = probabilities.batches(len(draws.minds))
    taken = np.vstack(
        [probabilities.of_options(draws.minds[rows])[:, made.taken[later]] for rows in batches]
    )
    logs = np.log(taken.clip(min=1e-300)).T * answered[later, None]
    weights = _weights(logs, made.pair[later], made.owner).T
    options, chances = runs(made.option_start, later), np.zeros(len(made.own))
    for rows in batches:
        each = weights[rows].repeat(made.n_options[later], axis=1)
        chances[options] += np.einsum(
            "no,no->o", probabilities.of_options(draws.minds[rows])[:, options], each
        )
    return chances


def _weights(logs: Floats, pair: np.ndarray, owner: np.ndarray) -> Floats:
    """`[decision, draw]` from the log likelihoods of some decisions, which are sorted by actor."""
    actor, weights = owner[pair], np.empty_like(logs)
    turn = np.arange(len(actor)) - np.searchsorted(actor, actor)
    pairs, actors = (np.unique(each, return_inverse=True)[1] for each in (pair, actor))
    of_pairs, of_actors = (np.zeros((each.max() + 1, logs.shape[1])) for each in (pairs, actors))
    for now in np.split(np.argsort(turn, kind="stable"), np.bincount(turn).cumsum()[:-1]):
        left = now
        for of_own, of_others in _POWERS:
            own = of_pairs[pairs[left]]
            found = of_own * own + of_others * (of_actors[actors[left]] - own)
            found = np.exp(found - found.max(axis=1, keepdims=True))
            weights[left] = found = found / found.sum(axis=1, keepdims=True)
            if not len(left := left[(found**2).sum(axis=1) > 1 / FEWEST_DRAWS]):
                break
        of_pairs[pairs[now]] += logs[now]
        of_actors[actors[now]] += logs[now]
    return weights
