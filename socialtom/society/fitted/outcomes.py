"""What a fitted society did, counted from its log, for everyone and in each condition."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.inference.decisions import kindness_in, seen_in
from socialtom.logs.log import PAYOFFS, SEEN
from socialtom.logs.several import by_partner, partner_counts
from socialtom.society.fitted.society import paid_in
from socialtom.worlds.outcomes import COLUMNS, EVERYONE, OutcomeSettings

GENEROSITY = "generosity"


def conduct_in(table: pa.Table, by: Sequence[str]) -> pd.DataFrame:
    """A row for each partner of each choice in each `group` that it belongs to.

    Generosity is 1 for the option that pays the partner most, 0 for that which pays least, and in
    proportion between. It is missing where they all pay alike.
    """
    each, counts = by_partner(table), partner_counts(table)
    given = paid_in(each, PAYOFFS[1])
    conduct = pd.DataFrame(
        {
            "step": each["step"].to_numpy(),
            "helping": given > 0,
            "harming": given < 0,
            GENEROSITY: kindness_in(each),
            "paid": given + paid_in(each, PAYOFFS[0]) / counts.repeat(counts),
        }
    )
    watched = seen_in(each) | (pc.list_value_length(each["witnesses"]).fill_null(0).to_numpy() > 0)
    levels = {name: pc.list_element(each[name], 0).to_pandas() for name in by}
    levels.setdefault(SEEN, pd.Series(watched))
    groups = [f"{name}=" + cells.map(_level) for name, cells in levels.items()]
    return pd.concat([conduct.assign(group=group) for group in (EVERYONE, *groups)])


def _level(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def outcomes_of(conduct: pd.DataFrame, n_agents: int) -> pd.DataFrame:
    """`outcomes.csv`. A period goes by its last step."""
    steps, turn = np.unique(conduct["step"], return_inverse=True)
    period = OutcomeSettings().period(len(steps))
    last = np.minimum(turn // period * period + period, len(steps))
    periods = conduct.assign(step=steps[last - 1], length=(last - 1) % period + 1)
    groups = periods.groupby(["step", "group"], sort=False)
    found = groups[["helping", "harming", GENEROSITY]].mean().assign(choices=groups.size())
    payoff = groups["paid"].sum() / groups["length"].first() / n_agents
    found["payoff"] = payoff.where(found.index.get_level_values("group") == EVERYONE)
    long = found.reset_index().melt(["step", "group"], var_name="measure").dropna()
    return long[COLUMNS].sort_values("step", kind="stable", ignore_index=True)


def beside_the_log(simulated: pd.DataFrame, real: pd.DataFrame) -> list[str]:
    """Lines that compare the generosity in two tables of conduct."""
    means = {"simulated": simulated, "in the log": real}
    both = pd.DataFrame({k: v.groupby("group")[GENEROSITY].mean() for k, v in means.items()})
    both = both.dropna(how="all")
    if both.empty:
        return []
    if len(seen := both.index[both.index.str.startswith(f"{SEEN}=")]) == 1:
        both = both.drop(seen)
    both = both.sort_index(key=lambda groups: groups != EVERYONE, kind="stable")
    return [
        "Generosity, from 0 for the option that pays the partner least to 1 for the most:",
        *both.rename_axis(None).to_string(na_rep="-", float_format="{:.3f}".format).splitlines(),
    ]
