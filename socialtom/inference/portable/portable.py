"""What it takes to store an engine's fit, and to set its people before other menus."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from socialtom.arrays import Ints
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.fit import Draws, Fit
from socialtom.inference.likelihood import Candidates
from socialtom.inference.model import Model
from socialtom.inference.people import Alterations, People
from socialtom.inference.result import Inference

F = TypeVar("F", bound=Fit)


@dataclass(frozen=True)
class Portable(ABC, Generic[F]):
    """There is a subclass for each kind of fit that an engine makes of a whole log."""

    fit: F
    model: Model

    kind: ClassVar[str]  # its name in a folder

    @property
    def cells(self) -> int:
        """If `forecaster` reads its actors' choices again, how many numbers a pair takes."""
        return 0

    @property
    @abstractmethod
    def candidates(self) -> Candidates: ...

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that was learned, and any default that it rests on, for `plain_values` to write."""

    @classmethod
    @abstractmethod
    def restored(cls, state: Mapping[str, Any], model: Model, found: Inference) -> Self:
        """The way back. `found` has the log, the tables and the chains' diagnostics."""

    @abstractmethod
    def readers(self, found: Inference) -> dict[str, Any]:
        """The fields of an `Inference` that come from its fit."""

    @abstractmethod
    def people(self, excerpt: Excerpt, n: int, rng: np.random.Generator) -> People:
        """`n` draws of whoever chooses in `excerpt`. Its choices play no part."""

    def person(self, excerpt: Excerpt, rng: np.random.Generator, what_if: Alterations) -> People:
        """One draw of those who were fitted, altered."""
        return self.people(excerpt, 1, rng).altered(what_if)

    def forecaster(self, excerpt: Excerpt, n: int, whole: bool) -> Draws:
        """For an excerpt whose counted decisions are the log's. See `Fit.whole_draws`."""
        return Draws.of(self.people(excerpt, n, np.random.default_rng(0)))


def spaced(total: int, n: int, rng: np.random.Generator) -> Ints:
    """`n` of so many draws, evenly spaced from a random start."""
    return ((np.arange(n) + rng.random()) * total / n).astype(np.int64)


def named_pairs(agents: Sequence[str], pairs: Ints) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays(np.array(agents, object)[pairs.T])


def places_in(known: Excerpt, other: Excerpt) -> tuple[Ints, Ints]:
    """Where each actor and each pair of `other` is among the `known` ones; -1 if it is new."""
    old, new = (named_pairs(each.log.agents, each.decisions.pairs) for each in (known, other))
    actors = old.unique(0).get_indexer(new.unique(0))
    return actors.astype(np.int64), old.get_indexer(new).astype(np.int64)
