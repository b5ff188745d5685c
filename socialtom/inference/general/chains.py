"""Markov chains over a whole population, all advanced together.

Each iteration takes these steps, and each is exact whatever the approximation is like:

1. A Gibbs step for everyone's type, and for the population's means and spreads.
2. A step for the population's own parameters.
3. A step for every actor at once, each accepted on its own. It either carries the actor's pairs
   along, or leaves their totals as they are.
4. The same for every pair. Pairs that share a decision take turns.
5. Steps 1 to 4 again.
6. A step to another type for every actor, which carries its effects along.
7. A step for all that is shared, which carries the actors along wherever their choices do not hold
   them. Step 1 alone is slow when choices say little of each actor.
8. A step that moves some of each pair's total to its actor, or back.
9. Steps along the `Ridge` of beta, if there is one.

Steps 2 to 4 are those of `proposals`. They are taken in the noise of a `Conditional`, whose
posterior changes little with the population.
"""

from typing import TypeVar

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.general.approximation import (
    ChoiceLikelihood,
    Conditional,
    Parabolas,
    shared_given,
)
from socialtom.inference.general.gaussian import Prior
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws, Unknowns
from socialtom.inference.general.parts import Parts, summed
from socialtom.inference.general.population import Hyperparameters, Hyperprior, picked
from socialtom.inference.general.proposals import Mixtures, Proposals
from socialtom.inference.general.ridge import Ridge
from socialtom.inference.general.start import near_the_mode
from socialtom.inference.mixing import CHAINS

MOST_TURNS = 6  # in a sweep; of more, these many are drawn
SWEEPS = 2  # in an iteration
_HOLDS = 0.8  # the share of step 3 that leaves each pair's total as it is
_ACCEPTED = 0.4  # the share of step 7 that its sizes are tuned toward
_RIDGES, _TO_JUDGE = 3, 15  # principal directions of step 7; draws of a chain that it takes to see
_SNAPSHOTS = 32  # at which the approximation is measured
_MOST_STUDIED, _MOST_NUMBERS = 1600, 10_000_000  # draws that proposals are fitted to

T = TypeVar("T", bound=tuple)


class Chains:
    def __init__(self, hierarchy: Hierarchy, chances: ChoiceLikelihood, seed: int) -> None:
        self.hierarchy, self.rng = hierarchy, np.random.default_rng(seed)
        self.prior, self._parts = Hyperprior(hierarchy), Parts(hierarchy, chances)
        self.unknowns = near_the_mode(self._parts, self.prior, self.rng)
        self.hyper = self.prior.start(CHAINS)._replace(shared=self.unknowns.population)
        counts = len(hierarchy.first_pair), len(hierarchy.owner), 1
        self._proposals = [Proposals(*each) for each in zip(counts, hierarchy.sizes, strict=True)]
        unit = np.eye(self.prior.flat(self.hyper).shape[1])
        self._directions = np.vstack([unit, unit[:_RIDGES]]) * 2 / np.sqrt(counts[0])
        self._odds, self._log_step = np.ones(len(self._directions)), np.zeros(len(self._directions))
        self._has_types, self._stride = False, 0.1
        self._ridge = Ridge.find(hierarchy, chances, hierarchy.scores(self.unknowns)[:1])
        self.measure(self.unknowns)

    def close(self) -> None:
        self._parts.close()

    @property
    def work(self) -> float:
        """About how many nanoseconds an iteration takes."""
        tiers = self.hierarchy
        turns = min(tiers.turn.max() + 1, MOST_TURNS)
        steps = SWEEPS * np.dot(np.sign(tiers.sizes), (1, turns, 1)) + 1
        steps += SWEEPS * bool(self._ridge) + (tiers.n_types > 1)
        return float(steps * (CHAINS * (self._parts.chances.work + 300 * len(tiers.pair)) + 5e5))

    def measure(self, around: Unknowns) -> None:
        """Work out the likelihood anew, and its approximation around some states."""
        scores = self.hierarchy.scores(around)
        self._parabolas = Parabolas.around(self.hierarchy, self._parts.chances, scores)
        self._fit = self._parts.log_likelihood(self.unknowns)

    def divide(self, kinds: Ints) -> None:
        """Give each actor a type in each chain. Until now all were of the first."""
        population, self._has_types = self.hyper.population, True
        covariance = population.covariance[:, [0] * self.hierarchy.n_types]
        rates, size = self.hyper.rates.copy(), self.hierarchy.sizes[0]
        rates[:, : covariance[0, ..., 0].size] = np.tile(rates[:, :size], self.hierarchy.n_types)
        population = population._replace(kinds=kinds.astype(np.int8), covariance=covariance)
        self.hyper = self.hyper._replace(population=population, rates=rates)
        for _ in range(5):
            self.hyper = self.prior.draw(self.rng, self.hyper, self.unknowns)

    def draw(self, length: int, every: int = 1, tunes: bool = False) -> ScoreDraws:
        """Only while it `tunes` do the sizes of steps change."""
        kept = []
        for number in range(1, length + 1):
            self._iterate(tunes * 2 / np.sqrt(number + 3))
            if number % every == 0:
                unknowns = Unknowns._make(each.astype(np.float32) for each in self.unknowns)
                kept.append(ScoreDraws(unknowns, self.hyper.population))
        return ScoreDraws.joined(kept)

    def learn(self, draws: ScoreDraws) -> None:
        """Fit the approximation, the proposals and the directions of step 7 to some `draws`."""
        tiers, n = self.hierarchy, len(draws.population.means)
        self.measure(draws.take(self.rng.permutation(n)[:_SNAPSHOTS]).unknowns)
        if n < CHAINS * _TO_JUDGE:
            return
        numbers = len(tiers.owner) * len(tiers.parameter) ** 2
        most = np.clip(_MOST_NUMBERS // numbers, CHAINS * _TO_JUDGE, _MOST_STUDIED)
        some = draws.take(self.rng.permutation(n)[:most])
        given = Conditional(tiers, self._parabolas, some.population, some.unknowns.population)
        anyone = self.prior.newcomers(self.rng, some).unknowns
        noises = list(zip(given.noise(some.unknowns), given.noise(anyone), strict=True))
        if tiers.sizes[2]:
            shared = shared_given(tiers, self._parabolas, some.unknowns, self.prior.of_shared)
            noise = shared.noise(some.unknowns.population[:, None])
            noises.append((noise, 3 * noise))
        for proposals, (noise, wider) in zip(self._proposals, noises, strict=False):
            if noise.size:
                proposals.mixtures = Mixtures.fitted(noise, wider, self.rng)
        if any(tiers.sizes[:2]) and self._directions.size:
            hyper = Hyperparameters(draws.population, np.empty(0), draws.unknowns.population)
            self._aim(self.prior.flat(hyper).reshape(n // CHAINS, CHAINS, -1))

    def _aim(self, shared: Floats) -> None:
        """Point step 7 along whatever moved slowly in `shared[draw, chain, quantity]`."""
        size, flat = shared.shape[2], np.concatenate(shared)
        sds = flat.std(axis=0) + 1e-9
        spans, ridges = np.linalg.eigh(np.cov((flat / sds).T).reshape(size, size))
        ridges = (ridges * np.sign(ridges[:1] + 1e-9)).T[-_RIDGES:]
        self._directions[size:] = ridges * sds * np.sqrt(spans[-_RIDGES:, None].clip(min=0))
        along = np.dstack([shared, shared / sds @ ridges.T])
        moved = ((along[3:] - along[:-3]) ** 2).mean(axis=(0, 1)).clip(min=1e-18)
        self._odds = ((along.var(axis=(0, 1)) / moved).clip(0.5, 10) - 0.45) ** 2

    def _conditional(self, hyper: Hyperparameters) -> Conditional:
        return Conditional(self.hierarchy, self._parabolas, hyper.population, hyper.shared)

    def _iterate(self, tuning: float) -> None:
        tiers, (n_effects, n_deviations, n_shared) = self.hierarchy, self.hierarchy.sizes
        turns = np.arange(tiers.turn.max() + 1 if n_deviations else 0)
        for _ in range(SWEEPS):
            if self._has_types:
                chances = self.prior.memberships(self.hyper.population, self.unknowns.actors)
                self.hyper = self._of_kinds(picked(chances, self.rng.random(chances.shape[:2])))
            if tiers.learned:
                self.hyper = self.prior.draw(self.rng, self.hyper, self.unknowns)
            if n_shared:
                self._move_shared(tuning)
            if not n_effects + n_deviations:
                return
            self._given = self._conditional(self.hyper)
            self._noise = self._given.noise(self.unknowns)
            if n_effects:
                self._move_each(None, tuning)
            for turn in self.rng.permutation(turns)[:MOST_TURNS]:
                self._move_each(turn, tuning)
        if self._has_types:
            self._move_types()
        if self._directions.size:
            self._move_together(tuning)
        if tiers.link.any() and len(tiers.first_pair) > 1:
            self._move_split()
        for _ in range(SWEEPS if self._ridge else 0):
            self._move_along(tuning)

    def _of_kinds(self, kinds: Ints) -> Hyperparameters:
        return self.hyper._replace(population=self.hyper.population._replace(kinds=kinds))

    def _move_shared(self, tuning: float) -> None:
        now, sds = self.unknowns, self.prior.of_shared
        given, at = shared_given(self.hierarchy, self._parabolas, now, sds), now.population[:, None]
        precision = np.tile(np.diag(sds**-2), (CHAINS, 1, 1, 1))
        prior = Prior(np.zeros(at.shape), precision, np.zeros((CHAINS, 1), np.int8))
        noise, gain = self._proposals[2].propose(self.rng, given.noise(at), at, prior, given.factor)
        to = given.at(noise)
        fit = self._parts.log_likelihood(now._replace(population=to[:, 0]))
        gain += prior.log_kernel(to) - prior.log_kernel(at)
        taken, chance = self._decide(gain + (fit - self._fit).sum(axis=1, keepdims=True))
        if tuning:
            self._proposals[2].tune(chance, tuning)
        shared, self._fit = (
            np.where(taken, to[:, 0], now.population),
            np.where(taken, fit, self._fit),
        )
        self.hyper, self.unknowns = (
            self.hyper._replace(shared=shared),
            now._replace(population=shared),
        )

    def _move_each(self, turn: int | None, tuning: float) -> None:
        """Of the pairs whose `turn` it is or, for None, of the actors."""
        tiers, given, now, level = self.hierarchy, self._given, self.unknowns, int(turn is not None)
        proposals, noise = self._proposals[level], list(self._noise)
        noise[level], gain = proposals.propose(
            self.rng, noise[level], now[level], given.priors[level], given.maps[level].factor
        )
        moving = np.asarray(turn is None or tiers.turn == turn)
        if not moving.all():
            noise[1] = np.where(moving[:, None], noise[1], self._noise[1])
        proposed = given.unknowns(*noise)
        if turn is None and tiers.sizes[1]:
            held = now.pairs - (proposed.actors - now.actors)[:, tiers.owner] @ tiers.link
            holds = (self.rng.random(gain.shape) < _HOLDS)[:, tiers.owner, None]
            proposed = proposed._replace(pairs=np.where(holds, held, proposed.pairs))
        fit = self._parts.log_likelihood(proposed)
        for k in range(level, 2 if tiers.sizes[1] else 1):
            change = given.priors[k].log_kernel(proposed[k]) - given.priors[k].log_kernel(now[k])
            gain += change if k == level else tiers.by_actor(change)
        whose = self._parts.actor if turn is None else self._parts.pair(turn)
        taken, chance = self._decide(gain + summed(fit - self._fit, whose, len(gain.T) + 1)[:, :-1])
        if tuning:
            proposals.tune(chance, tuning * moving)
        taken &= moving
        self._keep(taken, level, whose, proposed, fit)
        self._noise = given.noise(self.unknowns)

    def _move_types(self) -> None:
        tiers, (shares, kinds) = self.hierarchy, self.hyper.population[3:]
        other = (kinds + self.rng.integers(1, tiers.n_types, kinds.shape, np.int8)) % tiers.n_types
        proposed, fit, gain = self._carried(self._of_kinds(other))
        new, old = (np.take_along_axis(shares, each, axis=1) for each in (other, kinds))
        taken, _ = self._decide(gain + np.log(new / old))
        self._keep(taken, 0, self._parts.actor, proposed, fit)
        self.hyper = self._of_kinds(np.where(taken, other, kinds))
        self._given = self._conditional(self.hyper)

    def _move_together(self, tuning: float) -> None:
        which = self._odds.cumsum().searchsorted(self.rng.random(CHAINS) * self._odds.sum())
        size = np.exp(self._log_step[which]) * self.rng.standard_normal(CHAINS)
        hyper = self.prior.moved(self.hyper, size[:, None] * self._directions[which])
        proposed, fit, gain = self._carried(hyper)
        prior = self.prior.log_density(hyper) - self.prior.log_density(self.hyper)
        chance = self._take(gain.sum(axis=1) + prior, hyper, proposed, fit)
        if tuning:
            np.add.at(self._log_step, which, min(1.5 * tuning, 0.7) * (chance - _ACCEPTED))

    def _carried(self, hyper: Hyperparameters) -> tuple[Unknowns, Floats, Floats]:
        """The unknowns of the same noise under `hyper`, their fit, and each actor's gain."""
        then = self._conditional(hyper)
        proposed = then.unknowns(*self._noise)
        fit = self._parts.log_likelihood(proposed)
        gain = self._parts.by_actor(fit - self._fit)
        for k in range(2 if self.hierarchy.sizes[1] else 1):
            new, old = (
                each.priors[k].log_kernel(at[k]) + each.log_scale(k)
                for each, at in [(then, proposed), (self._given, self.unknowns)]
            )
            gain += self.hierarchy.by_actor(new - old) if k else new - old
        return proposed, fit, gain

    def _move_along(self, tuning: float) -> None:
        assert self._ridge is not None
        step = self._stride * self.rng.standard_normal(CHAINS)
        hyper, proposed, gain = self._ridge.followed(self.prior, self.hyper, self.unknowns, step)
        fit = self._parts.log_likelihood(proposed)
        chance = self._take(gain + (fit - self._fit).sum(axis=1), hyper, proposed, fit)
        self._stride *= np.exp(tuning * (chance.mean() - _ACCEPTED))

    def _take(self, gain: Floats, hyper: Hyperparameters, to: Unknowns, fit: Floats) -> Floats:
        """Decide on a step of each whole chain. Gives its chance."""
        taken, chance = self._decide(gain)
        self.hyper, self.unknowns = (
            _where(taken, hyper, self.hyper),
            _where(taken, to, self.unknowns),
        )
        self._fit = np.where(taken[:, None], fit, self._fit)
        return chance

    def _move_split(self) -> None:
        """Each pair's total stays as it is, and so does the likelihood."""
        hyper, unknowns, gain = self.prior.resplit(self.rng, self.hyper, self.unknowns)
        self._take(gain, hyper, unknowns, self._fit)

    def _keep(self, taken: Bools, level: int, whose: Ints, proposed: Unknowns, fit: Floats) -> None:
        """The `proposed` unknowns of the actors or pairs whose step was `taken`."""
        (actors, pairs, shared), moved = self.unknowns, taken[..., None]
        if not level:
            actors, moved = np.where(moved, proposed.actors, actors), moved[:, self.hierarchy.owner]
        self.unknowns = Unknowns(actors, np.where(moved, proposed.pairs, pairs), shared)
        of_parts = np.hstack([taken, np.zeros((CHAINS, 1), bool)])[:, whose]
        self._fit = np.where(of_parts, fit, self._fit)

    def _decide(self, log_ratio: Floats) -> tuple[Bools, Floats]:
        chance = np.exp(np.minimum(np.fmax(log_ratio, -np.inf), 0))  # NaN is never taken
        return self.rng.random(chance.shape) < chance, chance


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
