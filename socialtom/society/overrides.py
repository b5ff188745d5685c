"""Checks on what a subclass's methods return, so that a slip is explained and not acted on."""

import math
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError


def refusal(agent: Any, method: str, cause: str) -> InputError:
    """Names the class, the method, the agent and the step."""
    who = f'for agent "{agent.name}" at step {agent.model.clock}'
    return InputError(f"{type(agent).__name__}.{method}(), {who}, {cause}.")


def as_partner(actor: Any, given: Any) -> Any:
    """Another agent of the actor's society, who has not left."""
    if given is not actor and actor.model.has(given):
        return given
    got = "nothing" if given is None else "the agent itself" if given is actor else f"{given!r:.60}"
    if getattr(given, "has_left", False):
        got = f'"{given.name}", who has left'
    wanted = "It must return another Person of this society"
    raise refusal(actor, "pick_partner", f"returned {got}. {wanted}")


def as_worth(agent: Any, method: str, given: Any, n_options: int) -> Floats:
    """A number for each option, where -inf rules the option out."""
    wanted = f"It must return a number for each of the {n_options} options"
    if given is None:
        raise refusal(agent, method, f"returned nothing. {wanted}")
    try:
        worth = np.array(given, float)
    except (TypeError, ValueError):
        raise refusal(agent, method, f"returned {given!r:.60}. {wanted}") from None
    if worth.shape != (n_options,):
        got = f"{len(worth)} values" if worth.ndim == 1 else f"{given!r:.60}"
        raise refusal(agent, method, f"returned {got}. {wanted}")
    if not np.isfinite(worth.max()):
        cause = f"returned {worth.tolist()!r:.80}. Each must be finite, or -inf to rule it out"
        raise refusal(agent, method, f"{cause}, and one must be left")
    return worth


def as_option(decision: Any, given: Any) -> int:
    """The number of an option that is on offer."""
    n_options = len(decision.values)
    try:
        chosen = operator.index(given)
    except TypeError:
        got = "nothing" if given is None else f"{given!r:.60}"
        wanted = f"It must return the number of an option, from 0 to {n_options - 1}"
        raise refusal(decision.actor, "choose", f"returned {got}. {wanted}") from None
    is_listed = 0 <= chosen < n_options
    if not is_listed or (decision.scene and decision.values.item(chosen, 0) == -math.inf):
        raise refusal(decision.actor, "choose", f"chose option {chosen}, which is not on offer")
    return chosen


def methods_of(kind: type, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(kind, name) for name in names}


def is_overridden(one: Any, name: str, as_written: Any) -> bool:
    """Whether an object has another method of that name, from its class or for itself."""
    return getattr(type(one), name) is not as_written or name in one.__dict__
