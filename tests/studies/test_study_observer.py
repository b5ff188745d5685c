"""The keys with which a study file states a model: scenes to sum over, evidence and rivals."""

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import InputError, scenes

OBSERVER = {"rho": [-1, 1], "beta": 0.5}
BLOCKS = {"name": "blocks", "map": ". . a .\np . . S", "actor": "D", "partner": "R . ."}
PUSHES = {"name": "pushes", "map": "a . p . . S", "actor": "R R", "partner": ". R+R"}


def study(scenario, **keys):
    given = {"scenarios": [scenario], "measures": {"help": {}}, "scoring": {"simulations": 0}}
    return st.study(given | {"scene": {"time_limit": 5}, "observer": OBSERVER} | keys)


def course(result, model="inverse_planning"):
    return result.courses[result.courses.model == model].prediction.to_numpy()


def episode(scenario, steps=None, **scene):
    moves = {role: scenario[role] for role in ("actor", "partner")}
    solid = scenes.Scene(map=scenario["map"], time_limit=5)
    states = scenes.Trajectory.from_moves(solid, **moves).states
    return scenes.Trajectory(solid.replace(**scene), states[:steps])


def by_hand(versions):
    posteriors = [scenes.infer_goal(seen, **OBSERVER) for seen in versions]
    weights = np.exp([posterior.log_evidence for posterior in posteriors])
    return np.average([p.goal.help.iloc[-1] for p in posteriors], weights=weights)


def test_scenes_are_weighed_by_how_well_they_explain_the_steps_so_far():
    found = course(study(BLOCKS, observer=OBSERVER | {"scene": {"solid": [True, False]}}))
    expected = [by_hand([episode(BLOCKS, k, solid=s) for s in (True, False)]) for k in range(1, 5)]
    assert list(found) == pytest.approx(expected)
    assert found[-1] != pytest.approx(course(study(BLOCKS))[-1], abs=0.003)


def test_a_scene_is_ruled_out_by_the_first_step_that_it_forbids():
    found = course(study(PUSHES, observer=OBSERVER | {"scene": {"solid": [False, True]}}))
    assert found[1] == pytest.approx(by_hand([episode(PUSHES, 2, solid=s) for s in (True, False)]))
    assert found[2] == pytest.approx(by_hand([episode(PUSHES)]))


def test_evidence_is_a_power_on_the_likelihood_ratio_and_not_on_the_prior():
    keys = {"observer": OBSERVER | {"prior": {"help": 3}}}
    result = study(BLOCKS, **keys, rivals={"cautious": {"observer": {"evidence": 0.25}}})
    ideal, cautious = (p / (1 - p) for p in (course(result), course(result, "cautious")))
    assert list(cautious) == pytest.approx(list(3 * (ideal / 3) ** 0.25))
    assert ideal[-1] < 2


def test_a_measure_has_its_own_scenarios_and_a_counterfactual_its_own_scene():
    imagined = {"partner": {"beta": 100, "fails": 0.5}}
    measures = {"help": {}, "counterfactual": {"scene": imagined, "scenarios": ["push*"]}}
    result = study(BLOCKS, scenarios=[BLOCKS, PUSHES], measures=measures)
    alone = result.predictions.query("measure == 'counterfactual'")
    # Three successes in five tosses of a coin.
    assert dict(zip(alone["item"], alone.prediction, strict=True)) == {"pushes": pytest.approx(0.5)}
    ratings = pd.DataFrame({"scenario": ["blocks"], "counterfactual": [0.5]})
    with pytest.raises(InputError, match='"counterfactual" is not asked of "blocks"'):
        st.study({"scenarios": [BLOCKS, PUSHES], "measures": measures}, ratings=ratings)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"observer": {"scene": {"solid": True}}}, "list the values to sum over"),
        ({"observer": {"scene": {"solid": [False]}}}, "step 2"),
        ({"observer": {"scene": {"sold": [True]}}}, 'Did you mean "solid"'),
        ({"observer": {"evidense": 1}}, 'Did you mean "evidence"'),
        ({"observer": {"scene": {"solid": [True]}}, "fit": {"scene.solid": [True]}}, "sums over"),
        ({"rivals": {"cues": {"observer.beta": 1}}}, "another model has that name"),
        ({"rivals": {"slow": {"beta": 1}}}, 'rivals.slow: write "observer.beta"'),
        ({"measures": {"help": {"scenarios": ["pushed"]}}}, 'Did you mean "pushes"'),
        ({"measures": {"help": {"scene": {"solid": False}}}}, "only a counterfactual"),
    ],
)
def test_a_faulty_model_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        study(PUSHES, **keys)
