"""The values of moves in scenes, errands and speeches, for a utility with several parameters."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError, located
from socialtom.inference.decisions import distinct_states
from socialtom.inference.excerpt import Excerpt
from socialtom.lists import starts
from socialtom.theory.encounter import plan_for
from socialtom.theory.utility import OF_CHOICE, Utility

MAX_PLANNED = 3  # free parameters
_PLANNED_POINTS = (1, 41, 15, 7)  # along each, by how many there are


class PlannedValues:
    """They are planned on a grid of minds, and read between its points."""

    def __init__(self, excerpt: Excerpt, utility: Utility) -> None:
        made, self._utility, self._log = excerpt.decisions, utility, excerpt.log
        scene, state = (
            excerpt.table[key].combine_chunks().take(made.position) for key in ("scene", "state")
        )
        row, self._states = distinct_states(scene, state, excerpt.log.episodes)
        counts = [len(excerpt.log.episodes[name].options) for name, _ in self._states]
        self.options = np.flatnonzero((row >= 0).repeat(made.n_options))
        within = np.arange(made.option_start[-1]) - made.option_start[:-1].repeat(made.n_options)
        self.of = (starts(np.array(counts))[row].repeat(made.n_options) + within)[self.options]
        free = [
            p for p in utility.parameters.values() if p.fixed is None and p.name not in OF_CHOICE
        ]
        if len(free) > MAX_PLANNED:
            raise InputError(
                f"{utility.name}: has {len(free)} free parameters. In scenes, errands and speeches "
                f"the limit is {MAX_PLANNED}."
            )
        self._grids = {p.name: np.linspace(*p.range, _PLANNED_POINTS[len(free)]) for p in free}
        minds = np.meshgrid(*self._grids.values(), indexing="ij")
        table = self.plan(
            {name: each.ravel() for name, each in zip(self._grids, minds, strict=True)}
        )
        self._offered = np.isfinite(table[self.of, 0])
        self._table = np.where(np.isfinite(table), table, 0.0).reshape(
            -1, *map(len, self._grids.values())
        )

    def plan(self, minds: Mapping[str, Floats | float]) -> Floats:
        """`(n_options_of_distinct_states, n_minds)`"""
        tables: dict[tuple[str, tuple[int, ...]], Floats] = {}
        for name in dict.fromkeys(name for name, _ in self._states):
            states = [at for of, at in self._states if of == name]
            with located(name):
                values = plan_for(self._log.episodes[name], self._utility, minds)(states)
            tables |= {(name, at): each for at, each in zip(states, values, strict=True)}
        return np.concatenate([tables[key] for key in self._states])

    def write(self, minds: Mapping[str, Floats], values: Floats) -> None:
        places = [
            np.interp(minds[k][:, self.options], g, np.arange(len(g)))
            for k, g in self._grids.items()
        ]
        below = [
            np.minimum(p.astype(int), n - 2)
            for p, n in zip(places, self._table.shape[1:], strict=True)
        ]
        found = np.zeros((len(values), len(self.options)))
        for corner in product((0, 1), repeat=len(places)):
            points = [low + step for low, step in zip(below, corner, strict=True)]
            share = np.prod(
                [1 - np.abs(p - at) for p, at in zip(places, points, strict=True)], axis=0
            )
            found += share * self._table[self.of, *points]
        values[:, self.options] = np.where(self._offered, found, -np.inf)
