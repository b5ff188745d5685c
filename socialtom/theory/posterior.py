"""What an observer concludes about one agent: weighted hypotheses, and their summaries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError, did_you_mean, one_of
from socialtom.theory.choice import log_policy

#: For each quantity, such as "reward(cake)", its value under each hypothesis: `(n_hypotheses,)`.
Quantities: TypeAlias = Mapping[str, Floats]


def effective_size(log_prob: Floats) -> float:
    """Kish's effective sample size, `1 / sum(p^2)`, of normalised log weights; 0 if all are 0."""
    concentration = np.exp(2 * log_prob).sum()
    return float(1 / concentration) if concentration else 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """A joint posterior over named quantities, as weighted grid points or weighted samples."""

    values: Quantities  # every quantity, known or not
    log_prior: Floats  # (n_hypotheses,) their weights before any observation
    log_prob: Floats  # (n_hypotheses,) and after all of them, normalised
    history: pd.DataFrame  # posterior mean of each unknown after each observation; row 0: prior
    log_evidence: float  # log p(observations), for comparing models
    method: Literal["grid", "sampling"]
    continuous: frozenset[str]  # the unknowns that can lie between the hypotheses

    @property
    def mean(self) -> pd.Series:
        """The posterior mean of each unknown."""
        return self.history.iloc[-1].rename("mean")

    @property
    def effective_sample_size(self) -> float:
        """How many equally weighted hypotheses the weighted ones are worth."""
        return effective_size(self.log_prob)

    def summary(self) -> pd.DataFrame:
        """Each unknown's `mean`, `sd`, and central 90% interval from `low` to `high`."""
        rows = []
        for name, mean in self.mean.items():
            marginal = self.marginal(name)
            values, weights = marginal.index.to_numpy(), marginal.to_numpy()
            if name in self.continuous:
                low, high = np.interp([0.05, 0.95], weights.cumsum() - weights / 2, values)
            else:
                low, high = values[weights.cumsum().searchsorted([0.05, 0.95])]
            rows.append((mean, np.sqrt(weights @ (values - mean) ** 2), low, high))
        return pd.DataFrame(rows, index=self.mean.index, columns=["mean", "sd", "low", "high"])

    def marginal(self, name: str) -> pd.Series:
        """The probability of each value that the quantity `name` takes."""
        values, which = np.unique(self.values_of(name), return_inverse=True)
        weights = np.bincount(which, np.exp(self.log_prob))
        return pd.Series(weights, index=pd.Index(values, name=name), name="probability")

    def probability(self, claim: Callable[[Quantities], Bools]) -> float:
        """The probability of a claim, such as `lambda v: v["reward(tea)"] > 0`."""
        return float(np.exp(self.log_prob) @ claim(self.values))

    def highest(self, kind: str = "reward") -> pd.Series:
        """For each `kind(name)`, the probability that it is the highest. Ties are shared."""
        names = [name for name in self.values if name.startswith(f"{kind}(")]
        if not names:
            kinds = {name.partition("(")[0] for name in self.values if "(" in name}
            raise InputError(f'There is no "{kind}" to compare.{did_you_mean(kind, sorted(kinds))}')
        wins = np.exp(log_policy([self.values[name] for name in names], np.inf, axis=0))
        index = [name[len(kind) + 1 : -1] for name in names]
        return pd.Series(wins @ np.exp(self.log_prob), index=index, name=f"P(highest {kind})")

    def values_of(self, name: str) -> Floats:
        """The value of the quantity `name` under each hypothesis."""
        one_of("quantity", name, self.values)
        return self.values[name]

    def _tables(self) -> list[pd.DataFrame]:
        """What is shown when the posterior is printed."""
        return [self.summary()] if len(self.mean) else []

    def _caption(self) -> str:
        if self.log_prob.size == 1:
            return "Exact posterior"
        if self.method == "grid":
            return f"Posterior on a grid of {self.log_prob.size:,} hypotheses"
        return (
            f"Posterior from {self.log_prob.size:,} samples "
            f"(effective sample size {self.effective_sample_size:,.0f})"
        )

    def __repr__(self) -> str:
        return "\n".join([self._caption(), *(t.round(3).to_string() for t in self._tables())])

    def _repr_html_(self) -> str:
        return f"<p>{self._caption()}</p>" + "".join(t.round(3).to_html() for t in self._tables())
