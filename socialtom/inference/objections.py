"""Why a model may not be taken however well it forecasts: it would hide what the choices show."""

import numpy as np

from socialtom.files.text import how_many
from socialtom.inference.decisions import over_options
from socialtom.inference.fit import Draws
from socialtom.inference.result import Inference
from socialtom.theory.utility import Utility

_FEWEST_LAPSES, _ONE_WAY = 6, 0.9
_DRAWS = 100


def to_lapses(draws: Draws) -> str | None:
    """If what a model puts down to lapses nearly all goes one way, it may be conduct."""
    probabilities, made = draws.probabilities, draws.probabilities.made
    if "lapse" not in probabilities.free:
        return None
    minds = draws.minds[:: -(-len(draws.minds) // _DRAWS)]
    steady = minds.copy()
    steady[:, probabilities.free.index("lapse")] = 0.0
    meant, every = (Draws(probabilities, each).of_options for each in (steady, minds))
    lapses = meant[made.taken] < every[made.taken] / 2
    expected = over_options(np.add, meant * made.other, made.option_start)
    departure = (made.other[made.taken] - expected)[lapses]
    kinder, harsher = int((departure > 0).sum()), int((departure < 0).sum())
    most, total = max(kinder, harsher), kinder + harsher
    if total < _FEWEST_LAPSES or most < _ONE_WAY * total:
        return None
    return (
        f"{most:,} of the {total:,} choices that it reads as lapses left the partner "
        f"{'better' if kinder > harsher else 'worse'} off, so they may be meant"
    )


def lacks_spite(utility: Utility) -> bool:
    rho = utility.parameters.get("rho")
    return rho is not None and rho.fixed is None and rho.range[0] >= 0


def to_lack_of_spite(linear: Inference) -> str | None:
    """Against a utility that `lacks_spite`, if the `linear` one finds some in the whole log."""
    if count := int((linear.edges["verdict"] == "hinders").sum()):
        return f"its rho cannot be negative, and {how_many(count, 'tie shows', 'ties show')} spite"
    return None
