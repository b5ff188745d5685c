"""For all pairs at once, what `Inference.course`, `until` and `seen_by` give one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.blocks import held
from socialtom.inference.decisions import Decisions, listed_in, numbers_of
from socialtom.inference.findings import describe_rho
from socialtom.inference.result import Inference
from socialtom.lists import Lists, starts
from socialtom.logs.log import CHUNK_ROWS

_INTERVAL = ["rho_mean", "rho_low", "rho_high"]
_SNAPSHOT = [*_INTERVAL, "p_help"]
_CELLS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Retraced:
    """How posteriors grew, under the prior of the whole log. `edge` is a row of `Inference.edges`.

    `encounters` has a row for each, by edge and then in order: its rows `start:stop` of
    `decisions`, the pair's `n` choices so far, its mean `before`, and its mean and interval after.
    """

    decisions: pa.Table
    prior: pd.DataFrame  # edge, rho_mean, rho_low, rho_high
    encounters: pd.DataFrame  # edge, step, start, stop, n, before, rho_mean, rho_low, rho_high
    snapshots: pd.DataFrame  # step, edge, n, rho_mean, rho_low, rho_high, p_help, verdict, reason


def retrace(inference: Inference, actors: Sequence[str], steps: Sequence[int]) -> Retraced:
    """Follow every pair of some `actors` through the log once, with snapshots at `steps`."""
    log, replay, rho = inference.log, inference.replay, inference.rho
    if replay is None:
        raise InputError(f"The {inference.observer} observer keeps no course.")
    table = log.by_any(actors).table()
    decisions = Decisions.of(table, log.agents, log.episodes, replay.grids)
    pair, n_pairs, actor = decisions.pair, len(decisions.pairs), decisions.owner[decisions.pair]

    # A snapshot of a pair is due in the round that ends its actor's decisions up to that step.
    counts = [np.bincount(pair[decisions.step <= step], minlength=n_pairs) for step in steps]
    n = np.array(counts, np.int64).reshape(len(steps), n_pairs)
    due = np.add.reduceat(n, decisions.first_pair, axis=1)[:, decisions.owner].ravel()
    round_of = np.arange(len(pair)) - starts(np.bincount(actor))[actor] + 1
    pairs = np.concatenate([pair, pair, np.arange(n_pairs), np.arange(len(due)) % n_pairs])
    rounds = np.concatenate([round_of - 1, round_of, np.zeros(n_pairs, np.int64), due])
    described = _after(replay.trace(decisions), pairs, rounds, rho)
    before, after, prior, seen = np.split(described, np.cumsum([len(pair), len(pair), n_pairs]))
    before, after, prior = before[:, 0], after[:, : len(_INTERVAL)], prior[:, : len(_INTERVAL)]

    named = pd.MultiIndex.from_arrays(np.array(log.agents, object)[decisions.pairs.T])
    edge = pd.MultiIndex.from_frame(inference.edges[["actor", "partner"]]).get_indexer(named)
    order = np.argsort(edge[pair], kind="stable")
    table = table.take(decisions.position[order])
    snapshots = pd.DataFrame(
        {"step": np.repeat(steps, n_pairs), "edge": np.tile(edge, len(steps)), "n": n.ravel()}
    ).join(pd.DataFrame(seen, columns=_SNAPSHOT))
    snapshots = snapshots[snapshots["n"] > 0]
    n, low, high = (snapshots[key].to_numpy() for key in ("n", "rho_low", "rho_high"))
    course = None if inference.history is None else after[:, 0]
    verdicts = replay.indifference(decisions).verdicts(
        snapshots.index % n_pairs, n, low, high, course
    )
    return Retraced(
        table,
        pd.DataFrame(prior, columns=_INTERVAL).assign(edge=edge),
        _by_encounter(table, edge[pair[order]], before[order], after[order]),
        snapshots.assign(**verdicts),
    )


def _after(trace: Iterator[Any], pairs: Ints, rounds: Ints, rho: Floats) -> Floats:
    """The columns of `_SNAPSHOT` for each of `pairs`, after that many `rounds`."""
    n_pairs = pairs.max() + 1
    distinct, place = np.unique(rounds * n_pairs + pairs, return_inverse=True)
    (rounds, pairs), found = np.divmod(distinct, n_pairs), np.empty((len(distinct), len(_SNAPSHOT)))
    bounds, waiting, done = starts(np.bincount(rounds)).tolist(), [], 0
    for (first, stop), posteriors in zip(pairwise(bounds), trace, strict=True):
        waiting.append(posteriors[pairs[first:stop]])
        if (stop - done) * len(rho) >= _CELLS_AT_ONCE or stop == len(pairs):
            described = describe_rho(np.concatenate(waiting), rho)
            found[done:stop] = np.column_stack([described[name] for name in _SNAPSHOT])
            waiting, done = [], stop
    return found[place]


def _by_encounter(table: pa.Table, edge: Ints, before: Floats, after: Floats) -> pd.DataFrame:
    event = table["event"].combine_chunks().dictionary_encode().indices.to_numpy()
    start = np.flatnonzero(np.r_[True, (np.diff(edge) != 0) | (np.diff(event) != 0)])
    stop = np.r_[start[1:], len(edge)]
    n = stop - np.searchsorted(edge, edge[start])
    known = {"edge": edge[start], "step": table["step"].to_numpy()[start]}
    known |= {"start": start, "stop": stop, "n": n, "before": before[start]}
    return pd.DataFrame(known | dict(zip(_INTERVAL, after[stop - 1].T, strict=True)))


def informed(chunk: pa.Table, agents: pa.Array) -> Lists:
    """Who saw each row of a log, or was told of it."""
    return listed_in(agents, chunk["witnesses"].combine_chunks(), chunk["hearers"].combine_chunks())


def witness_views(inference: Inference, witnesses: Sequence[str]) -> pd.DataFrame:
    """The `edges` of `inference.seen_by(witness)` for many, with a first column `witness`.

    Each actor is read once per witness, as if it were that many actors, so this is only for
    observers to whom actors are independent. A learned prior is learned once, from all the views.
    """
    names, log = np.array(inference.log.agents, object), inference.log.seen_by_any(witnesses)
    agents, wanted = pa.array(names, pa.string()), pd.Index(names).isin(witnesses)

    def sightings(chunk: pa.Table) -> tuple[Ints, Ints]:
        people = informed(chunk, agents)
        keep = wanted[people.who]
        rows = np.repeat(np.arange(len(chunk)), people.lengths)[keep]
        return rows, people.who[keep] * len(names) + numbers_of(chunk["actor"].take(rows), agents)

    def copies() -> Iterator[pa.Table]:
        for chunk in log.chunks():
            (rows, alias), column = sightings(chunk), chunk.schema.get_field_index("actor")
            for part in np.array_split(np.arange(len(rows)), len(rows) // CHUNK_ROWS + 1):
                aliases = pa.array(alias[part]).cast(pa.string())
                yield chunk.take(rows[part]).set_column(column, "actor", aliases)

    edges = inference.again(held(replace(log, read=copies))).edges
    witness, actor = np.divmod(edges["actor"].to_numpy(object).astype(np.int64), len(names))
    return edges.assign(witness=names[witness], actor=names[actor])[["witness", *edges]]
