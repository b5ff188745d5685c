"""Inverse planning on a clip: Bayes' rule (14.1) over pairs of minds, after every tick."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.clips.clip import Clip
from socialtom.clips.likelihood import PlannedClip
from socialtom.clips.minds import RELATIONSHIPS
from socialtom.clips.policy import Movers
from socialtom.errors import InputError
from socialtom.theory.posterior import Posterior, Quantities


@dataclass(frozen=True, eq=False, repr=False)
class ClipPosterior:
    """What an observer concludes from a clip. `infer_minds` makes it.

    Attributes
    ----------
    course
        By frame, the probability of `friendly`, `neutral` and `adversarial`.
    goals
        By frame, the probability of each agent's goals. The columns are `(agent, goal)`, and
        "help" and "hinder" are among the goals.
    posterior
        At the end, a `Posterior` over `rho(AGENT)` for each agent, and the three relationships as
        0 or 1.

    Example
    -------
    >>> from socialtom import clips
    >>> found = clips.infer_minds(clips.simulate_clip("a to ne", "b to sw"))
    >>> found.goals["a"].iloc[-1].idxmax(), list(found.rho.columns)
    ('a to ne', ['a', 'b'])
    """

    course: pd.DataFrame
    goals: pd.DataFrame
    posterior: Posterior

    @property
    def relationship(self) -> pd.Series:
        """The probability of each relationship, at the end."""
        return self.course.iloc[-1].rename("probability")

    @property
    def rho(self) -> pd.DataFrame:
        """By frame, the posterior mean of each agent's rho toward the other."""
        return self.goals.xs("help", axis=1, level=1) - self.goals.xs("hinder", axis=1, level=1)

    def __repr__(self) -> str:
        lines = [", ".join(f"{name} {p:.2f}" for name, p in self.relationship.items())]
        for agent, rho in self.rho.iloc[-1].items():
            goals = self.goals[agent].iloc[-1]
            lines.append(f"{agent}: {goals.idxmax()} ({goals.max():.2f}), rho {rho:+.2f}")
        return "\n".join(lines)


def infer_minds(clip: Clip, movers: Movers | None = None) -> ClipPosterior:
    """Infer each agent's goal and rho, and their relationship, frame by frame.

    Parameters
    ----------
    clip
        From `read_clips` or `simulate_clip`.
    movers
        What the observer assumes of how agents move. By default, `Movers()`.

    Returns
    -------
    ClipPosterior
        Its first frame holds the prior. Frames between ticks are interpolated.

    Example
    -------
    >>> from socialtom import clips
    >>> infer_minds(clips.simulate_clip("box to ne", "box to sw")).relationship.idxmax()
    'adversarial'
    """
    if not isinstance(clip, Clip):
        raise InputError(f"expected a Clip, such as read_clips gives; got {clip!r:.60}.")
    planned = PlannedClip.of(clip)
    pairs = planned.pairs
    numbers = {f"rho({agent})": pairs.rho[:, k] for k, agent in enumerate(clip.agents)}
    numbers |= {name: pairs.relationship == k for k, name in enumerate(RELATIONSHIPS)}
    categories = {
        f"goal({agent})": np.array(pairs.labels(k)) for k, agent in enumerate(clip.agents)
    }
    categories["relationship"] = np.array(RELATIONSHIPS)[pairs.relationship]

    by_tick: dict[str, list[pd.DataFrame]] = {name: [] for name in categories}
    for posterior in _posteriors(planned, movers or Movers(), numbers | categories):
        for name, tables in by_tick.items():
            tables.append(posterior.marginal(name))
    *goals, course = (_at_frames(pd.concat(tables), clip.frames) for tables in by_tick.values())
    return ClipPosterior(
        course[list(RELATIONSHIPS)],
        pd.concat(goals, axis=1, keys=clip.agents, names=["agent", "goal"]),
        replace(posterior.select(numbers), log_prior=planned.log_prior),
    )


def _posteriors(planned: PlannedClip, movers: Movers, values: Quantities) -> Iterator[Posterior]:
    """The posterior by tick, in blocks of ticks, since a long clip's is too large to keep."""
    done, so_far = 0, np.zeros(len(planned.log_prior))
    for block in planned.log_likelihoods(movers):
        ticks = done + np.arange(len(block))
        totals = so_far + block.cumsum(axis=0)
        log_likelihood = movers.evidence * totals + planned.log_success(ticks, movers)
        times = pd.Index(planned.ticks.times[ticks])
        yield Posterior.from_log_joint(values, planned.log_prior + log_likelihood, times)
        done, so_far = done + len(block), totals[-1]


def _at_frames(by_tick: pd.DataFrame, frames: Floats) -> pd.DataFrame:
    times = by_tick.index.to_numpy()
    chances = np.column_stack([np.interp(frames, times, each) for each in by_tick.to_numpy().T])
    return pd.DataFrame(chances.clip(0, 1), pd.Index(frames, name="frame"), by_tick.columns)
