"""What stands for the world of a run whose people came from a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from socialtom.inference.model import Model
from socialtom.inference.portable import plain_values
from socialtom.theory.rules import Rules


@dataclass(frozen=True)
class FittedWorld:
    """It says how the run came about. To make another, it takes the fit."""

    name: str
    n_agents: int  # who choose
    steps: int
    seed: int
    set: Mapping[str, Any]
    timed: bool
    rules: Rules | None  # if the fit was of a run
    model: Model  # the fit's utility, grids and witnesses, which are public as a world's are
    notes: tuple[str, ...]

    changes = False

    def as_written(self) -> dict[str, Any]:
        return {key: plain_values.written(value) for key, value in vars(self).items()}

    @classmethod
    def read(cls, keys: Mapping[str, Any]) -> "FittedWorld":
        return cls(**{key: plain_values.read(value) for key, value in keys.items()})
