"""Statistics of conduct in each condition, for the real choices and for replicated ones."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.axes import INTERVAL
from socialtom.inference.decisions import Decisions, gap, scaled

#: What each statistic is. All lie between 0 and 1.
STATISTICS = {
    "partner_most": "choices that pay the partner most",
    "actor_most": "choices that pay the actor most",
    "most_equal": "choices that pay the two most equally",
    "always_actor_most": "people who always pay themselves most",
    "spread": "sd between people of the partner's share",
}
_KEYS = ["statistic", "column", "level", "n", "observed"]
_OF_POSTERIOR = ["predicted", "low", "high", "p", "outside"]
_OF_PRIOR = ["prior_predicted", "prior_low", "prior_high", "prior_p", "prior_outside"]
_DUST = 1e-9
_FEWEST_PEOPLE = 3  # for a statistic of people


def predictive_table(
    made: Decisions,
    conditions: Mapping[tuple[str, str], Bools],
    posterior: Ints,
    prior: Ints | None = None,
) -> pd.DataFrame:
    """`predictive.csv`, from `[replicate, decision]` the options that were taken in replicates.

    `conditions` marks the decisions at each column and level. The whole log comes before them.
    """
    everything = {("", ""): np.ones(len(made), bool), **conditions}
    chosen = np.vstack([made.chosen, posterior, *([] if prior is None else [prior])])
    rows = []
    for statistic, condition, n, values in _statistics(made, everything, chosen):
        observed, after, before = np.split(values, [1, 1 + len(posterior)])
        row = [statistic, *condition, n, observed[0], *_against(observed[0], after)]
        rows.append(row if prior is None else [*row, *_against(observed[0], before)])
    columns = [*_KEYS, *_OF_POSTERIOR, *([] if prior is None else _OF_PRIOR)]
    table = pd.DataFrame(rows, columns=columns)
    order = table["statistic"].map(list(STATISTICS).index)
    return table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)


def _statistics(
    made: Decisions, conditions: Mapping[tuple[str, str], Bools], chosen: Ints
) -> Iterator[tuple[str, tuple[str, str], int, Floats]]:
    """Each statistic in each condition: how many choices or people it is of, and its values.

    A menu counts only if its options differ in what the statistic is about. A share of choices is
    left out if, on these menus, it is an earlier share or all the rest.
    """
    start, actor = made.option_start, made.owner[made.pair]
    taken = (start[:-1] + chosen).T.copy()
    aims = {"partner_most": made.other, "actor_most": made.own}
    if not made.pays_several:
        aims["most_equal"] = -np.abs(made.own - made.other)
    stakes = np.maximum(gap(made.own, start), gap(made.other, start))
    earlier: list[Bools] = []
    for name, aim in aims.items():
        share, differs = scaled(aim, start), gap(aim, start) > _DUST * stakes
        best = share >= 1 - _DUST
        is_new = all((best == each).any() and (best != each).any() for each in earlier)
        earlier.append(best)
        is_best = best[taken]
        for condition, among in conditions.items():
            rows = np.flatnonzero(among & differs)
            if not len(rows):
                continue
            if is_new:
                yield name, condition, len(rows), is_best[rows].mean(axis=0)
            first = np.flatnonzero(np.diff(actor[rows], prepend=-1))
            if len(first) >= _FEWEST_PEOPLE and name == "actor_most":
                always = np.logical_and.reduceat(is_best[rows], first)
                yield "always_actor_most", condition, len(first), always.mean(axis=0)
            if len(first) >= _FEWEST_PEOPLE and name == "partner_most":
                means = np.add.reduceat(share[taken[rows]], first)
                means /= np.diff(first, append=len(rows))[:, None]
                yield "spread", condition, len(first), means.std(axis=0, ddof=1)


def _against(observed: float, replicates: Floats) -> list[float | bool]:
    """The mean, the interval, the share above `observed` with ties as halves, and a miss."""
    low, high = np.quantile(replicates, INTERVAL, method="inverted_cdf")
    above = ((replicates > observed + _DUST).mean() + (replicates >= observed - _DUST).mean()) / 2
    return [replicates.mean(), low, high, above, not low - _DUST <= observed <= high + _DUST]
