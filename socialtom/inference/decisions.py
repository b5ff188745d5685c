"""The decisions of some actors, as the flat arrays that kernels read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.lists import Lists, runs, starts
from socialtom.logs.besides import CREDENCE, HABITS, HOPED, TOLD, game_moves
from socialtom.logs.log import PAYOFFS, SCHEMA, SEEN, UNREAD
from socialtom.logs.several import by_partner, partner_counts
from socialtom.theory.encounter import Encounter
from socialtom.theory.replay import Audiences
from socialtom.theory.rules import Reputation
from socialtom.theory.utility import with_lapses, with_slips
from socialtom.theory.values import ValueTables

NEARLY_ALL = 0.9  # of a log's actors have `one_price`, for the log to be read as having one
_FEW = 8
_DUST = 1e-6  # of a menu's largest payoff: some programs store only seven digits


def over_options(ufunc: np.ufunc, values: Floats, option_start: Ints) -> Floats:
    """`ufunc` of the options of each decision. `reduceat` is slow where they are few."""
    counts = np.diff(option_start)
    if not len(counts) or counts.min() < counts.max() or counts[0] > _FEW:
        return ufunc.reduceat(values, option_start[:-1])
    return reduce(ufunc, values.reshape(len(counts), -1).T)


def gap(payoffs: Floats, option_start: Ints) -> Floats:
    """The highest less the lowest payoff of each decision."""
    highest, lowest = (
        over_options(each, payoffs, option_start) for each in (np.maximum, np.minimum)
    )
    return highest - lowest


def stakes_of(own: Floats, other: Floats, option_start: Ints) -> Floats:
    """The wider of the two gaps of each decision."""
    return np.maximum(gap(own, option_start), gap(other, option_start))


def scaled(values: Floats, option_start: Ints) -> Floats:
    """From 0 for the lowest of each decision to 1 for the highest; 0.5 if all are alike."""
    counts = np.diff(option_start)
    low = over_options(np.minimum, values, option_start).repeat(counts)
    span = gap(values, option_start).repeat(counts)
    return np.divide(values - low, span, out=np.full(len(low), 0.5), where=span > 0)


def without_dust(payoffs: Floats, option_start: Ints) -> Floats:
    """With 0 for a payoff that is below 0 only by a rounding error."""
    size = over_options(np.maximum, np.abs(payoffs), option_start).repeat(np.diff(option_start))
    return np.where((payoffs < 0) & (payoffs > -_DUST * size), 0.0, payoffs)


def payoffs_in(table: pa.Table) -> tuple[Floats, Floats, Ints]:
    """Every option's payoffs to the actor and to its first partner, and where each row's begin."""
    own, other = (pc.list_flatten(table[name]).to_numpy() for name in PAYOFFS)
    return own, other, starts(pc.list_value_length(table[PAYOFFS[1]]).to_numpy())


def kindness_in(table: pa.Table) -> Floats:
    """Where each choice put the partner, from 0 to 1; NaN if no option made a difference."""
    _, other, first = payoffs_in(table)
    kindness = scaled(other, first)[first[:-1] + table["chosen"].to_numpy()]
    return np.where(gap(other, first) > 0, kindness, np.nan)


def seen_in(table: pa.Table) -> Bools:
    """Which rows of a log an unnamed audience saw."""
    if SEEN not in table.column_names:
        return np.zeros(len(table), bool)
    return pc.list_element(table[SEEN], 0).to_numpy().astype(bool)


def numbers_of(cells: pa.Array | pa.ChunkedArray, names: pa.Array) -> Ints:
    return pc.index_in(cells, names).to_numpy(zero_copy_only=False).astype(np.int64)


def listed_in(names: pa.Array, *columns: pa.ListArray) -> Lists:
    """For each row, everyone who is in any of `columns`, once."""
    row = np.concatenate([lists.value_parent_indices().to_numpy() for lists in columns])
    who = np.concatenate([numbers_of(lists.flatten(), names) for lists in columns])
    if len(who) > len(columns[0].flatten()):
        row, who = np.divmod(np.unique(row * len(names) + who), len(names))
    return Lists(starts(np.bincount(row, minlength=len(columns[0]))), who)


class Partners(NamedTuple):
    """Every partner of every decision, whether it has one or several."""

    decision: Ints  # (n_shares,) sorted
    pair: Ints
    other: Floats  # for each option of each


class Unread(NamedTuple):
    """What a log shows of each option, and its model does not read. Verdicts allow for it.

    It travels in columns of the log, so that any part of the log keeps it.
    """

    received: Floats  # how kind the partner's last choice toward the actor was, from 0 to 1, or NaN
    cost: Floats  # what other columns were found to take from the option's worth, as a payoff
    occasion: Floats  # the column that best tells when actors give or harm, or 0
    motives: Floats  # (n_motives, n_options) what an actor might value besides the payoffs
    habits: Floats  # (n_habits, n_options) 1 where a habit would favour the option

    @classmethod
    def of(cls, table: pa.Table, options: Ints) -> Unread | None:
        """For some of all the `options` in a table."""
        if not {UNREAD, HABITS} & set(table.column_names) or not len(table):
            return None
        rows = np.array([[np.nan], [0.0], [0.0]]).repeat(len(options), axis=1)
        if UNREAD in table.column_names:
            n_options = pc.sum(pc.list_value_length(table[PAYOFFS[0]])).as_py()
            rows = (
                pc.list_flatten(table[UNREAD]).to_numpy().reshape(n_options, -1)[options].T.copy()
            )
        habit = np.zeros(len(options), np.int64)
        if HABITS in table.column_names:
            habit = pc.list_flatten(table[HABITS]).to_numpy()[options]
        habits = habit == np.arange(1, habit.max(initial=0) + 1)[:, None]
        return cls(rows[0], rows[1], rows[2], rows[3:], habits.astype(float))

    def column(self, option_start: Ints) -> pa.Array:
        """The way back, for options in the order of a table. Habits have their own column."""
        rows = np.vstack([self.received, self.cost, self.occasion, self.motives])
        return pa.LargeListArray.from_arrays(len(rows) * option_start, rows.T.ravel())


class Shares(NamedTuple):
    """A *share* is a decision as it concerns one of its partners."""

    decisions: Decisions  # one for each share
    decision: Ints  # (n_shares,) which of the real decisions
    option: Ints  # for each option of each share, which of all the real options


@dataclass(frozen=True)
class Decisions:
    """Sorted by actor, and then in the order of the log. Agents are numbered by `Log.agents`."""

    n_agents: int
    position: Ints  # (n,) of each decision in the table that it came from
    pairs: Ints  # (n_pairs, 2) actor and partner, sorted
    pair: Ints  # (n,) the row of `pairs` of each decision's first partner
    step: Ints
    chosen: Ints
    option_start: Ints  # (n + 1,) into `own` and `other`
    own: Floats
    other: Floats  # to all its partners together
    expected: Lists  # who, to the actor, might be looking
    chance: Floats  # of each of those
    informed: Lists  # who saw it or was told
    seen: Bools  # by an unnamed audience too, which has seen nothing before
    counted: Bools  # false for a decision that is held out: witnesses know of it, but we do not
    planned_row: Ints  # (n,) see `ValueTables`
    planned: dict[bytes, Floats]  # by grid of rho
    partners: Partners
    slip: Floats  # the chance that a game's move was drawn evenly
    hoped: Floats  # (2, n_options) what a hope of 1 adds to the two payoffs
    news: tuple[Ints, Floats] | tuple[()]  # see `Audiences.told`
    unread: Unread | None = None

    @classmethod
    def of(
        cls,
        table: pa.Table,
        agents: Sequence[str],
        episodes: Mapping[str, Encounter],
        grids: Sequence[Floats] = (),
    ) -> Decisions:
        """The rows of a log. Moves in episodes are planned on each of the `grids` of rho."""
        names = pa.array(agents, pa.string())
        actor = numbers_of(table["actor"], names)
        position = np.argsort(actor, kind="stable")
        log = {name: table[name].combine_chunks() for name in SCHEMA.names[1:]}
        own, _, first = payoffs_in(table)
        options = runs(first, position)
        pairs, partners = _partners(table, names, actor, position)
        unsure, told = log["suspected"].is_valid(), log["hearers"]
        expected = informed = listed_in(names, log["witnesses"], told).take(position)
        if unsure.true_count or told.null_count < len(told):
            listed = pc.if_else(unsure, log["suspected"], log["witnesses"])
            expected = listed_in(names, listed).take(position)
        chance = np.ones(len(expected.who))
        if unsure.true_count:
            doubted = unsure.to_numpy(zero_copy_only=False)[position].repeat(expected.lengths)
            chance[doubted] = log["chances"].take(position).flatten().to_numpy()
        planned_row, planned = _plan(log["scene"], log["state"], episodes, grids)
        return cls(
            len(names),
            position,
            pairs,
            partners.pair[np.diff(partners.decision, prepend=-1) > 0],
            log["step"].to_numpy()[position].astype(np.int64),
            log["chosen"].to_numpy()[position].astype(np.int64),
            starts(np.diff(first)[position]),
            own[options],
            paid_to_all(table)[options],
            expected,
            chance,
            informed,
            seen_in(table)[position],
            np.ones(len(position), bool),
            planned_row[position],
            planned,
            partners,
            game_moves(table)[1][position],
            _hoped(table, first)[:, options],
            _news(table, names, position, informed),
            Unread.of(table, options),
        )

    @property
    def pays_several(self) -> bool:
        return len(self.partners.pair) > len(self)

    @cached_property
    def shares(self) -> Shares:
        """These decisions partner by partner. With one partner each, they are themselves."""
        if not self.pays_several:
            return Shares(replace(self), np.arange(len(self)), np.arange(len(self.own)))
        decision, pair, other = self.partners
        option = runs(self.option_start, decision)
        alike = ("position", "step", "chosen", "seen", "counted", "planned_row", "slip")
        each = replace(
            self,
            **{name: getattr(self, name)[decision] for name in alike},
            pair=pair,
            option_start=starts(self.n_options[decision]),
            own=self.own[option],
            other=other,
            hoped=self.hoped[:, option],
            news=(),
            expected=self.expected.take(decision),
            chance=self.chance[runs(self.expected.start, decision)],
            informed=self.informed.take(decision),
            partners=Partners(np.arange(len(pair)), pair, other),
            unread=self.unread and Unread(*(part[..., option] for part in self.unread)),
        )
        return Shares(each, decision, option)

    def __len__(self) -> int:
        return len(self.pair)

    @cached_property
    def first_pair(self) -> Ints:
        """`(n_actors,)` where each actor's pairs begin."""
        return np.flatnonzero(np.diff(self.pairs[:, 0], prepend=-1))

    @cached_property
    def owner(self) -> Ints:
        """`(n_pairs,)` the actor of each pair, counting only these actors."""
        return np.cumsum(np.diff(self.pairs[:, 0], prepend=-1) > 0) - 1

    @cached_property
    def by_pair(self) -> Ints:
        """`(n,)` the decisions, sorted by pair and then in their own order."""
        return np.argsort(self.pair, kind="stable")

    @property
    def order_met(self) -> Ints:
        """`(n_pairs,)` how many of its other partners each pair's actor had met before."""
        met = np.unique(self.partners.pair, return_index=True)[1]
        return met.argsort().argsort() - self.first_pair[self.owner]

    @property
    def n_options(self) -> Ints:
        return np.diff(self.option_start)

    @property
    def rests_on_hope(self) -> Bools:
        """`(n,)` where the selfish choice depends on what the actor first expected."""
        return np.logical_or.reduceat(self.hoped.any(axis=0), self.option_start[:-1])

    @property
    def taken(self) -> Ints:
        """`(n,)` the place of each chosen option among all the options."""
        return self.option_start[:-1] + self.chosen

    @property
    def actors(self) -> Ints:
        """`(n_actors,)` the number of each among all agents."""
        return self.pairs[self.first_pair, 0]

    @property
    def audience(self) -> Ints:
        """`(n,)` how many might be looking. An unnamed audience counts as one."""
        return self.expected.lengths + self.seen

    @property
    def ever_watched(self) -> Bools:
        """`(n_actors,)`"""
        return np.bincount(self.owner[self.pair], self.audience) > 0

    @cached_property
    def one_price(self) -> Bools:
        """`(n_actors,)` whether, within each of its pairs, the two payoffs trade at a single rate.

        Choices then show only `beta * (rho - rate)`, and cannot tell beta from rho.
        """
        first, pair = (
            self.option_start[:-1].repeat(self.n_options),
            self.pair.repeat(self.n_options),
        )
        own, other = self.own - self.own[first], self.other - self.other[first]
        own, other = (each / max(np.abs(each).max(), 1e-300) for each in (own, other))
        products = own * own, own * other, other * other
        mine, both, theirs = (np.bincount(pair, each) for each in products)
        apart = mine - both**2 / theirs.clip(min=1e-300) > 1e-3 * mine
        apart[self.pair[self.planned_row >= 0]] = True  # a move's values are not its payoffs
        return ~np.logical_or.reduceat(apart, self.first_pair)

    @cached_property
    def rooms(self) -> Ints:
        """`(n_agents,)` a number for each set of agents that ties connect."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        ties = coo_array((np.ones(len(self.pairs)), self.pairs.T), shape=(self.n_agents,) * 2)
        return connected_components(ties, directed=False)[1]

    def rounds(self) -> list[Ints]:
        """Every actor's first decision, then every actor's second, and so on."""
        actor = self.owner[self.pair]
        rank = np.arange(len(self)) - starts(np.bincount(actor))[actor]
        return np.split(np.argsort(rank, kind="stable"), np.cumsum(np.bincount(rank))[:-1])

    def values(self, rho: Floats) -> ValueTables:
        planned = self.planned[rho.tobytes()] if self.planned else np.empty((0, 0, 0))
        most = int(self.n_options.max())
        return ValueTables(
            rho, self.option_start, self.own, self.other, self.planned_row, planned, most
        )

    def values_given(
        self, supposed: Floats, beta: ArrayLike, lapse: float, rows: Ints | slice = slice(None)
    ) -> ValueTables:
        """The same for witnesses who suppose `supposed[option, point]` and that actors lapse.

        `beta` is each decision's, or one for all. The points are known only by their places. The
        options are those of some `rows`.
        """
        counts, places = self.n_options[rows], np.arange(float(supposed.shape[1]))
        table = np.full((len(counts), most := int(counts.max()), len(places)), -np.inf)
        table[np.arange(most) < counts[:, None]] = supposed
        even = with_slips(lapse, self.slip[rows, None, None])
        table = with_lapses(table, np.reshape(beta, (-1, 1, 1)), even)
        each = np.arange(len(counts))
        return ValueTables(places, starts(counts), self.own, self.other, each, table, most)

    def audiences(self, reputation: Reputation) -> Audiences:
        """Number the witnesses' beliefs: one per pair or, if they judge character, per actor."""
        subject = self.pair if reputation.judge == "pair" else self.owner[self.pair]
        if reputation.generation:
            era = np.unique(reputation.generation_at(self.step), return_inverse=True)[1]
            subject = np.unique(subject * len(self) + era, return_inverse=True)[1]
        subject = subject * self.n_agents
        groups = [self.expected] + [self.informed] * (self.informed is not self.expected)
        keys = np.concatenate([np.repeat(subject, one.lengths) + one.who for one in groups])
        numbered = pc.dictionary_encode(keys)
        belief = numbered.indices.to_numpy().astype(np.int64) + 1
        expected = belief[: len(self.expected.who)]
        informed = belief[len(belief) - len(self.informed.who) :]
        fresh = self.expected.start[:-1][self.seen]  # row 0 is the belief that is never updated
        return Audiences(
            self.step,
            self.chosen,
            starts(self.audience),
            np.insert(expected, fresh, 0),
            np.insert(self.chance, fresh, 1.0),
            self.informed.start,
            informed,
            len(numbered.dictionary) + 1,
            *self.news,
        )


def _hoped(table: pa.Table, option_start: Ints) -> Floats:
    if HOPED not in table.column_names:
        return np.broadcast_to(0.0, (2, option_start[-1]))
    hoped, rows = np.zeros((2, option_start[-1])), np.flatnonzero(table[HOPED].is_valid())
    hoped[:, runs(option_start, rows)] = pc.list_flatten(table[HOPED]).to_numpy().reshape(-1, 2).T
    return hoped


def _news(
    table: pa.Table, names: pa.Array, position: Ints, informed: Lists
) -> tuple[Ints, Floats] | tuple[()]:
    """Those who saw a choice know it, and those who heard of it have what they were told."""
    if TOLD not in table.column_names or table[TOLD].null_count == len(table):
        return ()
    rows = np.flatnonzero(table[TOLD].is_valid())
    hearers = table["hearers"].combine_chunks().take(rows)
    keys = rows[hearers.value_parent_indices()] * len(names) + numbers_of(hearers.flatten(), names)
    row = position[informed.row]
    place = pc.index_in(row * len(names) + informed.who, pa.array(keys)).fill_null(-1).to_numpy()
    told, credence = (np.r_[pc.list_flatten(table[name]), 1][place] for name in (TOLD, CREDENCE))
    return np.where(place < 0, table["chosen"].to_numpy()[row], told).astype(np.int64), credence


def _partners(
    table: pa.Table, names: pa.Array, actor: Ints, position: Ints
) -> tuple[Ints, Partners]:
    """The pairs of a table, and the partners of its rows in the order of their `position`."""
    counts, each = partner_counts(table), by_partner(table)
    share = runs(starts(counts), position)
    decision = np.arange(len(table)).repeat(counts[position])
    key = actor[position][decision] * len(names) + numbers_of(each["partner"], names)[share]
    keys, pair = np.unique(key, return_inverse=True)
    _, other, first = payoffs_in(each)
    paid = other[runs(first, share)]
    return np.column_stack(np.divmod(keys, len(names))), Partners(decision, pair, paid)


def paid_to_all(table: pa.Table) -> Floats:
    """What each option of each row pays its partners, in all."""
    paid = pc.list_flatten(by_partner(table)[PAYOFFS[1]]).to_numpy()
    counts = partner_counts(table)
    if not (counts > 1).any():
        return paid
    first = payoffs_in(table)[2]
    return np.bincount(runs(first, np.arange(len(table)).repeat(counts)), paid).astype(float)


def distinct_states(
    scene: pa.Array, state: pa.Array, episodes: Mapping[str, Encounter]
) -> tuple[Ints, dict[tuple[str, tuple[int, ...]], int]]:
    """Each decision's number among the distinct states of episodes, or -1; and those numbers."""
    row = np.full(len(scene), -1)
    moves = np.flatnonzero(scene.is_valid().to_numpy(zero_copy_only=False))
    known: dict[tuple[str, tuple[int, ...]], int] = {}
    met = zip(scene.take(moves).to_pylist(), state.take(moves).to_pylist(), strict=True)
    row[moves] = [known.setdefault((name, tuple(at)), len(known)) for name, at in met]
    for name in {name for name, _ in known} - episodes.keys():
        raise InputError(f'the log has moves in "{name}", which is not in its world.')
    return row, known


def _plan(
    scene: pa.Array, state: pa.Array, episodes: Mapping[str, Encounter], grids: Sequence[Floats]
) -> tuple[Ints, dict[bytes, Floats]]:
    """The values of each distinct state, and each decision's row among them."""
    if scene.null_count == len(scene) or not grids:
        return np.full(len(scene), -1), {}
    row, known = distinct_states(scene, state, episodes)
    names = dict.fromkeys(name for name, _ in known)
    most = max(len(episodes[name].options) for name in names)
    planned = {}
    for key, rho in {rho.tobytes(): rho for rho in grids}.items():
        planned[key] = np.zeros((len(known), most, len(rho)))
        for name in names:
            rows = {at: number for (of, at), number in known.items() if of == name}
            values = episodes[name].values(list(rows), rho)
            planned[key][list(rows.values()), : values.shape[1]] = values
    return row, planned
