"""Formulas, parameters and utilities: their values by hand, and what they refuse."""

import numpy as np
import pytest
from scipy.special import softmax

import socialtom as st
from socialtom.theory.formula import Formula
from socialtom.theory.utility import LINEAR, with_lapses
from socialtom.theory.values import weighed

OPTIONS = {"actor_payoff": [4.0, 1.0], "partner_payoff": [1.0, 9.0]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x**2 + 2**-1", -8.5),
        ("1 < x <= 3", 1),
        ("(x > 3) + 2 * (x >= 3) + 4 * (x != 3) + 8 * (x == 3)", 10),
        ("min(5, x, 4) * max(x, 7) / abs(-2)", 10.5),
        ("exp(log(x)) + sqrt(`é y.z` + 5)\n + é", 7),
    ],
)
def test_a_formula_has_its_value(text, expected):
    assert Formula(text).evaluate({"x": 3, "é y.z": 4, "é": 1}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 + __import__('os')", 'character 5: "__import__" is not a function'),
        ("x.real", "has a dot"),
        ("x[0]", "is not allowed"),
        ("[x for x in y]", "is not allowed"),
        ("'text'", "is not allowed"),
        ("x if y else 1", "is not allowed"),
        ("x ^ 2", r"power with \*\*"),
        ("sqr(x)", 'Did you mean "sqrt"'),
        ("max(x)", "two or more"),
        ("(x + 1", "not arithmetic"),
        ("x\0", "not arithmetic"),
        ("1e999 * x", "not a finite number"),
        ("-" * 60 + "x", "limit of 50"),
        ("(" * 400 + "x" + ")" * 400, "not arithmetic"),
        ("x + " * 300 + "x", "limit of 1,000"),
    ],
)
def test_anything_but_arithmetic_is_refused(text, message):
    with pytest.raises(st.InputError, match=message):
        Formula(text)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"k": {"range": [1, 0]}}, r"k.range: .* Try \[0, 1\]"),
        ({"k": {"range": [0, float("inf")]}}, "two finite numbers"),
        ({"k": float("nan")}, "finite number"),
        ({"k": {"range": [0, 1], "per": "actors"}}, 'k.per: .*Did you mean "actor"'),
        ({"k": {"rang": [0, 1]}}, 'Did you mean "range"'),
        ({"kk": 1}, 'the formula has no "kk". Did you mean "k"'),
        ({"k": 1, "lapse": {"range": [0, 2]}}, "lapse: must be from 0 to 1"),
        ({"k": 1, "beta": 0}, "beta: must be above 0"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(st.InputError, match=message):
        st.Utility("actor_payoff * k", parameters)


def test_the_built_in_utilities_by_hand():
    assert LINEAR.values(OPTIONS, {"rho": 0.5}).tolist() == [4.5, 5.5]
    averse = st.Utility.load("inequity").values(OPTIONS, {"rho": 0.5, "envy": 0.25})
    assert averse == pytest.approx([4.5 - 0.25 * 0.37 * 3, 5.5 - 0.25 * 8])
    ces = st.Utility.load("ces").values(OPTIONS, {"rho": 0.5, "elasticity": [[2], [0.5]]})
    assert ces[:, 0] == pytest.approx([(2.5 / 1.5) ** 2, 1.25 / (1 / 4 + 0.25)])


def test_the_compiled_linear_utility_gives_the_digits_of_its_file():
    own, other, rho = np.random.default_rng(0).normal(size=(3, 100))
    options = {"actor_payoff": own, "partner_payoff": other}
    assert (weighed(own, other, rho) == LINEAR.values(options, {"rho": rho})).all()


def test_a_function_serves_as_a_formula():
    def envious(actor_payoff, partner_payoff, rho, envy):
        behind = np.maximum(partner_payoff - actor_payoff, 0)
        return actor_payoff + rho * partner_payoff - envy * behind

    parameters = [st.Parameter("rho", range=(-1, 1), per="pair"), st.Parameter("envy", 0.5)]
    table = st.Utility(envious, parameters).table(OPTIONS, {}, np.array([0.0, 1.0]))
    assert table.tolist() == [[4, 5], [-3, 6]]


@pytest.mark.parametrize(
    ("text", "linear"),
    [
        ("a * x**2 - b / x", True),
        ("a * b * x", False),
        ("x / a + b", False),
        ("max(a, x) + b", False),
    ],
)
def test_a_formula_knows_whether_it_is_linear(text, linear):
    assert st.Utility(text, {"a": 1, "b": 1}).is_linear_in("ab") is linear


def test_values_can_stand_for_an_actor_who_lapses():
    values = np.array([[0.0], [1.0], [-np.inf]])
    chances = softmax(3 * with_lapses(values, 3.0, 0.2), axis=0)[:, 0]
    np.testing.assert_allclose(chances, [*(0.8 * softmax([0, 3]) + 0.1), 0])
