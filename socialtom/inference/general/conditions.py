"""The conditions of an experiment: columns by whose levels the parameters may differ."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.decisions import Decisions, stakes_of
from socialtom.inference.excerpt import Excerpt
from socialtom.logs.levels import check_levels
from socialtom.logs.log import Log

MAX_LEVELS, MAX_COMBINATIONS = 12, 256

#: The numbers of the columns in an effect: none for the mean, one, or several for an interaction.
Term = tuple[int, ...]
#: One contrast of a term: for each of its columns, the column's number and which of its contrasts.
Contrast = tuple[tuple[int, int], ...]


def terms_of(by: Sequence[str], log: Log) -> list[tuple[str, ...]]:
    """The columns in each effect that `by` asks for. "a:b" and "a*b" bring a and b with them."""
    terms: dict[frozenset[str], tuple[str, ...]] = {}
    for asked in by:
        parts = [asked] if asked in log.extras else re.split(r"\s*[:*]\s*", str(asked))
        names = tuple(dict.fromkeys(log.extra(part) for part in parts))
        for size in range(1, len(names) + 1):
            for term in combinations(names, size):
                terms.setdefault(frozenset(term), term)
    return list(terms.values())


@dataclass(frozen=True)
class Conditions:
    columns: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]  # of each column, in sorted order
    terms: tuple[Term, ...]  # the first is the mean
    codes: Ints  # (n_decisions, n_columns) the level of each

    @classmethod
    def of(cls, by: Sequence[str], excerpt: Excerpt) -> "Conditions":
        """Levels are those of the decisions that are counted."""
        named, made = terms_of(by, excerpt.log), excerpt.decisions
        columns = tuple(term[0] for term in named if len(term) == 1)
        read = [_levels(excerpt, column) for column in columns]
        if (size := math.prod(len(levels) for levels, _ in read)) > MAX_COMBINATIONS:
            raise InputError(f"by: {size:,} combinations is past the limit of {MAX_COMBINATIONS}.")
        terms = ((), *(tuple(sorted(map(columns.index, term))) for term in named))
        codes = np.array([codes for _, codes in read], np.int64).reshape(len(columns), len(made))
        return cls(columns, tuple(levels for levels, _ in read), terms, codes.T)

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """Every contrast of every term. The first is the mean."""
        return [
            tuple(zip(term, which, strict=True))
            for term in self.terms
            for which in product(*(range(len(self.levels[c]) - 1) for c in term))
        ]

    @property
    def combinations(self) -> Ints:
        """`(n, n_columns)` the codes of every combination of levels, in the order of a table."""
        return np.array(list(product(*(range(len(each)) for each in self.levels))), np.int64)

    def stakes(self, made: Decisions) -> Floats:
        """`(n_decisions,)` the usual stakes in each one's condition, over the whole log's."""
        stakes = stakes_of(made.own, made.other, made.option_start)
        known = made.counted & (stakes > 1e-9 * stakes.max())
        logs = pd.Series(np.log(np.where(known, stakes, np.nan)))
        usual = logs.groupby(list(self.codes.T)).transform("mean")
        return np.exp((usual - logs.mean()).fillna(0).to_numpy())

    def weights(self, contrasts: Sequence[Contrast], codes: Ints) -> Floats:
        """`(len(codes), len(contrasts))`. They are Helmert's, and -1/2 and 1/2 for two levels."""
        weights = np.ones((len(codes), len(contrasts)))
        for k, contrast in enumerate(contrasts):
            for column, which in contrast:
                level, size = codes[:, column], which + 1
                weights[:, k] *= (size * (level == size) - (level < size)) / (
                    2 * size * (size + 1)
                ) ** 0.5
        return weights


def _levels(excerpt: Excerpt, column: str) -> tuple[tuple[str, ...], Ints]:
    log, made, flat = excerpt.log, excerpt.decisions, excerpt.cells(column)
    first = made.option_start[:-1]

    def refuse(options: np.ndarray, cause: str) -> None:
        for option in np.flatnonzero(options)[:1]:
            raise InputError(f'{excerpt.place(option)}, column "{column}": {cause}')

    check_levels(flat, column, excerpt.place)
    refuse(flat.is_null().to_numpy(zero_copy_only=False), "has no value, and --by needs a level.")
    levels = flat.filter(made.counted.repeat(made.n_options)).unique().sort()
    if not 2 <= len(levels) <= MAX_LEVELS:
        raise InputError(
            f'{log.name}: --by takes a column with 2 to {MAX_LEVELS} levels, and "{column}" has '
            f"{len(levels):,}.{' A number can go in a formula.' * (len(levels) > 1)}"
        )
    codes = pc.index_in(flat, levels).fill_null(-1).to_numpy()
    unequal = codes != codes[first].repeat(made.n_options)
    refuse(
        unequal,
        "differs between the options of one choice, so it is no condition. It can go in a formula.",
    )
    refuse(codes < 0, "is a level at which no choice was made.")
    return tuple(map(_label, levels.to_pylist())), codes[first]


def _label(level: object) -> str:
    if isinstance(level, bool):
        return "yes" if level else "no"
    return f"{level:.15g}" if isinstance(level, float) else str(level)
