"""The data behind the explorer, as whole numbers.

rho has one digit more than the page shows, and chances are in thousandths. Both are cut toward 0,
since a number that is rounded here and again on the page can end a digit off.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.inference.axes import Cells
from socialtom.inference.decisions import kindness_in
from socialtom.inference.findings import have_mixed
from socialtom.inference.result import Inference
from socialtom.inference.retrace import Retraced, retrace, witness_views
from socialtom.logs.log import Log
from socialtom.studies.networks.network import (
    SLIGHT,
    certainties,
    shown_thetas,
    verdict_codes,
)
from socialtom.threads import meanwhile
from socialtom.views.estimates import UNMIXED
from socialtom.views.explorer import limits, reasons
from socialtom.views.explorer.encounters import Encounters
from socialtom.views.network import regard_scale, ring_widths, strongest
from socialtom.views.overview import Overview
from socialtom.views.timeline import even_steps, time_span

SNAPSHOTS = 20
TELLING = 3  # encounters of a tie
_MOST_POINTS = 200  # of one course
_MOST_BARS = 48  # of one posterior
_TAIL = 0.001  # of a posterior, left out at each end
# An observer that is slow to retrace reads the log afresh a few times, if the log is short.
_REREADINGS, _MAX_REREAD = 4, 1_000_000
_PAIR = ["actor", "partner"]
_RHO_COLUMNS = {"rho": "mean", "rho_mean": "mean", "rho_low": "low", "rho_high": "high"}


class Payload:
    """Gathers every view of an overview's agents, and notes what is `left_out`."""

    def __init__(self, overview: Overview, log: Log) -> None:
        """`log` is that of the reported inference, as it is quickest to read."""
        network, truth = overview.network, overview.truth
        self._inferences = {
            name: replace(each, log=log) if each.log is overview.main.log else each
            for name, each in overview.inferences.items()
        }
        self._main = self._inferences[overview.observer]
        self._overview, self._names = overview, network.names
        self._truth: Any = truth
        self._changes = truth is not None and truth.changes
        self._scale = regard_scale(network)
        self._digits = max(2, 2 - int(np.floor(np.log10(2 * self._scale))))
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
        self._span = time_span(log)
        self._viewers, missing = limits.viewed_witnesses(self._main)
        self.left_out += missing
        self._encounters = Encounters(log, network.names, self._viewers, self._main.settings)

    def gather(self, first: list[str]) -> dict[str, Any]:
        """If only some actors' ties can be carried in full, those of `first` are preferred."""
        actors, missing = limits.detailed_actors(self._main, first)
        self.left_out += missing
        views = partial(witness_views, self._main, self._viewers)
        seen = meanwhile(views, wait=self._overview.needs_planner) if self._viewers else None
        layers = [self._observer(*named, actors) for named in self._inferences.items()]
        if self._truth is not None:
            layers.append(self._true_layer())
        ends = {role: self._ties.get_level_values(role) for role in _PAIR}
        return {
            **{role: self._names.get_indexer(names).tolist() for role, names in ends.items()},
            "partial": bool(missing),
            "digits": self._digits,
            "scale": self._whole([self._scale])[0],
            "slight": max(self._whole([SLIGHT])[0], 1),
            "reasons": reasons.SENTENCES,
            "unmixed": reasons.OF_UNMIXED,
            "layers": layers,
            "views": self._views(seen.result()) if seen else None,
            "encounters": self._encounters.told,
            "maps": self._encounters.maps,
        }

    def _whole(self, rho: Any) -> list[int]:
        return _cut(rho, self._digits + 1)

    def _tie(self, edges: pd.DataFrame) -> Ints:
        return self._ties.get_indexer(pd.MultiIndex.from_frame(edges[_PAIR]))

    def _table(self, edges: pd.DataFrame, *, intervals: bool) -> dict[str, list[int]]:
        """Ties by column. A true tie is certain."""
        tie = edges["tie"].to_numpy() if "tie" in edges else self._tie(edges)
        edges = edges[tie >= 0]
        table = {"tie": tie[tie >= 0].tolist(), "verdict": verdict_codes(edges).tolist()}
        for column, name in _RHO_COLUMNS.items():
            if column in edges and (intervals or name == "mean"):
                table[name] = self._whole(edges[column])
        table["certainty"] = thousandths(certainties(edges))
        if "rho_low" in edges:
            table["reason"] = reasons.codes(edges).tolist()
        return table | ({"n": edges["n"].tolist()} if "n" in edges else {})

    def _layer(
        self, name: str, source: Any, tie: Ints, past: dict[int, pd.DataFrame]
    ) -> dict[str, Any]:
        thetas, is_list = theta_texts(source), not self._overview.has_network
        return {
            "name": name,
            "now": self._table(reasons.with_unmixed(source).assign(tie=tie), intervals=True),
            "steps": [*past, self._span[1]],
            "past": [self._table(edges, intervals=is_list) for edges in past.values()],
            "theta": [thetas.get(agent) for agent in self._names.tolist()],
            "rings": thousandths(ring_widths(shown_thetas(source).reindex(self._names).to_numpy())),
        }

    def _earlier(self, count: int) -> list[int]:
        """The steps before the last that cut the log into `count` parts, if it has steps."""
        return even_steps(*self._span, count)[:-1] if self._main.log.timed else []

    def _true_layer(self) -> dict[str, Any]:
        steps = self._earlier(SNAPSHOTS) if self._changes else []
        past = {step: self._truth.at(step).edges for step in steps}
        layer = self._layer("truth", self._truth, self._tie(self._truth.edges), past)
        return layer | {"isTruth": True, "changes": self._changes}

    def _observer(self, name: str, inference: Inference, actors: list[str]) -> dict[str, Any]:
        edges, tie = inference.edges, self._tie(inference.edges)
        rows = np.flatnonzero(edges["actor"].isin(actors) & (tie >= 0))
        posteriors = zip(tie[rows].tolist(), _bars(inference.posterior[rows]), strict=True)
        details: dict[int, Any] = {tie: {"posterior": bars} for tie, bars in posteriors}
        quick = inference is self._main or limits.cells(inference) <= limits.cells(self._main)
        past = {}
        if inference.replay and quick and actors:
            steps = self._earlier(SNAPSHOTS)
            found = retrace(inference, actors, steps)
            snapshots = found.snapshots.assign(tie=tie[found.snapshots["edge"]])
            past = {step: snapshots[snapshots["step"] == step] for step in steps}
            self._add_courses(details, found, edges, tie)
        elif not quick and inference.replay and edges["n"].sum() * _REREADINGS <= _MAX_REREAD:
            steps = self._earlier(_REREADINGS)
            past = {step: inference.until(step).edges for step in steps}
        if actors and not inference.replay and not inference.log.episodes:
            self._add_examples(details, actors)
        if actors and not (inference.replay and quick):
            times = f"at {len(past) + 1} times" if past else "from the whole log"
            self.left_out.append(
                f"The {name} observer's estimates are {times}, not choice by choice."
            )
        layer = self._layer(name, inference, tie, past) | {"changes": inference.history is not None}
        layer |= {"warnings": warnings_of(inference), "limits": inference.limits}
        return layer | {"edges": Cells.around(inference.rho).edges.tolist(), "details": details}

    def _add_examples(self, details: dict[int, Any], actors: list[str]) -> None:
        """With no course to rank them by: each tie's kindest, median and least kind choice."""
        table = self._main.log.by_any(actors).by_partner().table()
        made = table.select(_PAIR).to_pandas().assign(kindness=kindness_in(table)).dropna()
        made = made.sort_values("kindness", ascending=False, kind="stable")
        made = made.assign(tie=self._tie(made))
        made = made[made["tie"].isin(details)]
        place, count = made.groupby("tie").cumcount(), made.groupby("tie")["tie"].transform("size")
        made = made[(place == 0) | (place == count // 2) | (place == count - 1)]
        rows = made.index.to_numpy()
        told = self._encounters.add(table, [(-1, row) for row in rows.tolist()], rows, rows + 1)
        for tie, encounter in zip(made["tie"].tolist(), told, strict=True):
            details[tie].setdefault("examples", []).append({"encounter": encounter})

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

    def _views(self, seen: pd.DataFrame) -> dict[int, Any]:
        seen = seen.assign(tie=self._tie(seen), witness=self._names.get_indexer(seen["witness"]))
        seen = seen[seen["tie"] >= 0].sort_values("witness", kind="stable")
        table, viewers = self._table(seen, intervals=True), self._names.get_indexer(self._viewers)
        first, last = (np.searchsorted(seen["witness"], viewers, s) for s in ("left", "right"))
        return {
            viewer: {key: column[start:stop] for key, column in table.items()}
            for viewer, start, stop in zip(viewers.tolist(), first, last, strict=True)
        }


def warnings_of(inference: Inference) -> list[str]:
    return list(dict.fromkeys([*inference.misfit, *inference.warnings]))


def theta_texts(source: Any) -> dict[str, str]:
    """By name, for those of whom something is known: nobody, if all have one value for certain."""
    agents = source.agents
    column = "theta_mean" if "theta_mean" in agents else "theta"
    if column not in agents:
        return {}
    known = agents[agents[column].notna()]
    if column == "theta":
        texts = known.set_index("agent")[column].map("{:.2f}".format)
        return texts.to_dict() if known[column].any() else {}
    if known[column].nunique() <= 1 and not known["theta_sd"].any():
        return {}
    rows = zip(*(known[key].tolist() for key in ("agent", column, "theta_sd")), strict=True)
    mixed = have_mixed(source, known.assign(parameter="theta", actor=known["agent"], partner=""))
    texts = {agent: f"{mean:.2f} (sd {sd:.2f})" for agent, mean, sd in rows}
    return texts | dict.fromkeys(known["agent"][~mixed], UNMIXED)


def _bars(posterior: Floats) -> list[dict[str, Any]]:
    """Each row from its `first` likely cell, `stride` cells to a bar, in ten-thousandths."""
    below = np.c_[np.zeros(len(posterior)), posterior.cumsum(axis=1)]
    first, stop = (below[:, 1:] <= _TAIL).sum(axis=1), (below[:, :-1] < 1 - _TAIL).sum(axis=1)
    stride = -(-(stop - first) // _MOST_BARS)
    ends = (first[:, None] + stride[:, None] * np.arange(_MOST_BARS + 1)).clip(max=len(below.T) - 1)
    chances = np.rint(1e4 * np.diff(np.take_along_axis(below, ends, axis=1))).astype(np.int64)
    rows = zip(first.tolist(), stride.tolist(), chances, -(-(stop - first) // stride), strict=True)
    return [{"first": f, "stride": s, "chances": row[:count].tolist()} for f, s, row, count in rows]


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


def thousandths(values: Any) -> list[int]:
    return _cut(values, 3)


def _cut(values: Any, digits: int) -> list[int]:
    """Without the decimal point, and without the digits past these."""
    return np.trunc((10**digits * np.asarray(values, float)).round(6)).astype(np.int64).tolist()
