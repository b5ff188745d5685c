"""The directions in which all that is shared may step, as learned from earlier draws."""

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.mixing import CHAINS

ACCEPTED = 0.4  # the share of steps that their sizes are tuned toward
_PRINCIPAL = 3  # directions, besides one for each quantity


class Directions:
    """Among `size` quantities. Those that have moved slowly are taken most often."""

    def __init__(self, size: int, n_actors: int) -> None:
        unit = np.eye(size)
        self._along = np.vstack([unit, unit[:_PRINCIPAL]]) * 2 / np.sqrt(n_actors)
        self._odds, self._log_size = np.ones(len(self._along)), np.zeros(len(self._along))
        self._taken: Ints = np.zeros(CHAINS, np.int64)
        self._n_tried, self._surplus = np.zeros((2, len(self._along)))  # since they were aimed
        self.slowness = 0.0  # of the quantities, on average: 0 if three iterations forget a draw

    def __len__(self) -> int:
        return len(self._along)

    def step(self, rng: np.random.Generator) -> Floats:
        """`(n_chains, size)`"""
        self._taken = self._odds.cumsum().searchsorted(rng.random(CHAINS) * self._odds.sum())
        size = np.exp(self._log_size[self._taken]) * rng.standard_normal(CHAINS)
        return size[:, None] * self._along[self._taken]

    def tune(self, chance: Floats, rate: float) -> None:
        """By the `chance` with which each of the last steps was to be accepted.

        At a `rate` of 0 that is only noted, and changes the sizes when they are next aimed.
        """
        if rate:
            np.add.at(self._log_size, self._taken, min(1.5 * rate, 0.7) * (chance - ACCEPTED))
        else:
            np.add.at(self._n_tried, self._taken, 1.0)
            np.add.at(self._surplus, self._taken, chance - ACCEPTED)

    def aim(self, shared: Floats) -> None:
        """By some draws, `shared[draw, chain, quantity]`."""
        self._log_size += 2.5 * self._surplus / (self._n_tried + 10)
        self._n_tried[:] = self._surplus[:] = 0.0
        size, flat = shared.shape[2], np.concatenate(shared)
        sds = flat.std(axis=0) + 1e-9
        spans, axes = np.linalg.eigh(np.cov((flat / sds).T).reshape(size, size))
        axes = (axes * np.sign(axes[:1] + 1e-9)).T[-_PRINCIPAL:]
        self._along[size:] = axes * sds * np.sqrt(spans[-_PRINCIPAL:, None].clip(min=0))
        along = np.dstack([shared, shared / sds @ axes.T])
        moved = ((along[3:] - along[:-3]) ** 2).mean(axis=(0, 1)).clip(min=1e-18)
        slowness = (along.var(axis=(0, 1)) / moved).clip(0.5, 10) - 0.5
        self._odds, self.slowness = (slowness + 0.05) ** 2, float(slowness[:size].mean())
