"""The ridge along which a higher beta makes up for smaller differences in utility.

Where actors trade the payoffs at one price, their choices show only beta times the distance of rho
from that price. No step in a straight line can follow that curve for everyone at once.
"""

from typing import NamedTuple

import numpy as np

from socialtom.arrays import Bools, Floats
from socialtom.inference.general.approximation import ChoiceLikelihood, slopes
from socialtom.inference.general.funnels import rescaled
from socialtom.inference.general.hierarchy import Hierarchy, Unknowns
from socialtom.inference.general.population import Hyperparameters, Hyperprior
from socialtom.inference.model import NOISE
from socialtom.theory.priors import Finite

_UNEXPLAINED = 0.25  # of what the choices say of beta, at most, for there to be a ridge
_NUDGE = 1e-3


class Ridge(NamedTuple):
    hierarchy: Hierarchy
    stretched: Bools  # (n_slots,)
    anchors: Floats  # (n_slots, n_types + n_traits) the means that they are stretched around
    shifted: Bools  # (n_slots,) that of the mean of beta

    @classmethod
    def find(cls, tiers: Hierarchy, chances: ChoiceLikelihood, scores: Floats) -> "Ridge | None":
        """By a regression of the choices' slopes in beta on their other slopes, at one state."""
        others = np.array([name not in NOISE for name in tiers.names])
        on_grids = any(isinstance(each.prior, Finite) for each in tiers.parameters)
        if on_grids or not (tiers.learned and others.any() and "beta" in tiers.names):
            return None
        beta, curvature = tiers.names.index("beta"), slopes(tiers, chances, scores)[1]
        at, here = tiers.parameters[beta].prior.at_scores, scores[0, beta]
        along = scores[0].T * others
        along[:, beta] = -_NUDGE / np.log(at(here + _NUDGE) / at(here)).clip(min=1e-9)
        # The price may differ by condition, so every mean has an anchor of its own.
        (a, _, g), slots = tiers.parts, np.arange(len(tiers.parameter))
        stretched = others[tiers.parameter]
        traits = np.c_[np.ones(len(tiers.traits)), tiers.traits][tiers.owner[tiers.pair]]
        is_free = tiers.free_means[:, tiers.n_types - 1 :] & stretched[a, None]
        (effect, column), shared = np.nonzero(is_free), slots[g][stretched[g]]
        slot, column = np.r_[effect, shared], np.r_[column, 0 * shared]
        of, design = tiers.parameter[slot], tiers.weights[:, slot] * traits[:, column]
        pull = np.einsum("cpq,cq->cp", curvature, along)
        whole = [design[:, k] @ (curvature[:, p, of] * design) for k, p in enumerate(of)]
        found = np.linalg.lstsq(np.array(whole), explained := (pull[:, of] * design).sum(axis=0))[0]
        unexplained = (pull * along).sum() - explained @ found
        if not unexplained < _UNEXPLAINED * (curvature[:, beta, beta] @ along[:, beta] ** 2):
            return None
        anchors = np.zeros((len(slots), traits.shape[1]))
        anchors[slot, column] = found
        shifted = tiers.is_mean & (tiers.parameter == beta)
        shifted[tiers.parts[1]] = False
        columns = np.r_[np.zeros(tiers.n_types, int), 1 : traits.shape[1]]
        return cls(tiers, stretched, anchors[:, columns], shifted)

    def followed(
        self, prior: Hyperprior, now: Hyperparameters, unknowns: Unknowns, step: Floats
    ) -> tuple[Hyperparameters, Unknowns, Floats]:
        """After a `step` in the score of beta, and the log ratio but for the likelihood."""
        tiers, population, (a, v, g) = self.hierarchy, now.population, self.hierarchy.parts
        means, n_types = population.means, tiers.n_types
        here = means[..., :n_types].mean(axis=2) @ self.shifted[a] + now.shared @ self.shifted[g]
        at = tiers.parameters[tiers.names.index("beta")].prior.at_scores
        logs = np.log(at(here) / at(here + step))[:, None] * self.stretched
        stretch, shift = np.exp(logs), step[:, None] * self.shifted
        of_means = (stretch[:, a, None] - 1) * (means - self.anchors[a])
        of_means[..., :n_types] += shift[:, a, None]
        of_shared = (stretch[:, g] - 1) * (now.shared - self.anchors[g, 0]) + shift[:, g]
        then = prior.moved(now, prior.step(of_means, logs[:, None, a], logs[:, v], of_shared))
        jacobian = logs[:, a] @ tiers.free_means.sum(axis=1) + logs[:, g].sum(axis=1)
        gain = prior.log_density(then) - prior.log_density(now) + jacobian
        return then, rescaled(tiers, now, then, unknowns), gain
