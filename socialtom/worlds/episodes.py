"""The episodes of a world, ready to be played or read."""

from typing import Any

from socialtom.beliefs.encounter import ErrandEpisode
from socialtom.beliefs.errand import Errand
from socialtom.preferences.encounter import SpeechEpisode
from socialtom.preferences.speech import Speech
from socialtom.scenes.encounter import SceneEpisode
from socialtom.theory.encounter import Episode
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
