"""Which parameters a log cannot tell apart, from the curvature of its likelihood at the estimates.

A parameter's variance inflation is how many times less is known of it than would be if the others
were known. It is infinite where some change in the others makes up for any change in it.
"""

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.general.approximation import slopes
from socialtom.inference.general.model import Fitted
from socialtom.theory.parameter import OWNERS

_CONFOUNDED = 1000.0  # the variance inflation, for most of those who have the parameter
_RIDGE, _NOTHING = 1e-6, 1e-12


def unidentified(fitted: Fitted) -> tuple[list[str], list[str]]:
    """The parameters that change no choice, and those that others can stand in for."""
    tiers = fitted.hierarchy
    some = fitted.draws.take(slice(None, None, len(fitted.draws.unknowns.actors) // 100 + 1))
    scores = tiers.scores(some.unknowns).mean(axis=0, keepdims=True)
    whole = tiers.by_pair(slopes(tiers, fitted.chances, scores)[1], 0)
    pair, actor, _ = levels = [
        [p for p, each in enumerate(tiers.parameters) if each.per == owner] for owner in OWNERS
    ]
    order = np.array([p for level in levels for p in level], np.int64)
    whole, first, second = whole[:, order][:, :, order], len(pair), len(actor)
    known = np.einsum("npp->np", whole).copy()
    whole = whole + np.eye(len(order)) * (_RIDGE * known + _NOTHING)[:, :, None]

    of_actors = tiers.by_actor(_without(whole, first), 0)
    covariance = np.linalg.inv(_without(of_actors, second).sum(axis=0))
    covariance = _extended(of_actors, second, np.tile(covariance, (len(of_actors), 1, 1)))
    variance = np.einsum("npp->np", _extended(whole, first, covariance[tiers.owner])).copy()
    known[:, first:] = tiers.by_actor(known[:, first:], 0)[tiers.owner]
    known[:, first + second :] = known[tiers.first_pair, first + second :].sum(axis=0)

    idle, confounded = [], []
    for k, p in enumerate(order):
        if not (told := known[:, k] > 1e3 * _NOTHING).any():
            idle.append(tiers.names[p])
        elif np.quantile((variance * known)[told, k], 0.2) > _CONFOUNDED:
            confounded.append(tiers.names[p])
    return idle, confounded


def _without(precision: Floats, n: int) -> Floats:
    """What is known of the rest, when the first `n` unknowns are not."""
    link = precision[:, :n, n:]
    return precision[:, n:, n:] - link.mT @ np.linalg.solve(precision[:, :n, :n], link)


def _extended(precision: Floats, n: int, of_rest: Floats) -> Floats:
    """The covariance of all the unknowns, from that of all but the first `n`."""
    own = np.linalg.inv(precision[:, :n, :n])
    push = -own @ precision[:, :n, n:]
    cross = push @ of_rest
    return np.block([[own + cross @ push.mT, cross], [cross.mT, of_rest]])
