"""One Markov chain over networks, and the two ways in which it moves.

A small network takes Metropolis jumps, with hotter copies to carry it between modes (parallel
tempering). In a larger one that is too slow, as one rho bears on the choices of all its neighbours.
There every rho moves at once, by Hamiltonian Monte Carlo (Neal 2011). After either move, each
actor's theta takes Metropolis steps on its grid.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats, Ints
from socialtom.inference.deep.density import Choices, Target, between, log_density, log_likelihoods
from socialtom.theory.regard import weigh

COPIES = 6
_ACCEPTED = 0.8  # the share of Hamiltonian steps to accept, which sets the step size


@dataclass(frozen=True)
class Chain:
    """Row 0 of `points` and of `theta` is the chain itself; any others are its hotter copies."""

    points: Floats
    theta: Ints  # (n_copies, n_actors) places on the grid


class ChainDraws(NamedTuple):
    points: Floats  # (n_draws, n_pairs + n_unknown_betas)
    theta: Ints
    spread: Floats  # a scale for each coordinate, learned from these draws
    step_size: float  # in those scales


@dataclass(frozen=True)
class Stage:
    """A stretch of sampling, alike for every chain."""

    choices: Choices
    target: Target
    low: Floats  # the bounds of each coordinate of a point
    high: Floats
    theta: Floats
    theta_prior: Floats
    rho: Floats  # its even grid, which sets the size of jumps
    on_grid: bool  # whether jumps keep to that
    spread: Floats
    step_size: float
    n_draws: int
    n_steps: int  # jumps or leapfrog steps to a draw
    n_theta_steps: int
    adapts: bool

    def run(self, job: tuple[Chain, np.random.SeedSequence]) -> tuple[Chain, ChainDraws]:
        chain, rng = job[0], np.random.default_rng(job[1])
        chain = replace(chain, points=chain.points.copy(), theta=chain.theta.copy())
        move = self._jump if len(chain.points) > 1 else self._hamiltonian
        with np.errstate(all="ignore"):  # a move that overflows is rejected
            return move(chain, rng)

    def _jump(self, chain: Chain, rng: np.random.Generator) -> tuple[Chain, ChainDraws]:
        points, theta, draws = chain.points, chain.theta, self._blank(chain)
        per_pair = self.choices.n_decisions / len(self.choices.ties.partner)
        heats = self.target.heat * np.geomspace(1, 0.5 / (1 + per_pair), COPIES)
        targets, fits = [self.target._replace(heat=heat) for heat in heats], np.empty(COPIES)
        for draw in range(self.n_draws):
            noise = rng.random((COPIES, self.n_steps, points.shape[1] + 3))
            for k, target in enumerate(targets):
                fits[k] = _jumps(
                    self.choices, target, self.rho, self.on_grid, self.low, self.high,
                    points[k], self.theta[theta[k]], noise[k],
                )  # fmt: skip
                fits[k] += self._step_theta(points[k], theta[k], target.heat, rng)
            for k in range(draw % 2, COPIES - 1, 2):
                if rng.exponential() > (heats[k] - heats[k + 1]) * (fits[k] - fits[k + 1]):
                    for held in (points, theta, fits):
                        held[[k, k + 1]] = held[[k + 1, k]]
            draws.points[draw], draws.theta[draw] = points[0], theta[0]
        return chain, draws

    def _hamiltonian(self, chain: Chain, rng: np.random.Generator) -> tuple[Chain, ChainDraws]:
        """Coordinates are logits of their place between the bounds, and so have none."""
        point, theta, step_size = chain.points[0], chain.theta[0], self.step_size
        draws, bounds = self._blank(chain), (self.low, self.high)
        free = np.log((point - self.low) / (self.high - point)).clip(-30, 30)
        path, forces = np.empty_like(draws.points), np.zeros(len(point))
        for draw in range(self.n_draws):
            step_sizes = self.spread * step_size * rng.uniform(0.6, 1.2)
            momentum, ended, force = (
                rng.standard_normal(len(free)),
                free.copy(),
                np.empty(len(free)),
            )
            moved, minds = point.copy(), self.theta[theta]
            error = _leapfrog(
                self.choices, self.target, minds, *bounds, step_sizes, self.n_steps,
                ended, momentum, moved, force,
            )  # fmt: skip
            chance = float(np.nan_to_num(np.exp(min(-error, 0.0))))
            if rng.random() < chance:
                free, point[:] = ended, moved
            if self.adapts:
                step_size *= np.exp((chance - _ACCEPTED) * 2 / (draw + 2) ** 0.6)
            self._step_theta(point, theta, self.target.heat, rng)
            draws.points[draw], draws.theta[draw], path[draw] = point, theta, free
            forces += force**2
        # For a normal density both factors give its scale, and their errors pull opposite ways.
        variance = (path.var(axis=0) * self.n_draws + 3 * self.spread**2) / (self.n_draws + 2)
        stiffness = (forces + 3 / self.spread**2) / (self.n_draws + 3)
        return chain, draws._replace(spread=(variance / stiffness) ** 0.25, step_size=step_size)

    def _step_theta(
        self, point: Floats, theta: Ints, heat: float, rng: np.random.Generator
    ) -> float:
        if not self.n_theta_steps:
            return 0.0
        noise = rng.random((self.n_theta_steps, len(theta), 3))
        return _theta_steps(self.choices, self.theta, self.theta_prior, heat, point, theta, noise)

    def _blank(self, chain: Chain) -> ChainDraws:
        points = np.empty((self.n_draws, chain.points.shape[1]))
        theta = np.empty((self.n_draws, chain.theta.shape[1]), np.int16)
        return ChainDraws(points, theta, self.spread, self.step_size)


@kernel
def _theta_steps(
    choices: Choices,
    grid: Floats,
    prior: Floats,
    heat: float,
    point: Floats,
    place: Ints,
    noise: Floats,
) -> float:
    """Offer each actor a theta from the `prior`, then near ones. Returns the gain in fit.

    `noise[step, actor]` is three uniform numbers. Given the network, actors are independent.
    """
    n_pairs, n_actors, size = len(choices.ties.partner), len(place), len(grid)
    own, other, _ = weigh(choices.ties, point[:n_pairs], choices.terms, choices.damping)
    theta, offered, gained = np.empty(n_actors), np.empty(n_actors, np.int64), 0.0
    below = np.zeros(size + 1)
    for k in range(size):
        below[k + 1] = below[k] + prior[k]
    for a in range(n_actors):
        theta[a] = grid[place[a]]
    now = log_likelihoods(choices, own, other, theta, point[n_pairs:])[0]
    for step in range(len(noise)):
        for a in range(n_actors):
            if step:
                distance = int(max(size / 4, 2.0) ** (0.2 + 0.8 * noise[step, a, 0]))
                near = place[a] + (distance if noise[step, a, 1] < 0.5 else -distance)
                offered[a] = near if 0 <= near < size else place[a]
            else:
                offered[a] = between(below, noise[step, a, 0])[0]
            theta[a] = grid[offered[a]]
        then = log_likelihoods(choices, own, other, theta, point[n_pairs:])[0]
        for a in range(n_actors):
            prior_odds = prior[offered[a]] / prior[place[a]] if step else 1.0
            if noise[step, a, 2] < prior_odds * np.exp(heat * (then[a] - now[a])):
                gained += then[a] - now[a]
                place[a], now[a] = offered[a], then[a]
    return gained


@kernel
def _jumps(
    choices: Choices,
    target: Target,
    grid: Floats,
    on_grid: bool,
    low: Floats,
    high: Floats,
    point: Floats,
    theta: Floats,
    noise: Floats,
) -> float:
    """A Metropolis jump for each row of uniform `noise`. Returns the last log likelihood.

    A jump moves one coordinate, or each with some chance, by steps of a random size.
    """
    size, n_pairs = len(point), len(choices.ties.partner)
    fit, prior = log_density(choices, target, point, theta, point[:0])
    offered = np.empty(size)
    for row in noise:
        alone, reach, inside = int(2 * size * row[size]), row[size + 1] ** 3, True
        chance = (alone + 1 - size) / size
        for k in range(size):
            offered[k] = point[k]
            if k == alone or row[k] < chance:
                shift = 2 * (row[k] if k == alone else row[k] / chance) - 1
                if k < n_pairs and on_grid:
                    steps = np.sign(shift) * np.ceil(abs(shift) * reach * len(grid))
                    place = round((point[k] - grid[0]) / (grid[1] - grid[0]) + steps)
                    inside &= 0 <= place < len(grid)
                    offered[k] = grid[place % len(grid)]
                else:
                    span = grid[-1] - grid[0] if k < n_pairs else 4.0
                    offered[k] += shift * span * (0.01 + reach)
                    inside &= low[k] <= offered[k] <= high[k]
        if inside:
            new_fit, new_prior = log_density(choices, target, offered, theta, point[:0])
            if np.log(row[size + 2]) < target.heat * (new_fit - fit) + new_prior - prior:
                fit, prior = new_fit, new_prior
                for k in range(size):
                    point[k] = offered[k]
    return fit


@kernel
def _leapfrog(
    choices: Choices,
    target: Target,
    theta: Floats,
    low: Floats,
    high: Floats,
    step_sizes: Floats,
    n_steps: int,
    free: Floats,
    momentum: Floats,
    point: Floats,
    first_force: Floats,
) -> float:
    """Move `free`, `momentum` and `point`. Returns the rise in energy."""
    size = len(free)
    share, slope = np.empty(size), np.empty(size)
    error = 0.0
    for step in range(n_steps + 1):
        for k in range(size):
            share[k] = 1 / (1 + np.exp(-free[k]))
            point[k] = low[k] + (high[k] - low[k]) * share[k]
        fit, prior = log_density(choices, target, point, theta, slope)
        at_end = step == 0 or step == n_steps
        energy = -target.heat * fit - prior
        for k in range(size):
            stretch = share[k] * (1 - share[k])
            force = slope[k] * (high[k] - low[k]) * stretch + 1 - 2 * share[k]
            if step == 0:
                first_force[k] = force
                energy += momentum[k] ** 2 / 2 - np.log(stretch)
            momentum[k] += step_sizes[k] * force * (0.5 if at_end else 1.0)
            if step == n_steps:
                energy += momentum[k] ** 2 / 2 - np.log(stretch)
            else:
                free[k] += step_sizes[k] * momentum[k]
        if not np.isfinite(energy):
            return np.inf
        if step == 0:
            error = -energy
        elif step == n_steps:
            error += energy
    return error
