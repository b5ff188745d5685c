"""A posterior, whichever engine found it: its draws, its forecasts and its diagnostics."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.choice.probabilities import ChoiceProbabilities
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.likelihood import Candidates
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.inference.people import People
from socialtom.theory.choice import log_total

DRAWS, BRIEF_DRAWS = 1000, 200


@dataclass(frozen=True)
class Draws:
    """Minds from a posterior, and how they choose."""

    probabilities: ChoiceProbabilities
    minds: Floats  # (n, n_parameters, n_cells)
    weights: Floats | None = None  # (n, n_cells), if the minds are not equally likely

    @classmethod
    def of_linear(
        cls,
        excerpt: Excerpt,
        candidates: Candidates,
        values: Mapping[str, Floats],
        weights: Floats | None = None,
    ) -> "Draws":
        """From each pair's beta, theta and rho, `(n, n_pairs)`; at depth, also its own_weight."""
        return cls.of(People.of_linear(excerpt, candidates, values), weights)

    @classmethod
    def of(cls, people: People, weights: Floats | None = None) -> "Draws":
        probabilities = people.probabilities()
        probabilities.assume(people.typical)
        return cls(probabilities, people.minds, weights)

    @property
    def of_options(self) -> Floats:
        """`(n_options,)` the chance of every option, averaged over the minds."""
        return self._forecasts[0]

    @property
    def in_turn(self) -> Floats:
        """`(n_decisions,)` the log probability of each held-out choice; 0 for the others.

        Each reweights the minds for its pair's later ones, so it is forecast from all before it.
        """
        return self._forecasts[1]

    @cached_property
    def _forecasts(self) -> tuple[Floats, Floats]:
        probabilities, made = self.probabilities, self.probabilities.made
        later = made.by_pair[~made.counted[made.by_pair]]
        first, taken = np.searchsorted(made.pair[later], made.pair[later]), made.taken[later]
        of_options = np.zeros(len(made.own))
        through, before = np.full((2, len(later)), -np.inf)
        for rows in probabilities.batches(len(self.minds)):
            chances = probabilities.of_options(self.minds[rows])
            logs = np.log(chances[:, taken].clip(min=1e-300))
            running = logs.cumsum(axis=1)
            running -= (running - logs)[:, first]
            if self.weights is None:
                of_options += chances.sum(axis=0) / len(self.minds)
            else:
                weights = self.weights[rows][:, probabilities.cell]
                of_options += np.einsum("no,no->o", chances, weights.repeat(made.n_options, axis=1))
                running += np.log(weights[:, later].clip(min=1e-300))
            through = np.logaddexp(through, log_total(running, axis=0)[0])
            before = np.logaddexp(before, log_total(running - logs, axis=0)[0])
        in_turn = np.zeros(len(made))
        in_turn[later] = through - before
        return of_options, in_turn


class Fit(ABC):
    """What every engine makes of an `Excerpt`. Only the decisions that are counted inform it."""

    mixing: Mixing | None  # None if nothing was sampled, or if the fit was brief

    @property
    @abstractmethod
    def free(self) -> set[str]:
        """The kinds of parameter that were inferred."""

    @abstractmethod
    def draws(self, n: int = DRAWS) -> Draws:
        """At most `n` minds. Where minds change, they are as of each actor's last choice."""

    def whole_draws(self, n: int = DRAWS) -> Draws:
        """The same, where each is equally likely and holds for all of an actor's pairs at once."""
        return self.draws(n)

    def in_chains(self, minds: Floats) -> Floats:
        """`[chain, draw]` of the minds in all the `draws` of a fit that was sampled."""
        return minds.reshape(CHAINS, -1, *minds.shape[1:])

    def forecasts(self, draws: Draws) -> Floats:
        """`(n_decisions,)` the log probability of each held-out choice, given those before it."""
        return draws.in_turn

    def unidentified(self) -> set[str]:
        """The parameters that these choices cannot tell from the others, as far as it can say."""
        return set()
