"""The likelihood of choices under rho, theta and beta: the inverse of `theory.reputation`.

It is `P(a | rho, theta, beta) = softmax_a(beta * (Q[a, rho] + theta * gain[a]))`.
"""

from dataclasses import dataclass, replace

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.inference.axes import Axis
from socialtom.inference.decisions import Decisions, over_options
from socialtom.inference.grid_sums import log_likelihood
from socialtom.inference.verdicts import NEAR_ZERO, Indifference
from socialtom.theory.replay import Audiences, plan_starts, replay_gains
from socialtom.theory.reputation import Judgement, with_gains
from socialtom.theory.rules import Reputation
from socialtom.theory.values import ValueTables, flat_values

LOG2_BETA_GRID = np.arange(
    -5.0, 8.0
)  # log2 of beta times the stakes: where an unknown beta is sought
_UNKNOWN_BETA = Axis(LOG2_BETA_GRID, reach=(-9.5, 12.5), unit=24.0)
ONLY_ZERO = Axis(np.zeros(1))
_PLANNED_TO = 1e-5  # of the size of planned values: a smaller difference is the solver's error


@dataclass(frozen=True)
class Candidates:
    """The minds that an observer entertains, and what it assumes of witnesses."""

    rho: Axis
    theta: Axis
    beta: float | None  # everyone's; None if each actor's is inferred
    stake: float  # sets the scale of an unknown beta
    witness_rho: Floats  # the grid on which witnesses hold their beliefs
    reputation: Reputation
    witness_theta: Floats  # and that of theta, if they are wary
    trusted: bool = True  # whether a verdict must agree with the model; see `verdicts`

    @property
    def axes(self) -> tuple[Axis, Axis, Axis]:
        """Those of beta's log2_beta, of theta and of rho."""
        return ONLY_ZERO if self.beta else _UNKNOWN_BETA, self.theta, self.rho

    @property
    def has_theta(self) -> bool:
        """Whether an actor may mind being seen."""
        return bool(self.theta.grid.any())

    @property
    def inferred(self) -> list[str]:
        """The parameters of an actor that are unknown."""
        unknown = {"theta": self.has_theta, "beta": not self.beta}
        return [name for name, is_unknown in unknown.items() if is_unknown]

    @property
    def grids(self) -> list[Floats]:
        """The grids of rho on which episodes must be planned."""
        return [self.rho.grid, self.witness_rho] if self.has_theta else [self.rho.grid]

    def beta_at(self, log2_beta: Floats) -> Floats:
        return np.full_like(log2_beta, self.beta) if self.beta else 2**log2_beta / self.stake

    def shared(self, n_theta: int = 13) -> "Candidates":
        """For an observer whose grids are the same for everyone. One of theta is dense near 0."""
        theta = self.theta
        if theta.adapts:
            wide = Axis(theta.grid, (0.0, 3 * theta.grid[-1]), theta.unit, n_theta, theta.atom)
            theta = theta.fixed(wide.first().points)
        return replace(self, rho=self.rho.fixed(), theta=theta)


class Likelihood:
    """The likelihood of some decisions. `beta` is always `(n_decisions,)`: that of each actor."""

    # On Python 3.11, threads would queue for a cached property.
    _at_known_beta: Floats | None = None

    def __init__(self, decisions: Decisions, candidates: Candidates) -> None:
        self.decisions, self.candidates = decisions, candidates
        self.tables = decisions.values(candidates.rho.grid)
        reputation = candidates.reputation
        self._judgement = Judgement.of(reputation, candidates.witness_rho)
        self.plan_start: Ints = np.zeros(len(decisions) + 1, np.int64)
        if candidates.has_theta:
            reputation.check_grids(candidates.witness_rho, candidates.witness_theta)
            self.audiences = decisions.audiences(reputation)
            is_watched = decisions.audience > 0
            self.plan_start = plan_starts(decisions.n_options, is_watched, reputation.lookahead)

    def gains(self, beta: Floats, rows: Ints, tables: ValueTables | None = None) -> Floats:
        """Replay the witnesses' beliefs. `rows` must hold every decision of its actors.

        `tables` are the values that witnesses assume, if they are not the linear utility's.
        """
        if not self.plan_start[-1]:
            return np.empty(0)
        if self.candidates.beta and tables is None:
            if self._at_known_beta is None:
                made, known = self.decisions, self.candidates
                everyone = np.full(len(made), known.beta), np.arange(len(made))
                self._at_known_beta = self.gains(*everyone, made.values(known.witness_rho))
            return self._at_known_beta
        tables = tables or self.decisions.values(self.candidates.witness_rho)
        return self.replay(tables, beta, self.audiences, self.plan_start, rows)

    def replay(
        self, tables: ValueTables, beta: Floats, audiences: Audiences, plan_start: Ints, rows: Ints
    ) -> Floats:
        """`replay_gains`, before these witnesses."""
        is_wary = self.candidates.reputation.witness == "wary"
        given = tables, beta, audiences, self._judgement, plan_start, rows
        return replay_gains(*given, self.candidates.witness_theta if is_wary else None)

    def summed(
        self, beta: Floats, gains: Floats, rows: Ints, group: Ints, theta: Floats, rho: Floats
    ) -> Floats:
        """`(n_groups, n_theta, n_rho)` log likelihoods, with `rows[k]` added to `group[k]`.

        `group` is sorted, and `theta` and `rho` have a row of points for each. A decision that is
        held out adds 0. The rows over rho come back padded to whole runs of lanes.
        """
        counted = self.decisions.counted[rows]
        return log_likelihood(
            self.tables,
            self.decisions.chosen,
            beta,
            theta,
            rho,
            gains,
            self.plan_start,
            self._judgement.patience,
            rows[counted],
            group[counted],
        )

    def indifference(self, theta: Floats, beta: Floats) -> Indifference:
        """The options as they are to actors who have these thetas and betas, and a rho of 0."""
        made = self.decisions
        own, other = made.own, made.other
        if made.planned:
            colder, own, warmer = flat_values(
                self.tables, NEAR_ZERO * np.arange(-1.0, 2.0)
            ).T.copy()
            with np.errstate(invalid="ignore"):
                other = (warmer - colder) / (2 * NEAR_ZERO)
            own = _evened(made, own, np.maximum(np.abs(colder), np.abs(warmer)))
        actor = made.owner[made.pair]
        gains = self.gains(beta[actor], np.arange(len(made)))
        worth = self.with_gains(own, gains, theta[actor])
        return Indifference.of(made, own, other, worth, trusted=self.candidates.trusted)

    def with_gains(self, utility: Floats, gains: Floats, theta: Floats) -> Floats:
        """Each option's `utility`, with its gain in reputation at each decision's `theta`."""
        option_start, patience = self.decisions.option_start, self._judgement.patience
        return with_gains(utility, option_start, gains, self.plan_start, theta, patience)


def _evened(made: Decisions, own: Floats, size: Floats) -> Floats:
    """Planned values, with those that are as good as the best made equal to it.

    Where an actor has nothing at stake, the solver's error would otherwise pick its selfish choice.
    """
    best, size = (
        over_options(np.maximum, each, made.option_start).repeat(made.n_options)
        for each in (own, np.where(np.isfinite(own), size, 0.0))
    )
    is_planned = (made.planned_row >= 0).repeat(made.n_options)
    return np.where(is_planned & (best - own <= _PLANNED_TO * size), best, own)
