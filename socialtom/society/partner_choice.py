"""Choosing and dropping partners by reputation.

The choice rests on what the actor has seen and heard, and not on its own rho or theta. So whom an
agent meets says nothing more about its mind, and observers who know beta lose nothing by
ignoring it.
"""

from itertools import pairwise

import numpy as np

from socialtom.arrays import Floats
from socialtom.society.links import Links
from socialtom.society.roster import Roster
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.by_group import for_anyone, of_members
from socialtom.worlds.change import PartnerChoice


class Appeal:
    """Acts on what each member thinks of each of its partners."""

    def __init__(self, settings: PartnerChoice, roster: Roster, witnesses: Witnesses) -> None:
        self._settings, self._roster, self._witnesses = settings, roster, witnesses
        self._version = -1

    def update(self, step: int) -> None:
        """Break the ties that are distrusted, and set each member's `appeal` to a softmax."""
        settings, members = self._settings, self._roster.members
        if settings.drop_below is not None:
            links, thought = self._reputations(step)
            bar = of_members(settings.drop_below, members, -np.inf)[links.actor]
            for tie in np.flatnonzero(thought < bar).tolist():
                self._roster.untie(members[links.actor[tie]], members[links.partner[tie]])
        if not for_anyone(settings.strength):
            return
        links, thought = self._reputations(step)
        score = of_members(settings.strength, members)[links.actor]
        score *= np.where(np.isnan(thought), self._witnesses.rho.mean(), thought)
        linked = links.count > 0
        best = np.repeat(np.maximum.reduceat(score, links.start[:-1][linked]), links.count[linked])
        weight = np.exp(score - best).tolist()
        for member, (first, last) in zip(members, pairwise(links.start.tolist()), strict=True):
            member.appeal = weight[first:last]
        self._roster.touched.ties.update(members)

    def _reputations(self, step: int) -> tuple[Links, Floats]:
        """For each tie, the mean of the actor's beliefs about the partner; NaN without any."""
        if self._version != self._roster.version:
            self._links, self._version = Links(self._roster.members), self._roster.version
        links, witnesses = self._links, self._witnesses
        tie = links.find(*witnesses.subjects()[:2])
        held = np.flatnonzero(tie >= 0)
        count = np.bincount(tie[held], minlength=len(links.actor))
        total = np.bincount(tie[held], witnesses.impressions(held, step), len(links.actor))
        return links, total / np.where(count, count, np.nan)
