"""Who gives, who is liked and how much is returned: the social relations model of rho.

    rho[i, j] = mean[group] + actor[i] + partner[j] + relationship[i, j]

The model is that of Warner, Kenny and Stoto (1979). A group is a set of agents that ties connect.
Generalised reciprocity is the correlation of an agent's two effects, and dyadic reciprocity that of
the relationship effects in the two directions of a tie.

It is a second stage, on the observer's posteriors. Their means are shrunk toward a prior that knows
nothing of partners or of reciprocity, and would understate both. So that prior is first divided
out. What is left of each posterior is put as a measurement with a known normal error.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.axes import INTERVAL, moments
from socialtom.inference.relations_sampler import UNMEASURED, Dyads, sample_relations
from socialtom.inference.result import Inference
from socialtom.theory.choice import normalise

MOST_TIES = 10_000  # for which it is fitted unasked
FEWEST_IN_GROUP, FEWEST = 4, 6  # agents who both give and receive; the second also of spare ties
LEAST_RELIABILITY = 0.25  # the share of the variance of rho that the posterior means must show
_MOST_PRIOR = 0.95  # the weight of the prior in a posterior mean
_ROUNDS = 8
_ROLES = ("actor", "partner")


class SocialRelations(NamedTuple):
    """The result of `social_relations`. `low` and `high` bound central 90% intervals.

    Attributes
    ----------
    components : DataFrame
        `component, estimate, low, high`: the mean, each variance and its share, and reciprocity.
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
        Posterior medians and intervals. A log that cannot identify the model is refused.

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
    ties = _usable(inference.edges)
    measured, error = _measurements(inference, ties)
    return fit_relations(ties.assign(measured=measured, error=error))


def with_relations(inference: Inference) -> Inference:
    """`inference`, with its social relations if it has any and is within `MOST_TIES`."""
    if len(inference.edges) > MOST_TIES or _obstacle(inference):
        return inference
    components, effects = social_relations(inference)
    return replace(inference, relations=components, agent_effects=effects)


def fit_relations(ties: pd.DataFrame) -> SocialRelations:
    """From `actor`, `partner`, the `measured` value, and the variance of its `error`."""
    names, actor, partner, group = _numbered(ties)
    measured, error = ties["measured"].to_numpy(), ties["error"].to_numpy()
    weights = 1 / (error + np.median(error) + measured.var())
    centre = np.average(measured, weights=weights)
    scale = np.sqrt(np.average((measured - centre) ** 2, weights=weights))
    n, standard = len(names), ((measured - centre) / scale, error / scale**2)
    keys, place = np.unique([actor * n + partner, partner * n + actor], return_inverse=True)
    values, errors = np.zeros((len(keys), 2)), np.full((len(keys), 2), UNMEASURED)
    for side, rows in enumerate(place.reshape(2, -1)):
        values[rows, side], errors[rows, side] = standard
    draws = sample_relations(Dyads(keys // n, keys % n, values, errors, group))
    *sds, generalised, dyadic = draws.components.reshape(-1, 5).T
    variances = dict(zip((*_ROLES, "relationship"), (scale * np.array(sds)) ** 2, strict=True))
    parts = {"mean": centre + scale * draws.mean.ravel()}
    parts |= {f"{name} variance": each for name, each in variances.items()}
    parts |= {f"{name} share": each / sum(variances.values()) for name, each in variances.items()}
    parts["generalised reciprocity"] = generalised
    if len(ties) - len(keys) // 2 >= FEWEST:  # so many ties are returned
        parts["dyadic reciprocity"] = dyadic
    components = {"component": list(parts)} | _summary(np.array([*parts.values()]).T)
    whose = {"agent": names.repeat(2), "effect": np.tile(_ROLES, n)}
    effects = pd.DataFrame(whose | _summary(scale * draws.effects.reshape(-1, 2 * n)))
    played = np.column_stack([np.bincount(role, minlength=n) > 0 for role in (actor, partner)])
    return SocialRelations(pd.DataFrame(components), effects[played.ravel()].reset_index(drop=True))


def _summary(draws: Floats) -> dict[str, Floats]:
    found = np.quantile(draws, [0.5, *INTERVAL], axis=0)
    return dict(zip(("estimate", "low", "high"), found, strict=True))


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


def _measurements(inference: Inference, ties: pd.DataFrame) -> tuple[Floats, Floats]:
    """A normal likelihood for each tie, as its mean and variance.

    Under a normal prior around the actor's other ties, it gives the mean and the variance that the
    tie's own likelihood gives (Minka 2001). That holds even for one that is bounded on one side.
    """
    mean, variance = ties["rho_mean"].to_numpy(), ties["rho_sd"].to_numpy() ** 2
    grid, posterior = inference.rho, inference.posterior[ties.index] + 1e-200
    centre = _expected(pd.factorize(ties["actor"])[0], mean, variance)
    apart = grid - centre[:, None]
    likelihood = np.log(posterior / _prior(inference, posterior, apart))
    rough_mean, rough_sd = moments(posterior, grid)
    spread = np.mean((mean - centre) ** 2 + variance)
    for _ in range(_ROUNDS):
        used = spread
        new_mean, new_sd = moments(np.exp(normalise(likelihood - apart**2 / (2 * used))), grid)
        # The grid may be coarse, so it gives only the change from the observer's exact moments.
        shift = mean + new_mean - rough_mean - centre
        left = variance * (new_sd**2 + 1e-12) / (rough_sd**2 + 1e-12)
        spread = np.mean(shift**2 + left)
    # The prior's weight. Choices that move a mean far must also narrow the posterior.
    kept = np.minimum(left / used, 4 / (4 + shift**2 / used)).clip(1e-6, _MOST_PRIOR)
    return centre + shift / (1 - kept), used * kept / (1 - kept)


def _prior(inference: Inference, posterior: Floats, apart: Floats) -> Floats | float:
    """The observer's prior of each tie, up to a factor. A learned one is the mean posterior."""
    if inference.settings["prior"] == "uniform":
        return 1.0
    if inference.history is not None or inference.settings.get("depth", 1) != 1:
        return posterior.mean(axis=0)
    # The other observers have a layer of actors, so it lies around what was expected of the tie.
    step = inference.rho[1] - inference.rho[0]
    edges = step * np.arange(apart.min() // step - 1, apart.max() // step + 3)
    mass = np.histogram(apart, edges, weights=posterior)[0]
    return np.interp(apart, edges[1:] - step / 2, mass) + 1e-9


def _expected(actor: Ints, mean: Floats, variance: Floats) -> Floats:
    """Each tie's rho as the actor's other ties predict it, under a normal prior in two layers."""
    n, sums = np.bincount(actor), np.bincount(actor, mean)
    within = between = (mean.var() + variance.mean()) / 2
    usual, doubt = mean.mean(), np.zeros(len(n))
    for _ in range(100):
        # With the prior's weight `kept`, a posterior's variance is kept * within + kept^2 * doubt.
        kept = 2 * variance / (within + np.sqrt(within**2 + 4 * variance * doubt[actor]))
        kept = kept.clip(max=_MOST_PRIOR)
        centre = (sums / within + usual / between) / (n / within + 1 / between)
        doubt = 1 / (1 / between + np.bincount(actor, 1 - kept) / within)
        pull = doubt[actor] / (within - (1 - kept) * doubt[actor])  # of a tie on its actor's centre
        usual, between = centre.mean(), centre.var() + doubt.mean()
        unsure = variance + (1 - 2 * kept) * doubt[actor]  # of a tie's distance from that
        within = max(np.mean((mean - centre[actor]) ** 2 + unsure), 1e-6 * between)
    return centre[actor] - pull * (mean - centre[actor])
