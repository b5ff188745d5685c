"""Inverse planning on a clip: Bayes' rule (14.1) over pairs of minds, after every tick."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.clips.clip import Clip
from socialtom.clips.likelihood import PlannedClip
from socialtom.clips.minds import RELATIONSHIPS
from socialtom.clips.policy import Movers
from socialtom.errors import InputError
from socialtom.theory.choice import normalise
from socialtom.theory.posterior import Posterior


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
    movers, planned = movers or Movers(), PlannedClip.of(clip)
    pairs = planned.pairs
    wants = [pd.factorize(np.array(pairs.labels(agent))) for agent in (0, 1)]
    # Which pairs of minds count toward each relationship, and toward each goal of each agent.
    members = np.hstack(
        [np.eye(which.max() + 1)[which] for which in (pairs.relationship, wants[0][0], wants[1][0])]
    )
    log_prob, so_far, done = planned.log_prior[None], np.zeros(len(members)), 0
    marginals = [np.exp(log_prob) @ members]
    for block in planned.log_likelihoods(movers):
        totals = so_far + block.cumsum(axis=0)
        success = planned.log_success(done + 1 + np.arange(len(block)), movers)
        log_prob = normalise(planned.log_prior + movers.evidence * totals + success)
        marginals.append(np.exp(log_prob) @ members)
        so_far, done = totals[-1], done + len(block)
    by_frame = np.stack(
        [np.interp(clip.frames, planned.ticks.times, each) for each in np.vstack(marginals).T], 1
    ).clip(0, 1)
    frames = pd.Index(clip.frames, name="frame")
    goals = [
        (agent, goal) for agent, (_, own) in zip(clip.agents, wants, strict=True) for goal in own
    ]
    values: dict[str, Floats] = {f"rho({a})": pairs.rho[:, k] for k, a in enumerate(clip.agents)}
    values |= {name: members[:, k] for k, name in enumerate(RELATIONSHIPS)}
    return ClipPosterior(
        pd.DataFrame(by_frame[:, :3], frames, list(RELATIONSHIPS)),
        pd.DataFrame(
            by_frame[:, 3:], frames, pd.MultiIndex.from_tuples(goals, names=["agent", "goal"])
        ),
        Posterior(values, log_prob[-1], "grid", log_prior=planned.log_prior),
    )
