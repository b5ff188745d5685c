"""What happens when two agents meet, and who is there to see it."""

from typing import Literal

import numpy as np
from pydantic import Field

from socialtom.arrays import Floats
from socialtom.beliefs.errand import Errand
from socialtom.files.bounds import Share, Size
from socialtom.files.settings import Settings
from socialtom.preferences.speech import Speech
from socialtom.scenes.scene import Scene
from socialtom.worlds.spread import Spread, exactly

MAX_OPTIONS = 256
MAX_WITNESSES = 1000


class Option(Settings):
    """What one option gives the actor and the partner. Each is drawn afresh at every meeting."""

    actor: Spread = exactly(0)
    partner: Spread = exactly(0)


class Menu(Settings):
    options: tuple[Option, ...] = Field(min_length=2, max_length=MAX_OPTIONS)
    weight: Size = 1.0  # how often an encounter is drawn, against the others

    def draw(self, rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
        """The actor's and the partner's payoffs in `n` meetings, `(n, n_options)` each."""
        own = np.column_stack([option.actor.draw(rng, n) for option in self.options])
        other = np.column_stack([option.partner.draw(rng, n) for option in self.options])
        return own, other


class SceneEncounter(Scene):
    weight: Size = 1.0


class ErrandEncounter(Errand):
    weight: Size = 1.0


class SpeechEncounter(Speech):
    weight: Size = 1.0


class Watching(Settings):
    """A share of encounters is `watched`, by `count` bystanders from the `pool`.

    Each of those present is looking with the chance `notice`. The actor knows that chance when
    it chooses, and learns afterwards who saw.
    """

    watched: Share = 0.0
    count: int = Field(default=1, ge=0, le=MAX_WITNESSES)
    pool: Literal["neighbours", "anyone"] = "neighbours"
    partner: Literal["when_watched", "always", "never"] = "when_watched"
    notice: Share = 1.0
