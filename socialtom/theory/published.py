"""The built-in utilities' parameters in the forms that papers report."""

from collections.abc import Callable, Mapping

import numpy as np

from socialtom.arrays import Floats
from socialtom.theory.formula import Formula
from socialtom.theory.utility import BUILT_IN, Utility

#: Each published parameter, and those of ours that it is made from.
SOURCES = {
    "fs_alpha": ("rho", "envy"),
    "fs_beta": ("rho", "envy", "guilt"),
    "ces_alpha": ("rho", "elasticity"),
    "ces_rho": ("elasticity",),
}
RISES_WITH = {"ces_rho": "elasticity"}  # and so is bounded where that is
_LEAST_SCALE = 0.1  # nearer to 0, Fehr and Schmidt's parameters grow without bound


def built_in_name(formula: object) -> str | None:
    """Which built-in utility has this `Formula`, or this text of one."""
    text = formula.text if isinstance(formula, Formula) else formula
    return _NAMES.get(text) if isinstance(text, str) else None


def published(utility: Utility, mind: Mapping[str, Floats | float]) -> dict[str, Floats]:
    """By name, for a `mind` that has every parameter. NaN where the form has no such value."""
    convert = _FORMS.get(built_in_name(utility.formula))
    names = [name for name in utility.names if name in utility.parameters]
    if convert is None or not all(name in mind for name in names):
        return {}
    return convert(**{name: np.asarray(mind[name]) for name in names})


def _fehr_schmidt(rho: Floats, envy: Floats, guilt: Floats) -> dict[str, Floats]:
    """`own - alpha * max(other - own, 0) - beta * max(own - other, 0)`: ours over `1 + rho`."""
    scale = np.where(1 + rho >= _LEAST_SCALE, 1 + rho, np.nan)
    return {"fs_alpha": (envy - rho) / scale, "fs_beta": (rho + guilt * envy) / scale}


def _ces(rho: Floats, elasticity: Floats) -> dict[str, Floats]:
    """`(alpha * own**r + (1 - alpha) * other**r)**(1 / r)`, where r is the papers' rho."""
    weight = rho ** np.maximum(1, 1 / elasticity)
    return {"ces_alpha": 1 / (1 + weight), "ces_rho": 1 - 1 / elasticity}


_FORMS: dict[str | None, Callable[..., dict[str, Floats]]] = {
    "inequity": _fehr_schmidt,
    "ces": _ces,
}
_NAMES = {Utility.load(name).as_written()["formula"]: name for name in BUILT_IN}
