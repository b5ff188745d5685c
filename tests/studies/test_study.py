import copy
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from socialtom import InputError
from socialtom.jobs.study import study
from socialtom.scenes import counterfactual, infer_goal

SAMPLE = tomllib.loads((Path(__file__).parents[1] / "compat/study/study.toml").read_text("utf-8"))
del SAMPLE["ratings"]


def sample(**changes):
    return copy.deepcopy(SAMPLE) | {"scoring": {"simulations": 0}} | changes


def as_ratings(result):
    main = result.predictions.query("model == 'inverse_planning'")
    return main[["scenario", "probe", "measure"]].assign(rating=main.prediction.round(9))


def test_planted_parameters_of_the_observer_and_the_scene_are_recovered():
    planted = sample(observer={"rho": [-1, 1], "beta": 0.2})
    planted["scene"]["partner"]["beta"] = 0.5
    fit = {"observer": {"beta": [0.1, 0.2, 1]}, "scene.partner.beta": [2, 0.5]}
    design = sample(observer={"rho": [-1, 1]}, fit=fit, scoring={"criterion": "rmse"})
    result = study(design, ratings=as_ratings(study(planted)))
    fitted = result.parameters.query("model == 'inverse_planning' and measure == 'intention'")
    assert list(fitted.value) == [0.2, 0.5]
    assert result.score("intention").rmse == pytest.approx(0, abs=1e-6)
    assert result.score("intention").n_fitted == 2


def test_rescaling_applies_to_predictions_and_courses_alike():
    ratings = as_ratings(study(sample())).eval("rating = rating / 2 + 2")
    result = study(sample(fit={}, scoring={"rescale": True}), ratings=ratings)
    both = result.predictions.merge(
        result.courses.rename(columns={"step": "probe", "prediction": "course"})
    )
    assert list(both.prediction) == pytest.approx(list(both.human), abs=1e-4)
    assert list(both.course) == pytest.approx(list(both.human), abs=1e-4)


def test_every_kind_of_measure_is_what_the_scene_api_gives():
    asked = ["F", "help", "rho", "cost", "counterfactual", "partner:T"]
    observer = {"rho": [-2, 1], "cost": [1, 3]}
    measures = {name: {} for name in asked} | {"liking": {"asks": "rho", "scale": [7, 1]}}
    scenario = {"name": 1, "map": "F . a . .\n. p . . T", "actor": "L L", "partner": "R R"}
    design = {"scenarios": [scenario], "observer": observer, "measures": measures}
    result = study(design | {"scoring": {"simulations": 0}})
    seen = result.trajectories["1"]
    posterior = infer_goal(seen, **observer)
    rho = posterior.rho_mean[2]
    expected = [posterior.goal.F[2], posterior.goal.help[2], rho, posterior.cost.loc[2] @ [1, 3]]
    alone = [counterfactual(seen, partner_goal=goal) for goal in "FT"] @ posterior.partner_goal.loc[
        2
    ]
    expected += [alone, posterior.partner_goal["T"][2], 4 - 1.5 * rho]
    assert list(result.predictions.prediction) == pytest.approx(expected, abs=1e-3)


def test_without_ratings_the_cues_learn_from_simulations_and_repeat_with_the_seed():
    first, again, other = (
        study(sample(scoring={"simulations": 60}, seed=seed)) for seed in (0, 0, 1)
    )
    route = first.predictions.query("model == 'route'").set_index("item").prediction
    assert route["clears@5"] > 60 > 40 > route["plugs@5"]
    assert first.predictions.human.isna().all()
    pd.testing.assert_frame_equal(first.predictions, again.predictions)
    assert not np.allclose(first.predictions.prediction, other.predictions.prediction)


def test_items_that_nobody_rated_are_predicted_and_named():
    ratings = as_ratings(study(sample())).query("scenario != 'idles' and measure == 'intention'")
    result = study(sample(), ratings=ratings)
    assert list(result.scores.n_items) == [5] * 4
    assert 'ratings of "intention": idles.' in result.summary()
    assert len(result.predictions.query("model == 'inverse_planning'")) == 12


def test_results_are_written_whole_inside_the_folder_and_not_over_others(tmp_path):
    design = sample(animate=True, measures={"=help": {"asks": "help"}})
    design["scenarios"] = [design["scenarios"][0] | {"name": r"a/b <i>$\x$", "probes": [1, 2]}]
    result = study(design, tmp_path)
    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")) == [
        "courses.csv",
        "predictions.csv",
        "report.html",
        "scenarios/01-a-b-i-x.gif",
        "scenarios/01-a-b-i-x.png",
        "stimuli/01-a-b-i-x-step1.gif",
        "stimuli/01-a-b-i-x-step2.gif",
        "stimuli/01-a-b-i-x.png",
    ]
    assert "\n=help" not in (tmp_path / "predictions.csv").read_text("utf-8")
    assert "<i>" not in result._repr_html_()
    with pytest.raises(InputError, match="already holds results"):
        study(design, tmp_path)


@pytest.mark.parametrize(
    ("first", "changes", "message"),
    [
        ({"actor": "D D D"}, {}, 'scenario "clears": step 3: the actor'),
        ({"probes": [6]}, {}, "probe 6 comes after the last step, 5"),
        ({"actor": "", "partner": ""}, {}, "give the moves"),
        ({"name": "idles"}, {}, "has the same name"),
        ({"scene": {"partner": {"fail": 0}}}, {}, 'scenario "clears": partner: .* mean "fails"'),
        ({}, {"scene": {"objects": 3}}, "objects: input should be"),
        ({}, {"measures": {"intension": {}}}, 'Did you mean "intention"'),
        ({}, {"measures": {"cost": {}}}, "two or more values in observer.cost"),
        ({}, {"fit": {"beta": [1]}}, 'write "observer.beta"'),
        ({}, {"fit": {"observer.beta": 1}}, "list the values"),
        ({}, {"fit": {"observer.beta": [1, -1]}}, "fit.observer.beta"),
        ({}, {"fit": {"observer.beta": list(range(2000))}}, "the limit is 1,000"),
        ({}, {"ratings": "none.csv"}, "none.csv: cannot be read"),
        ({}, {"ratings": "none.csv", "measures": {}}, "say what people rated"),
    ],
)
def test_a_faulty_study_is_refused_with_its_place(tmp_path, first, changes, message):
    design = sample(**changes)
    design["scenarios"][0] |= first
    with pytest.raises(InputError, match=message):
        study(design, tmp_path / "out")
    assert not (tmp_path / "out").exists()
