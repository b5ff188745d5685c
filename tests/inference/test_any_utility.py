"""Inference for any utility, against brute force, maximum likelihood and calibration."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax
from scipy.stats import chisquare

import socialtom as st
from socialtom.inference.choice.program import Program
from socialtom.inference.general import grid
from socialtom.theory.formula import Formula

RNG = np.random.default_rng
ENVY = {
    "formula": "actor_payoff + rho * partner_payoff - envy * max(partner_payoff - actor_payoff, 0)",
    "parameters": {"rho": {"range": [-1, 1], "per": "pair"}, "envy": {"range": [0, 2]}},
}
MENU = {"options": [{"actor": {"low": 0, "high": 4}, "partner": {"low": 0, "high": 4}}] * 3}


def envious(**keys):
    minds = {"rho": {"low": -1, "high": 1}, "envy": {"low": 0, "high": 2}}
    return {"utility": ENVY, "groups": {"all": minds}, "menus": {"split": MENU}} | keys


def of(found, name):
    return found.estimates[found.estimates["parameter"] == name]


@pytest.mark.parametrize(
    "text",
    [
        "(x**a + b * y**a) ** (1 / a) - sqrt(abs(a - x))",
        "min(a, x) * max(b, y) / exp(-a * y) + log(a * x + b)",
        "(a < x) + 2 * (b <= y) + 4 * (a * x == 0) + 8 * (b * x != 0)",
        "(a - 2) ** 2 + (x - b) ** a",
        "log(a - x) + exp(-800 * b * y)",
        "x - (a + 2) * y / 3 - x * (b - a * y)",
        "exp(a * x - b) * max(a, b) + (1 - a)",
    ],
)
def test_a_compiled_formula_gives_numpys_values(text):
    rng, formula = RNG(0), Formula(text)
    columns = {"x": rng.integers(0, 3, 700) * rng.random(700), "y": rng.random(700)}
    minds, cell = rng.uniform(0.2, 2, (3, 2, 9)), rng.integers(9, size=700)
    expected = formula.evaluate(columns | {"a": minds[:, 0, cell], "b": minds[:, 1, cell]})
    found = Program.of(formula.tree, columns, ["a", "b"], cell).run(minds)
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("method", ["grid", "draws"])
def test_a_pairs_rho_and_an_actors_envy_agree_with_brute_force(method, monkeypatch):
    monkeypatch.setattr(grid, "MAX_WORK", grid.MAX_WORK * (method == "grid"))
    run = st.simulate(envious(agents=3, steps=40))
    found = st.infer(run, prior="uniform", effort=32 if method == "draws" else None)
    rho, envy = (np.arange(100) + 0.5) / 50 - 1, (np.arange(100) + 0.5) / 50
    logs = {}
    for row in run.log.table().to_pylist():
        own, other = (
            np.array(row[key])[:, None, None] for key in ("actor_payoff", "partner_payoff")
        )
        worth = own + rho * other - envy[:, None] * np.maximum(other - own, 0)
        pair = row["actor"], row["partner"]
        logs[pair] = logs.get(pair, 0) + log_softmax(2 * worth, axis=0)[row["chosen"]]
    tolerance = 0.002 if method == "grid" else 0.02
    for tie in found.edges.itertuples():
        rest = [v for (a, p), v in logs.items() if a == tie.actor and p != tie.partner]
        joint = softmax(logs[tie.actor, tie.partner] + logsumexp(rest[0], axis=1, keepdims=True))
        assert tie.rho_mean == pytest.approx(joint.sum(axis=0) @ rho, abs=tolerance)
        mean = of(found, "envy").set_index("actor").at[tie.actor, "mean"]
        assert mean == pytest.approx(joint.sum(axis=1) @ envy, abs=tolerance)
    assert found.settings["method"] == method


@pytest.mark.slow
@pytest.mark.parametrize("watched", [0, 0.7])
def test_three_parameters_are_calibrated(watched):
    """With minds drawn from the prior, the truth's rank among the draws is uniform."""
    formula = ENVY["formula"] + " - k * effort**2"
    utility = {"formula": formula, "parameters": ENVY["parameters"] | {"k": {"range": [0, 1]}}}
    world = envious(agents=200, steps=12, utility=utility, witnesses={"watched": watched})
    world["groups"]["all"] |= {"k": {"low": 0, "high": 1}, "theta": {"low": 0, "high": 8}}
    world["menus"] = {
        "work": {"options": [MENU["options"][0] | {"effort": {"low": 0, "high": 2}}] * 3}
    }
    run = st.simulate(world, set={"network": {"kind": "watts_strogatz", "degree": 2}})
    truth = run.truth.edges.drop_duplicates("actor").merge(
        run.truth.agents, left_on="actor", right_on="agent"
    )

    def fit(**assumed):
        found = st.infer(run, prior="uniform", effort=0.25, **assumed)
        met = truth.merge(found.edges[["actor", "partner"]])
        joints = [found.joint(row.actor, row.partner).values for row in met.itertuples()]
        ranks = {
            name: [
                (joint[name] < true).mean() for joint, true in zip(joints, met[name], strict=True)
            ]
            for name in joints[0]
        }
        return {
            name: chisquare(np.histogram(each, 5, (0, 1))[0]).pvalue for name, each in ranks.items()
        }

    right = fit()
    assert set(right) == {"rho", "envy", "k", *["theta"] * bool(watched)}
    assert min(right.values()) > 0.002
    assert watched or min(fit(beta=8).values()) < 1e-4  # a wrong model fails the same test


@pytest.mark.slow
def test_envy_is_recovered_from_a_run_folder_with_no_option(tmp_path):
    run = st.simulate(
        envious(agents=30, steps=300, network={"kind": "watts_strogatz", "degree": 4}), tmp_path
    )
    found = st.infer(tmp_path, tmp_path, draw=False)
    envy = pd.read_csv(tmp_path / "estimates.csv").query("parameter == 'envy'")
    envy = envy.merge(run.truth.agents, left_on="actor", right_on="agent")
    assert envy["mean"].corr(envy["envy"]) >= 0.8 and envy["partner"].isna().all()
    assert envy["envy"].between(envy["low"], envy["high"]).mean() >= 0.8
    assert 0.8 <= st.score_observers([found], run.truth)["coverage"].item() <= 0.98
    assert not found.warnings


def test_population_parameters_agree_with_a_conditional_logit(choosers, tmp_path):
    features, true = RNG(0).normal(size=(4, 200, 50, 3)), np.array([1.0, 0.4, -0.6, 0.2])
    log = choosers(
        *features[:2], beta=1, worth=np.tensordot(true, features, 1), x=features[2], y=features[3]
    )
    wide = {"range": [-5, 5], "per": "population"}
    utility = st.Utility(
        "a * actor_payoff + b * partner_payoff + c * x + d * y",
        dict.fromkeys("abcd", wide) | {"beta": 1},
    )
    found = st.infer(log, tmp_path, utility=utility)
    taken = log["chosen"].to_numpy(bool).reshape(200, 50, 3)
    fit = minimize(lambda w: -log_softmax(np.tensordot(w, features, 1), axis=2)[taken].sum(), true)
    centred = features - (softmax(np.tensordot(fit.x, features, 1), axis=2) * features).sum(
        axis=3, keepdims=True
    )
    information = np.einsum(
        "pijk,qijk,ijk->pq", centred, centred, softmax(np.tensordot(fit.x, features, 1), axis=2)
    )
    np.testing.assert_allclose(found.estimates["mean"], fit.x, atol=0.003)
    np.testing.assert_allclose(
        found.estimates["sd"], np.diag(np.linalg.inv(information)) ** 0.5, rtol=0.12
    )
    assert "nan" not in found.summary() and (tmp_path / "report.html").exists()


def test_a_function_is_inferred_as_its_formula_is(choosers):
    def envy(actor_payoff, partner_payoff, rho, envy):
        return (
            actor_payoff
            + rho * partner_payoff
            - envy * np.maximum(partner_payoff - actor_payoff, 0)
        )

    log = choosers(*RNG(1).uniform(0, 4, (2, 2, 30, 3)), rho=0.3)
    both = [
        st.infer(log, utility=each, beta=2, prior="uniform")
        for each in (ENVY, st.Utility(envy, ENVY["parameters"]))
    ]
    pd.testing.assert_frame_equal(both[0].estimates, both[1].estimates, atol=1e-6)


def test_a_posterior_gives_marginals_a_picture_and_chains_for_arviz(choosers):
    log = choosers(*RNG(1).uniform(0, 4, (2, 6, 30, 3)), rho=0.3)
    found = st.infer(log, utility=ENVY, effort=0.1)
    joint = found.joint("a002")
    assert joint.mean["rho"] == pytest.approx(found.edges["rho_mean"][2])
    assert joint.marginal("envy").sum() == pytest.approx(1)
    assert joint.plot_joint("rho", "envy").get_ylabel() == "envy"
    assert joint.to_arviz().posterior["beta"].shape == (4, found.settings["draws"])


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("actor_payoff + (rho + k) * partner_payoff", "cannot tell rho and k apart"),
        ("actor_payoff + rho * partner_payoff + k", "No choice depends on k"),
        ("actor_payoff + rho * partner_payoff + k * partner_payoff**2", None),
    ],
)
def test_parameters_that_the_log_cannot_tell_apart_are_named(choosers, formula, said):
    log = choosers(*RNG(2).uniform(-2, 2, (2, 8, 60, 3)), rho=0.3)
    utility = st.Utility(formula, {"rho": {"range": [-2, 2]}, "k": {"range": [-1, 1]}})
    summary = st.infer(log, utility=utility, effort=0.05).summary()
    assert said in summary if said else "cannot tell" not in summary


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("actor_payoff - k * efort", 'formula: "efort" is neither.*Did you mean "effort"'),
        ("k * log(actor_payoff)", "row 2.*not a finite number at actor_payoff = -1"),
        ("actor_payoff / k", "not a finite number.*k = 0"),
        ("k * colour", 'row 1.*"colour": "red" is not a number'),
    ],
)
def test_a_formula_that_does_not_suit_the_log_is_refused_by_place(choosers, formula, message):
    log = choosers(np.broadcast_to([1.0, 2.0], (2, 3, 2)), 1.0, effort=[0, 1], colour="3")
    log.loc[1, "actor_payoff"], log.loc[0, "colour"] = -1, "red"
    with pytest.raises(st.InputError, match=message):
        st.infer(log, utility=st.Utility(formula, {"k": {"range": [-1, 1]}}))


def test_what_only_the_linear_utility_can_do_is_refused_by_name():
    run = st.simulate(envious(agents=3, steps=2))
    with pytest.raises(st.InputError, match="linear utility alone"):
        st.infer(run, depth=2)


def test_a_run_samples_once_for_both_observers_where_nobody_is_watched():
    result = st.run(envious(agents=3, steps=20), observers=["nested", "naive"])
    nested, naive = result.inferences.values()
    alone = st.infer(result, observer="naive")
    assert naive.fitted is nested.fitted
    assert (naive.summary(), naive.model) == (alone.summary(), alone.model)
    assert naive.estimates.equals(alone.estimates) and naive.settings == alone.settings
