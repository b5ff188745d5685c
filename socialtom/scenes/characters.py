"""Characters who keep their minds from one episode to the next, so that evidence adds up.

A character's *traits* are its rho, cost, beta and theta, and whichever types of mind are inferred.
What it wants for itself when rho is 0, and whether it is deliberate, are drawn anew in each
episode. So an episode gives a likelihood of the traits of its one or two actors, and

    P(traits | episodes) is proportional to  prior * product of those likelihoods

Actors who share an episode become dependent. Those who are not asked about are summed out exactly,
one at a time.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError, located, one_of
from socialtom.scenes.goals import infer_goal
from socialtom.scenes.hypotheses import MIND_KEYS, Hypotheses
from socialtom.scenes.posterior import SECOND, GoalPosterior
from socialtom.scenes.trajectory import Trajectory
from socialtom.theory.choice import log_total, normalise
from socialtom.theory.posterior import Posterior
from socialtom.theory.reputation import helpfulness

MAX_COMBINATIONS = 20_000_000
_STEP = ("step",)  # the axis of an episode's steps, among those of characters

Cast = Mapping[str, str]  # the name of the "actor", of the "second", or of both


class _Factor(NamedTuple):
    """A table of log weights, with an axis for each of `names`."""

    names: tuple[Hashable, ...]
    log: Floats


@dataclass(frozen=True, eq=False)
class Characters:
    """What an observer makes of named actors, over a series of episodes.

    Attributes
    ----------
    episodes
        A `GoalPosterior` for each episode, which starts from what the earlier ones showed.
    names
        The characters, in the order of their first appearance.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> push = scenes.Trajectory.from_moves(scene, actor="R", partner="R+R")
    >>> once, twice = infer_characters([push, push], [{"actor": "Ann"}] * 2).episodes
    >>> bool(twice.rho_mean.iloc[-1] > once.rho_mean.iloc[-1])
    True
    """

    episodes: tuple[GoalPosterior, ...]
    names: tuple[str, ...]
    _rho: Floats  # of each combination of traits
    _priors: tuple[_Factor, ...]
    _likelihoods: tuple[_Factor, ...]  # by episode, with the steps first

    def rho(self, name: str, episode: int = -1) -> pd.DataFrame:
        """By step of `episode`, the chance of each rho of one character."""
        return self._rho_of(episode, name).marginal(name)

    def preference(self, one: str, other: str, episode: int = -1) -> pd.Series:
        """By step of `episode`, the chance that `one` has a higher rho than `other`.

        A tie counts half. It is the chance that a viewer who likes the kinder prefers `one`.
        """
        if one == other:
            raise InputError(f'a preference is between two characters, and both are "{one}".')
        both = self._rho_of(episode, one, other)
        ahead = both.values[one] - both.values[other]
        return both.expectation(helpfulness(ahead)).rename("preference")

    def _rho_of(self, episode: int, *names: str) -> Posterior:
        """By step of `episode`, the posterior over the rho of each of `names`."""
        for name in names:
            one_of("character", name, self.names)
        if episode not in range(-len(self.episodes), len(self.episodes)):
            raise InputError(f"episode: give one from 0 to {len(self.episodes) - 1}.")
        known = [*self._priors, *map(_at_end, self._likelihoods[:episode])]
        joint = _sum_out([*known, self._likelihoods[episode]], (_STEP, *names))
        values = dict(zip(names, np.ix_(*[self._rho for _ in names]), strict=True))
        return Posterior.from_log_joint(values, joint, self.episodes[episode].steps)


def infer_characters(
    trajectories: Sequence[Trajectory],
    characters: Sequence[Cast],
    hypotheses: Hypotheses | None = None,
    **changes: Any,
) -> Characters:
    """Read episodes in order, in which actors of the same name have the same mind.

    Parameters
    ----------
    trajectories
        What was seen. The scenes may differ.
    characters
        For each, the names of its actors, as in `{"actor": "Ann", "second": "Ben"}`. An actor
        without a name is a stranger.
    hypotheses, **changes
        As for `infer_goal`.

    Returns
    -------
    Characters

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> push = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> wait = scenes.Trajectory.from_moves(scene, partner="R R")
    >>> seen = infer_characters([push, wait], [{"actor": "Ann"}, {"actor": "Ben"}])
    >>> bool(seen.preference("Ann", "Ben").iloc[-1] > 0.5)
    True
    """
    if not 0 < len(trajectories) == len(characters):
        raise InputError(
            f"got {len(trajectories)} trajectories, and characters for {len(characters)}."
        )
    posteriors = []
    for index, (seen, cast) in enumerate(zip(trajectories, characters, strict=True)):
        with located(f"episode {index}"):
            posteriors.append(infer_goal(seen, hypotheses, **changes))
            check_cast(cast, SECOND + "rho" in posteriors[-1].motives)
    return carry_over(posteriors, characters)


def check_cast(cast: Cast, has_second: bool) -> None:
    """Refuse names that do not fit a scene's actors."""
    if not isinstance(cast, Mapping) or not all(isinstance(n, str) for n in cast.values()):
        raise InputError(f'characters: give names, as in {{actor = "Ann"}}; got {cast!r:.60}.')
    with located("characters"):
        for role in cast:
            one_of("role", role, ("actor", "second") if has_second else ("actor",))
    if len(set(cast.values())) < len(cast):
        raise InputError("characters: the two actors have the same name.")


def carry_over(posteriors: Sequence[GoalPosterior], casts: Sequence[Cast]) -> Characters:
    """Join episodes that were each read alone."""
    roles = [
        {"actor": own} | ({"second": own.second} if SECOND + "rho" in own.motives else {})
        for own in posteriors
    ]
    tables = [view.motives for views in roles for view in views.values()]
    keys = ["rho", "cost", "beta", "theta"]
    keys += [key for key in MIND_KEYS if all(table[key].nunique() > 1 for table in tables)]
    traits = pd.MultiIndex.from_frame(
        pd.concat([t[keys].drop_duplicates() for t in tables])
    ).unique()
    priors: dict[Hashable, _Factor] = {}
    likelihoods: list[_Factor] = []
    episodes = []
    for index, (alone, views, cast) in enumerate(zip(posteriors, roles, casts, strict=True)):
        names = tuple(cast.get(role, (index, role)) for role in views)
        shape = _checked((len(alone.log_prob), *[len(traits)] * len(names)))
        rows = [
            traits.get_indexer(pd.MultiIndex.from_frame(v.motives[keys])) for v in views.values()
        ]
        cell = np.ravel_multi_index(rows, shape[1:])
        joint = _by_cell(alone.log_prob, cell, math.prod(shape[1:])).reshape(shape)
        for name in set(names) - priors.keys():
            priors[name] = _Factor((name,), _sum_out([_Factor(names, joint[0])], (name,)))
        expected = _sum_out([*priors.values(), *map(_at_end, likelihoods)], names)
        unless_barred = np.where(np.isfinite(joint[0]), -joint[0], -np.inf)
        log_prob = alone.log_prob + (normalise(expected, None) + unless_barred).ravel()[cell]
        totals = log_total(log_prob, axis=(1, 2)).ravel()
        if not np.isfinite(totals).all():
            raise InputError(f"episode {index}: no mind explains both this and the earlier ones.")
        log_joint = log_prob + (alone.log_evidence_by_step - totals[0])[:, None, None]
        episodes.append(
            GoalPosterior.of(alone.motives, alone.partner_goals, log_joint, alone.approximation)
        )
        likelihoods.append(_Factor((_STEP, *names), joint + unless_barred))
    named = tuple(dict.fromkeys(name for cast in casts for name in cast.values()))
    rho = traits.get_level_values("rho").to_numpy(float)
    return Characters(tuple(episodes), named, rho, tuple(priors.values()), tuple(likelihoods))


def _by_cell(log_prob: Floats, cell: Ints, n_cells: int) -> Floats:
    """`(n_steps + 1, n_cells)`: the log chance of the motives that fall in each cell."""
    totals = np.full((n_cells, len(log_prob)), -np.inf)
    np.logaddexp.at(totals, cell, log_total(log_prob, axis=1)[:, 0].T)
    return totals.T


def _at_end(likelihood: _Factor) -> _Factor:
    return _Factor(likelihood.names[1:], likelihood.log[-1])


def _sum_out(factors: Iterable[_Factor], kept: tuple[Hashable, ...]) -> Floats:
    """The log of the product of `factors`, summed over all but `kept`, by variable elimination."""
    left = list(factors)
    while True:
        linked: dict[Hashable, dict[Hashable, None]] = {}
        for factor in left:
            for name in factor.names:
                if name not in kept:
                    linked.setdefault(name, {name: None}).update(dict.fromkeys(factor.names))
        if not linked:
            return _product(left, kept)
        fewest = min(linked.values(), key=len)
        names = tuple(fewest)
        product = _product([factor for factor in left if names[0] in factor.names], names)
        left = [factor for factor in left if names[0] not in factor.names]
        if names[1:]:
            left.append(_Factor(names[1:], log_total(product, axis=0)[0]))


def _product(factors: Sequence[_Factor], names: tuple[Hashable, ...]) -> Floats:
    aligned = []
    for own, log in factors:
        missing = [name for name in names if name not in own]
        order = [[*own, *missing].index(name) for name in names]
        aligned.append(log.reshape(log.shape + (1,) * len(missing)).transpose(order))
    total = np.zeros(_checked(np.broadcast_shapes(*(log.shape for log in aligned))))
    for log in aligned:
        total += log
    return total


def _checked(shape: tuple[int, ...]) -> tuple[int, ...]:
    if (count := math.prod(shape)) > MAX_COMBINATIONS:
        raise InputError(
            f"characters who share scenes have {count:,} combinations of minds; the limit is "
            f"{MAX_COMBINATIONS:,}. Use coarser grids, or let fewer of them meet."
        )
    return shape
