"""A condition that belongs to partners or to rooms is judged against the spread between them.

The hierarchy takes pairs to be independent given their actors, and actors independent. Where ties
to one partner are alike, or people in one room, it is too sure of such a condition's effect. The
cluster-robust variance of a regression on the posterior means, over its variance with independent
units, says by how much (Liang and Zeger 1986). Shrinkage toward the prior cancels in that ratio.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.inference.general.conditions import Term
from socialtom.inference.general.fit import SampledFit

_ROOM = re.compile(r"session|room|group|team|cohort|class|site", re.IGNORECASE)


class Clusters(NamedTuple):
    name: str  # in the plural
    label: Ints  # (n_cells,) from 0
    unit: Ints  # (n_cells,) what the hierarchy takes to be independent
    columns: frozenset[int]  # those of the conditions that have one level in each cluster
    degrees: int  # of freedom: how many more clusters there are than combinations of those

    @property
    def text(self) -> str:
        return f"{self.label.max() + 1:,} {self.name}"


def clusters_of(fit: SampledFit) -> list[Clusters]:
    """Each grouping of the pairs to which some condition belongs.

    A partner is in one room, so a room's condition is also theirs. The spread between rooms already
    holds that between partners, and so it alone judges such a condition, if it can.
    """
    tiers, found = fit.hierarchy, []
    of_rooms: list[int] = []
    for name, of_pairs, unit in _groupings(fit):
        label = pd.factorize(of_pairs[tiers.pair])[0]
        levels = pd.DataFrame(tiers.codes).groupby(label).nunique().max()
        columns = np.flatnonzero(levels == 1)
        if len(columns) and label.max() < unit.max():
            of_levels = columns[columns < len(tiers.conditions.columns)]
            spent = (
                len(np.unique(tiers.codes[:, of_levels], axis=0)) + len(columns) - len(of_levels)
            )
            degrees = max(label.max() + 1 - spent, 0)
            if name == "rooms" and degrees:
                of_rooms = columns.tolist()
            judged = set(columns.tolist()).difference(of_rooms if name == "partners" else ())
            if judged:
                found.append(Clusters(name, label, unit, frozenset(judged), int(degrees)))
    return found


def _groupings(fit: SampledFit) -> Iterator[tuple[str, np.ndarray, Ints]]:
    """A name, each pair's cluster, and each cell's unit. A room is connected by ties, or named."""
    tiers, excerpt, made = fit.hierarchy, fit.probabilities.excerpt, fit.probabilities.made
    actors = tiers.owner[tiers.pair]
    yield "rooms", made.rooms[made.pairs[:, 0]], actors
    yield "partners", made.pairs[:, 1], tiers.pair
    for name in filter(_ROOM.search, excerpt.log.extras):
        cells = excerpt.cells(name).to_pandas().iloc[made.option_start[:-1]]
        rooms = cells.groupby(made.owner[made.pair])
        if name not in tiers.conditions.names and (rooms.nunique() == 1).all():
            yield f"values of {name}", rooms.first().to_numpy()[made.owner], actors


def inflation(fit: SampledFit, scores: Floats, term: Term, clusters: Clusters) -> float:
    """How many times the variance of an effect on the cells' mean `scores` exceeds the model's.

    It is 0 if the scores cannot show that, as when the model gives everyone the same.
    """
    tiers, conditions = fit.hierarchy, fit.hierarchy.conditions
    design = conditions.weights(conditions.contrasts, tiers.codes)
    own = [tuple(column for column, _ in each) == term for each in conditions.contrasts]
    table, actor, spent = pd.DataFrame(np.c_[scores, design]), tiers.owner[tiers.pair], 0
    within = (table - table.groupby(actor).transform("mean")).to_numpy()
    if clusters.name == "partners" and np.abs(within[:, 1:][:, own]).max() > 1e-9:
        scores, design, spent = within[:, 0], within[:, 1:], actor.max()
    solver = np.linalg.pinv(design, rcond=1e-9)
    influence = solver[own] * (scores - design @ (solver @ scores))
    together, apart = (
        sum((np.bincount(group, row) ** 2).sum() for row in influence)
        for group in (clusters.label, clusters.unit)
    )
    n_clusters, n_units = clusters.label.max() + 1, clusters.unit.max() + 1
    spare = n_units - spent - (n_clusters - clusters.degrees)
    if spare <= 0 or apart < 1e-18:
        return 0.0
    return float(together * n_clusters / clusters.degrees / (apart * n_units / spare))


def limits_of_clusters(fit: SampledFit) -> list[str]:
    """Of conditions that cannot be judged so."""
    columns, limits = fit.hierarchy.conditions.names, {}
    for each in clusters_of(fit):
        if not each.degrees and each.name in ("partners", "rooms"):
            names, one = ":".join(columns[k] for k in sorted(each.columns)), each.name[:-1]
            limits[names] = (
                f"Each level of {names} has only one {one}, so its effect cannot be told from "
                f"any other difference between those {each.name}."
            )
    return list(limits.values())
