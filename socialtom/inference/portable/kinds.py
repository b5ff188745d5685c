"""Which kind of fit an `Inference` has."""

from typing import Any

from socialtom.errors import InputError
from socialtom.inference.deep.engine import NetworkFit
from socialtom.inference.general.fit import SampledFit
from socialtom.inference.grids.fit import WholeLogFit
from socialtom.inference.portable.any_utility import PortableUtility, PortableUtilityTracks
from socialtom.inference.portable.at_depth import PortableNetwork
from socialtom.inference.portable.on_grids import PortableGrids, PortableTracks
from socialtom.inference.portable.portable import Portable
from socialtom.inference.result import Inference
from socialtom.inference.tracking.engine import WholeLogTracks
from socialtom.inference.tracking.utility_fit import UtilityTracks

_BY_FIT: dict[type, type[Portable[Any]]] = {
    WholeLogFit: PortableGrids,
    WholeLogTracks: PortableTracks,
    SampledFit: PortableUtility,
    UtilityTracks: PortableUtilityTracks,
    NetworkFit: PortableNetwork,
}
KINDS = {each.kind: each for each in _BY_FIT.values()}


def is_portable(inference: Inference) -> bool:
    return type(inference.fitted) in _BY_FIT and inference.model is not None


def portable_of(inference: Inference, purpose: str) -> Portable[Any]:
    """Its fit, or an error that says why it cannot be used to such a `purpose`, as "predict"."""
    if inference.model is not None and is_portable(inference) and len(inference.edges):
        return _BY_FIT[type(inference.fitted)](inference.fitted, inference.model)
    if inference.unfitted:
        raise InputError(inference.unfitted)
    if not len(inference.edges):
        raise InputError(f"{inference.log.name}: has no choices, and so nobody to {purpose}.")
    raise InputError(
        f"{inference.log.name}: was read by the {inference.observer} observer, which has no model "
        f"of how people choose. To {purpose}, infer with the nested, naive or tracking observer."
    )
