"""A society's outcomes: what each group did, earned and was thought to be, period by period.

Nothing here draws on the society's random streams, so measuring a run does not alter it.
"""

import json
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.society.community import Community
from socialtom.society.member import Member
from socialtom.society.member_arrays import MemberArrays
from socialtom.society.tally import Counts
from socialtom.worlds.outcomes import EVERYONE, MEASURES

#: Functions by name, from the agents of one group to a number, or to None where there is none.
Measures: TypeAlias = Mapping[str, Callable[[list[Any]], float | None]]

MOST_BELIEFS = 2000  # past which the witnesses are judged on a sample of that many
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, and fall in with no period


class Census:
    """Follows a society from its first step. Call `note_step` after each one.

    Its arrays have an entry for each group, after one for everyone. NaN stands for no value.
    """

    def __init__(self, society: Community, measures: Measures | None = None) -> None:
        world = society.world
        self._society, self._own = society, check_measures(measures)
        self._period = world.outcomes.period(world.steps)
        self._codes = {name: code for code, name in enumerate(["", *world.groups])}
        self._counts: defaultdict[str, Counts] = defaultdict(Counts)  # in the period so far
        self._steps, self._widths = array("q"), array("q")  # of each period; its number of groups
        self._values = array("d")  # by period, measure and group

    def note_step(self) -> None:
        society = self._society
        for group, counts in society.tally.by_group.items():
            self._counts[group] += counts
        if society.clock % self._period == 0 or society.clock == society.world.steps:
            self._close_period(society.member_arrays())

    def table(self) -> pd.DataFrame:
        """`step`, `measure`, `group` and `value`, for the periods that have ended."""
        measures = np.array([*MEASURES, *self._own], object)
        labels = [f"{name} (group)" if name == EVERYONE else name for name in self._codes]
        groups = np.array([EVERYONE, *labels[1:]], object)
        values, widths = np.array(self._values), np.array(self._widths, np.int64)
        ends, known = np.cumsum(widths * len(measures)), np.flatnonzero(~np.isnan(values))
        period = np.searchsorted(ends, known, "right")
        measure, group = np.divmod(known - np.append(0, ends)[period], widths[period])
        step = np.array(self._steps, np.int64)[period]
        columns = {"measure": measures[measure], "group": groups[group], "value": values[known]}
        return pd.DataFrame({"step": step, **columns})

    def snapshot(self) -> dict[str, np.ndarray]:
        counts = {group: astuple(each) for group, each in self._counts.items()}
        return {
            "outcome_steps": np.array([self._steps, self._widths], np.int64),
            "outcome_values": np.array(self._values),
            "outcome_counts": np.array(json.dumps([self._codes, counts])),
        }

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        self._steps, self._widths = (array("q", row) for row in saved["outcome_steps"].tolist())
        self._values = array("d", saved["outcome_values"].tobytes())
        self._codes, counts = json.loads(saved["outcome_counts"].item())
        self._counts.update({group: Counts(*each) for group, each in counts.items()})

    def _close_period(self, arrays: MemberArrays) -> None:
        labels, group = arrays.groups
        for label in dict.fromkeys([*self._counts, *labels]):
            self._codes.setdefault(label, len(self._codes))  # an override may make up a group
        group = np.array([self._codes[label] for label in labels], np.int64)[group]
        with np.errstate(divide="ignore", invalid="ignore"):
            found = self._conduct() | self._minds(arrays, group) | self._witnesses(arrays, group)
        found |= self._measure(arrays.members, group)
        self._steps.append(self._society.clock)
        self._widths.append(len(self._codes))
        self._values.frombytes(np.array([found[m] for m in (*MEASURES, *self._own)]).tobytes())
        self._counts.clear()

    def _conduct(self) -> dict[str, Floats]:
        counts = (self._counts[name] for name in self._codes)
        sums = np.array([(c.choices, c.helped, c.harmed, c.paid, c.present) for c in counts], float)
        sums[0] = sums.sum(axis=0)
        choices, helped, harmed, paid, agent_steps = sums.T
        return {
            "helping": helped / choices,
            "harming": harmed / choices,
            "payoff": np.where(agent_steps, paid / agent_steps, np.nan),
            "choices": choices,
        }

    def _minds(self, arrays: MemberArrays, group: Ints) -> dict[str, Floats]:
        payoff, theta, first_step = (
            arrays.payoff,
            arrays.numbers["theta"],
            arrays.numbers["first_step"],
        )
        income = payoff / np.maximum(self._society.clock + 1 - first_step, 1)
        size, (regard, ties), minded = self._sums(group), arrays.regard, self._minded(arrays)
        return {
            "size": size,
            "inequality": self._gini(group, income, size),
            "rho": self._sums(group, regard * minded) / self._sums(group, ties * minded),
            "theta": self._sums(group, theta * minded) / self._sums(group, minded),
        }

    def _minded(self, arrays: MemberArrays) -> Floats:
        """1 for each agent, but 0 for one who follows a script and so has no true rho or theta."""
        if not self._society.world.has_scripts:
            return np.ones(len(arrays.members))
        return np.array([one.strategy is None for one in arrays.members], float)

    def _gini(self, group: Ints, income: Floats, size: Floats) -> Floats:
        """Half the mean gap between two incomes over their mean magnitude: some are losses."""
        order = income.argsort()
        rising, order = (
            income[order],
            order[group[order].astype(np.min_scalar_type(len(size))).argsort(kind="stable")],
        )
        group, income = group[order], income[order]
        rank = np.arange(len(group)) - np.searchsorted(group, np.arange(len(size)))[group]
        gaps = self._sums(group, (2 * rank + 1 - size[group]) * income)
        gaps[0] = ((2 * np.arange(len(group)) + 1 - len(group)) * rising).sum()
        scale = size * self._sums(group, np.abs(income))
        return np.where(size, np.where(scale, gaps / scale, 0).clip(0), np.nan)

    def _witnesses(self, arrays: MemberArrays, group: Ints) -> dict[str, Floats]:
        """Over the beliefs that are held, by the group of the actor whom they are about."""
        society, n = self._society, len(self._society.witnesses)
        held = np.arange(min(n, MOST_BELIEFS))
        if n > MOST_BELIEFS:
            held = np.sort((held * _GOLDEN % 1 * n).astype(np.int64))
            held = held[np.diff(held, prepend=-1) > 0]
        _, actor, partner = society.witnesses.subjects(held)
        if society.world.reputation.judge == "character":
            true = np.divide(*arrays.regard)[actor]
        else:
            true = arrays.rho(actor, partner)
        known = ~np.isnan(true)  # an actor may have outlived all whom it knew
        believed = society.witnesses.impressions(held[known], society.clock)
        about, errors = group[actor[known]], np.abs(believed - true[known])
        minded = self._minded(arrays)[actor[known]]
        return {
            "reputation": self._sums(about, believed) / self._sums(about),
            "witness_error": self._sums(about, errors * minded) / self._sums(about, minded),
        }

    def _measure(self, members: Sequence[Member], group: Ints) -> dict[str, Floats]:
        """The user's own measures, of each group that has anyone in it."""
        found = {name: np.full(len(self._codes), np.nan) for name in self._own}
        for label, code in self._codes.items() if found else ():
            within = [members[k] for k in np.flatnonzero((group == code) | (code == 0)).tolist()]
            for name, function in self._own.items() if within else ():
                value = function(within.copy())
                if isinstance(value, Real | np.bool_) and not math.isinf(value):
                    found[name][code] = value
                elif value is not None:
                    raise InputError(
                        f'measures: "{name}" returned {value!r:.60} for {label or EVERYONE} at '
                        f"step {self._society.clock}. It must return one finite number, or None."
                    )
        return found

    def _sums(self, group: Ints, values: Floats | None = None) -> Floats:
        """Agents of no group, whose code is 0, count only toward everyone."""
        sums = np.bincount(group, values, len(self._codes)).astype(float)
        sums[0] = sums.sum()
        return sums


def check_measures(measures: Any) -> Measures:
    if measures is None:
        return {}
    if not isinstance(measures, Mapping):
        raise InputError(f"measures: give a dict of functions by name; got {measures!r:.60}.")
    for name, function in measures.items():
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError(f"measures: a name must be some text; got {name!r:.60}.")
        if name in MEASURES:
            raise InputError(f'measures: "{name}" is built in. Choose another name.')
        if not callable(function):
            raise InputError(
                f'measures: "{name}" must be a function of a list of agents; got {function!r:.60}.'
            )
    return dict(measures)
