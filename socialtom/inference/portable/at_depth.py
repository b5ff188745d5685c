"""A fit of deeper regard is kept as its draws of the whole network."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.inference.deep.density import Choices
from socialtom.inference.deep.draws import weights
from socialtom.inference.deep.engine import NetworkFit
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.grids.prior import Family
from socialtom.inference.likelihood import Candidates, Likelihood
from socialtom.inference.model import Model
from socialtom.inference.people import OWN_WEIGHT, Alterations, People
from socialtom.inference.portable.portable import Portable, named_pairs, places_in, spaced
from socialtom.inference.result import Inference
from socialtom.theory.regard import Ties


class PortableNetwork(Portable[NetworkFit]):
    kind = "network"

    @property
    def candidates(self) -> Candidates:
        return self.fit.candidates

    def state(self) -> dict[str, Any]:
        fit = self.fit
        levels = {"terms": fit.choices.terms, "damping": fit.choices.damping}
        return {"candidates": fit.candidates, "sample": fit.sample, **levels}

    @classmethod
    def restored(cls, state: Mapping[str, Any], model: Model, found: Inference) -> Self:
        excerpt, candidates = Excerpt.of(found.log, found.log.table()), state["candidates"]
        likelihood, levels = (
            Likelihood(excerpt.decisions, candidates),
            (state["terms"], state["damping"]),
        )
        choices = Choices.of(likelihood, *levels, candidates.beta, candidates.stake)
        assert found.mixing is not None
        return cls(NetworkFit(excerpt, candidates, choices, state["sample"], found.mixing), model)

    def readers(self, found: Inference) -> dict[str, Any]:
        fit = self.fit
        known = found.log.agents, fit.excerpt.decisions.pairs, fit.choices.beta
        return {"fitted": fit, "posterior_of": partial(fit.sample.joint, *known)}

    def person(self, excerpt: Excerpt, rng: np.random.Generator, what_if: Alterations) -> People:
        """A change in rho is passed along the network."""
        others = {name: alter for name, alter in what_if.items() if name != "rho"}
        return self.people(excerpt, 1, rng, what_if).altered(others)

    def people(
        self, excerpt: Excerpt, n: int, rng: np.random.Generator, what_if: Alterations | None = None
    ) -> People:
        """Pairs that are new join the network, each with a rho from the population."""
        fit, made, sample = self.fit, excerpt.decisions, self.fit.sample
        prior, (actor, pair) = sample.prior.pooled(), places_in(fit.excerpt, excerpt)
        picked = np.divmod(spaced(sample.rho[..., 0].size, n, rng), sample.rho.shape[1])

        def of_actors(draws: Floats, family: Family) -> Floats:
            fresh = _drawn(family, (n, 1), rng)
            return np.where(actor < 0, fresh, draws[picked][:, actor])[:, made.owner]

        beta = np.full((n, len(pair)), fit.choices.beta)
        if sample.log2_beta.size:
            beta *= 2 ** of_actors(sample.log2_beta, prior.beta)
        theta = np.zeros_like(beta)
        if fit.candidates.has_theta:
            theta = of_actors(sample.theta, prior.theta).clip(min=0)
        fresh = _drawn(prior.rho, (n, (pair < 0).sum()), rng).clip(*fit.candidates.rho.bounds)
        rho = np.hstack([sample.rho[picked], fresh])
        if what_if and "rho" in what_if:
            rho = what_if["rho"](rho)
        place = np.where(pair < 0, sample.rho.shape[2] + (pair < 0).cumsum() - 1, pair)
        ties = named_pairs(fit.excerpt.log.agents, fit.excerpt.decisions.pairs)
        ties = ties.append(named_pairs(excerpt.log.agents, made.pairs[pair < 0]))
        own, other = self._weights(ties, rho, place)
        values = {"beta": beta, "theta": theta, "rho": other, OWN_WEIGHT: own}
        return replace(People.of_linear(excerpt, fit.candidates, values), regard=rho[:, place])

    def _weights(self, named: pd.MultiIndex, rho: Floats, wanted: Ints) -> tuple[Floats, Floats]:
        """`(n, n_wanted)` some ties' weights on the actor's own payoff, and on the partner's."""
        numbers, agents = pd.factorize(np.ravel(named.tolist()).astype(object))
        pairs, choices = numbers.astype(np.int64).reshape(-1, 2), self.fit.choices
        order = np.lexsort(pairs.T[::-1])
        ties = Ties.of(len(agents), pairs[order])
        own, other = weights(choices._replace(ties=ties), rho.take(order, axis=1).astype(float))
        return own[:, pairs[wanted, 0]], other[:, order.argsort()[wanted]]


def _drawn(family: Family, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """From a family's one distribution."""
    return np.interp(rng.random(shape), family.cdf[:, 0], family.x)
