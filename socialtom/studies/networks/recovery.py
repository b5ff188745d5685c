"""How well observers recover the true rho of a simulated run."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from socialtom.errors import InputError
from socialtom.inference.result import Inference
from socialtom.studies.scoring.statistics import pearson, rmse
from socialtom.worlds.truth import Truth


def score_observers(
    inferences: Iterable[Inference], truth: Truth, scripted: Collection[str] = ()
) -> pd.DataFrame:
    """`observer`, `r`, `rmse` and the `coverage` of the 90% intervals, over the pairs that met.

    Where the true or the inferred rho is the same for every pair, r is undefined and given as 0.
    Actors who are `scripted` have no rho, and are left out. If all are, there is no score.
    """
    rows = []
    for inference in inferences:
        edges = inference.edges.merge(truth.edges[["actor", "partner", "rho"]], how="left")
        for actor, partner in edges.loc[edges["rho"].isna(), ["actor", "partner"]].to_numpy()[:1]:
            raise InputError(
                f'The truth has no rho from "{actor}" to "{partner}". Is it this run\'s?'
            )
        edges = edges[~edges["actor"].isin(scripted)]
        if edges.empty and scripted:
            continue
        both = (edges["rho_mean"].to_numpy(), edges["rho"].to_numpy())
        covered = edges["rho"].between(edges["rho_low"] - 1e-12, edges["rho_high"] + 1e-12)
        r = float(np.nan_to_num(pearson(*both)))
        rows.append((inference.observer, r, float(rmse(*both)), covered.mean()))
    return pd.DataFrame(rows, columns=["observer", "r", "rmse", "coverage"])
