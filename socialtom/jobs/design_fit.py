"""What a fit's own design can recover: simulate its people, infer again, and compare."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from socialtom.inference.blocks import Survey
from socialtom.inference.engines import engine_for
from socialtom.inference.result import Inference
from socialtom.jobs.design_choices import DesignOptions, scored, usual_repeats
from socialtom.jobs.simulate_fit import doubts_of, limits_of, split_changes
from socialtom.jobs.workers import spread
from socialtom.society.fitted.society import FittedSociety
from socialtom.studies.design import choice_power, effect_power
from socialtom.studies.design.result import DesignResult
from socialtom.worlds.truth import Truth

_FEWEST_REPEATS = 3  # where there are effects, of which each repeat gives one estimate
_MOST_SAMPLED = 5  # repeats, where each runs chains


def design_fit(
    fit: Inference, options: DesignOptions, set: Mapping[str, Any] | None, progress: bool
) -> DesignResult:
    """The observer has the fit's model, and learns its population afresh."""
    extent, changes = split_changes(set, seed=options.seed, agents=options.agents)
    society = FittedSociety(fit, changes, "design")
    n_pairs, people = len(fit.edges), extent.agents or len(society.actors)
    usual = society.menus.count(extent.steps, None) * fit.edges["n"].sum() / fit.n_choices / n_pairs
    asked: dict[int, int | None] = {size: size for size in sorted(options.sizes)}
    asked = asked or {max(round(usual), 1): None}
    enough = usual_repeats(n_pairs * people // len(society.actors))
    enough = enough if fit.mixing is None else min(enough, _MOST_SAMPLED)
    repeats = options.repeats or max(enough, 1 if fit.effects is None else _FEWEST_REPEATS)
    slopes = {name: alter.slope for name, alter in society.what_if.parameters.items()}
    effects, in_conditions, of_one_run = [], [], list[str]()

    def trials(repeat: int) -> Iterator[tuple[Inference, Truth]]:
        for label, size in asked.items():
            made = society.enact(extent.seed + repeat, None if size else extent.steps, people, size)
            survey = Survey.of(made.log)
            with spread(None, None) as map_:
                found = engine_for(society.model, survey).read(survey, map_)
            if found.effects is not None:
                rows = effect_power.beside_truth(found.effects, made.population, slopes)
                effects.append(rows.assign(size=label))
            if found.conditions is not None:
                rows = choice_power.conditions_beside_truth(found.conditions, made.cells)
                in_conditions.append(rows.assign(size=label))
            of_one_run[:] = found.limits
            yield found, made.truth

    said = (
        f"Simulated {people:,} people from the posterior of {society.model.name}, on the menus of "
        f"{fit.log.name}; runs: {repeats}."
    )
    ranges = {name: each.range for name, each in society.utility.parameters.items()}
    result = scored(trials, list(asked), repeats, ranges, said, progress)
    limits = (f"In the last run: {each}" if each in of_one_run else each for each in result.limits)
    result = replace(result, limits=(*doubts_of(fit), *limits_of(fit), *limits))
    if not effects or fit.effects is None:
        return result
    more = [
        {"size": size} | row
        for size, rows in (pd.concat(in_conditions).groupby("size") if in_conditions else ())
        for row in choice_power.recovery_of(rows)
    ]
    recovery = pd.concat([result.recovery, pd.DataFrame(more)], ignore_index=True)
    table = effect_power.power_of(pd.concat(effects), fit.effects, slopes)
    return replace(
        result,
        recovery=recovery.sort_values("size", kind="stable", ignore_index=True),
        effects=table,
    )
