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
from socialtom.observers.preferences.posterior import Posterior
from socialtom.worlds.speech import Speech

__all__ = [
    "Attempt",
    "Choice",
    "Option",
    "Posterior",
    "Speech",
    "Task",
    "Utterance",
    "infer_motivation",
    "infer_reward_beliefs",
    "infer_rewards",
    "infer_speaker",
    "predict_speech",
]
