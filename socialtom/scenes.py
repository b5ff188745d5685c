"""Two-agent games in space: scenes drawn as text, social planning, and inference from movement."""

from socialtom.minds.play import play
from socialtom.observers.counterfactuals import counterfactual
from socialtom.observers.goals import GoalPosterior, infer_goal
from socialtom.observers.hypotheses import Hypotheses
from socialtom.observers.mind_reading import actor_beliefs, partner_beliefs
from socialtom.observers.scene_cues import CueObserver, all_cues, motion_cues, route_cue
from socialtom.views.scene import draw_scene, plot_goals
from socialtom.views.scene_animation import animate_scene
from socialtom.worlds.game import Game, tabulate
from socialtom.worlds.scene import Scene
from socialtom.worlds.trajectory import Trajectory

__all__ = [
    "CueObserver",
    "Game",
    "GoalPosterior",
    "Hypotheses",
    "Scene",
    "Trajectory",
    "actor_beliefs",
    "all_cues",
    "animate_scene",
    "counterfactual",
    "draw_scene",
    "infer_goal",
    "motion_cues",
    "partner_beliefs",
    "play",
    "plot_goals",
    "route_cue",
    "tabulate",
]
