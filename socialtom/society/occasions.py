"""Many choices, made one after another before their witnesses, in one kernel."""

from typing import NamedTuple

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.society.lists import Lists
from socialtom.theory.replay import Audiences, Choosers, plan_starts, replay_gains
from socialtom.theory.values import ValueTables
from socialtom.theory.witnesses import Witnesses


class Occasions(NamedTuple):
    """Who makes each choice, when, and who may learn of it. Agents are given by number."""

    step: Ints
    actor: Ints
    partner: Ints
    suspected: Lists  # those who, to the actor, may come to know
    chances: Floats  # that each of them will
    informed: Lists  # those who do

    def choose(
        self, witnesses: Witnesses, tables: ValueTables, beta: Floats, choosers: Choosers
    ) -> Ints:
        """The option that each actor takes. Its `witnesses` learn from it, by the `tables`."""
        n, judgement = len(self.actor), witnesses.judgement
        changed = asked = self._beliefs_of(self.informed, witnesses, new=True)
        if self.suspected is not self.informed:
            asked = self._beliefs_of(self.suspected, witnesses, new=False)
        chosen = np.empty(n, np.int64)
        audiences = Audiences(
            self.step,
            chosen,
            self.suspected.start,
            asked,
            self.chances,
            self.informed.start,
            changed,
            0,
        )
        plans_ahead = (choosers.theta != 0) & (self.suspected.lengths > 0)
        plan_start = plan_starts(tables.n_options, plans_ahead, judgement.lookahead)
        given = tables, beta, audiences, judgement, plan_start, np.arange(n)
        replay_gains(*given, witnesses.wary_theta, witnesses.beliefs, choosers)
        return chosen

    def _beliefs_of(self, knowing: Lists, witnesses: Witnesses, new: bool) -> Ints:
        actor, partner = self.actor.repeat(knowing.lengths), self.partner.repeat(knowing.lengths)
        return witnesses.rows_of(knowing.who, actor, partner, new)
