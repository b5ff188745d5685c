import numpy as np
import pytest
from scipy import sparse

from socialtom.errors import InferenceWarning
from socialtom.planning import solver
from socialtom.planning.process import Process
from socialtom.planning.solver import evaluate, solve


def process_of(transitions, features, discount):
    rows = sparse.csr_array(np.reshape(transitions, (-1, len(transitions))).astype(float))
    return Process(rows.indptr, rows.indices, rows.data, np.array(features, float), discount)


def random_problem(seed, n_states=40, n_actions=3):
    """Mostly forward moves, so that there are lone states, self-loops and several components."""
    rng = np.random.default_rng(seed)
    transitions = np.zeros((n_states, n_actions, n_states))
    for state, action in np.ndindex(n_states, n_actions):
        targets = np.clip(
            state + rng.choice([-2, 0, 1, 2, 5], 3, p=[0.1, 0.2, 0.3, 0.2, 0.2]), 0, 39
        )
        np.add.at(transitions[state, action], targets, rng.dirichlet(np.ones(4) * 3)[:3])
    return transitions, rng.normal(size=(2, n_states, n_actions))


def brute_force(transitions, reward, discount, ends):
    values = np.zeros(len(reward))
    for _ in range(400):
        q_values = np.where(ends[:, None], 0, reward + discount * transitions @ values)
        values = q_values.max(axis=1)
    return q_values


@pytest.mark.parametrize("discount", [0.0, 0.9, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_values_match_dense_value_iteration(seed, discount):
    transitions, features = random_problem(seed)
    weights = np.column_stack([np.ones(7), np.linspace(-1, 1, 7)])
    ends = np.zeros((7, 40), bool)
    ends[4:, ::7] = True
    solution = solve(process_of(transitions, features, discount), weights, ends=ends)
    assert solution.converged
    for h in range(7):
        expected = brute_force(
            transitions, np.tensordot(weights[h], features, 1), discount, ends[h]
        )
        np.testing.assert_allclose(solution.q_values()[h], expected, atol=1e-6)
        np.testing.assert_allclose(solution.values[h], expected.max(axis=1), atol=1e-6)
        np.testing.assert_allclose(solution.q_values([9, 7])[h], expected[[9, 7]], atol=1e-6)


def test_policy_evaluation_solves_the_linear_system():
    transitions, features = random_problem(5)
    policy = np.random.default_rng(0).dirichlet(np.ones(3), 40)
    chain = np.einsum("sa,sat->st", policy, transitions)
    expected = np.linalg.solve(np.eye(40) - chain, (features * policy).sum(axis=2).T).T
    found = evaluate(process_of(transitions, features, 1.0), policy)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_waiting_for_ever_is_worth_nothing_if_it_is_free():
    wait_or_pay = process_of([[[1], [0]]], [[[0, -3]]], 1.0)
    assert solve(wait_or_pay, [[1], [-1]]).values.tolist() == [[0], [3]]


@pytest.mark.parametrize("transitions", [[[[0, 1]], [[1, 0]]], [[[1, 0]], [[1, 0]]]])
def test_a_costly_loop_with_no_end_is_reported(transitions):
    with pytest.warns(InferenceWarning, match="did not converge"):
        solution = solve(process_of(transitions, [[[-1], [-1]]], 1.0), [[1]], max_sweeps=50)
    assert not solution.converged
    assert solution.residual > 1


def test_the_cache_returns_recent_solutions_and_forgets_old_ones(monkeypatch):
    monkeypatch.setattr(solver._CACHE, "max_bytes", 2 * 40 * 8)
    process = process_of(*random_problem(1), 0.9)
    first = solve(process, [[1, 0]]).values
    assert solve(process, [[1, 0]]).values is first
    assert not np.allclose(solve(process, [[0, 1]]).values, first)
    solve(process, [[1, 1]])
    assert solve(process, [[1, 0]]).values is not first


@pytest.mark.parametrize("seed", range(4))
def test_slowly_mixing_loops_are_solved_to_the_tolerance_in_few_sweeps(seed):
    rng = np.random.default_rng(seed)
    transitions = np.zeros((60, 3, 60))
    for state, action in np.ndindex(60, 3):
        transitions[state, action, rng.choice(60, 3, replace=False)] = rng.dirichlet(np.ones(3))
    features = rng.normal(size=(2, 60, 3))
    allowed = rng.random((60, 3)) < [1, 0.7, 0.7]
    weights = np.column_stack([np.ones(5), np.linspace(-1, 1, 5)])
    solution = solve(process_of(transitions, features, 0.9999), weights, allowed=allowed)
    assert solution.converged
    assert solution.sweeps < 100  # plain sweeps need about 100,000
    for values, q_values, weight in zip(solution.values, solution.q_values(), weights, strict=True):
        reward, chosen = np.tensordot(weight, features, 1), (np.arange(60), q_values.argmax(axis=1))
        exact = np.linalg.solve(np.eye(60) - 0.9999 * transitions[chosen], reward[chosen])
        np.testing.assert_allclose(values, exact, atol=1e-6, rtol=0)
        assert (reward + 0.9999 * transitions @ exact - exact[:, None])[allowed].max() < 1e-7
        assert np.isneginf(q_values[~allowed]).all()
