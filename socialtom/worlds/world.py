"""A world: a population, its ties, its encounters and its rules, checked as a whole."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import model_validator

from socialtom.worlds.checks import check_world
from socialtom.worlds.description import Description
from socialtom.worlds.raw_keys import prepared


class World(Description):
    """The checked contents of a world file. Make one with `load_world`.

    Each key of the file is an attribute, and each table an object with attributes of its own. A
    world cannot be changed: pass it to `load_world` with `set` to get another.

    Attributes
    ----------
    n_agents : int
        How many agents there are at the start.
    utility : Utility
        What its agents maximise.
    rules : Rules
        What an observer may know of it.
    changes : bool
        Whether minds can change during a run.

    Example
    -------
    >>> import socialtom as st
    >>> world = st.load_world("village")
    >>> world.n_agents, world.witnesses.watched, list(world.groups)
    (40, 0.8, ['helpers', 'hinderers', 'hypocrites'])
    """

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, given: Any) -> Any:
        return prepared(given) if isinstance(given, Mapping) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_world(self)
        return self

    def __repr__(self) -> str:
        size = f"{self.n_agents:,} agents, {self.steps:,} steps"
        return f"<World {self.name}: {size}, seed {self.seed}>"

    __str__ = __repr__

    def __dir__(self) -> list[str]:
        return [*type(self).model_fields, "n_agents", "rules", "changes"]
