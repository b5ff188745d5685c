"""Draws from the social relations model, when each tie is measured with a known normal error.

    measured[i, j] = mean[group] + actor[i] + partner[j] + relationship[i, j] + error[i, j]

The relationship effects are summed out. Each agent's two effects and each group's mean take Gibbs
steps, and the three standard deviations and two correlations take Metropolis steps. Where the data
say little of a role's effects, these hold its standard deviation nearly still. So that also moves
with them summed out: see `_redraw`.

Values are in units of their overall sd. The prior of each variance is Jeffreys's, 1 / (variance +
noise), where the noise is the sampling variance of one such effect. It has no scale of its own, and
in a round robin it gives the intervals of the analysis of variance. The priors of the correlations
and the means are flat.
"""

from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom.arrays import Floats, Ints
from socialtom.inference.mixing import CHAINS
from socialtom.threads import ahead

WARM_UP = 150  # iterations
ACTOR, PARTNER, RELATIONSHIP, GENERALISED, DYADIC = range(5)  # three sds and two correlations
UNMEASURED = 1e12  # the variance of the error of a tie that does not exist

_LEAST_SD, _MOST_CORRELATION = 1e-4, 0.999
# A sweep's Metropolis steps: those of single components, and then some for each role. The last of
# a role's decides on the others, which must be odd in number to read the same backward.
_SINGLE = np.array([ACTOR, PARTNER, GENERALISED, *[RELATIONSHIP, DYADIC] * 3])
_OF_ROLE = 8
_N_STEPS = len(_SINGLE) + 2 * _OF_ROLE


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


class RelationChains:
    """Chains that have warmed up. They give the same draws for the same dyads."""

    def __init__(self, dyads: Dyads) -> None:
        seeds = np.random.SeedSequence(0).spawn(CHAINS)
        self._chains = [_Gibbs(dyads, np.random.default_rng(seed)) for seed in seeds]
        self.draw(WARM_UP, adapts=True)

    def draw(self, n_draws: int, adapts: bool = False) -> RelationDraws:
        """The next draws of each."""
        drawn = ahead(lambda chain: chain.draw(n_draws, adapts), self._chains)
        return RelationDraws(*(np.array(part) for part in zip(*drawn, strict=True)))


class _Gibbs:
    def __init__(self, dyads: Dyads, rng: np.random.Generator) -> None:
        self._dyads, self._rng = dyads, rng
        self._components = np.r_[rng.uniform(0.2, 1, 3), rng.uniform(-0.5, 0.5, 2)]
        self._mean, self._effects = np.zeros(dyads.group.max() + 1), np.zeros((len(dyads.group), 2))
        self._step_sizes = np.full(_N_STEPS, 0.2)

    def draw(self, n_draws: int, adapts: bool) -> RelationDraws:
        dyads, rng, n, n_groups = self._dyads, self._rng, len(self._effects), len(self._mean)
        # A small network mixes worse, and costs less.
        n_sweeps = n_draws * min(1200 // len(dyads.agent) + 1, 6)
        normal = rng.standard_normal((n_sweeps, n + 2 * n_groups, 2))
        steps = rng.standard_normal((n_sweeps, _N_STEPS))
        kept = RelationDraws(*(np.zeros((n_draws, *shape)) for shape in [(5,), (3,), (), (n, 2)]))
        _sweep(
            dyads, np.flatnonzero(dyads.agent < dyads.other), _design(dyads), adapts,
            normal, steps, rng.exponential(size=steps.shape),
            self._components, np.empty(5), self._mean, self._effects, np.empty((3, n)),
            self._step_sizes, np.empty((3, n_groups, 3)), *kept,
        )  # fmt: skip
        return kept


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
def _is_allowed(components: Floats, c: int) -> bool:
    return (
        components[c] > _LEAST_SD if c <= RELATIONSHIP else abs(components[c]) < _MOST_CORRELATION
    )


@subroutine
def _tune(sizes: Floats, k: int, taken: bool, rate: float) -> None:
    sizes[k] *= np.exp((taken - 0.44) * rate)


@subroutine
def _evidence(
    dyads: Dyads, role: int, components: Floats, mean: Floats, effects: Floats, shown: Floats
) -> None:
    """Write the log likelihood of each agent's effect `e` in a role, when everyone else's is 0.

    It is `shown[1] * e - shown[0] * e^2 / 2`.
    """
    for i in range(len(effects)):
        shown[0, i] = shown[1, i] = 0.0
    for k in range(len(dyads.agent)):
        i, j = dyads.agent[k], dyads.other[k]
        p, q, r, _ = _precision(dyads, k, components)
        out, back = _residuals(dyads, k, mean, effects)
        precision, own, other = (p, out, back) if role == ACTOR else (r, back, out)
        shown[0, i] += precision
        shown[1, i] += precision * (own + effects[i, role]) + q * (other + effects[j, role])


@subroutine
def _summed_out(
    role: int, components: Floats, design: Floats, effects: Floats, shown: Floats
) -> float:
    """The log posterior by that evidence, as a density of `_parts`."""
    along, across = _parts(role, components)
    slope, variance = along / components[1 - role], across**2
    total, product = 0.0, 1.0
    for i in range(len(effects)):
        expected, gain = slope * effects[i, 1 - role], 1 + shown[0, i] * variance
        surprise = shown[1, i] - shown[0, i] * expected
        total += surprise**2 * variance / gain + (surprise + shown[1, i]) * expected
        product *= gain
        if product > 1e200:
            total, product = total - np.log(product), 1.0
    jacobian = across / components[role] ** 2
    return (total - np.log(product)) / 2 + _log_prior(components, design) + np.log(jacobian)


@subroutine
def _parts(role: int, components: Floats) -> tuple[float, float]:
    """The parts of a role's sd that do and do not go with the effects of the other role."""
    sd, correlation = components[role], components[GENERALISED]
    return sd * correlation, sd * np.sqrt(1 - correlation**2)


@subroutine
def _given_evidence(
    role: int, components: Floats, effects: Floats, shown: Floats, i: int
) -> tuple[float, float]:
    """The mean and the sd of an agent's effect."""
    along, across = _parts(role, components)
    expected = along / components[1 - role] * effects[i, 1 - role]
    variance = across**2 / (1 + shown[0, i] * across**2)
    return expected + variance * (shown[1, i] - shown[0, i] * expected), np.sqrt(variance)


@subroutine
def _redraw(
    dyads: Dyads,
    once: Ints,
    design: Floats,
    role: int,
    steps: Floats,
    exponential: Floats,
    components: Floats,
    new: Floats,
    effects: Floats,
    shown: Floats,
    sizes: Floats,
    rate: float,
) -> None:
    """Move a role's sd and the generalised reciprocity, and carry that role's effects along.

    But for dyadic reciprocity, the effects of one role would be independent given the other's. A
    few steps are taken as if they were, with them summed out. Each effect then keeps its standard
    score, and the whole move is accepted or not by the terms that were left out.
    """
    for c in range(5):
        new[c] = components[c]
    fit, first = _summed_out(role, new, design, effects, shown), len(_SINGLE) + role * _OF_ROLE
    for k in range(_OF_ROLE - 1):
        sd, correlation, tuned = new[role], new[GENERALISED], first + k % 2
        (along, across), step = _parts(role, new), sizes[tuned] * steps[first + k]
        along, across = (along + step, across) if k % 2 else (along, abs(across + step))
        new[role] = np.sqrt(along**2 + across**2)
        new[GENERALISED], new_fit = along / new[role], -np.inf
        if _is_allowed(new, role) and _is_allowed(new, GENERALISED):
            new_fit = _summed_out(role, new, design, effects, shown)
        taken = exponential[first + k] > fit - new_fit
        _tune(sizes, tuned, taken, rate)
        if taken:
            fit = new_fit
        else:
            new[role], new[GENERALISED] = sd, correlation
    moved, gain = shown[2], 0.0
    for i in range(len(effects)):
        centre, sd = _given_evidence(role, components, effects, shown, i)
        new_centre, new_sd = _given_evidence(role, new, effects, shown, i)
        moved[i] = new_centre + new_sd / sd * (effects[i, role] - centre)
    for k in once:
        i, j, shared = dyads.agent[k], dyads.other[k], _precision(dyads, k, components)[1]
        gain -= shared * (moved[i] * moved[j] - effects[i, role] * effects[j, role])
    if exponential[first + _OF_ROLE - 1] > -gain:
        components[role], components[GENERALISED] = new[role], new[GENERALISED]
        for i in range(len(effects)):
            effects[i, role] = moved[i]


@inner_kernel
def _sweep(
    dyads: Dyads,
    once: Ints,
    design: Floats,
    adapts: bool,
    normal: Floats,
    steps: Floats,
    exponential: Floats,
    components: Floats,
    new: Floats,
    mean: Floats,
    effects: Floats,
    shown: Floats,
    sizes: Floats,
    work: Floats,
    kept: Floats,
    noise: Floats,
    means: Floats,
    kept_effects: Floats,
) -> None:
    n, groups = len(dyads.group), work[0]
    thinning = len(steps) // len(kept)
    for sweep in range(len(steps)):
        _gibbs(dyads, components, mean, effects, normal[sweep], work)
        draw = sweep // thinning
        if sweep % thinning == 0:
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
        rate = 2 / np.sqrt(sweep + 4) if adapts else 0.0
        for role in range(2):
            _evidence(dyads, role, components, mean, effects, shown)
            _redraw(
                dyads, once, design, role, steps[sweep], exponential[sweep],
                components, new, effects, shown, sizes, rate,
            )  # fmt: skip
        fit = _log_likelihood(dyads, once, components, mean, effects)
        for k, c in enumerate(_SINGLE):
            for each in range(5):
                new[each] = components[each]
            new[c] += sizes[k] * steps[sweep, k]
            new_fit, gain = fit, -np.inf
            if _is_allowed(new, c):
                gain = _log_prior(new, design) - _log_prior(components, design)
                if c in (RELATIONSHIP, DYADIC):
                    new_fit = _log_likelihood(dyads, once, new, mean, effects)
                else:
                    gain += _log_prior_of_effects(new, effects)
                    gain -= _log_prior_of_effects(components, effects)
            taken = exponential[sweep, k] > fit - new_fit - gain
            if taken:
                components[c], fit = new[c], new_fit
            _tune(sizes, k, taken, rate)
