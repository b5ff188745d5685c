"""The points at which a parameter is weighed, and the cells that they stand for.

A grid that the user gives is used as it is. A default one is laid again for each posterior that it
does not resolve, at `centre + scale * sinh(u)` for even steps of u. Such points are dense where the
posterior lies and still span the whole range, so their number never has to grow.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel
from socialtom.arrays import Bools, Floats, Ints

INTERVAL, Z_90 = (0.05, 0.95), 1.6448536269514722  # and its half width in standard deviations
RESOLVED = 0.6  # a posterior's least sd, in cells. The sum over cells is then within 0.2%.
_SCALE = 1.5  # of a new grid, in standard deviations
_FINER = 0.75  # a grid is laid again only if its cells would shrink to this share
_MOST_SHOWN, _MOST_SHOWN_CELLS = 401, 20_000_000


class Cells(NamedTuple):
    """Any number of grids, along the last axis. Each point stands for the cell around it."""

    points: Floats  # (..., n)
    edges: Floats  # (..., n + 1)

    @classmethod
    def around(cls, points: Floats) -> "Cells":
        """Cells that meet halfway between the points of one grid."""
        if len(points) == 1:
            return cls(points, points + np.array([-0.5, 0.5]) * max(abs(points[0]), 1))
        middles = (points[1:] + points[:-1]) / 2
        return cls(points, np.r_[2 * points[0] - middles[0], middles, 2 * points[-1] - middles[-1]])

    def repeated(self, *shape: int) -> "Cells":
        return Cells(*(np.tile(part, (*shape, 1)) for part in self))

    def rows(self, which: Ints | tuple[Ints, Ints]) -> "Cells":
        return Cells(self.points[which], self.edges[which])

    def put(self, rows: Bools, others: "Cells") -> None:
        self.points[rows], self.edges[rows] = others


class Moments(NamedTuple):
    """Where some posteriors lie, as far as their grids can tell."""

    mean: Floats
    sd: Floats  # with each point's mass spread over its cell, and so never 0
    coarse: Bools  # whether its grid fails to resolve it, where a new one would do better


@dataclass(frozen=True)
class Axis:
    """How one parameter is weighed."""

    grid: Floats  # as given, or the even default on which results are shown
    reach: tuple[float, float] | None = None  # how far its points may move; None if they may not
    unit: float = 1.0  # the size of a usual value
    n_warped: int = 0  # if not 0, the first points are this many over the reach, dense near 0
    atom: bool = False  # whether the first point is always 0, and stands for exactly 0
    finest: float = 0.5  # the sd, in units, of a posterior at 0 that those first points suit

    @property
    def adapts(self) -> bool:
        return self.reach is not None

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the values that are reported."""
        low, high = self.reach if self.reach and self.n_warped else self.grid[[0, -1]]
        return float(low), float(high)

    def __len__(self) -> int:
        return self.n_warped or len(self.grid)

    def fixed(self, points: Floats | None = None) -> "Axis":
        """The same, held to its `grid` or to some other `points`."""
        return Axis(self.grid if points is None else points, unit=self.unit)

    def first(self) -> Cells:
        if self.n_warped:
            return self.placed(np.zeros(()), np.array(self.finest * self.unit))
        return Cells.around(self.grid)

    def placed(self, mean: Floats, sd: Floats, n: int | None = None) -> Cells:
        """Grids of `n` points that resolve posteriors with these moments."""
        low, high = self._ends
        centre, (scale, first, last) = mean[..., None], self._warp(mean[..., None], sd[..., None])
        steps = np.linspace(0, 1, 2 * ((n or len(self)) - self.atom) + 1)
        both = (centre + scale * np.sinh(first + (last - first) * steps)).clip(low, high)
        both[..., 0], both[..., -1] = low, high
        points, edges = both[..., 1::2], both[..., ::2]
        if self.atom:
            points = np.insert(points, 0, 0.0, axis=-1)
            edges = np.insert(edges, 0, -1e-9 * self.unit, axis=-1)
        return Cells(np.ascontiguousarray(points), np.ascontiguousarray(edges))

    @property
    def _ends(self) -> tuple[float, float]:
        low, high = self.reach or Cells.around(self.grid).edges[[0, -1]]
        return low, high

    def _warp(self, mean: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
        """The scale of a new grid, and the u at each of its ends."""
        (low, high), scale = self._ends, _SCALE * sd
        return scale, np.arcsinh((low - mean) / scale), np.arcsinh((high - mean) / scale)

    def locate(self, mass: Floats, cells: Cells) -> Moments:
        """The moments of posteriors that sum to 1, leaving out any atom."""
        skip = int(self.atom)
        mass, points = mass[..., skip:] + 1e-300, cells.points[..., skip:]
        total, widths = mass.sum(axis=-1, keepdims=True), np.diff(cells.edges[..., skip:])
        mass /= total
        mean, sd = moments(mass, points)
        width, blurred = _dot(mass, widths), np.sqrt(sd**2 + _dot(mass, widths**2) / 12)
        coarse = (sd < RESOLVED * width) & (total[..., 0] > 0.02) & self.adapts
        # One that is piled against an end looks coarse on any grid, however often that is laid.
        scale, first, last = self._warp(mean[coarse], blurred[coarse])
        coarse[coarse] = scale * (last - first) / (len(self) - skip) < _FINER * width[coarse]
        return Moments(mean, blurred, coarse)

    def shown(self, low: Floats, high: Floats, sd: Floats) -> Floats:
        """`grid`, made wide enough for all these intervals and fine enough for most."""
        if not self.adapts or not len(sd):
            return self.grid
        first, last, step = self.grid[0], self.grid[-1], self.grid[1] - self.grid[0]
        below, above = (max(gap / step - 1e-6, 0) for gap in (first - low.min(), high.max() - last))
        n_steps = len(self.grid) - 1 + int(np.ceil(below) + np.ceil(above))
        first, last = first - np.ceil(below) * step, last + np.ceil(above) * step
        most, narrow = min(_MOST_SHOWN, _MOST_SHOWN_CELLS // len(sd)), np.quantile(sd, 0.25)
        while RESOLVED * (last - first) / n_steps > narrow and 2 * n_steps < most:
            n_steps *= 2
        return np.linspace(first, last, min(n_steps + 1, max(most, len(self.grid))))


def moments(mass: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation along the last axis."""
    mean = _dot(mass, points)
    return mean, np.sqrt(_dot(mass, (points - mean[..., None]) ** 2))


def _dot(one: Floats, other: Floats) -> Floats:
    return np.einsum("...i,...i->...", one, other)


def quantile(mass: Floats, edges: Floats, level: float) -> Floats:
    """Of each row. A point's mass is spread over its cell, so intervals cover what lies between."""
    cumulative, rows = mass.cumsum(axis=1), np.arange(len(mass))
    edges = np.broadcast_to(edges, (len(mass), mass.shape[1] + 1))
    # Where the mass reaches `level` exactly, rounding must not carry the end across empty cells.
    cell = (cumulative < level - 1e-12).sum(axis=1)
    beyond = (cumulative[rows, cell] - level).clip(min=0) / mass[rows, cell]
    return edges[rows, cell + 1] - beyond * (edges[rows, cell + 1] - edges[rows, cell])


def above_zero(mass: Floats, edges: Floats) -> Floats:
    """The probability of a positive value. A cell around 0 is shared between the sides."""
    return (mass * (edges[..., 1:] / np.diff(edges)).clip(0, 1)).sum(axis=-1).clip(0, 1)


def rebinned(mass: Floats, edges: Floats, onto: Floats) -> Floats:
    """`mass[row, grid, cell]`, summed over each row's grids, in the cells whose edges are `onto`.

    `onto` is one grid, or one for each row. Its end cells take all that lies beyond them.
    """
    targets = np.array(np.atleast_2d(onto), order="C")
    out = np.zeros((len(mass), targets.shape[1] - 1))
    _rebin(np.require(mass, float, ["C", "W"]), np.require(edges, float, ["C", "W"]), targets, out)
    return out


@inner_kernel
def _rebin(mass: Floats, edges: Floats, onto: Floats, out: Floats) -> None:
    n_rows, n_grids, n_cells = mass.shape
    last = onto.shape[1] - 2
    for row in range(n_rows):
        target = onto[min(row, len(onto) - 1)]
        for grid in range(n_grids):
            at = 0
            for cell in range(n_cells):
                left = mass[row, grid, cell]
                if left == 0.0:
                    continue
                start, stop = edges[row, grid, cell], edges[row, grid, cell + 1]
                while at < last and target[at + 1] < stop:
                    if target[at + 1] > start:
                        part = left * (target[at + 1] - start) / (stop - start)
                        out[row, at] += part
                        left, start = left - part, target[at + 1]
                    at += 1
                out[row, at] += left


def with_mean(mass: Floats, grid: Floats, mean: Floats) -> Floats:
    """Posteriors on an even grid, moved by the part of a cell that rebinning cost their means."""
    missing = ((mean - (mass * grid).sum(axis=1)) / (grid[1] - grid[0]))[:, None]
    movable = np.where(missing > 0, mass[:, :-1], mass[:, 1:])
    flow = movable * (missing / movable.sum(axis=1, keepdims=True).clip(min=1e-300)).clip(-1, 1)
    return (mass - np.diff(flow, prepend=0, append=0, axis=1)).clip(min=0)
