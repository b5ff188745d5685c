"""The posterior of any utility, as draws of everyone's parameters."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.fit import DRAWS, Draws, Fit
from socialtom.inference.general.curvature import Curvature
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.theory.posterior import Posterior


@dataclass(frozen=True)
class UtilityFit(Fit):
    """A fit whose minds are laid out by a `Hierarchy`."""

    hierarchy: Hierarchy
    probabilities: ChoiceProbabilities
    mixing: Mixing | None

    @property
    def free(self) -> set[str]:
        return set(self.hierarchy.names)

    @abstractmethod
    def minds(self, most: int | None = None) -> Floats:
        """`(n_draws, n_parameters, n_cells)`, for at `most` so many draws."""

    def has_mixed(self, names: Sequence[str]) -> Bools:
        """Which of some quantities a finding may rest on."""
        return self.mixing.has_mixed(names) if self.mixing else np.ones(len(names), bool)

    def draws(self, n: int = DRAWS) -> Draws:
        return Draws(self.probabilities, self.minds(n))

    def in_chains(self, minds: Floats) -> Floats:
        return by_chain(minds)

    def joint(self, actor: str, partner: str) -> Posterior:
        """One pair's parameters, each a mean over its conditions."""
        agents, pairs = self.probabilities.excerpt.log.agents, self.probabilities.made.pairs
        pair = pairs.tolist().index([agents.index(actor), agents.index(partner)])
        draws, names = self._of_pair(pair).mean(axis=2), self.hierarchy.names
        if self.mixing:
            draws = np.concatenate(by_chain(draws))
        return Posterior(
            dict(zip(names, draws.T, strict=True)),
            np.full(len(draws), -np.log(len(draws))),
            "sampling" if self.mixing else "grid",
            continuous=frozenset(names),
            chains=CHAINS if self.mixing else 0,
        )

    def _of_pair(self, pair: int) -> Floats:
        return self.minds()[:, :, self.hierarchy.pair == pair]


@dataclass(frozen=True)
class SampledFit(UtilityFit):
    scores: ScoreDraws
    typical: dict[str, float]  # what witnesses were taken to assume

    def minds(self, most: int | None = None) -> Floats:
        return self.hierarchy.values(self.hierarchy.scores(self.scores.spaced(most).unknowns))

    def curvature(self) -> Curvature:
        every = len(self.scores.unknowns.actors) // 100 + 1
        scores = self.hierarchy.scores(self.scores.take(slice(None, None, every)).unknowns)
        return Curvature.at(self.hierarchy, self.probabilities, scores.mean(axis=0)[None])

    def unidentified(self) -> set[str]:
        idle, confounded = self.curvature().unidentified()
        return {*idle, *confounded}

    def _of_pair(self, pair: int) -> Floats:
        cells = np.flatnonzero(self.hierarchy.pair == pair)
        return self.hierarchy.values(self.hierarchy.scores(self.scores.unknowns, cells))


def by_chain(draws: Any) -> Floats:
    """`(n_chains, n_draws, ...)` from draws in the order of `ScoreDraws`."""
    return draws.reshape(len(draws) // CHAINS, CHAINS, *draws.shape[1:]).swapaxes(0, 1)
