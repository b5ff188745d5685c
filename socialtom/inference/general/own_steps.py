"""Steps for every actor, or every pair, at once. Each is accepted on its own.

They are those of `proposals`, taken in the noise of a `Conditional`, whose posterior changes little
with the population.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.general.approximation import Conditional, Parabolas
from socialtom.inference.general.hierarchy import Unknowns
from socialtom.inference.general.parts import Parts, summed
from socialtom.inference.general.population import Hyperparameters
from socialtom.inference.general.proposals import Proposals
from socialtom.inference.general.state import ChainState
from socialtom.theory.priors import MAX_SCORE

MOST_TURNS = 6  # in a sweep; of more, these many are drawn
_SHORTEST = 1e-3  # of a slide, as a share of the line
_HOLDS = 0.8  # the share of an actor's steps that leave its pairs' totals as they are


@dataclass
class OwnSteps:
    parts: Parts
    parabolas: Parabolas
    proposals: list[Proposals]  # of the actors, and of the pairs

    def conditional(self, hyper: Hyperparameters) -> Conditional:
        return Conditional(self.parts.hierarchy, self.parabolas, hyper.population, hyper.shared)

    def sweep(self, now: ChainState, given: Conditional, tuning: float = 0.0) -> None:
        """The actors, and then the pairs. Pairs that share a decision take turns."""
        tiers = self.parts.hierarchy
        if tiers.sizes[0]:
            self._move(now, given, None, tuning)
        for turn in now.rng.permutation(tiers.turn.max() + 1 if tiers.sizes[1] else 0)[:MOST_TURNS]:
            self._move(now, given, turn, tuning)

    def carried(
        self, now: ChainState, given: Conditional, hyper: Hyperparameters
    ) -> tuple[Unknowns, Floats, Floats]:
        """The unknowns of the same noise under `hyper`, their fit, and each actor's gain."""
        tiers, then = self.parts.hierarchy, self.conditional(hyper)
        proposed = then.unknowns(*given.noise(now.unknowns))
        fit = self.parts.log_likelihood(proposed)
        gain = self.parts.by_actor(fit - now.fit)
        for k in range(2 if tiers.sizes[1] else 1):
            new, old = (
                each.priors[k].log_kernel(at[k]) + each.log_scale(k)
                for each, at in [(then, proposed), (given, now.unknowns)]
            )
            gain += tiers.by_actor(new - old) if k else new - old
        return proposed, fit, gain

    def change_types(self, now: ChainState, given: Conditional) -> None:
        """To another type, with the actor's effects carried along."""
        n_types, (shares, kinds) = self.parts.hierarchy.n_types, now.hyper.population[3:]
        other = (kinds + now.rng.integers(1, n_types, kinds.shape, np.int8)) % n_types
        proposed, fit, gain = self.carried(now, given, now.with_kinds(other))
        new, old = (np.take_along_axis(shares, each, axis=1) for each in (other, kinds))
        taken, _ = now.decide(gain + np.log(new / old))
        self._keep(now, taken, 0, self.parts.actor, proposed, fit)
        now.hyper = now.with_kinds(np.where(taken, other, kinds))

    def slide(self, now: ChainState, given: Conditional, earlier: Floats) -> None:
        """Each actor along the line between two of its `earlier` draws, in quantiles.

        A ridge that narrows to a point is straight there, as where only a ratio of two values
        shows. The step may be of any order of magnitude, so a chain can leave the narrow end.
        """
        at, rng = now.unknowns, now.rng
        one, other = earlier[rng.integers(len(earlier), size=(2, len(at.actors)))]
        length = _SHORTEST ** rng.random((*at.actors.shape[:2], 1))
        to = ndtri(ndtr(at.actors) + length * (one - other))
        inside = (np.maximum(abs(to), abs(at.actors)) < MAX_SCORE).all(axis=2)
        proposed = at._replace(actors=np.where(inside[..., None], to, at.actors))
        fit, prior = self.parts.log_likelihood(proposed), given.priors[0]
        gain = prior.log_kernel(proposed.actors) - prior.log_kernel(at.actors)
        gain += (proposed.actors**2 - at.actors**2).sum(axis=2) / 2
        taken, _ = now.decide(gain + self.parts.by_actor(fit - now.fit))
        self._keep(now, taken, 0, self.parts.actor, proposed, fit)

    def _move(self, now: ChainState, given: Conditional, turn: int | None, tuning: float) -> None:
        """Of the pairs whose `turn` it is or, for None, of the actors."""
        tiers, at, level = self.parts.hierarchy, now.unknowns, int(turn is not None)
        noise, moving = list(given.noise(at)), np.asarray(turn is None or tiers.turn == turn)
        new, gain = self.proposals[level].propose(
            now.rng, noise[level], at[level], given.priors[level], given.maps[level].factor
        )
        noise[level] = new if moving.all() else np.where(moving[:, None], new, noise[level])
        proposed = given.unknowns(*noise)
        if turn is None and tiers.sizes[1]:  # a pair on a thin ridge cannot be carried along
            held = at.pairs - ((proposed.actors - at.actors) @ tiers.link).take(tiers.owner, axis=1)
            holds = (now.rng.random(gain.shape) < _HOLDS).take(tiers.owner, axis=1)[..., None]
            proposed = proposed._replace(pairs=np.where(holds, held, proposed.pairs))
        fit = self.parts.log_likelihood(proposed)
        for k in range(level, 2 if tiers.sizes[1] else 1):
            change = given.priors[k].log_kernel(proposed[k]) - given.priors[k].log_kernel(at[k])
            gain += change if k == level else tiers.by_actor(change)
        whose = self.parts.actor if turn is None else self.parts.pair(turn)
        taken, chance = now.decide(gain + summed(fit - now.fit, whose, len(gain.T) + 1)[:, :-1])
        if tuning:
            self.proposals[level].tune(chance, tuning * moving)
        self._keep(now, taken & moving, level, whose, proposed, fit)

    def _keep(
        self,
        now: ChainState,
        taken: Bools,
        level: int,
        whose: Ints,
        proposed: Unknowns,
        fit: Floats,
    ) -> None:
        """The `proposed` unknowns of the actors or pairs whose step was `taken`."""
        (actors, pairs, shared), moved = now.unknowns, taken[..., None]
        if not level:
            actors = np.where(moved, proposed.actors, actors)
            moved = moved.take(self.parts.hierarchy.owner, axis=1)
        now.unknowns = Unknowns(actors, np.where(moved, proposed.pairs, pairs), shared)
        of_parts = np.hstack([taken, np.zeros((len(taken), 1), bool)]).take(whose, axis=1)
        now.fit = np.where(of_parts, fit, now.fit)
