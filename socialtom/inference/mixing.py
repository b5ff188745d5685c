"""The one standard for whether Markov chains have converged.

It is in rank-normalised split R-hat and in bulk and tail effective sample size, those of Vehtari,
Gelman, Simpson, Carpenter and Bürkner (2021), as ArviZ computes them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.inference.model import MAX_EFFORT


class Standard(NamedTuple):
    r_hat: float  # at most
    ess: float  # at least, in the bulk and in the tails


CHAINS = 4
OF_POPULATION, OF_PERSON = Standard(1.01, 400.0), Standard(1.05, 100.0)
DIAGNOSTIC_COLUMNS = ["quantity", "r_hat", "ess_bulk", "ess_tail", "mcse"]
_TAILS = 0.05, 0.95
_CELLS_AT_ONCE = 1_000_000
_MOST_NAMED = 6


@dataclass(frozen=True, eq=False)
class Mixing:
    """The draws of some named quantities, and their diagnostics."""

    draws: np.ndarray  # [chain, draw, quantity]
    names: Sequence[str]
    shared: Bools  # whether each is the population's or an effect, and not one person's
    r_hat: Floats
    bulk: Floats
    tail: Floats

    @classmethod
    def of(
        cls, draws: np.ndarray, names: Sequence[str] | None = None, shared: bool | Bools = False
    ) -> "Mixing":
        """From `draws[chain, draw, quantity]`, with at least two chains of four draws.

        A quantity on which every draw agrees has R-hat 1, and counts in full. One on which the
        chains differ and never move has a huge or infinite R-hat.
        """
        n = draws.shape[2]
        names = [str(k) for k in range(n)] if names is None else names
        full = draws.shape[0] * draws.shape[1]
        return cls(
            draws,
            names,
            np.broadcast_to(shared, n),
            _by_arviz(draws, "rhat", 1.0, method="rank"),
            _by_arviz(draws, "ess", full, method="bulk"),
            _by_arviz(draws, "ess", full, method="tail", prob=_TAILS),
        )

    @classmethod
    def joined(cls, parts: Sequence["Mixing"]) -> "Mixing":
        """Longer chains keep their diagnostics, and have their draws thinned to the shortest."""
        length = min(each.draws.shape[1] for each in parts)
        draws = [
            each.draws[:, np.linspace(0, each.draws.shape[1] - 1, length).astype(int)]
            for each in parts
        ]
        return cls(
            np.concatenate(draws, axis=2),
            [name for each in parts for name in each.names],
            *(
                np.concatenate([getattr(each, field) for each in parts])
                for field in ("shared", "r_hat", "bulk", "tail")
            ),
        )

    def take(self, which: Ints, names: Sequence[str]) -> "Mixing":
        """Some of the quantities, in any order and any number of times, under new `names`."""
        found = self.shared[which], self.r_hat[which], self.bulk[which], self.tail[which]
        return Mixing(self.draws[..., which], names, *found)

    @property
    def n_draws(self) -> int:
        """In each chain."""
        return self.draws.shape[1]

    @property
    def size(self) -> Floats:
        """The lesser of each quantity's two effective sample sizes."""
        return np.minimum(self.bulk, self.tail)

    def shortfall(self, effort: float = 1.0) -> Floats:
        """About how many times as long each quantity needs the chains. It is good at 1 or less.

        An `effort` above 1 asks for that many times the effective draws.
        """
        r_hat, size = np.where(self.shared[:, None], OF_POPULATION, OF_PERSON).T
        return np.maximum((self.r_hat - 1) / (r_hat - 1), max(effort, 1) * size / self.size)

    @property
    def mixed(self) -> Bools:
        """Which quantities meet the standard. No finding may rest on another."""
        return self.shortfall() <= 1

    def is_good(self, effort: float = 1.0) -> bool:
        """Whether the chains may stop."""
        return bool((self.shortfall(effort) <= 1).all())

    def has_mixed(self, names: Sequence[str]) -> Bools:
        """`mixed` of some quantities. One that was not sampled has."""
        return ~pd.Index(names).isin(np.array(self.names, object)[~self.mixed])

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """`diagnostics.csv`. The Monte Carlo error is that of the mean."""
        mcse = _by_arviz(self.draws, "mcse", 0.0, method="mean")
        columns = list(self.names), self.r_hat, self.bulk, self.tail, mcse
        return pd.DataFrame(dict(zip(DIAGNOSTIC_COLUMNS, columns, strict=True)))

    def draw_table(self) -> pd.DataFrame:
        """`draws.parquet`"""
        chain, draw = np.indices(self.draws.shape[:2]).reshape(2, -1)
        values = pd.DataFrame(self.draws.reshape(len(chain), -1), columns=list(self.names))
        return pd.concat([pd.DataFrame({"chain": chain, "draw": draw}), values], axis=1)

    def record(self) -> dict[str, Any]:
        """For `inference.json`."""
        worst = {"r_hat": float(self.r_hat.max().clip(max=1e9)), "ess": float(self.size.min())}
        return {"chains": CHAINS, "draws": self.n_draws, "converged": self.is_good()} | worst

    def warnings(self, effort: float) -> list[str]:
        """Which quantities failed: the population's first, and then the worst."""
        failed = np.flatnonzero(~self.mixed)
        if not len(failed):
            return []
        failed = failed[np.lexsort([-self.shortfall()[failed], ~self.shared[failed]])]
        named = [
            f"{self.names[k]} (R-hat {self.r_hat[k]:.3f}, ESS {self.size[k]:.0f})"
            for k in failed[:_MOST_NAMED]
        ]
        if rest := len(failed[_MOST_NAMED:]):
            named.append(f"and {rest:,} more in diagnostics.csv")
        sentences = [
            f"The chains reached their limit before {len(failed):,} of {len(self.names):,} "
            f"quantities had converged: {', '.join(named)}. No finding is given on those."
        ]
        if effort < MAX_EFFORT:
            sentences.append(f"Infer again with --effort {min(4 * effort, MAX_EFFORT):g}.")
        sentences.append("If R-hat stays high, quite different minds explain the choices.")
        return [" ".join(sentences)]


def _by_arviz(draws: np.ndarray, statistic: str, of_constant: float, **options: Any) -> Floats:
    from arviz_stats.base import array_stats

    n_chains, n_draws, n_quantities = draws.shape
    found = np.full(n_quantities, float(of_constant))
    even = draws[:, n_draws % 2 :]  # chains are split in halves
    varying = np.flatnonzero((even != even[:1, :1]).any(axis=(0, 1)))
    at_once = _CELLS_AT_ONCE // (n_chains * n_draws) + 1
    for start in range(0, len(varying), at_once):
        part = varying[start : start + at_once]
        some = even.transpose(2, 0, 1)[part].astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):  # two values may fold into one
            found[part] = getattr(array_stats, statistic)(some, **options)
    return np.where(np.isnan(found), of_constant, found)
