"""What the explorer says of a tie's verdict: only what its `reason` supports."""

from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Ints
from socialtom.inference import verdicts
from socialtom.inference.findings import have_mixed

_UNKNOWN = "The choices do not show whether the actor helps, hinders or is indifferent."
_BY_CHOICES = (
    "This verdict rests on the choices alone, which an indifferent actor would hardly ever make. "
    "It does not rest on the estimate of rho."
)
_TOLD = {
    "nothing": "",
    "indifferent": f"The choices show that rho is within {verdicts.NEAR_ZERO} of 0.",
    "unknown": _UNKNOWN,
    "one side": (
        f"{_UNKNOWN} The interval leaves out 0, but that holds only if the model is right. A "
        "verdict also needs choices that an indifferent actor would not make, and these did not "
        "pass that test."
    ),
    "other sign": f"{_BY_CHOICES} The mean of rho has the other sign: go by the verdict.",
    verdicts.ALONE: _BY_CHOICES,
    verdicts.BEHIND: (
        "The actor harmed the partner, but a dislike of being behind would explain it. That is not "
        "counted as hostility."
    ),
    verdicts.OTHER_MOTIVE: (
        "The verdict is withheld, since a motive that the model leaves out could explain these "
        "choices."
    ),
    verdicts.EXPECTED: (
        "There is no verdict. A selfish actor could have made these choices, depending on the move "
        "that it expected of its partner."
    ),
    verdicts.UNMIXED: "There is no estimate and no verdict, since the chains have not converged.",
    verdicts.IN_STEP: (
        "The verdict is withheld. This partner was always paid in step with others, so the choices "
        "show only the sum of the actor's rhos toward them."
    ),
}
SENTENCES, OF_UNMIXED = list(_TOLD.values()), list(_TOLD).index(verdicts.UNMIXED)


def with_unmixed(source: Any) -> pd.DataFrame:
    """Its edges. An unknown tie whose rho has not converged has that for its reason."""
    edges = source.edges
    if "reason" not in edges:
        return edges
    unmixed = ~have_mixed(source, edges.assign(parameter="rho")) & (edges["verdict"] == "unknown")
    return edges.assign(reason=edges["reason"].astype(object).mask(unmixed, verdicts.UNMIXED))


def codes(edges: pd.DataFrame) -> Ints:
    """Each tie's place in `SENTENCES`. Without a `reason`, only its verdict is explained."""
    verdict, mean = edges["verdict"], edges["rho_mean"]
    reason = edges["reason"] if "reason" in edges else pd.Series("", edges.index)
    one_sided = (edges["rho_low"] > 0) | (edges["rho_high"] < 0)
    cases = {
        "other sign": ((verdict == "helps") & (mean < 0)) | ((verdict == "hinders") & (mean > 0)),
        **{key: reason == key for key in _TOLD.keys() & set(reason.unique())},
        "one side": (reason == verdicts.NOT_SHOWN) & one_sided,
        "unknown": verdict == "unknown",
        "indifferent": verdict == "indifferent",
    }
    return np.select(list(cases.values()), [list(_TOLD).index(key) for key in cases])
