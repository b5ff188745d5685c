"""The grids of rho and theta that suit a run or a choice log, where a model gives none."""

import numpy as np

from socialtom.inference.axes import Axis, Cells
from socialtom.inference.blocks import Survey
from socialtom.inference.likelihood import ONLY_ZERO, Candidates
from socialtom.inference.model import Model
from socialtom.logs.log import Log
from socialtom.theory.rules import GridLike, rho_grid, theta_grid
from socialtom.theory.utility import LINEAR

NARROW_RHO = "-1:1:21"  # beyond it, deep regard with an unknown beta has a second reading
CHOICE_LOG_THETA = np.linspace(0, 2, 9)  # times the stakes
RHO_REACH, THETA_REACH = 32.0, 12.0  # of default grids: a choice log's rho; times the top theta
RHO_POINTS, FEWEST_RHO_POINTS, THETA_POINTS = 41, 21, 16
FINEST_THETA = 0.05  # in units: a sincere actor's theta is soon shown to be this near 0


def candidates_for(model: Model, survey: Survey) -> Candidates:
    """Witnesses keep their world's grids; in a choice log they share the observer's."""
    log, rules = survey.log, survey.log.rules
    rho, theta = _rho(model, log), _theta(model, survey)
    return Candidates(
        rho,
        ONLY_ZERO if model.observer == "naive" else theta,
        model.beta_for(log),
        survey.stake,
        rho_grid(rules.grids.rho) if rules else rho.grid,
        model.reputation_for(log),
        theta_grid(rules.grids.theta) if rules else theta.grid,
        # Above depth 1, conduct toward a partner also shows regard for others.
        trusted=rules is not None or model.sampling.depth != 1,
    )


def _rho(model: Model, log: Log) -> Axis:
    """A world's rho lies within its grid. A real person's may lie anywhere."""
    ambiguous = model.sampling.depth != 1 and model.beta_for(log) is None
    default: GridLike = log.rules.grids.rho if log.rules else NARROW_RHO
    utility, usual_range = model.utility_for(log), LINEAR.parameters["rho"].range
    stated = utility.parameters.get("rho")
    if stated and stated.fixed is None and not (utility.is_plain and stated.range == usual_range):
        default = np.linspace(*stated.range, RHO_POINTS)
    elif model.rho is None and not log.rules and not ambiguous:
        grid = np.linspace(*usual_range, RHO_POINTS)
        return Axis(grid, (-RHO_REACH, RHO_REACH), n_warped=len(grid))
    grid = rho_grid(default if model.rho is None else model.rho)
    half = (grid[-1] - grid[0]) / 2
    unit = max(min(half, 1), half / 2)
    if model.rho is not None:
        return Axis(grid, unit=unit)
    # A whole number of steps between the world's points, at which episodes are planned exactly.
    steps = (len(grid) - 1) * int(np.ceil((FEWEST_RHO_POINTS - 1) / (len(grid) - 1)))
    grid = np.linspace(grid[0], grid[-1], steps + 1)
    low, *_, high = Cells.around(grid).edges
    return Axis(grid, (low, high), unit)


def _theta(model: Model, survey: Survey) -> Axis:
    if not survey.watched:
        return ONLY_ZERO
    rules = survey.log.rules
    if model.theta is not None:
        grid = theta_grid(model.theta)
    elif stated := model.utility_for(survey.log).parameters.get("theta"):
        grid = np.unique(np.linspace(*stated.range, len(CHOICE_LOG_THETA)))
    else:
        grid = theta_grid(rules.grids.theta) if rules else CHOICE_LOG_THETA * survey.stake
        if len(grid) > 1:
            reach = 0.0, THETA_REACH * grid[-1]
            return Axis(grid, reach, grid[-1] / 8, THETA_POINTS, atom=True, finest=FINEST_THETA)
    return Axis(grid, unit=grid[-1] / 8 or 1.0)
