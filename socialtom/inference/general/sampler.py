"""A utility set up for some decisions, and its posterior: on a grid if small, or else by draws."""

from contextlib import closing

import numpy as np

from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.general.approximation import ChoiceLikelihood
from socialtom.inference.general.chains import MOST_TURNS, Chains, ScoreDraws
from socialtom.inference.general.conditions import Conditions
from socialtom.inference.general.fit import SampledFit, by_chain
from socialtom.inference.general.grid import on_grid
from socialtom.inference.general.hierarchy import Hierarchy, Unknowns
from socialtom.inference.likelihood import Candidates
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.inference.model import NOISE, Model, Sampling
from socialtom.theory.utility import Utility

# Chains run by the size of the log and never by a clock, so the draws depend on no machine.
WORK = 12e9  # about a nanosecond each
MOST_ITERATIONS = 2000
_MOST_KEPT, _MOST_NUMBERS = 4000, 30_000_000  # draws; and draws times cells times parameters
_DIAGNOSED = 120  # of the actors' and pairs' values
_FAR = 6.0  # the score at which a range is checked for values that are not finite


class Sampler:
    """`utility` lists beta, and theta if that is inferred."""

    fewest_iterations, brief_iterations = 300, 75
    warm_up: tuple[int, ...] = (10, 20, 30, 50, 80)  # the length of each window
    brief_warm_up: tuple[int, ...] = (10, 20, 30)

    def __init__(
        self, excerpt: Excerpt, utility: Utility, candidates: Candidates, model: Model
    ) -> None:
        made, log, learned = excerpt.decisions, excerpt.log, model.learns_prior
        free = [each for each in utility.parameters.values() if each.fixed is None]
        varying = {*(each.name for each in model.varying(log)), *NOISE}.difference(model.same)
        conditions = Conditions.of(model.by, excerpt)
        self.hierarchy = tiers = Hierarchy(free, made, conditions, varying, learned)
        stakes = np.ones(len(tiers.pair))
        if "beta" in tiers.varying:
            stakes[tiers.cell] = conditions.stakes(made)[made.shares.decision]
        self.probabilities = ChoiceProbabilities(
            excerpt, utility, tiers.names, tiers.cell, candidates, stakes
        )
        self._check_finite()
        assumed = [each for each in free if each.name not in ("rho", "beta", "theta")]
        known = {} if log.rules is None else log.rules.typical
        self.typical = {each.name: known.get(each.name, each.typical) for each in assumed}
        # What a run does not say of its witnesses, the population itself must.
        unknown = [each for each in assumed if each.name not in known and candidates.has_theta]
        self._estimated = [each.name for each in unknown if learned or each.per == "population"]
        self.probabilities.assume(self.typical)
        self.likelihood: ChoiceLikelihood = self.probabilities.counted()

    def _check_finite(self) -> None:
        tiers, n_free = self.hierarchy, len(self.hierarchy.names)
        corners = np.random.default_rng(0).choice([-_FAR, _FAR], (2 ** min(n_free + 1, 5), n_free))
        minds = tiers.values(np.vstack([np.zeros(n_free), corners]))
        self.probabilities.check_finite(minds[:, :, None].repeat(len(tiers.pair), axis=2))

    def fit(self, sampling: Sampling, brief: bool = False) -> SampledFit:
        """A `brief` fit is good enough to forecast with, and is not diagnosed."""
        draws, mixing = None if self.retunes else on_grid(self.hierarchy, self.likelihood), None
        if draws is None:
            with closing(Chains(self.hierarchy, self.likelihood, sampling.seed)) as chains:
                self._warm_up(chains, sampling.effort, brief)
                if brief:
                    draws = chains.draw(self.brief_iterations)
                else:
                    draws, mixing = self._until_mixed(chains, sampling.effort)
        return SampledFit(self.hierarchy, self.probabilities, mixing, draws, self.typical)

    @property
    def retunes(self) -> bool:
        """Whether the likelihood has settings that are estimated as the chains warm up."""
        return bool(self._estimated)

    def retune(self, unknowns: Unknowns) -> None:
        tiers = self.hierarchy
        minds = tiers.values(tiers.scores(unknowns))
        for name in self._estimated:
            self.typical[name] = float(tiers.owned(minds, tiers.names.index(name)).mean())
        if self._estimated:
            self.probabilities.assume(self.typical)

    def _warm_up(self, chains: Chains, effort: float, brief: bool) -> None:
        retuned = (1,) if brief else (1, 2)
        for window, length in enumerate(self.brief_warm_up if brief else self.warm_up):
            if self.retunes and window in retuned:
                self.retune(chains.unknowns)
                chains.refit([chains.unknowns])
            chains.warm_up(int(length * max(effort, 1) ** 0.5))

    def _until_mixed(self, chains: Chains, effort: float) -> tuple[ScoreDraws, Mixing]:
        """Double the chains' length until they have mixed, or have done all the work allowed."""
        tiers = self.hierarchy
        steps = sum(size > 0 for size in tiers.sizes) + min(tiers.turn.max() + 1, MOST_TURNS)
        cost = CHAINS * (steps * self.likelihood.work + 600 * len(tiers.pair)) + 2e6
        limit = max(int(effort * np.clip(WORK / cost, self.fewest_iterations, MOST_ITERATIONS)), 20)
        n_numbers = len(tiers.pair) * len(tiers.names)
        room = np.clip(_MOST_NUMBERS // n_numbers, 200, _MOST_KEPT) // CHAINS
        parts, done, every = [], 0, -(-min(limit, 500) // room)
        while True:
            length = min(max(done, 500), limit - done)
            parts.append(chains.draw(max(length, every), every))
            done, draws = done + length, ScoreDraws.joined(parts)
            while len(draws.unknowns.actors) > CHAINS * room:
                kept = np.arange(len(draws.unknowns.actors)) // CHAINS % 2 == 1
                draws, every = draws.take(kept), 2 * every
            parts, mixing = [draws], self._mixing(chains, draws)
            if done >= limit or mixing.is_good(effort):
                return draws, mixing

    def _mixing(self, chains: Chains, draws: ScoreDraws) -> Mixing:
        """Of the population's quantities, and of a sample of the rest."""
        unknowns, tiers = draws.unknowns, self.hierarchy
        shared = chains.prior.flat(
            chains.hyper._replace(population=draws.population, shared=unknowns.population)
        )
        scores = tiers.scores(unknowns)
        owned = [
            tiers.owned(scores, p)
            for p, each in enumerate(tiers.parameters)
            if each.per != "population"
        ]
        own = np.hstack([shared[:, :0], *owned])
        both = np.hstack([shared, own[:, :: own.shape[1] // _DIAGNOSED + 1]])
        return Mixing.of(by_chain(both))
