"""What everyone in a society believes about everyone whom they have watched."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from socialtom._kernels.lanes import padded
from socialtom.arrays import Bools, Floats, Ints
from socialtom.theory.choice import normalise
from socialtom.theory.numbering import number, table_for
from socialtom.theory.reputation import (
    Beliefs,
    Judgement,
    helpfulness,
    mean_scores,
    option_gains,
    remembered,
    scoring,
    witness_choice,
)
from socialtom.theory.rules import Reputation
from socialtom.theory.utility import with_lapses, with_slips
from socialtom.theory.wary import wary_choice, wary_gains

_STRIDE = 1_000_003  # a prime above the most agents in a world, so that newcomers change no key
_NONE = np.empty(0)


class Opinion(NamedTuple):
    """What a belief makes of someone's rho. The defaults are for one of whom there is no news."""

    opinion: float = 0.0  # its mean
    p_help: float = 0.5  # the probability that it is above 0

    def columns(self, n_options: int) -> dict[str, Floats]:
        return {name: np.full(n_options, each) for name, each in self._asdict().items()}


class News(NamedTuple):
    """What someone learns of a choice."""

    option: int
    credence: float = 1.0  # the power that it gives the likelihood of that


class Witnesses:
    """Beliefs about rho, stored only for what was witnessed. Agents are numbered from 0.

    A witness holds one belief per actor and partner or, if it judges character, one per actor.
    A wary one also entertains the values in `theta`. All suppose that actors have this `lapse`.
    """

    _rows: Ints  # see `numbering`
    _known: Ints
    _count: int
    beliefs: Beliefs  # at the rows that `rows_of` gives

    def __init__(
        self,
        n_agents: int,
        rho: Floats,
        reputation: Reputation,
        theta: Floats = _NONE,
        lapse: float = 0.0,
    ) -> None:
        reputation.check_grids(rho, theta)
        self._lapse = lapse
        self.wary_theta = theta if reputation.witness == "wary" else None
        n_theta = 0 if self.wary_theta is None else len(theta)
        self._width = padded(len(rho)) * (1 + n_theta)
        # Scores by their rho the hypotheses that a witness believes in. They come first in a row.
        self._by_rho = np.tile(scoring(rho), max(n_theta, 1))
        self._by_help = np.tile(scoring(helpfulness(rho)), max(n_theta, 1))
        self._stride = max(n_agents, _STRIDE)
        self.rho = rho
        self.judgement = Judgement.of(reputation, rho)
        self._by_pair = reputation.judge == "pair"
        self._hold(np.empty(0, np.int64), Beliefs.blank(1, self._width))

    def __len__(self) -> int:
        return self._count

    def _subject(self, actor: Any, partner: Any) -> Any:
        """Add a witness's number to this to get the key of its belief about these two."""
        n = self._stride
        return (actor * n + (partner if self._by_pair else actor)) * n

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
        rows = self._numbered(np.array(audience, np.int64), self._subject(actor, partner), False)
        (log_weight, last_seen), (score, memory, lookahead, _) = self.beliefs, self.judgement
        faced = (
            self.lapsing(values, beta, slip),
            beta,
            log_weight,
            last_seen,
            rows,
            chances,
            step,
            score,
            memory,
        )
        if (theta := self.wary_theta) is not None:
            return wary_gains(*faced, theta)
        return option_gains(*faced, lookahead)

    def watch(
        self,
        values: Floats,
        beta: float,
        chosen: int,
        actor: int,
        partner: int,
        informed: Sequence[int],
        step: int,
        chances: Floats = _NONE,
        slip: float = 0.0,
        credence: float = 1.0,
    ) -> None:
        """Update the belief of each agent who saw, or was told of, a choice.

        Wary ones need the `chances` that the actor chose by.
        """
        rows = self._numbered(np.array(informed, np.int64), self._subject(actor, partner), True)
        (log_weight, last_seen), (score, memory, _, _) = self.beliefs, self.judgement
        seen, held = (self.lapsing(values, beta, slip), beta, chosen), (log_weight, last_seen, rows)
        if (theta := self.wary_theta) is not None:
            wary_choice(*seen, *held, chances, step, score, memory, theta)
        else:
            witness_choice(*seen, credence, *held, step, memory)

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
            self.watch(table(view), beta, option, actor, partner, some, step, _NONE, slip, credence)

    def lapsing(self, values: Floats, beta: float, slip: float = 0.0) -> Floats:
        """Values whose softmax allows for the actor's lapses, and for a move that may `slip`."""
        if not (self._lapse or slip):
            return values
        return with_lapses(values, beta, with_slips(self._lapse, slip))

    def key(self, witness: int, actor: int, partner: int) -> tuple[int, int, int]:
        """The same three for any that share a belief."""
        return witness, actor, partner if self._by_pair else actor

    def opinion(self, witness: int, actor: int, partner: int, step: int) -> Opinion:
        """Of the actor's rho toward the partner."""
        rows = self._numbered(np.array([witness], np.int64), self._subject(actor, partner), False)
        if not rows.item():
            return Opinion()
        held = self.beliefs, rows, step, self.judgement.memory
        return Opinion(*(mean_scores(*held, by).item() for by in (self._by_rho, self._by_help)))

    def rows_of(self, witness: Ints, actor: Any, partner: Any, new: bool = False) -> Ints:
        """The row of each belief. One that is not held is 0 or, if `new`, is begun."""
        return self._numbered(witness + self._subject(actor, partner), 0, new)

    def _numbered(self, keys: Ints, offset: int, new: bool) -> Ints:
        if new and self._count + len(keys) >= len(self._known):
            self._hold(self._keys(), self.beliefs, len(keys))
        self._count = number(self._rows, self._known, self._count, keys, offset, new)
        return keys

    def _keys(self) -> Ints:
        return self._known[1 : self._count + 1]

    def _hold(self, keys: Ints, beliefs: Beliefs, more: int = 0) -> None:
        """Take on the `beliefs` with those `keys`, and leave room for `more` and to spare."""
        capacity = (len(keys) + more) * 3 // 2 + 64
        self._rows, self._known, self._count = table_for(capacity), np.zeros(capacity, np.int64), 0
        self._numbered(keys.copy(), 0, True)
        self.beliefs = Beliefs.blank(capacity, self._width)
        for before, after in zip(beliefs, self.beliefs, strict=True):
            after[: len(keys) + 1] = before[: len(keys) + 1]

    def belief(self, witness: int, actor: int, partner: int, step: int) -> Floats:
        """`(n_rho,)` the witness's belief about the actor's regard for the partner."""
        return self.joint_belief(witness, actor, partner, step).sum(axis=0)

    def joint_belief(self, witness: int, actor: int, partner: int, step: int) -> Floats:
        """`(n_theta, n_rho)` the same, with theta. A naive witness has one row, for theta = 0."""
        row = self.rows_of(np.array([witness], np.int64), actor, partner).item()
        kept = remembered(self.beliefs.last_seen, row, step, self.judgement.memory)
        log_weight = self.beliefs.log_weight[row, np.flatnonzero(self._by_rho[0])]
        return np.exp(normalise(kept * log_weight)).reshape(-1, len(self.rho))

    def subjects(self, which: Ints | slice = slice(None)) -> tuple[Ints, ...]:
        """The witness, the actor and the partner of each belief. For character, the actor twice."""
        actor, partner, witness = np.unravel_index(self._keys()[which], (self._stride,) * 3)
        return witness, actor, partner

    def renumber(self, new: Ints) -> None:
        """Give agent i the number `new[i]`. For -1, forget its beliefs and all those about it."""
        witness, actor, partner = (new[each] for each in self.subjects())
        kept = np.flatnonzero((witness >= 0) & (actor >= 0) & (partner >= 0))
        keys = (actor[kept] * self._stride + partner[kept]) * self._stride + witness[kept]
        rows = np.append(0, kept + 1)
        self._hold(keys, Beliefs(self.beliefs.log_weight[rows], self.beliefs.last_seen[rows]))

    def updated_at(self, step: int) -> Bools:
        """Which of the `subjects` were last seen or heard of in `step`."""
        return self.beliefs.last_seen[1 : len(self) + 1] == step

    def impressions(self, subjects: Ints, step: int) -> Floats:
        """The mean of the belief about each of some `subjects`."""
        return mean_scores(self.beliefs, subjects + 1, step, self.judgement.memory, self._by_rho)

    def snapshot(self) -> dict[str, Floats | Ints]:
        used = self._count + 1
        return {
            "belief_keys": self._keys(),
            "belief_log_weight": self.beliefs.log_weight[:used],
            "belief_last_seen": self.beliefs.last_seen[:used],
        }

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        beliefs = Beliefs(saved["belief_log_weight"], saved["belief_last_seen"])
        self._hold(saved["belief_keys"], beliefs)
