"""All that chance decides in a step of menus, drawn by one kernel.

It takes over the state of Python's generator and draws from it in the order in which single agents
would, so a seed gives the same log either way. No draw depends on what anyone chooses.
"""

import random
from typing import NamedTuple

import numpy as np

from socialtom._kernels.decorators import inner_kernel, subroutine
from socialtom.arrays import Floats, Ints
from socialtom.worlds.world import World

_WORDS, _SHIFT = 624, 397  # of the Mersenne Twister (Matsumoto and Nishimura, 1998)


class Lists(NamedTuple):
    """Some agents for each row: those of row i are `who[start[i] : start[i + 1]]`."""

    start: Ints
    who: Ints

    @classmethod
    def of(cls, row: Ints, who: Ints, n_rows: int) -> "Lists":
        """Each row keeps its agents in the order given."""
        start = np.append(0, np.bincount(row, minlength=n_rows).cumsum())
        return cls(start, who[np.argsort(row, kind="stable")])

    @property
    def lengths(self) -> Ints:
        return self.start[1:] - self.start[:-1]

    @property
    def row(self) -> Ints:
        """The row of each of `who`."""
        return np.arange(len(self.start) - 1).repeat(self.lengths)

    def take(self, rows: Ints) -> "Lists":
        lengths = self.lengths[rows]
        start = np.append(0, lengths.cumsum())
        places = np.arange(start[-1]) + (self.start[rows] - start[:-1]).repeat(lengths)
        return Lists(start, self.who[places])


class Meetings(NamedTuple):
    """A row for each agent who has anyone to meet, in the order in which they act."""

    actor: Ints
    partner: Ints
    kind: Ints  # the place of its menu among the world's weights
    uniform: Floats  # the draw that picks an option
    audience: Lists
    saw: Lists
    told: Lists  # once for each witness who tells them


class _Customs(NamedTuple):
    """What the world says of audiences and of gossip."""

    watched: float
    n_witnesses: int
    anyone: bool
    partner_if_watched: bool
    partner_otherwise: bool
    notice: float
    talk: float


def draw_meetings(
    world: World, source: random.Random, ties: Lists, appeal: Floats, weights: Floats
) -> Meetings:
    """`appeal` has an entry for each tie, NaN where the odds are even; `weights` are cumulative."""
    watching, n = world.witnesses, len(ties.start) - 1
    customs = _Customs(
        float(watching.watched),
        watching.count,
        watching.pool == "anyone",
        watching.partner != "never",
        watching.partner == "always",
        float(watching.notice),
        float(world.gossip.chance),
    )
    version, words, spare = source.getstate()
    room = n * min(watching.count + 1, n if customs.anyone else ties.lengths.max())
    while True:
        state, uniform = np.fromiter(words, np.int64, len(words)), np.empty(n)
        rows, start = np.empty((3, n), np.int64), np.zeros((3, n + 1), np.int64)
        rows[0], who = np.arange(n), np.empty((3, room), np.int64)
        met = _draw(state, *ties, appeal, weights, customs, rows, uniform, start, who)
        if start[2, met] <= room:
            break
        room = start[2, met]  # more were told than there was room for
    audience, saw, told = (Lists(start[k, : met + 1], who[k, : start[k, met]]) for k in range(3))
    source.setstate((version, tuple(state.tolist()), spare))
    actor, partner, kind = rows[:, :met]
    return Meetings(actor, partner, kind, uniform[:met], audience, saw, told)


@inner_kernel
def _twist(state: Ints) -> None:
    for k in range(_WORDS):
        after, shifted = k + 1 if k + 1 < _WORDS else 0, k + _SHIFT
        joined = (state[k] & 0x80000000) | (state[after] & 0x7FFFFFFF)
        kept = state[shifted if shifted < _WORDS else shifted - _WORDS]
        state[k] = kept ^ (joined >> 1) ^ (joined & 1) * 0x9908B0DF
    state[_WORDS] = 0


@subroutine
def _word(state: Ints) -> int:
    """The next 32 bits. `state` ends with the number of its words that are used."""
    if state[_WORDS] == _WORDS:
        _twist(state)
    word = state[state[_WORDS]]
    state[_WORDS] += 1
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@subroutine
def _uniform(state: Ints) -> float:
    """`Random.random`"""
    high = _word(state) >> 5
    return ((high << 26) + (_word(state) >> 6)) / 9007199254740992.0


@inner_kernel
def _draw(
    state: Ints,
    first_tie: Ints,
    tied: Ints,
    appeal: Floats,
    weights: Floats,
    customs: _Customs,
    rows: Ints,
    uniform: Floats,
    start: Ints,
    who: Ints,
) -> int:
    """Fill in the fields of `Meetings`, and return how many there are."""
    n, unused = len(uniform), 0
    for i in range(n - 1, 0, -1):  # `Random.shuffle`
        while (i + 1) << unused < 1 << 31:
            unused += 1
        j = i + 1
        while j > i:
            j = _word(state) >> unused
        rows[0, i], rows[0, j] = rows[0, j], rows[0, i]
    met = present = saw = told = 0
    for turn in range(n):
        actor = rows[0, turn]
        first, last = first_tie[actor], first_tie[actor + 1]
        if first == last:
            continue
        draw = _uniform(state)
        tie = first + np.int64(draw * (last - first))  # `Member.pick_partner`
        if appeal[first] >= 0:
            total = 0.0
            for k in range(first, last):
                total += appeal[k]
            tie, below = first, appeal[first]
            while tie < last - 1 and below <= draw * total:
                tie += 1
                below += appeal[tie]
        partner, watched = tied[tie], _uniform(state) < customs.watched  # `Community.audience`
        if customs.partner_if_watched if watched else customs.partner_otherwise:
            who[0, present] = partner
            present += 1
        size, missing = n if customs.anyone else last - first, customs.n_witnesses * watched
        everyone, tried = size - 1 - customs.anyone <= customs.n_witnesses, 0
        while missing and not (everyone and tried == size):
            place = tried if everyone else np.int64(_uniform(state) * size)
            one = place if customs.anyone else tied[first + place]
            fresh, tried = one != actor and one != partner, tried + 1
            for k in range(start[0, met], present):
                fresh &= who[0, k] != one
            if fresh:
                who[0, present] = one
                present, missing = present + 1, missing - 1
        kind, draw = 0, _uniform(state) * weights[-1]
        while weights[kind] <= draw:
            kind += 1
        rows[0, met], rows[1, met], rows[2, met] = actor, partner, kind
        uniform[met] = _uniform(state)
        for k in range(start[0, met], present):  # `Community.resolve`
            if (customs.notice == 1 and not customs.talk) or _uniform(state) < customs.notice:
                who[1, saw] = who[0, k]
                saw += 1
        for k in range(start[1, met], saw if customs.talk else 0):  # `Grapevine.spread`
            for tie in range(first_tie[who[1, k]], first_tie[who[1, k] + 1]):
                if _uniform(state) < customs.talk:
                    if told < who.shape[1]:
                        who[2, told] = tied[tie]
                    told += 1
        met += 1
        start[0, met], start[1, met], start[2, met] = present, saw, told
    return met
