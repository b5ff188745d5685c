"""The nested and the naive observer at a depth above 1, where pairs are no longer independent."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.files.bounds import Share
from socialtom.files.settings import Settings
from socialtom.inference.axes import Cells
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.decisions import Decisions
from socialtom.inference.deep.density import KNOTS, Choices, log_likelihoods
from socialtom.inference.deep.sampler import CHAINS, Sample, Sampler, on_grid
from socialtom.inference.exact import ExactObserver, Found
from socialtom.inference.findings import Marginals
from socialtom.inference.likelihood import DOUBLINGS, Likelihood
from socialtom.inference.mixing import diagnose
from socialtom.inference.result import Inference
from socialtom.logs.log import Log
from socialtom.theory.regard import Ties, weigh
from socialtom.theory.rules import DEEP_MENUS_ONLY, Depth, Rules

FIXED_POINT_TERMS = 30
MAX_OPTIONS = 6_000_000  # in the whole log
MAX_EFFORT = 64
MAX_PAIRS = 100_000
MAX_GAINS = 60_000_000
MAX_WALKS = 20_000_000  # crossings of a tie, for one density
MAX_LEVELS = 1_000_000  # agents times depth
POOR_R_HAT, BAD_R_HAT, POOR_SIZE = 1.05, 1.2, 100.0
_FINE_DOUBLINGS = np.linspace(DOUBLINGS[0], DOUBLINGS[-1], 241)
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
        sampler = self._sampler(choices)
        return self._conclude(survey, decisions, sampler, sampler.sample(map))

    def forecast(self, survey: Survey, n_known: Ints, map: Map = map) -> tuple[Floats, list[str]]:
        """The log probability of each decision after each actor's first `n_known`; and any doubts.

        Networks are drawn given the known decisions. Within a pair, they are then reweighted by
        each choice once it has been predicted. The order is that of `Decisions`.
        """
        decisions, choices = self._choices(survey)
        sampler = self._sampler(choices._replace(decision_stop=choices.decision_start + n_known))
        sample, actor = sampler.sample(map), decisions.owner[decisions.pair]
        later = np.flatnonzero(np.arange(len(actor)) >= sampler.choices.decision_stop[actor])
        later = later[np.argsort(decisions.pair[later], kind="stable")]
        first = np.searchsorted(decisions.pair[later], decisions.pair[later])
        each, (through, before) = np.empty(len(actor)), np.full((2, len(later)), -np.inf)
        drawn = (
            _some(part, _FORECAST_DRAWS) for part in (sample.rho, sample.theta, sample.doubling)
        )
        for rho, theta, doubling in zip(*drawn, strict=True):
            own, other, _ = weigh(choices.ties, rho, choices.terms, choices.damping)
            log_likelihoods(choices, own, other, self.candidates.theta.grid[theta], doubling, each)
            running = np.append(0, each[later].cumsum())
            through = np.logaddexp(through, running[1:] - running[first])
            before = np.logaddexp(before, running[:-1] - running[first])
        forecast = np.zeros(len(actor))
        forecast[later] = through - before
        return forecast, self._unmixed(*diagnose(sample.rho), np.ones(1))

    def _sampler(self, choices: Choices) -> Sampler:
        infers_beta = self.candidates.beta is None
        return Sampler(
            choices,
            self.candidates,
            infers_beta,
            self.learns_prior,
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
        self, survey: Survey, decisions: Decisions, sampler: Sampler, sample: Sample
    ) -> Inference:
        choices, n_actors = sampler.choices, sampler.n_actors
        doubling = sample.doubling if sampler.infers_beta else np.zeros((1, 1, n_actors))
        rho, theta = self.candidates.rho.grid, self.candidates.theta.grid
        found, _ = Found.of(
            Likelihood(decisions, self.candidates),
            Marginals.on(rho, on_grid(sample.rho, rho)),
            Marginals.on(theta, sampler.theta_posterior(sample)),
            on_grid(doubling, _FINE_DOUBLINGS),
            Cells.around(_FINE_DOUBLINGS).repeated(n_actors),
        )
        plain = self.inference(survey, sample.prior, found, rho, None)
        r_hat, size = diagnose(sample.rho)
        minds = np.where(sampler.watched, diagnose(sample.theta.astype(float))[0], 1.0)
        if sampler.infers_beta:
            minds = np.maximum(minds, diagnose(sample.doubling)[0])
        some = _some(sample.rho, _WEIGHED_DRAWS)
        own, other, _ = zip(
            *(weigh(choices.ties, rho, choices.terms, choices.damping) for rho in some), strict=True
        )
        warnings = self._unmixed(r_hat, size, minds) + self._unsettled(choices, some)
        warnings += self._ambiguous()
        return replace(
            plain,
            edges=plain.edges.assign(weight=np.mean(other, axis=0), r_hat=r_hat, ess=size),
            agents=plain.agents.assign(weight=np.mean(own, axis=0)[choices.actor], r_hat=minds),
            warnings=(*warnings, *plain.warnings),
            settings={
                **plain.settings,
                **self.sampling.model_dump(),
                "damping": choices.damping,
                "moves": "jumps on the grid" if sample.on_grid else "Hamiltonian glides",
                "chains": CHAINS,
                "draws": sample.rho.shape[1],
                "r_hat": float(max(r_hat.max(), minds.max())),
                "ess": float(size.min()),
            },
        )

    def _unmixed(self, r_hat: Floats, size: Floats, of_minds: Floats) -> list[str]:
        poor = (r_hat > POOR_R_HAT) | (size < POOR_SIZE)
        worst = max(r_hat.max(), of_minds.max())
        if poor.mean() < 0.05 and worst < BAD_R_HAT:
            return []
        more = min(4 * self.sampling.effort, MAX_EFFORT)
        return [
            f"The chains have not mixed: {poor.sum():,} of {len(poor):,} pairs have an R-hat above "
            f"{POOR_R_HAT} or under {POOR_SIZE:.0f} effective draws, and the worst R-hat is "
            f"{worst:.2f}. Try --effort {more:g}. If R-hat stays high, quite different "
            "networks explain these choices, and no one of them should be trusted."
        ]

    def _ambiguous(self) -> list[str]:
        """Choices show only `beta * W`. A large rho raises `W[i, i]`, which a low beta can undo."""
        if self.candidates.beta or np.abs(self.candidates.rho.grid).max() <= 1:
            return []
        return [
            "With beta unknown, strong regard and a low beta can explain the same choices as mild "
            "regard and a high one. Give --beta, or keep --rho within -1 and 1."
        ]

    def _unsettled(self, choices: Choices, draws: Floats) -> list[str]:
        if self.sampling.depth != "inf":
            return []
        gaps = [
            weigh(choices.ties, rho, 2 * choices.terms, choices.damping)[1]
            - weigh(choices.ties, rho, choices.terms, choices.damping)[1]
            for rho in draws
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
