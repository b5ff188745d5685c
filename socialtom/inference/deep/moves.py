"""One Markov chain over networks, and the two ways in which it moves.

A small network takes Metropolis jumps. In a larger one that is too slow, as one rho bears on the
choices of all its neighbours. There every rho moves at once, by Hamiltonian Monte Carlo (Neal
2011). After either move, each actor's theta takes Metropolis steps on its grid.

A chain may have hotter copies, which carry it between modes. Even and odd neighbours are offered a
swap by turns (non-reversible parallel tempering).

Rooms are independent, so each accepts its own steps and swaps. The hardest then holds up no other.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Floats, Ints
from socialtom.inference.deep.density import Choices, Target, between, log_density, log_likelihoods
from socialtom.theory.regard import Ties, weigh

_ACCEPTED = 0.8  # the share of Hamiltonian steps to accept, which sets the step size


class Rooms(NamedTuple):
    """Sets of actors whose regard bears on no choice of the rest."""

    of_actor: Ints
    of_coordinate: Ints

    @classmethod
    def of(cls, ties: Ties, actors: Ints, has_betas: bool, apart: bool) -> "Rooms":
        """All are in one unless they are to be kept `apart`. Only an actor passes regard on."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        n, degrees = len(ties.start) - 1, np.diff(ties.start)
        graph = csr_array((np.ones(len(ties.partner)), ties.partner, ties.start), (n, n))
        rooms = np.zeros(len(actors), np.int64)
        if apart:
            rooms[:] = connected_components(graph[actors][:, actors], directed=False)[1]
        of_pairs = rooms.repeat(degrees[actors])
        return cls(rooms, np.r_[of_pairs, rooms] if has_betas else of_pairs)

    @property
    def sizes(self) -> Ints:
        """How many coordinates each has."""
        return np.bincount(self.of_coordinate)


class Chain(NamedTuple):
    """Row 0 of `points` and of `theta` is the chain itself; any others are its hotter copies."""

    points: Floats  # (n_copies, n_pairs + n_unknown_betas)
    theta: Ints  # (n_copies, n_actors) places on the grid


class Tuning(NamedTuple):
    """What the warm-up sets. Each has a row for each copy."""

    heats: Floats  # powers of the likelihood, from 1 down
    spread: Floats  # a scale for each coordinate
    step_size: Floats  # in those scales, for each room


class ChainDraws(NamedTuple):
    points: Floats  # (n_draws, n_pairs + n_unknown_betas)
    theta: Ints
    tuning: Tuning  # as these draws would set it


@dataclass(frozen=True)
class Stage:
    """A stretch of sampling, alike for every chain."""

    choices: Choices
    rooms: Rooms
    target: Target
    low: Floats  # the bounds of each coordinate of a point
    high: Floats
    theta: Floats
    theta_prior: Floats
    rho: Floats  # its even grid, which sets the size of jumps
    jumps: bool
    on_grid: bool  # whether jumps keep to that
    tuning: Tuning
    path: float  # the most that a room's leapfrog steps add up to
    n_draws: int
    n_steps: Ints  # (n_copies,) jumps or leapfrog steps to a draw
    n_theta_steps: Ints
    adapts: bool

    def run(self, job: tuple[Chain, np.random.SeedSequence]) -> tuple[Chain, ChainDraws]:
        points, theta, rng = (
            job[0].points.copy(),
            job[0].theta.copy(),
            np.random.default_rng(job[1]),
        )
        heats, step_size = self.target.heat * self.tuning.heats, self.tuning.step_size.copy()
        targets = [self.target._replace(heat=heat) for heat in heats]
        kept_points = np.empty((self.n_draws, points.shape[1]))
        kept_theta = np.empty((self.n_draws, theta.shape[1]), np.int16)
        fits, forces = np.empty(step_size.shape), np.zeros_like(points)
        refused = np.zeros(len(heats) - 1)
        sums = np.zeros((3, *points.shape))  # of the logits, their squares, and the forces' squares
        with np.errstate(all="ignore"):  # a move that overflows is rejected
            for draw in range(self.n_draws):
                for k, target in enumerate(targets):
                    now = k, target, points[k], self.theta[theta[k]], rng
                    if self.jumps:
                        fits[k] = self._jump(*now)
                    else:
                        fits[k], chance = self._hamiltonian(*now, step_size[k], forces[k])
                        if self.adapts:
                            step_size[k] *= np.exp((chance - _ACCEPTED) * 2 / (draw + 2) ** 0.6)
                    fits[k] += self._step_theta(k, target, points[k], theta[k], rng)
                if len(heats) > 1:
                    chances = np.exp(
                        np.minimum(-np.diff(heats)[:, None] * np.diff(fits, axis=0), 0)
                    )
                    refused += 1 - chances.mean(axis=1)
                    self._swap(draw % 2, chances, points, theta, rng)
                kept_points[draw], kept_theta[draw] = points[0], theta[0]
                if self.adapts:
                    free = self._logits(points)
                    sums += free, free**2, forces**2
        tuning = Tuning(self._even_heats(refused), self._spread(*sums), step_size.clip(max=1))
        return Chain(points, theta), ChainDraws(kept_points, kept_theta, tuning)

    def _swap(
        self, first: int, chances: Floats, points: Floats, theta: Ints, rng: np.random.Generator
    ) -> None:
        """Between every other copy from the `first` and the next, with `chances[copy, room]`."""
        taken = rng.random(chances[first::2].shape) < chances[first::2]
        for held, room in (points, self.rooms.of_coordinate), (theta, self.rooms.of_actor):
            cooler, hotter, moves = held[first:-1:2], held[first + 1 :: 2], taken[:, room]
            cooler[moves], hotter[moves] = hotter[moves], cooler[moves]

    def _jump(
        self, copy: int, target: Target, point: Floats, theta: Floats, rng: np.random.Generator
    ) -> float:
        noise, bounds = rng.random((self.n_steps[copy], len(point) + 3)), (self.low, self.high)
        return _jumps(self.choices, target, self.rho, self.on_grid, *bounds, point, theta, noise)

    def _hamiltonian(
        self,
        copy: int,
        target: Target,
        point: Floats,
        theta: Floats,
        rng: np.random.Generator,
        step_size: Floats,
        force: Floats,
    ) -> tuple[Floats, Floats]:
        """Returns each room's log likelihood, and the chance that its step had to be accepted."""
        room, n_steps = self.rooms.of_coordinate, self.n_steps[copy]
        step_size = np.minimum(step_size, self.path / n_steps) * rng.uniform(0.6, 1.2)
        momentum, moved = rng.standard_normal(len(point)), point.copy()
        energies, fits = np.zeros((2, 2, len(step_size)))
        _leapfrog(
            self.choices, self.rooms, target, theta, self.low, self.high,
            self.tuning.spread[copy] * step_size[room], n_steps,
            self._logits(point), momentum, moved, force, energies, fits,
        )  # fmt: skip
        chance = np.exp(np.minimum(np.fmax(energies[0] - energies[1], -np.inf), 0))  # 0 for NaN
        taken = rng.random(len(chance)) < chance
        np.copyto(point, moved, where=taken[room])
        return np.where(taken, fits[1], fits[0]), chance

    def _logits(self, points: Floats) -> Floats:
        """Of the place between the bounds. Hamiltonian steps are taken in these."""
        return np.log((points - self.low) / (self.high - points)).clip(-30, 30)

    def _step_theta(
        self, copy: int, target: Target, point: Floats, theta: Ints, rng: np.random.Generator
    ) -> Floats | float:
        """Returns each room's gain in log likelihood."""
        if not self.n_theta_steps[copy]:
            return 0.0
        noise, prior = rng.random((self.n_theta_steps[copy], len(theta), 3)), self.theta_prior
        gains = _theta_steps(self.choices, self.theta, prior, target.heat, point, theta, noise)
        return np.bincount(self.rooms.of_actor, gains).astype(float)

    def _spread(self, logits: Floats, squares: Floats, forces: Floats) -> Floats:
        """For a normal density both factors give its scale, and their errors pull opposite ways."""
        n, before = self.n_draws, self.tuning.spread
        variance = (squares - logits**2 / n + 3 * before**2) / (n + 2)
        stiffness = (forces + 3 / before**2) / (n + 3)
        return (variance / stiffness) ** 0.25

    def _even_heats(self, refused: Floats) -> Floats:
        """Those at which neighbours would refuse equally many swaps."""
        barrier = np.r_[0, (refused / self.n_draws + 0.05).cumsum()]
        even = np.linspace(0, barrier[-1], len(barrier))
        return np.exp(np.interp(even, barrier, np.log(self.tuning.heats)))


@kernel
def _theta_steps(
    choices: Choices,
    grid: Floats,
    prior: Floats,
    heat: float,
    point: Floats,
    place: Ints,
    noise: Floats,
) -> Floats:
    """Offer each actor a theta from the `prior`, then near ones. Returns each one's gain in fit.

    `noise[step, actor]` is three uniform numbers. Given the network, actors are independent.
    """
    n_pairs, n_actors, size = len(choices.ties.partner), len(place), len(grid)
    own, other, _ = weigh(choices.ties, point[:n_pairs], choices.terms, choices.damping)
    theta, offered, gained = np.empty(n_actors), np.empty(n_actors, np.int64), np.zeros(n_actors)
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
                gained[a] += then[a] - now[a]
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
    fits, priors = log_density(choices, target, point, theta, point[:0])
    fit, prior = fits.sum(), priors.sum()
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
            fits, priors = log_density(choices, target, offered, theta, point[:0])
            new_fit, new_prior = fits.sum(), priors.sum()
            if np.log(row[size + 2]) < target.heat * (new_fit - fit) + new_prior - prior:
                fit, prior = new_fit, new_prior
                for k in range(size):
                    point[k] = offered[k]
    return fit


@kernel
def _leapfrog(
    choices: Choices,
    rooms: Rooms,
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
    energies: Floats,
    fits: Floats,
) -> None:
    """Move `free`, `momentum` and `point`. Adds to `energies` and `fits`, by end and room."""
    size = len(free)
    share, slope = np.empty(size), np.empty(size)
    for step in range(n_steps + 1):
        for k in range(size):
            share[k] = 1 / (1 + np.exp(-free[k]))
            point[k] = low[k] + (high[k] - low[k]) * share[k]
        fit, prior = log_density(choices, target, point, theta, slope)
        end, at_end = min(step, 1), step == 0 or step == n_steps
        for a in range(len(fit) if at_end else 0):
            fits[end, rooms.of_actor[a]] += fit[a]
            energies[end, rooms.of_actor[a]] -= target.heat * fit[a]
        for k in range(size):
            stretch, before = share[k] * (1 - share[k]), momentum[k]
            force = slope[k] * (high[k] - low[k]) * stretch + 1 - 2 * share[k]
            momentum[k] += step_sizes[k] * force * (0.5 if at_end else 1.0)
            if at_end:
                kinetic = (momentum[k] if step else before) ** 2 / 2
                energies[end, rooms.of_coordinate[k]] += kinetic - np.log(stretch) - prior[k]
            if step == 0:
                first_force[k] = force
            if step < n_steps:
                free[k] += step_sizes[k] * momentum[k]
