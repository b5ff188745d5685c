"""Markov chains over a whole population, all advanced together.

Each iteration takes up to five steps, and each is exact whatever the approximation is like:

1. A Gibbs step for the population's means and spreads.
2. A step for the population's own parameters.
3. A step for every actor at once, each accepted on its own.
4. The same for every pair. Pairs that share a decision take turns.
5. A step for all that is shared, which carries the actors along wherever their choices do not hold
   them. Step 1 alone is slow when choices say little of each actor.

Steps 2 to 4 are Crank-Nicolson steps, which leave a Student t around the approximation unchanged.
Where that is good, they are nearly independent draws.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.general.approximation import (
    ChoiceLikelihood,
    Conditional,
    Gaussian,
    Parabolas,
)
from socialtom.inference.general.hierarchy import Hierarchy, PopulationMoments, Unknowns
from socialtom.inference.general.population import Hyperparameters, Hyperprior
from socialtom.inference.mixing import CHAINS

_ACCEPTED = 0.4  # the share that step sizes are tuned toward
_RIDGES, _TO_JUDGE = 2, 20  # principal directions of step 5; iterations that it takes to see them
_SNAPSHOTS = 4  # in a window of warm-up, at which the approximation is measured
_TAILS = 4.0  # degrees of freedom of the proposals. With normal tails, a chain would stick in one.
_CLIMBS, _STRIDES = 12, np.array([0.0, 0.25, 1.0, 3.0])  # toward the mode: one for each chain
_SEARCHED, _SEARCH_SD, _OF_START = 96, 1.3, (1.0, 0.25)  # minds; their scores' sd; prior variances
MOST_TURNS = 6  # in an iteration; of more, these many are drawn
_WORTH_THREADS = 200_000  # nanoseconds for each mind

T = TypeVar("T", bound=tuple)


class ScoreDraws(NamedTuple):
    """With a first axis of draws: the first of every chain, then the second, and so on."""

    unknowns: Unknowns
    population: PopulationMoments

    @classmethod
    def joined(cls, parts: list["ScoreDraws"]) -> "ScoreDraws":
        unknowns, population = (
            map(np.concatenate, zip(*each, strict=True)) for each in zip(*parts, strict=True)
        )
        return cls(Unknowns(*unknowns), PopulationMoments(*population))

    def take(self, rows: Any) -> "ScoreDraws":
        unknowns, population = ([each[rows] for each in part] for part in self)
        return ScoreDraws(Unknowns(*unknowns), PopulationMoments(*population))


class Chains:
    def __init__(self, hierarchy: Hierarchy, chances: ChoiceLikelihood, seed: int) -> None:
        self.hierarchy, self.chances, self.rng = hierarchy, chances, np.random.default_rng(seed)
        self.prior = Hyperprior(hierarchy)
        self.hyper = self.prior.start(CHAINS)
        n_actors, n_pairs = len(hierarchy.first_pair), len(hierarchy.owner)
        shapes = (CHAINS, n_actors, hierarchy.sizes[0]), (CHAINS, n_pairs, hierarchy.sizes[1])
        self.unknowns = Unknowns(np.zeros(shapes[0]), np.zeros(shapes[1]), self.hyper.shared)
        self._parts = _Parts(hierarchy, chances)
        size = self.prior.flat(self.hyper).shape[1]
        self._directions = np.vstack([np.eye(size), np.eye(size)[:_RIDGES]]) * 3 / np.sqrt(n_actors)
        self._usual: dict[int, Gaussian] = {}
        self._odds = np.ones(len(self._directions))
        sizes = {"actors": n_actors, "pairs": n_pairs, "shared": 1, "together": len(self._odds)}
        self._log_step = {name: np.full(size, -0.5) for name, size in sizes.items()}
        self._threads = min(os.cpu_count() or 1, CHAINS) if chances.work > _WORTH_THREADS else 1
        self._pool = ThreadPoolExecutor(self._threads)
        self._search()
        for _ in range(_CLIMBS):
            self._climb()
        self.refit([self.unknowns])

    def close(self) -> None:
        self._pool.shutdown()

    def refit(self, around: list[Unknowns]) -> None:
        """Measure the likelihood anew, and its approximation around some states."""
        scores = np.concatenate([self.hierarchy.scores(each) for each in around])
        self._parabolas = Parabolas.around(self.hierarchy, self.chances, scores)
        self._fit = self._log_likelihood(self.unknowns)

    def _search(self) -> None:
        """Start each actor, and then each pair, at the best of many minds from a wide prior.

        From the middle of the prior, one who keeps everything is soonest explained by a beta near
        0. Rho no longer matters there, so neither a climb nor a chain finds the way back.
        """
        hierarchy, (actors, pairs, _) = self.hierarchy, self.hierarchy.parts
        means = hierarchy.is_mean[actors], hierarchy.is_mean[pairs]
        for level in range(1 if hierarchy.turn.any() else 2):
            if not means[level].any():
                continue
            tried = _SEARCH_SD * self.rng.standard_normal((_SEARCHED, len(means[level])))
            tried[0], now, heights = 0.0, list(self.unknowns), []
            tried *= means[level]
            for some in np.split(tried, _SEARCHED // CHAINS):
                now[level] = np.broadcast_to(some[:, None], now[level].shape)
                fit = self._log_likelihood(Unknowns(*now))
                fit = fit if level else self._parts.by_actor(fit)
                heights.append(fit - (some**2).sum(axis=1, keepdims=True) / (2 * _OF_START[level]))
            now[level] = np.tile(tried[np.vstack(heights).argmax(axis=0)], (CHAINS, 1, 1))
            self.unknowns = Unknowns(*now)

    def _climb(self) -> None:
        """A Gauss-Newton step toward the mode. Each chain tries a stride; all take the best."""
        hierarchy, now = self.hierarchy, self.unknowns
        scores = hierarchy.scores(Unknowns(*(each[:1] for each in now)))
        self._parabolas, stay = (
            Parabolas.around(hierarchy, self.chances, scores),
            1 - _STRIDES[:, None, None],
        )
        given = self._conditional(self.hyper)
        tried = given.unknowns(*(stay * each for each in given.noise(now)))
        of_actors, of_pairs = given.log_prior(tried)
        fit = self._parts.by_actor(self._log_likelihood(tried))
        best = (of_actors + hierarchy.by_actor(of_pairs) + fit).argmax(axis=0)
        actors, pairs = (
            np.take_along_axis(each, which[None, :, None], axis=0).repeat(CHAINS, axis=0)
            for each, which in [(tried.actors, best), (tried.pairs, best[hierarchy.owner])]
        )
        self.unknowns = now = Unknowns(actors, pairs, now.population)
        if hierarchy.sizes[2]:
            shared = self._shared_given_the_rest()
            hyper = self.hyper._replace(
                shared=shared.at(stay * shared.noise(now.population[:, None]))[:, 0]
            )
            fit = self._log_likelihood(now._replace(population=hyper.shared)).sum(axis=1)
            point = hyper.shared[[(fit + self.prior.log_density(hyper)).argmax()] * CHAINS]
            self.hyper, self.unknowns = (
                self.hyper._replace(shared=point),
                now._replace(population=point),
            )

    def warm_up(self, length: int) -> None:
        """One window of tuning."""
        states = []
        for number in range(length):
            self._iterate(1 / np.sqrt(number + 2))
            states.append((self.hyper, self.unknowns))
        self.refit(
            [each for _, each in states[:: -max(length // (2 * _SNAPSHOTS), 5)][:_SNAPSHOTS]]
        )
        if length >= _TO_JUDGE and any(self.hierarchy.sizes[:2]):
            self._measure(states[: length // 4 : -(length // _TO_JUDGE)])
            if self._directions.size:
                self._aim(np.array([self.prior.flat(each) for each, _ in states[length // 4 :]]))

    def _measure(self, states: list[tuple[Hyperparameters, Unknowns]]) -> None:
        """Where everyone's noise has really been, for posteriors that are far from normal."""
        noises = [self._conditional(hyper).noise(unknowns) for hyper, unknowns in states]
        for level, each in enumerate(zip(*noises, strict=True)):
            noise = np.concatenate(each)
            mean, trust = noise.mean(axis=0), len(states) / (len(states) + noise.shape[2] + 2)
            covariance = np.einsum("nkd,nke->kde", noise - mean, noise - mean) / len(noise)
            precision = np.linalg.inv(trust * covariance + (1 - trust) * np.eye(noise.shape[2]))
            pull = np.einsum("kde,ke->kd", precision, trust * mean)
            self._usual[level] = Gaussian.of(precision[None], pull[None])

    def _conditional(self, hyper: Hyperparameters) -> Conditional:
        return Conditional(self.hierarchy, self._parabolas, hyper.population, hyper.shared)

    def _aim(self, shared: Floats) -> None:
        """Point step 5 along whatever moved slowly in `shared[iteration, chain, quantity]`."""
        size, flat = shared.shape[2], np.concatenate(shared)
        sds = flat.std(axis=0) + 1e-9
        spans, ridges = np.linalg.eigh(np.cov((flat / sds).T).reshape(size, size))
        ridges = (ridges * np.sign(ridges[:1] + 1e-9)).T[-_RIDGES:]
        self._directions[size:] = ridges * sds * np.sqrt(spans[-_RIDGES:, None].clip(min=0))
        along = np.dstack([shared, shared / sds @ ridges.T])
        slowness = along.var(axis=(0, 1)) / ((along[5:] - along[:-5]) ** 2).mean(axis=(0, 1)).clip(
            min=1e-18
        )
        self._odds = slowness.clip(0.5, 5) - 0.4

    def draw(self, length: int, every: int = 1) -> ScoreDraws:
        kept = []
        for number in range(1, length + 1):
            self._iterate(0.0)
            if number % every == 0:
                unknowns = Unknowns._make(each.astype(np.float32) for each in self.unknowns)
                kept.append(ScoreDraws(unknowns, self.hyper.population))
        return ScoreDraws.joined(kept)

    def _iterate(self, tuning: float) -> None:
        hierarchy, (n_effects, n_deviations, n_shared) = self.hierarchy, self.hierarchy.sizes
        if hierarchy.learned:
            self.hyper = self.prior.draw(self.rng, self.hyper, self.unknowns)
        if n_shared:
            self._move_shared(tuning)
        if not n_effects + n_deviations:
            return
        given = self._conditional(self.hyper)
        noise = given.noise(self.unknowns)
        if n_effects:
            noise = self._move_each(given, noise, None, tuning)
        turns = np.arange(hierarchy.turn.max() + 1 if n_deviations else 0)
        for turn in turns if len(turns) <= MOST_TURNS else self.rng.permutation(turns)[:MOST_TURNS]:
            noise = self._move_each(given, noise, turn, tuning)
        if self._directions.size:
            self._move_together(given, noise, tuning)

    def _shared_given_the_rest(self) -> Gaussian:
        (a, v, g), (pull, curvature), now = self.hierarchy.parts, self._parabolas, self.unknowns
        pull = pull[:, g].sum(axis=0) - np.einsum("pgq,npq->ng", curvature[:, g, v], now.pairs)
        pull -= np.einsum("pgd,npd->ng", curvature[:, g, a], now.actors[:, self.hierarchy.owner])
        precision = curvature[:, g, g].sum(axis=0) + np.diag(self.prior.of_shared**-2)
        return Gaussian.of(np.tile(precision, (CHAINS, 1, 1, 1)), pull[:, None])

    def _move_shared(self, tuning: float) -> None:
        given, now = self._shared_given_the_rest(), self.unknowns
        noise = given.noise(now.population[:, None])
        proposal, gain = self._propose(noise, "shared")
        proposed = self.hyper._replace(shared=given.at(proposal)[:, 0])
        fit = self._log_likelihood(now._replace(population=proposed.shared))
        prior = self.prior.log_density(proposed) - self.prior.log_density(self.hyper)
        taken = self._accept(
            gain + ((fit - self._fit).sum(axis=1) + prior)[:, None], "shared", tuning
        )
        self.hyper, self._fit = (
            _where(taken[:, 0], proposed, self.hyper),
            np.where(taken, fit, self._fit),
        )
        self.unknowns = now._replace(population=self.hyper.shared)

    def _move_each(
        self, given: Conditional, noise: tuple[Floats, ...], turn: int | None, tuning: float
    ) -> Any:
        """Of the pairs whose `turn` it is or, for None, of the actors. Returns the new noise."""
        level, parts = int(turn is not None), self._parts
        moving = np.asarray(turn is None or self.hierarchy.turn == turn)
        hierarchy, name, proposal = self.hierarchy, ("actors", "pairs")[level], list(noise)
        usual = self._usual.get(level)
        moved, gain = self._propose(
            noise[level] if usual is None else usual.noise(noise[level]), name
        )
        moved = moved if usual is None else usual.at(moved)
        proposal[level] = np.where(moving[..., None], moved, noise[level])
        proposed = given.unknowns(*proposal)
        fit, priors = self._log_likelihood(proposed), given.log_prior(proposed)
        of_actors, of_pairs = (
            new - old for new, old in zip(priors, given.log_prior(self.unknowns), strict=True)
        )
        prior = of_pairs if level else of_actors + hierarchy.by_actor(of_pairs)
        whose = parts.actor if turn is None else parts.pair(turn)
        change = _summed(fit - self._fit, whose, gain.shape[1] + 1)[:, :-1]
        taken = self._accept(gain + prior + change, name, tuning * moving) & moving
        proposal[level] = np.where(taken[..., None], proposal[level], noise[level])
        self._fit = np.where(np.c_[taken, np.zeros(CHAINS, bool)][:, whose], fit, self._fit)
        self.unknowns = given.unknowns(*proposal)
        return proposal

    def _move_together(self, given: Conditional, noise: tuple[Floats, ...], tuning: float) -> None:
        which = self._odds.cumsum().searchsorted(self.rng.random(CHAINS) * self._odds.sum())
        size = np.exp(self._log_step["together"][which]) * self.rng.standard_normal(CHAINS)
        hyper = self.prior.moved(self.hyper, size[:, None] * self._directions[which])
        then = self._conditional(hyper)
        proposed = then.unknowns(*noise)
        fit = self._log_likelihood(proposed)
        heights = [
            sum(part.sum(axis=1) for part in (likely, *map_.log_prior(at)))
            + map_.log_scale
            + self.prior.log_density(shared)
            for likely, map_, at, shared in [
                (fit, then, proposed, hyper),
                (self._fit, given, self.unknowns, self.hyper),
            ]
        ]
        taken, chance = self._decide(heights[0] - heights[1])
        np.add.at(self._log_step["together"], which, min(3 * tuning, 0.7) * (chance - _ACCEPTED))
        self.hyper, self.unknowns = (
            _where(taken, hyper, self.hyper),
            _where(taken, proposed, self.unknowns),
        )
        self._fit = np.where(taken[:, None], fit, self._fit)

    def _propose(self, noise: Floats, name: str) -> tuple[Floats, Floats]:
        """A Crank-Nicolson proposal, and the log of its Hastings ratio."""
        rng, shape, before = (
            self.rng,
            (_TAILS + noise.shape[2]) / 2,
            _TAILS + (noise**2).sum(axis=2),
        )
        size = np.exp(self._log_step[name] - 0.7 * rng.standard_exponential(before.shape)).clip(
            max=1
        )
        reach = size * np.sqrt(before / 2 / rng.standard_gamma(shape, before.shape))
        proposal = np.sqrt(1 - size**2)[..., None] * noise + reach[..., None] * rng.standard_normal(
            noise.shape
        )
        return proposal, shape * np.log((_TAILS + (proposal**2).sum(axis=2)) / before)

    def _accept(self, log_ratio: Floats, name: str, tuning: float | Floats) -> Bools:
        taken, chance = self._decide(log_ratio)
        if np.any(tuning):
            change = 2 * tuning * (chance.mean(axis=0) - _ACCEPTED)
            self._log_step[name] = (self._log_step[name] + change).clip(-7, 0.3)
        return taken

    def _decide(self, log_ratio: Floats) -> tuple[Bools, Floats]:
        chance = np.exp(np.minimum(np.fmax(log_ratio, -np.inf), 0))  # NaN is never taken
        return self.rng.random(chance.shape) < chance, chance

    def _log_likelihood(self, unknowns: Unknowns) -> Floats:
        """`(n_chains, n_parts)`"""
        minds = self.hierarchy.values(self.hierarchy.scores(unknowns))
        if self._threads == 1:
            each = self.chances.log_likelihood(minds)
        else:
            each = np.vstack(list(self._pool.map(self.chances.log_likelihood, minds[:, None])))
        return _summed(each, self._parts.of, len(self._parts.actor)).clip(min=-1e100)


class _Parts:
    """Parts of the likelihood that no step splits: pairs or, if those overlap, decisions."""

    def __init__(self, hierarchy: Hierarchy, chances: ChoiceLikelihood) -> None:
        self._hierarchy, pair = hierarchy, hierarchy.pair[chances.cell]
        overlap = hierarchy.turn.any()
        self.of = np.arange(len(pair)) if overlap else pair  # each decision's part
        self.actor = hierarchy.owner[pair] if overlap else hierarchy.owner
        self._pair = hierarchy.pair[chances.share_cell]
        self._part = self.of[chances.made.shares.decision]
        self.pair = cache(self._pair_in)

    def by_actor(self, fit: Floats) -> Floats:
        return _summed(fit, self.actor, len(self._hierarchy.first_pair))

    def _pair_in(self, turn: int) -> Ints:
        """The pair of each part that moves in a turn. Where none does, the number of pairs."""
        turns = self._hierarchy.turn
        whose, moves = np.full(len(self.actor), len(turns)), turns[self._pair] == turn
        whose[self._part[moves]] = self._pair[moves]
        return whose


def _summed(values: Floats, group: Ints, n_groups: int) -> Floats:
    return np.array([np.bincount(group, row, n_groups) for row in values])


def _where(taken: Bools, new: T, old: T) -> T:
    """For each chain, its part of the `new` arrays if its step was `taken`, else of the `old`."""
    return type(new)(
        *(
            _where(taken, one, other)
            if isinstance(one, tuple)
            else np.where(taken, one.T, other.T).T
            for one, other in zip(new, old, strict=True)
        )
    )
