"""What any observer concludes from a log."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.inference.blocks import Map
from socialtom.inference.decisions import Decisions
from socialtom.inference.summaries import describe_rho, findings, turns
from socialtom.logs.log import Log

if TYPE_CHECKING:
    import networkx as nx


class Observer(Protocol):
    """Reads a log, and never the truth."""

    def observe(self, log: Log, map: Map = map) -> Inference:
        """`map` spreads the work; the result does not depend on it."""


@dataclass(frozen=True)
class Replay:
    """How an observer reads a log again, one decision at a time.

    `trace` yields every pair's posterior at the start and after each of `Decisions.rounds()`.
    """

    trace: Callable[[Decisions], Iterator[Floats]]
    grids: Sequence[Floats] = ()  # of rho, on which episodes must be planned


@dataclass(frozen=True, eq=False)
class Course:
    """One pair's posterior as the log unfolds. Row 0 is the prior.

    A row follows each decision of the actor. Those toward other partners count too, since they
    reveal its theta and beta; `table["toward"]` names the partner of each.
    """

    actor: str
    partner: str
    rho: Floats = field(repr=False)
    posterior: Floats = field(repr=False)  # (n_decisions + 1, n_rho)
    decisions: pa.Table = field(repr=False)  # the actor's rows of the log

    @cached_property
    def table(self) -> pd.DataFrame:
        """`step`, `event`, `toward`, and the columns of `edges` that describe rho."""
        steps = self.decisions["step"].to_numpy()
        known = {
            "step": np.append(steps[0] - 1, steps),
            "event": ["", *self.decisions["event"].to_pylist()],
            "toward": ["", *self.decisions["partner"].to_pylist()],
        }
        return pd.DataFrame(known | describe_rho(self.posterior, self.rho))

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


@dataclass(frozen=True, eq=False, repr=False)
class Inference:
    """The network of inferred rho. Row k of `posterior` belongs to row k of `edges`."""

    observer: str
    log: Log
    rho: Floats  # (n_rho,) the grid
    posterior: Floats  # (n_edges, n_rho) probabilities
    edges: pd.DataFrame  # actor, partner, n, rho_mean, rho_sd, rho_low, rho_high, p_help
    agents: pd.DataFrame  # agent, theta_mean, theta_sd, ...: one row for each actor
    warnings: tuple[str, ...]
    settings: Mapping[str, Any]  # all that it takes to repeat this, as plain JSON values
    again: Callable[[Log], Inference]  # the same observer, on another log
    replay: Replay | None = None
    history: pd.DataFrame | None = None  # `step` and the columns of `edges`, if rho may change

    def __repr__(self) -> str:
        return f"<Inference: the {self.observer} observer on {len(self.edges):,} pairs>"

    def summary(self) -> str:
        """A few sentences on what was found."""
        found = findings(self.observer, self.edges, self.agents, self.settings)
        return found if self.history is None else f"{found}\n{turns(self.history, self.settings)}"

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>{self.edges.round(3)._repr_html_()}"

    def pair(self, actor: str, partner: str) -> pd.Series:
        """The probability of each value of the actor's rho toward the partner."""
        probability = self.posterior[self._row(actor, partner)]
        return pd.Series(probability, pd.Index(self.rho.round(12), name="rho"), name="probability")

    def course(self, actor: str, partner: str) -> Course:
        """That posterior after each of the actor's decisions, under the prior of the whole log."""
        return self.courses([(actor, partner)])[0]

    def courses(self, pairs: Iterable[tuple[str, str]]) -> list[Course]:
        """The `course` of many pairs, in one pass over the log."""
        if self.replay is None:
            raise InputError(f"The {self.observer} observer keeps no course. Use until(step).")
        pairs, agents = list(pairs), self.log.agents
        for pair in pairs:
            self._row(*pair)
        if not pairs:
            return []
        table = self.log.by_any({actor for actor, _ in pairs}).table()
        decisions = Decisions.of(table, agents, self.log.episodes, self.replay.grids)
        row_of = {(agents[i], agents[j]): k for k, (i, j) in enumerate(decisions.pairs.tolist())}
        wanted = np.array([row_of[pair] for pair in pairs])
        rounds = np.array([now[wanted] for now in self.replay.trace(decisions)])
        counts = np.bincount(decisions.owner[decisions.pair])
        table, ends = table.take(decisions.position), counts.cumsum()
        return [
            Course(
                *pair, self.rho, rounds[: counts[a] + 1, k], table[ends[a] - counts[a] : ends[a]]
            )
            for k, (pair, a) in enumerate(zip(pairs, decisions.owner[wanted], strict=True))
        ]

    def until(self, step: int) -> Inference:
        """What this observer would have concluded at the end of `step`."""
        return self.again(self.log.until(step))

    def seen_by(self, agent: str) -> Inference:
        """What it would conclude from only the choices that `agent` witnessed or was told of."""
        return self.again(self.log.seen_by(agent))

    def graph(self) -> nx.DiGraph:
        """The network, with the columns of `edges` and `agents` as attributes."""
        import networkx as nx

        graph = nx.DiGraph(observer=self.observer)
        graph.add_nodes_from((row.pop("agent"), row) for row in self.agents.to_dict("records"))
        graph.add_edges_from(
            (row.pop("actor"), row.pop("partner"), row) for row in self.edges.to_dict("records")
        )
        return graph

    @cached_property
    def _rows(self) -> dict[tuple[str, str], int]:
        pairs = zip(self.edges["actor"], self.edges["partner"], strict=True)
        return {pair: row for row, pair in enumerate(pairs)}

    def _row(self, actor: str, partner: str) -> int:
        if (actor, partner) not in self._rows:
            self.log.check_agent(actor)
            self.log.check_agent(partner)
            raise InputError(f'{self.log.name}: "{actor}" made no choice toward "{partner}".')
        return self._rows[actor, partner]
