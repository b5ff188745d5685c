"""A list of numbers that a kernel can add to."""

import numpy as np

from socialtom._kernels.calls import ask
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.shared import Shared, floats, whole
from socialtom.arrays import Floats


class Growing(Shared):
    """The first `size` of the `items` are in use."""

    items = floats()
    size = whole()

    def __init__(self) -> None:
        self.items = np.empty(64)

    @property
    def used(self) -> Floats:
        return self.items[: self.size]

    def make_room(self, more: int) -> None:
        used, self.items = self.used, np.empty(2 * (self.size + more))
        self.items[: len(used)] = used


@subroutine
def extend(numbers: Growing, more: int) -> int:
    """Make it longer, and return the first of the new places. This may replace its `items`."""
    first = numbers.size
    if first + more > len(numbers.items):
        ask(numbers, "make_room", more)
    numbers.size = first + more
    return first
