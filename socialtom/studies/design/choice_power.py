"""What inference recovers from simulated choices: the verdicts' power, and each parameter."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from socialtom.inference.result import Inference
from socialtom.inference.verdicts import NEAR_ZERO
from socialtom.studies.scoring.statistics import pearson, rmse
from socialtom.worlds.truth import Truth

_PAIR = ["actor", "partner"]
_FEWEST = 10  # estimates for an r
_WEAK = 0.5  # an r with the truth below which a parameter counts as not identified
_WIDE = 0.5  # and so does an interval that spans this share of its range


def verdicts_beside_truth(inference: Inference, truth: Truth) -> pd.DataFrame:
    """`rho, n, verdict` for every pair. Nothing is known of one that has not met."""
    found = truth.edges[[*_PAIR, "rho"]].merge(inference.edges[[*_PAIR, "n", "verdict"]], "left")
    return found.fillna({"n": 0, "verdict": "unknown"})


def estimates_beside_truth(inference: Inference, truth: Truth) -> pd.DataFrame:
    """`inference.estimates` with the `true` value of each, where the truth has one."""
    parts = []
    for name, rows in inference.estimates.groupby("parameter", sort=False):
        if name in truth.edges and (rows.partner != "").any():
            true = truth.edges[[*_PAIR, name]]
        elif name in truth.agents or name in truth.edges:
            agents = truth.agents.rename(columns={"agent": "actor"})
            true = (agents if name in agents else truth.edges)[["actor", name]].assign(partner="")
            true = true if (rows.actor != "").any() else true.assign(actor="")
        else:
            continue
        means = true.groupby(_PAIR)[name].mean().rename("true")
        parts.append(rows.join(means, on=_PAIR, how="inner").dropna(subset="mean"))
    return pd.concat(parts) if parts else inference.estimates.assign(true=np.nan)[:0]


def conditions_beside_truth(conditions: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """The same for `conditions.csv`, whose parameters get their levels: `rho[seen=yes]`."""
    parts = []
    for name, rows in conditions.groupby("parameter", sort=False):
        whose = [*(role for role in _PAIR if (rows[role] != "").any()), "level"]
        parts.append(rows.join(cells.groupby(whose)[name].mean().rename("true"), on=whose))
    found = pd.concat(parts).dropna(subset=["mean", "true"])
    return found.assign(parameter=found.parameter + "[" + found.column + "=" + found.level + "]")


def power_of(verdicts: pd.DataFrame) -> dict[str, float]:
    """Shares of the ties whose rho is not near 0 that are called rightly, and of all, wrongly."""
    helping, hindering = verdicts.rho >= NEAR_ZERO, verdicts.rho <= -NEAR_ZERO
    helps, hinders = verdicts.verdict == "helps", verdicts.verdict == "hinders"
    wrong = (helps & (verdicts.rho <= 0)) | (hinders & (verdicts.rho >= 0))
    wrong |= (verdicts.verdict == "indifferent") & (helping | hindering)
    right = (helps & helping) | (hinders & hindering)
    return {
        "power": right.sum() / max((helping | hindering).sum(), 1),
        "power_helps": helps[helping].mean(),
        "power_hinders": hinders[hindering].mean(),
        "wrong": wrong.mean(),
        "choices": verdicts.n.mean(),
    }


def recovery_of(estimates: pd.DataFrame) -> list[dict[str, object]]:
    """For each parameter: r, RMSE, and the coverage and mean width of its 90% intervals."""
    return [
        {
            "parameter": name,
            "n": len(own),
            "r": _agreement(own),
            "rmse": float(rmse(own["mean"].to_numpy(), own.true.to_numpy())),
            "coverage": own.true.between(own.low - 1e-9, own.high + 1e-9).mean(),
            "width": (own.high - own.low).mean(),
        }
        for name, own in estimates.groupby("parameter", sort=False)
    ]


def _agreement(own: pd.DataFrame) -> float:
    """r, which is 0 if the estimates are all alike, and undefined if the truths are, or are few."""
    if len(own) < _FEWEST or np.allclose(own.true, own.true.iloc[0], atol=0):
        return np.nan
    return float(np.nan_to_num(pearson(own["mean"].to_numpy(), own.true.to_numpy())))


def unsigned(power: pd.DataFrame) -> list[str]:
    """Sentences on a sign of rho that no size shows, and on a population with nothing to find."""
    best = power[["power_helps", "power_hinders"]].max()
    if best.isna().all():
        return [f"No tie has a rho {NEAR_ZERO} or more from 0, so there is none to find."]
    return [
        f"The sign of rho is not identified where it is {sign}: at no size was a tie that "
        f"{verdict} found to."
        for verdict, sign in [("helps", "positive"), ("hinders", "negative")]
        if best[f"power_{verdict}"] == 0 and best.max() > _WEAK
    ]


def unidentified(recovery: pd.DataFrame, ranges: Mapping[str, tuple[float, float]]) -> list[str]:
    """A sentence on each parameter that even the largest size leaves open."""
    found = []
    for row in recovery[recovery["size"] == recovery["size"].max()].to_dict("records"):
        low, high = ranges.get(row["parameter"], (0, np.inf))
        lead = f"{row['parameter']} is hardly identified: at {row['size']} choices, its"
        if row["r"] < _WEAK:
            found.append(f"{lead} estimates correlate {row['r']:z.2f} with the truth.")
        elif np.isnan(row["r"]) and (share := row["width"] / (high - low)) > _WIDE:
            found.append(f"{lead} 90% interval spans {share:.0%} of its range.")
    return found
