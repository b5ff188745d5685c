"""Draws from the social relations model, when each tie is measured with a known normal error.

    measured[i, j] = mean[group] + actor[i] + partner[j] + relationship[i, j] + error[i, j]

The relationship effects are summed out. Each agent's two effects and each group's mean take Gibbs
steps. The three standard deviations and two correlations take Metropolis steps, both with the
agents' effects held and with them carried along, so that chains mix however much the data say (Yu
and Meng 2011).

Values are in units of their overall sd. The prior of each variance is Jeffreys's, 1 / (variance +
noise), where the noise is the sampling variance of one such effect. It has no scale of its own, and
in a round robin it gives the intervals of the analysis of variance. The priors of the correlations
and the means are flat.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom.arrays import Floats, Ints
from socialtom.threads import ahead

CHAINS, WARM_UP, DRAWS = 4, 150, 500
ACTOR, PARTNER, RELATIONSHIP, GENERALISED, DYADIC = range(5)  # three sds and two correlations
UNMEASURED = 1e12  # the variance of the error of a tie that does not exist

# Each Metropolis step: what it changes, and which of the agents' effects it carries along.
_HELD = -1
_CHANGES = np.array([0, 1, 3, 0, 1, 3, 3, 2, 4])
_CARRIES = np.array([_HELD, _HELD, _HELD, ACTOR, PARTNER, ACTOR, PARTNER, _HELD, _HELD])


class Dyads(NamedTuple):
    """Every two agents with a tie either way, listed once from each side and sorted by `agent`."""

    agent: Ints
    other: Ints
    measured: Floats  # (n, 2) from the agent to the other, and back
    error: Floats  # (n, 2) variances
    group: Ints  # (n_agents,)


class RelationDraws(NamedTuple):
    """Each is `[chain, draw, ...]`."""

    components: Floats  # (..., 5)
    noise: Floats  # (..., 3) the sampling variance of an actor's, a partner's and a tie's effect
    mean: Floats  # over the agents, of their groups' means
    effects: Floats  # (..., n_agents, 2) as actor and as partner, around the means of the group


def sample_relations(dyads: Dyads, effort: int = 1) -> RelationDraws:
    """The same draws for the same dyads. `effort` multiplies the steps between two draws."""
    thinning = min(1200 // len(dyads.agent) + 1, 6)  # a small network mixes worse, and costs less
    rng, n_sweeps = np.random.default_rng(0), effort * thinning * (WARM_UP + DRAWS)

    def chance(_: int) -> tuple[Floats, Floats, Floats, Floats]:
        normal = rng.standard_normal((n_sweeps, len(dyads.group) + 2 * dyads.group.max() + 2, 2))
        steps = rng.standard_normal((n_sweeps, len(_CHANGES)))
        start = np.r_[rng.uniform(0.2, 1, 3), rng.uniform(-0.5, 0.5, 2)]
        return start, normal, steps, rng.exponential(size=steps.shape)

    chains = ahead(lambda drawn: _chain(dyads, *drawn), map(chance, range(CHAINS)))
    return RelationDraws(*(np.array(part) for part in zip(*chains, strict=True)))


def _design(dyads: Dyads) -> Floats:
    """The usual variance of a tie's error, and an agent's usual number of ties."""
    error = dyads.error[dyads.error[:, 0] < UNMEASURED, 0]
    usual = np.average(error, weights=1 / (error + 0.25))
    return np.array([usual, len(error) / len(dyads.group)])


@subroutine
def _noise(components: Floats, design: Floats, source: int) -> float:
    if source == RELATIONSHIP:
        return design[0]
    return (components[RELATIONSHIP] ** 2 + design[0]) / design[1]


@subroutine
def _log_prior(components: Floats, design: Floats) -> float:
    density = 1.0
    for source in range(3):
        sd = components[source]
        density *= sd / (sd**2 + _noise(components, design, source))
    return np.log(density)


@subroutine
def _inverse(first: float, both: float, second: float) -> tuple[float, float, float, float]:
    """The inverse of a symmetric 2 by 2 matrix, and the determinant of that."""
    scale = 1 / (first * second - both * both)
    return second * scale, -both * scale, first * scale, scale


@subroutine
def _precision(dyads: Dyads, k: int, components: Floats) -> tuple[float, float, float, float]:
    variance = components[RELATIONSHIP] ** 2
    return _inverse(
        variance + dyads.error[k, 0], variance * components[DYADIC], variance + dyads.error[k, 1]
    )


@subroutine
def _prior_precision(components: Floats) -> tuple[float, float, float, float]:
    actor, partner = components[ACTOR], components[PARTNER]
    return _inverse(actor**2, actor * partner * components[GENERALISED], partner**2)


@subroutine
def _residuals(dyads: Dyads, k: int, mean: Floats, effects: Floats) -> tuple[float, float]:
    i, j = dyads.agent[k], dyads.other[k]
    usual = mean[dyads.group[i]]
    return (
        dyads.measured[k, 0] - usual - effects[i, 0] - effects[j, 1],
        dyads.measured[k, 1] - usual - effects[j, 0] - effects[i, 1],
    )


@subroutine
def _normal(p: float, q: float, r: float, x: float, y: float, z: Floats) -> tuple[float, float]:
    """A draw with the precision `[[p, q], [q, r]]`, which times its mean is `(x, y)`."""
    rest = r - q * q / p
    second = (y - q * x / p) / rest + z[1] / np.sqrt(rest)
    return (x - q * second) / p + z[0] / np.sqrt(p), second


@subroutine
def _log_likelihood(
    dyads: Dyads, once: Ints, components: Floats, mean: Floats, effects: Floats
) -> float:
    total, product = 0.0, 1.0
    for k in once:
        p, q, r, determinant = _precision(dyads, k, components)
        x, y = _residuals(dyads, k, mean, effects)
        total, product = total - p * x * x - 2 * q * x * y - r * y * y, product * determinant
        if not 1e-200 < product < 1e200:
            total, product = total + np.log(product), 1.0
    return (total + np.log(product)) / 2


@subroutine
def _log_prior_of_effects(components: Floats, effects: Floats) -> float:
    p, q, r, determinant = _prior_precision(components)
    total = len(effects) * np.log(determinant)
    for i in range(len(effects)):
        x, y = effects[i, 0], effects[i, 1]
        total -= p * x * x + 2 * q * x * y + r * y * y
    return total / 2


@subroutine
def _gibbs(
    dyads: Dyads, components: Floats, mean: Floats, effects: Floats, z: Floats, work: Floats
) -> None:
    """Draw the effects and the means. `work[0]` gets each group's size and two mean effects."""
    n, n_groups, k = len(effects), len(mean), 0
    p0, q0, r0, _ = _prior_precision(components)
    sums, of_mean, shifts = work[0], work[1], work[2]
    for g in range(n_groups):
        sums[g, 0] = sums[g, 1] = sums[g, 2] = of_mean[g, 0] = of_mean[g, 1] = 0.0
    for i in range(n):
        p, q, r, x, y = p0, q0, r0, 0.0, 0.0
        effects[i, 0] = effects[i, 1] = 0.0
        while k < len(dyads.agent) and dyads.agent[k] == i:
            dp, dq, dr, _ = _precision(dyads, k, components)
            out, back = _residuals(dyads, k, mean, effects)
            p, q, r, k = p + dp, q + dq, r + dr, k + 1
            x, y = x + dp * out + dq * back, y + dq * out + dr * back
        effects[i, 0], effects[i, 1] = _normal(p, q, r, x, y, z[i])
        sums[dyads.group[i], 0] += 1
        for role in range(2):
            sums[dyads.group[i], 1 + role] += effects[i, role]
    for k in range(len(dyads.agent)):
        p, q, _, _ = _precision(dyads, k, components)
        out, back = _residuals(dyads, k, mean, effects)
        of_mean[dyads.group[dyads.agent[k]], 0] += p + q
        of_mean[dyads.group[dyads.agent[k]], 1] += (p + q) * out
    # Only the prior tells a group's mean from the mean of its effects, so the two move together.
    for g in range(n_groups):
        size, x, y = sums[g, 0], sums[g, 1], sums[g, 2]
        shifts[g, 0], shifts[g, 1] = _normal(
            size * p0, size * q0, size * r0, p0 * x + q0 * y, q0 * x + r0 * y, z[n + g]
        )
        mean[g] += of_mean[g, 1] / of_mean[g, 0] + z[n + n_groups + g, 0] / np.sqrt(of_mean[g, 0])
        for role in range(2):
            mean[g] += shifts[g, role]
            sums[g, 1 + role] = sums[g, 1 + role] / size - shifts[g, role]
    for i in range(n):
        for role in range(2):
            effects[i, role] -= shifts[dyads.group[i], role]


@subroutine
def _carried(effects: Floats, role: int, old: Floats, new: Floats, moved: Floats) -> None:
    """Write the effects whose standard scores under `new` components are as under `old`."""
    was, now = old[GENERALISED], new[GENERALISED]
    stretch = np.sqrt((1 - now**2) / (1 - was**2))
    for i in range(len(effects)):
        own, other = effects[i, role] / old[role], effects[i, 1 - role] / old[1 - role]
        moved[i, role] = new[role] * (now * other + stretch * (own - was * other))
        moved[i, 1 - role] = effects[i, 1 - role]


def _chain(
    dyads: Dyads, components: Floats, normal: Floats, steps: Floats, exponential: Floats
) -> RelationDraws:
    n, once = len(dyads.group), np.flatnonzero(dyads.agent < dyads.other)
    mean, sizes = np.zeros((normal.shape[1] - n) // 2), np.full(len(_CHANGES), 0.2)
    kept = RelationDraws(*(np.zeros((DRAWS, *shape)) for shape in [(5,), (3,), (), (n, 2)]))
    now = components, np.empty(5), mean, np.zeros((n, 2)), np.empty((n, 2)), sizes
    work = np.empty((3, len(mean), 3))
    _sweep(dyads, once, _design(dyads), normal, steps, exponential, *now, work, *kept)
    return kept


@inner_kernel
def _sweep(
    dyads: Dyads,
    once: Ints,
    design: Floats,
    normal: Floats,
    steps: Floats,
    exponential: Floats,
    components: Floats,
    new: Floats,
    mean: Floats,
    effects: Floats,
    spare: Floats,
    sizes: Floats,
    work: Floats,
    kept: Floats,
    noise: Floats,
    means: Floats,
    kept_effects: Floats,
) -> None:
    n, groups = len(dyads.group), work[0]
    thinning = len(steps) // (WARM_UP + DRAWS)
    for sweep in range(len(steps)):
        _gibbs(dyads, components, mean, effects, normal[sweep], work)
        draw = sweep // thinning - WARM_UP
        if draw >= 0 and sweep % thinning == 0:
            for c in range(5):
                kept[draw, c] = components[c]
            for source in range(3):
                noise[draw, source] = _noise(components, design, source)
            for i in range(n):
                means[draw] += mean[dyads.group[i]] / n
                for role in range(2):
                    kept_effects[draw, i, role] = (
                        effects[i, role] - groups[dyads.group[i], 1 + role]
                    )
        fit = _log_likelihood(dyads, once, components, mean, effects)
        for k in range(len(_CHANGES)):
            for c in range(5):
                new[c] = components[c]
            c, moved, new_fit, gain = _CHANGES[k], effects, fit, -np.inf
            new[c] += sizes[k] * steps[sweep, k]
            if new[c] > 1e-4 if c <= RELATIONSHIP else abs(new[c]) < 0.999:
                gain = _log_prior(new, design) - _log_prior(components, design)
                if _CARRIES[k] != _HELD:
                    moved = spare
                    _carried(effects, _CARRIES[k], components, new, moved)
                if _CARRIES[k] != _HELD or c in (RELATIONSHIP, DYADIC):
                    new_fit = _log_likelihood(dyads, once, new, mean, moved)
                else:
                    gain += _log_prior_of_effects(new, effects)
                    gain -= _log_prior_of_effects(components, effects)
            taken = exponential[sweep, k] > fit - new_fit - gain
            if taken:
                components[c], fit = new[c], new_fit
                if _CARRIES[k] != _HELD:
                    effects, spare = spare, effects
            if draw < 0:
                sizes[k] *= np.exp((taken - 0.44) * 2 / np.sqrt(sweep + 4))
