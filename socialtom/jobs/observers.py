"""Observers by name, set up for a log."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from socialtom.baselines.cues import CueBaseline
from socialtom.beliefs.encounter import ErrandEpisode
from socialtom.errors import InputError, one_of
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.deep.observer import DeepObserver
from socialtom.inference.exact import ExactObserver
from socialtom.inference.forecasts import Planner
from socialtom.inference.general.hierarchy import NOISE
from socialtom.inference.general.observer import UtilityObserver
from socialtom.inference.general.one_price import for_one_price
from socialtom.inference.result import Inference
from socialtom.inference.tracking.observer import TrackingObserver
from socialtom.jobs.assumptions import DEEP_OBSERVERS, Assumptions
from socialtom.logs.log import Log
from socialtom.society.training import other_runs, training_runs
from socialtom.theory.parameter import Flat, Parameter
from socialtom.theory.rules import rho_grid
from socialtom.theory.utility import LINEAR
from socialtom.worlds.world import World
from socialtom.worlds.world_file import WorldLike, load_world

OBSERVERS = ("nested", "naive", "cues", "tracking", "depth_1", "full_knowledge")
REHEARSED_BETAS = (0.5, 32.0)  # over the stakes


def usual_observer(log: Log, assumed: Assumptions) -> str:
    """The one that reads a run by its own rules."""
    changes = bool(assumed.rates) or (log.rules is not None and log.rules.changes)
    able = assumed.depth in (None, 1, "1") and (bool(assumed.rates) or assumed.on_grids(log))
    return "tracking" if changes and able else "nested"


def observe(
    name: str, log: Log, assumed: Assumptions, world: World | None = None, map: Map = map
) -> Inference:
    """What the observer called `name` makes of `log`. Only the cues use `world`, to train on."""
    one_of("observer", name, OBSERVERS)
    if assumed.rates and name != "tracking":
        raise InputError(
            f"rates: are for the tracking observer. To the {name} one, minds are fixed."
        )
    if assumed.sampling(None).depth != 1 and name not in DEEP_OBSERVERS:
        raise InputError("depth: above 1 is for the nested and the naive observer.")
    survey = Survey.of(_all_seeing(log) if name == "full_knowledge" else log)
    if name == "cues":
        return _cues(survey, assumed, world).observe(log, map)
    return inverse_planner(name, survey, assumed).read(survey, map)


def inverse_planner(name: str, survey: Survey, assumed: Assumptions) -> Planner:
    """The observer called `name`, which is not the cues, set up for the log in `survey`."""
    candidates, learns = assumed.candidates(survey, name), assumed.prior != "uniform"
    sampling = assumed.sampling(survey.log.rules)
    deep = name in DEEP_OBSERVERS and sampling.depth != 1
    if not assumed.on_grids(survey.log):
        if deep or name == "tracking":
            what = "depth: above 1" if deep else "The tracking observer"
            survey.log.refuse_several(what)
            raise InputError(f"{what} is for the linear utility alone, with no lapses and no --by.")
        return of_any_utility(name, survey, assumed)
    if name == "tracking":
        return TrackingObserver(name, candidates, learns, assumed.rates or {})
    if deep:
        return DeepObserver(name, candidates, learns, sampling)
    return ExactObserver(name, candidates, learns)


def of_any_utility(name: str, survey: Survey, assumed: Assumptions) -> UtilityObserver:
    """What is given on the command line takes the place of what the utility lists."""
    log, candidates = survey.log, assumed.candidates(survey, name)
    utility, given = assumed.utility_for(log), []
    listed, sampling = utility.parameters, assumed.sampling(None)
    varying = tuple(key for key in listed if key not in ("lapse", "theta", *assumed.same))
    if (
        assumed.by
        and assumed.prior == "uniform"
        and any(listed[key].per != "population" for key in varying if listed[key].fixed is None)
    ):
        raise InputError(
            "by: compares populations, which a learned prior describes. Leave out --prior uniform."
        )
    if assumed.by and all(listed[key].fixed is not None for key in varying):
        raise InputError(f"by: {utility.name} has no free parameter that could differ.")
    if "rho" in listed and (
        assumed.rho is not None
        or (
            log.rules and utility.is_plain and listed["rho"].range == LINEAR.parameters["rho"].range
        )
    ):
        grid, per = candidates.rho.grid, listed["rho"].per
        prior = Flat(grid[0], grid[-1]) if assumed.rho is None else grid
        given.append(Parameter("rho", prior, per=per))
    if candidates.beta:
        given.append(Parameter("beta", candidates.beta))
    dropped = ["beta"] * (assumed.beta == "infer") + ["theta"] * (assumed.theta is not None)
    utility = utility.with_parameters(*given, without=dropped)
    learns = assumed.prior != "uniform"
    utility, limits = for_one_price(utility, survey, learns)
    varying = tuple(key for key in (*varying, *NOISE) if key not in assumed.same)
    return UtilityObserver(
        name,
        candidates,
        learns,
        utility,
        assumed.by,
        varying,
        sampling.effort,
        sampling.seed,
        limits,
    )


def train_cues(world: WorldLike, **changes: Any) -> CueBaseline:
    """The cue observer, trained on runs of a world under seeds other than its own.

    Parameters
    ----------
    world, **changes
        As for `load_world`.

    Returns
    -------
    observer
        Pass it to `infer` as the `observer`, of this world or of another.

    Example
    -------
    >>> import socialtom as st
    >>> st.infer(st.simulate("village", steps=3), observer=train_cues("village", steps=3))
    <Inference: the cues observer on ... pairs>
    """
    world = load_world(world, **changes)
    return CueBaseline.train(other_runs(world), rho_grid(world.grids.rho))


def _cues(survey: Survey, assumed: Assumptions, world: World | None) -> CueBaseline:
    log, assumed_of = survey.log, assumed.candidates(survey)
    rho, reputation = assumed_of.rho.grid, assumed_of.reputation
    if world is not None:
        return CueBaseline.train(other_runs(world, dict(log.episodes)), rho)
    if log.episodes:
        raise InputError(f"{log.name}: to train the cues on episodes, pass a run, not its log.")
    low, high = (assumed_of.beta or multiple / survey.stake for multiple in REHEARSED_BETAS)
    reputation.check_plans(survey.most_options)
    return CueBaseline.train(
        training_runs(log, rho, assumed_of.theta.grid, (low, high), reputation), rho
    )


def _all_seeing(log: Log) -> Log:
    """The same log, with its errands valued as if the actor knew what is where."""
    errands = {
        name: episode.omniscient()
        for name, episode in log.episodes.items()
        if isinstance(episode, ErrandEpisode)
    }
    if not errands:
        raise InputError(f"{log.name}: has no errands, so its actors already know everything.")
    return replace(log, episodes={**log.episodes, **errands})
