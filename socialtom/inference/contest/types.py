"""`--types auto`: the fewest types of people by which a newcomer's choices are best forecast.

Held-out choices would tell less, since a person's own earlier choices forecast them under any
population.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from socialtom.arrays import Floats
from socialtom.inference.blocks import Survey
from socialtom.inference.engines import engine_for
from socialtom.inference.excerpt import Excerpt, rows_of
from socialtom.inference.general.fit import SampledFit
from socialtom.inference.general.hierarchy import FEWEST_OF_A_TYPE
from socialtom.inference.general.types import fewest_members, gains_for_newcomers
from socialtom.inference.model import MAX_TYPES, Model
from socialtom.inference.recall import with_history
from socialtom.inference.summaries import listed

_EFFORT = 0.015
_LEAST_GAIN, _ERRORS = np.log(20.0), 1.5  # over all the actors, and in standard errors
_AHEAD = 2  # how many more types than the best so far are tried


def count_types(
    survey: Survey, model: Model, most_choices: int, most_types: int = MAX_TYPES
) -> tuple[int, str, dict[str, Any]]:
    """How many; a sentence to say why; and each number's gain over one type, for the record."""
    engine = engine_for(model, survey)
    engine.admit(survey)
    known = with_history(survey, model)
    table = rows_of(known, engine.columns(survey.log), most_choices)
    excerpt = Excerpt.of(known.log, table, engine.candidates.grids)

    def fitted(n_types: int) -> Any:
        trial = replace(model, types=n_types, effort=_EFFORT, seed=None)
        fit = cast(SampledFit, engine_for(trial, survey).fit(excerpt))
        return fit.hierarchy, fit.scores

    plain, n_actors = fitted(1), len(excerpt.decisions.actors)
    gains, best = {1: np.zeros(n_actors)}, 1
    most = min(most_types, n_actors // FEWEST_OF_A_TYPE) if plain[0].learned else 1
    while (n_types := len(gains) + 1) <= min(most, best + _AHEAD):
        gains[n_types] = gains_for_newcomers(plain, typed := fitted(n_types))
        total, error = _total(gains[n_types] - gains[best])
        # A wide type that is nobody's own only makes room for an odd person or two.
        if total > max(_ERRORS * error, _LEAST_GAIN) and fewest_members(*typed) >= FEWEST_OF_A_TYPE:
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
