"""What an observer of a two-agent game believes after each step."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.games.joint import Approximation
from socialtom.scenes.scene import NO_SECOND_ACTOR
from socialtom.theory.posterior import Posterior
from socialtom.theory.reputation import helpfulness

SECOND = "second_"  # before the columns of a second actor


def _marginal(name: str, meaning: str) -> Any:
    """A property that gives the marginal of the quantity `name`."""
    return property(lambda posterior: posterior.marginal(name), doc=meaning)


@dataclass(frozen=True, eq=False, repr=False)
class GoalPosterior(Posterior):
    """What an observer believes at the start (step 0) and after each step of a trajectory.

    It is a `Posterior` with steps, over the columns of `motives` and the "partner_goal".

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

    motives: pd.DataFrame
    partner_goals: tuple[str, ...]
    approximation: Approximation | None = None

    goal = _marginal(
        "goal",
        "By step, the chance of each object, of help (rho > 0), hinder (rho < 0) and neither.",
    )
    rho = _marginal(
        "rho", "By step, the chance of each rho. An actor who wants an object has rho = 0."
    )
    cost = _marginal("cost", "By step, the chance of each multiple of the actor's costs.")
    level = _marginal("level", "By step, the chance of each level of the actor.")
    partner_level = _marginal("partner_level", "By step, the chance of each level of the partner.")
    depth = _marginal("depth", "By step, the chance of each depth of the actor's regard.")
    partner_goal = _marginal("partner_goal", "By step, the chance of each goal of the partner.")

    @classmethod
    def of(
        cls,
        motives: pd.DataFrame,
        partner_goals: tuple[str, ...],
        log_joint: Floats,
        approximation: Approximation | None = None,
    ) -> "GoalPosterior":
        """From the log chance of each hypothesis with the steps so far, shaped like `log_prob`."""
        values = {name: column.to_numpy() for name, column in motives.items()}
        values["partner_goal"] = np.array(partner_goals)[:, None]
        return cls.from_log_joint(
            values,
            log_joint,
            pd.RangeIndex(len(log_joint), name="step"),
            motives=motives,
            partner_goals=partner_goals,
            approximation=approximation,
        )

    @property
    def second(self) -> "GoalPosterior":
        """The same posterior, with the second of two actors in the place of the first."""
        if SECOND + "rho" not in self.motives:
            raise InputError(NO_SECOND_ACTOR)
        names = {c: c.removeprefix(SECOND) if SECOND in c else SECOND + c for c in self.motives}
        values = {names.get(name, name): each for name, each in self.values.items()}
        return replace(self, values=values, motives=self.motives.rename(columns=names))

    @property
    def preference(self) -> pd.Series:
        """By step, the chance that the first of two actors has the higher rho; a tie is half."""
        ahead = self.values["rho"] - self.second.values["rho"]
        return self.expectation(helpfulness(ahead)).rename("preference")

    @property
    def rho_mean(self) -> pd.Series:
        """By step, the posterior mean of rho."""
        return self.expectation(self.values["rho"]).rename("rho_mean")

    @property
    def intention(self) -> pd.Series:
        """By step, `P(rho > 0) + P(rho = 0) / 2`: 0 is surely hindering, and 1 surely helping."""
        return self.expectation(helpfulness(self.values["rho"])).rename("intention")

    def _tables(self) -> list[pd.DataFrame]:
        return [self.goal.join(self.rho_mean)]
