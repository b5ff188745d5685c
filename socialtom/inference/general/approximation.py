"""A normal approximation of the posterior, which tells the chains where and how far to step.

Each cell's log likelihood is taken to be a parabola in its scores, with the curvature that its
slopes show at some earlier draws. Given the population, an actor's
unknowns are then jointly normal. The chains correct for every error in this, so it decides only
how fast they mix. It leaves out what joins the pairs of a choice that pays several.
"""

from typing import NamedTuple, Protocol

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.decisions import Decisions
from socialtom.inference.general.gaussian import Gaussian, Prior, inverse, times
from socialtom.inference.general.hierarchy import (
    Hierarchy,
    PopulationMoments,
    Unknowns,
    of_own_type,
)
from socialtom.theory.priors import Finite

_NUDGE, _NUDGE_ON_GRID = 1e-4, 0.2
_STEEPEST = 30.0  # a choice's slope counts for no more in the curvature, or one slip would rule it
_TO_MATCH, _GUESSED = 4, 2.0  # draws for each parameter; and how many a guess is worth


class ChoiceLikelihood(Protocol):
    """What the chains need of a likelihood. See `ChoiceProbabilities`."""

    made: Decisions
    cell: Ints
    share_cell: Ints

    @property
    def work(self) -> float: ...

    def log_likelihood(self, minds: Floats) -> Floats: ...

    def only(self, cells: Bools) -> "ChoiceLikelihood | None": ...


def slopes(
    hierarchy: Hierarchy, chances: ChoiceLikelihood, scores: Floats
) -> tuple[Floats, Floats]:
    """Each cell's slopes `(n, n_cells, P)` at `scores[n, P, cell]`, and its mean curvature.

    That is `(n_cells, P, P)`, as the slopes of its choices show it (Berndt, Hall, Hall and Hausman,
    1974).
    """
    values, n_cells = hierarchy.values(scores), len(hierarchy.pair)
    here = chances.log_likelihood(values)
    cell, decision = chances.share_cell, chances.made.shares.decision
    each = np.empty((len(hierarchy.parameters), len(here), len(cell)))
    turn = hierarchy.turn[hierarchy.pair]
    for p, parameter in enumerate(hierarchy.parameters):
        nudge = _NUDGE_ON_GRID if isinstance(parameter.prior, Finite) else _NUDGE
        nudged, there = parameter.prior.at_scores(scores[:, p] + nudge), values.copy()
        for moving in (turn == number for number in range(turn.max() + 1)):
            there[:, p] = np.where(moving, nudged, values[:, p])
            with np.errstate(invalid="ignore"):
                slope = (chances.log_likelihood(there) - here) / nudge
            each[p][:, moving[cell]] = np.nan_to_num(slope, posinf=0, neginf=0)[
                :, decision[moving[cell]]
            ]

    def by_cell(values: Floats) -> np.ndarray:
        return np.bincount(cell, values, n_cells)

    gentle = each / np.maximum(np.abs(each).max(axis=0) / _STEEPEST, 1) ** 0.5
    curvature = [[by_cell((one * other).mean(axis=0)) for one in gentle] for other in gentle]
    totals = np.array([[by_cell(row) for row in one] for one in each])
    return totals.transpose(1, 2, 0), np.transpose(curvature, (2, 0, 1))


def matched(slope: Floats, scores: Floats, guess: Floats, worth: float = _GUESSED) -> Floats:
    """The curvature at which slopes would vary as they do, where scores vary as they do.

    Both are `[n, cell, P]`. A `guess`, `worth` so many draws, decides what they leave open.
    """
    unsure = worth * np.linalg.inv(guess + np.eye(guess.shape[1])) / len(slope)
    of_slopes, of_scores = (
        np.einsum("ncp,ncq->cpq", each, each) / len(each)
        for each in (slope - slope.mean(axis=0), scores - scores.mean(axis=0))
    )
    root = np.linalg.cholesky(of_scores + unsure)
    spans, axes = np.linalg.eigh(root.mT @ (of_slopes + guess @ unsure @ guess) @ root)
    half = np.linalg.inv(root).mT @ axes * spans[:, None].clip(min=0) ** 0.25
    return half @ half.mT


class Parabolas(NamedTuple):
    """Each pair's log likelihood as `pull @ y - y @ curvature @ y / 2`, where y are its slots."""

    pull: Floats  # (n_pairs, n_slots)
    curvature: Floats  # (n_pairs, n_slots, n_slots)

    @classmethod
    def around(cls, hierarchy: Hierarchy, chances: ChoiceLikelihood, scores: Floats) -> "Parabolas":
        slope, curvature = slopes(hierarchy, chances, scores)
        if len(scores) > _TO_MATCH * scores.shape[1]:
            curvature = matched(slope, scores.mT, curvature)
        pull = slope.mean(axis=0) + np.einsum("cpq,qc->cp", curvature, scores.mean(axis=0))
        of, weights = hierarchy.parameter, hierarchy.weights
        curvature = curvature[:, of][:, :, of] * weights[:, :, None] * weights[:, None]
        return cls(hierarchy.by_pair(pull[:, of] * weights, 0), hierarchy.by_pair(curvature, 0))


class Conditional:
    """The actors' and pairs' unknowns given the rest, as a map from standard normal noise.

    What it has for each *level* is a pair: that of the actors, and that of the pairs.
    """

    def __init__(
        self,
        hierarchy: Hierarchy,
        parabolas: Parabolas,
        population: PopulationMoments,
        shared: Floats,
    ) -> None:
        (a, v, g), (pull, curvature), n = hierarchy.parts, parabolas, len(shared)
        self._owner, self._shared, kinds = hierarchy.owner, shared, population.kinds
        spread, n_pairs = population.spread[:, None], len(hierarchy.owner)
        self.priors = (
            Prior(
                np.ascontiguousarray(of_own_type(hierarchy.centres(population), kinds)),
                inverse(population.covariance),
                kinds,
            ),
            Prior(
                np.zeros((n, n_pairs, spread.shape[2])),
                np.eye(spread.shape[2]) / spread[..., None] ** 2,
                np.zeros((n, n_pairs), kinds.dtype),
            ),
        )
        pull = pull - np.einsum("pmg,ng->npm", curvature[:, :, g], shared)
        of_pairs, of_actors = pull[..., a], curvature[None, :, a, a]
        pairs = Gaussian.of(curvature[:, v, v] + self.priors[1].precision, pull[..., v])
        self._coupling = coupling = pairs.root.mT @ curvature[:, v, a]
        if coupling.size:
            of_actors = of_actors - np.einsum("npqd,npqe->npde", coupling, coupling)
            of_pairs = of_pairs - times(coupling.mT, pairs.centre)
        own = of_own_type(self.priors[0].precision[:, :, None], kinds)
        precision = hierarchy.by_actor(of_actors, 1) + own
        pull = hierarchy.by_actor(of_pairs, 1) + times(own, self.priors[0].mean)
        self.maps = Gaussian.of(precision, pull), pairs

    def unknowns(self, of_actors: Floats, of_pairs: Floats) -> Unknowns:
        actors = self.maps[0].at(of_actors)
        pairs = self.maps[1].at(of_pairs - self._push(actors)) if of_pairs.size else of_pairs
        return Unknowns(actors, pairs, self._shared)

    def noise(self, unknowns: Unknowns) -> tuple[Floats, Floats]:
        """The way back from `unknowns`."""
        actors, pairs, _ = unknowns
        of_pairs = self.maps[1].noise(pairs) + self._push(actors) if pairs.size else pairs
        return self.maps[0].noise(actors), of_pairs

    def log_prior(self, unknowns: Unknowns) -> tuple[Floats, Floats]:
        """Of each actor's effects and of each pair's deviations, less what `log_scale` holds."""
        return self.priors[0].log_kernel(unknowns.actors), self.priors[1].log_kernel(unknowns.pairs)

    def log_scale(self, level: int) -> Floats:
        """For each of them, the log of its prior's normalising factor times its map's Jacobian."""
        return self.priors[level].log_height + self.maps[level].log_volume

    def _push(self, actors: Floats) -> Floats:
        return times(self._coupling, actors[:, self._owner])


def shared_given(
    hierarchy: Hierarchy, parabolas: Parabolas, now: Unknowns, prior_sds: Floats
) -> Gaussian:
    """The population's own parameters, given everyone's unknowns."""
    (a, v, g), (pull, curvature) = hierarchy.parts, parabolas
    pull = pull[:, g].sum(axis=0) - np.einsum("pgq,npq->ng", curvature[:, g, v], now.pairs)
    pull -= np.einsum("pgd,npd->ng", curvature[:, g, a], now.actors[:, hierarchy.owner])
    precision = curvature[:, g, g].sum(axis=0) + np.diag(prior_sds**-2)
    return Gaussian.of(np.tile(precision, (len(pull), 1, 1, 1)), pull[:, None])
