"""What an onlooker concludes from a walk: the desires, the initial belief and the world."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.theory.posterior import Posterior


@dataclass(frozen=True, eq=False, repr=False)
class Reading(Posterior):
    r"""What an onlooker concludes from a walk.

    It is a `Posterior` over the "mind", the "world", each "reward(THING)" and the "cost".

    Attributes
    ----------
    log_prob
        `(n_minds, n_worlds, n_desires)`: the joint posterior.
    log_evidence
        The log probability of the walk.

    Example
    -------
    >>> from socialtom import beliefs
    >>> worlds = {"left": {"L": "prize"}, "right": {"R": "prize"}}
    >>> hall = beliefs.Search(map="......a.. \n L#######R", worlds=worlds)
    >>> reading = beliefs.Onlooker(hall, rewards={"prize": [0, 30]}).watch("R R L L L")
    >>> reading.worlds.idxmax(), list(reading.posterior.mean.index)
    ('left', ['reward(prize)', 'cost'])
    """

    things: tuple[str, ...]
    initial_beliefs: Floats  # (n_minds, n_worlds, n_worlds) [mind, true world, believed world]

    @property
    def joint(self) -> pd.DataFrame:
        """The probability of each mind (rows) with each true world (columns)."""
        minds, worlds = self.values["mind"].ravel(), self.values["world"].ravel()
        return pd.DataFrame(np.exp(self.log_prob).sum(axis=2), minds, worlds)

    @property
    def minds(self) -> pd.Series:
        """The probability that the agent began with each of the initial beliefs."""
        return super().marginal("mind")

    @property
    def worlds(self) -> pd.Series:
        """The probability that each world is the true one."""
        return super().marginal("world")

    @property
    def belief(self) -> pd.Series:
        """The posterior mean of what the agent believed before it saw anything."""
        joint = self.joint
        mean = np.einsum("mw,mwb->b", joint, self.initial_beliefs)
        return pd.Series(mean, joint.columns, name="belief")

    @property
    def posterior(self) -> Posterior:
        """The joint `Posterior` over each "reward(THING)" and the "cost"."""
        return replace(self.select(self._numbers), log_evidence=self.log_evidence)

    @property
    def rewards(self) -> pd.Series:
        """The posterior mean of each thing's reward."""
        means = [self.expectation(self.values[f"reward({thing})"]) for thing in self.things]
        return pd.Series(means, self.things, name="reward")

    @property
    def cost(self) -> float:
        """The posterior mean of the number that multiplies the agent's costs."""
        return float(self.expectation(self.values["cost"]))

    def marginal(self, thing: str) -> pd.Series:
        """The probability of each candidate reward of `thing`, or of each value of a quantity."""
        return super().marginal(f"reward({thing})" if thing in self.things else thing)

    def _tables(self) -> list[pd.DataFrame]:
        worlds = pd.DataFrame({"is true": self.worlds, "was believed": self.belief})
        return [self.rewards.to_frame(), worlds]
