"""Recursive utilities, against dense matrices and hand calculations."""

import numpy as np
import pytest

import socialtom as st
from socialtom.theory.regard import Ties, pull_back, weigh

GIFT = {"gift": {"options": [{"actor": 0, "partner": 0}, {"actor": -1, "partner": 3}]}}


def random_network(n, density, seed=0):
    rng = np.random.default_rng(seed)
    tied = (rng.random((n, n)) < density) & ~np.eye(n, dtype=bool)
    return tied, tied * rng.uniform(-1, 1, (n, n))


def dense(p, depth, damping):
    powers = (damping**k * np.linalg.matrix_power(p, k + 1) for k in range(depth))
    return np.eye(len(p)) + sum(powers)


def listed(ties, **keys):
    return {"network": {"ties": ties, "scale": 1}, "menus": GIFT, **keys}


@pytest.mark.parametrize("depth", [1, 2, 3, 6])
@pytest.mark.parametrize(("n", "density"), [(5, 1.0), (90, 0.02), (70, 0.5)])
def test_weights_and_their_slopes_match_matrix_powers(n, density, depth):
    tied, p = random_network(n, density)
    ties = Ties.of(n, np.argwhere(tied))
    own, other, _ = weigh(ties, p[tied], depth, 0.4)
    assert own == pytest.approx(dense(p, depth, 0.4).diagonal())
    assert other == pytest.approx(dense(p, depth, 0.4)[tied])

    rng = np.random.default_rng(1)
    by_weight, nudge = rng.normal(size=(n, n)) * (tied + np.eye(n)), tied * rng.normal(size=(n, n))
    change = (dense(p + 1e-6 * nudge, depth, 0.4) - dense(p - 1e-6 * nudge, depth, 0.4)) / 2e-6
    slope = pull_back(ties, p[tied], depth, 0.4, by_weight.diagonal().copy(), by_weight[tied])
    assert slope @ nudge[tied] == pytest.approx((by_weight * change).sum(), rel=1e-5)


def test_an_enemys_enemy_is_helped_as_often_as_the_weights_say():
    ties = [("a", "b", -0.9), ("b", "a", -0.5), ("b", "c", -1), ("a", "c", 0), ("c", "a", 0)]
    log = st.simulate(listed(ties, depth=2, damping=0.5, steps=3000)).log.to_frame()
    helped = log.query("actor == 'a' and partner == 'c'")["chosen"].mean()
    own, other = 1 + 0.5 * 0.9 * 0.5, 0.5 * 0.9
    assert helped == pytest.approx(1 / (1 + np.exp(-2 * (3 * other - own))), abs=0.035)


def test_the_fixed_point_solves_its_equation():
    society = st.Society("cliques", set={"depth": float("inf"), "damping": 0.3})
    people = society.members
    p = np.array([[one.rho.get(other.name, 0) for other in people] for one in people])
    fixed = np.eye(12) + p @ np.linalg.inv(np.eye(12) - 0.3 * p)
    assert society.regard.weights(people[3], people[7]) == pytest.approx(fixed[3, [3, 7]])


def test_a_rho_that_changes_reaches_others_at_the_next_step():
    ties = [("a", "b", 0.5), ("b", "c", 0.5), ("a", "c", 0), ("c", "a", 0)]
    society = st.Society(listed(ties, depth=2, damping=1))
    a, b, c = society.members
    assert society.regard.weights(a, c) == (1, 0.25)
    b.rho["c"] = -1
    society.step()
    assert society.regard.weights(a, c) == (1, -0.5)


@pytest.mark.parametrize("back", [1, -1])  # eigenvalues of 1 and -1, or of i and -i
def test_a_fixed_point_that_does_not_exist_is_refused(back):
    world = listed([("a", "b", 1), ("b", "a", back)], depth="inf", steps=1)
    st.simulate(world | {"damping": 0.98})
    with pytest.raises(st.InputError, match="no fixed point"):
        st.simulate(world | {"damping": 1})


@pytest.mark.parametrize(
    ("world", "changes", "cause"),
    [
        ("cliques", {"depth": 0}, "depth: give a whole number"),
        ("cliques", {"depth": 2.5}, "depth: give a whole number"),
        ("cliques", {"depth": True}, "depth: give a whole number"),
        ("cliques", {"damping": 1.5}, "damping"),
        ("boulders", {"depth": 2}, "menus alone"),
        ("village", {"depth": "inf", "agents": 10_000}, "past the limit"),
    ],
)
def test_bad_depths_are_refused(world, changes, cause):
    with pytest.raises(st.InputError, match=cause):
        st.simulate(world, set=changes, steps=1)


def test_the_cues_pass_over_other_seeds_that_have_no_fixed_point():
    keys = {"depth": "inf", "damping": 0.5}
    with pytest.raises(st.InputError, match="no fixed point"):
        st.simulate("cliques", seed=0, steps=1, set=keys)
    found = st.run("cliques", seed=1, steps=20, set=keys, observers=["cues"])
    assert found.scores["r"].item() > 0.2


def test_the_cues_say_so_if_no_other_minds_have_a_fixed_point():
    named = {f"n{number}": {"rho": 0.01} for number in range(12)}
    world = {"named": named, "menus": GIFT, "steps": 2, "depth": "inf", "damping": 1}
    with pytest.raises(st.InputError, match="cues cannot be trained"):
        st.run(world, observers=["cues"])
