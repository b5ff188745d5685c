"""The nested observer, and the naive one, which is the same with theta fixed at 0."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats
from socialtom.inference import unfolding
from socialtom.inference.axes import INTERVAL, Cells, moments, quantile, rebinned
from socialtom.inference.blocks import BLOCK_CELLS, Map, Survey
from socialtom.inference.decisions import Decisions
from socialtom.inference.evidence import Evidence
from socialtom.inference.findings import (
    EDGE_COLUMNS,
    SUMMARY,
    Marginals,
    estimate_table,
    named,
    no_actors,
    no_ties,
    tie_table,
)
from socialtom.inference.learning import learn_common_beta, learn_layers
from socialtom.inference.likelihood import DOUBLINGS, Candidates, Likelihood
from socialtom.inference.limits import (
    contradictions,
    grid_warnings,
    limits_of,
    limits_of_beta,
    limits_of_noise,
    misread_as_noise,
    openings,
)
from socialtom.inference.prior import GridPrior, PopulationPrior
from socialtom.inference.result import Inference, Replay, Trace
from socialtom.inference.tie_likelihoods import read_likelihoods
from socialtom.inference.verdicts import Indifference
from socialtom.logs.log import Log
from socialtom.theory.posterior import Posterior
from socialtom.theory.utility import LINEAR

SAMPLE_PAIRS = 4000  # the prior is learned from about this many, or from all if there are fewer
SAMPLE_CELLS = 4 * BLOCK_CELLS
_RHO_KINDS = 40  # at most, in the learned prior
_AGENT_COLUMNS = ["agent", "theta_mean", "theta_sd", "beta_mean", "beta_sd"]


class Found(NamedTuple):
    """The posteriors of some actors, whose agents are still numbers."""

    ties: pd.DataFrame  # see `tie_table`
    rho: Marginals
    actors: pd.DataFrame  # agent, and the `SUMMARY` of theta and of beta
    theta: Marginals
    doubling: Floats  # the posterior of beta, gathered onto `DOUBLINGS`

    @classmethod
    def of(
        cls,
        likelihood: Likelihood,
        rho: Marginals,
        theta: Marginals,
        beta: Floats,
        doubling: Cells,
        course: Floats | None = None,
        mixed: Bools | None = None,
    ) -> tuple["Found", Indifference]:
        """`beta` is each actor's posterior on its own grid of `doubling`."""
        made, beta_at = likelihood.decisions, likelihood.candidates.beta_at
        ends = (beta_at(quantile(beta, doubling.edges, level)) for level in INTERVAL)
        of_beta = zip(SUMMARY, (*moments(beta, beta_at(doubling.points)), *ends), strict=True)
        actors = pd.DataFrame({"agent": made.actors} | theta.columns("theta"))
        actors.loc[~made.ever_watched, list(theta.columns("theta"))] = np.nan
        actors = actors.assign(**{f"beta_{key}": values for key, values in of_beta})
        indifference = _indifference(likelihood, actors)
        ties = tie_table(indifference, rho.as_rho(), course, mixed)
        knots = rebinned(beta[:, None], doubling.edges[:, None], Cells.around(DOUBLINGS).edges)
        return cls(ties, rho, actors, theta, knots), indifference

    @classmethod
    def joined(cls, parts: list["Found"], candidates: Candidates) -> "Found":
        if not parts:
            grids = candidates.rho.grid, candidates.theta.grid
            rho, theta = (Marginals.on(grid, np.empty((0, len(grid)))) for grid in grids)
            return cls(
                no_ties(), rho, no_actors("theta", "beta"), theta, np.empty((0, len(DOUBLINGS)))
            )
        ties, rhos, actors, thetas, doublings = zip(*parts, strict=True)
        ties = pd.concat(ties, ignore_index=True).sort_values(["actor", "partner"])
        actors = pd.concat(actors, ignore_index=True).sort_values("agent")
        return cls(
            ties.reset_index(drop=True),
            Marginals.joined(rhos, ties.index),
            actors.reset_index(drop=True),
            Marginals.joined(thetas, actors.index),
            np.concatenate(doublings)[actors.index],
        )


@dataclass(frozen=True)
class ExactObserver:
    """Inverse planning for the linear utility, summed on grids."""

    name: str
    candidates: Candidates
    learns_prior: bool

    @property
    def cells(self) -> int:
        """How many numbers it holds about one pair."""
        n_betas, n_theta, n_rho = map(len, self.candidates.axes)
        return n_betas * n_theta * max(n_rho, _RHO_KINDS * self.learns_prior)

    @property
    def first_prior(self) -> PopulationPrior:
        make = PopulationPrior.expected if self.learns_prior else PopulationPrior.uniform
        return make(self.candidates)

    def observe(self, log: Log, map: Map = map) -> Inference:
        return self.read(Survey.of(log), map)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        candidates, prior = self.candidates, self.first_prior
        candidates.reputation.check_plans(survey.most_options)
        n_blocks = survey.n_blocks(self.cells)
        blocks = survey.blocks(n_blocks, candidates.grids)
        weigh: Weigh = partial(Evidence.of, candidates, prior)
        found = []
        if self.learns_prior and n_blocks:
            share = min(SAMPLE_PAIRS, SAMPLE_CELLS / self.cells) / survey.n_pairs
            some = islice(blocks, int(np.ceil(share * n_blocks)))
            sample, prior, weigh = self._learn(some, map)
            while sample:
                found.append(conclude(prior, sample.pop())[0])
        found += map(partial(_read_block, weigh, prior.for_others()), blocks)
        whole = Found.joined(found, candidates)
        grid = candidates.rho.shown(*whole.rho.summary[:, [2, 3, 1]].T)
        result = self.inference(
            survey,
            prior.on_grids(grid, candidates.theta.grid),
            whole,
            grid,
            partial(unfolding.trace, weigh, prior, grid),
            posterior_of=partial(joint_of, survey.log, candidates, weigh, prior),
            likelihoods=partial(read_likelihoods, survey, n_blocks, candidates.grids, weigh, prior),
        )
        common = {"common_beta": prior.common_beta is not None}
        return replace(result, settings={**result.settings, **common})

    def fit(self, decisions: Decisions) -> tuple[Evidence, PopulationPrior]:
        """The evidence in some decisions that are in memory, and the prior that they lead to."""
        if not self.learns_prior:
            return Evidence.of(self.candidates, self.first_prior, decisions), self.first_prior
        sample, prior, _ = self._learn([decisions], map)
        return sample[0], prior

    def _learn(
        self, blocks: Iterable[Decisions], map: Map
    ) -> tuple[list[Evidence], PopulationPrior, "Weigh"]:
        """The evidence in some blocks, the prior that it leads to, and how to weigh any others."""
        first = self.first_prior
        weigh = partial(Evidence.of, self.candidates, first)
        sample = list(map(weigh, blocks))
        prior, common = learn_layers(sample, first), learn_common_beta(sample, first)
        if common is not None:
            weigh = partial(Evidence.of, self.candidates, replace(first, common_beta=common))
            sample = list(map(weigh, [evidence.decisions for evidence in sample]))
        return sample, replace(prior, common_beta=common), weigh

    def log_evidence(self, decisions: Decisions) -> float:
        """The log probability of the choices, before anything is learned from them."""
        prior = self.first_prior.pooled()
        return float(Evidence.of(self.candidates, prior, decisions).log_evidence(prior).sum())

    def inference(
        self,
        survey: Survey,
        prior: GridPrior,
        found: Found,
        grid: Floats,
        trace: Trace | None,
        **more: Any,
    ) -> Inference:
        """What was `found`, with rho shown on `grid`. `more` are other fields of `Inference`."""
        log, candidates = survey.log, self.candidates
        ties, actors = named(found.ties, log.agents), named(found.actors, log.agents)
        posterior = found.rho.shown_on(grid)
        inferred = ["theta"] * candidates.vain + ["beta"] * (not candidates.beta)
        theta = found.theta.mass[actors["theta_mean"].notna().to_numpy()]
        random = actors["agent"][found.doubling[:, :2].sum(axis=1) > 0.5].tolist()
        return Inference(
            self.name,
            log,
            grid,
            posterior,
            ties[EDGE_COLUMNS],
            actors[_AGENT_COLUMNS],
            tuple(grid_warnings(candidates, posterior, theta)),
            self._settings(prior, grid) | {"watched": survey.watched} | openings(ties),
            self.observe,
            trace
            and Replay(trace, partial(_indifferent, candidates, found.actors), candidates.grids),
            estimates=estimate_table(ties, actors, inferred),
            limits=(
                *limits_of(ties, survey.watched, bool(candidates.beta)),
                *limits_of_noise(ties, random, len(actors)),
                *limits_of_beta(found.doubling[:, -2:].sum(axis=1) > 0.5),
            ),
            misfit=(*contradictions(ties), *misread_as_noise(ties, random)),
            **more,
        )

    def _settings(self, prior: GridPrior, grid: Floats) -> dict[str, Any]:
        candidates = self.candidates
        betas = {"beta": candidates.beta_at(DOUBLINGS).tolist(), "p_beta": prior.beta.tolist()}
        return {
            "utility": {"name": "linear", "formula": LINEAR.as_written()["formula"]}
            | {"parameters": {"rho": {"range": list(candidates.rho.bounds), "per": "pair"}}},
            "method": "grid",
            "beta": candidates.beta or "inferred",
            "prior": "learned" if self.learns_prior else "uniform",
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


def conclude(prior: PopulationPrior, evidence: Evidence) -> tuple[Found, Indifference]:
    candidates, (rho, minds) = evidence.candidates, evidence.posterior(prior)
    return Found.of(
        evidence.likelihood,
        Marginals.of(candidates.rho, rho, evidence.rho),
        Marginals.of(candidates.theta, minds, evidence.theta),
        minds.sum(axis=2) / minds.sum(axis=2).sum(axis=1, keepdims=True),
        evidence.doubling,
        evidence.course,
    )


def _indifference(likelihood: Likelihood, actors: pd.DataFrame) -> Indifference:
    minds = actors.set_index("agent").loc[likelihood.decisions.actors]
    return likelihood.indifference(
        minds["theta_mean"].fillna(0).to_numpy(), minds["beta_mean"].to_numpy()
    )


def _indifferent(candidates: Candidates, actors: pd.DataFrame, made: Decisions) -> Indifference:
    return _indifference(Likelihood(made, candidates), actors)


Weigh = Callable[[Decisions], Evidence]


def _read_block(weigh: Weigh, prior: PopulationPrior, block: Decisions) -> Found:
    return conclude(prior, weigh(block))[0]


def joint_of(
    log: Log, candidates: Candidates, weigh: Weigh, prior: PopulationPrior, actor: str, partner: str
) -> Posterior:
    evidence = weigh(
        Decisions.of(log.by(actor).table(), log.agents, log.episodes, candidates.grids)
    )
    pair = evidence.decisions.pairs[:, 1].tolist().index(log.agents.index(partner))
    return evidence.joint(prior, pair)
