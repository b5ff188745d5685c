"""A world's encounters, ready to be played or read."""

from typing import Any

from socialtom.beliefs.encounter import ErrandEpisode
from socialtom.beliefs.errand import Errand
from socialtom.preferences.encounter import SpeechEpisode
from socialtom.preferences.speech import Speech
from socialtom.scenes.encounter import SceneEpisode
from socialtom.theory.encounter import Encounter, is_planned
from socialtom.worlds.encounters import Menu, MenuEncounter
from socialtom.worlds.utility import Unstored
from socialtom.worlds.world import World


def as_encounter(given: Any) -> Encounter:
    """A menu, an errand, a speech, a scene or a game as an encounter."""
    if isinstance(given, Menu):
        return MenuEncounter(given)
    if isinstance(given, Errand):
        return ErrandEpisode(given)
    if isinstance(given, Speech):
        return SpeechEpisode(given)
    return given if hasattr(given, "advance") else SceneEpisode(given)


def episodes_of(world: World) -> dict[str, Encounter]:
    """The planned encounters, which observers need in order to read the log."""
    given = world.episodes | world.encounters
    known = {name: as_encounter(one) for name, one in given.items() if type(one) is not Unstored}
    return {name: one for name, one in known.items() if is_planned(one)}
