"""What one agent wants, from its choices, its walks, its effort and its words."""

from socialtom.minds.effort import Task
from socialtom.observers.preferences.choices import (
    Choice,
    Option,
    infer_reward_beliefs,
    infer_rewards,
)
from socialtom.observers.preferences.effort import Attempt, infer_motivation
from socialtom.observers.preferences.honesty import Utterance, infer_speaker, predict_speech
from socialtom.observers.preferences.walks import infer_costs_and_rewards, track_goal
from socialtom.views.preferences import plot_history, plot_joint, plot_walk
from socialtom.worlds.goals import compose_goals
from socialtom.worlds.speech import Speech
from socialtom.worlds.terrain import Terrain, Walk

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
