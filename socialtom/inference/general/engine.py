"""The engine of any utility, with lapses, conditions or several partners."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.conclusion import Conclusion
from socialtom.inference.conduct import conduct_table
from socialtom.inference.engine import Engine
from socialtom.inference.excerpt import Excerpt, extras_in, rows_of
from socialtom.inference.findings import named
from socialtom.inference.general.clusters import limits_of_clusters
from socialtom.inference.general.conditions import terms_of
from socialtom.inference.general.effects import effect_table, population_record, type_table
from socialtom.inference.general.fit import SampledFit, UtilityFit
from socialtom.inference.general.identification import unidentified_in
from socialtom.inference.general.one_price import for_one_price, usual_beta
from socialtom.inference.general.sampler import Sampler
from socialtom.inference.general.tables import (
    agents_of,
    at_ends,
    estimates_by_condition,
    estimates_of,
    indifference_of,
    limits_of_in_step,
    look_random,
    ties_in_step,
    ties_of,
)
from socialtom.inference.general.two_moves import for_two_moves
from socialtom.inference.general.types import membership_table
from socialtom.inference.grids.engine import GridEngine
from socialtom.inference.likelihood import ONLY_ZERO, Candidates
from socialtom.inference.model import Model
from socialtom.inference.objections import to_lapses
from socialtom.inference.recall import with_history
from socialtom.inference.result import Inference
from socialtom.inference.verdicts import IN_STEP, Indifference, withhold
from socialtom.logs.besides import HOPED
from socialtom.logs.log import SEEN, Log
from socialtom.theory.parameter import Flat, Parameter
from socialtom.theory.recalled import RECEIVED
from socialtom.theory.utility import HOPE, LINEAR, Utility

MAX_OPTIONS = 6_000_000  # in the whole log
_CONDUCT_DRAWS = 100


def columns_read(utility: Utility, model: Model, log: Log) -> list[str]:
    named_in_by = [term[0] for term in terms_of(model.by, log) if len(term) == 1]
    return [*named_in_by, *map(log.extra, model.covariate), *extras_in(utility, log)]


@dataclass(frozen=True)
class UtilityEngine(Engine):
    """Beta and theta are inferred for each actor, unless `utility` lists them."""

    utility: Utility  # the model's, with the priors that its other settings give
    assumed: tuple[str, ...] = ()  # sentences on what was fixed because the log cannot show it

    @classmethod
    def of(cls, model: Model, candidates: Candidates, survey: Survey) -> Self:
        """The model's beta and grids take the place of what its utility lists."""
        log, given, dropped = survey.log, [], []
        utility = model.utility_for(log)
        if model.has_effects and not model.varying(log):
            key = "by" if model.by else "covariate"
            raise InputError(f"{key}: {utility.name} has no free parameter that could differ.")
        rho, grid = utility.parameters.get("rho"), candidates.rho.grid
        if rho and model.rho is not None:
            given.append(Parameter("rho", grid, per=rho.per))
        elif rho and log.rules and utility.is_plain and rho.range == LINEAR.parameters["rho"].range:
            given.append(Parameter("rho", Flat(grid[0], grid[-1]), per="pair"))
        if candidates.beta:
            given.append(Parameter("beta", candidates.beta))
        if model.beta == "infer":
            dropped.append("beta")
        if model.theta is not None:
            dropped.append("theta")
        if HOPED in log.schema.names and HOPE not in utility.parameters and not log.pays_several:
            given.append(Parameter(HOPE, range=(-1, 1)))
        utility = for_two_moves(utility.with_parameters(*given, without=dropped), survey)
        return cls(model, candidates, *for_one_price(utility, survey, model.learns_prior))

    def columns(self, log: Log) -> list[str]:
        return columns_read(self.utility, self.model, log)

    def admit(self, survey: Survey) -> None:
        super().admit(survey)
        if (size := survey.n_decisions * survey.most_options) > MAX_OPTIONS:
            can_be_linear = not (
                self.model.has_effects or self.model.types or survey.log.pays_several
            )
            raise InputError(
                f"{survey.log.name}: has up to {size:,} options, past the limit of {MAX_OPTIONS:,} "
                "for any utility but the linear one, conditions or several partners. Use a part "
                f"of the log{', or --utility linear' if can_be_linear else ''}."
            )

    def fit(self, excerpt: Excerpt, brief: bool = False, map: Map = map) -> UtilityFit:
        return Sampler(*self._prepared(excerpt), self.model).fit(self.model.sampling, brief)

    def fit_population(self, excerpt: Excerpt) -> SampledFit:
        """The same, but it neither waits for any one person's quantities nor diagnoses them."""
        sampler = Sampler(*self._prepared(excerpt), self.model)
        return sampler.fit(self.model.sampling, of_people=False)

    def _prepared(self, excerpt: Excerpt) -> tuple[Excerpt, Utility, Candidates]:
        """The utility lists beta, and lists theta if these choices bear on it."""
        if SEEN in self.columns(excerpt.log):
            excerpt = excerpt.with_no_unnamed_audience()
        made, candidates, listed = excerpt.decisions, self.candidates, self.utility.parameters
        has_rho = "rho" in listed and listed["rho"].fixed is None
        if not (has_rho and made.audience[made.counted].any()):
            candidates = replace(candidates, theta=ONLY_ZERO)
        utility = self.utility.with_parameters(listed.get("beta", usual_beta(candidates.stake)))
        if candidates.has_theta:
            utility = utility.with_parameters(listed.get("theta", self._usual_theta()))
        else:
            utility = utility.with_parameters(without=["theta"])
        if all(each.fixed is not None for each in utility.parameters.values()):
            raise InputError(
                f"{utility.name}: every parameter is fixed, so there is nothing to infer."
            )
        return excerpt, utility, candidates

    def _usual_theta(self) -> Parameter:
        theta = self.candidates.theta
        if not theta.adapts:
            return Parameter("theta", theta.grid)
        top = theta.grid[-1]
        leaning = Flat(0.0, 4 * top, power=4)
        return Parameter("theta", leaning if self.model.learns_prior else Flat(0.0, top))

    def read(self, survey: Survey, map: Map = map) -> Inference:
        log = survey.log
        self.admit(survey)
        if not survey.n_decisions:
            return GridEngine(replace(self.model, prior="uniform"), self.candidates).read(survey)
        known = with_history(survey, self.model)
        excerpt = Excerpt.of(known.log, rows_of(known, self.columns(log)), self.candidates.grids)
        return self._conclude(survey, self.fit(excerpt))

    def _conclude(self, survey: Survey, fit: Any) -> Inference:
        log, minds, made = survey.log, fit.minds(), fit.probabilities.made
        indifference = indifference_of(fit, minds)
        chances = fit.draws(_CONDUCT_DRAWS).of_options
        conclusion = self._conclusion(
            survey,
            fit,
            fit,
            minds,
            indifference,
            ties_of(fit, minds, indifference, self.candidates.rho),
            np.log(chances[made.taken].clip(min=1e-300)),
        )
        unidentified = unidentified_in(fit, said=bool(self.assumed))
        limits, misfit = (*conclusion.limits, *limits_of_clusters(fit), *unidentified), []
        if not self.candidates.trusted and (lapses := to_lapses(fit.draws(len(minds)))):
            misfit.append(f"This model may hide conduct: {lapses}. Rho leaves them out.")
        return replace(conclusion, limits=limits, misfit=misfit).inference(
            self.name,
            log,
            self.observe,
            effects=effect_table(fit) if self.model.has_effects else None,
            conditions=estimates_by_condition(fit, minds) if self.model.by else None,
            **self._types(fit),
            fit=conduct_table(made, chances, log.agents),
            posterior_of=fit.joint,
            fitted=fit,
        )

    def _types(self, fit: SampledFit) -> dict[str, Any]:
        if self.model.types is None:
            return {}
        actors = [fit.probabilities.excerpt.log.agents[k] for k in fit.probabilities.made.actors]
        memberships = membership_table(fit.hierarchy, fit.scores, actors)
        return {"types": type_table(fit), "memberships": memberships}

    def _conclusion(
        self,
        survey: Survey,
        fit: UtilityFit,
        sampled: SampledFit,
        minds: Floats,
        indifference: Indifference,
        of_rho: tuple[Any, Floats, Floats],
        log_chances: Floats,
    ) -> Conclusion:
        """`of_rho` is as from `ties_of`, and `log_chances` are those of the choices made."""
        log, made, (ties, grid, posterior) = survey.log, fit.probabilities.made, of_rho
        in_step, estimates = ties_in_step(fit), estimates_of(fit, minds)
        withhold(ties, in_step, IN_STEP)
        return Conclusion(
            ties=named(ties, log.agents),
            agents=agents_of(fit, minds, log),
            estimates=estimates,
            grid=grid,
            posterior=posterior,
            settings=self._settings(sampled, grid, log) | {"watched": bool(made.audience.any())},
            watched=survey.watched,
            random=[log.agents[actor] for actor in made.actors[look_random(made, log_chances)]],
            envious=indifference.envious,
            mixing=fit.mixing,
            sampling=self.model.sampling,
            limits=(*self.assumed, *limits_of_in_step(in_step), *at_ends(fit, estimates)),
        )

    def _settings(self, fit: SampledFit, grid: Floats, log: Log) -> dict[str, Any]:
        utility, hierarchy = fit.probabilities.utility, fit.hierarchy
        return {
            "utility": {"name": utility.name, **utility.as_written()},
            "method": "draws" if fit.mixing else "grid",
            "beta": utility.parameters["beta"].fixed or "inferred",
            "prior": "learned" if hierarchy.learned else "uniform",
            "priors": {each.name: each.prior_text for each in hierarchy.parameters},
            "population": population_record(fit),
            "by": list(self.model.by),
            "covariates": [each.name for each in hierarchy.conditions.covariates],
            "types": hierarchy.n_types,
            "varying": list(hierarchy.varying),
            "columns": self.columns(log),
            "allows_for_answers": RECEIVED in utility.columns,
            "reputation": self.candidates.reputation.model_dump(),
            "typical": fit.typical,
            "grids": {"rho": grid.tolist(), "witness_rho": self.candidates.witness_rho.tolist()},
        }
