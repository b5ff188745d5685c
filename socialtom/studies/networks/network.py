"""Any table of ties as arrays: the one reader behind the network's statistics and pictures."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.findings import have_mixed
from socialtom.inference.summaries import playing_to_an_audience
from socialtom.inference.verdicts import ALONE

VERDICTS = ("hinders", "indifferent", "helps", "unknown")
HINDERS, INDIFFERENT, HELPS, UNKNOWN = range(4)
SLIGHT = 0.01  # the size of a tie whose verdict and whose rho differ in sign
_SURE = 0.999  # chance alone passes the test of a verdict from the choices in 0.1% of ties


@dataclass(frozen=True, eq=False)
class Network:
    """Directed ties among agents who are numbered by their place in `names`."""

    names: pd.Index
    actor: Ints  # (n_ties,)
    partner: Ints
    rho: Floats
    verdict: Ints  # places in `VERDICTS`
    certainty: Floats  # how sure its sign is: 0.5 to 1
    theta: Floats  # (n_agents,) NaN where it is not known, and 0 unless it is shown to be above

    @classmethod
    def of(cls, source: Any) -> "Network":
        """From an `Inference`, a `Truth`, or a DataFrame like the `edges` of either.

        The columns are `actor`, `partner`, `rho` or `rho_mean`, and if they are known `p_help` and
        `verdict`. Without a verdict, the sign of rho is taken at its word.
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
        if len(edges) and edges[value].isna().all() and "verdict" in edges:
            raise InputError("the utility has no rho, so these ties make no network of regard.")
        rho = _numbers(edges, value)
        ends = edges[["actor", "partner"]].astype(str).to_numpy(object)
        theta = shown_thetas(None if is_table else source)
        numbers, found = pd.factorize(np.r_[theta.index.to_numpy(), ends.ravel()])
        names, (actor, partner) = pd.Index(found, object), numbers[len(theta) :].reshape(-1, 2).T
        faults = {"has no name": (edges["actor"].isna() | edges["partner"].isna()).to_numpy()}
        faults["joins an agent to itself"] = actor == partner
        faults["is listed twice"] = pd.Index(actor * len(names) + partner).duplicated()
        for fault, where in faults.items():
            for first, second in ends[where][:1]:
                raise InputError(f'the tie from "{first}" to "{second}" {fault}.')
        thetas = theta.reindex(names).to_numpy(float)
        return cls(names, actor, partner, rho, verdict_codes(edges), certainties(edges), thetas)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def signed(self) -> Bools:
        """`(n_ties,)`: whether the tie was shown to help or to hinder."""
        return np.isin(self.verdict, (HELPS, HINDERS))

    @cached_property
    def regard(self) -> Floats:
        """`(n_ties,)`: rho where the tie helps or hinders, and 0 where the choices show neither.

        Where the choices alone gave the verdict and rho has the other sign, it is slight.
        """
        sign = np.where(self.signed, self.verdict - INDIFFERENT, 0)
        return np.where(sign * self.rho > 0, self.rho, SLIGHT * sign)

    def including(self, names: Iterable[str]) -> "Network":
        """The same ties, with any of `names` that are new numbered last."""
        everyone = self.names.append(pd.Index(list(names), object)).unique()
        theta = np.r_[self.theta, np.full(len(everyone) - len(self), np.nan)]
        return replace(self, names=everyone, theta=theta)

    def find(self, other: "Network") -> Ints:
        """For each tie of `other`, the tie here that joins the same names, or -1."""
        number = self.names.get_indexer(other.names)
        actor, partner = number[other.actor], number[other.partner]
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
        return self.find(replace(self, actor=self.partner, partner=self.actor))

    def given(self) -> Floats:
        """`(n_agents,)`: each agent's mean `regard` for its partners; NaN if it never acts."""
        count = np.bincount(self.actor, minlength=len(self))
        return np.bincount(self.actor, self.regard, len(self)) / np.where(count, count, np.nan)


def verdict_codes(edges: pd.DataFrame) -> Ints:
    """Each tie's place in `VERDICTS`: by its `verdict`, or without one by the sign of its rho."""
    if "verdict" not in edges:
        rho = _numbers(edges, "rho_mean" if "rho_mean" in edges else "rho")
        return np.sign(rho.round(12)).astype(np.int64) + INDIFFERENT
    place, distinct = pd.factorize(edges["verdict"], use_na_sentinel=False)
    codes = pd.Index(VERDICTS).get_indexer(pd.Index(distinct))[place]
    for row in np.flatnonzero(codes < 0)[:1]:
        actor, partner, verdict = edges[["actor", "partner", "verdict"]].iloc[row]
        raise InputError(
            f'the tie from "{actor}" to "{partner}": the verdict "{verdict}" is none of '
            f"{', '.join(VERDICTS)}."
        )
    return codes


def certainties(edges: pd.DataFrame) -> Floats:
    """How sure each tie's sign is: by its posterior, unless its verdict does not rest on that."""
    if "p_help" not in edges:
        return np.ones(len(edges))
    p_help = _numbers(edges, "p_help")
    certainty = np.maximum(p_help, 1 - p_help).clip(max=1.0)
    return np.where(edges["reason"] == ALONE, _SURE, certainty) if "reason" in edges else certainty


def _numbers(edges: pd.DataFrame, column: str) -> Floats:
    values = pd.to_numeric(edges[column], errors="coerce").to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        actor, partner = edges["actor"].iloc[row], edges["partner"].iloc[row]
        raise InputError(f'the tie from "{actor}" to "{partner}": {column} is not a number.')
    return values


def shown_thetas(source: Any) -> pd.Series:
    """By name: NaN where nothing is known, and 0 for an estimate that is not surely above it."""
    agents = getattr(source, "agents", None)
    if agents is None:
        return pd.Series([], pd.Index([], object), float)
    column = agents.get("theta_mean", agents.get("theta"))
    values = np.nan if column is None else column.to_numpy(float)
    if hasattr(source, "estimates"):
        minding = playing_to_an_audience(source.estimates)
        shown = minding["actor"][have_mixed(source, minding)]
        values = values * pd.Index(agents["agent"], object).isin(shown.tolist())
    return pd.Series(values, pd.Index(agents["agent"].astype(str), object), float)
