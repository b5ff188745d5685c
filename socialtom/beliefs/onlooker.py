"""What an agent wanted, what it believed and what is where, from one walk (14.25 and 14.4.1).

    p(mind, world, rewards, cost | walk) ~ p(walk | mind, world, rewards, cost)
                                           p(mind) p(world) p(rewards) p(cost)

A mind is an initial belief about the world. An onlooker who knows the world infers desires and
beliefs; one who knows the desires learns what is where. Both are this one sum, which is exact.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from socialtom.arrays import Floats
from socialtom.beliefs.filtering import FilterPaths, Policies, follow
from socialtom.beliefs.pomdp import Belief, check_rationality, distribution
from socialtom.beliefs.reading import Reading
from socialtom.beliefs.search import Search, Steps
from socialtom.beliefs.tables import DOUBT, SearchTables
from socialtom.errors import InputError, position
from socialtom.files.bounds import MAX_MAGNITUDE
from socialtom.planning.belief_plan import BeliefPlan, Method
from socialtom.theory.priors import Finite, Prior, read_prior

MAX_HYPOTHESES = 20_000_000


@dataclass(frozen=True)
class Knows:
    r"""The mind of an agent who knows the true world from the start, whichever that is.

    Parameters
    ----------
    about
        A function of a world's name. The agent then knows only its value, and finds all the worlds
        that share that value equally likely.

    Example
    -------
    >>> from socialtom import beliefs
    >>> worlds = {"left": {"L": "prize"}, "right": {"R": "prize"}}
    >>> hall = beliefs.Search(map="......a.. \n L#######R", worlds=worlds)
    >>> onlooker = Onlooker(hall, rewards={"prize": 30}, beliefs={"knows": Knows()})
    >>> onlooker.watch("left").worlds.idxmax()
    'left'
    """

    about: Callable[[str], Hashable] = str


def belief_grid(search: Search, steps: int, doubt: float = 0.0) -> dict[str, Floats]:
    r"""Every belief whose probabilities are multiples of `1 / steps`, named as in "1:0:5".

    Parameters
    ----------
    search
        Whose worlds the beliefs are about.
    steps
        Into how many parts belief is divided.
    doubt
        The share of the uniform belief that is mixed into each.

    Returns
    -------
    dict
        For the `beliefs` of an `Onlooker`.

    Example
    -------
    >>> from socialtom import beliefs
    >>> worlds = {"left": {"L": "prize"}, "right": {"R": "prize"}}
    >>> hall = beliefs.Search(map="......a.. \n L#######R", worlds=worlds)
    >>> list(belief_grid(hall, 2))
    ['2:0', '1:1', '0:2']
    """
    n_worlds = len(search.worlds)
    if not isinstance(steps, int | np.integer) or steps < 1 or not 0 <= doubt <= 1:
        raise InputError("belief_grid: steps must be a whole number from 1, and doubt from 0 to 1.")
    if (count := math.comb(steps + n_worlds - 1, steps)) > 100_000:
        raise InputError(f"belief_grid: {count:,} beliefs pass the limit of 100,000.")
    grid = {}
    for draws in itertools.combinations_with_replacement(range(n_worlds), steps):
        counts = np.bincount(draws, minlength=n_worlds)
        grid[":".join(map(str, counts))] = (1 - doubt) * counts / steps + doubt / n_worlds
    return grid


class Onlooker:
    r"""Watches walks through one `Search`, which it solves once for every hypothesis.

    Parameters
    ----------
    search
        The map and its possible worlds.
    rewards
        For each thing that can be taken: a known reward, a list of equally likely ones, or
        `{reward: prior weight}`.
    beliefs
        The initial beliefs that the agent might hold, by name. Each is weights over the worlds, one
        world's name, or `Knows()`. By default it finds all worlds equally likely.
    belief_prior
        Weights for those names.
    cost
        Multiplies the search's costs, and takes the same forms as a reward.
    beta
        The agent's rationality.
    method, points
        As in `POMDP.solve`.

    Example
    -------
    >>> from socialtom import beliefs
    >>> worlds = {"left": {"L": "prize"}, "right": {"R": "prize"}}
    >>> hall = beliefs.Search(map="......a.. \n L#######R", worlds=worlds)
    >>> minds = {"knows": Knows(), "unsure": None}
    >>> Onlooker(hall, rewards={"prize": 30}, beliefs=minds).watch("R R L").minds.idxmax()
    'unsure'
    """

    def __init__(
        self,
        search: Search,
        *,
        rewards: Mapping[str, Prior],
        beliefs: Mapping[str, Belief | Knows] | None = None,
        belief_prior: Belief = None,
        cost: Prior = 1.0,
        beta: float = 2.0,
        method: Method = "auto",
        points: int | None = None,
    ) -> None:
        self.search, self.beta = search, check_rationality(beta)
        beliefs = {"unsure": None} if beliefs is None else beliefs
        if not isinstance(beliefs, Mapping) or not beliefs:
            raise InputError('beliefs: give at least one, by name, as in {"unsure": None}.')
        self._minds, self._worlds = tuple(beliefs), tuple(search.worlds)
        self._mind_prior = distribution(belief_prior, self._minds, "belief_prior", "belief")

        for thing in rewards:
            position("rewards", "thing to take", thing, search.things)
        if missing := [thing for thing in search.things if thing not in rewards]:
            raise InputError(f'rewards: "{missing[0]}" needs a reward, or a list of candidates.')
        priors = {
            f"reward({thing})": _candidates(rewards[thing], f'rewards["{thing}"]')
            for thing in search.things
        }
        priors["cost"] = _candidates(cost, "cost", least=0)
        axes = priors.values()
        n_desires, n_worlds = math.prod(axis.values.size for axis in axes), len(self._worlds)
        size = len(beliefs) * n_worlds * max(n_desires, n_worlds * len(search.starts))
        if size > MAX_HYPOTHESES:
            raise InputError(
                f"{len(beliefs):,} beliefs, {n_worlds:,} worlds and {n_desires:,} desires pass "
                f"the limit of {MAX_HYPOTHESES:,} hypotheses. Use fewer of any of them."
            )
        desires = _product([axis.values for axis in axes])
        self._quantities = dict(zip(priors, desires.T, strict=True))
        self._quantities["mind"] = np.fromiter(self._minds, object)[:, None, None]
        self._quantities["world"] = np.fromiter(self._worlds, object)[:, None]
        self._desire_prior = np.log(_product([axis.probabilities for axis in axes])).sum(axis=1)
        self._beliefs = np.stack([self._believed(name, mind) for name, mind in beliefs.items()])

        self._tables = SearchTables(search)
        places = self._tables.entrance(np.arange(len(search.starts)))
        starts = self._tables.beliefs_at(places[:, None, None], self._beliefs)
        weights = desires * np.append(np.ones(len(search.things)), -1.0)
        # Evidence that can be wrong never settles a question, so beliefs would not close.
        method = "points" if method == "auto" and search.mistake > 0 else method
        self._policies = Policies(
            BeliefPlan(self._tables.hidden, starts, weights, method, points), 0
        )

    def _believed(self, name: str, mind: Belief | Knows) -> Floats:
        """`[true world, believed world]` for one mind."""
        if isinstance(mind, Knows):
            known = [mind.about(world) for world in self._worlds]
            alike = np.array([[one == other for other in known] for one in known], dtype=float)
            return alike / alike.sum(axis=1, keepdims=True)
        given = distribution(mind, self._worlds, f'beliefs["{name}"]', "world")
        belief = np.maximum(given, DOUBT)
        return np.tile(belief / belief.sum(), (len(belief), 1))

    @property
    def exact(self) -> bool:
        """Whether the agent's values were solved exactly, and not by the point-based solver."""
        return self._policies.plan.exact

    def watch(self, walk: Steps, world: Belief = None, *, beta: float | None = None) -> Reading:
        r"""The posterior after a walk.

        The onlooker sees cells, not attempts: a pause may be a stay, a bump into a wall, or a grab
        at nothing.

        Parameters
        ----------
        walk
            Moves, as in "up left stay take", or the cells visited.
        world
            The true world's name if the onlooker knows it, or prior weights over the worlds.
        beta
            Another rationality, which needs no new solving.

        Returns
        -------
        Reading

        Example
        -------
        >>> from socialtom import beliefs
        >>> worlds = {"left": {"L": "prize"}, "right": {"R": "prize"}}
        >>> hall = beliefs.Search(map="......a.. \n L#######R", worlds=worlds)
        >>> Onlooker(hall, rewards={"prize": 30}).watch("R R L").worlds.idxmax()
        'left'
        """
        beta = self.beta if beta is None else check_rationality(beta)
        if beta != self._policies.beta:
            self._policies = Policies(self._policies.plan, beta)
        cells, took = self.search.trace(walk)
        tables, start = self._tables, self.search.starts.index(cells[0])
        world_prior = distribution(world, self._worlds, "world", "world")
        prior = np.outer(self._mind_prior, world_prior).ravel()
        origin = np.flatnonzero(prior)
        paths = FilterPaths(
            origin,
            tables.state(tables.entrance(start), origin % len(self._worlds)),
            self._policies.plan.starts[start * prior.size + origin],
            np.log(prior[origin])[:, None] + self._desire_prior,
        )
        seen = [tables.number[cell] for cell in cells]
        if took:
            seen.append(tables.finished)
        steps = follow(self._policies, paths, tables.place, seen)
        for step in range(len(seen)):
            if (after := next(steps, None)) is None:
                what = "taking something" if step == len(cells) else f"being at {cells[step]}"
                raise InputError(
                    f"walk: no hypothesis explains {what} at step {step}. Allow more worlds, "
                    "rewards or beliefs, or a finite beta."
                )
            paths = after
        log_joint = paths.log_likelihood(prior.size).reshape(*self._beliefs.shape[:2], -1)
        return Reading.from_log_joint(
            self._quantities, log_joint, things=self.search.things, initial_beliefs=self._beliefs
        )


def _candidates(given: Prior, place: str, least: float = -MAX_MAGNITUDE) -> Finite:
    prior = read_prior(place, given, least=least, most=MAX_MAGNITUDE)
    if not isinstance(prior, Finite):
        raise InputError(f"{place}: every candidate is planned for, so give a list of them.")
    return prior


def _product(axes: Sequence[Floats]) -> Floats:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
