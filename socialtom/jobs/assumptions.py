"""What a user tells an observer, and the defaults that suit a run or a choice log."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from socialtom.errors import InputError, one_of
from socialtom.files.settings import check
from socialtom.inference.axes import Axis, Cells
from socialtom.inference.blocks import Survey
from socialtom.inference.deep.observer import Sampling
from socialtom.inference.general.hierarchy import NOISE
from socialtom.inference.likelihood import ONLY_ZERO, Candidates
from socialtom.inference.result import Inference
from socialtom.inference.tracking.dynamics import Rates
from socialtom.logs.log import Log
from socialtom.theory.parameter import Flat
from socialtom.theory.rules import GridLike, Reputation, Rules, rho_grid, theta_grid
from socialtom.theory.several import BY_CHARACTER
from socialtom.theory.utility import LINEAR, Utility, UtilityLike

DEEP_OBSERVERS = ("nested", "naive")  # "depth_1" is the nested one, whatever the depth
PRIORS = ("learned", "uniform")
AUTO = "auto"
NARROW_RHO = "-1:1:21"  # beyond it, deep regard with an unknown beta has a second reading
CHOICE_LOG_THETA = np.linspace(0, 2, 9)  # times the stakes
RHO_REACH, THETA_REACH = 32.0, 12.0  # of default grids: a choice log's rho; times the top theta
RHO_POINTS, FEWEST_RHO_POINTS, THETA_POINTS = 41, 21, 16
FINEST_THETA = 0.05  # in units: a sincere actor's theta is soon shown to be this near 0
_OF_SAMPLING = ("damping", "effort", "seed")


def listed(given: Any) -> tuple[Any, ...]:
    """One setting, several or none, as a tuple."""
    return tuple(given) if isinstance(given, list | tuple) else () if given is None else (given,)


def is_on_grids(utility: Utility) -> bool:
    """Whether it is the linear utility, with no lapses and nothing free but a flat rho."""
    if not utility.is_plain:
        return False
    stated = utility.parameters
    fixed = all(each.fixed is not None for name, each in stated.items() if name != "rho")
    lapses = "lapse" in stated and stated["lapse"].fixed != 0
    flat = getattr(stated["rho"].prior, "distribution", None) == Flat(*stated["rho"].range)
    return fixed and flat and not lapses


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
    utility: UtilityLike | None = None
    by: tuple[str, ...] = ()
    same: tuple[str, ...] = ()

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
        if self.utility is not None and self.utility != AUTO:
            object.__setattr__(self, "utility", Utility.load(self.utility))

    def check_same(self, utilities: Sequence[Utility]) -> None:
        """Refuse a name in `same` that none of the `utilities` has."""
        known = dict.fromkeys([*(name for each in utilities for name in each.parameters), *NOISE])
        for name in self.same:
            one_of("parameter", name, known)

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the settings with these `names` that the user gave."""
        values = {name: getattr(self, name) for name in names}
        return {
            k: v
            for k, v in values.items()
            if not (v is None or (isinstance(v, dict | tuple) and not v))
        }

    def sampling(self, rules: Rules | None) -> Sampling:
        given = {"depth": (rules or Rules()).depth} | self.given("depth", *_OF_SAMPLING)
        return check(Sampling, given, "infer")

    def utility_for(self, log: Log) -> Utility:
        """The one that was given, or a run's own, or the linear one."""
        if isinstance(self.utility, Utility):
            return self.utility
        if log.rules is None or self.utility == AUTO:
            return LINEAR
        if log.rules.utility is None:
            raise InputError(
                f"{log.name}: its utility is a Python function, which a run folder cannot hold. "
                "Pass it as utility=."
            )
        return log.rules.utility

    def on_grids(self, log: Log) -> bool:
        """Whether the observers of the linear utility can read it: with no lapses or conditions."""
        return is_on_grids(self.utility_for(log)) and not (self.by or log.pays_several)

    def beta_for(self, log: Log) -> float | None:
        if self.beta is None:
            stated = self.utility_for(log).parameters.get("beta")
            return stated.fixed if stated else log.rules.beta if log.rules else None
        return None if self.beta == "infer" else float(self.beta)

    def candidates(self, survey: Survey, observer: str = "nested") -> Candidates:
        """Witnesses keep their world's grids; in a choice log they share the observer's."""
        rules, rho = survey.log.rules, self._rho(survey.log)
        theta = self._theta(survey)
        return Candidates(
            rho,
            ONLY_ZERO if observer == "naive" else theta,
            self.beta_for(survey.log),
            survey.stake,
            rho_grid(rules.grids.rho) if rules else rho.grid,
            self._reputation(survey),
            theta_grid(rules.grids.theta) if rules else theta.grid,
            # Above depth 1, conduct toward a partner also shows regard for others.
            trusted=rules is not None or self.sampling(None).depth != 1,
        )

    def _reputation(self, survey: Survey) -> Reputation:
        log = survey.log
        usual = Reputation(judge="character" if log.pays_several else "pair")
        reputation = (log.rules.reputation if log.rules else usual).replace(**self.reputation or {})
        if log.pays_several and survey.witnessed and reputation.judge == "pair":
            raise InputError(f"{log.name}: {BY_CHARACTER}")
        return reputation

    def _rho(self, log: Log) -> Axis:
        """A world's rho lies within its grid. A real person's may lie anywhere."""
        ambiguous = self.sampling(log.rules).depth != 1 and self.beta_for(log) is None
        default: GridLike = log.rules.grids.rho if log.rules else NARROW_RHO
        utility = self.utility_for(log)
        stated = utility.parameters.get("rho")
        usual = (
            utility.is_plain
            and stated is not None
            and stated.range == LINEAR.parameters["rho"].range
        )
        if stated is not None and stated.fixed is None and not usual:
            default = np.linspace(*stated.range, RHO_POINTS)
        elif self.rho is None and not log.rules and not ambiguous:
            grid = np.linspace(*LINEAR.parameters["rho"].range, RHO_POINTS)
            return Axis(grid, (-RHO_REACH, RHO_REACH), n_warped=len(grid))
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
        stated = self.utility_for(survey.log).parameters.get("theta")
        if self.theta is None and stated is not None:
            grid = np.unique(np.linspace(*stated.range, len(CHOICE_LOG_THETA)))
            return Axis(grid, unit=grid[-1] / 8 or 1.0)
        if self.theta is not None or len(grid) == 1:
            grid = grid if self.theta is None else theta_grid(self.theta)
            return Axis(grid, unit=grid[-1] / 8 or 1.0)
        reach = 0.0, THETA_REACH * grid[-1]
        return Axis(grid, reach, grid[-1] / 8, THETA_POINTS, atom=True, finest=FINEST_THETA)

    def idle(self, inference: Inference) -> list[str]:
        """A sentence for each setting that was given, and that made no difference."""
        name, log, watched = inference.observer, inference.log, inference.settings["watched"]
        reasons: dict[str, str] = {}
        if name not in DEEP_OBSERVERS or self.sampling(log.rules).depth == 1:
            reasons["damping"] = "it weighs the levels of regard above depth 1"
        if not self.by:
            reasons["same"] = "it is about the conditions of --by"
        if "chains" not in inference.settings:
            reasons |= dict.fromkeys(("effort", "seed"), "this result needed no sampling")
        if not len(inference.rho):
            reasons |= dict.fromkeys(("rho", "theta", "reputation"), "the utility has no free rho")
        if name == "naive" or not watched:
            why = "the naive observer takes theta to be 0" if watched else "no choice was witnessed"
            reasons |= dict.fromkeys(("theta", "reputation"), why)
        if name == "cues":
            unused = (
                "prior",
                "by",
                "utility",
                *(("beta", "theta", "reputation") if log.rules else ()),
            )
            reasons |= dict.fromkeys(unused, "the cues have no model of a mind")
        return [f"--{key} has no effect: {reasons[key]}." for key in self.given(*reasons)]
