"""A fit's settings and what it learned, as JSON and arrays. Reading them back runs no code.

An object is written as its fields, beside `"is"` and the name of its class. Only the classes that
are listed here are made again. Their names and fields are part of the format of a stored fit, so
one that changes must go on reading what it wrote.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.special import ndtri

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.inference.axes import Axis
from socialtom.inference.deep.draws import NetworkDraws
from socialtom.inference.general.hierarchy import PopulationMoments, ScoreDraws, Unknowns
from socialtom.inference.grids.prior import Family, GridPrior, PopulationPrior
from socialtom.inference.likelihood import Candidates
from socialtom.inference.model import Model, Rates
from socialtom.inference.tracking.dynamics import Motion
from socialtom.inference.tracking.tracks import Tracker
from socialtom.inference.tracking.utility_fit import Filtered
from socialtom.theory.formula import Formula
from socialtom.theory.parameter import Bell, Flat, Parameter
from socialtom.theory.priors import MAX_SCORE, Continuous, Finite
from socialtom.theory.rules import Grids, Reputation, Rules
from socialtom.theory.utility import Utility

_SCORES = np.linspace(-MAX_SCORE, MAX_SCORE, 2801)


@dataclass(frozen=True, eq=False)
class Quantiles:
    """Any distribution, as its values at evenly spaced normal scores."""

    values: Floats

    def ppf(self, probabilities: Floats) -> Floats:
        return np.interp(ndtri(probabilities), _SCORES, self.values)


_CLASSES: dict[str, Any] = {
    each.__name__: each
    for each in (
        *(Model, Rules, Grids, Reputation, Rates, Candidates, Axis),
        *(Utility, Parameter, Finite, Continuous, Flat, Bell, Quantiles),
        *(PopulationPrior, Family, GridPrior, Tracker, Motion, Filtered),
        *(ScoreDraws, Unknowns, PopulationMoments, NetworkDraws),
    )
}


class MissingFunctionError(Exception):
    """A utility was a Python function, of this name, and none was given in its place."""


def written(value: Any, arrays: dict[str, np.ndarray] | None = None) -> Any:
    """`value` as JSON. Its arrays are added to `arrays` or, with none, are written as lists."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"is": "float", "value": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        if arrays is None:
            return {"is": "array", "values": value.tolist()}
        arrays[name := f"array_{len(arrays)}"] = value
        return {"is": "array", "name": name}
    if isinstance(value, Mapping):
        return {"is": "dict", "items": {str(k): written(v, arrays) for k, v in value.items()}}
    if type(value) is tuple:
        return {"is": "tuple", "items": written(list(value), arrays)}
    if isinstance(value, list | range | pd.Series | pd.Index):
        return [written(each, arrays) for each in value]
    if _CLASSES.get(name := type(value).__name__) is not type(value):
        raise TypeError(f"a stored fit cannot hold a {name}")
    return {"is": name, **{key: written(each, arrays) for key, each in _fields(value).items()}}


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, Utility):
        text = value.as_written()["formula"]
        formula = text if isinstance(value.formula, Formula) else {"function": text}
        return {"formula": formula, "parameters": value.parameters, "name": value.name}
    if isinstance(value, Parameter):
        return {"name": value.name, "prior": value.prior, "per": value.per}
    if isinstance(value, Continuous) and type(value.distribution) not in _CLASSES.values():
        return {"distribution": Quantiles(value.at_scores(_SCORES))}
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return dict(value) if isinstance(value, BaseModel) else value._asdict()


def read(
    value: Any,
    arrays: Mapping[str, np.ndarray] | None = None,
    utility: Utility | None = None,
) -> Any:
    """The way back. A `utility` lends its function to one that was written in Python."""
    if isinstance(value, list):
        return [read(each, arrays, utility) for each in value]
    if not isinstance(value, dict):
        return value
    match value["is"]:
        case "float":
            return float(value["value"])
        case "array":
            return (arrays or {})[value["name"]] if "name" in value else np.array(value["values"])
        case "tuple":
            return tuple(read(value["items"], arrays, utility))
        case "dict":
            return {key: read(each, arrays, utility) for key, each in value["items"].items()}
    given = {key: read(each, arrays, utility) for key, each in value.items() if key != "is"}
    if value["is"] == "Utility" and not isinstance(given["formula"], str):
        name = given["formula"]["function"]
        if utility is None:
            raise MissingFunctionError(name)
        if (offered := utility.as_written()["formula"]) != name:
            raise InputError(f'utility: the fit is of the function "{name}", and not "{offered}".')
        given["formula"] = utility.formula
    return _CLASSES[value["is"]](**given)
