"""Where each actor or pair may step next, as learned from its own earlier draws.

One who chooses almost without noise has a posterior with walls, plateaus and thin ridges, which no
single ellipse fits. So each has a mixture of Student t's, and takes one of three steps at random:

- a fresh draw from the mixture, which can cross the whole posterior;
- a random walk in the shape of one component, which gets out of places that the mixture missed;
- a step in one effect alone that leaves its prior unchanged, which crosses a plateau.
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom._kernels.lanes import LANES, add_product, load, runs_of, spread, store, total
from socialtom._kernels.more_lanes import square_root
from socialtom.arrays import Floats, Ints
from socialtom.inference.general.gaussian import Prior, factorise, inverse

TAILS = 8  # degrees of freedom; an even number. With normal tails, a chain would stick in one.
_FRESH, _WALK = 0.55, 0.2  # the chances of those two steps
_FAR = 0.4  # the share of the third that is long, whatever size suits the posterior's bulk
_ACCEPTED = 0.35  # the share that the sizes of steps are tuned toward
_FIXED = 0.08, 0.1  # the weights of the prior's component, and of one that spans all the draws
_FLATTER = 0.4  # the power of a component's share of the draws, in its weight
_MOST_COMPONENTS, _DRAWS_EACH = LANES, 12  # besides those two; draws for each of its dimensions
_PULL, _ROUNDS = 0.002, 5  # of a component toward the shape of all the draws; of EM


class Mixtures(NamedTuple):
    """A draw is `centre + root @ t`, for a standard t.

    Each array is `[unit, ..., component]`, padded with components of no weight.
    """

    weight: Floats
    height: Floats  # the weight, over the volume
    centre: Floats
    root: Floats  # upper triangular
    factor: Floats  # its inverse

    @classmethod
    def of(cls, weight: Floats, centre: Floats, covariance: Floats) -> "Mixtures":
        """From arrays that are `[unit, component, ...]`."""
        root, factor = factorise(inverse(covariance))
        height = weight * np.einsum("kmdd->kmd", factor).prod(axis=2)
        return cls(*map(_in_lanes, (weight, height, centre, root, factor)))

    @classmethod
    def standard(cls, n_units: int, size: int) -> "Mixtures":
        unit = np.tile(np.eye(size), (n_units, 1, 1, 1))
        return cls.of(np.ones((n_units, 1)), np.zeros((n_units, 1, size)), unit)

    @classmethod
    def fitted(cls, draws: Floats, of_prior: Floats, rng: np.random.Generator) -> "Mixtures":
        """To `draws[draw, unit, dimension]`, with a little of the prior, from such draws of it."""
        draws, (n, n_units, size) = np.ascontiguousarray(draws.swapaxes(0, 1)), draws.shape
        prior, (mean, whole) = _moments(of_prior.swapaxes(0, 1)), _moments(draws)
        trust = n / (n + 4 * size * size)
        whole = trust * whole + (1 - trust) * np.eye(size)
        many = int(np.clip(n // (_DRAWS_EACH * size * size), 1, _MOST_COMPONENTS))
        centre = draws[:, rng.permutation(n)[:many]]
        weight, covariance = np.full((n_units, many), 1 / many), whole.repeat(many, axis=1) / 2
        for _ in range(_ROUNDS * (many - 1).bit_length() + 1):
            now = cls.of(weight, centre, covariance)
            sums = [runs_of(*each.shape, make=np.zeros) for each in (now[0], *now[2:4])]
            _share_out(draws, now.height, now.centre, now.factor, *sums)
            count, first, second = (np.moveaxis(each[..., :many], -1, 1) for each in sums)
            few, count = 2.0 * size, count + 1e-9
            shift = first / count[..., None]
            second -= first[..., None] * shift[:, :, None]
            covariance = (second + few * _PULL * whole) / (count + few * _PULL)[..., None, None]
            covariance += (few / (count + few))[..., None, None] ** 2 * whole
            weight, centre = (count + 1) / (count + 1).sum(axis=1, keepdims=True), centre + shift
        # A chain that enters a rare corner stays until it could have been proposed there.
        weight = weight**_FLATTER / (weight**_FLATTER).sum(axis=1, keepdims=True)
        return cls.of(
            np.hstack([np.tile(_FIXED, (n_units, 1)), (1 - sum(_FIXED)) * weight]),
            np.hstack([prior[0], mean, centre]),
            np.hstack([prior[1], 1.5 * whole, covariance * (TAILS - 1) / TAILS]),
        )


class Proposals:
    """For some units, each of whose noise has `size` dimensions."""

    def __init__(self, n_units: int, size: int) -> None:
        self.mixtures = Mixtures.standard(n_units, size)
        self._sizes = np.full((n_units, size + 2), 0.5)  # of a step in each effect, and of a walk
        self._taken = np.empty((0, 0), np.int64)

    def only(self, units: np.ndarray) -> "Proposals":
        some = copy(self)
        some.mixtures = Mixtures._make(each[units] for each in self.mixtures)
        some._sizes = self._sizes[units]
        return some

    def propose(
        self, rng: np.random.Generator, noise: Floats, at: Floats, prior: Prior, factor: Floats
    ) -> tuple[Floats, Floats]:
        """New `noise[chain, unit]`, and the log of its Hastings ratio.

        The units' effects are `at`, and a change in those changes the noise by `factor` times it.
        """
        normal, even = rng.standard_normal(noise.shape), rng.random((3 + TAILS // 2, *at.shape[:2]))
        proposal, gain = np.empty(noise.shape), np.empty(at.shape[:2])
        self._taken = np.empty(gain.shape, np.int64)
        state = noise, at - prior.mean, prior.precision, prior.kinds, factor
        _propose(*self.mixtures, self._sizes, *state, normal, even, proposal, gain, self._taken)
        return proposal, gain

    def tune(self, chance: Floats, rate: float | Floats) -> None:
        """By the `chance` with which each of the last proposals was to be accepted."""
        units, change = np.arange(len(self._sizes)), np.exp(rate * (chance - _ACCEPTED))
        for taken, each in zip(self._taken, change, strict=True):
            self._sizes[units, taken] *= each
        self._sizes.clip(1e-4, 3.0, out=self._sizes)


def _moments(draws: Floats) -> tuple[Floats, Floats]:
    """Of `draws[unit, draw]`, each with an axis for one component."""
    mean = draws.mean(axis=1, keepdims=True)
    return mean, ((draws - mean).mT @ (draws - mean))[:, None] / draws.shape[1]


def _in_lanes(values: Floats) -> Floats:
    moved = np.moveaxis(values, 1, -1)
    out = runs_of(*moved.shape, make=np.zeros)
    out[..., : moved.shape[-1]] = moved
    return out


@subroutine
def _heights(x: Floats, height: Floats, centre: Floats, factor: Floats, k: int, run: int) -> Any:
    """What each of a run of unit k's components adds to the density at x, up to a constant."""
    distance = spread(float(TAILS))
    for d in range(len(x)):
        along = spread(0.0)
        for e in range(d, len(x)):
            offset = x[e] - load(centre, (k, e, run))
            along = add_product(along, load(factor, (k, d, e, run)), offset)
        distance = add_product(distance, along, along)
    near, each = float(TAILS) / distance, load(height, (k, run))
    for _ in range((TAILS + len(x)) // 2):
        each *= near
    return each * square_root(near) if len(x) % 2 else each


@subroutine
def _density(x: Floats, height: Floats, centre: Floats, factor: Floats, k: int) -> float:
    each = spread(1e-300)
    for run in range(height.shape[1] // LANES):
        each += _heights(x, height, centre, factor, k, run)
    return total(each)


@inner_kernel
def _share_out(
    draws: Floats,
    height: Floats,
    centre: Floats,
    factor: Floats,
    count: Floats,
    first: Floats,
    second: Floats,
) -> None:
    """Add up each component's share of the draws, and their moments around its centre."""
    for k in range(draws.shape[0]):
        for n in range(draws.shape[1]):
            x = draws[k, n]
            each = _heights(x, height, centre, factor, k, 0)
            share = each * (1 / (total(each) + 1e-300))
            store(count, (k, 0), load(count, (k, 0)) + share)
            for d in range(len(x)):
                along = share * (x[d] - load(centre, (k, d, 0)))
                store(first, (k, d, 0), load(first, (k, d, 0)) + along)
                for e in range(d + 1):
                    offset = x[e] - load(centre, (k, e, 0))
                    moment = add_product(load(second, (k, d, e, 0)), along, offset)
                    store(second, (k, d, e, 0), moment)
        for d in range(draws.shape[2]):
            for e in range(d):
                store(second, (k, e, d, 0), load(second, (k, d, e, 0)))


@inner_kernel
def _propose(
    weight: Floats,
    height: Floats,
    centre: Floats,
    root: Floats,
    factor: Floats,
    sizes: Floats,
    now: Floats,
    offsets: Floats,
    precision: Floats,
    kinds: Ints,
    to_noise: Floats,
    normal: Floats,
    even: Floats,
    proposal: Floats,
    gain: Floats,
    taken: Ints,
) -> None:
    """`taken` is the step's column of `sizes`. The last is for steps that are not tuned."""
    size = now.shape[2]
    for k in range(now.shape[1]):
        for n in range(now.shape[0]):
            x, to, which = now[n, k], proposal[n, k], even[0, n, k]
            jitter = 0.4 + 1.2 * even[2, n, k]
            if which >= _FRESH + _WALK:
                d = taken[n, k] = int(even[1, n, k] * size)
                row, step = precision[n, kinds[n, k], d], min(jitter * sizes[k, d], 1.0)
                if even[3, n, k] < _FAR:
                    step, taken[n, k] = 0.2 + 0.8 * even[2, n, k], size + 1
                before = 0.0  # how far the effect is from its mean given the others, in sds
                for e in range(size):
                    before += row[e] * offsets[n, k, e] / np.sqrt(row[d])
                after = np.sqrt(1 - step**2) * before + step * normal[n, k, 0]
                for e in range(size):
                    to[e] = x[e] + to_noise[n, k, e, d] * (after - before) / np.sqrt(row[d])
                gain[n, k] = (after**2 - before**2) / 2
                continue
            m, left, fresh = 0, even[1, n, k] - weight[k, 0], which < _FRESH
            while left >= 0 and m + 1 < weight.shape[1] and weight[k, m + 1]:
                m += 1
                left -= weight[k, m]
            reach, gain[n, k], taken[n, k] = jitter * sizes[k, size], 0.0, size + fresh
            if fresh:
                reach = 1.0  # a product of even numbers, whose log is a gamma's draw
                for j in range(TAILS // 2):
                    reach *= 1 - even[3 + j, n, k]
                reach = np.sqrt(-TAILS / 2 / np.log(reach))
            for d in range(size):
                to[d] = centre[k, d, m] if fresh else x[d]
                for e in range(d, size):
                    to[d] += reach * root[k, d, e, m] * normal[n, k, e]
            if fresh:
                before = _density(x, height, centre, factor, k)
                gain[n, k] = np.log(before / _density(to, height, centre, factor, k))
