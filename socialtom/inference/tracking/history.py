"""What every tracking observer adds to its conclusion: each tie over time, and the rates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.inference.conclusion import Conclusion
from socialtom.inference.findings import EDGE_COLUMNS, describe_rho, named, no_ties
from socialtom.inference.model import Model, Rates
from socialtom.inference.verdicts import Indifference
from socialtom.lists import starts
from socialtom.logs.log import Log

HISTORY_ROWS = 1_000_000
MAX_RHO_POINTS = 201
_TOO_DEEP = (
    "Regard in this world is deeper than the one level that the tracking observer reads. Its rho "
    "includes what an actor feels for a partner on others' account."
)


def check_grid(rho: Floats) -> None:
    if len(rho) > MAX_RHO_POINTS:
        raise InputError(
            f"The tracking observer takes a rho grid of at most {MAX_RHO_POINTS} points; this "
            f"one has {len(rho)}."
        )


def history_of(
    indifference: Indifference, after: Floats, rho: Floats, n_in_log: int
) -> pd.DataFrame:
    """From each pair's posterior `after` each of some decisions, with its agents as numbers.

    It keeps each pair's last choice in every so many, for the whole log to have `HISTORY_ROWS`.
    """
    made, window = indifference.decisions, -(-n_in_log // HISTORY_ROWS)
    pair, step = made.pair[made.by_pair], made.step[made.by_pair]
    counts = np.bincount(pair)
    n = np.arange(1, len(pair) + 1) - starts(counts)[pair]
    # The moves of one step make one row, and so do those of one window.
    ends = np.flatnonzero((n == counts[pair]) | (step != np.roll(step, -1)))
    part = (n[ends] - 1) // window
    ends = ends[(n[ends] == counts[pair[ends]]) | (part != np.roll(part, -1))]
    then, course = describe_rho(after[made.by_pair[ends]], rho), (after * rho).sum(axis=1)
    then |= indifference.verdicts(pair[ends], n[ends], then["rho_low"], then["rho_high"], course)
    history = pd.DataFrame(made.pairs[pair[ends]], columns=["actor", "partner"])
    return history.assign(step=step[ends], n=n[ends], **then)


def joined_history(parts: Sequence[pd.DataFrame], log: Log) -> pd.DataFrame:
    """`history.csv`"""
    history = named(pd.concat(parts or [no_ties().assign(step=0)]), log.agents)
    columns = ["step", *EDGE_COLUMNS]
    return history[columns].sort_values(columns[:3], ignore_index=True)


def with_rates(conclusion: Conclusion, rates: Rates, model: Model, log: Log) -> Conclusion:
    learned = [name for name in Rates.model_fields if name not in (model.rates or {})]
    settings = {**conclusion.settings, "rates": rates.model_dump(), "learned_rates": learned}
    warnings = list(conclusion.warnings)
    if log.rules and log.rules.depth != 1:
        warnings.append(_TOO_DEEP)
    return replace(conclusion, settings=settings, warnings=warnings)
