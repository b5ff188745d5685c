"""An agent who plans under uncertainty (14.3.2), in a problem with named states and actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from socialtom.arrays import Floats
from socialtom.errors import InputError, position
from socialtom.planning.belief_graph import update
from socialtom.planning.belief_plan import BeliefPlan, Method
from socialtom.planning.hidden import HiddenProcess
from socialtom.theory.choice import draw, log_policy

Belief: TypeAlias = Mapping[str, float] | Sequence[float] | Floats | pd.Series | str | None


def distribution(given: Belief, names: Sequence[str], place: str, what: str) -> Floats:
    """Probabilities over `names`, from weights by name or in order, one name, or None (uniform)."""
    if given is None:
        return np.full(len(names), 1 / len(names))
    if isinstance(given, str):
        given = {given: 1.0}
    if isinstance(given, Mapping | pd.Series):
        by_position = {position(place, what, name, names): share for name, share in given.items()}
        given = [by_position.get(index, 0.0) for index in range(len(names))]
    weights = _table(given, place, (len(names),))
    if (weights < 0).any() or not 0 < weights.sum() < np.inf:
        raise InputError(f"{place}: weights must not be negative, and one must be above 0.")
    return weights / weights.sum()


def check_rationality(beta: float) -> float:
    """`beta`, if it is 0 or more; infinity stands for an agent who always takes a best action."""
    if not isinstance(beta, int | float | np.number) or not beta >= 0:
        raise InputError(f"beta: must be a number, 0 or more; got {beta!r}.")
    return float(beta)


def _table(given: ArrayLike, place: str, *shapes: tuple[int, ...]) -> Floats:
    try:
        table = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{place}: must hold only numbers, in rows of one length.") from None
    if table.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise InputError(f"{place}: must have the shape {wanted}; got {table.shape}.")
    if not np.isfinite(table).all():
        raise InputError(f"{place}: every number must be finite.")
    return table


class POMDP:
    """A partially observable decision problem, given as tables.

    Parameters
    ----------
    states, actions, percepts
        Their names.
    transitions
        `[s, a, t]` is the chance that action `a` leads from `s` to `t`. What a row lacks of 1 is
        the chance that the episode ends.
    observations
        `[a, t, o]` is the chance of percept `o` on reaching `t` by `a`. Give `[s, a, t, o]` if it
        depends on `s` too.
    rewards
        `[s, a]` is what the action pays, less its cost.
    discount
        Per step, from 0 to 1.

    Example
    -------
    >>> cups = POMDP(
    ...     states=["left", "right"],
    ...     actions=["lift left", "lift right"],
    ...     percepts=["nothing"],
    ...     transitions=np.zeros((2, 2, 2)),
    ...     observations=np.ones((2, 2, 1)),
    ...     rewards=np.eye(2),
    ...     discount=0.9,
    ... )
    >>> cups.solve({"left": 3, "right": 1}).value
    0.75
    """

    def __init__(
        self,
        *,
        states: Sequence[str],
        actions: Sequence[str],
        percepts: Sequence[str],
        transitions: ArrayLike,
        observations: ArrayLike,
        rewards: ArrayLike,
        discount: float,
    ) -> None:
        self.states, self.actions, self.percepts = tuple(states), tuple(actions), tuple(percepts)
        for place in ("states", "actions", "percepts"):
            names = getattr(self, place)
            if not 0 < len(names) == len(set(names)) or not all(isinstance(n, str) for n in names):
                raise InputError(f"{place}: give at least one name, as text, and none twice.")
        if not 0 <= discount <= 1:
            raise InputError(f"discount: must be between 0 and 1; got {discount}.")
        n_states, n_actions = len(self.states), len(self.actions)
        full = (n_states, n_actions, n_states, len(self.percepts))
        moves = _table(transitions, "transitions", full[:3])
        senses = np.broadcast_to(_table(observations, "observations", full[1:], full), full)
        paid = _table(rewards, "rewards", full[:2])

        state, action, successor = moves.nonzero()
        chance, sensed = moves[state, action, successor], senses[state, action, successor]
        too_likely = (chance < 0) | (moves.sum(axis=2)[state, action] > 1 + 1e-9)
        not_whole = (sensed < 0).any(axis=1) | (abs(sensed.sum(axis=1) - 1) > 1e-9)
        for place, wrong, total in (
            ("transitions", too_likely, "at most 1"),
            ("observations", not_whole, "1"),
        ):
            if wrong.any():
                at = wrong.argmax()
                raise InputError(
                    f'{place}: the chances for "{self.actions[action[at]]}" from '
                    f'"{self.states[state[at]]}" must be 0 or more and sum to {total}.'
                )
        move, percept = sensed.nonzero()
        rows = state * n_actions + action
        outcomes = (rows[move], successor[move], percept, chance[move] * sensed[move, percept])
        self._hidden = HiddenProcess.of([outcomes], paid[None], discount)

    def update(self, belief: Belief, action: str, percept: str) -> pd.Series:
        """What an agent who held `belief` believes after `action` and `percept` (14.22)."""
        after = update(self._hidden, self._row(belief))
        fits = after.action == position("update", "action", action, self.actions)
        fits &= after.percept == position("update", "percept", percept, self.percepts)
        if not fits.any():
            raise InputError(f'This belief rules out the percept "{percept}" after "{action}".')
        return pd.Series(after.beliefs[fits.nonzero()[0]].toarray()[0], self.states, name="belief")

    def solve(
        self, belief: Belief = None, *, method: Method = "auto", points: int | None = None
    ) -> "Policy":
        """The best way to act from `belief`, which is uniform by default.

        Parameters
        ----------
        belief
            Weights over the states, by name or in order, or one state's name.
        method
            "exact" solves over every reachable belief. "points" backs up some of them, and its
            values are lower bounds. "auto" is exact where the beliefs close.
        points
            How many. By default, they are doubled while the bounds prove loose.

        Returns
        -------
        Policy
            With `value`, `q_values(belief)` and `run(state)`.

        Example
        -------
        >>> from socialtom import beliefs
        >>> beliefs.blindfolded("G . .").solve("0,2").q_values().idxmax()
        'left'
        """
        plan = BeliefPlan(self._hidden, self._row(belief), np.ones((1, 1)), method, points)
        return Policy(self, plan, points)

    def _row(self, belief: Belief) -> sparse.csr_array:
        return sparse.csr_array(distribution(belief, self.states, "belief", "state")[None])


@dataclass(frozen=True, eq=False)
class Policy:
    """A solved `POMDP`."""

    problem: POMDP
    _plan: BeliefPlan
    _points: int | None  # as the user gave them

    @property
    def exact(self) -> bool:
        """Whether every reachable belief was solved; if not, values are lower bounds."""
        return self._plan.exact

    @property
    def converged(self) -> bool:
        return self._plan.converged

    @property
    def value(self) -> float:
        """The value of the initial belief (14.24)."""
        return float(self.q_values().max())

    def q_values(self, belief: Belief = None) -> pd.Series:
        """What each action is worth under `belief`, by default the initial one.

        A belief that the policy has not met is solved afresh.
        """
        plan = self._plan
        nodes = plan.starts if belief is None else plan.graph.find(self.problem._row(belief))
        if nodes[0] < 0:
            method: Method = "auto" if plan.exact else "points"
            return self.problem.solve(belief, method=method, points=self._points).q_values()
        return pd.Series(plan.q_values(nodes)[0, :, 0], self.problem.actions, name="q_value")

    def run(
        self, state: str, *, steps: int = 100, beta: float = np.inf, seed: int = 0
    ) -> pd.DataFrame:
        """Act from the true `state` until the episode ends, or for `steps` steps.

        Each row holds a `state`, the agent's `belief` there (an array over the states), and the
        `action`, `reward` and `percept` that followed. The last percept is missing at an end.
        """
        problem, graph, rng = self.problem, self._plan.graph, np.random.default_rng(seed)
        process, beta = graph.hidden.process, check_rationality(beta)
        at, node = position("run", "state", state, problem.states), self._plan.starts
        if graph.beliefs[node[0], at] == 0:
            raise InputError(f'state: the initial belief rules out "{state}".')
        rows = []
        for _ in range(steps):
            action = draw(log_policy(self._plan.q_values(node)[0, :, 0], beta), rng)
            row = at * process.n_actions + action
            low, high = process.row_start[row : row + 2]
            chances = process.probability[low:high]
            with np.errstate(divide="ignore"):  # what the chances lack of 1 ends the episode
                entry = low + draw(np.log([*chances, max(1 - chances.sum(), 0)]), rng)
            percept = problem.percepts[graph.hidden.percept[entry]] if entry < high else None
            belief, reward = graph.beliefs[node].toarray()[0], process.features[0, at, action]
            rows.append((problem.states[at], belief, problem.actions[action], reward, percept))
            if percept is None:
                break
            graph.expand(node)
            node = graph.follow(node, np.array([action]), graph.hidden.percept[[entry]])
            at = process.successor[entry]
        return pd.DataFrame(rows, columns=["state", "belief", "action", "reward", "percept"])

    def __repr__(self) -> str:
        return f"Policy(value={self.value:.6g}, exact={self.exact}, converged={self.converged})"

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>{self.q_values().to_frame().to_html()}"
