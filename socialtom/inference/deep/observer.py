"""The nested and the naive observer at a depth above 1, where pairs are no longer independent."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from pydantic import Field

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.bounds import Share
from socialtom.files.settings import Settings
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.decisions import Decisions
from socialtom.inference.deep.density import KNOTS, Choices, log_likelihoods
from socialtom.inference.deep.draws import (
    POOR_R_HAT,
    POOR_SIZE,
    NetworkDraws,
    NetworkMixing,
    in_cells,
    marginals,
)
from socialtom.inference.deep.sampler import CHAINS, NetworkSampler
from socialtom.inference.exact import ExactObserver, Found
from socialtom.inference.likelihood import Likelihood
from socialtom.inference.mixing import has_mixed
from socialtom.inference.result import Inference
from socialtom.logs.log import Log
from socialtom.theory.regard import Ties, weigh
from socialtom.theory.rules import DEEP_MENUS_ONLY, Depth, Rules

FIXED_POINT_TERMS, MOST_FIXED_POINT_TERMS = 30, 120  # the second if the first do not settle
MAX_OPTIONS = 6_000_000  # in the whole log
MAX_EFFORT = 64
MAX_PAIRS = 100_000
MAX_GAINS = 60_000_000
MAX_WALKS = 20_000_000  # crossings of a tie, for one density
MAX_LEVELS = 1_000_000  # agents times depth
_FORECAST_DRAWS, _WEIGHED_DRAWS = 1000, 200


class Sampling(Settings):
    """How deep an observer reads regard, and how its chains run if that is above 1."""

    depth: Depth = 1
    damping: Share | None = None  # that of the log's world, or a world's default
    effort: float = Field(default=1.0, ge=0.01, le=MAX_EFFORT)
    seed: int = Field(default=0, ge=0)

    def damping_for(self, log: Log) -> float:
        return (log.rules or Rules()).damping if self.damping is None else self.damping


@dataclass(frozen=True)
class DeepObserver(ExactObserver):
    """The exact observer's assumptions, with the weights of `theory.regard` in place of rho."""

    sampling: Sampling

    def read(self, survey: Survey, map: Map = map) -> Inference:
        if not survey.n_decisions:
            return super().read(survey, map)
        decisions, choices = self._choices(survey)
        sample = self._sampler(decisions, choices).sample(map)
        if self._unsettled(choices, sample):
            longer = choices._replace(terms=MOST_FIXED_POINT_TERMS)
            levels, walks = decisions.n_agents * longer.terms, longer.ties.work(longer.terms)
            if levels <= MAX_LEVELS and walks <= MAX_WALKS:
                choices, sample = longer, self._sampler(decisions, longer).sample(map)
        return self._conclude(survey, decisions, choices, sample)

    def forecast(self, survey: Survey, n_known: Ints, map: Map = map) -> tuple[Floats, list[str]]:
        """The log probability of each decision after each actor's first `n_known`; and any doubts.

        Networks are drawn given the known decisions. Within a pair, they are then reweighted by
        each choice once it has been predicted. The order is that of `Decisions`.
        """
        decisions, choices = self._choices(survey)
        sampler = self._sampler(
            decisions, choices._replace(decision_stop=choices.decision_start + n_known)
        )
        sample, actor = sampler.sample(map), decisions.owner[decisions.pair]
        later = np.flatnonzero(np.arange(len(actor)) >= sampler.choices.decision_stop[actor])
        later = later[np.argsort(decisions.pair[later], kind="stable")]
        first = np.searchsorted(decisions.pair[later], decisions.pair[later])
        each, (through, before) = np.empty(len(actor)), np.full((2, len(later)), -np.inf)
        drawn = (
            _some(part, _FORECAST_DRAWS) for part in (sample.rho, sample.theta, sample.log2_beta)
        )
        for rho, theta, log2_beta in zip(*drawn, strict=True):
            own, other, _ = weigh(choices.ties, rho, choices.terms, choices.damping)
            log_likelihoods(choices, own, other, theta, log2_beta, each)
            running = np.append(0, each[later].cumsum())
            through = np.logaddexp(through, running[1:] - running[first])
            before = np.logaddexp(before, running[:-1] - running[first])
        forecast = np.zeros(len(actor))
        forecast[later] = through - before
        return forecast, self._unmixed(sample, sample.mixing())

    def _sampler(self, decisions: Decisions, choices: Choices) -> NetworkSampler:
        return NetworkSampler(
            choices,
            self.candidates,
            self.first_prior,
            decisions.one_price if self.learns_prior else None,
            self.sampling.effort,
            self.sampling.seed,
        )

    def _choices(self, survey: Survey) -> tuple[Decisions, Choices]:
        log, depth = survey.log, self.sampling.depth
        damping = self.sampling.damping_for(log)
        terms = FIXED_POINT_TERMS if depth == "inf" else depth

        def limit(size: float, most: int, what: str, advice: str = "Use depth 1") -> None:
            if size > most:
                raise InputError(
                    f"{log.name}: depth {depth} takes {size:,.0f} {what}, past the limit of "
                    f"{most:,}. {advice}, or a part of the log."
                )

        if log.episodes:
            raise InputError(f"{log.name}: {DEEP_MENUS_ONLY}")
        self.candidates.reputation.check_plans(survey.most_options)
        limit(survey.n_pairs, MAX_PAIRS, "pairs at once")
        limit(survey.n_decisions * survey.most_options, MAX_OPTIONS, "options at once")
        limit(len(log.agents) * terms, MAX_LEVELS, "levels of regard", "Use less depth")
        decisions = Decisions.of(log.table(), log.agents, {})
        walks = Ties.of(decisions.n_agents, decisions.pairs).work(terms)
        limit(walks, MAX_WALKS, "steps along ties", "Use less depth")
        likelihood = Likelihood(decisions, self.candidates)
        gains = likelihood.plan_start[-1] * (1 if self.candidates.beta else len(KNOTS))
        limit(gains, MAX_GAINS, "reputation gains", "Give beta, or use the naive observer")
        return decisions, Choices.of(
            likelihood, terms, damping, self.candidates.beta, self.candidates.stake
        )

    def _conclude(
        self, survey: Survey, decisions: Decisions, choices: Choices, sample: NetworkDraws
    ) -> Inference:
        candidates, mixing = self.candidates, sample.mixing()
        log2_beta = np.zeros_like(sample.theta) if candidates.beta else sample.log2_beta
        found, _ = Found.of(
            Likelihood(decisions, candidates),
            marginals(candidates.rho, sample.rho),
            marginals(candidates.theta, sample.theta),
            *in_cells(log2_beta),
            mixed=has_mixed(mixing.r_hat, mixing.size),
        )
        grid = candidates.rho.shown(*found.rho.summary[:, [2, 3, 1]].T)
        prior = sample.prior.on_grids(grid, candidates.theta.grid)
        joint = partial(sample.joint, survey.log.agents, decisions.pairs, choices.beta)
        plain = self.inference(survey, prior, found, grid, None, posterior_of=joint)
        own, other, _ = zip(
            *(
                weigh(choices.ties, rho, choices.terms, choices.damping)
                for rho in _some(sample.rho, _WEIGHED_DRAWS)
            ),
            strict=True,
        )
        warnings = self._unmixed(sample, mixing) + self._unsettled(choices, sample)
        return replace(
            plain,
            edges=plain.edges.assign(
                weight=np.mean(other, axis=0), r_hat=mixing.r_hat, ess=mixing.size
            ),
            agents=plain.agents.assign(
                weight=np.mean(own, axis=0)[choices.actor], r_hat=mixing.of_actors
            ),
            warnings=(*warnings, *self._ambiguous(), *plain.warnings),
            limits=(*plain.limits, *self._assumed(survey.log)),
            settings={
                **plain.settings,
                **self.sampling.model_dump(),
                "method": "sampling",
                "damping": choices.damping,
                "moves": sample.moves,
                "chains": CHAINS,
                "draws": sample.rho.shape[1],
                "r_hat": mixing.worst,
                "ess": float(mixing.size.min()),
            },
        )

    def _unmixed(self, sample: NetworkDraws, mixing: NetworkMixing) -> list[str]:
        if mixing.passes:
            return []
        more = min(4 * self.sampling.effort, MAX_EFFORT)
        return [
            f"The chains have not mixed within the limit, of {sample.rho.shape[1]:,} draws each: "
            f"{mixing.poor.sum():,} of {len(mixing.poor):,} pairs have an R-hat above {POOR_R_HAT} "
            f"or under {POOR_SIZE:.0f} effective draws, and the worst R-hat is {mixing.worst:.2f}. "
            + f"Infer again with --effort {more:g}. "
            * (more > self.sampling.effort)
            + "If R-hat stays high, quite different networks explain these choices, and no one of "
            "them should be trusted."
        ]

    def _assumed(self, log: Log) -> list[str]:
        """What a choice log does not say, and the user did not."""
        rho, assumed = self.candidates.rho, []
        if self.sampling.damping is None:
            damping = self.sampling.damping_for(log)
            assumed.append(f"The damping was taken to be {damping:g}. It is not inferred.")
        if rho.adapts and not rho.n_warped:
            assumed.append(
                f"Rho was taken to lie between {rho.grid[0]:g} and {rho.grid[-1]:g}: with beta "
                "unknown, stronger regard cannot be told from a higher beta."
            )
        return [] if log.rules else assumed

    def _ambiguous(self) -> list[str]:
        """Choices show only `beta * W`. A large rho raises `W[i, i]`, which a low beta can undo."""
        if self.candidates.beta or np.abs(self.candidates.rho.grid).max() <= 1:
            return []
        return [
            "With beta unknown, strong regard and a low beta can explain the same choices as mild "
            "regard and a high one. Give --beta, or keep --rho within -1 and 1."
        ]

    def _unsettled(self, choices: Choices, sample: NetworkDraws) -> list[str]:
        if self.sampling.depth != "inf":
            return []
        gaps = [
            weigh(choices.ties, rho, 2 * choices.terms, choices.damping)[1]
            - weigh(choices.ties, rho, choices.terms, choices.damping)[1]
            for rho in _some(sample.rho, _WEIGHED_DRAWS)
        ]
        if (share := np.mean(np.abs(gaps).max(axis=1) > 0.02)) < 0.05:
            return []
        return [
            f"In {share:.0%} of the networks drawn, regard has not settled after {choices.terms} "
            f"levels, and may have no fixed point. This is the result for depth {choices.terms}."
        ]


def _some(draws: np.ndarray, most: int) -> np.ndarray:
    """At most `most` draws, evenly from all chains."""
    return np.concatenate(draws[:, :: -(-draws.shape[1] * CHAINS // most)])
