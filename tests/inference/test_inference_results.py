"""What can be asked of an inference, and the targets on bundled worlds and real data."""

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom.inference.findings import describe_rho
from socialtom.society import training

PAIR = ("p0", "p1")


@pytest.fixture(scope="module")
def society():
    society = st.Society("village", agents=6, set={"reputation.memory": 1})
    for _ in range(40):
        society.step()
    return society


def gifts(chosen, cost=1.0):
    """One choice for each of `chosen`: nothing, or paying `cost` to give 1."""
    rows = [
        (event, "ana", "ben", -cost * option, option, option == choice)
        for event, choice in enumerate(chosen)
        for option in (0, 1)
    ]
    return pd.DataFrame(
        rows, columns=["event", "actor", "partner", "actor_payoff", "partner_payoff", "chosen"]
    )


def test_one_choice_by_hand():
    found = st.infer(gifts([1]), beta=1, rho="-1:1:3", prior="uniform")
    odds = 1 / (1 + np.exp([2, 1, 0]))
    np.testing.assert_allclose(found.pair("ana", "ben"), odds / odds.sum())
    assert found.edges["p_help"].item() == pytest.approx((odds[1] / 2 + odds[2]) / odds.sum())


def test_an_interval_spreads_each_point_over_its_cell():
    found = describe_rho(np.array([[0, 1.0, 0], [0, 0, 1.0]]), np.array([-1.0, 0, 1]))
    assert found["rho_low"] == pytest.approx([-0.45, 0.55])
    assert found["rho_high"] == pytest.approx([0.45, 1])


def test_a_course_is_the_posterior_of_the_log_so_far(society):
    # Default grids are laid again to suit each posterior, and so would differ between the two.
    found = st.infer(society, prior="uniform", **society.world.grids.model_dump())
    course = found.course(*PAIR)
    assert course.table["step"].tolist() == list(range(41))
    np.testing.assert_allclose(course.posterior[0], 1 / 21)
    np.testing.assert_allclose(course.posterior[25], found.until(25).pair(*PAIR), atol=1e-10)


@pytest.mark.parametrize("assumed", [{}, {"beta": "infer"}, {"observer": "cues"}])
def test_a_course_ends_at_the_posterior(society, assumed, monkeypatch):
    monkeypatch.setattr(training, "PAIRS", 100)
    found = st.infer(society, **assumed)
    ends = [
        c.posterior[-1] for c in found.courses(found.edges[["actor", "partner"]].itertuples(False))
    ]
    # An inferred beta leaves out values of it that have next to no weight.
    np.testing.assert_allclose(ends, found.posterior, atol=1e-6 if "beta" in assumed else 1e-9)


def test_a_naive_observer_who_saw_what_one_agent_saw_shares_its_beliefs(society):
    view = st.infer(society, observer="naive", prior="uniform").seen_by("p2")
    people = {person.name: person for person in society.agents}
    assert len(view.edges) > 10 and "p2" not in set(view.edges["actor"])
    for row, posterior in zip(view.edges.itertuples(), view.posterior, strict=True):
        belief = people["p2"].belief(people[row.actor], people[row.partner])
        np.testing.assert_allclose(posterior, belief, atol=1e-10)


def test_one_who_saw_nothing_concludes_nothing():
    view = st.infer(gifts([0, 1])).seen_by("ben")
    assert view.edges.empty and "0 choices" in view.summary()


def test_the_graph_carries_the_tables(society):
    found = st.infer(society)
    graph = found.graph()
    assert graph.number_of_edges() == len(found.edges)
    assert graph.edges[PAIR]["rho_mean"] == pytest.approx(found.pair(*PAIR) @ found.rho)


def test_an_unknown_pair_is_named(society):
    with pytest.raises(st.InputError, match=r'no agent "P1"\. Did you mean "p1"'):
        st.infer(society).course("p0", "P1")


def test_mass_at_the_edge_of_a_grid_is_warned_of(society):
    with pytest.warns(st.InferenceWarning, match="pile up at rho = 2"):
        st.infer(gifts([1] * 30, cost=3), beta=1, rho="-2:2:41")
    with pytest.warns(st.InferenceWarning) as caught:
        st.infer(society, theta="0:2:5")
    assert any("pile up at theta = 2" in str(warning.message) for warning in caught)
    assert not st.infer(gifts([0, 1] * 30), beta=1).warnings


@pytest.mark.parametrize("observer", ["nested", "naive", "cues"])
@pytest.mark.parametrize("cost", [0, 1e100])
def test_extreme_logs_give_no_nan(observer, cost):
    found = st.infer(gifts([1, 0], cost).assign(witnesses="cy"), observer=observer, beta=1e6)
    assert np.isfinite(found.edges.select_dtypes("number")).all(axis=None)
    assert np.isfinite(found.agents.select_dtypes("number")).all(axis=None)


def test_the_cues_never_train_on_the_minds_that_they_are_scored_on(monkeypatch):
    monkeypatch.setattr(training, "PAIRS", 30)
    named = {
        "named": {name: {"rho": 0.31} for name in "abc"},
        "menus": {"m": {"options": [{}, {}]}},
    }
    for world in (st.load_world(named, steps=2), st.load_world("village", steps=2)):
        scored = set(st.simulate(world).truth.edges["rho"])
        for truth in training.other_runs(world):
            assert not scored & set(truth.edges["rho"])


def test_real_relationships_agree_with_an_independent_measure(shared):
    folder = shared / "data" / "qi2024"
    edges = st.infer(folder / "choice_log.csv", utility="linear").edges.merge(
        pd.read_csv(folder / "slider_rho.csv")
    )
    assert len(edges) == 120 and edges["rho_mean"].corr(edges["slider_rho"]) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "least_r", "of_naive"), [("village", 0.9, 0.7), ("boulders", 0.8, 1)]
)
def test_the_nested_observer_sees_through_hypocrites(world, least_r, of_naive):
    scores = st.run(world).scores.set_index("observer")
    nested = scores.loc["nested"]
    assert nested["r"] >= least_r and 0.85 <= nested["coverage"] <= 0.98
    assert nested["rmse"] < min(of_naive * scores.at["naive", "rmse"], scores.at["cues", "rmse"])
