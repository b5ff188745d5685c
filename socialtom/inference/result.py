"""What any observer concludes from a log."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.inference import summaries
from socialtom.inference.arviz_data import arviz_data
from socialtom.inference.blocks import Map
from socialtom.inference.decisions import Decisions
from socialtom.inference.findings import (
    ESTIMATE_COLUMNS,
    TieLikelihoods,
    describe_rho,
    have_mixed,
)
from socialtom.inference.fit import Fit
from socialtom.inference.mixing import DIAGNOSTIC_COLUMNS, Mixing
from socialtom.inference.model import MAX_EFFORT, Model
from socialtom.inference.relations_summary import of_relations
from socialtom.inference.verdicts import Indifference
from socialtom.logs.log import Log
from socialtom.theory.posterior import Posterior

if TYPE_CHECKING:
    import networkx as nx

#: Yields every pair's posterior at the start, and after each of `Decisions.rounds()`.
Trace = Callable[[Decisions], Iterator[Any]]


class Observer(Protocol):
    """Reads a log, and never the truth."""

    def observe(self, log: Log, map: Map = map) -> Inference:
        """`map` spreads the work; the result does not depend on it."""


@dataclass(frozen=True)
class Replay:
    """How an observer reads a log again, one decision at a time."""

    trace: Trace
    indifference: Callable[[Decisions], Indifference]  # for its verdicts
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
    """What an observer concludes from a log. It comes from `infer`.

    Attributes
    ----------
    edges : DataFrame
        A row for each pair that met: `n`, the posterior of rho, and the `verdict`.
    agents : DataFrame
        A row for each actor. Theta is missing for one whom nobody saw.
    estimates : DataFrame
        The mean, sd and central 90% interval of every parameter, for whoever has one.
    rho, posterior : ndarray
        An even grid, and a row of probabilities on it for each row of `edges`.
    limits, warnings : tuple of str
        What this log could not show, and reasons not to trust the result as it stands.
    settings : dict
        All that it takes to repeat it, as plain JSON values.
    history, effects, conditions, comparison, fit, relations : DataFrame or None
        Rho over time, the effects of conditions, everyone's estimates in each, the models that
        competed, predicted against observed conduct, and the social relations model.
    types, memberships : DataFrame or None
        Each type's share and parameters, and each actor's probability of being of it.
    agent_effects : DataFrame or None
        With `relations`, each agent's effect as an actor and as a partner.

    Example
    -------
    >>> import socialtom as st
    >>> found = st.infer(st.Log.example(), beta=1)
    >>> found.edges["verdict"].tolist()
    ['unknown', 'unknown']
    """

    observer: str
    log: Log
    rho: Floats
    posterior: Floats
    edges: pd.DataFrame
    agents: pd.DataFrame
    warnings: tuple[str, ...]
    settings: Mapping[str, Any]
    again: Callable[[Log], Inference]  # the same observer, on another log
    replay: Replay | None = None
    _: KW_ONLY
    estimates: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=ESTIMATE_COLUMNS))
    limits: tuple[str, ...] = ()
    misfit: tuple[str, ...] = ()  # why no model fits; the summary starts with it
    notes: tuple[str, ...] = ()  # on how the log was read, and the model chosen
    history: pd.DataFrame | None = None
    effects: pd.DataFrame | None = None
    conditions: pd.DataFrame | None = None
    types: pd.DataFrame | None = None
    memberships: pd.DataFrame | None = None
    comparison: pd.DataFrame | None = None
    fit: pd.DataFrame | None = None
    relations: pd.DataFrame | None = None
    agent_effects: pd.DataFrame | None = None
    posterior_of: Callable[[str, str], Posterior] | None = None
    likelihoods: Callable[[], TieLikelihoods] | None = None  # reads the log again
    mixing: Mixing | None = None  # of every quantity that the observer reports, if it sampled
    relations_mixing: Mixing | None = None  # of those in `relations` and `agent_effects`
    fitted: Fit | None = None
    model: Model | None = None  # as it was settled; None for an observer that was set up already
    unfitted: str = ""  # why a fit that was read from a folder has no `fitted`

    def __repr__(self) -> str:
        return f"<Inference: the {self.observer} observer on {len(self.edges):,} pairs>"

    @property
    def n_choices(self) -> int:
        """How many it read. One that pays several partners counts in each of its ties' `n`."""
        return (
            sum(map(len, self.log.chunks()))
            if self.log.pays_several
            else int(self.edges["n"].sum())
        )

    @property
    def mixings(self) -> list[Mixing]:
        """Those of the observer and of the social relations model, where there are any."""
        return [each for each in (self.mixing, self.relations_mixing) if each is not None]

    @property
    def unconverged_relations(self) -> list[str]:
        """Any warning of that model's chains. No option lengthens them, so it advises none."""
        return self.relations_mixing.warnings(MAX_EFFORT) if self.relations_mixing else []

    @property
    def diagnostics(self) -> pd.DataFrame:
        """R-hat, bulk and tail ESS, and Monte Carlo error, of each quantity that was sampled."""
        parts = [each.diagnostics for each in self.mixings]
        return pd.concat(parts or [pd.DataFrame(columns=DIAGNOSTIC_COLUMNS)], ignore_index=True)

    @property
    def draws(self) -> pd.DataFrame:
        """`chain`, `draw`, and a column for each of those quantities."""
        if not self.mixings:
            return pd.DataFrame(columns=["chain", "draw"])
        return Mixing.joined(self.mixings).draw_table()

    def to_arviz(self, log_likelihood: bool = True) -> Any:
        """The `draws` as ArviZ holds them and, unless minds change, each choice's log likelihood.

        It needs the extra `.[arviz]`. The quantity rho[ana,bo] is the variable rho at "ana,bo".
        """
        if self.mixing is None:
            raise InputError(
                "The minds were not sampled, so have no chains. joint(actor, partner).to_arviz() "
                "draws from one pair's grid, and review() has leave-one-out."
            )
        explains_choices = log_likelihood and self.history is None
        return arviz_data(self.mixing, self.fitted if explains_choices else None)

    def summary(self) -> str:
        """A few sentences on what was found, and on what could not be."""
        read = self.n_choices, len(self.agents)
        failed = self.mixing.warnings(self.settings["effort"]) if self.mixing else []
        failed += self.unconverged_relations
        lines = [*failed, *self.misfit, *summaries.of_ties(self.observer, self.edges, *read)]
        has_mixed = self.mixing.has_mixed if self.mixing else lambda names: names
        lines += summaries.of_answers(self.settings, has_mixed)
        mixed = have_mixed(self, self.estimates)
        lines += summaries.of_parameters(self.estimates, self.settings, mixed)
        if self.types is not None and self.memberships is not None:
            lines += summaries.of_types(self.types, self.memberships)
        if self.effects is not None:
            lines += summaries.of_effects(self.effects, self.settings)
        if self.relations is not None:
            lines.append(of_relations(self.relations))
        if self.history is not None:
            lines += summaries.of_changes(self.history, self.settings)
        return "\n".join([*lines, *self.limits, *self.notes])

    def joint(self, actor: str, partner: str | None = None) -> Posterior:
        """The joint posterior of one pair's parameters, its actor's and the population's.

        Parameters
        ----------
        actor, partner
            Names. `partner` may be left out for an actor who has only one.

        Returns
        -------
        Posterior
            It has `marginal`, `summary`, `plot_joint` and `to_arviz`. The cues keep only rho.

        Example
        -------
        >>> import socialtom as st
        >>> list(st.infer(st.Log.example(), beta=1).joint("ana").summary().index)
        ['theta', 'rho']
        """
        if partner is None:
            self.log.check_agent(actor)
            partners = self.edges.loc[self.edges["actor"] == actor, "partner"]
            if len(partners) != 1:
                raise InputError(f'"{actor}" chose for {len(partners)} partners, so name one.')
            partner = partners.item()
        mass = self.posterior[self._row(actor, partner)]
        if self.posterior_of is not None:
            return self.posterior_of(actor, partner)
        values, log_prob = {"rho": self.rho[mass > 0]}, np.log(mass[mass > 0])
        return Posterior(values, log_prob, "grid", continuous=frozenset(values))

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
        graph.add_nodes_from((row.pop("agent"), row) for row in _known(self.agents))
        graph.add_edges_from(
            (row.pop("actor"), row.pop("partner"), row) for row in _known(self.edges)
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


def _known(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows of a table, without their missing cells."""
    return [{k: v for k, v in row.items() if v == v} for row in table.to_dict("records")]
