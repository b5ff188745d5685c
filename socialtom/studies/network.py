"""Any table of ties as arrays: the one reader behind the network's statistics and pictures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError


@dataclass(frozen=True, eq=False)
class Network:
    """Directed ties among agents who are numbered by their place in `names`."""

    names: pd.Index
    actor: Ints  # (n_ties,)
    partner: Ints
    rho: Floats
    certainty: Floats  # the chance that the sign of rho is right: 0.5 to 1
    theta: Floats  # (n_agents,) NaN where it is not known

    @classmethod
    def of(cls, source: Any) -> "Network":
        """From an `Inference`, a `Truth`, or a DataFrame like the `edges` of either.

        The columns are `actor`, `partner`, `rho` or `rho_mean`, and if it is known `p_help`.
        """
        if isinstance(source, Network):
            return source
        is_table = isinstance(source, pd.DataFrame)
        edges = source if is_table else getattr(source, "edges", None)
        if not isinstance(edges, pd.DataFrame):
            raise InputError(f"expected an Inference or a DataFrame of ties; got {source!r:.60}.")
        if edges.empty:
            edges = pd.DataFrame(columns=["actor", "partner", "rho"])
        value = "rho_mean" if "rho_mean" in edges else "rho"
        for column in "actor", "partner", value:
            if column not in edges:
                raise InputError(f'the table of ties has no column "{column}".')
        rho = _numbers(edges, value)
        p_help = _numbers(edges, "p_help") if "p_help" in edges else np.ones(len(edges))
        ends = edges[["actor", "partner"]].astype(str)
        faults = {"has no name": edges[["actor", "partner"]].isna().any(axis=1)}
        faults["joins an agent to itself"] = ends["actor"] == ends["partner"]
        faults["is listed twice"] = ends.duplicated()
        for fault, where in faults.items():
            for actor, partner in ends[where].head(1).itertuples(index=False):
                raise InputError(f'the tie from "{actor}" to "{partner}" {fault}.')
        theta = _thetas(None if is_table else getattr(source, "agents", None))
        names = theta.index.append(pd.Index(ends.to_numpy(object).ravel(), object)).unique()
        actor, partner = (names.get_indexer(ends[column]) for column in ends)
        certainty = np.maximum(p_help, 1 - p_help).clip(max=1.0)
        return cls(names, actor, partner, rho, certainty, theta.reindex(names).to_numpy(float))

    def __len__(self) -> int:
        return len(self.names)

    def including(self, names: Iterable[str]) -> "Network":
        """The same ties, with any of `names` that are new numbered last."""
        everyone = self.names.append(pd.Index(list(names), object)).unique()
        theta = np.r_[self.theta, np.full(len(everyone) - len(self), np.nan)]
        return replace(self, names=everyone, theta=theta)

    def theta_of(self, names: pd.Index) -> Floats:
        return pd.Series(self.theta, self.names).reindex(names).to_numpy()

    def find(self, other: "Network") -> Ints:
        """For each tie of `other`, the tie here that joins the same names, or -1."""
        number = self.names.get_indexer(other.names)
        return self._between(number[other.actor], number[other.partner])

    def _between(self, actor: Ints, partner: Ints) -> Ints:
        wanted = np.where((actor >= 0) & (partner >= 0), actor * len(self) + partner, -1)
        return pd.Index(self.actor * len(self) + self.partner).get_indexer(wanted)

    @cached_property
    def _pairing(self) -> tuple[Ints, Ints]:
        first, second = np.minimum(self.actor, self.partner), np.maximum(self.actor, self.partner)
        keys, pair = np.unique(first * len(self) + second, return_inverse=True)
        return np.stack(np.divmod(keys, max(len(self), 1))), pair

    @property
    def pairs(self) -> Ints:
        """`(2, n_pairs)`: the agents who are tied in either direction, the lower number first."""
        return self._pairing[0]

    def mutual(self, values: Floats) -> Floats:
        """`(n_pairs,)`: the sum of each pair's one or two `values`, which are given by tie."""
        return np.bincount(self._pairing[1], values, self.pairs.shape[1]).astype(float)

    @cached_property
    def reverse(self) -> Ints:
        """`(n_ties,)`: the tie that runs the other way, or -1."""
        return self._between(self.partner, self.actor)

    def given(self) -> Floats:
        """`(n_agents,)`: each agent's mean regard for its partners; NaN if it never acts."""
        count = np.bincount(self.actor, minlength=len(self))
        return np.bincount(self.actor, self.rho, len(self)) / np.where(count, count, np.nan)


def _numbers(edges: pd.DataFrame, column: str) -> Floats:
    values = pd.to_numeric(edges[column], errors="coerce").to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        actor, partner = edges["actor"].iloc[row], edges["partner"].iloc[row]
        raise InputError(f'the tie from "{actor}" to "{partner}": {column} is not a number.')
    return values


def _thetas(agents: pd.DataFrame | None) -> pd.Series:
    if agents is None:
        return pd.Series([], pd.Index([], object), float)
    column = agents.get("theta_mean", agents.get("theta"))
    values = np.nan if column is None else column.to_numpy(float)
    return pd.Series(values, pd.Index(agents["agent"].astype(str), object), float)
