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
    anchors: Floats  # (n_slots,) the scores that they are stretched around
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
        pull = np.einsum("cpq,cq->cp", curvature, along)
        anchors, both = np.zeros(len(others)), np.ix_(others, others)
        anchors[others] = np.linalg.pinv(curvature.sum(axis=0)[both]) @ pull.sum(axis=0)[others]
        unexplained = (pull * (along - anchors)).sum()
        if not unexplained < _UNEXPLAINED * (curvature[:, beta, beta] @ along[:, beta] ** 2):
            return None
        shifted = tiers.is_mean & (tiers.parameter == beta)
        shifted[tiers.parts[1]] = False
        return cls(
            tiers, others[tiers.parameter], anchors[tiers.parameter] * tiers.is_mean, shifted
        )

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
        shift -= (stretch - 1) * self.anchors
        of_means = (stretch[:, a, None] - 1) * means
        of_means[..., :n_types] += shift[:, a, None]
        of_shared = (stretch[:, g] - 1) * now.shared + shift[:, g]
        then = prior.moved(now, prior.step(of_means, logs[:, None, a], logs[:, v], of_shared))
        jacobian = logs[:, a] @ tiers.free_means.sum(axis=1) + logs[:, g].sum(axis=1)
        gain = prior.log_density(then) - prior.log_density(now) + jacobian
        return then, rescaled(tiers, now, then, unknowns), gain
