"""One model and one contest: names, keywords, and the same winner in `auto` and in `check`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import socialtom as st

OPTIONS = [{"actor": {"low": 1, "high": 6}, "partner": {"low": 1, "high": 6}}] * 3
WORLD = {
    "groups": {"all": {"rho": {"low": -0.5, "high": 1}}},
    "menus": {"split": {"options": OPTIONS}},
    "network": {"kind": "cycle"},
}


def bare_log(steps=120, agents=6, **changes):
    keys = {key.replace("__", "."): value for key, value in changes.items()}
    return st.simulate(WORLD, agents=agents, steps=steps, set=keys).log.to_choices()


def test_keywords_build_a_model_and_change_one():
    log, model = bare_log(10), st.Model(utility="linear", beta=1, prior="uniform")
    expected = st.infer(log, utility="linear", beta=3, prior="uniform").edges
    pd.testing.assert_frame_equal(st.infer(log, model=model, beta=3).edges, expected)
    assert not st.infer(log, model=model).edges.equals(expected)
    with pytest.raises(AttributeError):
        model.beta = 3


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"utilty": "ces"}, 'no keyword "utilty". Did you mean "utility"'),
        ({"model": "ces"}, "give a Model"),
        ({"utility": "inequty with lapses"}, 'Did you mean "inequity"'),
        ({"utility": "linear with minds that drift", "observer": "naive"}, "tracking observer"),
        ({"utility": "linear, witnesses forget"}, "unless they have names"),
    ],
)
def test_a_faulty_model_is_refused(given, cause):
    with pytest.raises(st.InputError, match=cause):
        st.infer(bare_log(3), **given)


@pytest.mark.slow
def test_every_model_in_the_comparison_can_be_asked_for_by_name():
    log = bare_log(
        witnesses={"watched": 0.7, "partner": "always"},
        groups__all__theta=8,
        reputation={"memory": 0.6},
    )
    auto = st.infer(log, effort=0.02)
    taken = auto.settings["auto"]["taken"]
    assert taken.endswith("witnesses forget") and len(auto.comparison) == 10
    for name in auto.comparison["model"]:
        found = st.infer(log, utility=name, effort=0.02)
        assert ("lapse" in set(found.estimates["parameter"])) == ("lapses" in name)
        assert ("envy" in set(found.estimates["parameter"])) == ("inequity" in name)
        assert (found.history is not None) == ("drift" in name)
        assert (found.settings["reputation"]["memory"] < 1) == ("forget" in name)
        if name == taken:
            pd.testing.assert_frame_equal(found.edges, auto.edges)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "taken", "best"),
    [
        ({}, "linear", "naive"),
        ({"utility": "inequity", "groups__all__envy": 1}, "inequity", "inequity"),
        ({"groups__all__lapse": 0.2, "beta": 5}, "linear with lapses", "linear with lapses"),
        ({"change__flip": 0.02}, "linear with minds that drift", "tracking"),
        (
            {"menus__split__partners": 2, "utility": "inequity", "groups__all__envy": 1},
            "inequity",
            "inequity",
        ),
    ],
)
def test_auto_and_check_score_the_same_choices_and_take_the_same_model(changes, taken, best):
    log = bare_log(200, **changes)
    auto, checked = st.infer(log, effort=0.02), st.check(log)
    assert (auto.settings["auto"]["taken"], checked.best) == (taken, best)
    assert auto.settings["auto"]["held_out"] == len(checked.forecasts)
    score = auto.comparison.set_index("model").at[taken, "log_likelihood"]
    assert score == pytest.approx(checked.forecasts[best].mean(), abs=0.01)


@pytest.mark.slow
def test_predictions_at_depth_are_near_the_true_chances():
    """Two agents at depth 2: ana weighs herself by 1 + damping * rho * rho back, and ben by rho."""
    pair = {"named": {"ana": {"rho": 0.9}, "ben": {"rho": 0.8}}, "menus": WORLD["menus"]}
    run = st.simulate(pair | {"depth": 2, "damping": 1}, steps=6000)
    own, other = np.array([3.0, 2.0, 2.5]), np.array([0.0, 2.0, 0.5])
    menus = pd.DataFrame({"actor_payoff": own, "partner_payoff": other})
    menus = menus.assign(event=0, actor="ana", partner="ben")
    true = softmax(2 * ((1 + 0.9 * 0.8) * own + 0.9 * other))
    deep, shallow = (st.predict(run, menus=menus, depth=depth).probabilities for depth in (2, 1))
    deep_error, shallow_error = (abs(each["probability"] - true).max() for each in (deep, shallow))
    assert deep_error < 0.02 and shallow_error > 0.04
