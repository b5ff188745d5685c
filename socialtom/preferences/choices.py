"""Inverse decision-making (sections 14.1 and 14.2): rewards, costs and beliefs from choices.

An option is worth its expected reward less its cost (14.5, 14.11), a bundle is worth the sum of
its items (Jern, Lucas & Kemp, 2017), and the chooser is a softmax (14.6) or a maximiser (14.3).
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from scipy.special import betaincinv

from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean
from socialtom.theory.choice import log_policy, log_total
from socialtom.theory.posterior import Posterior, Quantities
from socialtom.theory.priors import (
    MAX_VALUE,
    Prior,
    Priors,
    read_beta,
    read_costs,
    read_priors,
)
from socialtom.theory.weighing import Method, numbered, weigh

#: One name, several names, or names with their amounts.
Bundle: TypeAlias = str | Sequence[str] | Mapping[str, float]

BELIEF_QUANTILES = 32  # of each Beta belief, in the integral 14.9
BELIEF_BATCH = 256  # hypotheses integrated at once
MAX_OPTIONS = 200


def _amounts(bundle: Any, place: str) -> dict[str, float]:
    names = [bundle] if isinstance(bundle, str) else bundle
    if not (isinstance(names, list | tuple | Mapping) and all(isinstance(n, str) for n in names)):
        raise InputError(
            f"{place}: give a name, a list of names, or a dict of names and amounts; "
            f"got {bundle!r:.60}."
        )
    amounts = Counter(names)
    for name, amount in amounts.items():
        if not (isinstance(amount, Real) and abs(amount) <= MAX_VALUE):
            raise InputError(f'{place}: the amount of "{name}" is {amount!r}, not a finite number.')
    return dict(amounts)


@dataclass(frozen=True)
class Option:
    """An action that yields `items` with probability `success`, and else yields `otherwise`.

    Parameters
    ----------
    items, otherwise
        A name, a list of names, or names with their amounts. A lottery with more outcomes is a dict
        of items and their probabilities.
    cost
        Paid either way: a known number, or the names of costs that are to be inferred.
    success
        From 0 to 1.

    Example
    -------
    >>> Option("cake", cost=0.25, success=0.6, otherwise="biscuit").success
    0.6
    """

    items: Bundle
    cost: float | Bundle = 0.0
    success: float = 1.0
    otherwise: Bundle = ()

    def __post_init__(self) -> None:
        if not (isinstance(self.success, Real) and 0 <= self.success <= 1):
            raise InputError(f"success: give a probability from 0 to 1; got {self.success!r}.")
        if isinstance(self.cost, Real) and not 0 <= self.cost <= MAX_VALUE:
            raise InputError(f"cost: give a finite number, 0 or more; got {self.cost!r}.")
        self._terms()

    def _terms(self) -> dict[tuple[str, str], float]:
        """The utility as coefficients of (kind, name). A known cost has the kind "constant"."""
        terms: dict[tuple[str, str], float] = {}
        for field, chance in (("items", self.success), ("otherwise", 1 - self.success)):
            for name, amount in _amounts(getattr(self, field), field).items():
                terms["reward", name] = terms.get(("reward", name), 0.0) + chance * amount
        if isinstance(self.cost, Real):
            return terms | {("constant", ""): -float(self.cost)}
        return terms | {("cost", name): -n for name, n in _amounts(self.cost, "cost").items()}


@dataclass(frozen=True)
class Choice:
    """One choice that was seen.

    Parameters
    ----------
    options
        Each is an item's name, a bundle of names, or an `Option`.
    chosen
        One of them, or its index from 0.

    Example
    -------
    >>> Choice(["cake", ["tea", "biscuit"]], chosen="cake").chosen
    'cake'
    """

    options: Sequence[Option | Bundle]
    chosen: Option | Bundle | int

    def __post_init__(self) -> None:
        if not (isinstance(self.options, list | tuple) and 0 < len(self.options) <= MAX_OPTIONS):
            raise InputError(
                f"options: give a list of 1 to {MAX_OPTIONS} options; got {self.options!r:.60}."
            )
        self._index(self._terms())

    def _terms(self) -> list[dict[tuple[str, str], float]]:
        return [(o if isinstance(o, Option) else Option(o))._terms() for o in self.options]

    def _index(self, terms: list[dict[tuple[str, str], float]]) -> int:
        chosen = self.chosen
        if isinstance(chosen, Integral):
            if isinstance(chosen, bool) or not 0 <= chosen < len(terms):
                raise InputError(f"chosen: {chosen} is not an index from 0 to {len(terms) - 1}.")
            return int(chosen)
        if isinstance(chosen, Option):
            matches = [i for i, option in enumerate(terms) if option == chosen._terms()]
        else:
            items = (o.items if isinstance(o, Option) else o for o in self.options)
            wanted = _amounts(chosen, "chosen")
            matches = [i for i, bundle in enumerate(items) if _amounts(bundle, "items") == wanted]
        if not matches:
            hint = did_you_mean(str(chosen), (o for o in self.options if isinstance(o, str)))
            raise InputError(f"chosen: {chosen!r:.60} is not one of the options.{hint}")
        if any(terms[i] != terms[matches[0]] for i in matches):
            raise InputError(f"chosen: several options yield {chosen!r:.60}. Give its index.")
        return matches[0]


@dataclass(frozen=True)
class _LinearMenu:
    """Utilities that are linear in some quantities: `constants + amounts @ quantities`."""

    quantities: tuple[str, ...]
    amounts: tuple[tuple[float, ...], ...]  # (n_options, n_quantities)
    constants: tuple[float, ...]  # (n_options,)

    def log_policy(self, values: Quantities) -> Floats:
        """`(n_options, n_hypotheses)`."""
        shape = (len(self.quantities), values["beta"].size)
        table = np.reshape([values[name] for name in self.quantities], shape)
        utilities = np.array(self.amounts) @ table + np.array(self.constants)[:, None]
        return log_policy(utilities, values["beta"], axis=0)


class _ObservedChoices:
    """Choices as menus, with the names of the rewards and costs that they involve."""

    def __init__(self, choices: Choice | Iterable[Choice]) -> None:
        self.choices: list[tuple[str, _LinearMenu, int]] = []
        self.names: dict[str, dict[str, None]] = {"reward": {}, "cost": {}}
        for place, choice in numbered("choice", choices, Choice):
            terms = choice._terms()
            keys = list(dict.fromkeys(k for option in terms for k in option if k[0] != "constant"))
            for kind, name in keys:
                self.names[kind][name] = None
            menu = _LinearMenu(
                tuple(f"{kind}({name})" for kind, name in keys),
                tuple(tuple(option.get(key, 0.0) for key in keys) for option in terms),
                tuple(option.get(("constant", ""), 0.0) for option in terms),
            )
            self.choices.append((place, menu, choice._index(terms)))


def infer_rewards(
    choices: Choice | Iterable[Choice],
    rewards: Priors,
    *,
    costs: Priors | None = None,
    beta: Prior = 1.0,
    method: Method = "auto",
    samples: int | None = None,
    seed: int = 0,
) -> Posterior:
    """The posterior over "reward(ITEM)", and over "cost(NAME)" and "beta" if unknown.

    `p(R, C | a) ~ p(R) p(C) softmax_a(beta * (E[R | a] - C(a)))`, for independent choices
    (14.7, 14.11). `beta=math.inf` is the maximiser of 14.3.

    Parameters
    ----------
    choices
        One `Choice`, or several by the same agent.
    rewards, costs
        One prior for all, or one for each name. A prior is a number, a list of values, a dict of
        values and their weights, a frozen SciPy distribution, or a `Parameter`.
    beta
        The prior of the agent's rationality. `math.inf` is a maximiser.
    method
        "grid", "sampling", or "auto": a grid where that is small and fine enough.
    samples, seed
        Of the importance sampler. By default it takes more while few samples carry the weight.

    Returns
    -------
    Posterior

    Example
    -------
    >>> posterior = infer_rewards(Choice(["cake", "tea"], "tea"), rewards=[0, 1], beta=math.inf)
    >>> posterior.mean.round(2).to_dict()
    {'reward(cake)': 0.25, 'reward(tea)': 0.75}
    """
    seen = _ObservedChoices(choices)
    unknowns = {
        **read_priors("reward", rewards, seen.names["reward"]),
        **read_costs(costs, seen.names["cost"], least=0),
        "beta": read_beta("beta", beta),
    }

    def evidence(values: Quantities) -> Iterator[tuple[str, Floats]]:
        policy = lru_cache(maxsize=8)(lambda menu: menu.log_policy(values))
        return ((place, policy(menu)[chosen]) for place, menu, chosen in seen.choices)

    return weigh(unknowns, evidence, method=method, samples=samples, start=65_536, seed=seed)


def infer_reward_beliefs(
    choices: Choice | Iterable[Choice],
    shape_a: Priors,
    shape_b: Priors,
    *,
    costs: Priors | None = None,
    beta: Prior = 1.0,
    method: Method = "auto",
    samples: int | None = None,
    seed: int = 0,
) -> Posterior:
    """What an agent believes of its own rewards (14.8-14.10).

    Each belief is `Beta(shape_a, shape_b)` on [0, 1]. The likelihood of a choice is the softmax
    averaged over those beliefs, which do not change between choices. The posterior is over
    "shape_a(ITEM)" and "shape_b(ITEM)", and over each belief's mean, "expected(ITEM)", and
    standard deviation, "uncertainty(ITEM)".

    Parameters
    ----------
    choices
        One `Choice`, or several by the same agent.
    shape_a, shape_b, costs, beta
        Priors, as in `infer_rewards`.
    method, samples, seed
        As in `infer_rewards`.

    Returns
    -------
    Posterior

    Example
    -------
    >>> posterior = infer_reward_beliefs(Choice(["cake", "tea"], "tea"), [1, 5], [1, 5], beta=10)
    >>> bool(posterior.mean["expected(tea)"] > posterior.mean["expected(cake)"])
    True
    """
    seen = _ObservedChoices(choices)
    items = list(seen.names["reward"])
    unknowns = {
        **read_priors("shape_a", shape_a, items, above=0),
        **read_priors("shape_b", shape_b, items, above=0),
        **read_costs(costs, seen.names["cost"], least=0),
        "beta": read_beta("beta", beta),
    }

    def shapes(values: Quantities) -> Iterator[tuple[str, Floats, Floats]]:
        return ((item, values[f"shape_a({item})"], values[f"shape_b({item})"]) for item in items)

    def derived(values: Quantities) -> Quantities:
        moments = {}
        for item, a, b in shapes(values):
            moments[f"expected({item})"] = mean = a / (a + b)
            moments[f"uncertainty({item})"] = np.sqrt(mean * (1 - mean) / (a + b + 1))
        return moments

    def evidence(values: Quantities) -> Iterator[tuple[str, Floats]]:
        beliefs = {f"reward({item})": _quantiles(a, b) for item, a, b in shapes(values)}
        policy = lru_cache(maxsize=64)(lambda menu: _average_policy(menu, beliefs, values))
        return ((place, policy(menu)[chosen]) for place, menu, chosen in seen.choices)

    return weigh(
        unknowns, evidence, method=method, samples=samples, start=2048, seed=seed, derived=derived
    )


def _quantiles(shape_a: Floats, shape_b: Floats) -> Floats:
    """`(n_hypotheses, BELIEF_QUANTILES)` equally likely values of each Beta distribution."""
    pairs, which = np.unique(np.column_stack([shape_a, shape_b]), axis=0, return_inverse=True)
    levels = (np.arange(BELIEF_QUANTILES) + 0.5) / BELIEF_QUANTILES
    return betaincinv(pairs[:, :1], pairs[:, 1:], levels)[which.ravel()]


def _average_policy(menu: _LinearMenu, beliefs: Quantities, values: Quantities) -> Floats:
    """The integral 14.9, `(n_options, n_hypotheses)`, over a Sobol design of the quantiles.

    For two items, the design is every pair of quantiles.
    """
    from scipy.stats import qmc

    uncertain = [name for name in menu.quantities if name in beliefs]
    certain = [name for name in (*menu.quantities, "beta") if name not in beliefs]
    n_nodes = BELIEF_QUANTILES**2
    design = qmc.Sobol(len(uncertain) or 1, seed=0).random(n_nodes).T
    nodes = dict(zip(uncertain, (design * BELIEF_QUANTILES).astype(int), strict=False))
    parts = []
    for first in range(0, values["beta"].size, BELIEF_BATCH):
        batch = slice(first, first + BELIEF_BATCH)
        imagined = {name: beliefs[name][batch][:, nodes[name]].ravel() for name in uncertain}
        imagined |= {name: values[name][batch].repeat(n_nodes) for name in certain}
        policy = menu.log_policy(imagined).reshape(len(menu.constants), -1, n_nodes)
        parts.append(log_total(policy)[..., 0] - math.log(n_nodes))
    return np.hstack(parts)
