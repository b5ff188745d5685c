"""Effort (section 14.4.4): trying harder costs more and succeeds more often.

A try with effort e in [0, 1] costs `C^(offset + e)` (14.28), which rises with e only if C > 1.
The agent may try again after a failure, up to a limit, or give up, which is free. So a task is a
small Markov decision process whose state is the number of failures so far. The continuum of
efforts is integrated by the trapezoid rule, and as a whole weighs as much as giving up does.
"""

from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.arrays import Floats
from socialtom.files.bounds import MAX_MAGNITUDE, Amount, Share
from socialtom.files.settings import Settings
from socialtom.planning.process import Process
from socialtom.planning.solver import solve
from socialtom.theory.choice import log_policy, normalise

EFFORTS = np.linspace(0.0, 1.0, 41)
GIVE_UP = len(EFFORTS)  # the last action
_LOG_MEASURE = np.log(np.r_[0.5, np.ones(GIVE_UP - 2), 0.5, GIVE_UP - 1] / (GIVE_UP - 1))


class Task(Settings):
    """Something to try for. Success is worth the agent's own reward plus `rho * partner_reward`.

    Parameters
    ----------
    cost, offset
        A try with effort e costs `cost ** (offset + e)`. A name in place of the cost infers it.
    success
        The chance of success at evenly spaced efforts, joined by straight lines.
    partner_reward
        What success gives the partner.
    setback
        What each failure costs the agent.
    tries
        How many it may have.

    Example
    -------
    >>> Task(cost=6, success=(0.2, 0.9)).chances[[0, 20, 40]].round(2).tolist()
    [0.2, 0.55, 0.9]
    """

    cost: float | str = 2.0  # C, or the name of a cost that is to be inferred
    offset: float = Field(default=0.0, ge=0, le=10)
    success: tuple[Share, ...] = Field(default=(0.0, 1.0), min_length=2)  # at evenly spaced efforts
    partner_reward: Amount = 0.0
    setback: Amount = Field(default=0.0, ge=0)  # what each failure costs the agent
    tries: int = Field(default=1, ge=1, le=100)

    @model_validator(mode="after")
    def _check_that_effort_costs_and_helps(self) -> Self:
        if not isinstance(self.cost, str) and not 1 < self.cost <= MAX_MAGNITUDE:
            raise ValueError(
                f"cost: must be above 1 (and at most {MAX_MAGNITUDE:g}), or cost^(offset + effort) "
                f"would not rise with effort; got {self.cost:g}. Use a smaller unit of utility."
            )
        if any(later < earlier for earlier, later in pairwise(self.success)):
            raise ValueError("success: the chances must not fall as effort rises.")
        return self

    @property
    def chances(self) -> Floats:
        """`(n_efforts,)` the chance of success at each of `EFFORTS`."""
        return np.interp(EFFORTS, np.linspace(0, 1, len(self.success)), self.success)


class EffortPlanner:
    """How hard each of many agents tries at a task. Each argument is `(n_hypotheses,)`."""

    def __init__(self, task: Task, cost: Floats, prize: Floats, beta: Floats) -> None:
        costs = cost[:, None] ** (task.offset + EFFORTS) + task.setback * (1 - task.chances)
        self._solution = solve(_process(task), np.column_stack([-costs, prize]), cache=False)
        self._beta = beta[:, None]

    def log_policy(self, failures: int) -> Floats:
        """`(n_hypotheses, n_efforts + 1)`: the log probability of each effort, and of giving up."""
        q_values = self._solution.q_values([failures])[:, 0]
        return normalise(log_policy(q_values, self._beta) + _LOG_MEASURE)


def _process(task: Task) -> Process:
    """The features are a try at each effort, and success."""
    n_actions = GIVE_UP + 1
    features = np.zeros((n_actions, task.tries, n_actions))
    features[:GIVE_UP] = np.eye(GIVE_UP, n_actions)[:, None]
    features[-1, :, :GIVE_UP] = task.chances
    goes_on = np.zeros((task.tries, n_actions))
    goes_on[:-1, :GIVE_UP] = 1 - task.chances
    failures, _ = goes_on.nonzero()
    row_start = np.append(0, (goes_on > 0).cumsum())
    return Process(row_start, failures + 1, goes_on[goes_on > 0], features, discount=1.0)
