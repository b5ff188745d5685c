"""A normal approximation of the posterior, which tells the chains where and how far to step.

Each cell's log likelihood is taken to be a parabola in its scores, with the curvature that the
slopes of its choices show (Berndt, Hall, Hall and Hausman, 1974). Given the population, an actor's
unknowns are then jointly normal. The chains correct for every error in this, so it decides only
how fast they mix. It leaves out what joins the pairs of a choice that pays several.
"""

from typing import NamedTuple, Protocol

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.decisions import Decisions
from socialtom.inference.general.gaussian import Gaussian
from socialtom.inference.general.hierarchy import Hierarchy, PopulationMoments, Unknowns
from socialtom.theory.priors import Finite

_NUDGE, _NUDGE_ON_GRID = 1e-4, 0.2
_STEEPEST = 30.0  # a choice's slope counts for no more in the curvature, or one slip would rule it


class ChoiceLikelihood(Protocol):
    """What the chains need of a likelihood. See `ChoiceProbabilities`."""

    made: Decisions
    cell: Ints
    share_cell: Ints

    @property
    def work(self) -> float: ...

    def log_likelihood(self, minds: Floats) -> Floats: ...


def slopes(
    hierarchy: Hierarchy, chances: ChoiceLikelihood, scores: Floats
) -> tuple[Floats, Floats]:
    """Each cell's slope `(n_cells, P)` and curvature `(n_cells, P, P)`, at `scores[n, P, cell]`.

    Both are means over the `n`.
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
        return np.bincount(cell, values.mean(axis=0), n_cells)

    gentle = each / np.maximum(np.abs(each).max(axis=0) / _STEEPEST, 1) ** 0.5
    curvature = np.array([[by_cell(one * other) for one in gentle] for other in gentle])
    return np.array([by_cell(one) for one in each]).T, curvature.transpose(2, 0, 1)


class Parabolas(NamedTuple):
    """Each pair's log likelihood as `pull @ y - y @ curvature @ y / 2`, where y are its slots."""

    pull: Floats  # (n_pairs, n_slots)
    curvature: Floats  # (n_pairs, n_slots, n_slots)

    @classmethod
    def around(cls, hierarchy: Hierarchy, chances: ChoiceLikelihood, scores: Floats) -> "Parabolas":
        slope, curvature = slopes(hierarchy, chances, scores)
        pull = slope + np.einsum("cpq,qc->cp", curvature, scores.mean(axis=0))
        of, weights = hierarchy.parameter, hierarchy.weights
        curvature = curvature[:, of][:, :, of] * weights[:, :, None] * weights[:, None]
        return cls(hierarchy.by_pair(pull[:, of] * weights, 0), hierarchy.by_pair(curvature, 0))


class Conditional:
    """The actors' and pairs' unknowns given the rest, as a map from standard normal noise."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        parabolas: Parabolas,
        population: PopulationMoments,
        shared: Floats,
    ) -> None:
        a, v, g = hierarchy.parts
        self._hierarchy, self._shared, self._spread = hierarchy, shared, population.spread[:, None]
        self._mean = hierarchy.traits @ population.means.mT
        self._precision = np.linalg.inv(population.covariance)
        self._log_scale = np.linalg.slogdet(self._precision)[1] / 2 * len(hierarchy.first_pair)
        self._log_scale -= np.log(population.spread).sum(axis=1) * len(hierarchy.owner)
        curvature = parabolas.curvature
        pull = parabolas.pull - np.einsum("pmg,ng->npm", curvature[:, :, g], shared)
        of_actor = hierarchy.by_actor(curvature[:, a, a], 0) + self._precision[:, None]
        actor_pull = hierarchy.by_actor(pull[..., a], 1) + self._mean @ self._precision
        own = np.eye(hierarchy.sizes[1]) / self._spread[..., None] ** 2
        self._pairs = Gaussian.of(curvature[:, v, v] + own, pull[..., v])
        self._coupling = np.einsum("npqr,pqd->nprd", self._pairs.root, curvature[:, v, a])
        if hierarchy.sizes[1]:
            coupling = self._coupling
            of_actor = of_actor - hierarchy.by_actor(
                np.einsum("npqd,npqe->npde", coupling, coupling), 1
            )
            actor_pull -= hierarchy.by_actor(
                np.einsum("npqd,npq->npd", coupling, self._pairs.centre), 1
            )
        self._actors = Gaussian.of(of_actor, actor_pull)

    def unknowns(self, of_actors: Floats, of_pairs: Floats) -> Unknowns:
        actors = self._actors.at(of_actors)
        return Unknowns(actors, self._pairs.at(of_pairs - self._push(actors)), self._shared)

    def noise(self, unknowns: Unknowns) -> tuple[Floats, Floats]:
        """The way back from `unknowns`."""
        of_pairs = self._pairs.noise(unknowns.pairs) + self._push(unknowns.actors)
        return self._actors.noise(unknowns.actors), of_pairs

    def log_prior(self, unknowns: Unknowns) -> tuple[Floats, Floats]:
        """Of each actor's effects and of each pair's deviations, less what `log_scale` holds."""
        offset = unknowns.actors - self._mean
        of_actors = np.einsum("nad,nad->na", offset @ self._precision, offset)
        return -of_actors / 2, -((unknowns.pairs / self._spread) ** 2).sum(axis=2) / 2

    @property
    def log_scale(self) -> Floats:
        """`(n,)` the log of the prior's normalising factor, times the Jacobian of the map."""
        return self._log_scale + self._actors.log_volume + self._pairs.log_volume

    def _push(self, actors: Floats) -> Floats:
        return np.einsum("npqd,npd->npq", self._coupling, actors[:, self._hierarchy.owner])
