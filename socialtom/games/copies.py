"""Copies of a running environment, whose random numbers are ours to set.

`copy.deepcopy` will not do. Its copy would repeat the original's random numbers, and one of an
environment that inherits Gymnasium's `EzPickle`, as PettingZoo's own do, is built anew from the
constructor's arguments, and so forgets where the game stood.
"""

import io
import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from socialtom.errors import InputError


class _Stream(NamedTuple):
    """One generator of random numbers."""

    generator: Any
    get_state: Callable[[], Any]
    set_state: Callable[[Any], None]


def _legacy_stream(generator: Any) -> _Stream:
    def get_state() -> Any:
        state = generator.get_state(legacy=False)
        if "key" in state["state"]:  # NumPy sets it from a list several times as fast
            state["state"]["key"] = state["state"]["key"].tolist()
        return state

    return _Stream(generator, get_state, generator.set_state)


def _global_streams() -> list[_Stream]:
    return [
        _Stream(random, random.getstate, random.setstate),
        _legacy_stream(np.random),
    ]


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random`, which some environments use, and restore them after."""
    kept = [(stream, stream.get_state()) for stream in _global_streams()]
    try:
        for stream, _ in kept:
            stream.generator.seed(seed)
        yield
    finally:
        for stream, state in kept:
            stream.set_state(state)


class Dice:
    """The generators that copies draw from, and the state in which each sample finds them.

    Sample k has the same random numbers whatever the state and the actions, so that luck does not
    favour one action. The first numbers of the n samples fall one in each nth of the unit interval,
    so that a test such as `rng.random() < 0.4` gets its chance to within 1 / n.
    Use it within `seeded_globals`.
    """

    def __init__(self, n_samples: int, rng: np.random.Generator) -> None:
        modern, legacy, plain = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
        bits = modern.bit_generator
        self.own = {
            np.random.Generator: modern,
            np.random.RandomState: legacy,
            random.Random: plain,
        }
        self._streams = [
            _Stream(modern, lambda: bits.state, lambda state: setattr(bits, "state", state)),
            _legacy_stream(legacy),
            _Stream(plain, plain.getstate, plain.setstate),
            *_global_streams(),
        ]
        bits.state = np.random.PCG64(rng.integers(2**32)).state
        for stream in self._streams[1:]:
            stream.generator.seed(int(rng.integers(2**32)))
        self._strata = [_stratified(stream, n_samples) for stream in self._streams]
        self.every = tuple(range(len(self._streams)))

    def set(self, sample: int, streams: Sequence[int]) -> None:
        for k in streams:
            self._streams[k].set_state(self._strata[k][sample][1])

    def drawn_from(self, sample: int) -> tuple[int, ...]:
        """The streams that were used since `every` one was `set` to this sample."""
        following = [stream.generator.random() for stream in self._streams]
        return tuple(k for k in self.every if following[k] != self._strata[k][sample][0])


def _stratified(stream: _Stream, n: int) -> list[tuple[float, Any]]:
    """A first number in each of n strata, in a random order, with the state that gives it."""
    found: dict[int, tuple[float, Any]] = {}
    while len(found) < n:
        state, first = stream.get_state(), stream.generator.random()
        found.setdefault(int(first * n), (first, state))
        for _ in range(16):  # or one sample's later numbers would be the next one's first
            stream.generator.random()
    return list(found.values())


class Snapshot:
    """An environment at one moment. It stays in memory, and is never read from a file."""

    def __init__(self, env: Any) -> None:
        from gymnasium.utils import EzPickle

        shared: list[Any] = []
        kinds = np.random.Generator, np.random.RandomState, random.Random

        class Freezer(pickle.Pickler):
            def persistent_id(self, thing: Any) -> Any:
                if isinstance(thing, type | FunctionType | ModuleType) or _only_draws(thing):
                    shared.append(thing)
                    return len(shared) - 1
                if isinstance(thing, kinds):
                    return next(kind for kind in kinds if isinstance(thing, kind)).__name__
                return None

            def reducer_override(self, thing: Any) -> Any:
                if isinstance(thing, EzPickle):
                    return _blank, (type(thing),), vars(thing), None, None, _refill
                return NotImplemented

        try:
            Freezer(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(env)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"the environment cannot be copied ({error}). Make it without a window, an open "
                "file or a simulator outside Python."
            ) from None
        self._frozen, self._shared = file.getvalue(), shared

    @property
    def nbytes(self) -> int:
        return len(self._frozen)

    def copier(self, dice: Dice) -> Callable[[], Any]:
        """What makes a fresh copy, with the `dice` in place of its own generators."""
        known: dict[Any, Any] = dict(enumerate(self._shared))
        known |= {kind.__name__: generator for kind, generator in dice.own.items()}

        class Thawer(pickle.Unpickler):
            persistent_load = staticmethod(known.__getitem__)

        return lambda: Thawer(io.BytesIO(self._frozen)).load()


def _only_draws(thing: Any) -> bool:
    """Whether it is one of the parts of pygame that cannot be copied, and that hold no state."""
    kind = type(thing)
    return kind.__name__ in ("Surface", "Clock", "Font") and kind.__module__.startswith("pygame")


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def _refill(thing: Any, attributes: dict[str, Any]) -> None:
    vars(thing).update(attributes)
