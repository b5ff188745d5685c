"""A review as the tables and sentences of `review.html`."""

import numpy as np
import pandas as pd

from socialtom.inference.review.predictive import STATISTICS
from socialtom.inference.review.result import Review
from socialtom.views.estimates import UNMIXED
from socialtom.views.explorer.tables import Findings
from socialtom.views.findings import MINUS, interval_text

_MOST_SHARED, _MOST_OWN = 60, 5


def review_parts(review: Review) -> dict[str, Findings]:
    """By the names of `Review.sentences`."""
    tables = {"convergence": _diagnostics, "predictive": _predictive, "sensitivity": _sensitivity}
    return {
        name: Findings(
            tables[name](review) if name in tables else pd.DataFrame(),
            sentences,
            ("statistic", "condition"),
        )
        for name, sentences in review.sentences().items()
    }


def _diagnostics(review: Review) -> pd.DataFrame:
    """The population's quantities, and then the least converged of people's own."""
    if (mixing := review.inference.mixing) is None:
        return pd.DataFrame()
    worst_first = np.argsort(-mixing.shortfall(), kind="stable")
    shared = np.sort(worst_first[mixing.shared[worst_first]][:_MOST_SHARED])
    shown = np.r_[shared, worst_first[~mixing.shared[worst_first]][:_MOST_OWN]]
    rows = mixing.diagnostics.iloc[shown]
    return pd.DataFrame(
        {
            "quantity": rows["quantity"],
            "R-hat": rows["r_hat"].map("{:.3f}".format),
            "bulk ESS": rows["ess_bulk"].map("{:,.0f}".format),
            "tail ESS": rows["ess_tail"].map("{:,.0f}".format),
            "Monte Carlo error": rows["mcse"].map("{:.2g}".format),
            "meets the standard": np.where(mixing.mixed[shown], "yes", UNMIXED),
        }
    )


def _predictive(review: Review) -> pd.DataFrame:
    rows = review.predictive
    assert rows is not None
    if rows.empty:
        return rows
    shown = {
        "statistic": rows["statistic"].map(STATISTICS),
        "condition": (rows["column"] + ": " + rows["level"]).where(rows["column"] != "", "all"),
        "of": rows["n"].map("{:,}".format),
        "observed": rows["observed"].map("{:.3f}".format),
        "posterior": _spans(rows, ""),
    }
    if "prior_low" in rows:
        shown["prior"] = _spans(rows, "prior_")
    return pd.DataFrame(shown)


def _spans(rows: pd.DataFrame, prefix: str) -> list[str]:
    cells = rows[[prefix + key for key in ("low", "high", "outside")]].to_numpy()
    return [f"{'outside ' if out else ''}[{low:.3f}, {high:.3f}]" for low, high, out in cells]


def _sensitivity(review: Review) -> pd.DataFrame:
    """A prior whose weights cannot be trusted has no column."""
    table = review.sensitivity
    if table is None or not table["trusted"].any():
        return pd.DataFrame()
    usual = table[table["mixed"]].drop_duplicates("quantity")
    ends = usual[["usual_mean", "usual_low", "usual_high"]].to_numpy()
    shown = {"quantity": list(usual["quantity"]), "as fitted": [interval_text(*e) for e in ends]}
    for prior, rows in table[table["trusted"]].groupby("prior", sort=False):
        ends = rows[["mean", "low", "high"]].to_numpy()
        shown[f"scales times {rows['width'].iloc[0]:.3g}"] = [interval_text(*e) for e in ends]
        shown[f"shift, {prior}"] = [f"{sds:+z.2f} sd".replace("-", MINUS) for sds in rows["shift"]]
    return pd.DataFrame(shown).head(_MOST_SHARED)
