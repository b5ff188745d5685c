"""Run several chains: warm them up, learn the prior, and draw until they have mixed.

Their limit is reckoned from the size of the log and never from a clock, and every stretch of every
chain has a seed of its own. So the draws depend on neither the machine nor the workers.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.inference.axes import Cells
from socialtom.inference.blocks import Map
from socialtom.inference.deep.density import LOG2_BETAS, Choices, Target
from socialtom.inference.deep.draws import NetworkDraws
from socialtom.inference.deep.moves import COPIES, Chain, ChainDraws, Stage
from socialtom.inference.findings import cell_shares
from socialtom.inference.grids.learning import POOLED_ROUNDS, next_pooled, told_apart
from socialtom.inference.grids.prior import Family, PopulationPrior
from socialtom.inference.likelihood import Candidates
from socialtom.inference.mixing import CHAINS
from socialtom.theory.regard import LANES

MOST_PAIRS_TO_JUMP = 12
# The limits of one chain, at an effort of 1: options weighed, and draws kept.
MOST_WORK, MOST_DRAWS = 1.2e10, 4000

_CHEAP = 0.025  # of the work allowed. Past it, a quarter of the effective draws will do.
_MOST_KEPT = 40_000_000  # numbers, of all chains and at any effort
_HEATS = (0.02, 0.06, 0.2, 0.5, *[1.0] * (POOLED_ROUNDS + 2))  # of the stretches of warm-up
_WARM_UP = 0.3  # of the work allowed, at most
_WARM_UP_DRAWS, _FIRST_DRAWS, _FEWEST_DRAWS = 30, 200, 4  # to a stretch
# Deep regard leaves ridges that are several times as long as the posterior of one rho is wide.
_PATH, _MOST_STEPS = 6.0, 100  # of a Hamiltonian step, in standard deviations and leapfrog steps
_THETA_POINTS = 2000  # where its grid is not given
_MOST_DIAGNOSED = 2000  # pairs, while sampling goes on


@dataclass
class NetworkSampler:
    choices: Choices
    candidates: Candidates
    first: PopulationPrior
    one_price: Bools | None  # that of `Decisions`; None if the prior is not to be learned
    effort: float
    seed: int

    def __post_init__(self) -> None:
        choices, rho, theta = self.choices, self.candidates.rho, self.candidates.theta
        self.n_pairs, self.n_actors = len(choices.ties.partner), len(choices.actor)
        self._jumps = self.n_pairs <= MOST_PAIRS_TO_JUMP
        plans = choices.plan_start
        watched = plans[choices.decision_stop] > plans[choices.decision_start]
        self._has_theta: Bools = watched & (len(theta) > 1)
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
        self._stretches = count()
        self._chains = [self._start(usual, k) for k in range(CHAINS)]
        planned = 20 * choices.gains.shape[1] * choices.looks_ahead
        work = len(choices.own) + planned + LANES / 8 * choices.ties.work(choices.terms)
        self._allowed = self.effort * MOST_WORK / (work + 20 * len(self._low) + 500)  # densities
        self._spent = 0.0  # the share of those

    def sample(self, map: Map) -> NetworkDraws:
        self._warm_up(map)
        room = _MOST_KEPT / CHAINS / (len(self._low) + self.n_actors)
        most, wanted = min(MOST_DRAWS * self.effort, room), _FIRST_DRAWS * self.effort
        kept: list[list[ChainDraws]] = []
        while True:
            wanted = max(min(wanted, most, self._affordable(1 - self._spent)), 5 * _FEWEST_DRAWS)
            kept.append(self._stretch(map, 1.0, int(wanted), adapts=False))
            sample = self._gather(kept)
            most, wanted = most - wanted, sample.rho.shape[1] / 2
            if min(most, self._affordable(1 - self._spent)) < wanted / 5 or self._enough(sample):
                return sample

    def _enough(self, sample: NetworkDraws) -> bool:
        effort = self.effort if self._spent <= _CHEAP else min(self.effort, 1) / 4
        return sample.mixing(_MOST_DIAGNOSED).is_good(effort)

    def _warm_up(self, map: Map) -> None:
        """Cool from near the prior, set the scales of the moves, and learn the prior."""
        told, rounds = np.ones(self.n_actors), 0
        for heat in _HEATS:
            wanted = min(_WARM_UP_DRAWS * self.effort, self._affordable(_WARM_UP / len(_HEATS)))
            draws = self._stretch(map, heat, int(max(wanted, _FEWEST_DRAWS)), adapts=True)
            self._spread = np.exp(np.mean([np.log(each.spread) for each in draws], axis=0))
            if self.one_price is not None and heat == 1 and rounds < POOLED_ROUNDS:
                sample = self._gather([draws])
                if not rounds and sample.log2_beta.size:  # before learning can narrow beta
                    told = told_apart(sample.log2_beta.std(axis=(0, 1)), self.one_price)
                self._prior, rounds = self._learned(sample, told), rounds + 1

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
            steps, of_theta = 4 * len(self._low), 3
            return steps, of_theta, COPIES * (steps // 2 + of_theta * int(self._has_theta.any()))
        step_size = np.median([chain.step_size for chain in self._chains])
        steps = int(np.ceil(min(_PATH / step_size, np.clip(self._allowed / 500, 8, _MOST_STEPS))))
        of_theta = 3 + steps // 8
        return steps, of_theta, steps + 1 + of_theta * int(self._has_theta.any())

    def _affordable(self, share: float) -> float:
        """How many draws a `share` of the work allowed would give."""
        return share * self._allowed / self._steps()[2]

    def _stretch(self, map: Map, heat: float, n_draws: int, adapts: bool) -> list[ChainDraws]:
        steps, of_theta, cost = self._steps()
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
            n_draws,
            steps,
            of_theta,
            adapts,
        )
        seeds = np.random.SeedSequence(self.seed, spawn_key=(next(self._stretches),)).spawn(CHAINS)
        done = list(map(stage.run, zip(self._chains, seeds, strict=True)))
        self._chains = [chain for chain, _ in done]
        self._spent += n_draws * cost / self._allowed
        return [draws for _, draws in done]

    def _gather(self, stretches: list[list[ChainDraws]]) -> NetworkDraws:
        points = np.concatenate([[each.points for each in draws] for draws in stretches], axis=1)
        places = np.concatenate([[each.theta for each in draws] for draws in stretches], axis=1)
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
