"""The columns that parameters may differ by: conditions with levels, and covariates."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError, did_you_mean
from socialtom.inference.decisions import Decisions, stakes_of
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.model import Model
from socialtom.logs.levels import check_levels
from socialtom.logs.log import Log

MAX_LEVELS, MAX_COMBINATIONS = 12, 256
_WITHIN_A_CHOICE = (
    "differs between the options of one choice, so it is no condition. It can go in a formula."
)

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


class Covariate(NamedTuple):
    """Its first two `values` stand for all: with `shares`, they have its first three moments."""

    name: str
    values: Floats  # those two, and then each that occurs
    shares: Floats

    @classmethod
    def of(cls, excerpt: Excerpt, name: str) -> tuple["Covariate", Ints]:
        """Also gives each decision's place in `values`. Every actor weighs the same."""
        made, flat = excerpt.decisions, excerpt.column(name, "--covariate")
        each, actor = flat[made.option_start[:-1]], made.owner[made.pair][made.counted]
        _refuse(excerpt, name, ~np.isfinite(flat), "is not a finite number.")
        _refuse(excerpt, name, flat != each.repeat(made.n_options), _WITHIN_A_CHOICE)
        known, weights = each[made.counted], 1 / np.bincount(actor)[actor]
        if not np.ptp(known):
            raise InputError(f'{excerpt.log.name}: the covariate "{name}" is always {known[0]:g}.')
        mean = np.average(known, weights=weights)
        second, third = (np.average((known - mean) ** k, weights=weights) for k in (2, 3))
        lean = third / second / 2
        two = lean + np.array([-1, 1]) * np.sqrt(second + lean**2)
        values, codes = np.unique(each, return_inverse=True)
        return cls(name, np.r_[mean + two, values], np.abs(two[::-1]) / np.ptp(two)), codes + 2

    def weights(self, values: Floats) -> Floats:
        """From its mean, in units of two sds: -1/2 and 1/2 for two values that are as common."""
        two = self.values[:2]
        return (values - self.shares @ two) / (2 * np.ptp(two) * np.sqrt(self.shares.prod()))


@dataclass(frozen=True)
class Conditions:
    """Columns are numbered with the conditions first, and then the covariates."""

    columns: tuple[str, ...]  # of the conditions
    levels: tuple[tuple[str, ...], ...]  # of each of those, in sorted order
    terms: tuple[Term, ...]  # the first is the mean
    codes: Ints  # (n_decisions, n_columns) the level of each
    baselines: tuple[int, ...]  # the level that each condition's differences are taken from
    covariates: tuple[Covariate, ...]

    @classmethod
    def of(cls, model: Model, excerpt: Excerpt) -> "Conditions":
        """Levels are those of the decisions that are counted."""
        log, made = excerpt.log, excerpt.decisions
        named = terms_of(model.by, log)
        columns = tuple(term[0] for term in named if len(term) == 1)
        numbers = list(dict.fromkeys(map(log.extra, model.covariate)))
        for name in set(columns).intersection(numbers):
            raise InputError(f'covariate: "{name}" is also in --by. Give it as one or the other.')
        read = [_levels(excerpt, column) for column in columns]
        levels = tuple(each for each, _ in read)
        if (size := math.prod(map(len, levels)) * 2 ** len(numbers)) > MAX_COMBINATIONS:
            raise InputError(
                f"by: {size:,} combinations is past the limit of {MAX_COMBINATIONS}."
                + " A covariate counts as two levels." * bool(numbers)
            )
        measured = [Covariate.of(excerpt, name) for name in numbers]
        terms = [(), *(tuple(sorted(map(columns.index, term))) for term in named)]
        terms += [(len(columns) + k,) for k in range(len(numbers))]
        codes = np.array([codes for _, codes in [*read, *measured]], np.int64)
        return cls(
            columns,
            levels,
            tuple(terms),
            codes.reshape(len(columns) + len(numbers), len(made)).T,
            _baselines(model.baseline or {}, dict(zip(columns, levels, strict=True)), log),
            tuple(each for each, _ in measured),
        )

    @property
    def names(self) -> tuple[str, ...]:
        """Of all the columns."""
        return *self.columns, *(each.name for each in self.covariates)

    @cached_property
    def shares(self) -> list[Floats]:
        """For each column, how much each of its levels counts in a mean over them."""
        even = [np.full(len(each), 1 / len(each)) for each in self.levels]
        return [*even, *(each.shares for each in self.covariates)]

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """Every contrast of every term. The first is the mean."""
        return [
            tuple(zip(term, which, strict=True))
            for term in self.terms
            for which in product(*(range(len(self.shares[c]) - 1) for c in term))
        ]

    @property
    def combinations(self) -> Ints:
        """`(n, n_columns)` the codes of every combination of levels, in the order of a table."""
        return np.array(list(product(*(range(len(each)) for each in self.shares))), np.int64)

    def averaged(self, values: Floats, but: Term = ()) -> Floats:
        """`values[..., combination]` over the levels of all columns `but` some, which get axes."""
        table = values.reshape(*values.shape[:-1], *map(len, self.shares))
        for k in reversed(range(len(self.shares))):
            if k not in but:
                table = np.tensordot(table, self.shares[k], (values.ndim - 1 + k, 0))
        return table

    def stakes(self, made: Decisions) -> Floats:
        """`(n_decisions,)` the usual stakes in each one's condition, over the whole log's."""
        if not self.columns:
            return np.ones(len(made))
        stakes = stakes_of(made.own, made.other, made.option_start)
        known = made.counted & (stakes > 1e-9 * stakes.max())
        logs = pd.Series(np.log(np.where(known, stakes, np.nan)))
        usual = logs.groupby(list(self.codes.T[: len(self.columns)])).transform("mean")
        return np.exp((usual - logs.mean()).fillna(0).to_numpy())

    def weights(self, contrasts: Sequence[Contrast], codes: Ints) -> Floats:
        """`(len(codes), len(contrasts))`. They are Helmert's, and -1/2 and 1/2 for two levels."""
        weights = np.ones((len(codes), len(contrasts)))
        for k, contrast in enumerate(contrasts):
            for column, which in contrast:
                level, size = codes[:, column], which + 1
                if column < len(self.columns):
                    apart = size * (level == size) - (level < size)
                    weights[:, k] *= apart / (2 * size * (size + 1)) ** 0.5
                else:
                    covariate = self.covariates[column - len(self.columns)]
                    weights[:, k] *= covariate.weights(covariate.values[level])
        return weights


def _baselines(
    given: Mapping[str, Any], levels: Mapping[str, tuple[str, ...]], log: Log
) -> tuple[int, ...]:
    """The first level of each column, unless another is given, in any case of its letters."""
    found = dict.fromkeys(levels, 0)
    for name, level in given.items():
        if (column := log.extra(name)) not in levels:
            raise InputError(f'baseline: "{name}" is not a column of --by.')
        label, known = _label(level), [each.casefold() for each in levels[column]]
        if known == ["no", "yes"]:
            label = {"0": "no", "1": "yes"}.get(label, label)
        if label.casefold() not in known:
            hint = did_you_mean(label, levels[column])
            raise InputError(f'baseline: the column "{column}" has no level "{label}".{hint}')
        found[column] = known.index(label.casefold())
    return tuple(found.values())


def _refuse(excerpt: Excerpt, column: str, options: np.ndarray, cause: str) -> None:
    for option in np.flatnonzero(options)[:1]:
        raise InputError(f'{excerpt.place(option)}, column "{column}": {cause}')


def _levels(excerpt: Excerpt, column: str) -> tuple[tuple[str, ...], Ints]:
    log, made, flat = excerpt.log, excerpt.decisions, excerpt.cells(column)
    first, refuse = made.option_start[:-1], partial(_refuse, excerpt, column)
    check_levels(flat, column, excerpt.place)
    refuse(flat.is_null().to_numpy(zero_copy_only=False), "has no value, and --by needs a level.")
    levels = flat.filter(made.counted.repeat(made.n_options)).unique().sort()
    if not 2 <= len(levels) <= MAX_LEVELS:
        hint = " A number can be a --covariate, or go in a formula." * (len(levels) > 1)
        raise InputError(
            f'{log.name}: --by takes a column with 2 to {MAX_LEVELS} levels, and "{column}" has '
            f"{len(levels):,}.{hint}"
        )
    codes = pc.index_in(flat, levels).fill_null(-1).to_numpy()
    refuse(codes != codes[first].repeat(made.n_options), _WITHIN_A_CHOICE)
    refuse(codes < 0, "is a level at which no choice was made.")
    return tuple(map(_label, levels.to_pylist())), codes[first]


def _label(level: object) -> str:
    if isinstance(level, bool):
        return "yes" if level else "no"
    return f"{level:.15g}" if isinstance(level, float) else str(level)
