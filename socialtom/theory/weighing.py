"""Bayes' rule (14.1, 14.7) over named unknowns: on a grid where small, by sampling where not.

Sampling is importance sampling in the priors' standard scores. It starts from the prior. If few
samples carry the weight, half of them are drawn from a Student t that is moved toward the
posterior in tempered steps. The other half stay with the prior, which bounds every weight.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy.special import ndtri

from socialtom.arrays import Floats
from socialtom.errors import InferenceWarning, InputError, did_you_mean
from socialtom.theory.choice import log_total, normalise
from socialtom.theory.posterior import Posterior, Quantities, effective_size
from socialtom.theory.priors import (
    Continuous,
    Finite,
    Unknown,
    grid_scores,
    is_known,
)

T = TypeVar("T")
Method: TypeAlias = Literal["auto", "grid", "sampling"]
#: Yields, for each observation, its name and its log likelihood given those before it.
Likelihoods: TypeAlias = Callable[[Quantities], Iterator[tuple[str, Floats]]]

MAX_CELLS = 50_000_000  # hypotheses times quantities
FEWEST_POINTS, MOST_POINTS = 31, 201  # of a grid over one continuous prior
GRID_ALLOWANCE = 4  # a grid is small if it has at most this many points for each sample
GOOD_SHARE = 0.1  # adaptation stops when the effective sample size is this share of the samples
LOW_EFFECTIVE_SIZE = 100
GROWTH = (4, 16)  # times the samples, while the effective sample size is low
MAX_ROUNDS = 25
TAIL_DEGREES = 8
IMPOSSIBLE = -30.0  # while adapting, the log likelihood of an observation that cannot happen


class TooManyHypotheses(InputError):
    """The likelihood of so many hypotheses at once would pass a limit."""


@dataclass(frozen=True)
class _Weighed:
    posterior: Posterior
    guide: Floats  # unnormalised log weights that still rank the hypotheses that are ruled out
    unexplained: str | None  # the first observation that left no hypothesis standing


def weigh(
    unknowns: Mapping[str, Unknown],
    evidence: Likelihoods,
    *,
    method: Method,
    samples: int | None,
    seed: int,
    start: int = 4096,
    derived: Callable[[Quantities], Quantities] = lambda values: {},
) -> Posterior:
    """The posterior over `unknowns`, and over any quantities `derived` from them.

    Without a number of `samples`, sampling takes `start`, and more while too few carry the weight.
    """
    growth = GROWTH if samples is None else ()
    samples = start if samples is None else samples
    _check(method, samples, seed, len(unknowns))
    problem = _Problem(unknowns, evidence, derived)
    allowance = GRID_ALLOWANCE * samples
    points = problem.points_within(allowance)
    weighed = None
    small = problem.grid_size(points) <= allowance
    if method == "grid" or not problem.free or (method == "auto" and small):
        weighed, resolved = problem.on_grid(points)
        if not resolved and method == "auto":
            weighed = None
        elif not resolved and weighed.unexplained is None:
            _warn('The posterior is narrower than the grid. Use method="sampling".')
    if weighed is None:
        weighed = problem.by_sampling(samples, np.random.default_rng(seed))
        for more in (samples * factor for factor in growth):
            enough = weighed.posterior.effective_sample_size >= LOW_EFFECTIVE_SIZE
            if enough or more * len(unknowns) > MAX_CELLS:
                break
            with suppress(TooManyHypotheses):
                weighed = problem.by_sampling(more, np.random.default_rng(seed))
    if weighed.unexplained is not None:
        raise InputError(
            f"{weighed.unexplained}: no hypothesis explains this, given what came before. "
            "Widen the priors, or allow mistakes with a finite rationality."
        )
    size = weighed.posterior.effective_sample_size
    if weighed.posterior.method == "sampling" and size < LOW_EFFECTIVE_SIZE:
        _warn(f"The effective sample size is only {size:.0f}. Raise `samples`.")
    return weighed.posterior


def numbered(noun: str, given: T | Iterable[T], kind: type[T]) -> list[tuple[str, T]]:
    """One observation or many, each of the right `kind`, with the name that messages give it."""
    many = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    named = []
    for number, observation in enumerate(many, 1):
        if not isinstance(observation, kind):
            raise InputError(
                f"{noun} {number}: {observation!r:.60} is not of type {kind.__name__}."
            )
        named.append((f"{noun} {number}", observation))
    return named


def _warn(message: str) -> None:
    warnings.warn(message, InferenceWarning, stacklevel=4)


def _check(method: str, samples: int, seed: int, n_quantities: int) -> None:
    methods = ("auto", "grid", "sampling")
    if method not in methods:
        raise InputError(f'method: "{method}" is unknown.{did_you_mean(str(method), methods)}')
    most = MAX_CELLS // n_quantities
    if not (isinstance(samples, Integral) and 64 <= samples <= most):
        raise InputError(f"samples: give a whole number from 64 to {most:,}; got {samples!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed: give a whole number, 0 or more; got {seed!r}.")


class _Problem:
    def __init__(
        self,
        unknowns: Mapping[str, Unknown],
        evidence: Likelihoods,
        derived: Callable[[Quantities], Quantities],
    ) -> None:
        self.unknowns, self.evidence, self.derived = unknowns, evidence, derived
        self.free = [name for name, unknown in unknowns.items() if not is_known(unknown)]
        self.continuous = [name for name in self.free if isinstance(unknowns[name], Continuous)]

    def grid_size(self, points: int) -> int:
        sizes = (u.values.size if isinstance(u, Finite) else points for u in self.unknowns.values())
        return math.prod(sizes)

    def points_within(self, allowance: int) -> int:
        fitting = range(MOST_POINTS, FEWEST_POINTS, -2)
        return next((n for n in fitting if self.grid_size(n) <= allowance), FEWEST_POINTS)

    def on_grid(self, points: int) -> tuple[_Weighed, bool]:
        """Weigh every point of the grid, and say whether it was fine enough for the posterior."""
        size, most = self.grid_size(points), MAX_CELLS // len(self.unknowns)
        if size > most:
            raise InputError(
                f"A grid over these priors has {size:,} points; the limit is {most:,}. "
                'Use method="sampling", or priors with fewer values.'
            )
        values, scores, log_prior, stride = {}, [], np.zeros(size), size
        for name in self.free:
            nodes, log_weights = self.unknowns[name].grid(points)
            stride //= nodes.size
            index = np.arange(size) // stride % nodes.size
            values[name] = nodes[index]
            log_prior += log_weights[index]
            if name in self.continuous:
                scores.append(grid_scores(points)[index])
        weighed = self._update(values, log_prior, "grid")
        if not scores or weighed.unexplained is not None:
            return weighed, not scores
        # The trapezoid rule holds while the posterior's narrowest direction spans a grid step.
        _, spread = _moments(np.column_stack(scores), weighed.posterior.log_prob)
        step = np.diff(grid_scores(points))[0]
        return weighed, bool(np.linalg.eigvalsh(spread)[0] > (0.8 * step) ** 2)

    def by_sampling(self, samples: int, rng: np.random.Generator) -> _Weighed:
        from scipy import stats

        def attempt(scores: Floats, log_prior: Floats) -> _Weighed:
            columns = zip(self.free, scores.T, strict=True)
            values = {name: self.unknowns[name].at_scores(column) for name, column in columns}
            return self._update(values, log_prior, "sampling")

        sobol = stats.qmc.Sobol(len(self.free), seed=rng)
        uniform = sobol.random_base2(math.ceil(math.log2(samples)))[:samples]
        scores = from_prior = ndtri(uniform.clip(1e-12))
        best = latest = attempt(scores, np.full(samples, -math.log(samples)))
        kept = samples // 2
        sizes: list[float] = []
        for _ in range(MAX_ROUNDS):
            sizes.append(best.posterior.effective_sample_size)
            stalled = len(sizes) > 3 and LOW_EFFECTIVE_SIZE <= sizes[-1] < 1.2 * sizes[-4]
            if stalled or sizes[-1] >= GOOD_SHARE * samples:
                break
            centre, spread = _moments(scores, _tempered(latest.guide, GOOD_SHARE * samples / 2))
            spread += 1e-12 * np.eye(centre.size)
            proposal = stats.multivariate_t(centre, spread, df=TAIL_DEGREES, seed=rng)
            drawn = proposal.rvs(samples - kept).reshape(-1, centre.size)
            scores = np.vstack([from_prior[:kept], drawn])
            log_ratio = proposal.logpdf(scores) - stats.norm.logpdf(scores).sum(axis=1)
            log_prior = -np.logaddexp(math.log(kept), math.log(samples - kept) + log_ratio)
            latest = attempt(scores, log_prior)
            best = max(latest, best, key=lambda one: one.posterior.effective_sample_size)
        return best

    def _update(
        self, free: Quantities, log_prior: Floats, method: Literal["grid", "sampling"]
    ) -> _Weighed:
        """Multiply each observation into the prior, keeping the means along the way."""
        values = {
            name: free[name] if name in free else np.full(log_prior.size, unknown.grid(1)[0][0])
            for name, unknown in self.unknowns.items()
        }
        extra = self.derived(values)
        shown = {**free, **extra}
        table = np.reshape(list(shown.values()), (len(shown), log_prior.size))
        log_weight, guide, unexplained = log_prior.copy(), log_prior.copy(), None
        log_prob = normalise(log_weight)
        means = [table @ np.exp(log_prob)]
        for place, log_likelihood in self.evidence(values):
            log_weight += log_likelihood
            guide += np.where(np.isneginf(log_likelihood), IMPOSSIBLE, log_likelihood)
            if unexplained is None and np.isneginf(log_weight).all():
                unexplained = place
            log_prob = normalise(log_weight)
            means.append(table @ np.exp(log_prob))
        history = pd.DataFrame(means, columns=list(shown)).rename_axis("observed")
        log_evidence = float(log_total(log_weight)[0])
        posterior = Posterior(
            {**values, **extra},
            log_prob,
            method,
            continuous=frozenset(self.continuous),
            log_prior=log_prior,
            history=history,
            log_evidence=log_evidence,
        )
        return _Weighed(posterior, guide, unexplained)


def _moments(points: Floats, log_prob: Floats) -> tuple[Floats, Floats]:
    """The mean and covariance of weighted `(n, n_dimensions)` points."""
    weights = np.exp(log_prob)
    centre = weights @ points
    offsets = points - centre
    return centre, (offsets.T * weights) @ offsets


def _tempered(log_weights: Floats, size: float) -> Floats:
    """The weights, flattened just enough to have an effective sample size of `size`."""
    power = 1.0
    while effective_size(normalise(power * log_weights)) < size:
        power *= 0.7
    return normalise(power * log_weights)
