"""What Mesa's users expect of a model: `rng=`, batches of different runs, and a DataCollector."""

import inspect
import math
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import mesa
import numpy as np

from socialtom.errors import InputError
from socialtom.society.community import Community
from socialtom.worlds.world import World
from socialtom.worlds.world_file import WorldLike, load_world

UNSET: Any = inspect.Parameter.empty
_OF_LOAD_WORLD = ("seed", "agents", "steps", "set")
_MOST_SEED = 2**48  # which fits the 15 figures that a spreadsheet keeps


def seeded(world: WorldLike, rng: Any, changes: Mapping[str, Any]) -> World:
    """The world with its `changes`, and with the seed that `rng` or a batch asks for."""
    given = {key: value for key, value in changes.items() if key in _OF_LOAD_WORLD}
    if keys := {key: value for key, value in changes.items() if key not in given}:
        given["set"] = {**(given.get("set") or {}), **keys}
    loaded, has_seed = load_world(world, **given), given.get("seed") is not None
    if rng is UNSET or rng is None:
        if has_seed:
            return loaded
        if (iteration := _batch_iteration()) is not None:
            return load_world(loaded, seed=loaded.seed + iteration)
        if rng is UNSET:
            return loaded
    elif has_seed:
        raise InputError("Give seed or rng, not both.")
    if isinstance(rng, int | np.integer):
        return load_world(loaded, seed=int(rng))
    try:
        return load_world(loaded, seed=int(np.random.default_rng(rng).integers(_MOST_SEED)))
    except (TypeError, ValueError):
        raise InputError(f"rng: give a whole number or a generator; got {rng!r:.60}.") from None


def _batch_iteration() -> int | None:
    """Which iteration of `mesa.batch_run` is making this model, if any is.

    Mesa 3.3 tells the model nothing, and counts on an unseeded one to differ each time. A world
    has a seed of its own, so the only way to both repeat a batch and vary its runs is to look.
    """
    return _in_batch_runner("run").get("iteration")


def _in_batch_runner(variable: str) -> Mapping[str, Any]:
    """The variables of the nearest caller in Mesa's batch runner that has this one."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__") == "mesa.batchrunner" and variable in frame.f_locals:
            return frame.f_locals
    return {}


class BatchSignature:
    """A model's `__signature__`, which keeps `mesa.batch_run` from overwriting a list of `rng`.

    From Mesa 3.4, a batch puts its own seed, None by default, in every run's `seed` if the model's
    signature has one, and otherwise in its `rng`. So a batch that varies `rng` is shown a `seed`.
    A model that is made in a worker process could not find out what was overwritten.
    """

    def __get__(self, instance: object, model: Any) -> inspect.Signature:
        batch = _in_batch_runner("parameters")
        if "rng" not in batch.get("parameters", ()):
            raise AttributeError("__signature__")  # so it is that of __init__, as usual
        _, *named = inspect.signature(model.__init__).parameters.values()
        if any(each.name == "seed" for each in named):
            return inspect.Signature(named)
        if not named or named[-1].kind is not inspect.Parameter.VAR_KEYWORD:
            raise InputError(
                f'This Mesa would overwrite the parameter "rng" of {model.__name__}. '
                "Give the seeds as batch_run(..., rng=[1, 2, 3])."
            )
        seed = inspect.Parameter("seed", inspect.Parameter.KEYWORD_ONLY, default=None)
        return inspect.Signature([*named[:-1], seed, named[-1]])


def default_collector() -> mesa.DataCollector:
    """Its reporters are plain functions, so that it can be pickled."""
    reporters = (population, helping, harming, payoff, rho, theta)
    return mesa.DataCollector(model_reporters={each.__name__: each for each in reporters})


def population(model: Community) -> int:
    return len(model.members)


def helping(model: Community) -> float:
    total = model.tally.total()
    return _ratio(total.helped, total.choices)


def harming(model: Community) -> float:
    total = model.tally.total()
    return _ratio(total.harmed, total.choices)


def payoff(model: Community) -> float:
    return _ratio(sum(map(attrgetter("payoff"), model.members)), len(model.members))


def theta(model: Community) -> float:
    return _ratio(sum(map(attrgetter("theta"), model.members)), len(model.members))


def rho(model: Community) -> float:
    regard = [one.rho.values() for one in model.members]
    return _ratio(sum(map(sum, regard)), sum(map(len, regard)))


def _ratio(total: float, count: int) -> float:
    return total / count if count else math.nan
