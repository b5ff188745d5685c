"""From likelihoods to posteriors, when an actor's pairs share its theta and its beta.

    p(beta, theta, rho[:]) ~ p(beta) p(theta) product over j of p(rho[j]) L[j](beta, theta, rho[j])

An unknown beta is summed over on a grid of its own for each actor. That grid starts as doublings
around one over the stakes, and closes in on where the actor's likelihood lies.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.decisions import Decisions
from socialtom.inference.likelihood import Hypotheses, Likelihood
from socialtom.theory.choice import log_total, normalise

DOUBLINGS = np.arange(-5.0, 8.0)  # log2 of beta times the stakes: the knots of its prior
_NEGLIGIBLE = np.exp(-7.0)  # of the likeliest beta
_RESOLVED = 0.6  # a grid is fine enough when no point holds more than this
_MAX_ZOOMS = 4

# The learned prior starts from this many imagined cases, spread evenly, so that a small population
# learns little and no value is ever ruled out.
_IMAGINED_PAIRS, _IMAGINED_ACTORS = 10.0, 3.0
_MAX_LEAPS, _LONGEST_LEAP, _SETTLED = 40, 16, 1e-4


@dataclass(frozen=True)
class Prior:
    rho: Floats
    theta: Floats
    beta: Floats  # at `DOUBLINGS`, and linear between them

    @classmethod
    def uniform(cls, hypotheses: Hypotheses) -> "Prior":
        grids = (hypotheses.rho, hypotheses.theta, DOUBLINGS)
        return cls(*(np.full(len(grid), 1 / len(grid)) for grid in grids))

    @classmethod
    def from_counts(cls, rho: Floats, theta: Floats, beta: Floats) -> "Prior":
        """One round of learning, from the sums of the pairs' and the actors' posteriors.

        The prior of rho is smoothed, less as the population grows, or it would end as a few
        spikes. That of theta is not, since a spike at 0 is to be expected.
        """
        place = np.linspace(0, 1, len(rho))
        blur = np.exp(-0.5 * ((place[:, None] - place) / (0.12 * max(rho.sum(), 1) ** -0.2)) ** 2)
        blur /= blur.sum(axis=1, keepdims=True)
        rho = np.einsum("r,rs->s", rho, blur) + _IMAGINED_PAIRS / len(rho)
        theta, beta = theta + _IMAGINED_ACTORS / len(theta), beta + _IMAGINED_ACTORS / len(beta)
        return cls(*(counts / counts.sum() for counts in (rho, theta, beta)))


class Evidence:
    """Each pair's likelihood over beta, theta and rho."""

    def __init__(self, decisions: Decisions, hypotheses: Hypotheses, beta: float | None) -> None:
        n_betas = 1 if beta else len(DOUBLINGS)
        self.pairs, self.owner = decisions.pairs, decisions.owner
        self.first_pair = decisions.first_pair
        self.n = np.bincount(decisions.pair)
        self.beta = np.full((len(self.first_pair), n_betas), beta or 1.0)
        self.doubling = np.zeros_like(self.beta)  # where each beta lies among `DOUBLINGS`
        # The likelihood is `scaled * exp(shift)`, and the largest along rho of `scaled` is 1.
        self.shift = np.zeros((len(self.pairs), n_betas, len(hypotheses.theta)))
        self.scaled = np.ones((*self.shift.shape, len(hypotheses.rho)))

    @classmethod
    def of(
        cls, hypotheses: Hypotheses, beta: float | None, stake: float, decisions: Decisions
    ) -> "Evidence":
        """The evidence in `decisions`, at one `beta` or, if that is None, at a grid of them."""
        return cls(decisions, hypotheses, beta).weigh(Likelihood(decisions, hypotheses), stake)

    def weigh(self, likelihood: Likelihood, stake: float) -> Self:
        """Read the decisions: once if beta is known, and otherwise on ever finer grids of it."""
        unsettled = np.ones(len(self.beta), bool)
        if self.beta.shape[1] == 1:
            self._fill(likelihood, unsettled)
            return self
        self.doubling[:] = DOUBLINGS
        for zoom in range(_MAX_ZOOMS + 1):
            if zoom:
                unsettled = self._close_in(Prior.uniform(likelihood.hypotheses), always=zoom == 1)
            if unsettled.any():
                self.beta = 2**self.doubling / stake
                self._fill(likelihood, unsettled)
        return self

    def set(self, pairs: Ints, at: int | slice, log_likelihood: Floats) -> None:
        """Store some pairs' log likelihood for the beta numbered `at`."""
        top = log_likelihood.max(axis=-1, keepdims=True)
        self.shift[pairs, at], self.scaled[pairs, at] = top[..., 0], np.exp(log_likelihood - top)

    def log_evidence(self, prior: Prior) -> Floats:
        """`(n_actors,)` the log probability of each actor's choices."""
        return log_total(self._joint(prior)[0], axis=(1, 2))[:, 0, 0]

    def posterior(self, prior: Prior) -> tuple[Floats, Floats]:
        """Each pair's `(n_rho,)` probabilities, and each actor's `(n_betas, n_theta)`."""
        log_joint, marginal = self._joint(prior)
        minds = np.exp(normalise(log_joint, axis=(1, 2)))
        rho = prior.rho * np.einsum("pbtr,pbt->pr", self.scaled, minds[self.owner] / marginal)
        return rho / rho.sum(axis=1, keepdims=True), minds / minds.sum(axis=(1, 2), keepdims=True)

    def knots(self) -> Floats:
        """`(n_actors, n_betas, n_knots)` the weight of each of `DOUBLINGS` in each beta's prior."""
        return np.maximum(1 - np.abs(self.doubling[..., None] - DOUBLINGS), 0)

    def beta_prior(self, prior: Prior) -> Floats:
        """`(n_actors, n_betas)` the prior mass that each beta stands for."""
        if self.beta.shape[1] == 1:
            return np.ones_like(self.beta)
        spacing = self.doubling[:, 1:2] - self.doubling[:, :1]
        return spacing * np.interp(self.doubling, DOUBLINGS, prior.beta)

    def _joint(self, prior: Prior) -> tuple[Floats, Floats]:
        marginal = np.einsum("pbtr,r->pbt", self.scaled, prior.rho)
        by_actor = np.add.reduceat(np.log(marginal) + self.shift, self.first_pair)
        return by_actor + np.log(self.beta_prior(prior)[:, :, None] * prior.theta), marginal

    def _fill(self, likelihood: Likelihood, actors: Bools) -> None:
        pair = likelihood.decisions.pair
        pairs, rows = np.flatnonzero(actors[self.owner]), np.flatnonzero(actors[self.owner[pair]])
        group = np.searchsorted(pairs, pair[rows])
        for at, betas in enumerate(self.beta.T):
            beta = betas[self.owner[pair]]
            gains = likelihood.gains(beta, rows)
            self.set(pairs, at, likelihood.summed(beta, gains, rows, group, len(pairs)))

    def _close_in(self, prior: Prior, always: bool) -> Bools:
        """Narrow the actors' grids of beta to where the likelihood is, and say whose changed."""
        weight = np.exp(normalise(self._joint(prior)[0], axis=(1, 2))).sum(axis=2)
        top, last = weight.max(axis=1), weight.shape[1] - 1
        held = weight > _NEGLIGIBLE * top[:, None]
        low = np.maximum(held.argmax(axis=1) - 1, 0)
        high = np.minimum(last + 1 - held[:, ::-1].argmax(axis=1), last)
        changed = (high - low < last) & (always | (top > _RESOLVED))
        ends = np.take_along_axis(self.doubling, np.column_stack([low, high]), axis=1)[changed]
        self.doubling[changed] = np.linspace(ends[:, 0], ends[:, 1], last + 1, axis=1)
        return changed


def learn_prior(sample: Sequence[Evidence], hypotheses: Hypotheses) -> Prior:
    """Empirical Bayes: the prior that is the mean of the posteriors it leads to, found by EM.

    EM creeps, so every two steps are followed by a leap along them (SQUAREM; Varadhan and Roland,
    2008). The leap is taken in logs, which keeps it among the priors.
    """
    knots = [evidence.knots() for evidence in sample]

    def step(prior: Prior) -> Prior:
        rho, theta, beta = (np.zeros_like(chances) for chances in vars(prior).values())
        for evidence, weights in zip(sample, knots, strict=True):
            of_pairs, minds = evidence.posterior(prior)
            rho = rho + of_pairs.sum(axis=0)
            theta = theta + minds.sum(axis=(0, 1))
            shares = weights * prior.beta
            shares /= shares.sum(axis=2, keepdims=True)
            beta = beta + np.einsum("ab,abk->k", minds.sum(axis=2), shares)
        return Prior.from_counts(rho, theta, beta)

    prior = Prior.uniform(hypotheses)
    sizes = np.cumsum([len(chances) for chances in vars(prior).values()])[:-1]
    for _ in range(_MAX_LEAPS):
        path = [prior := step(prior), prior := step(prior), prior := step(prior)]
        chances = np.array([np.concatenate(list(vars(each).values())) for each in path])
        if np.abs(chances[2] - chances[1]).max() < _SETTLED:
            break
        start, pace, bend = (np.diff(np.log(chances), order, axis=0)[0] for order in range(3))
        reach = np.clip(np.sqrt((pace**2).sum() / max((bend**2).sum(), 1e-300)), 1, _LONGEST_LEAP)
        landing = start + np.clip(2 * reach * pace + reach**2 * bend, -1, 1)
        prior = Prior(*(np.exp(normalise(part)) for part in np.split(landing, sizes)))
    return path[-1]


def trace(
    hypotheses: Hypotheses, beta: float | None, stake: float, prior: Prior, decisions: Decisions
) -> Iterator[Floats]:
    """Every pair's posterior at the start, and after each of `decisions.rounds()`."""
    evidence = Evidence.of(hypotheses, beta, stake, decisions)  # for its grids of beta
    evidence.shift[:], evidence.scaled[:] = 0.0, 1.0
    likelihood, so_far = Likelihood(decisions, hypotheses), np.zeros_like(evidence.scaled)
    betas = [column[decisions.owner[decisions.pair]] for column in evidence.beta.T]
    gains = [likelihood.gains(each, np.arange(len(decisions))) for each in betas]
    yield evidence.posterior(prior)[0]
    for rows in decisions.rounds():
        pairs, apart = decisions.pair[rows], np.arange(len(rows))
        for at, each in enumerate(betas):
            so_far[pairs, at] += likelihood.summed(each, gains[at], rows, apart, len(rows))
        evidence.set(pairs, slice(None), so_far[pairs])
        yield evidence.posterior(prior)[0]
