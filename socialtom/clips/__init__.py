"""Motion in continuous space: clips of two agents, their simulation, and inference from tracks.

The command, `socialtom.motion`, reads tracks and writes tables by way of this package.
"""

from socialtom.clips.clip import Arena, Clip
from socialtom.clips.clock import paces
from socialtom.clips.cues import CueClassifier, clip_cues
from socialtom.clips.drawing import animate_clip, draw_clip, plot_clip
from socialtom.clips.observer import ClipPosterior, infer_minds
from socialtom.clips.policy import Movers
from socialtom.clips.reading import clip_tables, read_clips
from socialtom.clips.simulation import simulate_clip, simulate_clips

__all__ = [
    "Arena",
    "Clip",
    "ClipPosterior",
    "CueClassifier",
    "Movers",
    "animate_clip",
    "clip_cues",
    "clip_tables",
    "draw_clip",
    "infer_minds",
    "paces",
    "plot_clip",
    "read_clips",
    "simulate_clip",
    "simulate_clips",
]
