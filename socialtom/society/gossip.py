"""Witnesses telling their neighbours what they saw. Hearers believe it, and do not pass it on."""

import random
from collections.abc import Sequence

import numpy as np

from socialtom.arrays import Floats
from socialtom.society.member import Member


class Grapevine:
    """Each one present sees by the chance `notice`, and then tells each neighbour by `chance`."""

    def __init__(self, members: Sequence[Member], chance: float, notice: float) -> None:
        self.members, self._chance, self._notice = members, chance, notice

    def reach(self, actor: int, present: Sequence[int]) -> tuple[list[int], Floats]:
        """Everyone who may come to know of a choice, and the chance that each will.

        The meta-reward is a sum over these people, so their chances give its exact expectation.
        """
        unaware, untold = dict.fromkeys(present, 1 - self._notice), 1 - self._notice * self._chance
        for witness in present:
            for other in self.members[witness].partners:
                unaware[other.number] = unaware.get(other.number, 1.0) * untold
        unaware.pop(actor, None)
        return list(unaware), 1 - np.fromiter(unaware.values(), float, len(unaware))

    def spread(self, actor: int, saw: Sequence[int], source: random.Random) -> list[int]:
        """Those who are told of a choice that they did not see."""
        draw, chance = source.random, self._chance
        told = {to.number for one in saw for to in self.members[one].partners if draw() < chance}
        return sorted(told.difference(saw, [actor]))
