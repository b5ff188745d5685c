"""Only what the choices show is said, and default settings give honest intervals."""

import numpy as np
import pytest

import socialtom as st

RNG = np.random.default_rng


def covered(edges, truth):
    return ((edges["rho_low"] <= truth) & (truth <= edges["rho_high"])).mean()


def gifts(actors, choices, seed=0):
    """Nothing, or a costly gift."""
    cost, gift = RNG(seed).uniform([0.5, 1], [3, 4], (actors, choices, 2)).transpose(2, 0, 1)
    return -cost[..., None] * [0, 1], gift[..., None] * [0, 1]


@pytest.mark.parametrize("grid", [None, "-1:1:21", "-8:8:81"])
@pytest.mark.parametrize("sign", [1, -1], ids=["never gives", "never punishes"])
def test_the_selfish_choice_is_neither_hostile_nor_kind(choosers, sign, grid):
    own, other = gifts(40, 25)
    found = st.infer(choosers(own, sign * other, beta=20), rho=grid)
    assert set(found.edges["verdict"]) == {"unknown"}
    assert covered(found.edges, 0.0) >= 0.8
    assert f"cannot show {'hindering' if sign > 0 else 'helping'}" in found.summary()
    assert "Warmest" not in found.summary() and "Coldest" not in found.summary()


@pytest.mark.slow
@pytest.mark.parametrize(("rho", "choices"), [(0.15, 30), (0.15, 300), (-0.2, 30), (0.6, 30)])
def test_one_menu_cannot_tell_rho_from_beta(choosers, rho, choices):
    own = np.broadcast_to([0.0, -1.0], (50, choices, 2))
    found = st.infer(choosers(own, -3 * own, rho))
    assert covered(found.edges, rho) >= 0.8
    assert "hinders" not in set(found.edges["verdict"])
    assert "cannot tell rho from beta" in found.summary()


def test_choices_that_leave_the_partner_alone_say_nothing(choosers):
    found = st.infer(choosers(RNG(0).normal(size=(3, 20, 2)), 19.0))
    assert set(found.edges["verdict"]) == {"unknown"}
    assert "No choice affected the partner" in found.summary()
    assert found.agents["theta_mean"].isna().all()
    assert "theta" not in set(found.estimates["parameter"])


def test_helpers_and_hinderers_are_named_and_the_indifferent_are_not(choosers):
    rho = np.tile([-0.7, 0, 0.7], 50)
    edges = st.infer(choosers(*RNG(1).uniform(-2, 2, (2, 150, 30, 3)), rho)).edges
    verdict = edges["verdict"]
    assert (verdict[rho > 0] == "helps").mean() >= 0.9
    assert (verdict[rho < 0] == "hinders").mean() >= 0.9
    assert verdict[rho == 0].isin(["helps", "hinders"]).mean() <= 0.1
    assert (edges["rho_low"][verdict == "helps"] > 0).all()
    assert (edges["rho_high"][verdict == "hinders"] < 0).all()
    assert not (verdict[rho != 0] == "indifferent").any()


def test_indifference_is_shown_by_many_choices_and_never_by_a_narrow_grid(choosers):
    long, short = (choosers(*RNG(2).uniform(-2, 2, (2, 20, n, 3))) for n in (300, 4))
    assert (st.infer(long, utility="linear").edges["verdict"] == "indifferent").mean() >= 0.8
    assert "indifferent" not in set(st.infer(short, rho="-0.1:0.1:21").edges["verdict"])


@pytest.mark.parametrize(("n", "verdict"), [(4, "unknown"), (5, "helps")])
def test_a_coin_must_be_unlikely_to_have_made_the_gifts(choosers, n, verdict):
    """Four gifts in a row come up once in 16 tries, and five once in 32."""
    own = np.broadcast_to([0.0, -1.0], (1, n, 2))
    assert st.infer(choosers(own, -own, 9, 9), beta=5).edges["verdict"].item() == verdict


def test_a_default_grid_widens_and_a_given_one_does_not(choosers):
    log = choosers(*RNG(3).uniform(-2, 2, (2, 20, 60, 3)), rho=3.0)
    found = st.infer(log, utility="linear")
    assert covered(found.edges, 3.0) >= 0.8 and not found.warnings
    np.testing.assert_allclose(found.posterior @ found.rho, found.edges["rho_mean"])
    given = st.infer(log, rho="-2:2:41")
    assert len(given.rho) == 41 and given.edges["rho_high"].max() == 2


def test_a_long_log_has_the_sd_of_its_fisher_information(choosers):
    own, other = RNG(4).uniform(-2, 2, (2, 1, 20_000, 2))
    edge = st.infer(choosers(own, other, 0.33), beta=2, utility="linear").edges.iloc[0]
    chance = 1 / (1 + np.exp(2 * np.diff(own + 0.33 * other)))
    sd = (chance * (1 - chance) * (2 * np.diff(other)) ** 2).sum() ** -0.5
    assert edge["rho_sd"] == pytest.approx(sd, rel=0.1)
    assert abs(edge["rho_mean"] - 0.33) < 3 * sd


@pytest.mark.parametrize("theta", [{"low": 0.5, "high": 2.5}, {"low": 20, "high": 30}])
def test_hypocrites_between_or_beyond_the_points_of_the_grid_are_covered(theta):
    run = st.simulate("village", set={"groups.hypocrites.theta": theta})
    found, vain = st.infer(run), run.truth.agents.query("theta > 0")
    edges = found.edges.merge(run.truth.edges).merge(vain, left_on="actor", right_on="agent")
    assert covered(edges, edges["rho"]) >= 0.8 and not found.warnings
    thetas = found.estimates.query("parameter == 'theta'").merge(
        edges.drop_duplicates("actor"), on="actor"
    )
    assert thetas["theta"].between(thetas["low"], thetas["high"]).mean() >= 0.7


def test_giving_only_when_seen_is_not_helping(choosers):
    own, other = gifts(30, 60)
    seen = np.arange(60)[:, None] % 2 == 0
    log = choosers(own, other, worth=own + 4 * seen * [0, 1], seen=np.where(seen, "yes", "no"))
    found = st.infer(log, utility="linear")
    assert (found.edges["verdict"] == "helps").mean() <= 0.1
    assert "Playing to an audience" in found.summary() and len(found.log.agents) == 31


@pytest.mark.slow
@pytest.mark.parametrize(("world", "observer"), [("feuds", "tracking"), ("cliques", "nested")])
def test_a_run_is_read_by_its_own_rules(world, observer):
    run = st.simulate(world)
    found = st.infer(run)
    assert found.observer == observer and not found.warnings
    assert st.score_observers([found], run.truth)["coverage"].item() >= 0.8


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"observer": "naive", "theta": "0:4:5"}, "--theta"),
        ({"observer": "naive", "reputation": {"memory": 0.5}}, "--reputation"),
        ({"effort": 2}, "--effort"),
        ({"damping": 0.3}, "--damping"),
        ({"seed": 1}, "--seed"),
    ],
)
def test_an_option_without_effect_is_named(given, named):
    run = st.simulate("village", agents=8, steps=10)
    with pytest.warns(st.InferenceWarning, match=f"{named} has no effect"):
        st.infer(run, **given)


@pytest.mark.slow
def test_real_people_who_could_not_harm_are_not_called_hostile(shared):
    def verdicts(name):
        found = st.infer(shared / "data" / f"{name}.csv", utility="linear")
        return found.edges["verdict"].value_counts()

    assert "hinders" not in verdicts("labs/karpinski_exchange")
    assert "hinders" not in (budgets := verdicts("labs/zame_budgets")) and budgets["helps"] >= 100
    assert verdicts("qi2024/choice_log")[["helps", "hinders"]].min() >= 10
