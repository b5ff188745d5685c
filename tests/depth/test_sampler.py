"""The deep observer, against exact enumeration, the exact observer and known Markov chains."""

from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter
from scipy.special import log_softmax, logsumexp, softmax

import socialtom as st
from socialtom.inference.deep import sampler
from socialtom.inference.deep.density import Target, log_density
from socialtom.inference.mixing import Mixing

pytestmark = pytest.mark.slow

RHO, THETA = np.linspace(-1, 1, 5), np.array([0.0, 4.0])
RING = {"network": {"kind": "watts_strogatz", "degree": 4}}


def enumerated(run, depth, damping):
    """`(6, 5)` each pair's posterior, from every network of three agents and every theta."""
    pairs = [(i, j) for i, j in product(range(3), repeat=2) if i != j]
    places = np.array(list(product(range(len(RHO)), repeat=6)))
    p = np.zeros((len(places), 3, 3))
    p[:, *np.transpose(pairs)] = RHO[places]
    w = np.eye(3) + sum(damping**k * np.linalg.matrix_power(p, k + 1) for k in range(depth))
    fit, beliefs = np.zeros((3, len(THETA), len(p))), defaultdict(lambda: np.zeros(len(RHO)))
    for row in run.log.table().to_pylist():
        i, j = (run.log.agents.index(row[role]) for role in ("actor", "partner"))
        own, other = np.array(row["actor_payoff"]), np.array(row["partner_payoff"])
        naive, gain = log_softmax(2 * (own[:, None] + np.outer(other, RHO)), axis=0), 0 * own
        for witness in row["witnesses"]:
            gain += softmax(beliefs[witness, i, j] + naive, axis=1) @ RHO
            beliefs[witness, i, j] += naive[row["chosen"]]
        worth = (
            np.outer(w[:, i, i], own) + np.outer(w[:, i, j], other) + THETA[:, None, None] * gain
        )
        fit[i] += log_softmax(2 * worth, axis=2)[:, :, row["chosen"]]
    posterior = softmax(logsumexp(fit, axis=1).sum(axis=0))
    return np.array([np.bincount(place, posterior) for place in places.T])


@pytest.mark.parametrize(("depth", "watched"), [(2, 0.6), (3, 0)])
def test_three_agents_agree_with_exact_enumeration(depth, watched):
    keys = {"grids.rho": "-1:1:5", "reputation": {}, "witnesses.watched": watched}
    run = st.simulate("cliques", agents=3, steps=12, set=keys | {"depth": depth, "damping": 0.8})
    exact = enumerated(run, depth, 0.8)
    found = st.infer(run, rho=RHO, theta=THETA, prior="uniform")
    assert found.posterior == pytest.approx(exact, abs=0.05)
    assert found.edges["rho_mean"].to_numpy() == pytest.approx(exact @ RHO, abs=0.04)
    assert np.abs(exact - enumerated(run, 1, 0.8)).max() > 0.15  # so depth matters in this log


@pytest.fixture
def unsampled(monkeypatch):
    """The sampler that `infer` would run."""

    def stop(self, map):
        raise StopIteration(self)

    def build(source, **given):
        monkeypatch.setattr(sampler.NetworkSampler, "sample", stop)
        with pytest.raises(StopIteration) as stopped:
            st.infer(source, **given)
        return stopped.value.value

    return build


def test_the_likelihood_of_menus_of_many_sizes_is_the_softmax_of_matrix_powers(unsampled):
    rng, rows, expected = np.random.default_rng(0), [], 0.0
    p, log2_beta = rng.uniform(-1, 1, (4, 4)) * (1 - np.eye(4)), rng.uniform(-2, 6, 4)
    for event in range(300):
        (i, j), n = rng.permutation(4)[:2], rng.integers(2, 6)
        menu = zip(*rng.normal(size=(2, n)), rng.permutation(n) == 0, strict=True)
        rows += [(event, f"a{i}", f"a{j}", own, other, int(took)) for own, other, took in menu]
    columns = ["event", "actor", "partner", "actor_payoff", "partner_payoff", "chosen"]
    log = pd.DataFrame(rows, columns=columns)
    made = unsampled(log, depth=3, damping=0.5, utility="linear")
    w = np.eye(4) + p + 0.5 * p @ p + 0.25 * p @ p @ p
    for _, menu in log.groupby("event"):
        i, j = (int(menu[role].iloc[0][1]) for role in ("actor", "partner"))
        worth = w[i, i] * menu["actor_payoff"] + w[i, j] * menu["partner_payoff"]
        expected += log_softmax(made.choices.beta * 2 ** log2_beta[i] * worth) @ menu["chosen"]
    point, target = np.r_[p[p != 0], log2_beta], Target.of(made.candidates, made.first, 1.0)
    fit, _ = log_density(made.choices, target, point, np.zeros(4), point[:0])
    assert fit.sum() == pytest.approx(expected, rel=1e-8)


def test_the_slope_of_the_density_is_its_finite_difference(unsampled):
    made = unsampled(st.simulate("cliques", agents=5, steps=30), beta="infer")
    rng, target = np.random.default_rng(0), Target.of(made.candidates, made.first, 1.0)
    point, theta, slope = rng.uniform(-0.9, 0.9, 25), rng.uniform(0, 6, 5), np.empty(25)
    log_density(made.choices, target, point, theta, slope)
    up, down = (
        np.array(
            [
                np.hstack(log_density(made.choices, target, at, theta, at[:0])).sum()
                for at in point + step
            ]
        )
        for step in (1e-5 * np.eye(25), -1e-5 * np.eye(25))
    )
    assert slope == pytest.approx((up - down) / 2e-5, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(("beta", "lookahead"), [(2, 1), ("infer", 1), (2, 2)])
def test_without_damping_hamiltonian_steps_agree_with_the_exact_observer(beta, lookahead):
    run = st.simulate("cliques", agents=5, steps=30, set={"reputation.lookahead": lookahead})
    given = {"beta": beta, "prior": "uniform"}
    exact = st.infer(run, depth=1, **given)
    found = st.infer(run, depth=2, damping=0, effort=0.5, **given)
    assert found.settings["moves"] == "Hamiltonian Monte Carlo"
    for column in "rho_mean", "rho_sd":
        assert found.edges[column].to_numpy() == pytest.approx(exact.edges[column], abs=0.06)
    assert found.agents["theta_mean"].to_numpy() == pytest.approx(exact.agents.theta_mean, abs=0.6)
    assert found.agents["beta_mean"].to_numpy() == pytest.approx(exact.agents.beta_mean, rel=0.15)


@pytest.mark.parametrize("agents", [3, 5])  # by jumps, and by Hamiltonian steps
def test_a_long_log_is_resolved_finer_and_wider_than_the_default_grids(agents):
    keys = {"beta": 8, "groups.people.theta": 12, "witnesses.count": 1}
    run = st.simulate("cliques", agents=agents, steps=2400 // agents, set=keys)
    exact, found = st.infer(run, depth=1), st.infer(run, depth=2, damping=0, effort=0.3)
    assert found.edges["rho_sd"].min() < 0.03  # the default grid has a step of 0.1
    assert found.edges["rho_sd"].to_numpy() == pytest.approx(exact.edges["rho_sd"], rel=0.35)
    assert found.agents["theta_mean"].min() > 8  # where its default grid ends
    for column in "low", "high":
        gaps = (found.estimates[column] - exact.estimates[column]) / exact.estimates["sd"]
        assert gaps.abs().median() < 0.3


def test_a_choice_logs_rho_may_lie_beyond_the_default_grid():
    keys = {"grids.rho": "-4:4:21", "groups.people.rho": 3, "beta": 0.3, "witnesses.watched": 0}
    log = st.simulate("cliques", agents=5, steps=400, set=keys | {"depth": 1}).log.to_choices()
    log.loc[log["actor_payoff"] < 0, "partner_payoff"] /= 2  # so rho is about 6
    found = st.infer(log, depth=2, damping=0, beta=0.3, effort=0.2)
    assert found.edges["rho_mean"].median() > 3 and found.rho[-1] > 4


def test_the_learned_prior_invents_no_certainty_where_beta_is_unknown():
    """Everyone keeps nearly all, which any rho below 1/2 explains at some beta."""
    rng, names = np.random.default_rng(0), list("abcdefgh")
    met = [(i, j) for i, j in product(names, repeat=2) if i != j] * 20
    log = pd.DataFrame(met * 2, columns=["actor", "partner"]).assign(
        event=np.tile(np.arange(len(met)), 2),
        actor_payoff=np.repeat([0, -1], len(met)),
        partner_payoff=np.repeat([0, 2], len(met)),
        chosen=np.r_[(keeps := rng.random(len(met)) > 0.05), ~keeps].astype(int),
    )
    found = st.infer(log.sort_values("event", kind="stable"), depth=2, effort=0.03).edges
    assert ((found["rho_low"] < 0) & (found["rho_high"] > 0)).mean() >= 0.8
    assert "hinders" not in set(found["verdict"])


def test_a_pairs_joint_posterior_is_its_chains():
    run = st.simulate("cliques", agents=5, steps=30)
    found = st.infer(run, beta="infer", effort=0.01)
    row = found.edges.iloc[7]
    joint = found.joint(row["actor"], row["partner"])
    summary, actor = joint.summary(), found.agents.set_index("agent").loc[row["actor"]]
    expected = [actor["beta_mean"], actor["theta_mean"], row["rho_mean"]]
    assert summary["mean"].tolist() == pytest.approx(expected, rel=0.01)
    chains = joint.to_arviz().posterior["rho"].to_numpy()
    assert chains.shape == (4, found.settings["draws"])
    assert np.quantile(chains, 0.05) == pytest.approx(row["rho_low"], abs=0.03)
    sizes = array_stats.ess(chains), array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
    assert min(sizes) == pytest.approx(row["ess"], rel=0.1)


def test_every_reported_quantity_is_written_with_its_draws_and_has_converged(tmp_path):
    run = st.simulate("cliques", agents=5, steps=30)
    found = st.infer(run, tmp_path, beta="infer", draw=False)
    draws = pd.read_parquet(tmp_path / "draws.parquet").set_index(["chain", "draw"])
    table = pd.read_csv(tmp_path / "diagnostics.csv").set_index("quantity")
    edges, agents = found.edges.set_index(["actor", "partner"]), found.agents.set_index("agent")
    columns = {"rho": "rho_mean", "theta": "theta_mean", "beta": "beta_mean", "weight": "weight"}
    reported = {
        f"{name}[{','.join(np.atleast_1d(whose))}]": value
        for rows in (edges, agents)
        for name, column in columns.items()
        if column in rows
        for whose, value in rows[column].items()
    }
    assert draws.mean().to_dict() == pytest.approx(reported, rel=0.02, abs=1e-4)
    assert list(table.index) == list(draws) and found.settings["converged"]
    assert table["r_hat"].max() <= 1.05 and table[["ess_bulk", "ess_tail"]].min(axis=None) >= 100
    via = sum(draws[f"rho[p0,p{k}]"] * draws[f"rho[p{k},p1]"] for k in (2, 3, 4))
    assert draws["weight[p0,p1]"].to_numpy() == pytest.approx(
        draws["rho[p0,p1]"] + 0.4 * via, abs=1e-5
    )


def test_a_deep_choice_log_is_read_better_at_its_own_depth(tmp_path):
    run = st.simulate("cliques", agents=10, steps=225, set={"witnesses.watched": 0})
    log = run.log.to_choices()
    found = [
        st.infer(log, tmp_path, depth=2, damping=0.4, effort=0.5, draw=False),
        st.infer(run, depth=1),
    ]
    deep, shallow = st.score_observers(found, run.truth).itertuples()
    assert deep.rmse < 0.75 * shallow.rmse and deep.coverage > 0.8
    assert {"r_hat", "ess", "weight"} <= set(pd.read_csv(tmp_path / "edges.csv"))


def test_at_the_limit_what_failed_is_said_first_and_has_no_verdict(monkeypatch):
    monkeypatch.setattr(sampler, "MOST_ITERATIONS", 40)
    run = st.simulate("cliques", agents=8, steps=100, set=RING)
    with pytest.warns(st.InferenceWarning, match="reached their limit"):
        found = st.infer(run, depth=2)
    edges = found.edges
    failed = (edges["r_hat"] > 1.05) | (edges["ess"] < 100)
    assert failed.any() and set(edges.loc[failed, "verdict"]) == {"unknown"}
    assert (
        found.summary().startswith("The chains reached their limit")
        and "rho[p" in found.warnings[0]
    )


def test_tempered_chains_converge_where_plain_ones_settle_on_different_networks(monkeypatch):
    run = st.simulate("cliques", agents=5, steps=150, set={"damping": 1, "witnesses.watched": 0})
    found = st.infer(run)
    assert found.settings["converged"] and "tempering" in found.settings["moves"]
    assert st.score_observers([found], run.truth)["coverage"].item() >= 0.75
    monkeypatch.setattr(sampler, "MOST_ITERATIONS", 300)  # too few to temper
    with pytest.warns(st.InferenceWarning, match="reached their limit"):
        assert st.infer(run).settings["r_hat"] > 1.3


@pytest.mark.parametrize("tempered", [False, True])
def test_rooms_that_step_and_swap_apart_agree_with_the_exact_observer(monkeypatch, tempered):
    runs = [st.simulate("cliques", agents=3, steps=n, seed=n) for n in (4, 20, 150)]
    log = pd.concat(
        each.assign(
            **{key: f"{k}." + each[key].astype(str) for key in ("event", "actor", "partner")}
        )
        for k, each in enumerate(run.log.to_choices() for run in runs)
    )[["event", "actor", "partner", "actor_payoff", "partner_payoff", "chosen"]]
    monkeypatch.setattr(sampler.NetworkSampler, "_is_strong", lambda self: tempered)
    given = {"beta": 2, "prior": "uniform", "utility": "linear"}
    exact, found = (
        st.infer(log, **given).edges,
        st.infer(log, depth=2, damping=0, effort=4, **given),
    )
    assert ("tempering" in found.settings["moves"]) == tempered
    assert ((found.edges["rho_mean"] - exact["rho_mean"]) / exact["rho_sd"]).abs().max() < 0.25
    assert found.edges["rho_sd"].to_numpy() == pytest.approx(exact["rho_sd"], rel=0.2)


def test_an_unknown_beta_with_a_wide_grid_is_warned_of():
    log = st.simulate("cliques", agents=5, steps=10).log.to_choices()
    with pytest.warns(st.InferenceWarning, match="Give --beta"):
        st.infer(log, depth=2, rho="-2:2:21", effort=0.02)


def test_draws_depend_on_the_seed_and_not_on_the_workers():
    run = st.simulate("cliques", agents=5, steps=10)
    one, same, other = (
        st.infer(run, depth=2, effort=0.05, **more).posterior
        for more in ({}, {"workers": 1}, {"seed": 1})
    )
    assert (one == same).all() and (one != other).any()


def diagnose(draws):
    mixing = Mixing.of(draws)
    return mixing.r_hat, mixing.bulk


@pytest.mark.parametrize("carried", [0.0, 0.8])
def test_the_effective_size_of_an_autoregression_is_the_textbooks(carried):
    draws = lfilter([1], [1, -carried], np.random.default_rng(0).normal(size=(4, 4000, 20)), axis=1)
    r_hat, size = diagnose(draws)
    assert size.mean() == pytest.approx(16_000 * (1 - carried) / (1 + carried), rel=0.08)
    assert r_hat.max() < 1.01


def test_r_hat_sees_a_chain_apart_and_chains_that_drift_together():
    draws = np.random.default_rng(0).normal(size=(4, 2000, 2))
    draws[0, :, 0] += 2
    draws[:, 1000:, 1] += 2
    assert (diagnose(draws)[0] > 1.25).all()


def test_the_diagnostics_are_arvizs_rank_normalised_ones():
    draws = np.random.default_rng(0).standard_cauchy(size=(4, 200, 3))
    draws[0, :, 1] *= 10
    draws[..., 2] = draws[..., 2].clip(-2, 2).round()
    r_hat, size = diagnose(draws)
    assert r_hat == pytest.approx(array_stats.rhat(draws, chain_axis=0, draw_axis=1))
    assert size == pytest.approx(array_stats.ess(draws, chain_axis=0, draw_axis=1))
    assert r_hat[1] > 1.1


@pytest.mark.filterwarnings("error")
def test_a_constant_counts_in_full_and_chains_stuck_apart_do_not():
    draws = np.ones((4, 51, 2))
    draws[:2, :, 1] = 0
    r_hat, size = diagnose(draws)
    assert (r_hat[0], size[0]) == (1, 204)
    assert r_hat[1] > 10 and size[1] < 10


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"depth": 0}, "depth"),
        ({"depth": 2, "damping": -1}, "damping"),
        ({"depth": 2, "damping": float("nan")}, "damping"),
        ({"depth": 2, "effort": 0}, "effort"),
        ({"depth": 2, "observer": "cues"}, "nested and the naive"),
    ],
)
def test_bad_options_are_refused(given, cause):
    with pytest.raises(st.InputError, match=cause):
        st.infer(st.simulate("cliques", agents=3, steps=1), **given)
