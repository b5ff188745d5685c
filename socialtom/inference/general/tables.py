"""The posterior of any utility, as tables and as sentences on what it leaves open."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats
from socialtom.inference.axes import INTERVAL, Z_90, Axis, Cells, with_mean
from socialtom.inference.choice.several import paid_in_step
from socialtom.inference.decisions import Decisions
from socialtom.inference.findings import (
    ESTIMATE_COLUMNS,
    RHO_COLUMNS,
    cell_shares,
    named,
    summarise,
    tie_table,
)
from socialtom.inference.general.fit import UtilityFit, by_chain
from socialtom.inference.mixing import Mixing
from socialtom.inference.verdicts import Indifference
from socialtom.logs.log import PAYOFFS, Log
from socialtom.theory.parameter import OWNERS, Parameter
from socialtom.theory.published import SOURCES, published
from socialtom.theory.utility import OF_CHOICE

_BETTER_THAN_A_DIE = 0.05  # in log likelihood per choice, and at most 2 in all
_AT_AN_END = 0.1  # the share of a parameter's estimates that is worth telling of


def _whose(fit: UtilityFit, parameter: Parameter, cells: np.ndarray, log: Log) -> dict[str, Any]:
    actor, partner = np.array(log.agents, object)[
        fit.probabilities.made.pairs[fit.hierarchy.pair[cells]].T
    ]
    return {
        "parameter": parameter.name,
        "actor": "" if parameter.per == "population" else actor,
        "partner": partner if parameter.per == "pair" else "",
    }


def estimates_of(fit: UtilityFit, minds: Floats, log: Log) -> pd.DataFrame:
    tiers, parts = fit.hierarchy, []
    for p, parameter in enumerate(tiers.parameters):
        whose = _whose(fit, parameter, tiers.first_cells(parameter), log)
        parts.append(pd.DataFrame(whose | summarise(tiers.owned(minds, p))))
        if (parameter.name, parameter.per) == ("theta", "actor"):
            parts[-1] = parts[-1][fit.probabilities.made.ever_watched]
    for like, values in _published(fit, minds):
        first = tiers.first_cells(like)
        rows = pd.DataFrame(_whose(fit, like, first, log), range(len(first)))
        draws = tiers.by_owner(values, like)
        defined = np.isnan(draws).mean(axis=0) < INTERVAL[0]
        draws = pd.DataFrame(draws[:, defined]).ffill().bfill().to_numpy()  # a neighbouring draw
        parts.append(rows[defined].assign(**summarise(draws)))
    return pd.concat(parts, ignore_index=True)[ESTIMATE_COLUMNS]


def _published(fit: UtilityFit, minds: Floats) -> Iterator[tuple[Parameter, Floats]]:
    """Each free parameter of a built-in utility's published form, and its `[draw, cell]`."""
    tiers, parameters = fit.hierarchy, fit.probabilities.utility.parameters
    mind = fit.probabilities.fixed | dict(zip(tiers.names, minds.swapaxes(0, 1), strict=True))
    for name, values in published(fit.probabilities.utility, mind).items():
        if values.ndim:
            sources = (parameters[source] for source in SOURCES[name])
            per = min((each.per for each in sources if each.fixed is None), key=OWNERS.index)
            yield Parameter(name, 0.0, per=per), values


def estimates_by_condition(fit: UtilityFit, minds: Floats, log: Log) -> pd.DataFrame:
    """As the estimates, with a row for each combination of levels that its owner was in."""
    tiers, parts = fit.hierarchy, []
    conditions = tiers.conditions
    levels = [
        np.array(each)[codes] for each, codes in zip(conditions.levels, tiers.codes.T, strict=True)
    ]
    level = [":".join(each) for each in zip(*levels, strict=True)]
    for p, parameter in enumerate(tiers.parameters):
        if parameter.name in tiers.varying:
            whose = _whose(fit, parameter, np.arange(len(tiers.pair)), log)
            rows = pd.DataFrame(
                whose | {"column": ":".join(conditions.columns), "level": level}
            ).drop_duplicates()
            parts.append(rows.assign(**summarise(minds[:, p, rows.index])))
    return pd.concat(parts, ignore_index=True)


def agents_of(fit: UtilityFit, minds: Floats, log: Log) -> pd.DataFrame:
    tiers, made = fit.hierarchy, fit.probabilities.made
    found = {"agent": made.actors, "theta_mean": np.nan, "theta_sd": np.nan}
    found |= {"beta_mean": fit.probabilities.fixed.get("beta"), "beta_sd": 0.0}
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


def ties_of(
    fit: UtilityFit, minds: Floats, indifference: Indifference, axis: Axis
) -> tuple[pd.DataFrame, Floats, Floats]:
    """The `tie_table`, an even grid, and the posteriors on it. With no free rho they are empty."""
    tiers, n_pairs = fit.hierarchy, len(fit.hierarchy.owner)
    if "rho" not in tiers.names:
        nothing = dict.fromkeys(RHO_COLUMNS, np.full(n_pairs, np.nan))
        return tie_table(indifference, nothing), np.empty(0), np.empty((n_pairs, 0))
    parameter = tiers.parameters[p := tiers.names.index("rho")]
    owner = np.searchsorted(tiers.first_cells(parameter), tiers.first_cell, side="right") - 1
    draws = tiers.owned(minds, p)[:, owner]
    mean, sd, low, high = summarise(draws).values()
    p_help = (np.sign(draws).mean(axis=0) + 1) / 2
    described = dict(zip(RHO_COLUMNS, (mean, sd, low, high, p_help), strict=True))
    grid = replace(axis, n_warped=0).shown(low, high, sd)
    mass = cell_shares(draws, Cells.around(grid).edges)
    mixed = Mixing.of(by_chain(draws)).mixed if fit.mixing else None
    return tie_table(indifference, described, mixed=mixed), grid, with_mean(mass, grid, mean)


def indifference_of(fit: UtilityFit, minds: Floats) -> Indifference:
    """An indifferent actor has a rho of 0 and sees no gap between the payoffs."""
    chances, made = fit.probabilities, fit.probabilities.made
    mind = minds.mean(axis=0, keepdims=True)
    trusted, envious = chances.likelihood.candidates.trusted, False
    motives: list[Floats] = []
    if made.planned:
        plain = chances.likelihood.indifference(
            *np.array([[0.0], [1.0]]).repeat(len(made.actors), axis=1)
        )
        own, other = plain.worth, plain.kindness
    else:
        (own, motives, envious), other = _without_regard(fit, mind), made.other
    worth = chances.with_reputation(own[None].copy(), mind)[0]
    if chances.summed is not None:
        # Its regard for the other partners is a motive beside its own payoff, as reputation is.
        shares, decision, option = made.shares
        on_menu = made.planned_row[decision].repeat(shares.n_options) < 0
        other = np.where(on_menu, shares.other, other[option])
        worth = worth[option] + chances.summed.for_the_others(mind)
        made, own, motives = shares, own[option], [each[option] for each in motives]
    return Indifference.of(made, own, other, worth, motives, trusted=trusted, envious=envious)


def _without_regard(fit: UtilityFit, mind: Floats) -> tuple[Floats, list[Floats], bool]:
    """Each option's utility, the part of it that each free parameter adds, and if it has envy."""
    chances, made = fit.probabilities, fit.probabilities.made
    known, small = chances.at_options(mind) | {"rho": 0.0}, 1e-6 * np.abs(made.own).max()

    def value(behind: float = 0.0, **changes: float) -> Floats:
        options = chances.features | {PAYOFFS[1]: chances.features[PAYOFFS[0]] + behind}
        return chances.utility.values(options, known | changes).ravel()

    if not np.isfinite(own := value()).all():
        return made.own, [], False
    with np.errstate(invalid="ignore"):
        parts = [
            own - value(**{each.name: float(np.clip(0, *each.range))})
            for each in fit.hierarchy.parameters
            if each.name not in ("rho", *OF_CHOICE)
        ]
        stake = chances.likelihood.candidates.stake
        envious = bool((value(stake) + value(-stake) - 2 * own < -1e-6 * stake).all())
    motives = [part for part in parts if np.isfinite(part).all() and np.abs(part).max() > small]
    return own, motives, envious


def look_random(made: Decisions, log_chances: Floats) -> Bools:
    """The actors whose fitted minds give their choices hardly better chances than a die does."""
    gain = log_chances + np.log(made.n_options)
    actor = made.owner[made.pair]
    return np.bincount(actor, gain) < _BETTER_THAN_A_DIE * np.bincount(actor).clip(max=40)


def ties_in_step(fit: UtilityFit) -> Bools:
    """The pairs whose rho cannot be told from that of others who were paid with them."""
    rho = fit.probabilities.utility.parameters.get("rho")
    return paid_in_step(fit.probabilities.made) & bool(
        rho and rho.fixed is None and rho.per == "pair"
    )


def limits_of_in_step(in_step: Bools) -> list[str]:
    limit = (
        f"{in_step.sum():,} of {len(in_step):,} ties were always paid in step with others of their "
        "actor's, so the choices show only a sum of rhos. Its split rests on the prior, and their "
        "verdict is unknown. Vary the payoffs or the groups, or give the utility a rho per actor."
    )
    return [limit] if in_step.any() else []


def at_ends(fit: UtilityFit, estimates: pd.DataFrame) -> list[str]:
    """Of estimates that press on an end of their range, other than at 0."""
    limits = []
    for parameter in fit.hierarchy.parameters:
        rows, (low, high) = estimates[estimates["parameter"] == parameter.name], parameter.range
        lowest, highest = parameter.prior.at_scores(np.array([-Z_90, Z_90]))
        for end, pressing in [(low, rows["mean"] < lowest), (high, rows["mean"] > highest)]:
            if end and pressing.sum() > _AT_AN_END * len(rows):
                limits.append(
                    f"{pressing.sum():,} of {len(rows):,} estimates of {parameter.name} are near "
                    f"{end:.3g}, the end of its range, and may lie beyond it."
                )
    return limits
