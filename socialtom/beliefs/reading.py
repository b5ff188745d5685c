"""What an onlooker concludes from a walk: the desires, the initial belief and the world."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.beliefs.pomdp import position
from socialtom.theory.choice import log_total
from socialtom.theory.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Reading:
    r"""What an onlooker concludes from a walk.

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

    log_prob: Floats  # (n_minds, n_worlds, n_desires) the joint posterior
    log_evidence: float  # of the walk, under the prior
    mind_names: tuple[str, ...]
    world_names: tuple[str, ...]
    things: tuple[str, ...]
    desires: Floats  # (n_desires, n_things + 1) each thing's reward, then the cost's multiplier
    initial_beliefs: Floats  # (n_minds, n_worlds, n_worlds) [mind, true world, believed world]

    @property
    def joint(self) -> pd.DataFrame:
        """The probability of each mind (rows) with each true world (columns)."""
        return pd.DataFrame(self._joint(), self.mind_names, self.world_names)

    @property
    def minds(self) -> pd.Series:
        """The probability that the agent began with each of the initial beliefs."""
        return pd.Series(self._joint().sum(axis=1), self.mind_names, name="probability")

    @property
    def worlds(self) -> pd.Series:
        """The probability that each world is the true one."""
        return pd.Series(self._joint().sum(axis=0), self.world_names, name="probability")

    @property
    def belief(self) -> pd.Series:
        """The posterior mean of what the agent believed before it saw anything."""
        mean = np.einsum("mw,mwb->b", self._joint(), self.initial_beliefs)
        return pd.Series(mean, self.world_names, name="belief")

    @cached_property
    def posterior(self) -> Posterior:
        """The joint `Posterior` over each "reward(THING)" and the "cost"."""
        names = [*(f"reward({thing})" for thing in self.things), "cost"]
        values = dict(zip(names, self.desires.T, strict=True))
        log_prob = log_total(self.log_prob, axis=(0, 1)).ravel()
        return Posterior(values, log_prob, "grid", log_evidence=self.log_evidence)

    @property
    def rewards(self) -> pd.Series:
        """The posterior mean of each thing's reward."""
        return pd.Series(self.posterior.mean.to_numpy()[:-1], self.things, name="reward")

    @property
    def cost(self) -> float:
        """The posterior mean of the number that multiplies the agent's costs."""
        return float(self.posterior.mean["cost"])

    def marginal(self, thing: str) -> pd.Series:
        """The probability of each candidate reward of `thing`."""
        position(thing, self.things, "thing")
        return self.posterior.marginal(f"reward({thing})")

    def _joint(self) -> Floats:
        return np.exp(self.log_prob).sum(axis=2)

    def _tables(self) -> list[pd.DataFrame]:
        worlds = pd.DataFrame({"is true": self.worlds, "was believed": self.belief})
        return [self.rewards.to_frame().round(3), worlds.round(3)]

    def __repr__(self) -> str:
        return "\n\n".join(table.to_string(max_rows=30) for table in self._tables())

    def _repr_html_(self) -> str:
        return "".join(table.to_html(max_rows=30) for table in self._tables())
