"""What happens when an actor meets a partner: options, what each pays, and what follows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.theory.support import Feature, features_of_utility, require_support
from socialtom.theory.utility import LINEAR, PAYOFFS, Utility, Values

State = tuple[int, ...]
#: From what a step pays the actor and the partner, `(...)` each, to its worth, `(..., n_minds)`.
Reward: TypeAlias = Callable[[ArrayLike, ArrayLike], Floats]
#: From states to the worth of each option to each mind, `(n_states, n_options, n_minds)`.
Plan: TypeAlias = Callable[[Sequence[State]], Floats]
STATES_KEPT = 50_000  # in each cache of what was worked out for a state


class Encounter(ABC):
    """One or more decisions by an actor, with any replies of its partner folded in.

    A menu, a scene, an errand and a speech are all encounters. To write your own, give a subclass
    `options`, `start` or `meet`, and `payoffs`, and put it under `encounters` in a world.

    By default the actor weighs each decision by what it pays at once. Each is then logged as a
    menu, so it suits any utility and every observer, and a state can be any object. An encounter
    that overrides `values` or `plan` is *planned*: its actor looks ahead. Its states are logged, so
    they are tuples of whole numbers that hold only what witnesses could see.

    Attributes
    ----------
    options : tuple of str
        The names of the actor's options, which are the same at every decision.
    weight : float
        How often it is drawn, against the world's other encounters. The default is 1.

    Example
    -------
    >>> import socialtom as st
    >>> class Windfall(st.Encounter):
    ...     options = ("keep", "share")
    ...
    ...     def start(self, rng):
    ...         return rng.uniform(1, 4)
    ...
    ...     def payoffs(self, prize):
    ...         return [prize, prize / 2], [0, prize]
    >>> run = st.simulate("village", steps=2, set={"encounters.windfall": Windfall(), "menus": {}})
    >>> len(run.log.table())
    80
    """

    options: tuple[Any, ...]
    weight: float = 1.0

    def start(self, rng: np.random.Generator) -> Any:
        """The state of the first decision. Take all chance from `rng`, so that runs repeat."""
        raise InputError(f"{type(self).__name__}: needs a method start(), or meet().")

    def meet(self, actor: Any, partner: Any, rng: np.random.Generator) -> Any:
        """Override this in place of `start`, to be told which two `Person`s are playing."""
        return self.start(rng)

    @abstractmethod
    def payoffs(self, state: Any) -> tuple[ArrayLike, ArrayLike]:
        """What each option gives the actor and what it gives the partner, `(n_options,)` each.

        These need no model of a mind. They are logged, and are all that the cue baseline reads.
        """

    def columns(self, state: Any) -> Mapping[str, ArrayLike]:
        """The other features of each option that the world's utility reads, such as "effort"."""
        return {}

    def advance(self, state: Any, option: int, rng: np.random.Generator) -> Any:
        """The state of the next decision, or None when the encounter is over."""
        return None

    def values(self, states: Sequence[State], rho: Floats) -> Floats:
        """`(n_states, n_options, n_rho)`: what each option is worth to an actor with each rho.

        Override it to count what follows a choice. An option that is not on offer is worth -inf.
        """
        return self.plan(step_reward(LINEAR, {"rho": rho}))(states)

    def plan(self, reward: Reward) -> Plan:
        """Like `values`, for minds to whom each step is worth `reward(own, other)`.

        Override this in its place, and the encounter also suits a utility with several parameters.
        """
        return lambda states: reward(*map(features_of(self, states).__getitem__, PAYOFFS))

    def draw(self, rng: np.random.Generator, n: int) -> dict[str, Floats]:
        """The features of the first decision of `n` encounters, `(n, n_options)` each."""
        return features_of(self, [self.start(rng) for _ in range(n)])


def is_planned(encounter: Encounter) -> bool:
    """Whether its options are worth more than they pay at once."""
    return _overrides(encounter, "values") or _overrides(encounter, "plan")


def is_menu(encounter: Encounter) -> bool:
    """Whether it is one decision with no plan behind it, so that many can be drawn at once."""
    return not (
        is_planned(encounter) or any(_overrides(encounter, each) for each in ("advance", "meet"))
    )


def _overrides(encounter: Encounter, method: str) -> bool:
    inherited = getattr(Encounter, method)
    return getattr(type(encounter), method, inherited) is not inherited


def step_reward(utility: Utility, minds: Values) -> Reward:
    """A utility as the reward for each step. Each parameter is a number, or `(n_minds,)`."""

    def reward(own: ArrayLike, other: ArrayLike) -> Floats:
        paid = (np.asarray(each, float)[..., None] for each in (own, other))
        worth = utility.values(dict(zip(PAYOFFS, paid, strict=True)), minds)
        if not np.isfinite(worth).all():
            raise InputError(
                f"{utility.name}: is not a finite number for the payoffs of some step."
            )
        return worth

    return reward


def plan_for(encounter: Encounter, utility: Utility, minds: Values) -> Plan:
    """The plan of each of some minds. Each parameter is a number, or `(n_minds,)`."""
    if utility.is_plain:
        return lambda states: encounter.values(states, np.atleast_1d(minds["rho"]).astype(float))
    require_support({Feature.EPISODES, *features_of_utility(utility)}, utility.name)
    for name in set(utility.columns) - set(PAYOFFS):
        raise InputError(f'the utility reads "{name}", but a planned step has only two payoffs.')
    if not _overrides(encounter, "plan"):
        raise InputError("plans for the linear utility alone, since it has no method plan().")
    return encounter.plan(step_reward(utility, minds))


def features_of(encounter: Encounter, states: Sequence[Any]) -> dict[str, Floats]:
    """The two payoffs and the other columns in each of `states`, `(n_states, n_options)` each."""
    rows = []
    for state in states:
        payoffs = encounter.payoffs(state)
        if not isinstance(payoffs, Sequence | np.ndarray) or len(payoffs) != len(PAYOFFS):
            raise InputError(
                f"payoffs() must return two lists, the actor's and the partner's; "
                f"got {payoffs!r:.60}."
            )
        given = dict(zip(PAYOFFS, payoffs, strict=True))
        given |= encounter.columns(state) if isinstance(encounter, Encounter) else {}
        n = len(encounter.options)
        rows.append({name: _numbers(name, each, n, state) for name, each in given.items()})
    names = dict.fromkeys(name for row in rows for name in row)
    nothing = np.zeros(len(encounter.options))
    return {name: np.array([row.get(name, nothing) for row in rows]) for name in names}


def _numbers(name: str, given: Any, n_options: int, state: Any) -> Floats:
    try:
        numbers = np.asarray(given, float)
        if numbers.shape == (n_options,) and np.isfinite(numbers).all():
            return numbers
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"{name} must be {n_options} finite numbers, one for each option; in the state "
        f"{state!r:.60} it is {given!r:.60}."
    )
