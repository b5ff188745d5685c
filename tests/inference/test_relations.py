"""The social relations model, against planted values, the round-robin ANOVA and brute force."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats

import socialtom as st
from socialtom.inference import blocks
from socialtom.inference.relations import model as relations
from socialtom.inference.relations.sampler import RelationChains
from socialtom.inference.relations_summary import of_relations

pytestmark = pytest.mark.slow

LINEAR = {"beta": 2, "utility": "linear"}
PLANTED = {
    "actor variance": 0.09,
    "partner variance": 0.04,
    "relationship variance": 0.09,
    "generalised reciprocity": -0.4,
    "dyadic reciprocity": 0.6,
}


def planted(n, rng):
    """The matrix of rho, and each agent's two effects."""
    effects = rng.multivariate_normal([0, 0], [[0.09, -0.024], [-0.024, 0.04]], n)
    rho, (i, j) = effects[:, :1] + effects[:, 1], np.triu_indices(n, 1)
    dyads = rng.multivariate_normal([0, 0], [[0.09, 0.054], [0.054, 0.09]], len(i))
    rho[i, j] += dyads[:, 0]
    rho[j, i] += dyads[:, 1]
    return rho * (1 - np.eye(n)), effects


def ties(rho, error=1e-8, rng=None, prefix="a"):
    i, j = np.nonzero(~np.eye(len(rho), dtype=bool))
    names = np.array([f"{prefix}{k:03}" for k in range(len(rho))])
    noise = rng.normal(0, np.sqrt(error), len(i)) if rng else 0
    return pd.DataFrame(
        {"actor": names[i], "partner": names[j], "measured": rho[i, j] + noise, "error": error}
    )


def choices(choosers, rho, each, kept=slice(None), options=slice(None)):
    pairs, rng = ties(rho)[kept], np.random.default_rng(1)
    own = rng.uniform(0.1, 1.5, (len(pairs), each, 3)) * [0, -1, -1]
    other = rng.uniform(1, 4, own.shape) * [0, 1, -1]
    who = {role: pairs[role].to_numpy()[:, None, None] for role in ("actor", "partner")}
    return choosers(own[..., options], other[..., options], pairs["measured"].to_numpy(), **who)


def anova(x):
    """The estimates of Warner, Kenny and Stoto (1979) for a round robin, and the effects."""
    n, off = len(x), ~np.eye(len(x), dtype=bool)
    rows, columns, grand = x.sum(axis=1) / (n - 1), x.sum(axis=0) / (n - 1), x[off].mean()
    a, b = (
        (n - 1) / (n * (n - 2)) * ((n - 1) * one + other - n * grand)
        for one, other in [(rows, columns), (columns, rows)]
    )
    g = (x - a[:, None] - b - grand) * off
    between = ((g + g.T) ** 2).sum() / 4 / ((n - 1) * (n - 2) / 2 - 1)
    within = ((g - g.T) ** 2).sum() / 4 / ((n - 1) * (n - 2) / 2)
    variance, covariance = (between + within) / 2, (between - within) / 2
    actor, partner = (
        e @ e / (n - 1) - (variance * (n - 1) + covariance) / (n * (n - 2)) for e in (a, b)
    )
    both = a @ b / (n - 1) - (covariance * (n - 1) + variance) / (n * (n - 2))
    found = actor, partner, variance, both / np.sqrt(abs(actor * partner)), covariance / variance
    return np.array(found), np.c_[a, b]


def fit_relations(given):
    return relations.fit_relations(given)[0]


def parts(components):
    return components.set_index("component").loc[list(PLANTED), ["estimate", "low", "high"]]


def test_exact_measurements_give_the_round_robin_anova():
    rho, _ = planted(60, np.random.default_rng(0))
    (expected, effects), found = anova(rho), fit_relations(ties(rho))
    estimates = parts(found.components)["estimate"].to_numpy()
    assert estimates[:3] == pytest.approx(expected[:3], rel=0.06)
    assert estimates[3:] == pytest.approx(expected[3:], abs=0.04)
    assert found.effects["estimate"].to_numpy() == pytest.approx(effects.ravel(), abs=0.04)


def test_the_draws_for_a_small_ragged_network_agree_with_importance_sampling():
    rng = np.random.default_rng(1)
    given = ties(planted(6, rng)[0], 0.03, rng).drop([0, 7, 11, 20])
    sampled = relations.fit_relations(given)[1].draw_table()
    y, (i, j) = given["measured"].to_numpy(), given[["actor", "partner"]].to_numpy(str).T
    sds, (g, d) = (
        1.3 * y.std() * np.abs(rng.normal(size=(3, 20_000))),
        rng.uniform(-1, 1, (2, 20_000)),
    )
    ii, jj, ij = i[:, None] == i, j[:, None] == j, i[:, None] == j
    patterns = np.array([ii, jj, ii & jj, 1.0 * ij + ij.T, ij & ij.T])
    sizes = np.array([*sds**2, g * sds[0] * sds[1], d * sds[2] ** 2])
    covariance = np.einsum("kn,kab->nab", sizes, patterns) + 0.03 * np.eye(len(y)) + 100
    fit = np.linalg.slogdet(covariance)[1] + np.linalg.solve(covariance, y) @ y
    of_tie = sds[2] ** 2 + 0.03
    prior = sds.prod(axis=0) / of_tie / (sds[:2] ** 2 + of_tie * 6 / len(y)).prod(axis=0)
    weights = prior * np.exp((fit.min() - fit + ((sds / 1.3 / y.std()) ** 2).sum(axis=0)) / 2)
    for draws, name in zip([*sds**2, g, d], PLANTED, strict=True):
        row = sampled[f"relations[{name}]"].quantile([0.5, 0.05, 0.95])
        below = [np.average(draws < value, weights=weights) for value in row]
        assert below == pytest.approx([0.5, 0.05, 0.95], abs=0.06)


def test_a_small_group_gets_the_unbiased_variances_of_the_anova():
    rng = np.random.default_rng(0)
    rooms = [planted(10, rng)[0] for _ in range(6)]
    found = np.mean([parts(fit_relations(ties(x)).components)["estimate"] for x in rooms], axis=0)
    assert found[:3] == pytest.approx(np.mean([anova(x)[0] for x in rooms], axis=0)[:3], rel=0.12)


def test_weak_choices_and_an_unknown_beta_do_not_pass_relationships_off_as_actors(choosers):
    rng, found, truth = np.random.default_rng(0), [], []
    for seed in range(10):
        rho = planted(10, rng)[0]
        pairs, (own, other) = ties(rho), rng.uniform(0, 2, (2, 90, 8, 3))
        who = {role: pairs[role].to_numpy()[:, None, None] for role in ("actor", "partner")}
        log = choosers(own, other, pairs["measured"].to_numpy(), seed=seed, **who)
        if (components := st.infer(log, utility="linear").relations) is not None:
            found.append(parts(components)["estimate"])
            truth.append(anova(rho)[0])
    assert np.mean(found, axis=0)[[0, 2]] == pytest.approx(np.mean(truth, axis=0)[[0, 2]], rel=0.3)


def test_what_is_absent_is_seldom_found_and_the_rest_keeps_its_size():
    rng = np.random.default_rng(0)
    rooms = [rng.normal(0, 0.3, (7, 7)) * (1 - np.eye(7)) for _ in range(12)]
    found = np.array([parts(fit_relations(ties(rho)).components) for rho in rooms])
    not_zero = ((found[..., 1] > 0) | (found[..., 2] < 0)).mean(axis=0)
    assert not_zero[2] == 1 and not_zero[[0, 1, 3, 4]].mean() <= 0.2
    assert found[:, 2, 0].mean() == pytest.approx(
        np.mean([x.var() * 7 / 6 for x in rooms]), rel=0.15
    )


def test_doubt_about_beta_widens_the_variances(choosers):
    pairs, rng = ties(planted(10, np.random.default_rng(0))[0]), np.random.default_rng(1)
    own, other = (
        rng.uniform(0.7, 1.1, (90, 40, 1)) * [0, -1],
        rng.uniform(2.5, 3, (90, 40, 1)) * [0, 1],
    )
    who = {role: pairs[role].to_numpy()[:, None, None] for role in ("actor", "partner")}
    log = choosers(own, other, pairs["measured"].to_numpy(), **who)
    known, unknown = (
        parts(st.infer(log, utility="linear", beta=beta).relations).loc["relationship variance"]
        for beta in (2, "infer")
    )
    assert unknown.high / unknown.low > 1.2 * known.high / known.low


def test_intervals_cover_the_planted_components_and_effects():
    rng, covered, held = np.random.default_rng(0), [], []
    for _ in range(30):
        rho, effects = planted(12, rng)
        components, found = fit_relations(ties(rho, rng.uniform(0.01, 0.2, 132), rng))
        covered.append(pd.Series(PLANTED).between(*parts(components)[["low", "high"]].T.values))
        held.append(pd.Series((effects - effects.mean(0)).ravel()).between(found.low, found.high))
    assert np.mean(covered, axis=0).min() >= 0.8 and np.mean(covered) < 0.97
    assert 0.86 < np.mean(held) < 0.94


def test_a_difference_between_groups_is_not_laid_to_their_members():
    rng = np.random.default_rng(0)
    rooms = [planted(8, rng)[0] for _ in range(6)]
    alike, apart = (
        parts(fit_relations(pd.concat(ties(x + gap * k, prefix=k) for k, x in enumerate(rooms)))[0])
        for gap in (0, 0.5)
    )
    assert apart["estimate"].to_numpy() == pytest.approx(alike["estimate"], rel=0.15)


@pytest.mark.parametrize("prior", ["learned", "uniform"])
@pytest.mark.parametrize("only_posteriors", [False, True])
def test_few_choices_do_not_weaken_what_is_found(choosers, prior, only_posteriors):
    rho, effects = planted(40, np.random.default_rng(0))
    found = st.infer(choices(choosers, rho, 5), **LINEAR, prior=prior, rho="-1.5:1.5:31")
    if only_posteriors:
        found = relations.with_relations(replace(found, likelihoods=None))
    truth, estimates = anova(rho)[0], parts(found.relations)["estimate"].to_numpy()
    assert estimates[:3] == pytest.approx(truth[:3], rel=0.25)
    assert estimates[3:] == pytest.approx(truth[3:], abs=0.12)
    assert np.corrcoef(found.agent_effects["estimate"], effects.ravel())[0, 1] > 0.9
    means = found.edges.pivot(index="actor", columns="partner", values="rho_mean").fillna(0)
    assert anova(means.to_numpy())[0][4] < truth[4] - 0.15  # so the means alone would not do


def test_it_is_written_and_told_whatever_the_order_of_the_rows(choosers, tmp_path):
    log = choices(choosers, planted(8, np.random.default_rng(0))[0], 12)
    found = st.infer(log, tmp_path, **LINEAR, draw=False)
    turned = st.infer(log.sort_values("event", ascending=False, kind="stable"), **LINEAR)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "social_relations.csv"), turned.relations)
    assert len(pd.read_csv(tmp_path / "agent_effects.csv")) == 16
    share = found.relations.set_index("component").loc["actor share", "estimate"]
    assert f"{share:.0%}" in found.summary().partition("Of the variance")[2]


def test_a_log_read_in_blocks_gives_the_same(choosers, monkeypatch):
    log = choices(choosers, planted(8, np.random.default_rng(0))[0], 12)
    whole = st.infer(log, utility="linear").relations
    monkeypatch.setattr(blocks.Survey, "n_blocks", lambda self, cells: 3)
    in_blocks = st.infer(log, utility="linear").relations
    assert parts(in_blocks).to_numpy() == pytest.approx(parts(whole).to_numpy(), rel=0.1, abs=0.03)


def in_turns(rho, turns, answering=0.0, trend=0.0):
    """Everyone may pay 1 to give 2 to each other, and likes a partner more who has just done so."""
    rng, (i, j) = np.random.default_rng(0), np.nonzero(~np.eye(len(rho), dtype=bool))
    gave, rounds = np.full(rho.shape, 0.5), []
    for step in range(turns):
        regard = 0.5 + rho + answering * (gave.T - 0.5) + trend * (step / turns - 0.5)
        gave = 1 * (rng.logistic(size=rho.shape) < 2 * (2 * regard - 1))
        rounds.append(pd.DataFrame({"step": step, "actor": i, "partner": j, "chosen": gave[i, j]}))
    payoffs = {"actor_payoff_0": 0, "partner_payoff_0": 0, "actor_payoff_1": -1}
    return pd.concat(rounds).assign(**payoffs, partner_payoff_1=2)


@pytest.mark.parametrize(("turns", "answering", "asserted"), [(20, 1.0, True), (6, 0.4, False)])
def test_people_who_only_answer_each_other_have_no_lasting_bond(turns, answering, asserted):
    found = st.infer(in_turns(np.zeros((8, 8)), turns, answering), utility="linear")
    assert found.settings.get("answers_in_kind", False) == asserted
    assert found.relations is None and found.agent_effects is None
    with pytest.raises(st.InputError, match="run of luck"):
        st.social_relations(found)


def test_people_who_tire_together_are_not_said_to_answer_each_other():
    found = st.infer(in_turns(np.zeros((14, 14)), 20, trend=-1), utility="linear")
    assert "answer" not in found.summary()


@pytest.mark.parametrize("trend", [0.0, -0.6])
def test_a_lasting_bond_is_found_over_turns_and_at_one_price_without_a_unit(trend):
    rho = planted(14, np.random.default_rng(0))[0]
    found = st.infer(in_turns(rho, 20, trend=trend), utility="linear")
    components, truth = found.relations.set_index("component"), anova(rho)[0]
    assert found.settings["common_beta"] and components.index.str.contains("share|recip").all()
    assert 0 < components.at["dyadic reciprocity", "low"] < truth[4]
    assert components["estimate"][:3].tolist() == pytest.approx(truth[:3] / sum(truth[:3]), abs=0.1)


@pytest.mark.parametrize(
    ("options", "has_mean"), [([0, 1], False), ([0, 2], False), ([1, 2], True)]
)
def test_the_mean_is_left_out_where_nobody_could_harm_or_nobody_help(choosers, options, has_mean):
    log = choices(choosers, planted(8, np.random.default_rng(0))[0], 24, options=options)
    components = set(st.infer(log, **LINEAR).relations["component"])
    assert ("mean" in components) == has_mean and "actor variance" in components


@pytest.mark.parametrize("given", [{}, {"depth": 2, "damping": 0.1}])
def test_its_quantities_are_written_after_the_observers_and_have_converged(
    choosers, tmp_path, given
):
    log = choices(choosers, planted(6, np.random.default_rng(0))[0], 12)
    found = st.infer(log, tmp_path, **LINEAR, **given, draw=False)
    draws = pd.read_parquet(tmp_path / "draws.parquet")
    table = pd.read_csv(tmp_path / "diagnostics.csv").set_index("quantity")
    assert list(draws)[2:] == list(table.index) and ("rho[a000,a001]" in draws) == bool(given)
    for name, row in table.iterrows():
        chains = draws[name].to_numpy(float).reshape(4, -1)
        r_hat, size = (1.01, 400) if name.startswith("relations[") else (1.05, 100)
        assert row["r_hat"] == pytest.approx(array_stats.rhat(chains), abs=1e-4)
        assert row["r_hat"] <= r_hat and min(row["ess_bulk"], row["ess_tail"]) >= size
    assert found.settings["r_hat"] == pytest.approx(table["r_hat"].max(), abs=1e-4)
    assert {f"relations[{each}]" for each in found.relations["component"]} <= set(draws)
    for row in found.agent_effects.itertuples():
        median = draws[f"{row.effect}_effect[{row.agent}]"].median()
        assert median == pytest.approx(row.estimate, abs=0.005)
    opened = st.open_fit(tmp_path)
    pd.testing.assert_frame_equal(opened.draws, found.draws)
    pd.testing.assert_frame_equal(opened.diagnostics, found.diagnostics)
    assert (opened.mixing is not None) == bool(given)


def test_chains_that_start_apart_run_on_and_at_their_limit_give_no_finding(choosers, monkeypatch):
    draw, lengths = RelationChains.draw, []

    def stuck(self, n_draws, adapts=False):
        draws = draw(self, n_draws, adapts)
        lengths.append(n_draws * (not adapts))
        draws.components[0, :, 1] *= 3
        draws.effects[0, :, 2, 0] += 3
        return draws

    monkeypatch.setattr(RelationChains, "draw", stuck)
    monkeypatch.setattr(relations, "MOST_ITERATIONS", 3000)
    log = choices(choosers, planted(10, np.random.default_rng(0))[0], 12)
    with pytest.warns(st.InferenceWarning, match=r"relations\[partner variance\] \(R-hat"):
        found = st.infer(log, **LINEAR)
    missing = found.relations.query("low.isna()")["component"].tolist()
    assert missing == ["partner variance", "actor share", "partner share", "relationship share"]
    assert found.agent_effects.query("low.isna()").iloc[:, :2].to_numpy().tolist() == [
        ["a002", "actor"]
    ]
    assert sum(lengths) == 3000 and not found.settings["converged"]
    told = found.summary()
    assert told.startswith("The chains reached their limit") and "Of the variance" not in told


@pytest.mark.parametrize(
    ("changed", "said", "unsaid"),
    [
        ({}, ["40% (20% to 60%) comes from who gives", "be returned", "get less"], ["may be"]),
        (
            {"partner share": (0.11, 0, 0.3)},
            ["none comes from who receives (0% to 30%)"],
            ["11%", "get less"],
        ),
        ({"relationship share": (0.1, 0.001, 0.3)}, ["none comes from the particular"], ["B's"]),
        ({"dyadic reciprocity": (0.33, -0.1, 0.6)}, ["do not show that regard is"], ["0.33"]),
        ({"dyadic reciprocity": (-0.5, -0.7, -0.2)}, ["one-sided", "-0.50"], ["returned"]),
        ({"generalised reciprocity": (0.4, -0.2, 0.8)}, [], ["get more", "get less"]),
        (
            {f"{each} share": (0.3, 0, 1) for each in ("actor", "partner", "relationship")},
            ["do not show whether"],
            ["%", "correlate"],
        ),
    ],
)
def test_the_summary_claims_only_what_the_intervals_support(changed, said, unsaid):
    rows = {
        "actor share": (0.4, 0.2, 0.6),
        "partner share": (0.2, 0.1, 0.4),
        "relationship share": (0.4, 0.3, 0.6),
        "generalised reciprocity": (-0.5, -0.8, -0.1),
        "dyadic reciprocity": (0.5, 0.3, 0.7),
    }
    table = pd.DataFrame(rows | changed, ["estimate", "low", "high"]).T
    told = of_relations(table.reset_index(names="component"))
    assert all(words in told for words in said) and not any(words in told for words in unsaid)


def test_ties_that_are_never_returned_give_no_dyadic_reciprocity(choosers):
    onward = [(j - i) % 9 <= 4 for i, j in permutations(range(9), 2)]
    log = choices(choosers, planted(9, np.random.default_rng(0))[0], 12, onward)
    assert st.infer(log, **LINEAR).relations["component"].iloc[-1] == "generalised reciprocity"


@pytest.mark.parametrize(
    ("kept", "spread", "cause"),
    [
        (lambda i, j: i < 4 <= j, 1, "receive from two"),
        (lambda i, j: (i - j) % 8 in (1, 7), 1, "more ties than effects"),
        (lambda i, j: i // 2 == j // 2, 1, "groups of 4"),
        (lambda i, j: True, 0, "too little"),
    ],
)
def test_a_log_that_cannot_identify_the_model_has_none(choosers, kept, spread, cause):
    rho = spread * planted(8, np.random.default_rng(0))[0]
    log = choices(choosers, rho, 6, [kept(*pair) for pair in permutations(range(8), 2)])
    found = st.infer(log, **LINEAR)
    assert found.relations is None and "Of the variance" not in found.summary()
    with pytest.raises(st.InputError, match=cause):
        st.social_relations(found)


def test_a_large_network_is_fitted_only_when_asked(choosers, monkeypatch):
    monkeypatch.setattr(relations, "MOST_TIES", 50)
    found = st.infer(choices(choosers, planted(8, np.random.default_rng(0))[0], 12), **LINEAR)
    assert found.relations is None and len(st.social_relations(found).effects) == 16


def test_a_real_exchange_of_gifts_in_turns_shows_no_lasting_bond(shared):
    found = st.infer(shared / "data/labs/karpinski_exchange.csv", utility="linear")
    assert found.relations is None and "in kind" in found.summary()


def test_the_benchmark_runs(run_experiment):
    found = pd.read_csv(run_experiment("benchmarks/relations", "--quick") / "relations.csv")
    assert len(found) == 12 and found["planted"].between(found["low"], found["high"]).mean() > 0.6


def test_people_who_differ_in_how_much_they_fine_differ_as_actors():
    """With one price, a beta for each would leave no variance to the actors."""
    rng, (i, j) = np.random.default_rng(0), np.nonzero(~np.eye(4, dtype=bool))
    actor, partner = (np.tile((4 * np.arange(20)[:, None] + k).ravel(), 10) for k in (i, j))
    points = rng.poisson(rng.lognormal(-1, 1.3, 80)[actor]).clip(max=10)
    log = pd.DataFrame({"actor": actor, "partner": partner, "points": points})
    game = {"choice": "points", "options": list(range(11))}
    game |= {"actor_payoff": "-option", "partner_payoff": "-3 * option"}
    shares = st.infer(log, game=game, utility="linear").relations.set_index("component")
    assert shares.at["actor share", "low"] > 0.7
