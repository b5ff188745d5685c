"""Run several chains: warm them up, learn the prior, and draw until they have mixed.

Quite different networks can give the same weights, as a matrix has many square roots. Where regard
is strong, or chains settle on different networks, they start again with hotter copies.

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
from socialtom.inference.deep.moves import Chain, Rooms, Stage, Tuning
from socialtom.inference.findings import cell_shares
from socialtom.inference.grids.learning import POOLED_ROUNDS, next_pooled, told_apart
from socialtom.inference.grids.prior import Family, PopulationPrior
from socialtom.inference.likelihood import Candidates
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.inference.until_good import Kept, until_good
from socialtom.progress import Progress
from socialtom.theory.regard import LANES, weigh

MOST_PAIRS_TO_JUMP = 12
# The limits of one chain, at an effort of 1: options weighed, and iterations after the warm-up.
MOST_WORK, MOST_ITERATIONS = 1e11, 20_000

_TRIAL, _APART = 1000, 1.1  # chains whose R-hat is this high after so many iterations are tempered
_FAR_LEVEL = 200
_FEWEST_COPIES, _COPIES = 6, 1.5  # of a tempered chain; the second times the root of a room's size
_MOST_KEPT, _ROOM = 10_000_000, (400, 4000)  # numbers of all chains; draws of one
_HEATS = (0.02, 0.06, 0.2, 0.5, *[1.0] * (POOLED_ROUNDS + 2))  # of the stretches of warm-up
_WARM_UP = 0.3  # of the work allowed, at most
_WARM_UP_DRAWS, _FIRST_DRAWS, _FEWEST_DRAWS = 30, 200, 4  # to a stretch
_BRIEF_DRAWS = 50
# Deep regard leaves ridges that are several times as long as the posterior of one rho is wide.
_PATH, _MOST_STEPS = 6.0, 100  # of a Hamiltonian step, in standard deviations and leapfrog steps
_TEMPERED_PATH = 3.0  # as swaps then do more than long paths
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
        sizes = [self.n_pairs, 0 if self.candidates.beta else self.n_actors]
        ends = [cells.edges[[0, -1]] for cells in (rho.first(), Cells.around(LOG2_BETAS))]
        self._low, self._high = np.repeat(ends, sizes, axis=0).T.copy()
        self._usual = np.repeat([np.ptp(rho.grid), np.ptp(LOG2_BETAS) / 2], sizes)
        self._rooms = Rooms.of(choices.ties, choices.actor, sizes[1] > 0, apart=not self._jumps)
        self._stretches = count()
        work = len(choices.runs.own) + 60 * choices.plans.gains.shape[1]
        work += LANES / 8 * choices.ties.work(choices.terms)
        self._allowed = MOST_WORK / (work + 20 * len(self._low) + 500)  # densities

    def sample(self, map: Map) -> tuple[NetworkDraws, Mixing]:
        self._start(map, tempered=self._jumps)
        if not self._jumps and self._can_temper():
            if not (is_apart := self._is_strong()):
                sample, mixing = self._until_good(map, _TRIAL / min(self.effort, 1))
                if mixing.is_good(self.effort):
                    return sample, mixing
                is_apart = mixing.r_hat.max() > _APART
            if is_apart:
                self._start(map, tempered=True)
        return self._until_good(map, self._limit())

    def sample_briefly(self, map: Map) -> NetworkDraws:
        """Enough to forecast with, which averages over all the ties. It is not diagnosed."""
        self._start(map, tempered=self._jumps)
        return self._draws(*self._stretch(map, 1.0, _BRIEF_DRAWS, adapts=False))

    def _until_good(self, map: Map, limit: float) -> tuple[NetworkDraws, Mixing]:
        kept = self._kept
        mixing = until_good(
            lambda n_draws: kept.add(*self._stretch(map, 1.0, n_draws, adapts=False)),
            lambda: self._draws(*kept.arrays()).diagnosed(self.choices, self.agents),
            int(np.clip(self._limit() / 20, 5 * _FEWEST_DRAWS, _FIRST_DRAWS)),
            limit,
            self.effort,
            f"sampling by {self._moves}",
        )
        return self._draws(*kept.arrays()), mixing

    @property
    def _n_copies(self) -> int:
        """Of a tempered chain."""
        return max(int(_COPIES * self._rooms.sizes.max() ** 0.5), _FEWEST_COPIES)

    def _can_temper(self) -> bool:
        """Whether the limit would leave tempered chains long enough to do better."""
        limit = min(self._allowed / self._steps()[2] / self._n_copies, MOST_ITERATIONS)
        return self.effort * limit > _TRIAL

    def _is_strong(self) -> bool:
        """Whether each level of regard outweighs the one before, in some chain's network.

        All the chains may then have settled on one network of several, which R-hat cannot see.
        """
        networks = (chain.points[0, : self.n_pairs] for chain in self._chains)
        ties, damping = self.choices.ties, self.choices.damping
        return any(weigh(ties, rho, _FAR_LEVEL, damping)[2] > 1 for rho in networks)

    def _start(self, map: Map, tempered: bool) -> None:
        n_copies = self._n_copies if tempered else 1
        self._prior, self._path = self.first, _TEMPERED_PATH if tempered else _PATH
        self._chains = tuple(self._new_chain(k, n_copies) for k in range(CHAINS))
        per_pair = self.choices.n_decisions / self.n_pairs
        self._tuning = Tuning(
            np.geomspace(1, 0.5 / (1 + per_pair), n_copies),
            np.tile(0.5 * self._usual / (self._high - self._low), (n_copies, 1)),
            np.full((n_copies, len(self._rooms.sizes)), 0.1),
        )
        self._moves = "parallel tempering" if self._jumps else "Hamiltonian Monte Carlo"
        if tempered and not self._jumps:
            self._moves += " with parallel tempering"
        room = _MOST_KEPT / CHAINS / (len(self._low) + self.n_actors)
        self._kept = Kept(int(np.clip(room, *_ROOM)))
        self._warm_up(map)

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

    def _new_chain(self, number: int, copies: int) -> Chain:
        """Near the middle of every range, where deep regard is weak and so has one reading."""
        rng, usual = np.random.default_rng([self.seed, number]), self._usual
        points = (self._low + self._high) / 2 + usual * rng.uniform(-0.1, 0.1, (copies, len(usual)))
        if self._jumps:
            points[:, : self.n_pairs] = rng.choice(self.candidates.rho.grid, (copies, self.n_pairs))
        prior = self._theta_prior()
        return Chain(points, rng.choice(len(prior), (copies, self.n_actors), p=prior))

    def _theta_prior(self) -> Floats:
        mass = self._prior.pooled().theta.masses(self._theta.edges)[:, 0]
        return mass / mass.sum()

    def _steps(self) -> tuple[Ints, Ints, int]:
        """Each copy's steps of the network and of theta to a draw, and the densities of all."""
        step_size, has_theta = self._tuning.step_size.min(axis=1), int(self._has_theta.any())
        if self._jumps:
            steps = np.full(len(step_size), 4 * len(self._low))
            of_theta = np.full(len(step_size), 3 * has_theta)
            return steps, of_theta, int((steps // 2 + of_theta).sum())
        steps = np.ceil(np.minimum(self._path / step_size, _MOST_STEPS)).astype(np.int64)
        of_theta = (3 + steps // 8) * has_theta
        return steps, of_theta, int((steps + 1 + of_theta).sum())

    def _limit(self) -> float:
        """The iterations of a chain, at an effort of 1."""
        return min(self._allowed / self._steps()[2], MOST_ITERATIONS)

    def _stretch(self, map: Map, heat: float, n_draws: int, adapts: bool) -> tuple[Floats, Ints]:
        """`[chain, draw]` of the points, and of the places of theta on its grid."""
        steps, of_theta, _ = self._steps()
        stage = Stage(
            self.choices,
            self._rooms,
            Target.of(self.candidates, self._prior, heat),
            self._low,
            self._high,
            self._theta.points,
            self._theta_prior(),
            self.candidates.rho.grid,
            self._jumps,
            not self.candidates.rho.adapts,
            self._tuning,
            2 * self._path,
            n_draws,
            steps,
            of_theta,
            adapts,
        )
        seeds = np.random.SeedSequence(self.seed, spawn_key=(next(self._stretches),)).spawn(CHAINS)
        self._chains, draws = zip(
            *map(stage.run, zip(self._chains, seeds, strict=True)), strict=True
        )
        points, places, tunings = zip(*draws, strict=True)
        if adapts:  # what the chains learn together is surer than what each does
            pooled = (np.exp(np.log(each).mean(axis=0)) for each in zip(*tunings, strict=True))
            self._tuning = Tuning(*pooled)
        return np.array(points), np.array(places)

    def _draws(self, points: Floats, places: Ints) -> NetworkDraws:
        rho, log2_beta = np.split(points, [self.n_pairs], axis=2)
        theta = self._theta.points[places]
        return NetworkDraws(rho, log2_beta, theta, self._has_theta, self._prior, self._moves)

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
