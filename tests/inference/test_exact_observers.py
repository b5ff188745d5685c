"""The naive and nested observers against the worked example, brute force and calibration."""

from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, logsumexp, softmax
from scipy.stats import chisquare

import socialtom as st
from socialtom.inference import blocks

RHO, THETA = np.linspace(-1, 1, 5), np.linspace(0, 6, 3)
COARSE = {"rho": RHO, "theta": THETA, "prior": "uniform"}


def tiny(**changes):
    """Four agents who all mind being seen, with witnesses on the grid `RHO`."""
    everyone = {"all": {"rho": {"low": -1, "high": 1}, "theta": 3}}
    keys = {"groups": everyone, "network": {}, "grids.rho": "-1:1:5", "reputation": {}}
    keys |= {"witnesses.count": 1} | changes
    return st.simulate("village", agents=4, steps=8, set=keys)


def best_plan(utility, table, beliefs, chances, theta, rules, depth):
    """The worth of each option, by trying every sequence of `depth` options."""
    score = RHO if rules.meta_reward == "mean" else (np.sign(RHO) + 1) / 2
    worth = np.full(len(utility), -np.inf)
    for plan in product(range(len(utility)), repeat=depth):
        total, imagined = 0.0, list(beliefs)
        for k, option in enumerate(plan):
            imagined = [(rules.memory if k else 1) * belief + table[option] for belief in imagined]
            gain = sum(c * softmax(b) @ score for c, b in zip(chances, imagined, strict=True))
            total += rules.patience**k * (utility[option] + theta * gain)
        worth[plan[0]] = max(worth[plan[0]], total)
    return worth


def brute_force(run, beta):
    """Each pair's log likelihood over theta and rho, straight from the definitions."""
    rules = run.world.reputation
    held = defaultdict(lambda: (np.zeros(len(RHO)), 0))
    found = defaultdict(lambda: np.zeros((len(THETA), len(RHO))))
    for row in run.log.table().to_pylist():
        values = np.array(row["actor_payoff"])[:, None] + np.outer(row["partner_payoff"], RHO)
        table = log_softmax(beta * values, axis=0)
        about = (row["actor"], row["partner"] if rules.judge == "pair" else None)

        def belief(witness, about=about, now=row["step"]):
            weights, then = held[witness, about]
            return weights * rules.memory ** (now - then)

        audience = row["suspected"] or row["witnesses"]
        chances = row["chances"] or [1] * len(audience)
        depth, beliefs = rules.lookahead if audience else 1, [belief(one) for one in audience]
        for t, r in np.ndindex(len(THETA), len(RHO)):
            worth = best_plan(values[:, r], table, beliefs, chances, THETA[t], rules, depth)
            found[row["actor"], row["partner"]][t, r] += log_softmax(beta * worth)[row["chosen"]]
        for witness in row["witnesses"]:
            held[witness, about] = belief(witness) + table[row["chosen"]], row["step"]
    return dict(sorted(found.items()))


def enumerated(likelihoods):
    """Each pair's posterior, by listing every combination of an actor's theta and rhos."""
    rows = []
    for actor in sorted({actor for actor, _ in likelihoods}):
        own = [table for (who, _), table in likelihoods.items() if who == actor]
        joint = np.zeros((len(THETA), *[len(RHO)] * len(own)))
        for t, *rs in np.ndindex(joint.shape):
            joint[t, *rs] = sum(table[t, r] for table, r in zip(own, rs, strict=True))
        joint, axes = softmax(joint, axis=None), set(range(joint.ndim))
        rows += [joint.sum(axis=tuple(axes - {k + 1})) for k in range(len(own))]
    return np.array(rows)


@pytest.mark.parametrize("observer", ["naive", "nested"])
def test_the_worked_example(shared, observer):
    folder = shared / "worked_example"
    grids = {"rho": "-1:1:21", "theta": "0:4:9"}
    found = st.infer(folder / "log.csv", observer=observer, beta=2, prior="uniform", **grids)
    edges = pd.read_csv(folder / "edges.csv").merge(found.edges, how="left")
    np.testing.assert_allclose(edges["rho_mean"], edges[f"{observer}_rho_mean"], atol=1e-5)
    if observer == "nested":
        agents = pd.read_csv(folder / "agents.csv").merge(found.agents, how="left")
        np.testing.assert_allclose(agents["theta_mean"], agents["nested_theta_mean"], atol=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"reputation.memory": 0.7, "witnesses.notice": 0.6},
        {"reputation.judge": "character", "reputation.meta_reward": "helpful"},
        {"reputation": {"lookahead": 3, "patience": 0.8, "memory": 0.9}, "witnesses.notice": 0.5},
        {"beta": 900},
    ],
)
def test_the_nested_observer_equals_brute_force(changes):
    run = tiny(**changes)
    expected = enumerated(brute_force(run, run.world.rules.beta))
    np.testing.assert_allclose(st.infer(run, **COARSE).posterior, expected, atol=1e-8)


def test_an_actor_who_looks_ahead_plays_the_best_of_all_plans():
    checked = []

    class Checked(st.Person):
        def worth(self, decision):
            worth, rules = super().worth(decision), self.model.world.reputation
            if decision.audience:
                present = [self.model.members[number] for number in decision.audience]
                beliefs = [np.log(one.belief(self, decision.partner)) for one in present]
                table = log_softmax(self.beta * decision.values, axis=0)
                plan = (table, beliefs, [1] * len(present), self.theta, rules, 3)
                checked.append(np.abs(worth - best_plan(self.utility(decision), *plan)).max())
            return worth

    world = tiny(reputation={"lookahead": 3, "patience": 0.8, "memory": 0.9}).world
    society = st.Society(world, person=Checked)
    for _ in range(8):
        society.step()
    assert len(checked) > 15 and max(checked) < 1e-9


def test_an_unknown_beta_is_summed_over_as_on_a_dense_grid():
    run = tiny(**{"witnesses.watched": 0.3})
    found = st.infer(run, beta="infer", **COARSE)
    ends = np.log(found.settings["grids"]["beta"])[[0, -1]]
    by_beta = [brute_force(run, beta) for beta in np.exp(np.linspace(*ends, 60))]
    expected = []
    for pair in by_beta[0]:
        others = [other for other in by_beta[0] if other[0] == pair[0] and other != pair]
        joint = [
            tables[pair] + sum(logsumexp(tables[other], axis=1, keepdims=True) for other in others)
            for tables in by_beta
        ]
        expected.append(softmax(joint, axis=None).sum(axis=(0, 1)) @ RHO)
    np.testing.assert_allclose(found.edges["rho_mean"], expected, atol=0.02)


def test_beta_is_recovered_and_the_scale_of_payoffs_does_not_matter():
    run = st.simulate("village", agents=8, steps=500, set={"beta": 3, "reputation": {}})
    choices = run.log.to_choices()
    plain = st.infer(choices, rho="-1:1:21", utility="linear")
    assert plain.agents["beta_mean"].median() == pytest.approx(3, rel=0.15)
    for scale in (1e-6, 1e7):
        payoffs = {name: choices[name] * scale for name in ("actor_payoff", "partner_payoff")}
        scaled = st.infer(choices.assign(**payoffs), rho="-1:1:21", utility="linear")
        np.testing.assert_allclose(scaled.posterior, plain.posterior, atol=1e-6)
        np.testing.assert_allclose(scaled.agents["beta_mean"] * scale, plain.agents["beta_mean"])


def test_rho_and_theta_are_calibrated():
    """With minds drawn from the prior, the truth's rank in its posterior is uniform."""
    rho, theta, rng = np.linspace(-1, 1, 21), np.array([0.0, 3.0]), np.random.default_rng(0)
    keys = {"groups": {"all": {"rho": {"values": rho.tolist()}, "theta": {"values": [0, 3]}}}}
    keys |= {"network.degree": 2, "witnesses.count": 0, "witnesses.notice": 0.7}
    run = st.simulate("village", agents=1200, steps=10, set=keys)

    def rank_p(posterior, grid, truth):
        at = np.abs(truth.to_numpy()[:, None] - grid).argmin(axis=1)
        rows = np.arange(len(at))
        ranks = posterior.cumsum(axis=1)[rows, at] - rng.random(len(at)) * posterior[rows, at]
        return chisquare(np.histogram(ranks, 10, (0, 1))[0]).pvalue

    def calibration(**assumed):
        found = st.infer(run, theta=theta, prior="uniform", **assumed)
        edges = found.edges.merge(run.truth.edges).drop_duplicates("actor")  # independent pairs
        vain = found.agents["theta_mean"].to_numpy() / 3
        thetas = found.agents.merge(run.truth.agents)["theta"]
        return (
            rank_p(found.posterior[edges.index], rho, edges["rho"]),
            rank_p(np.column_stack([1 - vain, vain]), theta, thetas),
        )

    assert min(calibration()) > 0.01
    assert max(calibration(beta=5)) < 1e-4  # a wrong model fails the same test


def test_the_learned_prior_finds_the_population_and_helps_with_few_choices():
    keys = {"groups": {"all": {"rho": {"mean": 0.5, "sd": 0.15}}}}
    run = st.simulate("village", agents=150, steps=18, set=keys)
    learned, uniform = (st.infer(run, prior=prior) for prior in ("learned", "uniform"))
    grids = learned.settings["grids"]
    assert np.dot(grids["rho"], grids["p_rho"]) == pytest.approx(0.5, abs=0.08)
    assert grids["p_theta"][0] > 0.8
    errors = st.score_observers([learned, uniform], run.truth)["rmse"]
    assert errors[0] < 0.6 * errors[1]


@pytest.mark.parametrize(("beta", "held"), [(2, 0), ("infer", blocks.HELD_BYTES)])
def test_cutting_the_log_into_blocks_changes_nothing(monkeypatch, beta, held):
    monkeypatch.setattr(blocks, "HELD_BYTES", held)
    run = st.simulate("village", agents=12, steps=40)
    whole = st.infer(run, beta=beta)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 100)
    cut = st.infer(run, beta=beta)
    pd.testing.assert_frame_equal(cut.edges, whole.edges, atol=1e-9)
    pd.testing.assert_frame_equal(cut.agents, whole.agents, atol=1e-9)


def test_grids_too_large_are_refused():
    with pytest.raises(st.InputError, match="past the limit"):
        st.infer(st.simulate("factions", steps=40), rho="-1:1:1001", theta="0:1:1001", beta="infer")


def test_a_theta_grid_that_starts_too_high_draws_a_warning():
    run = st.simulate("village", agents=12, steps=40)
    with pytest.warns(st.InferenceWarning, match="theta = 4, the edge.*--theta=0:16:13"):
        st.infer(run, theta="4:16:7")


def test_options_that_differ_only_by_rounding_do_not_shrink_the_stakes():
    choices = st.simulate("village", agents=8, steps=40, set={"reputation": {}}).log.to_choices()
    tied = choices["event"].astype(int) % 5 == 0
    choices.loc[tied, ["actor_payoff", "partner_payoff"]] = 0.3
    rounded = choices.copy()
    rounded.loc[tied & (choices["chosen"] == 1), "actor_payoff"] = 0.1 + 0.2
    grids = [
        st.infer(log, observer="naive", utility="linear").settings["grids"]
        for log in (choices, rounded)
    ]
    np.testing.assert_allclose(grids[1]["beta"], grids[0]["beta"])


def test_a_given_theta_grid_that_is_too_coarse_is_warned_of():
    everyone = {"all": {"rho": {"low": -1, "high": 1}, "theta": 1.5}}
    run = st.simulate("village", agents=6, steps=1500, set={"groups": everyone})
    coarse, fine, default = (st.infer(run, theta=grid) for grid in ("0:8:5", "0:8:161", None))
    assert any("try --theta=0:8:17" in warning for warning in coarse.warnings)
    assert not fine.warnings and not default.warnings
    assert abs(fine.agents["theta_mean"].mean() - 1.5) < 0.2
    pd.testing.assert_frame_equal(default.agents, fine.agents, atol=0.02)
