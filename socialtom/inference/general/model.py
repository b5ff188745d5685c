"""A utility set up for some decisions, and its posterior: on a grid if small, or else by draws."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.general.chains import CHAINS, MOST_TURNS, Chains, ScoreDraws
from socialtom.inference.general.choices import Chances
from socialtom.inference.general.conditions import Conditions
from socialtom.inference.general.grid import on_grid
from socialtom.inference.general.hierarchy import Hierarchy, Unknowns
from socialtom.inference.likelihood import Candidates
from socialtom.inference.mixing import diagnose
from socialtom.theory.utility import Utility

GOOD_R_HAT = 1.05
GOOD_SIZE, GOOD_SIZE_OF_SHARED = 400.0, 100.0  # effective draws, at an effort of 1
# Chains run by the size of the log and never by a clock, so the draws depend on no machine.
WORK = 12e9  # about a nanosecond each
FEWEST_ITERATIONS, MOST_ITERATIONS = 300, 2000
_WARM_UP, _BRIEF_WARM_UP, _BRIEF = (10, 20, 30, 50, 80), (10, 20, 30), 75
_MOST_KEPT, _MOST_NUMBERS = 4000, 30_000_000  # draws; and draws times cells times parameters
_DIAGNOSED = 120  # of the actors' and pairs' values
_FAR = 6.0  # the score at which a range is checked for values that are not finite


@dataclass(frozen=True)
class Mixing:
    """How well the chains mixed: for the population's quantities, and for a sample of the rest."""

    r_hat: Floats
    size: Floats
    n_shared: int

    def good(self, effort: float) -> bool:
        aim = np.where(np.arange(len(self.size)) < self.n_shared, GOOD_SIZE_OF_SHARED, GOOD_SIZE)
        met = (self.r_hat < GOOD_R_HAT) & (self.size > effort * aim)
        return bool(met[: self.n_shared].all() and met.mean() >= 0.95)


@dataclass(frozen=True)
class Fitted:
    hierarchy: Hierarchy
    chances: Chances
    draws: ScoreDraws
    chains: int  # 0 on a grid
    typical: dict[str, float]  # what witnesses were taken to assume
    mixing: Mixing | None = None

    def minds(self, most: int | None = None) -> Floats:
        """`(n_draws, n_parameters, n_cells)`, for at `most` so many draws."""
        n = len(self.draws.unknowns.actors)
        some = self.draws.take(np.linspace(0, n - 1, min(most or n, n)).astype(int))
        return self.hierarchy.values(self.hierarchy.scores(some.unknowns))


class UtilityModel:
    """`utility` lists beta, and theta if that is inferred. `varying` may differ `by` columns."""

    def __init__(
        self,
        excerpt: Excerpt,
        utility: Utility,
        candidates: Candidates,
        by: Sequence[str],
        varying: Sequence[str],
        learned: bool,
    ) -> None:
        free = [each for each in utility.parameters.values() if each.fixed is None]
        conditions = Conditions.of(by, excerpt)
        self.hierarchy = tiers = Hierarchy(free, excerpt.decisions, conditions, varying, learned)
        stakes = np.ones(len(tiers.pair))
        if "beta" in tiers.varying:
            made = excerpt.decisions
            stakes[tiers.cell] = conditions.stakes(made)[made.shares.decision]
        self.chances = Chances(excerpt, utility, tiers.names, tiers.cell, candidates, stakes)
        corners = np.random.default_rng(0).choice(
            [-_FAR, _FAR], (2 ** min(len(free) + 1, 5), len(free))
        )
        minds = tiers.values(np.vstack([np.zeros(len(free)), corners]))
        self.chances.check_finite(minds[:, :, None].repeat(len(tiers.pair), axis=2))
        rules = excerpt.log.rules
        assumed = [each for each in free if each.name not in ("rho", "beta", "theta")]
        known = {} if rules is None else rules.typical
        self._typical = {each.name: known.get(each.name, each.typical) for each in assumed}
        # What a run does not say of its witnesses, the population itself must.
        self._estimated = [
            each.name
            for each in assumed
            if each.name not in known and (learned or each.per == "population") and candidates.vain
        ]
        self.chances.assume(self._typical)
        self._counted = self.chances.counted()

    def fit(self, effort: float, seed: int, brief: bool = False) -> Fitted:
        """A `brief` fit is good enough to forecast with, and is not diagnosed."""
        tiers = self.hierarchy
        if not self._estimated and (exact := on_grid(tiers, self._counted)) is not None:
            return Fitted(tiers, self.chances, exact, 0, self._typical)
        with closing(Chains(tiers, self._counted, seed)) as chains:
            for number, length in enumerate(_BRIEF_WARM_UP if brief else _WARM_UP):
                if self._estimated and 1 <= number <= 2 - brief:
                    self._reassume(chains.unknowns)
                    chains.refit([chains.unknowns])
                chains.warm_up(int(length * max(effort, 1) ** 0.5))
            draws, mixing = (
                (chains.draw(_BRIEF), None) if brief else self._until_mixed(chains, effort)
            )
        return Fitted(tiers, self.chances, draws, CHAINS, self._typical, mixing)

    def _reassume(self, unknowns: Unknowns) -> None:
        tiers = self.hierarchy
        minds = tiers.values(tiers.scores(unknowns))
        for name in self._estimated:
            self._typical[name] = float(tiers.owned(minds, tiers.names.index(name)).mean())
        self.chances.assume(self._typical)

    def _until_mixed(self, chains: Chains, effort: float) -> tuple[ScoreDraws, Mixing]:
        """Double the chains' length until they have mixed, or have done all the work allowed."""
        tiers, made = self.hierarchy, self._counted.made.shares.decisions
        steps = sum(size > 0 for size in tiers.sizes) + min(tiers.turn.max() + 1, MOST_TURNS)
        each = 5 if self.chances.utility.is_linear_in(tiers.names) else 12
        cost = CHAINS * (steps * each * len(made.own) + 600 * len(tiers.pair)) + 2e6
        limit = max(int(effort * np.clip(WORK / cost, FEWEST_ITERATIONS, MOST_ITERATIONS)), 20)
        room = (
            np.clip(_MOST_NUMBERS // (len(tiers.pair) * len(tiers.names)), 200, _MOST_KEPT)
            // CHAINS
        )
        parts, done, every = [], 0, -(-min(limit, 500) // room)
        while True:
            length = min(max(done, 500), limit - done)
            parts.append(chains.draw(max(length, every), every))
            done, draws = done + length, ScoreDraws.joined(parts)
            while len(draws.unknowns.actors) > CHAINS * room:
                kept = np.arange(len(draws.unknowns.actors)) // CHAINS % 2 == 1
                draws, every = draws.take(kept), 2 * every
            parts, mixing = [draws], self._mixing(chains, draws)
            if done >= limit or mixing.good(effort):
                return draws, mixing

    def _mixing(self, chains: Chains, draws: ScoreDraws) -> Mixing:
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
        return Mixing(*diagnose(by_chain(both)), shared.shape[1])


def by_chain(draws: Any) -> Floats:
    """`(n_chains, n_draws, ...)` from draws in the order of `ScoreDraws`."""
    return draws.reshape(-1, CHAINS, *draws.shape[1:]).swapaxes(0, 1)
