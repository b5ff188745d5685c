"""Studies with two actors, and with characters who keep their minds."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import scenes
from socialtom.studies.collecting.experiment import describe
from socialtom.studies.scenarios.casts import cues_about
from socialtom.studies.scenarios.reading import read_study

CLIMBER = tomllib.loads(
    (Path(__file__).parents[2] / "experiments/stimuli/climber.toml").read_text("utf-8")
) | {"scoring": {"simulations": 5}}


def test_the_helper_is_preferred_only_if_the_climber_has_a_goal():
    result = st.study(CLIMBER)
    main = result.predictions.query("model == 'inverse_planning'").groupby("measure").prediction
    assert main.min().prefers_helper > 0.9
    assert main.get_group("prefers_pusher_up").tolist() == pytest.approx([0.5, 0.5], abs=0.01)
    places = [result.summary().index(scenario["name"]) for scenario in CLIMBER["scenarios"]]
    assert places == sorted(places)
    carried = result.goals["climber pushed down"].iloc[0]
    np.testing.assert_allclose(carried, result.goals["climber pushed up"].iloc[-1], atol=1e-9)


def test_a_baseline_compares_characters_by_their_cues_now_and_earlier():
    study = read_study(CLIMBER)
    tables = cues_about("prefer:helper,hinderer", scenes.route_cue, study.trajectories, study.casts)
    assert tables["climber pushed up"].iloc[-1].to_dict() == {"route": 1}
    assert tables["climber pushed down"].iloc[-1].to_dict() == {"route": 1, "earlier route": 1}
    assert tables["control pushed up"].iloc[-1].to_dict() == {"earlier route": 3}


def test_preferences_are_scored_against_ratings():
    names = [scenario["name"] for scenario in CLIMBER["scenarios"]]
    rated = pd.DataFrame({"scenario": names, "rating": [0.9, 0.8, 0.95, 0.5, 0.45]})
    result = st.study(CLIMBER | {"measures": {"prefer": {}}}, ratings=rated)
    assert result.score("prefer").r > 0.9 and len(result.scores) == 4


def test_participants_see_each_character_in_one_colour_and_in_the_order_of_the_file():
    shown = describe(read_study(CLIMBER))
    assert shown["blocks"] == [[0, 1, 2], [3, 4]]
    assert shown["scenarios"][1]["cast"] == {
        "actor": "helper",
        "second": "hinderer",
        "partner": "partner",
    }
    assert "{actor}" not in str([shown["instructions"], shown["checks"]])


PUSH = {"name": "push", "map": "a p . S", "actor": "R", "partner": "R"}


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (CLIMBER | {"measures": {"m": {"asks": "prefer:helper,hindrer"}}}, 'mean "hinderer"'),
        (CLIMBER | {"measures": {"m": {"asks": "prefer:helper"}}}, "name two characters"),
        (
            CLIMBER | {"scenarios": [*CLIMBER["scenarios"], PUSH], "measures": {"prefer": {}}},
            "push",
        ),
        ({"scenarios": [PUSH | {"characters": {"second": "Ann"}}]}, 'no role "second"'),
        ({"scenarios": [PUSH | {"second": "R"}]}, "no second actor"),
    ],
)
def test_a_study_of_actors_who_are_not_there_is_refused(study, message):
    with pytest.raises(st.InputError, match=message):
        read_study(study)
