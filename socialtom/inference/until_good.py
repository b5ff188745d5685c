"""Lengthen Markov chains until they meet the standard of `mixing`, or reach their limit.

The limit is of iterations and never of time, so the draws do not depend on the machine.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from socialtom.inference.mixing import Mixing
from socialtom.progress import Progress

_FEWEST = 20  # iterations, at any effort
_GROWTH = 0.25, 1.0  # the least and the most that a round adds, as a share of what is done
_IN_A_PART = 200  # quantities


def until_good(
    advance: Callable[[int], object],
    diagnose: Callable[[], Iterable[Mixing]],
    first: int,
    limit: float,
    effort: float = 1.0,
    doing: str = "sampling",
) -> Mixing:
    """Sample in rounds, and return the diagnostics of the last.

    Parameters
    ----------
    advance
        Takes every chain that many iterations further, and keeps the draws. It is asked for at
        most `first` at a time.
    diagnose
        Gives every reported quantity, in one or more parts. A round is not diagnosed beyond a part
        that fails, so a generator should yield the few and slow quantities first.
    first, limit
        The iterations of a chain in the first round, and in all at an `effort` of 1.
    effort
        Multiplies the limit. Above 1, it also multiplies the effective draws that are asked for.
    """
    most = max(int(effort * limit), _FEWEST)
    done, goal, note = 0, min(first, most), ""
    with Progress(doing, None, " iterations") as progress:
        while True:
            while done < goal:
                length = min(first, goal - done)
                advance(length)
                done += length
                progress.advance(length, note)
            parts = []
            for part in diagnose():
                parts.append(part)
                if done < most and not part.is_good(effort):
                    break
            else:
                return Mixing.joined(parts)
            shortfall = part.shortfall(effort)
            worst = int(shortfall.argmax())
            goal = min(done + int(np.ceil(done * np.clip(shortfall[worst] - 1, *_GROWTH))), most)
            note = (
                f"of at most {most:,}; waiting for {part.names[worst]}, "
                f"R-hat {part.r_hat[worst]:.3f}, ESS {part.size[worst]:.0f}"
            )


def in_parts(draws: np.ndarray, names: Sequence[str]) -> Iterator[Mixing]:
    """People's quantities, from `draws[chain, draw, quantity]`, diagnosed a few at a time."""
    for start in range(0, len(names), _IN_A_PART):
        part = slice(start, start + _IN_A_PART)
        yield Mixing.of(draws[..., part], names[part])


class Kept:
    """Evenly spaced draws of some chains, of which fewer are kept as the chains grow."""

    def __init__(self, room: int) -> None:
        self._room, self._every, self._seen = room, 1, 0
        self._stretches: list[list[np.ndarray]] = []

    def add(self, *draws: np.ndarray) -> None:
        """The next stretch of each array, as `[chain, draw, ...]`."""
        skipped = -self._seen % self._every
        self._stretches.append([each[:, skipped :: self._every].copy() for each in draws])
        self._seen += draws[0].shape[1]
        while self._seen > self._room * self._every:
            self._stretches = [[each[:, ::2].copy() for each in self.arrays()]]
            self._every *= 2

    def arrays(self) -> list[np.ndarray]:
        """Each array, with at most `room` draws of a chain."""
        if len(self._stretches) > 1:
            whole = [np.concatenate(parts, axis=1) for parts in zip(*self._stretches, strict=True)]
            self._stretches = [whole]
        return self._stretches[0]
