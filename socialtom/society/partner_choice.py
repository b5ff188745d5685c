"""Choosing partners by reputation.

The choice rests on what the actor has seen and heard, and not on its own rho or theta. So whom an
agent meets says nothing more about its mind, and observers who know beta lose nothing by
ignoring it.
"""

import numpy as np

from socialtom.society.links import Links
from socialtom.society.roster import Roster
from socialtom.theory.witnesses import Witnesses


class Appeal:
    """Sets each member's `appeal`: a softmax over what it thinks of each of its partners."""

    def __init__(self, strength: float, roster: Roster, witnesses: Witnesses) -> None:
        self._strength, self._roster, self._witnesses = strength, roster, witnesses
        self._version = -1

    def update(self, step: int) -> None:
        """A reputation is the mean of one's beliefs about an agent; without any, the grid's."""
        if self._version != self._roster.version:
            self._links, self._version = Links(self._roster.members), self._roster.version
        links, witnesses = self._links, self._witnesses
        tie = links.find(*witnesses.subjects()[:2])
        held = np.flatnonzero(tie >= 0)
        count = np.bincount(tie[held], minlength=len(links.actor))
        total = np.bincount(tie[held], witnesses.impressions(held, step), len(links.actor))
        score = self._strength * np.where(count, total / count.clip(1), witnesses.rho.mean())
        linked = links.count > 0
        best = np.repeat(np.maximum.reduceat(score, links.start[:-1][linked]), links.count[linked])
        weight = np.exp(score - best).tolist()
        for member in self._roster.members:
            member.appeal = weight[links.of(member.number)]
