"""What one agent wants, from its choices, its walks, its effort and its words."""

from socialtom.preferences.choices import (
    Choice,
    Option,
    infer_reward_beliefs,
    infer_rewards,
)
from socialtom.preferences.drawing import plot_history, plot_walk
from socialtom.preferences.effort import Attempt, infer_motivation
from socialtom.preferences.goals import compose_goals
from socialtom.preferences.honesty import Utterance, infer_speaker, predict_speech
from socialtom.preferences.speech import Speech
from socialtom.preferences.tasks import Task
from socialtom.preferences.terrain import Terrain, Walk
from socialtom.preferences.walks import infer_costs_and_rewards, track_goal
from socialtom.theory.posterior import plot_joint

__all__ = [
    "Attempt",
    "Choice",
    "Option",
    "Speech",
    "Task",
    "Terrain",
    "Utterance",
    "Walk",
    "compose_goals",
    "infer_costs_and_rewards",
    "infer_motivation",
    "infer_reward_beliefs",
    "infer_rewards",
    "infer_speaker",
    "plot_history",
    "plot_joint",
    "plot_walk",
    "predict_speech",
    "track_goal",
]
