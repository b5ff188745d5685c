"""What everyone in a society believes about everyone whom they have watched."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from socialtom._kernels.calls import on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.lanes import LANES, load, padded, prefetch, spread, store
from socialtom._kernels.shared import floats, ints, real, whole
from socialtom.arrays import Bools, Floats, Ints
from socialtom.theory.choice import normalise
from socialtom.theory.numbering import Numbering, number, number_of
from socialtom.theory.reputation import (
    Beliefs,
    Judgement,
    helpfulness,
    mean_score,
    mean_scores,
    option_gains,
    remembered,
    scoring,
    witness_choice,
)
from socialtom.theory.rules import Reputation
from socialtom.theory.utility import with_lapses, with_slips

_STRIDE = 1_000_003  # a prime above the most agents in a world, so that newcomers change no key
_NONE = np.empty(0)


class Opinion(NamedTuple):
    """What a belief makes of someone's rho. The defaults are for one of whom there is no news."""

    opinion: float = 0.0  # its mean
    p_help: float = 0.5  # the probability that it is above 0

    def columns(self, n_options: int) -> dict[str, Floats]:
        return {name: np.full(n_options, each) for name, each in self._asdict().items()}


NO_NEWS = tuple(Opinion())


class News(NamedTuple):
    """What someone learns of a choice."""

    option: int
    credence: float = 1.0  # the power that it gives the likelihood of that


class Witnesses(Numbering):
    """Beliefs about rho, stored only for what was witnessed. Agents are numbered from 0.

    A witness holds one belief per actor and partner or, if it judges character, one per actor.
    A wary one also entertains the values in `theta`. All suppose that actors have this `lapse`.
    The methods that take a table of `values` are for naive witnesses.
    """

    log_weight = floats(2)  # see `Beliefs`
    last_seen = ints()
    by_rho = floats(2)  # scores by their rho the hypotheses that are believed in, which come first
    by_help = floats(2)
    memory = real()
    lapse = real()
    stride = whole()
    by_pair = whole()

    def __init__(
        self,
        n_agents: int,
        rho: Floats,
        reputation: Reputation,
        theta: Floats = _NONE,
        lapse: float = 0.0,
    ) -> None:
        reputation.check_grids(rho, theta)
        self.lapse, self.memory = lapse, reputation.memory
        self.wary_theta = theta if reputation.witness == "wary" else None
        n_theta = 0 if self.wary_theta is None else len(theta)
        self._width = padded(len(rho)) * (1 + n_theta)
        self.by_rho = np.tile(scoring(rho), max(n_theta, 1))
        self.by_help = np.tile(scoring(helpfulness(rho)), max(n_theta, 1))
        self.stride = max(n_agents, _STRIDE)
        self.rho = rho
        self.judgement = Judgement.of(reputation, rho)
        self.by_pair = reputation.judge == "pair"
        self._hold(np.empty(0, np.int64), Beliefs.blank(1, self._width))

    def __len__(self) -> int:
        return self.count

    @property
    def beliefs(self) -> Beliefs:
        """At the rows that `rows_of` gives."""
        return Beliefs(self.log_weight, self.last_seen)

    def gains(
        self,
        values: Floats,
        beta: float,
        actor: int,
        partner: int,
        audience: Sequence[int],
        chances: Floats,
        step: int,
        slip: float = 0.0,
    ) -> Floats:
        """What each plan would do for the actor's standing with those who may be looking."""
        rows = self.rows_of(np.array(audience, np.int64), actor, partner)
        faced, (score, memory, lookahead, _) = self._lapsing(values, beta, slip), self.judgement
        held = self.log_weight, self.last_seen, rows
        return option_gains(faced, beta, *held, chances, step, score, memory, lookahead)

    def watch(
        self,
        values: Floats,
        beta: float,
        chosen: int,
        actor: int,
        partner: int,
        informed: Sequence[int],
        step: int,
        slip: float = 0.0,
        credence: float = 1.0,
    ) -> None:
        """Update the belief of each agent who saw, or was told of, a choice."""
        rows = self.rows_of(np.array(informed, np.int64), actor, partner, new=True)
        seen = self._lapsing(values, beta, slip), beta, chosen, credence
        witness_choice(*seen, self.log_weight, self.last_seen, rows, step, self.memory)

    def watch_each(
        self,
        table: Callable[[Opinion], Floats],
        views: Sequence[Opinion],
        beta: float,
        news: Mapping[int, News],
        actor: int,
        partner: int,
        step: int,
        slip: float = 0.0,
    ) -> None:
        """The same where each has its own `news`, and its own view of the partner."""
        alike = defaultdict(list)
        for (one, heard), view in zip(news.items(), views, strict=True):
            alike[view, heard].append(one)
        for (view, (option, credence)), some in alike.items():
            self.watch(table(view), beta, option, actor, partner, some, step, slip, credence)

    def _lapsing(self, values: Floats, beta: float, slip: float) -> Floats:
        """Values whose softmax allows for the actor's lapses, and for a move that may `slip`."""
        if not (self.lapse or slip):
            return values
        return with_lapses(values, beta, with_slips(self.lapse, slip))

    def rows_of(self, witness: Ints, actor: int, partner: int, new: bool = False) -> Ints:
        """Write over each witness the row of its belief. One not held is 0 or, if `new`, begun."""
        if new and self.count + len(witness) >= len(self.known):
            self.make_room(len(witness))
        about = belief_key(self, 0, actor, partner)
        self.count = number(self.table, self.known, self.count, witness, about, new)
        return witness

    def make_room(self, more: int) -> None:
        self._hold(self.keys, self.beliefs, more)

    def _hold(self, keys: Ints, beliefs: Beliefs, more: int = 0) -> None:
        """Take on the `beliefs` with those `keys`, and leave room for `more` and to spare."""
        held = Beliefs.blank(2 * (len(keys) + more) + 64, self._width)
        for before, after in zip(beliefs, held, strict=True):
            after[: len(keys) + 1] = before[: len(keys) + 1]
        self.log_weight, self.last_seen = held
        self.index(keys, len(self.last_seen))

    def belief(self, witness: int, actor: int, partner: int, step: int) -> Floats:
        """`(n_rho,)` the witness's belief about the actor's regard for the partner."""
        return self.joint_belief(witness, actor, partner, step).sum(axis=0)

    def joint_belief(self, witness: int, actor: int, partner: int, step: int) -> Floats:
        """`(n_theta, n_rho)` the same, with theta. A naive witness has one row, for theta = 0."""
        row = self.rows_of(np.array([witness], np.int64), actor, partner).item()
        kept = remembered(self.last_seen, row, step, self.memory)
        log_weight = self.log_weight[row, np.flatnonzero(self.by_rho[0])]
        return np.exp(normalise(kept * log_weight)).reshape(-1, len(self.rho))

    def subjects(self, which: Ints | slice = slice(None)) -> tuple[Ints, ...]:
        """The witness, the actor and the partner of each belief. For character, the actor twice."""
        keys, n = self.keys[which], self.stride
        pair = keys // n  # NumPy divides by one number far sooner than `unravel_index` does
        actor = pair // n
        return keys - pair * n, actor, pair - actor * n

    def renumber(self, new: Ints) -> None:
        """Give agent i the number `new[i]`. For -1, forget its beliefs and all those about it."""
        keys = self.keys.copy()
        n_kept = _close_up(self, new, keys)
        self.index(keys[:n_kept], len(self.known))

    def updated_at(self, step: int) -> Bools:
        """Which of the `subjects` were last seen or heard of in `step`."""
        return self.last_seen[1 : len(self) + 1] == step

    def impressions(self, subjects: Ints, step: int) -> Floats:
        """The mean of the belief about each of some `subjects`."""
        return mean_scores(self.beliefs, subjects + 1, step, self.memory, self.by_rho)

    def snapshot(self) -> dict[str, Floats | Ints]:
        used = self.count + 1
        return {
            "belief_keys": self.keys,
            "belief_log_weight": self.log_weight[:used],
            "belief_last_seen": self.last_seen[:used],
        }

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        beliefs = Beliefs(saved["belief_log_weight"], saved["belief_last_seen"])
        self._hold(saved["belief_keys"], beliefs)


@subroutine
def belief_key(witnesses: Witnesses, witness: int, actor: int, partner: int) -> int:
    """The same for any that share a belief."""
    n = witnesses.stride
    return (actor * n + (partner if witnesses.by_pair else actor)) * n + witness


@subroutine
def expect_belief(witnesses: Witnesses, row: int) -> None:
    """Start to fetch it from memory."""
    prefetch(witnesses.last_seen[row:], 0)
    for run in range(witnesses.log_weight.shape[1] // LANES):
        prefetch(witnesses.log_weight, (row, run))


@on_demand
def write_opinion(witnesses: Witnesses, key: int, step: int, out: Floats) -> None:
    """The fields of the `Opinion` that one belief amounts to."""
    row = number_of(witnesses, key)
    out[0], out[1] = NO_NEWS
    if row:
        kept = remembered(witnesses.last_seen, row, step, witnesses.memory)
        out[0] = mean_score(witnesses.log_weight[row], kept, witnesses.by_rho)
        out[1] = mean_score(witnesses.log_weight[row], kept, witnesses.by_help)


@on_demand
def _close_up(witnesses: Witnesses, new: Ints, keys: Ints) -> int:
    """Move the beliefs that are kept to the first rows, and write their new `keys`. Count them."""
    log_weight, last_seen = witnesses.log_weight, witnesses.last_seen
    n, n_kept = witnesses.stride, 0
    for k in range(len(keys)):
        about = keys[k] // n
        witness, actor, partner = new[keys[k] - about * n], new[about // n], new[about % n]
        if witness >= 0 and actor >= 0 and partner >= 0:
            keys[n_kept] = belief_key(witnesses, witness, actor, partner)
            n_kept += 1
            last_seen[n_kept] = last_seen[k + 1]
            for run in range(log_weight.shape[1] // LANES):
                store(log_weight, (n_kept, run), load(log_weight, (k + 1, run)))
    for row in range(n_kept + 1, len(keys) + 1):
        last_seen[row] = 0
        for run in range(log_weight.shape[1] // LANES):
            store(log_weight, (row, run), spread(0.0))
    return n_kept
