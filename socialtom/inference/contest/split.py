"""Which choices are held out, and when a gain on them convinces."""

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.decisions import Decisions

HELD_OUT = 0.3
CONVINCING = np.log(1000.0)
WORTH_TELLING = 0.005  # a gain in log probability per choice


def held_out(made: Decisions, share: float, ordered: bool, levels: Ints) -> Bools:
    """A random `share` of the decisions or, if they are `ordered`, the last of each actor's.

    The last are taken in each combination of `levels[decision, column]`, rounded to the nearest,
    and are never all. Of the decisions that are alone in that way, the share is evenly spread.
    """
    if not ordered:
        return np.random.default_rng(0).random(len(made))[made.position] < share
    groups = pd.Series(made.position).groupby([made.owner[made.pair], *levels.T])
    counts = groups.transform("size").to_numpy()
    held = groups.cumcount().to_numpy() >= np.maximum(np.rint(counts * (1 - share)), 1)
    alone = np.flatnonzero(counts == 1)
    alone = alone[np.argsort(made.position[alone])]
    held[alone] = np.diff(np.floor(share * np.arange(len(alone) + 1))) > 0
    return held


def improvement(gains: Floats, tries: int = 1) -> float:
    """The mean of some `gains` in the log probability of held-out choices; 0 unless it convinces.

    They must make the choices 1,000 times as likely, for each of the `tries` that were made. If the
    forecasts that they improve on are right, that happens at most once in 1,000 logs.
    """
    convincing = gains.sum() > CONVINCING + np.log(tries) and gains.mean() > WORTH_TELLING
    return float(gains.mean()) if convincing else 0.0
