"""A normal approximation of the posterior, which tells the chains where and how far to step.

Each cell's log likelihood is taken to be a parabola in its scores, with the curvature that its
slopes show at some earlier draws. Given the population, an actor's
unknowns are then jointly normal. The chains correct for every error in this, so it decides only
how fast they mix. It leaves out what joins the pairs of a choice that pays several.
"""

from typing import NamedTuple, Protocol

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.decisions import Decisions
from socialtom.inference.general.gaussian import (
    Gaussian,
    Prior,
    inverse,
    times,
    write_centre,
    write_factors,
)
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

    def slopes(self, minds: Floats) -> Floats | None: ...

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
        of_cells = pull[:, of] * weights, curvature
        return cls(*(np.ascontiguousarray(hierarchy.by_pair(each, 0)) for each in of_cells))

    def of_effects(self, hierarchy: Hierarchy) -> Floats:
        """`(n_actors, n_effects)` the curvature in each effect alone."""
        each = self.curvature.diagonal(axis1=1, axis2=2)
        return hierarchy.by_actor(each, 0)[:, hierarchy.parts[0]]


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
        (n_effects, n_deviations, _), n = hierarchy.sizes, len(shared)
        self._owner, self._shared, kinds = (
            hierarchy.owner,
            shared,
            np.ascontiguousarray(population.kinds),
        )
        spread, n_pairs = population.spread[:, None].astype(float), len(hierarchy.owner)
        self.priors = (
            Prior(
                np.ascontiguousarray(of_own_type(hierarchy.centres(population), kinds), float),
                inverse(population.covariance),
                kinds,
            ),
            Prior(
                np.zeros((n, n_pairs, spread.shape[2])),
                np.eye(spread.shape[2]) / spread[..., None] ** 2,
                np.zeros((n, n_pairs), kinds.dtype),
            ),
        )
        self.maps = (
            Gaussian.empty(n, len(hierarchy.first_pair), n_effects),
            Gaussian.empty(n, n_pairs, n_deviations),
        )
        self._coupling = np.empty((n, n_pairs, n_deviations, n_effects))
        given = np.ascontiguousarray(shared, float), *self.priors[0], self.priors[1].precision
        arguments = *parabolas, self._owner, *given, *self.maps[0], *self.maps[1], self._coupling
        _condition(*arguments)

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
        return times(self._coupling, actors.take(self._owner, axis=1))


@subroutine
def _pull_on(slot: int, pull: Floats, curvature: Floats, shared: Floats) -> float:
    """Of one pair's parabola, whose last slots are held at `shared`."""
    total = pull[slot]
    for g in range(len(shared)):
        total -= curvature[slot, len(pull) - len(shared) + g] * shared[g]
    return total


@inner_kernel
def _condition(
    pull: Floats,
    curvature: Floats,
    owner: Ints,
    shared: Floats,
    mean: Floats,
    precision: Floats,
    kinds: Ints,
    of_pairs: Floats,
    root: Floats,
    factor: Floats,
    centre: Floats,
    pair_root: Floats,
    pair_factor: Floats,
    pair_centre: Floats,
    coupling: Floats,
) -> None:
    """Write the `maps` and the `coupling`. An actor's map has its pairs' deviations summed out.

    Until they are factorised, each `factor` holds a precision and each `centre` a pull.
    """
    size, n_deviations = centre.shape[2], pair_centre.shape[2]
    for n in range(len(shared)):
        for k in range(centre.shape[1]):
            for d in range(size):
                total = 0.0
                for e in range(size):
                    factor[n, k, d, e] = precision[n, kinds[n, k], d, e]
                    total += factor[n, k, d, e] * mean[n, k, e]
                centre[n, k, d] = total
        for p in range(len(owner)):
            bend, its, joined = curvature[p], pair_centre[n, p], coupling[n, p]
            for q in range(n_deviations):
                its[q] = _pull_on(size + q, pull[p], bend, shared[n])
                for r in range(n_deviations):
                    pair_factor[n, p, q, r] = bend[size + q, size + r] + of_pairs[n, 0, q, r]
            write_factors(pair_factor[n, p], pair_factor[n, p], pair_root[n, p])
            write_centre(pair_root[n, p], its)
            for d in range(size):
                total = _pull_on(d, pull[p], bend, shared[n])
                for q in range(n_deviations):
                    along = 0.0
                    for r in range(q + 1):
                        along += pair_root[n, p, r, q] * bend[size + r, d]
                    joined[q, d] = along
                    total -= along * its[q]
                centre[n, owner[p], d] += total
                for e in range(d + 1):
                    total = bend[e, d]
                    for q in range(n_deviations):
                        total -= joined[q, e] * joined[q, d]
                    factor[n, owner[p], e, d] += total
        for k in range(centre.shape[1]):
            write_factors(factor[n, k], factor[n, k], root[n, k])
            write_centre(root[n, k], centre[n, k])


def shared_given(
    hierarchy: Hierarchy, parabolas: Parabolas, now: Unknowns, prior_sds: Floats
) -> Gaussian:
    """The population's own parameters, given everyone's unknowns."""
    (a, v, g), (pull, curvature) = hierarchy.parts, parabolas
    pull = pull[:, g].sum(axis=0) - np.tensordot(now.pairs, curvature[:, v, g], 2)
    pull -= np.tensordot(now.actors, hierarchy.by_actor(curvature[:, a, g], 0), 2)
    precision = curvature[:, g, g].sum(axis=0) + np.diag(prior_sds**-2)
    return Gaussian.of(np.tile(precision, (len(pull), 1, 1, 1)), pull[:, None])
