"""What an observer of a two-agent game believes after each step."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean
from socialtom.games.joint import Approximation
from socialtom.theory.choice import log_total
from socialtom.theory.posterior import Posterior
from socialtom.theory.reputation import helpfulness

SECOND = "second_"  # before the columns of a second actor


@dataclass(frozen=True, eq=False)
class GoalPosterior:
    """What an observer believes at the start (step 0) and after each step of a trajectory.

    Attributes
    ----------
    motives
        A row for each hypothesis: what the actor wants, and the types of mind. With two actors, a
        row is a pair of hypotheses, and the second's columns begin with `second_`.
    log_prob
        `(n_steps + 1, n_partner_goals, n_motives)`: the joint posterior.
    log_evidence_by_step
        `(n_steps + 1,)`: the log chance of the trajectory so far, over all hypotheses.
    approximation
        None if every state was planned over. For a large scene, its `n_states`, `moves` and
        `change`: see docs/scenes.md.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> posterior = scenes.infer_goal(seen, rho=[-1, 1])
    >>> posterior.goal.loc[0].to_dict()
    {'hinder': 0.5, 'help': 0.5}
    >>> posterior.at(2).probability(lambda v: v["rho"] > 0) > 0.9
    True
    """

    motives: pd.DataFrame  # a row for each hypothesis: what the actor wants, and the types of mind
    partner_goals: tuple[str, ...]
    log_prob: Floats  # (n_steps + 1, n_partner_goals, n_motives)
    log_evidence_by_step: Floats
    approximation: Approximation | None = None

    @property
    def log_evidence(self) -> float:
        """The log chance of the whole trajectory."""
        return float(self.log_evidence_by_step[-1])

    @property
    def second(self) -> "GoalPosterior":
        """The same posterior, with the second of two actors in the place of the first."""
        if SECOND + "rho" not in self.motives:
            raise InputError('the scene has no second actor: put "b" on the map.')
        names = {c: c.removeprefix(SECOND) if SECOND in c else SECOND + c for c in self.motives}
        return replace(self, motives=self.motives.rename(columns=names))

    @property
    def preference(self) -> pd.Series:
        """By step, the chance that the first of two actors has the higher rho; a tie is half."""
        ahead = self.motives.rho - self.second.motives.rho
        return self._mean(helpfulness(ahead.to_numpy()), "preference")

    @property
    def goal(self) -> pd.DataFrame:
        """By step, the chance of each object, of help (rho > 0), hinder (rho < 0) and neither."""
        return self.marginal("goal")

    @property
    def rho(self) -> pd.DataFrame:
        """By step, the chance of each rho. An actor who wants an object has rho = 0."""
        return self.marginal("rho").sort_index(axis=1)

    @property
    def cost(self) -> pd.DataFrame:
        """By step, the chance of each multiple of the actor's costs."""
        return self.marginal("cost")

    @property
    def level(self) -> pd.DataFrame:
        """By step, the chance of each level of the actor."""
        return self.marginal("level")

    @property
    def partner_level(self) -> pd.DataFrame:
        """By step, the chance of each level of the partner."""
        return self.marginal("partner_level")

    @property
    def depth(self) -> pd.DataFrame:
        """By step, the chance of each depth of the actor's regard."""
        return self.marginal("depth")

    @property
    def partner_goal(self) -> pd.DataFrame:
        """By step, the chance of each goal of the partner."""
        chances = np.exp(self.log_prob).sum(axis=2)
        return pd.DataFrame(chances, columns=list(self.partner_goals)).rename_axis("step")

    @property
    def rho_mean(self) -> pd.Series:
        return self._mean(self.motives.rho.to_numpy(), "rho_mean")

    @property
    def intention(self) -> pd.Series:
        """By step, `P(rho > 0) + P(rho = 0) / 2`: 0 is surely hindering, and 1 surely helping."""
        return self._mean(helpfulness(self.motives.rho.to_numpy()), "intention")

    def marginal(self, column: str) -> pd.DataFrame:
        """By step, the chance of each value in a column of `motives`, such as `theta`."""
        if column not in self.motives:
            hint = did_you_mean(column, self.motives.columns)
            raise InputError(f'"{column}" is not among what was inferred.{hint}')
        codes, labels = pd.factorize(self.motives[column])
        chances = np.exp(self.log_prob).sum(axis=1) @ (codes[:, None] == np.arange(len(labels)))
        return pd.DataFrame(chances, columns=labels).rename_axis("step")

    def at(self, step: int = -1) -> Posterior:
        """The `Posterior` after `step` over the inferred numbers, such as rho and cost."""
        if not (isinstance(step, Integral) and -len(self.log_prob) <= step < len(self.log_prob)):
            raise InputError(f"step: give one from 0 to {len(self.log_prob) - 1}; got {step!r}.")
        inferred = self.motives.loc[:, self.motives.nunique() > 1].select_dtypes(["number", "bool"])
        values = {name: column.to_numpy(float) for name, column in inferred.items()}
        return Posterior(values, log_total(self.log_prob[step], axis=0)[0], "grid")

    def _mean(self, values: Floats, name: str) -> pd.Series:
        means = np.exp(self.log_prob).sum(axis=1) @ values
        return pd.Series(means, pd.RangeIndex(len(means), name="step"), name=name)

    def _repr_html_(self) -> str:
        table = pd.concat([self.goal, self.rho_mean], axis=1)
        return table.to_html(float_format="{:.3f}".format)
