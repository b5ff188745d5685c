"""A world's `[utility]`: read from a table, a name, a file or Python, and stored with a run."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NoReturn

from pydantic import PlainSerializer, PlainValidator

from socialtom.errors import InputError
from socialtom.theory.formula import Formula
from socialtom.theory.parameter import Bell, Flat, Parameter
from socialtom.theory.priors import Finite
from socialtom.theory.utility import LINEAR, PAYOFFS, Utility

_NAME = "utility"  # of one that is written out in a world, so that messages name its table


class Unstored:
    """What a run folder knows of something that was written in Python: its name."""

    def __init__(self, name: str, arguments: Sequence[str] = ()) -> None:
        self.__name__ = name
        kind = inspect.Parameter.KEYWORD_ONLY
        self.__signature__ = inspect.Signature([inspect.Parameter(n, kind) for n in arguments])

    def __call__(self, **given: Any) -> NoReturn:
        raise InputError(
            f'"{self.__name__}" was written in Python, and a folder stores no code. Give it again.'
        )


def read_utility(given: Any) -> Utility:
    """Whatever `Utility.load` takes, or the keys that `as_stored` gave."""
    if not isinstance(given, Mapping):
        return Utility.load(given)
    keys = dict(given)
    name = str(keys.pop("name", _NAME))
    if isinstance(keys.get("python"), list):
        keys["formula"] = Unstored(str(keys.get("formula")), keys.pop("python"))
    return Utility.load(keys, name)


def as_stored(utility: Utility) -> dict[str, Any] | str:
    """Its keys. One that no file can state is marked `python`, with the names that it reads."""
    if utility == LINEAR:
        return LINEAR.name
    keys = {"name": utility.name} | utility.as_written()
    if not is_storable(utility):
        keys["python"] = [name for name in utility.names if name.isidentifier()]
    return keys


def is_storable(utility: Utility) -> bool:
    """Whether a utility file can say all of it."""
    stated = all(map(_can_be_written, utility.parameters.values()))
    return stated and isinstance(utility.formula, Formula)


def _can_be_written(parameter: Parameter) -> bool:
    prior = parameter.prior
    if isinstance(prior, Finite):
        return bool(prior.probabilities.max() - prior.probabilities.min() < 1e-12)
    return isinstance(prior.distribution, Flat | Bell)


def other_columns(utility: Utility) -> tuple[str, ...]:
    """The features that it reads besides the two payoffs. The log has a column for each."""
    return tuple(name for name in utility.columns if name not in PAYOFFS)


WorldUtility = Annotated[Utility, PlainValidator(read_utility), PlainSerializer(as_stored)]
