"""The posteriors of the linear utility as tables: a block of actors at a time, then all."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats
from socialtom.inference.axes import INTERVAL, Cells, moments, quantile, rebinned
from socialtom.inference.decisions import Decisions
from socialtom.inference.findings import SUMMARY, Marginals, no_actors, no_ties, tie_table
from socialtom.inference.grids.evidence import Evidence
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.inference.likelihood import LOG2_BETA_GRID, Candidates, Likelihood
from socialtom.inference.verdicts import Indifference


class GridPosteriors(NamedTuple):
    """The posteriors of some actors, whose agents are still numbers."""

    ties: pd.DataFrame  # see `tie_table`
    rho: Marginals
    actors: pd.DataFrame  # agent, and the `SUMMARY` of theta and of beta
    theta: Marginals
    log2_beta: Floats  # the posterior of beta, gathered onto `LOG2_BETA_GRID`

    @classmethod
    def of(
        cls,
        likelihood: Likelihood,
        rho: Marginals,
        theta: Marginals,
        beta: Floats,
        log2_beta: Cells,
        course: Floats | None = None,
        mixed: Bools | None = None,
    ) -> tuple["GridPosteriors", Indifference]:
        """`beta` is each actor's posterior on its own grid of `log2_beta`."""
        made, beta_at = likelihood.decisions, likelihood.candidates.beta_at
        ends = (beta_at(quantile(beta, log2_beta.edges, level)) for level in INTERVAL)
        of_beta = zip(SUMMARY, (*moments(beta, beta_at(log2_beta.points)), *ends), strict=True)
        actors = pd.DataFrame({"agent": made.actors} | theta.columns("theta"))
        actors.loc[~made.ever_watched, list(theta.columns("theta"))] = np.nan
        actors = actors.assign(**{f"beta_{key}": values for key, values in of_beta})
        indifference = _indifference(likelihood, actors)
        ties = tie_table(indifference, rho.as_rho(), course, mixed)
        knots = rebinned(
            beta[:, None], log2_beta.edges[:, None], Cells.around(LOG2_BETA_GRID).edges
        )
        return cls(ties, rho, actors, theta, knots), indifference

    @classmethod
    def joined(cls, parts: list["GridPosteriors"], candidates: Candidates) -> "GridPosteriors":
        if not parts:
            grids = candidates.rho.grid, candidates.theta.grid
            rho, theta = (Marginals.on(grid, np.empty((0, len(grid)))) for grid in grids)
            return cls(
                no_ties(),
                rho,
                no_actors("theta", "beta"),
                theta,
                np.empty((0, len(LOG2_BETA_GRID))),
            )
        ties, rhos, actors, thetas, log2_betas = zip(*parts, strict=True)
        ties = pd.concat(ties, ignore_index=True).sort_values(["actor", "partner"])
        actors = pd.concat(actors, ignore_index=True).sort_values("agent")
        return cls(
            ties.reset_index(drop=True),
            Marginals.joined(rhos, ties.index),
            actors.reset_index(drop=True),
            Marginals.joined(thetas, actors.index),
            np.concatenate(log2_betas)[actors.index],
        )


def posteriors_of(
    prior: PopulationPrior, evidence: Evidence
) -> tuple[GridPosteriors, Indifference]:
    candidates, (rho, minds) = evidence.candidates, evidence.posterior(prior)
    return GridPosteriors.of(
        evidence.likelihood,
        Marginals.of(candidates.rho, rho, evidence.rho),
        Marginals.of(candidates.theta, minds, evidence.theta),
        minds.sum(axis=2) / minds.sum(axis=2).sum(axis=1, keepdims=True),
        evidence.log2_beta,
        evidence.course,
    )


def _indifference(likelihood: Likelihood, actors: pd.DataFrame) -> Indifference:
    minds = actors.set_index("agent").loc[likelihood.decisions.actors]
    return likelihood.indifference(
        minds["theta_mean"].fillna(0).to_numpy(), minds["beta_mean"].to_numpy()
    )


def indifference_in(candidates: Candidates, actors: pd.DataFrame, made: Decisions) -> Indifference:
    return _indifference(Likelihood(made, candidates), actors)
