"""The society as a Mesa model, and its people as Mesa agents."""

import warnings
from collections.abc import Mapping
from typing import Any

import mesa

from socialtom.errors import InferenceWarning
from socialtom.society.community import Community
from socialtom.society.member import Member
from socialtom.worlds.idle import idle_settings
from socialtom.worlds.world_file import WorldLike, load_world


class Person(Member, mesa.Agent):
    """An agent who, in its `step`, meets a partner and chooses.

    It has a `name`, `group`, `theta`, `beta`, `payoff`, `partners`, and `rho` by partner's name;
    these are set just after `__init__`. Override `pick_partner`, `utility`, `worth`, `choose` or
    `step` to change its conduct.
    """

    def __init__(self, model: "Society") -> None:
        mesa.Agent.__init__(self, model)


class Society(Community, mesa.Model):
    """A world as a Mesa model. `log` is what has happened, and `truth` the minds behind it.

    `person` is the class of its agents. `episodes` adds encounters written in Python, by name:
    a `Game`, say. Each has the weight 1. Other keywords are those of `load_world`.
    """

    def __init__(
        self,
        world: WorldLike = "village",
        *,
        person: type[Person] = Person,
        episodes: Mapping[str, Any] | None = None,
        **changes: Any,
    ) -> None:
        loaded = load_world(world, **changes)
        if episodes:
            loaded = load_world(loaded, set={"encounters": {**loaded.encounters, **episodes}})
        mesa.Model.__init__(self, rng=loaded.seed)
        Community.__init__(self, loaded, person)
        for message in idle_settings(loaded):
            warnings.warn(message, InferenceWarning, stacklevel=2)

    def step(self) -> None:
        """Give every agent one encounter. `running` ends after the world's `steps`."""
        Community.step(self)
        self.running = self.clock < self.world.steps

    def activate(self) -> None:
        self.agents.shuffle_do("step")

    def close(self) -> None:
        """Let this model be freed. Mesa 3.3 keeps every model alive in a table of agent ids."""
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
