"""Where the chains are, and how a step that has been proposed is taken or not."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.general.hierarchy import Unknowns
from socialtom.inference.general.population import Hyperparameters


@dataclass
class ChainState:
    """Every array has a first axis of chains."""

    rng: np.random.Generator
    hyper: Hyperparameters
    unknowns: Unknowns
    fit: Floats  # the log likelihood of each of the `Parts`

    def decide(self, log_ratio: Floats) -> tuple[Bools, Floats]:
        """Which steps are taken, and with what chance."""
        chance = np.exp(np.minimum(np.fmax(log_ratio, -np.inf), 0))  # NaN is never taken
        return self.rng.random(chance.shape) < chance, chance

    def take(self, gain: Floats, hyper: Hyperparameters, to: Unknowns, fit: Floats) -> Floats:
        """Decide on a step of each whole chain. Gives its chance."""
        taken, chance = self.decide(gain)
        self.hyper = _where(taken, hyper, self.hyper)
        self.unknowns = _where(taken, to, self.unknowns)
        self.fit = _where(taken, fit, self.fit)
        return chance

    def with_kinds(self, kinds: Ints) -> Hyperparameters:
        population = self.hyper.population._replace(kinds=kinds.astype(np.int8))
        return self.hyper._replace(population=population)


def _where(taken: Bools, new: Any, old: Any) -> Any:
    """For each chain, its part of the `new` arrays if its step was `taken`, else of the `old`."""
    if new is old:
        return old
    if isinstance(new, tuple):
        return type(new)(*(_where(taken, *both) for both in zip(new, old, strict=True)))
    return np.where(taken.reshape(-1, *[1] * (new.ndim - 1)), new, old)
