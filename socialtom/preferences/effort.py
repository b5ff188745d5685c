"""Inferring effort and motivation (section 14.4.4) from tries, and from how they turned out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.preferences.tasks import EFFORTS, GIVE_UP, EffortPlanner, Task
from socialtom.theory.choice import log_total, normalise
from socialtom.theory.posterior import Posterior, Quantities
from socialtom.theory.priors import (
    RHO_GRID,
    Prior,
    Priors,
    read_beta,
    read_costs,
    read_number,
    read_prior,
)
from socialtom.theory.utility import LINEAR, Values
from socialtom.theory.weighing import Method, numbered, weigh


@dataclass(frozen=True)
class Attempt:
    """One go at a task.

    Parameters
    ----------
    task
        What was tried.
    efforts
        From 0 to 1 for each try, or None where it could not be seen. Every try but the last failed.
        With an empty list, the agent never tried.
    succeeded
        How the last try turned out, or None if that is not known. An agent who failed with tries to
        spare gave up.

    Example
    -------
    >>> Attempt(Task(tries=2), [0.3, None], succeeded=True).efforts
    [0.3, None]
    """

    task: Task
    efforts: float | Sequence[float | None] | None = None
    succeeded: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.task, Task):
            raise InputError(f"task: expected a Task; got {self.task!r:.60}.")
        tries = self._tries()
        if not all(e is None or (isinstance(e, Real) and 0 <= e <= 1) for e in tries):
            raise InputError(f"efforts: each is from 0 to 1, or None; got {self.efforts!r:.60}.")
        if len(tries) > self.task.tries:
            raise InputError(f"efforts: {len(tries)} tries, but the task allows {self.task.tries}.")
        if self.succeeded not in (True, False, None):
            raise InputError(f"succeeded: give True, False or None; got {self.succeeded!r:.60}.")
        if self.succeeded and not tries:
            raise InputError("succeeded: an agent who never tried cannot have succeeded.")

    def _tries(self) -> list[float | None]:
        efforts: Any = self.efforts
        return list(efforts) if np.iterable(efforts) and not isinstance(efforts, str) else [efforts]


@dataclass(frozen=True, eq=False, repr=False)
class EffortPosterior(Posterior):
    """The posterior over motivation, and over the effort that went into each try."""

    efforts: pd.DataFrame  # (attempt, try), from 1, by levels of effort; each row sums to 1

    @property
    def mean_effort(self) -> pd.Series:
        """The posterior mean effort of each try."""
        return (self.efforts @ EFFORTS).rename("effort")

    def _tables(self) -> list[pd.DataFrame]:
        return [*super()._tables(), self.mean_effort.to_frame().tail()]


def infer_motivation(
    attempts: Attempt | Iterable[Attempt],
    *,
    rho: Prior = RHO_GRID,
    reward: Prior = 0.0,
    costs: Priors | None = None,
    beta: Prior = 2.0,
    noise: float = 0.1,
    method: Method = "auto",
    samples: int | None = None,
    seed: int = 0,
) -> EffortPosterior:
    """The posterior over "rho", the agent's own "reward" for success, costs and each try's effort.

    The agent picks an effort, or gives up, by a softmax over their Q-values.

    Parameters
    ----------
    attempts
        One `Attempt`, or several by the same agent.
    rho, reward, costs, beta
        Priors, as in `infer_rewards`.
    noise
        An effort is seen with normal error of this standard deviation, cut off at 0 and 1.
    method, samples, seed
        As in `infer_rewards`.

    Returns
    -------
    EffortPosterior
        A `Posterior` with `efforts` and `mean_effort`.

    Example
    -------
    >>> push = Task(cost=6, success=(0.2, 0.9), partner_reward=12)
    >>> bool(infer_motivation(Attempt(push, 0.9, succeeded=False)).mean["rho"] > 0.5)
    True
    """
    seen = numbered("attempt", attempts, Attempt)
    noise = read_number("noise", noise, least=EFFORTS[1] / 2)
    named = dict.fromkeys(a.task.cost for _, a in seen if isinstance(a.task.cost, str))
    unknowns = {
        "rho": read_prior("rho", rho),
        "reward": read_prior("reward", reward),
        **read_costs(costs, named, above=1),
        "beta": read_beta("beta", beta),
    }

    def evidence(values: Quantities) -> Iterator[tuple[str, Floats]]:
        for place, attempt in seen:
            decisions = _decisions(attempt, values, noise)
            yield place, np.sum([log_total(joint)[:, 0] for joint in decisions], axis=0)

    posterior = weigh(unknowns, evidence, method=method, samples=samples, start=4096, seed=seed)
    weights, rows = np.exp(posterior.log_prob), {}
    for number, (_, attempt) in enumerate(seen, 1):
        tries = range(1, len(attempt._tries()) + 1)
        for go, joint in zip(tries, _decisions(attempt, posterior.values, noise), strict=False):
            rows[number, go] = weights @ np.exp(normalise(joint))
    index = pd.MultiIndex.from_tuples(list(rows), names=["attempt", "try"])
    table = np.reshape(list(rows.values()), (len(rows), len(EFFORTS)))
    efforts = pd.DataFrame(table, index=index, columns=pd.Index(EFFORTS, name="effort"))
    return EffortPosterior(**vars(posterior), efforts=efforts)


def _decisions(attempt: Attempt, values: Quantities, noise: float) -> Iterator[Floats]:
    """For each try, the log probability of each effort with what was seen; then of giving up."""
    task, tries = attempt.task, attempt._tries()
    payoffs: Values = {"actor_payoff": values["reward"], "partner_payoff": task.partner_reward}
    prize = LINEAR.values(payoffs, {"rho": values["rho"]})
    named = isinstance(task.cost, str)
    cost = values[f"cost({task.cost})"] if named else np.full(prize.size, task.cost)
    planner = EffortPlanner(task, cost, prize, values["beta"])
    for failures, effort in enumerate(tries):
        joint = planner.log_policy(failures)[:, :GIVE_UP]
        succeeded = attempt.succeeded if failures == len(tries) - 1 else False
        if succeeded is not None:
            with np.errstate(divide="ignore"):
                joint += np.log(task.chances if succeeded else 1 - task.chances)
        if effort is not None:
            within = ndtr((1 - EFFORTS) / noise) - ndtr(-EFFORTS / noise)
            scale = within * noise * np.sqrt(2 * np.pi)
            joint -= 0.5 * ((effort - EFFORTS) / noise) ** 2 + np.log(scale)
        yield joint
    failed = attempt.succeeded is not None and not attempt.succeeded
    if not tries or (failed and len(tries) < task.tries):
        yield planner.log_policy(len(tries))[:, GIVE_UP:]
