"""The order in which a fit's quantities are diagnosed, which takes milliseconds for each."""

from collections.abc import Iterator
from hashlib import sha1

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.inference.general.fit import by_chain
from socialtom.inference.mixing import Mixing
from socialtom.inference.until_good import in_parts


class Queue:
    """The population goes first, and then the people who were furthest from good last time.

    Quantities with the same draws are diagnosed once, as are one's mean and one's only condition.
    """

    def __init__(self) -> None:
        self._shortfall: dict[str, float] = {}
        self._stand_in: dict[str, str] = {}

    def parts(self, shared: dict[str, Floats], own: dict[str, Floats]) -> Iterator[Mixing]:
        """For `until_good`, from each quantity's `(n_draws,)`."""
        self._stand_in = {name: name for name in shared}
        if shared:
            yield Mixing.of(_in_chains(list(shared.values())), list(shared), True)
        first: dict[bytes, str] = {}
        for name, draws in own.items():
            digest = sha1(draws.astype(np.float32).tobytes(), usedforsecurity=False).digest()
            self._stand_in[name] = first.setdefault(digest, name)
        names = sorted(first.values(), key=lambda name: -self._shortfall.get(name, 1.0))
        for part in in_parts(_in_chains([own[name] for name in names]), names) if own else ():
            self._shortfall.update(zip(part.names, part.shortfall(), strict=True))
            yield part

    def as_reported(self, mixing: Mixing) -> Mixing:
        """Every quantity in its place, from all of the last `parts`."""
        which = pd.Index(mixing.names).get_indexer(pd.Index(self._stand_in.values()))
        return mixing.take(which, list(self._stand_in))


def _in_chains(quantities: list[Floats]) -> Floats:
    return by_chain(np.array(quantities, np.float32).T)
