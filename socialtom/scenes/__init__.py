"""Games in space: scenes drawn as text, social planning, and inference from movement."""

from socialtom.games.environment import from_pettingzoo
from socialtom.games.game import Game
from socialtom.scenes.agent_beliefs import actor_beliefs, partner_beliefs
from socialtom.scenes.animation import animate_scene
from socialtom.scenes.characters import Characters, infer_characters
from socialtom.scenes.counterfactuals import counterfactual
from socialtom.scenes.cues import CueObserver, all_cues, motion_cues, route_cue
from socialtom.scenes.drawing import draw_scene, plot_goals
from socialtom.scenes.episodes import read_episodes
from socialtom.scenes.goals import infer_goal
from socialtom.scenes.hypotheses import Hypotheses
from socialtom.scenes.playing import play
from socialtom.scenes.posterior import GoalPosterior
from socialtom.scenes.scene import Scene
from socialtom.scenes.tables import tabulate
from socialtom.scenes.trajectory import Trajectory

__all__ = [
    "Characters",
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
    "from_pettingzoo",
    "infer_characters",
    "infer_goal",
    "motion_cues",
    "partner_beliefs",
    "play",
    "plot_goals",
    "read_episodes",
    "route_cue",
    "tabulate",
]
