"""One agent's side of a two-agent game, once the other's policy is given.

With the other agent choosing b by `policy[s, b]`, the game is an ordinary decision process:

    P(t | s, a) = sum over b of policy[s, b] * P(t | s, a, b)

and likewise for each reward. Its optimal values are the agent's best response.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Bools, Floats, Ints
from socialtom.games.joint import Steps, Tables
from socialtom.planning.hidden import entries_of
from socialtom.planning.process import Process
from socialtom.planning.rows import Rows
from socialtom.planning.solver import Solution, solve

ALL = slice(None)
# No step is so unlikely that it ends all doubt, or leaves no policy standing.
LEAST_LIKELIHOOD = 1e-200


@dataclass(frozen=True, eq=False)
class ResponseProblem:
    """The decision process that one agent faces, over the states of the game's tables."""

    process: Process
    allowed: Bools  # (n_states, n_actions); where the game is over, only action 0, worth 0
    tolerance: float = 1e-6

    @property
    def nbytes(self) -> int:
        process = self.process
        return process.features.nbytes + process.row_start.nbytes + 12 * len(process.successor)

    def best_response(self, weights: ArrayLike, *, cache: bool = True) -> Solution:
        """Optimal values for each row of `weights`. An action that is not on offer has Q = -inf."""
        return solve(
            self.process, weights, allowed=self.allowed, tolerance=self.tolerance, cache=cache
        )


def side_of(
    tables: Tables, agent: int, goal: int, other_policy: Floats, rewards: ArrayLike
) -> ResponseProblem:
    """The side of `agent` (0 the actor, 1 the partner) when the partner has the goal `goal`.

    `other_policy` is `(n_states, n_other_actions)` probabilities. Each of `rewards` is
    `(n_entries,)`, such as `tables.partner_reward[goal]`, and becomes one feature.
    """
    transitions = tables.transitions
    if other_policy.shape != transitions.allowed[1 - agent].shape:
        raise ValueError(f"the policy must have shape {transitions.allowed[1 - agent].shape}.")
    rewards = np.ascontiguousarray(rewards, float)
    if rewards.shape[1:] != transitions.successor.shape:
        raise ValueError(f"each reward must have shape {transitions.successor.shape}.")
    every = np.arange(transitions.n_states)
    (row_start, entry, chance), features = fold(tables, agent, goal, every, other_policy, rewards)
    process = Process(row_start, transitions.successor[entry], chance, features, tables.discount)
    return ResponseProblem(process, on_offer(tables, agent, goal), tables.tolerance)


def fold(
    tables: Tables, agent: int, goal: int, states: Ints, other_policy: Floats, rewards: Floats
) -> tuple[Rows, Floats]:
    """Sum the other agent's actions out of `states`, each of which has a row of `other_policy`.

    Returns the rows and the features of a process, with one entry that leads to each successor in
    place of that successor. Those where the game is over drop out.
    """
    transitions = tables.transitions
    return _fold(
        transitions.entry_start,
        transitions.action[agent],
        transitions.action[1 - agent],
        transitions.successor,
        transitions.probability,
        rewards,
        np.ascontiguousarray(states, np.int64),
        np.ascontiguousarray(other_policy, float),
        np.ascontiguousarray(tables.over[goal]),
        len(transitions.action_names[agent]),
    )


def on_offer(tables: Tables, agent: int, goal: int, states: Ints | slice = ALL) -> Bools:
    """`(n_states, n_actions)`: what `agent` may choose. Where the game is over, only action 0."""
    over = tables.over[goal, states]
    allowed = tables.transitions.allowed[agent][states] & ~over[:, None]
    allowed[:, 0] |= over
    return allowed


def random_policy(tables: Tables, agent: int, goal: int) -> Floats:
    """The policy that picks any possible action with the same chance."""
    possible = tables.transitions.possible[agent] & ~tables.over[goal, :, None]
    possible |= on_offer(tables, agent, goal)
    return possible / possible.sum(axis=1, keepdims=True)


def still_policy(tables: Tables, agent: int, goal: int) -> Floats:
    """The policy that does nothing: it takes the first action on offer."""
    allowed = on_offer(tables, agent, goal)
    return np.eye(allowed.shape[1])[allowed.argmax(axis=1)]


def step_fit(
    tables: Tables, goal: int, states: Ints, steps: Sequence[Steps], partner_policy: Floats
) -> Floats:
    """`(n_steps, n_actions)`: the log chance of each step, given each action of the actor.

    A second actor adds an axis. `partner_policy` is `(n_steps, n_partner_actions)`, in logs.
    """
    n_actors = steps[0].actions.shape[1] - 1 if steps else 1
    n_actions = len(tables.transitions.action_names[0])
    log_fit = np.full((len(steps), *[n_actions] * n_actors), -np.inf)
    for row, state, ways, policy in zip(log_fit, states, steps, partner_policy, strict=False):
        if not tables.over[goal, state]:
            action, reply, *second = ways.actions.T
            np.logaddexp.at(row, (action, *second), policy[reply] + np.log(ways.probability))
    return log_fit


def step_likelihood(tables: Tables, agent: int, states: Ints, policies: Floats) -> Floats:
    """`(n_entries, n_policies)`: how well each policy of `agent` explains where an entry leads.

    The entries are those of `states` in turn, and `policies` is `(n_policies, n_states,
    n_actions)`. Only positions are seen, so all the actions that lead to the same state count,
    and the other agent's all count alike. Each row is scaled to a largest value of 1.
    """
    transitions = tables.transitions
    owner, entry = entries_of(transitions.entry_start, states)
    moves = owner * transitions.n_states + transitions.successor[entry]
    outcome = np.unique(moves, return_inverse=True)[1]
    chances = transitions.probability[entry] * policies[:, owner, transitions.action[agent, entry]]
    pooled = LEAST_LIKELIHOOD + np.array([np.bincount(outcome, each) for each in chances])
    return (pooled / pooled.max(axis=0)).T[outcome]


@kernel
def _fold(
    entry_start: Ints,
    own: Ints,
    other: Ints,
    successor: Ints,
    probability: Floats,
    rewards: Floats,
    states: Ints,
    policy: Floats,
    over: Bools,
    n_actions: int,
) -> tuple[Rows, Floats]:
    counts = entry_start[states + 1] - entry_start[states]
    row_start = np.zeros(len(states) * n_actions + 1, np.int64)
    kept, shares = np.empty(counts.sum(), np.int32), np.empty(counts.sum())
    features = np.zeros((len(rewards), len(states), n_actions))
    slot = np.full(len(over), -1, np.int64)
    # Each action's entries of one state, as linked lists.
    head = np.empty(n_actions, np.int64)
    following = np.empty(counts.max() if len(states) else 0, np.int64)
    n_kept = 0
    for i, state in enumerate(states):
        first = entry_start[state]
        for action in range(n_actions):
            head[action] = -1
        if not over[state]:
            for entry in range(entry_start[state + 1] - 1, first - 1, -1):
                following[entry - first] = head[own[entry]]
                head[own[entry]] = entry
        for action in range(n_actions):
            row_first, entry = n_kept, head[action]
            while entry >= 0:
                chance, target = probability[entry] * policy[i, other[entry]], successor[entry]
                for feature in range(len(rewards)):
                    features[feature, i, action] += chance * rewards[feature, entry]
                if chance > 0.0 and not over[target]:
                    if slot[target] < row_first:
                        slot[target] = n_kept
                        kept[n_kept], shares[n_kept] = entry, 0.0
                        n_kept += 1
                    shares[slot[target]] += chance
                entry = following[entry - first]
            row_start[i * n_actions + action + 1] = n_kept
    return (row_start, kept[:n_kept], shares[:n_kept].copy()), features
