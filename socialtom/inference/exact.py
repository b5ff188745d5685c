"""The nested observer, and the naive one, which is the same with theta fixed at 0."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.inference.blocks import BLOCK_CELLS, Map, Survey
from socialtom.inference.decisions import Decisions
from socialtom.inference.evidence import DOUBLINGS, Evidence, Prior, learn_prior, trace
from socialtom.inference.likelihood import Hypotheses
from socialtom.inference.result import Inference, Replay
from socialtom.inference.summaries import edge_table, moments, piled_up, rho_warnings
from socialtom.logs.log import Log

SAMPLE_PAIRS = 4000  # the prior is learned from about this many, or from all if there are fewer
SAMPLE_CELLS = 4 * BLOCK_CELLS


class Found(NamedTuple):
    """The posteriors of one block. The first three have a row per pair, the rest per actor."""

    pairs: Ints
    n: Ints
    rho: Floats
    actors: Ints
    theta: Floats
    beta_mean: Floats
    beta_sd: Floats
    beta_knots: Floats  # the posterior of beta, gathered onto `DOUBLINGS`


@dataclass(frozen=True)
class ExactObserver:
    """Inverse planning, exact on its grids. With `beta` None, each actor's is inferred."""

    name: str
    hypotheses: Hypotheses
    beta: float | None
    stake: float  # sets the scale of an unknown beta
    learns_prior: bool

    @property
    def cells(self) -> int:
        """How many hypotheses it holds about one pair."""
        n_betas = 1 if self.beta else len(DOUBLINGS)
        return len(self.hypotheses.rho) * len(self.hypotheses.theta) * n_betas

    def observe(self, log: Log, map: Map = map) -> Inference:
        return self.read(Survey.of(log), map)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        hypotheses = self.hypotheses
        hypotheses.reputation.check_plans(survey.most_options)
        n_blocks = survey.n_blocks(self.cells)
        blocks = survey.blocks(n_blocks, hypotheses.grids)
        weigh = partial(Evidence.of, hypotheses, self.beta, self.stake)
        prior, found = Prior.uniform(hypotheses), []
        if self.learns_prior and n_blocks:
            share = min(SAMPLE_PAIRS, SAMPLE_CELLS / self.cells) / survey.n_pairs
            sample = list(map(weigh, islice(blocks, int(np.ceil(share * n_blocks)))))
            prior = learn_prior(sample, hypotheses)
            while sample:
                found.append(conclude(prior, sample.pop()))
        found += map(partial(_read_block, weigh, prior), blocks)
        return self._inference(survey, prior, self._join(found))

    def _join(self, found: list[Found]) -> Found:
        none, rows = np.empty(0, np.int64), partial(np.empty, dtype=float)
        grids = (self.hypotheses.rho, self.hypotheses.theta, DOUBLINGS)
        rho, theta, knots = (rows((0, len(grid))) for grid in grids)
        empty = Found(none.reshape(0, 2), none, rho, none, theta, rows(0), rows(0), knots)
        whole = Found(*(np.concatenate(parts) for parts in zip(empty, *found, strict=True)))
        by_pair, by_actor = np.lexsort(whole.pairs.T[::-1]), np.argsort(whole.actors)
        return Found._make([p[by_pair] for p in whole[:3]] + [p[by_actor] for p in whole[3:]])

    def _inference(self, survey: Survey, prior: Prior, found: Found) -> Inference:
        log, hypotheses = survey.log, self.hypotheses
        theta_mean, theta_sd = moments(found.theta, hypotheses.theta)
        agents = pd.DataFrame(
            {
                "agent": np.array(log.agents, object)[found.actors],
                "theta_mean": theta_mean,
                "theta_sd": theta_sd,
                "beta_mean": found.beta_mean,
                "beta_sd": found.beta_sd,
            }
        )
        return Inference(
            self.name,
            log,
            hypotheses.rho,
            found.rho,
            edge_table(log.agents, found.pairs, found.n, found.rho, hypotheses.rho),
            agents,
            tuple(self._warnings(found)),
            self._settings(prior) | {"watched": survey.watched},
            self.observe,
            Replay(partial(trace, hypotheses, self.beta, self.stake, prior), hypotheses.grids),
        )

    def _warnings(self, found: Found) -> list[str]:
        theta, of_all = self.hypotheses.theta, f"of {len(found.actors)} actors pile up at"
        warnings = rho_warnings(found.rho, self.hypotheses.rho)
        if count := piled_up(found.theta):
            warnings.append(
                f"{count} {of_all} theta = {theta[-1]:.3g}, the edge of the grid. Their theta may "
                f"lie beyond it: try --theta=0:{2 * theta[-1]:.3g}:{2 * len(theta) - 1}."
            )
        if theta[0] > 0 and (count := piled_up(found.theta[:, ::-1])):
            warnings.append(
                f"{count} {of_all} theta = {theta[0]:.3g}, the edge of the grid. Their theta may "
                f"lie below it: try --theta=0:{theta[-1]:.3g}:{2 * len(theta) - 1}."
            )
        count = int((found.theta[:, 1:-1] > 0.95).sum())
        if count > 0.25 * np.count_nonzero(found.theta[:, 0] < 0.05):
            warnings.append(
                f"{count} {of_all} single points of the theta grid, so their intervals are too "
                f"narrow: try --theta={theta[0]:.3g}:{theta[-1]:.3g}:{4 * len(theta) - 3}."
            )
        if count := piled_up(found.beta_knots[:, ::-1]):
            warnings.append(
                f"{count} {of_all} the lowest beta, {2 ** DOUBLINGS[0] / self.stake:.3g}. Their "
                "choices look random, and say little about rho."
            )
        if count := piled_up(found.beta_knots):
            warnings.append(
                f"{count} {of_all} the highest beta, {2 ** DOUBLINGS[-1] / self.stake:.3g}. Their "
                "choices show no noise, so their beta may be higher still."
            )
        return warnings

    def _settings(self, prior: Prior) -> dict[str, Any]:
        hypotheses = self.hypotheses
        betas = {"beta": (2**DOUBLINGS / self.stake).tolist(), "p_beta": prior.beta.tolist()}
        return {
            "beta": self.beta or "inferred",
            "prior": "learned" if self.learns_prior else "uniform",
            "reputation": hypotheses.reputation.model_dump(),
            "grids": {
                "rho": hypotheses.rho.tolist(),
                "p_rho": prior.rho.tolist(),
                "theta": hypotheses.theta.tolist(),
                "p_theta": prior.theta.tolist(),
                **({} if self.beta else betas),
            },
        }


def _read_block(weigh: Callable[[Decisions], Evidence], prior: Prior, block: Decisions) -> Found:
    return conclude(prior, weigh(block))


def conclude(prior: Prior, evidence: Evidence) -> Found:
    rho, minds = evidence.posterior(prior)
    of_beta = minds.sum(axis=2)
    of_beta /= of_beta.sum(axis=1, keepdims=True)
    return Found(
        evidence.pairs,
        evidence.n,
        rho,
        evidence.pairs[evidence.first_pair, 0],
        minds.sum(axis=1),
        *moments(of_beta, evidence.beta),
        np.einsum("ab,abk->ak", of_beta, evidence.knots()),
    )
