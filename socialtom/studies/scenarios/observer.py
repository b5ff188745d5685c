"""A study's observer: inverse planning that may be unsure of the scene, and conservative.

With scenes s that are equally likely beforehand, and the goal G of each motive m,

    P(m | moves) = sum over s of  P(m, s | moves)
    P'(G | moves) is proportional to  P(G) * P(moves | G) ** evidence

and within each goal the motives keep their proportions. So where two goals are equally likely
beforehand, the odds between them are the ideal observer's, raised to the power `evidence`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.files.settings import dotted
from socialtom.scenes.hypotheses import Hypotheses
from socialtom.scenes.posterior import GoalPosterior
from socialtom.studies.scoring.models import settings_of
from socialtom.theory.choice import log_total, normalise


class StudyObserver(Hypotheses):
    """The `[observer]` table."""

    evidence: float = Field(default=1.0, gt=0, le=100)
    scene: dict[str, Any] = Field(default_factory=dict)

    def unsure(self, setting: Mapping[str, Any]) -> dict[str, Any]:
        """The values to sum over, by a key such as "scene.solid" that `setting` does not fix."""
        return {key: values for key, values in dotted({"scene": self.scene}) if key not in setting}

    def scenes(self, setting: Mapping[str, Any]) -> list[dict[str, Any]]:
        """`setting` in each scene that the observer entertains."""
        return [{**changes, **setting} for changes in settings_of(self.unsure(setting))]


def mixed(posteriors: Sequence[GoalPosterior]) -> GoalPosterior:
    """The posterior over the motives of several scenes. One that ends early is ruled out there."""
    if len(posteriors) == 1:
        return posteriors[0]
    if len({posterior.partner_goals for posterior in posteriors}) > 1:
        raise InputError("observer.scene: the partner must have the same goals in each scene.")
    length = max(len(posterior.log_prob) for posterior in posteriors)

    def joint(posterior: GoalPosterior) -> Floats:
        own = posterior.log_prob + posterior.log_evidence_by_step[:, None, None]
        return np.pad(own, [(0, length - len(own)), (0, 0), (0, 0)], constant_values=-np.inf)

    joints = np.concatenate(list(map(joint, posteriors)), axis=2) - np.log(len(posteriors))
    return GoalPosterior.of(
        pd.concat([posterior.motives for posterior in posteriors], ignore_index=True),
        posteriors[0].partner_goals,
        joints,
    )


def tempered(posterior: GoalPosterior, evidence: float) -> GoalPosterior:
    """The posterior of an observer who raises the likelihood of each goal to a power."""
    if evidence == 1:
        return posterior
    goals = pd.MultiIndex.from_frame(posterior.motives.filter(["goal", "second_goal"]))
    goal, log_prob = goals.factorize()[0], posterior.log_prob.copy()
    for index in range(goal.max() + 1):
        by_step = log_total(log_prob[:, :, goal == index], axis=(1, 2))
        possible = np.isfinite(by_step)
        log_ratio = np.subtract(by_step, by_step[0], out=np.zeros_like(by_step), where=possible)
        log_prob[:, :, goal == index] += (evidence - 1) * log_ratio
    return replace(posterior, log_prob=normalise(log_prob, (1, 2)))
