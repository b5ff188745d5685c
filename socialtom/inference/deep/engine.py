"""The nested and the naive observer at a depth above 1, where pairs are no longer independent."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.deep.density import KNOTS, Choices
from socialtom.inference.deep.draws import NetworkDraws, in_cells, marginals, weights
from socialtom.inference.deep.sampler import NetworkSampler
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.fit import DRAWS, Draws, Fit
from socialtom.inference.grids.engine import GridEngine
from socialtom.inference.grids.posteriors import GridPosteriors
from socialtom.inference.likelihood import Candidates, Likelihood
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.inference.model import Sampling
from socialtom.inference.result import Inference
from socialtom.logs.log import Log
from socialtom.theory.regard import Ties

FIXED_POINT_TERMS, MOST_FIXED_POINT_TERMS = 30, 120  # the second if the first do not settle
MAX_OPTIONS = 6_000_000  # in the whole log
MAX_PAIRS = 100_000
MAX_GAINS = 60_000_000
MAX_WALKS = 20_000_000  # crossings of a tie, for one density
MAX_LEVELS = 1_000_000  # agents times depth
_WEIGHED_DRAWS = 200


@dataclass(frozen=True)
class NetworkFit(Fit):
    excerpt: Excerpt
    candidates: Candidates
    choices: Choices
    sample: NetworkDraws
    mixing: Mixing | None

    @property
    def free(self) -> set[str]:
        return {"rho", "regard for regard", *self.candidates.inferred}

    def draws(self, n: int = DRAWS) -> Draws:
        made, (own, other) = (
            self.excerpt.decisions,
            weights(self.choices, _some(self.sample.rho, n)),
        )
        beta = np.full(other.shape, self.choices.beta)
        if self.sample.log2_beta.size:
            beta *= 2 ** _some(self.sample.log2_beta, n)[:, made.owner]
        theta = _some(self.sample.theta, n)[:, made.owner]
        values = {
            "beta": beta,
            "theta": theta,
            "rho": other,
            "own_weight": own[:, made.pairs[:, 0]],
        }
        return Draws.of_linear(self.excerpt, self.candidates, values)

    def unsettled(self) -> float:
        """The share of the networks drawn whose regard would still move with more levels."""
        choices, networks = self.choices, _some(self.sample.rho, _WEIGHED_DRAWS)
        deeper = weights(choices._replace(terms=2 * choices.terms), networks)[1]
        return float(np.mean(np.abs(deeper - weights(choices, networks)[1]).max(axis=1) > 0.02))


@dataclass(frozen=True)
class DeepEngine(GridEngine):
    """The grids' assumptions, with the weights of `theory.regard` in place of rho."""

    @property
    def sampling(self) -> Sampling:
        return self.model.sampling

    @property
    def _terms(self) -> int:
        depth = self.sampling.depth
        return FIXED_POINT_TERMS if depth == "inf" else depth

    def admit(self, survey: Survey) -> None:
        super().admit(survey)
        log = survey.log
        self._limit(log, survey.n_pairs, MAX_PAIRS, "pairs at once")
        self._limit(log, survey.n_decisions * survey.most_options, MAX_OPTIONS, "options at once")
        levels = len(log.agents) * self._terms
        self._limit(log, levels, MAX_LEVELS, "levels of regard", "Use less depth")

    def read(self, survey: Survey, map: Map = map) -> Inference:
        if not survey.n_decisions:
            return super().read(survey, map)
        self.admit(survey)
        return self._conclude(survey, self.fit(Excerpt.of(survey.log, survey.log.table()), map=map))

    def fit(self, excerpt: Excerpt, brief: bool = False, map: Map = map) -> NetworkFit:
        def fit_to(choices: Choices) -> NetworkFit:
            sampler = self._sampler(excerpt, choices)
            sample, mixing = (sampler.sample_briefly(map), None) if brief else sampler.sample(map)
            return NetworkFit(excerpt, self.candidates, choices, sample, mixing)

        fit = fit_to(self._choices(excerpt))
        if self._unsettled(fit):
            longer = fit.choices._replace(terms=MOST_FIXED_POINT_TERMS)
            levels, walks = len(excerpt.log.agents) * longer.terms, longer.ties.work(longer.terms)
            if levels <= MAX_LEVELS and walks <= MAX_WALKS:
                return fit_to(longer)
        return fit

    def _sampler(self, excerpt: Excerpt, choices: Choices) -> NetworkSampler:
        return NetworkSampler(
            choices,
            excerpt.log.agents,
            self.candidates,
            self.first_prior,
            excerpt.decisions.one_price if self.model.learns_prior else None,
            self.sampling.effort,
            self.sampling.seed,
        )

    def _limit(self, log: Log, size: float, most: int, what: str, advice: str = "") -> None:
        if size > most:
            raise InputError(
                f"{log.name}: depth {self.sampling.depth} takes {size:,.0f} {what}, past the limit "
                f"of {most:,}. {advice or 'Use depth 1'}, or a part of the log."
            )

    def _choices(self, excerpt: Excerpt) -> Choices:
        log, made, candidates = excerpt.log, excerpt.counted_first().decisions, self.candidates
        walks = Ties.of(made.n_agents, made.pairs).work(self._terms)
        self._limit(log, walks, MAX_WALKS, "steps along ties", "Use less depth")
        likelihood = Likelihood(made, candidates)
        gains = likelihood.plan_start[-1] * (1 if candidates.beta else len(KNOTS))
        self._limit(
            log, gains, MAX_GAINS, "reputation gains", "Give beta, or use the naive observer"
        )
        damping = self.sampling.damping_for(log)
        return Choices.of(likelihood, self._terms, damping, candidates.beta, candidates.stake)

    def _conclude(self, survey: Survey, fit: NetworkFit) -> Inference:
        log, candidates, made = survey.log, self.candidates, fit.excerpt.decisions
        sample, choices, n_pairs = fit.sample, fit.choices, len(made.pairs)
        mixing = cast(Mixing, fit.mixing)  # the fit was not brief
        log2_beta = np.zeros_like(sample.theta) if candidates.beta else sample.log2_beta
        r_hat, mixed = _of_actors(fit, mixing)
        found, _ = GridPosteriors.of(
            Likelihood(made, candidates),
            marginals(candidates.rho, sample.rho),
            marginals(candidates.theta, sample.theta),
            *in_cells(log2_beta),
            mixed=mixing.mixed[:n_pairs] & mixed[made.owner],  # a verdict allows for theta and beta
        )
        grid = candidates.rho.shown(*found.rho.summary[:, [2, 3, 1]].T)
        plain = self.conclusion(
            survey, sample.prior.on_grids(grid, candidates.theta.grid), found, grid
        )
        of_weights = mixing.draws[..., -n_pairs - len(made.actors) :].mean((0, 1), dtype=float)
        other, own = np.split(of_weights, [n_pairs])
        of_ties = {"r_hat": mixing.r_hat[:n_pairs], "ess": mixing.size[:n_pairs]}
        how = {"method": "sampling", "moves": sample.moves}
        deep = {"depth": self.sampling.depth, "damping": choices.damping}
        conclusion = replace(
            plain,
            ties=plain.ties.assign(weight=other, **of_ties),
            agents=plain.agents.assign(weight=own, r_hat=r_hat),
            settings={**plain.settings, **deep, **how},
            mixing=mixing,
            sampling=self.sampling,
            limits=(*plain.limits, *self._assumed(log)),
            warnings=(*self._unsettled(fit), *self._ambiguous(), *plain.warnings),
        )
        joint = partial(sample.joint, log.agents, made.pairs, choices.beta)
        return conclusion.inference(self.name, log, self.observe, posterior_of=joint, fitted=fit)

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

    def _unsettled(self, fit: NetworkFit) -> list[str]:
        if self.sampling.depth != "inf" or (share := fit.unsettled()) < 0.05:
            return []
        terms = fit.choices.terms
        return [
            f"In {share:.0%} of the networks drawn, regard has not settled after {terms} levels, "
            f"and may have no fixed point. This is the result for depth {terms}."
        ]


def _of_actors(fit: NetworkFit, mixing: Mixing) -> tuple[Floats, Bools]:
    """For each actor, the worse R-hat of its theta and its beta, and whether both have mixed."""
    n_pairs, sample = fit.sample.rho.shape[2], fit.sample
    whose = np.r_[np.flatnonzero(sample.has_theta), : sample.log2_beta.shape[2]]
    theirs, r_hat = slice(n_pairs, n_pairs + len(whose)), np.ones(len(sample.has_theta))
    np.maximum.at(r_hat, whose, mixing.r_hat[theirs])
    return r_hat, np.bincount(whose, ~mixing.mixed[theirs], len(r_hat)) == 0


def _some(draws: np.ndarray, most: int) -> np.ndarray:
    """At most `most` draws, evenly from all chains."""
    return np.concatenate(draws[:, :: -(-draws.shape[1] * CHAINS // most)])
