"""How far the headlines move under a narrower and a wider prior, without fitting again.

The draws are weighed by the other prior's density over the usual one's, and ArviZ smooths those
weights. Halving or doubling every scale at once can leave too few draws with any weight. A smaller
change is then tried, and the table says which.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.axes import INTERVAL
from socialtom.inference.general.fit import SampledFit
from socialtom.inference.general.headlines import headlines
from socialtom.inference.general.population import Hyperprior
from socialtom.inference.review.loo import highest_k
from socialtom.theory.choice import normalise

WIDTHS = {"narrower": (1 / 2, 2 / 3, 4 / 5), "wider": (2.0, 3 / 2, 5 / 4)}  # in the order tried
_COLUMNS = [
    *("quantity", "prior", "width", "usual_mean", "usual_low", "usual_high"),
    *("mean", "low", "high", "shift", "pareto_k", "ess", "trusted"),
]
FEWEST_EFFECTIVE = 100  # draws


class Reweighting(NamedTuple):
    weights: Floats  # (n_draws,) which sum to 1
    pareto_k: float  # missing if the largest weights are tied
    ess: float

    @classmethod
    def of(cls, log_ratios: Floats, efficiency: float) -> "Reweighting":
        """`efficiency` is the share of the draws that were effective before."""
        from arviz_stats.base import array_stats

        logs, k = log_ratios, np.nan
        with suppress(ValueError), np.errstate(all="ignore"):
            # It expects log likelihoods to leave out, and so changes their sign.
            smoothed, found = array_stats.psislw(-log_ratios, r_eff=efficiency)
            if np.isfinite(found) and not np.isnan(smoothed).any():
                logs, k = smoothed, float(found)
        weights = np.exp(normalise(logs))
        return cls(weights, k, efficiency / float(weights @ weights))

    @property
    def trusted(self) -> bool:
        return self.ess >= FEWEST_EFFECTIVE and not self.pareto_k > highest_k(len(self.weights))


def sensitivity_of(fit: SampledFit) -> pd.DataFrame | None:
    """`sensitivity.csv`, if there are headlines. One that has not converged is not `trusted`."""
    found, mixing, efficiency = headlines(fit.hierarchy, fit.scores), fit.mixing, 1.0
    if not found:
        return None
    if mixing is not None:
        efficiency = min(np.median(mixing.bulk[mixing.shared]) / mixing.draws[..., 0].size, 1.0)
    table = sensitivity_table(
        found, lambda width: Hyperprior(fit.hierarchy, width).log_prior(fit.scores), efficiency
    )
    mixed = fit.has_mixed(list(table["quantity"]))
    return table.assign(trusted=table["trusted"] & mixed, mixed=mixed)


def sensitivity_table(
    quantities: Mapping[str, Floats], log_prior: Callable[[float], Floats], efficiency: float = 1.0
) -> pd.DataFrame:
    """`log_prior` gives each draw's, when the prior's scales are times some width.

    `shift` is the change in the mean, in posterior sds.
    """
    usual, others = log_prior(1.0), {}
    for prior, widths in WIDTHS.items():
        for width in widths:
            others[prior] = width, (found := Reweighting.of(log_prior(width) - usual, efficiency))
            if found.trusted:
                break
    rows = []
    for name, draws in quantities.items():
        before = [draws.mean(), *np.quantile(draws, INTERVAL)]
        for prior, (width, found) in others.items():
            mean = found.weights @ draws
            ends = np.quantile(draws, INTERVAL, weights=found.weights, method="inverted_cdf")
            shift = (mean - before[0]) / draws.std() if np.ptp(draws) else 0.0
            diagnosis = found.pareto_k, found.ess, found.trusted
            rows.append([name, prior, width, *before, mean, *ends, shift, *diagnosis])
    return pd.DataFrame(rows, columns=_COLUMNS)
