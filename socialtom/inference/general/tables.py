"""The posterior of any utility, as tables and as sentences on what it leaves open."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats
from socialtom.inference.axes import INTERVAL, Axis, Cells, with_mean
from socialtom.inference.findings import (
    ESTIMATE_COLUMNS,
    RHO_COLUMNS,
    SUMMARY,
    named,
    tie_table,
)
from socialtom.inference.general.identification import unidentified
from socialtom.inference.general.model import Fitted, by_chain
from socialtom.inference.general.several import paid_in_step
from socialtom.inference.verdicts import Indifference
from socialtom.logs.log import PAYOFFS, Log
from socialtom.theory.parameter import Parameter
from socialtom.theory.posterior import Posterior

_NEAR_AN_END = 1.645  # a score: in the outer 5% of the prior
_AT_AN_END = 0.1  # the share of a parameter's estimates that is worth telling of


def _summary(draws: Floats) -> dict[str, Floats]:
    found = draws.mean(axis=0), draws.std(axis=0), *np.quantile(draws, INTERVAL, axis=0)
    return dict(zip(SUMMARY, found, strict=True))


def _whose(fitted: Fitted, parameter: Parameter, cells: np.ndarray, log: Log) -> dict[str, Any]:
    actor, partner = np.array(log.agents, object)[
        fitted.chances.made.pairs[fitted.hierarchy.pair[cells]].T
    ]
    return {
        "parameter": parameter.name,
        "actor": "" if parameter.per == "population" else actor,
        "partner": partner if parameter.per == "pair" else "",
    }


def estimates_of(fitted: Fitted, owned: dict[str, Floats], log: Log) -> pd.DataFrame:
    tiers, parts = fitted.hierarchy, []
    for parameter in tiers.parameters:
        whose = _whose(fitted, parameter, tiers.first_cells(parameter), log)
        parts.append(pd.DataFrame(whose | _summary(owned[parameter.name])))
        if (parameter.name, parameter.per) == ("theta", "actor"):
            parts[-1] = parts[-1][fitted.chances.made.ever_watched]
    return pd.concat(parts, ignore_index=True)[ESTIMATE_COLUMNS]


def estimates_by_condition(fitted: Fitted, minds: Floats, log: Log) -> pd.DataFrame:
    """As the estimates, with a row for each combination of levels that its owner was in."""
    tiers, parts = fitted.hierarchy, []
    conditions = tiers.conditions
    levels = [
        np.array(each)[codes] for each, codes in zip(conditions.levels, tiers.codes.T, strict=True)
    ]
    level = [":".join(each) for each in zip(*levels, strict=True)]
    for p, parameter in enumerate(tiers.parameters):
        if parameter.name in tiers.varying:
            whose = _whose(fitted, parameter, np.arange(len(tiers.pair)), log)
            rows = pd.DataFrame(
                whose | {"column": ":".join(conditions.columns), "level": level}
            ).drop_duplicates()
            parts.append(rows.assign(**_summary(minds[:, p, rows.index])))
    return pd.concat(parts, ignore_index=True)


def agents_of(fitted: Fitted, minds: Floats, log: Log) -> pd.DataFrame:
    tiers, made = fitted.hierarchy, fitted.chances.made
    found = {"agent": made.actors, "theta_mean": np.nan, "theta_sd": np.nan}
    found |= {"beta_mean": fitted.chances.fixed.get("beta"), "beta_sd": 0.0}
    for p, parameter in enumerate(tiers.parameters):
        if parameter.per != "pair":
            draws = np.broadcast_to(tiers.owned(minds, p), (len(minds), len(made.actors)))
            found |= {
                f"{parameter.name}_mean": draws.mean(axis=0),
                f"{parameter.name}_sd": draws.std(axis=0),
            }
    agents = pd.DataFrame(found)
    agents.loc[~made.ever_watched, ["theta_mean", "theta_sd"]] = np.nan
    return named(agents, log.agents)


def ties_of(fitted: Fitted, minds: Floats, axis: Axis) -> tuple[pd.DataFrame, Floats, Floats]:
    """The `tie_table`, an even grid, and the posteriors on it. With no free rho they are empty."""
    tiers, n_pairs = fitted.hierarchy, len(fitted.hierarchy.owner)
    indifference = _indifference(fitted, minds.mean(axis=0, keepdims=True))
    if "rho" not in tiers.names:
        nothing = dict.fromkeys(RHO_COLUMNS, np.full(n_pairs, np.nan))
        return tie_table(indifference, nothing), np.empty(0), np.empty((n_pairs, 0))
    parameter = tiers.parameters[p := tiers.names.index("rho")]
    owner = np.searchsorted(tiers.first_cells(parameter), tiers.first_cell, side="right") - 1
    draws = tiers.owned(minds, p)[:, owner]
    mean, sd, low, high = _summary(draws).values()
    described = dict(
        zip(RHO_COLUMNS, (mean, sd, low, high, (np.sign(draws).mean(axis=0) + 1) / 2), strict=True)
    )
    grid = replace(axis, n_warped=0).shown(low, high, sd)
    cell = Cells.around(grid).edges[1:-1].searchsorted(draws) + len(grid) * np.arange(n_pairs)
    mass = np.bincount(cell.ravel(), minlength=n_pairs * len(grid)).reshape(n_pairs, -1) / len(
        draws
    )
    return tie_table(indifference, described), grid, with_mean(mass, grid, mean)


def _indifference(fitted: Fitted, mind: Floats) -> Indifference:
    """An indifferent actor has a rho of 0 and sees no gap between the payoffs."""
    chances, made = fitted.chances, fitted.chances.made
    if made.planned:
        plain = chances.likelihood.indifference(
            *np.array([[0.0], [1.0]]).repeat(len(made.actors), axis=1)
        )
        own, other = plain.worth, plain.kindness
    else:
        alone = chances.features | {PAYOFFS[1]: made.own}
        own, other = (
            chances.utility.values(alone, chances.at_options(mind) | {"rho": 0.0}).ravel(),
            made.other,
        )
        own = own if np.isfinite(own).all() else made.own
    worth = chances.with_reputation(own[None].copy(), mind)[0]
    if chances.summed is None:
        return Indifference.of(made, own, other, worth)
    # Its regard for the other partners is a motive beside its own payoff, as reputation is.
    shares, decision, option = made.shares
    other = np.where(
        made.planned_row[decision].repeat(shares.n_options) < 0, shares.other, other[option]
    )
    worth = worth[option] + chances.summed.for_the_others(mind)
    return Indifference.of(shares, own[option], other, worth)


def ties_in_step(fitted: Fitted) -> Bools:
    """The pairs whose rho cannot be told from that of others who were paid with them."""
    rho = fitted.chances.utility.parameters.get("rho")
    return paid_in_step(fitted.chances.made) & bool(rho and rho.fixed is None and rho.per == "pair")


def limits_of_in_step(in_step: Bools) -> list[str]:
    limit = (
        f"{in_step.sum():,} of {len(in_step):,} ties were always paid in step with others of their "
        "actor's, so the choices show only a sum of rhos. Its split rests on the prior, and their "
        "verdict is unknown. Vary the payoffs or the groups, or give the utility a rho per actor."
    )
    return [limit] * bool(in_step.any())


def unidentified_in(fitted: Fitted) -> list[str]:
    idle, confounded = unidentified(fitted)
    limits = [f"No choice depends on {name}, so its estimates are only the prior." for name in idle]
    if len(confounded) == 1:
        limits.append(
            f"This log cannot tell {confounded[0]} from the rest, so it rests on the prior."
        )
    elif confounded:
        limits.append(
            f"This log cannot tell {', '.join(confounded[:-1])} and {confounded[-1]} apart: a "
            "change in one can be made up for by the rest. Their sizes rest on the prior."
        )
    return limits


def at_ends(fitted: Fitted, estimates: pd.DataFrame) -> list[str]:
    """Of estimates that press on an end of their range, other than at 0."""
    limits = []
    for parameter in fitted.hierarchy.parameters:
        rows, (low, high) = estimates[estimates["parameter"] == parameter.name], parameter.range
        lowest, highest = parameter.prior.at_scores(np.array([-_NEAR_AN_END, _NEAR_AN_END]))
        for end, pressing in [(low, rows["mean"] < lowest), (high, rows["mean"] > highest)]:
            if end and pressing.sum() > _AT_AN_END * len(rows):
                limits.append(
                    f"{pressing.sum():,} of {len(rows):,} estimates of {parameter.name} are near "
                    f"{end:.3g}, the end of its range, and may lie beyond it."
                )
    return limits


def joint_posterior(fitted: Fitted, log: Log, actor: str, partner: str) -> Posterior:
    tiers = fitted.hierarchy
    pair = fitted.chances.made.pairs.tolist().index(
        [log.agents.index(name) for name in (actor, partner)]
    )
    draws = tiers.values(tiers.scores(fitted.draws.unknowns, np.flatnonzero(tiers.pair == pair)))
    draws = (np.concatenate(by_chain(draws)) if fitted.chains else draws).mean(axis=2)
    return Posterior(
        dict(zip(tiers.names, draws.T, strict=True)),
        np.full(len(draws), -np.log(len(draws))),
        "sampling" if fitted.chains else "grid",
        continuous=frozenset(tiers.names),
        chains=fitted.chains,
    )
