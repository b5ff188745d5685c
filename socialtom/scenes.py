"""Two-agent games in space: scenes drawn as text, social planning, and inference from movement."""

from socialtom.minds.play import play
from socialtom.observers.goals import GoalPosterior, Hypotheses, counterfactual, infer_goal
from socialtom.worlds.game import Game, tabulate
from socialtom.worlds.scene import Scene
from socialtom.worlds.trajectory import Trajectory

__all__ = [
    "Game",
    "GoalPosterior",
    "Hypotheses",
    "Scene",
    "Trajectory",
    "counterfactual",
    "infer_goal",
    "play",
    "tabulate",
]
