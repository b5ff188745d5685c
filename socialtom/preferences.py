"""What one agent wants, from its choices, its walks, its effort and its words."""

from socialtom.observers.preferences.choices import (
    Choice,
    Option,
    infer_reward_beliefs,
    infer_rewards,
)
from socialtom.observers.preferences.posterior import Posterior

__all__ = ["Choice", "Option", "Posterior", "infer_reward_beliefs", "infer_rewards"]
