"""A population's ties as arrays, for work that is done on all of them between steps."""

from collections.abc import Sequence

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.society.member import Member


class Links:
    """Ties are sorted by actor and then by partner, and every agent has at least one."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.n_agents = len(members)
        self.count = np.array([len(one.partners) for one in members])
        self.first = np.cumsum(self.count) - self.count
        self.actor = np.repeat(np.arange(self.n_agents), self.count)
        self.partner = np.array([other.number for one in members for other in one.partners])
        self._keys = self.actor * self.n_agents + self.partner

    def find(self, actor: Ints, partner: Ints) -> Ints:
        """The number of the tie from each actor to each partner, or -1."""
        wanted = actor * self.n_agents + partner
        place = np.searchsorted(self._keys, wanted).clip(max=len(self._keys) - 1)
        return np.where(self._keys[place] == wanted, place, -1)

    def of(self, actor: int) -> slice:
        first = self.first.item(actor)
        return slice(first, first + self.count.item(actor))

    def mean_by_actor(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.first) / self.count
