"""What everyone in a society believes about everyone whom they have watched."""

from collections.abc import Sequence

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.minds.choice import normalise
from socialtom.minds.reputation import (
    Beliefs,
    Judgement,
    mean_score,
    mean_scores,
    option_gains,
    remembered,
    witness_choice,
)
from socialtom.worlds.rules import Reputation


class Witnesses:
    """Beliefs about rho, stored only for what was witnessed. Agents are numbered from 0.

    A witness holds one belief per actor and partner or, if it judges character, one per actor.
    """

    def __init__(self, n_agents: int, rho: Floats, reputation: Reputation) -> None:
        self.n_agents = n_agents
        self.rho = rho
        self.judgement = Judgement.of(reputation, rho)
        self._by_pair = reputation.judge == "pair"
        self._rows: dict[int, int] = {}
        self._beliefs = Beliefs.blank(64, len(rho))

    def __len__(self) -> int:
        return len(self._rows)

    def _subject(self, actor: int, partner: int) -> int:
        """Add a witness's number to this to get the key of its belief about these two."""
        n = self.n_agents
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
    ) -> Floats:
        """What each plan would do for the actor's standing with those who may be looking."""
        subject, row_of = self._subject(actor, partner), self._rows.get
        rows = np.array([row_of(subject + witness, 0) for witness in audience], dtype=np.int64)
        score, memory, lookahead, _ = self.judgement
        return option_gains(
            values, beta, *self._beliefs, rows, chances, step, score, memory, lookahead
        )

    def watch(
        self,
        values: Floats,
        beta: float,
        chosen: int,
        actor: int,
        partner: int,
        informed: Sequence[int],
        step: int,
    ) -> None:
        """Update the belief of each agent who saw, or was told of, a choice."""
        subject, known = self._subject(actor, partner), self._rows
        rows = [known.setdefault(subject + witness, len(known) + 1) for witness in informed]
        if len(known) >= len(self._beliefs.last_seen):
            self._grow(len(known) * 3 // 2)
        memory = self.judgement.memory
        witness_choice(values, beta, chosen, *self._beliefs, np.array(rows), step, memory)

    def _grow(self, capacity: int) -> None:
        old, self._beliefs = self._beliefs, Beliefs.blank(capacity, len(self.rho))
        for before, after in zip(old, self._beliefs, strict=True):
            after[: len(before)] = before

    def _log_weight(self, witness: int, actor: int, partner: int, step: int) -> Floats:
        row = self._rows.get(self._subject(actor, partner) + witness, 0)
        kept = remembered(self._beliefs, row, step, self.judgement.memory)
        return kept * self._beliefs.log_weight[row]

    def belief(self, witness: int, actor: int, partner: int, step: int) -> Floats:
        """`(n_rho,)` the witness's belief about the actor's regard for the partner."""
        return np.exp(normalise(self._log_weight(witness, actor, partner, step)))

    def impression(self, witness: int, actor: int, partner: int, step: int) -> float:
        """The mean of that belief."""
        return mean_score(self._log_weight(witness, actor, partner, step), self.rho)

    def subjects(self) -> tuple[Ints, ...]:
        """The witness, the actor and the partner of each belief. For character, the actor twice."""
        keys = np.fromiter(self._rows, np.int64, len(self))
        actor, partner, witness = np.unravel_index(keys, (self.n_agents,) * 3)
        return witness, actor, partner

    def updated_at(self, step: int) -> Bools:
        """Which of the `subjects` were last seen or heard of in `step`."""
        return self._beliefs.last_seen[1 : len(self) + 1] == step

    def impressions(self, subjects: Ints, step: int) -> Floats:
        """The `impression` of each of some `subjects`."""
        return mean_scores(self._beliefs, subjects + 1, step, self.judgement.memory, self.rho)

    def snapshot(self) -> dict[str, Floats | Ints]:
        used = len(self._rows) + 1
        return {
            "belief_keys": np.fromiter(self._rows, np.int64, used - 1),
            "belief_log_weight": self._beliefs.log_weight[:used],
            "belief_last_seen": self._beliefs.last_seen[:used],
        }

    def restore(self, saved: dict[str, np.ndarray]) -> None:
        self._rows = {key: row + 1 for row, key in enumerate(saved["belief_keys"].tolist())}
        self._beliefs = Beliefs(saved["belief_log_weight"], saved["belief_last_seen"])
        self._grow(len(self._rows) + 64)
