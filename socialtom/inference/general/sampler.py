"""A utility set up for some decisions, and its posterior: on a grid if small, or else by draws."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.general.approximation import ChoiceLikelihood
from socialtom.inference.general.chains import Chains
from socialtom.inference.general.conditions import Conditions
from socialtom.inference.general.diagnosis import Queue
from socialtom.inference.general.fit import SampledFit, by_chain
from socialtom.inference.general.grid import on_grid
from socialtom.inference.general.hierarchy import Hierarchy, ScoreDraws, Unknowns
from socialtom.inference.general.quantities import reported
from socialtom.inference.general.types import first_types, relabelled
from socialtom.inference.likelihood import Candidates
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.inference.model import NOISE, Model, Sampling
from socialtom.inference.until_good import Kept, until_good
from socialtom.progress import Progress
from socialtom.theory.utility import Utility

# The limit is by the size of the log and never by a clock, so the draws depend on no machine.
WORK = 800e9  # about a nanosecond each
FEWEST_ITERATIONS, MOST_ITERATIONS = 1000, 30_000  # in that limit
_FIRST, _STRETCH = 250, 50  # iterations before the first diagnosis; and between thinnings
_KEPT, _MOST_NUMBERS = (400, 4000), 100_000_000  # draws; and draws times cells times parameters
_EARLY = 0.15  # of the draws, when the proposals were poorest, count as warm-up
_TO_RETUNE = 101  # draws
CHECKED_SCORE = 6.0  # the score at which a range is checked for values that are not finite


class Sampler:
    """`utility` lists beta, and theta if that is inferred."""

    brief_iterations = 50
    warm_up: tuple[int, ...] = (10, 20, 40, 80)  # the length of each window
    brief_warm_up: tuple[int, ...] = (8, 16)

    def __init__(
        self, excerpt: Excerpt, utility: Utility, candidates: Candidates, model: Model
    ) -> None:
        made, log, learned = excerpt.decisions, excerpt.log, model.learns_prior
        free = [each for each in utility.parameters.values() if each.fixed is None]
        varying = {*(each.name for each in model.varying(log)), *NOISE}.difference(model.same)
        conditions = Conditions.of(model, excerpt)
        self.hierarchy = tiers = Hierarchy(free, made, conditions, varying, learned, model.n_types)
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
        corners = np.random.default_rng(0).choice(
            [-CHECKED_SCORE, CHECKED_SCORE], (2 ** min(n_free + 1, 5), n_free)
        )
        minds = tiers.values(np.vstack([np.zeros(n_free), corners]))
        self.probabilities.check_finite(minds[:, :, None].repeat(len(tiers.pair), axis=2))

    def fit(self, sampling: Sampling, brief: bool = False, of_people: bool = True) -> SampledFit:
        """A `brief` fit is good enough to forecast with, and is not diagnosed.

        Unless it is `of_people`, only the population's quantities are.
        """
        if not self.retunes and (draws := on_grid(self.hierarchy, self.likelihood)):
            return self._of(draws)
        with closing(Chains(self.hierarchy, self.likelihood, sampling.seed)) as chains:
            self._warm_up(chains, self.brief_warm_up if brief else self.warm_up)
            if brief:
                return self._of(chains.draw(self.brief_iterations))
            return self._until_good(chains, sampling.effort, of_people)

    def _of(self, draws: ScoreDraws) -> SampledFit:
        return SampledFit(self.hierarchy, self.probabilities, None, relabelled(draws), self.typical)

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

    def _warm_up(self, chains: Chains, windows: tuple[int, ...]) -> None:
        """All are of one type for the first two windows. With more, those are then run again."""
        first, has_types = windows[:2], self.hierarchy.n_types > 1
        windows = first * has_types + windows
        with Progress("warming up", sum(windows), " iterations") as progress:
            for number, length in enumerate(windows):
                draws = chains.draw(length, -(-length * CHAINS // self._room()), tunes=True)
                progress.advance(length)
                if self.retunes:
                    self.retune(draws.spaced(_TO_RETUNE).unknowns)
                chains.learn(draws)
                if has_types and number == len(first) - 1:
                    chains.divide(first_types(self.hierarchy, draws, chains.rng))

    def _room(self, effort: float = 1.0) -> int:
        """How many draws are kept."""
        numbers = len(self.hierarchy.pair) * len(self.hierarchy.names)
        return int(np.clip(_MOST_NUMBERS // numbers, _KEPT[0], _KEPT[1] * max(effort, 1)))

    def _until_good(self, chains: Chains, effort: float, of_people: bool) -> SampledFit:
        """The proposals are fitted again between rounds, to all the draws so far."""
        kept, fits = Kept(self._room(effort) // CHAINS), list[SampledFit]()
        n_done, slowness, queue = 0, 0.0, Queue()
        limit = np.clip(WORK / chains.work, FEWEST_ITERATIONS, MOST_ITERATIONS)

        def so_far(dropped: float = 0.0) -> ScoreDraws:
            arrays = [each[:, int(dropped * each.shape[1]) :] for each in kept.arrays()]
            return ScoreDraws.of([np.concatenate(each.swapaxes(0, 1)) for each in arrays])

        def advance(length: int) -> None:
            nonlocal kept, n_done
            if fits:
                fits.clear()
                chains.learn(so_far())
                is_early = 2 * _FIRST <= n_done <= effort * limit / 2  # the draws start afresh
                if is_early and chains.is_slow(slowness) and chains.try_gliding(so_far()):
                    kept = Kept(self._room(effort) // CHAINS)
            n_done += length
            for done in range(0, length, _STRETCH):
                kept.add(*map(by_chain, chains.draw(min(_STRETCH, length - done)).arrays))

        def diagnose() -> Iterator[Mixing]:
            nonlocal slowness
            fits.append(self._of(so_far(_EARLY)))
            shared, own = reported(fits[0])
            for mixing in queue.parts(shared, own if of_people or not shared else {}):
                if mixing.shared.all():
                    slowness = (1 - _EARLY) * CHAINS * n_done / mixing.bulk.min()
                yield mixing

        mixing = until_good(advance, diagnose, _FIRST, limit, effort)
        return replace(fits[0], mixing=queue.as_reported(mixing))
