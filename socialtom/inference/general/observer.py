"""The nested and the naive observer for any utility."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.conduct import conduct_table
from socialtom.inference.exact import ExactObserver
from socialtom.inference.excerpt import Excerpt, extras_in, rows_of
from socialtom.inference.findings import (
    EDGE_COLUMNS,
    named,
)
from socialtom.inference.general.clusters import limits_of_clusters
from socialtom.inference.general.conditions import terms_of
from socialtom.inference.general.effects import effect_table, population_record
from socialtom.inference.general.model import Fitted, UtilityModel
from socialtom.inference.general.objections import to_lapses
from socialtom.inference.general.tables import (
    agents_of,
    at_ends,
    estimates_by_condition,
    estimates_of,
    indifference_of,
    joint_posterior,
    limits_of_in_step,
    look_random,
    ties_in_step,
    ties_of,
    unidentified_in,
)
from socialtom.inference.likelihood import ONLY_ZERO, Candidates
from socialtom.inference.limits import (
    contradictions,
    limits_of,
    limits_of_envy,
    limits_of_noise,
    misread_as_noise,
    openings,
)
from socialtom.inference.mixing import POOR_R_HAT, POOR_SIZE, has_mixed
from socialtom.inference.result import Inference
from socialtom.inference.verdicts import IN_STEP, withhold
from socialtom.logs.log import SEEN, Log
from socialtom.theory.parameter import Flat, Owner, Parameter
from socialtom.theory.utility import Utility

MAX_OPTIONS = 6_000_000  # in the whole log
BETAS = 2.0**-5, 2.0**8  # over the stakes
BAD_R_HAT = 1.5


def usual_beta(stake: float, sharper: float = 1.0, per: Owner = "actor") -> Parameter:
    ends = BETAS[0] / stake, sharper * BETAS[1] / stake
    return Parameter("beta", range=ends, scale="log", per=per)


def columns_read(utility: Utility, by: Sequence[str], log: Log) -> list[str]:
    named_in_by = [term[0] for term in terms_of(by, log) if len(term) == 1]
    return [*named_in_by, *extras_in(utility, log)]


@dataclass(frozen=True)
class UtilityObserver:
    """Beta and theta are inferred for each actor, unless `utility` lists them."""

    name: str
    candidates: Candidates
    learns_prior: bool
    utility: Utility
    by: tuple[str, ...] = ()
    varying: tuple[str, ...] = ()  # the parameters that may differ by those columns
    effort: float = 1.0
    seed: int = 0
    assumed: tuple[str, ...] = ()  # sentences on what was fixed because the log cannot show it

    def columns(self, log: Log) -> list[str]:
        """The extra columns of `log` that it reads."""
        return columns_read(self.utility, self.by, log)

    def fit(self, excerpt: Excerpt, brief: bool = False) -> Fitted:
        made, candidates, utility = excerpt.decisions, self.candidates, self.utility
        if SEEN in self.columns(excerpt.log):  # then that is how being seen matters
            made = replace(made, seen=np.zeros_like(made.seen))
        rho = utility.parameters.get("rho")
        if not made.audience[made.counted].any() or rho is None or rho.fixed is not None:
            candidates = replace(candidates, theta=ONLY_ZERO)
        usual = {"beta": usual_beta(candidates.stake)}
        if candidates.vain:
            top = candidates.theta.grid[-1]
            leaning = Flat(0.0, 4 * top, power=4) if self.learns_prior else Flat(0.0, top)
            usual["theta"] = Parameter(
                "theta", leaning if candidates.theta.adapts else candidates.theta.grid
            )
        parameters = utility.parameters | {
            k: v for k, v in usual.items() if k not in utility.parameters
        }
        utility = utility.with_parameters(
            *parameters.values(), without=["theta"] * (not candidates.vain)
        )
        if all(each.fixed is not None for each in utility.parameters.values()):
            raise InputError(
                f"{utility.name}: every parameter is fixed, so there is nothing to infer."
            )
        excerpt = replace(excerpt, decisions=made)
        model = UtilityModel(excerpt, utility, candidates, self.by, self.varying, self.learns_prior)
        return model.fit(self.effort, self.seed, brief)

    def admit(self, survey: Survey) -> None:
        """Refuse a log that is past a limit."""
        self.candidates.reputation.check_plans(survey.most_options)
        if (size := survey.n_decisions * survey.most_options) > MAX_OPTIONS:
            raise InputError(
                f"{survey.log.name}: has up to {size:,} options, past the limit of {MAX_OPTIONS:,} "
                "for any utility but the linear one. Use a part of the log, or --utility linear."
            )

    def observe(self, log: Log, map: Map = map) -> Inference:
        return self.read(Survey.of(log), map)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        log = survey.log
        self.admit(survey)
        if not survey.n_decisions:
            return ExactObserver(self.name, self.candidates, False).read(survey)
        fitted = self.fit(
            Excerpt.of(log, rows_of(survey, self.columns(log)), self.candidates.grids)
        )
        tiers, made, minds = fitted.hierarchy, fitted.chances.made, fitted.minds()
        estimates = estimates_of(fitted, minds, log)
        indifference = indifference_of(fitted, minds.mean(axis=0, keepdims=True))
        ties, grid, posterior = ties_of(fitted, minds, indifference, self.candidates.rho)
        watched, in_step = bool(made.audience.any()), ties_in_step(fitted)
        withhold(ties, in_step, IN_STEP)
        has_rho = "rho" in tiers.names
        misfit: list[str] = []
        limits = limits_of(ties, watched or survey.watched, knows_beta=True) if has_rho else []
        chances = fitted.chances.on_average(fitted.minds(100))
        random = made.actors[look_random(made, chances) & has_rho].tolist()
        limits += limits_of_noise(ties, random, len(made.actors))
        misfit += misread_as_noise(ties, random)
        if indifference.envious:
            limits += limits_of_envy(ties)
        else:
            misfit += contradictions(ties)
        if not self.candidates.trusted and (lapses := to_lapses(fitted.chances, minds)):
            misfit.append(f"This model may hide conduct: {lapses}. Rho leaves them out.")
        return Inference(
            self.name,
            log,
            grid,
            posterior,
            named(ties, log.agents)[EDGE_COLUMNS],
            agents_of(fitted, minds, log),
            tuple(self._unmixed(fitted)),
            self._settings(fitted, grid) | {"watched": watched} | openings(ties),
            self.observe,
            estimates=estimates,
            limits=(
                *limits_of_in_step(in_step),
                *self.assumed,
                *limits_of_clusters(fitted),
                *limits,
                *unidentified_in(fitted, said=bool(self.assumed)),
                *at_ends(fitted, estimates),
            ),
            misfit=tuple(misfit),
            effects=effect_table(fitted) if self.by else None,
            conditions=estimates_by_condition(fitted, minds, log) if self.by else None,
            fit=conduct_table(made, chances, log.agents),
            posterior_of=partial(joint_posterior, fitted, log),
        )

    def _settings(self, fitted: Fitted, grid: Floats) -> dict[str, Any]:
        utility, mixing = fitted.chances.utility, fitted.mixing
        settings = {
            "utility": {"name": utility.name, **utility.as_written()},
            "method": "draws" if fitted.chains else "grid",
            "beta": utility.parameters["beta"].fixed or "inferred",
            "prior": "learned" if fitted.hierarchy.learned else "uniform",
            "priors": {each.name: each.prior_text for each in fitted.hierarchy.parameters},
            "population": population_record(fitted),
            "by": list(self.by),
            "varying": list(fitted.hierarchy.varying) if self.by else [],
            "columns": self.columns(fitted.chances.excerpt.log),
            "reputation": self.candidates.reputation.model_dump(),
            "typical": fitted.typical,
            "grids": {"rho": grid.tolist(), "witness_rho": self.candidates.witness_rho.tolist()},
        }
        if mixing is None:
            return settings
        draws = len(fitted.draws.unknowns.actors) // fitted.chains
        sampling = {
            "chains": fitted.chains,
            "draws": draws,
            "effort": self.effort,
            "seed": self.seed,
        }
        return (
            settings
            | sampling
            | {"r_hat": float(mixing.r_hat.max()), "ess": float(mixing.size.min())}
        )

    def _unmixed(self, fitted: Fitted) -> list[str]:
        mixing = fitted.mixing
        if mixing is None:
            return []
        poor = ~has_mixed(mixing.r_hat, mixing.size)
        if poor.mean() < 0.1 and mixing.r_hat.max() < BAD_R_HAT:
            return []
        return [
            f"The chains had not mixed at the limit of their work: {poor.mean():.0%} of the "
            f"quantities checked have an R-hat above {POOR_R_HAT} or under {POOR_SIZE:.0f} "
            f"effective draws, and the worst R-hat is {mixing.r_hat.max():.2f}. Infer again "
            f"with --effort {4 * self.effort:g}. If R-hat stays high, quite different minds "
            "explain the choices."
        ]
