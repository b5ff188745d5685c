"""One agent's side of a two-agent game, once the other's policy is given.

With the other agent choosing b by `policy[s, b]`, the game is an ordinary decision process:

    P(t | s, a) = sum over b of policy[s, b] * P(t | s, a, b)

and likewise for each reward. Its optimal values are the agent's best response.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from socialtom._kernels.decorators import kernel
from socialtom.arrays import Bools, Floats, Ints
from socialtom.games.joint import Tables
from socialtom.planning.process import Process
from socialtom.planning.solver import Solution, solve

ALL = slice(None)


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
    transitions, over = tables.transitions, tables.over[goal]
    if other_policy.shape != transitions.allowed[1 - agent].shape:
        raise ValueError(f"the policy must have shape {transitions.allowed[1 - agent].shape}.")
    rewards = np.ascontiguousarray(rewards, float)
    if rewards.shape[1:] != transitions.successor.shape:
        raise ValueError(f"each reward must have shape {transitions.successor.shape}.")
    allowed = on_offer(tables, agent, goal)
    *rows, features = _fold(
        transitions.entry_start,
        transitions.action[agent],
        transitions.action[1 - agent],
        transitions.successor,
        transitions.probability,
        rewards,
        np.ascontiguousarray(other_policy, float),
        np.ascontiguousarray(over),
        allowed.shape[1],
    )
    process = Process(rows[0], rows[1], rows[2], features, tables.discount)
    return ResponseProblem(process, allowed, tables.tolerance)


def on_offer(tables: Tables, agent: int, goal: int, states: Ints | slice = ALL) -> Bools:
    """`(n_states, n_actions)`: what `agent` may choose. Where the game is over, only action 0."""
    over = tables.over[goal, states]
    allowed = tables.transitions.allowed[agent][states] & ~over[:, None]
    allowed[:, 0] |= over
    return allowed


def random_policy(tables: Tables, agent: int, goal: int) -> Floats:
    """The policy that picks any action on offer with the same chance."""
    allowed = on_offer(tables, agent, goal)
    return allowed / allowed.sum(axis=1, keepdims=True)


def still_policy(tables: Tables, agent: int, goal: int) -> Floats:
    """The policy that does nothing: it takes the first action on offer."""
    allowed = on_offer(tables, agent, goal)
    return np.eye(allowed.shape[1])[allowed.argmax(axis=1)]


def step_fit(
    tables: Tables, goal: int, states: Ints, entries: list[Ints], partner_policy: Floats
) -> Floats:
    """`(n_steps, n_actions)`: the log chance of each step, given each action of the actor.

    `partner_policy` is `(n_steps, n_partner_actions)`, in logs.
    """
    transitions = tables.transitions
    log_fit = np.full((len(entries), len(transitions.action_names[0])), -np.inf)
    for row, state, fitting, policy in zip(log_fit, states, entries, partner_policy, strict=True):
        if not tables.over[goal, state]:
            action, reply = transitions.action[:, fitting]
            log_chance = policy[reply] + np.log(transitions.probability[fitting])
            np.logaddexp.at(row, action, log_chance)
    return log_fit


def step_likelihood(tables: Tables, agent: int, states: Ints, policies: Floats) -> Floats:
    """`(n_entries, n_policies)`: how well each policy of `agent` explains where an entry leads.

    The entries are those of `states` in turn, and `policies` is `(n_policies, n_states,
    n_actions)`. Only positions are seen, so all the actions that lead to the same state count,
    and the other agent's all count alike. Each row is scaled to a largest value of 1.
    """
    transitions = tables.transitions
    return _pool(
        transitions.entry_start,
        transitions.action[agent],
        transitions.successor,
        transitions.probability,
        np.ascontiguousarray(states, np.int64),
        np.ascontiguousarray(policies, float),
    )


@kernel
def _pool(
    entry_start: Ints,
    action: Ints,
    successor: Ints,
    probability: Floats,
    states: Ints,
    policies: Floats,
) -> Floats:
    n_entries = 0
    for state in states:
        n_entries += entry_start[state + 1] - entry_start[state]
    # No step is so unlikely that it ends all doubt, or leaves no policy standing.
    pooled = np.full((n_entries, len(policies)), 1e-200)
    row = 0
    for i, state in enumerate(states):
        for entry in range(entry_start[state], entry_start[state + 1]):
            for twin in range(entry_start[state], entry_start[state + 1]):
                if successor[twin] == successor[entry]:
                    for k in range(len(policies)):
                        pooled[row, k] += probability[twin] * policies[k, i, action[twin]]
            top = 0.0
            for k in range(len(policies)):
                top = max(top, pooled[row, k])
            for k in range(len(policies)):
                pooled[row, k] /= top
            row += 1
    return pooled


@kernel
def _fold(
    entry_start: Ints,
    own: Ints,
    other: Ints,
    successor: Ints,
    probability: Floats,
    rewards: Floats,
    policy: Floats,
    over: Bools,
    n_actions: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Floats]:
    """The rows and features of a process. Entries that lead to where the game is over drop out."""
    n_states = len(over)
    row_start = np.zeros(n_states * n_actions + 1, np.int64)
    targets = np.empty(len(successor), np.int32)
    shares = np.empty(len(successor))
    features = np.zeros((len(rewards), n_states, n_actions))
    slot = np.full(n_states, -1, np.int64)
    # Each action's entries of one state, as linked lists.
    head = np.empty(n_actions, np.int64)
    following = np.empty(np.diff(entry_start).max(), np.int64)
    n_kept = 0
    for state in range(n_states):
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
                chance, target = probability[entry] * policy[state, other[entry]], successor[entry]
                for feature in range(len(rewards)):
                    features[feature, state, action] += chance * rewards[feature, entry]
                if chance > 0.0 and not over[target]:
                    if slot[target] < row_first:
                        slot[target] = n_kept
                        targets[n_kept], shares[n_kept] = target, 0.0
                        n_kept += 1
                    shares[slot[target]] += chance
                entry = following[entry - first]
            row_start[state * n_actions + action + 1] = n_kept
    return row_start, targets[:n_kept].copy(), shares[:n_kept].copy(), features
