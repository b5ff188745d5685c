"""Design a study of choices: simulate a world or a set of menus, infer, and score by size."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, StrictInt

from socialtom.errors import InferenceWarning, InputError
from socialtom.files.bounds import Positive
from socialtom.files.settings import Settings
from socialtom.inference.result import Inference
from socialtom.inference.verdicts import NEAR_ZERO
from socialtom.jobs.infer import infer
from socialtom.jobs.simulate import simulate
from socialtom.logs.log import Log
from socialtom.progress import counted
from socialtom.studies.design import choice_power
from socialtom.studies.design.menu_takers import take_menus
from socialtom.studies.design.result import DesignResult
from socialtom.theory.utility import Utility
from socialtom.worlds.truth import Truth
from socialtom.worlds.world import World

SIZES = (2, 5, 10, 20, 50)
PEOPLE = 100
_UNIT = "choices for each pair"
_ENOUGH_PAIRS, _MOST_REPEATS = 400, 20
_PILOT_STEPS = 5

# From the number of a repeat: what is inferred at each size in turn, and the truth at that time.
Trials = Callable[[int], Iterator[tuple[Inference, Truth]]]


class DesignOptions(Settings):
    """The numbers that `design` takes."""

    sizes: tuple[Annotated[StrictInt, Field(ge=1, le=1000)], ...] = Field(max_length=20)
    repeats: int | None = Field(ge=1, le=5000)
    seed: int | None = Field(ge=0)
    agents: int | None = Field(ge=2)
    beta: Positive | None


def design_world(world: World, options: DesignOptions, progress: bool) -> DesignResult:
    """Each size is the run up to the step at which the average pair has made that many choices."""
    sizes = sorted({*options.sizes}) or SIZES
    pilot = simulate(world, steps=_PILOT_STEPS)
    pairs = len(pilot.truth.edges)
    if not (rate := len(pilot.log.by_partner().table()) / _PILOT_STEPS):
        raise InputError(f"{world.name}: nobody makes a choice in its first {_PILOT_STEPS} steps.")
    steps = [max(round(size * pairs / rate), 1) for size in sizes]

    def trials(repeat: int) -> Iterator[tuple[Inference, Truth]]:
        run = simulate(world, seed=world.seed + repeat, steps=steps[-1])
        for step in steps:
            yield infer(run.log.until(step)), run.truth.at(step)

    repeats = options.repeats or usual_repeats(pairs)
    said = f"Simulated {world.name} with {world.n_agents:,} agents; runs: {repeats}."
    ranges = {name: (each.low, each.high) for name, each in world.quantities.items()}
    result = scored(trials, sizes, repeats, ranges, said, progress)
    result.power["steps"] = steps
    return result


def design_menus(
    menus: Log, utility: Utility, options: DesignOptions, progress: bool
) -> DesignResult:
    """The observer is told the utility, and infers beta as it would from real choices."""
    sizes = sorted({*options.sizes}) or SIZES
    people, beta, seed = options.agents or PEOPLE, options.beta, options.seed or 0
    usual = take_menus(menus, utility, people, sizes[-1], beta, seed)[1].agents.beta
    beta = float(usual[0]) if usual.nunique() == 1 and "beta" not in utility.parameters else beta

    def trials(repeat: int) -> Iterator[tuple[Inference, Truth]]:
        log, truth = take_menus(menus, utility, people, sizes[-1], beta, seed + repeat)
        for size in sizes:
            yield infer(log.until(size), utility=utility), truth

    repeats = options.repeats or usual_repeats(people)
    said = (
        f"Simulated {people:,} people with the {utility.name} utility"
        + (f" and beta = {beta:.3g}" if beta else "")
        + f", on {len(menus.table()):,} menus; runs: {repeats}."
    )
    ranges = {name: each.range for name, each in utility.parameters.items()}
    return scored(trials, sizes, repeats, ranges, said, progress)


def usual_repeats(pairs: int) -> int:
    return int(np.clip(-(-_ENOUGH_PAIRS // max(pairs, 1)), 1, _MOST_REPEATS))


def scored(
    trials: Trials,
    sizes: Sequence[int],
    repeats: int,
    ranges: Mapping[str, tuple[float, float]],
    said: str,
    progress: bool,
) -> DesignResult:
    verdicts: dict[int, list[Any]] = {size: [] for size in sizes}
    estimates: dict[int, list[Any]] = {size: [] for size in sizes}
    found = (trial for repeat in range(repeats) for trial in trials(repeat))
    with warnings.catch_warnings():
        # Those of the smaller sizes are expected. Those of the largest are passed on as limits.
        warnings.simplefilter("ignore", InferenceWarning)
        for size in counted([*sizes] * repeats, "inferring", "log", progress):
            inference, truth = next(found)
            verdicts[size].append(choice_power.verdicts_beside_truth(inference, truth))
            estimates[size].append(choice_power.estimates_beside_truth(inference, truth))
    power = pd.DataFrame({"size": s} | choice_power.power_of(pd.concat(verdicts[s])) for s in sizes)
    recovery = pd.DataFrame(
        {"size": size} | row
        for size in sizes
        for row in choice_power.recovery_of(pd.concat(estimates[size]))
    )
    limits = [*choice_power.unsigned(power), *choice_power.unidentified(recovery, ranges)]
    limits += inference.limits
    limits += [f"At the largest size, infer warned: {doubt}" for doubt in inference.warnings]
    meaning = (
        f"Power is the share of the ties with a rho {NEAR_ZERO} or more from 0 that get the right "
        "verdict, helps or hinders. Wrong is the share of all ties that get a false one."
    )
    return DesignResult(power, _UNIT, (said, meaning), tuple(limits), recovery=recovery)
