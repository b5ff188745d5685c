import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from socialtom import InferenceWarning, InputError
from socialtom.preferences import Choice, Option, infer_reward_beliefs, infer_rewards
from socialtom.theory.parameter import Parameter
from socialtom.theory.priors import read_prior
from socialtom.theory.weighing import weigh

ICE_CREAM = Choice(["cake", "ice cream"], "ice cream")
UNIT = stats.uniform(0, 1)


@pytest.mark.parametrize("method", ["grid", "sampling"])
def test_a_maximiser_with_uniform_rewards_has_the_order_statistics(method):
    posterior = infer_rewards(ICE_CREAM, UNIT, beta=math.inf, method=method)
    summary = posterior.summary()
    assert summary["mean"].tolist() == pytest.approx([1 / 3, 2 / 3], abs=1e-3)
    assert summary["sd"].tolist() == pytest.approx([18**-0.5] * 2, abs=1e-3)
    interval = summary.loc["reward(ice cream)", ["low", "high"]].tolist()
    assert interval == pytest.approx([0.05**0.5, 0.95**0.5], abs=0.01)
    assert posterior.log_evidence == pytest.approx(math.log(0.5), abs=1e-3)


def test_sampling_reports_that_a_maximiser_rules_out_half_of_the_samples():
    posterior = infer_rewards(ICE_CREAM, UNIT, beta=math.inf, method="sampling")
    assert posterior.effective_sample_size == pytest.approx(65_536 / 2, rel=0.01)
    assert "effective sample size 32," in repr(posterior)


def test_bundles_failures_and_unknown_costs_match_brute_force():
    choice = Choice(
        [
            Option(["a", "b"], cost={"stairs": 2}),
            Option("b", cost=0.3, success=0.6, otherwise="a"),
            (),
        ],
        1,
    )
    priors = {"a": {-1: 1, 2: 3}, "b": [0, 1, 3]}
    posterior = infer_rewards([choice] * 2, priors, costs=[0.1, 1], beta=[0.5, 2])
    minds = np.array(list(itertools.product([-1, 2], [0, 1, 3], [0.1, 1], [0.5, 2])))
    weights = [
        (3 if a == 2 else 1)
        * special.softmax(beta * np.array([a + b - 2 * c, 0.6 * b + 0.4 * a - 0.3, 0]))[1] ** 2
        for a, b, c, beta in minds
    ]
    assert posterior.method == "grid"
    assert posterior.mean.tolist() == pytest.approx(np.average(minds, 0, weights))
    assert posterior.history.iloc[0].tolist() == pytest.approx([1.25, 4 / 3, 0.55, 1.25])


def test_a_grid_over_normal_priors_matches_quadrature():
    # Only the difference d ~ Normal(0, 2) matters, and E[x | d] = d / 2.
    moment = integrate.quad(lambda d: d * special.expit(d) * stats.norm.pdf(d, 0, 2**0.5), -20, 20)
    posterior = infer_rewards(Choice(["a", "x"], "x"), stats.norm(0, 1))
    assert posterior.mean["reward(x)"] == pytest.approx(moment[0], abs=1e-4)


def test_ordering_what_is_often_forgotten_shows_a_stronger_liking():
    menu = [Option("cake", success=0.6), Option("ice cream", success=0.8)]
    risky = infer_rewards(Choice(menu, "cake"), UNIT, beta=math.inf)
    safe = infer_rewards(Choice(menu, "ice cream"), UNIT, beta=math.inf)
    assert risky.highest()["cake"] == pytest.approx(1)
    # Of the area 5/8 where 0.8 * ice cream > 0.6 * cake, 1/2 has ice cream > cake.
    assert safe.highest()["ice cream"] == pytest.approx(0.8, abs=0.005)


@pytest.mark.slow
def test_the_sampler_finds_the_one_order_in_millions_that_a_maximiser_revealed():
    items = list("abcdefghij")
    choices = [Choice(pair, 1) for pair in itertools.pairwise(items)]
    posterior = infer_rewards(choices, UNIT, beta=math.inf)
    assert posterior.mean.tolist() == pytest.approx(np.arange(1, 11) / 11, abs=0.02)
    assert posterior.log_evidence == pytest.approx(-math.log(math.factorial(10)), abs=0.15)


def test_many_choices_among_many_items_recover_the_planted_rewards():
    rng = np.random.default_rng(0)
    truth = dict(zip("abcdef", rng.normal(size=6), strict=True))
    choices = []
    for _ in range(300):
        menu = rng.choice(list(truth), 3, replace=False).tolist()
        chances = special.softmax([truth[item] for item in menu] + [0])
        choices.append(Choice([*menu, ()], rng.choice(4, p=chances)))
    posterior = infer_rewards(choices, dict.fromkeys(truth, stats.norm(0, 2)), samples=2048)
    summary = posterior.summary()
    assert posterior.effective_sample_size > 200
    assert (summary["sd"] < 0.3).all()
    assert (abs(summary["mean"] - list(truth.values())) < 3 * summary["sd"]).all()


def test_a_posterior_narrower_than_the_grid_is_sampled_or_warned_of():
    choices = [Choice(["a", ()], chosen) for chosen in (0, 0, 0, 1)] * 25
    posterior = infer_rewards(choices, stats.norm(0, 100), samples=2048)
    assert posterior.method == "sampling"
    exact = special.digamma(75) - special.digamma(25)
    assert posterior.mean["reward(a)"] == pytest.approx(exact, abs=0.03)
    with pytest.warns(InferenceWarning, match="narrower than the grid"):
        infer_rewards(choices, stats.norm(0, 100), method="grid")


@pytest.mark.filterwarnings("error::socialtom.errors.InferenceWarning")
def test_by_default_sampling_goes_on_until_enough_samples_carry_the_weight():
    def evidence(values):
        yield "seen", np.where(values["x"] > 0.5, 0.0, -np.inf)

    unknowns = {"x": read_prior("x", UNIT)}
    posterior = weigh(unknowns, evidence, method="sampling", samples=None, start=64, seed=0)
    assert posterior.effective_sample_size >= 100
    assert posterior.mean["x"] == pytest.approx(0.75, abs=0.01)


def test_a_parameter_serves_as_a_prior():
    posterior = infer_rewards(ICE_CREAM, Parameter("reward", range=(0, 1)), beta=np.inf)
    assert sorted(posterior.mean) == pytest.approx([1 / 3, 2 / 3], abs=0.005)


def test_too_few_effective_samples_are_warned_of_and_a_seed_repeats():
    with pytest.warns(InferenceWarning, match="effective sample size"):
        one, same, other = (
            infer_rewards(ICE_CREAM, UNIT, method="sampling", samples=64, seed=seed).mean
            for seed in (1, 1, 2)
        )
    assert one.equals(same)
    assert not one.equals(other)


def test_the_likelihood_of_beta_beliefs_is_the_double_integral():
    def integrand(cake, ice):
        return special.expit(5 * (ice - cake)) * (2 * (1 - cake)) * (12 * ice**2 * (1 - ice))

    posterior = infer_reward_beliefs(
        ICE_CREAM, shape_a={"cake": 1, "ice cream": 3}, shape_b=2, beta=5
    )
    exact = integrate.dblquad(integrand, 0, 1, 0, 1)[0]
    assert math.exp(posterior.log_evidence) == pytest.approx(exact, abs=2e-3)


def test_a_maximiser_who_wavers_is_judged_unsure_of_its_tastes():
    def judge(chosen):
        choices = [Choice([Option("cake", cost=0.3), ()], index) for index in chosen]
        return infer_reward_beliefs(choices, [1, 3, 20], [1, 3, 20], beta=math.inf).mean

    steady, wavering = judge([0] * 8), judge([0, 1] * 4)
    assert wavering["uncertainty(cake)"] > steady["uncertainty(cake)"] + 0.05
    assert steady["expected(cake)"] > wavering["expected(cake)"] + 0.2


def test_a_discrete_distribution_is_enumerated():
    posterior = infer_rewards(ICE_CREAM, stats.randint(0, 2), beta=math.inf)
    assert posterior.marginal("reward(ice cream)").tolist() == pytest.approx([0.25, 0.75])


def test_a_series_by_name_gives_each_item_its_own_reward():
    posterior = infer_rewards(ICE_CREAM, pd.Series({"cake": 1.0, "ice cream": 3.0}))
    assert math.exp(posterior.log_evidence) == pytest.approx(special.expit(2))


def test_an_interval_on_the_coarsest_grid_lies_between_its_points():
    summary = infer_rewards([], {"a": stats.norm(), "b": UNIT}, method="grid", samples=64).summary()
    assert summary.loc["reward(a)", ["low", "high"]].tolist() == pytest.approx(
        [-1.645, 1.645], 0.02
    )


def test_names_stay_text_in_a_notebook():
    assert "<b>" not in infer_rewards(Choice(["<b>", "a"], "a"), [0, 1])._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Choice(["cake", "tea"], "cak"), 'Did you mean "cake"'),
        (lambda: Choice("cake", "c"), "give a list"),
        (lambda: Choice(["a"], 1), "index from 0 to 0"),
        (lambda: Choice([Option("a", 1), Option("a", 2)], "a"), "Give its index"),
        (lambda: Option("a", success=1.5), "probability"),
        (lambda: Option({"a": math.nan}), "not a finite number"),
        (lambda: infer_rewards(ICE_CREAM, {"cake": UNIT}), 'no prior is given for "ice cream"'),
        (lambda: infer_rewards(ICE_CREAM, [0, math.nan]), "finite number"),
        (lambda: infer_rewards(ICE_CREAM, stats.norm(0, -1)), "finite number"),
        (lambda: infer_rewards(ICE_CREAM, stats.norm([0, 1])), "finite number"),
        (lambda: infer_rewards(ICE_CREAM, pd.Series([0.2, 0.8])), "list of values"),
        (lambda: infer_rewards(ICE_CREAM, UNIT, costs={"cake": 0.25}), "nothing uses"),
        (lambda: Choice(["a", "b"], True), "not an index"),
        (lambda: infer_rewards(ICE_CREAM, UNIT, beta=-1), "at least 0"),
        (lambda: infer_rewards(ICE_CREAM, UNIT, samples=10**12), "samples"),
        (lambda: infer_rewards(Choice(list("abcdefg"), 0), UNIT, method="grid"), "limit"),
        (lambda: infer_rewards(ICE_CREAM, UNIT).marginal("cake"), "no quantity"),
        (lambda: infer_reward_beliefs(ICE_CREAM, [0, 1], 1), "above 0"),
        (
            lambda: infer_rewards(ICE_CREAM, {"cake": 2, "ice cream": [0, 1]}, beta=np.inf),
            "choice 1: no hypothesis explains",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
