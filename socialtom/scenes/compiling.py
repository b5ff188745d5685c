"""The tables of anything that can be played: a scene, or a game that is written in Python."""

from typing import TypeAlias

from socialtom.errors import InputError, located
from socialtom.games.game import Game, game_tables
from socialtom.games.joint import Tables
from socialtom.scenes.scene import Scene
from socialtom.scenes.tables import scene_tables

Playable: TypeAlias = Scene | Game | Tables


def tabulate(game: Playable) -> Tables:
    """The tables of the states that a scene or a game can reach.

    They serve wherever the game does. A scene's are cached. A Python game's are built at every
    call, since it may have changed, so pass these in its place when it is used many times.

    Parameters
    ----------
    game
        A `Scene`, or an instance of a subclass of `Game`.

    Returns
    -------
    Tables

    Example
    -------
    >>> tabulate(Scene(map="a p S")).goals
    ('S',)
    """
    if isinstance(game, Tables):
        return game
    if isinstance(game, Scene):
        return scene_tables(game)
    if Game not in type(game).__mro__:
        raise InputError(
            f"expected a Scene, or an instance of a subclass of Game; got {game!r:.60}."
        )
    with located(type(game).__name__):
        return game_tables(game)
