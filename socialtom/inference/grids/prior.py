"""The prior of the observers that work on grids, in layers: population, actor and pair.

The population is a mixture of kinds of actor. A kind has one distribution of beta, one of theta,
and one from which the rho of each of its pairs is drawn. So what an actor does toward some partners
tells of the others, and vain actors may have other feelings than sincere ones.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.lanes import LANES, larger, load, pad, runs_of, store
from socialtom.arrays import Floats, Ints
from socialtom.inference.axes import Axis, Cells, rebinned
from socialtom.inference.likelihood import LOG2_BETA_GRID, Candidates

_TABLE_POINTS = 160
_TAIL = 6.0  # past the default grid, that falls as this power of the value
_BEYOND = 0.02  # the mass that every distribution spreads over the whole reach of its axis
_EXCEPTIONS = 0.03  # of an actor's pairs are like anyone's, and not like its others
# The sd of rho among an actor's partners, in units, and the share of actors expected to have each.
_SPREADS = {0.1: 0.25, 0.25: 0.3, 0.55: 0.25}
_AROUND_ZERO = {0.03: 0.15, 2.0: 0.05}  # the indifferent, and the extreme
_SINCERE = 0.4  # the share of actors expected to have a theta of 0, or nearly
_IMAGINED_PAIRS = 10.0  # drawn from the first prior, so that a small log learns little


class Family(NamedTuple):
    """Some distributions of one parameter, as tables of their distribution functions."""

    x: Floats  # (n_points,)
    cdf: Floats  # (n_points, n_distributions)
    weights: Floats  # (n_distributions,) how common each is expected to be

    @classmethod
    def of(cls, axis: Axis, x: Floats, cdf: Floats, weights: Floats) -> "Family":
        """Each distribution is cut to the span of `x`, or dropped if it mostly lies outside."""
        cdf = cdf - cdf[:1] * (not axis.atom)  # what lies below an atom falls on it
        cdf[0] = 0.0
        kept = cdf[-1] >= 0.1 * cdf[-1].max()
        inside, weights = cdf[:, kept] / cdf[-1, kept].clip(min=1e-300), (weights * cdf[-1])[kept]
        middles, usual = (x[1:] + x[:-1]) / 2, np.abs(axis.grid).max()
        density = np.maximum(np.abs(middles) / usual, 1) ** -_TAIL
        anywhere = np.r_[0, (density * np.diff(x)).cumsum()][:, None]
        anywhere /= anywhere[-1]
        cdf = inside + _BEYOND * (anywhere - inside)
        return cls(
            x, np.ascontiguousarray(cdf / cdf[-1]), (weights + 1e-300) / (weights + 1e-300).sum()
        )

    @classmethod
    def even(cls, axis: Axis) -> "Family":
        """Flat on the grid of `axis`. If that adapts, the choices can still insist on more."""
        ends = Cells.around(axis.grid).edges[[0, -1]]
        if axis.reach is None or np.allclose(axis.reach, ends):
            return cls(ends, np.array([[0.0], [1.0]]), np.ones(1))
        x = _table(axis)
        x = np.union1d(x, ends[ends > x[0]])
        return cls.of(axis, x, np.interp(x, ends, [0, 1])[:, None], np.ones(1))

    @classmethod
    def normal(cls, axis: Axis, means: Floats, sds: Floats, weights: Floats) -> "Family":
        x = _table(axis)
        return cls.of(axis, x, ndtr((x[:, None] - means) / sds), weights)

    @classmethod
    def on(cls, grid: Floats, mass: Floats) -> "Family":
        """The one distribution that has `mass` in the cells of a grid."""
        return cls(Cells.around(grid).edges, np.r_[0, mass.cumsum()][:, None], np.ones(1))

    def mixed(self, weights: Floats | None = None) -> "Family":
        weights = self.weights if weights is None else weights
        return Family(self.x, np.einsum("xk,k->x", self.cdf, weights)[:, None], np.ones(1))

    def masses(self, edges: Floats) -> Floats:
        """`(..., n_cells, n_distributions)` in the cells that have `edges`."""
        flat = np.require(edges.reshape(-1, edges.shape[-1]), float, ["C", "W"])
        out = runs_of(*flat.shape, self.cdf.shape[1])
        _write_each(flat, self.x, pad(self.cdf), out)
        return out.reshape(*edges.shape, out.shape[2])[..., :-1, : self.cdf.shape[1]]

    def on_grid(self, grid: Floats) -> Floats:
        """The mass of their mixture at each point of a grid, whose ends take what lies beyond."""
        mass = np.diff(self.mixed().cdf[:, 0])
        return rebinned(mass[None, None], self.x[None, None], Cells.around(grid).edges)[0]

    def smoothed(self, counts: Floats, unit: float) -> "Family":
        """One distribution, learned from the `counts` of pairs between the points of `x`.

        It is smoothed, less as the population grows, or it would end as a few spikes.
        """
        middles, widths = (self.x[1:] + self.x[:-1]) / 2, np.diff(self.x)
        bandwidth = 0.24 * max(counts.sum(), 1) ** -0.2 * np.maximum(np.abs(middles), unit)
        blur = widths * np.exp(-0.5 * ((middles[:, None] - middles) / bandwidth[:, None]) ** 2)
        mass = np.einsum("r,rs->s", counts / blur.sum(axis=1), blur)
        cdf = np.r_[0, mass.cumsum()][:, None] + _IMAGINED_PAIRS * self.mixed().cdf
        return Family(self.x, cdf / cdf[-1], np.ones(1))


class GridPrior(NamedTuple):
    """A prior without layers, as the mass at each point of grids that everyone shares."""

    rho: Floats
    theta: Floats
    beta: Floats  # at `LOG2_BETA_GRID`


@dataclass(frozen=True)
class PopulationPrior:
    """`kinds[i, j, k]` is the share of actors with beta's distribution i, theta's j and rho's k."""

    beta: Family
    theta: Family
    rho: Family
    kinds: Floats
    # For each actor that it was learned from, by number, the `kinds` that the others alone give.
    left_out: Mapping[int, Floats] = field(default_factory=dict)
    # If given, every actor's beta has this distribution whatever it chose; see `learn_common_beta`.
    common_beta: Family | None = None

    @classmethod
    def of(cls, beta: Family, theta: Family, rho: Family) -> "PopulationPrior":
        """The three are independent."""
        return cls(
            beta, theta, rho, np.einsum("i,j,k->ijk", *(f.weights for f in (beta, theta, rho)))
        )

    @classmethod
    def uniform(cls, candidates: Candidates) -> "PopulationPrior":
        return cls.of(*(Family.even(axis) for axis in candidates.axes))

    @classmethod
    def expected(cls, candidates: Candidates) -> "PopulationPrior":
        """Where learning starts, and what stands wherever the log cannot tell."""
        beta, theta, rho = candidates.axes
        return cls.of(_betas(beta), _thetas(theta), _rhos(rho))

    @classmethod
    def on(cls, candidates: Candidates, masses: GridPrior) -> "PopulationPrior":
        beta = (
            Family.even(candidates.axes[0])
            if candidates.beta
            else Family.on(LOG2_BETA_GRID, masses.beta)
        )
        theta, rho = candidates.theta.grid, candidates.rho.grid
        return cls.of(beta, Family.on(theta, masses.theta), Family.on(rho, masses.rho))

    def pooled(self) -> "PopulationPrior":
        """Without its layers: one kind of actor, with the same marginals."""
        families = zip((self.beta, self.theta, self.rho), [(1, 2), (0, 2), (0, 1)], strict=True)
        return self.of(*(family.mixed(self.kinds.sum(axis=axes)) for family, axes in families))

    def on_grids(self, rho: Floats, theta: Floats) -> GridPrior:
        pooled = self.pooled()
        beta = pooled.beta.on_grid(LOG2_BETA_GRID)
        return GridPrior(pooled.rho.on_grid(rho), pooled.theta.on_grid(theta), beta)

    def with_usual_rho(self, usual: Family) -> "PopulationPrior":
        """With one more kind, whose pairs are like anyone's. So are a few of any actor's."""
        cdf = np.hstack([self.rho.cdf + _EXCEPTIONS * (usual.cdf - self.rho.cdf), usual.cdf])
        rho = Family(self.rho.x, cdf, np.r_[0.7 * self.rho.weights, 0.3])
        return self.of(self.beta, self.theta, rho)

    def for_others(self) -> "PopulationPrior":
        """All that is needed for actors that it was not learned from."""
        return replace(self, left_out={})

    def kinds_for(self, actors: Ints) -> Floats:
        """`(n_actors, ...)` the shares of the kinds, as learned without each of these actors."""
        if not self.left_out:
            return np.broadcast_to(self.kinds, (len(actors), *self.kinds.shape))
        return np.array([self.left_out.get(actor, self.kinds) for actor in actors.tolist()])


def _table(axis: Axis) -> Floats:
    centre = np.array(np.clip(0.0, *axis.bounds))
    return axis.placed(centre, np.array(axis.unit / 6), _TABLE_POINTS).edges


def _rhos(axis: Axis) -> Family:
    rows = [(0.0, sd, share) for sd, share in _AROUND_ZERO.items()]
    for sd, share in _SPREADS.items():
        steps = 1.4 * sd * np.arange(-(1.5 // (1.4 * sd)), 1.5 // (1.4 * sd) + 1)
        usual = np.exp(-0.5 * (steps / 0.7) ** 2)
        rows += zip(np.sinh(steps), sd * np.cosh(steps), share * usual / usual.sum(), strict=True)
    means, sds, weights = np.array(rows).T
    centre = np.clip(0.0, *axis.bounds)
    x, (low, *_, high) = _table(axis), Cells.around(axis.grid).edges
    cdf = ndtr((x.clip(low, high)[:, None] - centre - axis.unit * means) / (axis.unit * sds))
    return Family.of(axis, x, cdf, weights)


def _thetas(axis: Axis) -> Family:
    """One that is 0 or nearly so, and a bump at each doubling of the unit."""
    if len(axis) == 1:
        return Family.even(axis)
    x, doublings = _table(axis), np.arange(-2.0, 7.0)
    with np.errstate(divide="ignore"):
        size = np.log2(x.clip(min=0) / axis.unit)
    sincere, bumps = (
        0.6 * (x >= 0) + 0.4 * ndtr((size + 4) / 1.5),
        ndtr((size[:, None] - doublings) / 0.5),
    )
    weights = np.exp(-0.5 * ((doublings - 1.5) / 2.2) ** 2)
    weights = np.r_[_SINCERE, (1 - _SINCERE) * weights / weights.sum()]
    return Family.of(axis, x, np.column_stack([sincere, bumps]), weights)


def _betas(axis: Axis) -> Family:
    if len(axis) == 1:
        return Family.even(axis)
    means = np.r_[LOG2_BETA_GRID[0] - 2, LOG2_BETA_GRID, LOG2_BETA_GRID[-1] + 2]
    usual = np.r_[0, np.ones(len(LOG2_BETA_GRID)), 0]
    return Family.normal(axis, means, 1.5 - usual, 0.1 + usual)


@subroutine
def write_masses(edges: Floats, x: Floats, cdf: Floats, out: Floats) -> None:
    """Write `out[cell, distribution]`, from a padded `cdf`. It has a spare last row to work in."""
    at, n_runs = 0, cdf.shape[1] // LANES
    for edge in range(len(edges)):
        while at < len(x) - 2 and x[at + 1] < edges[edge]:
            at += 1
        share = larger((edges[edge] - x[at]) / (x[at + 1] - x[at]), 0.0)
        share = share if share < 1.0 else 1.0
        for run in range(n_runs):
            below = load(cdf, (at, run))
            store(out, (edge, run), below + share * (load(cdf, (at + 1, run)) - below))
    for run in range((len(edges) - 1) * n_runs):
        store(out, run, larger(load(out, run + n_runs) - load(out, run), 1e-25))


@inner_kernel
def _write_each(edges: Floats, x: Floats, cdf: Floats, out: Floats) -> None:
    for row in range(len(edges)):
        write_masses(edges[row], x, cdf, out[row])
