"""`Evidence` about minds that move: the filter at each of an actor's betas, weighed together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from socialtom._kernels.lanes import pad
from socialtom.arrays import Bools, Floats
from socialtom.inference.decisions import Decisions
from socialtom.inference.grids.evidence import Evidence
from socialtom.inference.grids.prior import PopulationPrior
from socialtom.inference.likelihood import Candidates
from socialtom.inference.tracking.dynamics import Motion
from socialtom.inference.tracking.filtering import Filter, batches
from socialtom.theory.choice import log_total, normalise


@dataclass(frozen=True)
class Tracker:
    """All that the tracking observer assumes, once its rates and its prior are settled."""

    candidates: Candidates  # on grids that everyone shares
    motion: Motion

    @property
    def prior(self) -> PopulationPrior:
        return PopulationPrior.on(self.candidates, self.motion.prior)

    def follow(self, decisions: Decisions) -> "Tracks":
        return Tracks(decisions, self).weigh(self.prior)

    def forecast(self, known: Decisions, decisions: Decisions) -> Floats:
        """`(n,)` the log probability of each choice, given the actor's earlier ones.

        The grids of beta are placed by the actors' `known` choices alone.
        """
        tracks = Tracks(decisions, self)
        if not self.candidates.beta:
            tracks.log2_beta = self.follow(known).log2_beta
        tracks._fill(np.ones(len(tracks.beta), bool), self.prior)
        return tracks.log_predictive

    def trace(self, decisions: Decisions) -> Iterator[Floats]:
        """Every pair's posterior at the start, and after each of `decisions.rounds()`."""
        # An unknown beta needs the grids that the whole log leads to.
        tracks = Tracks(decisions, self) if self.candidates.beta else self.follow(decisions)
        likelihood, owner = tracks.likelihood, decisions.owner
        actor, log_weight = owner[decisions.pair], np.log(tracks.beta_prior(self.prior))
        betas = [column[actor] for column in tracks.beta.T]
        gains = [likelihood.gains(beta, np.arange(len(decisions))) for beta in betas]
        filters = [Filter(decisions, self.motion, tracks.powers) for _ in betas]
        for rows in [np.empty(0, np.int64), *decisions.rounds()]:
            for at, one in enumerate(filters):
                for batch in batches(likelihood, betas[at], gains[at], rows):
                    log_weight[actor[batch.rows], at] += one.read(batch)[0]
            shares = np.exp(normalise(log_weight))
            mixed = sum(
                np.einsum("pt,ptr->pr", (share[:, None] * one.theta)[owner], one.unrenewed())
                for share, one in zip(shares.T, filters, strict=True)
            )
            yield filters[0].up_to_date(np.asarray(mixed)[:, None])[:, 0]


class Tracks(Evidence):
    """The likelihood of the rho and theta that held at each actor's last decision."""

    def __init__(self, decisions: Decisions, tracker: Tracker) -> None:
        super().__init__(decisions, tracker.candidates)
        self.motion, self._prior = tracker.motion, tracker.prior
        self.powers = self.motion.powers(int(np.ptp(decisions.step)))
        self.log_predictive = np.zeros(len(decisions))
        self.after = np.zeros((len(decisions), len(self.motion.rho)))  # of each decision's pair

    def _fill(self, actors: Bools, pooled: PopulationPrior, *_: object) -> Bools:
        """At every beta, so that no search is cut short."""
        likelihood, decisions, prior = self.likelihood, self.decisions, self.motion.prior
        actor = self.owner[decisions.pair]
        pairs, rows = np.flatnonzero(actors[self.owner]), np.flatnonzero(actors[actor])
        among, place = np.flatnonzero(actors), (actors.cumsum() - 1)[self.owner[pairs]]
        opens = np.diff(actor[rows], prepend=-1) > 0
        first, closes = np.flatnonzero(opens), np.roll(opens, -1)
        # The log probability of the actor's choices up to each, summed over the betas so far.
        total, after = np.full(len(rows), -np.inf), np.zeros((len(rows), len(prior.rho)))
        for at, (betas, weight) in enumerate(
            zip(self.beta.T, self.beta_prior(self._prior).T, strict=True)
        ):
            one, beta = Filter(decisions, self.motion, self.powers), betas[actor]
            read = map(one.read, batches(likelihood, beta, likelihood.gains(beta, rows), rows))
            log_chance, posterior = map(np.concatenate, zip(*read, strict=True))
            so_far = np.concatenate([part.cumsum() for part in np.split(log_chance, first[1:])])
            joint = so_far + np.log(weight)[actor[rows]]
            total = log_total([total, joint], axis=0)[0]
            after += np.exp(joint - total)[:, None] * (posterior - after)
            # Dividing out the prior leaves a likelihood, which is what `Evidence` holds.
            self.scaled[pairs, at] = pad(one.up_to_date(one.unrenewed())[pairs] / prior.rho)
            of_theta = so_far[closes, None] + np.log(one.theta[actors] / prior.theta)
            self.shift[decisions.first_pair[actors], at] = of_theta
            self._pool(among, np.full(len(among), at), pairs, place, pooled)
        self.log_predictive[rows] = np.where(opens, total, np.diff(total, prepend=0.0))
        self.after[rows] = after
        self.course = (self.after * self.motion.rho).sum(axis=1)
        return np.zeros(len(actors), bool)
