"""Markov chains over a whole population, all advanced together.

Each iteration takes these steps, and each is exact whatever the approximation is like:

1. A Gibbs step for everyone's type, and for the population's means and spreads.
2. A step for the population's own parameters.
3. A sweep of `OwnSteps`.
4. Steps 1 to 3 again.
5. A step to another type for every actor.
6. A step in one of the `Directions` of all that is shared, which carries the actors along wherever
   their choices do not hold them. Step 1 alone is slow when choices say little of each actor.
7. The same in the `Correlations` of the actors' effects, if those have moved slowly.
8. With few actors, another like step 6 that carries them along in full.
9. Steps out of the `funnels`, along the `Ridge`, and for the `Slowest`, where there are any.

Slow chains may also take the Hamiltonian step of `Gliding`. That counts as however many iterations
take as long.
"""

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.general import funnels
from socialtom.inference.general.approximation import (
    ChoiceLikelihood,
    Conditional,
    Parabolas,
    shared_given,
)
from socialtom.inference.general.correlations import Correlations
from socialtom.inference.general.directions import ACCEPTED, Directions
from socialtom.inference.general.gaussian import Prior
from socialtom.inference.general.gliding import Gliding
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws, Unknowns
from socialtom.inference.general.own_steps import MOST_TURNS, OwnSteps
from socialtom.inference.general.parts import Parts
from socialtom.inference.general.population import Hyperparameters, Hyperprior, picked
from socialtom.inference.general.proposals import Mixtures, Proposals
from socialtom.inference.general.ridge import Ridge
from socialtom.inference.general.slowest import Slowest
from socialtom.inference.general.start import near_the_mode
from socialtom.inference.general.state import ChainState
from socialtom.inference.mixing import CHAINS
from socialtom.theory.priors import Finite

SWEEPS = 2  # in an iteration
_TO_JUDGE = 15  # the draws of a chain that it takes to learn from
_FEW = 20  # actors, whose sds may be so large that the approximation fails
_BETWEEN_GLIDES, _TO_TUNE_GLIDES, _MOST_LEAPS = 2, (200, 300), 120  # iterations; and in a glide
_SLOW, _MOST_TURNINGS = 1.0, 2  # the correlations' slowness that earns them a step; and such steps
_TO_JUDGE_CORRELATIONS = 200  # draws of a chain
_TO_GLIDE = 80, 40  # iterations for each effective draw; and where slopes have a closed form
_SNAPSHOTS = 32  # at which the approximation is measured
_MOST_STUDIED, _MOST_NUMBERS = 1600, 10_000_000  # draws that proposals are fitted to


class Chains:
    def __init__(self, hierarchy: Hierarchy, chances: ChoiceLikelihood, seed: int) -> None:
        self.hierarchy, self.rng = hierarchy, np.random.default_rng(seed)
        self.prior, self._parts = Hyperprior(hierarchy), Parts(hierarchy, chances, CHAINS)
        at = near_the_mode(self._parts, self.prior, self.rng)
        hyper, scores = (
            self.prior.start(CHAINS)._replace(shared=at.population),
            hierarchy.scores(at),
        )
        self.now = ChainState(self.rng, hyper, at, self._parts.log_likelihood(at))
        counts = len(hierarchy.first_pair), len(hierarchy.owner), 1
        *own, self._of_shared = map(Proposals, counts, hierarchy.sizes)
        self._own = OwnSteps(self._parts, Parabolas.around(hierarchy, chances, scores), own)
        self._directions = Directions(self.prior.flat(hyper).shape[1], counts[0])
        self._ridge, self._stride = Ridge.find(hierarchy, chances, scores[:1]), 0.1
        self._has_types = False
        self._correlations: tuple[Correlations, Directions] | None = None
        self._narrow: Ints = np.empty(0, np.int64)
        self._slowest: Slowest | None = None
        self._gliding: Gliding | None = None
        self._has_tried = False
        self._owed, self._since = 0.0, 0  # iterations' worth of gliding; iterations since a glide

    def close(self) -> None:
        self._parts.close()

    @property
    def work(self) -> float:
        """About how many nanoseconds an iteration takes."""
        tiers = self.hierarchy
        turns = min(tiers.turn.max() + 1, MOST_TURNS)
        sweep = np.dot(np.sign(tiers.sizes), (1, turns, 1)) + bool(self._ridge)
        steps = SWEEPS * sweep + 2 + (tiers.n_types > 1)
        return float(steps * (CHAINS * (self._parts.chances.work + 300 * len(tiers.pair)) + 5e5))

    def is_slow(self, slowness: float) -> bool:
        """Whether so many iterations for each effective draw make gliding worth a try."""
        minds = self.hierarchy.values(self.hierarchy.scores(self.now.unknowns))
        return slowness > _TO_GLIDE[self._parts.chances.slopes(minds) is not None]

    def try_gliding(self, draws: ScoreDraws) -> bool:
        """Once, after some `draws`. Whether the chains go on gliding, as they do if it is cheap."""
        tiers, has_tried, self._has_tried = self.hierarchy, self._has_tried, True
        on_grids = any(isinstance(each.prior, Finite) for each in tiers.parameters)
        if has_tried or on_grids or tiers.turn.any() or not tiers.learned:
            return False
        self._gliding = gliding = Gliding(self._parts, self.prior)
        for length in _TO_TUNE_GLIDES:
            gliding.learn(draws)
            draws = ScoreDraws.joined([draws.spaced(_SNAPSHOTS * CHAINS), self.draw(length)])
            if gliding.n_leaps > _MOST_LEAPS:  # the posterior has walls
                self._gliding, self._owed = None, 0.0
                return False
        gliding.learn(draws)
        return True

    def divide(self, kinds: Ints) -> None:
        """Give each actor a type in each chain. Until now all were of the first."""
        now, n_types, self._has_types = self.now, self.hierarchy.n_types, True
        population, rates, shared = now.with_kinds(kinds)
        covariance, size = population.covariance[:, [0] * n_types], self.hierarchy.sizes[0]
        rates = np.hstack([np.tile(rates[:, :size], n_types), rates[:, n_types * size :]])
        now.hyper = Hyperparameters(population._replace(covariance=covariance), rates, shared)
        for _ in range(5):
            now.hyper = self.prior.draw(self.rng, now.hyper, now.unknowns)

    def draw(self, length: int, every: int = 1, tunes: bool = False) -> ScoreDraws:
        """Only while it `tunes` do the sizes of steps change."""
        kept: list[ScoreDraws] = []
        for number in range(1, length + 1):
            if self._owed >= 1 and (kept or number < length):
                self._owed -= 1
                continue
            self._iterate(tunes * 2 / np.sqrt(number + 3))
            self._glide_if_due()
            if number % every == 0:
                unknowns = Unknowns._make(each.astype(np.float32) for each in self.now.unknowns)
                kept.append(ScoreDraws(unknowns, self.now.hyper.population))
        return ScoreDraws.joined(kept)

    def learn(self, draws: ScoreDraws) -> None:
        """Fit every kind of step to some `draws`. The likelihood may have changed since."""
        tiers, n = self.hierarchy, len(draws.population.means)
        scores = tiers.scores(draws.take(self.rng.permutation(n)[:_SNAPSHOTS]).unknowns)
        self._own.parabolas = Parabolas.around(tiers, self._parts.chances, scores)
        self.now.fit = self._parts.log_likelihood(self.now.unknowns)
        self._narrow = funnels.narrow_effects(tiers, self._own.parabolas, draws)
        self._slowest = None
        if n < CHAINS * _TO_JUDGE:
            return
        numbers = len(tiers.owner) * len(tiers.parameter) ** 2
        most = np.clip(_MOST_NUMBERS // numbers, CHAINS * _TO_JUDGE, _MOST_STUDIED)
        self._fit_proposals(draws.take(self.rng.permutation(n)[:most]))
        if self._gliding:
            self._gliding.learn(draws)
        if any(tiers.sizes[:2]):
            self._slowest = Slowest.among(self._own, draws.unknowns)
        if any(tiers.sizes[:2]) and self._directions:
            hyper = Hyperparameters(draws.population, np.empty(0), draws.unknowns.population)
            self._directions.aim(self.prior.flat(hyper).reshape(n // CHAINS, CHAINS, -1))
        if tiers.learned and tiers.sizes[0] > 1 and n >= CHAINS * _TO_JUDGE_CORRELATIONS:
            self._aim_correlations(draws.population.covariance)

    def _aim_correlations(self, covariance: Floats) -> None:
        tiers = self.hierarchy
        if self._correlations is None:
            variances = covariance.diagonal(axis1=2, axis2=3).mean(axis=(0, 1))
            shown = variances * np.median(self._own.parabolas.of_effects(tiers), axis=0)
            coordinates = Correlations(self.prior, shown)
            size = coordinates.flat(self.now.hyper.population.covariance).shape[1]
            self._correlations = coordinates, Directions(size, len(tiers.first_pair))
        coordinates, directions = self._correlations
        flat = coordinates.flat(covariance)
        directions.aim(flat.reshape(len(flat) // CHAINS, CHAINS, -1))

    def _fit_proposals(self, draws: ScoreDraws) -> None:
        tiers, parabolas, at = self.hierarchy, self._own.parabolas, draws.unknowns
        given = Conditional(tiers, parabolas, draws.population, at.population)
        anyone = self.prior.newcomers(self.rng, draws).unknowns
        noises = list(zip(given.noise(at), given.noise(anyone), strict=True))
        if tiers.sizes[2]:
            shared = shared_given(tiers, parabolas, at, self.prior.of_shared)
            noise = shared.noise(at.population[:, None])
            noises.append((noise, 3 * noise))
        for each, (noise, wider) in zip(
            [*self._own.proposals, self._of_shared], noises, strict=False
        ):
            if noise.size:
                each.mixtures = Mixtures.fitted(noise, wider, self.rng)

    def _iterate(self, tuning: float) -> None:
        tiers, now = self.hierarchy, self.now
        for _ in range(SWEEPS):
            if self._has_types:
                chances = self.prior.memberships(now.hyper.population, now.unknowns.actors)
                now.hyper = now.with_kinds(picked(chances, self.rng.random(chances.shape[:2])))
            if tiers.learned:
                now.hyper = self.prior.draw(self.rng, now.hyper, now.unknowns)
            if tiers.sizes[2]:
                self._move_shared(tuning)
            if not any(tiers.sizes[:2]):
                return
            given = self._own.conditional(now.hyper)
            self._own.sweep(now, given, tuning)
        if self._has_types:
            self._own.change_types(now, given)
            given = self._own.conditional(now.hyper)
        if self._directions:
            self._move_together(given, tuning)
        if self._correlations and not self._gliding:
            self._move_correlations(*self._correlations, tuning)
        self._move_where_slow(tuning)

    def _glide_if_due(self) -> None:
        self._since += 1
        if self._gliding and self._since >= _BETWEEN_GLIDES:
            tiers, self._since = self.hierarchy, 0
            each = CHAINS * (self._parts.chances.work + 60 * len(tiers.pair))
            self._owed += (
                0.75 * self._gliding.n_leaps * ((len(tiers.names) + 1) * each + 1e6) / self.work
            )
            self._gliding.move(self.now)

    def _move_shared(self, tuning: float) -> None:
        now, sds, at = self.now, self.prior.of_shared, self.now.unknowns.population[:, None]
        given = shared_given(self.hierarchy, self._own.parabolas, now.unknowns, sds)
        precision = np.tile(np.diag(sds**-2), (CHAINS, 1, 1, 1))
        prior = Prior(np.zeros(at.shape), precision, np.zeros((CHAINS, 1), np.int8))
        noise, gain = self._of_shared.propose(self.rng, given.noise(at), at, prior, given.factor)
        to = given.at(noise)
        gain += prior.log_kernel(to) - prior.log_kernel(at)
        hyper, unknowns = (
            now.hyper._replace(shared=to[:, 0]),
            now.unknowns._replace(population=to[:, 0]),
        )
        chance = self._try(hyper, unknowns, gain[:, 0])
        if tuning:
            self._of_shared.tune(chance[:, None], tuning)

    def _move_together(self, given: Conditional, tuning: float) -> None:
        now = self.now
        hyper = self.prior.moved(now.hyper, self._directions.step(self.rng))
        proposed, fit, gain = self._own.carried(now, given, hyper)
        prior = self.prior.log_density(hyper) - self.prior.log_density(now.hyper)
        self._directions.tune(now.take(gain.sum(axis=1) + prior, hyper, proposed, fit), tuning)

    def _move_correlations(
        self, coordinates: Correlations, directions: Directions, tuning: float
    ) -> None:
        now = self.now
        for _ in range(min(int(directions.slowness / _SLOW), _MOST_TURNINGS)):
            hyper, prior = coordinates.moved(now.hyper, directions.step(self.rng))
            proposed, fit, gain = self._own.carried(now, self._own.conditional(now.hyper), hyper)
            directions.tune(now.take(gain.sum(axis=1) + prior, hyper, proposed, fit), tuning)

    def _move_where_slow(self, tuning: float) -> None:
        tiers, now = self.hierarchy, self.now
        if tiers.link.any() and len(tiers.first_pair) > 1:
            hyper, unknowns, gain = funnels.resplit(tiers, self.prior, now)
            now.take(gain, hyper, unknowns, now.fit)
        if tiers.learned and self.rng.random() < _FEW / len(tiers.first_pair):
            hyper = self.prior.moved(now.hyper, self._directions.step(self.rng))
            gain = self.prior.log_density(hyper) - self.prior.log_density(now.hyper)
            self._try(hyper, funnels.rescaled(tiers, now.hyper, hyper, now.unknowns), gain)
        if len(self._narrow):
            effect = self._narrow[self.rng.integers(len(self._narrow))]
            self._try(*funnels.restretched(tiers, self.prior, self._own.parabolas, now, effect))
        if self._ridge:
            for step in self._stride * self.rng.standard_normal((SWEEPS, CHAINS)):
                chance = self._try(*self._ridge.followed(self.prior, now.hyper, now.unknowns, step))
                self._stride *= np.exp(tuning * (chance.mean() - ACCEPTED))
        if self._slowest:
            self._slowest.move(now)

    def _try(self, hyper: Hyperparameters, unknowns: Unknowns, gain: Floats) -> Floats:
        """A step of each whole chain, whose `gain` lacks the likelihood. Gives its chance."""
        fit = self._parts.log_likelihood(unknowns)
        return self.now.take(gain + (fit - self.now.fit).sum(axis=1), hyper, unknowns, fit)
