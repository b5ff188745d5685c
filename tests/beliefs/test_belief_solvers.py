"""The exact and the point-based solver, against known solutions and brute force."""

import numpy as np
import pytest

from socialtom import InferenceWarning, InputError, beliefs
from socialtom.planning import belief_plan

ROOM = "G....\n.....\n.....\n....."


def tiger(**changes):
    even = np.full((2, 2), 0.5)
    tables = {
        "states": ["left", "right"],
        "actions": ["listen", "open left", "open right"],
        "percepts": ["growl left", "growl right"],
        "transitions": np.stack([np.eye(2), even, even], axis=1),
        "observations": [[[0.85, 0.15], [0.15, 0.85]], even, even],
        "rewards": [[-1, -100, 10], [-1, 10, -100]],
        "discount": 0.95,
    }
    return beliefs.POMDP(**tables | changes)


def tiger_by_hand():
    """The value of listening until one side leads by two growls, from three linear equations."""
    g, again = 0.95, 0.85**2 + 0.15**2
    opening = (10 * 0.85**2 - 100 * 0.15**2) / again
    system = [[1, -g, 0], [-g * (1 - again), 1, -g * again], [-g, 0, 1]]
    return np.linalg.solve(system, [-1, -1, opening])[0]


@pytest.mark.parametrize("method", ["exact", "points"])
def test_tiger_has_its_known_value_and_opens_a_door_after_two_growls(method):
    problem = tiger()
    policy = problem.solve(method=method)
    assert policy.converged and policy.exact == (method == "exact")
    assert policy.value == pytest.approx(tiger_by_hand(), abs=1e-4)
    assert policy.value == pytest.approx(19.37, abs=0.005)
    once = problem.update(None, "listen", "growl left")
    twice = problem.update(once, "listen", "growl left")
    assert once["left"] == pytest.approx(0.85)
    assert policy.q_values(once).idxmax() == "listen"
    assert policy.q_values(twice).idxmax() == "open right"


def test_both_solvers_agree_on_a_belief_that_was_not_reachable():
    exact, points = (tiger().solve(method=m).q_values([0.3, 0.7]) for m in ("exact", "points"))
    np.testing.assert_allclose(points, exact, atol=1e-4)


def test_point_based_values_match_a_search_of_the_whole_tree(monkeypatch):
    rng = np.random.default_rng(0)
    moves = rng.dirichlet(np.full(3, 0.3), (3, 2))
    senses = rng.dirichlet(np.full(2, 0.3), (2, 3))
    rewards, discount = rng.normal(size=(3, 2)), 0.3

    def tree(weights, depth):
        # Values are linear in the scale of a belief, so it needs no normalising.
        after = np.einsum("ns,sat,ato->naot", weights, moves, senses)
        future = tree(after.reshape(-1, 3), depth - 1).max(axis=1) if depth else np.zeros(1)
        future = future.reshape(-1, 2, 2).sum(axis=2) if depth else 0
        return weights @ rewards + discount * future

    problem = beliefs.POMDP(
        states="xyz",
        actions="ab",
        percepts="op",
        transitions=moves,
        observations=senses,
        rewards=rewards,
        discount=discount,
    )
    monkeypatch.setattr(belief_plan, "MAX_BELIEFS", 2000)
    with pytest.raises(InputError, match="too many beliefs"):
        problem.solve(method="exact")
    with pytest.warns(InferenceWarning, match="point-based"):
        policy = problem.solve(points=100)
    assert not policy.exact
    np.testing.assert_allclose(policy.q_values(), tree(np.full((1, 3), 1 / 3), 9)[0], atol=1e-4)


def test_few_points_bound_the_exact_value_from_below_and_many_reach_it():
    room = beliefs.blindfolded(ROOM)
    exact = room.solve(method="exact").value
    assert room.solve(method="points", points=3).value < exact - 0.1
    assert room.solve(method="points").value == pytest.approx(exact, abs=1e-5)


def test_a_blindfolded_walker_heads_for_the_corner_that_holds_the_reward():
    room = beliefs.blindfolded(ROOM)
    policy = room.solve()
    q = policy.q_values()
    assert min(q["up"], q["left"]) > max(q["down"], q["right"], q["take"])
    returns = []
    for state in room.states:
        run = policy.run(state)
        assert set(run.action) <= {"up", "left", "take"} and run.state.iloc[-1] == "0,0"
        assert run.belief[0] == pytest.approx(np.full(20, 1 / 20))
        returns.append(run.reward @ 0.99 ** np.arange(len(run)))
    assert np.mean(returns) == pytest.approx(policy.value, abs=1e-5)


def test_two_walls_tell_a_blindfolded_walker_where_it_is():
    room = beliefs.blindfolded(ROOM)
    south = room.update(None, "down", "wall")
    assert south[south > 0].to_dict() == pytest.approx({f"3,{c}": 0.2 for c in range(5)})
    assert room.update(south, "right", "wall")["3,4"] == 1


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: tiger(rewards=[1, 2]), r"rewards: must have the shape \(2, 3\)"),
        (lambda: tiger(rewards=np.full((2, 3), np.nan)), "rewards: every number must be finite"),
        (lambda: tiger(transitions=np.ones((2, 3, 2))), 'transitions: .* "listen" from "left"'),
        (lambda: tiger(observations=np.ones((3, 2, 2))), "observations: .* sum to 1"),
        (lambda: tiger(states=["a", "a"]), "states: .* none twice"),
        (lambda: tiger(discount=1).solve(method="points"), "discount below 1"),
        (lambda: tiger().solve({"lift": 1}), 'Did you mean "left"'),
        (lambda: tiger().solve(method="point"), 'Did you mean "points"'),
        (lambda: beliefs.blindfolded("..."), "no cell marked"),
        (lambda: beliefs.blindfolded(ROOM).update("1,1", "up", "wall"), "rules out"),
        (lambda: beliefs.blindfolded(ROOM).solve("1,1").run("2,2"), "rules out"),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(act, message):
    with pytest.raises(InputError, match=message):
        act()
