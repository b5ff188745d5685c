"""Run several chains: warm them up, learn the prior, and draw until they have mixed.

How long they run is reckoned from the size of the log and never from a clock, and every stretch of
every chain has a seed of its own. So the draws depend on neither the machine nor the workers.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import Cells, rebinned
from socialtom.inference.blocks import Map
from socialtom.inference.deep.density import Choices, Target
from socialtom.inference.deep.moves import COPIES, Chain, Draws, Stage
from socialtom.inference.learning import IMAGINED_ACTORS
from socialtom.inference.likelihood import DOUBLINGS, Candidates
from socialtom.inference.mixing import diagnose
from socialtom.inference.prior import GridPrior, PopulationPrior
from socialtom.theory.regard import LANES

CHAINS = 4
MOST_PAIRS_ON_GRID = 12
WORK = 1.2e9  # options weighed by one chain, at an effort of 1
GOOD_R_HAT, GOOD_SIZE = 1.02, 400.0  # sampling stops early when every quantity has both

_HEATS = (0.02, 0.06, 0.2, 0.5, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0)  # of the stretches of warm-up
_WARM_UP_DRAWS, _DRAWS = 40, 300  # to a stretch, if the work allows
_FEWEST_DRAWS, _MOST_STRETCHES = 4, 6
_GLIDE, _MOST_STEPS = 2.0, 40  # the length of a glide in standard deviations, and in steps


@dataclass(frozen=True)
class Sample:
    """Draws after warm-up, each `[chain, draw, pair or actor]`."""

    rho: Floats
    doubling: Floats  # no actors if beta is known
    theta: Ints  # places on its grid
    prior: GridPrior
    on_grid: bool


@dataclass
class Sampler:
    choices: Choices
    candidates: Candidates
    infers_beta: bool
    learns_prior: bool
    effort: float
    seed: int

    def __post_init__(self) -> None:
        choices, rho = self.choices, self.candidates.rho.grid
        self.n_pairs, self.n_actors = len(choices.ties.partner), len(choices.actor)
        self.on_grid = self.n_pairs <= MOST_PAIRS_ON_GRID
        plans = choices.plan_start
        self.watched: Bools = plans[choices.decision_stop] > plans[choices.decision_start]
        make = PopulationPrior.expected if self.learns_prior else PopulationPrior.uniform
        self._first = make(self.candidates)
        self.prior = self._first.on_grids(rho, self.candidates.theta.grid)
        self._sizes = [self.n_pairs, self.n_actors * self.infers_beta]
        half_cell = (rho[1] - rho[0]) / 2
        self._low = np.repeat([rho[0] - half_cell, DOUBLINGS[0]], self._sizes)
        self._high = np.repeat([rho[-1] + half_cell, DOUBLINGS[-1]], self._sizes)
        self._spread = np.full(len(self._low), 0.5)
        self._stretches = count()
        self._chains = [self._start(np.random.default_rng([self.seed, k])) for k in range(CHAINS)]
        planned = 4 * choices.gains.shape[1] * choices.looks_ahead
        work = len(choices.own) + planned + LANES / 8 * choices.ties.work(choices.terms)
        self._allowed = self.effort * WORK / (work + 20 * len(self._low) + 500)  # of densities

    def sample(self, map: Map) -> Sample:
        for heat in _HEATS:
            share = 0.45 / len(_HEATS)
            draws = self._stretch(map, heat, _WARM_UP_DRAWS * self.effort, share, adapts=True)
            self._spread = np.exp(np.mean([np.log(each.spread) for each in draws], axis=0))
            if self.learns_prior and heat == 1:
                self.prior = self._learned(self._gather([draws]))
        kept: list[list[Draws]] = []
        spent, most = 0.0, _DRAWS * (1 + self.on_grid) * self.effort
        while len(kept) < _MOST_STRETCHES and spent < 0.5:
            kept.append(self._stretch(map, 1.0, most, 0.55 - spent, adapts=False))
            spent += len(kept[-1][0].points) * self._steps()[1] / self._allowed
            sample = self._gather(kept)
            r_hat, size = diagnose(np.dstack([sample.rho, sample.doubling, self._thetas(sample)]))
            if r_hat.max() < GOOD_R_HAT and size.min() > GOOD_SIZE * self.effort:
                break
        return sample

    def theta_posterior(self, sample: Sample) -> Floats:
        """`(n_actors, n_theta)`. That of an actor whom nobody watched is the prior."""
        drawn = shares(sample.theta, len(self.candidates.theta.grid))
        return np.where(self.watched[:, None], drawn, sample.prior.theta)

    def _thetas(self, sample: Sample) -> Ints:
        return sample.theta[:, :, self.watched]

    def _start(self, rng: np.random.Generator) -> Chain:
        """Near the middle of every range, where deep regard is weak and so has one reading."""
        copies, rho = COPIES if self.on_grid else 1, self.candidates.rho.grid
        places = rng.uniform(0.4, 0.6, (copies, len(self._low)))
        points = self._low + places * (self._high - self._low)
        if self.on_grid:
            points[:, : self.n_pairs] = rng.choice(rho, (copies, self.n_pairs))
        return Chain(
            points, rng.integers(len(self.candidates.theta.grid), size=(copies, self.n_actors))
        )

    def _steps(self) -> tuple[int, int]:
        """The steps to a draw, and how many densities a draw takes."""
        for_theta = 2 * bool(self.watched.any())
        if self.on_grid:
            return 4 * len(self._low), COPIES * (2 * len(self._low) + for_theta)
        stride = np.median([chain.stride for chain in self._chains])
        most = np.clip(self._allowed / 120, 8, _MOST_STEPS * self.effort)
        steps = int(np.ceil(min(_GLIDE / stride, most)))
        return steps, steps + 1 + for_theta

    def _stretch(
        self, map: Map, heat: float, most: float, share: float, adapts: bool
    ) -> list[Draws]:
        """Advance every chain by at most `most` draws, or a `share` of the work allowed."""
        steps, cost = self._steps()
        fewest = _FEWEST_DRAWS * (1 if adapts else 5)
        stage = Stage(
            self.choices,
            Target.of(self.candidates.rho.grid, self.prior, heat),
            self._low,
            self._high,
            self.candidates.theta.grid,
            np.log(self.prior.theta),
            self._spread,
            int(max(min(most, share * self._allowed / cost), fewest)),
            steps,
            adapts,
        )
        seeds = np.random.SeedSequence(self.seed, spawn_key=(next(self._stretches),)).spawn(CHAINS)
        done = list(map(stage.run, zip(self._chains, seeds, strict=True)))
        self._chains = [chain for chain, _ in done]
        return [draws for _, draws in done]

    def _gather(self, stretches: list[list[Draws]]) -> Sample:
        points = np.concatenate([[each.points for each in draws] for draws in stretches], axis=1)
        theta = np.concatenate([[each.theta for each in draws] for draws in stretches], axis=1)
        rho, doubling = np.split(points, [self.n_pairs], axis=2)
        return Sample(rho, doubling, theta, self.prior, self.on_grid)

    def _learned(self, sample: Sample) -> GridPrior:
        axis, family = self.candidates.rho, self._first.rho
        first = self._first.on_grids(axis.grid, self.candidates.theta.grid)
        counts = on_grid(sample.rho, axis.grid).sum(axis=0)[None, None]
        counts = rebinned(counts, Cells.around(axis.grid).edges[None, None], family.x)[0]
        theta = self.theta_posterior(sample).sum(axis=0) + IMAGINED_ACTORS * first.theta
        beta = on_grid(sample.doubling, DOUBLINGS).sum(axis=0) + IMAGINED_ACTORS / len(DOUBLINGS)
        rho = family.smoothed(counts, axis.unit).on_grid(axis.grid)
        return GridPrior(rho, theta / theta.sum(), beta / beta.sum())


def shares(places: Ints, size: int) -> Floats:
    """`(n, size)` how often each of n quantities took each place, in `places[chain, draw, :]`."""
    n = places.shape[2]
    counts = np.bincount((places + size * np.arange(n)).ravel(), minlength=n * size)
    return counts.reshape(n, size) / (places.shape[0] * places.shape[1])


def on_grid(draws: Floats, grid: Floats) -> Floats:
    """`(n, len(grid))` the share of each quantity's draws that fall in each point's cell."""
    return shares(np.searchsorted((grid[1:] + grid[:-1]) / 2, draws), len(grid))
