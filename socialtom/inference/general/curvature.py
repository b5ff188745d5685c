"""Which parameters a log cannot tell apart, from the curvature of its likelihood at the estimates.

A parameter's variance inflation is how many times less is known of it than would be if the others
were known. It is infinite where some change in the others makes up for any change in it.
"""

from typing import NamedTuple

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.general.approximation import slopes
from socialtom.inference.general.hierarchy import Hierarchy
from socialtom.theory.parameter import OWNERS

_CONFOUNDED = 1000.0  # the variance inflation, for most of those who have the parameter
_RIDGE, _NOTHING = 1e-6, 1e-12
_STEP, _FAR = 1e-4, 3.0  # scores


class Curvature(NamedTuple):
    """That of each cell's log likelihood in its scores, at their posterior means."""

    hierarchy: Hierarchy
    probabilities: ChoiceProbabilities
    scores: Floats  # (1, n_parameters, n_cells)
    of_cells: Floats  # (n_cells, n_parameters, n_parameters)

    @classmethod
    def at(
        cls, tiers: Hierarchy, probabilities: ChoiceProbabilities, scores: Floats
    ) -> "Curvature":
        """One who always chooses alike shows one slope, so other options' slopes count too."""
        chosen = np.random.default_rng(0).integers(probabilities.made.n_options)
        otherwise = probabilities.with_choices(chosen)
        of_cells = sum(slopes(tiers, each, scores)[1] for each in (probabilities, otherwise))
        return cls(tiers, probabilities, scores, np.asarray(of_cells))

    def unidentified(self, cells: Bools | bool = True) -> tuple[list[str], list[str]]:
        """The parameters that change no choice in some `cells`, and those that are confounded."""
        within = self._replace(of_cells=self.of_cells * np.reshape(cells, (-1, 1, 1)))
        return _unidentified(within, cells)


def _unidentified(at: Curvature, cells: Bools | bool) -> tuple[list[str], list[str]]:
    tiers, _, scores, curvature = at
    whole = tiers.by_pair(curvature, 0)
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

    idle, confounded, between = [], [], _told_between_people(tiers, scores, curvature)
    for k, p in enumerate(order):
        if not (told := known[:, k] > 1e3 * _NOTHING).any():
            # If it matters, the choices bound it and are all certain.
            if not _matters(at, p, cells):
                idle.append(tiers.names[p])
        elif np.quantile((variance * known)[told, k], 0.2) > _CONFOUNDED and not between[p]:
            confounded.append(tiers.names[p])
    return idle, confounded


def _matters(at: Curvature, p: int, cells: Bools | bool) -> bool:
    """Whether the chance of any choice differs between the ends of one parameter's range."""
    ends = at.scores.repeat(2, axis=0)
    ends[:, p] = np.where(cells, [[-_FAR], [_FAR]], ends[:, p])
    return not np.allclose(*at.probabilities.log_likelihood(at.hierarchy.values(ends)))


def _told_between_people(tiers: Hierarchy, scores: Floats, curvature: Floats) -> Bools:
    """Which parameters of the population are identified by how people differ from each other.

    No one person's choices tell a slope on age from their own rho. But under a learned prior, only
    a shift or a stretch of everyone's rho together could stand in for it.
    """
    shared = np.array([each.per == "population" for each in tiers.parameters])
    if not tiers.learned:
        return np.zeros(len(shared), bool)
    values = tiers.values(scores)[0].T
    rise = tiers.values(scores + _STEP)[0].T - values
    per_value = _STEP / np.where(rise > 0, rise, np.inf)
    moves = np.hstack([per_value, (per_value * (values - values.mean(axis=0)))[:, ~shared]])
    of = np.r_[np.arange(len(shared)), np.flatnonzero(~shared)]
    precision = np.einsum("cp,cpq,cq->pq", moves, curvature[:, of][:, :, of], moves)
    size = np.sqrt(precision.diagonal()).clip(min=_NOTHING)
    inflation = np.linalg.inv(
        precision / np.outer(size, size) + _RIDGE * np.eye(len(of))
    ).diagonal()
    return shared & (inflation[: len(shared)] < _CONFOUNDED)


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
