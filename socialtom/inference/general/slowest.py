"""More steps for the few actors whose chains are slowest, since the whole fit waits for them."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.general.approximation import Parabolas
from socialtom.inference.general.hierarchy import Unknowns
from socialtom.inference.general.own_steps import OwnSteps
from socialtom.inference.general.parts import Parts
from socialtom.inference.general.state import ChainState
from socialtom.inference.mixing import CHAINS

SWEEPS = 8
_SHARE = 0.08  # of the actors
_WORTH_IT = (
    300_000  # nanoseconds for each mind. Below it, a sweep of a few costs as much as of all.
)
_BLOCKS = 16  # of each chain


class Slowest(NamedTuple):
    actors: Ints
    pairs: Bools
    steps: OwnSteps
    earlier: Floats  # their draws, as quantiles

    @classmethod
    def among(cls, everyone: OwnSteps, draws: Unknowns) -> "Slowest | None":
        tiers, chances = everyone.parts.hierarchy, everyone.parts.chances
        if chances.work < _WORTH_IT or tiers.turn.any() or len(draws.actors) < 4 * CHAINS * _BLOCKS:
            return None
        of_pairs = np.maximum.reduceat(_slowness(draws.pairs), tiers.first_pair)
        slowness = np.maximum(_slowness(draws.actors), of_pairs)
        actors = np.sort(np.argsort(-slowness)[: int(np.ceil(_SHARE * len(slowness)))])
        pairs = np.isin(tiers.owner, actors)
        if (theirs := chances.only(pairs[tiers.pair])) is None:
            return None
        proposals = [
            each.only(rows) for each, rows in zip(everyone.proposals, (actors, pairs), strict=True)
        ]
        parabolas = Parabolas._make(each[pairs] for each in everyone.parabolas)
        steps = OwnSteps(Parts(tiers.only(actors), theirs, 1), parabolas, proposals)
        return cls(actors, pairs, steps, ndtr(draws.actors[:, actors].astype(float)))

    def move(self, now: ChainState) -> None:
        (actors, pairs, shared), hyper = (
            now.unknowns,
            now.with_kinds(now.hyper.population.kinds[:, self.actors]),
        )
        at = Unknowns(actors[:, self.actors], pairs[:, self.pairs], shared)
        few, given = (
            ChainState(now.rng, hyper, at, now.fit[:, self.pairs]),
            self.steps.conditional(hyper),
        )
        for _ in range(SWEEPS):
            self.steps.sweep(few, given)
            self.steps.slide(few, given, self.earlier)
        actors[:, self.actors], pairs[:, self.pairs], _ = few.unknowns
        now.fit[:, self.pairs] = few.fit


def _slowness(draws: Floats) -> Floats:
    """`(n_units,)` how far a block of a chain strayed, in the worst of `draws[n, unit, effect]`."""
    ranks = draws[len(draws) % (CHAINS * _BLOCKS) :].argsort(axis=0).argsort(axis=0) / len(draws)
    blocks = ranks.reshape(_BLOCKS, len(ranks) // CHAINS // _BLOCKS, CHAINS, *draws.shape[1:])
    return ((blocks.mean(axis=1) - 0.5) ** 4).mean(axis=(0, 1)).max(axis=1, initial=0)
