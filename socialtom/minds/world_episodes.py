"""The episodes of a world, ready to be played or read."""

from typing import Any

from socialtom.minds.episodes import Episode
from socialtom.minds.errand_episode import ErrandEpisode
from socialtom.minds.scene_episode import SceneEpisode
from socialtom.minds.speech_episode import SpeechEpisode
from socialtom.worlds.errand import Errand
from socialtom.worlds.speech import Speech
from socialtom.worlds.world import World


def as_episode(given: Any) -> Episode:
    """An errand, a speech, a scene or a game as an episode. An episode is returned as it is."""
    if isinstance(given, Errand):
        return ErrandEpisode(given)
    if isinstance(given, Speech):
        return SpeechEpisode(given)
    return given if hasattr(given, "advance") else SceneEpisode(given)


def episodes_of(world: World) -> dict[str, Episode]:
    return {name: as_episode(spec) for name, spec in world.episodes.items()}
