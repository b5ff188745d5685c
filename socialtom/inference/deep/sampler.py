"""Run several chains: warm them up, learn the prior, and draw until they have mixed.

Their limit is reckoned from the size of the log and never from a clock, and every stretch of every
chain has a seed of its own. So the draws depend on neither the machine nor the workers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import Cells
from socialtom.inference.blocks import Map
from socialtom.inference.deep.density import LOG2_BETAS, Choices, Target
from socialtom.inference.deep.draws import NetworkDraws
from socialtom.inference.deep.moves import COPIES, Chain, Stage
from socialtom.inference.findings import cell_shares
from socialtom.inference.grids.learning import POOLED_ROUNDS, next_pooled, told_apart
from socialtom.inference.grids.prior import Family, PopulationPrior
from socialtom.inference.likelihood import Candidates
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.inference.until_good import Kept, until_good
from socialtom.progress import Progress
from socialtom.theory.regard import LANES

MOST_PAIRS_TO_JUMP = 12
# The limits of one chain, at an effort of 1: options weighed, and iterations after the warm-up.
MOST_WORK, MOST_ITERATIONS = 1e11, 20_000

_MOST_KEPT, _ROOM = 10_000_000, (400, 4000)  # numbers of all chains; draws of one
_HEATS = (0.02, 0.06, 0.2, 0.5, *[1.0] * (POOLED_ROUNDS + 2))  # of the stretches of warm-up
_WARM_UP = 0.3  # of the work allowed, at most
_WARM_UP_DRAWS, _FIRST_DRAWS, _FEWEST_DRAWS = 30, 200, 4  # to a stretch
# Deep regard leaves ridges that are several times as long as the posterior of one rho is wide.
_PATH, _MOST_STEPS = 6.0, 100  # of a Hamiltonian step, in standard deviations and leapfrog steps
_THETA_POINTS = 2000  # where its grid is not given


@dataclass
class NetworkSampler:
    choices: Choices
    agents: Sequence[str]
    candidates: Candidates
    first: PopulationPrior
    one_price: Bools | None  # that of `Decisions`; None if the prior is not to be learned
    effort: float
    seed: int

    def __post_init__(self) -> None:
        choices, rho, theta = self.choices, self.candidates.rho, self.candidates.theta
        self.n_pairs, self.n_actors = len(choices.ties.partner), len(choices.actor)
        self._jumps = self.n_pairs <= MOST_PAIRS_TO_JUMP
        self._has_theta: Bools = choices.watched & (len(theta) > 1)
        self._theta = theta.first()
        if theta.adapts:
            self._theta = theta.placed(np.zeros(()), np.array(theta.unit), _THETA_POINTS)
        self._prior = self.first
        sizes = [self.n_pairs, 0 if self.candidates.beta else self.n_actors]
        ends = [cells.edges[[0, -1]] for cells in (rho.first(), Cells.around(LOG2_BETAS))]
        self._low, self._high = np.repeat(ends, sizes, axis=0).T.copy()
        # Chains move in logits of the place between these bounds.
        usual = np.repeat([np.ptp(rho.grid), np.ptp(LOG2_BETAS) / 2], sizes)
        self._spread = 0.5 * usual / (self._high - self._low)
        self._step_size = 0.1
        self._stretches = count()
        self._chains = tuple(self._start(usual, k) for k in range(CHAINS))
        work = len(choices.runs.own) + 60 * choices.plans.gains.shape[1]
        work += LANES / 8 * choices.ties.work(choices.terms)
        self._allowed = MOST_WORK / (work + 20 * len(self._low) + 500)  # densities

    def sample(self, map: Map) -> tuple[NetworkDraws, Mixing]:
        self._warm_up(map)
        room = _MOST_KEPT / CHAINS / (len(self._low) + self.n_actors)
        kept, limit = Kept(int(np.clip(room, *_ROOM))), self._limit()
        mixing = until_good(
            lambda n_draws: kept.add(*self._stretch(map, 1.0, n_draws, adapts=False)),
            lambda: self._draws(*kept.arrays()).diagnosed(self.choices, self.agents),
            int(np.clip(limit / 10, 5 * _FEWEST_DRAWS, _FIRST_DRAWS)),
            limit,
            self.effort,
            "sampling the network",
        )
        return self._draws(*kept.arrays()), mixing

    def _warm_up(self, map: Map) -> None:
        """Cool from near the prior, set the scales of the moves, and learn the prior."""
        told, rounds = np.ones(self.n_actors), 0
        wanted = _WARM_UP_DRAWS * max(self.effort, 1) ** 0.5
        with Progress("warming up", len(_HEATS), " stages") as progress:
            for heat in _HEATS:
                allowed = self.effort * self._limit() * _WARM_UP / len(_HEATS)
                n_draws = int(max(min(wanted, allowed), _FEWEST_DRAWS))
                sample = self._draws(*self._stretch(map, heat, n_draws, adapts=True))
                if self.one_price is not None and heat == 1 and rounds < POOLED_ROUNDS:
                    if not rounds and sample.log2_beta.size:  # before learning can narrow beta
                        told = told_apart(sample.log2_beta.std(axis=(0, 1)), self.one_price)
                    self._prior, rounds = self._learned(sample, told), rounds + 1
                progress.advance()

    def _start(self, usual: Floats, number: int) -> Chain:
        """Near the middle of every range, where deep regard is weak and so has one reading."""
        rng, copies = np.random.default_rng([self.seed, number]), COPIES if self._jumps else 1
        points = (self._low + self._high) / 2 + usual * rng.uniform(-0.1, 0.1, (copies, len(usual)))
        if self._jumps:
            points[:, : self.n_pairs] = rng.choice(self.candidates.rho.grid, (copies, self.n_pairs))
        prior = self._theta_prior()
        return Chain(points, rng.choice(len(prior), (copies, self.n_actors), p=prior))

    def _theta_prior(self) -> Floats:
        mass = self._prior.pooled().theta.masses(self._theta.edges)[:, 0]
        return mass / mass.sum()

    def _steps(self) -> tuple[int, int, int]:
        """The steps of the network and of theta to a draw, and how many densities they take."""
        if self._jumps:
            steps, of_theta = 4 * len(self._low), 3 * int(self._has_theta.any())
            return steps, of_theta, COPIES * (steps // 2 + of_theta)
        steps = int(np.ceil(min(_PATH / self._step_size, _MOST_STEPS)))
        of_theta = (3 + steps // 8) * int(self._has_theta.any())
        return steps, of_theta, steps + 1 + of_theta

    def _limit(self) -> float:
        """The iterations of a chain, at an effort of 1."""
        return min(self._allowed / self._steps()[2], MOST_ITERATIONS)

    def _stretch(self, map: Map, heat: float, n_draws: int, adapts: bool) -> tuple[Floats, Ints]:
        """`[chain, draw]` of the points, and of the places of theta on its grid."""
        steps, of_theta, _ = self._steps()
        stage = Stage(
            self.choices,
            Target.of(self.candidates, self._prior, heat),
            self._low,
            self._high,
            self._theta.points,
            self._theta_prior(),
            self.candidates.rho.grid,
            not self.candidates.rho.adapts,
            self._spread,
            self._step_size,
            n_draws,
            steps,
            of_theta,
            adapts,
        )
        seeds = np.random.SeedSequence(self.seed, spawn_key=(next(self._stretches),)).spawn(CHAINS)
        self._chains, draws = zip(
            *map(stage.run, zip(self._chains, seeds, strict=True)), strict=True
        )
        points, places, spreads, step_sizes = (np.array(each) for each in zip(*draws, strict=True))
        if adapts:  # what the chains learn together is surer than what each does
            self._spread = np.exp(np.log(spreads).mean(axis=0))
            self._step_size = np.exp(np.log(step_sizes).mean())
        return points, places

    def _draws(self, points: Floats, places: Ints) -> NetworkDraws:
        rho, log2_beta = np.split(points, [self.n_pairs], axis=2)
        moves = "parallel tempering" if self._jumps else "Hamiltonian Monte Carlo"
        theta = self._theta.points[places]
        return NetworkDraws(rho, log2_beta, theta, self._has_theta, self._prior, moves)

    def _learned(self, sample: NetworkDraws, told: Floats) -> PopulationPrior:
        """One round of `learning`, with draws for posteriors."""
        first, prior = self.first, self._prior
        of_pairs = told.repeat(np.diff(self.choices.ties.start)[self.choices.actor])
        weights = np.broadcast_to(of_pairs / sample.rho[..., 0].size, sample.rho.shape)
        rho = sample.rho.clip(*first.rho.x[[0, -1]])
        counts = np.histogram(rho, first.rho.x, weights=weights)[0]
        beta = np.ones((self.n_actors, 1))
        if sample.log2_beta.size:
            beta = _memberships(prior.beta, sample.log2_beta)
        kinds = np.einsum("a,ai,aj->ij", told, beta, _memberships(prior.theta, sample.theta))
        untold = (1 - of_pairs).sum(), (1 - told).sum()
        return next_pooled(first, counts, kinds, *untold, self.candidates.rho.unit)


def _memberships(family: Family, draws: Floats) -> Floats:
    """`(n_actors, n_distributions)` the chance that an actor's value came from each."""
    joint = family.masses(family.x) * family.weights
    return np.einsum(
        "ax,xk->ak", cell_shares(draws, family.x), joint / joint.sum(axis=1, keepdims=True)
    )
