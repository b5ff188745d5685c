"""The utilities that compete on a choice log unless others are asked for."""

import numpy as np
import pyarrow.compute as pc

from socialtom.inference.decisions import starts, without_dust
from socialtom.logs.log import PAYOFFS, Log
from socialtom.theory.parameter import Flat, Parameter
from socialtom.theory.utility import BUILT_IN, Utility

LAPSE = Parameter("lapse", Flat(0.0, 1.0, power=4))  # rare for most, and anything for a few


def with_lapses(utility: Utility) -> Utility:
    return utility.with_parameters(LAPSE, name=f"{utility.name} with lapses")


def built_in_for(log: Log) -> list[tuple[Utility, str | None]]:
    """Each built-in utility, the linear one first, and why it cannot read the log if it cannot."""
    utilities = sorted(map(Utility.load, BUILT_IN), key=lambda each: not each.is_plain)
    return [(utility, _obstacle(utility, log)) for utility in utilities]


def _obstacle(utility: Utility, log: Log) -> str | None:
    typical = {name: each.typical for name, each in utility.parameters.items()}
    for chunk in log.chunks():
        first = starts(pc.list_value_length(chunk[PAYOFFS[0]]).to_numpy())
        payoffs = {
            key: without_dust(pc.list_flatten(chunk[key]).to_numpy(), first) for key in PAYOFFS
        }
        for option in np.flatnonzero(~np.isfinite(utility.values(payoffs, typical)))[:1]:
            return "it has no value for the payoffs {:g} and {:g}".format(
                *(each[option] for each in payoffs.values())
            )
    return None
