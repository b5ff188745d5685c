"""The nested observer, and the naive one, which is the same with theta fixed at 0."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.blocks import BLOCK_CELLS, Map, Survey
from socialtom.inference.conclusion import Conclusion
from socialtom.inference.decisions import Decisions
from socialtom.inference.engine import Engine
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.findings import (
    estimate_table,
    named,
)
from socialtom.inference.fit import Fit
from socialtom.inference.grids.evidence import Evidence
from socialtom.inference.grids.fit import GridFit, Weigh, WholeLogFit
from socialtom.inference.grids.learning import learn_common_beta, learn_layers
from socialtom.inference.grids.posteriors import GridPosteriors, posteriors_of
from socialtom.inference.grids.prior import Family, GridPrior, PopulationPrior
from socialtom.inference.likelihood import LOG2_BETA_GRID
from socialtom.inference.limits import (
    grid_warnings,
    limits_of_beta,
)
from socialtom.inference.result import Inference
from socialtom.theory.utility import LINEAR

SAMPLE_PAIRS = 4000  # the prior is learned from about this many, or from all if there are fewer
SAMPLE_CELLS = 4 * BLOCK_CELLS
_RHO_KINDS = 40  # at most, in the learned prior
_AGENT_COLUMNS = ["agent", "theta_mean", "theta_sd", "beta_mean", "beta_sd"]


@dataclass(frozen=True)
class GridEngine(Engine):
    """Inverse planning for the linear utility, summed on grids."""

    @property
    def cells(self) -> int:
        """How many numbers it holds about one pair."""
        n_betas, n_theta, n_rho = map(len, self.candidates.axes)
        return n_betas * n_theta * (max(n_rho, _RHO_KINDS) if self.model.learns_prior else n_rho)

    @property
    def first_prior(self) -> PopulationPrior:
        make = PopulationPrior.expected if self.model.learns_prior else PopulationPrior.uniform
        return make(self.candidates)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        candidates, prior = self.candidates, self.first_prior
        self.admit(survey)
        n_blocks = survey.n_blocks(self.cells)
        blocks = survey.blocks(n_blocks, candidates.grids)
        weigh = self._weigh()
        found = []
        if self.model.learns_prior and n_blocks:
            share = min(SAMPLE_PAIRS, SAMPLE_CELLS / self.cells) / survey.n_pairs
            some = islice(blocks, int(np.ceil(share * n_blocks)))
            sample, prior, weigh = self._learn(some, map)
            while sample:
                found.append(posteriors_of(prior, sample.pop())[0])
        found += map(partial(_read_block, weigh, prior.for_others()), blocks)
        whole = GridPosteriors.joined(found, candidates)
        grid = candidates.rho.shown(*whole.rho.summary[:, [2, 3, 1]].T)
        conclusion = self.conclusion(
            survey, prior.on_grids(grid, candidates.theta.grid), whole, grid
        )
        settings = {**conclusion.settings, "common_beta": prior.common_beta is not None}
        again = self._whole_fit(survey, prior).for_inference(grid, whole.actors)
        return replace(conclusion, settings=settings).inference(
            self.name, survey.log, self.observe, **again
        )

    def _whole_fit(self, survey: Survey, prior: PopulationPrior) -> WholeLogFit:
        """The posterior of a log under a prior that has been learned."""
        first = replace(self.first_prior, common_beta=prior.common_beta)
        return WholeLogFit(survey, self.candidates, prior, first, self.cells)

    def _weigh(self, common_beta: Family | None = None) -> Weigh:
        first = replace(self.first_prior, common_beta=common_beta)
        return partial(Evidence.of, self.candidates, first)

    def fit(self, excerpt: Excerpt, brief: bool = False, map: Map = map) -> Fit:
        if not self.model.learns_prior:
            prior = self.first_prior
            return GridFit(excerpt, Evidence.of(self.candidates, prior, excerpt.decisions), prior)
        sample, prior, _ = self._learn([excerpt.decisions], map)
        return GridFit(excerpt, sample[0], prior)

    def _learn(
        self, blocks: Iterable[Decisions], map: Map
    ) -> tuple[list[Evidence], PopulationPrior, Weigh]:
        """The evidence in some blocks, the prior that it leads to, and how to weigh any others."""
        first, weigh = self.first_prior, self._weigh()
        sample = list(map(weigh, blocks))
        prior, common = learn_layers(sample, first), learn_common_beta(sample, first)
        if common is not None:
            weigh = self._weigh(common)
            sample = list(map(weigh, [evidence.decisions for evidence in sample]))
        return sample, replace(prior, common_beta=common), weigh

    def log_evidence(self, decisions: Decisions) -> float:
        """The log probability of the choices, before anything is learned from them."""
        prior = self.first_prior.pooled()
        return float(Evidence.of(self.candidates, prior, decisions).log_evidence(prior).sum())

    def conclusion(
        self, survey: Survey, prior: GridPrior, found: GridPosteriors, grid: Floats
    ) -> Conclusion:
        """What was `found`, with rho shown on `grid`."""
        log, candidates = survey.log, self.candidates
        ties, actors = named(found.ties, log.agents), named(found.actors, log.agents)
        posterior = found.rho.shown_on(grid)
        theta = found.theta.mass[actors["theta_mean"].notna().to_numpy()]
        return Conclusion(
            ties=ties,
            agents=actors[_AGENT_COLUMNS],
            estimates=estimate_table(ties, actors, candidates.inferred),
            grid=grid,
            posterior=posterior,
            settings=self._settings(prior, grid),
            watched=survey.watched,
            knows_beta=bool(candidates.beta),
            random=actors["agent"][found.log2_beta[:, :2].sum(axis=1) > 0.5].tolist(),
            limits=limits_of_beta(found.log2_beta[:, -2:].sum(axis=1) > 0.5),
            warnings=grid_warnings(candidates, posterior, theta),
        )

    def _settings(self, prior: GridPrior, grid: Floats) -> dict[str, Any]:
        candidates = self.candidates
        betas = {"beta": candidates.beta_at(LOG2_BETA_GRID).tolist(), "p_beta": prior.beta.tolist()}
        return {
            "utility": {"name": "linear", "formula": LINEAR.as_written()["formula"]}
            | {"parameters": {"rho": {"range": list(candidates.rho.bounds), "per": "pair"}}},
            "method": "grid",
            "beta": candidates.beta or "inferred",
            "prior": "learned" if self.model.learns_prior else "uniform",
            "reputation": candidates.reputation.model_dump(),
            "adaptive_grids": [n for n in ("rho", "theta") if getattr(candidates, n).adapts],
            "grids": {
                "rho": grid.tolist(),
                "p_rho": prior.rho.tolist(),
                "theta": candidates.theta.grid.tolist(),
                "p_theta": prior.theta.tolist(),
                "witness_rho": candidates.witness_rho.tolist(),
                **({} if candidates.beta else betas),
            },
        }


def _read_block(weigh: Weigh, prior: PopulationPrior, block: Decisions) -> GridPosteriors:
    return posteriors_of(prior, weigh(block))[0]
