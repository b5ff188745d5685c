"""The posterior of the linear utility on grids: of an excerpt, or of a log of any length."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.blocks import Survey
from socialtom.inference.decisions import Decisions
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.findings import TieLikelihoods
from socialtom.inference.fit import DRAWS, Draws, Fit
from socialtom.inference.grids import unfolding
from socialtom.inference.grids.evidence import Evidence
from socialtom.inference.grids.posteriors import indifference_in
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.inference.grids.tie_likelihoods import read_likelihoods
from socialtom.inference.likelihood import Candidates
from socialtom.inference.result import Replay
from socialtom.theory.posterior import Posterior

Weigh = Callable[[Decisions], Evidence]


@dataclass(frozen=True)
class GridFit(Fit):
    excerpt: Excerpt
    evidence: Evidence
    prior: PopulationPrior
    mixing = None

    @property
    def free(self) -> set[str]:
        return {"rho", *self.evidence.candidates.inferred}

    def draws(self, n: int = DRAWS) -> Draws:
        values, weights = self.evidence.draws(self.prior, n)
        return Draws.of_linear(self.excerpt, self.evidence.candidates, values, weights)

    def whole_draws(self, n: int = DRAWS) -> Draws:
        """All actors get the same random numbers, so that nobody's draws depend on who else is."""
        made, rng = self.excerpt.decisions, np.random.default_rng(0)
        met, of_actors = made.order_met, (np.arange(n)[:, None] + 0.5) / n
        of_actors = rng.permutation(of_actors).repeat(len(made.actors), axis=1)
        values = self.evidence.whole_minds(
            self.prior, of_actors, rng.random((met.max() + 1, n))[met].T
        )
        return Draws.of_linear(self.excerpt, self.evidence.candidates, values)


@dataclass(frozen=True)
class WholeLogFit(Fit):
    """Kept as the prior that was learned. Given that, any actor's posterior is a sum on a grid."""

    survey: Survey
    candidates: Candidates
    prior: PopulationPrior
    first: PopulationPrior  # under which each actor's grids are laid
    cells: int  # how many numbers it takes to read one pair
    mixing = None

    @property
    def weigh(self) -> Weigh:
        return partial(Evidence.of, self.candidates, self.first)

    @property
    def n_blocks(self) -> int:
        return self.survey.n_blocks(self.cells)

    @property
    def free(self) -> set[str]:
        return {"rho", *self.candidates.inferred}

    def draws(self, n: int = DRAWS) -> Draws:
        """This takes the whole log into memory."""
        return self._in_memory.draws(n)

    @cached_property
    def _in_memory(self) -> GridFit:
        log = self.survey.log
        excerpt = Excerpt.of(log, log.table(), self.candidates.grids)
        return GridFit(excerpt, self.weigh(excerpt.decisions), self.prior)

    def joint(self, actor: str, partner: str) -> Posterior:
        log = self.survey.log
        made = Decisions.of(log.by(actor).table(), log.agents, log.episodes, self.candidates.grids)
        pair = made.pairs[:, 1].tolist().index(log.agents.index(partner))
        return self.weigh(made).joint(self.prior, pair)

    def trace(self, grid: Floats, made: Decisions) -> Iterator[Any]:
        return unfolding.trace(self.weigh, self.prior, grid, made)

    def likelihoods(self) -> TieLikelihoods:
        grids = self.candidates.grids
        return read_likelihoods(self.survey, self.n_blocks, grids, self.weigh, self.prior)

    def for_inference(self, grid: Floats, actors: pd.DataFrame) -> dict[str, Any]:
        """The fields of an `Inference` that read the log again. `actors` go by their numbers."""
        indifference = partial(indifference_in, self.candidates, actors)
        return {
            "replay": Replay(partial(self.trace, grid), indifference, self.candidates.grids),
            "posterior_of": self.joint,
            "likelihoods": self.likelihoods,
            "fitted": self,
        }
