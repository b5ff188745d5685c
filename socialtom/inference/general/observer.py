"""The nested and the naive observer for any utility."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats
from socialtom.errors import InputError
from socialtom.inference.axes import INTERVAL, Axis, Cells, with_mean
from socialtom.inference.blocks import Map, Survey
from socialtom.inference.conduct import conduct_table
from socialtom.inference.exact import ExactObserver
from socialtom.inference.excerpt import Excerpt, extras_in, rows_of
from socialtom.inference.findings import (
    EDGE_COLUMNS,
    ESTIMATE_COLUMNS,
    RHO_COLUMNS,
    SUMMARY,
    named,
    tie_table,
)
from socialtom.inference.general.conditions import terms_of
from socialtom.inference.general.effects import effect_table, population_record
from socialtom.inference.general.identification import unidentified
from socialtom.inference.general.model import Fitted, UtilityModel, by_chain
from socialtom.inference.general.several import paid_in_step
from socialtom.inference.likelihood import ONLY_ZERO, Candidates
from socialtom.inference.limits import limits_of
from socialtom.inference.result import Inference
from socialtom.inference.verdicts import Indifference
from socialtom.logs.log import PAYOFFS, SEEN, Log
from socialtom.theory.parameter import Flat, Parameter
from socialtom.theory.posterior import Posterior
from socialtom.theory.utility import Utility

MAX_OPTIONS = 6_000_000  # in the whole log
BETAS = 2.0**-5, 2.0**8  # over the stakes
POOR_R_HAT, POOR_SIZE = 1.1, 40.0
_AT_AN_END = 0.1  # the share of a parameter's estimates that is worth telling of


@dataclass(frozen=True)
class UtilityObserver:
    """Beta and theta are inferred for each actor, unless `utility` lists them."""

    name: str
    candidates: Candidates
    learns_prior: bool
    utility: Utility
    by: tuple[str, ...] = ()
    varying: tuple[str, ...] = ()  # the parameters that may differ by those columns
    effort: float = 1.0
    seed: int = 0

    def columns(self, log: Log) -> list[str]:
        """The extra columns of `log` that it reads."""
        named_in_by = [term[0] for term in terms_of(self.by, log) if len(term) == 1]
        return [*named_in_by, *extras_in(self.utility, log)]

    def fit(self, excerpt: Excerpt, brief: bool = False) -> Fitted:
        made, candidates, utility = excerpt.decisions, self.candidates, self.utility
        if SEEN in self.columns(excerpt.log):  # then that is how being seen matters
            made = replace(made, seen=np.zeros_like(made.seen))
        rho = utility.parameters.get("rho")
        if not made.audience[made.counted].any() or rho is None or rho.fixed is not None:
            candidates = replace(candidates, theta=ONLY_ZERO)
        usual = {
            "beta": Parameter("beta", range=[end / candidates.stake for end in BETAS], scale="log")
        }
        if candidates.vain:
            top = candidates.theta.grid[-1]
            leaning = Flat(0.0, 4 * top, power=4) if self.learns_prior else Flat(0.0, top)
            usual["theta"] = Parameter(
                "theta", leaning if candidates.theta.adapts else candidates.theta.grid
            )
        parameters = utility.parameters | {
            k: v for k, v in usual.items() if k not in utility.parameters
        }
        utility = utility.with_parameters(
            *parameters.values(), without=["theta"] * (not candidates.vain)
        )
        if all(each.fixed is not None for each in utility.parameters.values()):
            raise InputError(
                f"{utility.name}: every parameter is fixed, so there is nothing to infer."
            )
        excerpt = replace(excerpt, decisions=made)
        model = UtilityModel(excerpt, utility, candidates, self.by, self.varying, self.learns_prior)
        return model.fit(self.effort, self.seed, brief)

    def admit(self, survey: Survey) -> None:
        """Refuse a log that is past a limit."""
        self.candidates.reputation.check_plans(survey.most_options)
        if (size := survey.n_decisions * survey.most_options) > MAX_OPTIONS:
            raise InputError(
                f"{survey.log.name}: has up to {size:,} options, past the limit of {MAX_OPTIONS:,} "
                "for any utility but the linear one. Use a part of the log, or --utility linear."
            )

    def observe(self, log: Log, map: Map = map) -> Inference:
        return self.read(Survey.of(log), map)

    def read(self, survey: Survey, map: Map = map) -> Inference:
        log = survey.log
        self.admit(survey)
        if not survey.n_decisions:
            return ExactObserver(self.name, self.candidates, False).read(survey)
        fitted = self.fit(
            Excerpt.of(log, rows_of(survey, self.columns(log)), self.candidates.grids)
        )
        tiers, made, minds = fitted.hierarchy, fitted.chances.made, fitted.minds()
        owned = {name: tiers.owned(minds, p) for p, name in enumerate(tiers.names)}
        estimates = _estimates(fitted, owned, log)
        ties, grid, posterior = _ties(fitted, minds, self.candidates.rho)
        watched, in_step = bool(made.audience.any()), _in_step(fitted)
        ties.loc[in_step, "verdict"] = "unknown"
        limits = (
            limits_of(ties, watched or survey.watched, knows_beta=True) if "rho" in owned else []
        )
        return Inference(
            self.name,
            log,
            grid,
            posterior,
            named(ties, log.agents)[EDGE_COLUMNS],
            _agents(fitted, minds, log),
            tuple(self._unmixed(fitted)),
            self._settings(fitted, grid) | {"watched": watched},
            self.observe,
            estimates=estimates,
            limits=(
                *_of_in_step(in_step),
                *limits,
                *_unidentified(fitted),
                *_at_ends(fitted, estimates),
            ),
            effects=effect_table(fitted) if self.by else None,
            conditions=_by_condition(fitted, minds, log) if self.by else None,
            fit=conduct_table(made, fitted.chances.on_average(fitted.minds(100)), log.agents),
            posterior_of=partial(_joint, fitted, log),
        )

    def _settings(self, fitted: Fitted, grid: Floats) -> dict[str, Any]:
        utility, mixing = fitted.chances.utility, fitted.mixing
        settings = {
            "utility": {"name": utility.name, **utility.as_written()},
            "method": "draws" if fitted.chains else "grid",
            "beta": utility.parameters["beta"].fixed or "inferred",
            "prior": "learned" if fitted.hierarchy.learned else "uniform",
            "population": population_record(fitted),
            "by": list(self.by),
            "columns": self.columns(fitted.chances.excerpt.log),
            "reputation": self.candidates.reputation.model_dump(),
            "typical": fitted.typical,
            "grids": {"rho": grid.tolist(), "witness_rho": self.candidates.witness_rho.tolist()},
        }
        if mixing is None:
            return settings
        draws = len(fitted.draws.unknowns.actors) // fitted.chains
        sampling = {
            "chains": fitted.chains,
            "draws": draws,
            "effort": self.effort,
            "seed": self.seed,
        }
        return (
            settings
            | sampling
            | {"r_hat": float(mixing.r_hat.max()), "ess": float(mixing.size.min())}
        )

    def _unmixed(self, fitted: Fitted) -> list[str]:
        mixing = fitted.mixing
        if mixing is None:
            return []
        poor = (mixing.r_hat > POOR_R_HAT) | (mixing.size < POOR_SIZE)
        if poor.mean() < 0.05 and mixing.r_hat.max() < 1.2:
            return []
        return [
            f"The chains had not mixed at the limit of their work: the worst R-hat is "
            f"{mixing.r_hat.max():.2f}, and the fewest effective draws {mixing.size.min():.0f}. "
            f"Try --effort {4 * self.effort:g}. If R-hat stays high, quite different minds explain "
            "these choices."
        ]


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


def _estimates(fitted: Fitted, owned: dict[str, Floats], log: Log) -> pd.DataFrame:
    tiers, parts = fitted.hierarchy, []
    for parameter in tiers.parameters:
        whose = _whose(fitted, parameter, tiers.first_cells(parameter), log)
        parts.append(pd.DataFrame(whose | _summary(owned[parameter.name])))
        if (parameter.name, parameter.per) == ("theta", "actor"):
            parts[-1] = parts[-1][fitted.chances.made.ever_watched]
    return pd.concat(parts, ignore_index=True)[ESTIMATE_COLUMNS]


def _by_condition(fitted: Fitted, minds: Floats, log: Log) -> pd.DataFrame:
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


def _agents(fitted: Fitted, minds: Floats, log: Log) -> pd.DataFrame:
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


def _ties(fitted: Fitted, minds: Floats, axis: Axis) -> tuple[pd.DataFrame, Floats, Floats]:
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


def _in_step(fitted: Fitted) -> Bools:
    """The pairs whose rho cannot be told from that of others who were paid with them."""
    rho = fitted.chances.utility.parameters.get("rho")
    return paid_in_step(fitted.chances.made) & bool(rho and rho.fixed is None and rho.per == "pair")


def _of_in_step(in_step: Bools) -> list[str]:
    limit = (
        f"{in_step.sum():,} of {len(in_step):,} ties were always paid in step with others of their "
        "actor's, so the choices show only a sum of rhos. Its split rests on the prior, and their "
        "verdict is unknown. Vary the payoffs or the groups, or give the utility a rho per actor."
    )
    return [limit] * bool(in_step.any())


def _unidentified(fitted: Fitted) -> list[str]:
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


def _at_ends(fitted: Fitted, estimates: pd.DataFrame) -> list[str]:
    """Of estimates that press on an end of their range, other than at 0."""
    limits = []
    for parameter in fitted.hierarchy.parameters:
        rows, (low, high) = estimates[estimates["parameter"] == parameter.name], parameter.range
        for end, gap in [(low, rows["high"] - low), (high, high - rows["low"])]:
            count = int((gap < 0.05 * (high - low)).sum())
            if end and parameter.name != "beta" and count > _AT_AN_END * len(rows):
                limits.append(
                    f"{count:,} of {len(rows):,} estimates of {parameter.name} are at {end:g}, the "
                    "end of its range, and may lie beyond it."
                )
    return limits


def _joint(fitted: Fitted, log: Log, actor: str, partner: str) -> Posterior:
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
