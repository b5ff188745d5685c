"""The exact posterior of a few parameters, when nothing but they are shared between actors.

Everyone has a grid of their own for each parameter that is theirs, in even steps of its prior's
quantile. Grids close in on the posterior until it spans them. Given the population's parameters
actors are independent, and given an actor's so are its pairs, which makes the sum linear in both.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from socialtom.arrays import Floats, Ints
from socialtom.inference.general.approximation import ChoiceLikelihood
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws, Unknowns
from socialtom.inference.general.population import Hyperprior
from socialtom.theory.choice import log_total, normalise
from socialtom.theory.priors import Finite

DRAWS = 4000
MAX_WORK = 1.5e8  # grid points times options
_MAX_CELLS = 10_000_000  # grid points times pairs
_FEWEST_POINTS, _MOST_POINTS, _MOST_PASSES = 19, 61, 6
_TAIL = 1e-4  # of a posterior may lie beyond each end of its grid
_AT_ONCE = 200_000  # options


def on_grid(hierarchy: Hierarchy, chances: ChoiceLikelihood) -> ScoreDraws | None:
    """Draws whose marginals are exact. None if the grid would be large, or would not resolve it."""
    n_pairs, n_options = len(hierarchy.owner), len(chances.made.own)
    if hierarchy.turn.any():  # an actor's pairs are not independent
        return None
    if hierarchy.learned or hierarchy.varying or n_pairs * DRAWS > _MAX_CELLS:
        return None
    # Slots go from the population's to the pair's, which is the order of the table's axes.
    effects, deviations, shared = (hierarchy.parameter[part].tolist() for part in hierarchy.parts)
    order = shared + effects + deviations
    priors = [hierarchy.parameters[p].prior for p in order]
    listed = [len(prior.values) if isinstance(prior, Finite) else 0 for prior in priors]
    room = min(MAX_WORK / n_options, _MAX_CELLS / n_pairs) / np.prod([n for n in listed if n])
    points = min(int(room ** (1 / max(listed.count(0), 1))), _MOST_POINTS)
    if points < (_FEWEST_POINTS if 0 in listed else 1):
        return None
    owners = [np.zeros(n_pairs, np.int64)] * len(shared) + [hierarchy.owner] * len(effects)
    owners += [np.arange(n_pairs)] * len(deviations)
    edges = [
        np.tile(
            np.r_[0, prior.probabilities.cumsum()]
            if isinstance(prior, Finite)
            else np.linspace(0, 1, points + 1),
            (of[-1] + 1, 1),
        )
        for prior, of in zip(priors, owners, strict=True)
    ]
    sizes = len(shared), len(effects), len(deviations)
    for _ in range(_MOST_PASSES):
        table = _GridPosterior(
            hierarchy, _log_likelihood(hierarchy, chances, order, edges, owners), edges, sizes
        )
        marginals = table.marginals()
        closer = [
            e if n else _closer(e, m) for e, m, n in zip(edges, marginals, listed, strict=True)
        ]
        if all((new == old).all() for new, old in zip(closer, edges, strict=True)):
            return table.draws(marginals) if table.resolved(listed.count(0)) else None
        edges = closer
    return None


def _log_likelihood(
    hierarchy: Hierarchy,
    chances: ChoiceLikelihood,
    order: list[int],
    edges: list[Floats],
    owners: list[Ints],
) -> Floats:
    """`(n_pairs, *shape of the grid)`. Here a cell is a pair."""
    shape, n_pairs = [each.shape[1] - 1 for each in edges], len(hierarchy.owner)
    values = [
        hierarchy.parameters[p].prior.at_scores(ndtri((each[:, 1:] + each[:, :-1]) / 2))[of].T
        for p, each, of in zip(order, edges, owners, strict=True)
    ]
    by_pair = np.argsort(chances.cell, kind="stable")
    met, first = np.unique(chances.cell[by_pair], return_index=True)
    table = np.zeros((int(np.prod(shape)), n_pairs))
    for rows in np.array_split(
        np.arange(len(table)), len(table) * len(chances.made.own) // _AT_ONCE + 1
    ):
        minds = np.empty((len(rows), len(order), n_pairs))
        for p, each, point in zip(order, values, np.unravel_index(rows, shape), strict=True):
            minds[:, p] = each[point]
        table[rows[:, None], met] = np.add.reduceat(
            chances.log_likelihood(minds)[:, by_pair], first, axis=1
        )
    return table.T.reshape(n_pairs, *shape).clip(min=-1e100)


def _closer(edges: Floats, marginal: Floats) -> Floats:
    """Each grid again, if its posterior fills under half of it, or reaches an end that can move."""
    n, below = marginal.shape[1], marginal.cumsum(axis=1)
    first, last = (below < _TAIL).sum(axis=1), (below < 1 - _TAIL).sum(axis=1)
    cut = [
        (marginal[:, 0] > 10 * _TAIL) & (edges[:, 0] > 0),
        (marginal[:, -1] > 10 * _TAIL) & (edges[:, -1] < 1),
    ]
    step = edges[:, 1] - edges[:, 0]
    low = edges[:, 0] + step * np.where(cut[0], -n // 2, first - 1)
    high = edges[:, 0] + step * np.where(cut[1], n + n // 2, last + 2)
    moved = cut[0] | cut[1] | (last - first + 3 < n / 2)
    return np.where(
        moved[:, None], np.linspace(low.clip(min=0), high.clip(max=1), n + 1, axis=1), edges
    )


class _GridPosterior:
    """The posterior of the population's point, and of each actor's and pair's given those above."""

    def __init__(
        self, hierarchy: Hierarchy, table: Floats, edges: list[Floats], sizes: Sequence[int]
    ) -> None:
        self._owner, self._edges, self._hierarchy = hierarchy.owner, edges, hierarchy
        bounds = np.cumsum([0, *sizes])
        self._axes = [range(first, last) for first, last in itertools.pairwise(bounds)]
        self._shapes = [[table.shape[1 + k] for k in axes] for axes in self._axes]
        shared, actor, pair = (self._log_prior(axes) for axes in self._axes)
        table = table.reshape(len(table), shared.shape[1], actor.shape[1], -1) + pair[:, None, None]
        of_actors = hierarchy.by_actor(log_total(table)[..., 0], 0) + actor[:, None]
        of_all = log_total(of_actors)[..., 0].sum(axis=0) + shared[0]
        self._shared, self._actors, self._pairs = (
            np.exp(normalise(each)) for each in (of_all, of_actors, table)
        )

    def _log_prior(self, axes: range) -> Floats:
        logs = np.zeros((1, 1))
        for k in axes:
            logs = logs[:, :, None] + np.log(np.diff(self._edges[k]))[:, None]
            logs = logs.reshape(len(logs), -1)
        return logs

    def _joint(self) -> tuple[Floats, Floats]:
        actors = self._shared[:, None] * self._actors
        return actors, actors[self._owner, :, :, None] * self._pairs

    def marginals(self) -> list[Floats]:
        """For each axis, `(n_owners, n_points)`."""
        actors, pairs = self._joint()
        levels = self._shared[None], actors.sum(axis=1), pairs.sum(axis=(1, 2))
        return [
            np.einsum(level.reshape(len(level), *shape), range(len(shape) + 1), [0, k + 1])
            for level, shape in zip(levels, self._shapes, strict=True)
            for k in range(len(shape))
        ]

    def resolved(self, n_continuous: int) -> bool:
        """Whether every pair's posterior is spread over many points, and so is no thin ridge."""
        return bool(((self._joint()[1] ** 2).sum(axis=(1, 2, 3)) < 1.01 / 3**n_continuous).all())

    def draws(self, marginals: list[Floats]) -> ScoreDraws:
        """Points are drawn level by level. Each then becomes the exact quantile of its rank."""
        rng = np.random.default_rng(0)

        def pick(chances: Floats, *given: Ints) -> Ints:
            cumulative = chances.cumsum(axis=-1).reshape(-1, chances.shape[-1])
            row = np.ravel_multi_index(np.broadcast_arrays(*given), chances.shape[:-1])
            stacked = (cumulative + np.arange(len(cumulative))[:, None]).ravel()
            found = stacked.searchsorted(row + rng.random(row.shape)) - row * chances.shape[-1]
            return found.clip(0, chances.shape[-1] - 1)

        shared = pick(self._shared[None], np.zeros((DRAWS, 1), np.int64))
        actors = pick(self._actors, np.arange(len(self._actors)), shared)
        pairs = pick(self._pairs, np.arange(len(self._pairs)), shared, actors[:, self._owner])
        levels, scores = (np.arange(DRAWS) + 0.5) / DRAWS, []
        for picked, axes, shape in zip(
            (shared, actors, pairs), self._axes, self._shapes, strict=True
        ):
            scores.append(np.empty((*picked.shape, len(axes)), np.float32))
            for slot, (k, point) in enumerate(
                zip(axes, np.unravel_index(picked, shape) if shape else (), strict=True)
            ):
                ranks = (point + rng.random(point.shape)).argsort(axis=0).argsort(axis=0)
                for owner, (mass, edges) in enumerate(
                    zip(marginals[k], self._edges[k], strict=True)
                ):
                    exact = np.interp(levels, np.r_[0, mass.cumsum()], edges)
                    scores[-1][:, owner, slot] = ndtri(exact)[ranks[:, owner]]
        population = Hyperprior(self._hierarchy).start(DRAWS).population
        return ScoreDraws(Unknowns._make([scores[1], scores[2], scores[0][:, 0]]), population)
