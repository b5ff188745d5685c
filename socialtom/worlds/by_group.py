"""A setting that is one number for everyone, or a table with one for each group."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter, ValidationError

from socialtom.arrays import Floats
from socialtom.files.bounds import Amount, Share, Size

ByGroup: TypeAlias = float | dict[str, float]


def _one_or_by_group(kind: Any, what: str) -> PlainValidator:
    one = TypeAdapter(Annotated[kind, Field(strict=True, allow_inf_nan=False)])

    def read(given: Any) -> Any:
        given = given.item() if isinstance(given, np.generic) else given
        try:
            if isinstance(given, dict):
                return {str(group): one.validate_python(each) for group, each in given.items()}
            return one.validate_python(given)
        except ValidationError:
            raise ValueError(
                f"give {what}, or a table with one for each group; got {given!r:.60}."
            ) from None

    return PlainValidator(read)


ShareByGroup = Annotated[Any, _one_or_by_group(Share, "a chance from 0 to 1")]
SizeByGroup = Annotated[Any, _one_or_by_group(Size, "a number of 0 or more")]
AmountByGroup = Annotated[Any, _one_or_by_group(Amount, "a number")]


def of_group(setting: ByGroup, group: str, otherwise: float = 0.0) -> float:
    """A group that a table leaves out has the value `otherwise`."""
    return setting.get(group, otherwise) if isinstance(setting, dict) else setting


def of_members(setting: ByGroup, members: Sequence[Any], otherwise: float = 0.0) -> Floats:
    if not isinstance(setting, dict):
        return np.full(len(members), setting, float)
    return np.array([of_group(setting, one.group, otherwise) for one in members], float)


def for_anyone(setting: ByGroup) -> bool:
    """Whether it is not 0 for all."""
    return any(setting.values()) if isinstance(setting, dict) else bool(setting)
