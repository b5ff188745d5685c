"""The posterior of any utility, as tables and as sentences on what it leaves open."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from socialtom.arrays import Bools, Floats
from socialtom.inference.axes import Axis, Cells, with_mean
from socialtom.inference.choice.several import paid_in_step
from socialtom.inference.decisions import Decisions
from socialtom.inference.findings import (
    AT_LEAST,
    AT_MOST,
    ESTIMATE_COLUMNS,
    RHO_COLUMNS,
    cell_shares,
    named,
    quantity_names,
    summarise,
    tie_table,
)
from socialtom.inference.general.fit import UtilityFit
from socialtom.inference.general.quantities import by_condition, estimated, whose
from socialtom.inference.verdicts import Indifference
from socialtom.logs.log import PAYOFFS, Log
from socialtom.theory.parameter import Flat, Parameter
from socialtom.theory.published import RISES_WITH
from socialtom.theory.recalled import recalled_by
from socialtom.theory.utility import HOPE, OF_CHOICE

_BETTER_THAN_A_DIE = 0.05  # in log likelihood per choice, and at most 2 in all
_REACHES = 0.25  # an end this near, in widths of the interval, is within 2.5 sds of a normal's mean


def estimates_of(fit: UtilityFit, minds: Floats) -> pd.DataFrame:
    """`estimates.csv`. Its `bound` marks those that may lie beyond an end of their range."""
    table = pd.concat([each.table() for each in estimated(fit, minds)], ignore_index=True)
    table = table[ESTIMATE_COLUMNS].assign(bound="")
    for parameter in fit.hierarchy.parameters:
        rows = table["parameter"] == parameter.name
        table.loc[rows, "bound"] = _bounds(
            parameter, *table.loc[rows, ["low", "high"]].to_numpy().T
        )
    for name, source in RISES_WITH.items():
        if (rows := table["parameter"] == name).any():
            table.loc[rows, "bound"] = table.loc[table["parameter"] == source, "bound"].to_numpy()
    return table


def _bounds(parameter: Parameter, *interval: Floats) -> np.ndarray:
    """Where an interval reaches one end of the range and not the other. An end at 0 is natural."""
    if not isinstance(getattr(parameter.prior, "distribution", None), Flat):
        return np.full(len(interval[0]), "")
    scores = np.linspace(-5, 5, 201)
    low, high = np.interp(interval, parameter.prior.at_scores(scores), ndtr(scores))
    below, above = np.array([low, 1 - high]) < _REACHES * (high - low)
    bottom, top = map(bool, parameter.range)
    return np.select([above & ~below & top, below & ~above & bottom], [AT_LEAST, AT_MOST], "")


def estimates_by_condition(fit: UtilityFit, minds: Floats) -> pd.DataFrame:
    """`conditions.csv`"""
    return pd.concat([each.table() for each in by_condition(fit, minds)], ignore_index=True)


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
    mixed = fit.has_mixed(quantity_names(whose(fit, parameter, tiers.first_cell)))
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
    known = {"trusted": trusted, "envious": envious, "answers": bool(recalled_by(chances.utility))}
    return Indifference.of(made, own, other, worth, motives, **known)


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
            if each.name not in ("rho", HOPE, *OF_CHOICE)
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
    """Of estimates that the choices bound on one side only."""
    limits = []
    for parameter in fit.hierarchy.parameters:
        bounds = estimates.loc[estimates["parameter"] == parameter.name, "bound"]
        for bound, end, side in zip(
            (AT_MOST, AT_LEAST), parameter.range, ("high", "low"), strict=True
        ):
            if count := (bounds == bound).sum():
                limits.append(
                    f"{count:,} of {len(bounds):,} estimates of {parameter.name} reach {end:.3g}, "
                    f'the end of its range, and may lie beyond it. They are marked "{bound}": read '
                    f"only the {side} end of their intervals."
                )
    return limits
