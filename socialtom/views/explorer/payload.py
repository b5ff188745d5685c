"""The data behind the explorer. rho is in thousandths of the scale, and chances in thousandths."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.inference.result import Inference
from socialtom.inference.retrace import Retraced, retrace, witness_views
from socialtom.studies.network import Network
from socialtom.views.explorer import limits
from socialtom.views.explorer.encounters import Encounters
from socialtom.views.network import ring_widths, strongest
from socialtom.views.timeline import even_steps, time_span

SNAPSHOTS = 20
TELLING = 3  # encounters of a tie
_MOST_POINTS = 200  # of one course
# An observer that is slow to retrace reads the log afresh a few times, if the log is short.
_REREADINGS, _MAX_REREAD = 4, 1_000_000
_PAIR = ["actor", "partner"]
_RHO_COLUMNS = {"rho": "mean", "rho_mean": "mean", "rho_low": "low", "rho_high": "high"}


class Payload:
    """Gathers every view of the agents of `network`, and notes what is `left_out`."""

    def __init__(
        self, inferences: Mapping[str, Inference], truth: Any, network: Network, scale: float
    ) -> None:
        self._inferences, self._truth = inferences, truth
        self._changes = truth is not None and truth.changes
        self._main = next(iter(inferences.values()))
        self._names, self._scale = network.names, scale
        self.left_out: list[str] = []
        ties = self._main.edges[_PAIR]
        ties = ties.iloc[np.sort(strongest(network, limits.MAX_TIES))]
        if len(ties) < len(network.rho):
            self.left_out.append(
                f"Only the {len(ties):,} strongest and surest ties can be explored. "
                "edges.csv has them all, and so do the figures here."
            )
        elif truth is not None:
            ties = pd.concat([ties, truth.edges[_PAIR]]).drop_duplicates()
        self._ties = pd.MultiIndex.from_frame(ties.head(limits.MAX_TIES))
        self._span = time_span(self._main.log)
        self._number = {name: k for k, name in enumerate(network.names)}
        self._encounters = Encounters(self._main.log, self._number)

    def gather(self, first: list[str]) -> dict[str, Any]:
        """If only some actors' ties can be carried in full, those of `first` are preferred."""
        actors, missing = limits.detailed_actors(self._main, first)
        self.left_out += missing
        layers = [self._observer(*named, actors) for named in self._inferences.items()]
        if self._truth is not None:
            layers.append(self._true_layer())
        ends = {role: self._ties.get_level_values(role) for role in _PAIR}
        return {
            **{role: self._names.get_indexer(names).tolist() for role, names in ends.items()},
            "partial": bool(missing),
            "layers": layers,
            "views": self._views(),
            "encounters": self._encounters.told,
            "maps": self._encounters.maps,
        }

    def _whole(self, rho: Any) -> list[int]:
        return thousandths(np.asarray(rho, float) / self._scale)

    def _tie(self, edges: pd.DataFrame) -> Ints:
        return self._ties.get_indexer(pd.MultiIndex.from_frame(edges[_PAIR]))

    def _table(self, edges: pd.DataFrame, *, intervals: bool = False) -> dict[str, list[int]]:
        """Ties by column. A true tie is certain."""
        tie = edges["tie"].to_numpy() if "tie" in edges else self._tie(edges)
        edges = edges[tie >= 0]
        table = {"tie": tie[tie >= 0].tolist()}
        for column, name in _RHO_COLUMNS.items():
            if column in edges and (intervals or name == "mean"):
                table[name] = self._whole(edges[column])
        table["help"] = thousandths(edges["p_help"] if "p_help" in edges else edges["rho"] > 0)
        return table | ({"n": edges["n"].tolist()} if "n" in edges else {})

    def _layer(self, name: str, source: Any, past: dict[int, pd.DataFrame]) -> dict[str, Any]:
        theta = Network.of(source).theta_of(self._names)
        told = np.isfinite(theta) & ring_widths(theta).any()
        return {
            "name": name,
            "now": self._table(source.edges, intervals=True),
            "steps": [*past, self._span[1]],
            "past": [self._table(edges) for edges in past.values()],
            "theta": [round(t, 2) if ok else None for t, ok in zip(theta, told, strict=True)],
            "rings": thousandths(ring_widths(theta)),
        }

    def _true_layer(self) -> dict[str, Any]:
        steps = even_steps(*self._span, SNAPSHOTS)[:-1] if self._changes else []
        past = {step: self._truth.at(step).edges for step in steps}
        return self._layer("truth", self._truth, past) | {"isTruth": True, "changes": self._changes}

    def _observer(self, name: str, inference: Inference, actors: list[str]) -> dict[str, Any]:
        edges, tie = inference.edges, self._tie(inference.edges)
        rows = np.flatnonzero(edges["actor"].isin(actors) & (tie >= 0))
        posteriors = zip(tie[rows].tolist(), thousandths(inference.posterior[rows]), strict=True)
        details: dict[int, Any] = {tie: {"posterior": chances} for tie, chances in posteriors}
        quick = inference is self._main or limits.cells(inference) <= limits.cells(self._main)
        past = {}
        if inference.replay and quick and actors:
            steps = even_steps(*self._span, SNAPSHOTS)[:-1]
            found = retrace(inference, actors, steps)
            snapshots = found.snapshots.assign(tie=tie[found.snapshots["edge"]])
            past = {step: snapshots[snapshots["step"] == step] for step in steps}
            self._add_courses(details, found, edges, tie)
        elif not quick and inference.replay and edges["n"].sum() * _REREADINGS <= _MAX_REREAD:
            steps = even_steps(*self._span, _REREADINGS)[:-1]
            past = {step: inference.until(step).edges for step in steps}
        if actors and not (inference.replay and quick):
            times = f"at {len(past) + 1} times only" if past else "for the whole log only"
            self.left_out.append(f"The {name} observer is shown {times}, and without courses.")
        layer = self._layer(name, inference, past) | {"changes": inference.history is not None}
        return layer | {"grid": inference.rho.tolist(), "details": details}

    def _add_courses(
        self, details: dict[int, Any], found: Retraced, edges: pd.DataFrame, tie: Ints
    ) -> None:
        met = found.encounters[tie[found.encounters["edge"]] >= 0]
        if met.empty:
            return
        moved = (met["rho_mean"] - met["before"]).abs()
        rank = moved.groupby(met["edge"]).rank(method="first", ascending=False)
        # A long course is thinned evenly, but for its start and its telling encounters.
        most = np.clip(limits.MAX_POINTS // met["edge"].nunique(), 2, _MOST_POINTS)
        place, count = met.groupby("edge").cumcount(), met.groupby("edge")["n"].transform("size")
        kept = (place % -(-count // most) == 0) | (place < 3) | (rank <= TELLING)
        # Later choices toward others can still move a tie, so it ends as `edges` has it.
        shown = met["edge"].unique()
        opening = found.prior[found.prior["edge"].isin(shown)].assign(n=0, step=self._span[0])
        closing = edges.iloc[shown].assign(edge=shown, step=self._span[1])
        points = pd.concat([opening, met[kept], closing]).sort_values("edge", kind="stable")
        columns = {key: self._whole(points[f"rho_{key}"]) for key in ("mean", "low", "high")}
        columns["n"] = points["n"].tolist()
        if self._changes:
            pairs = edges[_PAIR].iloc[points["edge"]].assign(step=points["step"].to_numpy())
            columns["truth"] = self._whole(_true_rho(self._truth, pairs))
        ends = np.searchsorted(points["edge"], shown, side="right").tolist()
        for at, first, last in zip(tie[shown].tolist(), [0, *ends], ends, strict=False):
            details[at] |= {key: values[first:last] for key, values in columns.items()}
            details[at]["telling"] = []

        top = met.assign(rank=rank)[rank <= TELLING].sort_values("rank", kind="stable")
        keys = list(zip(tie[top["edge"]].tolist(), top["n"].tolist(), strict=True))
        rows = top["start"].to_numpy(), top["stop"].to_numpy()
        told = self._encounters.add(found.decisions, keys, *rows)
        moves = zip(
            keys, told, self._whole(top["before"]), self._whole(top["rho_mean"]), strict=True
        )
        for (at, n), encounter, before, after in moves:
            telling = {"encounter": encounter, "n": n, "before": before, "after": after}
            details[at]["telling"].append(telling)

    def _views(self) -> dict[int, Any] | None:
        witnesses, missing = limits.viewed_witnesses(self._main)
        self.left_out += missing
        if not witnesses:
            return None
        seen = witness_views(self._main, witnesses)
        seen = seen.assign(tie=self._tie(seen))
        rows = seen.groupby("witness").indices
        return {self._number[w]: self._table(seen.iloc[rows.get(w, [])]) for w in witnesses}


def _true_rho(truth: Any, moments: pd.DataFrame) -> Floats:
    """For each `actor`, `partner` and `step`. A long history is read a part at a time."""
    order = np.argsort(moments["step"].to_numpy(), kind="stable")
    moments, rho = moments.iloc[order], np.zeros(len(moments))
    wanted = pc.field("actor").isin(moments["actor"].unique().tolist())
    for part in truth.past.tables():
        rows = part.filter(wanted).sort_by("step").to_pandas().astype(moments.dtypes)
        held = pd.merge_asof(moments, rows, on="step", by=_PAIR)["rho"].to_numpy()
        rho[order] = np.where(np.isnan(held), rho[order], held)
    return rho


def thousandths(values: Any) -> Any:
    return np.rint(1000 * np.asarray(values, float)).astype(np.int64).tolist()
