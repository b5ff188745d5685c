"""Who gives, who is liked and how much is returned: the social relations model of rho.

    rho[i, j] = mean[group] + actor[i] + partner[j] + relationship[i, j]

The model is that of Warner, Kenny and Stoto (1979). A group is a set of agents that ties connect.
Generalised reciprocity is the correlation of an agent's two effects, and dyadic reciprocity that of
the relationship effects in the two directions of a tie.

It is a second stage, after an observer. The observer's posterior means are shrunk toward a prior
that knows nothing of partners or of reciprocity, and would understate both. So the model is fitted
to the ties' likelihoods, each put as a measurement with a known normal error.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.findings import TieLikelihoods, quantity_names
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.inference.relations.estimates import (
    COMPONENTS,
    SOURCES,
    VALUES,
    Units,
    component_table,
    effect_table,
)
from socialtom.inference.relations.luck import seem_to_answer
from socialtom.inference.relations.measurements import measurements
from socialtom.inference.relations.sampler import UNMEASURED, Dyads, RelationChains, RelationDraws
from socialtom.inference.relations.unshrinking import divide_out_prior
from socialtom.inference.result import Inference
from socialtom.inference.until_good import Kept, in_parts, until_good

MOST_TIES = 10_000  # for which it is fitted unasked
FEWEST_IN_GROUP, FEWEST = 4, 6  # agents who both give and receive; the second also of spare ties
LEAST_RELIABILITY = 0.25  # the share of the variance of rho that the posterior means must show
MOST_ITERATIONS = 20_000  # of a chain
_DRAWS, _FEWEST_DRAWS = 500, 200  # kept of a chain
_ROLES = ("actor", "partner")
_ANSWERING = (
    "actors seem to answer their partner's last choice in kind, so a pair's run of luck would pass "
    "for a lasting bond"
)


class SocialRelations(NamedTuple):
    """The result of `social_relations`. `low` and `high` bound central 90% intervals.

    Attributes
    ----------
    components : DataFrame
        `component, estimate, low, high, r_hat, ess`: the mean, each variance and its share, and
        reciprocity. Where the chains have not mixed, the estimate and its interval are missing.
        There is no mean if nobody could help, or nobody could harm. If all menus had one price and
        beta is unknown, there are only the shares and the reciprocities.
    effects : DataFrame
        `agent, effect, estimate, low, high`: each agent as "actor" and as "partner".
    """

    components: pd.DataFrame
    effects: pd.DataFrame


def social_relations(inference: Inference) -> SocialRelations:
    """Split the variance of rho among actors, partners and relationships, and find reciprocity.

    Parameters
    ----------
    inference
        From `infer`, with a rho for each pair. The network may be of any size.

    Returns
    -------
    SocialRelations
        Estimates and intervals. A log that cannot identify the model is refused.

    Example
    -------
    >>> import socialtom as st
    >>> found = st.infer(st.simulate("factions", agents=8, steps=60))
    >>> parts = st.social_relations(found).components.set_index("component")
    >>> bool(parts.loc["dyadic reciprocity", "low"] > 0)
    True
    """
    if obstacle := _obstacle(inference):
        raise InputError(f"{inference.log.name}: has no social relations model: {obstacle}.")
    return _fit(inference)[0]


def with_relations(inference: Inference) -> Inference:
    """`inference`, with its social relations if it has any and is within `MOST_TIES`."""
    if len(inference.edges) > MOST_TIES:
        return inference
    if obstacle := _obstacle(inference):
        if obstacle != _ANSWERING:
            return inference
        why = f"There is no social relations model: {obstacle}."
        return replace(inference, limits=(*inference.limits, why))
    (components, effects), mixing = _fit(inference)
    found = replace(inference, relations=components, agent_effects=effects, relations_mixing=mixing)
    record = Mixing.joined(found.mixings).record()
    settings = {**found.settings, **{key: record[key] for key in ("converged", "r_hat", "ess")}}
    return replace(
        found, settings=settings, warnings=(*found.unconverged_relations, *found.warnings)
    )


def _fit(inference: Inference) -> tuple[SocialRelations, Mixing]:
    ties, settings = _usable(inference.edges), inference.settings
    one_beta = bool(settings.get("common_beta"))
    measured, scale_error = measurements(_likelihoods(inference, ties), inference.edges, one_beta)
    unshown = []
    if not (settings.get("could_help", True) and settings.get("could_hinder", True)):
        unshown += ["mean"]  # the choices show how rho differs, but not its sign
    if one_beta:  # the choices show ratios, but the prior sets the unit of rho
        unshown += ["mean", *(f"{source} variance" for source in SOURCES)]
    # As many as the observer has, so that one table holds the draws of both.
    n_draws = max(inference.mixing.n_draws, _FEWEST_DRAWS) if inference.mixing else _DRAWS
    return fit_relations(ties.merge(measured), scale_error, unshown, n_draws)


def fit_relations(
    ties: pd.DataFrame,
    scale_error: float = 0.0,
    unshown: Collection[str] = (),
    n_draws: int = _DRAWS,
) -> tuple[SocialRelations, Mixing]:
    """From `actor`, `partner`, the `measured` value, and the variance of its `error`.

    `scale_error` is the sd of the log of a factor by which all their differences may be off. The
    `unshown` components are left out. However long the chains grow, `n_draws` of each are kept.
    """
    names, actor, partner, group = _numbered(ties)
    measured, error = ties["measured"].to_numpy(), ties["error"].to_numpy()
    weights = 1 / (error + np.median(error) + measured.var())
    centre = np.average(measured, weights=weights)
    scale = np.sqrt(np.average((measured - centre) ** 2, weights=weights))
    dyads = _dyads(actor, partner, group, (measured - centre) / scale, error / scale**2)
    stretch = np.random.default_rng(1).lognormal(0, scale_error, (CHAINS, n_draws, 1))
    units = Units(centre, scale, stretch)
    if len(ties) - len(dyads.agent) // 2 < FEWEST:  # ties that are returned
        unshown = [*unshown, "dyadic reciprocity"]
    shown = ~np.isin(COMPONENTS, list(unshown))
    played = np.ravel(
        [np.bincount(role, minlength=len(names)) > 0 for role in (actor, partner)], "F"
    )
    whose = pd.DataFrame({"agent": names.repeat(2), "effect": np.tile(_ROLES, len(names))})
    whose = whose[played].reset_index(drop=True)
    of_components = [f"relations[{each}]" for each in np.array(COMPONENTS)[shown]]
    of_effects = quantity_names(
        whose.assign(parameter=whose["effect"] + "_effect", actor=whose["agent"], partner="")
    )
    chains, kept = RelationChains(dyads), Kept(2 * n_draws)

    def draws() -> RelationDraws:
        arrays = kept.arrays()
        even = np.linspace(0, arrays[0].shape[1] - 1, n_draws).astype(int)
        return RelationDraws(*(each[:, even] for each in arrays))

    def diagnose() -> Iterator[Mixing]:
        now = draws()
        yield Mixing.of(units.components(now)[..., shown].astype(np.float32), of_components, True)
        yield from in_parts(units.effects(now)[..., played].astype(np.float32), of_effects)

    doing = "sampling the social relations model"
    mixing = until_good(
        lambda n: kept.add(*chains.draw(n)), diagnose, n_draws, MOST_ITERATIONS, doing=doing
    )
    components = component_table(draws(), units)[shown].reset_index(drop=True)
    effects = whose.join(effect_table(mixing.draws[..., len(components) :].astype(float)))
    return _converged(components, effects, mixing), mixing


def _dyads(actor: Ints, partner: Ints, group: Ints, measured: Floats, error: Floats) -> Dyads:
    n = len(group)
    keys, place = np.unique([actor * n + partner, partner * n + actor], return_inverse=True)
    values, errors = np.zeros((len(keys), 2)), np.full((len(keys), 2), UNMEASURED)
    for side, rows in enumerate(place.reshape(2, -1)):
        values[rows, side], errors[rows, side] = measured, error
    return Dyads(keys // n, keys % n, values, errors, group)


def _converged(components: pd.DataFrame, effects: pd.DataFrame, mixing: Mixing) -> SocialRelations:
    """Without the values that rest on chains that have not converged."""
    n, names = len(components), components["component"]
    failed, failed_effects = np.split(~mixing.mixed, [n])
    if failed[names.str.endswith("variance")].any():
        failed |= names.str.endswith("share").to_numpy()
    components = components.assign(r_hat=mixing.r_hat[:n], ess=mixing.size[:n])
    components.loc[failed, VALUES] = effects.loc[failed_effects, VALUES] = np.nan
    return SocialRelations(components, effects)


def _obstacle(inference: Inference) -> str | None:
    """Why the model cannot be fitted, if it cannot."""
    rho = inference.estimates.query("parameter == 'rho' and partner != ''")
    if rho.empty or "prior" not in inference.settings:
        return "it needs a posterior of rho for each pair"
    if (ties := _usable(inference.edges)).empty:
        return (
            f"it needs {FEWEST} agents, in groups of {FEWEST_IN_GROUP} or more, who each give to "
            "two and receive from two, and more ties than effects to estimate"
        )
    if seem_to_answer(inference):
        return _ANSWERING
    shown, hidden = ties["rho_mean"].var(), (ties["rho_sd"] ** 2).mean()
    if not shown > LEAST_RELIABILITY * (shown + hidden) + 1e-12:
        return "the choices show too little of how the ties differ"
    return None


def _usable(edges: pd.DataFrame) -> pd.DataFrame:
    """The ties of the groups that can identify the model, in the order of their names."""
    ties = edges[["actor", "partner", "rho_mean", "rho_sd"]].reset_index(drop=True).dropna()
    ties = ties[ties["actor"] != ties["partner"]].sort_values(["actor", "partner"])
    if not ties["partner"].isin(ties["actor"]).any():
        return ties[:0]
    names, actor, partner, group = _numbered(ties)
    gives, receives = (np.bincount(role, minlength=len(names)) for role in (actor, partner))
    both = np.bincount(group, (gives > 1) & (receives > 1))
    spare = 1 + np.bincount(group, gives - (gives > 0) - (receives > 0))
    fit: Bools = (both >= FEWEST_IN_GROUP) & (spare > 1)
    return ties[fit[group[actor]] & (min(both[fit].sum(), spare[fit].sum()) >= FEWEST)]


def _numbered(ties: pd.DataFrame) -> tuple[np.ndarray, Ints, Ints, Ints]:
    """The agents' names in order, each tie's actor and partner, and each agent's group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    numbers, names = pd.factorize(pd.concat([ties["actor"], ties["partner"]]), sort=True)
    actor, partner = numbers.astype(np.int64).reshape(2, -1)
    graph = coo_array((np.ones(len(ties)), (actor, partner)), shape=(len(names),) * 2)
    group = connected_components(graph, directed=False)[1].astype(np.int64)
    return names.to_numpy(object), actor, partner, group


def _likelihoods(inference: Inference, ties: pd.DataFrame) -> TieLikelihoods:
    if inference.likelihoods is not None:
        return inference.likelihoods()
    if inference.settings["prior"] == "uniform":
        layers = 0
    elif inference.history is not None or inference.settings.get("depth", 1) != 1:
        layers = 1
    else:
        layers = 2
    return divide_out_prior(ties, inference.rho, inference.posterior[ties.index], layers)
