"""Observers by name, with the defaults that suit a run or a choice log."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.baselines.cues import CueObserver
from socialtom.beliefs.encounter import ErrandEpisode
from socialtom.errors import InputError, one_of
from socialtom.files.settings import check
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.deep.observer import DeepObserver, Sampling
from socialtom.inference.exact import ExactObserver
from socialtom.inference.likelihood import Hypotheses
from socialtom.inference.result import Inference
from socialtom.inference.tracking.dynamics import Rates
from socialtom.inference.tracking.observer import TrackingObserver
from socialtom.logs.log import Log
from socialtom.society.training import other_runs, rehearsals
from socialtom.theory.rules import GridLike, Reputation, Rules, rho_grid, theta_grid
from socialtom.worlds.world import World
from socialtom.worlds.world_file import WorldLike, load_world

OBSERVERS = ("nested", "naive", "cues", "tracking", "depth_1", "full_knowledge")
DEEP_OBSERVERS = ("nested", "naive")  # "depth_1" is the nested one, whatever the depth
PRIORS = ("learned", "uniform")
CHOICE_LOG_RHO = "-2:2:41"
NARROW_RHO = "-1:1:21"  # beyond it, deep regard with an unknown beta has a second reading
CHOICE_LOG_THETA = np.linspace(0, 2, 9)  # times the stakes
REHEARSED_BETAS = (0.5, 32.0)  # over the stakes


@dataclass(frozen=True)
class Assumptions:
    """What a user tells an observer. What is left as None comes from the log."""

    beta: float | str | None = None
    rho: GridLike | None = None
    theta: GridLike | None = None
    prior: str = "learned"
    reputation: Mapping[str, Any] | None = None
    rates: Mapping[str, float] | None = None
    sampling: Sampling = field(default_factory=Sampling)

    def __post_init__(self) -> None:
        one_of("prior", self.prior, PRIORS)
        if self.beta not in (None, "infer"):
            check(Rules, {"beta": self.beta}, 'Give a number or "infer"')
        if self.rho is not None:
            rho_grid(self.rho)
        if self.theta is not None:
            theta_grid(self.theta)
        check(Reputation, self.reputation or {}, "reputation")
        check(Rates, self.rates or {}, "rates")

    def beta_for(self, log: Log) -> float | None:
        if self.beta is None:
            return log.rules.beta if log.rules else None
        return None if self.beta == "infer" else float(self.beta)

    def rho_for(self, log: Log) -> Floats:
        ambiguous = self.sampling.depth != 1 and self.beta_for(log) is None
        default = log.rules.grids.rho if log.rules else NARROW_RHO if ambiguous else CHOICE_LOG_RHO
        return rho_grid(default if self.rho is None else self.rho)

    def hypotheses(self, survey: Survey) -> Hypotheses:
        """Witnesses keep their world's grid of rho; in a choice log they share the observer's."""
        rules, rho = survey.log.rules, self.rho_for(survey.log)
        theta = theta_grid(rules.grids.theta) if rules else CHOICE_LOG_THETA * survey.stake
        return Hypotheses(
            rho,
            theta if self.theta is None else theta_grid(self.theta),
            rho_grid(rules.grids.rho) if rules else rho,
            (rules or Rules()).reputation.replace(**(self.reputation or {})),
        )


def observe(
    name: str, log: Log, assumed: Assumptions, world: World | None = None, map: Map = map
) -> Inference:
    """What the observer called `name` makes of `log`. Only the cues use `world`, to train on."""
    one_of("observer", name, OBSERVERS)
    if assumed.rates and name != "tracking":
        raise InputError(
            f"rates: are for the tracking observer. To the {name} one, minds are fixed."
        )
    if name == "cues":
        return _cues(log, assumed, world).observe(log, map)
    if name == "full_knowledge":
        log = _all_seeing(log)
    survey = Survey.of(log)
    return inverse_planner(name, survey, assumed).read(survey, map)


def inverse_planner(name: str, survey: Survey, assumed: Assumptions) -> ExactObserver:
    """The observer called `name`, which is not the cues, set up for the log in `survey`."""
    hypotheses = assumed.hypotheses(survey)
    if name == "naive":
        hypotheses = replace(hypotheses, theta=np.zeros(1))
    learns = assumed.prior == "learned"
    given = name, hypotheses, assumed.beta_for(survey.log), survey.stake, learns
    if name == "tracking":
        return TrackingObserver(*given, assumed.rates or {})
    if name in DEEP_OBSERVERS and assumed.sampling.depth != 1:
        return DeepObserver(*given, assumed.sampling)
    return ExactObserver(*given)


def train_cues(world: WorldLike, **changes: Any) -> CueObserver:
    """The cue observer, trained on runs of `world` under seeds other than its own.

    Pass it to `infer` as the observer, of this world or another. `changes` go to `load_world`.
    """
    world = load_world(world, **changes)
    return CueObserver.train(other_runs(world), rho_grid(world.grids.rho))


def _cues(log: Log, assumed: Assumptions, world: World | None) -> CueObserver:
    if world is not None:
        return CueObserver.train(other_runs(world, dict(log.episodes)), assumed.rho_for(log))
    if log.episodes:
        raise InputError(f"{log.name}: to train the cues on episodes, pass a run, not its log.")
    survey, beta = Survey.of(log), assumed.beta_for(log)
    low, high = (beta or multiple / survey.stake for multiple in REHEARSED_BETAS)
    grids = assumed.hypotheses(survey)
    grids.reputation.check_plans(survey.most_options)
    lessons = rehearsals(log, grids.rho, grids.theta, (low, high), grids.reputation)
    return CueObserver.train(lessons, grids.rho)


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
