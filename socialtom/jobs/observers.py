"""Observers by name, with the defaults that suit a run or a choice log."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from socialtom.baselines.cues import CueBaseline
from socialtom.beliefs.encounter import ErrandEpisode
from socialtom.errors import InputError, one_of
from socialtom.files.settings import check
from socialtom.inference.axes import Axis, Cells
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.deep.observer import DeepObserver, Sampling
from socialtom.inference.exact import ExactObserver
from socialtom.inference.likelihood import ONLY_ZERO, Candidates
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
RHO_REACH, THETA_REACH = 32.0, 12.0  # of default grids: a choice log's rho; times the top theta
FEWEST_RHO_POINTS, THETA_POINTS = 21, 12
REHEARSED_BETAS = (0.5, 32.0)  # over the stakes
_OF_SAMPLING = ("damping", "effort", "seed")


@dataclass(frozen=True)
class Assumptions:
    """What a user tells an observer. What is left as None comes from the log."""

    beta: float | str | None = None
    rho: GridLike | None = None
    theta: GridLike | None = None
    prior: str | None = None
    reputation: Mapping[str, Any] | None = None
    rates: Mapping[str, float] | None = None
    depth: int | float | str | None = None
    damping: float | None = None
    effort: float | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.prior is not None:
            one_of("prior", self.prior, PRIORS)
        if self.beta not in (None, "infer"):
            check(Rules, {"beta": self.beta}, 'Give a number or "infer"')
        if self.rho is not None:
            rho_grid(self.rho)
        if self.theta is not None:
            theta_grid(self.theta)
        check(Reputation, self.reputation or {}, "reputation")
        check(Rates, self.rates or {}, "rates")
        self.sampling(Rules())

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the settings with these `names` that the user gave."""
        values = {name: getattr(self, name) for name in names}
        return {
            k: v for k, v in values.items() if not (v is None or (isinstance(v, dict) and not v))
        }

    def sampling(self, rules: Rules | None) -> Sampling:
        given = {"depth": (rules or Rules()).depth} | self.given("depth", *_OF_SAMPLING)
        return check(Sampling, given, "infer")

    def beta_for(self, log: Log) -> float | None:
        if self.beta is None:
            return log.rules.beta if log.rules else None
        return None if self.beta == "infer" else float(self.beta)

    def candidates(self, survey: Survey) -> Candidates:
        """Witnesses keep their world's grid of rho; in a choice log they share the observer's."""
        rules, rho = survey.log.rules, self._rho(survey.log)
        return Candidates(
            rho,
            self._theta(survey),
            self.beta_for(survey.log),
            survey.stake,
            rho_grid(rules.grids.rho) if rules else rho.grid,
            (rules or Rules()).reputation.replace(**(self.reputation or {})),
        )

    def _rho(self, log: Log) -> Axis:
        """A world's rho lies within its grid. A real person's may lie anywhere."""
        ambiguous = self.sampling(log.rules).depth != 1 and self.beta_for(log) is None
        if self.rho is None and not log.rules and not ambiguous:
            grid = rho_grid(CHOICE_LOG_RHO)
            return Axis(grid, (-RHO_REACH, RHO_REACH), n_warped=len(grid))
        default = log.rules.grids.rho if log.rules else NARROW_RHO
        grid = rho_grid(default if self.rho is None else self.rho)
        half = (grid[-1] - grid[0]) / 2
        unit = max(min(half, 1), half / 2)
        if self.rho is not None:
            return Axis(grid, unit=unit)
        # A whole number of steps between the world's points, at which episodes are planned exactly.
        steps = (len(grid) - 1) * int(np.ceil((FEWEST_RHO_POINTS - 1) / (len(grid) - 1)))
        grid = np.linspace(grid[0], grid[-1], steps + 1)
        low, *_, high = Cells.around(grid).edges
        return Axis(grid, (low, high), unit)

    def _theta(self, survey: Survey) -> Axis:
        rules = survey.log.rules
        grid = theta_grid(rules.grids.theta) if rules else CHOICE_LOG_THETA * survey.stake
        if not survey.watched:
            return ONLY_ZERO
        if self.theta is not None or len(grid) == 1:
            grid = grid if self.theta is None else theta_grid(self.theta)
            return Axis(grid, unit=grid[-1] / 8 or 1.0)
        return Axis(grid, (0.0, THETA_REACH * grid[-1]), grid[-1] / 8, THETA_POINTS, atom=True)

    def idle(self, name: str, log: Log, watched: bool) -> list[str]:
        """A sentence for each setting that was given, and that the observer `name` cannot use."""
        reasons: dict[str, str] = {}
        if name not in DEEP_OBSERVERS or self.sampling(log.rules).depth == 1:
            reasons |= dict.fromkeys(_OF_SAMPLING, "nothing is sampled at depth 1")
        if name == "naive" or not watched:
            why = "the naive observer takes theta to be 0" if watched else "no choice was witnessed"
            reasons |= dict.fromkeys(("theta", "reputation"), why)
        if name == "cues":
            unused = ("prior", *(("beta", "theta", "reputation") if log.rules else ()))
            reasons |= dict.fromkeys(unused, "the cues have no model of a mind")
        return [f"--{key} has no effect: {reasons[key]}." for key in self.given(*reasons)]


def usual_observer(log: Log, assumed: Assumptions) -> str:
    """The one that reads a run by its own rules."""
    changes = bool(assumed.rates) or (log.rules is not None and log.rules.changes)
    return "tracking" if changes and assumed.depth in (None, 1, "1") else "nested"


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


def inverse_planner(name: str, survey: Survey, assumed: Assumptions) -> ExactObserver:
    """The observer called `name`, which is not the cues, set up for the log in `survey`."""
    candidates, learns = assumed.candidates(survey), assumed.prior != "uniform"
    if name == "naive":
        candidates = replace(candidates, theta=ONLY_ZERO)
    if name == "tracking":
        return TrackingObserver(name, candidates, learns, assumed.rates or {})
    sampling = assumed.sampling(survey.log.rules)
    if name in DEEP_OBSERVERS and sampling.depth != 1:
        return DeepObserver(name, candidates.shared(), learns, sampling)
    return ExactObserver(name, candidates, learns)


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
    >>> train_cues("factions", steps=3).n_pairs >= 2000
    True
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
        rehearsals(log, rho, assumed_of.theta.grid, (low, high), reputation), rho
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
