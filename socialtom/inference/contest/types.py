"""`--types auto`: the fewest types of people by which a newcomer's choices are best forecast.

Held-out choices would tell less, since a person's own earlier choices forecast them under any
population.
"""

from dataclasses import replace
from functools import cache, cached_property
from typing import Any, cast

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.blocks import Survey
from socialtom.inference.engines import engine_for
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.general.engine import UtilityEngine
from socialtom.inference.general.hierarchy import FEWEST_OF_A_TYPE, Hierarchy, ScoreDraws
from socialtom.inference.general.types import fewest_members, gains_for_newcomers
from socialtom.inference.model import MAX_TYPES, Model
from socialtom.inference.recall import with_history
from socialtom.inference.summaries import listed

_EFFORT = 0.015
_LEAST_GAIN, _ERRORS = np.log(20.0), 1.5  # over all the actors, and in standard errors
_AHEAD = 2  # how many more types than the best so far are tried


class TypeCounter:
    """Of one model, whatever number of types it has. Each number is fitted once."""

    def __init__(self, survey: Survey, model: Model, most_choices: int) -> None:
        self._survey, self._model, self._most_choices = survey, model, most_choices
        self._fitted, self._gains = cache(self._fit), cache(self._gains_with)

    @cached_property
    def _excerpt(self) -> Excerpt:
        engine = engine_for(self._model, self._survey)
        engine.admit(self._survey)
        known = with_history(self._survey, self._model)
        table = rows_of(known, engine.columns(self._survey.log), self._most_choices)
        return Excerpt.of(known.log, table, engine.candidates.grids)

    def _fit(self, n_types: int) -> tuple[Hierarchy, ScoreDraws]:
        trial = replace(self._model, types=n_types, effort=_EFFORT, seed=None)
        fit = cast(UtilityEngine, engine_for(trial, self._survey)).fit_population(self._excerpt)
        return fit.hierarchy, fit.scores

    def _gains_with(self, n_types: int) -> Floats:
        return gains_for_newcomers(self._fitted(1), self._fitted(n_types))

    def count(self, most_types: int = MAX_TYPES) -> tuple[int, str, dict[str, Any]]:
        """How many; a sentence to say why; and each number's gain over one type, for the record."""
        n_actors = len(self._excerpt.decisions.actors)
        gains, best = {1: np.zeros(n_actors)}, 1
        most = min(most_types, n_actors // FEWEST_OF_A_TYPE) if self._fitted(1)[0].learned else 1
        while (n_types := len(gains) + 1) <= min(most, best + _AHEAD):
            gains[n_types] = self._gains(n_types)
            total, error = _total(gains[n_types] - gains[best])
            is_clear = total > max(_ERRORS * error, _LEAST_GAIN)
            # A wide type that is nobody's own only makes room for an odd person or two.
            if is_clear and fewest_members(*self._fitted(n_types)) >= FEWEST_OF_A_TYPE:
                best = n_types
        record = {
            str(n): dict(zip(("gain", "gain_se"), _total(each), strict=True))
            for n, each in gains.items()
        }
        return best, _why(best, gains), {"taken": best, "tried": record}


def _total(gains: Floats) -> tuple[float, float]:
    return float(gains.sum()), float(gains.std() * np.sqrt(len(gains)))


def _why(best: int, gains: dict[int, Floats]) -> str:
    if len(gains) == 1:
        return "Took one type: too few actors have parameters of their own to tell more."
    test = f"with each of {len(gains[1]):,} actors left out in turn"
    more = [str(n) for n in gains if n > best]
    rest = f"{listed(more, 'or')} types forecast their choices no better, or not clearly"
    if any(_total(gains[int(n)] - gains[best])[0] > _LEAST_GAIN for n in more):
        rest += f", or only with a type of under {FEWEST_OF_A_TYPE} people"
    if best == 1:
        return f"Took one type: {test}, {rest}."
    total, error = _total(gains[best])
    return (
        f"Took {best} types: {test}, they beat one type by {total:.1f} ± {error:.1f} in log "
        f"likelihood{f', and {rest}' if more else ''}."
    )
