"""Choosing partners by reputation.

The choice rests on what the actor has seen and heard, and not on its own rho or theta. So whom an
agent meets says nothing more about its mind, and observers who know beta lose nothing by
ignoring it.
"""

from collections.abc import Sequence

import numpy as np

from socialtom.society.links import Links
from socialtom.society.member import Member
from socialtom.theory.witnesses import Witnesses


class Matchmaker:
    """Sets each member's `appeal`: a softmax over what it thinks of each of its partners."""

    def __init__(self, strength: float, members: Sequence[Member], witnesses: Witnesses) -> None:
        self._strength, self._members, self._witnesses = strength, members, witnesses
        self._links = Links(members)

    def begin(self, step: int) -> None:
        """A reputation is the mean of one's beliefs about an agent; without any, the grid's."""
        links, witnesses = self._links, self._witnesses
        tie = links.find(*witnesses.subjects()[:2])
        held = np.flatnonzero(tie >= 0)
        count = np.bincount(tie[held], minlength=len(links.actor))
        total = np.bincount(tie[held], witnesses.impressions(held, step), len(links.actor))
        score = self._strength * np.where(count, total / count.clip(1), witnesses.rho.mean())
        weight = np.exp(score - np.maximum.reduceat(score, links.first)[links.actor]).tolist()
        for member in self._members:
            member.appeal = weight[links.of(member.number)]
